"""A site's data time, and how far its turbines have reported.

The site's time follows any turbine that moves on by ordinary steps. A leap counts only when most
turbines make it, or when no other turbine is reporting, so one wrong clock moves nothing.
"""

from monitor.circular.core.jit import compiled
from monitor.engine.samples import Table
from monitor.engine.stream.layout import MAX_HELD_SAMPLES, NEVER_US, SLOT_US, Record
from monitor.engine.times import SECOND_US

_ENDLESS_US = 2**62
_WAIT_PERIODS = 120
_MAX_BATCH_PERIODS = 300


@compiled
def slot_of(time_us: int) -> int:
    """Slots are centred on the round times, so jitter cannot move such a sample to the next."""
    return (time_us + SLOT_US // 2) // SLOT_US


@compiled
def lead_us(clock: Record) -> int:
    """How far past a sample's time its neighbours must have reported before it is scored.

    A slow sample waits for the neighbours' nearest. A fast one takes what they had just before.
    """
    if clock.period_us < 20 * SECOND_US:
        return -2 * SECOND_US
    return int(min(clock.period_us, SLOT_US) // 2)


@compiled
def _reach_us(clock: Record) -> int:
    return int(max(3 * clock.period_us, 30 * SECOND_US))


@compiled
def is_ahead(site: Record, clock: Record) -> bool:
    return bool(clock.latest_us > site.time_us + _reach_us(clock))


@compiled
def _batch_us(clock: Record) -> int:
    return int(min(clock.batch_us, _MAX_BATCH_PERIODS * clock.period_us))


@compiled
def note_arrival(site: Record, clocks: Table, index: int, time_us: int, batch_us: int) -> None:
    clock = clocks[index]
    step_us = time_us - clock.latest_us
    if step_us <= 0 and not is_ahead(site, clock):
        return
    if step_us > 0 and clock.period_us:
        # A gap or a burst changes the estimate little; a new rate takes over in some tens of steps.
        ratio = min(max(step_us / clock.period_us, 0.25), 4.0)
        clock.period_us = max(round(clock.period_us * ratio**0.125), 1000)
    elif step_us > 0 and clock.latest_us != NEVER_US:
        clock.period_us = max(min(step_us, SLOT_US), 1000)
    clock.latest_us = time_us
    clock.batch_us = batch_us
    wait_us = min(site.max_wait_us, max(_WAIT_PERIODS * clock.period_us, 60 * SECOND_US))
    clock.awaited_until_us = time_us + wait_us + _batch_us(clock)

    if is_ahead(site, clock):
        _consider_leap(site, clocks, time_us, abs(step_us) <= _reach_us(clock))
    else:
        site.time_us = max(site.time_us, time_us)
        site.ahead_run = 0


@compiled
def _consider_leap(site: Record, clocks: Table, time_us: int, in_sequence: bool) -> None:
    site.ahead_from_us = min(site.ahead_from_us, time_us) if site.ahead_run else time_us
    site.ahead_run += 1
    awaited = ahead = patience_us = 0
    target_us = time_us
    for index in range(len(clocks)):
        clock = clocks[index]
        if clock.latest_us != NEVER_US and clock.awaited_until_us >= site.time_us:
            awaited += 1
            patience_us = max(patience_us, 3 * clock.period_us // 2 + _batch_us(clock))
            if is_ahead(site, clock):
                ahead += 1
                target_us = min(target_us, clock.latest_us)

    if ahead < 2 or 2 * ahead <= awaited:
        others_quiet = site.ahead_run >= 3 and time_us - site.ahead_from_us >= patience_us
        if not (in_sequence and others_quiet) and site.ahead_run < MAX_HELD_SAMPLES:
            return
        target_us = time_us
    for index in range(len(clocks)):
        clock = clocks[index]
        # The whole site was away, so each turbine gets its full wait again.
        if clock.awaited_until_us >= site.time_us > NEVER_US and not is_ahead(site, clock):
            clock.awaited_until_us += target_us - site.time_us
    site.time_us = target_us
    site.ahead_run = 0


@compiled
def complete_until_us(site: Record, clocks: Table) -> int:
    """The time up to which no awaited turbine is expected to send more."""
    until_us = _ENDLESS_US
    for index in range(len(clocks)):
        clock = clocks[index]
        if clock.awaited_until_us >= site.time_us:
            reported_us = min(clock.latest_us, site.time_us)
            until_us = min(until_us, reported_us + 3 * min(clock.period_us, SLOT_US) // 4)
    return int(site.time_us if until_us == _ENDLESS_US else until_us)


@compiled
def first_held_us(clocks: Table) -> int:
    first_us = _ENDLESS_US
    for index in range(len(clocks)):
        if clocks[index].held:
            first_us = min(first_us, clocks[index].first_held_us)
    return first_us


@compiled
def all_have_had_time_to_join(site: Record, clocks: Table) -> bool:
    patience_us = 0
    for index in range(len(clocks)):
        clock = clocks[index]
        patience_us = max(patience_us, 3 * clock.period_us // 2 + _batch_us(clock))
    return bool(patience_us and site.time_us >= first_held_us(clocks) + patience_us)


@compiled
def silent_after_us(site: Record, period_us: int) -> int:
    return int(max(site.silent_after_us, site.silent_after_periods * (period_us or SLOT_US)))


@compiled
def site_silent_after_us(site: Record, clocks: Table) -> int:
    """A site is silent when even its fastest turbine would be."""
    period_us = 0
    for index in range(len(clocks)):
        own_us = clocks[index].period_us
        if own_us and (own_us < period_us or not period_us):
            period_us = own_us
    return silent_after_us(site, period_us)

"""The order of samples: a site's time, whom it waits for, and what is too early or too late.

- The site's time follows its samples, but never one sample alone. A sample more than AHEAD_US
  beyond it is parked (see parking.py), and one more than `max_late_us` behind it is refused.
- A slot is closed once every turbine that the site waits for has reported past its end. The site
  waits for a turbine for some of its periods. Where most of its turbines upload in batches, it
  also waits for the span of the upload that has moved its time, so prompt turbines wait for no
  batch. While a few turbines run ahead of all the others, it *holds* until that has paused.
- Waiting only saves work. A sample whose slot is closed still goes into that slot, and the
  site is then *behind* until it has walked its slots again.
"""

from monitor.circular.core.jit import compiled
from monitor.engine.slots.state import RHYTHM_TURNS, Order, TurbineClock
from monitor.engine.tables import Rows
from monitor.engine.times import DAY_US, MINUTE_US, NEVER_US, SECOND_US, SLOT_US, slot_at

AHEAD_US = DAY_US
# So many samples show that their time is no slip of a clock.
LEAST_RUN = 3
_ENDLESS_US = -NEVER_US
_WAIT_PERIODS = 120
# A pause on the wall clock that ends an upload, and how much faster than the wind one is at least.
_UPLOAD_PAUSE_US = 2 * SECOND_US
_UPLOAD_SPEED = 20


slot_of = compiled(slot_at)


@compiled
def lead_us(clock: TurbineClock) -> int:
    """How far past a sample's time its neighbours must have reported before it is scored.

    A slow sample waits for the neighbours' nearest. A fast one takes what they had just before.
    """
    if clock.period_us < 20 * SECOND_US:
        return -2 * SECOND_US
    return int(min(clock.period_us, SLOT_US) // 2)


@compiled
def _wait_us(site: Order, clock: TurbineClock) -> int:
    own_us = max(_WAIT_PERIODS * (clock.period_us or SLOT_US), MINUTE_US)
    return int(min(site.max_wait_us, own_us) + site.patience_us)


@compiled
def note_arrival(
    site: Order, clocks: Rows[TurbineClock], index: int, time_us: int, now_us: int
) -> None:
    clock = clocks[index]
    # Late samples say nothing of the rate, unless there are no others.
    step_us = time_us - max(clock.arrived_us, clock.latest_us if clock.period_us else NEVER_US)
    if step_us > 0 and clock.period_us:
        # A gap or a burst changes the estimate little; a new rate takes over in some tens of steps.
        if step_us != clock.period_us:
            ratio = min(max(step_us / clock.period_us, 0.25), 4.0)
            clock.period_us = max(round(clock.period_us * ratio**0.125), 1000)
    elif step_us > 0 and clock.arrived_us != NEVER_US:
        clock.period_us = max(min(step_us, SLOT_US), 1000)

    reach_us = max(3 * (clock.period_us or SLOT_US), 30 * SECOND_US)
    support_us = max(site.time_us, site.arrived_us, clock.arrived_us)
    borne_out_us = time_us if time_us <= support_us + reach_us else support_us
    if borne_out_us > site.time_us:
        _note_upload(site, borne_out_us - site.time_us, now_us)
        if borne_out_us > site.time_us + reach_us:
            _excuse(site, clocks, borne_out_us)
        site.time_us, site.parked_run = borne_out_us, 0
    site.arrived_us = clock.arrived_us = time_us
    clock.astray = 0

    was_awaited = clock.excused_us + _wait_us(site, clock) >= site.time_us
    if time_us <= site.time_us or clock.latest_us == NEVER_US:
        clock.latest_us = max(clock.latest_us, min(time_us, site.time_us))
        clock.excused_us = max(clock.excused_us, clock.latest_us)
    if _note_lag(site, clock, max(site.time_us - time_us, 0)):
        site.rhythm_us = _usual_rhythm_us(clocks)
        was_awaited = False
    patience_us = min(site.rhythm_us, site.upload_us if site.upload_us > 2 * SLOT_US else 0)
    if patience_us != site.patience_us:
        site.patience_us, was_awaited = patience_us, False
    if index == site.laggard or not was_awaited:
        site.recount_after_us = NEVER_US


@compiled
def _excuse(site: Order, clocks: Rows[TurbineClock], until_us: int) -> None:
    """The whole site was away until this time, so each turbine gets its full wait again."""
    for index in range(len(clocks)):
        clock = clocks[index]
        if clock.excused_us + _wait_us(site, clock) >= site.time_us:
            clock.excused_us = until_us
    site.recount_after_us = NEVER_US


@compiled
def _note_lag(site: Order, clock: TurbineClock, lag_us: int) -> bool:
    """True if the turbine's rhythm has changed. That is a power of two of minutes, or 0."""
    lags_us = clock.turn_lags_us
    if site.time_us - clock.turn_us >= SLOT_US:
        clock.turn_us = site.time_us
        for turn in range(RHYTHM_TURNS - 1, 0, -1):
            lags_us[turn] = lags_us[turn - 1]
        lags_us[0] = 0
    lags_us[0] = max(lags_us[0], lag_us)
    rhythm_us = 0
    for turn in range(RHYTHM_TURNS):
        while lags_us[turn] > MINUTE_US and rhythm_us < 1.25 * lags_us[turn]:
            rhythm_us = 2 * rhythm_us or MINUTE_US
    changed = rhythm_us != clock.rhythm_us
    clock.rhythm_us = rhythm_us
    return bool(changed)


@compiled
def _usual_rhythm_us(clocks: Rows[TurbineClock]) -> int:
    """The shortest rhythm within which most turbines report."""
    rhythm_us = 0
    while True:
        within = 0
        for index in range(len(clocks)):
            within += clocks[index].rhythm_us <= rhythm_us
        if 2 * within > len(clocks):
            return rhythm_us
        rhythm_us = 2 * rhythm_us or MINUTE_US


@compiled
def _note_upload(site: Order, advance_us: int, now_us: int) -> None:
    """Keep the span of data that has come in one go, by the wall clock."""
    pause_us = abs(now_us - site.advanced_at_us)
    if pause_us > _UPLOAD_PAUSE_US:
        site.upload_us, site.upload_gap_us = 0, pause_us if site.advanced_at_us else 0
    else:
        site.upload_us = max(site.upload_us - _UPLOAD_SPEED * pause_us, 0)
    site.upload_us += advance_us
    site.unchecked_us = 0 if site.is_sorted else min(site.upload_us, site.unchecked_us + advance_us)
    site.advanced_at_us = now_us


def upload_rhythm_us(site: Order, period_us: int) -> int:
    """How long the whole site may be quiet between two uploads."""
    span_us = int(site.upload_us) - period_us
    # Averages often come in batches. A burst of fast data is more likely a queue that has drained,
    # unless a pause as long went before it.
    if period_us < MINUTE_US:
        span_us = min(span_us, int(site.upload_gap_us))
    return max(min(span_us, DAY_US) * 5 // 4, 0)


@compiled
def _are_most_outrun(site: Order, clocks: Rows[TurbineClock]) -> bool:
    on_time = outrun = 0
    for index in range(len(clocks) if site.unchecked_us > SLOT_US else 0):
        overdue_us = site.time_us - clocks[index].excused_us - _wait_us(site, clocks[index])
        on_time += overdue_us <= 0
        outrun += 0 < overdue_us <= site.unchecked_us
    return outrun >= max(on_time, 2)


@compiled
def complete_until_us(site: Order, clocks: Rows[TurbineClock]) -> int:
    """The time up to which no turbine that the site waits for is expected to send more."""
    if site.time_us > site.recount_after_us:
        site.holding = _are_most_outrun(site, clocks)
        site.reported_us = site.recount_after_us = _ENDLESS_US
        for index in range(len(clocks)):
            clock = clocks[index]
            until_us = clock.excused_us + _wait_us(site, clock) + site.holding * site.unchecked_us
            reported_us = clock.latest_us + 3 * min(clock.period_us, SLOT_US) // 4
            # Of equals the last, which as a rule is also the last to report.
            if until_us >= site.time_us and reported_us <= site.reported_us:
                site.reported_us, site.recount_after_us = reported_us, until_us
                site.laggard = index
        if site.holding:
            site.recount_after_us = site.time_us
        elif site.reported_us == _ENDLESS_US:
            site.reported_us, site.recount_after_us = site.time_us, NEVER_US
    # In sorted data, more of the present moment may still come.
    return int(min(site.reported_us, site.time_us - 1) if site.is_sorted else site.reported_us)


@compiled
def all_have_had_time_to_join(site: Order, clocks: Rows[TurbineClock]) -> bool:
    period_us = 0
    for index in range(len(clocks)):
        period_us = max(period_us, clocks[index].period_us)
    return bool(
        site.admitted >= LEAST_RUN
        and period_us
        and site.time_us >= site.first_us + 3 * period_us // 2
    )

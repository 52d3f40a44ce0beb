"""Which samples of a turbine have arrived, so that each counts once.

The newest are in a ring, in time order; the last `clock.held` of them wait to be scored. Of the
older ones only the gaps between them are kept, and a sample that falls in a gap is new. When there
are more than MAX_GAPS, the narrowest is forgotten.
"""

from monitor.circular.core.jit import compiled
from monitor.engine.state.fields import Record
from monitor.engine.stream.records import MAX_GAPS, RING_SAMPLES


@compiled
def cell(turbine: Record, rank: int) -> int:
    """Where the sample of this rank is stored. Rank 0 is the oldest."""
    return int((turbine.ring_start + rank) & (RING_SAMPLES - 1))


@compiled
def count_until(turbine: Record, time_us: int) -> int:
    """How many samples in the ring are no later than this time."""
    low, high = 0, int(turbine.ring_count)
    # Most often it is all of them, or all but one.
    middle = high - 1
    while low < high:
        if turbine.ring_time_us[cell(turbine, middle)] <= time_us:
            low = middle + 1
        else:
            high = middle
        middle = high - 1 if high == turbine.ring_count - 1 else (low + high) // 2
    return low


@compiled
def insert(turbine: Record, rank: int, time_us: int, expired_us: int) -> int:
    """Make room at this rank, in place of the oldest sample if need be. Returns the cell."""
    for other in range(max(rank - 1, 0), min(rank + 1, turbine.ring_count)):
        step_us = abs(time_us - turbine.ring_time_us[cell(turbine, other)])
        turbine.finest_us = min(turbine.finest_us, step_us or turbine.finest_us)
    if turbine.ring_count == RING_SAMPLES:
        forget_until(turbine, turbine.ring_time_us[cell(turbine, 0)], expired_us)
        turbine.ring_start = cell(turbine, 1)
        turbine.ring_count -= 1
        rank -= 1
    for later in range(turbine.ring_count, rank, -1):
        to, source = cell(turbine, later), cell(turbine, later - 1)
        turbine.ring_time_us[to] = turbine.ring_time_us[source]
        turbine.ring_direction_deg[to] = turbine.ring_direction_deg[source]
        turbine.ring_speed_mps[to] = turbine.ring_speed_mps[source]
        turbine.ring_residual_deg[to] = turbine.ring_residual_deg[source]
        turbine.ring_judgement[to] = turbine.ring_judgement[source]
        turbine.ring_flagged[to] = turbine.ring_flagged[source]
    turbine.ring_count += 1
    at = cell(turbine, rank)
    turbine.ring_time_us[at], turbine.ring_flagged[at] = time_us, False
    return at


@compiled
def forget_until(turbine: Record, time_us: int, expired_us: int) -> None:
    """Note a sample that is newer than all that were forgotten, and that the ring will not hold."""
    _add_gap(turbine, turbine.forgotten_us, time_us, expired_us)
    turbine.forgotten_us = time_us


@compiled
def fill_gap(turbine: Record, time_us: int, expired_us: int) -> bool:
    """Note a sample among the forgotten ones. False if it lies in no gap."""
    for gap in range(turbine.gap_count):
        from_us, to_us = turbine.gap_from_us[gap], turbine.gap_to_us[gap]
        if from_us < time_us < to_us:
            turbine.finest_us = min(turbine.finest_us, time_us - from_us, to_us - time_us)
            turbine.gap_count -= 1
            turbine.gap_from_us[gap] = turbine.gap_from_us[turbine.gap_count]
            turbine.gap_to_us[gap] = turbine.gap_to_us[turbine.gap_count]
            _add_gap(turbine, from_us, time_us, expired_us)
            _add_gap(turbine, time_us, to_us, expired_us)
            return True
    return False


@compiled
def _add_gap(turbine: Record, from_us: int, to_us: int, expired_us: int) -> None:
    if to_us - from_us <= 1.5 * turbine.finest_us:
        return
    at = turbine.gap_count
    if at < MAX_GAPS:
        turbine.gap_count += 1
    else:
        narrowest_us = to_us - from_us
        for gap in range(MAX_GAPS):
            width_us = turbine.gap_to_us[gap] - max(turbine.gap_from_us[gap], expired_us)
            if width_us <= narrowest_us:
                at, narrowest_us = gap, width_us
    if at < MAX_GAPS:
        turbine.gap_from_us[at], turbine.gap_to_us[at] = from_us, to_us


@compiled
def set_held(site: Record, clock: Record, turbine: Record, held: int) -> None:
    site.held += held - clock.held
    clock.held = held
    if held:
        clock.first_held_us = turbine.ring_time_us[cell(turbine, turbine.ring_count - held)]

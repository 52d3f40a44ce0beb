"""Which samples of a turbine have arrived, so that each counts once.

The newest are in a ring, in time order; the last `clock.held` of them wait to be scored. The times
of those that leave it gather in `older_us`, and go from there to the archive; see old_times.py.
"""

from monitor.circular.core.jit import compiled
from monitor.engine.slots.state import RING_SAMPLES, Series

# In place of a rank in the ring.
TOO_OLD, SEEN = -1, -2
# The sample of rank r, counted from the oldest, is in cell `ring_start + r & WRAP`.
WRAP = RING_SAMPLES - 1


@compiled
def count_until(series: Series, time_us: int, guess: int) -> int:
    """How many samples in the ring are no later than this time."""
    count = min(guess, series.ring_count)
    while (
        count < series.ring_count
        and series.ring_time_us[series.ring_start + count & WRAP] <= time_us
    ):
        count += 1
    while count and series.ring_time_us[series.ring_start + count - 1 & WRAP] > time_us:
        count -= 1
    return count


@compiled
def insert(series: Series, time_us: int, is_timed: bool, is_archived: bool) -> int:
    """Note a usable sample's time. Returns its rank in the ring, or TOO_OLD for that, or SEEN.

    There must be room in `older_us`.
    """
    times_us, start, count = series.ring_time_us, series.ring_start, series.ring_count
    if time_us <= series.forgotten_us:
        is_known = is_archived
        for at in range(series.older_count):
            is_known |= series.older_us[at] == time_us
        if not is_known:
            series.older_us[series.older_count] = time_us
            series.older_count += 1
        return SEEN if is_timed and is_known else TOO_OLD

    rank = count_until(series, time_us, count)
    if is_timed and rank and times_us[start + rank - 1 & WRAP] == time_us:
        return SEEN
    if count == RING_SAMPLES:
        oldest_us = min(times_us[start], time_us)
        series.forgotten_us = series.older_us[series.older_count] = oldest_us
        series.older_count += 1
        if not rank:
            return TOO_OLD
        start, count, rank = start + 1 & WRAP, count - 1, rank - 1
    for later in range(count, rank, -1):
        to, source = start + later & WRAP, start + later - 1 & WRAP
        times_us[to] = times_us[source]
        series.ring_direction_deg[to] = series.ring_direction_deg[source]
        series.ring_speed_mps[to] = series.ring_speed_mps[source]
        series.ring_residual_deg[to] = series.ring_residual_deg[source]
        series.ring_judgement[to] = series.ring_judgement[source]
        series.ring_flagged[to] = series.ring_flagged[source]
    series.ring_start, series.ring_count = start, count + 1
    times_us[start + rank & WRAP], series.ring_flagged[start + rank & WRAP] = time_us, False
    return rank

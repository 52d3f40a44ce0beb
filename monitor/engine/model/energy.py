"""What a vane's error costs. Above rated wind it costs nothing, so only power below that counts."""

import math

from monitor.circular.core.jit import compiled
from monitor.engine.model.vane_days import (
    DAYS,
    ERROR,
    FIRST,
    MADE,
    MOVED,
    PHYSICS_SHARE,
    SINCE,
    TODAY,
    VaneDays,
    kept,
    mean_gap,
)
from monitor.engine.model.vane_steps import Steps
from monitor.engine.tables import Record

# A measured loss that is more σ than this from cos² is not the vane's alone.
_MOST_SIGMAS = 2.5


class Energy(Record):
    # What the turbine would make below rated power in a day of the last year, with a true vane.
    daily_mwh: float
    days: int
    # The last spell in which the error was beyond the tolerance: its first slot or 0, and its cost.
    since: int
    lost_mwh: float
    # The same up to the oldest day that is kept, whether it lasted then, and the vane had moved.
    old_since: int
    old_mwh: float
    old_lasts: bool
    old_moved: bool


@compiled
def count(
    cost: Energy, own: VaneDays, steps: Steps, error_deg: float, tolerance_deg: float
) -> tuple[float, bool]:
    """The share of the power that this error loses, and whether that is measured.

    The kept days are counted anew each time, since their error is better known with hindsight.
    """
    days, moved_deg, first = own.days, own.days[TODAY, MOVED], DAYS
    while moved_deg and first and days[first - 1, MOVED] == moved_deg:
        first -= 1
    gap, variance = mean_gap(own, first, DAYS)
    left, doubt = kept(error_deg), (PHYSICS_SHARE * kept(error_deg)) ** 2
    is_measured = variance < doubt and (gap - left) ** 2 < _MOST_SIGMAS**2 * (variance + doubt)
    if is_measured:
        # Weather moves the gap too, so it is drawn towards cos² by its noise.
        left += (min(gap, 0.0) - left) * doubt / (doubt + variance)

    since, lost_mwh, lasts, had_moved = cost.old_since, cost.old_mwh, cost.old_lasts, cost.old_moved
    for day in range(DAYS):
        if days[day, FIRST]:
            # An error near the tolerance is one spell, though its estimate crosses that often.
            is_costly = abs(days[day, ERROR]) > (tolerance_deg / 2 if lasts else tolerance_deg)
            has_moved = days[day, MOVED] != 0 if days[day, FIRST] <= steps.last_first else had_moved
            if is_costly and has_moved and not had_moved:
                since, lost_mwh = int(days[day, SINCE]), 0.0
            elif is_costly and not lasts:
                since, lost_mwh = int(days[day, FIRST]), 0.0
            if is_costly:
                share = left if day >= first else kept(days[day, ERROR])
                lost_mwh += days[day, MADE] * math.expm1(-share)
            lasts, had_moved = is_costly, has_moved
        if not day:
            cost.old_since, cost.old_mwh = since, lost_mwh
            cost.old_lasts, cost.old_moved = lasts, had_moved
    cost.since, cost.lost_mwh = since, lost_mwh
    if days[TODAY - 1, FIRST]:
        cost.days = min(cost.days + 1, 365)
        cost.daily_mwh += (days[TODAY - 1, MADE] * math.exp(-left) - cost.daily_mwh) / cost.days
    return -math.expm1(left), is_measured


def close(cost: Energy) -> None:
    """End the spell, since the kept days are gone."""
    cost.old_since, cost.old_mwh = cost.since, cost.lost_mwh
    cost.old_lasts = cost.old_moved = False

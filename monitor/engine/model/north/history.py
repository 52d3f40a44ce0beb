"""The errors from true north of the whole past, by all that is known now.

The sources propose turns. One stands if north is known on both sides of it, and differs by
more than it is uncertain.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.engine.angles import signed
from monitor.engine.memory import Memory
from monitor.engine.model.north import gaps, sources, wakes
from monitor.engine.model.north.estimate import Estimate, combine, firsts_after_turns
from monitor.engine.model.north.periods import DailyGaps, WakePeriods
from monitor.engine.model.north.sums import PERIODS
from monitor.engine.surroundings import Surroundings
from monitor.engine.times import DAY_SLOTS

_END = 2**40


class Era(NamedTuple):
    """It lasts until the next. Its first slot is known only to within some days."""

    start: int
    error: Estimate


def eras(memory: Memory, surroundings: Surroundings, turbine: str | None = None) -> list[Era]:
    """Of the frame, or of a lone turbine. There are none if north has never been known."""
    found, daily = sources.answers(memory, surroundings), memory.notes(DailyGaps, turbine)
    gaps_deg = daily.until(daily.stop_day)
    days = np.arange(daily.stop_day - len(gaps_deg), daily.stop_day) * DAY_SLOTS
    starts, curves = np.empty(0, int), memory.site(WakePeriods).curves[:0]
    farm = found.is_confirmed and not turbine and sources.farm_of(memory, surroundings)
    if isinstance(farm, sources.Farm):
        kept = memory.site(WakePeriods)
        starts = np.r_[kept.past_starts[: kept.past_count], kept.starts[-1]]
        curves = np.vstack(
            [kept.past_curves[: kept.past_count], farm.fit(memory, PERIODS - 1).curve]
        )
    middles = (starts + np.r_[starts[1:], starts[-1:]]) // 2

    def between(start: int, stop: int) -> Estimate:
        by_wakes = wakes.best_of(curves[(middles >= start) & (middles < stop)].sum(axis=0))
        return combine(by_wakes, gaps.fit_reference(gaps_deg[(days >= start) & (days < stop)]))

    # However small, since two turns in opposite directions can make one small one.
    turns = {
        *starts[firsts_after_turns(curves, 0.0)].tolist(),
        *days[gaps.turn_days(gaps_deg)].tolist(),
    }
    present = memory.notes(sources.LoneAnswer, turbine).error if turbine else found.frame
    known = _distinct(sorted(turns), between) or [Era(0, present)]
    return [one for one in known if one.error.known]


def _distinct(turns: list[int], between: Callable[[int, int], Estimate]) -> list[Era]:
    each = [Era(start, between(start, stop)) for start, stop in pairwise([0, *turns, _END])]
    found = [one for one in each if one.error.known]
    while len(found) > 1:
        errors_deg, doubts_deg = np.array(
            [(one.error_deg, one.uncertainty_deg) for _, one in found]
        ).T
        sizes = np.abs(signed(np.diff(errors_deg))) / np.hypot(doubts_deg[1:], doubts_deg[:-1])
        if sizes[at := int(sizes.argmin())] >= 1:
            break
        both = between(found[at].start, found[at + 2].start if found[at + 2 :] else _END)
        found[at : at + 2] = [Era(found[at].start, both if both.known else found[at].error)]
    return found

"""Which part made each step of a turbine's direction level.

A slipped encoder and a turned vane give the same angles. But the controller steers by the vane, so
only a turned vane moves the peak of the power, and by the size of the step. Each way of sharing
the open steps between the two parts is a *story*, and is scored on the days since. The steps are
settled up to the last level on which all likely stories agree.

Power that did not fall speaks against a turned vane. Power that fell is also what curtailment
looks like, so it only adds a little to what the peak shows. A controller that holds the power at a
limit may hide the peak, so curtailed slots can show a turned vane but never rule one out.
"""

import enum
import itertools
import math
from collections.abc import Iterable
from math import nan
from typing import NamedTuple

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.angles import signed
from monitor.engine.model.vane_days import (
    CURTAILED_SWINGS,
    DAYS,
    ERROR,
    EXPONENT,
    FIRST,
    LEAST_GAIN,
    LEVEL,
    MOVED,
    PHYSICS_SHARE,
    PRIOR_DEG,
    SINCE,
    SWINGS,
    TODAY,
    ZERO_DEG,
    VaneDays,
    gain_of,
    kept,
    mean_gap,
    tangent,
)
from monitor.engine.tables import Array, Record
from monitor.engine.times import DAY_SLOTS

# The power cannot tell the cause of a smaller step, nor two errors that differ by less.
LEAST_DEG = 5.0
# A story is dropped once it is this many nats behind the best.
_SURE = 4.5
# An encoder slips more often than a vane turns, and the more so on a turbine that often steps.
# A turned vane is as likely to be turned back, since that is asked for.
_VANE_COST = 1.0
# A level this near to the one that was asked for is a try at that. At any other level, it is rare
# that the vane was put right and north was set in one visit.
_ASKED_DEG, _UNASKED_COST = 8.0, 3.0
# The most nats that one level's gap costs a story. Curtailed peers can make the power seem higher
# than the story has it, and the turbine's own curtailment lower.
_MOST_SURPLUS_COST, _MOST_SHORTFALL_COST = 7.0, 1.0
_MOST_MOVES = 24
_SIZING_SLOTS = 14 * DAY_SLOTS


class Cause(enum.IntEnum):
    """The part behind a step. The lower-case name is the public one."""

    UNKNOWN = 0
    ENCODER = 1
    VANE = 2


class Steps(Record):
    """The last level up to which the steps are settled."""

    since: int
    level_deg: float = nan
    # The first slot of its last day. Later days are open.
    last_first: int
    cause: int
    moved_deg: float
    # The base and its variance, before the open steps, and before the vane moved.
    base_deg: float
    variance: float = PRIOR_DEG**2
    unmoved_deg: float
    unmoved_variance: float = PRIOR_DEG**2
    # What the open steps add to the variance of the vane's error.
    doubt: float
    # The level at the last review, and a count that fades of the reviews that found a step.
    weighed_deg: float = nan
    recent: float
    # At the settled level the turbine had no offset, so a small step is a fault of its own.
    at_normal: bool = True
    is_open: bool


class _Move(NamedTuple):
    """What the vane may have done at a step."""

    # Of the likeliest story in which it did.
    cost: float
    # The vane's part of the steps, before and after.
    was_deg: float
    moved_deg: float


@compiled
def keep_up(steps: Steps, own: VaneDays, is_known: bool) -> None:
    """Follow the settled level, while there is no open step."""
    days, level_deg = own.days, own.days[TODAY, LEVEL]
    if steps.is_open or math.isnan(level_deg) or not days[TODAY, FIRST]:
        return
    turn_deg = 0.0
    # The size of a step is better known after some days, and a drift goes on.
    is_sizing = own.drifting or days[TODAY, FIRST] - steps.since < _SIZING_SLOTS
    if is_sizing and steps.cause == Cause.VANE.value and steps.moved_deg:
        turn_deg = angles.difference(level_deg, steps.level_deg)
    # A vane that is put right as north is set back makes no step.
    error_deg = own.base_deg + steps.moved_deg
    is_back = is_known and abs(error_deg - steps.unmoved_deg) < abs(steps.moved_deg) / 3
    if is_back:
        turn_deg = -steps.moved_deg
        own.old_deg, own.base_deg = own.old_deg + steps.moved_deg, error_deg
    for day in range(DAYS):
        if is_back or days[day, SINCE] == steps.since:
            days[day, MOVED] += turn_deg
    steps.moved_deg += turn_deg
    steps.since, steps.level_deg = days[TODAY, SINCE], level_deg
    steps.last_first = days[TODAY, FIRST]
    if is_known or own.variance < steps.variance:
        steps.base_deg, steps.variance = own.base_deg, own.variance
    if not steps.moved_deg:
        steps.unmoved_deg, steps.unmoved_variance = steps.base_deg, steps.variance


def settle(steps: Steps, own: VaneDays, aligned_deg: float, mended_deg: float) -> None:
    """Weigh the open steps. Until they are settled, their days hold the likeliest story."""
    days = own.days
    is_open = (days[:, FIRST] > steps.last_first) | (days[:, SINCE] == days[TODAY, SINCE])
    first = int(np.argmax(is_open))
    starts = [first, *(first + 1 + np.flatnonzero(np.diff(days[first:, SINCE]))).tolist()]
    spans = list(itertools.pairwise([*starts, DAYS]))
    sizes_deg, repairs, level_deg = [], [], steps.level_deg
    for _, stop in spans:
        step_deg = float(signed(days[stop - 1, LEVEL] - level_deg))
        sizes_deg.append(step_deg if abs(step_deg) >= LEAST_DEG else 0.0)
        level_deg += sizes_deg[-1]
        is_aligned = abs(signed(days[stop - 1, LEVEL] - aligned_deg)) < _ASKED_DEG
        repairs.append((mended_deg, 0.0) if is_aligned else (0.0, _UNASKED_COST))
    evidence = [_Evidence.of(own, *span, steps) for span in spans]
    moves = _moves(steps, zip(sizes_deg, repairs, evidence, strict=True))
    likely = [[one for one in each if one.cost < each[0].cost + _SURE] for each in moves]

    settled = 0
    for count, (each, size_deg) in enumerate(zip(likely, sizes_deg, strict=True), 1):
        apart_deg = max(abs(one.moved_deg - each[0].moved_deg) for one in each)
        # A drift that is still small may yet grow large enough to tell.
        # And a step waits for a second day, since the weather of one can mislead.
        must_wait = starts[-1] == TODAY if size_deg else own.drifting
        if apart_deg < LEAST_DEG and not (must_wait and count == len(spans)):
            settled = count
    for count, (each, span) in enumerate(zip(likely, spans, strict=True)):
        level, moved_deg = days[slice(*span)], each[0].moved_deg
        if count < settled:
            moved_deg = _take(steps, level, sizes_deg[count], each)
        level[:, ERROR] += moved_deg - level[:, MOVED]
        level[:, MOVED] = moved_deg

    steps.is_open, steps.doubt = settled < len(spans), 0.0
    if steps.is_open:
        costs, _, ends_deg = np.array(moves[-1]).T
        steps.doubt = np.average((ends_deg - ends_deg[0]) ** 2, weights=np.exp(costs[0] - costs))


def _take(steps: Steps, level: Array, step_deg: float, likely: list[_Move]) -> float:
    """Settle a level. The vane has stayed as it was, unless no likely story has it so."""
    if has_moved := all(one.moved_deg != steps.moved_deg for one in likely):
        steps.moved_deg = likely[0].moved_deg
    if step_deg or has_moved:
        causes = {Cause.ENCODER + (one.moved_deg != one.was_deg) for one in likely}
        steps.cause = causes.pop() if len(causes) == 1 else Cause.UNKNOWN
    elif steps.at_normal and level[-1, SINCE] != steps.since:
        steps.cause = Cause.UNKNOWN
    steps.since, steps.last_first = level[-1, SINCE], level[-1, FIRST]
    steps.level_deg, steps.at_normal = steps.level_deg + step_deg, False
    return float(steps.moved_deg)


class _Evidence(NamedTuple):
    """What the days at one level show, each as a value and its variance, which may be infinite."""

    base: tuple[float, float]
    # The error's tangent by the slots that were free, and by those that were curtailed.
    free: tuple[float, float]
    curtailed: tuple[float, float]
    gap: tuple[float, float]
    # How much further the tangent moves than a turn of the vane would make it by cos².
    scale: tuple[float, float]

    @classmethod
    def of(cls, own: VaneDays, first: int, stop: int, steps: Steps) -> "_Evidence":
        days, base_deg = own.days[first:stop], float(steps.base_deg)
        base, scale = (base_deg, float(steps.variance) + ZERO_DEG**2), (1.0, PHYSICS_SHARE**2)
        rise = tangent(base_deg + steps.moved_deg) - tangent(base_deg)
        if rise:
            # The days since the vane moved have measured it.
            is_settled = own.days[:, FIRST] <= steps.last_first
            moved = own.days[is_settled & (abs(own.days[:, MOVED] - steps.moved_deg) < 1)]
            found, variance = _tangent(own, moved, SWINGS)
            share = scale[1] / (scale[1] + variance / rise**2)
            scale = 1 + share * ((found - tangent(base_deg)) / rise - 1), scale[1] * (1 - share)
        slopes = _tangent(own, days, SWINGS), _tangent(own, days, CURTAILED_SWINGS)
        return cls(base, *slopes, mean_gap(own, first, stop), scale)

    def cost(self, moved_deg: float) -> float:
        """In nats, of the vane's having moved by this much."""
        (base_deg, base_variance), (gap, gap_variance) = self.base, self.gap
        rise = tangent(base_deg + moved_deg) - tangent(base_deg)
        expected = tangent(base_deg) + self.scale[0] * rise
        doubt = math.radians(1 + expected**2) ** 2 * base_variance + self.scale[1] * rise**2
        cost = _nats(*self.free, expected, doubt)
        cost += min(_nats(*self.curtailed, expected, doubt), _nats(*self.curtailed, 0.0, 0.0))
        # The base's zero is not confirmed, so a turn need only cost what it would from a true one.
        left = max(kept(base_deg + moved_deg), kept(base_deg) + kept(moved_deg))
        variance = gap_variance + (PHYSICS_SHARE * (left - kept(base_deg))) ** 2
        most = _MOST_SURPLUS_COST if gap > left else _MOST_SHORTFALL_COST
        if gap <= left and self.free[1] == math.inf:
            most = 0.0
        return cost + min((gap - left) ** 2 / variance / 2, most)


def _tangent(own: VaneDays, days: Array, column: int) -> tuple[float, float]:
    swings, powers = days[:, column : column + 2].sum(axis=0, dtype=float).tolist()
    if not (swings and gain_of(own) >= LEAST_GAIN):
        return 0.0, math.inf
    per_tangent = EXPONENT * gain_of(own)
    return powers / swings / per_tangent, float(own.dispersion) / swings / per_tangent**2


def _nats(value: float, variance: float, expected: float, doubt: float) -> float:
    """The broader story pays for its breadth."""
    return ((value - expected) ** 2 / (variance + doubt) + math.log1p(doubt / variance)) / 2


def _moves(
    steps: Steps, levels: Iterable[tuple[float, tuple[float, float], _Evidence]]
) -> list[list[_Move]]:
    """For each level, best first. The way back lets later levels speak for an earlier step.

    A level is its step; what a vane that was put right has moved by, with the cost of that story;
    and the evidence.
    """
    turn_cost = math.log(max(steps.recent, 1))
    reached, forward = {float(steps.moved_deg): 0.0}, []
    for step_deg, (mended_deg, mending_cost), shown in levels:
        moves = []
        for was_deg, before in reached.items():
            turned_deg = was_deg + step_deg if abs(was_deg + step_deg) >= LEAST_DEG else 0.0
            options = {}
            if step_deg:
                options[turned_deg] = turn_cost + _VANE_COST * (abs(turned_deg) > abs(was_deg))
            # A crew may put the vane right and set north in one visit, which makes one step.
            if abs(turned_deg - mended_deg) >= _ASKED_DEG and (step_deg or not mending_cost):
                options[mended_deg] = turn_cost + mending_cost
            options[was_deg] = 0.0
            moves += [
                _Move(before + cost + shown.cost(to_deg), was_deg, to_deg)
                for to_deg, cost in options.items()
            ]
        moves = sorted(moves)[:_MOST_MOVES]
        reached = {one.moved_deg: one.cost for one in reversed(moves)}
        forward.append((moves, reached))
    whole = reached
    for moves, reached in reversed(forward):
        moves[:] = sorted(
            one._replace(cost=one.cost - reached[one.moved_deg] + whole[one.moved_deg])
            for one in moves
            if one.moved_deg in whole
        )
        whole = {one.was_deg: one.cost for one in reversed(moves)}
    return [moves for moves, _ in forward]

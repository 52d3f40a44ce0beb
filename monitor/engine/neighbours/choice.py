"""Chooses each turbine's neighbours, and finds its first level among them.

The best neighbours are those whose readings keep the steadiest distance from its own. That favours
the near ones, and those that are seldom faulty. A layout says which are worth trying.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from monitor.circular.core.jit import Floats, compiled
from monitor.engine.judge.views import (
    Integers,
    SiteView,
    TurbineView,
    neighbours_of,
    set_neighbours,
)
from monitor.engine.neighbours import frame
from monitor.engine.neighbours.baseline import WARM_UP_SLOTS
from monitor.engine.neighbours.reference import MAX_NEIGHBOURS, MIN_NEIGHBOURS
from monitor.engine.places import Place
from monitor.engine.state.fields import Record
from monitor.engine.statistics import centre_deg, signed
from monitor.engine.times import DAY_SLOTS

# A new turbine is first aligned after this many operating slots.
ALIGN_SLOTS = 18
_REVIEW_SLOTS, _SMALL_SITE_WEEKS = 7 * DAY_SLOTS, 8
# A review tries this many near turbines and as many others, however large the site.
_CANDIDATES = 10
# Slots in a row say much the same, so a review reads no more than this many of the history.
_READ_SLOTS = 120
_LEAST_SHARED_SLOTS = ALIGN_SLOTS // 2
# Two sensors that are further apart than this half of the time do not share the wind.
_FOREIGN_DEG = 25.0
# Turbines that are seldom there to compare with lose their place.
_ABSENCE_COST_DEG = 15.0
# A newcomer must agree this much better than the neighbour that it replaces.
_SWAP_GAIN = 0.8


class _Match(NamedTuple):
    cost_deg: float
    other: int
    shares_wind: bool


@compiled
def is_due(turbine: Record) -> bool:
    """In an operating slot: at doubling intervals up to a week, and when its warm-up ends."""
    slots, rounds = turbine.operating_slots, turbine.operating_slots // ALIGN_SLOTS
    is_early = slots % ALIGN_SLOTS == 0 and (rounds & (rounds - 1) == 0 or not turbine.aligned)
    is_warm = turbine.experience_slots >= WARM_UP_SLOTS
    return bool(is_early or slots % _REVIEW_SLOTS == 0 or (is_warm and not turbine.warm))


def review(site: SiteView, due: list[TurbineView]) -> None:
    """The turbines come in the order of their names, so that arrival order has no say."""
    if due := [one for one in due if not _can_wait(one)]:
        _review(site, due)
    frame.steady(site)


def _review(site: SiteView, due: list[TurbineView]) -> None:
    turbines = site.turbines
    by_name = np.array(sorted(range(len(site.names)), key=site.names.__getitem__))
    places = [site.layout.get(name, Place()) for name in site.names] if site.layout else []
    places_m = np.array([(place.x_m, place.y_m) for place in places])
    newcomers = [one for one in due if not one.record["aligned"]]
    for turbine in newcomers:
        _align(turbine, _candidates(turbine, by_name, places_m))
    if any(one.record["aligned"] for one in newcomers):
        short = turbines["aligned"] & (turbines["neighbour_count"] < MAX_NEIGHBOURS)
        wanting = {*np.flatnonzero(short).tolist(), *(one.index for one in due)}
        due = [site.turbine(index) for index in by_name.tolist() if index in wanting]
    for turbine in due:
        record = turbine.record
        if not record["aligned"]:
            continue
        _choose(turbine, _candidates(turbine, by_name, places_m))
        # The first level may have been found in fickle wind, or during a short fault.
        if not record["warm"] and record["neighbour_count"] >= MIN_NEIGHBOURS:
            _align(turbine, neighbours_of(record))
        record["warm"] = record["experience_slots"] >= WARM_UP_SLOTS


def _can_wait(turbine: TurbineView) -> bool:
    """With all the others as neighbours, it need only see now and then that they still fit."""
    record = turbine.record
    has_all = record["warm"] and record["neighbour_count"] == len(turbine.judge.names) - 1
    weeks = record["operating_slots"] // _REVIEW_SLOTS
    return bool(has_all and weeks > 2 and weeks % _SMALL_SITE_WEEKS)


def _candidates(turbine: TurbineView, by_name: Integers, places_m: Floats) -> list[int]:
    """The nearest aligned turbines, and the next few of the rest, in case the map is wrong.

    With no map, near means near by name, as neighbours often are.
    """
    distances = np.abs(np.arange(len(by_name)) - np.argmax(by_name == turbine.index))
    others = by_name[np.argsort(distances, kind="stable")[1:]]
    others = others[turbine.judge.turbines["aligned"][others]]
    if len(places_m):
        distances_m = np.hypot(*(places_m[others] - places_m[turbine.index]).T)
        others = others[np.argsort(distances_m, kind="stable")]
    nearest, rest = others[:_CANDIDATES], others[_CANDIDATES:]
    rest = np.roll(rest, -_CANDIDATES * turbine.record["neighbour_reviews"])[:_CANDIDATES]
    turbine.record["neighbour_reviews"] += 1
    return [*nearest.tolist(), *rest.tolist()]


def _gaps_deg(turbine: TurbineView, others: list[int]) -> tuple[Floats, Floats]:
    """Its readings less each other's, with offsets out, and the other's offset; [other, slot]."""
    cells = turbine.cells[~np.isnan(turbine.record["history_direction_deg"][turbine.cells])]
    cells = cells[:: max(math.ceil(len(cells) / _READ_SLOTS), 1)]
    table, turbines = (np.array([turbine.index, *others])[:, None], cells), turbine.judge.turbines
    directions_deg = turbines["history_direction_deg"][table]
    shifts_deg = turbines["history_shift_deg"][table]
    own_deg = directions_deg[0] - np.nan_to_num(shifts_deg[0])
    return own_deg - directions_deg[1:] + shifts_deg[1:], shifts_deg[1:]


def _align(turbine: TurbineView, others: list[int]) -> None:
    """Put the turbine's level where the middle one of these others says."""
    record = turbine.record
    if others:
        shared = (gaps[~np.isnan(gaps)] for gaps in _gaps_deg(turbine, others)[0])
        enough = (gaps for gaps in shared if len(gaps) >= _LEAST_SHARED_SLOTS)
        turns_deg = [centre_deg(gaps) for gaps in itertools.islice(enough, MAX_NEIGHBOURS)]
        # It has a say itself, so that it does not follow one unsettled neighbour of two.
        turns_deg = [0.0] * bool(record["aligned"] and len(turns_deg) % 2 == 0) + turns_deg
    else:
        # The first turbine sets the frame, from its own readings, so true north is nothing special.
        own_deg = turbine.directions_deg[~np.isnan(turbine.directions_deg)]
        turns_deg = own_deg[:1].tolist() if len(own_deg) >= _LEAST_SHARED_SLOTS else []
    if not turns_deg:
        return
    apart_deg = np.abs(signed(np.subtract.outer(turns_deg, turns_deg))).sum(axis=1)
    frame.turn(record, turns_deg[np.argmin(apart_deg.round(6))])
    if not record["aligned"]:
        record["history_shift_deg"] = 0.0
        record["aligned"], record["level_slots"], record["lonely_slots"] = True, ALIGN_SLOTS, 0


def _matches(turbine: TurbineView, others: list[int]) -> list[_Match]:
    gaps_deg, shifts_deg = _gaps_deg(turbine, others)
    shared = ~np.isnan(gaps_deg)
    gaps = np.radians(np.where(shared, gaps_deg, 0.0))
    means = np.arctan2(np.sin(gaps).sum(axis=1), (np.cos(gaps) * shared).sum(axis=1))
    apart_deg = np.degrees(2 * np.abs(np.sin((gaps - means[:, None]) / 2)))
    foreign = ((apart_deg > _FOREIGN_DEG) & shared).sum(axis=1) > shared.sum(axis=1) / 2
    # One that is often faulty is a poor witness, though a better one than one that is away.
    costs_deg = np.minimum(apart_deg, _FOREIGN_DEG)
    costs_deg = np.where(shifts_deg == 0, costs_deg, np.fmax(costs_deg, _ABSENCE_COST_DEG / 2))
    costs_deg = np.where(shared, costs_deg, _ABSENCE_COST_DEG)
    # Rounded, so that noise in the last digits cannot change the order.
    means_deg = (costs_deg.sum(axis=1) / max(gaps.shape[1], 1)).round(3).tolist()
    return [_Match(*one) for one in zip(means_deg, others, (~foreign).tolist(), strict=True)]


def _choose(turbine: TurbineView, candidates: list[int]) -> None:
    record, present = turbine.record, neighbours_of(turbine.record)
    others = present + [other for other in candidates if other not in present]
    if not others:
        return
    matches = _matches(turbine, others)
    # A fault is no reason to stop comparing.
    faulty = record["displaced"] or turbine.judge.incidents.of(turbine.name)
    friends = [one for one in matches if one.shares_wind or (faulty and one.other in present)]
    friends.sort(key=lambda one: one.cost_deg * (_SWAP_GAIN if one.other in present else 1.0))
    set_neighbours(record, [one.other for one in friends[:MAX_NEIGHBOURS]])
    record["foreign"] = len(friends) < MIN_NEIGHBOURS <= len(matches)

"""Chooses each turbine's neighbours, and learns its first offset from them."""

import math
from operator import itemgetter

import numpy as np

from monitor.engine.judge.views import (
    Integers,
    SiteView,
    TurbineView,
    neighbours_of,
    set_neighbours,
)
from monitor.engine.neighbours.reference import MAX_NEIGHBOURS
from monitor.engine.samples import Signal
from monitor.engine.statistics import centre_deg
from monitor.engine.times import DAY_SLOTS

# The operating slots at which a new turbine is aligned with its neighbours.
ALIGN_SLOTS = 18
# A review compares a turbine with this many others, in turn, however large the site.
_CANDIDATES = 16
_SLOTS = 3 * DAY_SLOTS
# Slots in a row say much the same, so a ranking reads no more than this many of them.
_RANKED_SLOTS = 108
_LEAST_SHARED_SLOTS = ALIGN_SLOTS // 2
# A newcomer must agree this much better than the neighbour that it replaces.
_SWAP_GAIN = 0.8
# Turbines that are seldom there to compare with lose their place.
_ABSENCE_COST_DEG = 15.0
_DISAGREEMENT_LIMIT_DEG = 30.0


def review(site: SiteView, subjects: list[TurbineView]) -> None:
    """The subjects come in the order of their names, so that arrival order has no say."""
    names = site.names
    by_name = np.array(sorted(np.flatnonzero(site.turbines["joined"]), key=names.__getitem__))
    comparable = site.turbines["signal"] < Signal.VANE.value
    aligned = site.turbines["aligned"]
    newcomers = [one for one in subjects if comparable[one.index] and not aligned[one.index]]
    for subject in newcomers:
        _align(subject, _candidates(subject, by_name))

    due = {subject.index: subject for subject in subjects}
    if newcomers:
        short = np.flatnonzero(site.turbines["neighbour_count"] < MAX_NEIGHBOURS).tolist()
        due = {index: site.turbine(index) for index in {*short, *due}}
    for index, subject in due.items():
        if aligned[index] and (newcomers or not _is_resting(subject)):
            _choose(subject, _candidates(subject, by_name))
            subject.record["neighbour_reviews"] += 1


def _is_resting(subject: TurbineView) -> bool:
    """With a full set of neighbours and a baseline, every other day is often enough."""
    days = int(subject.record["operating_slots"]) // DAY_SLOTS
    return days > 3 and days % 2 == 1 and int(subject.record["neighbour_count"]) == MAX_NEIGHBOURS


def _candidates(subject: TurbineView, by_name: Integers) -> list[int]:
    """The next few aligned turbines, starting with the nearest by name, which often stand near."""
    distances = np.abs(np.arange(len(by_name)) - np.argmax(by_name == subject.index))
    order = by_name[np.argsort(distances, kind="stable")[1:]]
    others = order[subject.judge.turbines["aligned"][order]]
    if len(others) > _CANDIDATES:
        start = int(subject.record["neighbour_reviews"]) * _CANDIDATES
        others = others[np.arange(start, start + _CANDIDATES) % len(others)]
    indices: list[int] = others.tolist()
    return indices


def _recent_slots(subject: TurbineView) -> Integers:
    return np.flatnonzero(~np.isnan(subject.directions_deg))[-_SLOTS:]


def _ranked(subject: TurbineView, others: list[int], shifted: bool) -> list[tuple[float, int]]:
    """Each other turbine's disagreement with the subject, apart from an offset; least first."""
    slots = _recent_slots(subject)
    if not others or len(slots) < _LEAST_SHARED_SLOTS:
        return []
    slots = slots[:: math.ceil(len(slots) / _RANKED_SLOTS)]
    turbines, cells = subject.judge.turbines, subject.cells[slots]
    directions_deg, shifts_deg = turbines["history_direction_deg"], turbines["history_shift_deg"]
    own_deg = directions_deg[subject.index, cells]
    if shifted:
        shift_deg = shifts_deg[subject.index, cells]
        own_deg = np.where(np.isnan(shift_deg), own_deg, own_deg - shift_deg)
    table = np.array(others)[:, None], cells
    gaps = np.radians(own_deg - directions_deg[table] + shifts_deg[table])
    shared = ~np.isnan(gaps)
    gaps[~shared] = 0.0
    means = np.arctan2(np.sin(gaps).sum(axis=1), (np.cos(gaps) * shared).sum(axis=1))
    chords_deg = np.degrees(2 * np.abs(np.sin((gaps - means[:, None]) / 2)))
    costs = np.where(shared, np.minimum(chords_deg, _DISAGREEMENT_LIMIT_DEG), _ABSENCE_COST_DEG)
    # Rounded, so that noise in the last digits cannot change the order.
    mean_costs = (costs.sum(axis=1) / len(cells)).round(3).tolist()
    return sorted(zip(mean_costs, others, strict=True), key=itemgetter(0))


def _align(subject: TurbineView, candidates: list[int]) -> None:
    slots = _recent_slots(subject)
    if len(slots) < _LEAST_SHARED_SLOTS:
        return
    own_deg = subject.directions_deg[slots]
    # The first turbine sets the frame, from its own readings, so true north is nothing special.
    levels_deg = [] if candidates else [own_deg[0]]
    for _, other in _ranked(subject, candidates, shifted=False)[:MAX_NEIGHBOURS]:
        gaps_deg = own_deg - subject.votes_deg(subject.judge.turbines[other], slots)
        gaps_deg = gaps_deg[~np.isnan(gaps_deg)]
        if len(gaps_deg) >= _LEAST_SHARED_SLOTS:
            levels_deg.append(centre_deg(gaps_deg))
    if not levels_deg:
        subject.record["neighbour_reviews"] += 1
        return
    record, level_deg = subject.record, centre_deg(np.array(levels_deg))
    record["level_deg"] = level_deg
    record["history_direction_deg"] = (record["history_direction_deg"] - level_deg) % 360.0
    record["history_shift_deg"] = 0.0
    record["aligned"] = True
    record["level_slots"] = ALIGN_SLOTS
    record["lonely_slots"] = 0


def _choose(subject: TurbineView, candidates: list[int]) -> None:
    present = neighbours_of(subject.record)
    fresh = [other for other in candidates if other not in present]
    if len(present) + len(fresh) <= MAX_NEIGHBOURS:
        set_neighbours(subject.record, present + fresh)
        return
    ranked = _ranked(subject, present + fresh, shifted=True)
    if not ranked:
        return
    if len(present) < MAX_NEIGHBOURS or subject.record["level_slots"] < 2 * DAY_SLOTS:
        set_neighbours(subject.record, [other for _, other in ranked[:MAX_NEIGHBOURS]])
        return
    # One at a time, because the baseline was learned against the present ones.
    best_cost, best = next(pair for pair in ranked if pair[1] in fresh)
    worst_cost, worst = next(pair for pair in reversed(ranked) if pair[1] in present)
    if best_cost < _SWAP_GAIN * worst_cost:
        set_neighbours(subject.record, [best if other == worst else other for other in present])

"""Whom each turbine is compared with.

Good neighbours see the wind turn, rise and fall as the turbine does. Only such *changes* are
compared, so no level need be known. The layout and a matrix product propose a few candidates, and a
robust cost chooses among them. One that is often away, or often steps, costs more.
"""

import math
from math import nan

import numpy as np

from monitor.engine.angles import signed
from monitor.engine.memory import Memory
from monitor.engine.places import Layout, Place
from monitor.engine.samples import Signal
from monitor.engine.slots.block import Block
from monitor.engine.tables import Array, Record, Rows, array
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

MOST_NEIGHBOURS = 6
# It takes three sensors to tell which one has moved.
LEAST_NEIGHBOURS = 2
# One m/s between two turbines is about as rare as this many degrees.
DEG_PER_MPS = 11.0

# The windy slots that are kept, and how many of them a review reads. Those in a row say the same.
_KEPT, _READ = 512, 64
# Changes over hours show who shares the weather, and those over a day show who keeps its level.
_LAGS_SLOTS = (3 * HOUR_SLOTS, DAY_SLOTS)
_WEEK_SLOTS = 7 * DAY_SLOTS
# Two sensors whose turns over hours differ by more than this half of the time are strangers.
# A larger difference costs no more, and an absence costs as much.
_FOREIGN_DEG = 20.0
# Half as much will do if the differences are this share of the turns. Unrelated turns give 0.7.
_UNRELATED_SHARE = 0.6
# A newcomer must cost less than this share of the neighbour that it replaces.
_LOYALTY = 0.8
# Turbines are reviewed this many at a time, which bounds the memory.
_CHUNK = 128


class Neighbours(Record):
    # Those whose directions it is compared with, as indices of turbines.
    count: int
    indices: Array = array(MOST_NEIGHBOURS, "i4")
    # Those whose speeds and power it is compared with. They need no vane.
    peer_count: int
    peers: Array = array(MOST_NEIGHBOURS, "i4")
    # The site has enough others, but fewer than two of them share its wind.
    foreign: bool


class RecentWind(Record):
    """A turbine's readings in the slots of `RecentSlots`."""

    # Directions are kept from its first one, so that they are rounded alike wherever north is.
    first_deg: float = nan
    turns_deg: Array = array(_KEPT, "f2", nan)
    speeds_mps: Array = array(_KEPT, "f2", nan)
    resolution_deg: float
    # The windy slots since it joined, and their number when its neighbours were last chosen.
    age: int
    chosen_age: int
    # Its `Signal` at that time, or -1 if they must be chosen anew.
    signal: int = -1


class RecentSlots(Record):
    """A ring of the last slots in which any turbine worked."""

    count: int
    slots: Array = array(_KEPT, "i4")
    # The week of the last review.
    week: int


def remember(
    memory: Memory, block: Block, directions_deg: Array, speeds_mps: Array, resolutions_deg: Array
) -> None:
    """Keep the readings that are believed, so that a known fault costs nobody a neighbour."""
    rows = np.flatnonzero(block.slots["working"].any(axis=1))
    if not len(rows):
        return
    ring, recent = memory.site(RecentSlots), memory.turbines(RecentWind)
    count, first_deg, directions_deg = ring.count, recent["first_deg"], directions_deg[rows]
    if len(new := np.isnan(first_deg).nonzero()[0]):
        first_deg[new] = directions_deg[np.isnan(directions_deg[:, new]).argmin(axis=0), new]
    cells = np.arange(count, count + len(rows)) % _KEPT
    ring.count, ring.slots[cells] = count + len(rows), block.moments["slot"][rows]
    turns_deg = directions_deg - first_deg
    recent["turns_deg"][:, cells] = (turns_deg - 360 * np.rint(turns_deg / 360)).T
    recent["speeds_mps"][:, cells] = speeds_mps[rows].T
    recent["resolution_deg"] = resolutions_deg[rows[-1]]
    recent["age"] += block.slots["joined"][rows].sum(axis=0)


def review(memory: Memory, layout: Layout, block: Block) -> bool:
    """Choose anew where it is due, before this block. True while a turbine is in its first day."""
    ring, recent = memory.site(RecentSlots), memory.turbines(RecentWind)
    joined, ages = block.slots["joined"][0], recent["age"]
    signals = np.where(joined, block.slots["signal"][0], -1)
    week = block.moments["slot"][0] // _WEEK_SLOTS
    if joined.sum() <= MOST_NEIGHBOURS + 1:
        # With no choice to make, it need only see now and then that all still share the wind.
        week -= week % 8
    foreign = memory.turbines(Neighbours)["foreign"].copy()
    due = joined & (foreign | (ages > 2 * recent["chosen_age"]))
    if week != ring.week or (signals != recent["signal"]).any():
        due, ring.week, recent["signal"] = joined, week, signals
    if due.any():
        recent["chosen_age"][due] = ages[due]
        places = [layout.get(name, Place()) for name in memory.names]
        places_m = np.array([complex(place.x_m, place.y_m) for place in places])
        # A young turbine is judged on the slots since it joined. Like ages are taken together.
        spans = np.minimum(2 ** np.frexp(ages)[1], min(ring.count, _KEPT))
        for span in np.unique(spans[due]).tolist():
            _choose(memory, np.flatnonzero(due & (spans == span)), span, places_m, foreign)
    return bool((joined & (ages < DAY_SLOTS)).any())


def remove(memory: Memory, index: int) -> None:
    """Renumber for a turbine that is about to be removed. The next review fills its places."""
    table = memory.turbines(Neighbours)
    for count, field in (("count", "indices"), ("peer_count", "peers")):
        others = _listed(table, count, field)
        others[others == index] = -1
        _store(table, count, field, np.arange(len(table)), others - (others > index))
    memory.site(RecentSlots).week = 0


def _listed(table: Rows[Neighbours], count: str, field: str) -> Array:
    """Each turbine's list, filled up with -1."""
    return np.where(np.arange(MOST_NEIGHBOURS) < table[count][:, None], table[field], -1)


def _store(table: Rows[Neighbours], count: str, field: str, own: Array, others: Array) -> None:
    """Keep the first of the others that are not -1."""
    others = _taken(others, np.argsort(others < 0, kind="stable"))[:, :MOST_NEIGHBOURS]
    table[count][own], table[field][own] = (others >= 0).sum(axis=1), np.maximum(others, 0)


def _taken(values: Array, places: Array) -> Array:
    return values[np.arange(len(values))[:, None], places]


def _changes(memory: Memory, span: int) -> Array:
    """Over the last slots, in degrees, by [turbine, direction or speed, lag, time]."""
    ring, recent = memory.site(RecentSlots), memory.turbines(RecentWind)
    cells = np.arange(ring.count - span, ring.count) % _KEPT
    slots, ends = ring.slots[cells], np.arange(span - 1, 0, -max(math.ceil(span / _READ), 1))
    starts = np.searchsorted(slots, slots[ends] - np.array(_LAGS_SLOTS)[:, None], "right") - 1
    starts = cells[np.maximum(starts, np.maximum(ends - max(span // 4, 1), 0))]
    turns_deg, rises_mps = (
        recent[field][:, None, cells[ends]].astype("f4") - recent[field][:, starts]
        for field in ("turns_deg", "speeds_mps")
    )
    return np.stack([signed(turns_deg), DEG_PER_MPS * rises_mps], axis=1)


def _choose(memory: Memory, due: Array, span: int, places_m: Array, foreign: Array) -> None:
    table, signals = memory.turbines(Neighbours), memory.turbines(RecentWind)["signal"]
    # A choice from less than a day's wind earns no loyalty, and makes nobody a stranger.
    changes, is_settled = _changes(memory, span), span > DAY_SLOTS
    # Ties go by this order, which comes from the data and the layout, and not from the names.
    speeds = np.nansum(np.abs(changes[:, 1]), axis=(1, 2))
    order = np.lexsort((places_m.imag, places_m.real, speeds, np.isnan(changes).sum((1, 2, 3))))
    order = order[signals[order] >= 0]
    points = (signals == Signal.DIRECTION) | (signals == Signal.NACELLE)
    table["count"][due[~points[due]]] = table["foreign"][due[~points[due]]] = 0
    for count, field, all_due, pool, compared in (
        ("count", "indices", due[points[due]], order[points[order]], changes[:, :1]),
        ("peer_count", "peers", due, order, changes),
    ):
        listed, shapes = _listed(table, count, field), _shapes(compared)
        for first in range(0, len(all_due), _CHUNK):
            own = all_due[first : first + _CHUNK]
            others = _candidates(own, pool, listed[own], shapes, places_m)
            present = (others[:, :, None] == listed[own, None]).any(axis=2)
            apart_deg = np.abs(compared[own, None] - compared[others])
            apart_deg[:, :, 0] = np.minimum(apart_deg[:, :, 0], 360 - apart_deg[:, :, 0])
            if field == "indices":
                doubtful = ~present & (foreign[own, None] | foreign[others])
                if is_settled:
                    sizes_deg = np.abs(changes[own, None, 0, 0]) + np.abs(changes[others, 0, 0])
                    # Coarse vanes differ by a step in the same wind.
                    steps_deg = memory.turbines(RecentWind)["resolution_deg"]
                    step_deg = np.maximum(steps_deg[own, None], steps_deg[others])[..., None]
                    beyond_deg = np.maximum(apart_deg[:, :, 0, 0] - step_deg, 0)
                    others[_are_strangers(beyond_deg, sizes_deg, present, doubtful)] = -1
                few = (others >= 0).sum(axis=1) < LEAST_NEIGHBOURS
                table["foreign"][own] = few & is_settled & (len(pool) > LEAST_NEIGHBOURS)
            # Only the slots that it has itself can tell the others apart.
            costs = np.fmin(apart_deg, _FOREIGN_DEG) * ~np.isnan(compared[own, None])
            costs = costs.sum(axis=(2, 3, 4)) * np.where(present & is_settled, _LOYALTY, 1.0)
            _store(table, count, field, own, _taken(others, np.argsort(costs, kind="stable")))


def _shapes(changes: Array) -> Array:
    """Unit vectors whose products are correlations. No one change has much say in them."""
    shapes = np.nan_to_num(np.tanh(changes / _FOREIGN_DEG)).reshape(len(changes), -1)
    units: Array = shapes / np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), 1e-9)
    return units


def _candidates(own: Array, pool: Array, present: Array, shapes: Array, places_m: Array) -> Array:
    """The present ones, the nearest, and the most alike in case the map is wrong; or -1."""
    most = 2 * MOST_NEIGHBOURS
    proposed = [np.where(np.isin(present, pool), present, -1)]
    if len(pool) <= MOST_NEIGHBOURS + 1:
        proposed.append(np.tile(pool, (len(own), 1)))
    else:
        if not np.isnan(places_m).all():
            proposed.append(_least(np.abs(places_m[own, None] - places_m[pool]), pool, most))
        if shapes.size:
            proposed.append(_least(-(shapes[own] @ shapes[pool].T).round(4), pool, most))
    others = np.concatenate(proposed, axis=1)
    repeated = np.tril(others[:, :, None] == others[:, None], -1).any(axis=2)
    return np.where(repeated | (others == own[:, None]), -1, others)


def _least(values: Array, pool: Array, count: int) -> Array:
    """Those of the pool with the least values in each row, or -1 where the value is NaN."""
    places = np.argpartition(values, min(count, len(pool) - 1))[:, :count]
    places = _taken(places, np.lexsort((places, _taken(values, places))))
    return np.where(np.isnan(_taken(values, places)), -1, pool[places])


def _are_strangers(apart_deg: Array, sizes_deg: Array, present: Array, doubtful: Array) -> Array:
    """With few slots to go by, only those that are `doubtful`. A newcomer must agree more often."""
    shared = (apart_deg >= 0).sum(axis=2)
    unrelated = np.nansum(apart_deg - _UNRELATED_SHARE * sizes_deg, axis=2, keepdims=True) > 0
    far = (apart_deg > _FOREIGN_DEG / (1 + unrelated)).sum(axis=2)
    return np.where(shared > _READ // 4, far * np.where(present, 2, 3) > shared, doubtful)

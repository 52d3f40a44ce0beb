"""A sliding window of angles with their exact Fisher median and CMAD, in O(log n) a sample.

Layout: the header words below, then `capacity + 1` tree nodes. Nodes from 1 on are also a ring in
order of arrival, so the tree needs no allocator.
"""

import math

from monitor.circular.core import angles, median, tree
from monitor.circular.core.jit import Floats, State, compiled
from monitor.circular.core.tree import NODE, NODE_WORDS, STEPS_PER_DEG, TURN

_CAPACITY, _COUNT, _OLDEST = 0, 1, 2
# The last answers in half and quarter steps, or negative when not known; and where to look next.
_MEDIAN, _CMAD, _MEDIAN_GUESS, _RANK_GUESS = 3, 4, 5, 6
_HEADER = 7
_STALE = -3


def words(capacity: int) -> int:
    return _HEADER + NODE_WORDS * (capacity + 1)


@compiled
def init(state: State, capacity: int) -> None:
    for index in range(len(state)):
        state[index] = 0
    state[_CAPACITY] = capacity
    state[_MEDIAN] = state[_CMAD] = _STALE


@compiled
def clear(state: State) -> None:
    init(state, state[_CAPACITY])


@compiled
def count(state: State) -> int:
    return int(state[_COUNT])


@compiled
def _drop_oldest(state: State) -> None:
    index = state[_OLDEST] + 1
    tree.remove(state[_HEADER:].view(NODE), index)
    state[_OLDEST] = index if index < state[_CAPACITY] else 0
    state[_COUNT] -= 1
    state[_MEDIAN] = state[_CMAD] = _STALE


@compiled
def push(state: State, angle_deg: float, time_us: int) -> None:
    """Add an angle, and drop the oldest if the window is full. NaN and infinities are ignored."""
    if not math.isfinite(angle_deg):
        return
    if state[_COUNT] == state[_CAPACITY]:
        _drop_oldest(state)
    nodes = state[_HEADER:].view(NODE)
    index = 1 + (state[_OLDEST] + state[_COUNT]) % state[_CAPACITY]
    tree.insert(nodes, index, int(angles.wrap(angle_deg) * STEPS_PER_DEG + 0.5) % TURN)
    nodes[index].time_us = time_us
    state[_COUNT] += 1
    state[_MEDIAN] = state[_CMAD] = _STALE


@compiled
def extend(state: State, angles_deg: Floats) -> None:
    for angle_deg in angles_deg:
        push(state, angle_deg, 0)


@compiled
def copy(source: State, target: State) -> None:
    """Push all that one window holds into another, which may be of another capacity."""
    nodes = source[_HEADER:].view(NODE)
    for age in range(source[_COUNT]):
        node = nodes[1 + (source[_OLDEST] + age) % source[_CAPACITY]]
        push(target, node.angle / STEPS_PER_DEG, node.time_us)


@compiled
def expire(state: State, before_us: int) -> None:
    """Drop the first to arrive, for as long as its time is before `before_us`."""
    nodes = state[_HEADER:].view(NODE)
    while state[_COUNT] and nodes[state[_OLDEST] + 1].time_us < before_us:
        _drop_oldest(state)


@compiled
def median_deg(state: State) -> float:
    """The median alone. NaN if the window is empty or no direction stands out."""
    if state[_MEDIAN] == _STALE:
        nodes = state[_HEADER:].view(NODE)
        centre = median.fisher_median(nodes, state[_MEDIAN_GUESS])
        if centre == median.SCATTERED:
            centre = median.trimmed_mean(nodes, state[_OLDEST], state[_COUNT])
        state[_MEDIAN] = centre
        state[_MEDIAN_GUESS] = max(centre, 0)
    return state[_MEDIAN] / (2 * STEPS_PER_DEG) if state[_MEDIAN] >= 0 else math.nan


@compiled
def summary(state: State) -> tuple[float, float]:
    """The median and the CMAD in degrees, or two NaNs. Free if nothing has changed."""
    centre_deg = median_deg(state)
    if math.isnan(centre_deg):
        return math.nan, math.nan
    if state[_CMAD] == _STALE:
        nodes = state[_HEADER:].view(NODE)
        cmad, rank = median.median_distance(
            nodes, state[_MEDIAN], state[_COUNT], state[_RANK_GUESS]
        )
        state[_CMAD], state[_RANK_GUESS] = int(2 * cmad), rank
    return centre_deg, state[_CMAD] / (4 * STEPS_PER_DEG)

"""The rolling 1 − α quantile of the last scores, in constant time.

Scores are counted in 256 bins that grow by 3.5% each, from 1/16 to 416. The answer is a bin's upper
edge, so that at most a share α of new scores lie above it, however many of them are tied.

Layout: the header words below, an int32 count for each bin, then a ring of one-byte bin numbers.
"""

import math

import numpy as np

from monitor.circular.core.jit import State, compiled

_CAPACITY, _COUNT, _NEXT = 0, 1, 2
_ALPHA = 3  # A float.
# The bin that holds the quantile, and how many scores lie in higher bins.
_BIN, _ABOVE = 4, 5
_HEADER = 6

_BINS = 256
_RING = _HEADER + _BINS // 2
_LOWEST = 1 / 16
_BINS_PER_DOUBLING = 20


def words(capacity: int) -> int:
    return _RING + (capacity + 7) // 8


@compiled
def init(state: State, capacity: int, alpha: float) -> None:
    for index in range(len(state)):
        state[index] = 0
    state[_CAPACITY] = capacity
    state.view(np.float64)[_ALPHA] = alpha


@compiled
def clear(state: State) -> None:
    init(state, state[_CAPACITY], state.view(np.float64)[_ALPHA])


@compiled
def _rank_from_top(state: State) -> int:
    # A new score beats the k-th highest of n others with probability k / (n + 1).
    return int(state.view(np.float64)[_ALPHA] * (state[_COUNT] + 1) + 1e-9)


@compiled
def push(state: State, score: float) -> None:
    """Count a score, and forget the oldest if full. NaN is ignored."""
    if math.isnan(score) or state[_CAPACITY] == 0:
        return
    counts = state[_HEADER:_RING].view(np.int32)
    ring = state[_RING:].view(np.uint8)
    slot, at, above = state[_NEXT], state[_BIN], state[_ABOVE]
    if state[_COUNT] == state[_CAPACITY]:
        counts[ring[slot]] -= 1
        above -= ring[slot] > at
    else:
        state[_COUNT] += 1
    position = _BINS_PER_DOUBLING * math.log2(max(score / _LOWEST, 1.0))
    new = math.ceil(min(position, _BINS - 1.0))
    ring[slot] = new
    counts[new] += 1
    above += new > at

    rank = max(_rank_from_top(state), 1)
    while above >= rank:
        at += 1
        above -= counts[at]
    while at > 0 and above + counts[at] < rank:
        above += counts[at]
        at -= 1
    state[_NEXT] = slot + 1 if slot + 1 < state[_CAPACITY] else 0
    state[_BIN], state[_ABOVE] = at, above


@compiled
def value(state: State) -> float:
    """The quantile: NaN until there are 1/α − 1 scores, and infinite beyond the last edge."""
    if _rank_from_top(state) == 0 or state[_COUNT] == 0:
        return math.nan
    if state[_BIN] == _BINS - 1:
        return math.inf
    # The margin keeps a score that is exactly on the edge from being rounded to above it.
    return _LOWEST * math.exp(state[_BIN] * (math.log(2.0) / _BINS_PER_DOUBLING) + 1e-12)

"""A turbine whose times are shifted against its peers'.

Each rise and fall of the wind reaches a site's turbines within minutes. Once a turbine no longer
follows its peers (see following.py), the hourly changes of its speed are matched with theirs at
every lag. The lag that fits in three searches running is its shift.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.features.following import Following, follows, has_their_gusts, weigh
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, MOST_NEIGHBOURS, Neighbours
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import Wind, insert
from monitor.engine.memory import Memory
from monitor.engine.samples import Signal
from monitor.engine.slots.block import Block, Moment, Slot
from monitor.engine.tables import Array, Grid, Record, Rows, array
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# From these log odds of a shifted clock on, a turbine is *lost*. They never pass three times that.
_LOST_ODDS = 10.0
# In steady wind each turbine has gusts of its own, and none follows another. The peers' evidence
# then rises above this, in nats a slot, and what it exceeds it by is no evidence of a clock.
_SHARED_TREND = -0.2
# One that has been lost for so long is told of, though no shift fits.
_LOST_SLOTS = 2 * DAY_SLOTS
# A week of speeds. It is a power of two, so that a slot's place is quick to find.
_TRACE_SLOTS = 1024
# Wind takes up to half an hour from one neighbour to the next.
_LEAST_LAG = 4
# A wrong zone or date is a shift of about a day at most. Longer ones are tried later.
_ZONE_SLOTS = DAY_SLOTS + HOUR_SLOTS
_WINDOW_SLOTS, _SEARCH_SLOTS, _AGREEING_SEARCHES = 16 * HOUR_SLOTS, 3 * HOUR_SLOTS, 3
# Healthy neighbours misfit by about 0.3, and unrelated wind by 0.7. The best of 300 unrelated lags
# reaches 0.45 in one search of a hundred, and is then no longer the best a few hours later.
_FOUND_MISFIT, _GAIN = 0.47, 0.17
_NO_LAG = _TRACE_SLOTS


class Timing(Record):
    # The slot counts as evidence: it has wind, and peers to be compared with.
    compared: bool
    # The log odds that its clock is shifted, from the likeliest onset. They are never negative.
    odds: float
    # The log odds of a shift that had begun by slot s are this slot's `total` less the `base` of s.
    total: float
    base: float
    # It has never had its peers' wind, for under a week. By then it is proved, or `foreign`.
    unrelated: bool
    # It has its peers' very gusts and no rotor, so it shares their mast and their logger's clock.
    is_beside_peers: bool
    # Once it is proved, or has long been lost: the slot of the onset, or 0.
    spoiled_since: int
    # Positive if its times are ahead, and 0 if not known.
    shift_slots: int


class Lags(Record):
    # By the slot's number: its speed and its peers' as `_level` gives them, or 0.
    trace: Array = array((2, _TRACE_SLOTS), "u1")
    traced_slot: int
    # It follows its peers when all is well.
    follows: bool = True
    odds: float
    total: float
    # The mean of its evidence in the last hours.
    trend: float
    # What the others see of it, which is from the slot before, so that their order has no say.
    shown_odds: float
    shown_trend: float
    # The last slot in which it seemed on time, and the compared slots in which it was lost since.
    since: int
    lost_slots: int
    next_search: int
    # The searches since then in which its wind was unrelated to its peers', less the others.
    unrelated: int
    # The lag of the last searches, how many of them found it, and the proved one.
    guess: int
    guesses: int
    shift_slots: int
    spoiled_since: int


class FollowingSpeed(Following):
    """The same for the speed, in the units of `_level`."""


def follow(
    memory: Memory, block: Block, wind: Grid[Wind], trust: Grid[Trust], calm_mps: float
) -> Grid[Timing]:
    grid, room = Timing.table(*block.slots.shape), np.empty((3, MOST_NEIGHBOURS))
    scratch = room[0], room[1], room[2]
    signals = memory.turbines(FollowingSpeed), memory.turbines(Following)
    state = memory.turbines(Neighbours), memory.turbines(Lags), *signals
    _follow(block.moments, block.slots, wind, trust, calm_mps, *state, *scratch, grid)
    return grid


@compiled
def _level(speed_mps: float) -> float:
    """Gusts are a share of the wind, but not quite in light air. It fits into a byte."""
    return 1 + 80 * math.log(1 + min(speed_mps, 60.0) / 3) if speed_mps >= 0 else nan


@compiled
def _follow(
    moments: Rows[Moment],
    slots: Grid[Slot],
    winds: Grid[Wind],
    trusts: Grid[Trust],
    calm_mps: float,
    neighbours: Rows[Neighbours],
    clocks: Rows[Lags],
    speeds: Rows[Following],
    directions: Rows[Following],
    rises: Floats,
    turns_deg: Floats,
    trends: Floats,
    grid: Grid[Timing],
) -> None:
    for row in range(len(moments)):
        now = moments[row].slot
        for index in range(len(clocks)):
            trust, points = trusts[row, index], slots[row, index].signal != Signal.VANE.value
            level, direction_deg = _level(trust.speed_mps), trust.direction_deg if points else nan
            _step(speeds[index], level, level - speeds[index].last, now)
            turn_deg = angles.difference(direction_deg, directions[index].last)
            _step(directions[index], direction_deg, turn_deg, now)
            _trace(clocks[index], level, _level(winds[row, index].around_mps), now)
            own = clocks[index]
            own.shown_odds, own.shown_trend = (
                own.odds + _LOST_ODDS * abs(own.shift_slots),
                own.trend,
            )

        for index in range(len(clocks)):
            own, wind, near = clocks[index], winds[row, index], neighbours[index]
            said = grid[row, index]
            windy = wind.speed_mps >= calm_mps or wind.around_mps >= calm_mps
            said.compared = windy and wind.around_count >= LEAST_NEIGHBOURS
            if not windy or near.peer_count < LEAST_NEIGHBOURS:
                continue
            risen = turned = sound = 0
            for place in range(near.peer_count):
                peer = near.peers[place]
                if clocks[peer].shown_odds <= _LOST_ODDS + own.shown_odds:
                    if not math.isnan(speeds[peer].step):
                        sound = insert(trends, sound, clocks[peer].shown_trend)
                    risen = insert(rises, risen, speeds[peer].step)
                    turned = insert(turns_deg, turned, directions[peer].step)
            learns = own.shown_odds < _LOST_ODDS and not slots[row, index].paused
            by_speed, jumped = weigh(speeds[index], rises, risen, learns)
            evidence = by_speed + weigh(directions[index], turns_deg, turned, learns)[0]
            if evidence:
                own.trend += (evidence - own.trend) / (2 * HOUR_SLOTS)
                evidence -= max(trends[(sound - 1) // 2] - _SHARED_TREND, 0.0) if sound else 0.0
            own.total += evidence
            own.odds = min(max(own.odds + evidence, jumped, 0.0), 3 * _LOST_ODDS)
            # Some of the odds before an offset are chance, so only half are carried into it.
            said.base = -max(own.odds / 2, jumped)
            if said.compared:
                own.follows = follows(speeds[index]) or follows(directions[index])
                if _decide(own, wind.span_slots, now):
                    # What was learned of it came from the wrong hours.
                    speeds[index].learned = directions[index].learned = 0

        for index in range(len(clocks)):
            own, said = clocks[index], grid[row, index]
            said.odds, said.total, said.base = own.odds, own.total, own.total + said.base
            said.unrelated = own.unrelated > 0 and own.lost_slots < _TRACE_SLOTS and not own.follows
            said.is_beside_peers = (
                has_their_gusts(speeds[index]) and not winds[row, index].producing
            )
            said.spoiled_since, said.shift_slots = own.spoiled_since, own.shift_slots


@compiled
def _step(own: Following, value: float, step: float, now: int) -> None:
    own.step = step if now - own.last_slot <= HOUR_SLOTS else nan
    if not math.isnan(value):
        own.last, own.last_slot = value, now


@compiled
def _trace(own: Lags, level: float, peers_level: float, now: int) -> None:
    for slot in range(max(own.traced_slot + 1, now - _TRACE_SLOTS), now + 1):
        own.trace[0, slot % _TRACE_SLOTS] = own.trace[1, slot % _TRACE_SLOTS] = 0
    if level > 0 and peers_level > 0:
        own.trace[0, now % _TRACE_SLOTS], own.trace[1, now % _TRACE_SLOTS] = level, peers_level
    own.traced_slot = now


@compiled
def _decide(own: Lags, span_slots: int, now: int) -> bool:
    """Search if it is due. Returns whether a proved shift has just ended."""
    if not own.since or (own.follows and not (own.odds or own.shift_slots)):
        _clear(own, now)
    if own.follows and own.odds < _LOST_ODDS and not (own.shift_slots or own.guesses):
        return False
    own.lost_slots += span_slots
    if own.lost_slots < own.next_search:
        return False

    window, shift = _WINDOW_SLOTS * min(span_slots, 2), own.shift_slots
    is_long = own.lost_slots > DAY_SLOTS and not (0 < abs(shift) <= _ZONE_SLOTS and own.guesses)
    most = _TRACE_SLOTS - window - HOUR_SLOTS if is_long else _ZONE_SLOTS
    lag, unshifted = _search(own, now, window, 2 * window // (3 * span_slots), most)
    is_shift = lag != 0 and lag != _NO_LAG
    own.guesses = (own.guesses * (abs(lag - own.guess) <= 1) + 1) * is_shift
    own.guess = lag
    own.unrelated += 1 if unshifted >= _FOUND_MISFIT + _GAIN / 2 else -1
    # One that never fits is searched ever more rarely.
    rare = 0 if is_shift or shift else min(own.lost_slots // 8, _TRACE_SLOTS)
    own.next_search = own.lost_slots + max(_SEARCH_SLOTS * min(span_slots, 2), rare)

    # The more that has been tried, the longer a chance fit can last.
    needed = _AGREEING_SEARCHES * (1 + (own.lost_slots > _LOST_SLOTS or abs(lag) > _ZONE_SLOTS))
    if own.guesses >= needed and abs(lag - shift) > 2:
        # The wind's own travel adds a slot or so, and most shifts are whole hours.
        hours = (lag + 1) // HOUR_SLOTS * HOUR_SLOTS
        own.shift_slots, own.spoiled_since = hours if lag <= hours + 1 else lag, own.since
    elif lag == 0 and own.lost_slots > window:
        _clear(own, now)
    elif own.follows and own.lost_slots >= _LOST_SLOTS and not own.spoiled_since:
        # A sensor that is merely noisy still has its peers' hourly changes.
        if own.unrelated > 0:
            own.spoiled_since = own.since
        elif not is_shift:
            _clear(own, now)
    return shift != 0 and not own.shift_slots


@compiled
def _clear(own: Lags, now: int) -> None:
    own.since, own.odds = now, 0.0
    own.lost_slots = own.next_search = own.guesses = own.unrelated = 0
    own.shift_slots = own.spoiled_since = 0


@compiled
def _search(own: Lags, now: int, window: int, least: int, most: int) -> tuple[int, float]:
    """The lag in slots, which is 0 for a right clock or _NO_LAG, and the misfit with no lag."""
    best, best_misfit, unshifted = _NO_LAG, _FOUND_MISFIT, nan
    for lag in range(-most, most + 1):
        found = misfit(own.trace, now + min(lag, 0), lag, window, least)
        if lag == 0:
            unshifted = found
        if found < best_misfit:
            best, best_misfit = lag, found
    is_better = unshifted >= best_misfit + _GAIN
    if abs(best) < _LEAST_LAG:
        return _NO_LAG if is_better else 0, unshifted
    return best if is_better else _NO_LAG, unshifted


@compiled
def misfit(trace: Array, last: int, lag: int, window: int, least: int) -> float:
    """Of its hourly changes up to the `last` slot, and its peers' changes `lag` slots earlier.

    It is the sum of their differences over the sum of their sizes: 0 where they are the same and
    about 0.7 where they are unrelated, in gusty wind or steady. NaN with under `least` pairs.
    """
    apart = sizes = pairs = 0
    for slot in range(last - window + 1, last + 1):
        own, own_before = (
            trace[0, slot % _TRACE_SLOTS],
            trace[0, (slot - HOUR_SLOTS) % _TRACE_SLOTS],
        )
        peers = trace[1, (slot - lag) % _TRACE_SLOTS]
        peers_before = trace[1, (slot - lag - HOUR_SLOTS) % _TRACE_SLOTS]
        if own and own_before and peers and peers_before:
            rise, peers_rise = np.int64(own) - own_before, np.int64(peers) - peers_before
            apart += abs(rise - peers_rise)
            sizes += abs(rise) + abs(peers_rise)
            pairs += 1
    return apart / sizes if pairs >= least and sizes else nan

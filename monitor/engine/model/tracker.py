"""Follows a level that seldom changes, under weather that changes all the time.

    value = level + light-wind bias × lightness + quick weather + slow weather + white noise

The tracker keeps some *paths*, each a Kalman filter of those parts. The first is the present one.
Each of the others supposes that the level stepped, or began to drift, at some earlier slot, and has
odds against the present one. A change starts with long odds, and takes over once it has made them
up. The noise has heavy tails, so no single value can do that. There is one path for each octave of
age: a large step wins within the hour, and a small one over days.

This is the forward pass of optimal partitioning with correlated noise (Romano, Rigaill, Runge and
Fearnhead, 2022), with the paths pruned by age. Values are degrees, or anything of a like scale.
"""

import math

import numpy as np

from monitor.circular.core.jit import compiled
from monitor.engine.tables import Array, Record, array
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# The parts of a path's state.
LEVEL, RATE, BIAS, QUICK, SLOW = range(5)
_PARTS = 5
# Paths from 1 on are steps, and from _FIRST_RAMP on they are ramps, each kind youngest first.
_PATHS, _FIRST_RAMP = 16, 10
# A ramp is supposed after every so many values, since its start cannot be dated more finely.
_RAMP_VALUES = 36
# So large that a new level, or a new rate a day, owes nothing to the old one.
_ANY_LEVEL, _ANY_RATE = 1e4, 5.0
_NEW_STEP_HOURS = 6.0
KNOWN_LEVELS = 3


class Habits(Record):
    """How levels and weather behave. Costs are in nats, and times in slots."""

    # Of a new step, and of one that has lasted as long as the slow weather does. Weather seldom
    # holds, so the cost falls evenly with each doubling of the step's age.
    step_cost: float = 22.0
    lasting_step_cost: float = 9.0
    # Of a step to a level that was held before or is asked for, and of a new rate.
    known_step_cost: float = 9.0
    ramp_cost: float = 8.0
    # The most that one value can count for.
    most_evidence: float = 6.0
    quick_memory: float = 6.0
    slow_memory: float = 288.0
    # The σ by which a healthy level wanders in a day, as the seasons change the terrain.
    daily_wander: float = 0.16
    # The σ by which a repair misses a known level.
    repair_sigma: float = 1.5
    # The σ of a new bias in light wind, as from a stiff bearing or an idling rotor.
    bias_sigma: float = 7.0


class Track(Record):
    # By part and path. The covariances are the lower triangle, row by row.
    means: Array = array((_PARTS, _PATHS))
    covariances: Array = array((_PARTS * (_PARTS + 1) // 2, _PATHS))
    # By path. The odds are 0 where there is none.
    odds: Array = array(_PATHS)
    starts: Array = array(_PATHS, "i8")
    values: Array = array(_PATHS, "i8")
    # The level that it left, and the start of that level.
    left_levels: Array = array(_PATHS)
    left_starts: Array = array(_PATHS, "i8")
    # The sum of its values' weights, as the caller gives them.
    weights: Array = array(_PATHS)
    # Levels to which a step is cheap, or NaN. The tracker keeps the first: the last that it left.
    known: Array = array(KNOWN_LEVELS, "f8", math.nan)
    # The last value's slot, and how many there have been.
    slot: int
    count: int
    # The best odds that the level has stepped in the last hours.
    new_step_odds: float


class Reading(Record):
    """One value, with the σ of each noise in it."""

    slot: int
    value: float
    white: float
    quick: float
    slow: float
    # From 0 in strong wind to 1 in light wind.
    lightness: float
    weight: float
    # The time that it stands for.
    hours: float = 1.0
    # Scratch space.
    gains: Array = array((_PARTS, _PATHS))
    misses: Array = array(_PATHS)
    spreads: Array = array(_PATHS)
    fits: Array = array(_PATHS)


@compiled
def restart(track: Track, slot: int, level: float, sigma: float, bias_sigma: float) -> None:
    """From this slot on, the level is this, and nothing else is supposed."""
    for path in range(_PATHS):
        track.odds[path] = 0.0
        for part in range(_PARTS):
            track.means[part, path] = 0.0
        for cell in range(len(track.covariances)):
            track.covariances[cell, path] = 0.0
    track.left_levels[0] = track.means[LEVEL, 0] = level
    track.left_starts[0], track.starts[0] = track.starts[0], slot
    track.covariances[_LEVEL_VARIANCE, 0] = sigma**2
    track.covariances[_BIAS_VARIANCE, 0] = bias_sigma**2
    track.covariances[_QUICK_VARIANCE, 0] = track.covariances[_SLOW_VARIANCE, 0] = 1.0
    track.odds[0], track.values[0], track.weights[0] = 1.0, 0, 0.0
    track.slot = max(track.slot, slot)


_LEVEL_VARIANCE, _RATE_VARIANCE, _BIAS_VARIANCE, _QUICK_VARIANCE, _SLOW_VARIANCE = (
    part * (part + 3) // 2 for part in range(_PARTS)
)


@compiled
def sigma(track: Track) -> float:
    """Of the present level."""
    return math.sqrt(max(track.covariances[_LEVEL_VARIANCE, 0], 0.0))


@compiled
def follow(track: Track, reading: Reading, habits: Habits) -> float:
    """Take one value. Returns the best odds of a change; at 1 or more, that path has taken over."""
    _pass_time(track, reading.slot - track.slot, habits)
    track.slot, track.count = reading.slot, track.count + 1
    _suppose(track, reading, habits)
    _learn(track, reading, habits)

    best, best_odds, best_step_fit, track.new_step_odds = 0, 0.0, 0.0, 0.0
    step_prior, ramp_prior = math.exp(-habits.step_cost), math.exp(-habits.ramp_cost)
    slow_hours = habits.slow_memory / HOUR_SLOTS
    patience = (habits.step_cost - habits.lasting_step_cost) / math.log(slow_hours)
    # While the level drifts, an error in its rate looks like a small step that lasts.
    patience *= track.means[RATE, 0] == 0
    for path in range(1, _PATHS):
        odds = track.odds[path]
        if path >= _FIRST_RAMP:
            # A ramp is cheap, so it must fit better than any step, and outlast a spell of weather.
            odds *= ramp_prior * (
                odds > best_step_fit and track.values[path] * reading.hours >= slow_hours
            )
        else:
            best_step_fit = max(best_step_fit, odds / 360.0)
            if odds > 360.0:
                hours = min(max(track.values[path] * reading.hours, 1.0), slow_hours)
                odds *= step_prior * hours**patience + _known_prior(track, path, habits)
            else:
                odds *= step_prior
            if track.values[path] * reading.hours < _NEW_STEP_HOURS:
                track.new_step_odds = max(track.new_step_odds, odds)
        if odds > best_odds:
            best, best_odds = path, odds
    if best_odds >= 1.0:
        _take_over(track, best, best_odds, habits)
    if track.means[RATE, 0] ** 2 < 4 * track.covariances[_RATE_VARIANCE, 0]:
        _hold_still(track)
    return best_odds


@compiled
def _pass_time(track: Track, slots: int, habits: Habits) -> None:
    means, covariances, days = track.means, track.covariances, slots / DAY_SLOTS
    quick, slow = math.exp(-slots / habits.quick_memory), math.exp(-slots / habits.slow_memory)
    wander = habits.daily_wander**2 * days
    for path in range(_PATHS):
        means[LEVEL, path] += days * means[RATE, path]
        means[QUICK, path] *= quick
        means[SLOW, path] *= slow
        moved = covariances[1, path] + days * covariances[2, path]
        covariances[0, path] += days * (covariances[1, path] + moved) + wander
        covariances[1, path] = moved
        covariances[3, path] += days * covariances[4, path]
        covariances[5, path] += wander
        covariances[6, path] = quick * (covariances[6, path] + days * covariances[7, path])
        covariances[7, path] *= quick
        covariances[8, path] *= quick
        covariances[9, path] = 1 + quick * quick * (covariances[9, path] - 1)
        covariances[10, path] = slow * (covariances[10, path] + days * covariances[11, path])
        covariances[11, path] *= slow
        covariances[12, path] *= slow
        covariances[13, path] *= slow * quick
        covariances[14, path] = 1 + slow * slow * (covariances[14, path] - 1)


@compiled
def _copy(track: Track, source: int, to: int) -> None:
    for part in range(_PARTS):
        track.means[part, to] = track.means[part, source]
    for cell in range(len(track.covariances)):
        track.covariances[cell, to] = track.covariances[cell, source]
    track.odds[to], track.weights[to] = track.odds[source], track.weights[source]
    track.starts[to], track.values[to] = track.starts[source], track.values[source]
    track.left_levels[to] = track.left_levels[source]
    track.left_starts[to] = track.left_starts[source]


@compiled
def _hold_still(track: Track) -> None:
    track.means[RATE, 0] = 0.0
    for cell in (1, 2, 4, 7, 11):
        track.covariances[cell, 0] = 0.0


@compiled
def _suppose(track: Track, reading: Reading, habits: Habits) -> None:
    """Move each path that has outgrown its octave on, or drop it, and begin the new ones."""
    for path in range(_PATHS - 2, 0, -1):
        octave = 1 << (path - 1) if path < _FIRST_RAMP else _RAMP_VALUES << (path - _FIRST_RAMP)
        if track.values[path] >= 2 * octave - 1 and track.odds[path] and path != _FIRST_RAMP - 1:
            if track.odds[path] > track.odds[path + 1]:
                _copy(track, path, path + 1)
            track.odds[path] = 0.0
    for path in (1, _FIRST_RAMP):
        if not track.odds[path]:
            _copy(track, 0, path)
            track.left_levels[path], track.left_starts[path] = (
                track.means[LEVEL, 0],
                track.starts[0],
            )
            track.starts[path], track.values[path], track.weights[path] = reading.slot, 0, 0.0
            if path == _FIRST_RAMP:
                track.covariances[_RATE_VARIANCE, path] += _ANY_RATE**2
            else:
                track.covariances[_LEVEL_VARIANCE, path] += _ANY_LEVEL**2
                track.covariances[_BIAS_VARIANCE, path] += habits.bias_sigma**2
                # So that the odds are for a step within one degree of any given size.
                track.odds[path] = _ANY_LEVEL * math.sqrt(math.tau)


@compiled
def _learn(track: Track, reading: Reading, habits: Habits) -> None:
    """The Kalman update of every path, with Student's t of five degrees of freedom as noise."""
    means, covariances, gains = track.means, track.covariances, reading.gains
    light, quick, slow = reading.lightness, reading.quick, reading.slow
    value, white_variance, c = reading.value, reading.white**2, covariances
    for path in range(_PATHS):
        gains[0, path] = c[0, path] + light * c[3, path] + quick * c[6, path] + slow * c[10, path]
        gains[1, path] = c[1, path] + light * c[4, path] + quick * c[7, path] + slow * c[11, path]
        gains[2, path] = c[3, path] + light * c[5, path] + quick * c[8, path] + slow * c[12, path]
        gains[3, path] = c[6, path] + light * c[8, path] + quick * c[9, path] + slow * c[13, path]
        gains[4, path] = (
            c[10, path] + light * c[12, path] + quick * c[13, path] + slow * c[14, path]
        )
        own = (
            gains[0, path] + light * gains[2, path] + quick * gains[3, path] + slow * gains[4, path]
        )
        miss = value - means[LEVEL, path] - light * means[BIAS, path]
        miss -= quick * means[QUICK, path] + slow * means[SLOW, path]
        miss -= 360.0 * np.rint(miss / 360.0)
        spread = own + white_variance
        tail = 1.0 + miss * miss / (5.0 * spread)
        reading.fits[path] = 1.0 / (tail * tail * tail * math.sqrt(spread))
        # A value far out in the tail is taken for that much noisier.
        reading.misses[path], reading.spreads[path] = miss, 1.0 / (spread * max(tail / 1.5, 1.0))
    cell = 0
    for part in range(_PARTS):
        for path in range(_PATHS):
            means[part, path] += gains[part, path] * reading.spreads[path] * reading.misses[path]
        for other in range(part + 1):
            for path in range(_PATHS):
                change = gains[part, path] * gains[other, path] * reading.spreads[path]
                covariances[cell, path] -= change
            cell += 1
    most, present = math.exp(habits.most_evidence), reading.fits[0]
    for path in range(_PATHS):
        limit = most / (_ANY_LEVEL if path == 1 else 1.0)
        track.odds[path] *= min(reading.fits[path] / present, limit)
        track.values[path] += 1
        track.weights[path] += reading.weight


@compiled
def _to_known(track: Track, path: int) -> float:
    """From a path's level to the nearest known one. A step from a level to itself is no repair."""
    nearest = math.inf
    for known in track.known:
        gap = (known - track.means[LEVEL, path] + 180.0) % 360.0 - 180.0
        size = (known - track.left_levels[path] + 180.0) % 360.0 - 180.0
        if abs(gap) < min(abs(nearest), abs(size) / 2):
            nearest = gap
    return nearest


@compiled
def _known_prior(track: Track, path: int, habits: Habits) -> float:
    variance = track.covariances[_LEVEL_VARIANCE, path] + habits.repair_sigma**2
    density = math.exp(-0.5 * _to_known(track, path) ** 2 / variance)
    return density / math.sqrt(math.tau * variance) * math.exp(-habits.known_step_cost)


@compiled
def _take_over(track: Track, path: int, odds: float, habits: Habits) -> None:
    """Two kinds of path stay in the race.

    Ramps do after a step, since a quick drift first looks like steps. So does a later step to quite
    another level, since its first values also favour any old change in its direction.
    """
    _copy(track, path, 0)
    fit, step_prior = track.odds[0], math.exp(-habits.known_step_cost)
    gap, variance = _to_known(track, 0), track.covariances[_LEVEL_VARIANCE, 0]
    if path < _FIRST_RAMP and gap**2 < 4 * (variance + habits.repair_sigma**2):
        track.means[LEVEL, 0] += gap * variance / (variance + habits.repair_sigma**2)
        _hold_still(track)
    track.known[0] = track.left_levels[0]
    for other in range(_PATHS):
        if other < min(path, _FIRST_RAMP):
            apart = track.means[LEVEL, other] - track.means[LEVEL, 0]
            track.odds[other] *= (apart**2 > 9 * track.covariances[_LEVEL_VARIANCE, other]) / odds
        else:
            track.odds[other] *= (other >= _FIRST_RAMP > path) / fit
            # A ramp is spared the cost of one step only, since the next may just mend the first.
            if track.left_starts[other] == track.left_starts[0]:
                track.odds[other] /= step_prior
    track.odds[0], track.new_step_odds = 1.0, 0.0

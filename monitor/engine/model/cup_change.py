"""Decides whose a change is: the cup's, or that of the witness that it was measured against.

Any one witness can mislead. Curtailment, dirty blades and a turned vane move the power curve, a
wake moves the peers, and a spare cup can fail itself. None of these moves two witnesses by the same
factor from the same hour. So the sharper one, the *leader*, is tracked, and dates and sizes each
change. The other, the *referee*, need only say whether it has seen the same since that date.
"""

import math
from math import nan

from monitor.circular.core.jit import compiled
from monitor.engine.model.cup_usual import CURVE, DAY_READINGS, TWIN
from monitor.engine.model.scales import QUICK, SLOW, WHITE, Scales
from monitor.engine.model.tracker import LEVEL, Habits, Reading, Track
from monitor.engine.tables import Array, Record, array

# Steps are found within this many readings, so the referee can be heard from their start.
_KEPT_READINGS = 4 * DAY_READINGS
# Noise modes and sector stops last for a night or less.
_LEAST_READINGS = DAY_READINGS // 2
# One spell of weather can hide an error, so a repair must outlast it. While the leader still shows
# the error, it takes twice as long.
_REPAIR_READINGS = 2 * DAY_READINGS
# No witness is better than this, in percent, at any scale of time.
_LEAST_NOISE = 0.3
# A wake can throw the referee far. It counts only this far beyond the two errors in question.
_MOST_BEYOND = 4.0
# The long blocks of `Scales` are this many readings.
_LONG_READINGS = 3 * DAY_READINGS // 2
# Two calibrations differ by about this.
_REPAIR_SIGMA = 1.0


class CupSteps(Habits):
    """Sizes are in percent. A step is cheap, since it has a referee to pass."""

    step_cost: float = 14.0
    lasting_step_cost: float = 14.0
    known_step_cost: float = 6.0
    ramp_cost: float = 14.0
    most_evidence: float = 6.0
    quick_memory: float = 24.0
    slow_memory: float = 288.0
    daily_wander: float = 0.1
    repair_sigma: float = _REPAIR_SIGMA
    bias_sigma: float = 0.0


class CupHabits(Record):
    """When a change of a cup's level is an error, in percent."""

    # The share of the scatter of a few hours' means, and of a day's, that is weather.
    weather_share: float = 0.7
    # The referee must have moved by this many of its own σ.
    referee_sigmas: float = 3.0
    # An error is more than calibrations differ by, and more than this many σ of the leader's
    # wander. It ends at half of that.
    least_error: float = 3.5
    error_sigmas: float = 3.0
    # With no referee it must be this, since stability and the seasons move a single witness.
    lone_error: float = 8.0
    # Weather passes, so until it has lasted about this long it must be up to twice as large.
    passing_days: float = 7.0


class Change(Record):
    """What a track's present level is put down to."""

    leader: int = -1
    # The main cup's error, and the spare's where that leads.
    error: float
    spare_error: float
    # The main cup's error when the level began.
    error_before: float
    # The level is the main cup's error, which therefore follows it.
    is_cup: bool
    # A change is likely, or has been found and is nobody's yet.
    unsettled: bool
    # The last readings of the leader and of the referee, and how many there have been.
    readings: Array = array((2, _KEPT_READINGS), "f4", nan)
    count: int
    # Over the readings that both have given since the level began: their sums and their number.
    sums: Array = array(2)
    shared: int


@compiled
def begin(change: Change, leader: int, error: float, spare_error: float) -> None:
    """The cups have these errors, until the leader shows otherwise."""
    change.leader, change.error, change.error_before = leader, error, error
    change.spare_error, change.is_cup, change.unsettled = spare_error, error != 0, False
    change.sums[0] = change.sums[1] = change.shared = change.count = 0


@compiled
def weigh(reading: Reading, change: Change, noise: Scales, habits: CupHabits) -> None:
    # A step falls within a reading, which then lies between the two levels and must set neither.
    last = (
        change.readings[0, (change.count - 1) % _KEPT_READINGS] if change.count else reading.value
    )
    reading.white = max(
        math.sqrt(noise.variances[WHITE]) + _LEAST_NOISE, abs(reading.value - last) / 2
    )
    reading.hours = 24 / DAY_READINGS
    reading.quick = habits.weather_share * math.sqrt(noise.variances[QUICK])
    reading.slow = habits.weather_share * math.sqrt(noise.variances[SLOW] + _LEAST_NOISE**2)


@compiled
def judge(
    change: Change,
    track: Track,
    odds: float,
    reading: Reading,
    noise: Scales,
    refereed: float,
    referee_noise: Scales,
    habits: CupHabits,
) -> None:
    """After the track has taken the leader's reading. The referee's may be NaN."""
    level, age, at = track.means[LEVEL, 0], track.values[0], change.count % _KEPT_READINGS
    change.readings[0, at], change.readings[1, at] = reading.value, refereed
    change.count += 1
    if odds >= 1:
        change.error_before, change.is_cup = change.error, False
        change.sums[0] = change.sums[1] = change.shared = 0
    kept, squares = min(age, change.count, _KEPT_READINGS), 0.0
    low, high = min(level, change.error_before), max(level, change.error_before)
    for back in range(kept):
        led, seen = change.readings[0, at - back], change.readings[1, at - back]
        squares += (led - level) ** 2
        if (odds >= 1 or not back) and not math.isnan(seen):
            change.sums[0] += led
            change.sums[1] += min(max(seen, low - _MOST_BEYOND), high + _MOST_BEYOND)
            change.shared += 1

    youth = 1 + habits.passing_days / (habits.passing_days + age / DAY_READINGS)
    youth = 1.0 if change.error or change.spare_error else youth
    least = max(habits.least_error, youth * habits.error_sigmas * math.sqrt(noise.variances[SLOW]))
    # A factor is the same in any wind, while a curtailment or a stable night is not. The track is
    # slow to see such a night end, so the last reading must still show the change.
    held, scatter = change.error, math.sqrt(squares / kept)
    if 2 * change.shared >= kept:
        is_uneven = level < max(1.5 * scatter, 2 * (level - reading.value))
        may_be_curtailed = change.leader == CURVE and level > 0 and is_uneven and not held
        if age >= _LEAST_READINGS and not may_be_curtailed:
            _ask_referee(change, level, least, referee_noise, habits)
    elif age >= DAY_READINGS:
        usual = math.sqrt(noise.variances[WHITE]) + _REPAIR_SIGMA
        _judge_alone(change, level, least, youth, scatter < min(abs(level) / 3, 2 * usual), habits)
    if held and not change.error and age < _REPAIR_READINGS * (1 + (2 * abs(level) > abs(held))):
        change.error, change.is_cup = held, False
    if not change.error and (change.is_cup or held):
        change.is_cup, change.error_before = False, 0.0
    change.unsettled = odds > 1e-3 or abs(level - change.error + change.spare_error) > least / 2


@compiled
def _ask_referee(
    change: Change, level: float, least: float, noise: Scales, habits: CupHabits
) -> None:
    before, count = change.error_before, change.shared
    led, seen = change.sums[0] / count, change.sums[1] / count
    variance = max(noise.variances[WHITE], noise.variances[SLOW] * _LONG_READINGS) / count
    # Some of its wander outlasts any mean.
    sure = habits.referee_sigmas * math.sqrt(
        variance + noise.variances[SLOW] / 16 + _LEAST_NOISE**2
    )
    # Nothing but a repair is likely to cancel an error, so that needs less proof.
    is_repair = abs(level) < abs(before) / 3
    if change.is_cup:
        # Only a referee that has come to side with the old error undoes a verdict.
        change.is_cup = not _favours(seen, before, led, sure)
    else:
        change.is_cup = _favours(seen, led, before, sure / 3 if is_repair else sure)
    if change.is_cup:
        change.error = _if_large(level, 0.0 if is_repair else change.error, least)
        change.spare_error = 0.0
        return
    # A repair may come while the leader is off for a reason of its own.
    change.error = 0.0 if _favours(seen, 0.0, before, sure) else before
    if change.leader == TWIN and (change.spare_error or _favours(seen, change.error, led, sure)):
        change.spare_error = _if_large(change.error - level, change.spare_error, least)


@compiled
def _judge_alone(
    change: Change, level: float, least: float, youth: float, is_steady: bool, habits: CupHabits
) -> None:
    if change.leader != TWIN:
        # A rotor loses power in many ways, and each looks like a cup that reads high.
        doubt = 1.5 if change.leader == CURVE and level > 0 else 1.0
        least = max(least, doubt * youth * habits.lone_error)
    gap = _if_large(level, change.error - change.spare_error, least)
    if gap and not (is_steady or change.is_cup or change.spare_error):
        return
    # Of two cups the slower is blamed, since a worn cup slows down.
    is_spare = change.spare_error * gap < 0 or (change.leader == TWIN and gap > 0 >= change.error)
    change.error, change.spare_error = (0.0, -gap) if is_spare else (gap, 0.0)
    change.is_cup = not is_spare


@compiled
def _favours(seen: float, one: float, other: float, sure: float) -> bool:
    """Whether what was seen is surely not the other value, and is much nearer to the one."""
    return abs(seen - other) > max(sure, 2 * abs(seen - one))


@compiled
def _if_large(error: float, held: float, least: float) -> float:
    return error if abs(error) >= (least / 2 if held * error > 0 else least) else 0.0

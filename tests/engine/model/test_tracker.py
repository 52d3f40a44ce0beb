"""The tracker of steps and ramps, on bare series."""

import numba
import numpy as np
import pytest
from scipy.signal import lfilter

from monitor.engine.model import history, tracker
from monitor.engine.model.tracker import Habits, Reading, Track

DAYS = np.arange(40 * 144) / 144


@numba.njit
def _until_a_change(track, reading, habits, values, first):
    for at in range(first, len(values)):
        reading.slot, reading.value = at + 1, values[at]
        if tracker.follow(track, reading, habits) >= 1:
            return at + 1
    return len(values)


def pieces_of(levels, seed=0):
    """What the tracker makes of these levels, under the weather that it is told of."""
    random, values = np.random.default_rng(seed), levels.astype(float)
    for slots, size in ((1e-9, 2.0), (6, 2.0), (288, 0.5)):
        keep = np.exp(-1 / slots)
        values += lfilter(
            [size * np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=len(values))
        )
    track, reading, habits = Track.table(1)[0], Reading.table(1)[0], Habits.table(1)[0]
    reading.white, reading.quick, reading.slow, reading.hours = 2.0, 2.0, 0.5, 1 / 6
    tracker.restart(track, 1, values[0], 20.0, 3.0)
    pieces, at = history.brought_up_to_date((), track), 0
    while at < len(values):
        at = _until_a_change(track, reading, habits, (values + 180) % 360 - 180, at)
        pieces = history.brought_up_to_date(pieces, track)
    return pieces


@pytest.mark.parametrize("seed", range(4))
def test_weather_and_single_wild_values_are_no_change(seed):
    levels = 179.0 + 120 * (np.arange(len(DAYS)) % 97 == 50)
    (piece,) = pieces_of(levels, seed)
    assert abs((piece.level - 179 + 180) % 360 - 180) < 2 * piece.sigma < 1.5


@pytest.mark.parametrize(("size", "slots"), [(7, 30), (-20, 1), (170, 0)])
def test_a_step_is_dated_and_measured(size, slots):
    before, after = pieces_of(size * (DAYS >= 20.0))
    assert after.start - 1 == pytest.approx(20 * 144, abs=slots)
    assert (before.level, after.level) == pytest.approx((0, size), abs=1.2)
    assert after.rate_per_day == 0


def test_two_steps_are_no_ramp():
    pieces = pieces_of(30.0 * (DAYS > 15) + 30.0 * (DAYS > 25))
    assert [round(one.level, -1) for one in pieces] == [0, 30, 60]
    assert not any(one.rate_per_day for one in pieces)


@pytest.mark.parametrize("rate", [0.7, -2.0, 30.0])
def test_a_ramp_has_its_onset_and_rate_also_if_it_was_first_taken_for_steps(rate):
    ramp = pieces_of(rate * np.maximum(DAYS - 10, 0))[-1]
    assert ramp.rate_per_day == pytest.approx(rate, rel=0.15)
    assert ramp.start / 144 == pytest.approx(10, abs=2.5)


def test_a_ramp_that_stops_is_followed_by_a_level():
    *_, ramp, level = pieces_of(np.clip(DAYS - 5, 0, 14))
    assert ramp.rate_per_day == pytest.approx(1, rel=0.25)
    assert (level.rate_per_day, level.level) == (0, pytest.approx(14, abs=1))

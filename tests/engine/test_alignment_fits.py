"""The fits that tell one alignment fault from another, on bare arrays."""

import numpy as np
import pytest

from monitor.engine.checks.alignment import drift, yaw
from monitor.engine.checks.alignment.history import Trend
from monitor.engine.times import DAY_US, HOUR_US

DAYS = np.arange(30 * 24) / 24


def trend(residuals_deg, days=DAYS):
    noise_deg = np.random.default_rng(0).normal(0, 2, len(days))
    return Trend((days * DAY_US).astype(np.int64), residuals_deg + noise_deg, np.zeros(len(days)))


@pytest.mark.parametrize("rate", [0.4, -2.0, 30.0])
def test_a_ramp_has_its_onset_and_rate(rate):
    ramp = drift.find(trend(rate * np.maximum(DAYS - 10, 0)))
    assert ramp.rate_deg_per_day == pytest.approx(rate, rel=0.15)
    assert ramp.onset_us / DAY_US == pytest.approx(10, abs=2)


@pytest.mark.parametrize(
    "residuals_deg",
    [0 * DAYS, 0.1 * DAYS, 8.0 * (DAYS > 20), 30.0 * (DAYS > 15) + 30.0 * (DAYS > 25)],
    ids=["level", "too slow", "a step", "two steps"],
)
def test_what_is_no_ramp(residuals_deg):
    assert drift.find(trend(residuals_deg)) is None


def test_a_drift_has_stopped_after_ten_level_days():
    assert drift.has_stopped(trend(np.minimum(DAYS, 19)), 1.0)
    assert not drift.has_stopped(trend(np.minimum(DAYS, 26)), 1.0)


def test_blocks_end_at_the_newest_hour_and_drop_an_odd_one():
    hours = Trend(np.arange(7) * HOUR_US, np.array([9.0, 1, 170, 2, 4, 5, 6]), np.ones(7))
    points = hours.in_blocks(3)
    assert (points.times_us // HOUR_US).tolist() == [2, 5]
    assert points.residuals_deg.tolist() == [2, 5]


def test_a_saw_tooth_follows_the_travel_and_a_steady_drift_does_not():
    travels_deg = np.random.default_rng(1).exponential(60, len(DAYS))
    slipped_deg = 0.03 * (travels_deg.cumsum() - travels_deg / 2)
    assert yaw.follows_travel(trend(slipped_deg % 150).residuals_deg, travels_deg)
    assert not yaw.follows_travel(trend(40 * DAYS % 150).residuals_deg, travels_deg)
    assert not yaw.follows_travel(trend(0 * DAYS).residuals_deg, travels_deg)


def twists(wrong_bins):
    slots = np.zeros(20)
    slots[4:14] = 200
    return {"twist_slots": slots, "twist_wrong_slots": slots * np.isin(range(20), wrong_bins)}


def test_twist_is_told_from_wind_direction_and_from_chance():
    assert yaw.follows_twist(twists([4, 5]), episodes=6)
    assert not yaw.follows_twist(twists([4, 5]), episodes=2)
    assert not yaw.follows_twist(twists([4, 8, 12]), episodes=6)

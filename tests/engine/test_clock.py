"""A shifted clock is told with its shift, and is not taken for an offset."""

import numpy as np
import pytest

from monitor.engine.checks import clock
from monitor.engine.features.clock import misfit
from monitor.engine.features.neighbours import Neighbours
from tests.engine.arrays import alerts_of, block_of, judged, new_judge
from tests.engine.chain.sites import DAY, fired, shift_clock, turbines, turn
from tests.engine.running import day, story


def take_another_sites_wind(grid, first, column):
    grid[first:, column] = turbines(days=len(grid) // DAY, seed=9)[first:, column]


def test_the_misfit_is_0_for_the_same_changes_and_0_7_for_unrelated_ones():
    trace = np.random.default_rng(0).normal(120, 20, (2, 1024)).astype(np.uint8)
    trace[0, ::70] = 0
    assert misfit(trace[[0, 0]], 1023, 0, 1000, 1) == 0
    assert np.mean([misfit(trace, 1023, lag, 1000, 1) for lag in range(9)]) == pytest.approx(
        0.707, abs=0.02
    )
    assert np.isnan(misfit(trace, 1023, 0, 1000, 1000))


@pytest.mark.parametrize(("count", "hours"), [(4, 1), (4, -1), (3, 2), (9, -8), (4, 24)])
def test_a_shifted_clock_has_its_shift_and_fires_no_offset(count, hours):
    grid = turbines(count, days=14)
    shift_clock(grid[: 11 * DAY], 7 * DAY, 1, 6 * hours)
    alerts = alerts_of(grid)
    assert story(alerts) == [("T2", "clock", "firing"), ("T2", "clock", "resolved")]
    assert alerts[0].evidence == {"shift_s": 3600 * hours}
    assert f"{abs(hours)} h {'ahead' if hours > 0 else 'behind'}" in alerts[0].summary
    assert day(alerts[0].time) < 9
    assert day(alerts[0].started_at) == pytest.approx(7, abs=0.2)


@pytest.mark.parametrize("hours", [72, -72])
def test_a_clock_that_is_three_days_off_is_one_incident_with_its_shift(hours):
    grid = turbines(days=20)
    shift_clock(grid, 7 * DAY, 1, 6 * hours)
    alerts = alerts_of(grid[: 16 * DAY])
    assert story(alerts) == [("T2", "clock", "firing")]
    assert day(alerts[0].time) < 10
    assert alerts[-1].evidence == {"shift_s": 3600 * hours}


def test_a_turbine_that_loses_its_neighbours_wind_says_so_and_gets_no_offset():
    grid = turbines(days=20)
    take_another_sites_wind(grid[: 15 * DAY], 7 * DAY, 1)
    alerts = alerts_of(grid)
    assert story(alerts) == [("T2", "clock", "firing"), ("T2", "clock", "resolved")]
    assert "cannot be judged" in alerts[0].summary
    assert day(alerts[0].time) < 10


def test_a_sensor_that_never_had_its_neighbours_wind_is_foreign():
    grid = turbines(days=20)
    take_another_sites_wind(grid, 0, 1)
    judge, _ = judged(grid)
    assert judge.incidents.drafts == []
    assert judge.memory.turbines(Neighbours)["foreign"].tolist() == [False, True, False, False]


def test_a_proved_shift_spoils_the_direction_and_the_speed():
    grid = turbines(days=10)
    shift_clock(grid, 7 * DAY, 1, 12)
    trust = judged(grid)[1][-1].features.trust
    for name, since in (("direction_deg", "direction"), ("speed_mps", "speed")):
        assert np.isnan(trust[name][-1]).tolist() == [False, True, False, False]
        assert (trust[f"{since}_spoiled_since"][-1] > 0).tolist() == [False, True, False, False]


def test_a_clock_that_was_always_wrong_is_found_at_half_hourly_data():
    grid = turbines(days=5)
    shift_clock(grid, 0, 0, 12)
    assert fired(alerts_of(grid[::3])) == [("T1", "clock")]


def test_of_two_turbines_neither_is_blamed():
    grid = turbines(2, days=8)
    shift_clock(grid, 4 * DAY, 0, 6)
    assert alerts_of(grid) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_real_offset_is_not_held_back_where_speeds_are_unrelated(seed):
    grid = turbines(days=8, seed=seed)
    grid["power_kw"] = np.nan
    for column in range(4):
        grid["speed_mps"][:, column] = np.roll(grid["speed_mps"][:, column], 250 * column)
    turn(grid[7 * DAY :, 0], 45)
    (alert, *_) = [alert for alert in alerts_of(grid) if alert.kind == "offset"]
    assert day(alert.time) <= 7 + 3 / 24


def test_the_alerts_do_not_depend_on_the_blocks():
    grid = turbines(days=7)
    shift_clock(grid, 5 * DAY, 1, 36)
    turn(grid[4 * DAY :, 2], 25)
    grid["direction_deg"][3 * DAY :: 9, 3] += 100
    judge, block = new_judge(4), block_of(grid)
    for start in range(0, len(grid), 5):
        list(judge.follow(block.part(start, start + 5)))
    alerts = [draft.alert for draft in judge.incidents.drafts]
    assert sorted(fired(alerts)) == [("T2", "clock"), ("T3", "offset"), ("T4", "spikes")]
    assert alerts == alerts_of(grid)


def test_a_sensor_on_a_mast_that_loses_the_gusts_and_points_back_does_not_wait_for_a_clock():
    grid, random = turbines(days=8), np.random.default_rng(0)
    grid["power_kw"] = np.nan
    gusty_mps = grid["speed_mps"][:, :1] + random.exponential(1, (len(grid), 1))
    grid["speed_mps"] = gusty_mps + random.normal(0, 0.05, grid.shape)
    grid["speed_mps"][7 * DAY :, 1] = random.uniform(5, 9, DAY)
    turn(grid[7 * DAY :, 1], 150)
    first, *_ = alerts_of(grid)
    assert (first.turbine, first.kind) == ("T2", "offset")
    assert day(first.time) <= 7 + 3 / 24


@pytest.mark.parametrize(("offset_deg", "waits"), [(20, True), (40, True), (90, False)])
def test_a_smaller_offset_waits_longer_while_the_clock_is_in_doubt(offset_deg, waits):
    judge, (*_, seen) = judged(turbines(4, days=3))
    since = seen.block.moments["slot"][-10]
    seen.model.pointing["since"][-10:, 0], seen.model.pointing["offset_deg"][-10:, 0] = (
        since,
        offset_deg,
    )
    seen.model.pointing["wander_deg"], timing = 2.0, seen.features.timing
    timing["base"], timing["total"], timing["odds"], timing["is_beside_peers"] = 0, 3, 3, False
    *_, sign = clock.check(seen, judge.memory)
    assert sign.shows[-1].tolist() == [waits, False, False, False]

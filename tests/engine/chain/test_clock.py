import numpy as np
import pytest

from monitor.engine.checks.clock import trace
from tests.engine.chain.sites import DAY, alerts_of, fired, shift_clock, turbines, turn
from tests.engine.running import day, story


def test_the_misfit_is_0_for_the_same_changes_and_0_7_for_unrelated_ones():
    own, peers = np.random.default_rng(0).normal(size=(2, 4000))
    own[::7] = np.nan
    assert trace.misfit(own, own) == 0
    assert trace.misfit(own, peers) == pytest.approx(0.707, abs=0.02)
    assert np.isnan(trace.misfit(own, peers, least=4000))


@pytest.mark.parametrize(("count", "hours"), [(4, 1), (4, -1), (3, 2), (9, -8), (4, 24)])
def test_a_shifted_clock_has_its_shift_and_fires_no_offset(count, hours):
    grid = turbines(count, days=14)
    shift_clock(grid[: 11 * DAY], 7 * DAY, 1, 6 * hours)
    alerts = alerts_of(grid)
    assert story(alerts) == [("T2", "clock", "firing"), ("T2", "clock", "resolved")]
    assert alerts[0].evidence == {"shift_s": 3600 * hours}
    assert f"{abs(hours)} h {'ahead' if hours > 0 else 'behind'}" in alerts[0].summary
    assert day(alerts[0].time) < 9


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

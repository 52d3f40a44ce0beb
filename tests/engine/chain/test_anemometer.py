import numpy as np
import pytest

from monitor.engine.samples import Signal
from tests.engine.chain.sites import DAY, alerts_of, block, fired, mast, turbines, turn
from tests.engine.running import day, new_site, story
from tests.farm import NOW_US


@pytest.mark.parametrize("count", [1, 2, 4, 9])
@pytest.mark.parametrize(("speed_mps", "cause"), [(0, "dead"), (2.2, "frozen"), (7.3, "frozen")])
def test_a_halted_cup_fires_once_and_resolves(count, speed_mps, cause):
    grid = turbines(count, days=6)
    grid["speed_mps"][3 * DAY : 4 * DAY, 0] = speed_mps
    alerts = alerts_of(grid)
    assert story(alerts) == [("T1", "anemometer", "firing"), ("T1", "anemometer", "resolved")]
    assert alerts[0].evidence == {"cause": cause, "speed_mps": speed_mps}
    assert day(alerts[0].time) <= 3 + 3 / 24
    assert day(alerts[0].started_at) == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize("step", [3, 6])
def test_a_slow_reporter_is_judged_in_hours_not_in_samples(step):
    grid = turbines(days=5)
    grid["speed_mps"][3 * DAY :, 0] = 0
    (alert,) = alerts_of(grid[::step])
    assert day(alert.time) <= 3 + 5 / 24


def test_a_cup_that_never_turned_is_dead():
    grid = turbines(days=1)
    grid["speed_mps"][:, 2] = 0
    assert fired(alerts_of(grid)) == [("T3", "anemometer")]


@pytest.mark.parametrize(("speed_mps", "kind"), [(0, "anemometer"), (np.nan, "silent")])
def test_the_direction_is_still_watched_without_a_speed(speed_mps, kind):
    grid = turbines(days=8)
    grid["speed_mps"][5 * DAY :, 1] = speed_mps
    turn(grid[6 * DAY :, 1], 90)
    assert fired(alerts_of(grid)) == [("T2", kind), ("T2", "offset")]


@pytest.mark.parametrize(("count", "factor"), [(4, 0.9), (4, 1.1), (3, 0.5), (1, 0.7), (1, 1.3)])
def test_a_factor_is_measured_and_its_repair_is_seen(count, factor):
    grid = turbines(count, days=20)
    grid["speed_mps"][12 * DAY : 16 * DAY, 0] *= factor
    alerts = alerts_of(grid)
    assert story(alerts) == [("T1", "anemometer", "firing"), ("T1", "anemometer", "resolved")]
    assert alerts[0].evidence["factor"] == pytest.approx(factor, abs=0.02)
    assert day(alerts[0].started_at) == pytest.approx(12, abs=0.3)
    assert day(alerts[-1].time) > 16


def test_an_accepted_factor_is_the_new_normal():
    grid, site = turbines(days=24), new_site()
    grid["speed_mps"][12 * DAY :, 0] *= 1.1
    assert fired(site.feed_block(block(grid[: 15 * DAY]), NOW_US).alerts) == [("T1", "anemometer")]
    assert [alert.evidence["resolution"] for alert in site.accept("T1").alerts] == ["accepted"]
    assert site.feed_block(block(grid[15 * DAY :]), NOW_US).alerts == []


@pytest.mark.parametrize("count", [1, 4])
def test_a_curtailment_is_no_fault_of_the_cup(count):
    grid = turbines(count, days=20)
    power_kw = grid["power_kw"][12 * DAY :, 0]
    power_kw[:] = np.minimum(power_kw, 200)
    assert alerts_of(grid) == []


def test_a_real_calm_and_whole_metres_a_second_fire_nothing():
    grid = turbines()
    grid["speed_mps"] = grid["speed_mps"].round()
    calm = grid[5 * DAY : 7 * DAY]
    calm["speed_mps"], calm["power_kw"], calm["direction_deg"] = 0, 0, np.nan
    assert alerts_of(grid) == []


@pytest.mark.parametrize("factor", [0, 0.9])
@pytest.mark.parametrize(
    ("field", "name"), [("speed_mps", "Spd60N"), ("spare_speed_mps", "Spd60S")]
)
def test_a_mast_names_the_wrong_cup_of_two(field, name, factor):
    grid = mast(days=14)
    grid[field][10 * DAY :, 1] *= factor
    labels = {"T2": {"wind_speed": "Spd60N", "spare_wind_speed": "Spd60S"}}
    alerts = alerts_of(grid, labels)
    assert fired(alerts) == [("T2", "anemometer")]
    assert name in alerts[0].summary


def test_a_cup_with_no_vane_is_watched():
    grid = mast(4, days=4)
    grid["spare_speed_mps"] = np.nan
    grid["signal"][:, 3], grid["direction_deg"][:, 3] = Signal.NONE, np.nan
    grid["speed_mps"][2 * DAY :, 3] = 0.2
    assert fired(alerts_of(grid)) == [("T4", "anemometer")]

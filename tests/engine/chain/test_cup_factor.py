import math

import numpy as np
import pytest

from monitor.engine.model.cup import CupHistory
from tests.engine import arrays
from tests.engine.arrays import alerts_of
from tests.engine.chain import sites
from tests.engine.chain.sites import DAY, block, fired, mast, turbines, turn
from tests.engine.running import day, new_site, story
from tests.farm import NOW_US

FIRES, ENDS = ("T1", "anemometer", "firing"), ("T1", "anemometer", "resolved")
LABELS = {"T2": {"wind_speed": "Spd60N", "spare_wind_speed": "Spd60S"}}


def factors(alerts):
    return [alert for alert in alerts if alert.evidence.get("cause") == "factor"]


def pieces(grid):
    judge, seen = arrays.judged(grid)
    first = seen[0].block.moments[0].slot
    found = judge.memory.notes(CupHistory, "T1").pieces
    return [(max(one.start - first, 0) / DAY, math.exp(one.level)) for one in found]


@pytest.mark.parametrize(("count", "factor"), [(4, 0.9), (4, 1.1), (3, 0.5), (1, 0.7), (1, 1.3)])
def test_a_factor_is_measured_and_its_repair_is_seen(count, factor):
    grid = turbines(count, days=20)
    grid["speed_mps"][12 * DAY : 16 * DAY, 0] *= factor
    alerts = alerts_of(grid)
    assert story(alerts) == [FIRES, ENDS]
    assert alerts[0].evidence["factor"] == pytest.approx(factor, abs=0.02)
    assert day(alerts[0].started_at) == pytest.approx(12, abs=0.3)
    assert day(alerts[-1].time) > 16
    assert alerts[-1].evidence["measured_factor"] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("step", [3, 6])
def test_a_slow_reporter_has_its_factor_found(step):
    grid = turbines(days=20)
    grid["speed_mps"][14 * DAY :, 0] *= 0.9
    (alert,) = alerts_of(grid[::step])
    assert alert.evidence["factor"] == pytest.approx(0.9, abs=0.02)


def test_a_cup_with_no_power_is_judged_by_its_peers():
    grid = turbines(3, days=18)
    grid["power_kw"] = np.nan
    grid["speed_mps"][12 * DAY :, 0] *= 0.8
    assert story(alerts_of(grid)) == [FIRES]


def test_three_changed_cups_of_four_are_blamed():
    grid = turbines(days=18)
    grid["speed_mps"][12 * DAY :, :3] *= 1.08
    alerts = alerts_of(grid)
    assert sorted(alert.turbine for alert in alerts) == ["T1", "T2", "T3"]
    assert [alert.evidence["factor"] for alert in alerts] == pytest.approx([1.08] * 3, abs=0.015)


def test_frost_on_a_cup_is_not_learned_as_its_noise():
    grid = turbines(days=22)
    for first in range(3 * DAY, 15 * DAY, 3 * DAY):
        grid["temperature_c"][first : first + DAY // 2] = -1
        grid["speed_mps"][first : first + DAY // 2, :2] *= 0.85
    grid["speed_mps"][17 * DAY :, 0] *= 1.06
    assert story(factors(alerts_of(grid))) == [FIRES]


def test_frost_on_two_cups_is_no_factor():
    grid = turbines(days=16)
    grid["temperature_c"][12 * DAY :] = -1
    grid["speed_mps"][12 * DAY :, :2] *= 0.88
    assert not factors(alerts_of(grid))


def test_a_curtailed_night_in_which_the_peers_are_waked_is_no_factor():
    grid = turbines(days=14)
    night = grid[12 * DAY : 12 * DAY + 60]
    night["power_kw"] *= [0.7, *[0.9**3] * 3]
    night["speed_mps"][:, 1:] *= 0.9
    assert not factors(alerts_of(grid))


def test_a_lasting_factor_is_one_incident_that_asks_for_a_visit_after_seven_days():
    grid = turbines(days=90)
    grid["speed_mps"][12 * DAY :, 0] *= 0.94
    # Half a day in which it happens to read right is no repair.
    grid["speed_mps"][40 * DAY : 40 * DAY + 60, 0] /= 0.94
    first, second = factors(alerts_of(grid))
    assert (first.state, first.evidence["confirmed"]) == ("firing", 0)
    assert "no visit" in first.advice
    assert (second.state, second.evidence["confirmed"]) == ("updated", 1)
    assert "check the anemometer" in second.advice
    assert 7 <= day(second.time) - day(second.started_at) < 7.5


def test_a_derating_does_not_close_a_factor():
    grid = turbines(days=24)
    grid["speed_mps"][12 * DAY :, 0] *= 0.9
    grid["power_kw"][16 * DAY :, 0] *= 0.9**3
    assert ENDS not in story(alerts_of(grid))


def test_a_cup_that_slows_and_then_dies_is_one_incident():
    grid = turbines(days=20)
    grid["speed_mps"][12 * DAY : 15 * DAY, 0] *= 0.8
    grid["speed_mps"][15 * DAY : 16 * DAY, 0] = 0
    told = [(alert.state, alert.evidence["cause"]) for alert in alerts_of(grid)]
    assert told == [("firing", "factor"), ("updated", "dead"), ("resolved", "dead")]


def test_a_step_that_joins_the_others_is_no_fault():
    grid = turbines(days=24)
    grid["speed_mps"][: 12 * DAY, 0] *= 1.25
    grid["speed_mps"][12 * DAY :, 0] *= 1.02
    assert alerts_of(grid) == []
    (_, before), (start, after) = pieces(grid)
    assert (before, after) == pytest.approx((1.25 / 1.02, 1), abs=0.02)
    assert start == pytest.approx(12, abs=0.3)


def test_a_step_that_joins_the_others_closes_a_fault():
    grid = turbines(days=22)
    grid["speed_mps"][:, 0] *= np.repeat([1.25, 1.45, 1.02], [12 * DAY, 4 * DAY, 6 * DAY])
    alerts = alerts_of(grid)
    assert story(alerts) == [FIRES, ENDS]
    assert alerts[-1].evidence["resolution"] == "relearned"


def test_a_windy_place_whose_cup_slows_has_not_joined_the_others():
    grid = turbines(days=18)
    grid["speed_mps"][:, 0] *= 1.15
    grid["power_kw"][:, 0] = np.minimum(grid["power_kw"][:, 0] * 1.15**3, 2000)
    grid["speed_mps"][12 * DAY :, 0] /= 1.15
    assert story(alerts_of(grid)) == [FIRES]


def test_the_history_has_each_step():
    grid = turbines(days=24)
    grid["speed_mps"][12 * DAY : 18 * DAY, 0] *= 0.9
    (start, factor), (end, after) = pieces(grid)
    assert (start, end) == pytest.approx((12, 18), abs=0.3)
    assert (factor, after) == (pytest.approx(0.9, abs=0.01), 1)


def test_a_wearing_bearing_is_followed():
    grid = turbines(days=32)
    grid["speed_mps"][12 * DAY :, 0] *= np.linspace(1, 0.8, 20 * DAY)
    judge, seen = arrays.judged(grid)
    assert fired(draft.alert for draft in judge.incidents.drafts) == [("T1", "anemometer")]
    last = judge.memory.notes(CupHistory, "T1").pieces[-1]
    assert math.exp(last.at(seen[-1].block.moments[-1].slot)) == pytest.approx(0.8, abs=0.02)


def test_the_factor_is_unknown_at_first_and_then_has_an_uncertainty():
    _, seen = arrays.judged(turbines(days=6))
    assert np.isnan(seen[0].model.cup["factors"]).all()
    last = seen[-1].model.cup[-1, 0]
    assert last.factors[0] == 1
    assert 0 < last.sigma < 0.02
    assert np.isnan(last.factors[1])


def test_blocks_can_be_cut_anywhere():
    grid = turbines(days=16)
    grid["speed_mps"][10 * DAY : 13 * DAY, 0] *= 0.9
    (whole, _), cut, slots = arrays.judged(grid), arrays.new_judge(4), arrays.block_of(grid)
    for start in range(0, len(grid), 37):
        list(cut.follow(slots.part(start, start + 37)))
    assert cut.incidents.drafts == whole.incidents.drafts != []
    assert cut.memory.notes(CupHistory, "T1") == whole.memory.notes(CupHistory, "T1")


def test_an_accepted_factor_is_the_new_normal():
    grid, site = turbines(days=24), new_site()
    grid["speed_mps"][12 * DAY :, 0] *= 1.1
    assert fired(site.feed_block(block(grid[: 15 * DAY]), NOW_US).alerts) == [("T1", "anemometer")]
    assert [alert.evidence["resolution"] for alert in site.accept("T1").alerts] == ["accepted"]
    assert site.feed_block(block(grid[15 * DAY :]), NOW_US).alerts == []


@pytest.mark.parametrize(("factor", "told"), [(0.85, [0.85]), (1, [])])
def test_a_new_cup_is_held_to_the_last_healthy_level(factor, told):
    grid, site = turbines(days=20), new_site()
    grid["speed_mps"][12 * DAY : 15 * DAY, 0] *= 0.7
    grid["speed_mps"][15 * DAY :, 0] *= factor
    site.feed_block(block(grid[: 15 * DAY]), NOW_US)
    assert [alert.evidence["resolution"] for alert in site.replaced("T1").alerts] == ["replaced"]
    alerts = site.feed_block(block(grid[15 * DAY :]), NOW_US).alerts
    assert [alert.evidence["factor"] for alert in alerts] == pytest.approx(told, abs=0.02)


LIMITS_KW = {
    "night mode": lambda power_kw, rows: power_kw * np.where(rows % DAY < 48, 0.7, 1),
    "cap of 200 kW": lambda _power_kw, rows: np.full(len(rows), 200),
    "cap of 400 kW": lambda _power_kw, rows: np.full(len(rows), 400),
    "derating": lambda power_kw, _rows: 0.8 * power_kw,
}


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("is_told", [False, True])
@pytest.mark.parametrize("name", LIMITS_KW)
def test_a_curtailment_is_no_fault_of_the_cup(name, is_told, count):
    grid = turbines(count, days=24)
    own = grid[12 * DAY :, 0]
    limits_kw = LIMITS_KW[name](own["power_kw"], np.arange(len(own)))
    is_cut = own["power_kw"] > limits_kw
    own["power_kw"][is_cut] = limits_kw[is_cut]
    judge, slots = arrays.new_judge(count), arrays.block_of(grid)
    if is_told:
        slots.slots["pitch_deg"], slots.slots["power_limit_kw"] = 0, 2000
        told = slots.slots[12 * DAY :, 0]
        told["pitch_deg"][is_cut], told["power_limit_kw"][is_cut] = 6, limits_kw[is_cut]
    list(judge.follow(slots))
    assert judge.incidents.drafts == []


def stop_in_a_sector(own):
    own["power_kw"][own["direction_deg"] < np.median(own["direction_deg"])] = 0


def stop_for_a_week(own):
    own["power_kw"][: 7 * DAY] = 0
    # Behind a rotor that stands still.
    own["speed_mps"][: 7 * DAY] *= 1.1


def improve_the_curve(own):
    own["power_kw"] = np.minimum(1.15 * own["power_kw"], 2000)


def turn_the_vane(own):
    turn(own, 25)
    own["power_kw"] *= np.cos(np.radians(25)) ** 2


def stand_in_a_wake(own):
    own["speed_mps"] *= 0.9
    own["power_kw"] = np.minimum(2 * own["speed_mps"] ** 3, 2000)


@pytest.mark.parametrize(
    "change", [stop_in_a_sector, stop_for_a_week, improve_the_curve, turn_the_vane, stand_in_a_wake]
)
def test_what_moves_one_witness_is_no_factor(change):
    grid = turbines(days=24)
    change(grid[12 * DAY :, 0])
    assert factors(alerts_of(grid)) == []


def test_a_derating_of_the_whole_site_is_no_factor():
    grid = turbines(days=24)
    grid["power_kw"][12 * DAY :] *= 0.75
    assert alerts_of(grid) == []


def test_a_new_turbine_moves_no_factor():
    grid = turbines(days=24)
    grid["speed_mps"][:, 0] *= 1.2
    grid["timed"][: 12 * DAY, 0] = 0
    grid["speed_mps"][: 12 * DAY, 0] = grid["power_kw"][: 12 * DAY, 0] = np.nan
    assert factors(alerts_of(grid)) == []


@pytest.mark.parametrize("factor", [0.9, 1.1])
@pytest.mark.parametrize(
    ("field", "name"), [("speed_mps", "Spd60N"), ("spare_speed_mps", "Spd60S")]
)
def test_a_mast_names_the_wrong_cup_of_two(field, name, factor):
    grid = mast(days=18)
    grid[field][10 * DAY : 14 * DAY, 1] *= factor
    alerts = sites.alerts_of(grid, LABELS)
    assert story(alerts) == [("T2", "anemometer", "firing"), ("T2", "anemometer", "resolved")]
    assert name in alerts[0].summary
    assert alerts[0].evidence["factor"] == pytest.approx(factor, abs=0.02)


@pytest.mark.parametrize("field", ["speed_mps", "spare_speed_mps"])
def test_with_no_peers_the_slower_of_two_cups_is_blamed(field):
    grid = mast(1, days=14)
    grid[field][10 * DAY :, 0] *= 0.94
    (alert,) = alerts_of(grid)
    assert ("sensor" in alert.evidence) == (field == "spare_speed_mps")
    assert alert.evidence["factor"] == pytest.approx(0.94, abs=0.01)


def test_a_bad_first_day_does_not_make_the_healthy_cup_a_fault():
    grid = mast(days=14)
    grid["spare_speed_mps"][:DAY, 1] *= 1.2
    assert factors(alerts_of(grid)) == []


@pytest.mark.parametrize("vane_fails", [False, True])
def test_the_masts_shade_is_no_factor(vane_fails):
    grid = mast(1, days=20)
    swing_deg = 14 * np.sin(np.arange(len(grid)) / DAY * 0.9) + grid["direction_deg"][:, 0] % 3
    swing_deg[10 * DAY + DAY // 2 :] += 60 * vane_fails
    grid["direction_deg"][:, 0] = 180 + swing_deg
    grid["speed_mps"][:, 0] *= 1 - 0.25 * np.exp(-((swing_deg / 8) ** 2))
    if vane_fails:
        grid["direction_deg"][10 * DAY :] = grid["direction_deg"][10 * DAY]
    assert factors(alerts_of(grid)) == []

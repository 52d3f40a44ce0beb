"""A turbine has one offset, a normal that a fault does not move, and limits from its own noise."""

import numpy as np
import pytest
from scipy.signal import lfilter

from monitor.engine.model import trend
from monitor.engine.places import Place
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from tests.engine.arrays import judged
from tests.engine.running import alerts_of, day, new_site, run, status_of, story, without_power
from tests.farm import NOW_US, make_farm


def turn(farm, size_deg, start, end=None, turbine=1):
    farm.direction_deg[farm.at(start) : farm.at(end) if end else None, turbine] += size_deg


def with_arbitrary_zeros(farm):
    farm.direction_deg += np.arange(len(farm.turbines)) * 83.0
    return farm


def northed(farm):
    farm.direction_deg -= np.median(farm.direction_deg - farm.direction_deg[:, :1], axis=0)
    return farm


def weather(random, shape, slots, size):
    keep = np.exp(-1 / slots)
    return lfilter([size * np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=shape), axis=0)


def test_a_step_to_the_other_side_is_a_dated_stage_of_the_same_incident():
    farm = without_power(make_farm(days=22))
    turn(farm, -35, 12, 16)
    turn(farm, 45, 16)
    first, *updates = alerts_of(farm)
    assert {(one.state, one.incident) for one in updates} == {("updated", first.incident)}
    assert first.evidence["offset_deg"] == pytest.approx(-35, abs=4)
    assert updates[-1].evidence["offset_deg"] == pytest.approx(45, abs=4)
    assert day(updates[-1].started_at) == pytest.approx(12, abs=0.02)
    (stage,) = {one.evidence["stage_started_at"] for one in updates}
    assert day(stage) == pytest.approx(16, abs=0.02)


def test_a_part_repair_is_a_stage_and_no_recovery():
    farm = without_power(make_farm(days=22))
    turn(farm, 60, 12, 16)
    turn(farm, 9, 16)
    alerts = alerts_of(farm)
    assert [one.state for one in alerts] == ["firing", "updated"]
    assert alerts[1].evidence["offset_deg"] == pytest.approx(9, abs=1.5)


def test_a_level_that_is_too_small_to_prove_is_told_once_it_has_lasted():
    farm = without_power(make_farm(days=18))
    farm.direction_deg[:, 1] += 3 * np.sin(np.arange(len(farm.time_us)) * 2 * np.pi / 144)
    turn(farm, -30, 12, 16)
    turn(farm, 7, 16)
    last = alerts_of(farm)[-1]
    assert (last.state, last.evidence["offset_deg"]) == ("updated", pytest.approx(7, abs=2))
    assert day(last.evidence["stage_started_at"]) == pytest.approx(16, abs=0.2)


def test_an_offset_that_comes_and_goes_counts_its_episodes():
    farm = without_power(make_farm(days=56))
    for start in (12, 17, 22, 27, 32):
        turn(farm, 45, start, start + 2)
    alerts = alerts_of(farm)
    # Nothing tells the first end from a repair.
    assert [one.state for one in alerts] == (
        ["firing", "resolved", "firing"] + ["updated"] * 7 + ["resolved"]
    )
    told = [(one.evidence["episodes"], one.evidence["present"]) for one in alerts[2:-1]]
    assert told == [(episode, present) for episode in (2, 3, 4, 5) for present in (1, 0)]
    assert alerts[-2].evidence["offset_deg"] == 0
    assert "5 episodes" in alerts[-2].summary
    assert day(alerts[-1].time) == pytest.approx(34 + 16, abs=1.5)
    assert not any("follows" in one.evidence for one in alerts)


def test_a_lasting_offset_never_becomes_the_normal_and_its_end_is_no_fault():
    farm = without_power(with_arbitrary_zeros(make_farm(days=110)))
    turn(farm, 20, 8, 100)
    fired, resolved = alerts_of(farm)
    assert (fired.state, resolved.state) == ("firing", "resolved")
    assert day(resolved.time) == pytest.approx(100, abs=0.5)


@pytest.mark.parametrize("until_day", [0.4, 1.2, 6])
def test_a_turbine_that_was_faulty_in_its_warm_up_does_not_fire_when_it_joins_the_others(until_day):
    farm = northed(make_farm(days=16))
    turn(farm, 50, 0, until_day)
    site, output = run(farm)
    assert output.alerts == []
    assert status_of(site, "T02").offset_deg == pytest.approx(0, abs=1.5)


def test_a_restless_turbine_is_normal_where_it_spends_most_of_its_time():
    farm = without_power(with_arbitrary_zeros(make_farm(days=60)))
    for start in (0, 10, 20, 30, 50):
        turn(farm, 45, start, start + 3)
    last = [one for one in alerts_of(farm) if day(one.time) > 50]
    assert [one.evidence["offset_deg"] for one in last] == pytest.approx([45, 0], abs=3)


def test_two_turbines_that_go_off_alike_a_week_apart_are_both_named():
    farm = make_farm(days=30)
    turn(farm, 10, 14, turbine=0)
    turn(farm, 10, 21, turbine=2)
    assert story(alerts_of(farm)) == [("T01", "offset", "firing"), ("T03", "offset", "firing")]


def test_half_of_a_large_farm_may_go_off_at_once_and_come_back():
    farm = make_farm(24, days=16)
    faulty = range(0, 24, 2)
    for turbine in faulty:
        turn(farm, 35 + 3 * turbine, 10, 13, turbine)
    site, output = run(farm)
    assert {one.turbine for one in output.alerts} == {farm.turbines[one] for one in faulty}
    assert not any(status.incidents for status in site.status())


def alerts_with_nacelles(farm, nacelles_deg):
    block = farm.block()
    block.rows["nacelle_deg"] = nacelles_deg.ravel()
    alerts = new_site().feed_block(block, NOW_US).alerts
    return [one for one in alerts if one.kind in ("offset", "drift")]


def turning_farm(days):
    """The wind goes round and back, so that the cables twist by more than a turn."""
    farm = make_farm(days=days)
    swing_deg = 330 * np.sin(2 * np.pi * np.arange(len(farm.time_us)) / 144 / 5)
    farm.direction_deg += (swing_deg - farm.direction_deg[:, 0].round(-1))[:, None]
    return farm


@pytest.mark.parametrize("by_twist", [True, False])
def test_an_error_that_follows_the_cable_twist_says_so(by_twist):
    farm = turning_farm(45)
    nacelles_deg = farm.direction_deg.copy()
    is_wrong = nacelles_deg[:, 1] < -200 if by_twist else abs(nacelles_deg[:, 1] % 360 - 90) < 70
    farm.direction_deg[farm.at(10) :, 1] += 45 * is_wrong[farm.at(10) :]
    last = alerts_with_nacelles(farm, nacelles_deg)[-1]
    assert last.evidence["episodes"] >= 5
    assert last.evidence.get("follows") == ("cable_twist" if by_twist else None)
    assert ("twist" in last.summary) == by_twist


@pytest.mark.parametrize("by_travel", [True, False])
def test_a_drift_that_follows_the_yaw_travel_says_so(by_travel):
    farm = make_farm(days=30, noise_deg=1.5)
    rows = np.arange(len(farm.time_us))
    farm.direction_deg += (25 * np.sin(rows / 2) * (rows % 288 < 100))[:, None]
    nacelles_deg = farm.direction_deg.copy()
    travels_deg = np.abs(np.diff(nacelles_deg[:, 1], prepend=nacelles_deg[0, 1]))
    slips_deg = 0.015 * (travels_deg if by_travel else travels_deg.mean()) * (rows > farm.at(10))
    farm.direction_deg[:, 1] += slips_deg.cumsum()
    last = alerts_with_nacelles(farm, nacelles_deg)[-1]
    assert last.evidence.get("follows") == ("yaw_travel" if by_travel else None)


def test_night_time_veer_on_a_mast_is_no_offset_but_a_turned_vane_is():
    farm, random = make_farm(5, days=70, noise_deg=1.5), np.random.default_rng(3)
    farm.power_kw[:] = np.nan
    for night in range(3, 60, 4):
        rows = np.s_[farm.at(night) : farm.at(night + 0.4)]
        profile = np.sin(np.linspace(0, np.pi, len(farm.time_us[rows])))[:, None] ** 0.3
        farm.direction_deg[rows] += random.uniform(-65, 65) * profile * [1, 0.45, 0.1, 0.03, 0]
        farm.speed_mps[rows] = random.uniform(3.6, 5.4, farm.speed_mps[rows].shape)
    turn(farm, 25, 64, turbine=0)
    alerts = alerts_of(farm)
    assert story(alerts) == [("T01", "offset", "firing")]
    assert 64 < day(alerts[0].time) < 65


@pytest.mark.parametrize("period_s", [600, 3600])
def test_stations_that_half_share_the_wind_get_wide_limits(period_s):
    farm, random = make_farm(5, days=150, period_s=period_s), np.random.default_rng(4)
    farm.power_kw[:] = np.nan
    hours = (farm.time_us - farm.time_us[0]) / 3.6e9
    farm.direction_deg += weather(random, hours.shape, 5 * 3600 / period_s, 10)
    farm.direction_deg += np.sin(2 * np.pi * hours / 24) * [20, 10, 0, 0, -8]
    turn(farm, 90, 140)
    alerts = alerts_of(farm)
    assert story(alerts) == [("T02", "offset", "firing")]
    assert 140 < day(alerts[0].time) < 143


def test_a_sensor_that_does_not_share_the_wind_says_so_and_is_judged_alone():
    farm = make_farm(5, days=40)
    farm.direction_deg[:, 1] += weather(np.random.default_rng(5), len(farm.time_us), 36, 70)
    site, output = run(farm)
    assert output.alerts == []
    stranger = status_of(site, "T02")
    assert "does not share the wind" in stranger.note
    assert "offset" in stranger.cannot_judge
    assert stranger.judged > 0.8 * stranger.samples
    assert status_of(site, "T01").neighbours == ["T03", "T04", "T05"]


def test_a_layout_proposes_the_neighbours():
    """Seven clusters, each with weather of its own, and names that say nothing of the place."""
    farm = make_farm(56, days=0.4, noise_deg=1)
    clusters = np.arange(56) % 7
    farm.direction_deg += np.random.default_rng(6).normal(0, 8, (len(farm.time_us), 7))[:, clusters]
    layout = {
        name: Place(5000.0 * (at % 7), 300.0 * (at // 7)) for at, name in enumerate(farm.turbines)
    }
    site = Site("hill", DetectionSettings(), layout=layout)
    site.feed_block(farm.block(), NOW_US)
    for status in site.status():
        assert {layout[name].x_m for name in status.neighbours} == {layout[status.turbine].x_m}


def test_the_frame_does_not_turn_by_itself():
    """Skewed noise pulls every level the same way, however they stand to each other."""
    farm = make_farm(days=150, noise_deg=0)
    farm.direction_deg += np.random.default_rng(7).exponential(6, farm.direction_deg.shape)
    _, days = judged(farm.block().rows.reshape(-1, 4))
    early_deg, late_deg = (days[at].model.pointing["level_deg"][-1].mean() for at in (-130, -1))
    assert late_deg == pytest.approx(early_deg, abs=0.5)


def test_an_offset_that_changes_sides_is_no_speed_bias():
    farm = make_farm(days=40, period_s=1800)
    turn(farm, 27, 6, 25)
    turn(farm, -10, 25)
    assert story(alerts_of(farm)) == [("T02", "offset", "firing")]


def test_a_small_offset_that_never_moves_back_does_not_recover():
    farm = without_power(make_farm(days=150, noise_deg=1))
    turn(farm, 3.7, 30)
    first, *later = alerts_of(farm)
    assert (first.turbine, first.kind) == ("T02", "offset")
    assert {one.evidence.get("resolution") for one in later} <= {None, "relearned"}


@pytest.mark.parametrize("seed", range(3))
def test_episodes_in_a_new_farms_first_weeks_are_told_in_any_sector(seed):
    farm, starts = make_farm(8, days=40, period_s=1800, seed=seed), range(10, 38, 4)
    for turbine, start in enumerate(starts):
        turn(farm, 20 + 5 * turbine, start, start + 1, turbine)
    told = [(one.turbine, int(day(one.time))) for one in alerts_of(farm) if one.state == "firing"]
    assert told == list(zip(farm.turbines, starts, strict=False))


def test_a_saw_tooth_follows_the_travel_and_a_steady_drift_does_not():
    random, days = np.random.default_rng(1), np.arange(720) / 24
    travels_deg, noise_deg = random.exponential(60, 720), random.normal(0, 2, 720)
    slipped_deg = 0.03 * (travels_deg.cumsum() - travels_deg / 2)
    found = [
        trend.follows_travel(levels_deg + noise_deg, travels_deg)
        for levels_deg in (slipped_deg % 150, 40 * days % 150, 0 * days)
    ]
    assert found == [True, False, False]


def test_twist_is_told_from_the_direction_of_the_wind():
    slots = 200.0 * np.isin(range(20), range(4, 14))
    assert trend.follows_twist(slots, slots * np.isin(range(20), [4, 5]))
    assert not trend.follows_twist(slots, slots * np.isin(range(20), [4, 8, 12]))

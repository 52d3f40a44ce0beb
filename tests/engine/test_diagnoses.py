"""Each fault is one incident, on the right turbine, with the right kind and size."""

import numpy as np
import pytest

from monitor.engine.samples import Signal
from tests.engine.running import alerts_at_one_hertz, alerts_of, day, run, status_of, story
from tests.farm import make_farm


def spoil(farm, kind, start, end=None, turbine=1):
    rows = np.s_[farm.at(start) : farm.at(end) if end else None, turbine]
    directions, random = farm.direction_deg[rows], np.random.default_rng(1)
    size = len(directions)
    if kind == "offset":
        directions += 60
    elif kind == "stuck":
        directions[:] = directions[0] + random.uniform(-0.1, 0.1, size)
    elif kind == "erratic":
        directions += random.normal(0, 30, size)
    elif kind == "spikes":
        directions += random.uniform(60, 300, size) * (random.random(size) < 0.1)
    elif kind == "speed_bias":
        directions += 15 * np.clip((7 - farm.speed_mps[rows]) / 2, 0, 1)
    elif kind == "silent":
        farm.sent[rows] = False


HOURS = {"offset": 2, "stuck": 3, "erratic": 12, "spikes": 12, "speed_bias": 96, "silent": 2.5}


@pytest.mark.parametrize("period_s", [600, 60])
@pytest.mark.parametrize("kind", HOURS)
def test_a_fault_fires_once_and_resolves_after_its_repair(kind, period_s):
    farm = make_farm(days=22, period_s=period_s)
    spoil(farm, kind, 8, 14)
    alerts = alerts_of(farm)
    assert story(alerts) == [("T02", kind, "firing"), ("T02", kind, "resolved")]
    assert 8 <= day(alerts[0].time) <= 8 + HOURS[kind] / 24
    assert day(alerts[0].started_at) == pytest.approx(8, abs=1 if kind == "speed_bias" else 0.2)
    assert day(alerts[-1].time) >= 14
    assert len({alert.incident for alert in alerts}) == 1
    assert len({alert.id for alert in alerts}) == len(alerts)


@pytest.mark.parametrize("kind", ["offset", "stuck", "erratic", "spikes", "silent"])
def test_faults_are_found_at_one_hertz(kind):
    assert story(alerts_at_one_hertz(spoil, kind)) == [("T02", kind, "firing")]


@pytest.mark.parametrize("turbines", [3, 4, 8, 40])
@pytest.mark.parametrize(("size_deg", "hours"), [(-170, 2), (20, 8), (-10, 48), (6, 72)])
def test_an_offset_has_its_size_and_onset(turbines, size_deg, hours):
    farm = make_farm(turbines, days=20, seed=turbines)
    farm.direction_deg[farm.at(15) :, 1] += size_deg
    site, output = run(farm)
    assert story(output.alerts) == [("T02", "offset", "firing")]
    first = output.alerts[0]
    assert day(first.time) <= 15 + hours / 24
    assert day(first.started_at) == pytest.approx(15, abs=0.2)
    assert first.evidence["offset_deg"] == pytest.approx(size_deg, abs=4)
    assert f"{first.evidence['offset_deg']:+.0f}°" in first.summary
    assert status_of(site, "T02").offset_deg == pytest.approx(size_deg, abs=1.2)


@pytest.mark.parametrize(("rate", "days"), [(0.5, 40), (-3, 15), (15, 6)])
def test_a_drift_is_one_incident_with_its_rate(rate, days):
    farm = make_farm(days=15 + days)
    start = farm.at(15)
    farm.direction_deg[start:, 1] += rate * np.arange(len(farm.time_us) - start) / 144
    alerts = alerts_of(farm)
    assert {(alert.turbine, alert.incident) for alert in alerts} == {("T02", alerts[0].incident)}
    assert alerts[-1].kind == "drift"
    assert alerts[-1].evidence["rate_deg_per_day"] == pytest.approx(rate, rel=0.2)


def test_a_drift_that_stops_becomes_an_offset():
    farm = make_farm(days=60)
    farm.direction_deg[:, 1] += np.clip(np.arange(len(farm.time_us)) / 144 - 15, 0, 15)
    told = story(alerts_of(farm))
    assert told[-1] == ("T02", "offset", "updated")
    assert [state for _, _, state in told].count("firing") == 1
    assert [kind for _, kind, _ in told].count("drift") == 1


def test_a_drift_too_slow_for_any_window_is_found_in_the_end():
    farm = make_farm(days=330)
    farm.direction_deg[:, 1] += 0.08 * np.arange(len(farm.time_us)) / 144
    alerts = alerts_of(farm)
    assert story(alerts) == [("T02", "drift", "firing")]
    assert alerts[0].evidence["rate_deg_per_day"] == pytest.approx(0.08, rel=0.25)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("first_deg", "second_deg", "second_day"),
    [(60, 60, 12), (20, 20, 11), (60, 60, 10.02), (90, 40, 10), (30, -50, 10), (25, 12, 10)],
)
def test_two_faulty_turbines_of_four_do_not_get_the_others_blamed(
    first_deg, second_deg, second_day, seed
):
    farm = make_farm(days=18, seed=seed)
    farm.direction_deg[farm.at(10) :, 0] += first_deg
    farm.direction_deg[farm.at(second_day) :, 2] += second_deg
    site, output = run(farm)
    assert sorted(story(output.alerts)) == [
        ("T01", "offset", "firing"),
        ("T03", "offset", "firing"),
    ]
    assert status_of(site, "T01").offset_deg == pytest.approx(first_deg, abs=2)
    assert status_of(site, "T03").offset_deg == pytest.approx(second_deg, abs=2)


@pytest.mark.parametrize("kind", ["stuck", "erratic", "spikes"])
@pytest.mark.parametrize("turbines", [3, 4])
def test_a_noisy_or_stuck_neighbour_gets_no_one_else_blamed(kind, turbines):
    farm = make_farm(turbines, days=25, seed=5)
    spoil(farm, kind, 8)
    if turbines == 4:
        spoil(farm, kind, 10, turbine=3)
    expected = [("T02", kind, "firing"), ("T04", kind, "firing")]
    assert story(alerts_of(farm)) == expected[: turbines - 2]


@pytest.mark.parametrize("turbines", [1, 2])
@pytest.mark.parametrize("kind", ["stuck", "erratic", "spikes"])
def test_a_small_site_finds_what_needs_no_neighbour(kind, turbines):
    farm = make_farm(turbines, days=8)
    spoil(farm, kind, 5, turbine=0)
    assert story(alerts_of(farm)) == [("T01", kind, "firing")]


def test_a_small_site_says_that_it_cannot_judge_offsets():
    farm = make_farm(2, days=8)
    spoil(farm, "offset", 5)
    site, output = run(farm)
    assert output.alerts == []
    assert status_of(site, "T02").cannot_judge == ["offset", "drift", "speed_bias", "misalignment"]


def test_warm_up_is_visible_and_over_within_three_days():
    assert {status.condition for status in run(make_farm(days=0.3))[0].status()} == {"warming_up"}
    farm = make_farm(days=3)
    spoil(farm, "offset", 2)
    assert story(alerts_of(farm)) == [("T02", "offset", "firing")]


@pytest.mark.parametrize("step_deg", [1, 10, 22.5])
def test_a_coarse_vane_is_healthy_until_it_really_fails(step_deg):
    farm = make_farm(days=40, seed=2)
    farm.direction_deg[farm.at(25) :, 0] += 60
    farm.direction_deg[:] = (farm.direction_deg / step_deg).round() * step_deg
    farm.direction_deg[farm.at(30) :, 2] = farm.direction_deg[farm.at(30), 2]
    alerts = alerts_of(farm)
    assert story(alerts) == [("T01", "offset", "firing"), ("T03", "stuck", "firing")]


def nacelle_farm(days):
    farm = make_farm(days=days, seed=3, noise_deg=2)
    farm.signal = Signal.NACELLE
    for row in range(1, len(farm.time_us)):
        before, wind = farm.direction_deg[row - 1], farm.direction_deg[row]
        farm.direction_deg[row] = np.where(np.abs(wind - before) > 12, wind, before)
    return farm


def test_a_nacelle_may_rest_for_hours_but_not_while_the_wind_turns():
    farm = nacelle_farm(30)
    farm.direction_deg[farm.at(15) :, 0] += 50
    farm.direction_deg[farm.at(20) :, 2] = farm.direction_deg[farm.at(20), 2]
    site, output = run(farm)
    assert story(output.alerts) == [("T01", "offset", "firing"), ("T03", "stuck", "firing")]
    assert status_of(site, "T02").cannot_judge == ["erratic", "spikes", "speed_bias"]


def test_a_vane_angle_is_not_compared_with_the_neighbours():
    farm = make_farm(days=10)
    farm.signal = Signal.VANE
    farm.direction_deg[:] = np.random.default_rng(0).normal(0, 2, farm.direction_deg.shape)
    spoil(farm, "offset", 5, turbine=0)
    spoil(farm, "stuck", 6)
    site, output = run(farm)
    assert story(output.alerts) == [("T02", "stuck", "firing")]
    assert status_of(site, "T01").neighbours == []


@pytest.mark.parametrize(("before_deg", "found"), [(-2.0, True), (2.0, False)])
def test_an_offset_near_the_limit_counts_only_if_it_came_suddenly(before_deg, found):
    farm = make_farm(days=46, noise_deg=1.0)
    farm.direction_deg[farm.at(40) : farm.at(43), 1] += before_deg
    farm.direction_deg[farm.at(43) :, 1] += 3.5
    assert [alert.turbine for alert in alerts_of(farm)] == ["T02"] * found


def test_a_step_during_a_calm_is_no_drift():
    farm = make_farm(days=18)
    calm = slice(farm.at(12), farm.at(13.5))
    farm.speed_mps[calm], farm.power_kw[calm] = 1.0, 0
    farm.direction_deg[:, 1] += np.clip(np.arange(len(farm.time_us)) / 144 - 8, 0, 4)
    farm.direction_deg[farm.at(13) :, 1] += 40
    assert alerts_of(farm)[-1].kind == "offset"


@pytest.mark.parametrize("seed", range(3))
def test_weeks_of_spikes_keep_their_diagnosis(seed):
    farm = make_farm(days=40, seed=seed, noise_deg=4.0)
    thrown = np.random.default_rng(seed).random(len(farm.time_us)) < 0.14
    farm.direction_deg[farm.at(8) :, 1] += 120 * thrown[farm.at(8) :]
    alerts = alerts_of(farm)
    assert (alerts[-1].turbine, alerts[-1].kind) == ("T02", "spikes")
    assert day(alerts[-1].time) < 9


def test_two_large_faults_do_not_blame_the_only_other_turbine_that_is_running():
    farm = make_farm(days=12)
    farm.power_kw[farm.at(9.5) : farm.at(10.5), 2] = 0.0
    farm.direction_deg[farm.at(10) :, 0] += 90
    farm.direction_deg[farm.at(10.01) :, 1] += 90
    assert {alert.turbine for alert in alerts_of(farm)} == {"T01", "T02"}


@pytest.mark.parametrize("seed", range(3))
def test_sixteen_point_vanes_give_an_offsets_size_to_well_within_a_step(seed):
    farm = make_farm(days=20, seed=seed)
    farm.direction_deg[farm.at(14) :, 1] += 33
    farm.direction_deg[:] = np.round(farm.direction_deg / 22.5) * 22.5
    alerts = alerts_of(farm)
    assert story(alerts) == [("T02", "offset", "firing")]
    assert alerts[-1].evidence["offset_deg"] == pytest.approx(33, abs=5)

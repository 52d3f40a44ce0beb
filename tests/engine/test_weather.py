"""What is not a fault raises nothing."""

import numpy as np
import pytest

from monitor.engine.results import Judgement
from tests.engine.running import alerts_of, run, status_of
from tests.farm import make_farm


@pytest.mark.parametrize(
    ("turbines", "days", "period_s", "noise_deg"),
    [(1, 200, 600, 4), (3, 200, 600, 3), (6, 100, 600, 9), (200, 8, 600, 3), (4, 0.1, 0.1, 8)],
)
def test_a_healthy_farm_is_quiet(turbines, days, period_s, noise_deg):
    site, output = run(make_farm(turbines, days, period_s, noise_deg=noise_deg))
    assert output.alerts == []
    assert all(len(status.neighbours) <= 6 for status in site.status())


@pytest.mark.parametrize("turbines", [1, 4])
def test_a_front_that_reaches_the_turbines_in_turn_is_weather(turbines):
    farm = make_farm(turbines, days=14)
    for start, turn_deg in ((8, 150), (9, -90), (9.3, 100), (11, 180)):
        for turbine in range(turbines):
            farm.direction_deg[farm.at(start) + turbine :, turbine] += turn_deg
    assert alerts_of(farm) == []


def test_afternoons_on_which_every_turbine_is_noisy_are_weather():
    farm = make_farm(days=20)
    afternoon = np.arange(len(farm.time_us)) % 144 > 80
    noise_deg = np.random.default_rng(0).normal(0, 22, farm.direction_deg.shape)
    farm.direction_deg[afternoon] += noise_deg[afternoon]
    assert alerts_of(farm) == []


def test_a_first_alignment_in_fickle_wind_is_put_right():
    farm = make_farm(8, days=20)
    farm.direction_deg[:40] += np.random.default_rng(0).uniform(-30, 30, 8)
    assert alerts_of(farm) == []


@pytest.mark.parametrize("seed", range(3))
def test_an_offset_that_depends_on_the_wind_direction_is_learned(seed):
    farm = make_farm(6, days=120, seed=seed)
    phases = np.arange(6) * 2.0
    farm.direction_deg += 4 * np.sin(2 * np.radians(farm.direction_deg) + phases)
    assert alerts_of(farm) == []


@pytest.mark.parametrize(
    ("column", "value", "note"),
    [("speed_mps", 1.5, "calm wind"), ("power_kw", -3.0, "turbine stopped")],
)
def test_calm_and_stopped_turbines_are_visibly_not_judged(column, value, note):
    farm = make_farm(days=10)
    rows = np.s_[farm.at(8) :, 0]
    farm.power_kw[farm.at(8) :] = np.nan
    getattr(farm, column)[farm.at(8) :] = value
    farm.direction_deg[rows] += 70
    site, output = run(farm)
    assert output.alerts == []
    status = status_of(site, "T01")
    assert (status.condition, status.note) == ("not_judged", note)
    assert status.samples == len(farm.time_us)


@pytest.mark.parametrize("alpha", [0.005, 0.01, 0.05])
@pytest.mark.parametrize("turbines", [1, 4])
def test_alpha_is_the_real_flag_rate_on_heavy_tails(alpha, turbines):
    farm = make_farm(turbines, days=240 / turbines, noise_deg=0)
    farm.direction_deg += 2.5 * np.random.default_rng(0).standard_t(3, farm.direction_deg.shape)
    scores = run(farm, alpha=alpha)[1].scores
    judged = scores[scores["judgement"] == Judgement.JUDGED]
    assert len(judged) > 0.95 * len(scores)
    for detector in ("von_mises_flag", "kernel_flag"):
        assert judged[detector].mean() == pytest.approx(alpha, rel=0.35)


def test_as_published_the_detectors_flag_the_weather():
    farm = make_farm(days=10)
    farm.direction_deg[farm.at(8) :] += 120
    for mode, flagged in (("published", True), ("neighbours", False)):
        scores = run(farm, mode=mode)[1].scores
        after = scores[scores["time_us"] >= farm.time_us[farm.at(8), 0]][:12]
        assert after["von_mises_flag"].all() == flagged
        assert (after["kernel_distance_deg"].mean() > 20) == flagged


def test_a_mean_taken_across_north_is_one_flag_and_no_incident():
    farm = make_farm(1, days=4)
    farm.direction_deg[:, 0] = np.random.default_rng(0).normal(0, 4, len(farm.time_us))
    farm.direction_deg[400:405, 0] = 355, 358, 181, 2, 5
    output = run(farm)[1]
    assert output.alerts == []
    assert output.scores["von_mises_flag"][400:405].tolist() == [False, False, True, False, False]


@pytest.mark.parametrize("mode", ["neighbours", "published"])
def test_one_step_of_a_sixteen_point_vane_is_no_outlier(mode):
    farm = make_farm(1, days=2)
    farm.direction_deg[:, 0] = np.where(np.arange(len(farm.time_us)) % 11 == 10, 112.5, 90)
    output = run(farm, mode=mode)[1]
    assert (output.scores["judgement"] == Judgement.JUDGED).any()
    assert not (output.scores["von_mises_flag"] | output.scores["kernel_flag"]).any()
    assert output.alerts == []

"""The site's frame stays put, and a step or a drift is given to the turbine that made it."""

import numpy as np
import pytest

from monitor.engine.angles import signed
from monitor.engine.places import Place
from tests.engine.arrays import alerts_of, judged
from tests.engine.running import day, story
from tests.farm import make_farm

DAY = 144


def grid_of(farm):
    return farm.block().rows.reshape(farm.time_us.shape)


def test_the_rest_of_a_large_site_shows_which_side_of_a_neighbourhood_has_slipped():
    farm, random = make_farm(28, days=12, noise_deg=1.5), np.random.default_rng(0)
    # Four clusters with gusts of their own, so that each is a neighbourhood.
    farm.direction_deg += random.normal(0, 3, (len(farm.time_us), 4)).repeat(7, axis=1)
    layout = {
        name: Place(at // 7 * 9000.0, at % 7 * 300.0) for at, name in enumerate(farm.turbines)
    }
    farm.direction_deg[9 * DAY :, :5] += 30
    alerts = alerts_of(grid_of(farm), farm.turbines, layout)
    assert {alert.turbine for alert in alerts} == set(farm.turbines[:5])


def test_a_bias_in_light_wind_that_all_would_share_does_not_build_up():
    farm = make_farm(days=90, noise_deg=1)
    skewed_deg = np.random.default_rng(0).exponential(8, farm.direction_deg.shape)
    farm.direction_deg += skewed_deg * (farm.speed_mps < 6)
    biases_deg = np.concatenate(
        [seen.model.pointing["bias_deg"] for seen in judged(grid_of(farm))[1][-10:]]
    )
    assert abs(biases_deg[farm.speed_mps[-len(biases_deg) :] < 5].mean()) < 0.7


@pytest.mark.parametrize("seed", range(2))
def test_neither_the_terrain_nor_the_neighbours_take_up_a_drift(seed):
    farm = make_farm(days=55, seed=seed)
    farm.direction_deg[25 * DAY :, 1] += 0.4 * np.arange(30 * DAY) / DAY
    judge, days = judged(grid_of(farm))
    alerts = [draft.alert for draft in judge.incidents.drafts]
    assert {alert.turbine for alert in alerts} == {"T2"}
    assert alerts[-1].kind == "drift"
    assert 0.4 * (day(alerts[0].time) - 25) < 7
    moved_deg = signed(
        np.diff([days[at].model.pointing["level_deg"][-1] for at in (-31, -1)], axis=0)
    )
    assert moved_deg[0] == pytest.approx([0, 12, 0, 0], abs=1)


def test_terrain_in_a_wind_that_a_young_site_has_not_seen_is_seldom_taken_for_a_step():
    alarmed = 0
    for seed in range(20):
        farm = make_farm(6, days=20, seed=seed)
        farm.direction_deg += 4 * np.sin(2 * np.radians(farm.direction_deg) + np.arange(6) * 2.0)
        alarmed += bool(alerts_of(grid_of(farm)))
    assert alarmed <= 4


def test_an_offset_that_is_only_measured_anew_has_no_new_stage():
    farm = make_farm(days=30, noise_deg=1)
    farm.direction_deg[10 * DAY :, 1] += 20
    farm.direction_deg[20 * DAY :, 1] += 3
    alerts = alerts_of(grid_of(farm))
    assert story(alerts) == [("T2", "offset", "firing")]
    assert not any("stage_started_at" in alert.evidence for alert in alerts)


def test_a_restless_turbine_that_is_back_at_midnight_has_not_had_the_wrong_normal():
    farm = make_farm(days=45)
    farm.direction_deg += np.arange(4) * 83.0
    for start in (14, 20, 26, 32):
        farm.direction_deg[start * DAY : (start + 2) * DAY - 10, 1] += 40
    alerts = alerts_of(grid_of(farm))
    assert [one.evidence["resolution"] for one in alerts if one.state == "resolved"] == [
        "recovered"
    ]

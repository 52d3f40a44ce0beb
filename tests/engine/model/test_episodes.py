"""What a change of level does to a turbine's normal."""

import pytest

from monitor.engine.model import episodes
from monitor.engine.model.parameters import Proof
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.standing import OFF, UNSURE, Limits, Standing
from monitor.engine.model.vane import Vane


@pytest.mark.parametrize(
    ("left_since", "left_deg", "normal_deg"),
    [(1000, -1.0, -1.0), (400, -8.0, 0.0)],
    ids=["from the normal", "on the way back from an episode"],
)
def test_only_a_drift_that_left_the_normal_shows_where_that_was(left_since, left_deg, normal_deg):
    standing, pointing = Standing.table(1)[0], Pointing.table(1)[0]
    standing.normal_deg, standing.since, standing.ended = 0.0, 1000, 1000
    pointing.since, pointing.rate_deg_per_day = 1010, 0.5
    pointing.left_since, pointing.left_deg = left_since, left_deg
    episodes.take_change(standing, pointing, Limits.table(1)[0], Proof.table(1)[0])
    assert (standing.displaced, standing.normal_deg) == (True, normal_deg)


@pytest.mark.parametrize(("left_deg", "shown"), [(-6.0, OFF), (8.0, UNSURE)])
def test_a_new_stage_is_proved_by_the_size_of_its_step(left_deg, shown):
    standing, pointing, limits = Standing.table(1)[0], Pointing.table(1)[0], Limits.table(1)[0]
    standing.normal_deg, standing.weather_deg, standing.peak_deg = 0.0, 3.0, abs(left_deg)
    standing.displaced, standing.is_off, limits.least_deg = True, True, 3.0
    pointing.level_deg, pointing.left_deg, pointing.sigma_deg = 14.0, left_deg, 2.0
    pointing.since, pointing.level_slots, pointing.exposure = 1000, 40, 0.18
    episodes.judge(standing, pointing, Vane.table(1)[0], limits, Proof.table(1)[0])
    assert standing.shown == shown

"""Each story of a fault and its repair ends right, on a made-up farm."""

import numpy as np
import pytest

from monitor.engine.angles import centre_deg, signed
from monitor.engine.reference import ReferenceSeries
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from tests.engine.stories import DAY, STORIES, Case, set_north
from tests.engine.yawing import RATED_KW, yawing_farm

ERRORS_DEG = np.array([-17.0, -19.0, -16.0, 0.0])


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.__name__)
def test_story(story):
    grid = yawing_farm(days=66)
    true_deg = grid["direction_deg"][:, 3].copy()
    for column, error_deg in enumerate(ERRORS_DEG):
        set_north(
            grid[:, column],
            error_deg - centre_deg(signed(grid["direction_deg"][:, column] - true_deg)),
        )
    reference = ReferenceSeries(grid["time_us"][:, 0], true_deg)

    def new_site(**settings):
        return Site("farm", DetectionSettings(**settings), reference=reference, history=True)

    story(Case(grid, list("abcd"), new_site, 20 * DAY + 50, 1, 3, ERRORS_DEG, RATED_KW))

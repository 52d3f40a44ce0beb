"""A plain mean of degrees across north."""

import numpy as np
import pytest

from tests.engine.arrays import alerts_of, judged
from tests.engine.chain.sites import DAY, fired, turbines, turn
from tests.engine.running import story


def northerly(count, days=16, until=None):
    """The wind swings 70° to either side of north, every two days."""
    grid = turbines(count, days)
    swing_deg = 70 * np.sin(np.arange(len(grid)) * np.pi / DAY)[:, None]
    if until:
        swing_deg[until * DAY :] = 70 + swing_deg[until * DAY :] / 4
    noise_deg = np.random.default_rng(1).normal(0, 3, grid.shape)
    grid["direction_deg"] = (swing_deg + noise_deg + 3 * np.arange(count)) % 360
    grid["nacelle_deg"] = grid["vane_deg"] = np.nan
    return grid


def average(part):
    draws_deg = np.random.default_rng(0).normal(0, 8, (*part.shape, 60))
    part["direction_deg"] = ((part["direction_deg"][..., None] + draws_deg) % 360).mean(axis=-1)


@pytest.mark.parametrize("count", [1, 4])
def test_a_plain_mean_is_one_incident_until_it_is_mended(count):
    grid = northerly(count)
    assert alerts_of(grid) == []
    average(grid[: 10 * DAY])
    alerts = alerts_of(grid)
    assert story(alerts) == [(None, "averaging", "firing"), (None, "averaging", "resolved")]
    assert alerts[-1].turbines
    assert alerts[-1].evidence["turbines"] == ", ".join(alerts[-1].turbines)


def test_an_offset_is_still_found_under_a_plain_mean():
    grid = northerly(4, days=20, until=12)
    turn(grid[18 * DAY :, 0], 60)
    average(grid)
    assert fired(alerts_of(grid)) == [(None, "averaging"), ("T1", "offset")]


def test_spikes_near_north_are_no_averaging():
    grid = northerly(4)
    turn(grid[6 * DAY :: 10, 0], 150)
    assert fired(alerts_of(grid)) == [("T1", "spikes")]


@pytest.mark.parametrize("turn_deg", [0, 60, 180, 290])
def test_nothing_is_doubted_on_a_site_that_averages_rightly(turn_deg):
    grid = northerly(4, days=6)
    turn(grid, turn_deg)
    assert not any(seen.features.averaging["doubted"].any() for seen in judged(grid)[1])


def test_the_first_hours_of_a_plain_mean_near_north_are_no_offset():
    grid, random = northerly(4, days=9), np.random.default_rng(0)
    wind_deg = np.interp(np.arange(len(grid)) / DAY, [7, 7.5, 8.5, 8.52], [70, 24, 24, 7])
    grid["direction_deg"] = wind_deg[:, None] + [0, 25, 25, 25] + random.normal(0, 1.5, grid.shape)
    average(grid)
    assert not [alert for alert in alerts_of(grid) if alert.kind == "offset"]

"""Small made-up sites with every input. Spoil one through its grid, which is [time, turbine]."""

import numpy as np

from monitor.engine.samples import SampleBlock
from tests.engine.running import new_site, story
from tests.farm import NOW_US, make_farm

DAY = 144


def turbines(count=4, days=12, seed=0):
    """Turbines in mild air, whose nacelles follow the wind whenever it is 8° off."""
    grid = make_farm(count, days, seed=seed, noise_deg=2).block().rows.reshape(-1, count)
    nacelle_deg = grid["nacelle_deg"]
    nacelle_deg[:] = grid["direction_deg"]
    for row in range(1, len(grid)):
        near = np.abs(signed(nacelle_deg[row] - nacelle_deg[row - 1])) < 8
        nacelle_deg[row, near] = nacelle_deg[row - 1, near]
    grid["vane_deg"] = signed(grid["direction_deg"] - nacelle_deg)
    grid["temperature_c"] = 12 + 3 * np.sin(np.arange(len(grid)) / 23)[:, None]
    return grid


def mast(heights=3, days=12, seed=0):
    """A vane and two cups at each height."""
    grid, random = turbines(heights, days, seed), np.random.default_rng(seed)
    grid["power_kw"] = grid["nacelle_deg"] = grid["vane_deg"] = np.nan
    grid["speed_mps"] *= 1 + 0.1 * np.arange(heights)
    grid["spare_speed_mps"] = grid["speed_mps"] + random.normal(0, 0.04, grid.shape)
    grid["direction_std_deg"] = random.uniform(3, 9, grid.shape)
    return grid


def signed(angles_deg):
    return (angles_deg + 180) % 360 - 180


def turn(part, turn_deg):
    for field in ("direction_deg", "nacelle_deg"):
        part[field] = (part[field] + turn_deg) % 360


def shift_clock(grid, first, column, rows):
    times_us = grid["time_us"].copy()
    grid[first:, column] = np.roll(grid[:, column], rows)[first:]
    grid["time_us"] = times_us


def block(grid, labels=None):
    names = [f"T{column + 1}" for column in range(grid.shape[1])]
    return SampleBlock("hill", names, grid.flatten(), labels or {})


def alerts_of(grid, labels=None, **settings):
    return new_site(**settings).feed_block(block(grid, labels), NOW_US).alerts


def fired(alerts):
    return [(turbine, kind) for turbine, kind, state in story(alerts) if state == "firing"]

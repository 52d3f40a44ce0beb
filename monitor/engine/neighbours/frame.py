"""The site's shared frame, and what keeps it from turning by itself.

Each baseline is learned against the others, so together they could wander anywhere. The frame is
therefore defined as that in which the median turbine has not moved since it settled.
"""

import numpy as np

from monitor.circular.core.jit import Floats
from monitor.engine.judge.views import SiteView
from monitor.engine.neighbours.baseline import IN_USE, SECTORS
from monitor.engine.samples import Table
from monitor.engine.state.fields import Record
from monitor.engine.statistics import median, signed
from monitor.engine.times import DAY_SLOTS, DAY_US

# By now a level has seen wind from enough sectors to be called the turbine's own.
SETTLED_SLOTS = 10 * DAY_SLOTS
_STEADYING_US = 7 * DAY_US


def turn(record: Record, turn_deg: float) -> None:
    """Move a turbine's level, and its history with it."""
    record["level_deg"] += turn_deg
    record["settled_level_deg"] += turn_deg
    record["history_direction_deg"] = (record["history_direction_deg"] - turn_deg) % 360.0
    record["history_residual_deg"] = signed(record["history_residual_deg"] - turn_deg)


def mean_level_deg(turbines: Table) -> Floats:
    """The baseline in use, averaged over the directions that the wind comes from."""
    slots = turbines["sector_slots"][..., :SECTORS]
    total_deg = (turbines["sector_deg"][..., :SECTORS] * slots).sum(axis=-1)
    mean_deg: Floats = turbines["level_deg"][..., IN_USE] + total_deg / np.fmax(slots.sum(-1), 1.0)
    return mean_deg


def creep_deg(turbines: Table) -> Floats:
    """How far each baseline has moved since it settled, or NaN."""
    settled_deg: Floats = turbines["settled_level_deg"]
    return mean_level_deg(turbines) - settled_deg


def steady(site: SiteView) -> None:
    """Take out what all the baselines have learned in common. No residual changes."""
    if site.now_us - site.record["steadied_us"] < _STEADYING_US:
        return
    site.record["steadied_us"], turbines = site.now_us, site.turbines
    settling = np.isnan(turbines["settled_level_deg"]) & (turbines["level_slots"] >= SETTLED_SLOTS)
    turbines["settled_level_deg"][settling] = mean_level_deg(turbines)[settling]
    witnesses = np.flatnonzero(~np.isnan(turbines["settled_level_deg"]) & ~turbines["alone"])
    if not len(witnesses):
        return
    sectors_deg = np.median(turbines["sector_deg"][witnesses, :SECTORS], axis=0)
    turbines["sector_deg"] -= np.tile(sectors_deg, 3)
    turbines["level_deg"] -= median(creep_deg(turbines)[witnesses])

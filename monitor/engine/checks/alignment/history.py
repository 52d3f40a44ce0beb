"""What a review reads of a turbine's past."""

import math
from typing import NamedTuple

import numpy as np

from monitor.circular.core.jit import Floats
from monitor.engine.checks.alignment.watch import TREND_HOURS
from monitor.engine.judge.views import Integers, TurbineView
from monitor.engine.statistics import signed
from monitor.engine.times import SLOT_US


class Trend(NamedTuple):
    """Oldest first."""

    times_us: Integers
    # Unwrapped, so that it can be fitted.
    residuals_deg: Floats
    travels_deg: Floats

    def in_blocks(self, hours: int) -> "Trend":
        """A point for each so many hours, up to the newest. Medians drop the odd hours."""
        spare = len(self.times_us) % hours
        ordered_deg = np.sort(self.residuals_deg[spare:].reshape(-1, hours))
        medians_deg = (ordered_deg[:, (hours - 1) // 2] + ordered_deg[:, hours // 2]) / 2
        travels_deg = self.travels_deg[spare:].reshape(-1, hours).sum(axis=1)
        return Trend(self.times_us[spare + hours // 2 :: hours], medians_deg, travels_deg)


def trend(turbine: TurbineView, since_us: int = 0) -> Trend:
    """The compared hours from a time on."""
    record, count = turbine.record, int(turbine.record["trend_count"])
    cells = np.arange(max(0, count - TREND_HOURS), count) % TREND_HOURS
    cells = cells[record["trend_slot"][cells] >= since_us / SLOT_US]
    steps_deg = record["trend_deg"][cells].astype(np.float64)
    steps_deg[1:] = signed(steps_deg[1:] - steps_deg[:-1])
    times_us = record["trend_slot"][cells].astype(np.int64) * SLOT_US
    return Trend(times_us, steps_deg.cumsum(), record["trend_travel_deg"][cells].astype(np.float64))


def compared(
    turbine: TurbineView, since_us: int, low_mps: float = 0.0, high_mps: float = math.inf
) -> Integers:
    """The slots of the history that have a residual, from a time on and within a band of speeds."""
    first = int(turbine.times_us.searchsorted(since_us))
    kept = ~np.isnan(turbine.residuals_deg[first:])
    if low_mps > 0 or high_mps < math.inf:
        speeds_mps = turbine.speeds_mps[first:]
        kept &= (speeds_mps >= low_mps) & (speeds_mps <= high_mps)
    return first + kept.nonzero()[0]


def judged_us(turbine: TurbineView, slots: float) -> float:
    """The time that this many of a turbine's compared slots stand for."""
    return slots * max(int(turbine.record["period_us"]), SLOT_US)

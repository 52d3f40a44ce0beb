"""A turbine whose alignment is under review."""

import math
from functools import cached_property

import numpy as np
from msgspec import Struct

from monitor.circular.core.jit import Floats
from monitor.engine.checks.alignment.windows import TREND_HOURS
from monitor.engine.judge.views import Integers, TurbineView
from monitor.engine.times import SLOT_US


class Displacement(Struct):
    """One offset or drift. A turbine can have a new one on top of a lasting one."""

    key: str
    # The turbine's whole offset before this one began.
    base_deg: float
    onset_us: int
    peak_deg: float
    rate_deg_per_day: float = 0.0


class Notes(Struct):
    displacements: list[Displacement] = []
    # Residuals from before the last change of level say nothing about the present one.
    level_since_us: int = 0
    normal_since_us: int = 0
    speed_bias_since_us: int = 0
    # The last row of the table of offsets.
    tabled_deg: float = 0.0


class Subject(TurbineView):
    def __init__(self, turbine: TurbineView) -> None:
        super().__init__(turbine.judge, turbine.index)
        self.notes = self.notes_of(Notes)

    def compared(self, since_us: int, low_mps: float = 0.0, high_mps: float = math.inf) -> Integers:
        """The slots that have a residual, from a time on and within a band of speeds."""
        in_band = (self.speeds_mps >= low_mps) & (self.speeds_mps <= high_mps)
        return np.flatnonzero(in_band & (self.times_us >= since_us) & ~np.isnan(self.residuals_deg))

    @cached_property
    def trend(self) -> tuple[Integers, Floats]:
        """The time and the median residual of each compared hour."""
        count = int(self.record["trend_count"])
        hours = np.arange(max(0, count - TREND_HOURS), count) % TREND_HOURS
        times_us = self.record["trend_slot"][hours].astype(np.int64) * SLOT_US
        return times_us, self.record["trend_deg"][hours].astype(np.float64)

"""A turbine under review, with its last two weeks of slots as arrays."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from monitor.circular.core.jit import Floats
from monitor.engine.state import SiteState, neighbours_of
from monitor.engine.stream.layout import HISTORY_SLOTS, SLOT_US, TREND_HOURS, Record

Integers = NDArray[np.int64]


def signed(angles_deg: Floats) -> Floats:
    return (angles_deg + 180.0) % 360.0 - 180.0


def median(values: Floats) -> float:
    """Many times faster than np.median on the short arrays that reviews use."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def centre_deg(angles_deg: Floats) -> float:
    """The signed circular median of angles that lie in one cluster."""
    radians = np.radians(angles_deg)
    mean_deg = math.degrees(math.atan2(np.sin(radians).sum(), np.cos(radians).sum()))
    return (mean_deg + median(signed(angles_deg - mean_deg)) + 180.0) % 360.0 - 180.0


def spread_deg(angles_deg: Floats) -> float:
    """Their CMAD."""
    return median(np.abs(signed(angles_deg - centre_deg(angles_deg))))


class Subject:
    """The slot arrays are oldest first, and line up across a site's turbines."""

    def __init__(self, state: SiteState, index: int) -> None:
        self.state = state
        self.index = index
        self.name = state.names[index]
        self.record: Record = state.turbines[index]
        self.notes = state.notes[index]
        self.signal = self.notes.signal

    @property
    def now_us(self) -> int:
        return int(self.state.site["newest_used_us"])

    @property
    def neighbours(self) -> list[Record]:
        return [self.state.turbines[other] for other in neighbours_of(self.record)]

    @cached_property
    def cells(self) -> Integers:
        """Where each slot is stored in the turbines' histories."""
        closed = int(self.state.site["closed"])
        return np.arange(max(0, closed - HISTORY_SLOTS), closed) % HISTORY_SLOTS

    @cached_property
    def times_us(self) -> Integers:
        slots: Integers = self.state.site["closed_slots"][self.cells].astype(np.int64)
        return slots * SLOT_US

    def _column(self, name: str) -> Floats:
        values: Floats = self.record[name][self.cells].astype(np.float64)
        return values

    @cached_property
    def residuals_deg(self) -> Floats:
        """Against the turbine's normal."""
        return self._column("history_residual_deg")

    @cached_property
    def speeds_mps(self) -> Floats:
        return self._column("history_speed_mps")

    @cached_property
    def directions_deg(self) -> Floats:
        return self._column("history_direction_deg")

    def compared(self, since_us: int, low_mps: float = 0.0, high_mps: float = math.inf) -> Integers:
        """The slots that have a residual, from a time on and within a band of speeds."""
        in_band = (self.speeds_mps >= low_mps) & (self.speeds_mps <= high_mps)
        return np.flatnonzero(in_band & (self.times_us >= since_us) & ~np.isnan(self.residuals_deg))

    def votes_deg(self, other: Record, slots: Integers) -> Floats:
        """Another turbine's corrected directions; NaN where it was no reference."""
        cells = self.cells[slots]
        votes: Floats = other["history_direction_deg"][cells] - other["history_shift_deg"][cells]
        return votes

    @cached_property
    def trend(self) -> tuple[Integers, Floats]:
        """The time and the median residual of each compared hour."""
        count = int(self.record["trend_count"])
        hours = np.arange(max(0, count - TREND_HOURS), count) % TREND_HOURS
        times_us = self.record["trend_slot"][hours].astype(np.int64) * SLOT_US
        return times_us, self.record["trend_deg"][hours].astype(np.float64)

"""Everything that a site remembers, and how it starts."""

import functools
import math
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from monitor.circular.core import cutoffs, kernel_fit, kernel_residual, von_mises, window
from monitor.circular.core.jit import Floats
from monitor.engine.samples import Signal, Table
from monitor.engine.settings import DetectionSettings
from monitor.engine.stream import layout
from monitor.engine.stream.layout import NEVER_US, Record
from monitor.engine.stream.reference import MIN_NEIGHBOURS
from monitor.engine.times import DAY_US, SECOND_US

_MIN_DETECTOR_SAMPLES = 12
_KERNEL_MEMORY_SAMPLES = 1000
_SPEED_FIT_MEMORY_SLOTS = 200
# Fixed, because the fit must show a new dependence on speed before a loss could vote for it.
_SPEED_FIT_BANDWIDTH_MPS = 0.8

_UNKNOWN_AT_FIRST = (
    "last_direction_deg last_speed_mps last_residual_deg median_deg expected_deg cmad_deg "
    "von_mises_cutoff_deg kernel_distance_deg kernel_cutoff_deg slot_step_deg still_at_deg "
    "still_reference_deg kept_deg step_cmad_deg history_direction_deg history_shift_deg "
    "history_residual_deg history_speed_mps"
)


class Displacement(Struct):
    """One offset or drift. A turbine can have a new one on top of a lasting one."""

    key: str
    # The turbine's whole offset before this one began.
    base_deg: float
    onset_us: int
    peak_deg: float
    rate_deg_per_day: float = 0.0


class Notes(Struct):
    """What the reviews remember of a turbine."""

    signal: Signal
    displacements: list[Displacement] = []
    # Residuals from before the last change of level say nothing about the present one.
    level_since_us: int = 0
    normal_since_us: int = 0
    speed_bias_since_us: int = 0
    stuck_since_us: int = 0
    # The last row of the table of offsets.
    tabled_deg: float = 0.0
    neighbour_reviews: int = 0


@dataclass
class SiteState:
    sites: Table
    # With room to grow. Only the first `len(names)` are in use.
    clock_store: Table
    turbine_store: Table
    names: list[str] = field(default_factory=list)
    notes: list[Notes] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.site: Record = self.sites[0]
        self._refresh()

    @classmethod
    def empty(cls) -> "SiteState":
        sites = np.zeros(1, layout.SITE)
        sites["time_us"] = sites["forced_us"] = NEVER_US
        return cls(sites, np.zeros(0, layout.CLOCK), np.zeros(0, layout.TURBINE))

    def _refresh(self) -> None:
        self.clocks = self.clock_store[: len(self.names)]
        self.turbines = self.turbine_store[: len(self.names)]
        self.index_of = {name: index for index, name in enumerate(self.names)}

    def configure(self, settings: DetectionSettings, all_scores: bool) -> None:
        self.settings, site = settings, self.site
        site["calm_below_mps"] = settings.calm_below_mps
        site["min_offset_deg"] = settings.min_offset_deg
        site["max_wait_us"] = settings.max_wait_s * SECOND_US
        site["silent_after_periods"] = settings.silent_after_periods
        site["silent_after_us"] = settings.silent_after_s * SECOND_US
        site["retire_after_us"] = settings.retire_after_days * DAY_US
        site["published"] = settings.mode == "published"
        site["all_scores"] = all_scores

    def add(self, name: str, signal: Signal) -> int:
        index = len(self.names)
        if index == len(self.turbine_store):
            self.clock_store = _grown(self.clock_store)
            self.turbine_store = _grown(self.turbine_store)
        self.names = [*self.names, name]
        self.notes.append(Notes(signal))
        self._refresh()
        self.clocks[index] = (NEVER_US, 0, 0, NEVER_US, 0, 0)
        _as_bytes(self.turbines)[index] = _as_bytes(_new_turbine(self.settings))[0]
        self.turbines["signal"][index] = signal
        comparable = self.turbines["signal"] != Signal.VANE
        alone = ~comparable | (comparable.sum() <= MIN_NEIGHBOURS)
        first = index if self.site["running"] else 0
        self.turbines["alone"][first:] = alone[first:]
        return index

    def relearn(self, index: int) -> None:
        """Forget all about a turbine but its samples and counts."""
        turbine, fresh = self.turbines[index], _new_turbine(self.settings)[0]
        fields = layout.TURBINE.names or ()
        for name in fields[fields.index(layout.FIRST_LEARNED_FIELD) :]:
            turbine[name] = fresh[name]
        turbine["alone"] = True
        self.notes[index] = Notes(Signal(turbine["signal"]))
        for other in self.turbines:
            set_neighbours(other, [one for one in neighbours_of(other) if one != index])

    def remove(self, index: int) -> None:
        self.site["held"] -= self.clocks["held"][index]
        for store in (self.clocks, self.turbines):
            _as_bytes(store)[index:-1] = _as_bytes(store)[index + 1 :]
        self.names = self.names[:index] + self.names[index + 1 :]
        del self.notes[index]
        self._refresh()
        for turbine in self.turbines:
            kept = [other - (other > index) for other in neighbours_of(turbine) if other != index]
            set_neighbours(turbine, kept)


def _as_bytes(records: Table) -> Table:
    """Copying bytes is many times faster than copying field by field."""
    return records.view(np.uint8).reshape(len(records), records.itemsize)


def _grown(store: Table) -> Table:
    larger = np.zeros(len(store) + 1 + len(store) // 4, store.dtype)
    _as_bytes(larger)[: len(store)] = _as_bytes(store)
    return larger


def neighbours_of(turbine: Record) -> list[int]:
    indices: list[int] = turbine["neighbours"][: turbine["neighbour_count"]].tolist()
    return indices


def set_neighbours(turbine: Record, indices: list[int]) -> None:
    turbine["neighbour_count"] = len(indices)
    turbine["neighbours"][: len(indices)] = indices


@functools.cache
def _new_turbine(settings: DetectionSettings) -> Table:
    turbines = np.zeros(1, layout.TURBINE)
    turbine = turbines[0]
    for name in _UNKNOWN_AT_FIRST.split():
        turbine[name] = math.nan
    turbine["true_to_mps"] = math.inf
    turbine["history_step_deg"] = layout.NO_STEP
    window.init(turbine["steps"], layout.STEP_SLOTS)
    reset_detectors(turbine, settings)
    reset_windows(turbine)
    return turbines


def reset_detectors(turbine: Record, settings: DetectionSettings) -> None:
    history = 0 if settings.mode == "published" else layout.CALIBRATION_SAMPLES
    von_mises.init(
        turbine["von_mises"],
        layout.DETECTOR_SAMPLES,
        history,
        alpha=settings.alpha,
        min_count=_MIN_DETECTOR_SAMPLES,
        max_age_us=7 * DAY_US,
    )
    kernel_residual.init(
        turbine["kernel_residual"],
        layout.KERNEL_RESIDUALS,
        history,
        alpha=settings.alpha,
        min_count=_MIN_DETECTOR_SAMPLES,
        memory=_KERNEL_MEMORY_SAMPLES,
        local_linear=False,
    )


def reset_windows(turbine: Record) -> None:
    """Empty the windows of residuals, as after a change of level."""
    for scale, slots in enumerate(layout.OFFSET_SLOTS):
        hourly = scale >= layout.FIRST_HOURLY_SCALE
        window.init(turbine[f"window_{scale}"], slots // layout.HOUR_SLOTS if hourly else slots)
    turbine["medians_deg"] = turbine["speed_contrast_deg"] = math.nan
    kernel_fit.init(turbine["speed_fit"], _SPEED_FIT_MEMORY_SLOTS, False, _SPEED_FIT_BANDWIDTH_MPS)


def cutoff_tables(settings: DetectionSettings) -> tuple[Floats, Floats]:
    """The published cut-offs. Calibrated detectors read none."""
    if settings.mode != "published":
        return np.zeros(2), np.zeros(2)
    return (
        np.array(cutoffs.von_mises_table(settings.alpha)),
        np.array(cutoffs.wrapped_cauchy_table(settings.alpha, layout.KERNEL_RESIDUALS)),
    )

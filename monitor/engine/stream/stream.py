"""A site's tables of samples and slots, and the calls of the compiled loop on them."""

import functools
import math
from dataclasses import dataclass, field

import numpy as np

from monitor.circular.core import cutoffs
from monitor.circular.core.jit import Floats
from monitor.engine.samples import Signal, Table
from monitor.engine.settings import DetectionSettings
from monitor.engine.state.fields import appended, without
from monitor.engine.stream import records
from monitor.engine.stream.ordering import AHEAD_US
from monitor.engine.stream.scoring import reset_detectors
from monitor.engine.times import DAY_US, HOUR_US, NEVER_US, SECOND_US, SLOT_US

# Room beyond what the table must hold, so that it is cleared only now and then.
_SPARE_US = 3 * HOUR_US


@dataclass
class Stream:
    sites: Table
    clocks: Table
    # The turbines' own series of samples.
    series: Table
    cells: Table
    # By turbine and cell.
    slots: Table
    extras: Table
    cutoffs: tuple[Floats, Floats] = field(init=False)

    def __post_init__(self) -> None:
        self.site = self.sites[0]

    @classmethod
    def empty(cls) -> "Stream":
        tables = (records.CLOCK.blank(0), records.TURBINE.blank(0), records.CELL.blank(0))
        slots, extras = (np.zeros((0, 0), kind.dtype) for kind in (records.SLOT, records.EXTRA))
        return cls(records.SITE.blank(), *tables, slots, extras)

    def configure(self, settings: DetectionSettings, all_scores: bool, is_sorted: bool) -> None:
        site = self.site
        site["calm_below_mps"] = settings.calm_below_mps
        site["max_wait_us"] = settings.max_wait_s * SECOND_US
        site["max_late_us"] = settings.max_late_days * DAY_US
        site["published"] = settings.mode == "published"
        site["all_scores"], site["is_sorted"] = all_scores, is_sorted
        self.cutoffs = _cutoff_tables(settings)
        self._widen(math.ceil((int(site["max_late_us"]) + AHEAD_US + _SPARE_US) / SLOT_US))

    def _widen(self, count: int) -> None:
        """A table is never narrowed, since that could drop slots that are still to be judged."""
        if count <= len(self.cells):
            return
        used = np.flatnonzero(self.cells["slot"] >= self.site["floor_slot"])
        cells = records.CELL.blank(count)
        slots = np.zeros((len(self.series), count), records.SLOT.dtype)
        columns = self.cells["slot"][used] % count
        cells[columns], slots[:, columns] = self.cells[used], self.slots[:, used]
        self.cells, self.slots = cells, slots
        if self.extras.size:
            extras = self.extras
            self.keep_extras()
            self.extras[:, columns] = extras[:, used]

    def keep_extras(self) -> None:
        """Make the table of the optional inputs. Without it, a turbine takes a seventh less."""
        self.extras = records.EXTRA.blank(self.slots.size).reshape(self.slots.shape)

    def add(self, signal: int, label: int, settings: DetectionSettings) -> None:
        self.clocks = appended(self.clocks, records.CLOCK.blank())
        self.series = appended(self.series, _new_series(settings))
        self.slots = appended(self.slots, np.zeros((1, len(self.cells)), records.SLOT.dtype))
        if self.extras.size:
            self.extras = appended(self.extras, records.EXTRA.blank(len(self.cells))[None])
        self.series["signal"][-1], self.series["label"][-1] = signal, label
        self.recount()

    def remove(self, index: int) -> None:
        self.site["held"] -= self.clocks["held"][index]
        self.clocks, self.series, self.slots = (
            without(table, index) for table in (self.clocks, self.series, self.slots)
        )
        if self.extras.size:
            self.extras = without(self.extras, index)
        self.recount()

    def recount(self) -> None:
        self.site["comparable"] = (self.series["signal"] < Signal.VANE.value).sum()
        self.site["recount_after_us"] = NEVER_US

    @property
    def period_us(self) -> int:
        """That of the fastest turbine, or 0."""
        periods_us = self.clocks["period_us"]
        return int(periods_us[periods_us > 0].min()) if periods_us.any() else 0


@functools.cache
def _new_series(settings: DetectionSettings) -> Table:
    series = records.TURBINE.blank()
    reset_detectors(series[0], settings)
    return series


def _cutoff_tables(settings: DetectionSettings) -> tuple[Floats, Floats]:
    """The published cut-offs. Calibrated detectors read none."""
    if settings.mode != "published":
        return np.zeros(2), np.zeros(2)
    return (
        np.array(cutoffs.von_mises_table(settings.alpha)),
        np.array(cutoffs.wrapped_cauchy_table(settings.alpha, records.KERNEL_RESIDUALS)),
    )

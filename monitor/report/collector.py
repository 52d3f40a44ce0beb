"""What a report remembers of a replay: a fixed amount for each turbine, however long the data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from monitor.engine.results import Alert, Judgement, Output
from monitor.engine.times import DAY_US, HOUR_US, MINUTE_US
from monitor.engine.views import TurbineDetail, TurbineStatus
from monitor.report.figures import (
    ROSE_SHAPE,
    Figures,
    Quantity,
    Series,
    count_in_roses,
    speed_series,
)
from monitor.report.site_map import WAKE_PLOTS_A_SITE, SiteNorth

if TYPE_CHECKING:
    from monitor.engine.site import Site

SLOTS = 1100
_MOSTLY = 0.9
_QUANTITIES: tuple[Quantity, ...] = ("residual", "direction")
# Each width is a multiple of the one before, so slots merge exactly.
_SLOT_WIDTHS_US = (
    *(minutes * MINUTE_US for minutes in (1, 5, 10, 30)),
    *(hours * HOUR_US for hours in (1, 3, 6, 12)),
    *(2**power * DAY_US for power in range(13)),
)


@dataclass(frozen=True)
class SiteReport:
    """One site's share of a report. It can be pickled, to come back from a worker."""

    statuses: list[TurbineStatus]
    figures: dict[str, Figures]
    alerts: list[Alert]
    first_sample_us: int | None
    north: SiteNorth


class Collector:
    """Collects the outputs of one site, which must have been made with `all_scores=True`."""

    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self._alerts: list[Alert] = []
        self._first_sample_us: int | None = None
        self._roses = np.zeros((0, *ROSE_SHAPE), np.int64)
        self._judgements = np.zeros((0, len(Judgement)), np.int64)
        # Sums of unit vectors, by turbine, quantity and slot. Slot n of the epoch is at n % SLOTS.
        self._vectors = np.zeros((0, len(_QUANTITIES), SLOTS), np.complex64)
        self._slot_us = _SLOT_WIDTHS_US[0]
        self._judged_span_us: tuple[int, int] | None = None

    def add(self, output: Output) -> None:
        self._alerts += output.alerts
        scores = output.scores
        if not len(scores):
            return
        earliest_us = int(scores["time_us"].min())
        if self._first_sample_us is None or earliest_us < self._first_sample_us:
            self._first_sample_us = earliest_us
        rows = self._rows_of(output.turbines)[scores["turbine"]]
        count_in_roses(self._roses, rows, scores, scores["von_mises_flag"] | scores["kernel_flag"])
        np.add.at(self._judgements, (rows, scores["judgement"]), 1)
        judged = scores["judgement"] == Judgement.JUDGED
        if not judged.any():
            return
        times_us = scores["time_us"][judged]
        self._cover(int(times_us.min()), int(times_us.max()))
        rows, slots = rows[judged], times_us // self._slot_us % SLOTS
        for layer, quantity in enumerate(_QUANTITIES):
            vectors = np.exp(1j * np.radians(scores[f"{quantity}_deg"][judged], dtype=np.float32))
            np.add.at(self._vectors, (rows, layer, slots), np.where(np.isnan(vectors), 0, vectors))

    def close(self, site: Site) -> SiteReport:
        """The site's report, once the output of `site.finish()` has been added."""
        statuses = site.status()
        self._rows_of(site.turbines)
        # An incident that was open in a restored state may have had no alert in this replay.
        seen = {alert.incident for alert in self._alerts}
        carried = [alert for alert in site.incidents() if alert.incident not in seen]
        figures = {
            name: self._figures(self._rows[name], site.detail(name)) for name in site.turbines
        }
        north = SiteNorth(site.north(), site.wake_plots(WAKE_PLOTS_A_SITE))
        return SiteReport(statuses, figures, carried + self._alerts, self._first_sample_us, north)

    def _rows_of(self, turbines: list[str]) -> NDArray[np.intp]:
        rows = [self._rows.setdefault(name, len(self._rows)) for name in turbines]
        if added := len(self._rows) - len(self._roses):
            self._roses = _with_rows(self._roses, added)
            self._judgements = _with_rows(self._judgements, added)
            self._vectors = _with_rows(self._vectors, added)
        return np.array(rows, np.intp)

    def _slots(self) -> NDArray[np.int64]:
        if self._judged_span_us is None:
            return np.arange(0)
        first_us, last_us = self._judged_span_us
        return np.arange(first_us // self._slot_us, last_us // self._slot_us + 1)

    def _cover(self, first_us: int, last_us: int) -> None:
        """Widen the slots until they reach over these times as well."""
        if self._judged_span_us is not None:
            first_us = min(first_us, self._judged_span_us[0])
            last_us = max(last_us, self._judged_span_us[1])
        slot_us = next(us for us in _SLOT_WIDTHS_US if last_us // us - first_us // us < SLOTS)
        if slot_us != self._slot_us:
            slots = self._slots()
            wider = slots * self._slot_us // slot_us
            merged = np.zeros_like(self._vectors)
            np.add.at(merged.T, wider % SLOTS, self._vectors.T[slots % SLOTS])
            self._vectors, self._slot_us = merged, slot_us
        self._judged_span_us = first_us, last_us

    def _figures(self, row: int, detail: TurbineDetail) -> Figures:
        # Slots that are narrower than the samples' spacing would show gaps where there are none.
        steps_us = np.diff(detail.recent["time_us"])
        least_us = max(self._slot_us, int(np.median(steps_us)) if len(steps_us) else 0)
        slot_us = next((us for us in _SLOT_WIDTHS_US if us >= least_us), self._slot_us)
        residuals, directions = (self._series(row, each, slot_us) for each in _QUANTITIES)
        over_time = residuals if len(residuals.x) else directions
        # A short while without neighbours needs no chart of its own.
        is_often_alone = 0 < len(residuals.x) < _MOSTLY * len(directions.x)
        counts = self._judgements[row]
        judgements = {reason: int(counts[reason]) for reason in Judgement if counts[reason]}
        rose, alone = self._roses[row], directions if is_often_alone else None
        return Figures(rose, over_time, *speed_series(detail), judgements, detail.power, alone)

    def _series(self, row: int, quantity: Quantity, slot_us: int) -> Series:
        slots = self._slots()
        wider, owners = np.unique(slots * self._slot_us // slot_us, return_inverse=True)
        vectors = np.zeros(len(wider), np.complex64)
        np.add.at(vectors, owners, self._vectors[row, _QUANTITIES.index(quantity), slots % SLOTS])
        filled = vectors != 0
        times_us, means_deg = wider[filled] * slot_us, np.angle(vectors[filled], deg=True)
        return Series(quantity, times_us, means_deg, None, slot_us, "circular mean")


def _with_rows(table: NDArray[Any], added: int) -> NDArray[Any]:
    return np.concatenate([table, np.zeros((added, *table.shape[1:]), table.dtype)])

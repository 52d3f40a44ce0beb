"""A site's detectors, and what they are given of the judge's slots."""

import functools
from typing import cast

import numpy as np

from monitor.circular.core import cutoffs, kernel_residual, von_mises
from monitor.engine.angles import signed
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, Neighbours
from monitor.engine.features.stage import Features
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import Wind
from monitor.engine.model.pointing import Pointing
from monitor.engine.results import SCORE, Judgement
from monitor.engine.samples import Signal
from monitor.engine.scoring import detectors
from monitor.engine.scoring.detectors import Basis, Detectors, Scoring
from monitor.engine.settings import DetectionSettings
from monitor.engine.slots.block import Block, Slot
from monitor.engine.slots.intake import Intake
from monitor.engine.slots.state import Tables
from monitor.engine.slots.work import Due
from monitor.engine.tables import Array, Grid, Rows, anywhere, appended, without
from monitor.engine.times import DAY_US

_LEAST_SAMPLES = 12
_KERNEL_MEMORY_SAMPLES = 1000
_NONE_DUE, _NO_SCORES = Due.table(0), np.empty(0, SCORE)


class Scorer:
    def __init__(self, intake: Intake, table: Rows[Detectors] | None = None) -> None:
        self.detectors = Detectors.table(0) if table is None else table
        self.all_scores = False
        self._intake = intake
        self._sites = Scoring.table(1)
        # Calibrated detectors read no table.
        self._cutoffs = np.zeros(2), np.zeros(2)

    def configure(self, settings: DetectionSettings, all_scores: bool, is_sorted: bool) -> None:
        site, self.all_scores = self._sites[0], all_scores
        site.published, site.all_scores = settings.mode == "published", all_scores
        site.is_live = not is_sorted
        if site.published:
            self._cutoffs = (
                np.array(cutoffs.von_mises_table(settings.alpha)),
                np.array(cutoffs.wrapped_cauchy_table(settings.alpha, detectors.KERNEL_RESIDUALS)),
            )

    def add(self, settings: DetectionSettings) -> None:
        table = appended(cast(Array, self.detectors), _new_detectors(settings))
        self.detectors = cast(Rows[Detectors], table)

    def remove(self, index: int) -> None:
        self.detectors = cast(Rows[Detectors], without(cast(Array, self.detectors), index))

    def reset(self, settings: DetectionSettings) -> None:
        """Empty the windows and the cut-offs. The counts stay."""
        for name in ("von_mises", "kernel_residual"):
            self.detectors[name] = _new_detectors(settings)[name]

    def bases(
        self, slots: Grid[Slot], wind: Grid[Wind], trust: Grid[Trust], pointing: Grid[Pointing]
    ) -> Grid[Basis]:
        bases = Basis.table(*slots.shape)
        bases["joined"] = joined = slots["joined"]
        bases["bias_deg"] = pointing["level_deg"] + pointing["terrain_deg"]
        bases["offset_deg"], bases["since"] = pointing["offset_deg"], pointing["since"]
        bases["alone"] = pointing["alone"]
        operating = wind["operating"]
        doubted = (operating & np.isnan(trust["direction_deg"])) | slots["paused"]
        bases["is_sound"] = is_sound = ~doubted & (trust["direction_spoiled_since"] == 0)
        bases["may_vote"] = is_sound & ~pointing["unsettled"]
        bases["overruled"] = operating & ~slots["working"]
        if anywhere(~joined[0]):
            points = self._intake.series["signal"] < Signal.VANE
            is_alone = ~points | (points.sum() <= LEAST_NEIGHBOURS)
            np.copyto(bases["alone"], is_alone, where=~joined)
        return bases

    def score(
        self,
        due: Rows[Due],
        count: int,
        neighbours: Rows[Neighbours],
        bases: Grid[Basis],
        first_row: int = 0,
    ) -> Array:
        """The SCORE rows of the first `count` samples. `first_row` is the `Due.row` of `bases`."""
        if not count:
            return _NO_SCORES
        scores = np.empty(count, SCORE)
        own = self._sites, self.detectors, self._intake.tables.series, self._cutoffs
        scored, put_off = detectors.score(*own, neighbours, bases, first_row, due, count, scores)
        if put_off:
            self._intake.put_off(due[:count])
        if not scored:
            return _NO_SCORES
        return scores if scored == count else scores[:scored].copy()

    def take_put_off(
        self,
        tables: Tables,
        block: Block,
        features: Features,
        pointing: Grid[Pointing],
        is_again: bool,
    ) -> Rows[Due]:
        """The means of those of the block's slots whose samples have not been scored.

        Samples that merely found no neighbours wait for a second walk, after late data.
        """
        slots, sums, series = block.slots, tables.sums, self._intake.series
        columns = block.moments["slot"] % len(tables.columns)
        chosen = sums["unscored" if is_again else "out_of_step"][:, columns].T
        if not anywhere(chosen):
            return _NONE_DUE
        counts = sums["unscored"][:, columns].T * (chosen * slots["heard"] > 0)
        is_ready = features.wind["operating"] & ~np.isnan(slots["direction_deg"])
        is_ready &= pointing["alone"] | (pointing["votes"] >= LEAST_NEIGHBOURS)
        rows, turbines = cells = np.nonzero(counts * is_ready)
        sums["unscored"][turbines, columns[rows]] = 0
        due = Due.table(len(rows))
        due["turbine"], due["row"], due["samples"] = turbines, rows, counts[cells]
        due["time_us"], due["in_step"] = slots["sent_us"][cells], True
        for name in ("direction_deg", "speed_mps"):
            due[name] = slots[name][cells]
        due["departure_deg"] = signed(pointing["observed_deg"] - pointing["level_deg"])[cells]
        due["jump_deg"] = features.wind["step_deg"][cells]
        due["resolution_deg"] = features.wind["resolution_deg"][cells]
        due["usual_step_deg"] = series["usual_step_deg"][turbines]
        return due

    def unscored(self, samples: list[tuple[int, int, float, float]]) -> Array:
        """SCORE rows for the turbines, times, speeds and directions that can have no verdict."""
        unknown = (*(np.nan,) * 5, Judgement.OUT_OF_STEP, False, False)
        return np.array([(*one, *unknown) for one in samples if self.all_scores], SCORE)


@functools.cache
def _new_detectors(settings: DetectionSettings) -> Array:
    table = Detectors.table(1)
    history = 0 if settings.mode == "published" else detectors.CALIBRATION_SAMPLES
    von_mises.init(
        table[0].von_mises,
        detectors.WINDOW_SAMPLES,
        history,
        alpha=settings.alpha,
        min_count=_LEAST_SAMPLES,
        max_age_us=7 * DAY_US,
    )
    kernel_residual.init(
        table[0].kernel_residual,
        detectors.KERNEL_RESIDUALS,
        history,
        alpha=settings.alpha,
        min_count=_LEAST_SAMPLES,
        memory=_KERNEL_MEMORY_SAMPLES,
        local_linear=False,
    )
    return cast(Array, table)

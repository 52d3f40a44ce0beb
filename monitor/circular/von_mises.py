"""The robust von Mises rule, on a sliding window."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.circular._arguments import Cutoff, check_alpha, check_count, check_resolution, number
from monitor.circular._bounds import Bounds, Period
from monitor.circular._detector import Detector, Features, Verdict, calibration_size
from monitor.circular.core import von_mises as core
from monitor.circular.core.cutoffs import kappa_from_cmad, von_mises_table
from monitor.circular.window import DEFAULT_SIZE


@dataclass(frozen=True, slots=True)
class VonMisesVerdict(Verdict):
    median_deg: float
    cmad_deg: float

    @property
    def kappa(self) -> float:
        return float(kappa_from_cmad(self.cmad_deg))


class VonMisesDetector(Detector):
    """Flags a direction that lies far from the circular median of the latest ones.

    The concentration is κ = (Φ⁻¹(0.75) / CMAD)², and the published cut-off is the 1 − α/2 quantile
    of von Mises(0, κ) (Demni and Porzio, 2023). Score each sample before learning it.

    Parameters
    ----------
    window_size, period
        The window's bounds, as for `CircularWindow`.
    alpha
        The share of clean samples to flag.
    cutoff
        "published", or "calibrated": CMAD times the rolling 1 − α quantile of distance over CMAD,
        which holds the flag rate to α when the data are not von Mises.
    resolution_deg
        The sensor's step. CMAD is never taken as less, and one step is never an outlier.
    min_samples
        Nothing is judged until the window holds this many angles, or is full.
    direction, time
        The names of the features. The time is read only when there is a `period`.
    unknown_score
        What `score_one` gives for a sample that cannot be judged.

    Examples
    --------
    >>> detector = VonMisesDetector(window_size=20)
    >>> detector.score_one({"wind_direction": 0})
    nan
    >>> for angle_deg in [352, 356, 0, 4, 8] * 4:
    ...     detector.learn_one({"wind_direction": angle_deg})
    >>> verdict = detector.judge_one({"wind_direction": 40})
    >>> verdict.is_outlier, verdict.distance_deg, round(verdict.cutoff_deg, 1)
    (True, 40.0, 15.3)
    """

    def __init__(
        self,
        window_size: int | None = None,
        period: Period | None = None,
        alpha: float = 0.01,
        cutoff: Cutoff = "published",
        resolution_deg: float = 0.1,
        min_samples: int = 10,
        direction: str = "wind_direction",
        time: str = "time",
        unknown_score: float = math.nan,
    ) -> None:
        check_alpha(alpha)
        check_resolution(resolution_deg)
        check_count("min_samples", min_samples)
        self.window_size = window_size
        self.period = period
        self.alpha = alpha
        self.cutoff = cutoff
        self.resolution_deg = float(resolution_deg)
        self.min_samples = min_samples
        self.direction = direction
        self.time = time
        self.unknown_score = unknown_score

        self._bounds = bounds = Bounds(window_size, period, DEFAULT_SIZE)
        history = calibration_size(cutoff, alpha)
        self._table = np.empty(0) if history else von_mises_table(alpha)
        self._state = np.zeros(core.words(bounds.capacity, history), np.int64)
        core.init(
            self._state,
            bounds.capacity,
            history,
            alpha=alpha,
            min_count=min(min_samples, bounds.max_count),
            max_age_us=bounds.period_us,
        )

    def learn_one(self, x: Features) -> None:
        angle_deg = number(x.get(self.direction))
        if self._bounds.period_us:
            self._state = self._bounds.advance(self._state, x.get(self.time))
        core.learn(self._state, angle_deg, self._bounds.newest_us, self.resolution_deg, True)

    def judge_one(self, x: Features) -> VonMisesVerdict | None:
        """With a `period`, this drops the angles that are too old at the sample's time."""
        angle_deg = number(x.get(self.direction))
        if self._bounds.period_us:
            core.expire(self._state, self._bounds.time_us(x.get(self.time)))
        scores = core.score(self._state, self._table, angle_deg, self.resolution_deg)
        return None if math.isnan(sum(scores)) else VonMisesVerdict(*scores)

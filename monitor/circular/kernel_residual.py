"""The kernel residual rule, online."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.circular._arguments import (
    Cutoff,
    Method,
    check_alpha,
    check_count,
    check_resolution,
    is_local_linear,
    number,
)
from monitor.circular._detector import Detector, Features, Verdict, calibration_size
from monitor.circular.core import kernel_residual as core
from monitor.circular.core.cutoffs import wrapped_cauchy_table
from monitor.circular.kernel_regression import check_fit


@dataclass(frozen=True, slots=True)
class KernelResidualVerdict(Verdict):
    # The direction less the fitted one, in [-180, 180).
    residual_deg: float


class KernelResidualDetector(Detector):
    """Flags a direction that is unusual for its wind speed.

    With e the residual from a `KernelRegressor`, the distance is that of |e| from the circular
    median of the latest absolute residuals (PLOS ONE, doi:10.1371/journal.pone.0286448).
    Score each sample before learning it.

    Parameters
    ----------
    method, memory, bandwidth_mps
        The fit, as for `KernelRegressor`.
    window_size
        How many of the latest residuals give the median.
    alpha
        The share of clean samples to flag.
    cutoff
        "published": the mean 1 − α quantile of the distances in simulated samples of wrapped Cauchy
        errors, with the residuals' concentration. "calibrated": the rolling 1 − α quantile of the
        distances themselves, which holds the flag rate to α whatever the errors are.
    resolution_deg
        The sensor's step. One step is never an outlier.
    min_samples
        Nothing is judged until the window holds this many residuals, or is full.
    speed, direction
        The names of the features.
    unknown_score
        What `score_one` gives for a sample that cannot be judged.

    Examples
    --------
    >>> detector = KernelResidualDetector()
    >>> for step in range(1000):
    ...     speed_mps, noise_deg = 4 + step % 50 / 10, step % 7 - 3
    ...     angle_deg = 20 * speed_mps + noise_deg
    ...     detector.learn_one({"wind_speed": speed_mps, "wind_direction": angle_deg})
    >>> detector.judge_one({"wind_speed": 8, "wind_direction": 160}).is_outlier
    False
    >>> detector.judge_one({"wind_speed": 5, "wind_direction": 160}).is_outlier
    True
    """

    def __init__(
        self,
        method: Method = "ll",
        memory: int = 1440,
        bandwidth_mps: float | None = None,
        window_size: int = 288,
        alpha: float = 0.01,
        cutoff: Cutoff = "calibrated",
        resolution_deg: float = 0.1,
        min_samples: int = 20,
        speed: str = "wind_speed",
        direction: str = "wind_direction",
        unknown_score: float = math.nan,
    ) -> None:
        check_fit(memory, bandwidth_mps)
        check_count("window_size", window_size, least=2)
        check_alpha(alpha)
        check_resolution(resolution_deg)
        check_count("min_samples", min_samples)
        self.method = method
        self.memory = memory
        self.bandwidth_mps = bandwidth_mps
        self.window_size = window_size
        self.alpha = alpha
        self.cutoff = cutoff
        self.resolution_deg = float(resolution_deg)
        self.min_samples = min_samples
        self.speed = speed
        self.direction = direction
        self.unknown_score = unknown_score

        history = calibration_size(cutoff, alpha)
        self._table = np.empty(0) if history else wrapped_cauchy_table(alpha, window_size)
        self._state = np.zeros(core.words(window_size, history), np.int64)
        core.init(
            self._state,
            window_size,
            history,
            alpha=alpha,
            min_count=min(min_samples, window_size),
            memory=memory,
            local_linear=is_local_linear(method),
            bandwidth_mps=bandwidth_mps or 0.0,
        )

    def learn_one(self, x: Features) -> None:
        core.learn(self._state, number(x.get(self.speed)), number(x.get(self.direction)), True)

    def judge_one(self, x: Features) -> KernelResidualVerdict | None:
        speed_mps, angle_deg = number(x.get(self.speed)), number(x.get(self.direction))
        residual_deg, distance_deg, cutoff_deg = core.score(
            self._state, self._table, speed_mps, angle_deg, self.resolution_deg
        )
        if math.isnan(distance_deg + cutoff_deg):
            return None
        return KernelResidualVerdict(distance_deg, cutoff_deg, residual_deg)

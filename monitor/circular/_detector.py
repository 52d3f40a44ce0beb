"""What the two streaming detectors have in common."""

import abc
import math
from dataclasses import dataclass
from typing import Any

from river import base

from monitor.circular._arguments import MAX_COUNT

Features = dict[base.typing.FeatureName, Any]


@dataclass(frozen=True, slots=True)
class Verdict:
    distance_deg: float
    cutoff_deg: float

    @property
    def is_outlier(self) -> bool:
        return self.distance_deg > self.cutoff_deg


class Detector(base.AnomalyDetector):
    unknown_score: float

    @abc.abstractmethod
    def judge_one(self, x: Features) -> Verdict | None:
        """The verdict on a sample, with its evidence, or `None` if it cannot be judged."""

    def score_one(self, x: Features) -> float:
        """Distance over cut-off, so above 1 for an outlier. `unknown_score` if not judged."""
        verdict = self.judge_one(x)
        return self.unknown_score if verdict is None else verdict.distance_deg / verdict.cutoff_deg


def calibration_size(cutoff: str, alpha: float) -> int:
    """How many scores a rolling quantile needs, or 0 for the published cut-off."""
    if cutoff not in ("published", "calibrated"):
        raise ValueError(f"cutoff must be 'published' or 'calibrated': {cutoff!r}")
    if cutoff == "published":
        return 0
    size = max(2000, math.ceil(20 / alpha))
    if size > MAX_COUNT:
        raise ValueError(f"alpha must be at least {20 / MAX_COUNT} to be calibrated: {alpha!r}")
    return size

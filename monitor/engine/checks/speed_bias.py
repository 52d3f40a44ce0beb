"""An offset that shows in light wind but not in strong wind, or the other way round."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.engine.checks.blame import blamed_offset_deg, onset_of
from monitor.engine.checks.finding import Finding, Verdict
from monitor.engine.checks.step import Step
from monitor.engine.history import Integers, Subject, centre_deg, signed, spread_deg
from monitor.engine.results import Evidence
from monitor.engine.stream.layout import HOUR_SLOTS

KEY = "speed_bias"

_LIGHT_MPS = (0.0, 5.5)
_STRONG_MPS = (6.5, math.inf)
_BIAS_DEG = 9.5
_BIASED_SLOTS = 60
_TRUE_SLOTS = 12
# In the other band, the turbine must read true to within this share of the bias.
_TRUE_SHARE = 0.4
# A stiff bearing gives no more than this. A larger step is an offset without more ado.
_MAX_DOUBTFUL_DEG = 17.0
_MAX_DOUBT_SLOTS = 36 * HOUR_SLOTS


@dataclass(frozen=True)
class Bias:
    onset_us: int
    in_light_wind: bool

    @property
    def true_band_mps(self) -> tuple[float, float]:
        return (
            (_STRONG_MPS[0] + 0.5, math.inf) if self.in_light_wind else (0.0, _LIGHT_MPS[1] - 0.5)
        )


def _bands(in_light_wind: bool) -> tuple[tuple[float, float], tuple[float, float]]:
    """The biased band of speeds, then the true one."""
    return (_LIGHT_MPS, _STRONG_MPS) if in_light_wind else (_STRONG_MPS, _LIGHT_MPS)


def _off_deg(subject: Subject, slots: Integers, level_deg: float) -> float:
    return centre_deg(subject.residuals_deg[slots] - level_deg)


def find(subject: Subject, since_us: int, level_deg: float) -> Bias | None:
    for in_light_wind in (True, False):
        biased_band, true_band = _bands(in_light_wind)
        biased = subject.compared(since_us, *biased_band)
        slots = biased[-_BIASED_SLOTS:]
        if len(slots) < _BIASED_SLOTS:
            continue
        bias_deg = abs(_off_deg(subject, slots, level_deg))
        if bias_deg < _BIAS_DEG or bias_deg < 1.3 * spread_deg(subject.residuals_deg[slots]):
            continue
        blamed_deg = blamed_offset_deg(subject, slots, level_deg)
        if blamed_deg is None or abs(blamed_deg) < _BIAS_DEG:
            continue
        onset = onset_of(signed(subject.residuals_deg[biased] - level_deg), blamed_deg)
        # The onset may be estimated early, so the true readings must come well after it.
        sure_us = int(subject.times_us[biased[min(onset + HOUR_SLOTS, len(biased) - 1)]])
        true = subject.compared(sure_us, *true_band)[-_BIASED_SLOTS:]
        if len(true) < _TRUE_SLOTS or not (biased[-1] > true[0] or len(true) < _BIASED_SLOTS):
            continue
        if abs(_off_deg(subject, true, level_deg)) < _TRUE_SHARE * bias_deg:
            return Bias(int(subject.times_us[biased[onset]]), in_light_wind)
    return None


def could_explain(subject: Subject, step: Step) -> bool:
    """True while a modest step has been seen only in light wind, and it is early days."""
    if abs(step.size_deg) > _MAX_DOUBTFUL_DEG or len(step.slots) >= _MAX_DOUBT_SLOTS:
        return False
    strong = step.slots[subject.speeds_mps[step.slots] >= _STRONG_MPS[0]]
    if len(strong) < _TRUE_SLOTS:
        return True
    share = _off_deg(subject, strong, subject.record["shift_deg"]) / step.size_deg
    return share < 0.6


def check(subject: Subject) -> Finding:
    """The present size of a bias that was found before."""
    record, onset_us = subject.record, subject.notes.speed_bias_since_us
    in_light_wind = bool(record["true_from_mps"] > 0)
    biased_band = _bands(in_light_wind)[0]
    slots = subject.compared(onset_us, *biased_band)[-_BIASED_SLOTS:]
    if len(slots) < _BIASED_SLOTS // 3:
        return Finding(KEY, Verdict.UNKNOWN, "speed_bias")
    bias_deg = _off_deg(subject, slots, record["shift_deg"])
    if abs(bias_deg) < _BIAS_DEG / 2:
        return Finding(KEY, Verdict.GOOD, "speed_bias")
    if abs(bias_deg) < 0.8 * _BIAS_DEG:
        return Finding(KEY, Verdict.SUSPECT, "speed_bias")
    edge = {"below_mps": biased_band[1]} if in_light_wind else {"above_mps": biased_band[0]}
    evidence: Evidence = {"bias_deg": float(np.round(bias_deg, 1)), **edge}
    return Finding(KEY, Verdict.BAD, "speed_bias", onset_us, evidence)

"""An offset that shows in light wind but not in strong wind, or the other way round."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.engine.checks.alignment import step
from monitor.engine.checks.alignment.blame import blamed_offset_deg
from monitor.engine.checks.alignment.subject import Subject
from monitor.engine.checks.check import Finding, Verdict
from monitor.engine.judge.views import Integers
from monitor.engine.results import Evidence
from monitor.engine.statistics import centre_deg, onset_of, signed, spread_deg
from monitor.engine.times import HOUR_SLOTS

KEY = "speed_bias"

_LIGHT_MPS = (0.0, 5.5)
_STRONG_MPS = (6.5, math.inf)
_BIAS_DEG = 9.5
_BIASED_SLOTS = 60
# The least bias that counts in this many slots of one band.
_LIMITS_DEG = ((_BIASED_SLOTS // 2, 12.5), (_BIASED_SLOTS, _BIAS_DEG))
# Turbines idle in light wind, and read off then. Without power that cannot be seen.
_NO_POWER = 1.25
_TRUE_SLOTS = 12
# In the other band, the turbine must read true to within this share of the bias.
_TRUE_SHARE = 0.4
# A stiff bearing shows in light wind, and seldom gives more than this.
_TYPICAL_DEG = 22.0
# A larger step is called an offset at once, and its diagnosis changed if need be.
_MAX_DOUBTFUL_DEG = 16.5
# A step that is still this large from this speed up is no stiff bearing.
_TELLING_WINDS = ((_STRONG_MPS[0], 0.0), (_LIGHT_MPS[1], 12.5))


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
        bias_deg = _blamed_bias_deg(subject, biased, level_deg)
        if bias_deg is None:
            continue
        onset = onset_of(signed(subject.residuals_deg[biased] - level_deg), bias_deg)
        # The onset may be estimated early, so the true readings must come well after it.
        sure_us = int(subject.times_us[biased[min(onset + HOUR_SLOTS, len(biased) - 1)]])
        true = subject.compared(sure_us, *true_band)[-_BIASED_SLOTS:]
        if len(true) < _TRUE_SLOTS:
            continue
        off_deg = max(
            abs(_off_deg(subject, part, level_deg)) for part in (true, true[:_TRUE_SLOTS])
        )
        if off_deg >= min(_TRUE_SHARE * abs(bias_deg), _BIAS_DEG):
            continue
        # An offset that ends as the wind changes looks the same, until the first wind is back.
        returned = biased[biased > true[_TRUE_SLOTS // 2]]
        came_back = len(returned) >= _TRUE_SLOTS and (
            _off_deg(subject, returned, level_deg) / bias_deg > 0.6
        )
        typical = in_light_wind and abs(bias_deg) < _TYPICAL_DEG and len(true) < _BIASED_SLOTS
        if came_back or typical:
            return Bias(int(subject.times_us[biased[onset]]), in_light_wind)
    return None


def _blamed_bias_deg(subject: Subject, biased: Integers, level_deg: float) -> float | None:
    for count, limit_deg in _LIMITS_DEG:
        slots = biased[-count:]
        if len(slots) < count:
            return None
        off_deg = abs(_off_deg(subject, slots, level_deg))
        if off_deg < limit_deg:
            continue
        limit_deg = max(limit_deg, 1.3 * spread_deg(subject.residuals_deg[slots]))
        limit_deg *= step.roughness(subject) * (1.0 if subject.record["has_power"] else _NO_POWER)
        if off_deg >= limit_deg:
            blamed_deg = blamed_offset_deg(subject, slots, level_deg)
            if blamed_deg is not None and abs(blamed_deg) >= limit_deg:
                return blamed_deg
    return None


def could_explain(subject: Subject, found: step.Step) -> bool:
    """True while a modest step has been seen only in light wind, and it is early days."""
    if abs(found.size_deg) > _MAX_DOUBTFUL_DEG or len(found.slots) >= step.DOUBT_SLOTS:
        return False
    speeds_mps = subject.speeds_mps[found.slots]
    for from_mps, least_deg in _TELLING_WINDS:
        stronger = found.slots[speeds_mps >= from_mps]
        if len(stronger) >= _TRUE_SLOTS:
            share = _off_deg(subject, stronger, subject.record["shift_deg"]) / found.size_deg
            if share >= 0.6 and share * abs(found.size_deg) >= least_deg:
                return False
    return True


def check(subject: Subject) -> Finding:
    """The present size of a bias that was found before."""
    record, onset_us = subject.record, subject.notes.speed_bias_since_us
    in_light_wind = bool(record["true_from_mps"] > 0)
    biased_band = _bands(in_light_wind)[0]
    slots = subject.compared(onset_us, *biased_band)[-_BIASED_SLOTS:]
    if len(slots) < _TRUE_SLOTS:
        return Finding(KEY, Verdict.UNKNOWN, "speed_bias")
    bias_deg = _off_deg(subject, slots, record["shift_deg"])
    if abs(bias_deg) < _BIAS_DEG / 2:
        return Finding(KEY, Verdict.GOOD, "speed_bias")
    if abs(bias_deg) < 0.8 * _BIAS_DEG:
        return Finding(KEY, Verdict.SUSPECT, "speed_bias")
    edge = {"below_mps": biased_band[1]} if in_light_wind else {"above_mps": biased_band[0]}
    evidence: Evidence = {"bias_deg": float(np.round(bias_deg, 1)), **edge}
    return Finding(KEY, Verdict.BAD, "speed_bias", onset_us, evidence)

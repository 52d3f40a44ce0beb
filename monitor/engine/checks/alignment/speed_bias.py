"""An offset that shows in light wind but not in strong wind, or the other way round."""

import math
from dataclasses import dataclass

from monitor.engine.checks.alignment import windows
from monitor.engine.checks.alignment.blame import blamed_offset_deg
from monitor.engine.checks.alignment.history import compared
from monitor.engine.checks.alignment.watch import STRONG_MPS
from monitor.engine.checks.check import Finding, Verdict
from monitor.engine.judge.views import Integers, TurbineView
from monitor.engine.results import Evidence
from monitor.engine.state.fields import Record
from monitor.engine.statistics import centre_deg, onset_of, signed, spread_deg
from monitor.engine.times import HOUR_SLOTS

KEY = "speed_bias"

_LIGHT_MPS, _STRONG_MPS = (0.0, windows.LIGHT_MPS), (STRONG_MPS, math.inf)
# The least bias that counts, over this many slots of one band, and the same in that band's six-hour
# wanders and in the slots' own CMADs.
_BIAS_DEG, _BIASED_SLOTS, _WANDERS, _CMADS = 9.5, 60, 3.0, 1.3
LEAST_SLOTS = _BIASED_SLOTS // 2
# In this many slots of the other band, the turbine must read true to within this share of the bias.
_TRUE_SLOTS, _TRUE_SHARE = 12, 0.4
# A stiff bearing shows in light wind, and seldom gives more than this.
_TYPICAL_DEG = 22.0
# Turbines idle in light wind, and read off then. Without power that cannot be seen.
_NO_POWER = 1.25


@dataclass(frozen=True)
class Bias:
    onset_us: int
    in_light_wind: bool

    @property
    def true_band_mps(self) -> tuple[float, float]:
        """With a margin, since a bias fades over some speeds."""
        return (STRONG_MPS + 0.5, math.inf) if self.in_light_wind else (0.0, _LIGHT_MPS[1] - 0.5)


def is_known(record: Record) -> bool:
    return bool(record["true_from_mps"] > 0 or record["true_to_mps"] < math.inf)


def _bands(in_light_wind: bool) -> tuple[tuple[float, float], tuple[float, float]]:
    """The biased band of speeds, then the true one."""
    return (_LIGHT_MPS, _STRONG_MPS) if in_light_wind else (_STRONG_MPS, _LIGHT_MPS)


def _off_deg(turbine: TurbineView, slots: Integers, level_deg: float) -> float:
    return centre_deg(turbine.residuals_deg[slots] - level_deg)


def find(turbine: TurbineView, since_us: int, level_deg: float) -> Bias | None:
    for in_light_wind in (True, False):
        biased_band, true_band = _bands(in_light_wind)
        biased = compared(turbine, since_us, *biased_band)
        if not (suspicion := _suspicion(turbine, biased, level_deg, in_light_wind)):
            continue
        slots, bias_deg, limit_deg = suspicion
        onset = onset_of(signed(turbine.residuals_deg[biased] - level_deg), bias_deg)
        # The onset may be estimated early, so the true readings must come well after it.
        sure_us = int(turbine.times_us[biased[min(onset + HOUR_SLOTS, len(biased) - 1)]])
        true = compared(turbine, sure_us, *true_band)[-_BIASED_SLOTS:]
        if len(true) < _TRUE_SLOTS:
            continue
        parts = (true, true[:_TRUE_SLOTS])
        off_deg = max(abs(_off_deg(turbine, part, level_deg)) for part in parts)
        if off_deg >= min(_TRUE_SHARE * abs(bias_deg), _BIAS_DEG):
            continue
        # An offset that ends as the wind changes looks the same, until the first wind is back.
        returned = biased[biased > true[_TRUE_SLOTS // 2]]
        came_back = len(returned) >= _TRUE_SLOTS and (
            _off_deg(turbine, returned, level_deg) / bias_deg > 0.6
        )
        typical = in_light_wind and abs(bias_deg) < _TYPICAL_DEG and len(true) < _BIASED_SLOTS
        blamed_deg = (came_back or typical) and blamed_offset_deg(turbine, slots, level_deg)
        if blamed_deg and abs(blamed_deg) >= limit_deg:
            return Bias(int(turbine.times_us[biased[onset]]), in_light_wind)
    return None


def _suspicion(
    turbine: TurbineView, biased: Integers, level_deg: float, in_light_wind: bool
) -> tuple[Integers, float, float] | None:
    """The newest slots of a band, their bias and its limit, if it is past that."""
    record = turbine.record
    least_deg = _BIAS_DEG * (1.0 if record["has_power"] else _NO_POWER)
    least_deg = max(least_deg, _WANDERS * float(record["wanders_deg"][2 + in_light_wind]))
    # Half as many slots will do for a bias that is a third larger.
    for count, limit_deg in ((LEAST_SLOTS, 4 / 3 * least_deg), (_BIASED_SLOTS, least_deg)):
        slots = biased[-count:]
        if len(slots) < count:
            break
        size_deg = abs(bias_deg := _off_deg(turbine, slots, level_deg))
        if size_deg >= limit_deg and size_deg >= _CMADS * spread_deg(turbine.residuals_deg[slots]):
            return slots, bias_deg, limit_deg
    return None


def finding(turbine: TurbineView, onset_us: int) -> Finding:
    """The present size of a bias that was found before."""
    record = turbine.record
    in_light_wind = bool(record["true_from_mps"] > 0)
    band_mps = _bands(in_light_wind)[0]
    slots = compared(turbine, onset_us, *band_mps)[-_BIASED_SLOTS:]
    evidence: Evidence = {}
    if len(slots) < _TRUE_SLOTS:
        verdict = Verdict.UNKNOWN
    elif abs(bias_deg := _off_deg(turbine, slots, record["shift_deg"])) < _BIAS_DEG / 2:
        verdict = Verdict.GOOD
    else:
        verdict = Verdict.BAD if abs(bias_deg) >= 0.8 * _BIAS_DEG else Verdict.SUSPECT
        edge = {"below_mps": band_mps[1]} if in_light_wind else {"above_mps": band_mps[0]}
        evidence = {"bias_deg": round(bias_deg, 1), **edge}
    return turbine.finding(
        KEY, verdict, KEY, onset_us, evidence, slots=int(record["compared_slots"])
    )

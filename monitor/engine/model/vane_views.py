"""The evidence of a vane's error, for a chart: its turbine's power over its vane angle."""

import math

import numpy as np

from monitor.engine.memory import Memory
from monitor.engine.model.vane import Reason, Vane
from monitor.engine.model.vane_days import EXPONENT, VaneDays
from monitor.engine.model.vane_sums import Swings, VaneCurve
from monitor.engine.views import PowerOverAngle

# A bin whose power is less sure than this would only be noise on the chart.
_MOST_SIGMA = 0.05


def power_over_angle(memory: Memory, index: int) -> PowerOverAngle | None:
    """Of about the last two months, or since the error changed. None with under three bins."""
    curve, vane = memory.turbines(VaneCurve)[index], memory.turbines(Vane)[index]
    own = memory.turbines(VaneDays)[index]
    used = curve.weights >= own.dispersion / _MOST_SIGMA**2
    if used.sum() < 3:
        return None
    weights = curve.weights[used].astype(float)
    angles_deg, powers = curve.angles[used] / weights, np.exp(curve.powers[used] / weights)
    fitted, peak_deg = [], math.nan
    if vane.reason == Reason.KNOWN:
        gain = memory.turbines(Swings)[index].gain
        cosines = np.cos(np.radians(gain * angles_deg - vane.error_deg)).clip(0)
        fitted = ((cosines / math.cos(math.radians(vane.error_deg))) ** EXPONENT).tolist()
        peak_deg = float(vane.error_deg / gain)
    uncertainties = 2 * np.sqrt(own.dispersion / weights)
    return PowerOverAngle(
        angles_deg.tolist(), powers.tolist(), uncertainties.tolist(), fitted, peak_deg
    )

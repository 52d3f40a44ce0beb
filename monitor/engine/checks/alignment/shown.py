"""What status, metrics and pages show of the turbines' alignment."""

import numpy as np

from monitor.circular.core import kernel_fit
from monitor.engine import views
from monitor.engine.checks.alignment.subject import Subject
from monitor.engine.checks.alignment.windows import OFFSET_LIMITS_DEG
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.neighbours.baseline import WARM_UP_SLOTS
from monitor.engine.samples import Table
from monitor.engine.statistics import signed

_CURVE_SPEEDS_MPS = np.arange(0.0, 25.25, 0.5)


def warm_up(site: SiteView) -> Table:
    """How far each turbine is through its warm-up, from 0 to 1."""
    shares = np.minimum(site.turbines["experience_slots"] / WARM_UP_SLOTS, 1.0)
    return np.where(site.turbines["alone"], 1.0, shares)


def is_suspect(site: SiteView) -> Table:
    limits_deg = np.maximum(OFFSET_LIMITS_DEG, site.settings.min_offset_deg)
    return np.asarray((np.abs(site.turbines["medians_deg"]) > limits_deg).any(axis=1))


def offsets_deg(site: SiteView) -> Table:
    """An open offset's size, else the longest window's median that is known."""
    turbines = site.turbines
    sizes_deg = np.full(len(turbines), np.nan)
    for medians_deg in turbines["medians_deg"].T[1:]:
        sizes_deg = np.where(np.isnan(medians_deg), sizes_deg, medians_deg)
    sizes_deg[turbines["alone"] | turbines["spoiled"]] = np.nan
    return np.where(turbines["displaced"], turbines["shift_deg"], sizes_deg)


def why_alone(_turbine: TurbineView) -> str:
    return "offsets need two neighbours"


def trend(turbine: TurbineView) -> Table:
    times_us, residuals_deg = Subject(turbine).trend
    table = np.empty(len(times_us), views.TREND)
    table["time_us"], table["residual_deg"] = times_us, residuals_deg
    return table


def curve(turbine: TurbineView) -> Table:
    record, table = turbine.record, np.empty(len(_CURVE_SPEEDS_MPS), views.CURVE)
    table["speed_mps"] = _CURVE_SPEEDS_MPS
    fitted_deg = [kernel_fit.predict(record["speed_fit"], speed) for speed in _CURVE_SPEEDS_MPS]
    table["residual_deg"] = signed(np.array(fitted_deg) + record["shift_deg"])
    return table

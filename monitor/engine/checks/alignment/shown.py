"""What status, metrics and pages show of the turbines' alignment."""

import numpy as np

from monitor.circular.core import kernel_fit
from monitor.engine import views
from monitor.engine.checks.alignment import history
from monitor.engine.checks.alignment.levels import Notes
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.neighbours.baseline import WARM_UP_SLOTS
from monitor.engine.samples import Table
from monitor.engine.statistics import signed

_CURVE_SPEEDS_MPS = np.arange(0.0, 25.25, 0.5)
# The curve remembers about this many slots, so that it shows a new dependence on speed.
_CURVE_MEMORY_SLOTS, _CURVE_BANDWIDTH_MPS = 200, 0.8
# The fit is a mean, so what it sees is bounded.
_CURVE_CLIP_DEG = 30.0


def warm_up(site: SiteView) -> Table:
    """How far each turbine is through its warm-up, from 0 to 1."""
    shares = np.minimum(site.turbines["experience_slots"] / WARM_UP_SLOTS, 1.0)
    return np.where(site.turbines["alone"], 1.0, shares)


def is_suspect(site: SiteView) -> Table:
    turbines = site.turbines
    is_past = (np.abs(turbines["medians_deg"]) > turbines["limits_deg"]).any(axis=1)
    return np.asarray(is_past & ~turbines["alone"])


def offsets_deg(site: SiteView) -> Table:
    """An open offset's size, else the longest window's median that is known."""
    turbines = site.turbines
    sizes_deg = np.full(len(turbines), np.nan)
    for medians_deg in turbines["medians_deg"].T[1:]:
        sizes_deg = np.where(np.isnan(medians_deg), sizes_deg, medians_deg)
    sizes_deg[turbines["alone"] | turbines["spoiled"]] = np.nan
    return np.where(turbines["displaced"], turbines["shift_deg"], sizes_deg)


def why_alone(turbine: TurbineView) -> str:
    if turbine.record["foreign"]:
        return "does not share the wind with two others, so it is judged alone"
    return "offsets need two neighbours"


def trend(turbine: TurbineView) -> Table:
    times_us, residuals_deg, _ = history.trend(turbine)
    table = np.empty(len(times_us), views.TREND)
    table["time_us"], table["residual_deg"] = times_us, signed(residuals_deg)
    return table


def curve(turbine: TurbineView) -> Table:
    """The kernel fit of the residual over speed, since the present level began."""
    shift_deg, fit = float(turbine.record["shift_deg"]), np.zeros(kernel_fit.WORDS, np.int64)
    kernel_fit.init(fit, _CURVE_MEMORY_SLOTS, False, _CURVE_BANDWIDTH_MPS)
    slots = history.compared(turbine, turbine.notes_of(Notes).level_since_us)
    slots = slots[-3 * _CURVE_MEMORY_SLOTS :]
    departures_deg = signed(turbine.residuals_deg[slots] - shift_deg)
    departures_deg = departures_deg.clip(-_CURVE_CLIP_DEG, _CURVE_CLIP_DEG)
    for sample in zip(turbine.speeds_mps[slots].tolist(), departures_deg.tolist(), strict=True):
        kernel_fit.learn(fit, *sample)
    table = np.empty(len(_CURVE_SPEEDS_MPS), views.CURVE)
    table["speed_mps"] = _CURVE_SPEEDS_MPS
    fitted_deg = [kernel_fit.predict(fit, speed_mps) for speed_mps in _CURVE_SPEEDS_MPS]
    table["residual_deg"] = signed(np.array(fitted_deg) + shift_deg)
    return table

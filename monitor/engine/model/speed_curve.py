"""The kernel fit of a turbine's residual over the wind speed, since its present level began."""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles, kernel_fit
from monitor.circular.core.jit import compiled
from monitor.engine import views
from monitor.engine.angles import signed
from monitor.engine.features.stage import Features
from monitor.engine.features.wind import Wind
from monitor.engine.memory import Memory
from monitor.engine.model.direction import LIGHT_MPS, STRONG_MPS
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.standing import Standing
from monitor.engine.tables import Array, Grid, Record, Rows, array
from monitor.engine.times import HOUR_SLOTS

_MEMORY_SLOTS, _BANDWIDTH_MPS = 400, 0.6
# The fit is a mean, so what it sees is bounded.
_MOST_DEG = 30.0
_SHOWN_MPS = np.arange(0.0, 25.25, 0.5)


class SpeedCurve(Record):
    since: int = -1
    fit: Array = array(kernel_fit.WORDS, "i8")
    # The mean speed of its light wind, and what has been seen in that.
    light_mps: float
    light_slots: int
    light_exposure: float
    light_deg: float = nan
    unread_slots: int
    # How often the wind has gone between light and strong, the last, and its slots in the other.
    changes: int
    band: int
    other_slots: int


class LightWind(Record):
    """How much higher than the frame a turbine reads in light wind. Its level is that in strong."""

    level_deg: float = nan
    slots: int
    # As `Pointing.exposure`.
    exposure: float
    changes: int


def follow(memory: Memory, features: Features, pointing: Grid[Pointing]) -> Grid[LightWind]:
    curves, grid = memory.turbines(SpeedCurve), LightWind.table(*pointing.shape)
    for index in (curves["since"] < 0).nonzero()[0].tolist():
        kernel_fit.init(curves["fit"][index], _MEMORY_SLOTS, False, _BANDWIDTH_MPS)
        curves["since"][index] = 0
    _follow(features.wind, pointing, curves, grid)
    return grid


@compiled
def _follow(
    winds: Grid[Wind], pointings: Grid[Pointing], curves: Rows[SpeedCurve], grid: Grid[LightWind]
) -> None:
    for row in range(len(winds)):
        for index in range(len(curves)):
            curve, pointing, light = curves[index], pointings[row, index], grid[row, index]
            if not math.isnan(pointing.observed_deg):
                _learn(curve, pointing, winds[row, index])
            light.level_deg, light.slots = curve.light_deg, curve.light_slots
            light.exposure, light.changes = curve.light_exposure, curve.changes


@compiled
def _learn(curve: SpeedCurve, pointing: Pointing, wind: Wind) -> None:
    fit, speed_mps = curve.fit[:], wind.speed_mps
    # Under a drift, the wind of one day would be compared with the level of another.
    if curve.since != pointing.since or (pointing.rate_deg_per_day and curve.changes > 0):
        kernel_fit.clear(fit)
        curve.since, curve.changes, curve.band = pointing.since, -1, -1
        curve.light_slots, curve.light_exposure, curve.light_deg = 0, 0.0, nan
    expected_deg = pointing.level_deg + pointing.bias_deg
    miss_deg = angles.difference(pointing.observed_deg, expected_deg)
    kernel_fit.learn(fit, speed_mps, expected_deg + min(max(miss_deg, -_MOST_DEG), _MOST_DEG))
    if speed_mps <= LIGHT_MPS + _BANDWIDTH_MPS or speed_mps >= STRONG_MPS - _BANDWIDTH_MPS:
        band = int(2 * speed_mps > LIGHT_MPS + STRONG_MPS)
        curve.other_slots = (curve.other_slots + wind.span_slots) * (band != curve.band)
        if curve.other_slots >= HOUR_SLOTS:
            curve.band, curve.changes, curve.other_slots = band, curve.changes + 1, 0
        if not band:
            curve.light_slots += wind.span_slots
            curve.light_exposure += pointing.weight
            rate = wind.span_slots / min(curve.light_slots, _MEMORY_SLOTS / 4)
            curve.light_mps += (speed_mps - curve.light_mps) * rate
    curve.unread_slots += wind.span_slots
    if curve.unread_slots >= HOUR_SLOTS and curve.light_slots:
        curve.unread_slots, curve.light_deg = 0, kernel_fit.predict(fit, curve.light_mps)


def curve(memory: Memory, index: int) -> Array:
    """Against the turbine's normal."""
    own, table = memory.turbines(SpeedCurve)[index], np.empty(len(_SHOWN_MPS), views.CURVE)
    fitted_deg = [kernel_fit.predict(own.fit, one) if own.since > 0 else nan for one in _SHOWN_MPS]
    table["speed_mps"] = _SHOWN_MPS
    table["residual_deg"] = signed(
        np.array(fitted_deg) - memory.turbines(Standing)[index].normal_deg
    )
    return table

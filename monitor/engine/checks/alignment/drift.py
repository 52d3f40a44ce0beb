"""Whether an offset is growing steadily, and how fast."""

from dataclasses import dataclass

import numpy as np

from monitor.circular.core.jit import Floats
from monitor.engine.checks.alignment.history import Trend
from monitor.engine.times import DAY_US

_LEAST_RATE_DEG_PER_DAY, _LEAST_RISE_DEG = 0.2, 4.0
# A fit has at least this many points, each the median of up to this many hours.
_LEAST_POINTS, _BLOCK_HOURS = 12, 6
# It tries this many starts.
_STARTS = 24
# Weather also makes slopes, so a ramp must leave at most this share of the best step's error.
_BETTER = 0.85
# From one point to the next, a ramp rises by at most a third of it all, or by what weather can.
_WEATHER_JUMP_DEG = 10.0
# A drift has stopped when it has not moved for this long.
STILL_HOURS = 10 * 24


@dataclass(frozen=True)
class Ramp:
    onset_us: int
    rate_deg_per_day: float


def find(hours: Trend) -> Ramp | None:
    """The ramp that leads up to the present, if one explains the residuals better than a step."""
    if len(hours.times_us) < _LEAST_POINTS:
        return None
    points = hours.in_blocks(min(_BLOCK_HOURS, len(hours.times_us) // _LEAST_POINTS))
    days, values_deg = (points.times_us - points.times_us[0]) / DAY_US, points.residuals_deg
    # Two steps would pass for a ramp of fewer than four points.
    starts = np.arange(0, len(days) - 4, 1 + len(days) // _STARTS)
    errors, rates = _fit(np.maximum(days - days[starts, None], 0.0), values_deg)
    best = int(np.argmin(errors))
    rate, start = float(rates[best]), starts[best]
    rise_deg = abs(rate) * (days[-1] - days[start])
    if abs(rate) < _LEAST_RATE_DEG_PER_DAY or rise_deg < _LEAST_RISE_DEG:
        return None
    # A step that came during a calm fits a ramp too.
    has_jumped = np.abs(np.diff(values_deg[start:])).max() > max(rise_deg / 3, _WEATHER_JUMP_DEG)
    if has_jumped or errors[best] > _BETTER * _step_error(values_deg):
        return None
    return Ramp(int(points.times_us[start]), rate)


def has_stopped(hours: Trend, rate_deg_per_day: float) -> bool:
    # The slope of a slower drift is lost in the wander.
    if len(hours.times_us) < STILL_HOURS or abs(rate_deg_per_day) < 2 * _LEAST_RATE_DEG_PER_DAY:
        return False
    points, recent = hours.in_blocks(_BLOCK_HOURS), slice(-STILL_HOURS // _BLOCK_HOURS, None)
    days = (points.times_us[recent] - points.times_us[-1]) / DAY_US
    return bool(_fit(days[None], points.residuals_deg[recent])[1][0] / rate_deg_per_day < 0.1)


def _fit(shapes: Floats, values: Floats) -> tuple[Floats, Floats]:
    """For each row of shapes, the squared error and factor of `constant + factor * shape`."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    values = values - values.mean()
    products = (shapes * values).sum(axis=1)
    factors = products / np.maximum((shapes**2).sum(axis=1), 1e-12)
    return np.maximum((values**2).sum() - factors * products, 0.0), factors


def _step_error(values: Floats) -> float:
    """The squared error that the best single step leaves."""
    values, before = values - values.mean(), np.arange(1, len(values))
    gains = np.cumsum(values)[:-1] ** 2 * len(values) / (before * (len(values) - before))
    return float((values**2).sum() - gains.max())

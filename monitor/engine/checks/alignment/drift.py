"""Whether an offset is growing steadily, and how fast."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.circular.core.jit import Floats
from monitor.engine.checks.alignment.subject import Subject
from monitor.engine.times import DAY_US

_LEAST_HOURS = 12
_LEAST_DAYS = 1.0
_LEAST_RISE_DEG = 4.0
_LEAST_RATE_DEG_PER_DAY = 0.2
# A ramp must leave this share, at most, of the error that the best single step leaves.
_BETTER = 0.85
_JUMP_DEG = 15.0
_STARTS = 24
# Each point of the fits is the median of this many hours, or of fewer if time is short.
_BLOCK_HOURS = 6
_RECENT_HOURS = 10 * 24


@dataclass(frozen=True)
class Ramp:
    onset_us: int
    rate_deg_per_day: float


def find(subject: Subject, since_us: int) -> Ramp | None:
    """The ramp that leads up to the present, if one explains the residuals better than a step."""
    days, values_deg = _points(subject, since_us)
    if len(days) < 8:
        return None
    starts = days[np.unique(np.linspace(0, len(days) - 4, _STARTS).astype(np.int64))]
    ramp_errors, rates = _fit(np.maximum(days - starts[:, None], 0.0), values_deg)
    step_errors, _ = _fit((days >= days[1:, None]).astype(np.float64), values_deg)
    best = int(np.argmin(ramp_errors))
    rate, error = float(rates[best]), float(ramp_errors[best])
    rise_deg = abs(rate) * (days[-1] - starts[best])
    if days[-1] - starts[best] < _LEAST_DAYS or (days > starts[best]).sum() < 4:
        return None
    if error > _BETTER * step_errors.min() or abs(rate) < _LEAST_RATE_DEG_PER_DAY:
        return None
    # Two or three steps also fit a ramp better than one step, but they fit it badly.
    if rise_deg < _LEAST_RISE_DEG or np.sqrt(error / len(days)) > 2.0 + 0.03 * rise_deg:
        return None
    onset_us = subject.now_us + round(starts[best] * DAY_US)
    # So does a step that came in a calm, while no hours were compared.
    if _largest_jump_deg(subject, onset_us) > max(rise_deg / 2, _JUMP_DEG):
        return None
    return Ramp(onset_us, rate)


def _largest_jump_deg(subject: Subject, since_us: int) -> float:
    """The most that the residual has moved from one three hours to the next."""
    times_us, hours_deg = subject.trend
    first = max(int(np.searchsorted(times_us, since_us)) - 6, 0)
    levels_deg = np.median(
        sliding_window_view(np.unwrap(hours_deg[first:], period=360.0), 3), axis=1
    )
    return float(np.abs(levels_deg[3:] - levels_deg[:-3]).max(initial=0.0))


def recent_rate_deg_per_day(subject: Subject, since_us: int) -> float | None:
    """The slope of the last ten operating days, once a drift has lasted that long."""
    times_us = subject.trend[0]
    if len(times_us) < _RECENT_HOURS or times_us[-_RECENT_HOURS] < since_us:
        return None
    days, values_deg = _points(subject, int(times_us[-_RECENT_HOURS]))
    return float(_fit(days[None, :], values_deg)[1][0])


def _points(subject: Subject, since_us: int) -> tuple[Floats, Floats]:
    times_us, hours_deg = subject.trend
    recent = times_us >= since_us
    days = (times_us[recent] - subject.now_us) / DAY_US
    if len(days) < _LEAST_HOURS:
        return days[:0], days[:0]
    hours = min(_BLOCK_HOURS, len(days) // _LEAST_HOURS)
    used = len(days) // hours * hours
    values_deg = np.unwrap(hours_deg[recent], period=360.0)[-used:].reshape(-1, hours)
    return days[-used:].reshape(-1, hours).mean(axis=1), np.median(values_deg, axis=1)


def _fit(shapes: Floats, values: Floats) -> tuple[Floats, Floats]:
    """For each row of shapes, the squared error and factor of `constant + factor * shape`."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    values = values - values.mean()
    products = (shapes * values).sum(axis=1)
    factors = products / np.maximum((shapes**2).sum(axis=1), 1e-12)
    return np.maximum((values**2).sum() - factors * products, 0.0), factors

"""Geometry of the charts over time and over speed.

Angles are drawn as separate marks, or as a line that is cut where it wraps. A chart fills a box of
WIDTH by HEIGHT that the browser stretches to any screen, while text and marks keep their size.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from monitor.engine.records import IncidentRecord
from monitor.report import time_axis
from monitor.report.figures import Floats, Series
from monitor.report.time_axis import Band, Label, Tick

# "signed" runs from -180° to 180°, and "compass" from 0° to 360°.
Axis: TypeAlias = Literal["signed", "compass"]
# Pairs of x and y, in percent of the chart.
Places: TypeAlias = list[list[float]]

WIDTH, HEIGHT = 600, 200
# The share of the height that is left free above and below the axis.
_MARGIN = 0.04
# The signed axis is linear within about this angle and logarithmic beyond,
# so that 5° and 170° both show and turbines can be compared by eye.
_LINEAR_DEG = 7


@dataclass(frozen=True)
class TimeChart:
    dots: str
    flags: Places
    not_judged: str
    bands: list[Band]
    key: dict[str, str]
    labels: list[Label]
    ticks: list[Tick]


@dataclass(frozen=True)
class SpeedChart:
    dots: str
    flags: Places
    line: str
    ticks: list[Tick]


def axis_for(series: Series, signal: str) -> Axis:
    return "signed" if series.quantity == "residual" or signal == "vane" else "compass"


def angle_ticks(axis: Axis) -> list[Tick]:
    if axis == "compass":
        labels = {0: "N", 90: "E", 180: "S", 270: "W", 360: "N"}
    else:
        labels = {deg: f"{deg:+}°".replace("-", "−") for deg in (-180, -45, -10, 10, 45, 180)}
        labels[0] = "0°"
    return [Tick(float(_y(deg, axis)) / HEIGHT * 100, label) for deg, label in labels.items()]


def time_chart(
    series: Series, axis: Axis, incidents: list[IncidentRecord], start_us: int, end_us: int
) -> TimeChart | None:
    if not len(series.x):
        return None

    def x(times_us: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(times_us), (start_us, end_us), (0, WIDTH)))

    gap_starts = np.rint(x(series.x + series.slot_us))
    gap_ends = np.rint(x(np.append(series.x[1:], end_us)))
    gaps = np.column_stack([gap_starts, gap_ends])[(gap_ends > gap_starts) & (series.slot_us > 0)]
    bands = time_axis.bands(incidents, start_us, end_us)
    return TimeChart(
        *_marks(x(series.x + series.slot_us // 2), series, axis),
        not_judged="".join(f"M{left:.0f} 0H{right:.0f}" for left, right in gaps.tolist()),
        bands=bands,
        key=time_axis.key(bands),
        labels=time_axis.labels(bands, series.x),
        ticks=time_axis.ticks(start_us, end_us),
    )


def speed_chart(samples: Series, curve: Series, axis: Axis) -> SpeedChart | None:
    known = np.flatnonzero(np.isfinite(curve.angles_deg))
    if not len(known) and not len(samples.x):
        return None
    fastest_mps = np.concatenate([samples.x, curve.x[known]]).max()
    step_mps = 5 * max(1, int(np.ceil(fastest_mps / 25)))
    top_mps = max(15, step_mps * int(np.ceil(fastest_mps / step_mps)))
    fitted_deg = _wrapped(curve.angles_deg, axis)
    x, y = curve.x / top_mps * WIDTH, _y(fitted_deg, axis)
    # The pen is lifted where the fit is unknown, and where it leaves by the top or the bottom.
    joined = np.abs(np.diff(fitted_deg, prepend=np.nan)) <= 180
    return SpeedChart(
        *_marks(samples.x / top_mps * WIDTH, samples, axis),
        line="".join(
            f"L{x[i]:.0f} {y[i]:.1f}" if joined[i] else f"M{x[i]:.0f} {y[i]:.1f}h0" for i in known
        ),
        ticks=[Tick(100 * mps / top_mps, str(mps)) for mps in range(0, top_mps + 1, step_mps)],
    )


def _wrapped(angles_deg: Floats, axis: Axis) -> Floats:
    return angles_deg % 360 if axis == "compass" else (angles_deg + 180) % 360 - 180


def _y(angles_deg: Floats | float, axis: Axis) -> Floats:
    if axis == "compass":
        height = angles_deg / 180 - 1
    else:
        height = np.arcsinh(angles_deg / _LINEAR_DEG) / np.arcsinh(180 / _LINEAR_DEG)
    return np.asarray(HEIGHT * (0.5 - (0.5 - _MARGIN) * height))


def _marks(x: Floats, series: Series, axis: Axis) -> tuple[str, Places]:
    """The path of the ordinary points, and the places of the flagged ones."""
    y = _y(_wrapped(series.angles_deg, axis), axis)
    flagged = np.zeros(len(x), bool) if series.flagged is None else series.flagged
    places = np.column_stack([x / WIDTH, y / HEIGHT])[flagged]
    return _dots(x[~flagged], y[~flagged]), (100 * places).round(1).tolist()


def _dots(x: Floats, y: Floats) -> str:
    """Strokes of no length, which round caps turn into dots. A spot is drawn once."""
    spots = np.unique(np.rint(x).astype(np.int64) * (HEIGHT + 1) + np.rint(y).astype(np.int64))
    steps = np.diff(np.divmod(spots, HEIGHT + 1), prepend=0).T.tolist()
    return "".join(f"m{dx} {dy}h0" for dx, dy in steps)

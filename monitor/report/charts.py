"""Geometry of the charts over time and over speed.

Angles are drawn as separate marks, or as a line that is cut where it wraps. A chart fills a box of
WIDTH by HEIGHT that the browser stretches to any screen, while text and marks keep their size.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from monitor.engine.times import to_datetime
from monitor.report.figures import Floats, Series
from monitor.report.incidents import Incident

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
# The room that an incident's label needs on a phone.
_LABEL_PERCENT = 25
_THINNEST_BAND_PERCENT = 0.5
_MOST_TIME_TICKS = 5
# NumPy's unit of time, the steps to try in it, and the label.
_TIME_STEPS = (
    ("m", (1, 5, 15, 30), "{0:%H:%M}"),
    ("h", (1, 2, 3, 6, 12), "{0:%H:%M}"),
    ("D", (1, 2, 4, 7, 14), "{0.day} {0:%b}"),
    ("M", (1, 2, 3, 6), "{0:%b}"),
    ("Y", (1, 2, 5, 10, 50, 100, 500, 2000), "{0:%Y}"),
)


class Tick(NamedTuple):
    percent: float
    label: str


class Band(NamedTuple):
    percent: float
    width_percent: float
    incident: Incident
    labelled: bool


@dataclass(frozen=True)
class Timeline:
    dots: str
    flags: Places
    not_judged: str
    bands: list[Band]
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


def timeline(
    series: Series, axis: Axis, incidents: list[Incident], start_us: int, end_us: int
) -> Timeline | None:
    if not len(series.x):
        return None

    def x(times_us: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(times_us), (start_us, end_us), (0, WIDTH)))

    gap_starts = np.rint(x(series.x + series.slot_us))
    gap_ends = np.rint(x(np.append(series.x[1:], end_us)))
    gaps = np.column_stack([gap_starts, gap_ends])[(gap_ends > gap_starts) & (series.slot_us > 0)]
    return Timeline(
        *_marks(x(series.x + series.slot_us // 2), series, axis),
        not_judged="".join(f"M{left:.0f} 0H{right:.0f}" for left, right in gaps.tolist()),
        bands=_bands(incidents, start_us, end_us),
        ticks=_time_ticks(start_us, end_us),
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


def _bands(incidents: list[Incident], start_us: int, end_us: int) -> list[Band]:
    """Widest first: so the narrow ones are drawn on top, and the wide ones get the labels."""
    spans = []
    for incident in incidents:
        times_us = incident.started_us, incident.ended_us or end_us
        if incident.ended_us is None or incident.ended_us > start_us:
            left, right = np.interp(times_us, (start_us, end_us), (0, 100)).tolist()
            width = max(right - left, _THINNEST_BAND_PERCENT)
            spans.append((min(left, 100 - width), width, incident))
    bands = []
    labels: list[float] = []
    for left, width, incident in sorted(spans, key=lambda span: -span[1]):
        middle = left + width / 2
        has_room = all(abs(middle - other) >= _LABEL_PERCENT for other in labels)
        if labelled := has_room and incident.newest.kind != "silent":
            labels.append(middle)
        bands.append(Band(round(left, 2), round(width, 2), incident, labelled))
    return bands


def _time_ticks(start_us: int, end_us: int) -> list[Tick]:
    span = np.array([start_us, end_us], "datetime64[us]")
    for unit, steps, label in _TIME_STEPS:
        first, last = span.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
        for step in steps:
            numbers = range((first // step + 1) * step, last + 1, step)
            if len(numbers) <= _MOST_TIME_TICKS:
                times = np.array(numbers, f"datetime64[{unit}]").astype("datetime64[us]")
                return [
                    Tick(100 * (us - start_us) / (end_us - start_us), _time_label(us, label))
                    for us in times.astype(np.int64).tolist()
                ]
    return []


def _time_label(time_us: int, label: str) -> str:
    time = to_datetime(time_us)
    text = label.format(time)
    # Midnight names its day, and January its year.
    return {"00:00": f"{time.day} {time:%b}", "Jan": str(time.year)}.get(text, text)

"""Geometry of the three charts. Angles are drawn as separate marks, or as lines cut at the wrap.

The rose is drawn around (0, 0). The other two charts fill a box of WIDTH by HEIGHT that the browser
stretches to any screen, while text and marks keep their size.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.engine.times import to_datetime
from monitor.report.figures import Figures
from monitor.report.incidents import Incident

Floats: TypeAlias = NDArray[np.float64]

WIDTH, HEIGHT = 600, 200
ROSE_RADIUS = 60
_SECTOR_DEG = 15
_FLAG_SECTOR_DEG = 6
_MOST_FLAG_MARKS = 3
_MOST_TIME_TICKS = 5
# Residuals share one axis, linear within about this and logarithmic beyond,
# so that 5° and 170° both show and turbines can be compared by eye.
_LINEAR_DEG = 7
# A line stays inside the chart, so this much of the height is left at each end.
_MARGIN = 0.04
# NumPy's unit of time, the steps to try in it, and the label.
_TIME_STEPS = (
    ("m", (1, 5, 15, 30), "{0:%H:%M}"),
    ("h", (1, 2, 3, 6, 12), "{0:%H:%M}"),
    ("D", (1, 2, 4, 7, 14), "{0.day} {0:%b}"),
    ("M", (1, 2, 3, 6), "{0:%b %Y}"),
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
class Rose:
    # A path for each speed band, slowest first. Each petal includes the slower bands.
    petals: list[str]
    flags: str
    samples: int
    flagged: int
    median_deg: int | None


@dataclass(frozen=True)
class Timeline:
    dots: str
    not_judged: str
    bands: list[Band]
    ticks: list[Tick]


@dataclass(frozen=True)
class Fit:
    line: str
    dots: str
    flags: str
    ticks: list[Tick]
    # The speed at which the fit is furthest from zero, and its value there.
    extreme: tuple[float, float]


def residual_y(residual_deg: ArrayLike) -> Floats:
    height = np.arcsinh(_signed(residual_deg) / _LINEAR_DEG) / np.arcsinh(180 / _LINEAR_DEG)
    return np.asarray(HEIGHT * (0.5 - (0.5 - _MARGIN) * height))


def residual_ticks() -> list[Tick]:
    ticks = []
    for angle_deg in (180, 45, 10):
        percent = round(float(residual_y(angle_deg - 1e-9)) / HEIGHT * 100, 1)
        ticks += [Tick(percent, f"+{angle_deg}°"), Tick(100 - percent, f"−{angle_deg}°")]
    return ticks


def rose(figures: Figures) -> Rose | None:
    by_degree = figures.rose[:, :-1].sum(axis=1)
    if not by_degree.any():
        return None
    stacked = _by_sector(figures.rose[:, :-1], _SECTOR_DEG).cumsum(axis=1)
    # A petal's area, not its length, is in proportion to its samples.
    radii = ROSE_RADIUS * np.sqrt(stacked / stacked.max())
    return Rose(
        petals=[_petals(band) for band in radii.T],
        flags=_flag_marks(_by_sector(figures.rose[:, -1], _FLAG_SECTOR_DEG)),
        samples=int(by_degree.sum()),
        flagged=int(figures.rose[:, -1].sum()),
        median_deg=_median_deg(by_degree),
    )


def timeline(
    figures: Figures, incidents: list[Incident], start_us: int, end_us: int
) -> Timeline | None:
    trend = figures.trend[np.isfinite(figures.trend["residual_deg"])]
    if not len(trend) or end_us <= start_us:
        return None

    def x(times_us: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(times_us), (start_us, end_us), (0, WIDTH)))

    bands: list[Band] = []
    free_from = 0.0
    for incident in incidents:
        ended_us = end_us if incident.ended_us is None else incident.ended_us
        if ended_us > start_us:
            left, right = x([incident.started_us, ended_us]) / WIDTH * 100
            width = max(right - left, 0.5)
            left = min(left, 100 - width)
            labelled = left >= free_from and incident.newest.kind != "silent"
            free_from = left + 30 if labelled else free_from
            bands.append(Band(round(left, 2), round(width, 2), incident, labelled))

    gap_starts = np.rint(x(np.append(start_us, trend["time_us"] + figures.slot_us)))
    gap_ends = np.rint(x(np.append(trend["time_us"], end_us)))
    gaps = zip(gap_starts, gap_ends, strict=True)
    return Timeline(
        dots=_dots(x(trend["time_us"] + figures.slot_us // 2), residual_y(trend["residual_deg"])),
        not_judged="".join(f"M{left:.0f} 0H{right:.0f}" for left, right in gaps if right > left),
        bands=bands,
        ticks=_time_ticks(start_us, end_us),
    )


def fit(figures: Figures) -> Fit | None:
    speeds_mps, fitted_deg = figures.curve["speed_mps"], _signed(figures.curve["residual_deg"])
    known = np.isfinite(fitted_deg)
    if not known.any():
        return None
    step_mps = 5 if speeds_mps[known].max() <= 25 else 10
    top_mps = max(15, step_mps * int(np.ceil(speeds_mps[known].max() / step_mps)))
    x, y = speeds_mps / top_mps * WIDTH, residual_y(fitted_deg)
    # The pen is lifted where the fit is unknown, and where it passes ±180°.
    joined = np.abs(np.diff(fitted_deg, prepend=np.nan)) <= 180
    line = "".join(
        f"L{x[i]:.0f} {y[i]:.1f}" if joined[i] else f"M{x[i]:.0f} {y[i]:.1f}h0"
        for i in np.flatnonzero(known)
    )
    furthest = np.nanargmax(np.abs(fitted_deg))
    return Fit(
        line=line,
        dots="",
        flags="",
        ticks=[Tick(100 * mps / top_mps, str(mps)) for mps in range(0, top_mps + 1, step_mps)],
        extreme=(float(speeds_mps[furthest]), float(fitted_deg[furthest])),
    )


def _signed(angles_deg: ArrayLike) -> Floats:
    return (np.asarray(angles_deg, np.float64) + 180) % 360 - 180


def _by_sector(by_degree: NDArray[np.int64], sector_deg: int) -> NDArray[np.int64]:
    """Sums over sectors, of which the first is centred on north."""
    centred = np.roll(by_degree, sector_deg // 2, axis=0)
    return np.add.reduceat(centred, np.arange(0, 360, sector_deg))


def _compass(radii: Floats, directions_deg: ArrayLike) -> tuple[Floats, Floats]:
    angles = np.radians(directions_deg)
    return radii * np.sin(angles), radii * -np.cos(angles)


def _petals(radii: Floats) -> str:
    middles_deg = np.flatnonzero(radii) * _SECTOR_DEG
    radii, half_deg = radii[radii > 0], _SECTOR_DEG / 2 - 0.8
    corners = *_compass(radii, middles_deg - half_deg), *_compass(radii, middles_deg + half_deg)
    rows = np.column_stack(corners).tolist()
    return "".join("M0 0 {:.1f} {:.1f} {:.1f} {:.1f}z".format(*row) for row in rows)


def _flag_marks(by_sector: NDArray[np.int64]) -> str:
    """Crosses outside the rim, stacked higher where more samples were flagged."""
    heights = np.ceil(by_sector / max(1, by_sector.max() / _MOST_FLAG_MARKS))
    sectors, levels = np.nonzero(heights[:, None] > np.arange(_MOST_FLAG_MARKS))
    x, y = _compass(ROSE_RADIUS + 5 + 5.5 * levels.astype(np.float64), sectors * _FLAG_SECTOR_DEG)
    corners = np.column_stack([x - 1.75, y - 1.75]).tolist()
    return "".join(f"M{x:.1f} {y:.1f}l3.5 3.5m0-3.5-3.5 3.5" for x, y in corners)


_ARCS_DEG = np.abs(_signed(np.subtract.outer(np.arange(360), np.arange(360)))).astype(np.int64)


def _median_deg(by_degree: NDArray[np.int64]) -> int | None:
    """The whole degree with the least sum of arcs to the samples; the middle one of a tie."""
    costs = _ARCS_DEG @ by_degree
    best = costs == costs.min()
    arc_starts = np.flatnonzero(best & ~np.roll(best, 1))
    return int(arc_starts[0] + best.sum() // 2) % 360 if len(arc_starts) == 1 else None


def _dots(x: Floats, y: Floats) -> str:
    """Strokes of no length, which round caps turn into dots. A spot is drawn once."""
    spots = np.unique(np.rint(x).astype(np.int64) * (HEIGHT + 1) + np.rint(y).astype(np.int64))
    steps = np.diff(np.divmod(spots, HEIGHT + 1), prepend=0).T.tolist()
    return "".join(f"m{dx} {dy}h0" for dx, dy in steps)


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
    return f"{time.day} {time:%b}" if text == "00:00" else text

"""Geometry of a site's map, north up, with each turbine's error from true north."""

from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from monitor.engine.model.north.views import NorthView, TurbineNorth, WakePlot
from monitor.report import faults, words
from monitor.report.figures import Floats
from monitor.report.worklist import Job

WAKE_PLOTS_A_SITE = 4
# The greatest width and height, about in pixels. A narrow site's map keeps its size on a phone.
_SMALL, _LARGE = (360, 360), (720, 720)
# A larger site's labels have only the name, since two lines would blur whose is whose.
_MOST_ON_A_SMALL_MAP = 16
_LEAST_SIZE = 360, 180
_MARGINS = np.array([70, 40])
_NEEDLE_LENGTHS = 4, 26
_LETTER_WIDTH, _LINE_HEIGHT = 6.6, 12
_MOST_LABELS = 300
_LONGEST_NAME = 16


@dataclass(frozen=True)
class SiteNorth:
    """What the engine knows of a site's north, with the evidence for a few of its turbines."""

    view: NorthView
    wakes: list[WakePlot]

    @property
    def has_something_to_show(self) -> bool:
        return self.view.known or any(one.x_m is not None for one in self.view.turbines)

    def error_deg(self, turbine: str) -> float | None:
        return next((one.error_deg for one in self.view.turbines if one.turbine == turbine), None)


class Label(NamedTuple):
    # From the turbine to the start of its first line.
    dx: float
    dy: float
    name: str
    error: str


class Mark(NamedTuple):
    x: float
    y: float
    turbine: TurbineNorth
    # The condition whose colour and shape it takes.
    tone: str
    label: Label | None


@dataclass(frozen=True)
class SiteMap:
    width: int
    height: int
    needle: float
    marks: list[Mark]
    # The scale bar's length and what it stands for, unless all stand in one place.
    scale: tuple[float, str] | None


def tone(turbine: TurbineNorth, view: NorthView) -> str:
    if turbine.error_deg is None:
        return "not_judged"
    return "warning" if turbine.beyond_tolerance or _size(turbine) > view.tolerance_deg else "ok"


def advice(turbine: TurbineNorth, view: NorthView, job: Job | None) -> str:
    """Its correction, or why it has none though it may seem to need one."""
    if job and job.correction_deg is not None:
        return f"correct by {words.whole(job.correction_deg)}"
    if job and (last := job.last_word):
        if faults.is_verifying(last.stages[-1]):
            return "its repair is being verified"
        if "vane_doubt_deg" in last.evidence or job.doubt:
            return "see its job, which starts with a check"
        if last.correction_deg is not None:
            return f"correct by {words.whole(last.correction_deg)}, after the rest of its job"
        if "vane_error_deg" in last.evidence:
            return "align its vane"
    if turbine.error_deg is None:
        return turbine.note if turbine.note != view.note else ""
    if turbine.beyond_tolerance:
        return f"correct by {words.whole(-turbine.error_deg)}"
    if (excess_deg := _size(turbine) - view.tolerance_deg) <= 0:
        return ""
    if excess_deg <= (turbine.uncertainty_deg or 0) / 2:
        return "too near the tolerance to be sure"
    return "not yet confirmed"


def worst_first(view: NorthView) -> list[TurbineNorth]:
    return sorted(view.turbines, key=lambda turbine: -_size(turbine))


def draw_map(view: NorthView) -> SiteMap | None:
    """None without a layout."""
    placed = [one for one in worst_first(view) if one.x_m is not None and one.y_m is not None]
    if not placed:
        return None
    room = (_SMALL if len(placed) <= _MOST_ON_A_SMALL_MAP else _LARGE) - 2 * _MARGINS
    places_m = np.array([(one.x_m, one.y_m) for one in placed], float) * (1, -1)
    spans_m = np.ptp(places_m, axis=0)
    units_a_metre = float((room / np.maximum(spans_m, 1)).min())
    size = np.maximum(_LEAST_SIZE, spans_m * units_a_metre + 2 * _MARGINS).round()
    width, height = map(int, size)
    points = (places_m - places_m.min(axis=0) - spans_m / 2) * units_a_metre + size / 2
    needle = float(np.clip(0.65 * _spacing(points), *_NEEDLE_LENGTHS))
    labels = _labels(placed, points, needle, size)
    marks = [
        Mark(x, y, turbine, tone(turbine, view), label)
        for (x, y), turbine, label in zip(points.round(1).tolist(), placed, labels, strict=True)
    ]
    scale = _scale_bar(units_a_metre, width / 4) if spans_m.max() >= 1 else None
    # The worst are drawn last, and so on top.
    return SiteMap(width, height, round(needle, 1), marks[::-1], scale)


def _size(turbine: TurbineNorth) -> float:
    return -1.0 if turbine.error_deg is None else abs(turbine.error_deg)


def _spacing(points: Floats) -> float:
    """The usual distance to the nearest neighbour, from a sample of the turbines."""
    some = points[:: 1 + len(points) // 50]
    distances = np.linalg.norm(some[:, None] - points, axis=2)
    return float(np.median(np.where(distances > 0, distances, np.inf).min(axis=1)))


def _scale_bar(units_a_metre: float, longest: float) -> tuple[float, str]:
    lengths_m = (digit * 10**power for power in range(7, -2, -1) for digit in (5, 2, 1))
    length_m = next(one for one in lengths_m if one * units_a_metre <= longest)
    text = f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"
    return round(length_m * units_a_metre, 1), text


def _labels(
    turbines: list[TurbineNorth], points: Floats, needle: float, size: Floats
) -> list[Label | None]:
    """Beside each turbine that has room, the worst first: its name, and its error if that fits."""
    gap = 0.3 * needle + 2
    # Left, top, right and bottom of what is drawn already.
    boxes = np.tile(points, 2) + np.array([-gap, -0.7 * needle, gap, gap])
    labels: list[Label | None] = [None] * len(turbines)
    is_small = len(turbines) <= _MOST_ON_A_SMALL_MAP
    names = _short_names([one.turbine for one in turbines], is_small)
    for index, turbine in enumerate(turbines[:_MOST_LABELS]):
        error = "" if turbine.error_deg is None or not is_small else words.signed(turbine.error_deg)
        # The needle of a turbine that reads too high points to the right.
        for label, box in _spots(names[index], error, gap + 1, 40 < (turbine.error_deg or 0) < 140):
            left, top, right, bottom = box = box + np.tile(points[index], 2)
            is_inside = min(left, top) >= 0 and (box[2:] <= size).all()
            hits = (boxes[:, :2] < (right, bottom)) & (boxes[:, 2:] > (left, top))
            if is_inside and not hits.all(axis=1).any():
                labels[index], boxes = label, np.vstack([boxes, box])
                break
    return labels


def _short_names(names: list[str], is_small: bool) -> list[str]:
    """Long names lose the beginning that they share."""
    longest = _LONGEST_NAME if is_small else _LONGEST_NAME // 3
    if max(map(len, names)) > longest and names[1:]:
        alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
        shared = len("".join(letters[0] for letters in alike).rstrip("0123456789"))
        names = [name[shared:] or name for name in names]
    return [name[-_LONGEST_NAME:] for name in names]


def _spots(name: str, error: str, gap: float, left_first: bool) -> list[tuple[Label, Floats]]:
    """To either side and below, each with its box."""
    spots = []
    for shown in dict.fromkeys([error, ""]):
        width = _LETTER_WIDTH * max(len(name), 1.15 * len(shown))
        height = _LINE_HEIGHT * (1 + bool(shown))
        sides = [(gap, -height / 2), (-gap - width, -height / 2)]
        for dx, dy in [*(sides[::-1] if left_first else sides), (-width / 2, gap)]:
            label = Label(round(dx, 1), round(dy + _LINE_HEIGHT - 2, 1), name, shown)
            spots.append((label, np.array([dx, dy, dx + width, dy + height])))
    return spots

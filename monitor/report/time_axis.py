"""What a chart over time shows besides its data: ticks, shaded incidents, and labelled steps."""

from collections.abc import Iterable
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.engine.records import IncidentRecord, shows_fault
from monitor.engine.times import to_datetime
from monitor.report import faults, words

_LABEL_ROWS = 3
_MOST_LABELS = 8
# The room that a letter of a label takes on a phone, in percent of the chart's width.
_LETTER_PERCENT = 2.3
_THINNEST_BAND_PERCENT = 0.5
# These leave no trace in the direction against the neighbours, so their shade would mislead.
_UNSHADED = (faults.NORTH, "misalignment", "anemometer", "yaw_error")
# Each kind's shade. Any other kind has the last.
_SHADES = {faults.GAP: "gap", "unwatched": "gap", "icing": "ice", "offset": "step", "drift": "step"}
_OTHER_SHADE = "other"
# A narrow chart shows every second one.
_MOST_TICKS = 8
# NumPy's unit of time, the steps to try in it, and the label.
_STEPS = (
    ("m", (1, 2, 5, 15, 30), "{0:%H:%M}"),
    ("h", (1, 2, 3, 6, 12), "{0:%H:%M}"),
    ("D", (1, 2, 4, 7, 14), "{0.day} {0:%b}"),
    ("M", (1, 2, 3, 6), "{0:%b %Y}"),
    ("Y", (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000), "{0:%Y}"),
)


class Tick(NamedTuple):
    percent: float
    label: str


class Band(NamedTuple):
    percent: float
    width_percent: float
    period: faults.Period
    shade: str


class Label(NamedTuple):
    """The size and date of a step, above the chart, with a line down to it."""

    percent: float
    size: str
    date: str
    shade: str
    # Row 0 is the lowest.
    row: int = 0
    ends_at_step: bool = False

    @property
    def ends(self) -> tuple[float, float]:
        width = _LETTER_PERCENT * len(f"{self.size} {self.date}")
        left = self.percent - width * self.ends_at_step
        return left, left + width


def ticks(start_us: int, end_us: int) -> list[Tick]:
    span = np.array([start_us, end_us], "datetime64[us]")
    for unit, steps, label in _STEPS:
        first, last = span.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
        for step in steps:
            numbers = range((first // step + 1) * step, last + 1, step)
            if len(numbers) <= _MOST_TICKS:
                times = np.array(numbers, f"datetime64[{unit}]").astype("datetime64[us]")
                return [
                    Tick(100 * (us - start_us) / (end_us - start_us), _tick_label(us, label))
                    for us in times.astype(np.int64).tolist()
                ]
    return []


def bands(incidents: Iterable[IncidentRecord], start_us: int, end_us: int) -> list[Band]:
    """One for each stage. The widest come first, so that none hides another."""
    found = []
    for incident in incidents:
        if incident.kind in _UNSHADED or incident.resolution == "withdrawn":
            continue
        for period in faults.periods(incident):
            if (period.end_us or end_us) > start_us and shows_fault(period.stage.evidence):
                times_us = period.start_us, period.end_us or end_us
                left, right = np.interp(times_us, (start_us, end_us), (0, 100)).tolist()
                width = max(right - left, _THINNEST_BAND_PERCENT)
                shade = _SHADES.get(period.stage.kind, _OTHER_SHADE)
                if shade == "gap" and period.end_us and right - left < _THINNEST_BAND_PERCENT / 2:
                    continue  # too short to see, and hatching many of them would hide the steps
                found.append(Band(round(min(left, 100 - width), 2), round(width, 2), period, shade))
    return sorted(found, key=lambda band: -band.width_percent)


def key(shaded: list[Band]) -> dict[str, str]:
    """What each shade stands for in this chart."""
    kinds: dict[str, set[str]] = {}
    for band in shaded:
        kinds.setdefault(band.shade, set()).add(faults.name(band.period.stage.kind).lower())
    return {shade: ", ".join(sorted(kinds[shade])) for shade in sorted(kinds, reverse=True)}


def labels(shaded: list[Band], times_us: NDArray[np.int64]) -> list[Label]:
    """The present stages, then the longest, until one has no room. So no blip names a plateau.

    A stage is as long as the chart has points in it, at `times_us`, since it may span an outage.
    """

    def need(band: Band) -> tuple[bool, int, int]:
        _, start_us, end_us = band.period
        first, last = np.searchsorted(times_us, [start_us, end_us or start_us]).tolist()
        return end_us is not None, first - last, start_us - (end_us or start_us)

    # The key names the others well enough.
    steps = (one for one in shaded if one.shade not in ("gap", "ice") or not one.period.end_us)
    placed: list[Label] = []
    for band in sorted(steps, key=need)[:_MOST_LABELS]:
        stage = band.period.stage
        has_step = stage.kind == "offset"
        size = (has_step and faults.size(stage.evidence)) or faults.name(stage.kind)
        label = Label(band.percent, size, words.day(band.period.start_us), band.shade)
        wanted = sorted([*placed, label])
        tries = product((False, True), (wanted[::-1], wanted))
        if not (laid_out := next(filter(None, starmap(_laid_out, tries)), None)):
            break
        placed = laid_out
    return placed


def _laid_out(leftwards: bool, wanted: list[Label]) -> list[Label] | None:
    """Each in turn at the lowest free spot, or None if one of them finds none."""
    placed: list[Label] = []
    for label in wanted:
        spots = (
            label._replace(row=row, ends_at_step=ends_at_step)
            for row in range(_LABEL_ROWS)
            for ends_at_step in (leftwards, not leftwards)
        )
        if (spot := next((spot for spot in spots if _is_free(spot, placed)), None)) is None:
            return None
        placed.append(spot)
    return placed


def _is_free(label: Label, placed: list[Label]) -> bool:
    """It stays over the chart, overlaps no label, and neither crosses a line nor is crossed."""
    left, right = label.ends
    for other in placed:
        other_left, other_right = other.ends
        if (
            (other.row == label.row and left < other_right and other_left < right)
            or (other.row < label.row and other_left < label.percent < other_right)
            or (other.row > label.row and left < other.percent < right)
        ):
            return False
    return left > -10 and right < 104


def _tick_label(time_us: int, label: str) -> str:
    time = to_datetime(time_us)
    text = label.format(time)
    return f"{time.day} {time:%b}" if text == "00:00" else text

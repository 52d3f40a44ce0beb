"""Sensors at heights. A vane whose label has no cup of its own takes the nearest one."""

import re
from collections.abc import Iterable

from monitor.ingest.files.candidates import ByRole, Candidates, is_complete
from monitor.ingest.files.columns import Column, best
from monitor.ingest.vocabulary.columns import height_in

_LOWEST_MAST_M = 20
# As in "80" and "80N"; and as in "Top60" and "F1 80_180".
_HEIGHT_ALONE = re.compile(r"([1-9]\d{0,2})\D{0,3}$")
_HEIGHT_IN_A_NAME = re.compile(r"\D*([1-9]\d{0,2})\D*$|.*?\b([1-9]\d\d?)(?!\d)")


class Mast:
    def __init__(self, candidates: Candidates) -> None:
        labelled, owners = candidates.by_label, set(candidates.owners.values())
        self.heights = {
            column: column.meaning.height_m
            for column in candidates.columns
            if column.meaning and column.meaning.height_m is not None
            if column not in candidates.owners
        }
        self.heights |= {
            column: height_m
            for label, height_m in _heights(labelled).items()
            if label not in owners
            for role, columns in labelled[label].items()
            if role not in candidates.given
            for column in columns
        }
        cups = self._measured(own["speed"] for own in labelled.values())
        self.cups = [] if "speed" in candidates.given else cups
        self.vanes = self._measured(own["direction"] for own in labelled.values())
        paired = {cup for own in labelled.values() if is_complete(own) for cup in own["speed"]}
        self.free_cups = [cup for cup in self.cups if cup not in paired]

    def _measured(self, groups: Iterable[list[Column]]) -> list[Column]:
        return [column for group in groups for column in group if column in self.heights]

    @property
    def has_levels(self) -> bool:
        """Whether one vane and its cups are not all that there is."""
        levels = {self.heights[cup] for cup in self.cups}
        return len(self.vanes) > 1 or (bool(self.vanes) and len(levels) > 1)

    def nearest(self, found: list[Column], sensor: Column) -> list[Column]:
        """Those at the height nearest to the sensor's, if all heights are known."""
        if not all(column in self.heights for column in (sensor, *found)):
            return found
        return best(found, lambda column: abs(self.heights[column] - self.heights[sensor]))

    def take_cup(self, vane: Column) -> list[Column]:
        near = self.nearest(self.cups, vane) if vane in self.heights else []
        return self._take(best(near, lambda cup: cup not in self.free_cups))

    def take_spare(self, cup: Column) -> list[Column]:
        return self._take([c for c in self.free_cups if self.heights[c] == self.heights.get(cup)])

    def _take(self, cups: list[Column]) -> list[Column]:
        self.free_cups = [cup for cup in self.free_cups if cup not in cups[:1]]
        return cups[:1]


def _heights(labelled: dict[str, ByRole]) -> dict[str, float]:
    """By label. A bare number, as in `ws_80` or `Top60`, is a height unless it counts turbines."""
    has_pairs = any(map(is_complete, labelled.values()))
    forms = _HEIGHT_ALONE if has_pairs else _HEIGHT_IN_A_NAME
    numbers = {label: float(m[m.lastindex or 0]) for label in labelled if (m := forms.match(label))}
    cups = {number for label, number in numbers.items() if labelled[label]["speed"]}
    if max(cups, default=0) < _LOWEST_MAST_M or any(number + 1 in cups for number in cups):
        numbers = {}
    return numbers | {label: own for label in labelled if (own := height_in(label)) is not None}

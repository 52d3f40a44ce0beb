"""A site and its turbines as a review sees them. The records are live, and may be changed."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from monitor.circular.core.jit import Floats
from monitor.engine.checks.check import Finding, Verdict
from monitor.engine.judge.fields import HISTORY_SLOTS
from monitor.engine.places import Layout, Place
from monitor.engine.results import Alert, Evidence, Resolution, Severity
from monitor.engine.samples import Signal, Table
from monitor.engine.settings import DetectionSettings
from monitor.engine.state.fields import Record
from monitor.engine.times import SLOT_US

if TYPE_CHECKING:
    from monitor.engine.judge.judge import Judge

Integers = NDArray[np.int64]
_Notes = TypeVar("_Notes", bound=Struct)


class _View:
    name: str | None
    record: Record

    def __init__(self, judge: Judge) -> None:
        self.judge = judge

    @property
    def now_us(self) -> int:
        return int(self.judge.site["now_us"])

    @property
    def settings(self) -> DetectionSettings:
        return self.judge.surroundings.settings

    def notes_of(self, kind: type[_Notes]) -> _Notes:
        """The notes of the check that declared this type."""
        notes = self.judge.notes.setdefault(self.name, {})
        if kind not in notes:
            notes[kind] = kind()
        return notes[kind]  # type: ignore[return-value]

    def incident(self, key: str) -> Alert | None:
        """The newest alert of the open incident with this key."""
        incident = self.judge.incidents.of(self.name).get(key)
        return incident.alert if incident else None

    def finding(
        self,
        key: str,
        verdict: Verdict,
        kind: str,
        onset_us: int = 0,
        evidence: Evidence | None = None,
        severity: Severity = "warning",
        *,
        slots: int | None = None,
        stage_us: int | None = None,
    ) -> Finding:
        """`slots` is by default a turbine's operating slots, or all of a site's."""
        if slots is None:
            slots = int(self.record["closed" if self.name is None else "operating_slots"])
        return Finding(
            key, verdict, kind, onset_us, evidence or {}, severity, self.name, slots, stage_us
        )

    def resolve(self, key: str, reason: Resolution) -> None:
        self.judge.incidents.resolve(self.name, key, reason, self.now_us)

    @cached_property
    def cells(self) -> Integers:
        """Where each slot of the history is stored, oldest first."""
        closed = int(self.judge.site["closed"])
        return np.arange(max(0, closed - HISTORY_SLOTS), closed) % HISTORY_SLOTS

    @cached_property
    def times_us(self) -> Integers:
        slots: Integers = self.judge.site["closed_slots"][self.cells].astype(np.int64)
        return slots * SLOT_US


class SiteView(_View):
    name: None = None

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self.record = judge.site
        # All the turbines' records, in the order of `names`. Skip those that have not `joined`.
        self.turbines: Table = judge.turbines
        self.names = judge.names

    @property
    def layout(self) -> Layout:
        return self.judge.surroundings.layout

    def turbine(self, index: int) -> TurbineView:
        return TurbineView(self.judge, index)


class TurbineView(_View):
    """Its arrays are oldest first, and line up across a site's turbines."""

    name: str

    def __init__(self, judge: Judge, index: int) -> None:
        super().__init__(judge)
        self.index = index
        self.name = judge.names[index]
        self.record = judge.turbines[index]

    @property
    def site(self) -> SiteView:
        return SiteView(self.judge)

    @property
    def signal(self) -> Signal:
        return Signal(self.record["learned_signal"])

    @property
    def place(self) -> Place:
        return self.judge.surroundings.layout.get(self.name, Place())

    def label(self, input_name: str) -> str | None:
        """What the source calls the sensor behind an input, if it has a name of its own."""
        return self.judge.surroundings.labels.get(self.name, {}).get(input_name)

    @property
    def neighbours(self) -> list[Record]:
        return [self.judge.turbines[other] for other in neighbours_of(self.record)]

    def history(self, field: str) -> Floats:
        values: Floats = self.record[field][self.cells].astype(np.float64)
        return values

    @cached_property
    def residuals_deg(self) -> Floats:
        """Against the turbine's normal."""
        return self.history("history_residual_deg")

    @cached_property
    def speeds_mps(self) -> Floats:
        return self.history("history_speed_mps")

    @cached_property
    def directions_deg(self) -> Floats:
        return self.history("history_direction_deg")

    def votes_deg(self, other: Record, slots: Integers) -> Floats:
        """Another turbine's corrected directions; NaN where it was no reference."""
        cells = self.cells[slots]
        votes: Floats = other["history_direction_deg"][cells] - other["history_shift_deg"][cells]
        return votes


def neighbours_of(turbine: Record) -> list[int]:
    indices: list[int] = turbine["neighbours"][: turbine["neighbour_count"]].tolist()
    return indices


def set_neighbours(turbine: Record, indices: list[int]) -> None:
    turbine["neighbour_count"] = len(indices)
    turbine["neighbours"][: len(indices)] = indices

"""What a check is made of, and what it says.

For each slot, in time order, the judge calls every check's `prepare` on every turbine, compares the
turbines with their neighbours, and calls every `observe`. Those two are compiled, and keep the
check's `fields`. Where `observe` returns True, the check's `review` runs in Python and returns
findings. A check holds no timer and raises no alert, and never sees samples out of order.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from monitor.engine.results import Evidence, Resolution, Severity
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record

if TYPE_CHECKING:
    from monitor.engine.judge.views import SiteView, TurbineView


class Verdict(enum.Enum):
    GOOD = enum.auto()
    SUSPECT = enum.auto()
    BAD = enum.auto()
    UNKNOWN = enum.auto()


@dataclass(frozen=True)
class Finding:
    # Findings with one key are about one fault of their turbine, whatever its diagnosis.
    key: str
    verdict: Verdict
    kind: str
    onset_us: int = 0
    evidence: Evidence = field(default_factory=dict)
    severity: Severity = "warning"
    # None for the whole site.
    turbine: str | None = None
    # A running count of the slots in which this could be judged. The hold is measured on it.
    slots: int = 0
    # When the present size began, if that is not the onset. A new value makes a new stage.
    stage_us: int | None = None
    # With GOOD, ends the incident at once, for this reason.
    resolution: Resolution | None = None


@dataclass(frozen=True)
class Kind:
    """A diagnosis, with its words and its rules."""

    name: str
    # As in "T01 has recovered from *the offset* that began...".
    noun: str
    # As in "T01 *reads +20° against its neighbours* since...".
    describe: Callable[[Finding], str]
    # As in "...; check *the yaw encoder*."
    advice: Callable[[Finding], str]
    # It resolves after GOOD findings over this many of `Finding.slots`.
    hold_slots: int
    # Whether the evidence told and the evidence found differ enough for an update. A new kind,
    # cause or stage always does, as does turning critical.
    has_changed: Callable[[Evidence, Evidence], bool] = lambda _told, _found: False
    # Its symptoms. They do not fire while it is open, and end if they began under it.
    explains: tuple[str, ...] = ()
    # While it is open, the turbine's direction is neither compared nor learned from.
    spoils_direction: bool = False
    # The operator's `accept` applies to it.
    can_be_accepted: bool = False
    # Whether this turbine can be watched for it at all.
    applies_to: Callable[[TurbineView], bool] = lambda _turbine: True


@dataclass(frozen=True)
class Check:
    name: str
    kinds: tuple[Kind, ...]
    # Compiled, on (site, turbines, index). Called also for a turbine that sent nothing.
    observe: Callable[[Record, Table, int], bool]
    review: Callable[[SiteView, list[TurbineView]], Iterable[Finding]]
    prepare: Callable[[Record, Table, int], None] | None = None
    # Compiled state. All checks' fields share one record, so each can read the others'.
    fields: tuple[Field, ...] = ()
    site_fields: tuple[Field, ...] = ()
    # State for the reviews. Every field needs a default.
    notes: type[Struct] | None = None
    site_notes: type[Struct] | None = None
    # Sets up in a new turbine's record what a default cannot, such as a window.
    start: Callable[[Record], Any] | None = None
    # Sees each finding of another check about a turbine before it is filed, and may change it.
    amend: Callable[[TurbineView, Finding], Finding] | None = None
    # Runs on each turbine whose incidents were reviewed or ended, to bring its fields in line.
    follow_up: Callable[[TurbineView], None] | None = None
    # Takes the turbine's present reading as its normal, and ends the incidents which that settles.
    accept: Callable[[TurbineView], None] | None = None

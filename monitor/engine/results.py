"""What comes out of the engine."""

import enum
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from monitor.engine.samples import Refusal, Table

Severity: TypeAlias = Literal["warning", "critical"]
Resolution: TypeAlias = Literal[
    "recovered",
    "corrected",
    "relearned",
    "accepted",
    "replaced",
    "retired",
    "signal_changed",
    "explained",
    "withdrawn",
]
Evidence: TypeAlias = dict[str, float | int | str]


class Alert(Struct, frozen=True, kw_only=True):
    """A change to an incident. Its JSON encoding is the public alert."""

    id: str
    incident: str
    state: Literal["firing", "updated", "resolved"]
    kind: str
    # The kind that the incident fired with. It names the incident's topic for good.
    first_kind: str
    site: str
    turbine: str | None
    severity: Severity
    time: str
    started_at: str
    summary: str
    evidence: Evidence
    # The two halves of the summary: what was found, and what to do about it.
    finding: str = ""
    advice: str = ""
    # Those that a whole site's incident is about. Empty if it is about them all.
    turbines: tuple[str, ...] = ()
    # The finding without its turbine, date and cost, such as "reads +20° against its neighbours".
    description: str = ""


class Judgement(enum.IntEnum):
    """Whether an accepted sample was scored, or why not."""

    JUDGED = 0
    CALM = 1
    STOPPED = 2
    WARMING_UP = 3
    NO_REFERENCE = 4
    # It came too early or too late to meet its neighbours' samples, and is judged with its slot.
    OUT_OF_STEP = 5


# One accepted sample with both detectors' verdicts. What is not known is NaN.
SCORE = np.dtype(
    [
        ("turbine", "i8"),  # index into Output.turbines
        ("time_us", "i8"),
        ("speed_mps", "f8"),
        ("direction_deg", "f8"),
        ("residual_deg", "f8"),  # against the reference, less the learned offset; signed
        ("von_mises_distance_deg", "f8"),
        ("von_mises_cutoff_deg", "f8"),
        ("kernel_distance_deg", "f8"),
        ("kernel_cutoff_deg", "f8"),
        ("judgement", "i1"),
        ("von_mises_flag", "?"),
        ("kernel_flag", "?"),
    ],
    align=True,
)
_NO_SCORES = np.empty(0, SCORE)


class Refused(NamedTuple):
    turbine: str
    time_us: int
    reason: Refusal
    # The sample's position in the call, or -1 if it came in an earlier call.
    position: int


@dataclass(slots=True)
class Output:
    """The result of one call to a site. A sample may be scored in a later call than its own."""

    turbines: list[str]
    _scores: list[Table] = field(default_factory=list)
    accepted: int = 0
    refused: list[Refused] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)

    def add_scores(self, scores: Table) -> None:
        self._scores.append(scores)

    @property
    def scores(self) -> Table:
        """SCORE rows: the flagged samples, or all samples if the site was asked for that."""
        if len(self._scores) > 1:
            self._scores[:] = [np.concatenate(self._scores)]
        return self._scores[0] if self._scores else _NO_SCORES

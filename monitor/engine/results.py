"""What comes out of the engine."""

import enum
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from msgspec import Struct

from monitor.engine.samples import Refusal, Table

Kind: TypeAlias = Literal["offset", "drift", "stuck", "erratic", "spikes", "speed_bias", "silent"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Severity: TypeAlias = Literal["warning", "critical"]
Evidence: TypeAlias = dict[str, float | int | str]


class Alert(Struct, frozen=True, kw_only=True):
    """A change to an incident. Its JSON encoding is the public alert."""

    id: str
    incident: str
    state: Literal["firing", "updated", "resolved"]
    kind: Kind
    # The kind that the incident fired with. It names the incident's topic for good.
    first_kind: Kind
    site: str
    turbine: str | None
    severity: Severity
    time: str
    started_at: str
    summary: str
    evidence: Evidence


class Judgement(enum.IntEnum):
    """Whether an accepted sample was scored, or why not."""

    JUDGED = 0
    CALM = 1
    STOPPED = 2
    WARMING_UP = 3
    NO_REFERENCE = 4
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


class Refused(NamedTuple):
    turbine: str
    time_us: int
    reason: Refusal
    # The sample's position in the call, or -1 if it came in an earlier call.
    position: int


class OffsetStep(NamedTuple):
    """From this time on, the turbine reads this much too high.

    A step replaces the turbine's earlier steps that have the same or a later time.
    """

    turbine: str
    time_us: int
    offset_deg: float


@dataclass(slots=True)
class Output:
    """The result of one call to a site. A sample may be scored in a later call than its own."""

    turbines: list[str]
    # SCORE rows: the flagged samples, or all samples if the site was asked for that.
    scores: Table
    accepted: int = 0
    refused: list[Refused] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    offsets: list[OffsetStep] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)

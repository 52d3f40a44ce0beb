"""What a check says."""

import enum
from dataclasses import dataclass, field

from monitor.engine.results import Evidence, Kind, Severity


class Verdict(enum.Enum):
    GOOD = enum.auto()
    SUSPECT = enum.auto()
    BAD = enum.auto()
    UNKNOWN = enum.auto()


@dataclass(frozen=True)
class Finding:
    # Findings with one key are about one fault, whatever its diagnosis.
    key: str
    verdict: Verdict
    kind: Kind
    onset_us: int = 0
    evidence: Evidence = field(default_factory=dict)
    severity: Severity = "warning"

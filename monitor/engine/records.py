"""An incident's whole story, folded from its alerts. Its JSON is that of `vanewatch incidents`.

Records are immutable, so they can be handed to another thread. Times are RFC 3339 text. Those of
notes, acknowledgements and pauses are by the monitor's clock, and all others are the samples' own.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from monitor.engine.results import Alert, Evidence, Severity
from monitor.engine.times import to_us

# A fault that comes and goes for months keeps its first stage and its newest ones.
MAX_STAGES = 200
MAX_NOTES = 100

# The resolutions which say that the fault was mended.
REPAIRS = ("recovered", "corrected")

STAGE_START = "stage_started_at"
# The evidence that says how large a fault is, and the least growth that makes it worse.
_SIZES = {
    "offset_deg": 4.0,
    "bias_deg": 6.0,
    "north_error_deg": 4.0,
    "yaw_error_deg": 4.0,
    "vane_error_deg": 4.0,
    "noise_deg": 4.0,
    "spike_share": 0.02,
}
_WORSE_FACTOR = 1.1


class Stage(Struct, frozen=True, kw_only=True):
    """A period with one diagnosis and one size. It lasts until the next, or the incident's end."""

    started_at: str
    # The time of its first alert.
    reported_at: str
    kind: str
    severity: Severity
    summary: str
    evidence: Evidence
    # Those that a whole site's incident is about. Empty if it is about them all.
    turbines: tuple[str, ...] = ()
    # The two halves of the summary.
    finding: str = ""
    advice: str = ""
    description: str = ""
    # The estimated end. The incident's `resolved_at` is the time of the decision.
    ended_at: str | None = None
    # As it was first told. The summary and the evidence are the best present estimate.
    first_summary: str = ""
    first_evidence: Evidence = {}
    first_started_at: str = ""


class Note(Struct, frozen=True, kw_only=True):
    """Something that an operator did about the incident, or the lapse of an acknowledgement."""

    time: str
    # "ack", "ack_lapsed", or the command that paused, resumed or closed it.
    action: str
    text: str = ""


class Ack(Struct, frozen=True, kw_only=True):
    """Someone has the incident in hand."""

    time: str
    note: str
    # The fault as it then was.
    stage: Stage


class Pause(Struct, frozen=True, kw_only=True):
    """Planned work on a turbine or, for None, on a whole site."""

    site: str
    turbine: str | None
    since: str
    until: str
    note: str = ""


class IncidentRecord(Struct, frozen=True, kw_only=True):
    incident: str
    site: str
    turbine: str | None
    # The kind, severity and summary are the last stage's.
    kind: str
    severity: Severity
    started_at: str
    resolved_at: str | None = None
    resolution: str | None = None
    summary: str
    # The time of its newest alert.
    updated_at: str
    stages: tuple[Stage, ...]
    notes: tuple[Note, ...] = ()
    ack: Ack | None = None
    # Of the fault as it last was, before any repair that is being verified.
    cause: str | None = None
    correction_deg: float | None = None
    loss_percent: float | None = None
    # From the onset to the newest alert.
    lost_mwh: float | None = None
    # What its resolved alert says, and what that adds to the last stage's evidence.
    outcome: str = ""
    measured: Evidence = {}
    # What was measured after its repair, in words.
    afterwards: str = ""

    @property
    def is_open(self) -> bool:
        return self.resolved_at is None

    @property
    def evidence(self) -> Evidence:
        """The present size or, once it has ended, the last."""
        return self.stages[-1].evidence

    @property
    def fault(self) -> Stage:
        """The last stage, but for that of a repair that is being verified."""
        faulty = (one for one in reversed(self.stages) if one.evidence.get("repair") != "verifying")
        return next(faulty, self.stages[-1])


def fold(record: IncidentRecord | None, alert: Alert) -> IncidentRecord:
    """The record after one more alert. An incident's earlier alerts may be unknown."""
    resolved = alert.state == "resolved"
    if record is not None and resolved:
        stages = record.stages
    else:
        stages = _with_stage(record.stages if record else (), alert)
    last = stages[-1].evidence
    measured = {name: one for name, one in alert.evidence.items() if last.get(name) != one}
    folded = IncidentRecord(
        incident=alert.incident,
        site=alert.site,
        turbine=alert.turbine,
        kind=stages[-1].kind,
        severity=stages[-1].severity,
        started_at=alert.started_at,
        resolved_at=alert.time if resolved else None,
        resolution=str(alert.evidence["resolution"]) if resolved else None,
        summary=stages[-1].summary,
        updated_at=alert.time,
        stages=(replace(stages[0], started_at=alert.started_at), *stages[1:]),
        notes=record.notes if record else (),
        ack=record.ack if record else None,
        outcome=alert.finding if resolved else "",
        measured=measured,
        afterwards=alert.description if resolved else "",
    )
    return completed(folded)


def completed(record: IncidentRecord) -> IncidentRecord:
    """With the fields that follow from its stages, which an older version did not store."""
    stages, facts = record.stages, record.fault.evidence
    end = record.resolved_at and str(record.measured.get("ended_at", record.resolved_at))
    ends = [*(one.started_at for one in stages[1:]), end and _later(end, stages[-1].started_at)]
    losses = [one.evidence for one in stages] + [record.measured]
    losses_mwh = [float(one["lost_mwh"]) for one in losses if "lost_mwh" in one]
    # While the cause is in doubt, so is the correction. Once it is entered, none is due.
    order = record.evidence if record.is_open else facts
    return replace(
        record,
        stages=tuple(
            stage
            if stage.ended_at == ended_at and stage.first_summary
            else replace(
                stage, ended_at=ended_at, first_summary=stage.first_summary or stage.summary
            )
            for stage, ended_at in zip(stages, ends, strict=True)
        ),
        cause=str(facts["cause"]) if "cause" in facts else None,
        correction_deg=None if "vane_doubt_deg" in order else _number(order, "correction_deg"),
        loss_percent=_number(facts, "loss_percent"),
        # A later stage that costs nothing does not undo what was lost.
        lost_mwh=next(filter(None, reversed(losses_mwh)), 0.0) if losses_mwh else None,
    )


def _number(evidence: Evidence, name: str) -> float | None:
    return float(evidence[name]) if name in evidence else None


def _later(one: str, other: str) -> str:
    return max(one, other, key=moment)


def gather(alerts: Iterable[Alert]) -> list[IncidentRecord]:
    """The incidents that these alerts tell of, in the order of their onsets."""
    records: dict[str, IncidentRecord] = {}
    for alert in alerts:
        records[alert.incident] = fold(records.get(alert.incident), alert)
    return by_onset(records.values())


def by_onset(records: Iterable[IncidentRecord]) -> list[IncidentRecord]:
    return sorted(
        records, key=lambda one: (moment(one.started_at), one.site, one.turbine or "", one.incident)
    )


def with_note(record: IncidentRecord, note: Note) -> IncidentRecord:
    return replace(record, notes=(*record.notes, note)[-MAX_NOTES:])


def lasts_into(record: IncidentRecord, time_us: int | None) -> bool:
    """Whether it was still open at this time or later. None is the beginning of time."""
    return time_us is None or not record.resolved_at or to_us(moment(record.resolved_at)) >= time_us


def is_worse(now: Stage, before: Stage) -> bool:
    """Whether someone who knows of `before` must hear of `now`: graver, larger or another fault."""
    if now.kind != before.kind or (before.severity, now.severity) == ("warning", "critical"):
        return True
    for name, least in _SIZES.items():
        if name in now.evidence and name in before.evidence:
            size, size_before = abs(float(now.evidence[name])), abs(float(before.evidence[name]))
            if name == "offset_deg":
                # One that comes and goes is no worse for coming back.
                size_before = max(size_before, abs(float(before.evidence.get("peak_deg", 0))))
            if size >= max(size_before + least, size_before * _WORSE_FACTOR):
                return True
    return False


def moment(time: str) -> datetime:
    """Times with and without fractions of a second do not sort as text."""
    return datetime.fromisoformat(time)


def shows_fault(evidence: Evidence) -> bool:
    """False between the episodes of a fault that comes and goes, and while it seems mended."""
    return bool(evidence.get("present", True)) and evidence.get("repair") != "verifying"


def place_stage(starts: Sequence[str], before: Alert | Stage, alert: Alert) -> tuple[int, str]:
    """How many of the stages with these starts stay before the alert's own, and when that starts.

    An alert begins a stage if its kind or its `stage_started_at` is new, or else refines the last.
    """
    start = str(alert.evidence.get(STAGE_START, alert.started_at))
    if alert.kind != before.kind:
        # A new diagnosis of the same period counts from when it was made.
        return len(starts), start if moment(start) > moment(starts[-1]) else alert.time
    if alert.evidence.get(STAGE_START) == before.evidence.get(STAGE_START):
        return len(starts) - 1, starts[-1]
    # A start that was dated back takes the place of the stages that it covers.
    return sum(moment(one) < moment(start) for one in starts), start


def _with_stage(stages: tuple[Stage, ...], alert: Alert) -> tuple[Stage, ...]:
    evidence = {name: value for name, value in alert.evidence.items() if name != "resolution"}
    told_start = str(alert.evidence.get(STAGE_START, alert.started_at))
    starts = [one.started_at for one in stages]
    kept, start = place_stage(starts, stages[-1], alert) if stages else (0, told_start)
    stage = Stage(
        started_at=start,
        reported_at=alert.time,
        kind=alert.kind,
        severity=alert.severity,
        summary=alert.summary,
        evidence=evidence,
        turbines=alert.turbines,
        finding=alert.finding,
        advice=alert.advice,
        description=alert.description,
        first_summary=alert.summary,
        first_evidence=evidence,
        first_started_at=told_start,
    )
    if kept < len(stages):
        stages, stage = stages[:kept], _first_told_as(stage, stages[kept])
    return (*stages[:1], *stages[1:][2 - MAX_STAGES :], stage)


def _first_told_as(stage: Stage, told: Stage) -> Stage:
    return replace(
        stage,
        reported_at=told.reported_at,
        first_summary=told.first_summary or told.summary,
        first_evidence=told.first_evidence or told.evidence,
        first_started_at=told.first_started_at or told.started_at,
    )

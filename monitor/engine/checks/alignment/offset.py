"""The present state of a turbine's offsets and drifts."""

from monitor.circular.core import angles
from monitor.engine.checks.alignment.subject import Displacement, Subject
from monitor.engine.checks.check import Finding, Verdict
from monitor.engine.results import Evidence

_CRITICAL_DEG = 30.0
_REPAIRED_DEG = 4.0
# After a step, what is left is measured for this long before it is called an offset.
_SETTLING_SLOTS = 72
_UNSETTLED_DEG = 12.0


def check(subject: Subject) -> list[Finding]:
    """One finding for each displacement, oldest first."""
    displacements = subject.notes.displacements
    shift_deg = float(subject.record["shift_deg"])
    findings = [_check(subject, displacement, shift_deg) for displacement in displacements]
    for index, finding in enumerate(findings):
        if finding.verdict is Verdict.GOOD:
            # Back at an earlier level, all that came after it is repaired as well.
            findings[index:] = [
                Finding(one.key, Verdict.GOOD, "offset") for one in findings[index:]
            ]
            break
        if index + 1 < len(findings):
            findings[index] = Finding(finding.key, Verdict.SUSPECT, "offset")
    return findings


def _check(subject: Subject, displacement: Displacement, shift_deg: float) -> Finding:
    size_deg = angles.difference(shift_deg, displacement.base_deg)
    kind = "drift" if displacement.rate_deg_per_day else "offset"
    if abs(size_deg) < min(_REPAIRED_DEG, displacement.peak_deg / 2):
        return Finding(displacement.key, Verdict.GOOD, kind)
    shrunk = abs(size_deg) < min(_UNSETTLED_DEG, displacement.peak_deg / 2)
    if shrunk and subject.record["shift_slots"] < _SETTLING_SLOTS:
        return Finding(displacement.key, Verdict.SUSPECT, kind)

    evidence: Evidence = {"offset_deg": round(shift_deg, 1)}
    if displacement.base_deg:
        evidence["change_deg"] = round(size_deg, 1)
    if displacement.rate_deg_per_day:
        evidence["rate_deg_per_day"] = round(displacement.rate_deg_per_day, 2)
    return Finding(
        displacement.key,
        Verdict.BAD,
        kind,
        displacement.onset_us,
        evidence,
        "critical" if abs(shift_deg) >= _CRITICAL_DEG else "warning",
    )

"""A turbine that points elsewhere than its neighbours: `offset`, `drift` and `speed_bias`."""

from collections.abc import Iterator

from monitor.circular.core import angles
from monitor.engine.checks.alignment import levels, review, speed_bias, windows
from monitor.engine.checks.alignment.subject import Notes, Subject
from monitor.engine.checks.check import Check, Finding, Kind
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence, OffsetStep, Resolution
from monitor.engine.samples import Signal
from monitor.engine.times import HOUR_SLOTS

__all__ = ["CHECK", "Notes", "accept"]


def _review(_site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    for subject in map(Subject, due):
        yield from review.review(subject, subject.judge.offsets)
        record, notes = subject.record, subject.notes
        record["drifting"] = any(one.rate_deg_per_day for one in notes.displacements)
        record["biased"] = record["displaced"] or bool(subject.incident(speed_bias.KEY))


def accept(turbine: TurbineView, reason: Resolution = "accepted") -> None:
    subject = Subject(turbine)
    if subject.notes.displacements:
        for displacement in subject.notes.displacements:
            subject.resolve(displacement.key, reason)
        levels.take_as_normal(subject)
        subject.add_offsets([OffsetStep(subject.name, subject.now_us, 0.0)])


def _finish(turbine: TurbineView) -> None:
    subject = Subject(turbine)
    if subject.notes.displacements:
        subject.add_offsets(levels.table_rows(subject, final=True))


def _has_moved(name: str, least_deg: float, told: Evidence, found: Evidence) -> bool:
    told_deg = float(told[name])
    return angles.distance(float(found[name]), told_deg) >= max(least_deg, 0.1 * abs(told_deg))


def _reads(finding: Finding) -> str:
    return f"reads {finding.evidence['offset_deg']:+.0f}° against its neighbours"


def _describe_speed_bias(finding: Finding) -> str:
    found = finding.evidence
    side = "below" if "below_mps" in found else "above"
    band = f"{side} {found[f'{side}_mps']:g} m/s"
    return f"has read {found['bias_deg']:+.0f}° against its neighbours, only {band},"


def _has_neighbours(turbine: TurbineView) -> bool:
    return turbine.signal < Signal.VANE and not turbine.record["alone"]


CHECK = Check(
    name="alignment",
    kinds=(
        Kind(
            "offset",
            "the offset",
            lambda finding: f"{_reads(finding)}, with an offset",
            lambda _: "the north calibration, the yaw encoder and the vane's mounting",
            hold_slots=3 * HOUR_SLOTS,
            has_changed=lambda told, found: _has_moved("offset_deg", 4.0, told, found),
            can_be_accepted=True,
            applies_to=_has_neighbours,
        ),
        Kind(
            "drift",
            "the drift",
            lambda one: f"{_reads(one)}, drifting {one.evidence['rate_deg_per_day']:+.2f}° a day",
            lambda _: "the yaw encoder for slip and the vane for a loose mounting",
            hold_slots=6 * HOUR_SLOTS,
            has_changed=lambda told, found: _has_moved("offset_deg", 4.0, told, found),
            can_be_accepted=True,
            applies_to=_has_neighbours,
        ),
        Kind(
            "speed_bias",
            "the speed bias",
            _describe_speed_bias,
            lambda _: "the vane for a stiff bearing or a bent fin",
            hold_slots=12 * HOUR_SLOTS,
            has_changed=lambda told, found: _has_moved("bias_deg", 6.0, told, found),
            applies_to=lambda one: _has_neighbours(one) and one.signal is Signal.DIRECTION,
        ),
    ),
    fields=windows.FIELDS,
    notes=Notes,
    start=windows.reset_windows,
    observe=windows.observe,
    review=_review,
    accept=accept,
    finish=_finish,
)

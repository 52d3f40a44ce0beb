"""`north`: a turbine that reads beyond the tolerance from true north."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from monitor.engine.checks import alignment
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.checks.north import gather, knowledge, sources
from monitor.engine.checks.north.estimate import Estimate, signed
from monitor.engine.checks.north.knowledge import SiteNotes
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence
from monitor.engine.times import to_us

KEY = "north"
_DISPLACEMENTS = ("offset", "drift")
# A told error is told again once it is this far out.
_NEWS_DEG = 5.0
# While its neighbours say this much more of a turbine than its offset does, it is still moving.
_RESTLESS_DEG = 5.0


def _review(site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    record = site.record
    is_new_layout = record["north_layout_digest"] != record["layout_digest"]
    if is_new_layout:
        sources.take_layout(site)
    if not site.turbines["north_placed"].all():
        sources.mark_true_sensors(site)
        if not (site.turbines["compared_slots"] >= gather.FRAMED_SLOTS).any():
            sources.forget_frame(site)
    if is_new_layout or record["slot"] >= record["north_due_slot"]:
        sources.ask(site, is_new_layout)
        by_name = sorted(range(len(site.names)), key=site.names.__getitem__)
        due = [site.turbine(index) for index in by_name]
    for turbine, error in zip(due, knowledge.errors(site, [one.index for one in due]), strict=True):
        if error.known:
            yield from _judge(turbine, error)
        elif is_new_layout:
            turbine.resolve(KEY, "withdrawn")


def _judge(turbine: TurbineView, error: Estimate) -> Iterator[Finding]:
    """An incident opens and ends half an uncertainty to either side of the tolerance."""
    record, told = turbine.record, turbine.incident(KEY)
    is_settled = record["north_settled_slots"] >= gather.SETTLED_SLOTS
    if not is_settled or abs(record["north_unrest_deg"]) > _RESTLESS_DEG:
        return
    tolerance_deg, size_deg = turbine.settings.north_tolerance_deg, abs(error.error_deg)
    margin_deg, shift_deg = error.uncertainty_deg / 2, float(record["shift_deg"])
    is_beyond = size_deg > tolerance_deg + margin_deg
    normal_deg = abs(signed(error.error_deg - shift_deg))
    is_mended = not is_beyond and normal_deg > max(tolerance_deg, size_deg + margin_deg)
    if is_mended and not record["drifting"]:
        alignment.accept(turbine, "corrected")
        yield _corrected(turbine, error)
    elif told is None:
        # An open offset already tells of a turbine that has left its normal.
        if is_beyond and not shift_deg:
            record["north_told_us"] = turbine.now_us
            yield turbine.finding(KEY, Verdict.BAD, KEY, _since_us(turbine), _evidence(error))
    elif size_deg < max(tolerance_deg - margin_deg, tolerance_deg / 2):
        yield _corrected(turbine, error)
    elif _has_changed(told.evidence, _evidence(error)):
        # A step or a turn since it fired begins a new stage. Otherwise it is only better measured.
        since_us = _since_us(turbine)
        stage_us = since_us if since_us > record["north_told_us"] else None
        evidence = _evidence(error)
        yield turbine.finding(KEY, Verdict.BAD, KEY, turbine.now_us, evidence, stage_us=stage_us)


def _since_us(turbine: TurbineView) -> int:
    """Since when it has had its present error, as far as the evidence goes back."""
    found, step_us = turbine.site.notes_of(SiteNotes), int(turbine.record["north_step_us"])
    for incident in turbine.judge.incidents.of(turbine.name).values():
        # An open offset knows when the step was, and not only when it was noticed.
        if (alert := incident.alert).kind == "offset" and turbine.record["shift_deg"]:
            began = str(alert.evidence.get("stage_started_at", alert.started_at))
            step_us = to_us(datetime.fromisoformat(began))
    lone = found.lone.get(turbine.name)
    return max(lone[1] if lone else found.since_us, step_us)


def _corrected(turbine: TurbineView, error: Estimate) -> Finding:
    finding = turbine.finding(KEY, Verdict.GOOD, KEY, evidence=_evidence(error))
    return replace(finding, resolution="corrected")


def _evidence(error: Estimate) -> Evidence:
    return {
        "north_error_deg": round(error.error_deg, 1),
        "uncertainty_deg": round(error.uncertainty_deg, 1),
        "source": error.source,
        "correction_deg": round(-error.error_deg, 1),
    }


def _has_changed(told: Evidence, found: Evidence) -> bool:
    moved_deg = float(found["north_error_deg"]) - float(told["north_error_deg"])
    return bool(abs(signed(moved_deg)) >= _NEWS_DEG)


def _describe(finding: Finding) -> str:
    found = finding.evidence
    return (
        f"has read {found['north_error_deg']:+.0f}° from true north "
        f"(±{found['uncertainty_deg']:.0f}°, by the {found['source']})"
    )


def _amend(turbine: TurbineView, finding: Finding) -> Finding:
    is_blamed = finding.kind in _DISPLACEMENTS and finding.verdict is Verdict.BAD
    if is_blamed and turbine.place.true_north:
        # It is the others that have turned, and `north` will say so.
        return replace(finding, verdict=Verdict.SUSPECT)
    return finding


CHECK = Check(
    name="north",
    kinds=(
        Kind(
            "north",
            "the error",
            _describe,
            lambda one: f"its north calibration, and add {one.evidence['correction_deg']:+.0f}°",
            hold_slots=0,
            has_changed=_has_changed,
        ),
    ),
    fields=gather.FIELDS,
    site_fields=gather.SITE_FIELDS,
    site_notes=SiteNotes,
    observe=gather.observe,
    review=_review,
    amend=_amend,
)

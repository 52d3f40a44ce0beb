"""`north`: a turbine that reads beyond the tolerance from true north."""

from collections.abc import Iterator
from dataclasses import replace

from monitor.engine.checks import alignment
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.checks.north import gather, knowledge, sources
from monitor.engine.checks.north.estimate import Estimate, signed
from monitor.engine.checks.north.knowledge import SiteNotes
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence

KEY = "north"
_DISPLACEMENTS = ("offset", "drift")
# A told error is told again once it is this far out.
_NEWS_DEG = 5.0
# While its neighbours say this much more of a turbine than its offset does, it is still moving.
_RESTLESS_DEG = 5.0


def _review(site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    record = site.record
    new_layout = record["north_layout_digest"] != record["layout_digest"]
    if new_layout:
        sources.take_layout(site)
    if not site.turbines["north_placed"].all():
        sources.mark_true_sensors(site)
    if new_layout or record["slot"] >= record["north_due_slot"]:
        sources.ask(site)
        if new_layout and site.notes_of(SiteNotes).last_fit.known:
            # Sums that are already there need no second look, so no incident has to lapse.
            site.notes_of(SiteNotes).by_wakes = site.notes_of(SiteNotes).last_fit
        due = [
            site.turbine(at) for at in sorted(range(len(site.names)), key=site.names.__getitem__)
        ]
    errors = knowledge.errors(site)
    for turbine in due:
        error = errors[turbine.index]
        if not error.known:
            if new_layout:
                turbine.resolve(KEY, "withdrawn")
        elif finding := _judge(turbine, error):
            yield finding


def _judge(turbine: TurbineView, error: Estimate) -> Finding | None:
    """An incident opens and ends half an uncertainty to either side of the tolerance."""
    record, told = turbine.record, turbine.incident(KEY)
    tolerance_deg, size_deg = turbine.settings.north_tolerance_deg, abs(error.error_deg)
    margin_deg, shift_deg = error.uncertainty_deg / 2, float(record["shift_deg"])
    is_settled = record["north_settled_slots"] >= gather.SETTLED_SLOTS
    if not is_settled or abs(record["north_unrest_deg"]) > _RESTLESS_DEG:
        return None
    is_beyond = size_deg > tolerance_deg + margin_deg
    normal_deg = abs(signed(error.error_deg - shift_deg))
    is_mended = not is_beyond and normal_deg > max(tolerance_deg, size_deg + margin_deg)
    if is_mended and not record["drifting"]:
        alignment.accept(turbine, "corrected")
        return _corrected(turbine, error)
    if told is None:
        # An open offset already tells of a turbine that has left its normal.
        if not is_beyond or shift_deg:
            return None
        record["north_stage_us"] = 0
    elif size_deg < max(tolerance_deg - margin_deg, tolerance_deg / 2):
        return _corrected(turbine, error)

    found = turbine.site.notes_of(SiteNotes)
    since_us = found.lone[turbine.name][1] if turbine.name in found.lone else found.since_us
    since_us = max(since_us, int(record["north_step_us"]))
    evidence = _evidence(error)
    if told and _has_changed(told.evidence, evidence):
        if since_us > max(record["north_stage_us"], record["north_told_us"]):
            record["north_stage_us"] = since_us
    elif not told:
        record["north_told_us"] = turbine.now_us
    stage_us = int(record["north_stage_us"]) or None
    onset_us = turbine.now_us if told else since_us
    return turbine.finding(KEY, Verdict.BAD, "north", onset_us, evidence, stage_us=stage_us)


def _corrected(turbine: TurbineView, error: Estimate) -> Finding:
    finding = turbine.finding(KEY, Verdict.GOOD, "north", evidence=_evidence(error))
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
    if finding.kind not in _DISPLACEMENTS or finding.verdict is not Verdict.BAD:
        return finding
    if turbine.place.true_north:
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

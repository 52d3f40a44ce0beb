"""A signal that stays where it is while the wind blows."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine import throws
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.checks.stuck import link, parts
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.limits import STILL_DEG
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, SLOT_US

KEY = "stuck"

# Slots at rest after which a fine signal is no longer compared, and after which any is reviewed.
_DOUBT_SLOTS, _STILL_SLOTS = 3, 9
_FINE_SLOTS = 14
# A controller holds the mean vane angle near zero, so that signal is stiller than the wind.
_VANE_SLOTS = 24
_SLOTS_PER_COARSE_DEG = 18
# For a signal that has never moved, at a site that gives no hint of its resolution.
_NEVER_MOVED_SLOTS = 72
_CONTRADICTED_SLOTS = 6


class Notes(Struct):
    stuck_since_us: int = 0


@compiled
def _prepare(site: Record, turbines: Table, index: int) -> None:
    turbine = turbines[index]
    if turbine.samples or turbine.operating:
        near = angles.distance(turbine.direction_deg, turbine.still_at_deg) <= STILL_DEG
        moved = not math.isnan(turbine.direction_deg) and (turbine.swayed or not near)
        if moved:
            if not turbine.stuck:
                longest = max(turbine.longest_still_slots, turbine.still_slots)
                turbine.longest_still_slots = longest * (1 - 1 / (60 * DAY_SLOTS))
            turbine.still_at_deg, turbine.still_since_us = turbine.direction_deg, turbine.sent_us
            turbine.still_slots = turbine.contradicted_slots = 0
            turbine.still_reference_deg = math.nan
        elif turbine.signal != Signal.NONE.value:
            turbine.still_slots += turbine.operating
        link.follow(site, turbine, moved)
    fine = throws.resolution_deg(turbine) <= throws.FINE_DEG
    turbine.doubted |= fine and turbine.still_slots >= _DOUBT_SLOTS
    turbine.doubted |= parts.are_doubted(turbine)


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if turbine.votes >= MIN_NEIGHBOURS:
        # Count the slots in which the wind has turned well away from a signal that has not moved.
        if turbine.still_slots and math.isnan(turbine.still_reference_deg):
            turbine.still_reference_deg = turbine.reference_deg
        turn_deg = angles.distance(turbine.reference_deg, turbine.still_reference_deg)
        # A turn towards the signal does not count. A fine one at rest has no residual.
        limit_deg = 10.0 + 2.0 * throws.resolution_deg(turbine)
        near = angles.distance(turbine.residual_deg, turbine.shift_deg) <= limit_deg
        turbine.contradicted_slots += turn_deg > limit_deg and not near
    if turbine.samples and turbine.frozen_slots:
        link.weigh(site, turbines, index)
    parts.follow(site, turbine)
    resting = turbine.still_slots >= _STILL_SLOTS or turbine.vane_stuck or turbine.nacelle_stuck
    faulty = (resting and turbine.operating) or (turbine.frozen_weight >= 1 and turbine.samples)
    if (faulty and turbine.stuck and turbine.stuck_again) or turbine.iced:
        # There is no hurry to say it again.
        return bool(faulty and site.slot % HOUR_SLOTS < turbine.span_slots)
    return bool(faulty or (turbine.stuck and turbine.operating))


def _review(site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    yield _check_site(site)
    for turbine in due:
        record, notes = turbine.record, turbine.notes_of(Notes)
        finding = _check(turbine, notes.stuck_since_us if record["stuck"] else None)
        if finding.evidence and finding.onset_us != notes.stuck_since_us:
            notes.stuck_since_us = finding.onset_us
            # What it read while stuck is no evidence of an offset, its own or a neighbour's.
            cells = turbine.cells[turbine.times_us >= finding.onset_us]
            record["history_direction_deg"][cells] = record["history_residual_deg"][cells] = np.nan
        record["stuck_again"] = finding.verdict is Verdict.BAD
        yield finding


def _check_site(site: SiteView) -> Finding:
    """A gateway that has frozen is one fault, however many turbines lie behind it."""
    heard = site.turbines["heard_slot"] >= site.record["slot"] - HOUR_SLOTS
    weights = site.turbines["frozen_weight"][heard]
    if len(weights) < 2 or weights.min() < 0.5 or weights.max() < 1:
        return site.finding(KEY, Verdict.GOOD, "stuck")
    onset_us = int(site.turbines["frozen_since"][heard].max()) * SLOT_US
    still_h = round((site.now_us - onset_us) / SLOT_US / HOUR_SLOTS, 1)
    evidence: Evidence = {"cause": "link", "still_h": still_h}
    return site.finding(KEY, Verdict.BAD, "stuck", onset_us, evidence, "critical")


def _check(turbine: TurbineView, open_since_us: int | None) -> Finding:
    record = turbine.record
    still_slots, onset_us = int(record["still_slots"]), int(record["still_since_us"])
    resolution_deg = _resolution_deg(turbine)
    coarse = resolution_deg is not None and resolution_deg > throws.FINE_DEG
    frozen_slots = int(record["frozen_slots"])

    repeats = record["frozen_weight"] >= 1
    contradicted = (
        record["contradicted_slots"] >= _CONTRADICTED_SLOTS and still_slots >= _STILL_SLOTS
    )
    # With every tag constant, wait the moment longer that it takes to blame the link.
    contradicted &= frozen_slots < still_slots - 1
    unmoved = open_since_us is not None and onset_us <= open_since_us
    still = contradicted or unmoved or still_slots >= _patience_slots(turbine, resolution_deg)
    # A sensor that has only been in calm air may never have given a direction.
    has_direction = not np.isnan(record["still_at_deg"])
    # A vane that stopped together with its cup waits for the word on the link.
    still &= not 0 < still_slots - 1 <= frozen_slots or open_since_us is not None or coarse
    if not repeats and (part := parts.convicted(record, turbine.now_us)):
        return turbine.finding(KEY, Verdict.BAD, "stuck", *part, "critical")
    if repeats or (still and has_direction):
        evidence: Evidence = {
            "cause": "link" if repeats else turbine.signal.name.lower(),
            "direction_deg": round(float(record["still_at_deg"]), 1) % 360,
            "still_h": round(max(still_slots, frozen_slots) / HOUR_SLOTS, 1),
        }
        if not has_direction:
            del evidence["direction_deg"]
        return turbine.finding(
            KEY, Verdict.BAD, "stuck", onset_us or turbine.now_us, evidence, "critical"
        )
    return turbine.finding(
        KEY, Verdict.GOOD if coarse or still_slots < 3 else Verdict.SUSPECT, "stuck"
    )


def _resolution_deg(turbine: TurbineView) -> float | None:
    record, turbines = turbine.record, turbine.judge.turbines
    if record["resolution_deg"] or turbine.signal is Signal.NACELLE:
        return throws.resolution_deg(record)
    alike_deg = turbines["resolution_deg"][turbines["signal"] == record["signal"]]
    return float(alike_deg.max()) or None


def _patience_slots(turbine: TurbineView, resolution_deg: float | None) -> float:
    """How long the signal may rest when the neighbours do not contradict it."""
    slots: float = _VANE_SLOTS if turbine.signal is Signal.VANE else _FINE_SLOTS
    if resolution_deg is None:
        slots = _NEVER_MOVED_SLOTS
    elif resolution_deg > throws.FINE_DEG:
        slots = _SLOTS_PER_COARSE_DEG * resolution_deg
    elif resolution_deg > STILL_DEG:
        slots += 3
    return max(slots, 1.5 * float(turbine.record["longest_still_slots"]))


def _amend(turbine: TurbineView, finding: Finding) -> Finding:
    """A speed that has stopped together with the direction is the link's fault."""
    told = turbine.incident(KEY) or turbine.site.incident(KEY)
    shared = turbine.record["frozen_slots"] >= _DOUBT_SLOTS or (
        told and told.evidence["cause"] == "link"
    )
    if shared and finding.kind == "anemometer" and finding.verdict is Verdict.BAD:
        return dataclasses.replace(finding, verdict=Verdict.UNKNOWN)
    return finding


def _follow_up(turbine: TurbineView) -> None:
    turbine.record["stuck"] = bool(turbine.incident(KEY) or turbine.site.incident(KEY))


def _describe(finding: Finding) -> str:
    if finding.evidence["cause"] == "link":
        return "has sent the same speed and direction under fresh times"
    part = {"vane": "its vane angle", "nacelle": "its nacelle position"}
    if name := part.get(str(finding.evidence["cause"])):
        return f"has had {name} stuck at {finding.evidence['direction_deg']:.0f}° in moving wind"
    return f"has been stuck at {finding.evidence['direction_deg']:.0f}° in moving wind"


def _advice(finding: Finding) -> str:
    return {
        "link": "the data link, which is repeating old values",
        "nacelle": "the yaw drive and the yaw encoder",
    }.get(str(finding.evidence["cause"]), "the vane for ice or a seized bearing, and its cable")


CHECK = Check(
    name="stuck",
    kinds=(
        Kind(
            "stuck",
            "the stuck signal",
            _describe,
            _advice,
            hold_slots=HOUR_SLOTS,
            # A site's frozen gateway takes over the incidents of its turbines.
            explains=("stuck", "unwatched"),
            spoils_direction=True,
            applies_to=lambda turbine: turbine.signal is not Signal.NONE,
        ),
    ),
    fields=(
        Field("still_at_deg", "f8", math.nan),
        Field("still_since_us", "i8"),
        Field("still_slots", "i8"),
        Field("longest_still_slots", "f8"),
        # Where the wind was when the signal came to rest, and for how long it has been elsewhere.
        Field("still_reference_deg", "f8", math.nan),
        Field("contradicted_slots", "i8"),
        *link.FIELDS,
        *parts.FIELDS,
        Field("stuck", "?"),
        # Whether the last review found it so too.
        Field("stuck_again", "?"),
    ),
    notes=Notes,
    prepare=_prepare,
    observe=_observe,
    review=_review,
    amend=_amend,
    follow_up=_follow_up,
)

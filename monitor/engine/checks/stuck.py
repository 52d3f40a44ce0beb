"""A signal that stays where it is while the wind blows."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine import throws
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.limits import STILL_DEG
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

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
# Coarse sensors can all rest for a while together.
_COARSE_FROZEN_SLOTS = 36


class Notes(Struct):
    stuck_since_us: int = 0


@compiled
def _prepare(_site: Record, turbines: Table, index: int) -> None:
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
        gusted = turbine.gusted or turbine.speed_mps != turbine.still_speed_mps
        # A still anemometer in calm air is healthy.
        lively = moved or gusted or turbine.speed_mps < 1.0 or turbine.signal == Signal.NONE.value
        turbine.frozen_slots = 0 if lively else turbine.frozen_slots + 1
        turbine.still_speed_mps = turbine.speed_mps
    fine = throws.resolution_deg(turbine) <= throws.FINE_DEG
    turbine.doubted |= fine and turbine.still_slots >= _DOUBT_SLOTS


@compiled
def _observe(_site: Record, turbines: Table, index: int) -> bool:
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
    resting = turbine.stuck or max(turbine.still_slots, turbine.frozen_slots) >= _STILL_SLOTS
    return bool(resting and (turbine.operating or (turbine.frozen_slots and turbine.samples)))


def _review(_site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    for turbine in due:
        record, notes = turbine.record, turbine.notes_of(Notes)
        finding = _check(turbine, notes.stuck_since_us if record["stuck"] else None)
        if finding.evidence and finding.onset_us != notes.stuck_since_us:
            notes.stuck_since_us = finding.onset_us
            # What it read while stuck is no evidence of an offset, its own or a neighbour's.
            cells = turbine.cells[turbine.times_us >= finding.onset_us]
            record["history_direction_deg"][cells] = record["history_residual_deg"][cells] = np.nan
        yield finding


def _check(turbine: TurbineView, open_since_us: int | None) -> Finding:
    record = turbine.record
    still_slots, onset_us = int(record["still_slots"]), int(record["still_since_us"])
    resolution_deg = _resolution_deg(turbine)
    coarse = resolution_deg is not None and resolution_deg > throws.FINE_DEG
    frozen_slots = int(record["frozen_slots"])

    link = frozen_slots >= (_COARSE_FROZEN_SLOTS if coarse else _FINE_SLOTS) - 1
    contradicted = (
        record["contradicted_slots"] >= _CONTRADICTED_SLOTS and still_slots >= _STILL_SLOTS
    )
    # With every tag constant, wait the moment longer that it takes to blame the link.
    contradicted &= frozen_slots < still_slots - 1
    unmoved = open_since_us is not None and onset_us <= open_since_us
    still = contradicted or unmoved or still_slots >= _patience_slots(turbine, resolution_deg)
    # A sensor that has only been in calm air may never have given a direction.
    has_direction = not np.isnan(record["still_at_deg"])
    if link or (still and has_direction):
        evidence: Evidence = {
            "cause": "link" if link else turbine.signal.name.lower(),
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


def _follow_up(turbine: TurbineView) -> None:
    turbine.record["stuck"] = bool(turbine.incident(KEY))


def _describe(finding: Finding) -> str:
    if finding.evidence["cause"] == "link":
        return "has sent the same speed and direction under fresh times"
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
            spoils_direction=True,
            applies_to=lambda turbine: turbine.signal is not Signal.NONE,
        ),
    ),
    fields=(
        Field("still_at_deg", "f8", math.nan),
        Field("still_speed_mps", "f8", math.nan),
        Field("still_since_us", "i8"),
        Field("still_slots", "i8"),
        Field("longest_still_slots", "f8"),
        # Where the wind was when the signal came to rest, and for how long it has been elsewhere.
        Field("still_reference_deg", "f8", math.nan),
        Field("contradicted_slots", "i8"),
        # Slots in which the speed has not changed either.
        Field("frozen_slots", "i8"),
        Field("stuck", "?"),
    ),
    notes=Notes,
    prepare=_prepare,
    observe=_observe,
    review=_review,
    follow_up=_follow_up,
)

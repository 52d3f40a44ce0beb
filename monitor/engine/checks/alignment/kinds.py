"""The words and rules of `offset`, `drift` and `speed_bias`."""

from monitor.circular.core import angles
from monitor.engine.checks import offset_cause
from monitor.engine.checks.check import Finding, Kind
from monitor.engine.judge.views import TurbineView
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal
from monitor.engine.times import HOUR_SLOTS

_FOLLOWS = {"cable_twist": "the cable's twist", "yaw_travel": "the yaw travel"}


def _describe_offset(finding: Finding) -> str:
    found = finding.evidence
    follows = f", which follows {_FOLLOWS[str(found['follows'])]}," if "follows" in found else ""
    if not found.get("present", 1):
        past = f"{found['episodes']} episodes of an offset{follows or ','}"
        return f"has had {past} the last of {found['peak_deg']:.0f}°, and has read right"
    if finding.kind == "drift":
        what = f"drifting {found['rate_deg_per_day']:+.2f}° a day"
    elif "episodes" in found:
        what = f"in episode {found['episodes']} of an offset that comes and goes"
    else:
        what = "with an offset"
    return f"reads {found['offset_deg']:+.0f}° against its neighbours, {what}{follows}"


def _advise_on_offset(finding: Finding) -> str:
    if finding.evidence.get("follows") == "cable_twist":
        return "the yaw encoder's gear, and the twist counter and its reference switch"
    if finding.evidence.get("follows") == "yaw_travel":
        return "the yaw encoder's coupling for slip, and its gear ratio"
    if finding.kind == "drift":
        return "the yaw encoder for slip and the vane for a loose mounting"
    return offset_cause.advice(finding)


def _describe_speed_bias(finding: Finding) -> str:
    found = finding.evidence
    side = "below" if "below_mps" in found else "above"
    band = f"{side} {found[f'{side}_mps']:g} m/s"
    return f"has read {found['bias_deg']:+.0f}° against its neighbours, only {band},"


def _has_moved(told: Evidence, found: Evidence, name: str, least_deg: float) -> bool:
    told_deg = float(told[name])
    return angles.distance(float(found[name]), told_deg) >= max(least_deg, 0.1 * abs(told_deg))


def _offset_has_changed(told: Evidence, found: Evidence) -> bool:
    return told.get("follows") != found.get("follows") or _has_moved(told, found, "offset_deg", 4.0)


def _has_neighbours(turbine: TurbineView) -> bool:
    record = turbine.record
    return turbine.signal < Signal.VANE and not (record["alone"] or record["foreign"])


KINDS = (
    *(
        Kind(
            name,
            noun=f"the {name}",
            describe=_describe_offset,
            advice=_advise_on_offset,
            # The hold is the time for which what is left is measured; see offset.hold_slots.
            hold_slots=0,
            has_changed=_offset_has_changed,
            can_be_accepted=True,
            applies_to=_has_neighbours,
        )
        for name in ("offset", "drift")
    ),
    Kind(
        "speed_bias",
        noun="the speed bias",
        describe=_describe_speed_bias,
        advice=lambda _: "the vane for a stiff bearing or a bent fin",
        hold_slots=12 * HOUR_SLOTS,
        has_changed=lambda told, found: _has_moved(told, found, "bias_deg", 6.0),
        applies_to=lambda one: _has_neighbours(one) and one.signal is Signal.DIRECTION,
    ),
)

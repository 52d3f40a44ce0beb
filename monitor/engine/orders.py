"""The one order that mends how a turbine points, from the facts in an alert's evidence."""

from monitor.engine.results import Evidence

# The kinds whose evidence holds the turbine's whole order. The newest alert has the last word.
ORDERING_KINDS = ("offset", "drift", "north", "misalignment")
# A crew enters the angle that was last told, so it is told again once it is this far out.
_NEWS_DEG = 4.0
_ANGLES = ("vane_error_deg", "correction_deg", "vane_doubt_deg")

_FAILED_REPAIRS = {
    "wrong_sign": "the last correction seems to have had the wrong sign",
    "wrong_part": "the repair changed the north setting and did not reach the vane",
    "incomplete": "the repair has left a part of the error",
}
_INSPECTIONS = {
    "encoder": "check the yaw encoder",
    "drift": "check the yaw encoder for slip and the vane for a loose mounting",
    "cable_twist": "check the yaw encoder's gear, and the twist counter and its reference switch",
    "yaw_travel": "check the yaw encoder's coupling for slip, and its gear ratio",
}


def steps(facts: Evidence) -> list[str]:
    """What to do, in order. Empty while there is nothing to do."""
    if facts.get("repair") == "verifying":
        return []
    vane_deg = float(facts.get("vane_error_deg", 0))
    inspections = [_INSPECTIONS[str(facts["inspect"])]] if "inspect" in facts else []
    if "vane_doubt_deg" in facts:
        turned = _outcome(vane_deg + float(facts["vane_doubt_deg"]), facts["if_vane_turned_deg"])
        outcomes = f"{turned}; if it {_outcome(vane_deg, facts['if_vane_true_deg'])}"
        if inspections:
            return ["check the vane first", *inspections, f"if the vane {outcomes}"]
        return [f"check the vane first: if it {outcomes}"]
    vane = [f"align the vane, which reads {_clockwise(vane_deg)}"] if vane_deg else []
    north = [_add(facts["correction_deg"])] if "correction_deg" in facts else []
    return [*vane, *inspections, *north]


def _outcome(vane_deg: float, correction_deg: float | str) -> str:
    north = _add(correction_deg) if correction_deg else "leave north as it is"
    if abs(vane_deg) < _NEWS_DEG:
        return f"is true, {north}"
    return f"reads {_clockwise(vane_deg)}, align it and {north}"


def setback(facts: Evidence) -> str:
    """How the last repair has failed, if it has."""
    return _FAILED_REPAIRS.get(str(facts.get("repair")), "")


def advice(facts: Evidence, _is_site: bool = False) -> str:
    if facts.get("repair") == "verifying":
        return "a repair has been seen, so do nothing while it is being verified"
    work = ", then ".join(steps(facts)) or "check the north setting and the vane's mounting"
    return f"{setback(facts)}, so {work}" if setback(facts) else work


def has_changed(told: Evidence, found: Evidence, *names: str) -> bool:
    """Whether the order, the energy lost or one of these angles is news."""
    for name in (*_ANGLES, *names):
        if (name in told) != (name in found):
            return True
        before_deg, now_deg = float(told.get(name, 0)), float(found.get(name, 0))
        if abs((now_deg - before_deg + 180) % 360 - 180) >= max(_NEWS_DEG, abs(before_deg) / 30):
            return True
    return told.get("inspect") != found.get("inspect") or has_cost_more(told, found)


def has_cost_more(told: Evidence, found: Evidence) -> bool:
    """By a day's loss, and by a tenth."""
    told_mwh, daily_mwh = float(told.get("lost_mwh", 0)), float(found.get("loss_mwh_per_day", 0))
    return float(found.get("lost_mwh", 0)) - told_mwh > max(daily_mwh, told_mwh / 10, 0.1)


def _clockwise(angle_deg: float) -> str:
    return f"{abs(angle_deg):.0f}° too far {'' if angle_deg > 0 else 'anti'}clockwise"


def _add(angle_deg: float | str) -> str:
    return f"add {angle_deg:+.0f}° to the north setting"

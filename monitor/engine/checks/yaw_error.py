"""A nacelle that does not face the wind that its own vane reports, and what that costs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from monitor.engine.angles import signed
from monitor.engine.checks.verdicts import BAD, GOOD, UNKNOWN, Finding, Kind, Seen, Sign, Verdicts
from monitor.engine.features.yaw import LASTING_SLOTS, LEAST_DEG
from monitor.engine.memory import Memory
from monitor.engine.results import Evidence
from monitor.engine.tables import Array, anywhere
from monitor.engine.times import DAY_SLOTS, SLOT_US

KEY = "yaw_error"
_CRITICAL_LOSS_PERCENT = 20
# The energy lost so far is told again each time that it has doubled and grown by this.
_NEWS_MWH = 10.0


def suspects(seen: Seen) -> bool:
    return anywhere(seen.features.yaw["askew"])


def check(seen: Seen, _memory: Memory) -> Iterator[Verdicts | Sign]:
    yaw, slots = seen.features.yaw, seen.block.slots
    codes = np.where(yaw["judged"], GOOD, UNKNOWN)
    if suspects(seen):
        error_deg = yaw["error_deg"]
        # A vane angle alone shows that a turbine is parked only by wandering with the wind.
        steady = (yaw["slots"] >= DAY_SLOTS) & (yaw["unrest_deg"] < LEAST_DEG)
        running = steady | ~(np.isnan(slots["power_kw"]) & np.isnan(slots["nacelle_deg"]))
        held = yaw["held"] & running & (np.abs(error_deg) > _steered_deg(seen))
        codes[yaw["judged"] & (held | yaw["seized"])] = BAD
        # If the direction is off by as much, the nacelle faces the wind after all.
        left_deg = signed(error_deg - seen.model.pointing["offset_deg"])
        misreported = held & (np.abs(left_deg) < np.abs(error_deg) / 2)
        yield Sign("misreported_angle", misreported, yaw["since"] * misreported)
    yield Verdicts(KEY, codes, partial(_finding, seen), seen.features.wind["span_slots"])


def _steered_deg(seen: Seen) -> Array:
    """The angle up to which each turbine may be steered. It scatters about that like any other."""
    settings = seen.surroundings.settings
    steered = set(settings.wake_steering_turbines or seen.names)
    most_deg = settings.wake_steering_deg and settings.wake_steering_deg + LEAST_DEG
    return np.array([most_deg * (name in steered) for name in seen.names])


def _finding(seen: Seen, row: int, index: int) -> Finding:
    yaw = seen.features.yaw[row, index]
    since, loss_percent = int(yaw.rest_since if yaw.seized else yaw.since), round(100 * yaw.loss)
    evidence: Evidence = {
        "cause": "seized" if yaw.seized else "angle",
        "yaw_error_deg": round(float(yaw.error_deg), 1),
        "loss_percent": loss_percent,
    }
    if not np.isnan(seen.block.slots[row, index].power_kw):
        days = max(int(seen.block.moments[row].slot - yaw.since), 1) / DAY_SLOTS
        evidence["lost_mwh"] = round(float(yaw.lost_mwh), 2)
        evidence["loss_mwh_per_day"] = round(float(yaw.lost_mwh) / days, 2)
    grave = yaw.seized or loss_percent >= _CRITICAL_LOSS_PERCENT
    return Finding("yaw_error", since * SLOT_US, evidence, "critical" if grave else "warning")


def _describe(found: Evidence, _is_site: bool) -> str:
    cost = f"which costs about {found['loss_percent']}% of its power,"
    if found["cause"] == "seized":
        return f"has not yawed after the wind, {cost}"
    return f"has run {found['yaw_error_deg']:+.0f}° out of the wind by its own vane, {cost}"


def _advise(found: Evidence, _is_site: bool) -> str:
    if found["cause"] == "seized":
        return (
            "check the yaw drives, their brakes and breakers, and whether yawing was left in manual"
        )
    return (
        "check the controller's yaw offset and the yaw drives, or set detection.wake_steering_deg"
    )


def _has_changed(told: Evidence, found: Evidence) -> bool:
    """A seized nacelle's loss comes and goes with the wind, so only a rise is news."""
    if float(found.get("lost_mwh", 0)) >= 2 * float(told.get("lost_mwh", 0)) + _NEWS_MWH:
        return True
    return float(found["loss_percent"]) >= 1.5 * float(told["loss_percent"]) + 5


KINDS = (
    Kind(
        "yaw_error",
        "the yaw error",
        _describe,
        _advise,
        hold_slots=LASTING_SLOTS,
        has_changed=_has_changed,
    ),
)

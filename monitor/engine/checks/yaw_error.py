"""A nacelle that does not face the wind that its own vane reports.

A controller steers the vane angle to zero. So an angle that lasts means that it steers to something
else, and one that grows while the nacelle stands means that the drive has seized. Only hours in
which the turbine runs count, so a parked turbine and a cable untwist fire nothing.
"""

import math
from collections.abc import Iterator
from math import nan

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.checks import pace
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence, Severity
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, SLOT_US

KEY = "yaw_error"

# A healthy angle can stay near 20° for two hours in light wind, but not for half a day.
_LASTING_SLOTS = 12 * HOUR_SLOTS
_RECENT_SLOTS = 3 * HOUR_SLOTS
# The limit is this angle, which costs 3%, or this many σ of the turbine's own angle.
_LEAST_DEG, _SIGMAS = 10.0, 1.5
# One hour far out of the wind, as in an untwist, weighs no more than this many limits.
_PULL = 2.5
_FIRST_SCATTER_DEG, _SCATTER_SLOTS = 8.0, 14 * DAY_SLOTS
# Within this of where it stopped, a nacelle is still.
STILL_DEG = 1.0
# It has seized once the wind has stood two limits off a still nacelle for this long.
_SEIZED_SLOTS = 3 * HOUR_SLOTS
# With no power to go by, a turbine runs if it has yawed within this time.
_YAWING_SLOTS = 3 * HOUR_SLOTS
_CRITICAL_LOSS_PERCENT = 20


@compiled
def limit_deg(turbine: Record) -> float:
    return float(max(_LEAST_DEG, _SIGMAS * turbine.yaw_scatter_deg))


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if not turbine.heard:
        return False
    vane_deg = angles.difference(turbine.vane_deg, turbine.vane_zero_deg)
    moved = not angles.distance(turbine.nacelle_deg, turbine.nacelle_rest_deg) <= STILL_DEG
    if moved and not math.isnan(turbine.nacelle_deg):
        turbine.nacelle_rest_deg, turbine.nacelle_rest_since = turbine.nacelle_deg, site.slot
        turbine.nacelle_rest_vane_deg, turbine.unfollowed_slots = vane_deg, 0
    if math.isnan(vane_deg) or turbine.iced or not _is_running(site, turbine):
        return False
    if not turbine.yaw_slots and abs(vane_deg) > 150 and turbine.producing:
        # No turbine produces with its back to the wind: this vane reads 180° for straight ahead.
        turbine.vane_zero_deg, turbine.nacelle_rest_vane_deg = 180.0, nan
        return False

    span, limit = turbine.span_slots, limit_deg(turbine)
    turbine.yaw_slots += span
    if abs(vane_deg) > 2 * limit and abs(vane_deg - turbine.nacelle_rest_vane_deg) > limit:
        turbine.unfollowed_slots += span
    _follow_angle(site, turbine, vane_deg, limit)
    turbine.seized = turbine.unfollowed_slots >= _SEIZED_SLOTS
    if abs(turbine.yaw_lasting_deg) > limit and abs(turbine.yaw_recent_deg) > limit:
        turbine.yaw_held = True
    elif turbine.yaw_held and abs(turbine.yaw_recent_deg) < limit / 3:
        turbine.yaw_held, turbine.yaw_lasting_deg = False, 0.0
    return pace.is_due(turbine.yaw_pace, site.slot, turbine.seized or turbine.yaw_held)


@compiled
def _is_running(site: Record, turbine: Record) -> bool:
    if not turbine.speed_mps >= site.calm_below_mps:
        return False
    if not math.isnan(turbine.power_kw):
        return bool(turbine.power_kw > 0)
    if math.isnan(turbine.nacelle_deg):
        return True
    return bool(site.slot - turbine.nacelle_rest_since <= _YAWING_SLOTS)


@compiled
def _follow_angle(site: Record, turbine: Record, vane_deg: float, limit: float) -> None:
    span = turbine.span_slots
    pull_deg = min(max(vane_deg, -_PULL * limit), _PULL * limit)
    turbine.yaw_lasting_deg += (pull_deg - turbine.yaw_lasting_deg) * span / _LASTING_SLOTS
    turbine.yaw_recent_deg += (pull_deg - turbine.yaw_recent_deg) * span / _RECENT_SLOTS
    if abs(turbine.yaw_recent_deg) < limit / 2 and not (turbine.yaw_held or turbine.seized):
        turbine.yaw_off_slots, turbine.yaw_since = 0, site.slot
        if turbine.learning:
            slots = min(turbine.yaw_slots + DAY_SLOTS, _SCATTER_SLOTS)
            # A normal σ is 1.25 mean deviations.
            change_deg = 1.25 * abs(pull_deg) - turbine.yaw_scatter_deg
            turbine.yaw_scatter_deg += change_deg * span / slots
        return
    turbine.yaw_off_slots += span
    rate = span / min(turbine.yaw_off_slots, DAY_SLOTS)
    turbine.yaw_error_deg += angles.difference(vane_deg, turbine.yaw_error_deg) * rate
    turbine.yaw_unrest_deg += (
        abs(vane_deg - turbine.yaw_error_deg) - turbine.yaw_unrest_deg
    ) * rate
    turbine.yaw_loss += (loss(vane_deg) - turbine.yaw_loss) * rate


@compiled
def loss(error_deg: float) -> float:
    """The share of the power that a rotor loses below rated wind, by the usual cos² rule."""
    return 1.0 - max(math.cos(math.radians(error_deg)), 0.0) ** 2


def _review(site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    for turbine in due:
        record, slots = turbine.record, int(turbine.record["yaw_slots"])
        error_deg = angles.difference(float(record["yaw_error_deg"]), 0.0)
        if not (record["seized"] or (record["yaw_held"] and _is_a_fault(turbine, error_deg))):
            yield turbine.finding(KEY, Verdict.GOOD, "yaw_error", slots=slots)
            continue
        loss_percent = round(100 * float(record["yaw_loss"]))
        evidence: Evidence = {
            "cause": "seized" if record["seized"] else "angle",
            "yaw_error_deg": round(error_deg, 1),
            "loss_percent": loss_percent,
        }
        since = record["nacelle_rest_since" if record["seized"] else "yaw_since"]
        grave = record["seized"] or loss_percent >= _CRITICAL_LOSS_PERCENT
        severity: Severity = "critical" if grave else "warning"
        yield turbine.finding(
            KEY, Verdict.BAD, "yaw_error", int(since) * SLOT_US, evidence, severity, slots=slots
        )


def _is_a_fault(turbine: TurbineView, error_deg: float) -> bool:
    record, settings = turbine.record, turbine.settings
    steered = not settings.wake_steering_turbines or turbine.name in settings.wake_steering_turbines
    # A steered angle scatters about its set point like any other.
    if steered and settings.wake_steering_deg and abs(error_deg) <= settings.wake_steering_deg + 5:
        return False
    # If the direction is off by as much, the nacelle faces the wind, and the angle is misreported.
    if angles.distance(float(record["shift_deg"]), error_deg) < abs(error_deg) / 2:
        return False
    if record["has_power"] or not math.isnan(record["nacelle_deg"]):
        return True
    # A vane angle alone cannot show that the turbine is parked, except by wandering with the wind.
    return bool(record["yaw_off_slots"] >= DAY_SLOTS and record["yaw_unrest_deg"] < _LEAST_DEG)


def _follow_up(turbine: TurbineView) -> None:
    turbine.record["yaw_pace"][pace.TOLD] = turbine.incident(KEY) is not None


def _describe(finding: Finding) -> str:
    found = finding.evidence
    cost = f"which costs about {found['loss_percent']}% of its power,"
    if found["cause"] == "seized":
        return f"has not yawed after the wind, {cost}"
    return f"has run {found['yaw_error_deg']:+.0f}° out of the wind by its own vane, {cost}"


def _advice(finding: Finding) -> str:
    if finding.evidence["cause"] == "seized":
        return "the yaw drives, their brakes and breakers, and whether yawing was left in manual"
    return "the controller's yaw offset and the yaw drives, or set detection.wake_steering_deg"


def _has_changed(told: Evidence, found: Evidence) -> bool:
    """A seized nacelle's loss comes and goes with the wind, so only a rise is news."""
    return float(found["loss_percent"]) >= 1.5 * float(told["loss_percent"]) + 5


CHECK = Check(
    name="yaw_error",
    kinds=(
        Kind(
            "yaw_error",
            noun="the yaw error",
            describe=_describe,
            advice=_advice,
            hold_slots=12 * HOUR_SLOTS,
            has_changed=_has_changed,
        ),
    ),
    observe=_observe,
    review=_review,
    follow_up=_follow_up,
    fields=(
        Field("yaw_slots", "i8"),
        Field("vane_zero_deg", "f8"),
        Field("yaw_scatter_deg", "f8", _FIRST_SCATTER_DEG),
        Field("yaw_lasting_deg", "f8"),
        Field("yaw_recent_deg", "f8"),
        Field("yaw_held", "?"),
        # Since the angle left zero: when, for how long, its mean, its scatter and the mean loss.
        Field("yaw_since", "i8"),
        Field("yaw_off_slots", "i8"),
        Field("yaw_error_deg", "f8"),
        Field("yaw_unrest_deg", "f8"),
        Field("yaw_loss", "f8"),
        # Where and when the nacelle came to rest, and the vane angle then.
        Field("nacelle_rest_deg", "f8", nan),
        Field("nacelle_rest_since", "i8"),
        Field("nacelle_rest_vane_deg", "f8", nan),
        Field("unfollowed_slots", "i8"),
        Field("seized", "?"),
        pace.field("yaw_pace"),
    ),
)

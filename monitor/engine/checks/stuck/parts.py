"""One of a turbine's two angles stands still, while the other keeps their sum moving."""

import math
from math import nan

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.checks import yaw_error
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import HOUR_SLOTS, SLOT_US

_VANE_STILL_DEG = 0.25
_VANE_SLOTS = 4 * HOUR_SLOTS
# The wind has turned this far while neither the nacelle's position nor the vane angle showed it.
_UNSEEN_DEG, _UNSEEN_SLOTS = 25.0, 4 * HOUR_SLOTS
_GAP_SAMPLES = 6
_NACELLE_DOUBT_SLOTS = 2

FIELDS = (
    Field("vane_rest_deg", "f8", nan),
    Field("vane_rest_since", "i8"),
    Field("vane_rest_slots", "i8"),
    Field("longest_vane_rest_slots", "f8"),
    # The finest step of the vane angle; 0 until it has moved, as a column of zeros never does.
    Field("vane_step_deg", "f8"),
    # The mean residual since it came to rest.
    Field("vane_rest_residual_deg", "f8", nan),
    Field("vane_blamed", "?"),
    Field("vane_stuck", "?"),
    Field("nacelle_stuck", "?"),
    # The neighbours' wind less nacelle and vane, as a mean of the first samples of the rest.
    Field("rest_gap_deg", "f8"),
    Field("gap_count", "i8"),
    Field("unseen_rest", "i8"),
    Field("unseen_slots", "i8"),
)


@compiled
def follow(site: Record, turbine: Record) -> None:
    if turbine.signal != Signal.DIRECTION.value or math.isnan(turbine.vane_deg):
        return
    _follow_vane(site, turbine)
    if turbine.unseen_rest != turbine.nacelle_rest_since:
        turbine.unseen_rest = turbine.nacelle_rest_since
        turbine.unseen_slots = turbine.gap_count = 0
    # A parked turbine's vane may be out of the wind, and with no power it is not known to run.
    if turbine.producing and turbine.votes >= MIN_NEIGHBOURS and not turbine.out_of_time:
        _follow_nacelle(turbine)
    turbine.nacelle_stuck = turbine.unseen_slots >= _UNSEEN_SLOTS
    yawed = turbine.nacelle_rest_since > turbine.vane_rest_since
    overdue = turbine.vane_rest_slots >= _vane_patience_slots(turbine)
    turbine.vane_stuck = turbine.vane_blamed and overdue and yawed


@compiled
def _follow_nacelle(turbine: Record) -> None:
    gap_deg = turbine.reference_deg - turbine.nacelle_deg - turbine.vane_deg
    turn_deg = angles.difference(gap_deg, turbine.rest_gap_deg)
    if math.isnan(turn_deg):
        return
    if turbine.gap_count < _GAP_SAMPLES:
        turbine.gap_count += 1
        turbine.rest_gap_deg = angles.wrap(turbine.rest_gap_deg + turn_deg / turbine.gap_count)
    elif abs(turn_deg) > _UNSEEN_DEG:
        facing = angles.distance(turbine.vane_deg, turbine.vane_zero_deg) < _UNSEEN_DEG
        turbine.unseen_slots += turbine.span_slots * facing


@compiled
def _follow_vane(site: Record, turbine: Record) -> None:
    step_deg = angles.distance(turbine.vane_deg, turbine.vane_rest_deg)
    if not step_deg <= _VANE_STILL_DEG:
        if step_deg < (turbine.vane_step_deg or 360.0):
            turbine.vane_step_deg = step_deg
        if turbine.vane_rest_slots < _vane_patience_slots(turbine):
            longest = max(turbine.longest_vane_rest_slots, turbine.vane_rest_slots)
            turbine.longest_vane_rest_slots = 0.9999 * longest
        turbine.vane_rest_deg, turbine.vane_rest_since = turbine.vane_deg, site.slot
        turbine.vane_rest_slots, turbine.vane_blamed = 0, False
        turbine.vane_rest_residual_deg = nan
    elif turbine.operating and turbine.vane_step_deg:
        turbine.vane_rest_slots += 1
        residual_deg = angles.difference(turbine.residual_deg, turbine.shift_deg)
        if math.isnan(turbine.vane_rest_residual_deg):
            turbine.vane_rest_residual_deg = residual_deg
        elif not math.isnan(residual_deg):
            change_deg = residual_deg - turbine.vane_rest_residual_deg
            turbine.vane_rest_residual_deg += change_deg / min(turbine.vane_rest_slots, _VANE_SLOTS)
        if 2 * turbine.vane_rest_slots >= _vane_patience_slots(turbine):
            # A large angle with which the direction still comes out right is a true yaw error.
            angle_deg = angles.difference(turbine.vane_deg, turbine.vane_zero_deg)
            wrong = abs(turbine.vane_rest_residual_deg - angle_deg) < abs(angle_deg) / 3
            turbine.vane_blamed |= wrong or abs(angle_deg) <= yaw_error.limit_deg(turbine)


@compiled
def _vane_patience_slots(turbine: Record) -> float:
    """Whole degrees can rest on zero for much longer."""
    slots = _VANE_SLOTS * max(1.0, 3 * turbine.vane_step_deg)
    return float(max(slots, 2 * turbine.longest_vane_rest_slots))


@compiled
def are_doubted(turbine: Record) -> bool:
    return bool(turbine.vane_blamed or turbine.unseen_slots >= _NACELLE_DOUBT_SLOTS)


def convicted(record: Record, now_us: int) -> tuple[int, Evidence] | None:
    """The onset and the evidence, if either angle is stuck."""
    cause = "vane" if record["vane_stuck"] else "nacelle" if record["nacelle_stuck"] else None
    if cause is None:
        return None
    onset_us = int(record[f"{cause}_rest_since"]) * SLOT_US
    return onset_us, {
        "cause": cause,
        "direction_deg": round(float(record[f"{cause}_rest_deg"]) % 360, 1),
        "still_h": round((now_us - onset_us) / SLOT_US / HOUR_SLOTS, 1),
    }

"""What a turbine has been asked to do, and whether a change of its level has done it."""

import math
from math import nan

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.standing import (
    CORRECTED,
    RECURRENCE_SLOTS,
    REPAIRED_DEG,
    UNSURE,
    VERIFYING,
    Limits,
    Standing,
    adopt,
)
from monitor.engine.model.vane import Cause, Vane
from monitor.engine.times import DAY_SLOTS

# A repair is measured for this long. Its part must be proved, but after the second time it need
# only be far the likelier, and after the third the repair is believed anyway.
_MEASURED_SLOTS, _CHECK_SLOTS, _LONGEST_CHECK_SLOTS = DAY_SLOTS // 2, 6 * DAY_SLOTS, 14 * DAY_SLOTS


@compiled
def take_vane(standing: Standing, vane: Vane, true_deg: float, limits: Limits) -> None:
    if not standing.displaced:
        standing.moved_deg = vane.moved_deg
    # It stands while the error is unknown, or a step may have changed it.
    error_deg = vane.error_deg - (vane.moved_deg - standing.moved_deg)
    if not (math.isnan(error_deg) or (standing.displaced and vane.may_have_moved_deg > 1)):
        size_deg = abs(error_deg) - (0.0 if standing.vane_deg else vane.uncertainty_deg / 2)
        standing.vane_deg = error_deg if size_deg > limits.vane_deg else 0.0
    standing.asked_deg = true_deg + standing.vane_deg
    standing.aligned_deg = true_deg
    if not angles.distance(standing.asked_deg, standing.normal_deg) > limits.north_deg:
        standing.asked_deg = standing.normal_deg - standing.vane_deg if standing.vane_deg else nan
        standing.aligned_deg = standing.normal_deg - standing.vane_deg


@compiled
def verify(
    standing: Standing,
    pointing: Pointing,
    vane: Vane,
    slot: int,
    true_deg: float,
    limits: Limits,
) -> bool:
    """Whether the change is a repair of an error that the normal had, for all that is known."""
    offset_deg = angles.difference(pointing.level_deg, standing.normal_deg)
    moved_deg, cause = vane.moved_deg - standing.moved_deg, vane.step_cause
    if abs(offset_deg) < REPAIRED_DEG or pointing.rate_deg_per_day:
        return False
    # What was wrong with the encoder, and with the vane, and what the change would leave of it.
    north_deg = angles.difference(standing.normal_deg, true_deg) - standing.vane_deg
    left_deg = min(
        angles.distance(north_deg, -offset_deg),
        angles.distance(north_deg + standing.vane_deg, -offset_deg),
    )
    was_asked = standing.is_new or (standing.is_off and pointing.since > standing.onset)
    mends_north = was_asked or abs(north_deg) > limits.north_deg
    most_deg = min(limits.north_deg, abs(north_deg) / 2 + REPAIRED_DEG / 2)
    mends_north &= left_deg < most_deg + standing.slack_deg
    mends_vane = abs(standing.vane_deg + offset_deg) < abs(standing.vane_deg) / 2
    if cause != Cause.UNKNOWN.value:
        mends_north &= abs(standing.vane_deg + moved_deg) < abs(standing.vane_deg) + limits.vane_deg
        mends_vane &= cause == Cause.VANE.value
    standing.slack_deg = REPAIRED_DEG / 2 * mends_north
    if not (mends_north or mends_vane):
        return False
    slots = pointing.level_slots
    is_overdue = slot - pointing.since >= _CHECK_SLOTS and not mends_vane
    is_cleared = is_overdue and vane.may_have_moved_deg < abs(offset_deg) / 3
    is_checked = cause != Cause.UNKNOWN.value or is_cleared or not vane.can_tell
    standing.shown = VERIFYING if slots >= _MEASURED_SLOTS / 2 else UNSURE
    if slots >= (_MEASURED_SLOTS if is_checked else _LONGEST_CHECK_SLOTS):
        adopt(standing, pointing.level_deg, pointing.since, vane.moved_deg, CORRECTED)
        vane_deg = 0.0 if mends_vane else standing.vane_deg + moved_deg
        standing.vane_deg = vane_deg if abs(vane_deg) > limits.vane_deg else 0.0
        standing.normal_slots = max(standing.normal_slots, RECURRENCE_SLOTS)
    return True

"""What the model says of each turbine's vane, and of what its error costs.

Each slot is summed in `vane_sums`. Once a day `vane_steps` finds the causes of the direction's
steps, `vane_fit` the error, and `energy` its cost. docs/vane.md has the method and the evidence.
"""

import enum
import math
from math import nan
from typing import cast

import numpy as np

from monitor.circular.core.jit import compiled
from monitor.engine.angles import signed
from monitor.engine.features.neighbours import Neighbours
from monitor.engine.features.stage import Features
from monitor.engine.memory import Memory
from monitor.engine.model import energy, vane_fit, vane_steps, vane_sums
from monitor.engine.model.energy import Energy
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.vane_days import (
    DAYS,
    ERROR,
    FIRST,
    FULL_DAY_SLOTS,
    GAP_SLOTS,
    GAPS,
    LEAST_GAIN,
    LEVEL,
    MADE,
    MOVED,
    POWERS,
    PRIOR_DAYS,
    SINCE,
    SWINGS,
    TODAY,
    ZERO_DEG,
    VaneDays,
    gain_of,
    kept,
    scale_variance,
    unshared,
)
from monitor.engine.model.vane_fit import Split
from monitor.engine.model.vane_steps import LEAST_DEG, Cause, Steps
from monitor.engine.model.vane_sums import WIDEST_DEG, Swings, UsualPower, VaneCurve
from monitor.engine.slots.block import Block
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Grid, Record, Rows, anywhere, as_bytes
from monitor.engine.times import DAY_SLOTS

__all__ = ["KEPT", "Cause", "Reason", "Vane", "follow", "replace", "review"]

# An error is told once its σ is under the first, and until it is over the second.
_KNOWN_DEG, _UNKNOWN_DEG = 2.6, 5.0
# A spell of weather tilts the slope for days on end. This over the days seen is its variance.
_SPELL = 6.0**2
# The σ of the size of a step.
_STEP_DEG = 1.5
# What a turbine sends, its gain and its curve are those of about this many days. Its noise and its
# steps, which need more to show, are those of twice as many.
_MEMORY_DAYS = 60
# An input that comes in a smaller share of the operating slots counts as not sent.
_LEAST_SHARE = 0.05
# With less of the weighted swings in a slot, an error would take a year to measure.
_LEAST_SWINGS = 0.01


class Reason(enum.IntEnum):
    """Why a vane's error is unknown. The lower-case name is the public one."""

    KNOWN = 0
    LEARNING = 1
    NO_POWER = 2
    # None that makes power at the same time.
    NO_NEIGHBOURS = 3
    # It takes two of the direction, the nacelle position and the vane angle.
    NO_ANGLE = 4
    NO_WANDER = 5
    # The neighbours do not confirm the vane angle's swings.
    NO_GAIN = 6
    # Its direction has stepped, and that may have been the vane.
    UNDECIDED = 7
    CURTAILED = 8


class Vane(Record):
    """A turbine in one slot."""

    # How far clockwise of the angle of most power its vane reads. The error lies within the
    # uncertainty of that in 95% of cases. Both are NaN unless the `Reason` is KNOWN.
    error_deg: float = nan
    uncertainty_deg: float = nan
    reason: int = Reason.LEARNING
    # With the inputs that it sends, a step can come to be blamed on the vane.
    can_tell: bool
    # The `Cause` of the step with which its present level began.
    step_cause: int
    # About how often its level has stepped in the last months.
    recent_steps: float
    # What still stands of the steps that were the vane's.
    moved_deg: float
    # How far the steps with no cause yet may have moved it, as a root mean square over their odds.
    may_have_moved_deg: float
    # The share of the power below rated that the vane's error costs. It is measured against the
    # time before the vane moved, or else it is 1 − cos² of the error.
    loss_percent: float = nan
    is_measured: bool
    # What is lost a day in the turbine's usual wind. A repair regains 365 times this in a year.
    loss_mwh_per_day: float = nan
    # The slot since which the vane has cost energy, or 0, and what it has cost since. Both stay
    # as they are after a repair, until the next fault.
    lost_since: int
    lost_mwh: float = nan


class ReviewedVane(Vane):
    """As of the last review."""


class VaneReview(Record):
    day: int


# The state that outlasts a new vane.
KEPT: tuple[type, ...] = (Steps, UsualPower, Energy, ReviewedVane)


def follow(
    memory: Memory,
    surroundings: Surroundings,
    block: Block,
    features: Features,
    pointing: Grid[Pointing],
) -> Grid[Vane]:
    vane_sums.follow(memory, block, features, pointing)
    reviewed, steps = cast(Array, memory.turbines(ReviewedVane)), memory.turbines(Steps)
    rows = as_bytes(reviewed).reshape(1, -1).repeat(len(pointing), axis=0)
    vanes = cast("Grid[Vane]", np.ndarray(pointing.shape, Vane.dtype, rows))
    stepped = pointing["since"] != steps["since"]
    if anywhere(stepped):
        _show_steps(vanes, pointing, steps, stepped)
    return vanes


def _show_steps(
    vanes: Grid[Vane], pointing: Grid[Pointing], steps: Rows[Steps], stepped: Array
) -> None:
    """A step has no cause from its first slot on, and may have moved the vane."""
    steps_deg = signed(pointing["level_deg"] - steps["level_deg"])
    stepped &= ~np.isnan(steps_deg)
    is_new = (abs(steps_deg) >= LEAST_DEG) | steps["at_normal"] | steps["is_open"]
    # A vane that is put right as north is set can make a step of any size.
    is_new |= steps["moved_deg"] != 0
    vanes["step_cause"][stepped & is_new] = Cause.UNKNOWN
    unweighed_deg = abs(signed(pointing["level_deg"] - steps["weighed_deg"]))
    fresh = stepped & (unweighed_deg >= LEAST_DEG) & (vanes["reason"] == Reason.KNOWN)
    vanes["uncertainty_deg"][fresh] = np.hypot(vanes["uncertainty_deg"], unweighed_deg)[fresh]
    lost = fresh & (vanes["uncertainty_deg"] > 2 * _UNKNOWN_DEG)
    vanes["error_deg"][lost] = vanes["uncertainty_deg"][lost] = nan
    vanes["reason"][lost] = Reason.UNDECIDED


def review(
    memory: Memory, surroundings: Surroundings, slot: int, aligned_deg: Array, mended_deg: Array
) -> None:
    """The last two are each turbine's level and `moved_deg`, once all that is asked is done."""
    last = memory.site(VaneReview)
    if last.day == slot // DAY_SLOTS:
        return
    last.day = slot // DAY_SLOTS
    sums, steps = memory.turbines(VaneDays), memory.turbines(Steps)
    today = sums["days"][:, TODAY]
    steps["recent"] *= 1 - 1 / (2 * _MEMORY_DAYS)
    steps["recent"] += abs(signed(today[:, LEVEL] - steps["weighed_deg"])) >= LEAST_DEG
    stepped = ((today[:, SINCE] != steps["since"]) | steps["is_open"]) & (today[:, FIRST] > 0)
    for index in np.flatnonzero(stepped & ~np.isnan(today[:, LEVEL] + steps["level_deg"])).tolist():
        vane_steps.settle(steps[index], sums[index], aligned_deg[index], float(mended_deg[index]))
    np.copyto(
        steps["at_normal"], memory.turbines(Pointing)["offset_deg"] == 0, where=~steps["is_open"]
    )

    settings, swings = surroundings.settings, memory.turbines(Swings)
    swings["widest_deg"] = WIDEST_DEG
    if settings.wake_steering_deg:
        # A steered rotor is far down the curve, whose shape is least sure there.
        steered = np.isin(memory.names, settings.wake_steering_turbines or memory.names)
        swings["widest_deg"][steered] = max(settings.wake_steering_deg / 2, LEAST_DEG)
    splits = cast(Grid[Split], np.empty((len(sums), DAYS), Split.dtype))
    state = sums, steps, swings, memory.turbines(Neighbours), memory.turbines(VaneCurve)
    results = memory.turbines(Energy), memory.turbines(ReviewedVane)
    _review(*state, *results, mended_deg, float(settings.vane_tolerance_deg), splits)


def replace(memory: Memory, index: int) -> None:
    """The turbine has a new vane, and all of its state but `KEPT` has been forgotten.

    The new vane is held to the level at which the old one had not moved.
    """
    steps = memory.turbines(Steps)[index]
    steps.level_deg -= steps.moved_deg
    steps.moved_deg = steps.cause = 0
    steps.since, steps.is_open = -1, not math.isnan(steps.level_deg)
    memory.turbines(Swings)["healthy_since"][index] = -1 if steps.is_open else 0
    energy.close(memory.turbines(Energy)[index])
    vane = memory.turbines(ReviewedVane)[index]
    vane.error_deg = vane.uncertainty_deg = vane.loss_percent = vane.loss_mwh_per_day = nan
    vane.moved_deg = vane.step_cause = 0
    vane.reason, vane.is_measured = Reason.LEARNING if vane.can_tell else vane.reason, False


@compiled
def _review(
    sums: Rows[VaneDays],
    all_steps: Rows[Steps],
    all_swings: Rows[Swings],
    neighbours: Rows[Neighbours],
    curves: Rows[VaneCurve],
    energies: Rows[Energy],
    vanes: Rows[Vane],
    mended_deg: Array,
    tolerance_deg: float,
    splits: Grid[Split],
) -> None:
    for index in range(len(sums)):
        vane_fit.split(sums[index], index, splits)
    for index in range(len(sums)):
        own, steps, swings, vane = sums[index], all_steps[index], all_swings[index], vanes[index]
        is_settled = own.days[0, FIRST] <= steps.last_first or not steps.is_open
        vane_fit.fit(own, index, neighbours[index], splits, is_settled)
        vane_steps.keep_up(steps, own, own.variance < _known_deg(vane) ** 2)
        _tell(vane, own, steps)
        vane.step_cause, vane.moved_deg = steps.cause, steps.moved_deg
        if vane.reason == Reason.NO_POWER.value:
            # How often a level steps makes one part the likelier, but only power shows it.
            vane.step_cause = Cause.UNKNOWN.value
        vane.recent_steps, steps.weighed_deg = steps.recent, own.days[TODAY, LEVEL]
        likeliest_deg = own.days[TODAY, MOVED] - steps.moved_deg
        vane.may_have_moved_deg = math.sqrt(steps.doubt + likeliest_deg**2)

        cost, error_deg = energies[index], own.days[TODAY, ERROR]
        # A vane that has turned costs what the angle in its order would regain.
        asked_deg = steps.moved_deg - mended_deg[index]
        costly_deg = asked_deg if steps.moved_deg and abs(asked_deg) > tolerance_deg else error_deg
        loss, vane.is_measured = energy.count(cost, own, steps, costly_deg, tolerance_deg)
        if vane.reason == Reason.KNOWN.value or steps.moved_deg:
            vane.lost_since, vane.lost_mwh = cost.since, cost.lost_mwh
        else:
            loss, vane.is_measured = nan, False
        vane.loss_percent, vane.loss_mwh_per_day = 100 * loss, loss * cost.daily_mwh

        is_healthy = not (steps.is_open or (steps.moved_deg and abs(error_deg) > tolerance_deg))
        swings.healthy_since = steps.since if is_healthy else -1
        swings.gain, swings.kept = max(gain_of(own), 0.0), kept(error_deg)
        _turn_page(own, curves[index], is_healthy)
        for day in range(DAYS):
            splits[index, day].slope = vane_fit.slope_of(own, day)
        swings.slope = splits[index, TODAY].slope
    for index in range(len(sums)):
        vane_fit.take_peers(sums[index], neighbours[index], splits)


@compiled
def _known_deg(vane: Vane) -> float:
    was_known = vane.reason == Reason.KNOWN.value or vane.reason == Reason.UNDECIDED.value
    return _UNKNOWN_DEG if was_known else _KNOWN_DEG


@compiled
def _tell(vane: Vane, own: VaneDays, steps: Steps) -> None:
    error_deg, variance = own.days[TODAY, ERROR], own.variance
    scale, stepped_deg = scale_variance(error_deg), steps.unmoved_deg + own.days[TODAY, MOVED]
    # A step's size is surer than the slope of the large error that it has made, while they agree.
    stepped_scale = scale_variance(steps.unmoved_deg) + _STEP_DEG**2
    stepped_variance = steps.unmoved_variance + stepped_scale
    agree = (stepped_deg - error_deg) ** 2 < 2**2 * (variance + scale + stepped_variance)
    has_grown = steps.moved_deg != 0 and abs(stepped_deg) > abs(steps.unmoved_deg)
    if has_grown and agree and stepped_variance < variance + scale:
        error_deg, variance, scale = stepped_deg, steps.unmoved_variance, stepped_scale
    least, has_seen = _LEAST_SHARE * own.operating, own.summed >= DAY_SLOTS
    reason = Reason.KNOWN.value
    if own.powered < least:
        reason = Reason.NO_POWER.value
    elif own.free < least:
        reason = Reason.CURTAILED.value
    elif own.accompanied < least and own.operating >= DAY_SLOTS:
        reason = Reason.NO_NEIGHBOURS.value
    elif own.angled < least:
        reason = Reason.NO_ANGLE.value
    elif has_seen and own.swings * unshared(own) < _LEAST_SWINGS * own.summed:
        reason = Reason.NO_WANDER.value
    elif has_seen and gain_of(own) < LEAST_GAIN:
        reason = Reason.NO_GAIN.value
    elif variance > _known_deg(vane) ** 2:
        reason = Reason.LEARNING.value
    elif variance + steps.doubt > _UNKNOWN_DEG**2:
        reason = Reason.UNDECIDED.value
    vane.reason, vane.error_deg, vane.uncertainty_deg = reason, nan, nan
    vane.can_tell = reason <= Reason.LEARNING.value or reason == Reason.UNDECIDED.value
    vane.can_tell |= reason == Reason.NO_ANGLE.value and own.nacelle_only > least
    if reason == Reason.KNOWN.value:
        variance += steps.doubt + ZERO_DEG**2 + scale + _SPELL / max(own.slope_days - PRIOR_DAYS, 1)
        vane.error_deg, vane.uncertainty_deg = error_deg, 2 * math.sqrt(variance)


@compiled
def _turn_page(own: VaneDays, curve: VaneCurve, is_healthy: bool) -> None:
    """Begin a new day, and let the older sums fade."""
    days, rest = own.days, 1 - 1 / _MEMORY_DAYS
    if is_healthy and days[TODAY, GAP_SLOTS] >= FULL_DAY_SLOTS:
        miss = days[TODAY, GAPS] / days[TODAY, GAP_SLOTS] - kept(days[TODAY, ERROR])
        own.gap_days = min(own.gap_days + 1, _MEMORY_DAYS)
        own.gap_variance += (miss**2 - own.gap_variance) / own.gap_days
    if days[TODAY, SWINGS] and gain_of(own) >= LEAST_GAIN:
        miss = days[TODAY, POWERS] / days[TODAY, SWINGS] - vane_fit.slope_of(own, TODAY)
        # A change must not pass for noise, so no day counts for more than three σ.
        square = min(miss**2 * days[TODAY, SWINGS], 3**2 * own.dispersion)
        own.slope_days = min(own.slope_days + 1, 2 * _MEMORY_DAYS)
        own.dispersion = max(own.dispersion + (square - own.dispersion) / own.slope_days, 1.0)
    for day in range(TODAY):
        for column in range(days.shape[1]):
            days[day, column] = days[day + 1, column]
    days[TODAY, FIRST] = 0.0
    for column in range(SWINGS, MADE + 1):
        days[TODAY, column] = 0.0
    own.swings, own.shared = own.swings * rest, own.shared * rest
    own.confirmed, own.summed = own.confirmed * rest, own.summed * rest
    own.operating, own.powered = own.operating * rest, own.powered * rest
    own.angled, own.nacelle_only = own.angled * rest, own.nacelle_only * rest
    own.accompanied, own.free = own.accompanied * rest, own.free * rest
    # A curve is of one error, so it starts again when that has changed.
    if abs(days[TODAY, ERROR] - curve.error_deg) > 2 * LEAST_DEG:
        curve.error_deg, rest = days[TODAY, ERROR], 0.0
    curve.error_deg += (days[TODAY, ERROR] - curve.error_deg) / _MEMORY_DAYS
    for cell in range(len(curve.weights)):
        curve.weights[cell] *= rest
        curve.angles[cell] *= rest
        curve.powers[cell] *= rest

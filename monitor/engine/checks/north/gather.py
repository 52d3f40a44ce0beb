"""The compiled side: sums up each slot's evidence of north. Without a source it does nothing.

Most turbines share the site's frame, so their evidence is pooled into one error, the frame's. A
turbine with too few neighbours is *lone*, and only a reference can tell its error.
"""

import math
from math import nan

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.checks.north import wakes
from monitor.engine.checks.north.estimate import ANGLES_DEG
from monitor.engine.checks.north.reference import LEAST_DAY_SLOTS, LEAST_REFERENCE_MPS
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

REVIEW_SLOTS = 4 * DAY_SLOTS
# Wake sums are kept by period, oldest first, so that those from before a turn can be dropped.
PERIODS = 6
GAP_DAYS = 90
# A turbine is in the frame once it has been compared this often, until it goes long without.
FRAMED_SLOTS, LONE_SLOTS = DAY_SLOTS // 2, 7 * DAY_SLOTS
# A change of a turbine's offset that is this large is a step. Its size takes a while to be sure.
_STEP_DEG = 3.0
SETTLED_SLOTS = DAY_SLOTS // 2
# No slot counts as further than this from the turbine's known offset.
_MOST_UNREST_DEG = 30.0


def _gap_fields(prefix: str) -> tuple[Field, ...]:
    """Direction less the reference: today's sines, cosines and slots, and other days' means."""
    return (
        Field(f"{prefix}_today", "f8", shape=3),
        Field(f"{prefix}_gaps_deg", "f4", nan, GAP_DAYS),
    )


FIELDS = (
    # Whether a review has looked it up in the layout, and found it marked as right.
    Field("north_placed", "?"),
    Field("north_is_true", "?"),
    Field("north_lone_slots", "i8"),
    # Its offset at its last step, when that was, and the slots compared since.
    Field("north_shift_deg", "f8"),
    Field("north_step_us", "i8"),
    Field("north_settled_slots", "i8", REVIEW_SLOTS),
    # What its neighbours have lately said of it beyond that offset.
    Field("north_unrest_deg", "f8"),
    # When its incident fired.
    Field("north_told_us", "i8"),
    Field("north_ratios", "f4", shape=(PERIODS, wakes.BINS)),
    Field("north_counts", "f4", shape=(PERIODS, wakes.BINS)),
    *_gap_fields("north_own"),
)
SITE_FIELDS = (
    # The layout that the last review saw, and whether a reference gives gaps, or lately did.
    Field("north_layout_digest", "i8"),
    Field("north_has_gaps", "?"),
    Field("north_due_slot", "i8"),
    # The reference series for the slots up to that one.
    Field("north_series_deg", "f4", nan, REVIEW_SLOTS),
    # What the sensors that are marked as right last said.
    Field("north_true_deg", "f8", nan),
    Field("north_true_slot", "i8"),
    Field("north_day", "i8"),
    *_gap_fields("north_frame"),
    # Each period's curve, and its first slot.
    Field("north_curves", "f4", shape=(PERIODS, len(ANGLES_DEG))),
    Field("north_period_slots", "i8", shape=PERIODS),
)


@compiled
def observe(site: Record, turbines: Table, index: int) -> bool:
    is_leader, turbine = index == site.leader, turbines[index]
    if site.north_layout_digest != site.layout_digest:
        return bool(is_leader)
    if not (site.layout_digest or site.has_reference or site.north_has_gaps):
        return False
    if is_leader:
        _sum_wakes(site, turbines)
        if site.north_has_gaps:
            _sum_gaps(site, turbines)
    is_due = is_leader and site.slot >= site.north_due_slot
    return bool(_follow_offset(site, turbine) or is_due or not turbine.north_placed)


@compiled
def _follow_offset(site: Record, turbine: Record) -> bool:
    """True when a step has just settled, and a few times more as its size gets surer."""
    if angles.distance(turbine.shift_deg, turbine.north_shift_deg) > _STEP_DEG:
        turbine.north_shift_deg, turbine.north_step_us = turbine.shift_deg, site.now_us
        turbine.north_settled_slots, turbine.north_unrest_deg = 0, 0.0
    if math.isnan(turbine.aligned_deg):
        return False
    if math.isnan(turbine.reference_deg):
        turbine.north_lone_slots += 1
        return False
    turbine.north_lone_slots = 0
    left_deg = angles.difference(turbine.aligned_deg - turbine.shift_deg, turbine.reference_deg)
    left_deg = min(max(left_deg, -_MOST_UNREST_DEG), _MOST_UNREST_DEG)
    turbine.north_unrest_deg += (left_deg - turbine.north_unrest_deg) / DAY_SLOTS
    turbine.north_settled_slots += 1
    slots = turbine.north_settled_slots
    return bool(slots % SETTLED_SLOTS == 0 and slots <= REVIEW_SLOTS)


@compiled
def _frame_deg(turbine: Record) -> float:
    """The wind at a turbine, in the site's frame. NaN if nothing should be learned from it."""
    is_sound = turbine.operating and turbine.learning and turbine.compared_slots >= FRAMED_SLOTS
    return float(turbine.reference_deg) if is_sound else math.nan


@compiled
def _sum_wakes(site: Record, turbines: Table) -> None:
    """As `wakes.sum_wakes` does."""
    running = present = 0
    logs = speeds_mps = 0.0
    for index in range(len(turbines)):
        turbine = turbines[index]
        present += turbine.samples > 0 and not math.isnan(turbine.power_kw)
        if _produces(turbine):
            running += 1
            logs += math.log(turbine.power_kw)
            speeds_mps += turbine.speed_mps
    if running < max(2.0, wakes.LEAST_RUNNING * present):
        return
    if not wakes.LEAST_MPS <= speeds_mps / running <= wakes.MOST_MPS:
        return
    for index in range(len(turbines)):
        turbine = turbines[index]
        direction_deg = _frame_deg(turbine)
        if _produces(turbine) and not math.isnan(direction_deg):
            ratio = math.log(turbine.power_kw) - logs / running
            at = int(direction_deg / wakes.BIN_DEG) % wakes.BINS
            turbine.north_ratios[-1, at] += min(max(ratio, -wakes.MOST_RATIO), wakes.MOST_RATIO)
            turbine.north_counts[-1, at] += 1


@compiled
def _produces(turbine: Record) -> bool:
    return bool(turbine.operating and turbine.power_kw > 0 and turbine.speed_mps >= 0)


@compiled
def _sum_gaps(site: Record, turbines: Table) -> None:
    day = site.slot // DAY_SLOTS
    if day != site.north_day:
        _close_day(site.north_frame_today, site.north_frame_gaps_deg, site.north_day, day)
        for index in range(len(turbines)):
            turbine = turbines[index]
            _close_day(turbine.north_own_today, turbine.north_own_gaps_deg, site.north_day, day)
        site.north_day = day
    true_deg = _true_deg(site, turbines)
    if math.isnan(true_deg):
        return
    sines = cosines = 0.0
    for index in range(len(turbines)):
        turbine = turbines[index]
        if turbine.north_is_true:
            continue
        if not math.isnan(_frame_deg(turbine)):
            gap = math.radians(turbine.reference_deg - true_deg)
            sines += math.sin(gap)
            cosines += math.cos(gap)
        elif math.isnan(turbine.reference_deg) and _points(turbine):
            gap = math.radians(turbine.direction_deg - true_deg)
            _add_gap(turbine.north_own_today, math.sin(gap), math.cos(gap))
    size = math.hypot(sines, cosines)
    if size > 0:
        _add_gap(site.north_frame_today, sines / size, cosines / size)


@compiled
def _points(turbine: Record) -> bool:
    """Whether its raw direction in this slot is worth comparing."""
    is_sound = turbine.operating and turbine.learning and turbine.signal < Signal.VANE.value
    return bool(is_sound and not math.isnan(turbine.direction_deg))


@compiled
def _true_deg(site: Record, turbines: Table) -> float:
    """By the marked sensors, whose word holds for an hour, or else by the series."""
    sines = cosines = 0.0
    for index in range(len(turbines)):
        turbine = turbines[index]
        is_calm = turbine.speed_mps < LEAST_REFERENCE_MPS
        if turbine.north_is_true and _points(turbine) and not is_calm:
            sines += math.sin(math.radians(turbine.direction_deg))
            cosines += math.cos(math.radians(turbine.direction_deg))
    if sines or cosines:
        site.north_true_deg = math.degrees(math.atan2(sines, cosines))
        site.north_true_slot = site.slot
    if site.slot - site.north_true_slot < HOUR_SLOTS:
        return float(site.north_true_deg)
    ahead = site.north_due_slot - site.slot
    return float(site.north_series_deg[-1 - ahead]) if 0 <= ahead < REVIEW_SLOTS else math.nan


@compiled
def _add_gap(today: Table, sine: float, cosine: float) -> None:
    today[0] += sine
    today[1] += cosine
    today[2] += 1


@compiled
def _close_day(today: Table, gaps_deg: Table, day: int, next_day: int) -> None:
    is_enough = today[2] >= LEAST_DAY_SLOTS
    gaps_deg[day % GAP_DAYS] = math.degrees(math.atan2(today[0], today[1])) if is_enough else nan
    today[0] = today[1] = today[2] = 0.0
    for later in range(day + 1, min(next_day, day + GAP_DAYS) + 1):
        gaps_deg[later % GAP_DAYS] = nan

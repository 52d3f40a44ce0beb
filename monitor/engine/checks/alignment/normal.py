"""Whether the level that a turbine was first seen at was itself the fault.

A turbine that steps once and stays is at fault however long it stays. Two things say otherwise:
the step takes it among neighbours whose plain readings agree, or levels keep changing here and it
spends most of its time at another one.
"""

import numpy as np

from monitor.circular.core import angles
from monitor.engine.checks.alignment.history import judged_us
from monitor.engine.checks.alignment.watch import DWELL_BIN_DEG
from monitor.engine.judge.views import TurbineView, neighbours_of
from monitor.engine.neighbours.baseline import IN_USE
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.state.fields import Record
from monitor.engine.statistics import centre_deg, signed
from monitor.engine.times import DAY_US, SLOT_US

# A normal is little more than a first sight for this much judged time, and beyond doubt after this.
_YOUNG_US, _PROVEN_US = 10 * DAY_US, 60 * DAY_US
# A turbine that has made this many steps is restless, and so is a site with this share of those.
_RESTLESS_STEPS, _RESTLESS_SHARE = 5, 0.25
# Another level takes over when it is no longer young, and has been held this many times as long.
_TIMES_AS_LONG = 1.2
# A first level is this far out if it was learned in one kind of weather.
_SLACK_DEG = 4.5
# A restless turbine comes back to no better than this, which is known after this time.
INEXACT_DEG, _INEXACT_US = 9.0, 2 * DAY_US
# Turbines whose north was set with care read within this of their middle.
_NORTHED_DEG = 15.0


def was_wrong(turbine: TurbineView) -> bool:
    """True if the present level has the better claim to be the normal."""
    record, shift_deg = turbine.record, float(turbine.record["shift_deg"])
    normal_us, present_us = _time_at_us(turbine, 0.0), _time_at_us(turbine, shift_deg)
    if normal_us < _YOUNG_US and _joins_the_others(turbine, 0.0, shift_deg):
        return True
    if present_us < _YOUNG_US or record["drifting"]:
        return False
    is_restless = record["offset_steps"] >= _RESTLESS_STEPS
    if is_restless and abs(shift_deg) < INEXACT_DEG:
        return judged_us(turbine, record["shift_slots"]) >= _INEXACT_US
    if normal_us >= _PROVEN_US or present_us < _TIMES_AS_LONG * normal_us:
        return False
    is_common = np.mean(turbine.judge.turbines["offset_steps"] >= _RESTLESS_STEPS) > _RESTLESS_SHARE
    is_doubtful = is_restless or is_common or abs(shift_deg) < _SLACK_DEG
    return bool(is_doubtful) and not _joins_the_others(turbine, shift_deg, 0.0)


def move(record: Record, shift_deg: float) -> None:
    """The normal has moved to this offset."""
    record["dwell_slots"] = np.roll(record["dwell_slots"], -round(shift_deg / DWELL_BIN_DEG))


def confirm(record: Record) -> None:
    record["dwell_slots"][0] += _PROVEN_US / SLOT_US


def _time_at_us(turbine: TurbineView, shift_deg: float) -> float:
    """In the bin of this offset, and half of that in the two beside it."""
    slots, at = turbine.record["dwell_slots"], round(shift_deg / DWELL_BIN_DEG)
    return judged_us(turbine, float(slots[at] + (slots[at - 1] + slots[at + 1]) / 2))


def _joins_the_others(turbine: TurbineView, from_deg: float, to_deg: float) -> bool:
    """Whether most neighbours' plain readings agree, and this change takes its own among them."""
    others = neighbours_of(turbine.record)
    if len(others) < MIN_NEIGHBOURS or angles.distance(from_deg, to_deg) < _NORTHED_DEG:
        return False
    levels_deg = turbine.judge.turbines["level_deg"][:, IN_USE]
    apart_deg = signed(levels_deg[others] - levels_deg[turbine.index])
    middle_deg = centre_deg(apart_deg)
    northed = np.abs(signed(apart_deg - middle_deg)) <= _NORTHED_DEG
    before_deg, after_deg = (angles.distance(one, middle_deg) for one in (from_deg, to_deg))
    has_joined = before_deg > 2 * _NORTHED_DEG and after_deg < max(before_deg / 2.5, _NORTHED_DEG)
    return has_joined and 2 * int(northed.sum()) > len(others)

"""A turbine's last weeks by the hour, and whether its error follows the yawing.

An error that follows the twist of the cable, or the distance that the nacelle has yawed, points to
the yaw encoder and its gear, and clears the vane.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine import views
from monitor.engine.angles import signed
from monitor.engine.features.stage import Features
from monitor.engine.features.wind import Wind
from monitor.engine.memory import Memory
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.standing import Standing
from monitor.engine.slots.block import Block, Moment, Slot
from monitor.engine.tables import Array, Grid, Record, Rows, array
from monitor.engine.times import HOUR_SLOTS, SLOT_US

FOLLOWS = ("", "cable_twist", "yaw_travel")
_HOURS = 720
# Quarter turns of the nacelle, over the five turns in which it may count them.
_QUARTERS = 20
# Two positions a turn apart need this many slots each. Fewer episodes can fall on one by chance.
_LEAST_SLOTS, _LEAST_EPISODES = 72, 4
# In the third of the hours with most travel, the error's changes must lean one way by this many σ
# of a coin's, and be this many times those of the third with least.
_SIGN_SIGMAS, _TIMES_QUIET = 4.5, 2.0


class Trend(Record):
    # A ring of the compared hours: when, the mean observed level, and how far the nacelle yawed.
    slots: Array = array(_HOURS, "i4")
    levels_deg: Array = array(_HOURS, "f4")
    travels_deg: Array = array(_HOURS, "f4")
    hours: int
    # The hour that is being summed.
    hour_slots: int
    hour_deg: float
    travel_deg: float
    nacelle_deg: float = nan
    # By the nacelle's position: the compared slots, and those with an offset.
    twist_slots: Array = array(_QUARTERS, "f4")
    twist_off_slots: Array = array(_QUARTERS, "f4")
    # An index into FOLLOWS.
    follows: int


def follow(memory: Memory, block: Block, features: Features, pointing: Grid[Pointing]) -> Array:
    """Returns what each turbine's error follows."""
    trends = memory.turbines(Trend)
    _follow(*block, features.wind, pointing, trends)
    return trends["follows"].copy()


@compiled
def _follow(
    moments: Rows[Moment],
    slots: Grid[Slot],
    winds: Grid[Wind],
    pointings: Grid[Pointing],
    trends: Rows[Trend],
) -> None:
    for row in range(len(moments)):
        for index in range(len(trends)):
            trend, pointing = trends[index], pointings[row, index]
            nacelle_deg, span = slots[row, index].nacelle_deg, winds[row, index].span_slots
            if not math.isnan(nacelle_deg):
                if not math.isnan(trend.nacelle_deg):
                    trend.travel_deg += angles.distance(nacelle_deg, trend.nacelle_deg)
                trend.nacelle_deg = nacelle_deg
            if math.isnan(pointing.observed_deg):
                continue
            if abs(nacelle_deg) < 45 * _QUARTERS:
                quarter = int(nacelle_deg / 90 + _QUARTERS / 2)
                trend.twist_slots[quarter] += span
                trend.twist_off_slots[quarter] += span * (pointing.offset_deg != 0)
            trend.hour_slots += span
            change_deg = angles.difference(pointing.observed_deg, trend.hour_deg)
            trend.hour_deg += change_deg * span / trend.hour_slots
            if trend.hour_slots >= HOUR_SLOTS:
                cell = trend.hours % _HOURS
                trend.slots[cell], trend.levels_deg[cell] = moments[row].slot, trend.hour_deg
                trend.travels_deg[cell] = trend.travel_deg
                trend.hours, trend.hour_slots, trend.travel_deg = trend.hours + 1, 0, 0.0


def review(memory: Memory) -> None:
    trends, standings = memory.turbines(Trend), memory.turbines(Standing)
    healthy = standings["episodes"] == 0
    trends["follows"][healthy] = trends["twist_off_slots"][healthy] = 0
    trends["twist_slots"][healthy] = 0
    open_to_doubt = standings["is_off"] & (trends["follows"] < 2) & (trends["nacelle_deg"] < np.inf)
    for index in np.flatnonzero(open_to_doubt).tolist():
        # Slip that is reset as the cable untwists follows the twist too, but the travel says more.
        own = trends[index]
        cells, has_recurred = _cells(own), standings["episodes"][index] >= _LEAST_EPISODES
        if standings["episodes"][index] == 1:
            cells = cells[own.slots[cells] >= standings["onset"][index]]
        if follows_travel(own.levels_deg[cells], own.travels_deg[cells]):
            own.follows = FOLLOWS.index("yaw_travel")
        elif has_recurred and follows_twist(own.twist_slots, own.twist_off_slots):
            own.follows = FOLLOWS.index("cable_twist")


def _cells(trend: Trend) -> Array:
    return np.arange(max(0, trend.hours - _HOURS), trend.hours) % _HOURS


def follows_twist(slots: Array, off_slots: Array) -> bool:
    """It is mostly off at some heading, but right at the same heading a whole turn away."""
    shares = off_slots / np.where(slots >= _LEAST_SLOTS, slots, nan)
    return bool((np.abs(shares[4:] - shares[:-4]) >= 0.5).any())


def follows_travel(levels_deg: Array, travels_deg: Array) -> bool:
    """The error moves one way when the nacelle yaws much, and hardly when it does not.

    Signs and medians are used, since the error may be reset now and then.
    """
    third = (len(levels_deg) - 1) // 3
    if third < _SIGN_SIGMAS**2:
        return False
    # An hour's mean is centred in its hour, so a change spans the travel of two.
    order = np.argsort(travels_deg[1:] + travels_deg[:-1], kind="stable")
    changes_deg = signed(np.diff(levels_deg))[order]
    quiet_deg, busy_deg = changes_deg[:third], changes_deg[-third:]
    if abs(np.sign(busy_deg).sum()) < _SIGN_SIGMAS * math.sqrt(third):
        return False
    return bool(abs(np.median(busy_deg)) > _TIMES_QUIET * abs(np.median(quiet_deg)))


def trend(memory: Memory, index: int) -> Array:
    """Against the turbine's normal."""
    own = memory.turbines(Trend)[index]
    cells = _cells(own)
    table = np.empty(len(cells), views.TREND)
    table["time_us"] = own.slots[cells].astype(np.int64) * SLOT_US
    table["residual_deg"] = signed(
        own.levels_deg[cells] - memory.turbines(Standing)[index].normal_deg
    )
    return table

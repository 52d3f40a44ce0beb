"""Whether an error follows the twist of the cable, or the distance that the nacelle has yawed.

Either points to the yaw encoder and its gear, and clears the vane.
"""

import math

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.state.fields import Field, Record
from monitor.engine.statistics import median

# Positions from two turns one way to three the other, as nacelles that count their turns send them.
_BIN_DEG, _FIRST_DEG, _BINS = 90, -720, 20
_TURN_BINS = 360 // _BIN_DEG
# A slot counts as wrong when it is this far off.
_WRONG_DEG = 15.0
# Two positions a turn apart need this many slots each, and this difference in their wrong shares.
_LEAST_SLOTS, _CONTRAST = 72, 0.5
# Fewer episodes can fall on one twist by chance.
_LEAST_EPISODES = 4
# In the third of the hours with most travel, the error's changes must lean one way by this many
# standard deviations of a coin's, and be this many times those of the third with least.
_SIGN_SIGMAS, _TIMES_QUIET = 4.5, 3.0

FIELDS = (
    Field("yaw_last_deg", "f8", math.nan),
    # Since the last hour of the trend.
    Field("yaw_travel_deg", "f8"),
    # By nacelle position: all compared slots, and the wrong ones.
    Field("twist_slots", "f4", shape=_BINS),
    Field("twist_wrong_slots", "f4", shape=_BINS),
)


@compiled
def follow(turbine: Record) -> None:
    if not abs(turbine.nacelle_deg) < 1e6:
        return
    if not math.isnan(turbine.yaw_last_deg):
        turbine.yaw_travel_deg += angles.distance(turbine.nacelle_deg, turbine.yaw_last_deg)
    turbine.yaw_last_deg = turbine.nacelle_deg
    at = math.floor((turbine.nacelle_deg - _FIRST_DEG) / _BIN_DEG)
    if 0 <= at < _BINS and not math.isnan(turbine.residual_deg):
        turbine.twist_slots[at] += 1
        turbine.twist_wrong_slots[at] += abs(turbine.residual_deg) > _WRONG_DEG


def forget(record: Record) -> None:
    record["twist_slots"] = record["twist_wrong_slots"] = 0.0


def follows_twist(record: Record, episodes: int) -> bool:
    """True if it is wrong at some heading, but right at the same heading a whole turn away."""
    if episodes < _LEAST_EPISODES:
        return False
    slots = record["twist_slots"]
    shares = np.where(
        slots >= _LEAST_SLOTS, record["twist_wrong_slots"] / np.fmax(slots, 1), np.nan
    )
    return bool((np.abs(shares[_TURN_BINS:] - shares[:-_TURN_BINS]) >= _CONTRAST).any())


def follows_travel(hours_deg: Floats, travels_deg: Floats) -> bool:
    """True if the error moves one way when the nacelle yaws much, and hardly when it does not.

    Signs and medians are used, since the error may be reset now and then.
    """
    third = (len(hours_deg) - 1) // 3
    if third < _SIGN_SIGMAS**2:
        return False
    # An hour's median is centred in its hour, so a change spans the travel of two.
    order = np.argsort(travels_deg[1:] + travels_deg[:-1], kind="stable")
    changes_deg = np.diff(hours_deg)[order]
    quiet_deg, busy_deg = changes_deg[:third], changes_deg[-third:]
    is_one_way = abs(np.sign(busy_deg).sum()) >= _SIGN_SIGMAS * math.sqrt(third)
    return bool(is_one_way and abs(median(busy_deg)) > _TIMES_QUIET * abs(median(quiet_deg)))

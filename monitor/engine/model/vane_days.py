"""What is kept of each turbine's power and vane angle: sums by day, and the curve that they fit.

A rotor that stands at an angle to the wind makes cos² of its power. Its vane angle is `v`, of which
the share `gain` is real, and its vane reads `error` too far clockwise. So

    log power = 2 log cos(gain × v − error) + the wind's part,

and near v = 0 that has the slope 2 × gain × tan(error).
"""

import math

from monitor.circular.core.jit import compiled
from monitor.engine.tables import Array, Record, array
from monitor.engine.times import HOUR_SLOTS

EXPONENT = 2.0
# A rotor further out of the wind than this stops, so a larger error is taken for this one.
_GROSS_DEG = 70.0
# With less gain a vane angle is mostly noise, and the error that it gives is magnified.
LEAST_GAIN = 0.3
# The σ of a vane's error, and of a change in it, before anything is measured.
PRIOR_DEG = 8.0
# The σ of what the site and the season add to an error, however long it is measured.
ZERO_DEG = 1.0
# Real rotors follow cos to a power between 1.5 and 3, so what a turn does has this share as its σ.
PHYSICS_SHARE = 0.25
# The share of a day's variance of the gap that lasts for weeks.
_LASTING_SHARE = 0.15
# The weather of a day is one, so more of its slots than these add nothing to its gap.
FULL_DAY_SLOTS = 8 * HOUR_SLOTS

DAYS = 48
# The first guess of the dispersion counts for this many days.
PRIOR_DAYS = 20
TODAY = DAYS - 1
# The columns of a day.
(
    # Its first slot, or 0, and the direction level in it, with the start of that.
    FIRST, LEVEL, SINCE,
    # Weighted sums of the vane angle's swing times itself, the power's, and its peers' swing.
    SWINGS, POWERS, SHARED,
    # The first two again, of the slots in which it was curtailed.
    CURTAILED_SWINGS, CURTAILED_POWERS,
    # The sum of the log of its power over what its peers' power leads one to expect, and the count.
    GAPS, GAP_SLOTS,
    # What it made below rated power, in MWh.
    MADE,
    # As last estimated: its vane's error, the steps' part in that, and its peers' mean slope.
    ERROR, MOVED, PEERS,
) = range(14)  # fmt: skip


class VaneDays(Record):
    # The last days, oldest first.
    days: Array = array((DAYS, PEERS + 1), "f4")
    # Its direction level drifted in the last slot.
    drifting: bool
    # The error less the steps' part, from the days before those.
    old_deg: float
    old_variance: float = PRIOR_DEG**2
    # The same from all days.
    base_deg: float
    variance: float = PRIOR_DEG**2
    # Sums that fade: as in a day, and of the vane angle's swing times what the peers saw of it.
    swings: float
    shared: float
    confirmed: float
    # Counts that fade: of the slots in which it operated; had power; was not curtailed; had a vane
    # angle, or a nacelle position alone; had a peer with power; and was summed.
    operating: float
    powered: float
    free: float
    angled: float
    nacelle_only: float
    accompanied: float
    summed: float
    # Of a day's mean gap, while all is well.
    gap_variance: float = 0.08**2
    gap_days: int = 3
    # A day's slope's variance times its sum of swings. It is over 1 where slots in a row are alike.
    dispersion: float = 1.5
    slope_days: int = PRIOR_DAYS


@compiled
def gain_of(own: VaneDays) -> float:
    """The share of a swing of the vane angle that the peers confirm."""
    return min(own.confirmed / own.swings, 1.0) if own.swings else 1.0


@compiled
def unshared(own: VaneDays) -> float:
    """The share of its swings that is not its peers' too. Only that tells its error from theirs."""
    return max(1 - (own.shared / own.swings) ** 2, 0.0) if own.swings else 0.0


@compiled
def mean_gap(own: VaneDays, first: int, stop: int) -> tuple[float, float]:
    """Over these days, with its variance. Less than a full day says nothing."""
    gaps = slots = days = 0.0
    for day in range(first, stop):
        gaps, slots = gaps + own.days[day, GAPS], slots + own.days[day, GAP_SLOTS]
        days += min(own.days[day, GAP_SLOTS] / FULL_DAY_SLOTS, 1.0)
    if days < 1:
        return 0.0, math.inf
    return gaps / slots, own.gap_variance * (1 / days + _LASTING_SHARE)


@compiled
def scale_variance(error_deg: float) -> float:
    """What the rotor's own curve adds to an error that is read from the slope.

    Real changes of about 10° have read true to a tenth, but steps of 22° have read as 32°.
    """
    return (error_deg**2 / 120) ** 2


@compiled
def tangent(error_deg: float) -> float:
    return math.tan(math.radians(min(max(error_deg, -_GROSS_DEG), _GROSS_DEG)))


@compiled
def kept(error_deg: float) -> float:
    """The log of the share of its power that a rotor keeps with this error."""
    return -EXPONENT / 2 * math.log1p(tangent(error_deg) ** 2)

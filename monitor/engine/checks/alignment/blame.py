"""Whether a disagreement is this turbine's fault.

It is compared with each neighbour alone, since a faulty neighbour also moves the consensus. The
*accusers* agree on how far off it is, and its *allies* read as it does. The smaller side is blamed.
With as many on each, the side whose own reading jumped is blamed, or nobody.
"""

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats
from monitor.engine.checks.alignment.watch import STRONG_MPS
from monitor.engine.judge.views import Integers, TurbineView, neighbours_of
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.statistics import centre_deg, median, signed
from monitor.engine.times import HOUR_SLOTS, HOUR_US

# A neighbour may accuse if it ran for this share of the slots. To defend, a glimpse is enough.
_WITNESS_SHARE, _GLIMPSE_SLOTS = 1 / 3, 4
# Two gaps are on one side if they differ by less than this share of the offset.
_SAME_SIDE = 0.45
# Wakes and terrain scatter the neighbours too. A fault leaves them this much closer together.
_TIMES_SCATTER = 4.0
# The wind itself turns too much for a smaller jump to show.
_LEAST_JUMP_DEG = 15.0
# Veer reaches this angle, is over within this time, and takes a neighbour this share of the way.
_VEER_DEG, _VEER_SLOTS, _VEER_SHARE = 70.0, 18 * HOUR_SLOTS, 0.22


def blamed_offset_deg(turbine: TurbineView, slots: Integers, level_deg: float) -> float | None:
    """How far the turbine is from `level_deg` in these slots, if it is the odd one out."""
    gaps_deg, counts = _gaps(turbine, slots, level_deg)
    witnesses_deg = gaps_deg[counts >= max(_WITNESS_SHARE * len(slots), _GLIMPSE_SLOTS)]
    if not len(witnesses_deg):
        return None
    apart_deg = np.abs(signed(witnesses_deg[:, None] - witnesses_deg))
    # The gap that the other gaps are nearest to; for two, the smaller.
    middle = np.lexsort((np.abs(witnesses_deg), apart_deg.sum(axis=1).round(6)))[0]
    reach_deg = _SAME_SIDE * abs(witnesses_deg[middle])
    accusers_deg = witnesses_deg[apart_deg[middle] <= reach_deg]
    offset_deg, seen_deg = centre_deg(accusers_deg), gaps_deg[counts >= _GLIMPSE_SLOTS]
    if abs(offset_deg) <= _TIMES_SCATTER * median(np.abs(signed(witnesses_deg - offset_deg))):
        return None
    if _may_be_veer(turbine, slots, offset_deg, seen_deg):
        return None

    majority = len(accusers_deg) - 1 - int((np.abs(seen_deg) <= reach_deg).sum())
    if majority > len(gaps_deg) - len(seen_deg):
        return offset_deg
    is_one_word = len(accusers_deg) < MIN_NEIGHBOURS
    if majority < 0 or (is_one_word and abs(offset_deg) < 2 * _LEAST_JUMP_DEG):
        return None
    # It is a tie, or those who are away could make it one.
    jumped = _has_jumped(turbine, int(slots[0]), offset_deg)
    return offset_deg if (majority > 0 if jumped is None else jumped) else None


def _gaps(turbine: TurbineView, slots: Integers, level_deg: float) -> tuple[Floats, Integers]:
    """Its median distance from each neighbour, and the count of the slots that show it."""
    turbines = turbine.judge.turbines
    table = np.array(neighbours_of(turbine.record), np.int64)[:, None], turbine.cells[slots]
    # Measured from the consensus, so that an offset near half a turn stays in one piece.
    around_deg = centre_deg(turbine.residuals_deg[slots])
    plain_deg = (
        turbine.directions_deg[slots] - around_deg - turbines["history_direction_deg"][table]
    )
    shifted_deg = plain_deg + turbines["history_shift_deg"][table]
    voted = ~np.isnan(shifted_deg)
    ordered_deg = np.sort(signed(np.where(voted, (shifted_deg, plain_deg), np.nan)))
    counts, rows = voted.sum(axis=1), np.arange(len(voted))
    middles_deg = ordered_deg[:, rows, (counts - 1) // 2] + ordered_deg[:, rows, counts // 2]
    gaps_deg, unshifted_deg = signed(middles_deg / 2 + around_deg - level_deg)
    # A neighbour whose own offset has just gone would seem to accuse everyone.
    has_returned = np.abs(unshifted_deg) < np.abs(gaps_deg) / 3
    return np.where(has_returned, unshifted_deg, gaps_deg), counts


def _may_be_veer(
    turbine: TurbineView, slots: Integers, offset_deg: float, gaps_deg: Floats
) -> bool:
    """On still nights the wind turns with height and place, so some neighbour reads in between.

    That is how masts and weather stations stand. Turbines that produce are in the same air.
    """
    if turbine.record["has_power"] or abs(offset_deg) > _VEER_DEG or len(slots) >= _VEER_SLOTS:
        return False
    is_between = signed(offset_deg - gaps_deg) / offset_deg > _VEER_SHARE
    return bool(is_between.any()) and median(turbine.speeds_mps[slots]) < STRONG_MPS


def _has_jumped(turbine: TurbineView, onset: int, offset_deg: float) -> bool | None:
    """Whether its own reading turned by the offset at the onset, or stayed. None if unclear."""
    own_deg = turbine.directions_deg
    near = np.abs(turbine.times_us - turbine.times_us[onset]) <= 3 * HOUR_US
    known = np.flatnonzero(near & ~np.isnan(own_deg))
    before, after = known[known < onset][-3:], known[known >= onset][:3]
    if abs(offset_deg) < _LEAST_JUMP_DEG or not len(before):
        return None
    turn_deg, margin_deg = centre_deg(own_deg[after]) - centre_deg(own_deg[before]), offset_deg / 3
    if angles.distance(turn_deg, offset_deg) < abs(margin_deg):
        return True
    return False if angles.distance(turn_deg, 0.0) < abs(margin_deg) else None

"""Whether a disagreement is this turbine's fault.

It is compared with each neighbour alone, since a faulty neighbour also moves the consensus. The
*accusers* agree on how far off it is, and its *allies* read as it does. Where it has allies, the
side whose own reading jumped is blamed. If that does not show, the smaller side is, and in a tie
nobody.
"""

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats
from monitor.engine.checks.alignment.history import judged_us
from monitor.engine.judge.views import Integers, TurbineView, neighbours_of
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.state.fields import Record
from monitor.engine.statistics import centre_deg, median, onset_of, signed
from monitor.engine.times import HOUR_US

# A neighbour may accuse if it ran for this share of the slots. To defend, a glimpse is enough.
_WITNESS_SHARE, _GLIMPSE_SLOTS = 1 / 3, 4
# Two gaps are on one side if they differ by less than this share of the offset, and of the
# shortest window's limit.
_SAME_SIDE = 0.45
# Wakes and terrain scatter the neighbours too. A fault leaves them this much closer together.
_TIMES_SCATTER = 4.0
# The wind itself turns too much for a smaller jump to show.
_LEAST_JUMP_DEG = 15.0
# Veer and breezes reach this angle, and are over within this time.
_WEATHER_DEG, _WEATHER_US = 75.0, 18 * HOUR_US
# They are to be expected where the six-hour limit is this wide. Elsewhere veer shows in that it
# takes some neighbour this share of the way, in wind that is too light to mix the air.
_ROUGH_DEG, _VEER_SHARE, _VEER_MPS = 24.0, 0.22, 8.0


def blamed_offset_deg(turbine: TurbineView, slots: Integers, level_deg: float) -> float | None:
    """How far the turbine is from `level_deg` in these slots, if it is the odd one out."""
    gaps_deg, unshifted_deg, counts = _gaps(turbine, slots, level_deg)
    witnesses = np.flatnonzero(counts >= max(_WITNESS_SHARE * len(slots), _GLIMPSE_SLOTS))
    if not len(witnesses):
        return None
    witnesses_deg, seen_deg = gaps_deg[witnesses], gaps_deg[counts >= _GLIMPSE_SLOTS]
    apart_deg = np.abs(signed(witnesses_deg[:, None] - witnesses_deg))
    # The gap that the other gaps are nearest to; for two, the smaller.
    middle = np.lexsort((np.abs(witnesses_deg), apart_deg.sum(axis=1).round(6)))[0]
    reach_deg = _SAME_SIDE * np.fmin(abs(witnesses_deg[middle]), turbine.record["limits_deg"][0])
    accusers = witnesses[apart_deg[middle] <= reach_deg]
    offset_deg = centre_deg(gaps_deg[accusers])
    if abs(offset_deg) <= _TIMES_SCATTER * median(np.abs(signed(witnesses_deg - offset_deg))):
        return None
    # Neighbours whose own offsets have just gone seem to accuse everyone.
    have_returned = (np.abs(unshifted_deg[accusers]) <= reach_deg).all()
    if have_returned or _may_be_weather(turbine, slots, offset_deg, seen_deg):
        return None

    allies = int((np.abs(seen_deg) <= reach_deg).sum())
    majority = len(accusers) - 1 - allies
    if not allies and majority > len(gaps_deg) - len(seen_deg):
        return offset_deg
    if majority < 0 or (len(accusers) < MIN_NEIGHBOURS and abs(offset_deg) < 2 * _LEAST_JUMP_DEG):
        return None
    # Those who are away could make it a tie, and even a majority can go off together.
    others = [turbine.neighbours[accuser] for accuser in accusers]
    verdicts = {_has_jumped(turbine, other, level_deg, offset_deg) for other in others} - {None}
    is_blamed = verdicts.pop() if len(verdicts) == 1 else majority > 0
    return offset_deg if is_blamed else None


def _gaps(
    turbine: TurbineView, slots: Integers, level_deg: float
) -> tuple[Floats, Floats, Integers]:
    """Its median gap to each neighbour, with and without that one's offset out, and their slots."""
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
    return gaps_deg, unshifted_deg, counts


def _may_be_weather(
    turbine: TurbineView, slots: Integers, offset_deg: float, gaps_deg: Floats
) -> bool:
    """Veer and breezes turn the wind with height and place, for part of a day.

    That is how masts and weather stations stand. Turbines that produce are in the same air.
    """
    record, is_old = turbine.record, judged_us(turbine, len(slots)) >= _WEATHER_US
    if record["has_power"] or is_old or abs(offset_deg) > _WEATHER_DEG:
        return False
    if record["limits_deg"][1] > _ROUGH_DEG:
        return True
    is_between = signed(offset_deg - gaps_deg) / offset_deg > _VEER_SHARE
    return bool(is_between.any()) and median(turbine.speeds_mps[slots]) < _VEER_MPS


def _has_jumped(
    turbine: TurbineView, other: Record, level_deg: float, offset_deg: float
) -> bool | None:
    """Whether its own reading turned or stayed, when it parted from another's. None if unclear."""
    own_deg = turbine.directions_deg
    gaps_deg = signed(own_deg - level_deg - turbine.votes_deg(other, np.arange(len(own_deg))))
    shared = np.flatnonzero(~np.isnan(gaps_deg))
    onset = shared[onset_of(gaps_deg[shared], offset_deg)]
    near = shared[np.abs(turbine.times_us[shared] - turbine.times_us[onset]) <= 3 * HOUR_US]
    before, after = near[near < onset][-3:], near[near >= onset][:3]
    if abs(offset_deg) < _LEAST_JUMP_DEG or not len(before):
        return None
    turn_deg = centre_deg(own_deg[after]) - centre_deg(own_deg[before])
    parting_deg = centre_deg(gaps_deg[after]) - centre_deg(gaps_deg[before])
    margin_deg = abs(offset_deg) / 3
    if angles.distance(parting_deg, offset_deg) > margin_deg:
        return None
    if angles.distance(turn_deg, offset_deg) < margin_deg:
        return True
    return False if angles.distance(turn_deg, 0.0) < margin_deg else None

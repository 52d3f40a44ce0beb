"""Whether a disagreement is this turbine's fault, and when it began."""

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats
from monitor.engine.history import Integers, Subject, centre_deg, median, signed
from monitor.engine.stream.reference import MIN_NEIGHBOURS

# A neighbour this near, as a share of the offset, takes the turbine's side or the accusers'.
_SAME_SIDE = 0.45
_TIMES_SCATTER = 4.0
_LEAST_JUMP_DEG = 15.0
_LEAST_SHARED_SLOTS = 4


def blamed_offset_deg(subject: Subject, slots: Integers, level_deg: float) -> float | None:
    """How far the turbine is from `level_deg` in these slots, if it is the odd one out.

    It is compared with each neighbour alone, since a faulty neighbour also moves the consensus.
    """
    own_deg = subject.directions_deg[slots] - level_deg
    gaps = []
    for neighbour in subject.neighbours:
        gaps_deg = own_deg - subject.votes_deg(neighbour, slots)
        gaps_deg = gaps_deg[~np.isnan(gaps_deg)]
        if len(gaps_deg) >= max(len(slots) / 3, _LEAST_SHARED_SLOTS):
            gaps.append(centre_deg(gaps_deg))
    if not gaps:
        return None
    if len(gaps) == 1:
        # One word against another. Only a large jump shows whose is wrong.
        large = abs(gaps[0]) >= 2 * _LEAST_JUMP_DEG
        return gaps[0] if large and _has_jumped(subject, slots, level_deg, gaps[0]) else None

    gaps_deg = np.array(gaps)
    apart_deg = np.abs(signed(gaps_deg[:, None] - gaps_deg))
    # The gap that the other gaps are nearest to; for two, the smaller.
    middle = np.lexsort((np.abs(gaps_deg), apart_deg.sum(axis=1).round(6)))[0]
    reach_deg = _SAME_SIDE * abs(gaps_deg[middle])
    accusers = gaps_deg[apart_deg[middle] <= reach_deg]
    allies = gaps_deg[np.abs(gaps_deg) <= reach_deg]
    if len(accusers) < MIN_NEIGHBOURS or len(accusers) <= len(allies):
        return None
    offset_deg = centre_deg(accusers)
    # Wakes and terrain scatter the neighbours too. A fault leaves them in agreement.
    if abs(offset_deg) < _TIMES_SCATTER * median(np.abs(signed(gaps_deg - offset_deg))):
        return None
    if len(accusers) > len(allies) + 1:
        return offset_deg

    # As many on each side. The healthy side agrees within itself, and has not jumped.
    accusers_apart_deg = float(np.ptp(signed(accusers - offset_deg)))
    split = np.abs(allies).min() > 2 * accusers_apart_deg + 4.0
    large = abs(offset_deg) >= _LEAST_JUMP_DEG
    jumped = _has_jumped(subject, slots, level_deg, offset_deg) if large else None
    return offset_deg if (split if jumped is None else jumped) else None


def _has_jumped(
    subject: Subject, slots: Integers, level_deg: float, offset_deg: float
) -> bool | None:
    """Whether the turbine's own reading turned by the offset at its onset. None if unclear."""
    compared = subject.compared(subject.notes.level_since_us)
    compared = compared[compared <= slots[-1]]
    if not len(compared):
        return None
    onset = onset_of(signed(subject.residuals_deg[compared] - level_deg), offset_deg)
    first = int(compared[onset])
    before, after = subject.directions_deg[:first][-3:], subject.directions_deg[first:][:3]
    before, after = before[~np.isnan(before)], after[~np.isnan(after)]
    if not len(before):
        return None
    turn_deg = centre_deg(after) - centre_deg(before)
    margin_deg = 0.35 * abs(offset_deg)
    if angles.distance(turn_deg, offset_deg) < margin_deg:
        return True
    return False if angles.distance(turn_deg, 0.0) < margin_deg else None


def onset_of(residuals_deg: Floats, offset_deg: float) -> int:
    """The index from which the residuals are best explained as `offset_deg`, and not as zero."""
    gains = np.abs(residuals_deg) - np.abs(signed(residuals_deg - offset_deg))
    return int(np.argmax(np.cumsum(gains[::-1])[::-1]))

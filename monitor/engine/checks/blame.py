"""Whether a disagreement is this turbine's fault, and when it began."""

import numpy as np

from monitor.circular.core.jit import Floats
from monitor.engine.history import Integers, Subject, centre_deg, signed
from monitor.engine.stream.reference import MIN_NEIGHBOURS

# A neighbour this near, as a share of the offset, takes the turbine's side or the accusers'.
_SAME_SIDE = 0.45
_LEAST_JUMP_DEG = 15.0


def blamed_offset_deg(subject: Subject, slots: Integers, level_deg: float) -> float | None:
    """How far the turbine is from `level_deg` in these slots, if it is the odd one out.

    It is compared with each neighbour alone, since a faulty neighbour also moves the consensus.
    """
    own_deg = subject.directions_deg[slots] - level_deg
    gaps = []
    for neighbour in subject.neighbours:
        gaps_deg = own_deg - subject.votes_deg(neighbour, slots)
        gaps_deg = gaps_deg[~np.isnan(gaps_deg)]
        if 2 * len(gaps_deg) >= len(slots):
            gaps.append(centre_deg(gaps_deg))
    if len(gaps) < MIN_NEIGHBOURS:
        return None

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
    if len(accusers) > len(allies) + 1:
        return offset_deg

    # As many on each side. The healthy side agrees within itself, and has not jumped.
    accusers_apart_deg = float(np.ptp(signed(accusers - offset_deg)))
    split = np.abs(allies).min() > 2 * accusers_apart_deg + 4.0
    jump_deg = _own_jump_deg(subject, slots, level_deg, offset_deg)
    if abs(offset_deg) >= _LEAST_JUMP_DEG and jump_deg is not None:
        if abs(signed(np.array(jump_deg - offset_deg))) < 0.35 * abs(offset_deg):
            return offset_deg
        if abs(jump_deg) < 0.35 * abs(offset_deg):
            return None
    return offset_deg if split else None


def _own_jump_deg(
    subject: Subject, slots: Integers, level_deg: float, offset_deg: float
) -> float | None:
    """The turn of the turbine's own reading at the onset, unless a gap hides it."""
    compared = subject.compared(subject.notes.level_since_us)
    compared = compared[compared <= slots[-1]]
    onset = onset_of(signed(subject.residuals_deg[compared] - level_deg), offset_deg)
    around = compared[max(onset - 3, 0) : onset + 3]
    if len(around) < 6 or around[-1] - around[0] > 8:
        return None
    directions_deg = subject.directions_deg[around]
    turn_deg = centre_deg(directions_deg[3:]) - centre_deg(directions_deg[:3])
    return float(signed(np.array(turn_deg)))


def onset_of(residuals_deg: Floats, offset_deg: float) -> int:
    """The index from which the residuals are best explained as `offset_deg`, and not as zero."""
    gains = np.abs(residuals_deg) - np.abs(signed(residuals_deg - offset_deg))
    return int(np.argmax(np.cumsum(gains[::-1])[::-1]))

"""Whether a disagreement is this turbine's fault, and when it began."""

import math

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats
from monitor.engine.checks.alignment.subject import Subject
from monitor.engine.judge.views import Integers
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.statistics import centre_deg, median, onset_of, signed

# A neighbour this near to the middle one, as a share of the offset, is among the accusers.
_SAME_SIDE = 0.45
_TIMES_SCATTER = 4.0
_LEAST_JUMP_DEG = 15.0
_LEAST_SHARED_SLOTS = 4
# How far two healthy turbines may be apart, and what a short window adds to that.
_HEALTHY_APART_DEG, _SLOT_NOISE_DEG = 4.0, 30.0


def blamed_offset_deg(subject: Subject, slots: Integers, level_deg: float) -> float | None:
    """How far the turbine is from `level_deg` in these slots, if it is the odd one out.

    It is compared with each neighbour alone, since a faulty neighbour also moves the consensus.
    """
    gaps_deg, shares = _gaps(subject, slots, level_deg)
    # One that was away for most of the time may speak for the turbine, but not against it.
    witnesses = np.flatnonzero(shares >= 1 / 3)
    gaps_deg, glimpses_deg = gaps_deg[witnesses], gaps_deg[(shares > 0) & (shares < 1 / 3)]
    if not len(witnesses):
        return None
    if len(witnesses) == 1:
        # One word against another. Only a large jump shows whose is wrong.
        gap_deg = float(gaps_deg[0])
        large = abs(gap_deg) >= 2 * _LEAST_JUMP_DEG
        jumped = large and _has_jumped(subject, slots, level_deg, gap_deg, witnesses)
        return gap_deg if jumped else None

    apart_deg = np.abs(signed(gaps_deg[:, None] - gaps_deg))
    # The gap that the other gaps are nearest to; for two, the smaller.
    middle = np.lexsort((np.abs(gaps_deg), apart_deg.sum(axis=1).round(6)))[0]
    reach_deg = _SAME_SIDE * abs(gaps_deg[middle])
    accusing = apart_deg[middle] <= reach_deg
    accusers = gaps_deg[accusing]
    # An ally is off from the accusers too, and to the same side as the turbine.
    others_deg = np.concatenate([gaps_deg[~accusing], glimpses_deg])
    short_deg = signed(gaps_deg[middle] - others_deg) * np.sign(gaps_deg[middle])
    beside = np.abs(others_deg) <= reach_deg
    allies = others_deg[beside | (short_deg > reach_deg)]
    if len(accusers) < MIN_NEIGHBOURS or len(accusers) <= len(allies):
        return None
    offset_deg = centre_deg(accusers)
    # Wakes and terrain scatter the neighbours too. A fault leaves them in agreement.
    if abs(offset_deg) < _TIMES_SCATTER * median(np.abs(signed(gaps_deg - offset_deg))):
        return None
    absent = int((shares == 0).sum())
    if len(accusers) > len(allies) + absent + 1:
        return offset_deg

    # There may be as many on each side. The healthy side has not jumped, and agrees within itself.
    if abs(offset_deg) >= _LEAST_JUMP_DEG:
        jumped = _has_jumped(subject, slots, level_deg, offset_deg, witnesses[accusing])
        if jumped is not None:
            return offset_deg if jumped else None
    if len(accusers) > len(allies) + 1:
        return offset_deg
    accusers_apart_deg = float(np.ptp(signed(accusers - offset_deg)))
    split_deg = max(2 * accusers_apart_deg + _HEALTHY_APART_DEG, abs(offset_deg) / 5)
    split_deg += _SLOT_NOISE_DEG / math.sqrt(len(slots))
    return offset_deg if np.abs(allies).min() > split_deg else None


def _gaps(subject: Subject, slots: Integers, level_deg: float) -> tuple[Floats, Floats]:
    """How far it is from each neighbour, and the share of the slots that show it (0 if too few)."""
    own_deg, neighbours = subject.directions_deg[slots] - level_deg, subject.neighbours
    gaps_deg, shares = np.full(len(neighbours), np.nan), np.zeros(len(neighbours))
    for place, neighbour in enumerate(neighbours):
        shared_deg = own_deg - subject.votes_deg(neighbour, slots)
        shared_deg = shared_deg[~np.isnan(shared_deg)]
        if len(shared_deg) >= max(len(slots) / 10, _LEAST_SHARED_SLOTS):
            gaps_deg[place], shares[place] = centre_deg(shared_deg), len(shared_deg) / len(slots)
    return gaps_deg, shares


def _has_jumped(
    subject: Subject, slots: Integers, level_deg: float, offset_deg: float, accusers: Integers
) -> bool | None:
    """Whether it was this turbine's reading that turned, when it parted from each accuser's.

    None if that is unclear. `accusers` are places among its neighbours.
    """
    span = np.flatnonzero(subject.times_us >= subject.notes.level_since_us)
    span = span[span <= slots[-1]]
    own_deg = subject.directions_deg[span] - level_deg
    votes_deg = [subject.votes_deg(neighbour, span) for neighbour in subject.neighbours]
    verdicts = set()
    for accuser in accusers.tolist():
        gaps_deg = signed(own_deg - votes_deg[accuser])
        shared = np.flatnonzero(~np.isnan(gaps_deg))
        if not len(shared):
            continue
        onset = int(shared[onset_of(gaps_deg[shared], offset_deg)])
        margin_deg = 0.35 * abs(offset_deg)
        if not angles.distance(_turn_deg(gaps_deg, onset), offset_deg) < margin_deg:
            continue
        # The others show how the wind turned just then. Most often it did not.
        turns_deg = [_turn_deg(one, onset) for at, one in enumerate(votes_deg) if at != accuser]
        wind_deg = _nearest_to_rest([turn for turn in turns_deg if not math.isnan(turn)])
        turn_deg = _turn_deg(own_deg, onset) - wind_deg
        if angles.distance(turn_deg, offset_deg) < margin_deg:
            verdicts.add(True)
        elif angles.distance(turn_deg, 0.0) < margin_deg:
            verdicts.add(False)
    return verdicts.pop() if len(verdicts) == 1 else None


def _turn_deg(directions_deg: Floats, at: int) -> float:
    """From the half hour before this slot to the half hour from it on; NaN without both."""
    halves = [half[~np.isnan(half)] for half in (directions_deg[at:][:3], directions_deg[:at][-3:])]
    return angles.difference(*map(centre_deg, halves)) if all(map(len, halves)) else math.nan


def _nearest_to_rest(turns_deg: list[float]) -> float:
    """The median of these turns and of no turn; of two middle ones, the smaller."""
    ordered = sorted([0.0, *turns_deg])
    return min(ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2], key=abs)

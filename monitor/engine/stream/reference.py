"""The direction of the wind according to a turbine's neighbours."""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.results import Judgement
from monitor.engine.samples import Table
from monitor.engine.stream import baseline, ring
from monitor.engine.stream.layout import SLOT_US, Record
from monitor.engine.stream.motion import may_be_stuck

MIN_NEIGHBOURS = 2
# A turbine with a new offset stays out of the reference until its size is known this well.
_KNOWN_SHIFT_SLOTS = 12
_DISPUTE_DEG = 30.0


@compiled
def reads_true(turbine: Record, speed_mps: float) -> bool:
    """False at the speeds that an open speed bias spoils."""
    return bool(turbine.true_from_mps <= speed_mps <= turbine.true_to_mps)


@compiled
def is_fit(turbine: Record, speed_mps: float) -> bool:
    """Whether the neighbours may be judged against this turbine."""
    if turbine.displaced and turbine.shift_slots < _KNOWN_SHIFT_SLOTS:
        return False
    if turbine.erratic or may_be_stuck(turbine):
        return False
    return bool(turbine.aligned) and reads_true(turbine, speed_mps)


@compiled
def consensus_deg(site: Record, count: int, own_deg: float) -> float:
    """The circular median of the first `count` of `site.votes_deg`, or NaN if they are too few."""
    if count < MIN_NEIGHBOURS:
        return math.nan
    votes = site.votes_deg
    # The median of an odd count is a vote. That of an even count lies between the best two.
    best_deg = second_deg = math.nan
    best = second = math.inf
    for candidate in range(count):
        total = 0.0
        for other in range(count):
            total += angles.distance(votes[candidate], votes[other])
        if total < best:
            best, second, best_deg, second_deg = total, best, votes[candidate], best_deg
        elif total < second:
            second, second_deg = total, votes[candidate]
    if second - best > 1e-6:
        return best_deg
    gap_deg = angles.difference(second_deg, best_deg)
    if abs(gap_deg) <= _DISPUTE_DEG:
        return angles.wrap(best_deg + gap_deg / 2)
    # The neighbours are split, so the turbine has the benefit of the doubt.
    nearer = angles.distance(own_deg, best_deg) <= angles.distance(own_deg, second_deg)
    return best_deg if nearer else second_deg


@compiled
def at_time_deg(site: Record, turbines: Table, index: int, until_us: int, own_deg: float) -> float:
    """The consensus of the neighbours' last samples up to a time."""
    turbine, count = turbines[index], 0
    for place in range(turbine.neighbour_count):
        neighbour = turbines[turbine.neighbours[place]]
        at = ring.cell(neighbour, max(ring.count_until(neighbour, until_us) - 1, 0))
        judgement = neighbour.ring_judgement[at]
        if (
            abs(neighbour.ring_time_us[at] - until_us) <= SLOT_US
            and judgement != Judgement.CALM.value
            and judgement != Judgement.STOPPED.value
            and is_fit(neighbour, neighbour.ring_speed_mps[at])
        ):
            direction_deg = baseline.remove(neighbour, float(neighbour.ring_direction_deg[at]))
            site.votes_deg[count] = direction_deg - neighbour.shift_deg
            count += 1
    return consensus_deg(site, count, own_deg)


@compiled
def in_slot_deg(
    site: Record, turbines: Table, index: int, at: int, own_deg: float
) -> tuple[float, int]:
    """The consensus of the neighbours' means over a closed slot, and the count of their votes.

    While the other neighbours are stopped, one will do: it can still bear out a large jump.
    """
    turbine, count = turbines[index], 0
    for place in range(turbine.neighbour_count):
        neighbour = turbines[turbine.neighbours[place]]
        vote_deg = float(neighbour.history_direction_deg[at]) - neighbour.history_shift_deg[at]
        if not math.isnan(vote_deg):
            site.votes_deg[count] = vote_deg
            count += 1
    if count == 1 and turbine.neighbour_count >= MIN_NEIGHBOURS:
        return site.votes_deg[0], count
    return consensus_deg(site, count, own_deg), count

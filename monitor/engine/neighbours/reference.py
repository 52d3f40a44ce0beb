"""The direction of the wind according to a turbine's neighbours."""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record

MAX_NEIGHBOURS = 6
MIN_NEIGHBOURS = 2
# A turbine with a new offset stays out of the reference until its size is known this well.
_KNOWN_SHIFT_SLOTS = 12
_DISPUTE_DEG = 30.0

# Scratch space for the neighbours' directions, and when the frame was last steadied.
SITE_FIELDS = (Field("votes_deg", "f8", shape=MAX_NEIGHBOURS), Field("steadied_us", "i8"))
FIELDS = (
    Field("neighbour_count", "i8"),
    Field("neighbours", "i8", shape=MAX_NEIGHBOURS),
    Field("neighbour_reviews", "i8"),
    # It has a first level, in the frame that the site shares.
    Field("aligned", "?"),
    # The site has enough others, but fewer than two of them share its wind.
    Field("foreign", "?"),
    # It has no reference, so its single samples are scored on their own steps.
    Field("alone", "?"),
    Field("lonely_slots", "i8"),
    # The speeds at which it reads true.
    Field("true_from_mps", "f8"),
    Field("true_to_mps", "f8", math.inf),
)


@compiled
def reads_true(turbine: Record, speed_mps: float) -> bool:
    """False at the speeds that an open speed bias spoils."""
    return not (speed_mps < turbine.true_from_mps or speed_mps > turbine.true_to_mps)


@compiled
def is_fit(turbine: Record, speed_mps: float) -> bool:
    """Whether the neighbours may be judged against this turbine."""
    if turbine.displaced and turbine.shift_slots < _KNOWN_SHIFT_SLOTS:
        return False
    if turbine.erratic or not turbine.learning:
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

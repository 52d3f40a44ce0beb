"""The direction of the wind at a turbine, according to its neighbours."""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.features.neighbours import MOST_NEIGHBOURS, Neighbours
from monitor.engine.tables import Array, Record, Rows

# The σ by which healthy neighbours may read apart in one slot.
_WIDE_DEG = 5.0
SECTORS = 72


class Vote(Record):
    # A turbine's reading in the site's frame, or NaN, and the variance of that.
    wind_deg: float = math.nan
    variance: float
    # Others may go by it, and it may be learned from.
    is_witness: bool
    # The last wind that was found at the turbine, if that was lately. The wind seldom jumps.
    last_wind_deg: float = math.nan


@compiled
def doubt_strays(votes: Rows[Vote], counts: Array) -> None:
    """Weaken the votes that are far from the commonest of a large site. `counts` is scratch space.

    Most of a neighbourhood can slip in one storm, and only the rest of the site shows who has not.
    """
    if len(votes) <= 2 * MOST_NEIGHBOURS:
        return
    counts[:], width_deg = 0.0, 360.0 / SECTORS
    for index in range(len(votes)):
        if votes[index].is_witness and not math.isnan(votes[index].wind_deg):
            position = angles.wrap(votes[index].wind_deg) / width_deg
            for sector in range(int(position) - 1, int(position) + 3):
                counts[sector % SECTORS] += 2 - abs(sector - position)
    best = 0
    for sector in range(SECTORS):
        if counts[sector] > counts[best]:
            best = sector
    for index in range(len(votes)):
        apart_deg = angles.distance(votes[index].wind_deg, best * width_deg)
        votes[index].variance += max(apart_deg - 2 * _WIDE_DEG, 0.0) ** 2


@compiled
def _side_deg(votes: Rows[Vote], index: int, neighbours: Neighbours) -> float:
    """The vote that is nearest to the others, by weight. The turbine's own is one of them.

    Where they are split evenly, the side that is nearer to the last wind has it.
    """
    best_deg, least, last_deg = math.nan, math.inf, votes[index].last_wind_deg
    for place in range(-1, neighbours.count):
        one_deg = votes[index if place < 0 else neighbours.indices[place]].wind_deg
        total = weights = 0.0
        for other_place in range(-1, neighbours.count):
            other = votes[index if other_place < 0 else neighbours.indices[other_place]]
            if not math.isnan(other.wind_deg):
                total += angles.distance(one_deg, other.wind_deg) / math.sqrt(other.variance)
                weights += 1 / math.sqrt(other.variance)
        if not math.isnan(last_deg):
            total += angles.distance(one_deg, last_deg) * weights / 4
        # A tie goes to the vote nearest its own, so the order of the turbines decides nothing.
        total += 1e-6 * angles.distance(one_deg, votes[index].wind_deg)
        if total < least:
            best_deg, least = one_deg, total
    return best_deg


@compiled
def find(votes: Rows[Vote], index: int, neighbours: Neighbours) -> tuple[float, float, int]:
    """The wind, by how much the votes disagree on it, and how many of them voted.

    It is their mean, in which those count least that are far from the side that has it.
    """
    side_deg = _side_deg(votes, index, neighbours)
    total = weights = 0.0
    count = 0
    for place in range(neighbours.count):
        vote = votes[neighbours.indices[place]]
        if vote.is_witness and not math.isnan(vote.wind_deg):
            gap_deg = angles.difference(vote.wind_deg, side_deg)
            weight = 1 / (vote.variance + gap_deg**2 / 4)
            total, weights, count = total + weight * gap_deg, weights + weight, count + 1
    wind_deg, apart_deg = angles.wrap(side_deg + total / weights), 0.0
    if angles.distance(wind_deg, side_deg) ** 2 > 9 * (votes[index].variance + _WIDE_DEG**2):
        # The turbine is alone on the side that is believed, so it has nobody to be compared with.
        return side_deg, 0.0, 0
    for place in range(neighbours.count):
        vote = votes[neighbours.indices[place]]
        if vote.is_witness and not math.isnan(vote.wind_deg):
            apart_deg += angles.distance(vote.wind_deg, wind_deg) / count
    return wind_deg, max(apart_deg, angles.distance(wind_deg, side_deg)), count


@compiled
def mean_deg(votes: Rows[Vote]) -> float:
    """Of the whole site, or NaN."""
    sines = cosines = 0.0
    for index in range(len(votes)):
        if not math.isnan(votes[index].wind_deg):
            sines += math.sin(math.radians(votes[index].wind_deg))
            cosines += math.cos(math.radians(votes[index].wind_deg))
    return math.degrees(math.atan2(sines, cosines)) if sines or cosines else math.nan

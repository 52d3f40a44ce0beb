"""Whether the level at which a turbine was first seen was itself the fault.

A turbine that steps once and stays is at fault however long it stays. But where levels keep
changing, the first is one among others, and the normal is where the turbine spends most time.
"""

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.angles import signed
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, Neighbours
from monitor.engine.memory import Memory
from monitor.engine.model import levels
from monitor.engine.model.levels import Compass, DirectionTrack
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.standing import (
    NORTHED_DEG,
    RECURRENCE_SLOTS,
    RELEARNED,
    REPAIRED_DEG,
    YOUNG_SLOTS,
    Standing,
    adopt,
)
from monitor.engine.tables import Rows

# A turbine that has had this many episodes is restless, and so is a site with this share of those.
_RESTLESS_EPISODES, _RESTLESS_SHARE = 3, 0.25
# Another level takes over once it has been held this many times as long.
_TIMES_AS_LONG = 1.2


def review(memory: Memory) -> None:
    standings = memory.turbines(Standing)
    doubtful = standings["is_off"] & (standings["normal_slots"] < RECURRENCE_SLOTS)
    # One that is back at its normal is only waiting for that to be sure.
    offsets_deg = np.abs(memory.turbines(Pointing)["offset_deg"])
    doubtful &= offsets_deg > np.minimum(standings["peak_deg"] / 2, 2 * REPAIRED_DEG)
    if not doubtful.any():
        return
    restless = standings["all_episodes"] >= _RESTLESS_EPISODES
    # A first level that was learned in one kind of weather can be a little out.
    slight = standings["peak_deg"] < 1.5 * REPAIRED_DEG
    doubtful &= restless | slight | (restless.mean() > _RESTLESS_SHARE)
    normals_deg = standings["normal_deg"].copy()
    for index in np.flatnonzero(doubtful).tolist():
        pieces = levels.pieces(memory, index)
        track, present = memory.turbines(DirectionTrack)[index], pieces[-1]
        ends, count = [*(one.start for one in pieces[1:]), track.slot], track.count
        levels_deg = np.array(
            [one.at((one.start + end) // 2) for one, end in zip(pieces, ends, strict=True)]
        )
        spans = np.diff([*(one.first_value for one in pieces), count])
        spans = spans * memory.turbines(Compass)["compared_slots"][index] / count
        reach_deg = min(2 * REPAIRED_DEG, abs(signed(present.level - normals_deg[index])) / 2)
        at_normal, at_present = (
            spans[np.abs(signed(levels_deg - one)) < reach_deg].sum()
            for one in (normals_deg[index], present.level)
        )
        if present.rate_per_day or at_present < max(YOUNG_SLOTS, _TIMES_AS_LONG * at_normal):
            continue
        neighbours = memory.turbines(Neighbours)[index]
        others_deg = normals_deg[neighbours.indices[: neighbours.count]]
        before, after = (
            (np.abs(signed(others_deg - one)) <= NORTHED_DEG).sum()
            for one in (normals_deg[index], present.level)
        )
        # A normal that reads as the neighbours do is right, however seldom it is held.
        if not 2 * after < len(others_deg) < 2 * before:
            standing = standings[index]
            adopt(standing, present.level, present.start, standing.moved_deg, RELEARNED)
            # A level that keeps changing has not stopped doing so.
            standing.episodes, standing.clean_slots = int(restless[index]), 0


@compiled
def joins_the_others(
    standing: Standing, level_deg: float, standings: Rows[Standing], neighbours: Neighbours
) -> bool:
    """Whether a young normal stood apart from others that agree, and the level joins them."""
    if standing.normal_slots >= YOUNG_SLOTS or neighbours.count < LEAST_NEIGHBOURS:
        return False
    before = after = 0
    for place in range(neighbours.count):
        other_deg = standings[neighbours.indices[place]].normal_deg
        before += angles.distance(other_deg, standing.normal_deg) <= 2 * NORTHED_DEG
        after += angles.distance(other_deg, level_deg) <= NORTHED_DEG
    return 2 * before < neighbours.count < 2 * after

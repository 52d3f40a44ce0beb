"""The site's shared frame, and what keeps it from turning by itself.

Each level is measured against the others, so together they could wander anywhere. The frame is
therefore the one in which the median turbine's normal has not moved since it settled.
"""

import math
from statistics import median

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.angles import signed
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, Neighbours
from monitor.engine.memory import Memory
from monitor.engine.model import history, levels, terrain
from monitor.engine.model.levels import ASKED, FIRST_NOISE_DEG, NORMAL, Compass, DirectionTrack
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.standing import (
    REPAIRED_DEG,
    WITHDRAWN,
    YOUNG_SLOTS,
    Standing,
    adopt,
)
from monitor.engine.model.terrain import Terrain
from monitor.engine.model.tracker import BIAS, LEVEL, RATE
from monitor.engine.tables import Array, Grid, Rows
from monitor.engine.times import DAY_SLOTS

_STEADYING_DAYS, _SKEW_DAYS = 4, 30
# Whose step it was is decided between these ages of the step.
_LASTING_SLOTS, _UNDECIDED_SLOTS = DAY_SLOTS // 2, 2 * DAY_SLOTS


def review(memory: Memory, slot: int, is_history: bool) -> None:
    standings, known_deg = memory.turbines(Standing), memory.turbines(DirectionTrack)["known"]
    _centre(memory)
    _turn_back(memory)
    if slot // DAY_SLOTS % _STEADYING_DAYS == 0:
        _steady(memory)
        for index in range(len(standings)):
            pieces = levels.pieces(memory, index)
            levels.keep(memory, index, pieces if is_history else pieces[-history.KEPT_PIECES :])
    known_deg[:, NORMAL], known_deg[:, ASKED] = standings["normal_deg"], standings["asked_deg"]


def _centre(memory: Memory) -> None:
    """Nothing shows what all have in common, so it is taken that most turbines have not moved.

    Those that are measured against a level that moves unnoticed would otherwise give way to it.
    """
    standings, means = memory.turbines(Standing), memory.turbines(DirectionTrack)["means"]
    at_rest = (standings["normal_slots"] > 0) & ~standings["displaced"]
    if at_rest.sum() > LEAST_NEIGHBOURS:
        means[:, BIAS] -= median(means[at_rest, BIAS, 0])
        missed_deg = median(memory.turbines(Terrain)["common_deg"][at_rest])
        memory.turbines(Compass)["skew_deg"] += missed_deg / _SKEW_DAYS
    # Those that seem to wander off count too, or a frame that turned would be a drift of them all.
    is_unproved = ~standings["is_off"] & np.isnan(standings["asked_deg"])
    is_unproved &= memory.turbines(Pointing)["level_slots"] > _UNDECIDED_SLOTS
    counted = ~standings["displaced"] | is_unproved | (means[:, RATE, 0] != 0)
    counted &= standings["normal_slots"] >= YOUNG_SLOTS
    if counted.sum() > LEAST_NEIGHBOURS:
        means[:, LEVEL] -= median(signed(means[:, LEVEL, 0] - standings["normal_deg"])[counted])


def _steady(memory: Memory) -> None:
    standings = memory.turbines(Standing)
    turns_deg = terrain.steady(memory.turbines(Terrain))
    normals_deg, anchors_deg = standings["normal_deg"] + turns_deg, standings["anchor_deg"]
    settling = np.isnan(anchors_deg) & (standings["normal_slots"] >= YOUNG_SLOTS)
    anchors_deg[settling] = normals_deg[settling]
    creeps_deg = signed(normals_deg - anchors_deg)[~np.isnan(anchors_deg)]
    turns_deg = turns_deg - (median(creeps_deg) if len(creeps_deg) else 0.0)
    levels.turn(memory, turns_deg)
    standings["normal_deg"] += turns_deg


def _turn_back(memory: Memory) -> None:
    """Neighbours show only who is the odd one out, so a step can be given to the wrong side.

    That is so if most of the site has made the same step within a day, or if it would mean that
    most have done just what they were asked to do. The other side then gets the step.
    """
    standings, pointings = memory.turbines(Standing), memory.turbines(Pointing)
    # A turbine that lags a swing of the wind looks the same for some hours.
    has_lasted = (pointings["level_slots"] >= _LASTING_SLOTS) & (
        pointings["level_slots"] < YOUNG_SLOTS
    )
    turns_deg = np.where(
        has_lasted & (pointings["rate_deg_per_day"] == 0), -pointings["offset_deg"], 0
    )
    stepped = np.flatnonzero(np.abs(turns_deg) > 2 * REPAIRED_DEG)
    if not len(stepped):
        return
    asked_deg = signed(standings["asked_deg"] - pointings["level_deg"])
    compared, starts = pointings["warm_up"] >= 1, pointings["since"]
    for index in stepped.tolist():
        turn_deg = turns_deg[index]
        reach_deg = min(abs(turn_deg) / 3, 2 * REPAIRED_DEG)
        stayed = np.abs(signed(turns_deg - turn_deg)) < reach_deg
        stayed &= np.abs(starts - starts[index]) <= DAY_SLOTS
        # Corrections that were asked for stand, however many they are.
        are_most = 2 * (stayed & ~(np.abs(asked_deg) < reach_deg)).sum() > compared.sum()
        complied = np.abs(asked_deg - turn_deg) < reach_deg
        if are_most or (np.isnan(asked_deg[index]) and 2 * complied.sum() > compared.sum()):
            _hand_over(memory, stayed, compared & ~stayed, index, float(median(turns_deg[stayed])))
            return


def _hand_over(memory: Memory, stayed: Array, moved: Array, like: int, turn_deg: float) -> None:
    standings, tracks = memory.turbines(Standing), memory.turbines(DirectionTrack)
    start, values, weights = (tracks[name][like, 0] for name in ("starts", "values", "weights"))
    for index in np.flatnonzero(moved).tolist():
        level_deg = tracks["means"][index, LEVEL, 0] + turn_deg
        since = max(start, tracks["starts"][index, 0])
        levels.set_level(memory, index, int(since), float(level_deg), FIRST_NOISE_DEG)
        tracks["values"][index, 0], tracks["weights"][index, 0] = values, weights
    for index in np.flatnonzero(stayed).tolist():
        levels.undo_since(memory, index, int(tracks["starts"][index, 0]))
        standing, since = standings[index], int(tracks["starts"][index, 0])
        adopt(standing, standing.normal_deg, since, standing.moved_deg, WITHDRAWN)
    memory.turbines(Compass)["wind_deg"] = np.nan


@compiled
def may_be_the_others(
    standing: Standing,
    standings: Rows[Standing],
    pointings: Grid[Pointing],
    row: int,
    index: int,
    neighbours: Neighbours,
) -> bool:
    """Whether a new step may be its neighbours' corrections. `_turn_back` decides."""
    pointing, complied = pointings[row, index], 0
    if standing.is_off or not math.isnan(standing.asked_deg):
        return False
    turn_deg = angles.difference(standing.normal_deg, pointing.level_deg)
    for place in range(neighbours.count):
        other = neighbours.indices[place]
        asked_deg = standings[other].asked_deg - pointings[row, other].level_deg
        complied += angles.distance(asked_deg, turn_deg) < angles.distance(asked_deg, 0.0) / 2
    return 2 * complied > neighbours.count and pointing.level_slots < _UNDECIDED_SLOTS

"""Holds each slot's level against the turbine's normal.

at normal   a change that is large and has lasted   an episode of an offset begins
off         another change                          a new stage
off         back at the normal, with a true vane    the episode ends
any         a change that mends an earlier error    once verified, the level is the normal
any         the normal was the wrong one            the level is the normal; see relearning.py
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.features.neighbours import Neighbours
from monitor.engine.features.stage import Features
from monitor.engine.features.wind import Wind
from monitor.engine.memory import Memory
from monitor.engine.model import episodes, frame, levels, parameters, relearning, repairs
from monitor.engine.model.levels import FIRST_SIGMA_DEG, DirectionTrack
from monitor.engine.model.north.knowledge import North
from monitor.engine.model.parameters import Proof
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.standing import (
    RECURRENCE_SLOTS,
    RELEARNED,
    RETURNED,
    UNSEEN,
    UNSURE,
    Limits,
    Standing,
    adopt,
)
from monitor.engine.model.vane import Vane
from monitor.engine.slots.block import Block, Moment
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Grid, Rows


def follow(
    memory: Memory,
    surroundings: Surroundings,
    block: Block,
    features: Features,
    pointing: Grid[Pointing],
    vanes: Grid[Vane],
    north: North,
) -> Grid[Standing]:
    """Also fills in the pointing's `offset_deg`."""
    shown, settings, limits = (
        Standing.table(*pointing.shape),
        surroundings.settings,
        Limits.table(1),
    )
    limits[0] = settings.min_offset_deg, settings.north_tolerance_deg, settings.vane_tolerance_deg
    true_deg = np.where(north.own["is_framed"], -north.own["error_deg"], nan)
    given = (
        features.neighbours,
        features.wind,
        pointing,
        vanes,
        true_deg,
        north.own["is_marked"].copy(),
    )
    _follow(
        block.moments,
        *given,
        limits[0],
        parameters.of(surroundings, Proof),
        memory.turbines(Standing),
        shown,
    )
    return shown


def accept(memory: Memory, index: int) -> None:
    """The operator's word makes the present level the normal, beyond doubt."""
    standing, pointing = memory.turbines(Standing)[index], memory.turbines(Pointing)[index]
    if standing.displaced or standing.episodes:
        moved_deg = memory.turbines(Vane)[index].moved_deg
        adopt(standing, pointing.level_deg, pointing.since, moved_deg, RELEARNED)
        standing.normal_slots = max(standing.normal_slots, RECURRENCE_SLOTS)


def replace(memory: Memory, index: int) -> None:
    """A new sensor has no fault yet. Its level is measured afresh, against the old normal."""
    standing, slot = (
        memory.turbines(Standing)[index],
        int(memory.turbines(DirectionTrack)["slot"].max()),
    )
    if not math.isnan(standing.normal_deg):
        levels.set_level(memory, index, slot + 1, standing.normal_deg, FIRST_SIGMA_DEG)
        adopt(standing, standing.normal_deg, slot, 0.0, RETURNED)
        standing.is_new, standing.peak_deg = True, 0.0
        memory.turbines(Pointing)[index].offset_deg = 0.0


@compiled
def _follow(
    moments: Rows[Moment],
    neighbours: Rows[Neighbours],
    winds: Grid[Wind],
    pointings: Grid[Pointing],
    vanes: Grid[Vane],
    true_deg: Array,
    marked: Array,
    limits: Limits,
    proof: Proof,
    standings: Rows[Standing],
    shown: Grid[Standing],
) -> None:
    for row in range(len(winds)):
        for index in range(len(standings)):
            standing, pointing, vane = standings[index], pointings[row, index], vanes[row, index]
            standing.shown, standing.is_news = UNSEEN, False
            span = winds[row, index].span_slots
            if pointing.warm_up < 1:
                standing.normal_deg, standing.since = pointing.level_deg, pointing.since
                standing.normal_slots = pointing.level_slots
            elif not math.isnan(pointing.observed_deg):
                episodes.take_change(standing, pointing, limits, proof)
                repairs.take_vane(standing, vane, true_deg[index], limits)
                standing.clean_slots += span * (not standing.is_off)
                if not standing.displaced:
                    episodes.rest(standing, pointing, span, proof)
                elif frame.may_be_the_others(
                    standing, standings, pointings, row, index, neighbours[index]
                ):
                    standing.shown = UNSURE
                # If a sensor is known to be right, it is the frame that has turned.
                elif marked[index] or relearning.joins_the_others(
                    standing, pointing.level_deg, standings, neighbours[index]
                ):
                    adopt(standing, pointing.level_deg, pointing.since, vane.moved_deg, RELEARNED)
                elif not repairs.verify(
                    standing, pointing, vane, moments[row].slot, true_deg[index], limits
                ):
                    episodes.judge(standing, pointing, vane, limits, proof)
                now_shown = (
                    (pointing.since + standing.stage) * 8 + standing.shown
                ) * 4 + vane.step_cause
                standing.is_news, standing.last_shown = now_shown != standing.last_shown, now_shown
            if standing.displaced:
                pointing.offset_deg = angles.difference(pointing.level_deg, standing.normal_deg)
            shown[row, index] = standing

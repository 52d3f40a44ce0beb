"""Each turbine's error from true north: the frame's, plus its own level in the frame."""

import math
from typing import NamedTuple

import numpy as np

from monitor.engine.angles import signed
from monitor.engine.features.stage import Features
from monitor.engine.memory import Memory
from monitor.engine.model.north import sources, sums
from monitor.engine.model.north.estimate import Estimate
from monitor.engine.model.north.sources import NOT_YET, LoneAnswer
from monitor.engine.model.north.sums import FRAMED_SLOTS, FrameSums, Gusts, NorthSums
from monitor.engine.model.pointing import Pointing
from monitor.engine.samples import Signal
from monitor.engine.slots.block import Block
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Grid, Record, Rows

NO_SOURCE = (
    "To find true north, give the positions with --layout, mark a sensor there as true_north, "
    "or give replay a --reference."
)
MARKED = Estimate(0.0, 0.0, "mark in the layout")
_LONE = Estimate(
    reason="It has too few neighbours to share the site's north. Mark a sensor in the layout as "
    "true_north, or give replay a --reference."
)
_NO_DIRECTION = Estimate(reason="It reports no direction or nacelle position.")


class OwnNorth(Record):
    """What the last review found for a turbine. NaN while that is unknown."""

    # The error is the frame's, so the turbine's level adds to it. Otherwise it is the turbine's.
    is_framed: bool
    is_marked: bool
    error_deg: float = math.nan
    uncertainty_deg: float = math.nan
    # The slot at which the evidence for it begins.
    since: int


# The state that outlasts a new sensor.
KEPT = NorthSums, Gusts, OwnNorth


class North(NamedTuple):
    """It changes only at a review, or with the layout. Its methods take a grid or one row."""

    # How far the frame reads clockwise of true north, or why that is unknown.
    frame: Estimate
    own: Rows[OwnNorth]
    # Some turbine's error may be known. If not, all that follows is NaN.
    is_known: bool = False
    # The layout has changed just before this block, so what was told of north may not stand.
    is_new_layout: bool = False

    def errors_deg(self, pointing: Grid[Pointing]) -> Array:
        levels_deg = np.where(self.own["is_framed"], pointing["level_deg"], 0.0)
        errors_deg: Array = signed(self.own["error_deg"] + levels_deg)
        return errors_deg

    def uncertainties_deg(self, pointing: Grid[Pointing]) -> Array:
        levels_deg = np.where(self.own["is_framed"], 2 * pointing["sigma_deg"], 0.0)
        uncertainties_deg: Array = np.hypot(self.own["uncertainty_deg"], levels_deg)
        return uncertainties_deg

    def source(self, index: int) -> str:
        if self.own[index].is_marked:
            return MARKED.source
        return self.frame.source if self.own[index].is_framed else "reference"


def follow(
    memory: Memory,
    surroundings: Surroundings,
    block: Block,
    features: Features,
    pointing: Grid[Pointing],
) -> North:
    slot = int(block.moments["slot"][0])
    if sources.is_stale(memory, surroundings):
        review(memory, surroundings, slot)
    if sources.is_sought(memory, surroundings):
        held_slots = pointing["compared_slots"][0] - memory.turbines(NorthSums)["replaced_at"]
        if held_slots.max() < FRAMED_SLOTS and memory.site(FrameSums).is_held:
            sources.forget_frame(memory, slot)
            _hand_out(memory, surroundings)
        sums.add(memory, surroundings, block, features, pointing)
    found = memory.notes(sources.NorthAnswers)
    north = present(memory, surroundings)._replace(is_new_layout=found.is_new_layout)
    found.is_new_layout = False
    return north


def review(memory: Memory, surroundings: Surroundings, slot: int) -> None:
    if sources.review(memory, surroundings, slot):
        _hand_out(memory, surroundings)


def replace(memory: Memory, index: int) -> None:
    """The frame outlasts a new sensor, but what a reference showed of the old one does not."""
    if NorthSums in memory.turbine_tables:
        evidence, own = memory.turbines(NorthSums)[index], memory.turbines(OwnNorth)[index]
        evidence.replaced_at, evidence.gap[:] = memory.turbines(Pointing)[index].compared_slots, 0
        if not (own.is_framed or own.is_marked):
            own.error_deg = own.uncertainty_deg = math.nan


def present(memory: Memory, surroundings: Surroundings) -> North:
    if sources.is_stale(memory, surroundings) or not sources.is_sought(memory, surroundings):
        return North(Estimate(), OwnNorth.table(len(memory.names)))
    if OwnNorth not in memory.turbine_tables:
        _hand_out(memory, surroundings)
    own = OwnNorth.restore(np.asarray(memory.turbines(OwnNorth)))
    is_known = not np.isnan(own["error_deg"]).all()
    return North(sources.answers(memory, surroundings).frame, own, is_known)


def errors(memory: Memory, surroundings: Surroundings, pointing: Rows[Pointing]) -> list[Estimate]:
    """Each turbine's error, or why it is unknown. `pointing` is the last slot's."""
    if not sources.is_sought(memory, surroundings):
        return [Estimate(reason=NO_SOURCE)] * len(memory.names)
    north = present(memory, surroundings)
    sizes = np.c_[north.errors_deg(pointing), north.uncertainties_deg(pointing)].tolist()
    return [
        _why_unknown(memory, north, index)
        if math.isnan(error_deg + uncertainty_deg)
        else Estimate(error_deg, uncertainty_deg, north.source(index))
        for index, (error_deg, uncertainty_deg) in enumerate(sizes)
    ]


def _why_unknown(memory: Memory, north: North, index: int) -> Estimate:
    own, lone = memory.turbines(NorthSums)[index], memory.notes(LoneAnswer, memory.names[index])
    if own.signal >= Signal.VANE:
        return _NO_DIRECTION
    if lone.error.reason and not (own.is_framed or north.frame.is_disputed):
        return lone.error
    if north.frame.known and not own.has_neighbours:
        return _LONE
    return north.frame if north.frame.reason else NOT_YET


def _hand_out(memory: Memory, surroundings: Surroundings) -> None:
    found, own = sources.answers(memory, surroundings), memory.turbines(OwnNorth)
    evidence, frame = memory.turbines(NorthSums), found.frame
    own["is_marked"][:] = marked = evidence["is_marked"]
    own["is_framed"][:] = framed = evidence["is_framed"] & ~marked
    own["error_deg"][:], own["uncertainty_deg"][:] = frame.error_deg, frame.uncertainty_deg
    own["since"][:] = found.since
    for index in np.flatnonzero(~framed).tolist():
        lone = memory.notes(LoneAnswer, memory.names[index])
        error, own[index].since = lone.error, lone.since
        if evidence[index].signal >= Signal.VANE:
            error = _NO_DIRECTION
        elif marked[index]:
            # While the wakes dispute it, it is no surer than the rest.
            error = frame if frame.is_disputed else MARKED
        own[index].error_deg, own[index].uncertainty_deg = error.error_deg, error.uncertainty_deg

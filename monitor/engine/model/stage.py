"""Runs the parts of the model, each on those before it."""

from typing import NamedTuple

from monitor.engine.features.neighbours import Neighbours
from monitor.engine.features.stage import Features
from monitor.engine.memory import Memory
from monitor.engine.model import cup, direction, frame, normal, relearning, speed_curve, trend, vane
from monitor.engine.model.cup import Cup
from monitor.engine.model.levels import Compass, DirectionScales, DirectionTrack, LightWindScales
from monitor.engine.model.north import knowledge
from monitor.engine.model.pointing import DirectionHistory, Pointing
from monitor.engine.model.speed_curve import LightWind
from monitor.engine.model.standing import Standing
from monitor.engine.model.terrain import Terrain
from monitor.engine.model.trend import Trend
from monitor.engine.model.unrest import Unrest
from monitor.engine.model.vane import Vane
from monitor.engine.slots.block import Block
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Grid


class Model(NamedTuple):
    pointing: Grid[Pointing]
    standing: Grid[Standing]
    light: Grid[LightWind]
    # By turbine, an index into `trend.FOLLOWS`.
    follows: Array
    vane: Grid[Vane]
    north: knowledge.North
    cup: Grid[Cup]


def follow(memory: Memory, surroundings: Surroundings, block: Block, features: Features) -> Model:
    pointing = direction.follow(memory, surroundings, block, features)
    vanes = vane.follow(memory, surroundings, block, features, pointing)
    north = knowledge.follow(memory, surroundings, block, features, pointing)
    standing = normal.follow(memory, surroundings, block, features, pointing, vanes, north)
    light = speed_curve.follow(memory, features, pointing)
    follows = trend.follow(memory, block, features, pointing)
    cups = cup.follow(memory, surroundings, block, features, pointing)
    return Model(pointing, standing, light, follows, vanes, north, cups)


def review(memory: Memory, surroundings: Surroundings, slot: int) -> None:
    """The work that is done about once a day, before this slot."""
    relearning.review(memory)
    frame.review(memory, slot, surroundings.is_history)
    trend.review(memory)
    knowledge.review(memory, surroundings, slot)
    standings = memory.turbines(Standing)
    mended_deg = standings["moved_deg"] - standings["vane_deg"]
    vane.review(memory, surroundings, slot, standings["aligned_deg"], mended_deg)


def accept(memory: Memory, index: int) -> None:
    """The turbine's present level is its new normal."""
    normal.accept(memory, index)
    cup.accept(memory, index)


# The state that outlasts a new sensor, which is held to the last healthy level.
KEPT: tuple[type, ...] = (
    Neighbours,
    *(
        Compass,
        DirectionTrack,
        DirectionScales,
        LightWindScales,
        DirectionHistory,
        Terrain,
        Standing,
        Trend,
        Unrest,
    ),
    Pointing,
    *knowledge.KEPT,
    *vane.KEPT,
    *cup.KEPT,
)


def replace(memory: Memory, index: int) -> None:
    """The turbine has a new sensor. All of its state but `KEPT` has just been forgotten."""
    normal.replace(memory, index)
    vane.replace(memory, index)
    knowledge.replace(memory, index)
    cup.replace(memory, index)

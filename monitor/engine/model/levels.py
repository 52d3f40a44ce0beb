"""The state of the direction model, and the rare changes to it that are no kernel's work."""

from math import nan

from monitor.engine.memory import Memory
from monitor.engine.model import history, terrain, tracker
from monitor.engine.model.history import Piece
from monitor.engine.model.pointing import DirectionHistory
from monitor.engine.model.scales import Scales
from monitor.engine.model.terrain import Terrain
from monitor.engine.model.tracker import LEVEL, Track
from monitor.engine.tables import Array, Record, array
from monitor.engine.times import HOUR_SLOTS

# The places of `Track.known` that the model fills.
NORMAL, ASKED = 1, 2
# One reading places a turbine to within the first. Its noise is first taken for the second.
FIRST_SIGMA_DEG, FIRST_NOISE_DEG = 20.0, 3.0


class DirectionTrack(Track):
    pass


class DirectionScales(Scales):
    """In strong wind, and for the slow scale in any. The first guess counts as a few changes."""

    variances: Array = array(
        3, "f8", (FIRST_NOISE_DEG**2, FIRST_NOISE_DEG**2, FIRST_NOISE_DEG**2 / 9)
    )
    counts: Array = array(3, "f8", 3)


class LightWindScales(DirectionScales):
    pass


class Compass(Record):
    """The rest of a turbine's direction model."""

    # It has a level in the frame.
    placed: bool
    compared_slots: int
    lonely_slots: int
    # The recent mean of what its level does not explain. It weakens the turbine's vote.
    doubt_deg: float
    wind_deg: float = nan
    wind_slot: int
    terrain_deg: float
    unseen_deg: float
    # The slots that one of its values stands for.
    span_slots: int = 1
    # Skewed noise makes every turbine read this much higher than the middle of the others.
    skew_deg: float
    # Its last reading that was compared, and the σ of the slow weather and its swing then.
    read_deg: float = nan
    slow_deg: float = nan
    swing_deg: float
    # Its last level, and the sum of the steps that were too large for wander.
    level_deg: float
    stepped_deg: float
    # The best odds of a change in the last slot.
    change_odds: float
    spoiled_since: int
    # The hour that is being summed for the terrain.
    hour_start: int
    hour_slots: int
    hour_gap_deg: float


def pieces(memory: Memory, index: int) -> tuple[Piece, ...]:
    """A turbine's levels, oldest first."""
    if not memory.turbines(Compass)["placed"][index]:
        return ()
    notes = memory.notes(DirectionHistory, memory.names[index])
    return history.brought_up_to_date(notes.pieces, memory.turbines(DirectionTrack)[index])


def keep(memory: Memory, index: int, found: tuple[Piece, ...]) -> None:
    memory.notes(DirectionHistory, memory.names[index]).pieces = found


def note_change(memory: Memory, index: int) -> None:
    keep(memory, index, found := pieces(memory, index))
    terrain.drop_hours(memory.turbines(Terrain)[index], found[-1].start)


def set_level(memory: Memory, index: int, slot: int, level_deg: float, sigma_deg: float) -> None:
    """A step that the tracker has not seen for itself."""
    keep(memory, index, pieces(memory, index))
    track = memory.turbines(DirectionTrack)[index]
    left_deg = float(track.means[LEVEL, 0])
    tracker.restart(track, slot, level_deg, sigma_deg, FIRST_NOISE_DEG)
    track.left_levels[0] = left_deg
    note_change(memory, index)


def undo_since(memory: Memory, index: int, slot: int) -> None:
    """What it has read since about then was no change of its level."""
    terrain.drop_hours(memory.turbines(Terrain)[index], slot - HOUR_SLOTS)
    track, every = memory.turbines(DirectionTrack)[index], pieces(memory, index)
    kept = tuple(one for one in every if one.start < slot - HOUR_SLOTS)
    track.odds[1:] = 0.0
    if kept and kept != every:
        last = kept[-1]
        tracker.restart(track, last.start, last.at(slot), last.sigma, FIRST_NOISE_DEG)
        track.values[0] = track.count - last.first_value
        keep(memory, index, kept)


def turn(memory: Memory, turns_deg: Array) -> None:
    """Move each turbine's level, with no step."""
    tracks = memory.turbines(DirectionTrack)
    for levels_deg in (tracks["means"][:, LEVEL], tracks["left_levels"], tracks["known"]):
        levels_deg += turns_deg[:, None]

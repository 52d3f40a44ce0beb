"""What the model now holds of each turbine's past. Corrected data is read from it."""

import math
from typing import NamedTuple

from monitor.engine.features.neighbours import Neighbours
from monitor.engine.features.rests import CUP
from monitor.engine.memory import Memory
from monitor.engine.model import levels
from monitor.engine.model.cup import Cup, CupHistory
from monitor.engine.model.history import Piece
from monitor.engine.model.north import history, sources
from monitor.engine.model.north.history import Era
from monitor.engine.model.north.sums import NorthSums
from monitor.engine.model.pointing import Pointing
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array


class TurbinePast(NamedTuple):
    # Its levels in the frame, and the logarithms of its cup's factors.
    levels: tuple[Piece, ...] = ()
    factors: tuple[Piece, ...] = ()
    # The σ of its direction's weather over some hours.
    wander_deg: float = 0.0
    neighbours: tuple[str, ...] = ()
    is_framed: bool = False
    # Its errors from true north, if it is not in the frame.
    own_eras: tuple[Era, ...] = ()
    # What wakes do to the logarithm of its power, by true direction, if they are fitted.
    dips: Array | None = None


class Past(NamedTuple):
    # The last slot that was judged.
    slot: int
    turbines: dict[str, TurbinePast]
    frame_eras: tuple[Era, ...]


def past_of(memory: Memory, surroundings: Surroundings, slot: int) -> Past:
    # Asking for state makes it, which the site's own must be spared.
    memory, turbines = memory.copy(), {}
    is_sought, farm = sources.is_sought(memory, surroundings), sources.farm_of(memory, surroundings)
    dips = {} if isinstance(farm, str) else dict(zip(farm.names, farm.model.dips, strict=False))
    compared = memory.turbines(levels.Compass)["compared_slots"]
    for index, name in enumerate(memory.names):
        near, is_framed = (
            memory.turbines(Neighbours)[index],
            memory.turbines(NorthSums)[index].is_framed,
        )
        turbines[name] = TurbinePast(
            # What does not share its neighbours' wind has no level against them.
            levels=() if near.foreign or not compared[index] else levels.pieces(memory, index),
            factors=_factors(memory, index),
            wander_deg=float(memory.turbines(Pointing)[index].wander_deg),
            neighbours=tuple(memory.names[other] for other in near.indices[: near.count]),
            is_framed=bool(is_framed),
            own_eras=tuple(
                history.eras(memory, surroundings, name) if is_sought and not is_framed else ()
            ),
            dips=dips.get(name),
        )
    return Past(slot, turbines, tuple(history.eras(memory, surroundings) if is_sought else ()))


def _factors(memory: Memory, index: int) -> tuple[Piece, ...]:
    """None for a cup that has never been compared. Any other starts healthy."""
    pieces = memory.notes(CupHistory, memory.names[index]).pieces
    is_known = pieces or not math.isnan(memory.turbines(Cup)[index].factors[CUP])
    return (Piece(0, 0.0, 0.0), *pieces) if is_known else ()

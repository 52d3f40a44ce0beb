"""What the direction model says of each slot, and of each turbine's past."""

from math import nan

from monitor.engine.memory import Notes
from monitor.engine.model.history import Piece
from monitor.engine.tables import Record


class Pointing(Record):
    """A turbine in one slot. Angles are in the *frame*, which the site's turbines share."""

    # How much higher than the frame it reads, and the σ of that. NaN until it is first compared.
    level_deg: float = nan
    sigma_deg: float = nan
    # The slot at which that level began, and the slots compared since.
    since: int
    level_slots: int
    # The level that it left then, and the start of that one.
    left_deg: float = nan
    left_since: int
    # The hours since then, each over its weather's variance.
    exposure: float
    # What this slot has added to that.
    weight: float
    # Not zero while the level drifts.
    rate_deg_per_day: float
    # Its level less its normal. It is 0 while the turbine is at its normal.
    offset_deg: float
    # The wind at the turbine by its neighbours, and how many of them voted. NaN with too few.
    reference_deg: float = nan
    votes: int
    # Its reading less its terrain and the reference. The level is what lasts of this.
    observed_deg: float = nan
    # Its reading is not the last one again, as a stuck signal's is.
    has_moved: bool
    # What light wind adds to its reading at this speed.
    bias_deg: float
    # The σ of its weather over some hours, in its usual wind.
    wander_deg: float = nan
    # The same over days.
    slow_wander_deg: float = nan
    # What terrain adds to its reading in this wind, or in the last in which it was compared.
    terrain_deg: float
    # The σ of that in the winds of the last hours. It is large in a sector that is seldom seen.
    unseen_deg: float
    # All the slots in which it has been compared.
    compared_slots: int
    # It has had no reference for hours, or cannot have one.
    alone: bool
    # A step is likely, but not yet sure.
    unsettled: bool
    # How far it is through its warm-up, from 0 to 1.
    warm_up: float


class DirectionHistory(Notes):
    """A turbine's levels, oldest first. Read them with `levels.pieces`."""

    pieces: tuple[Piece, ...] = ()

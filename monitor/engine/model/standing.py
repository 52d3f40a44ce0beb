"""A turbine's *normal*, the level at which it is healthy, and where it stands against that."""

from math import nan

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.tables import Record
from monitor.engine.times import DAY_SLOTS

# What a slot shows: nothing; the normal; neither for sure; an offset; a repair that is not yet
# verified; or the normal level with a vane that is still turned.
UNSEEN, RIGHT, UNSURE, OFF, VERIFYING, STILL_TURNED = range(6)
# How the last episode ended.
RETURNED, RELEARNED, CORRECTED, WITHDRAWN = range(4)

# A repair is never exact. What is left within this is no fault.
REPAIRED_DEG = 4.0
# Turbines whose north was set with care read within this of each other.
NORTHED_DEG = 15.0
# A normal is little more than a first sight for this long. It then follows the level's wander.
YOUNG_SLOTS = 10 * DAY_SLOTS
RECURRENCE_SLOTS = 60 * DAY_SLOTS
# A fault that comes and goes is over once the turbine has read right for this long.
CLEAN_SLOTS = 16 * DAY_SLOTS
# A turbine that has had this many episodes is restless.
RESTLESS_EPISODES = 2


class Standing(Record):
    """A turbine's state, and what each slot shows of it."""

    shown: int
    # What it shows, the level or its cause is not as in the last slot that showed anything.
    is_news: bool
    last_shown: int
    normal_deg: float = nan
    # The normal when it had settled. The frame hangs on these.
    anchor_deg: float = nan
    # The furthest that the normal has been from that.
    strayed_deg: float
    # The vane's error at the normal, if that is beyond the tolerance, and `Vane.moved_deg` there.
    vane_deg: float
    moved_deg: float
    # The level at which it would read as it was asked to, or NaN.
    asked_deg: float = nan
    # The level at which both its north setting and its vane would be right, as far as is asked.
    aligned_deg: float = nan
    # The compared slots that it has spent at its normal, and since the last episode.
    normal_slots: int
    clean_slots: int
    # The start of the level that was last seen, and whether that is a step away from the normal.
    since: int
    displaced: bool
    # The largest offset that its weather can make. A new step would widen it, so it then stands.
    weather_deg: float
    # The evidence of an offset at this level, and at those since it was last near its normal.
    evidence: float
    earlier_evidence: float
    # Its sensor has just been replaced.
    is_new: bool
    # How much further from what was asked it may be, once it has been taken for a repair.
    slack_deg: float
    # An episode is under way. The rest is of that one, or of the last.
    is_off: bool
    onset: int
    peak_deg: float
    # Its present stage: the start of the last level that stood well apart, and that level.
    stage: int
    stage_deg: float
    ended: int
    ending: int
    # Those of the present fault, and all that there have been.
    episodes: int
    all_episodes: int


class Limits(Record):
    """The settings."""

    least_deg: float
    north_deg: float
    vane_deg: float


@compiled
def adopt(standing: Standing, level_deg: float, since: int, moved_deg: float, ending: int) -> None:
    """Take this level, which began then, as the normal."""
    standing.anchor_deg += angles.difference(level_deg, standing.normal_deg)
    standing.normal_deg, standing.moved_deg, standing.shown = level_deg, moved_deg, RIGHT
    standing.displaced = standing.is_off = standing.is_new = False
    standing.since, standing.ended, standing.ending, standing.episodes = since, since, ending, 0

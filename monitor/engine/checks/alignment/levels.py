"""Moves a turbine's present offset and its normal, and keeps its record in step with them."""

import numpy as np
from msgspec import Struct

from monitor.engine.checks.alignment import normal, windows, yaw
from monitor.engine.judge.views import TurbineView
from monitor.engine.neighbours import baseline, frame
from monitor.engine.results import Resolution
from monitor.engine.statistics import signed
from monitor.engine.times import DAY_SLOTS, HOUR_US, NEVER_US

KEY = "offset"
# In less time than this, a baseline learns next to nothing of a fault.
_HARMLESS_US = 6 * HOUR_US


class Notes(Struct):
    # When the present episode began, and its present stage if that is not the incident's first.
    onset_us: int = 0
    stage_us: int | None = None
    peak_deg: float = 0.0
    # Not zero while it is a drift. No drift is sought in what came before the time.
    rate_deg_per_day: float = 0.0
    drift_from_us: int = 0
    # Those of the present fault, and when the last one ended, in time and in compared slots.
    episodes: int = 0
    ended_us: int = NEVER_US
    ended_slots: int = 0
    # "cable_twist" or "yaw_travel", once that has shown.
    follows: str = ""
    # The windows measure from the level that began then.
    level_since_us: int = 0
    speed_bias_since_us: int = 0
    # Reviews in a row at which a suspicion came to nothing.
    doubts: int = 0


def set_shift(turbine: TurbineView, shift_deg: float, since_us: int, known_slots: int) -> None:
    """The turbine has read this far from its normal since then, as this many slots show."""
    record = turbine.record
    if turbine.now_us - since_us > _HARMLESS_US:
        baseline.unlearn(record)
    cells = turbine.cells[turbine.times_us.searchsorted(since_us) :]
    voted = cells[~np.isnan(record["history_shift_deg"][cells])]
    record["history_shift_deg"][voted] = shift_deg
    windows.empty(record)
    record["band_means_deg"] = 0.0
    record["shift_deg"], record["shift_slots"] = shift_deg, known_slots
    record["epoch"] += 1
    turbine.notes_of(Notes).level_since_us = since_us


def look_afresh(turbine: TurbineView, since_us: int) -> None:
    """Start the windows again, from the same level."""
    set_shift(turbine, turbine.record["shift_deg"], since_us, turbine.record["shift_slots"])


def clear_shift(turbine: TurbineView) -> None:
    """The turbine is at its normal."""
    turbine.record["displaced"] = turbine.record["drifting"] = False
    turbine.notes_of(Notes).drift_from_us = turbine.now_us
    set_shift(turbine, 0.0, turbine.now_us + 1, 0)


def take_as_normal(turbine: TurbineView) -> None:
    """Make the present reading the normal. The site's frame, and its correction, stay the same."""
    record, shift_deg = turbine.record, float(turbine.record["shift_deg"])
    frame.turn(record, shift_deg)
    record["history_shift_deg"] -= shift_deg
    record["trend_deg"] = signed(record["trend_deg"] - shift_deg)
    if record["displaced"]:
        # The level is now known only as well as the offset was.
        record["level_slots"] = max(min(record["level_slots"], record["shift_slots"]), DAY_SLOTS)
    normal.move(record, shift_deg)
    yaw.forget(record)
    clear_shift(turbine)


def accept(turbine: TurbineView, reason: Resolution = "accepted") -> None:
    """End the turbine's offset for this reason. Its present reading is its normal, beyond doubt."""
    if turbine.record["displaced"] or turbine.incident(KEY):
        turbine.resolve(KEY, reason)
        take_as_normal(turbine)
        normal.confirm(turbine.record)
        turbine.notes_of(Notes).episodes = 0

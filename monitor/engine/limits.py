"""Limits on a sample. They stand apart so that settings and decoders need no heavy imports."""

from datetime import UTC, datetime

from monitor.engine.times import DAY_US, to_us

MAX_NAME_LENGTH = 128
# Stands for the turbine in a whole site's topics, so no turbine may have this name.
WHOLE_SITE = "_site"

# How far a sample's time may be ahead of both the wall clock and its site's data. The monitor's
# own clock may be the wrong one, so this is generous.
FUTURE_TOLERANCE_US = 7 * DAY_US
# A wall clock that reads before this version was made has been reset, and says nothing.
_MADE_US = to_us(datetime(2026, 12, 1, tzinfo=UTC))
_SERVICE_LIFE_US = 30 * 365 * DAY_US
# Within this of where it stopped, a signal is still.
STILL_DEG = 0.5
MAX_SPEED_MPS = 90.0
# Two and a half turns is past any cable's twist limit, and short of the usual sentinels.
MAX_NACELLE_DEG = 900.0


def latest_believable_us(now_us: int) -> int:
    """The latest time that a sample can have, going by the wall clock alone."""
    return now_us + FUTURE_TOLERANCE_US if now_us >= _MADE_US else _MADE_US + _SERVICE_LIFE_US


def row_near_end(count: int) -> int:
    """Of so many rows in time order. Not the very last, whose time may be wrong."""
    return (count - 1) * 99 // 100

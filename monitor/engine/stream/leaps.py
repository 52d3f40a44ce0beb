"""Samples that are days away from their site's time: a wrong clock, or the end of a long outage.

They are parked until it is clear which. The site's time leaps when most of its turbines send such
times, or when they keep coming while nothing else moves the site on.
"""

from typing import Any, TypeAlias

from msgspec import Struct

from monitor.engine.stream.ordering import AHEAD_US
from monitor.engine.stream.stream import Stream

MAX_PARKED_SAMPLES = 400
_LEAST_RUN = 3

# A SAMPLE row, by the names of its columns.
Row: TypeAlias = dict[str, Any]


class Parked(Struct):
    row: Row
    # It has been counted as accepted.
    usable: bool

    @property
    def time_us(self) -> int:
        return int(self.row["time_us"])


def should_leap(
    stream: Stream, parked: dict[str, list[Parked]], names: list[str], time_us: int
) -> bool:
    """Whether the sample just parked, at this time, shows that the site has moved there."""
    site, clocks = stream.site, stream.clocks
    max_late_us, run = int(site["max_late_us"]), int(site["parked_run"])
    voters = sum(
        bool(clocks["astray"][names.index(name)]) and abs(own[-1].time_us - time_us) <= max_late_us
        for name, own in parked.items()
    )
    active = int((clocks["latest_us"] >= site["time_us"] - AHEAD_US).sum())
    if voters >= 2 and 2 * voters > active:
        return True
    # A leap within the allowed lateness costs the other turbines nothing, if it is a mistake.
    harmless = time_us - site["time_us"] <= max_late_us or active <= 1 or site["is_sorted"]
    return run >= (_LEAST_RUN if harmless else MAX_PARKED_SAMPLES)

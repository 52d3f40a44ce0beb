"""What both kinds of join share."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from monitor.engine.samples import Sample, Signal
from monitor.engine.times import SECOND_US
from monitor.ingest.payloads.decoded import Blank, Decoded, Reason, Unusable
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.values import ANGLES, angle_of, is_calm

# Tags whose times are this close were taken in the same scan.
SAME_SCAN_US = SECOND_US // 2
# How long a sample that could be made already waits for the rest of its scan.
GRACE_US = 2 * SECOND_US


class Reading(Struct, array_like=True, gc=False):
    """One value of one tag."""

    quantity: str
    time_us: int
    # None for a value that was refused, and counted. It keeps its place, so that no older
    # value stands in for it.
    value: float | None
    received_us: int
    timed: bool = True
    # The Sparkplug device that sent it.
    origin: str = ""
    # Whether it has been in a sample of its own scan, and whether it has had its outcome at all.
    used: bool = False
    settled: bool = False


class Now(NamedTuple):
    """The wall clock. Time in which the monitor was not listening is no time waited."""

    wall_us: int
    listening_since_us: int

    def waited_us(self, since_us: int) -> int:
        return self.wall_us - max(since_us, self.listening_since_us)


def turbine_key(site: str, turbine: str) -> str:
    # No valid name holds a line break.
    return f"{site}\n{turbine}"


class Join:
    def __init__(self, source: SourceSettings, calm_below_mps: float) -> None:
        assert source.tags is not None
        self.tags = source.tags.named
        self.angles = [quantity for quantity in self.tags if quantity in ANGLES]
        self.max_age_us = round(source.max_age_s * SECOND_US)
        self.same_scan_us = min(SAME_SCAN_US, self.max_age_us)
        self.calm_below_mps = calm_below_mps

    def emit(
        self, key: str, time_us: int, timed: bool, scan: Mapping[str, Reading], out: Decoded
    ) -> None:
        """Make the sample of these readings, or a blank if one is refused or lacking."""
        site, turbine = key.split("\n")
        values = {quantity: r.value for quantity, r in scan.items() if r.value is not None}
        if len(values) == len(scan):
            try:
                measured = self._measured(turbine, values)
            except Unusable as unusable:
                out.rejected.append(unusable.rejection)
            else:
                out.samples.append(Sample(site, turbine, time_us, *measured, timed))
                return
        out.samples.append(Blank.at(site, turbine, time_us, timed))

    def _measured(
        self, turbine: str, values: dict[str, float]
    ) -> tuple[float, float, float, Signal]:
        speed_mps = values.get("speed", math.nan)
        for quantity in ("speed", *self.angles):
            if quantity not in values and not is_calm(speed_mps, self.calm_below_mps):
                raise Unusable(Reason.UNPAIRED, self._lacks(turbine, quantity))
        angle_deg, signal = angle_of({q: values.get(q, math.nan) for q in self.angles})
        return speed_mps, angle_deg, values.get("power", math.nan), signal

    def _lacks(self, turbine: str, quantity: str) -> str:
        return (
            f"{turbine!r} has no value of the tag {self.tags[quantity]!r} to join with; "
            f"check the source's `tags.{quantity}`"
        )

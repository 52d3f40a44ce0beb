"""What both kinds of join share."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from monitor.engine.times import SECOND_US
from monitor.ingest.payloads.assembly import Stamp, assemble
from monitor.ingest.payloads.decoded import Decoded, Reason, Rejection
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.values import is_calm
from monitor.ingest.vocabulary.angles import main_angle

# Tags whose times are this close were taken in the same scan.
SAME_SCAN_US = SECOND_US // 2
# How long a sample that could be made already waits for the rest of its scan.
GRACE_US = 2 * SECOND_US
# A longer step of the wall clock shows that the monitor was not listening, or that it was set.
_PAUSE_US = 10 * SECOND_US


class Reading(Struct, array_like=True, gc=False):
    """One value of one tag."""

    # An `Input.key`.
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

    wall_us: int = 0
    listening_since_us: int = 0

    def moved_to(self, wall_us: int) -> "Now":
        listened = abs(wall_us - self.wall_us) <= _PAUSE_US
        return Now(wall_us, self.listening_since_us if listened else wall_us)

    def waited_us(self, since_us: int) -> int:
        if since_us > self.wall_us + _PAUSE_US:  # the clock has been set back since
            since_us = self.listening_since_us
        return self.wall_us - max(since_us, self.listening_since_us)


def turbine_key(site: str, turbine: str) -> str:
    # No valid name holds a line break.
    return f"{site}\n{turbine}"


class Join:
    def __init__(self, source: SourceSettings, calm_below_mps: float) -> None:
        assert source.tags is not None
        self.tags = source.tags.named
        self.main = main_angle(self.tags)
        # The tags without which there is no usable sample.
        self.needed = ("speed", *self.main[1])
        self.max_age_us = round(source.max_age_s * SECOND_US)
        self.same_scan_us = min(SAME_SCAN_US, self.max_age_us)
        # How long a scan waits for a tag that is needed, and of which there is no value at all.
        self.patience_us = max(GRACE_US, self.max_age_us)
        self.calm_below_mps = calm_below_mps

    def emit(
        self, key: str, time_us: int, timed: bool, scan: Mapping[str, float | None], out: Decoded
    ) -> None:
        """Make the sample of these values, or a blank if a needed one is refused or lacking."""
        site, turbine = key.split("\n")
        lacking = [quantity for quantity in self.needed if quantity not in scan]
        if lacking and not is_calm(scan.get("speed"), self.calm_below_mps):
            if None not in scan.values():
                out.rejected.append(Rejection(Reason.UNPAIRED, self._lacks(turbine, lacking[0])))
            scan = {**scan, **dict.fromkeys(lacking)}
        assemble(Stamp(site, turbine, time_us, timed), scan, self.main, out)

    def _lacks(self, turbine: str, quantity: str) -> str:
        return (
            f"{turbine!r} has no value of the tag {self.tags[quantity]!r} to join with; "
            f"check the source's `tags.{quantity}`"
        )

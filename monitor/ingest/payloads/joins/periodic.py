"""The join for tags that are sent on every scan.

Each angle gives one sample, at its own time. It takes the other tags from its own scan, in
whatever order they arrive, and otherwise their nearest values within `max_age_s`.
"""

from bisect import bisect_right
from operator import attrgetter

from msgspec import field

from monitor.ingest.payloads.decoded import Decoded
from monitor.ingest.payloads.joins.base import GRACE_US, Join, Now, Reading
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.state import Entry, StateTable
from monitor.ingest.payloads.values import is_calm

# Of one tag of one turbine.
MAX_WAITING = 2000

_NEVER_US = -(2**62)
_TIME = attrgetter("time_us")


class Waiting(Entry):
    # By quantity, in time order. Each partner's last reading stays for the angles to come.
    readings: dict[str, list[Reading]] = field(default_factory=dict)
    # The time of each quantity's last arrival. Not the greatest: that may be a wrong clock's.
    latest_us: dict[str, int] = field(default_factory=dict)
    # The time of the angle that was joined last.
    joined_us: int = _NEVER_US


class PeriodicJoin(Join):
    def __init__(self, source: SourceSettings, calm_below_mps: float, state_name: str) -> None:
        super().__init__(source, calm_below_mps)
        self.table = StateTable(state_name, Waiting)
        # Of nacelle and vane, the vane: it is the one that moves.
        self._lead = self.angles[-1]
        self._partners = [quantity for quantity in self.tags if quantity != self._lead]

    def add(self, key: str, reading: Reading, out: Decoded) -> None:
        waiting = self.table.edit(key, reading.received_us)
        if not reading.timed:
            # Times of receipt may be equal, and then only their order tells the scans apart.
            newest_us = max(waiting.latest_us.values(), default=_NEVER_US)
            if 0 <= newest_us - reading.time_us < self.same_scan_us:
                reading.time_us = newest_us + 1
        readings = waiting.readings.setdefault(reading.quantity, [])
        readings.insert(bisect_right(readings, reading.time_us, key=_TIME), reading)
        waiting.latest_us[reading.quantity] = reading.time_us
        self._advance(key, waiting, None, out)

    def tick(self, now: Now, out: Decoded) -> None:
        for key, waiting in self.table.entries.items():
            if self._advance(key, waiting, now, out):
                self.table.edit(key, now.wall_us)

    def _lacks(self, turbine: str, quantity: str) -> str:
        return (
            f"{super()._lacks(turbine, quantity)} and `max_age_s`, "
            'and set `reporting = "on_change"` if only changes are sent'
        )

    def _advance(self, key: str, waiting: Waiting, now: Now | None, out: Decoded) -> bool:
        """Settle all that can be settled, and say whether there was any."""
        changed = False
        angles = waiting.readings.get(self._lead, [])
        while angles and (scan := self._scan(waiting, angles, now)):
            angle = angles.pop(0)
            for partner in scan.values():
                partner.used |= abs(partner.time_us - angle.time_us) <= self.same_scan_us
                partner.settled = True
            self._retire(key, waiting, angle.time_us, None, out)
            waiting.joined_us = angle.time_us
            self.emit(key, angle.time_us, angle.timed, scan, out)
            changed = True
        return self._retire(key, waiting, _NEVER_US, None if angles else now, out) or changed

    def _scan(
        self, waiting: Waiting, angles: list[Reading], now: Now | None
    ) -> dict[str, Reading] | None:
        """The oldest angle with its partners, or None while a better partner may yet come."""
        angle = angles[0]
        waited_us = now.waited_us(angle.received_us) if now else 0
        newest = angles[-1]
        overtaken = newest.time_us > angle.time_us and newest.received_us > angle.received_us
        scan = {self._lead: angle}
        for quantity in self._partners:
            partner, same_scan = self._partner(waiting, quantity, angle.time_us)
            # Each tag arrives in time order, but for a whole scan that is late.
            passed = waiting.latest_us.get(quantity, _NEVER_US) > angle.time_us and (
                overtaken or (partner is not None and angle.time_us > waiting.joined_us)
            )
            if quantity == "power":
                # A turbine may have no such tag, and must not fall behind the others for that.
                given_up = overtaken or waited_us >= GRACE_US
            else:
                given_up = waited_us >= (GRACE_US if partner else max(GRACE_US, self.max_age_us))
            if not (same_scan or passed or given_up or len(angles) > MAX_WAITING):
                return None
            if partner:
                scan[quantity] = partner
        return scan

    def _partner(self, waiting: Waiting, quantity: str, at_us: int) -> tuple[Reading | None, bool]:
        """The best reading so far for an angle at this time, and whether it is of the same scan."""
        readings = waiting.readings.get(quantity, [])
        index = bisect_right(readings, at_us, key=_TIME)
        around = readings[max(index - 1, 0) : index + 1]
        for reading in around:
            fresh = not reading.used and reading.time_us > waiting.joined_us
            gap_us = abs(reading.time_us - at_us)
            if gap_us == 0 or (fresh and gap_us <= self.same_scan_us):
                return reading, True
        near = [reading for reading in around if abs(reading.time_us - at_us) <= self.max_age_us]
        return min(near, key=lambda reading: abs(reading.time_us - at_us), default=None), False

    def _retire(
        self, key: str, waiting: Waiting, angle_us: int, now: Now | None, out: Decoded
    ) -> bool:
        """Let go of the partners that an angle has passed or that have waited too long.

        A speed with no angle near it is a calm sample, or else a refusal.
        """
        changed = False
        for quantity in self._partners:
            readings = waiting.readings.get(quantity, [])
            done = 0
            for reading in readings:
                if not (
                    reading.time_us <= angle_us
                    or len(readings) - done > MAX_WAITING
                    or (now and now.waited_us(reading.received_us) >= self.max_age_us + GRACE_US)
                    or self._calm_has_passed(reading, readings[-1])
                ):
                    break
                gap_us = min(abs(reading.time_us - us) for us in (angle_us, waiting.joined_us))
                if quantity == "speed" and not reading.settled and gap_us > self.max_age_us:
                    self.emit(key, reading.time_us, reading.timed, {quantity: reading}, out)
                changed |= not reading.settled or done > 0
                reading.settled = True
                done += 1
            del readings[: max(done - 1, 0)]
        return changed

    def _calm_has_passed(self, reading: Reading, newest: Reading) -> bool:
        """Calm may come with no direction for hours, so it does not wait for the next one."""
        return (
            reading.quantity == "speed"
            and newest.time_us - reading.time_us > self.max_age_us
            and newest.received_us > reading.received_us
            and (
                reading.settled
                or (reading.value is not None and is_calm(reading.value, self.calm_below_mps))
            )
        )

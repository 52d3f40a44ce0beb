"""The join for tags that are sent on every scan.

Each angle gives one sample, at its own time, as soon as the other tags of its scan are there.
Only the wall clock ends the wait for them, so scans may be late and may arrive among one another.
The angle then takes their nearest values within `max_age_s`.
"""

from bisect import bisect_left
from operator import attrgetter

from msgspec import field

from monitor.engine.times import SECOND_US
from monitor.ingest.payloads.decoded import Decoded
from monitor.ingest.payloads.joins.base import GRACE_US, Join, Now, Reading
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.state import Entry, StateTable

# Of one tag of one turbine.
MAX_WAITING = 2000

_NEVER_US = -(2**62)
_TIME = attrgetter("time_us")


class Waiting(Entry):
    # By quantity, in time order. Each partner's last arrival stays for the angles to come.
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
        self._lead = self.needed[-1]
        self._partners = [quantity for quantity in self.tags if quantity != self._lead]
        self._now = Now()

    def add(self, key: str, reading: Reading, out: Decoded) -> None:
        # There are no ticks while a long queue is read, and what waits must not pile up.
        if abs(reading.received_us - self._now.wall_us) >= GRACE_US + SECOND_US:
            self.tick(self._now.moved_to(reading.received_us), out)
        waiting = self.table.edit(key, reading.received_us)
        if not reading.timed:
            # Times of receipt may be equal, and then only their order tells the scans apart.
            newest_us = max(waiting.latest_us.values(), default=_NEVER_US)
            if 0 <= newest_us - reading.time_us < self.same_scan_us:
                reading.time_us = newest_us + 1
        quantity, time_us = reading.quantity, reading.time_us
        readings = waiting.readings.setdefault(quantity, [])
        if any(one.time_us == time_us for one in _around(readings, time_us)):
            return  # delivered again
        readings.insert(bisect_left(readings, time_us, key=_TIME), reading)
        waiting.latest_us[quantity] = time_us
        reading.settled = abs(time_us - waiting.joined_us) <= self.max_age_us
        for angle in _around(waiting.readings.get(self._lead, []), time_us):
            if all(self._of_scan(waiting, partner, angle) for partner in self._partners):
                self._join(key, waiting, angle, out)
        if len(readings) > MAX_WAITING:
            self._end_wait(key, waiting, readings[0], out)

    def tick(self, now: Now, out: Decoded) -> None:
        self._now = now
        for key, waiting in self.table.entries.items():
            for quantity in (self._lead, *self._partners):
                for reading in list(waiting.readings.get(quantity, ())):
                    if self._is_due(waiting, reading, now.waited_us(reading.received_us)):
                        self._end_wait(key, self.table.edit(key, now.wall_us), reading, out)

    def last_value(self, key: str, quantity: str) -> float | None:
        waiting = self.table.entries.get(key)
        readings = waiting.readings.get(quantity) if waiting else None
        return readings[-1].value if readings else None

    def _lacks(self, turbine: str, quantity: str) -> str:
        return (
            f"{super()._lacks(turbine, quantity)} and `max_age_s`, "
            'and set `reporting = "on_change"` if only changes are sent'
        )

    def _is_due(self, waiting: Waiting, reading: Reading, waited_us: int) -> bool:
        if waited_us < GRACE_US:
            return False
        if reading.quantity == self._lead:
            return waited_us >= self.patience_us or all(
                self._nearest(waiting, quantity, reading) for quantity in self.needed
            )
        # The speed goes first, and takes the others with it if it makes a sample by itself.
        limit_us = self.max_age_us + GRACE_US * (1 if reading.quantity == "speed" else 2)
        if waited_us < limit_us or self._nearest(waiting, self._lead, reading):
            return False
        return not (reading.settled and _is_last_arrival(waiting, reading))

    def _end_wait(self, key: str, waiting: Waiting, reading: Reading, out: Decoded) -> None:
        if reading.quantity == self._lead:
            self._join(key, waiting, reading, out)
            return
        if reading.quantity == "speed" and not reading.settled:
            # With no angle near it, it is a calm sample, or else a blank.
            near = (self._nearest(waiting, quantity, reading) for quantity in self._partners)
            values = {one.quantity: one.value for one in near if one}
            self.emit(key, reading.time_us, reading.timed, values, out)
        reading.settled = True
        readings = waiting.readings[reading.quantity]
        if len(readings) > MAX_WAITING or not _is_last_arrival(waiting, reading):
            del readings[bisect_left(readings, reading.time_us, key=_TIME)]

    def _join(self, key: str, waiting: Waiting, angle: Reading, out: Decoded) -> None:
        values = {self._lead: angle.value}
        for quantity in self._partners:
            own = self._of_scan(waiting, quantity, angle)
            if partner := own or self._nearest(waiting, quantity, angle):
                values[quantity] = partner.value
                partner.used |= own is not None
                self._settle_around(waiting.readings[quantity], partner, angle)
        angles = waiting.readings[self._lead]
        del angles[bisect_left(angles, angle.time_us, key=_TIME)]
        waiting.joined_us = angle.time_us
        self.emit(key, angle.time_us, angle.timed, values, out)

    def _settle_around(self, readings: list[Reading], partner: Reading, angle: Reading) -> None:
        """Readings near an angle need no sample of their own. The one used before has served."""
        partner.settled = True
        at = bisect_left(readings, partner.time_us, key=_TIME)
        for side in (range(at - 1, -1, -1), range(at + 1, len(readings))):
            for index in side:
                other = readings[index]
                if other.settled or abs(other.time_us - angle.time_us) > self.max_age_us:
                    break
                other.settled = True
        if at and partner.used and readings[at - 1].used:
            del readings[at - 1]

    def _of_scan(self, waiting: Waiting, quantity: str, angle: Reading) -> Reading | None:
        """The reading of this quantity that was taken in the angle's own scan, if it is there."""
        for reading in _around(waiting.readings.get(quantity, []), angle.time_us):
            gap_us = abs(reading.time_us - angle.time_us)
            if gap_us == 0:
                return reading
            if reading.used or gap_us > self.same_scan_us:
                continue
            if not reading.timed:
                return reading
            rivals = _around(waiting.readings[self._lead], reading.time_us)
            rivals_us = (waiting.joined_us, *map(_TIME, rivals))
            if all(gap_us <= abs(reading.time_us - time_us) for time_us in rivals_us):
                return reading
        return None

    def _nearest(self, waiting: Waiting, quantity: str, to: Reading) -> Reading | None:
        around = _around(waiting.readings.get(quantity, []), to.time_us)
        near = [one for one in around if abs(one.time_us - to.time_us) <= self.max_age_us]
        return min(near, key=lambda one: abs(one.time_us - to.time_us), default=None)


def _around(readings: list[Reading], time_us: int) -> list[Reading]:
    """The last reading before a time, and the first from it on."""
    index = bisect_left(readings, time_us, key=_TIME)
    return readings[max(index - 1, 0) : index + 1]


def _is_last_arrival(waiting: Waiting, reading: Reading) -> bool:
    return reading.time_us == waiting.latest_us.get(reading.quantity)

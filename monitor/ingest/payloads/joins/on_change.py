"""The join for tags that are sent only when they change.

Each scan in which any tag changes gives one sample, with the values that the others had at its
time. So a vane that has stopped keeps appearing, unchanged, for as long as the wind speed moves.
Only a reading's time says whether it is of the present or of a backlog.
"""

from operator import attrgetter

from monitor.engine.times import DAY_US, MINUTE_US, SECOND_US
from monitor.ingest.payloads.decoded import Decoded
from monitor.ingest.payloads.joins.base import GRACE_US, Join, Now, Reading
from monitor.ingest.payloads.joins.held import Held
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.state import StateTable

# When nothing at all changes, the held values are repeated, or the turbine would seem silent.
REPEAT_AFTER_US = 5 * MINUTE_US
# A repeat is dated this much earlier, so that it does not overtake a change that is under way.
_REPEAT_LAG_US = 30 * SECOND_US


class OnChangeJoin(Join):
    def __init__(self, source: SourceSettings, calm_below_mps: float, state_name: str) -> None:
        super().__init__(source, calm_below_mps)
        self.table = StateTable(state_name, Held)
        # Only a sender that announces its death can be trusted to be alive when it is quiet.
        self._repeats = source.is_sparkplug

    def add(self, key: str, reading: Reading, out: Decoded) -> None:
        held = self.table.edit(key, reading.received_us)
        if held.has(reading):
            return
        scan = held.late if self._is_late(held, reading) else held.present
        if scan and (
            reading.quantity in scan
            or abs(reading.time_us - _first(scan).time_us) > self.same_scan_us
        ):
            self._close(key, held, scan, out)
        held.put(reading)
        scan[reading.quantity] = reading
        if scan is held.present:
            held.doubted_until_us.pop(reading.quantity, None)
            held.may_repeat = self._repeats
        if len(scan) == len(self.tags):
            self._close(key, held, scan, out)

    def tick(self, now: Now, out: Decoded) -> None:
        for key, held in self.table.entries.items():
            for scan in (held.late, held.present):
                if scan and self._has_waited(held, scan, now):
                    self._close(key, self.table.edit(key, now.wall_us), scan, out)
            if held.may_repeat and not held.present:
                self._repeat_if_quiet(key, held, now, out)

    def last_value(self, key: str, quantity: str) -> float | None:
        held = self.table.entries.get(key)
        return held.readings[quantity].value if held and quantity in held.readings else None

    def forget(self, key: str, origin: str, now_us: int, out: Decoded) -> None:
        """The device that sent these values is gone, and they hold no longer."""
        if key not in self.table.entries:
            return
        held = self._interrupt(key, now_us, out)
        held.release(origin)
        if not held.readings:
            held.doubted_until_us.clear()
            held.sampled_us = held.heard_us = held.period_us = 0

    def doubt(self, key: str, now_us: int, out: Decoded) -> None:
        """Messages were lost. A value that is not sent again within `max_age_s` did not change."""
        held = self.table.entries.get(key)
        # Without `may_repeat`, nothing has come since the last loss.
        if held is None or not held.may_repeat:
            return
        self._interrupt(key, now_us, out)
        for quantity in held.readings.keys() - {"power"}:
            # The wait starts at the next sample, since the loss may have lasted any time.
            held.doubted_until_us.setdefault(quantity, -1)

    def _interrupt(self, key: str, now_us: int, out: Decoded) -> Held:
        held = self.table.edit(key, now_us)
        for scan in (held.late, held.present):
            if scan:
                self._close(key, held, scan, out)
        held.may_repeat = False
        return held

    def _is_late(self, held: Held, reading: Reading) -> bool:
        present_us = _first(held.present).time_us if held.present else held.sampled_us
        # One reading from a sender's wrong clock must not make all that follow it late.
        is_doubtful = reading.time_us <= reading.received_us + DAY_US < present_us
        return (
            reading.timed and reading.time_us < present_us - self.same_scan_us and not is_doubtful
        )

    def _has_waited(self, held: Held, scan: dict[str, Reading], now: Now) -> bool:
        is_complete = all(quantity in held.readings for quantity in self.needed)
        wait_us = GRACE_US if is_complete else self.patience_us
        return now.waited_us(_first(scan).received_us) >= wait_us

    def _close(self, key: str, held: Held, scan: dict[str, Reading], out: Decoded) -> None:
        last = max(scan.values(), key=attrgetter("time_us"))
        values = {quantity: reading.value for quantity, reading in scan.items()}
        scan.clear()
        doubted = self._move_present(held, last) if scan is held.present else set()
        if doubted.isdisjoint(self.needed):
            if len(values) < len(self.tags):
                values = self._values(held, last.time_us, last.timed, doubted) | values
            self.emit(key, last.time_us, last.timed, values, out)

    def _move_present(self, held: Held, last: Reading) -> set[str]:
        """Note the time of the present's newest scan, and return the quantities still in doubt."""
        if held.heard_us and (gap_us := last.time_us - held.sampled_us) > 0:
            # It rises slowly, so that one long pause does not pass for the period.
            held.period_us = min(gap_us, held.period_us * 3 // 2) or gap_us
        held.sampled_us, held.heard_us = last.time_us, last.received_us
        for quantity, until_us in held.doubted_until_us.items():
            if until_us < 0:
                held.doubted_until_us[quantity] = last.time_us + self.max_age_us
        return {name for name, until_us in held.doubted_until_us.items() if last.time_us < until_us}

    def _values(
        self, held: Held, time_us: int, timed: bool, doubted: set[str]
    ) -> dict[str, float | None]:
        values = held.values_at(time_us, timed, self.max_age_us)
        return {name: values[name] for name in self.tags if name in values and name not in doubted}

    def _repeat_if_quiet(self, key: str, held: Held, now: Now, out: Decoded) -> None:
        listened_us = now.waited_us(held.heard_us)
        # Time in which the monitor was away counts only as far as the sender's clock agrees,
        # because the monitor's own may have been set forward.
        away_us = now.wall_us - max(held.heard_us, held.sampled_us)
        quiet_us = max(listened_us, away_us) - _REPEAT_LAG_US
        if listened_us >= _REPEAT_LAG_US and quiet_us >= max(REPEAT_AFTER_US, 2 * held.period_us):
            self.table.edit(key, now.wall_us)
            held.sampled_us += quiet_us
            held.heard_us = now.wall_us - _REPEAT_LAG_US
            values = self._values(held, held.sampled_us, True, set())
            self.emit(key, held.sampled_us, True, values, out)


def _first(scan: dict[str, Reading]) -> Reading:
    return next(iter(scan.values()))

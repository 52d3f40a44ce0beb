"""The join for tags that are sent only when they change.

Each scan in which any tag changes gives one sample, with the held values of the others. So a
vane that has stopped keeps appearing, unchanged, for as long as the wind speed moves.
"""

from msgspec import field

from monitor.engine.times import MINUTE_US, SECOND_US
from monitor.ingest.payloads.decoded import Decoded, Reason, Unusable
from monitor.ingest.payloads.joins.base import GRACE_US, Join, Now, Reading
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.state import Entry, StateTable

# When nothing at all changes, the held values are repeated, or the turbine would seem silent.
REPEAT_AFTER_US = 5 * MINUTE_US
# A repeat is dated this much earlier, so that it does not overtake a change that is under way.
_REPEAT_LAG_US = 30 * SECOND_US


class Held(Entry):
    readings: dict[str, Reading] = field(default_factory=dict)
    # The quantities that changed in the scan that has not been emitted yet.
    scan: list[str] = field(default_factory=list)
    # After lost messages: until what time each value that may have changed is not used.
    doubted_until_us: dict[str, int] = field(default_factory=dict)
    # The last sample's own time and its time of receipt, and the usual time between samples.
    sampled_us: int = 0
    heard_us: int = 0
    period_us: int = 0
    may_repeat: bool = False


class OnChangeJoin(Join):
    def __init__(
        self, source: SourceSettings, calm_below_mps: float, state_name: str, *, is_history: bool
    ) -> None:
        super().__init__(source, calm_below_mps)
        self.table = StateTable(state_name, Held)
        self._is_history = is_history
        # Only a sender that announces its death can be trusted to be alive when it is quiet.
        self._repeats = source.is_sparkplug and not is_history

    def add(self, key: str, reading: Reading, out: Decoded) -> None:
        held = self.table.edit(key, reading.received_us)
        quantity = reading.quantity
        last = held.readings.get(quantity)
        if last and reading.timed:
            # Some gateways send every tag each time, the unchanged ones with their old times.
            if reading.time_us == last.time_us:
                return
            # An older value does not replace a newer one, unless that came of a wrong clock.
            if reading.time_us < last.time_us <= reading.received_us and not self._is_history:
                raise Unusable(
                    Reason.LATE,
                    f"a later value of {self.tags[quantity]!r} is held; check the sender's clock",
                )
        if held.scan and (
            quantity in held.scan
            or abs(reading.time_us - held.readings[held.scan[0]].time_us) > self.same_scan_us
        ):
            self._close_scan(key, held, out)
        held.readings[quantity] = reading
        held.doubted_until_us.pop(quantity, None)
        held.scan.append(quantity)
        held.may_repeat = self._repeats
        if len(held.scan) == len(self.tags):
            self._close_scan(key, held, out)

    def tick(self, now: Now, out: Decoded) -> None:
        for key, held in self.table.entries.items():
            if held.scan:
                if now.waited_us(held.readings[held.scan[0]].received_us) >= GRACE_US:
                    self._close_scan(key, self.table.edit(key, now.wall_us), out)
            elif held.may_repeat and now.waited_us(held.heard_us) >= _REPEAT_LAG_US:
                quiet_us = now.wall_us - _REPEAT_LAG_US - held.heard_us
                if quiet_us >= max(REPEAT_AFTER_US, 2 * held.period_us):
                    self.table.edit(key, now.wall_us)
                    held.sampled_us += quiet_us
                    held.heard_us += quiet_us
                    self.emit(key, held.sampled_us, True, held.readings, out)

    def forget(self, key: str, origin: str, now_us: int, out: Decoded) -> None:
        """The device that sent these values is gone, and they hold no longer."""
        if key not in self.table.entries:
            return
        held = self.table.edit(key, now_us)
        if held.scan:
            self._close_scan(key, held, out)
        held.readings = {q: r for q, r in held.readings.items() if r.origin != origin}
        held.may_repeat = False
        if not held.readings:
            self.table.remove(key)

    def doubt(self, key: str, now_us: int, out: Decoded) -> None:
        """Messages were lost. A value that is not sent again within `max_age_s` did not change."""
        held = self.table.entries.get(key)
        # Without `may_repeat`, nothing has come since the last loss.
        if held is None or not held.may_repeat:
            return
        self.table.edit(key, now_us)
        if held.scan:
            self._close_scan(key, held, out)
        held.may_repeat = False
        for quantity in held.readings.keys() - {"power"}:
            # The wait starts at the next sample, since the loss may have lasted any time.
            held.doubted_until_us.setdefault(quantity, -1)

    def _close_scan(self, key: str, held: Held, out: Decoded) -> None:
        last = max((held.readings[quantity] for quantity in held.scan), key=lambda r: r.time_us)
        held.scan.clear()
        if held.heard_us and (gap_us := last.time_us - held.sampled_us) > 0:
            # It rises slowly, so that one long pause does not pass for the period.
            held.period_us = min(gap_us, held.period_us * 3 // 2) or gap_us
        held.sampled_us, held.heard_us = last.time_us, last.received_us
        for quantity, until_us in held.doubted_until_us.items():
            if until_us < 0:
                held.doubted_until_us[quantity] = last.time_us + self.max_age_us
        if all(last.time_us >= until_us for until_us in held.doubted_until_us.values()):
            self.emit(key, last.time_us, last.timed, held.readings, out)

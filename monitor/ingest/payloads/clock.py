"""Times, as one source writes them."""

import re
import zlib
from datetime import UTC, datetime, timedelta
from typing import Any

from monitor.engine.times import SECOND_US, rfc3339, to_us
from monitor.ingest.payloads.decoded import Reason, Unusable, quote
from monitor.ingest.payloads.settings import TIME_FORMATS, SourceSettings
from monitor.ingest.payloads.state import Entry, StateTable
from monitor.ingest.vocabulary.times import END_US, NS_PER_COUNT, parse_zone, read_time

# As seconds this is the year 5138, and as milliseconds 1973: the units cannot be confused.
_LARGEST_SECONDS = 10**11
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_NEAR = timedelta(hours=3)
_is_number = re.compile(r"\s*[-+]?[\d.]+([eE]\+?\d+)?\s*").fullmatch


class LastLocalTime(Entry):
    time_us: int = -1
    checksum: int = 0


class Clock:
    def __init__(self, source: SourceSettings, state_name: str) -> None:
        self.last_local = StateTable(state_name, LastLocalTime)
        self._zone = parse_zone(source.timezone)
        self._pattern = None if source.time_format in TIME_FORMATS else source.time_format
        self._ns_per_unit = NS_PER_COUNT.get(source.time_format)
        self._is_auto = source.time_format == "auto"
        self._max_retained_age_s = source.max_retained_age_s

    def read(self, raw: Any, stream: tuple[str, ...], values: object, now_us: int) -> int:
        """A time in microseconds. The other arguments tell apart the two passes of an hour."""
        try:
            if self._is_auto and type(raw) is str and not _is_number(raw):
                moment = read_time(raw)
            elif self._pattern and type(raw) in (str, int):
                moment = datetime.strptime(str(raw).strip(), self._pattern)  # noqa: DTZ007
            else:
                moment = None
            if moment is None:
                time_us = self._from_number(raw)
            elif moment.tzinfo is None:
                time_us = self._from_local(moment, stream, values, now_us)
            else:
                time_us = (moment - EPOCH) // MICROSECOND
        except (ValueError, OverflowError):
            raise Unusable(
                Reason.BAD_TIME,
                f"the time {quote(raw)} cannot be read; set the source's `time_format`",
            ) from None
        if 0 <= time_us < END_US:
            return time_us
        raise Unusable(
            Reason.BAD_TIME,
            f"the time {quote(raw)} is not within the years 1970 to 9999; "
            "check the sender's clock and the source's `time_format`",
        )

    def check_retained(self, time_us: int | None, now_us: int) -> None:
        """A broker hands out a retained message at each subscription, however old it is."""
        if time_us is None:
            raise Unusable(
                Reason.OLD_RETAINED,
                "a retained message without a time may be of any age; new ones will be read",
            )
        if now_us - time_us > self._max_retained_age_s * SECOND_US:
            raise Unusable(
                Reason.OLD_RETAINED,
                f"a retained message of {rfc3339(time_us)} is older than the source's "
                "`max_retained_age_s`; new ones will be read",
            )

    def _from_number(self, raw: object) -> int:
        if type(raw) is str:
            raw = int(raw) if raw.isdecimal() else float(raw)
        if type(raw) is not int and type(raw) is not float:
            raise ValueError
        ns_per_unit = self._ns_per_unit
        if ns_per_unit is None:
            ns_per_unit = 10**9
            while ns_per_unit > 1 and raw * ns_per_unit >= _LARGEST_SECONDS * 10**9:
                ns_per_unit //= 1000
        return int(raw // 1000) if ns_per_unit == 1 else round(raw * (ns_per_unit // 1000))

    def _from_local(
        self, moment: datetime, stream: tuple[str, ...], values: object, now_us: int
    ) -> int:
        first_us = to_us(moment.replace(tzinfo=self._zone))
        if self._zone.utcoffset(None) is not None:  # a fixed offset
            return first_us
        second_us = to_us(moment.replace(tzinfo=self._zone, fold=1))
        if second_us < first_us:
            raise Unusable(
                Reason.BAD_TIME,
                f"the clocks of {self._zone} skip {moment}; check the source's `timezone`",
            )
        if self._zone.utcoffset(moment - _NEAR) == self._zone.utcoffset(moment + _NEAR):
            return first_us  # and it does not disturb a backlog that is passing a change of clocks
        # In autumn an hour passes twice. Take the pass that is nearer the stream's last time,
        # or the other one if that very time comes again with other values.
        last = self.last_local.edit("\n".join(stream), now_us)
        checksum = zlib.crc32(repr(values).encode())
        near_us, far_us = sorted((second_us, first_us), key=lambda us: abs(us - last.time_us))
        repeated = near_us == last.time_us and checksum != last.checksum
        last.time_us, last.checksum = far_us if repeated else near_us, checksum
        return last.time_us

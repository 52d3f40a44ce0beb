"""Time is whole microseconds since 1970-01-01 UTC, so that equal times compare equal."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from monitor.engine.tables import Array

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US
NEVER_US = -(2**62)

# A *slot* is ten minutes of a site's data time, centred on a round time. All checks run on slots,
# so neither their limits nor their memory depend on the sample rate.
SLOT_US = 10 * MINUTE_US
HOUR_SLOTS = 6
DAY_SLOTS = 24 * HOUR_SLOTS

_Times = TypeVar("_Times", int, "Array")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_datetime(time_us: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time_us)


def to_us(moment: datetime) -> int:
    """Microseconds for a datetime that has a zone."""
    return (moment - _EPOCH) // timedelta(microseconds=1)


def rfc3339(time_us: int) -> str:
    """Format a time as it appears in alerts.

    >>> rfc3339(1_433_830_800 * SECOND_US)
    '2015-06-09T06:20:00Z'
    """
    return to_datetime(time_us).isoformat().replace("+00:00", "Z")


def slot_at(time_us: _Times) -> _Times:
    """Slots are centred on the round times, so jitter cannot move such a sample to the next."""
    slot: _Times = (time_us + SLOT_US // 2) // SLOT_US
    return slot

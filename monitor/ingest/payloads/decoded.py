"""What the decoder makes of a message, why it may refuse one, and its limits."""

import enum
import reprlib

from msgspec import Struct

from monitor.engine.samples import Sample

MAX_PAYLOAD_BYTES = 4 * 1024 * 1024
MAX_ITEMS = 100_000
MAX_NESTING = 32
# Of a topic, and of a tag's whole name.
MAX_ADDRESS_LENGTH = 1024


class Reason(enum.StrEnum):
    """`out_of_range` means the same as the engine's refusal of that name."""

    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    NOT_UTF8 = "not_utf8"
    NOT_JSON = "not_json"
    NOT_INFLUX = "not_influx"
    NOT_SPARKPLUG = "not_sparkplug"
    UNKNOWN_TOPIC = "unknown_topic"
    MISSING_FIELD = "missing_field"
    WRONG_TYPE = "wrong_type"
    BAD_NAME = "bad_name"
    BAD_TIME = "bad_time"
    OLD_RETAINED = "old_retained"
    SENTINEL = "sentinel"
    BAD_QUALITY = "bad_quality"
    OUT_OF_RANGE = "out_of_range"
    UNPAIRED = "unpaired"
    NO_BIRTH = "no_birth"
    SEQUENCE_GAP = "sequence_gap"
    STATE_FULL = "state_full"
    INTERNAL_ERROR = "internal_error"


REASONS = tuple(reason.value for reason in Reason)


_REFUSAL_ADVICE = {
    "missing_value": "the speed, or in wind the angle, is null or NaN; check the sensor",
    "not_finite": "the speed or the angle is infinite; check the sender",
    "out_of_range": (
        "the speed or the angle is impossible; check the source's `speed_unit`, `direction_unit`, "
        "`scale` and `missing_values`, and map a nacelle position as `nacelle` and a "
        "vane angle as `vane`"
    ),
    "duplicate": (
        "the turbine has a sample of this time already; check that the sender's clock runs, "
        "and that the source's `topic` or `fields.turbine` tells the turbines apart"
    ),
    "late": (
        "it is further behind its site than `detection.max_late_days` allows; check the sender's "
        "clock. To find the faults of that time, give `vanewatch replay` an export of the whole "
        "site that begins a month before it, without --state"
    ),
    "future": (
        "the time is days ahead of this machine's clock, or of the site's other turbines; "
        "check the sender's clock and the source's `time_format`"
    ),
    "too_many_turbines": (
        "the limit of turbines is reached; check the names, "
        "`detection.max_turbines_per_site` and `service.max_turbines`"
    ),
}


def refusal_advice(reason: str) -> str:
    """The cause and the setting to change, for a sample that the engine refuses."""
    return _REFUSAL_ADVICE.get(reason, "run `vanewatch inspect` to see how messages are read")


class Rejection(Struct, frozen=True, gc=False):
    reason: Reason
    # The cause and the setting to change: one line, with the sender's text quoted and cut short.
    detail: str


class Blank(Sample, frozen=True):
    """A sample whose speed or main angle was refused, and is counted already.

    The engine refuses it too, but learns that the turbine is there, and takes its other values.
    """


class Decoded(Struct, gc=False):
    samples: list[Sample] = []
    rejected: list[Rejection] = []
    # Rebirth requests, as (topic, payload), to send at QoS 0.
    publish: list[tuple[str, bytes]] = []
    # Why the message was passed over, as with a tag that is not mapped. That is no fault and is
    # not counted, but it is the hint to give when nothing at all is usable.
    ignored: str | None = None


class Unusable(Exception):
    """Ends the reading of one message or one item."""

    def __init__(self, reason: Reason, detail: str) -> None:
        self.rejection = Rejection(reason, detail)


def check_count(count: int, what: str) -> None:
    if count > MAX_ITEMS:
        detail = f"a message may hold {MAX_ITEMS} {what}; send smaller batches"
        raise Unusable(Reason.TOO_LARGE, detail)


_brief = reprlib.Repr()
_brief.maxstring = 80
_brief.maxlevel = 1


def quote(value: object) -> str:
    """A sender's value, short and with control characters escaped."""
    return _brief.repr(value)

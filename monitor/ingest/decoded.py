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
    """`future` and `out_of_range` mean the same as the engine's refusals of those names."""

    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    NOT_UTF8 = "not_utf8"
    NOT_JSON = "not_json"
    NOT_SPARKPLUG = "not_sparkplug"
    UNKNOWN_TOPIC = "unknown_topic"
    MISSING_FIELD = "missing_field"
    WRONG_TYPE = "wrong_type"
    BAD_NAME = "bad_name"
    BAD_TIME = "bad_time"
    FUTURE = "future"
    OLD_RETAINED = "old_retained"
    SENTINEL = "sentinel"
    BAD_QUALITY = "bad_quality"
    OUT_OF_RANGE = "out_of_range"
    UNPAIRED = "unpaired"
    NO_BIRTH = "no_birth"
    SEQUENCE_GAP = "sequence_gap"
    STATE_FULL = "state_full"


REASONS = tuple(reason.value for reason in Reason)


class Rejection(Struct, frozen=True, gc=False):
    reason: Reason
    # The cause and the setting to change: one line, with the sender's text quoted and cut short.
    detail: str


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


_brief = reprlib.Repr()
_brief.maxstring = 80
_brief.maxlevel = 1


def quote(value: object) -> str:
    """A sender's value, short and with control characters escaped."""
    return _brief.repr(value)

"""What the readers of records and of tags have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from monitor.ingest.payloads import influx, json_payload, opcua, patterns
from monitor.ingest.payloads.clock import Clock
from monitor.ingest.payloads.decoded import Decoded, quote
from monitor.ingest.payloads.json_payload import ABSENT, items_of, lookup, required
from monitor.ingest.payloads.settings import NONE, SourceSettings
from monitor.ingest.payloads.state import StateTable
from monitor.ingest.payloads.state_name import state_name
from monitor.ingest.payloads.values import Values, checked_name
from monitor.ingest.vocabulary.names import from_topic_level, normal_name

# Where an item's time is looked for, unless the source says.
USUAL_TIMES: tuple[str, ...] = ("time", "timestamp", "Timestamp", "dateTime", "datetime")
USUAL_TIMES += ("sourceTimestamp", "SourceTimestamp", "serverTimestamp", "ServerTimestamp")
_PARSERS: dict[str, Callable[[bytes, Decoded], Any]] = {
    "json": json_payload.parse,
    "influx": influx.parse,
    "opcua": opcua.parse,
}


class Address(NamedTuple):
    """What is known of a reading before its payload is opened."""

    site: str
    turbine: str
    tag: str | None
    # Only where it may be all that tells two publishers apart.
    topic: str = ""

    def with_captures(self, captured: dict[str, str]) -> "Address":
        names = {
            key: name if key == "tag" else checked_name(key, name) for key, name in captured.items()
        }
        return self._replace(**names)


class Reader(ABC):
    """Reads the messages of one source."""

    def __init__(self, source: SourceSettings) -> None:
        self.source = source
        self.state_name = state_name(source)
        self.values = Values(source)
        self.clock = Clock(source, f"clock-{self.state_name}")
        self.tables: list[StateTable[Any]] = [self.clock.last_local]
        self._topic = patterns.topic_matcher(source.topic)
        self._parse = _PARSERS[source.format]
        fields = source.fields
        paths = (*fields.named.values(), fields.time, fields.tag, fields.value)
        self._has_rows = any(path and path.partition(".")[0].isdecimal() for path in paths)

    @abstractmethod
    def read(
        self, address: Address, payload: bytes, received_us: int, retained: bool, out: Decoded
    ) -> None:
        """Add what a message holds to `out`. Unusable if none of it can be read."""

    def address(self, topic: str) -> Address | None:
        """None if the topic is not this source's."""
        match = self._topic.fullmatch(topic)
        if match is None:
            return None
        given = Address(normal_name(self.source.site), normal_name(self.source.turbine or ""), None)
        if self.source.fields.turbine == opcua.WRITER:
            given = given._replace(topic=topic)
        return given.with_captures(
            {key: from_topic_level(level) for key, level in match.groupdict().items()}
        )

    def _items(self, document: Any, out: Decoded) -> list[Any]:
        items = items_of(document, self.source.fields.items, self._has_rows)
        for path, wanted in self.source.only.items():
            kept = [item for item in items if lookup(item, path) == wanted]
            if items and not kept:
                found = lookup(items[0], path)
                out.ignored = (
                    f"{path!r} is {'absent' if found is ABSENT else quote(found)}, "
                    f"and the source's `only` asks for {wanted!r}"
                )
            items = kept
        return items

    def _with_fields(self, address: Address, item: Any) -> Address:
        """The address with the names that the item's own fields give."""
        fields = self.source.fields
        site, turbine, tag, _ = address
        if fields.site:
            site = checked_name("site", required(item, "site", fields.site))
        if fields.turbine:
            turbine = checked_name("turbine", required(item, "turbine", fields.turbine))
        return Address(site, turbine, tag)

    def _raw_time(self, item: Any, likeliest: str, value: Any) -> Any:
        """None if there is none. A path that was set must be there, or a typo would go unseen."""
        if path := self.source.fields.time:
            return None if path == NONE else required(item, "time", path)
        for path in (likeliest, *USUAL_TIMES):
            if (raw := lookup(item, path)) not in (ABSENT, None) and not opcua.is_no_time(raw):
                return raw
        # A data value bears its own time.
        return self._raw_time(value, likeliest, None) if type(value) is dict else None

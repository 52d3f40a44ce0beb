"""What the readers of records and of tags have in common."""

import hashlib
from typing import Any, NamedTuple

import msgspec

from monitor.ingest import patterns
from monitor.ingest.clock import Clock
from monitor.ingest.decoded import Decoded
from monitor.ingest.json_payload import ABSENT, lookup, missing_field
from monitor.ingest.names import from_topic_level
from monitor.ingest.settings import SourceSettings
from monitor.ingest.state import StateTable
from monitor.ingest.values import Values, checked_name


class Address(NamedTuple):
    """What is known of a reading before its payload is opened."""

    site: str
    turbine: str
    tag: str | None


class Reader:
    """Reads the messages of one source."""

    def __init__(self, source: SourceSettings) -> None:
        self.source = source
        # Stored state holds for one mapping, wherever that stands among the sources.
        mapping = msgspec.structs.replace(source, request_rebirth=False)
        self.state_name = hashlib.sha256(msgspec.json.encode(mapping)).hexdigest()[:12]
        self.values = Values(source)
        self.clock = Clock(source, f"clock-{self.state_name}")
        self.tables: list[StateTable[Any]] = [self.clock.last_local]
        self._topic = patterns.topic_matcher(source.topic)

    def address(self, topic: str) -> Address | None:
        """None if the topic is not this source's."""
        match = self._topic.fullmatch(topic)
        if match is None:
            return None
        found = {key: from_topic_level(level) for key, level in match.groupdict().items()}
        names = {key: checked_name(key, found[key]) for key in ("site", "turbine") if key in found}
        return Address(
            names.get("site", self.source.site),
            names.get("turbine", self.source.turbine or ""),
            found.get("tag"),
        )

    def names_in(self, item: Any, address: Address) -> tuple[str, str]:
        """The site and the turbine, from the fields if any are mapped to them."""
        fields = self.source.fields
        site, turbine, _ = address
        if fields.site:
            site = checked_name("site", required(item, "site", fields.site))
        if fields.turbine:
            turbine = checked_name("turbine", required(item, "turbine", fields.turbine))
        return site, turbine

    def read(
        self, address: Address, document: Any, received_us: int, retained: bool, out: Decoded
    ) -> None:
        raise NotImplementedError


def required(item: Any, key: str, path: str) -> Any:
    value = lookup(item, path)
    if value is ABSENT:
        raise missing_field(item, key, path)
    return value

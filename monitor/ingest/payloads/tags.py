"""Payloads in which each measurement is a tag of its own."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeAlias

from msgspec.structs import replace

from monitor.ingest.payloads import opcua, patterns
from monitor.ingest.payloads.decoded import (
    MAX_ADDRESS_LENGTH,
    Decoded,
    Reason,
    Unusable,
    quote,
)
from monitor.ingest.payloads.joins.base import Reading, turbine_key
from monitor.ingest.payloads.joins.on_change import OnChangeJoin
from monitor.ingest.payloads.joins.periodic import PeriodicJoin
from monitor.ingest.payloads.json_payload import (
    ABSENT,
    Enclosed,
    lookup,
    missing_field,
    parse,
    required,
)
from monitor.ingest.payloads.reader import Address, Reader
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.writers import WriterTopics
from monitor.ingest.vocabulary.names import listed

# A turbine's key and a quantity.
Place: TypeAlias = tuple[str, str]

_TAGS_SHOWN = 12


class TagReader(Reader):
    def __init__(self, source: SourceSettings, calm_below_mps: float) -> None:
        super().__init__(source)
        assert source.tags is not None
        self._fields = source.fields
        if source.format == "opcua":
            self._fields = replace(source.fields, **opcua.PATHS)
        self._tags = source.tags
        self._quantities = {tag: quantity for quantity, tag in source.tags.named.items()}
        self._tag_pattern = patterns.tag_matcher(source.tags.pattern)
        self._place_of = lru_cache(maxsize=65_536)(self._match)
        kind = OnChangeJoin if source.on_change else PeriodicJoin
        self.join: OnChangeJoin | PeriodicJoin = kind(
            source, calm_below_mps, f"join-{self.state_name}"
        )
        self._writers = WriterTopics(f"writers-{self.state_name}")
        self.tables += [self.join.table, self._writers.table]

    def read(
        self, address: Address, payload: bytes, received_us: int, retained: bool, out: Decoded
    ) -> None:
        fields = self._fields
        if address.tag is not None and not fields.tag:
            # Other tags' payloads are not even opened: they may be anything.
            if self._place(address, address.tag) is None:
                out.ignored = self._none_mapped([address.tag])
                return
            is_json = self.source.format == "json"
            document = _value_or_json(payload) if is_json else self._parse(payload, out)
        else:
            document = self._parse(payload, out)
        readings: list[tuple[str, Reading]] = []
        unmapped: list[str] = []
        for item in self._items(document, out):
            try:
                for name, raw in self._tags_in(item, address):
                    if self._place(address, name) is None:
                        unmapped.append(name)
                    elif place := self._place(self._with_fields(address, item), name):
                        if address.topic and lookup(item, "PublisherId") in (ABSENT, None):
                            self._writers.check(*place, address.topic, received_us)
                        reading = self._from_item(place, item, raw, received_us, retained, out)
                        readings.append((place[0], reading))
            except Unusable as unusable:
                out.rejected.append(unusable.rejection)
        if unmapped and not readings:
            out.ignored = self._none_mapped(unmapped)
        self._add_all(readings, out)

    def _place(self, address: Address, name: str) -> Place | None:
        """Whose tag this is and what it measures, or None if it is not mapped."""
        return self._place_of(address, name) if len(name) <= MAX_ADDRESS_LENGTH else None

    def _match(self, address: Address, name: str) -> Place | None:
        match = self._tag_pattern.fullmatch(name)
        if match is None or match["tag"] not in self._quantities:
            return None
        site, turbine, _, _ = address.with_captures(match.groupdict())
        return turbine_key(site, turbine), self._quantities[match["tag"]]

    def _tags_in(self, item: Any, address: Address) -> Iterable[tuple[str, Any]]:
        """Names and values. A name is in a field, else in the topic, else it is a key."""
        fields = self._fields
        if fields.tag:
            name = str(required(item, "tag", fields.tag))
        elif address.tag is not None:
            name = address.tag
            if type(item) not in (dict, Enclosed):
                return [(name, item)]
        else:
            own = item.item if type(item) is Enclosed else item
            table = required(item, "value", fields.value) if fields.value else own
            if type(table) is not dict:
                raise Unusable(
                    Reason.WRONG_TYPE,
                    f"expected an object of tags, not {quote(table)}; put {{tag}} in the "
                    "source's `topic`, or set its `fields.tag`",
                )
            return table.items()
        return [(name, lookup(item, fields.value or "value"))]

    def _from_item(
        self, place: Place, item: Any, raw: Any, received_us: int, retained: bool, out: Decoded
    ) -> Reading:
        fields = self._fields
        if type(item) not in (dict, Enclosed):
            return self._reading(place, raw, ABSENT, None, received_us, retained, out)
        own = item.item if type(item) is Enclosed else item
        quality = opcua.bad_status(own) or opcua.status_around(item, fields.value or "")
        if fields.quality:
            quality = lookup(item, fields.quality)
        if raw is ABSENT:
            self.values.check_quality(quality)
            raise missing_field(item, "value", fields.value or "value")
        raw_time = self._raw_time(item, "timestamp", raw)
        time_us = None if raw_time is None else self.clock.read(raw_time, place, raw, received_us)
        return self._reading(place, raw, quality, time_us, received_us, retained, out)

    def _reading(
        self,
        place: Place,
        raw: Any,
        quality: Any,
        time_us: int | None,
        received_us: int,
        retained: bool,
        out: Decoded,
    ) -> Reading:
        quantity = place[1]
        if retained:
            self.clock.check_retained(time_us, received_us)
        value: float | None
        try:
            self.values.check_quality(quality)
            value = self.values.measurement(quantity, raw)
        except Unusable as unusable:
            value = None if quantity in self.join.needed else math.nan
            if value is None:
                out.rejected.append(unusable.rejection)
        if time_us is None:
            return Reading(quantity, received_us, value, received_us, timed=False)
        return Reading(quantity, time_us, value, received_us)

    def _add_all(self, readings: list[tuple[str, Reading]], out: Decoded) -> None:
        for key, reading in sorted(readings, key=lambda pair: pair[1].time_us):
            try:
                self.join.add(key, reading, out)
            except Unusable as unusable:
                out.rejected.append(unusable.rejection)

    def _none_mapped(self, names: list[str]) -> str:
        shown = listed([quote(name) for name in dict.fromkeys(names)], _TAGS_SHOWN)
        wanted = ", ".join(repr(self._tags.pattern.replace("{tag}", t)) for t in self._quantities)
        return f"the source's `tags` ask for {wanted}, not for {shown}"


def _value_or_json(payload: bytes) -> Any:
    """A topic of one tag may carry its value as bare text, such as 206.4 or NNE."""
    text = payload.strip(b" \t\r\n\0")
    is_bare = text.isascii() and not text.startswith((b"{", b"[", b'"'))
    return text.decode() if is_bare else parse(payload)

"""MQTT messages to samples, by the mappings in `[[sources]]`. No I/O and no clock."""

import logging
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from monitor.engine.settings import DetectionSettings
from monitor.engine.times import HOUR_US
from monitor.ingest.payloads import patterns
from monitor.ingest.payloads.decoded import (
    MAX_ADDRESS_LENGTH,
    MAX_PAYLOAD_BYTES,
    Blank,
    Decoded,
    Reason,
    Rejection,
    Unusable,
)
from monitor.ingest.payloads.joins.base import Now
from monitor.ingest.payloads.reader import Address, Reader
from monitor.ingest.payloads.records import RecordReader
from monitor.ingest.payloads.settings import SPARKPLUG_NAMESPACE, SourceSettings
from monitor.ingest.payloads.sparkplug.metrics import MetricReader
from monitor.ingest.payloads.sparkplug.sessions import Sessions
from monitor.ingest.payloads.tags import TagReader
from monitor.ingest.payloads.upgrade import upgraded

_MAX_ROUTES = 200_000
_TIME = attrgetter("time_us")
_DEFAULT_CALM_MPS = DetectionSettings().calm_below_mps
_FAULTS_OF_SHAPE = (Reason.MISSING_FIELD, Reason.NOT_JSON, Reason.NOT_INFLUX)
_FAULTS_OF_VALUES = (Reason.SENTINEL, Reason.BAD_QUALITY, Reason.OUT_OF_RANGE, Reason.UNPAIRED)

log = logging.getLogger(__name__)


class _Route(NamedTuple):
    """The sources that read a topic. None for `sparkplug` if no such source follows its node."""

    json: list[tuple[Reader, Address]]
    sparkplug: list[tuple[MetricReader, Address]] | None
    # As the publisher wrote it.
    topic: str


class Decoder:
    """Reads messages in their order of arrival. No method raises, whatever it is given."""

    def __init__(
        self, sources: Sequence[SourceSettings], calm_below_mps: float = _DEFAULT_CALM_MPS
    ) -> None:
        self._json: list[Reader] = [
            (TagReader if source.tags else RecordReader)(source, calm_below_mps)
            for source in sources
            if not source.is_sparkplug
        ]
        self._sparkplug = [MetricReader(s, calm_below_mps) for s in sources if s.is_sparkplug]
        self._sessions = Sessions(self._sparkplug)
        readers = [*self._json, *self._sparkplug]
        self._joins = [reader.join for reader in readers if isinstance(reader, TagReader)]
        self._tables = self._sessions.tables + [t for reader in readers for t in reader.tables]
        self.subscriptions = patterns.without_overlap(
            patterns.topic_filter(reader.source.followed_topic) for reader in readers
        )
        self._routes: dict[str, _Route] = {}
        self._to_store: dict[str, bytes | None] = {}
        self._now = Now()
        self._tidied_us = 0

    def decode(
        self, topic: str, payload: bytes, received_us: int, retained: bool = False
    ) -> Decoded:
        out = Decoded()
        try:
            if len(payload) > MAX_PAYLOAD_BYTES:
                raise Unusable(
                    Reason.TOO_LARGE,
                    f"a payload may have {MAX_PAYLOAD_BYTES} bytes; send smaller batches",
                )
            json, sparkplug, topic = self._routes.get(topic) or self._route(topic)
            if sparkplug is not None:
                self._sessions.read(topic, sparkplug, payload, received_us, retained, out)
            elif len(json) == 1:
                reader, address = json[0]
                reader.read(address, payload, received_us, retained, out)
            else:
                out = _read_by_all(json, payload, received_us, retained)
        except Unusable as unusable:
            out.rejected.append(unusable.rejection)
        except Exception as error:
            # The broker would deliver this message again after a crash, for ever.
            log.debug("decoding failed", exc_info=True)
            detail = f"{type(error).__name__} while decoding; please report this with the message"
            out.rejected.append(Rejection(Reason.INTERNAL_ERROR, detail))
        if len(out.samples) > 1:
            out.samples.sort(key=_TIME)
        return out

    def tick(self, now_us: int) -> Decoded:
        """End the waits that are over. Call it about once a second while messages can arrive."""
        self._now = self._now.moved_to(now_us)
        out = Decoded()
        for join in self._joins:
            join.tick(self._now, out)
        # Not before an hour of listening, in which whoever is alive has had time to speak.
        if self._now.waited_us(self._tidied_us) >= HOUR_US:
            self._tidied_us = now_us
            for table in self._tables:
                table.forget_idle(now_us)
        return out

    def changes(self) -> dict[str, bytes | None]:
        """The state to store (None: to delete) since the last call, with the same messages."""
        changed, self._to_store = self._to_store, {}
        for table in self._tables:
            changed |= table.changes()
        return changed

    def restore(self, stored: Mapping[str, bytes]) -> None:
        """Take up stored state. That of a source whose mapping has changed is let go."""
        current = upgraded(stored)
        self._to_store |= {
            key: current.get(key)
            for key in {*stored, *current}
            if stored.get(key) != current.get(key)
        }
        obsolete = []
        for key, blob in current.items():
            tables = [table for table in self._tables if key.startswith(table.prefix)]
            for table in tables:
                table.restore(key, blob)
            if not tables:
                obsolete.append(key)
        if obsolete:
            self._to_store |= dict.fromkeys(obsolete)
            log.info("a source's settings changed, so the tag values that it held are dropped")

    def _route(self, topic: str) -> _Route:
        if len(topic) > MAX_ADDRESS_LENGTH:
            raise Unusable(Reason.TOO_LARGE, f"a topic may have {MAX_ADDRESS_LENGTH} characters")
        sent = patterns.with_dots(topic, f"{SPARKPLUG_NAMESPACE}/")
        if any(reader.nodes.fullmatch(sent) for reader in self._sparkplug):
            route = _Route([], [(r, at) for r in self._sparkplug if (at := r.address(sent))], sent)
        else:
            exact = [(r, at) for r in self._json if (at := r.address(topic))]
            dotted = ((r, r.address(patterns.with_dots(topic, r.source.topic))) for r in self._json)
            route = _Route(exact or [(r, at) for r, at in dotted if at], None, topic)
            if not route.json:
                topics = " or ".join(repr(r.source.topic) for r in (*self._json, *self._sparkplug))
                raise Unusable(
                    Reason.UNKNOWN_TOPIC,
                    f"the topic is not like {topics}; set a source's `topic`, and on RabbitMQ, "
                    "which turns dots into slashes, use names without dots",
                )
        if len(self._routes) >= _MAX_ROUTES:
            self._routes.clear()
        self._routes[topic] = route
        return route


def _read_by_all(
    routes: list[tuple[Reader, Address]], payload: bytes, received_us: int, retained: bool
) -> Decoded:
    """Sources that share a topic each take their part. Only the best fit judges the shape."""
    results = [Decoded() for _ in routes]
    for (reader, address), out in zip(routes, results, strict=True):
        try:
            reader.read(address, payload, received_us, retained, out)
        except Unusable as unusable:
            out.rejected.append(unusable.rejection)
    best = min(results, key=lambda out: (out.ignored is not None, _misfits(out)))
    for out in results:
        if out is not best:
            fits = not _misfits(out)
            best.samples += [sample for sample in out.samples if fits or type(sample) is not Blank]
            best.rejected += [r for r in out.rejected if r.reason in _FAULTS_OF_VALUES]
    return best


def _misfits(out: Decoded) -> int:
    return sum(rejection.reason in _FAULTS_OF_SHAPE for rejection in out.rejected)

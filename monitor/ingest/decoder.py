"""MQTT messages to samples, by the mappings in `[[sources]]`."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from msgspec.structs import force_setattr

from monitor.engine.samples import Sample
from monitor.engine.settings import DetectionSettings
from monitor.ingest import patterns
from monitor.ingest.decoded import (
    MAX_ADDRESS_LENGTH,
    MAX_PAYLOAD_BYTES,
    Decoded,
    Reason,
    Unusable,
)
from monitor.ingest.json_payload import parse
from monitor.ingest.records import RecordReader
from monitor.ingest.settings import SourceSettings


class Decoder:
    def __init__(
        self,
        sources: Sequence[SourceSettings],
        calm_below_mps: float = DetectionSettings().calm_below_mps,
    ) -> None:
        self._readers = [RecordReader(source, calm_below_mps) for source in sources]
        self.subscriptions = patterns.without_overlap(
            patterns.topic_filter(source.topic) for source in sources
        )

    def decode(
        self, topic: str, payload: bytes, received_us: int, retained: bool = False
    ) -> Decoded:
        out = Decoded()
        try:
            if len(payload) > MAX_PAYLOAD_BYTES or len(topic) > MAX_ADDRESS_LENGTH:
                raise Unusable(Reason.TOO_LARGE, "the message is too large")
            for reader in self._readers:
                if address := reader.address(topic):
                    reader.read(address, parse(payload), received_us, retained, out)
        except Unusable as unusable:
            out.rejected.append(unusable.rejection)
        _arrange(out.samples)
        return out

    def tick(self, now_us: int) -> Decoded:
        return Decoded()

    def changes(self) -> dict[str, bytes | None]:
        return {}

    def restore(self, stored: Mapping[str, bytes]) -> None:
        pass


def _arrange(samples: list[Sample]) -> None:
    samples.sort(key=attrgetter("time_us"))
    first = {(s.site, s.turbine): s.time_us for s in reversed(samples)}
    last = {(s.site, s.turbine): s.time_us for s in samples}
    for s in samples:
        force_setattr(s, "batch_us", last[s.site, s.turbine] - first[s.site, s.turbine])

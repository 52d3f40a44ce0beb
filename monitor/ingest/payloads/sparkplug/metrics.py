"""One Sparkplug source: its metrics are tags."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from monitor.ingest.payloads import patterns
from monitor.ingest.payloads.decoded import Decoded, Reason, Unusable, quote
from monitor.ingest.payloads.joins.base import Reading
from monitor.ingest.payloads.reader import Address
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.sparkplug import wire
from monitor.ingest.payloads.sparkplug.aliases import Fit, fit
from monitor.ingest.payloads.tags import TagReader
from monitor.ingest.vocabulary.times import END_US


class Report(NamedTuple):
    """A birth or a data message, with its aliases resolved."""

    origin: str
    metrics: list[tuple[str, Any]]
    # By name, from the birth. None if that was not seen.
    signed_types: dict[str, int] | None
    timestamp_ms: int
    is_birth: bool
    received_us: int
    retained: bool


class MetricReader(TagReader):
    def __init__(self, source: SourceSettings, calm_below_mps: float) -> None:
        super().__init__(source, calm_below_mps)
        self.nodes = patterns.topic_matcher(source.followed_topic)

    def take(self, address: Address, report: Report, out: Decoded) -> set[str]:
        """Read a report's metrics, and return the keys of the turbines that they belong to."""
        present: list[tuple[str, Reading]] = []
        history: list[tuple[str, Reading]] = []
        for name, metric in report.metrics:
            try:
                if place := self._place(address, name):
                    reading = self._from_metric(place, name, metric, report, out)
                    (history if metric.is_historical else present).append((place[0], reading))
            except Unusable as unusable:
                out.rejected.append(unusable.rejection)
        if report.metrics and not (present or history):
            out.ignored = self._none_mapped([name for name, _ in report.metrics])
        if report.is_birth:
            # A birth is one state of the device, though each metric bears its last change's time.
            present.sort(key=lambda pair: pair[1].time_us)
            newest_us = {key: reading.time_us for key, reading in present}
            for key, reading in present:
                reading.time_us = newest_us[key]
        self._add_all(history + present, out)
        return {key for key, _ in present + history}

    def fits(self, address: Address, report: Report) -> Iterator[tuple[str, Fit]]:
        """How each watched metric that has a number fits the value that it had before."""
        for name, metric in report.metrics:
            try:
                if place := self._place(address, name):
                    value = self._from_metric(place, name, metric, report, Decoded()).value
                    if value is not None and not math.isnan(value):
                        yield name, fit(place[1], self.join.last_value(*place), value)
            except Unusable:
                continue  # counted when the report is read

    def _from_metric(
        self, place: tuple[str, str], name: str, metric: Any, report: Report, out: Decoded
    ) -> Reading:
        datatype = metric.datatype or (report.signed_types or {}).get(name, 0)
        raw = None if metric.is_null else wire.value_of(metric, datatype)
        if type(raw) is int and not datatype and report.signed_types is None:
            raise Unusable(
                Reason.NO_BIRTH,
                f"only a birth says whether {quote(name)} is signed; restart the edge node, "
                "or set the source's `request_rebirth`",
            )
        time_us = (metric.timestamp or report.timestamp_ms) * 1000 or None
        if time_us is not None and time_us >= END_US:
            raise Unusable(
                Reason.BAD_TIME,
                f"the time of {quote(name)} is after the year 9999; it must be in milliseconds",
            )
        reading = self._reading(
            place, raw, wire.quality_of(metric), time_us, report.received_us, report.retained, out
        )
        reading.origin = report.origin
        return reading

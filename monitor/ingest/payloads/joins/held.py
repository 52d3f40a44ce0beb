"""The values of one turbine's tags: those that hold now, and some that held before.

A backlog of changes needs the values from before the outage, and then its own. So each tag keeps a
few past spans: the last ones to be added, and the longest, since those are the outages.
"""

from msgspec import Struct, field

from monitor.ingest.payloads.joins.base import Reading
from monitor.ingest.payloads.state import Entry

_RECENT_SPANS = 2
_LONG_SPANS = 3
# The end of a span whose device has died, until the turbine's next reading.
_OPEN_US = 2**62


class Span(Struct, array_like=True, gc=False):
    """A time in which, as far as is known, a tag had one value."""

    from_us: int
    until_us: int
    value: float | None


class Held(Entry):
    # By quantity, the reading with the latest time, and the spans before it in order of arrival.
    readings: dict[str, Reading] = field(default_factory=dict)
    past: dict[str, list[Span]] = field(default_factory=dict)
    has_open_spans: bool = False
    # The scans that have not been emitted yet: the present one, and one of a backlog.
    present: dict[str, Reading] = field(default_factory=dict)
    late: dict[str, Reading] = field(default_factory=dict)
    # After lost messages: until what time each value that may have changed is not used.
    doubted_until_us: dict[str, int] = field(default_factory=dict)
    # The present's last sample's own time and time of receipt, and the usual time between samples.
    sampled_us: int = 0
    heard_us: int = 0
    period_us: int = 0
    may_repeat: bool = False

    def has(self, reading: Reading) -> bool:
        """Some gateways send every tag each time, the unchanged ones with their old times."""
        last = self.readings.get(reading.quantity)
        if last is None or not reading.timed:
            return False
        starts_us = (span.from_us for span in self.past.get(reading.quantity, ()))
        return reading.time_us == last.time_us or reading.time_us in starts_us

    def put(self, reading: Reading) -> None:
        quantity, time_us = reading.quantity, reading.time_us
        if self.has_open_spans:
            self._close_spans(time_us)
        last = self.readings.get(quantity)
        if last is None or not reading.timed or time_us > last.time_us:
            self.readings[quantity] = reading
            if last and reading.timed:
                self._remember(quantity, Span(last.time_us, time_us, last.value))
        elif span := self._span_at(quantity, time_us):
            until_us, span.until_us = span.until_us, time_us
            self._remember(quantity, Span(time_us, until_us, reading.value))
        else:
            # Changes that came after it have been let go, so how long it held is not known.
            is_first = all(time_us < one.from_us for one in self.past.get(quantity, ()))
            until_us = self._next_after(quantity, time_us).from_us if is_first else time_us + 1
            self._remember(quantity, Span(time_us, until_us, reading.value))

    def values_at(self, time_us: int, timed: bool, max_age_us: int) -> dict[str, float | None]:
        """What held at this time. Where that is not known, a value that came soon after."""
        values = {}
        for quantity in self.readings.keys() | self.past.keys():
            last = self.readings.get(quantity)
            if last and (last.time_us <= time_us or not (timed and last.timed)):
                values[quantity] = last.value
            elif span := self._span_at(quantity, time_us):
                values[quantity] = span.value
            elif last:
                following = self._next_after(quantity, time_us)
                if following.from_us <= time_us + max_age_us:
                    values[quantity] = following.value
        return values

    def release(self, origin: str) -> None:
        """A device's values hold no longer, but for history that it stores while it is away."""
        for quantity, last in list(self.readings.items()):
            if last.origin == origin:
                self._remember(quantity, Span(last.time_us, _OPEN_US, last.value))
                del self.readings[quantity]
                self.has_open_spans = True

    def _close_spans(self, time_us: int) -> None:
        self.has_open_spans = False
        for spans in self.past.values():
            for span in spans:
                if span.until_us == _OPEN_US:
                    span.until_us = time_us
            spans[:] = [span for span in spans if span.from_us < span.until_us]

    def _span_at(self, quantity: str, time_us: int) -> Span | None:
        spans = reversed(self.past.get(quantity, ()))
        return next((span for span in spans if span.from_us <= time_us < span.until_us), None)

    def _next_after(self, quantity: str, time_us: int) -> Span:
        last = self.readings[quantity]
        later = [span for span in self.past.get(quantity, ()) if span.from_us > time_us]
        return min([*later, Span(last.time_us, _OPEN_US, last.value)], key=lambda s: s.from_us)

    def _remember(self, quantity: str, new: Span) -> None:
        spans = self.past.setdefault(quantity, [])
        spans.append(new)
        if len(spans) > _RECENT_SPANS + _LONG_SPANS:
            now_us = self.readings[quantity].time_us

            def worth(span: Span) -> float:
                # Length counts for more than age, but any span gives way in the end.
                return (span.until_us - span.from_us) ** 2 / (abs(now_us - span.from_us) + 1)

            spans.remove(min(spans[:-_RECENT_SPANS], key=worth))

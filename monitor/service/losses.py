"""Notice the losses that the monitor can know of, and remember them over a restart."""

import logging
import math
import time

from msgspec import Struct

from monitor.engine.results import Refused
from monitor.engine.times import rfc3339
from monitor.fleet.notices import LOSS_SHOWN_S, Notice
from monitor.ingest.payloads.decoded import MAX_PAYLOAD_BYTES, quote, refusal_advice
from monitor.service.broker.link import Arrival
from monitor.service.throttle import Throttle
from monitor.service.web.metrics import Observed
from monitor.storage.store import Shelf, Store

log = logging.getLogger(__name__)

# Mosquitto reports its count of dropped messages every 10 s.
DROPS_REPORTED_WITHIN_S = 30.0
REMEMBER_CONNECTED_EVERY_S = 600.0


class _Memory(Struct):
    # When the monitor was last known to have a session, in Unix time. 0 if that is not known.
    connected_s: float | None = None
    broker_dropped: int | None = None
    notices: dict[str, Notice] = {}


class Losses:
    """What it remembers is staged in the store."""

    def __init__(self, store: Store, observed: Observed) -> None:
        self._store = store
        self._observed = observed
        self._memory = store.get(Shelf.FACTS, "losses", _Memory) or _Memory()
        self._queued_at_s = -math.inf
        self._repeats = Throttle(every_s=60)
        self._reminders = Throttle(REMEMBER_CONNECTED_EVERY_S)
        for notice in self._memory.notices.values():
            observed.notices.post(notice)

    def connected(self, arrival: Arrival) -> None:
        before_s = self._memory.connected_s
        if arrival.session_resumed:
            self.queue_was_long()
        elif before_s is not None:
            expiry_s = arrival.session_expiry_s
            if before_s and expiry_s is not None and time.time() - before_s > expiry_s:
                cause = f"It keeps a session for only {expiry_s:,} s; raise that limit if you can."
            else:
                cause = (
                    "Turn on its persistence, and check how long it keeps a session. Azure Event "
                    "Grid ends one after 8 hours at most, or once 100 messages wait in it. "
                    "A new broker or client id also starts a new session."
                )
            words = "The broker has lost the monitor's session, and any samples sent meanwhile."
            self._report("session_lost", f"{words} {cause}")
        self._observed.session_expiry_s = arrival.session_expiry_s
        self._memory.connected_s = time.time()
        self._remember()

    def still_connected(self) -> None:
        if self._reminders.allows():
            self._memory.connected_s = time.time()
            self._remember()

    def queue_was_long(self) -> None:
        """Only then can the broker have dropped a message of this monitor's."""
        self._queued_at_s = time.monotonic()

    def broker_dropped(self, count: int) -> None:
        """The broker's count since its own start, for all its clients together."""
        self._observed.broker_dropped = count
        before = self._memory.broker_dropped or 0
        more = count - before if count >= before else count
        if more and time.monotonic() - self._queued_at_s < DROPS_REPORTED_WITHIN_S:
            self._report(
                "broker_dropped",
                f"The broker dropped {more:,} messages while the monitor was away or behind, so "
                "samples may be lost. Raise its queue limit (max_queued_messages in Mosquitto).",
            )
        if count != before:
            self._memory.broker_dropped = count
            self._remember()

    def oversized(self, topic: str) -> None:
        self._report(
            "message_too_large",
            f"A message on {quote(topic)} was refused, as a payload may have "
            f"{MAX_PAYLOAD_BYTES:,} bytes. Send its samples again in smaller batches.",
        )

    def too_late(self, site: str, refused: list[Refused]) -> None:
        first = min(refused, key=lambda one: one.time_us)
        self._report(
            "too_late",
            f"Samples of the site {quote(site)} were refused as late, such as that of "
            f"{quote(first.turbine)} at {rfc3339(first.time_us)}: {refusal_advice('late')}.",
        )

    def _report(self, kind: str, text: str) -> None:
        if self._repeats.allows(kind):
            log.warning("%s", text)
        now_s = time.time()
        self._memory.notices[kind] = notice = Notice(kind, text, now_s, None, now_s + LOSS_SHOWN_S)
        self._observed.notices.post(notice)
        self._remember()

    def _remember(self) -> None:
        self._store.put(Shelf.FACTS, "losses", self._memory)

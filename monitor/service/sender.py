"""Send the outbox, and keep each message until the broker has taken it."""

import logging
import time

from monitor.service.connection import Connection
from monitor.service.outbox import Outbox
from monitor.service.throttle import Throttle

log = logging.getLogger(__name__)

RETRY_REFUSED_S = 60.0


class Sender:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._connection: Connection | None = None
        # These wait even on a new connection, for a broker may hang up on each refusal.
        self._refused: set[int] = set()
        self._retry_at_s = 0.0
        self._complaints = Throttle(RETRY_REFUSED_S)

    def send(self, connection: Connection) -> None:
        """Settle the broker's answers, and fill its window."""
        outbox = self._outbox
        self.settle()
        if connection is not self._connection:
            self._connection = connection
            outbox.send_all_again()
        if self._refused and time.monotonic() > self._retry_at_s and not connection.in_flight:
            self._refused.clear()
            outbox.send_all_again()
        while connection.can_publish and (unsent := outbox.next_unsent()):
            key, message = unsent
            if key not in self._refused:
                connection.publish(message.topic, message.payload, retain=message.retain, key=key)

    def settle(self) -> None:
        if self._connection is None:
            return
        for key, refusal in self._connection.answers:
            if refusal is None:
                self._outbox.remove(key)
            elif message := self._outbox.get(key):
                self._hold_back(key, message.topic, refusal)
        self._connection.answers.clear()

    def _hold_back(self, key: int, topic: str, refusal: str) -> None:
        if not self._refused:
            self._retry_at_s = time.monotonic() + RETRY_REFUSED_S
        self._refused.add(key)
        if self._complaints.allows():
            log.error(
                "the broker refused a message to %r (%s); it stays in the outbox. "
                "The access rules must let the monitor write under vanewatch/",
                topic,
                refusal,
            )

"""Send the outbox, and keep each message until the broker has taken it."""

import logging

from monitor.service.connection import Connection
from monitor.service.outbox import Outbox
from monitor.service.throttle import Throttle

log = logging.getLogger(__name__)

RETRY_REFUSED_S = 30.0


class Sender:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._connection: Connection | None = None
        self._retries = Throttle(RETRY_REFUSED_S)
        self._complaints = Throttle(every_s=60)

    def send(self, connection: Connection) -> None:
        """Settle the broker's answers, and fill its window."""
        outbox = self._outbox
        if connection is not self._connection:
            self._connection = connection
            outbox.send_all_again()
        self.settle(connection)
        only_refused_left = len(outbox) and not (outbox.has_unsent or connection.in_flight)
        if only_refused_left and self._retries.allows():
            outbox.send_all_again()
        while connection.can_publish and (unsent := outbox.next_unsent()):
            key, message = unsent
            connection.publish(message.topic, message.payload, retain=message.retain, key=key)

    def settle(self, connection: Connection) -> None:
        for key, refusal in connection.answers:
            if refusal is None:
                self._outbox.remove(key)
            elif (message := self._outbox.get(key)) and self._complaints.allows():
                log.error(
                    "the broker refused a message to %r (%s); it stays in the outbox. "
                    "The access rules must let the monitor write under vanewatch/",
                    message.topic,
                    refusal,
                )
        connection.answers.clear()

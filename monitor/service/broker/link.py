"""Stay connected: wait for the broker, reconnect with back-off, and say why it fails."""

import logging
import random
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.errors import UserError
from monitor.service.broker import mqtt
from monitor.service.broker.connection import Connection, Ending, Session
from monitor.service.broker.inbox import Inbox, Received
from monitor.service.settings import BrokerSettings
from monitor.service.throttle import Throttle

log = logging.getLogger(__name__)

FIRST_ANSWER_S = 2.0
FIRST_RETRY_S = 0.1
LAST_RETRY_S = 5.0
# A connection that ends sooner than this does not reset the back-off.
STABLE_AFTER_S = 10.0


class Link:
    def __init__(self, settings: BrokerSettings, session: Session) -> None:
        self.inbox = Inbox()
        # The connection, once it is subscribed.
        self.ready: Connection | None = None
        self.problem = f"connecting to the broker at {settings.address}"
        self.connections = 0
        self._settings = settings
        self._session = session
        self._connection: Connection | None = None
        self._attempts = 0
        self._use_v5 = settings.protocol != "3.1.1"
        self._retry_at_s = 0.0
        self._delay_s = FIRST_RETRY_S
        self._complaints = Throttle(every_s=60)

    def poll(self, timeout_s: float) -> None:
        """Do the network's work for at most about this long.

        A refusal raises UserError until the first connection has worked. After that the monitor
        is unattended, and keeps trying.
        """
        if self._connection is None:
            if self.inbox.is_full or time.monotonic() < self._retry_at_s:
                time.sleep(timeout_s)
            else:
                self._connect()
            return
        connection = self._connection
        connection.poll(timeout_s)
        if connection.ending:
            self.close()
            since_s = connection.subscribed_at_s
            if since_s and time.monotonic() - since_s > STABLE_AFTER_S:
                self._delay_s = FIRST_RETRY_S
            self._retry_later(connection.ending)
        elif connection.subscribed_at_s and not self.ready:
            self._become_ready(connection)

    def acknowledge(self, messages: list[Received]) -> None:
        if messages and self._connection:
            self._connection.acknowledge(messages)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self.ready = None

    @contextmanager
    def polled_in_background(self) -> Iterator[None]:
        """Connect and collect messages while the caller is busy with something else."""
        # A refusal cannot interrupt the caller, so give the first answer a moment to come.
        problem, deadline_s = self.problem, time.monotonic() + FIRST_ANSWER_S
        while self.problem == problem and time.monotonic() < deadline_s:
            self.poll(0.05)
        done = threading.Event()
        refusals: list[UserError] = []

        def keep_polling() -> None:
            try:
                while not done.is_set():
                    self.poll(0.05)
            except UserError as refusal:
                refusals.append(refusal)

        thread = threading.Thread(target=keep_polling, name="broker")
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
        if refusals:
            raise refusals[0]

    def _connect(self) -> None:
        self._attempts += 1
        try:
            self._connection = Connection(
                self._settings, self._session, self.inbox, self._attempts, v5=self._use_v5
            )
        except OSError as error:
            untrusted = isinstance(error, ssl.SSLCertVerificationError)
            self._retry_later(Ending(mqtt.explain_failure(self._settings, error), untrusted))
        except UserError as error:  # a password or certificate file cannot be read
            self._retry_later(Ending(str(error), is_refusal=True))

    def _retry_later(self, ending: Ending) -> None:
        if ending.is_refusal and not self.connections:
            raise UserError(ending.reason)
        if self._settings.protocol == "auto":
            self._use_v5 = not (self._use_v5 and ending.try_older_protocol)
            if not self._use_v5:
                return
        self.problem = ending.reason
        if self._complaints.allows(ending.reason):
            level = logging.ERROR if ending.is_refusal else logging.WARNING
            log.log(level, "%s; trying again", ending.reason)
        self._retry_at_s = time.monotonic() + self._delay_s * random.uniform(0.5, 1)
        self._delay_s = min(2 * self._delay_s, LAST_RETRY_S)

    def _become_ready(self, connection: Connection) -> None:
        self.ready = connection
        self.problem = ""
        log.info(
            "connected to %s with MQTT %s, subscribed to %s",
            self._settings.address,
            "5" if connection.v5 else "3.1.1",
            ", ".join(self._session.data_topics),
        )
        if self.connections and not connection.session_resumed:
            log.warning(
                "the broker has lost the monitor's session, and any samples sent meanwhile; "
                "turn on its persistence"
            )
        self.connections += 1

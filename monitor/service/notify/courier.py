"""Deliver one channel's messages on a thread of its own, so that a dead server stalls nothing."""

import logging
import threading
import time
from concurrent.futures import Future
from typing import TYPE_CHECKING

from monitor.errors import UserError
from monitor.service.notify.message import Message
from monitor.service.throttle import Throttle

if TYPE_CHECKING:
    from monitor.service.notify.channel import Channel

log = logging.getLogger(__name__)

FIRST_RETRY_S = 2.0
LONGEST_RETRY_S = 300.0
COMPLAIN_EVERY_S = 600.0


class Courier:
    """Carries one message at a time, and rests for longer after each failure in a row."""

    def __init__(self, channel: "Channel") -> None:
        self.sent = 0
        self.failures = 0
        # Why the last attempt failed, or empty.
        self.problem = ""
        self._channel = channel
        self._attempt: Future[str] | None = None
        self._rest_s = 0.0
        self._rested_at_s = 0.0
        self._complaints = Throttle(COMPLAIN_EVERY_S)

    @property
    def is_free(self) -> bool:
        return self._attempt is None and time.monotonic() >= self._rested_at_s

    def carry(self, message: Message) -> None:
        self._attempt = Future()
        # A daemon, so that a server that hangs cannot hold up the monitor's exit.
        threading.Thread(target=self._send, args=(message, self._attempt), daemon=True).start()

    def _send(self, message: Message, attempt: Future[str]) -> None:
        try:
            self._channel.send(message)
        except UserError as error:
            attempt.set_result(str(error))
        else:
            attempt.set_result("")

    def outcome(self, wait_s: float = 0.0) -> bool | None:
        """Whether the message was delivered, once. None while it is under way, or there is none."""
        if self._attempt is None:
            return None
        try:
            problem = self._attempt.result(wait_s)
        except TimeoutError:
            return None
        name = self._channel.name
        if problem:
            self.failures += 1
            self._rest_s = min(2 * self._rest_s or FIRST_RETRY_S, LONGEST_RETRY_S)
            if self._complaints.allows(problem):
                log.error("cannot notify %s: %s. The message is kept and sent again", name, problem)
        else:
            self.sent += 1
            self._rest_s = 0.0
            if self.problem:
                log.info("%s takes notifications again", name)
        self._attempt, self.problem = None, problem
        self._rested_at_s = time.monotonic() + self._rest_s
        return not problem

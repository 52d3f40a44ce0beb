"""Messages that have arrived and wait to be processed, and how far behind the broker that is."""

import math
import time
from collections import deque

from msgspec import Struct

# Beyond either limit nothing more is read, so the backlog stays with the broker.
MAX_MESSAGES = 50_000
MAX_BYTES = 16 * 2**20


class Received(Struct, gc=False):
    topic: str
    payload: bytes
    retained: bool
    received_us: int
    # What to acknowledge, or 0 at QoS 0. It means something only on its own connection.
    packet_id: int
    connection: int


class Inbox:
    """A queue that also finds the last moment at which nothing was waiting anywhere.

    A broker with a backlog keeps its window of unacknowledged messages full, and answers a ping
    behind them. So if less than a full window comes ahead of the answer, there was no backlog when
    the ping left. The window is at least the most that has ever been unacknowledged.
    """

    def __init__(self) -> None:
        # All that the broker had by this monotonic time has been taken.
        self.level_at_s = -math.inf
        self._messages: deque[Received] = deque()
        self._bytes = 0
        self._added = 0
        # (messages added by the time of the answer, time of the ping)
        self._proofs: deque[tuple[int, float]] = deque(maxlen=1000)
        self.new_connection()

    def __len__(self) -> int:
        return len(self._messages)

    @property
    def is_full(self) -> bool:
        return len(self._messages) >= MAX_MESSAGES or self._bytes >= MAX_BYTES

    def new_connection(self) -> None:
        self._unacknowledged = 0
        self._window = 1
        self._ahead_of_answer = 0
        self._pinged_at_s: float | None = None

    def add(self, message: Received) -> None:
        self._messages.append(message)
        self._bytes += len(message.topic) + len(message.payload)
        self._added += 1
        if message.packet_id:
            self._unacknowledged += 1
            self._ahead_of_answer += 1

    def take(self, max_bytes: int) -> list[Received]:
        """The oldest messages, up to about this size."""
        taken = []
        rest_bytes = self._bytes - max_bytes
        while self._messages and self._bytes > rest_bytes:
            taken.append(message := self._messages.popleft())
            self._bytes -= len(message.topic) + len(message.payload)
        while self._proofs and self._proofs[0][0] <= self._added - len(self._messages):
            self.level_at_s = self._proofs.popleft()[1]
        return taken

    def acknowledged(self, count: int) -> None:
        self._window = max(self._window, self._unacknowledged)
        self._unacknowledged -= count

    def pinged(self) -> None:
        if self._pinged_at_s is None:
            self._pinged_at_s = time.monotonic()
            self._ahead_of_answer = self._unacknowledged

    def ping_answered(self) -> None:
        if self._pinged_at_s is not None and self._ahead_of_answer < self._window:
            self._proofs.append((self._added, self._pinged_at_s))
        self._pinged_at_s = None

"""Messages that have arrived and wait to be processed."""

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
    # Its payload was dropped unread.
    oversized: bool = False


class Inbox:
    def __init__(self) -> None:
        self.size_bytes = 0
        self._messages: deque[Received] = deque()

    def __len__(self) -> int:
        return len(self._messages)

    @property
    def is_full(self) -> bool:
        return len(self._messages) >= MAX_MESSAGES or self.size_bytes >= MAX_BYTES

    def add(self, message: Received) -> None:
        self._messages.append(message)
        self.size_bytes += len(message.topic) + len(message.payload)

    def take(self, max_bytes: int) -> list[Received]:
        """The oldest messages, up to about this size."""
        taken = []
        rest_bytes = self.size_bytes - max_bytes
        while self._messages and self.size_bytes > rest_bytes:
            taken.append(message := self._messages.popleft())
            self.size_bytes -= len(message.topic) + len(message.payload)
        return taken

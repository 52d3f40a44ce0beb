"""Cut the broker's stream into MQTT packets, and read its messages in bounded memory."""

from collections.abc import Callable

from monitor.ingest.payloads.decoded import MAX_PAYLOAD_BYTES

_PUBLISH, _PINGRESP = 3, 13
# Flags in the first byte of a PUBLISH.
_QOS, _RETAIN = 0b110, 0b001
# The longest topic with its size, and a packet id.
_HEAD_BYTES = 2 + 65_535 + 2
# With room for the publisher's MQTT 5 properties.
MAX_PACKET_BYTES = MAX_PAYLOAD_BYTES + 2 * _HEAD_BYTES

# Topic, payload (None if too large), whether retained, and packet id (0 at QoS 0).
OnMessage = Callable[[str, bytes | None, bool, int], None]


class PacketReader:
    """A publisher's MQTT 5 properties are skipped unread.

    paho hangs up on some that brokers pass on, such as text with a byte order mark. The broker
    would then send that message first on every connection, and nothing behind it.

    A message that is too large is dropped as it arrives, and then reported. MQTT 5 could ask the
    broker to drop it, but nobody would learn of that, and MQTT 3.1.1 cannot ask.
    """

    def __init__(self, on_message: OnMessage, on_pong: Callable[[], None], *, v5: bool) -> None:
        self._on_message = on_message
        self._on_pong = on_pong
        self._v5 = v5
        self._buffer = bytearray()
        # The first byte and the head of a message that is being dropped, and what is still to come.
        self._oversized: tuple[int, bytes] | None = None
        self._bytes_to_drop = 0

    def read(self, data: bytes, others: bytearray) -> None:
        """Report each message and pong that `data` completes. Other packets go to `others`."""
        if self._oversized:
            self._bytes_to_drop, data = self._bytes_to_drop - len(data), data[self._bytes_to_drop :]
            if self._bytes_to_drop > 0:
                return
            self._report(*self._oversized, whole=False)
            self._oversized = None
        buffer, at = self._buffer, 0
        buffer += data
        while extent := _extent(buffer, at + 1):
            start, end = extent
            first = buffer[at]
            kind = first >> 4
            oversized = end - start > MAX_PACKET_BYTES
            if oversized and kind != _PUBLISH:
                raise ConnectionError("the answer is not MQTT")
            if oversized and len(buffer) >= start + _HEAD_BYTES:
                self._oversized = first, bytes(buffer[start : start + _HEAD_BYTES])
                self._bytes_to_drop = end - start
                self._buffer = bytearray()
                self.read(bytes(buffer[start:]), others)
                return
            if end > len(buffer):
                break
            if kind == _PUBLISH:
                self._report(first, bytes(buffer[start:end]), whole=True)
            elif kind == _PINGRESP:
                self._on_pong()
            else:
                others += buffer[at:end]
            at = end
        del buffer[:at]

    def _report(self, flags: int, body: bytes, *, whole: bool) -> None:
        at = 2 + int.from_bytes(body[:2])
        topic = body[2:at].decode(errors="replace")
        packet_id = 0
        if flags & _QOS:
            packet_id = int.from_bytes(body[at : at + 2])
            at += 2
        if whole and self._v5 and (properties := _extent(body, at)):
            at = properties[1]
        self._on_message(topic, body[at:] if whole else None, bool(flags & _RETAIN), packet_id)


def _extent(data: bytes | bytearray, at: int) -> tuple[int, int] | None:
    """Start and end of the field whose variable-length size is at `at`; None if that is cut off."""
    size = 0
    for shift in (0, 7, 14, 21):
        if at >= len(data):
            return None
        byte = data[at]
        at += 1
        size |= (byte & 0x7F) << shift
        if byte < 0x80:
            return at, at + size
    raise ConnectionError("the answer is not MQTT")

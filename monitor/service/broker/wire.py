"""A paho client for a loop of our own, which reads and writes its socket in bulk.

paho makes three system calls to read a message and one to acknowledge it. Beside their own cost,
each gives up the interpreter lock to whichever thread is rendering a page. This needs a few of
paho's private hooks, and this file is the only place that touches them.
"""

import io
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.properties import VariableByteIntegers

_CHUNK_BYTES = 64 * 1024
# These packets are the same in MQTT 3.1.1 and 5.
_PINGREQ = b"\xc0\x00"
_PUBACK = b"\x40\x02"
# Flags in the first byte of a PUBLISH.
_QOS, _RETAIN = 0b110, 0b001
_NOT_NOW = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_read_size: Callable[[bytearray], tuple[int, int]] = VariableByteIntegers.decode


class Wire:
    """Stands in for paho's socket. Only `fill`, `flush` and `close` touch the real one."""

    def __init__(self, real: socket.socket) -> None:
        real.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.unsent = bytearray()
        self.ended = False
        self.error: OSError | None = None
        self._real = real
        self._received = io.BytesIO()
        self._received_size = 0

    def fill(self, limit_bytes: int) -> bool:
        """Take what has arrived, and say if anything had. Read it all before filling again."""
        chunks = []
        size = 0
        try:
            # A chunk is larger than a TLS record, so nothing stays hidden from `select`.
            while size < limit_bytes and not self.ended:
                chunks.append(chunk := self._real.recv(_CHUNK_BYTES))
                size += len(chunk)
                self.ended = not chunk
        except _NOT_NOW:
            pass
        except OSError as error:
            self.ended, self.error = True, error
        self._received, self._received_size = io.BytesIO(b"".join(chunks)), size
        return size > 0

    def has_unread(self) -> bool:
        return self._received.tell() < self._received_size

    def hurry_sender(self) -> None:
        """A broker that uses Nagle's algorithm sends no more until TCP acknowledges the last."""
        if hasattr(socket, "TCP_QUICKACK"):
            with suppress(OSError):
                self._real.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def flush(self) -> None:
        try:
            while self.unsent:
                del self.unsent[: self._real.send(self.unsent)]
        except _NOT_NOW:
            pass
        except OSError:
            self.unsent.clear()  # reading will find the end, and its cause

    def recv(self, size: int) -> bytes:
        if data := self._received.read(size):
            return data
        raise BlockingIOError

    def send(self, data: bytes) -> int:
        self.unsent += data
        return len(data)

    def close(self) -> None:
        self.flush()
        self.ended = True
        self._real.close()

    def fileno(self) -> int:
        return self._real.fileno()

    def setblocking(self, flag: bool) -> None:
        self._real.setblocking(flag)


class WireClient(Client):
    wire: Wire
    on_pong: Callable[[], None]
    # In place of `on_message`: topic, payload, whether retained, and packet id (0 at QoS 0).
    on_delivery: Callable[[str, bytes, bool, int], None]

    def ping(self) -> None:
        self.wire.send(_PINGREQ)

    def ack_all(self, packet_ids: list[int]) -> None:
        self.wire.send(b"".join([_PUBACK + packet_id.to_bytes(2) for packet_id in packet_ids]))

    def _create_socket(self) -> Any:
        real: Any = super()._create_socket()
        self.wire = Wire(real)
        return self.wire

    def _handle_publish(self) -> MQTTErrorCode:
        """Skip the publisher's MQTT 5 properties unread.

        paho hangs up on some that brokers pass on, such as text with a byte order mark. The broker
        would then send that message first on every connection, and nothing behind it.
        """
        flags, packet = self._in_packet["command"], self._in_packet["packet"]
        at = 2 + int.from_bytes(packet[:2])
        topic = packet[2:at].decode(errors="replace")
        packet_id = 0
        if flags & _QOS:
            packet_id = int.from_bytes(packet[at : at + 2])
            at += 2
        if self._protocol == MQTTProtocolVersion.MQTTv5:
            size, size_bytes = _read_size(packet[at : at + 4])
            at += size_bytes + size
        self.on_delivery(topic, bytes(memoryview(packet)[at:]), bool(flags & _RETAIN), packet_id)
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _handle_pingresp(self) -> MQTTErrorCode:
        self.on_pong()
        return super()._handle_pingresp()

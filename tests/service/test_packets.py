import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.properties import VariableByteIntegers

from monitor.service.broker.packets import PacketReader

PONG, PUBACK = b"\xd0\x00", b"\x40\x02\x00\x07"


def head(payload_bytes, packet_id, v5):
    variable = b"\x00\x03a/b" + packet_id.to_bytes(2) + (b"\x02\x01\x01" if v5 else b"")
    return b"\x32" + VariableByteIntegers.encode(len(variable) + payload_bytes) + variable


def read(chunks, v5):
    heard, others = [], bytearray()
    reader = PacketReader(lambda *one: heard.append(one), lambda: heard.append("pong"), v5=v5)
    for chunk in chunks:
        reader.read(chunk, others)
    return heard, others


@given(size=st.integers(0, 300), step=st.integers(1, 40), v5=st.booleans())
def test_packets_are_found_however_the_stream_is_cut(size, step, v5):
    stream = (head(size, 9, v5) + bytes(size) + PUBACK + PONG) * 2
    chunks = [stream[at : at + step] for at in range(0, len(stream), step)]
    assert read(chunks, v5) == ([("a/b", bytes(size), False, 9), "pong"] * 2, PUBACK * 2)


@pytest.mark.parametrize("v5", [True, False])
def test_an_oversized_message_is_reported_without_being_held(v5):
    chunk, count = bytes(65_536), 3200
    chunks = [head(len(chunk) * count + 1, 1, v5), *[chunk] * count, b"x" + head(1, 2, v5) + b"y"]
    tracemalloc.start()
    heard, _ = read(chunks, v5)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert heard == [("a/b", None, False, 1), ("a/b", b"y", False, 2)]
    assert peak_bytes < 1_000_000

"""A site's state as bytes: a checksum, a MessagePack header, then the records as they are."""

import struct
import zlib

import msgspec
import numpy as np
from msgspec import Struct

from monitor.engine.incidents import Case
from monitor.engine.state import Notes, SiteState
from monitor.engine.stream import layout

# Raise it, and migrate the older formats here, with any change to the records or the header.
FORMAT = 1
# The format, the checksum of all that follows, and the header's length.
_PREFIX = struct.Struct("<III")


class Header(Struct):
    site: str
    # The settings that the detectors' windows depend on.
    detectors: dict[str, str | float]
    turbines: list[str]
    notes: list[Notes]
    cases: list[Case]
    site_case: Case


def encode(header: Header, state: SiteState) -> bytes:
    head = msgspec.msgpack.encode(header)
    records = (state.sites, state.clocks, state.turbines)
    parts = [memoryview(head), *(table.view(np.uint8).data for table in records)]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([_PREFIX.pack(FORMAT, checksum, len(head)), *parts])


def decode(blob: bytes) -> tuple[Header, SiteState]:
    if len(blob) < _PREFIX.size:
        raise ValueError("the site's state is cut short")
    version, checksum, length = _PREFIX.unpack_from(blob)
    if version != FORMAT:
        raise ValueError(f"the site's state has format {version}; this version reads {FORMAT}")
    body = memoryview(blob)[_PREFIX.size :]
    if zlib.crc32(body) != checksum:
        raise ValueError("the site's state does not match its checksum")
    header = msgspec.msgpack.decode(body[:length], type=Header)

    count = len(header.turbines)
    kinds = (layout.SITE, layout.CLOCK, layout.TURBINE)
    ends = np.cumsum(
        [length, *(kind.itemsize * n for kind, n in zip(kinds, (1, count, count), strict=True))]
    )
    if ends[-1] != len(body):
        raise ValueError("the site's state does not have the size that its format gives")
    raw = np.frombuffer(body, np.uint8)
    sites, clocks, turbines = (
        raw[start:end].copy().view(kind)
        for start, end, kind in zip(ends, ends[1:], kinds, strict=False)
    )
    return header, SiteState(sites, clocks, turbines, header.turbines, header.notes)

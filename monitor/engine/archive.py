"""Where a site keeps what it seldom needs: old slots, the times of old samples, and checkpoints.

The driver decides where that is. A *page* has a day, by which it expires, and a name.
"""

import zlib
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np
from msgspec import Struct

from monitor.engine.tables import Array

Body: TypeAlias = bytes | memoryview
# A page as a whole snapshot holds it: its day, its name and its compressed body.
Packed: TypeAlias = tuple[int, str, bytes]
# The day under which a driver keeps the large tables of a saved site. It never comes.
PARTS_DAY = 5_000_000


class Archive(Protocol):
    def get(self, day: int, name: str) -> Body | None: ...

    def put(self, day: int, name: str, body: bytes) -> None: ...

    def discard(self, day: int, name: str) -> None:
        """The page will not be read again unless it is put again. It need not go at once."""

    def discard_before(self, day: int) -> None: ...

    def packed(self) -> Iterator[Packed]: ...

    def put_packed(self, page: Packed) -> None: ...


class MemoryArchive:
    """For a site that has no disk. Pages are compressed only for a snapshot, and then once."""

    def __init__(self) -> None:
        # Each body, and whether it is compressed.
        self._days: dict[int, dict[str, tuple[bytes, bool]]] = {}

    def get(self, day: int, name: str) -> Body | None:
        body, is_packed = self._days.get(day, {}).get(name, (None, False))
        return zlib.decompress(body) if body and is_packed else body

    def put(self, day: int, name: str, body: bytes) -> None:
        self._days.setdefault(day, {})[name] = body, False

    def discard(self, day: int, name: str) -> None:
        self._days.get(day, {}).pop(name, None)

    def discard_before(self, day: int) -> None:
        self._days = {own: pages for own, pages in self._days.items() if own >= day}

    def packed(self) -> Iterator[Packed]:
        for day, pages in sorted(self._days.items()):
            for name, (body, is_packed) in sorted(pages.items()):
                pages[name] = body if is_packed else zlib.compress(body, 1), True
                yield day, name, pages[name][0]

    def put_packed(self, page: Packed) -> None:
        day, name, body = page
        self._days.setdefault(day, {})[name] = body, True


def read(archive: Archive, day: int, name: str) -> Body:
    """A page that must be there."""
    if (body := archive.get(day, name)) is None:
        raise LookupError(f"the site's archive lacks the page {name!r} of day {day}")
    return body


class StoredTable(Struct):
    """How a table's bytes are laid out, and the bytes."""

    # Name, type code, shape and offset.
    fields: list[tuple[str, str, tuple[int, ...], int]]
    itemsize: int
    data: memoryview
    # The name under which the bytes are kept instead, so that no large site is copied whole.
    apart: str = ""

    @classmethod
    def of(cls, table: Any) -> "StoredTable":
        fields = [
            (name, kind.base.str, kind.shape, offset)
            for name, (kind, offset, *_) in table.dtype.fields.items()
        ]
        return cls(fields, table.itemsize, np.ascontiguousarray(table).ravel().view(np.uint8).data)

    def table(self, read_part: Callable[[str], Body] | None = None) -> Array:
        """It is flat, and read-only."""
        names, codes, shapes, offsets = map(list, zip(*self.fields, strict=True))
        formats = list(zip(codes, shapes, strict=True))
        layout = {"names": names, "formats": formats, "offsets": offsets, "itemsize": self.itemsize}
        data = read_part(self.apart) if read_part and self.apart else self.data
        return np.frombuffer(data, np.dtype(layout))  # type: ignore[call-overload]

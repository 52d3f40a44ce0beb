"""Compiled state is declared as fields with defaults, and is restored by their names.

So a field can be added, dropped or widened with no new format. One whose shape has changed starts
from its default.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from monitor.engine.samples import Table

# One element of a structured array, which is a view of it.
Record: TypeAlias = Any


class Field(NamedTuple):
    name: str
    # A NumPy type code, such as "f8" or "?".
    code: str
    default: float = 0
    # The length, if the field is an array.
    shape: int | tuple[int, ...] = ()


class Stored(Struct):
    """A table as it is saved: how its bytes are laid out, and the bytes."""

    # Name, type code, shape and offset.
    fields: list[tuple[str, str, tuple[int, ...], int]]
    itemsize: int
    data: memoryview

    @classmethod
    def of(cls, table: Table) -> "Stored":
        fields = [
            (name, kind.base.str, kind.shape, offset)
            for name, (kind, offset, *_) in (table.dtype.fields or {}).items()
        ]
        return cls(fields, table.itemsize, np.ascontiguousarray(table).ravel().view(np.uint8).data)

    def table(self) -> Table:
        names, codes, shapes, offsets = map(list, zip(*self.fields, strict=True))
        formats = list(zip(codes, shapes, strict=True))
        layout = {"names": names, "formats": formats, "offsets": offsets, "itemsize": self.itemsize}
        return np.frombuffer(self.data, np.dtype(layout))  # type: ignore[call-overload]


class Schema:
    """The fields of one kind of record. Two of one name are an error."""

    def __init__(self, fields: Iterable[Field]) -> None:
        fields = list(fields)
        self.dtype = np.dtype([(one.name, one.code, one.shape) for one in fields], align=True)
        self._blank = np.zeros(1, self.dtype)
        for one in fields:
            self._blank[one.name] = one.default

    def blank(self, count: int = 1) -> Table:
        return np.repeat(as_bytes(self._blank), count, axis=0).view(self.dtype).reshape(count)

    def restore(self, stored: Table, blank: Table | None = None) -> Table:
        """A new table with all that `stored` has of today's fields, and the rest as in `blank`."""
        if stored.dtype == self.dtype:
            return as_bytes(stored).copy().view(self.dtype).reshape(len(stored))
        table = self.blank(len(stored))
        if blank is not None:
            as_bytes(table)[:] = as_bytes(blank)
        for name in set(self.dtype.names or ()) & set(stored.dtype.names or ()):
            if stored[name].shape == table[name].shape:
                table[name] = stored[name]
        return table


def as_bytes(table: Table) -> Table:
    """A row of bytes for each row. Copying those is many times faster than copying by field."""
    return table.view(np.uint8).reshape(len(table), table.itemsize * math.prod(table.shape[1:]))


def appended(table: Table, row: Table) -> Table:
    """The table with one more row. It may share memory with the table, which keeps spare room."""
    count, store = len(table), table.base
    roomy = isinstance(store, np.ndarray) and store.dtype == table.dtype and len(store) > count
    if not (roomy and store is not None and store.shape[1:] == table.shape[1:]):
        store = np.zeros((count + 1 + count // 4, *table.shape[1:]), table.dtype)
        as_bytes(store)[:count] = as_bytes(table)
    as_bytes(store)[count] = as_bytes(row)[0]
    return store[: count + 1]


def without(table: Table, index: int) -> Table:
    """The table less one row, in the same memory."""
    as_bytes(table)[index:-1] = as_bytes(table)[index + 1 :]
    return table[:-1]

"""Typed records in NumPy tables. Compiled kernels and plain Python read them the same way.

>>> class Tally(Record):
...     count: int = 0
...     last_deg: float = math.nan
...     by_sector: Array = array(4, "f4")
>>> tallies = Tally.table(3)
>>> tallies[1].count += 2
>>> tallies["count"].tolist()
[0, 2, 0]
"""

import inspect
import math
from collections.abc import Iterator, Mapping
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_R = TypeVar("_R")
_R_co = TypeVar("_R_co", covariant=True)
_CODES = {float: "f8", int: "i8", bool: "?"}


class Rows(Protocol[_R_co]):
    """A structured array. An index gives a record, and a field's name gives its column."""

    @overload
    def __getitem__(self, at: int | tuple[int, int]) -> _R_co: ...
    @overload
    def __getitem__(self, at: str) -> Array: ...
    @overload
    def __getitem__(self, at: slice) -> Self: ...
    def __setitem__(self, at: Any, value: Any) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_R_co]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...


# The same, by [time, turbine].
Grid = Rows


class _Field(NamedTuple):
    code: str
    shape: int | tuple[int, ...]
    default: float | tuple[float, ...]


def array(
    shape: int | tuple[int, ...], code: str = "f8", default: float | tuple[float, ...] = 0
) -> Any:
    """Declares a field that is an array."""
    return _Field(code, shape, default)


def _attribute(field: str) -> property:
    return property(itemgetter(field), lambda row, value: row.__setitem__(field, value))


class Record:
    """Declares a row of a table by annotated fields with defaults. It is never instantiated."""

    dtype: ClassVar[np.dtype[Any]]
    _fields: ClassVar[dict[str, _Field]] = {}
    _row: ClassVar[type[np.void]]
    _blank: ClassVar[bytearray]

    def __init_subclass__(cls, floats: Mapping[str, float] | None = None) -> None:
        """`floats` are further fields, with their defaults."""
        fields = {name: _Field("f8", (), default) for name, default in (floats or {}).items()}
        cls._fields = fields = cls._fields | fields
        for name, kind in inspect.get_annotations(cls).items():
            given = getattr(cls, name, 0)
            fields[name] = given if isinstance(given, _Field) else _Field(_CODES[kind], (), given)
        packed = np.dtype([(name, *one[:2]) for name, one in fields.items()], align=True)
        # np.record would do, but its fields take ten times as long to read.
        names = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}._row"}
        cls._row = type("Row", (np.void,), names | {name: _attribute(name) for name in fields})
        cls.dtype = np.dtype((cls._row, packed))
        blank = np.zeros(1, cls.dtype)
        for name, one in fields.items():
            blank[name] = one.default
        cls._blank = bytearray(blank.tobytes())

    @classmethod
    def table(cls, *shape: int) -> Rows[Self]:
        """A new table, with the defaults in every row."""
        return cast("Rows[Self]", np.ndarray(shape, cls.dtype, cls._blank * math.prod(shape)))

    @classmethod
    def restore(cls, stored: Array) -> Rows[Self]:
        """A new table with all that `stored` has of today's fields, matched by name and shape."""
        table = cast(Array, cls.table(*stored.shape))
        if stored.dtype == cls.dtype:
            copy_rows(table, stored)
        else:
            for name in set(cls.dtype.names or ()) & set(stored.dtype.names or ()):
                if stored[name].shape == table[name].shape:
                    table[name] = stored[name]
        return cast("Rows[Self]", table)


def plain(record: _R) -> _R:
    """A copy of a record in Python's own numbers, which are many times quicker to read."""
    row = cast(np.void, record)
    return cast(_R, SimpleNamespace(**dict(zip(row.dtype.names or (), row.item(), strict=True))))


def anywhere(*arrays: Array) -> bool:
    """Whether any value is not zero. On a block, it is several times quicker than `any`."""
    return any(map(np.count_nonzero, arrays))


def copy_rows(table: Any, rows: Any) -> None:
    """Overwrite a table with as many rows of the same type."""
    table.view(np.uint8)[...] = rows.view(np.uint8)


def as_bytes(table: Array) -> Array:
    """A row of bytes for each row. Copying those is many times faster than copying by field."""
    return table.view(np.uint8).reshape(len(table), table.itemsize * math.prod(table.shape[1:]))


def appended(table: Array, row: Array) -> Array:
    """The table with one more row. It may share memory with the table, which keeps spare room."""
    count, store = len(table), table.base
    roomy = isinstance(store, np.ndarray) and store.dtype == table.dtype and len(store) > count
    if not (roomy and store is not None and store.shape[1:] == table.shape[1:]):
        store = np.zeros((count + 1 + count // 4, *table.shape[1:]), table.dtype)
        as_bytes(store)[:count] = as_bytes(table)
    as_bytes(store)[count] = as_bytes(row)[0]
    return store[: count + 1]


def without(table: Array, index: int) -> Array:
    """The table less one row, in the same memory."""
    as_bytes(table)[index:-1] = as_bytes(table)[index + 1 :]
    return table[:-1]

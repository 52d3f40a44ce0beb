"""All that the stages remember of a site.

A stage declares its state as a `Record` or as `Notes`, and asks for it by that type. State is
stored under the type's name and restored by the names of its fields, so both names must stay.
"""

import copy
from collections.abc import Collection
from typing import Any, TypeVar, cast

from msgspec import Struct

from monitor.engine.tables import Array, Record, Rows, appended, as_bytes, without


class Notes(Struct):
    """State that no kernel reads, and that has no fixed size. Every field needs a default."""


_R = TypeVar("_R", bound=Record)
_N = TypeVar("_N", bound=Notes)


class Memory:
    def __init__(self) -> None:
        # The turbines, in the order of the tables' rows.
        self.names: list[str] = []
        self.turbine_tables: dict[type[Record], Any] = {}
        self.site_tables: dict[type[Record], Array] = {}
        # By turbine, or None for the site.
        self.all_notes: dict[str | None, dict[type[Notes], Notes]] = {}

    def turbines(self, kind: type[_R]) -> Rows[_R]:
        """A row for each turbine."""
        table: Rows[_R] | None = self.turbine_tables.get(kind)
        if table is None:
            table = self.turbine_tables[kind] = kind.table(len(self.names))
        return table

    def site(self, kind: type[_R]) -> _R:
        if kind not in self.site_tables:
            self.site_tables[kind] = cast(Array, kind.table(1))
        return cast(_R, self.site_tables[kind][0])

    def notes(self, kind: type[_N], turbine: str | None = None) -> _N:
        own = self.all_notes.setdefault(turbine, {})
        if kind not in own:
            own[kind] = kind()
        return cast(_N, own[kind])

    def add(self, name: str) -> None:
        self.names = [*self.names, name]
        for kind, table in self.turbine_tables.items():
            self.turbine_tables[kind] = appended(table, cast(Array, kind.table(1)))

    def remove(self, index: int) -> None:
        self.all_notes.pop(self.names[index], None)
        self.names = self.names[:index] + self.names[index + 1 :]
        for kind, table in self.turbine_tables.items():
            self.turbine_tables[kind] = without(table, index)

    def forget(self, index: int, but: Collection[type] = ()) -> None:
        """Start a turbine afresh, except in the state of these types."""
        for kind, table in self.turbine_tables.items():
            if kind not in but:
                as_bytes(table)[index] = as_bytes(cast(Array, kind.table(1)))[0]
        own = self.all_notes.get(self.names[index], {})
        self.all_notes[self.names[index]] = {kind: own[kind] for kind in own if kind in but}

    def copy(self) -> "Memory":
        twin = Memory()
        twin.names, twin.all_notes = self.names, copy.deepcopy(self.all_notes)
        for kind, table in self.turbine_tables.items():
            twin.turbine_tables[kind] = cast(Array, kind.restore(table))
        for kind, table in self.site_tables.items():
            twin.site_tables[kind] = cast(Array, kind.restore(table))
        return twin

"""A site of an older format, half way to today's, and the tools to write its tables by name."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.engine.archive import StoredTable
from monitor.engine.state.stored import StoredSite
from monitor.engine.tables import Array


@dataclass
class OldSite:
    # Its samples, slots and detectors in today's form. Its judge has seen only the stored slots.
    saved: StoredSite
    # What the old judge had learned, by the names of format 2: of the site, and by turbine.
    site: dict[str, Any]
    turbines: dict[str, Array]
    # By turbine or None, and then by check.
    notes: dict[str | None, dict[str, Any]]
    past: "OldSite | None" = None


def columns_of(table: Array) -> dict[str, Array]:
    return {name: table[name] for name in table.dtype.names or ()}


def table_of(columns: dict[str, Any], count: int) -> StoredTable:
    """A single value stands for all rows."""
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    table = np.zeros(count, [(name, one.dtype, one.shape[1:]) for name, one in arrays.items()])
    for name, values in arrays.items():
        table[name] = values
    return StoredTable.of(table)


def put(tables: dict[str, StoredTable], name: str, count: int, /, **columns: Any) -> None:
    """Set these columns of a table, which need not exist yet."""
    kept = columns_of(tables[name].table()) if name in tables else {}
    tables[name] = table_of(kept | columns, count)

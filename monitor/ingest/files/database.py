"""The scratch DuckDB database in which files are parsed and sorted, with bounded memory."""

import errno
import glob
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import duckdb

from monitor.errors import UserError

Database: TypeAlias = duckdb.DuckDBPyConnection

# A cell without the spaces or NULs around it, and NULL if nothing else is left. Trimming is slow,
# so cells that begin and end in visible ASCII are passed as they are.
_TIDY = """CREATE MACRO tidy(cell) AS if(
    ascii(cell) BETWEEN 33 AND 126 AND ascii(cell[-1]) BETWEEN 33 AND 126,
    cell, nullif(trim(cell, ' \t\u00a0\u202f\ufeff' || chr(0)), ''))"""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="vanewatch-") as name:
            yield Path(name)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise UserError(
            f"no space is left in {tempfile.gettempdir()}; set TMPDIR to a folder with more"
        ) from None


@contextmanager
def scratch_database(folder: Path) -> Iterator[Database]:
    config: dict[str, str | bool | int | float | list[str]] = {
        # Beyond this, tables and sorts spill to the folder. Each thread needs a share of it.
        "memory_limit": "320MB",
        "threads": 2,
        "temp_directory": str(folder / "spill"),
        "autoinstall_known_extensions": False,
    }
    with duckdb.connect(config=config) as database:
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        database.execute(_TIDY)
        yield database


def literal(text: str) -> str:
    """Text as an SQL constant. Bound parameters would make DuckDB import pandas, if installed.

    >>> print(literal("Val d'Or"))
    'Val d''Or'
    """
    quoted = "'" + text.replace("'", "''") + "'"
    return f"({quoted})".replace("\0", "' || chr(0) || '") if "\0" in text else quoted


def path_literal(path: Path) -> str:
    return literal(glob.escape(str(path.absolute())))


def create_lookup(
    database: Database,
    name: str,
    columns: dict[str, str],
    rows: Iterable[Sequence[object]],
    appends: bool = False,
) -> None:
    """Make a table from rows worked out in Python. `columns` maps names to SQL types."""
    records = json.dumps([dict(zip(columns, row, strict=True)) for row in rows])
    start = f"INSERT INTO {name}" if appends else f"CREATE OR REPLACE TABLE {name} AS"
    database.execute(
        f"{start} SELECT unnest("
        f"from_json({literal(records)}, {literal(json.dumps([columns]))}), recursive := true)"
    )

"""Columns whose times stand apart, in one file or several, as a table with a row for each tag."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from monitor.errors import UserError
from monitor.ingest.files import times, zones
from monitor.ingest.files.columns import Column, quoted
from monitor.ingest.files.database import Database, literal
from monitor.ingest.files.file_names import undated
from monitor.ingest.files.keys import find_keys, times_of_columns
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.tables import Table
from monitor.ingest.vocabulary.columns import WEAK, meaning, role_in

_COLUMNS = ("site", "turbine", "time", "tag", "value", "unit")
# Each column that is read has buffers that cannot spill to disk.
_TAGS_AT_ONCE = 300


@dataclass
class Stack:
    """Add tables one by one, and read the result before any other stack is made."""

    database: Database
    settings: FileSettings
    _table: Table | None = None

    def add(self, table: Table, keys: dict[str, Column], own_times: dict[Column, Column]) -> None:
        """`own_times` has each value column, with its times if those are not the keys'."""
        if not self._table:
            types = ", ".join(f"its_{role} VARCHAR" for role in ("problem", *_COLUMNS))
            self.database.execute(f"CREATE OR REPLACE TABLE stacked (line BIGINT, {types})")
            known = {role: Column(role, f"its_{role}") for role in ("tag", "value", "unit")}
            known["time"] = replace(keys["time"], sql="its_time")
            rows = "SELECT *, its_problem AS problem FROM stacked"
            self._table = replace(table, keys=known, rows_sql=lambda: rows)
        first, known = self._table, self._table.keys or {}
        known |= {r: replace(keys[r], sql=f"its_{r}") for r in ("site", "turbine") if r in keys}
        stated, ours = table.stated, first.stated
        if not self.settings.timezone:
            stated.zone = zones.stated_zone(self.database, table, [keys["time"]])
        ends = zones.marks_ends(table, [keys["time"]]), zones.marks_ends(first, [known["time"]])
        units = stated.units | ours.units, ours.units | stated.units
        zone = self.settings.timezone or stated.zone, self.settings.timezone or ours.zone
        if any(own != other for own, other in (ends, units, zone)):
            raise UserError(
                f"{table.source.path} and {first.source.path} say different things of their "
                "times or units, so they are not joined; export them alike"
            )
        ours.units, ours.zone_column = units[0], None
        ours.lines, ours.legends = [*ours.lines, *stated.lines], stated.legends | ours.legends
        names = [keys[role].sql if role in keys else "''" for role in ("site", "turbine")]
        tags = [
            (
                times.text_sql(keys | {"time": time}, self.settings),
                keys["tag"].sql if "tag" in keys else literal(f"{c.name} {c.description}".strip()),
                c.sql,
                keys["unit"].sql if "unit" in keys else literal(c.unit),
            )
            for c, time in own_times.items()
        ]
        for start in range(0, len(tags), _TAGS_AT_ONCE):
            lists = zip(*tags[start : start + _TAGS_AT_ONCE], strict=True)
            time, tag, value, unit = (f"unnest([{', '.join(each)}])" for each in lists)
            self.database.execute(f"""
                INSERT INTO stacked FROM (
                    SELECT line, problem, {", ".join(names)}, {time}, {tag}, {value} AS cell, {unit}
                    FROM ({table.rows_sql()})) WHERE tidy(cell) IS NOT NULL""")

    def table(self, path: Path, form: str) -> Table:
        assert self._table
        return replace(self._table, source=replace(self._table.source, path=path), form=form)


def with_own_times(database: Database, table: Table, settings: FileSettings) -> Table:
    """The table, stacked if each of its tags has a column of times."""
    if not (owners := times_of_columns(table.columns, settings)):
        return table
    first = next(iter(owners.values()))
    others = [*(c for c in table.columns if (c.number or 0) < (first.number or 0)), *owners]
    first = replace(first, name="time") if first.name in {c.name for c in owners} else first
    keys = find_keys([*others, first], structs.replace(settings, time_column=first.name or None))
    stack = Stack(database, settings)
    stack.add(table, keys, owners)
    return stack.table(table.source.path, f"{table.form}, with a column of times for each tag")


def signals_in(table: Table, settings: FileSettings) -> tuple[dict[str, Column], list[Column]]:
    """A file's keys and its other columns. A bare `value` or `T01` goes by the file's name."""
    keys = find_keys(table.columns, settings)
    if "tag" in keys:
        return keys, [keys["value"]]
    taken = {key.number for key in keys.values()}
    stem = undated(table.source.path)
    columns = [
        replace(c, name=stem) if (role_in("tagged", c.name) or [""])[0] == "value" else c
        for c in table.columns
        if c.number not in taken
    ]
    if (said := meaning(stem)) and not any(c.meaning and c.meaning.rank < WEAK for c in columns):
        signal = stem.replace(said.label, "")
        columns = [replace(c, name=f"{c.name} {signal}") for c in columns if c.name]
    return keys, columns


def joined(database: Database, tables: Sequence[Table], settings: FileSettings) -> Table:
    """Files that each hold some of the signals."""
    stack, paths = Stack(database, settings), [table.source.path for table in tables]
    for table in tables:
        keys, columns = signals_in(table, settings)
        if not ({"turbine", "tag"} & keys.keys() or any(column.label for column in columns)):
            name = settings.turbine or table.stated.turbine or _turbine_of(table.source.path)
            keys["turbine"] = Column("the files' names", literal(name))
        stack.add(table, keys, dict.fromkeys(columns, keys["time"]))
    folder = Path(os.path.commonpath([path.absolute() for path in paths]))
    shown = quoted([Column(path.name, "") for path in paths], most=6)
    return stack.table(folder, f"files joined by time and turbine: {shown}")


def _turbine_of(path: Path) -> str:
    """As in `T1_speed.csv`, `speed/T1.csv` and `T1/speed.csv`."""
    stem, folder = undated(path), path.absolute().parent.name
    if said := meaning(stem):
        return said.label or folder
    return stem if meaning(folder) else folder

"""Columns whose times stand apart, in one file or several, as a table with a row for each tag."""

import os
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from monitor.errors import UserError
from monitor.ingest.files import times, zones
from monitor.ingest.files.columns import Column, with_role
from monitor.ingest.files.database import Database, literal
from monitor.ingest.files.file_names import undated
from monitor.ingest.files.keys import find_keys, times_of_columns
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.stated import Stated
from monitor.ingest.files.tables import Table
from monitor.ingest.vocabulary.columns import USUAL, WEAK, meaning
from monitor.ingest.vocabulary.names import listed

_COLUMNS = ("site", "turbine", "time", "tag", "value", "unit")
# Each column that is read has buffers that cannot spill to disk.
_TAGS_AT_ONCE = 300
# A table, its keys, and each of its value columns with the column of its times.
_Part = tuple[Table, dict[str, Column], dict[Column, Column]]


def _stacked(database: Database, parts: list[_Part], settings: FileSettings) -> Table:
    """It can be read until the next such table is made."""
    types = ", ".join(f"its_{role} VARCHAR" for role in ("problem", *_COLUMNS))
    database.execute(f"CREATE OR REPLACE TABLE stacked (line BIGINT, {types})")
    known = {role: Column(role, f"its_{role}") for role in ("tag", "value", "unit")}
    for table, keys, own_times in parts:
        for role in keys.keys() & {"time", "site", "turbine"} - known.keys():
            known[role] = replace(keys[role], sql=f"its_{role}")
        names = [keys[role].sql if role in keys else "''" for role in ("site", "turbine")]
        tags = [
            (
                times.text_sql(keys | {"time": time}, settings),
                keys["tag"].sql if "tag" in keys else literal(f"{c.name} {c.description}".strip()),
                c.sql,
                keys["unit"].sql if "unit" in keys else literal(c.unit),
            )
            for c, time in own_times.items()
        ]
        for start in range(0, len(tags), _TAGS_AT_ONCE):
            lists = zip(*tags[start : start + _TAGS_AT_ONCE], strict=True)
            time, tag, value, unit = (f"unnest([{', '.join(each)}])" for each in lists)
            database.execute(f"""
                INSERT INTO stacked FROM (
                    SELECT line, problem, {", ".join(names)}, {time}, {tag}, {value} AS cell, {unit}
                    FROM ({table.rows_sql()})) WHERE tidy(cell) IS NOT NULL""")
        if not settings.timezone:
            table.stated.zone = zones.stated_zone(database, table, [keys["time"]])
    rows = "SELECT *, its_problem AS problem FROM stacked"
    return replace(
        parts[0][0], stated=_in_common(parts, settings), keys=known, rows_sql=lambda: rows
    )


def _in_common(parts: list[_Part], settings: FileSettings) -> Stated:
    """All that the tables state. UserError if they contradict each other."""
    first = parts[0][0]
    common, clocks = replace(first.stated, zone_column=None, lines=[]), set()
    for table, keys, _ in parts:
        own = table.stated
        clocks.add((settings.timezone or own.zone, zones.marks_ends(table, [keys["time"]])))
        if len(clocks) > 1 or own.units | common.units != common.units | own.units:
            raise UserError(
                f"{table.source.path} and {first.source.path} say different things of their "
                "times or units, so they are not joined; export them alike"
            )
        common.units, common.legends = own.units | common.units, own.legends | common.legends
        common.lines += own.lines
    return common


def with_own_times(database: Database, table: Table, settings: FileSettings) -> Table:
    """The table, stacked if each of its tags has a column of times."""
    if not (owners := times_of_columns(table.columns, settings)):
        return table
    first = next(iter(owners.values()))
    others = [*(c for c in table.columns if (c.number or 0) < (first.number or 0)), *owners]
    first = replace(first, name="time") if first.name in {c.name for c in owners} else first
    keys = find_keys([*others, first], structs.replace(settings, time_column=first.name or None))
    stacked = _stacked(database, [(table, keys, owners)], settings)
    return replace(stacked, form=f"{table.form}, with a column of times for each tag")


def signals_in(table: Table, settings: FileSettings) -> tuple[dict[str, Column], list[Column]]:
    """A file's keys and its other columns. A bare `value` or `T01` takes the file's signal."""
    keys = find_keys(table.columns, settings)
    if "tag" in keys:
        return keys, [keys["value"]]
    taken = {key.number for key in keys.values()}
    stem = undated(table.source.path)
    columns = [column for column in table.columns if column.number not in taken]
    said = meaning(stem)
    if not said or any(column.meaning and column.meaning.rank < WEAK for column in columns):
        return keys, columns
    if values := with_role(columns, "tagged", "value") or columns * (len(columns) == 1):
        return keys, [replace(values[0], name=stem)]
    # The rest of the name is an ornament in `Hill wind speed`, but not in `Gearbox speed`.
    signal = stem.replace(said.label, "") if said.rank == USUAL else stem
    return keys, [replace(c, name=f"{c.name} {signal}") for c in columns if c.name]


def joined(database: Database, tables: list[Table], settings: FileSettings) -> Table:
    """Files that each hold some of the signals."""
    parts, paths = [], [table.source.path for table in tables]
    for table in tables:
        keys, columns = signals_in(table, settings)
        if not ({"turbine", "tag"} & keys.keys() or any(column.label for column in columns)):
            name = settings.turbine or table.stated.turbine or _turbine_of(table.source.path)
            keys["turbine"] = Column("the files' names", literal(name))
        parts.append((table, keys, dict.fromkeys(columns, keys["time"])))
    folder = Path(os.path.commonpath([path.absolute() for path in paths]))
    form = f"files joined by time and turbine: {listed([repr(path.name) for path in paths], 6)}"
    source = replace(tables[0].source, path=folder)
    return replace(_stacked(database, parts, settings), source=source, form=form)


def _turbine_of(path: Path) -> str:
    """As in `T1_speed.csv`, `speed/T1.csv` and `T1/speed.csv`."""
    stem, folder = undated(path), path.absolute().parent.name
    if said := meaning(stem):
        return said.label or folder
    return stem if meaning(folder) else folder

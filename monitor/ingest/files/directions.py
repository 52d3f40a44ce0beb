"""One sample of directions, without times, for the batch methods."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.errors import UserError
from monitor.ingest.files.candidates import Candidates, roles_in_history
from monitor.ingest.files.cells import load_cells, read_values
from monitor.ingest.files.choice import Choice, Sensors
from monitor.ingest.files.columns import Column, only
from monitor.ingest.files.database import Database
from monitor.ingest.files.describing import describe_values
from monitor.ingest.files.parsing import find_measures
from monitor.ingest.files.plausibility import check_values
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.skipped import count_skipped
from monitor.ingest.files.tables import Table, scratch_reader


@dataclass(frozen=True)
class Directions:
    direction_deg: NDArray[np.float64]
    speed_mps: NDArray[np.float64] | None
    # Counted from 1 below the header. Skipped rows keep their numbers; empty lines have none.
    row_numbers: NDArray[np.int64]
    # For a person: how the file was read, and what was left out.
    reading: list[str]
    skipped: list[str]


def read_directions(path: Path, settings: FileSettings, with_speed: bool = False) -> Directions:
    """The usable rows, in the order of the file. UserError if there are none."""
    wanted = "a column of directions"
    with scratch_reader(roles_in_history(settings), settings.encoding, wanted) as reader:
        return reader.one(path, lambda table: _read(reader.database, table, settings, with_speed))


def _read(database: Database, table: Table, settings: FileSettings, with_speed: bool) -> Directions:
    path = table.source.path
    sensors = Sensors(_choose_columns(table.columns, settings, with_speed), ("direction",))
    choice, measures = find_measures(Choice({}, {None: sensors}, is_history=False), table, settings)
    # With every column as a key, a row that has any cell at all keeps its number.
    keys = {column.sql: column for column in table.columns}
    load_cells(database, table.rows_sql(), [], replace(choice, keys=keys))
    reading = read_values(database, choice, measures, settings) + describe_values(choice, measures)
    speed = "speed_mps" if with_speed else "0::DOUBLE"
    # 2π, rounded up in the file, is still north.
    database.execute(f"""
        CREATE OR REPLACE TABLE parsed AS
        SELECT 0 AS file, line, row_number() OVER (ORDER BY line) AS row_number, 0 AS time_us,
            direction_deg, {speed} AS speed_mps, coalesce(row_problem, value_problem) AS problem,
            CASE WHEN isnan(direction_deg) OR isnan({speed}) THEN 'a value is missing'
                WHEN direction_deg NOT BETWEEN 0 AND 360.005
                    THEN 'the direction is out of range: ' || direction
                WHEN {speed} < 0 OR isinf({speed}) THEN 'the speed is out of range: ' || {speed}
                END AS range_problem
        FROM numbers""")
    check_values(database, choice, {"direction": measures["direction"]}, settings)
    judged = "SELECT * REPLACE (coalesce(problem, range_problem) AS problem) FROM parsed"
    skipped = [each.sentence() for each in count_skipped(database, judged, [path])]
    rows = database.sql(f"FROM ({judged}) WHERE problem IS NULL ORDER BY line").fetchnumpy()
    if not len(rows["row_number"]):
        raise UserError(f"no usable rows. {'; '.join(skipped) or 'There is only a header'}")
    return Directions(
        np.minimum(np.asarray(rows["direction_deg"]), 360.0),
        np.asarray(rows["speed_mps"]) if with_speed else None,
        np.asarray(rows["row_number"]),
        [f"Read {path} as {table.form}", *(f"  {phrase}" for phrase in reading)],
        skipped,
    )


def _choose_columns(
    columns: list[Column], settings: FileSettings, with_speed: bool
) -> dict[str, Column]:
    found = Candidates(columns, {}, settings).long
    # Data frames are often saved with their row numbers, in a column without a name.
    titled = [column for column in columns if column.name and not column.is_index]
    if len(titled) == 1 and not any(found.values()):
        found["direction"] = titled
    roles = ["direction", *["speed"] * with_speed, *["quality"] * bool(found["quality"])]
    return {role: only(found[role], role, columns) for role in roles}

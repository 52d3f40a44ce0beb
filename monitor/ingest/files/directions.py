"""One sample of directions, without times, for the batch methods."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.errors import UserError
from monitor.ingest.files.cells import check_directions, load_cells, parse_values
from monitor.ingest.files.columns import Column, Role
from monitor.ingest.files.database import scratch_database, scratch_folder
from monitor.ingest.files.layout import Values, candidates, choose
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.skipped import count_skipped
from monitor.ingest.files.tables import blaming, open_table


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
    with (
        scratch_folder() as folder,
        scratch_database(folder) as database,
        blaming(path),
    ):
        table = open_table(database, path, settings)
        columns: Values = {None: _choose_columns(table.columns, settings, with_speed)}
        load_cells(database, table.source(folder), [], table.columns, columns)
        reading = parse_values(database, columns, settings)
        # 2π, rounded up in the file, is still north.
        database.execute("""
            CREATE TABLE parsed AS
            SELECT 0 AS file, line, row_number() OVER (ORDER BY line) AS row_number,
                angle_deg, speed_mps::DOUBLE AS speed, coalesce(layout_problem, value_problem, CASE
                WHEN isnan(angle_deg) OR isnan(speed_mps::DOUBLE) THEN 'a value is missing'
                WHEN angle_deg NOT BETWEEN 0 AND 360.005
                    THEN 'the direction is out of range: ' || direction
                WHEN speed_mps < 0 OR isinf(speed_mps::DOUBLE)
                    THEN 'the speed is out of range: ' || speed_mps
                END) AS problem
            FROM numbers;
            CREATE VIEW usable AS FROM parsed WHERE problem IS NULL ORDER BY line""")
        check_directions(database, columns, settings)
        skipped = [each.sentence() for each in count_skipped(database, "FROM parsed", [path])]
        rows = database.sql("SELECT row_number, angle_deg, speed FROM usable").fetchnumpy()
        if not len(rows["row_number"]):
            raise UserError(f"no usable rows. {'; '.join(skipped) or 'There is only a header'}")
    return Directions(
        np.minimum(np.asarray(rows["angle_deg"]), 360.0),
        np.asarray(rows["speed"]) if with_speed else None,
        np.asarray(rows["row_number"]),
        [f"Read {path} as {table.form}", *(f"  {phrase}" for phrase in reading)],
        skipped,
    )


def _choose_columns(
    columns: list[Column], settings: FileSettings, with_speed: bool
) -> dict[Role, Column]:
    found = candidates(columns, settings)
    # Data frames are often saved with their row numbers, in a column without a name.
    titled = [column for column in columns if column.name and not column.is_index]
    if not found["direction"] and len(titled) == 1 and not any(found.values()):
        found["direction"] = titled
    required: list[Role] = ["direction", "speed"] if with_speed else ["direction"]
    return choose(found, required, ["quality"], columns)

"""A reference file: one series of wind that is known to be right, such as a reanalysis."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.engine.limits import MAX_SPEED_MPS
from monitor.errors import UserError
from monitor.ingest.files.candidates import roles_in_history
from monitor.ingest.files.choice import Choice, Sensors
from monitor.ingest.files.columns import Column, NoDataError, best, listing, quoted
from monitor.ingest.files.database import Database
from monitor.ingest.files.keys import find_keys
from monitor.ingest.files.parsing import find_measures, load_rows
from monitor.ingest.files.plausibility import check_values
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.skipped import count_skipped
from monitor.ingest.files.sources import Data, name_of
from monitor.ingest.files.tables import Table, scratch_reader
from monitor.ingest.vocabulary.columns import role_in, without_brackets


@dataclass(frozen=True)
class Reference:
    # Rising, without repeats. Every value is valid, and a direction is where the wind comes from.
    time_us: NDArray[np.int64]
    speed_mps: NDArray[np.float64]
    direction_deg: NDArray[np.float64]
    # For a person: how the file was read, and what was skipped.
    reading: list[str]


def read_reference(
    data: Data, height_m: float = 100.0, settings: FileSettings | None = None
) -> Reference:
    """Of several heights, the nearest. UserError if the data holds no such series."""
    own = settings or FileSettings()
    with scratch_reader() as reader:
        database = reader.database
        database.execute("CREATE TABLE series (time_us BIGINT, speed DOUBLE, direction DOUBLE)")
        read = reader.each(data, roles_in_history(own), lambda t: _add(database, t, height_m, own))
        rows = database.sql("""
            SELECT time_us, first(speed) AS speed, first(direction) AS direction,
                min(speed) <> max(speed) AS differs
            FROM series GROUP BY time_us ORDER BY time_us""").fetchnumpy()
    reading = [line for lines in read.results for line in lines]
    if not len(rows["time_us"]):
        causes = "; ".join(line.strip() for line in reading if line.startswith("  skipped"))
        raise UserError(f"{name_of(data)}: no usable rows. {causes or 'No value is in range'}")
    if np.mean(rows["differs"]) > 0.5:
        raise UserError(
            f"{name_of(data)}: most times occur more than once, with different values; "
            "a reference is the series of one place and height"
        )
    time_us, speed, direction = (np.asarray(rows[n]) for n in ("time_us", "speed", "direction"))
    return Reference(time_us, speed, direction, reading)


def _add(database: Database, table: Table, height_m: float, settings: FileSettings) -> list[str]:
    keys = {r: c for r, c in find_keys(table.columns, settings).items() if r in ("time", "date")}
    columns = _choose([c for c in table.columns if c not in keys.values()], height_m)
    sensors = Sensors(columns, ("direction",) if "direction" in columns else ())
    choice, measures = find_measures(Choice(keys, {None: sensors}), table, settings)
    loaded = load_rows(database, table, choice, measures, settings)
    speed, direction = "speed_mps", "direction_deg"
    if "direction" in columns:
        check_values(database, choice, measures, settings)
    else:
        speed = "sqrt(speed_mps ** 2 + spare_speed_mps ** 2)"
        direction = "(degrees(atan2(speed_mps, spare_speed_mps)) + 180) % 360"
    database.execute(f"""
        INSERT INTO series SELECT time_us, {speed} AS speed, {direction} AS direction FROM parsed
        WHERE problem IS NULL AND speed BETWEEN 0 AND {MAX_SPEED_MPS}
            AND direction BETWEEN 0 AND 360""")
    path = table.source.path
    skipped = count_skipped(database, "SELECT 0 AS file, line, problem FROM parsed", [path])
    wind = quoted(list(columns.values()), " and ")
    return [
        f"Read the reference {path} as {table.form}",
        f"  {loaded.time_phrase.removesuffix(' (--timezone)')}",
        f"  wind: columns {wind}",
        *(f"  skipped {each.sentence()}" for each in skipped),
    ]


def _choose(columns: list[Column], height_m: float) -> dict[str, Column]:
    """A speed and a direction; else u and v, which are read in the roles of two speeds."""

    def nearest(found: list[Column], wanted_m: float) -> list[Column]:
        return best(found, lambda column: abs((_height(column) or wanted_m) - wanted_m))

    def named(role: str) -> list[Column]:
        fitting = [c for c in columns if c.meaning and c.meaning.role == role]
        usable = [c for c in fitting if c.meaning and not c.meaning.unlike]
        return best(usable, lambda column: column.meaning and column.meaning.rank)

    def component(role: str) -> list[Column]:
        return [column for column in columns if role_in("components", column.name) == (role, 0)]

    for first, second, roles in (
        (named("direction"), named("speed"), ("direction", "speed")),
        (component("u"), component("v"), ("speed", "spare_speed")),
    ):
        if first and second:
            [leader, *rivals] = nearest(first, height_m)
            if rivals:
                raise UserError(f"the wind could be {quoted([leader, *rivals], ' or ')}; keep one")
            return {roles[0]: leader, roles[1]: nearest(second, _height(leader) or height_m)[0]}
    raise NoDataError(
        "a reference needs the columns 'wind_direction' and 'wind_speed', or 'u' and 'v'. "
        + listing(columns)
    )


def _height(column: Column) -> float | None:
    number = re.search(r"\d+", without_brackets(column.name))
    return (column.meaning and column.meaning.height_m) or (float(number[0]) if number else None)

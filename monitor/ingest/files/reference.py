"""A reference file: one series of wind that is known to be right, such as a reanalysis."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from monitor.engine.limits import MAX_SPEED_MPS
from monitor.errors import UserError
from monitor.ingest.files.advice import with_tried_advice
from monitor.ingest.files.candidates import roles_in_history
from monitor.ingest.files.choice import Choice, Sensors
from monitor.ingest.files.columns import Column, best, flagged, only, quoted
from monitor.ingest.files.database import Database
from monitor.ingest.files.describing import describe_values
from monitor.ingest.files.keys import find_keys
from monitor.ingest.files.parsing import find_measures, load_rows
from monitor.ingest.files.plausibility import check_values
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.skipped import count_skipped
from monitor.ingest.files.sources import Data, name_of
from monitor.ingest.files.tables import Table, own_flags, scratch_reader, with_flags_of
from monitor.ingest.vocabulary.columns import role_in, says, without_brackets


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
    own = (settings or FileSettings()).for_reference()
    wanted = "a time, and a wind speed and direction or the components u and v"
    opened = scratch_reader(roles_in_history(own), own.encoding, wanted)
    with opened as reader, with_flags_of("reference"):
        database = reader.database
        database.execute("CREATE TABLE series (time_us BIGINT, speed DOUBLE, direction DOUBLE)")
        told, left_out = reader.each(data, lambda table: _add(database, table, height_m, own))
        rows = database.sql("""
            SELECT time_us, first(speed) AS speed, first(direction) AS direction,
                min(speed) <> max(speed) AS differs
            FROM series GROUP BY time_us ORDER BY time_us""").fetchnumpy()
    reading = [own_flags("reference", line) for lines in told for line in lines]
    reading += [f"Left out {text}" for text in left_out]
    if not len(rows["time_us"]):
        causes = "; ".join(line.strip() for line in reading if line.startswith("  skipped"))
        raise UserError(
            f"{name_of(data)}: no usable rows. {causes or 'None has both of its values'}"
        )
    if np.mean(rows["differs"]) > 0.5:
        raise UserError(
            f"{name_of(data)}: most times occur more than once, with different values; "
            "a reference is the series of one place and height"
        )
    time_us, speed, direction = (np.asarray(rows[n]) for n in ("time_us", "speed", "direction"))
    return Reference(time_us, speed, direction, reading)


def _add(database: Database, table: Table, height_m: float, settings: FileSettings) -> list[str]:
    parse = partial(_parse, database, height_m)
    choice, phrases = with_tried_advice(database, parse, table, settings)
    speed, direction = "speed_mps", "direction_deg"
    if "direction" not in choice.roles:
        speed = "sqrt(speed_mps ** 2 + spare_speed_mps ** 2)"
        direction = "(degrees(atan2(speed_mps, spare_speed_mps)) + 180) % 360"
        phrases = [re.sub("^spare speed:", "northward:", text) for text in phrases]
        phrases = [re.sub("^speed:", "eastward:", text) for text in phrases]
    database.execute(f"""
        INSERT INTO series SELECT time_us, {speed} AS speed, {direction} AS direction FROM parsed
        WHERE problem IS NULL AND speed BETWEEN 0 AND {MAX_SPEED_MPS}
            AND direction BETWEEN 0 AND 360""")
    path = table.source.path
    skipped = count_skipped(database, "SELECT 0 AS file, line, problem FROM parsed", [path])
    phrases += [f"skipped {each.sentence()}" for each in skipped]
    return [f"Read the reference {path} as {table.form}", *(f"  {text}" for text in phrases)]


def _parse(
    database: Database, height_m: float, table: Table, settings: FileSettings
) -> tuple[Choice, list[str]]:
    keys = {r: c for r, c in find_keys(table.columns, settings).items() if r in ("time", "date")}
    columns = _choose([c for c in table.columns if c not in keys.values()], height_m, settings)
    if "direction" in columns:
        _check_convention(table.stated.about_direction(columns["direction"]))
    sensors = Sensors(columns, ("direction",) if "direction" in columns else ())
    choice = Choice(keys, {None: sensors}, is_history=False)
    choice, measures = find_measures(choice, table, settings)
    loaded = load_rows(database, table, choice, measures, settings)
    if loaded.lacks_zone:
        raise UserError(
            "it seems to say that its times are local, but not in which zone; name that, as in "
            "--timezone Europe/Paris or --timezone +01:00"
        )
    if "direction" in columns:
        check_values(database, choice, measures, settings)
    return choice, [loaded.time_phrase, *loaded.notes, *describe_values(choice, measures)]


def _check_convention(texts: list[str]) -> None:
    if text := next((text for text in texts if says("other_convention", text)), None):
        raise UserError(
            f"by {text!r}, its direction may not be where the wind comes from, clockwise from true "
            "north; convert it to that, and save it as 'wind_from_direction' without those words"
        )


def _choose(columns: list[Column], height_m: float, settings: FileSettings) -> dict[str, Column]:
    """A speed and a direction; else u and v, which are read in the roles of two speeds."""

    def off_m(column: Column, wanted_m: float = height_m) -> float:
        return abs((_height(column) or wanted_m) - wanted_m)

    def nearest(found: list[Column], wanted_m: float) -> list[Column]:
        return best(found, lambda column: off_m(column, wanted_m))

    def named(role: str) -> list[Column]:
        # Beside a `u`, a `v` is no speed.
        said = {c: c.meaning for c in columns if c.meaning and not (u and c in v)}
        fitting = {c: own for c, own in said.items() if own.role == role and not own.unlike}
        clearest = best(fitting, lambda c: (fitting[c].rank, fitting[c].is_second_choice))
        return flagged(columns, role, settings) or clearest

    u, v = ([c for c in columns if role_in("components", c.name) == (role, 0)] for role in "uv")
    directions, speeds = named("direction"), named("speed")
    is_nearer = u and directions and min(map(off_m, u)) < min(map(off_m, directions))
    is_wanted = not (directions and speeds) or (is_nearer and all(map(_height, u)))
    if u and v and is_wanted and not settings.column("direction"):
        [east, *rivals] = nearest(u, height_m)
        north = nearest(v, _height(east) or height_m)[0]
        if rivals or _height(east) != _height(north):
            raise UserError(f"{quoted([east, *rivals, north])} are not one pair; keep one u and v")
        return {"speed": east, "spare_speed": north}
    either = ", since a reference needs a speed and a direction, or else 'u' and 'v'"
    direction = only(nearest(directions, height_m), "direction", columns, either)
    speeds = nearest(speeds, _height(direction) or height_m)
    # A mast's second cup at that height tells the same.
    return {"direction": direction, "speed": only(speeds[:1], "speed", columns, either)}


def _height(column: Column) -> float | None:
    number = re.search(r"\d+", without_brackets(column.name))
    return (column.meaning and column.meaning.height_m) or (float(number[0]) if number else None)

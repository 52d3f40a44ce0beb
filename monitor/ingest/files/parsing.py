"""One file to the table `parsed`: a row for each sample, or the problem that rules it out.

The file's text is first loaded into the table `cells`, because how to read a date or a number
depends on all the others.
"""

import re
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

from monitor.engine.samples import Signal
from monitor.errors import UserError
from monitor.ingest.files import times, values
from monitor.ingest.files.columns import Column, Role, meaning
from monitor.ingest.files.database import Database, literal
from monitor.ingest.files.layout import Layout, find_layout
from monitor.ingest.files.settings import DateOrder, FileSettings
from monitor.ingest.files.tables import FileTable
from monitor.ingest.files.zones import localise

Values = dict[str | None, dict[Role, Column]]


@dataclass(frozen=True)
class ParsedFile:
    path: Path
    # How it was read, a phrase for each column or decision.
    reading: list[str]
    signal: Signal
    has_turbines: bool
    # Names from above the header.
    site: str | None
    turbine: str | None
    date_order: DateOrder | None


def parse_file(
    database: Database, table: FileTable, settings: FileSettings, folder: Path
) -> ParsedFile:
    layout = find_layout(table.columns, settings)
    keys = layout.keys
    stated = _stated_above_header(table.preamble)
    key_cells = [times.text_sql(keys["time"], keys.get("date"), settings)]
    key_cells.append(f"{_name_sql(keys.get('site'))} AS site")
    if not layout.is_wide:
        key_cells.append(f"{_name_sql(keys.get('turbine'))} AS turbine")
    load_cells(database, table.source(folder), key_cells, list(keys.values()), layout.values)

    time = times.find_time_sql(database, settings)
    numbers = parse_values(database, layout.values, settings)
    database.execute(f"""
        CREATE OR REPLACE TABLE parsed AS
        WITH timed AS (SELECT *, {time.time_us} AS stamp_us FROM numbers {time.joins})
        SELECT line, site, turbine, speed_mps, angle_deg, power_kw, bad_power,
            if(stamp_us BETWEEN 0 AND {times.END_US}, stamp_us, NULL) AS time_us,
            time_us IS NOT NULL AND {time.is_local} AS is_local,
            CASE WHEN layout_problem IS NOT NULL THEN layout_problem
                WHEN stamp_us IS NULL THEN concat('the time cannot be read: ', time)
                WHEN time_us IS NULL THEN concat('the time is out of range: ', time)
                ELSE value_problem END AS problem
        FROM timed;
        DROP TABLE cells""")

    time_notes = [time.description] if time.description else []
    if database.sql("FROM parsed WHERE is_local LIMIT 1").fetchall():
        zone = times.find_zone(keys["time"], stated.get("zone"), settings)
        time_notes.append(f"in {zone}" if zone else "taken as UTC (--timezone)")
        if zone not in (None, UTC):
            localise(database, zone)
    check_directions(database, layout.values, settings)
    has_turbines = layout.is_wide or "turbine" in keys
    if not (has_turbines or settings.turbine):
        _check_one_turbine(database, table)
    return ParsedFile(
        table.path,
        [table.form, *_describe_keys(layout, time_notes), *numbers, *layout.notes],
        {"nacelle": Signal.NACELLE, "vane": Signal.VANE}.get(layout.signal, Signal.DIRECTION),
        has_turbines,
        stated.get("site"),
        stated.get("turbine"),
        time.order,
    )


def load_cells(
    database: Database, source: str, key_cells: list[str], keys: list[Column], turbines: Values
) -> None:
    """Make the table `cells`, with a row for each line and turbine. Empty lines are left out."""
    cells = list(key_cells)
    for role in _roles(turbines):
        texts = [own[role].sql if role in own else "NULL" for own in turbines.values()]
        text = texts[0] if None in turbines else f"unnest([{', '.join(texts)}])"
        cells.append(f"{text} AS {role}")
    if None not in turbines:
        cells.append(f"unnest([{', '.join(literal(str(name)) for name in turbines)}]) AS turbine")
    tidied = ", ".join(f"tidy({role}) AS {role}" for role in _roles(turbines))
    used = [*keys, *(column for own in turbines.values() for column in own.values())]
    first_text = f"coalesce(problem, {', '.join(f'tidy({column.sql})' for column in used)})"
    database.execute(f"""
        CREATE OR REPLACE TABLE cells AS SELECT * REPLACE ({tidied}) FROM (
            SELECT line, problem AS layout_problem, {", ".join(cells)}
            FROM ({source}) WHERE {first_text} IS NOT NULL)""")


def parse_values(database: Database, turbines: Values, settings: FileSettings) -> list[str]:
    """Make the view `numbers`: `cells` with its values read. Returns how they are read."""
    roles = [role for role in _roles(turbines) if role != "quality"]
    needed = [role for role in roles if role != "power"]
    mark = settings.decimal or values.find_decimal_mark(database, roles)
    numbers = values.Numbers(mark, settings.missing_values)
    reading = ["decimal commas"] if mark == "comma" else []
    scaled = []
    for role in roles:
        columns = {name: own[role] for name, own in turbines.items() if role in own}
        units = {
            name: values.stated_unit(role, column, name, settings) or values.default_unit(role)
            for name, column in columns.items()
        }
        factors = {name: f"{values.factor(unit)!r}::DOUBLE" for name, unit in units.items()}
        factor = next(iter(factors.values()))
        if len(set(factors.values())) > 1:
            cases = [f"WHEN {literal(str(name))} THEN {each}" for name, each in factors.items()]
            factor = f"CASE turbine {' '.join(cases)} END"
        scaled.append(f"{role}_written * {factor} AS {role}_value")
        first, *others = dict.fromkeys(column.name for column in columns.values())
        more = f" and {len(others)} more" if others else ""
        reading.append(f"{role}: {first!r}{more}, in {' or '.join(dict.fromkeys(units.values()))}")

    angle, is_outside = values.angle_sql(roles, settings)
    problems = {}
    if None not in turbines:
        problems[" AND ".join(f"{role} IS NULL" for role in roles)] = "'no values for a turbine'"
    if "quality" in _roles(turbines):
        is_good = values.is_among(settings.good_quality, "quality", "TRY_CAST(quality AS DOUBLE)")
        problems[f"quality IS NOT NULL AND NOT {is_good}"] = "'bad quality: ' || quality"
        reading.append(f"quality: {settings.quality_column!r}")
    for role in needed:
        problems[numbers.is_code(role)] = f"'the {role} is a missing-value code: ' || {role}"
        problems[f"{role}_written IS NULL"] = f"'the {role} is not a number: ' || {role}"
    if is_outside:
        problems[is_outside] = "concat('nacelle or vane out of range: ', nacelle, ' + ', vane)"
    power, bad_power = "NULL", "false"
    if "power" in roles:
        power = f"if({numbers.is_code('power')}, NULL, power_value)"
        bad_power = f"power_written IS NULL AND NOT {numbers.is_code('power')}"
    database.execute(f"""
        CREATE OR REPLACE VIEW numbers AS
        SELECT *, {angle} AS angle_deg, {"speed_value" if "speed" in roles else 0.0} AS speed_mps,
            coalesce({power}, 'NaN'::DOUBLE) AS power_kw, {bad_power} AS bad_power,
            CASE {" ".join(f"WHEN {test} THEN {text}" for test, text in problems.items())} END
                AS value_problem
        FROM (SELECT *, {", ".join(scaled)} FROM (
            SELECT *, {", ".join(f"{numbers.written(role)} AS {role}_written" for role in roles)}
            FROM cells))""")
    return reading


def check_directions(database: Database, turbines: Values, settings: FileSettings) -> None:
    turbine, own = next(iter(turbines.items()))
    if column := own.get("direction"):
        is_stated = bool(values.stated_unit("direction", column, turbine, settings))
        values.check_looks_like_degrees(database, column, is_stated)


def _roles(turbines: Values) -> list[Role]:
    return list(dict.fromkeys(role for own in turbines.values() for role in own))


def _name_sql(column: Column | None) -> str:
    return f"coalesce(tidy({column.sql}), '')" if column else "''"


def _describe_keys(layout: Layout, time_notes: list[str]) -> list[str]:
    keys = layout.keys
    time = " and ".join(repr(keys[role].name) for role in ("date", "time") if role in keys)
    phrases = [", ".join([f"time: {time}", *time_notes])]
    phrases += [f"{role}: {keys[role].name!r}" for role in ("site", "turbine") if role in keys]
    if layout.is_wide:
        phrases.append(f"wide, with columns for {len(layout.values)} turbines")
    if not any("power" in own for own in layout.values.values()):
        phrases.append("no power, so stopped turbines are judged too (--power-column)")
    if layout.signal != "direction":
        phrases.append(f"signal: {layout.signal}")
    return phrases


def _stated_above_header(preamble: list[list[str]]) -> dict[str, str]:
    """The site, turbine and zone in lines such as `Turbine: T1`, or in a logger's first line."""
    stated: dict[str, str] = {}
    for cells in preamble:
        if cells[0] == "TOA5" and len(cells) > 1:
            stated["turbine"] = cells[1]
        elif match := re.fullmatch(r"([^:=,]+)[:=,][ ,]*(.+)", ", ".join(cells)):
            if re.fullmatch("time ?zone", match[1].strip().casefold()):
                stated.setdefault("zone", match[2])
            elif (key := meaning(match[1])) and key.role in ("site", "turbine") and not key.vague:
                stated.setdefault(key.role, match[2])
    return stated


def _check_one_turbine(database: Database, table: FileTable) -> None:
    """Stop where a file without a turbine column seems to hold several turbines."""
    [(rows, repeated, line)] = database.sql("""
        SELECT sum(n), sum(n) FILTER (differ), min(line) FILTER (differ) FROM (
            SELECT count(*) AS n, min(angle_deg) <> max(angle_deg) AS differ, max(line) AS line
            FROM parsed WHERE problem IS NULL GROUP BY site, time_us)""").fetchall()
    if repeated and repeated > rows / 2:
        names = ", ".join(repr(column.name) for column in table.columns[:30])
        raise UserError(
            f"most times occur more than once, with different values (see line {line}), and no "
            f"column is known to name turbines. Give --turbine-column, one of {names}; "
            "or, to keep only the first row of each time, --turbine NAME"
        )

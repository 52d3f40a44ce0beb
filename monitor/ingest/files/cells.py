"""The table `cells`, which holds a file's text, and the view `numbers`, which reads its values."""

from monitor.engine.inputs import EXTRAS
from monitor.ingest.files import values
from monitor.ingest.files.columns import Column, Role
from monitor.ingest.files.database import Database, literal
from monitor.ingest.files.layout import Values
from monitor.ingest.files.settings import FileSettings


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


def parse_values(
    database: Database,
    turbines: Values,
    settings: FileSettings,
    angles: tuple[Role, ...] = ("direction",),
) -> list[str]:
    """Make the view `numbers`: `cells` with its values read. Returns how they are read."""
    roles = [role for role in _roles(turbines) if role != "quality"]
    needed = [role for role in roles if role in ("speed", *angles)]
    mark = settings.decimal or values.find_decimal_mark(database, roles)
    numbers = values.Numbers(mark, settings.missing_values)
    reading = ["decimal commas"] if mark == "comma" else []
    scaled = []
    for role in roles:
        factor, phrase = _scale(role, turbines, settings)
        scaled.append(f"{role}_written * {factor} AS {role}_value")
        reading.append(phrase)

    angle, is_outside = values.angle_sql(needed, settings)
    # SQL for each test, and for what to say of a row that fails it.
    problems = {}
    if None not in turbines:
        problems[" AND ".join(f"{role} IS NULL" for role in roles)] = "'no values for a turbine'"
    if "quality" in _roles(turbines):
        is_good = values.is_among(settings.good_quality, "quality", "TRY_CAST(quality AS DOUBLE)")
        problems[f"quality IS NOT NULL AND NOT {is_good}"] = "'bad quality: ' || quality"
        reading.append(f"quality: column {settings.quality_column!r}")
    for role in needed:
        problems[numbers.is_code(role)] = f"'the {role} is a missing-value code: ' || {role}"
        problems[f"{role}_written IS NULL"] = f"'the {role} is not a number: ' || {role}"
    if is_outside:
        problems[is_outside] = "concat('nacelle or vane out of range: ', nacelle, ' + ', vane)"

    power, bad_power = "NULL", "false"
    if "power" in roles:
        power = f"if({numbers.is_code('power')}, NULL, power_value)"
        bad_power = f"power_written IS NULL AND NOT {numbers.is_code('power')}"
    extras = "".join(
        f"coalesce(if({numbers.is_code(e.key)}, NULL, {e.key}_value), 'NaN'::DOUBLE) AS {e.field}, "
        if e.key in roles
        else f"'NaN'::DOUBLE AS {e.field}, "
        for e in EXTRAS
    )
    database.execute(f"""
        CREATE OR REPLACE VIEW numbers AS
        SELECT *, {extras}{angle} AS angle_deg,
            {"speed_value" if "speed" in roles else 0.0} AS speed_mps,
            coalesce({power}, 'NaN'::DOUBLE) AS power_kw, {bad_power} AS bad_power,
            CASE {" ".join(f"WHEN {test} THEN {text}" for test, text in problems.items())} END
                AS value_problem
        FROM (SELECT *, {", ".join(scaled)} FROM (
            SELECT *, {", ".join(f"{numbers.written(role)} AS {role}_written" for role in roles)}
            FROM cells))""")
    return reading


def _scale(role: Role, turbines: Values, settings: FileSettings) -> tuple[str, str]:
    """SQL for the factor to our own unit, and a phrase that names the columns and their units."""
    columns = {name: own[role] for name, own in turbines.items() if role in own}
    units = {
        name: values.stated_unit(role, column, name, settings) or values.default_unit(role)
        for name, column in columns.items()
    }
    factors = {name: f"'{values.factor(unit)!r}'::DOUBLE" for name, unit in units.items()}
    factor = next(iter(factors.values()))
    if len(set(factors.values())) > 1:
        cases = [f"WHEN {literal(str(name))} THEN {each}" for name, each in factors.items()]
        factor = f"CASE turbine {' '.join(cases)} END"
    first, *others = dict.fromkeys(column.name for column in columns.values())
    more = f" and {len(others)} more" if others else ""
    return (
        factor,
        f"{role}: column {first!r}{more}, in {' or '.join(dict.fromkeys(units.values()))}",
    )


def check_directions(database: Database, turbines: Values, settings: FileSettings) -> None:
    turbine, own = next(iter(turbines.items()))
    if column := own.get("direction"):
        is_stated = bool(values.stated_unit("direction", column, turbine, settings))
        values.check_looks_like_degrees(database, column, is_stated)


def _roles(turbines: Values) -> list[Role]:
    return list(dict.fromkeys(role for own in turbines.values() for role in own))

"""Tables with a row for each tag, as historians export them. The tags stand for columns."""

from monitor.engine.inputs import INPUTS
from monitor.engine.times import HOUR_US
from monitor.errors import UserError
from monitor.ingest.files.cells import is_good_sql
from monitor.ingest.files.choice import Choice
from monitor.ingest.files.columns import Column
from monitor.ingest.files.database import Database, create_lookup
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.values import NAN
from monitor.ingest.vocabulary.angles import ANGLES

MAX_TAGS = 100_000
# How long a value holds, where each tag has times of its own.
HOLD_US = HOUR_US


def tags_as_columns(database: Database, rows: str, keys: dict[str, Column]) -> list[Column]:
    unit = f"mode(tidy({keys['unit'].sql}))" if "unit" in keys else "NULL"
    found = database.sql(f"""
        SELECT tidy({keys["tag"].sql}) AS name, {unit} FROM ({rows}) WHERE name IS NOT NULL
        GROUP BY name ORDER BY min(line), name LIMIT {MAX_TAGS + 1}""").fetchall()
    if len(found) > MAX_TAGS:
        raise UserError(f"more than {MAX_TAGS:,} tags; check --tag-column")
    return [Column(name, "", unit=unit or "") for name, unit in found]


def load_tagged_cells(
    database: Database, rows: str, key_cells: list[str], choice: Choice, settings: FileSettings
) -> None:
    """Make the table `cells`, with a row for each turbine and time."""
    tags = [
        (c.name, role, name) for role in choice.roles for name, c in choice.columns(role).items()
    ]
    create_lookup(database, "tags", dict.fromkeys(["tag", "role", "owner"], "VARCHAR"), tags)
    keys = choice.keys
    quality = f"tidy({keys['quality'].sql})" if "quality" in keys else "NULL::VARCHAR"
    cells = [f"min(value) FILTER (role = '{role}' AND is_good) AS {role}" for role in choice.roles]
    # A time that a tag has twice, as in autumn, is two rows.
    database.execute(f"""
        CREATE OR REPLACE TABLE cells AS
        WITH tagged AS (
            SELECT line, problem, role, tidy({keys["value"].sql}) AS value, {quality} AS flag,
                {", ".join(key_cells)} {", owner AS turbine" if choice.is_wide else ""}
            FROM ({rows}) JOIN tags ON tag = tidy({keys["tag"].sql})
        ), counted AS (
            SELECT *, {is_good_sql("flag", settings)} AS is_good,
                row_number() OVER (PARTITION BY site, turbine, time, role ORDER BY line) AS turn
            FROM tagged
        )
        SELECT min(line) AS line, site, turbine, time, clock, {", ".join(cells)},
            coalesce(min(problem), 'bad quality: ' || min(flag) FILTER (
                NOT is_good AND role IN {("speed", *ANGLES)})) AS row_problem
        FROM counted GROUP BY site, turbine, time, clock, turn""")


def hold_values(database: Database, choice: Choice) -> list[str]:
    """Where tags do not share their times, each angle takes the other tags' last values."""
    inputs = [one for one in INPUTS if one.key in choice.roles]
    # A nacelle's position is logged only when it moves.
    leading = next(r for r in ("direction", "vane", "speed") if r in choice.roles)
    field = next(one.field for one in inputs if one.key == leading)
    other = "nacelle_deg" if leading == "speed" else "speed_mps"
    [(sent, together)] = database.sql(
        f"SELECT count(*), count(nullif({other}, {NAN})) FROM parsed WHERE NOT isnan({field})"
    ).fetchall()
    if 2 * together >= sent:
        return []
    held = ", ".join(
        f"coalesce(last_value(nullif({one.field}, {NAN}) IGNORE NULLS) OVER recent, {NAN}) "
        f"AS {one.field}"
        for one in inputs
        if one.key != leading
    )
    database.execute(f"""
        CREATE OR REPLACE TABLE parsed AS
        SELECT * REPLACE ({held}) FROM parsed
        WINDOW recent AS (PARTITION BY site, turbine ORDER BY time_us
            RANGE BETWEEN {HOLD_US} PRECEDING AND CURRENT ROW)
        QUALIFY problem IS NOT NULL OR NOT isnan({field})""")
    return [
        f"tags have times of their own: each {leading} takes the others' values of the last hour"
    ]

"""A file's zone, and its times in UTC, with the hour that occurs twice when the clocks go back."""

import re
from datetime import UTC, timedelta, timezone, tzinfo

from monitor.engine.times import DAY_US, MINUTE_US, to_datetime
from monitor.errors import UserError
from monitor.ingest.files.columns import Column
from monitor.ingest.files.database import Database, create_lookup
from monitor.ingest.files.tables import Table
from monitor.ingest.vocabulary.zones import parse_zone

# Clocks change on a quarter hour.
_STEP_US = 15 * MINUTE_US
# An offset from UTC, an abbreviation such as EST, or a name such as US/Eastern.
_ZONE_IN_NAME = re.compile(
    r"(UTC|GMT)(\s*[+−-]\s*\d[\d:.]*)?"
    r"|(?<![A-Za-z])([CEW]ES?T|MES?Z|(A[CEKW]|NZ|[ABCEHIJKMP])[SD]T)\b"
    r"|(?<=[(\[])([A-Z][a-z]{3,}|US)(/[A-Z][\w-]+)+(?=[)\]])"
)
_OFFSET = re.compile(
    r"\(?(?:UTC|GMT)?(?P<sign>[+−-]?)(?P<hours>1[0-4]|0?\d)"
    r"(?::?(?P<minutes>[0-5]\d)|(?P<fraction>[.,]\d+))?(?:H|HRS?|HOURS?)?\)?"
)


def find_zone(database: Database, table: Table, columns: list[Column]) -> tzinfo | None:
    """The zone in the name or unit of the time's columns, else the one that the file states."""
    names = " ".join(f"{column.name} ({column.unit})" for column in columns)
    in_name = _ZONE_IN_NAME.search(names.replace("utc", "UTC"))
    if not (text := in_name[0] if in_name else table.stated.zone or _zone_in_rows(database, table)):
        return None
    if match := _OFFSET.fullmatch(text.upper().replace(" ", "")):
        hours = float(match["hours"] + (match["fraction"] or "").replace(",", "."))
        size = timedelta(hours=hours, minutes=int(match["minutes"] or 0))
        return timezone(-size if match["sign"] in ("-", "−") else size) if size else UTC
    try:
        return parse_zone(text)
    except ValueError:
        raise UserError(
            f"it gives the time zone {text!r}, which is not known; name the zone, "
            "as in --timezone Europe/Paris or --timezone +01:00"
        ) from None


def _zone_in_rows(database: Database, table: Table) -> str | None:
    if not (column := table.stated.zone_column):
        return None
    text = f"tidy({column.sql})"
    [(first, last)] = database.sql(
        f"SELECT min({text}), max({text}) FROM ({table.rows_sql()})"
    ).fetchall()
    if first != last:
        raise UserError(
            f"the column {column.name!r} holds several zones, such as {first!r} and {last!r}; name "
            "the one that the times are in, as in --timezone Europe/Paris or --timezone UTC"
        )
    return str(first) if first else None


def _offset_us(zone: tzinfo, local_us: int, fold: int = 0) -> int:
    offset = to_datetime(local_us).replace(tzinfo=zone, fold=fold).utcoffset()
    return (offset or timedelta()) // timedelta(microseconds=1)


def localise(database: Database, zone: tzinfo) -> None:
    """In the table `parsed`, turn `time_us` into UTC on the rows where `is_local` is set."""
    days = database.sql(
        f"SELECT DISTINCT time_us // {DAY_US} * {DAY_US} FROM parsed WHERE is_local"
    ).fetchall()
    # From each start on: the offset when the clock first shows a time, and when it last does.
    spans = []
    for (day_us,) in days:
        changes = _offset_us(zone, day_us) != _offset_us(zone, day_us + DAY_US, fold=1)
        for start_us in range(day_us, day_us + DAY_US, _STEP_US if changes else DAY_US):
            first_us, last_us = _offset_us(zone, start_us), _offset_us(zone, start_us, fold=1)
            spans.append((day_us, start_us if changes else None, first_us, last_us))
    columns = dict.fromkeys(["day_us", "step_us", "first_us", "last_us"], "BIGINT")
    create_lookup(database, "spans", columns, spans)

    database.execute(f"""
        CREATE OR REPLACE VIEW local_rows AS
        SELECT parsed.*, first_us, last_us FROM parsed LEFT JOIN spans
        ON day_us = time_us // {DAY_US} * {DAY_US}
            AND (step_us IS NULL OR step_us = time_us // {_STEP_US} * {_STEP_US})""")
    _find_second_passes(database)
    database.execute("""
        CREATE OR REPLACE TABLE parsed AS
        SELECT * EXCLUDE (first_us, last_us, is_second) REPLACE (
            time_us - CASE WHEN NOT is_local THEN 0 WHEN is_second THEN last_us ELSE first_us END
                AS time_us,
            coalesce(problem, CASE WHEN is_local AND first_us < last_us
                THEN 'a time that the clocks skipped in this zone' END) AS problem)
        FROM local_rows LEFT JOIN passes USING (line, turbine)""")


def _find_second_passes(database: Database) -> None:
    """Tell the two passes through a repeated hour apart by the order of each turbine's rows.

    A time that occurs twice is first one pass, then the other. A time that occurs once belongs
    to the second pass if the clock has stepped back before it.
    """
    database.execute(f"""
        CREATE OR REPLACE TABLE passes AS
        WITH trends AS (
            SELECT site, turbine, if(covar_pop(line, time_us) < 0, -1, 1) AS trend
            FROM parsed WHERE is_local GROUP BY ALL
        ), repeated AS (
            SELECT *, line * trend AS turn, time_us // {DAY_US} AS day
            FROM local_rows JOIN trends USING (site, turbine) WHERE is_local AND first_us > last_us
        ), stepped AS (
            SELECT *, time_us <= lag(time_us) OVER night AS steps_back FROM repeated
            WINDOW night AS (PARTITION BY site, turbine, day ORDER BY turn)
        )
        SELECT line, turbine, if(
            count(*) OVER moment > 1, turn > min(turn) OVER moment, bool_or(steps_back) OVER night
        ) AS is_second
        FROM stepped
        WINDOW night AS (PARTITION BY site, turbine, day ORDER BY turn),
            moment AS (PARTITION BY site, turbine, time_us)""")

"""A file's times as UTC and as starts of intervals, with the hour that occurs twice in autumn."""

import re
from datetime import timedelta, tzinfo

from monitor.engine.times import DAY_US, MINUTE_US, to_datetime
from monitor.errors import UserError
from monitor.ingest.files.columns import Column
from monitor.ingest.files.database import Database, create_lookup
from monitor.ingest.files.tables import Table
from monitor.ingest.vocabulary.columns import says
from monitor.ingest.vocabulary.times import parse_zone

# Clocks change on a quarter hour.
_STEP_US = 15 * MINUTE_US
# An offset from UTC, an abbreviation such as EST, or a name such as US/Eastern.
_ZONE = (
    r"(UTC|GMT(?! Standard))(\s*[+−-]\s*\d([\d:.]*\d)?)?|(?<=[(\[])[+−-]\d\d:?\d\d(?=[)\]])"
    r"|(?<![A-Za-z])([CEW]ES?T|MES?Z|(A[CEKW]|NZ|[ABCEHIJKMP])[SD]T)(?![A-Za-z])"
    r"|(A(frica|merica|sia|tlantic|ustralia)|Europe|Indian|Pacific|Canada|Etc|US)(/[A-Z][\w+-]+)+"
)
_OFFSET = r"(?=(UTC|GMT) ?[+−-])"
_IN_A_SENTENCE = re.compile(
    rf"((?i:time|date|zeit)\D*?((\b(in|is|are|as|zone)|[:=(\[])\W*|{_OFFSET})|^\D*?{_OFFSET})"
    rf"(?P<z>{_ZONE})"
)


def stated_zone(database: Database, table: Table, columns: list[Column]) -> str | None:
    """As written in the name or unit of the time's columns, above the header, or in the rows."""
    names = re.sub(r"utc|gmt|(?<=_)[a-z]{3,4}\b", lambda word: word[0].upper(), _names(columns))
    names = re.sub("(?i)_?plus_?", "+", re.sub("(?i)_?minus_?", "-", names))
    if in_name := re.search(_ZONE, names):
        return in_name[0]
    said = (match["z"] for line in table.stated.lines if (match := _IN_A_SENTENCE.search(line)))
    # Beside a column of local times, a mention of UTC is about something else.
    fitting = (text for text in said if text != "UTC" or not says("local", names))
    return table.stated.zone or next(fitting, None) or _zone_in_rows(database, table)


def is_said_to_be_local(table: Table, columns: list[Column]) -> bool:
    lines = (line for line in table.stated.lines if re.search("(?i)time|date|zeit", line))
    # A word in brackets, as in `Time (Beijing)`, is most likely a place.
    notes = re.findall(r"[(\[]([^()\[\]\d]{3,})[)\]]", " ".join(c.name for c in columns))
    is_placed = any(not says("no_zone", note) for note in notes)
    return is_placed or any(says("local", text) for text in (_names(columns), *lines))


def marks_ends(table: Table, columns: list[Column]) -> bool:
    """Whether the file says that each time is the end of its interval."""
    return says("end", _names(columns)) or any(says("stamps_end", x) for x in table.stated.lines)


def _names(columns: list[Column]) -> str:
    return " ".join(f"{column.name} ({column.unit})" for column in columns)


def shift_to_starts(database: Database) -> str:
    """Move the times in `parsed` back by each turbine's usual step. Returns a phrase on that."""
    database.execute("""
        CREATE OR REPLACE TABLE steps AS SELECT site, turbine, mode(step_us) AS step_us FROM (
            SELECT *, time_us - lag(time_us) OVER (PARTITION BY site, turbine ORDER BY time_us)
                AS step_us
            FROM (SELECT DISTINCT site, turbine, time_us FROM parsed) ORDER BY step_us)
        GROUP BY ALL;
        UPDATE steps SET step_us = (SELECT min(step_us) FROM steps) WHERE step_us IS NULL;
        CREATE OR REPLACE TABLE parsed AS
        SELECT parsed.* REPLACE (time_us - coalesce(step_us, 0) AS time_us)
        FROM parsed JOIN steps USING (site, turbine)""")
    [(step_us,)] = database.sql("SELECT mode(step_us) FROM steps").fetchall()
    moved = f"moved back by {step_us / MINUTE_US:g} min" if step_us else "of unknown length"
    return f"the ends of intervals, {moved}"


def find_zone(database: Database, table: Table, columns: list[Column]) -> tzinfo | None:
    if not (text := stated_zone(database, table, columns)):
        return None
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

"""Local times to UTC, including the hour that occurs twice when the clocks go back."""

from datetime import timedelta, tzinfo

from monitor.engine.times import DAY_US, MINUTE_US, to_datetime
from monitor.ingest.files.database import Database, create_lookup

# Clocks change on a quarter hour.
_STEP_US = 15 * MINUTE_US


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

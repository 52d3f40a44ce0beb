"""The columns that say whose values a row holds, and of when."""

import re
from dataclasses import replace

from monitor.errors import UserError
from monitor.ingest.files.columns import Column, best, flagged, only, quoted, with_role
from monitor.ingest.files.respelling import clock_from_digits, respelled
from monitor.ingest.files.settings import KEY_ROLES, VALUE_ROLES, FileSettings
from monitor.ingest.vocabulary.angles import ANGLES
from monitor.ingest.vocabulary.columns import USUAL, WEAK, meaning, role_in, says, word_kind

_DATE = r"(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
_is_date = re.compile(_DATE).fullmatch
_is_whole_time = re.compile(rf"({_DATE}|\d{{8}})\W{{0,2}}[T_]?\d\d?:\d\d").match
_is_clock = re.compile(r"\d\d?:\d\d").match
_is_count = re.compile(r"\d{5,}([.,]\d*)?([eE]\+?\d+)?").fullmatch
_is_unix_time = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d*)?").fullmatch
_has_offset = re.compile(r"(Z|UTC|:\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?)$").search
_ends_in_a_digit = re.compile(r"\d$").search
# When a row was filed, and not when it was measured.
_is_bookkeeping = re.compile("stmp|stored|receiv|creat|updat|insert|modif|export").search


def find_keys(columns: list[Column], settings: FileSettings) -> dict[str, Column]:
    """Of time, date, site, turbine, tag, value, unit and statistic, those that the table has."""
    given = {r: own for r in KEY_ROLES if (own := flagged(columns, r, settings)) is not None}
    wanted = {settings.column(role) for role in VALUE_ROLES}
    free = [c for c in columns if c.name not in wanted and not any(c in g for g in given.values())]
    found = _tag_columns(free, given)
    free = [column for column in free if not any(column in each for each in found.values())]
    for role in ("site", "turbine"):
        own = found[role] = given.get(role, with_role(free, "keys", role))
        # A name and a number for the same thing: either will do.
        pairs = set(zip(*(column.examples for column in own), strict=True))
        is_sure = len(pairs) > 1 or all(role_in("keys", c.name) == (role, USUAL) for c in own)
        if is_sure and all(len(set(column.examples)) == len(pairs) for column in own):
            found[role] = own[:1]
    # Some makers call a turbine a plant.
    if not (found["turbine"] or settings.turbine or {"site", "turbine"} & given.keys()):
        plants = [column for column in found["site"] if "plant" in column.name.casefold()]
        if plants and plants[0].mostly(_ends_in_a_digit):
            found |= {"site": [], "turbine": plants}
    found["statistic"] = [column for column in free if _names_statistics(column)][:1]

    if not settings.time_format:
        free = list(map(respelled, free))
        given["time"] = list(map(respelled, given.get("time", [])))
    time, date = _time_columns(free, given)
    _refuse_own_times(time, columns)
    keys = {"time": only(time, "time", columns)}
    holds_dates = any(word in keys["time"].name.casefold() for word in ("date", "datum"))
    if "date" in given or not holds_dates:
        found["date"] = [column for column in date if column is not keys["time"]]
    if found.get("date") and not settings.time_format:
        keys["time"] = clock_from_digits(keys["time"])
    return keys | {role: only(own, role, columns) for role, own in found.items() if own}


def times_of_columns(columns: list[Column], settings: FileSettings) -> dict[Column, Column]:
    """Where each tag has a column of times to its left: by value column, that one."""
    filled = [column for column in columns if any(column.examples)]
    times = [c for c in map(respelled, filled) if c.mostly(_is_whole_time) or _is_named_count(c)]
    starts = {column.number: column for column in times}
    is_alike = len({re.sub(r"[\W\d_]", "", column.name) for column in times}) == 1
    if not (is_alike or list(starts) == [column.number for column in filled[::2]]):
        return {}
    owners, latest = {}, None
    for column in filled:
        latest = starts.get(column.number, latest)
        if latest and column.number not in starts:
            # Historians may put the tag's name above its times.
            owners[replace(column, name=column.name or latest.name)] = latest
    wanted = set(map(settings.column, VALUE_ROLES))
    inputs = [column for column in owners if column.meaning or column.name in wanted]
    return owners if len({owners[column] for column in inputs}) > 1 else {}


def _refuse_own_times(times: list[Column], columns: list[Column]) -> None:
    """Times that differ, and that each have inputs beside them, are those inputs' own."""
    numbers = [column.number for column in times if column.number] or [0]
    inputs = [column.number or 0 for column in columns if column.meaning]
    between = [number for number in inputs if min(numbers) < number < max(numbers)]
    if len({column.examples for column in times}) > 1 and 0 < len(between) < len(inputs):
        raise UserError(
            f"its values have different times, in {quoted(times, most=3)}; that is read only where "
            "each value has one column of date and time to its left"
        )


def _is_named_count(column: Column) -> bool:
    name = re.sub(r"\W\d+$", "", column.name)
    return role_in("keys", name) == ("time", USUAL) and column.mostly(_is_count)


def _names_statistics(column: Column) -> bool:
    """Whether its cells say which statistic a row holds: "Avg", "Max" and so on."""
    are_words = all(word_kind(cell) in ("mean", "spread", "statistic") for cell in column.examples)
    return are_words and "mean" in map(word_kind, column.examples)


def _tag_columns(free: list[Column], given: dict[str, list[Column]]) -> dict[str, list[Column]]:
    """The tag, value and unit, if the table has a row for each tag."""
    roles = {column.meaning.role for column in free if column.meaning}
    if "tag" not in given and "value" not in given and roles.intersection(ANGLES):
        return {}
    naming = [c for c in free if any((m := meaning(x)) and m.rank < WEAK for x in set(c.examples))]
    tag = given.get("tag", with_role(naming, "tagged", "tag") or naming)
    if "tag" not in given:
        tag = tag or with_role(free, "tagged", "tag")
    value = given.get("value", with_role([c for c in free if c not in tag], "tagged", "value"))
    for role, own, other in (("tag", tag, "value"), ("value", value, "tag")):
        if given.get(other):
            only(own, role, free)
    if not (tag and value):
        return {}
    # A column for each type of number, of which a row fills one.
    rows = zip(*(column.examples for column in value), strict=True)
    if len(value) > 1 and all(sum(c not in ("", "NULL") for c in row) < 2 for row in rows):
        cells = ", ".join(f"nullif(tidy({column.sql}), 'NULL')" for column in value)
        value = [Column(" or ".join(column.name for column in value), f"coalesce({cells})")]
    # "Unit" may as well name the turbine.
    units = [c for c in with_role(free, "tagged", "unit") if not c.mostly(_ends_in_a_digit)]
    return {"tag": tag, "value": value, "unit": units[:1]}


def _time_columns(
    free: list[Column], given: dict[str, list[Column]]
) -> tuple[list[Column], list[Column]]:
    """The likeliest columns of times, and of dates. Their cells count as much as their names."""
    named = with_role(free, "keys", "time")
    if named and role_in("keys", named[0].name) != ("time", USUAL):
        tests = _is_whole_time, _is_clock, _is_count
        named = [column for column in named if any(map(column.mostly, tests))]
    whole = [column for column in free if column.mostly(_is_whole_time)]
    parts = _clock_parts(free)
    date = given.get("date")
    if date is None:
        date = _joined_date(parts) or with_role(free, "keys", "date")
        date = date or [column for column in free if column.mostly(_is_date)][:1]
    if given.get("time"):
        return given["time"], date

    clocks = [column for column in free if column.mostly(_is_clock)] or _joined_clock(parts)
    if [column for column in whole if column in named]:
        time = [column for column in whole if column in named]
    elif named and (date or not whole or not named[0].mostly(_is_clock)):
        time = named
    else:
        dated = [column for column in whole if column in date]
        time = dated or whole or (clocks if date else []) or date
        date = [] if whole else date
    time = time or [column for column in free if column.mostly(_is_unix_time)]
    time = time or [column for column in free if column.is_index]
    return best(time, _time_fault), date


def _time_fault(column: Column) -> tuple[bool, ...]:
    """Of several times, the best changes from row to row, has a zone, and starts its interval."""
    name = column.name.casefold()
    has_zone = "utc" in name or column.mostly(_has_offset)
    is_constant, is_end = len(set(column.examples)) == 1, says("end", column.name)
    return is_constant, bool(_is_bookkeeping(name)), not has_zone, is_end, says("local", name)


def _clock_parts(columns: list[Column]) -> dict[str, Column]:
    parts: dict[str, Column] = {}
    for column in columns:
        if (found := role_in("clock", column.name)) and column.mostly(re.compile(r"\d").match):
            # In `YY MM DD hh mm`, only the order tells the month from the minute.
            is_minute = found[0] == "month" and "hour" in parts and column.name.casefold() == "mm"
            parts.setdefault("minute" if is_minute else found[0], column)
    return parts


def _whole(column: Column | None) -> str:
    return f"TRY_CAST({column.sql} AS INTEGER)" if column else "0"


def _joined(parts: list[Column | None], sql: str) -> list[Column]:
    return [Column(" ".join(part.name for part in parts if part), f"try({sql})::VARCHAR")]


def _joined_date(parts: dict[str, Column]) -> list[Column]:
    year, month, day, day_of_year = map(parts.get, ("year", "month", "day", "day_of_year"))
    number = _whole(year)
    number = (
        f"{number} + CASE WHEN {number} < 70 THEN 2000 WHEN {number} < 100 THEN 1900 ELSE 0 END"
    )
    if year and month and day:
        return _joined([year, month, day], f"make_date({number}, {_whole(month)}, {_whole(day)})")
    if year and day_of_year:
        first = f"make_date({number}, 1, 1)"
        return _joined([year, day_of_year], f"{first} + ({_whole(day_of_year)} - 1)")
    return []


def _joined_clock(parts: dict[str, Column]) -> list[Column]:
    hour, minute, second = map(parts.get, ("hour", "minute", "second"))
    if not hour:
        return []
    numbers = [_whole(hour), _whole(minute), _whole(second)]
    if not minute and any(re.match(r"\d{3}", cell) for cell in hour.examples):
        numbers[:2] = f"{numbers[0]} // 100", f"{numbers[0]} % 100"
    return _joined([hour, minute, second], f"printf('%02d:%02d:%02d', {', '.join(numbers)})")

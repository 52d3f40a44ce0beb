"""Dates, clocks, counts and zones, as people and programs write them."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]

# A day short of the year 10000, so that every time can be shown in every zone.
END_US = int(datetime(9999, 12, 31, tzinfo=UTC).timestamp()) * 10**6
NS_PER_COUNT = {"unix_s": 10**9, "unix_ms": 10**6, "unix_us": 10**3, "unix_ns": 1}
CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?"
LONGEST_TIME = 64

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(r"(\d{1,4}|[a-z]{3,9})[-/., ]+(\d\d?|[a-z]{3,9})[-/., ]+(\d{1,4})")
_DIGITS_ONLY = re.compile(r"(\d{4})(\d\d)(\d\d)")
_OFFSET = re.compile(
    r"\(?(?:Z|UTC|GMT)?(?:(?P<sign>[+−-]?)(?P<hours>1[0-4]|0?\d)"
    r"(?::?(?P<minutes>[0-5]\d)|(?P<fraction>[.,]\d+))?(?:H|HRS?|HOURS?)?)?\)?"
)
# CST, IST and the like are left out, as each names several zones.
_ABBREVIATIONS = {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2}
_ABBREVIATIONS |= {"EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6}
_ABBREVIATIONS |= {"PST": -8, "PDT": -7, "AEST": 10, "AEDT": 11, "JST": 9}
_DAY = r"\d+[-/.]\w+[-/.]\d+"
# Less common forms, and how each becomes a date followed by a clock. They apply in this order.
RESPELLINGS = {
    # Sat, 23 Jan 2016 12:10
    r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? (.*\d:\d\d)": r"\1",
    # Jan 23 12:10:00 2016
    r"^([A-Za-z]{3} +\d\d?) (\d\d:[\d:]+)( [A-Z]+|) (\d{4})$": r"\1 \4 \2\3",
    # 12:10 23/01/2016
    rf"^(\d\d?:[\d:]+(?: [AP]M)?),? ({_DAY})$": r"\2 \1",
    # 12h10
    rf"^((?:{_DAY} )?\d\d?)h(\d\d)$": r"\1:\2",
    # 23.1.2016 12.10.00, and without seconds
    rf"^({_DAY} \d\d?)\.(\d\d)\.(\d\d)": r"\1:\2:\3",
    rf"^({_DAY} \d\d?)\.(\d\d)$": r"\1:\2",
    # 20160123T121000Z, and without seconds
    r"^([12]\d{7})[T_: -](\d\d)(\d\d)(\d\d)(Z|[+-]\d+|)$": r"\1 \2:\3:\4\5",
    r"^([12]\d{7})[T_: -](\d\d)(\d\d)(Z|[+-]\d+|)$": r"\1 \2:\3\4",
    # An interval counts from its start.
    r"^([^:]*\d:\d\d\S*) (?:-|to) [^:]*\d:\d\d\S*$": r"\1",
    # A zone's name adds nothing to an offset: +01:00[Europe/Paris], +0100 CET
    r"^(.*:\d\d.*[+-]\d\d:?\d\d) ?(?:\[.*\]|\(.*\)|[A-Z]{3,4})$": r"\1",
}


def read_offset(text: str) -> timezone | None:
    """The fixed zone of "UTC", "GMT-3", "+0530", "1.0" and the like."""
    if not (match := text and _OFFSET.fullmatch("".join(text.upper().split()))):
        return None
    hours = float((match["hours"] or "0") + (match["fraction"] or "").replace(",", "."))
    size = timedelta(hours=hours, minutes=int(match["minutes"] or 0))
    return timezone(-size if match["sign"] in ("-", "−") else size) if size else UTC


def parse_zone(name: str) -> tzinfo:
    """The zone for "UTC", "Europe/Paris" or "+01:00". ValueError for anything else."""
    try:
        return read_offset(name) or ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"timezone {name!r} is not known; give a name such as Europe/Paris, or +01:00"
        ) from None


def read_date(text: str, order: DateOrder) -> date | None:
    """The date, or None. The order applies only where the text itself leaves it open.

    >>> str(read_date("05 01 2018", "dmy")), str(read_date("2018/1/5", "dmy"))
    ('2018-01-05', '2018-01-05')
    """
    text = trimmed_date(text)
    if not (match := _DATE.fullmatch(text) or _DIGITS_ONLY.fullmatch(text)):
        return None
    first, second, _ = match.groups()
    if first.isalpha():
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second.isalpha() and order == "mdy":
        order = "dmy"
    parts = dict(zip(order, match.groups(), strict=True))
    try:
        month = _MONTHS.index(parts["m"][:3]) + 1 if parts["m"].isalpha() else int(parts["m"])
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            year += 2000 if year < 70 else 1900
        return date(year, month, int(parts["d"])) if year >= 1000 else None
    except ValueError:
        return None


def trimmed_date(text: str) -> str:
    """Without what parts it from the time of day."""
    return text.casefold().strip(" \t\u00a0\u202f").rstrip("t,_- ")


def is_day_first(text: str) -> bool:
    """05.01.2018 and 05-Jan-18 are written only by those who put the day first."""
    return bool(re.search("[.a-z]", trimmed_date(text)))


def read_ending(text: str) -> tuple[int | None, timezone | None] | None:
    """What follows a clock: the first hour of its half day, and its zone. None if unknown.

    >>> read_ending(" PM"), str(read_ending("-0030")[1]), read_ending(" LT")
    ((12, None), 'UTC-00:30', None)
    """
    words = (f"{_ABBREVIATIONS[w]:+}" if w in _ABBREVIATIONS else w for w in text.upper().split())
    match = re.fullmatch(r"(?:([AP])\.?M\.?)?((?:[^\d].*)?)", "".join(words))
    if not match or (match[2] and not read_offset(match[2])):
        return None
    return {"A": 0, "P": 12}.get(match[1]), read_offset(match[2])


def read_time(text: str) -> datetime:
    """One time by itself, with no others to show the order of its date. ValueError if unclear.

    >>> str(read_time("23.01.2016 1:10 PM CET"))
    '2016-01-23 13:10:00+01:00'
    """
    try:
        return datetime.fromisoformat(text.upper().rstrip())
    except ValueError:
        text = text.strip()[:LONGEST_TIME]
    for pattern, plain in RESPELLINGS.items():
        text = re.sub(pattern, plain, text)
    written, clock, *_, rest = re.split(f"({CLOCK})", text, maxsplit=1)
    day, ending = read_date(written, "dmy"), read_ending(rest)
    if not (day and ending and (day == read_date(written, "mdy") or is_day_first(written))):
        raise ValueError(text)
    (half_day, zone), own = ending, time.fromisoformat(re.sub(r"^(?=\d:)", "0", clock))
    hour = own.hour if half_day is None else own.hour % 12 + half_day
    return datetime.combine(day, own.replace(hour=hour), zone)

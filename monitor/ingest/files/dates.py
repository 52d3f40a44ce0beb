"""Dates as people write them, and whether the day or the month comes first."""

import re
from datetime import date, timedelta

from monitor.errors import UserError
from monitor.ingest.files.settings import DateOrder

ORDER_WORDS: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(r"(\d{1,4}|[a-z]{3,9})[-/., ]+(\d\d?|[a-z]{3,9})[-/., ]+(\d{1,4})")
_DIGITS_ONLY = re.compile(r"(\d{4})(\d\d)(\d\d)")


class AmbiguousDatesError(UserError):
    """The dates fit several orders. Another file of the same export may settle it."""

    def __init__(self, message: str, orders: list[DateOrder]) -> None:
        super().__init__(message)
        self.orders = orders


def read_date(text: str, order: DateOrder) -> date | None:
    """The date, or None. The order applies only where the text itself leaves it open.

    >>> str(read_date("05 01 2018", "dmy")), str(read_date("2018/1/5", "dmy"))
    ('2018-01-05', '2018-01-05')
    """
    text = _trimmed(text)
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


def read_day_number(text: str, first_day: date) -> date | None:
    match = re.fullmatch(r"(\d{1,5})(\.0*)?", _trimmed(text))
    return first_day + timedelta(days=int(match[1]) - 1) if match else None


def find_order(first_lines: dict[str, int]) -> DateOrder | None:
    """The one order that reads all the dates, given with their first lines; None if any will do."""
    readings = {
        order: {text: day for text in first_lines if (day := read_date(text, order))}
        for order in ORDER_WORDS
    }
    if all(reading == readings["dmy"] for reading in readings.values()):
        return None
    readable = [text for text in first_lines if any(text in each for each in readings.values())]
    fitting = [order for order, reading in readings.items() if len(reading) == len(readable)]
    if not fitting:
        examples = [
            f"{text.strip()!r} on line {first_lines[text]} is not {ORDER_WORDS[order]}"
            for order in ("dmy", "mdy")
            for text in [next(text for text in readable if text not in readings[order])]
        ]
        raise UserError(
            f"the dates are in no single order: {' and '.join(examples)}. "
            "Correct them, or give --date-order to skip those that do not fit"
        )
    best = readings[fitting[0]]
    disputed = [text for text in readable if any(readings[o][text] != best[text] for o in fitting)]
    # 05.01.2018 and 05-Jan-18 are written only by those who put the day first.
    if all(fitting[0] == "dmy" and re.search("[.a-z]", _trimmed(text)) for text in disputed):
        return fitting[0]
    text = disputed[0]
    choices = " or ".join(f"--date-order {o} for {readings[o][text]:%d %B %Y}" for o in fitting)
    raise AmbiguousDatesError(
        f"the date {text.strip()!r} on line {first_lines[text]} is ambiguous, and no other date "
        f"shows whether the day or the month comes first. Give {choices}",
        fitting,
    )


def _trimmed(text: str) -> str:
    """Without what parts it from the time of day."""
    return text.casefold().strip(" \t\u00a0\u202f").rstrip("t,_- ")

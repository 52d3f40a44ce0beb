"""Less common ways to write a time, and how each becomes a date followed by a clock."""

import re
from dataclasses import replace

from monitor.ingest.files.columns import Column
from monitor.ingest.files.database import literal

_DATE = r"\d+[-/.]\w+[-/.]\d+"
# Applied in this order, each only to a column of which most cells fit it.
_RESPELLINGS = {
    # Sat, 23 Jan 2016 12:10
    r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? (.*\d:\d\d)": r"\1",
    # Jan 23 12:10:00 2016
    r"^([A-Za-z]{3} +\d\d?) (\d\d:[\d:]+)( [A-Z]+|) (\d{4})$": r"\1 \4 \2\3",
    # 12:10 23/01/2016
    rf"^(\d\d?:[\d:]+(?: [AP]M)?),? ({_DATE})$": r"\2 \1",
    # 12h10
    rf"^((?:{_DATE} )?\d\d?)h(\d\d)$": r"\1:\2",
    # 23.1.2016 12.10.00, and without seconds
    rf"^({_DATE} \d\d?)\.(\d\d)\.(\d\d)": r"\1:\2:\3",
    rf"^({_DATE} \d\d?)\.(\d\d)$": r"\1:\2",
    # 20160123T121000Z, and without seconds
    r"^([12]\d{7})[T_: -](\d\d)(\d\d)(\d\d)(Z|[+-]\d+|)$": r"\1 \2:\3:\4\5",
    r"^([12]\d{7})[T_: -](\d\d)(\d\d)(Z|[+-]\d+|)$": r"\1 \2:\3\4",
    # An interval counts from its start.
    r"^([^:]*\d:\d\d\S*) (?:-|to) [^:]*\d:\d\d\S*$": r"\1",
    # A zone's name adds nothing to an offset: +01:00[Europe/Paris], +0100 CET
    r"^(.*:\d\d.*[+-]\d\d:?\d\d) ?(?:\[.*\]|\(.*\)|[A-Z]{3,4})$": r"\1",
}
_is_number = re.compile(r"-?[\d.,]+").fullmatch
_is_clock_digits = re.compile(r"([01]\d|2[0-4])[0-5]\d([0-5]\d)?").fullmatch


def respelled(column: Column) -> Column:
    # Most columns hold plain numbers, and a table can have thousands.
    if column.mostly(_is_number):
        return column
    for pattern, plain in _RESPELLINGS.items():
        if column.mostly(re.compile(pattern).match):
            sql = f"regexp_replace(tidy({column.sql}), {literal(pattern)}, {literal(plain)})"
            examples = tuple(re.sub(pattern, plain, cell) for cell in column.examples)
            column = replace(column, sql=sql, examples=examples)
    return column


def clock_from_digits(column: Column) -> Column:
    """Beside a date, `930` and `093000` are 09:30. Other columns stay as they are."""
    cells = list(filter(None, column.examples))
    longest = max(map(len, cells), default=0)
    width = 4 if longest <= 4 else 6
    # A spreadsheet's day number has five digits too.
    is_day = longest == 5 and not all(cell.endswith("00") for cell in cells)
    if longest < 3 or is_day or not all(_is_clock_digits(cell.zfill(width)) for cell in cells):
        return column
    digits = f"printf('%0{width}d', TRY_CAST({column.sql} AS INTEGER))"
    return replace(column, sql=rf"rtrim(regexp_replace({digits}, '(\d\d)', '\1:', 'g'), ':')")

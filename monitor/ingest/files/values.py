"""SQL that turns the text in the table `cells` into numbers in the engine's units."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from monitor.errors import UserError
from monitor.ingest.files.columns import Column, flag
from monitor.ingest.files.database import Database, create_lookup, literal
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.stated import Stated
from monitor.ingest.vocabulary.columns import is_towards, word_kind
from monitor.ingest.vocabulary.numbers import LARGE, QUANTITIES, SHOWS_MARK, DecimalMark, read_value
from monitor.ingest.vocabulary.units import (
    UNIT_SETTINGS,
    UNITS,
    own_unit,
    unit_set,
    unit_written_as,
)

NAN = "'NaN'::DOUBLE"
_CELLS_AT_ONCE = 50_000
_SCALED = re.compile(r"(0[.,]0*[1-9]|1/10+|10+'?s?|tens|tenths)\s*(?:of\s+)?(\D.*)", re.IGNORECASE)
_SCALE_WORDS = {"tens": 10.0, "tenths": 0.1}
_UNIT_AT_THE_END = re.compile(r"[ _](m/s|km/h|[A-Za-z]{2,7}|W)$")


class Measure(NamedTuple):
    """A column's unit, and what its numbers must first be multiplied by."""

    unit: str
    scale: float = 1.0
    is_stated: bool = True
    # Whether it is the direction that the wind goes to.
    is_towards: bool = False

    def __str__(self) -> str:
        unit = f"°{self.unit}" if self.unit in ("C", "F") else self.unit
        unit = unit if self.scale == 1 else f"steps of {self.scale:g} {unit}"
        return unit + ", where the wind goes to, so turned by 180°" * self.is_towards


def find_measure(role: str, column: Column, stated: Stated, settings: FileSettings) -> Measure:
    """From the settings, else from what the file says of the column or of all such columns."""
    quantity = QUANTITIES[role]
    written = _written_unit(quantity, column)
    if not written and len(everywhere := stated.units.get(quantity, set())) == 1:
        (written,) = everywhere
    scale, unit = 1.0, unit_written_as(quantity, written)
    if not unit and (match := _SCALED.fullmatch(written)):
        top, _, bottom = match[1].casefold().replace(",", ".").partition("/")
        scale = _SCALE_WORDS.get(top) or float(top.rstrip("'s")) / float(bottom or 1)
        unit = unit_written_as(quantity, match[2])
    if quantity == "temperature" and re.fullmatch("[°º]|deg", written.casefold()):
        written = ""
    unit = unit_set(settings, quantity) or unit
    if written and not unit and (quantity in UNIT_SETTINGS or role not in settings.scale):
        advice = f"--scale {role}=FACTOR"
        if setting := UNIT_SETTINGS.get(quantity, "").replace("_", "-"):
            advice = f"--{setting} ({', '.join(UNITS[quantity])}), with {advice} if need be"
        raise UserError(
            f"the unit {written!r} of {column.name!r} is not known; "
            f"give {advice}, or another {flag(role)}"
        )
    is_turned = role == "direction" and any(map(is_towards, stated.about_direction(column)))
    scale = settings.scale.get(role, scale)
    return Measure(unit or own_unit(quantity), scale, bool(unit), is_turned)


def _written_unit(quantity: str, column: Column) -> str:
    if column.meaning and QUANTITIES[column.meaning.role] == quantity:
        return column.meaning.unit or column.unit
    # A name that only a flag gives its role.
    notes = [note.strip() for note in re.findall(r"[(\[]([^()\[\]]*)[)\]]", column.name)]
    ending = _UNIT_AT_THE_END.search(column.name)
    known = [
        text for text in [*notes, ending[1] if ending else ""] if unit_written_as(quantity, text)
    ]
    unknown = [note for note in notes if note.strip("-") and not _is_label(note)]
    return next(iter(known + unknown), column.unit)


def _is_label(note: str) -> bool:
    return bool(word_kind(note) or re.fullmatch(r"\D*\d+ ?m?", note))


def find_decimal_mark(database: Database, roles: Sequence[str]) -> DecimalMark:
    """Speeds and angles stay below 1,000, so a mark in them is the decimal one."""

    def count(among: Sequence[str], pattern: str) -> str:
        tests = [f"regexp_matches({role}, {literal(pattern)})" for role in among]
        return f"count(*) FILTER ({' OR '.join(tests) or 'false'})"

    small, large = [r for r in roles if r not in LARGE], [r for r in roles if r in LARGE]
    for among, patterns in ((small, (r"\d\.\d", r"\d,\d")), (large, SHOWS_MARK.values())):
        counts = ", ".join(count(among, pattern) for pattern in patterns)
        [(points, commas)] = database.sql(f"SELECT {counts} FROM cells").fetchall()
        if points or commas:
            return "comma" if commas > points else "point"
    for role in large:
        doubtful = rf"SELECT line, {role} FROM cells WHERE {role} ~ '.*\d[.,]\d.*' LIMIT 1"
        for line, text in database.sql(doubtful).fetchall():
            raise UserError(
                f"the mark in {text!r} on line {line} could be for decimals or for thousands; "
                "give --decimal point or --decimal comma"
            )
    return "point"


def plain_sql(role: str, mark: DecimalMark) -> str:
    """SQL for a plain number: NaN if the cell is empty, and NULL if it holds anything else."""
    text = role
    if mark == "comma":
        text = f"translate({role}, ',.', '.!')" if role in LARGE else f"replace({role}, ',', '.')"
    return f"if({role} IS NULL, {NAN}, TRY_CAST({text} AS DOUBLE))"


def read_odd_cells(database: Database, role: str, mark: DecimalMark) -> str:
    """Read each distinct cell that is no plain number, in Python.

    Returns SQL that joins them as `ROLE_number`, or as `ROLE_own` where the cell has a word or a
    unit of its own. It is empty if there are none.
    """
    odd = f"SELECT DISTINCT {role} FROM cells WHERE {plain_sql(role, mark)} IS NULL"
    database.execute(f"CREATE OR REPLACE TABLE odd AS {odd}")
    [(count,)] = database.sql("SELECT count(*) FROM odd").fetchall()
    columns = {f"{role}_text": "VARCHAR", f"{role}_number": "DOUBLE", f"{role}_own": "DOUBLE"}
    for start in range(0, count, _CELLS_AT_ONCE):
        texts = database.sql(f"FROM odd LIMIT {_CELLS_AT_ONCE} OFFSET {start}").fetchall()
        read = [(text, *found) for (text,) in texts if (found := read_value(text, role, mark))]
        rows = [
            (text, None, str(x)) if is_own else (text, str(x), None) for text, x, is_own in read
        ]
        create_lookup(database, f"odd_{role}", columns, rows, appends=start > 0)
    return f"LEFT JOIN odd_{role} ON {role} = {role}_text" if count else ""


def double(number: float) -> str:
    return f"'{number!r}'::DOUBLE"


def is_among(choices: tuple[float | str, ...], text: str, number: str) -> str:
    """SQL that compares a cell with some values: as a number if they are one, else as a word."""
    tests = []
    for choice in choices:
        try:
            value = float(choice)
        except ValueError:
            value = math.nan
        is_word = not math.isfinite(value)
        tests.append(
            f"lower({text}) = {literal(str(choice).lower())}"
            if is_word
            else f"{number} = {value!r}"
        )
    return f"coalesce({' OR '.join(tests) or 'false'}, false)"

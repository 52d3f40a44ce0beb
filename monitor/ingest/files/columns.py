"""A table's column, and finding the one that a flag or a role asks for."""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from monitor.errors import UserError
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.vocabulary.columns import Meaning, compact, meaning, role_in, without_brackets

_MOST_NAMES_SHOWN = 30
# Where the largest of a column's first values lies.
_LARGEST_VALUES = {"speed": (2, 45), "direction": (45, 360)}


class NoDataError(UserError):
    """The file is no table of what was asked for. In a folder or archive, it is left out."""


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    # SQL for its text.
    sql: str
    # Counted from 1. A column that is made of others has none.
    number: int | None = None
    # Its cells in the first rows.
    examples: tuple[str, ...] = ()
    # What the file says of it elsewhere, as in rows below the header.
    unit: str = ""
    description: str = ""

    @cached_property
    def meaning(self) -> Meaning | None:
        return meaning(f"{self.name} {self.description}".strip())

    @property
    def label(self) -> str:
        return self.meaning.label if self.meaning else ""

    @property
    def is_index(self) -> bool:
        """Whether it is a data frame's index that was saved without a name."""
        return self.name == "__index_level_0__" or (self.number, self.name) == (1, "")

    def mostly(self, test: Callable[[str], object]) -> bool:
        """Whether most of its examples pass, of those that are not empty."""
        cells = list(filter(None, self.examples))
        return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def named(columns: list[Column], wanted: str) -> list[Column]:
    """The columns that a setting names: exactly, or else without case, punctuation or unit."""
    short = compact(wanted)
    return (
        [column for column in columns if column.name == wanted.strip()]
        or [column for column in columns if compact(column.name) == short != ""]
        or [column for column in columns if compact(without_brackets(column.name)) == short != ""]
    )


def flagged(columns: list[Column], role: str, settings: FileSettings) -> list[Column] | None:
    """The columns that the role's flag names. None if it is unset or a pattern."""
    name = settings.column(role)
    if not name or "{turbine}" in name:
        return None
    if name.casefold() == "none":
        return []
    if found := named(columns, name) or [each for each in columns if str(each.number) == name]:
        return found
    raise NoDataError(f"no column is named {name!r} ({flag(role)}). {listing(columns)}")


def turbine_in(name: str, pattern: str) -> str | None:
    """The part of a name that stands where the pattern has `{turbine}`.

    >>> turbine_in("Richtung T7 [°]", "richtung {turbine}")
    'T7'
    """
    before, _, after = (re.escape(part) for part in pattern.strip().partition("{turbine}"))
    for text in (without_brackets(name), name):
        if match := re.fullmatch(f"{before}(.+){after}", text, re.IGNORECASE):
            return match[1]
    return None


def best(columns: Iterable[Column], fault: Callable[[Column], Any]) -> list[Column]:
    """Those with the least fault."""
    faults = {column: fault(column) for column in columns}
    least = min(faults.values(), default=None)
    return [column for column, own in faults.items() if own == least]


def with_role(columns: Iterable[Column], section: str, role: str) -> list[Column]:
    """The columns whose whole names suggest a role most clearly."""
    fitting = {c: own for c in columns if (own := role_in(section, c.name)) and own[0] == role}
    return best(fitting, fitting.get)


def only(found: list[Column], role: str, columns: list[Column]) -> Column:
    """The one column of a role. Too few or too many are the user's to settle."""
    if not found:
        likely = [flag(role, c.name or str(c.number)) for c in columns if _could_be(role, c)]
        hint = f". By their values, it could be {' or '.join(likely[:3])}" if likely else ""
        raise NoDataError(
            f"found no {role} column; name it with {flag(role)}. {listing(columns)}{hint}"
        )
    first, *others = found
    if not others:
        return first
    if all(other.name == first.name for other in others):
        raise UserError(
            f"{len(found)} columns are named {first.name!r}; choose one by its number, as in "
            f"{flag(role, str(first.number))}, or give each a name of its own, such as 'T01_{role}'"
        )
    raise UserError(
        f"the {role} column could be {quoted(found, ' or ')}; "
        f"give {' or '.join(flag(role, column.name) for column in found[:3])}"
    )


def _could_be(role: str, column: Column) -> bool:
    """Whether a column of unknown meaning varies over the range of a speed or a direction."""
    if role not in _LARGEST_VALUES or column.meaning or role_in("clock", column.name):
        return False
    cells = [cell for cell in column.examples if re.fullmatch(r"-?\d+([.,]\d+)?", cell)]
    numbers = [float(cell.replace(",", ".")) for cell in cells]
    low, high = _LARGEST_VALUES[role]
    varies = len(set(numbers)) > 3 and numbers != sorted(numbers)
    return varies and min(numbers) >= 0 and low < max(numbers) <= high


def flag(role: str, name: str | None = None) -> str:
    """A column's flag, ready to paste."""
    return f"--{role.replace('_', '-')}-column" + (f" {shlex.quote(name)}" if name else "")


def quoted(columns: list[Column], gap: str = ", ", most: int = _MOST_NAMES_SHOWN) -> str:
    more = len(columns) - most
    names = gap.join(repr(column.name[:60]) for column in columns[:most])
    return names + (f" and {more} more" if more > 0 else "")


def listing(columns: list[Column]) -> str:
    if all(column.name == str(column.number) for column in columns):
        return f"It has no header, so its columns are named 1 to {len(columns)}"
    if len(columns) == 1:
        return (
            f"Its only column is {quoted(columns)}; columns must be separated by commas, "
            "semicolons, tabs, bars or spaces"
        )
    return f"Its columns are {quoted(columns)}"

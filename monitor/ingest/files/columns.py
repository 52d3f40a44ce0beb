"""A table's column, and finding the one that a flag or a role asks for."""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import eq
from typing import Any

from monitor.errors import UserError
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.vocabulary.columns import Meaning, compact, meaning, role_in, without_brackets
from monitor.ingest.vocabulary.names import listed

_MOST_NAMES_SHOWN = 30
_MOST_OPTIONS = 3
# Where the largest of a column's first values lies. Up to 100, it may be a percentage.
_LARGEST_VALUES = {"speed": (2, 45), "direction": (100, 360)}


class NoDataError(UserError):
    """The file is no table of what was asked for. In a folder or archive, it is left out."""


class ImplausibleError(UserError):
    """The values cannot be what their column was taken for."""


class ColumnError(UserError):
    """No column, or several, could have a role. `options` are flags that may settle it."""

    def __init__(self, doubt: str, lead: str, options: list[tuple[str, str]]) -> None:
        self.doubt, self._lead = doubt, lead
        self.offer(options[:_MOST_OPTIONS])

    def offer(self, options: list[tuple[str, str]]) -> None:
        self.options = options
        flags = " or ".join(flag(*option) for option in options)
        self.args = (self.doubt + (flags and self._lead + flags),)


class MissingColumnError(ColumnError, NoDataError):
    pass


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


def only(found: list[Column], role: str, columns: list[Column], or_else: str = "") -> Column:
    """The one column of a role. Too few or too many are the user's to settle."""
    words = role.replace("_", " ")
    if not found:
        raise MissingColumnError(
            f"found no {words} column; name it with {flag(role)}{or_else}. {listing(columns)}",
            ". By their values, it could be ",
            [(own, c.name or str(c.number)) for c in columns if (own := _role_by_values(role, c))],
        )
    first, *others = found
    if not others:
        return first
    if all(other.name == first.name for other in others):
        raise ColumnError(
            f"{len(found)} columns are named {first.name!r}; give each a name of its own, such as "
            f"'T01_{role}'",
            ", or choose one by its number, as in ",
            [(role, str(column.number)) for column in found],
        )
    doubt = f"the {words} column could be {quoted(found, ' or ')}"
    raise ColumnError(doubt, "; give ", [(role, column.name) for column in found])


def _role_by_values(role: str, column: Column) -> str | None:
    """The role, if a column of unknown meaning varies over the range of a speed or a direction."""
    said = column.meaning
    # `Turbine direction` is too vague to be read unasked, but it is an angle.
    is_free = not said or (said.role in (role, "nacelle") and role != "speed" and not said.unlike)
    if role not in _LARGEST_VALUES or not is_free or role_in("clock", column.name):
        return None
    cells = [cell for cell in column.examples if re.fullmatch(r"-?\d+([.,]\d+)?", cell)]
    numbers = [float(cell.replace(",", ".")) for cell in cells]
    low, high = _LARGEST_VALUES[role]
    if len(set(numbers)) < 4 or numbers == sorted(numbers) or min(numbers) < 0:
        return None
    # A nacelle stands still for many rows, which may take turns with other turbines'. A direction
    # does so only if it is coarse.
    same = max(sum(map(eq, numbers, numbers[lag:])) for lag in range(1, len(numbers)))
    holds = 4 * same > len(numbers) and any(number % 2.5 for number in numbers)
    is_nacelle = role == "direction" and (holds or (said and said.role == "nacelle"))
    own = "nacelle" if is_nacelle else role
    return own if low < max(numbers) <= high else None


def flag(role: str, name: str | None = None) -> str:
    """A column's flag, ready to paste."""
    return f"--{role.replace('_', '-')}-column" + (f" {shlex.quote(name)}" if name else "")


def quoted(columns: list[Column], gap: str = ", ", most: int = _MOST_NAMES_SHOWN) -> str:
    return listed([repr(column.name[:60]) for column in columns], most, gap)


def listing(columns: list[Column]) -> str:
    if all(column.name == str(column.number) for column in columns):
        return f"It has no header, so its columns are named 1 to {len(columns)}"
    if len(columns) == 1 and columns[0].number in (1, None):
        return (
            f"Its only column is {quoted(columns)}; columns must be separated by commas, "
            "semicolons, tabs, bars or spaces"
        )
    is_garbled = any(re.search("[\x80-\xff]{3}", column.name) for column in columns)
    return f"Its columns are {quoted(columns)}" + "; if garbled, give --encoding" * is_garbled

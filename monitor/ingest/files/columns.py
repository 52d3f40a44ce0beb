"""What a column's name says: its role, its unit and, in a wide table, its turbine."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from monitor.engine.inputs import INPUTS

Role: TypeAlias = str
ROLES = ("time", "date", "site", "turbine", *(one.key for one in INPUTS), "quality")
ANGLES: tuple[Role, ...] = ("direction", "nacelle", "vane")

# Patterns for names without case, spaces and punctuation: the usual names, then the vague ones,
# which count only where no column has a usual name.
_KEYS: dict[Role, tuple[str, str]] = {
    "time": (
        "(pc)?time(stamp)?|date(and)?time(stamp)?|tmstamp|datum(und)?(uhr)?zeit|zeitstempel"
        "|(uhr)?zeit|dateheure|horodatage|heure|fechahora|hora",
        "ts|t|dt|epoch|timeofday",
    ),
    "date": ("date|datum|fecha", "day"),
    "site": ("(site|(wind)?(farm|park)|plant)(name)?", "(site|(wind)?(farm|park)|plant)id"),
    "turbine": (
        "((wind)?turbine|turb|wtg|wt|wea|anlage|eolienne)(name|id|no|nr|number|code)?",
        "(asset|device|station|unit|sensor|mast)(name|id|no|number)?|name",
    ),
}
_VALUES: dict[Role, tuple[str, str]] = {
    "speed": (
        "(wmet)?horwdspd|windsp(ee)?d|wspeed|wspd|ws|windgeschwindigkeit|vitesse(du)?vent",
        "speed|spd",
    ),
    "direction": (
        "(wmet)?horwddir|(abs(olute)?)?(wind)?dir(ection)?(abs(olute)?)?|wdir|wd|wa|windrichtung"
        "|direction(du)?vent",
        "",
    ),
    "nacelle": (
        "wnacdir|nac(elle)?(pos(ition)?|dir(ection)?|angle|heading)?|ndir|ya"
        "|yaw(pos(ition)?|angle)?|gondelposition",
        "",
    ),
    "vane": (
        "(wmet)?horwddirrel|(wind)?vane(pos(ition)?|angle)?|va|rel(ative)?winddir(ection)?"
        "|winddir(ection)?rel(ative)?",
        "",
    ),
    "power": ("(lv)?activepower|power(output)?|pow|pwr|patv|wturw|(wirk)?leistung|puissance", "p"),
    "temperature": ("(air|amb(ient)?|outdoor)?temp(erature)?|ot|etmp", ""),
}
_MEAN = "avg|ave|average|mean|arith|scalar|vec|vector|(s|d1|du)?wvt|value|10min|hub"
_HEIGHT = r"\d+ ?m"
_UNIT = "ms|mps|kmh|kph|mph|knots|kts?|kn|degrees|deg|radians|rad|kw|mw|w"
_CLOCK = r"(utc|gmt)\d*|local|unix|iso|start|end|ms|s"
_STATISTIC = re.compile(r"(?<![a-z])(min|max|std|sd|sigma|dev|stddev|stdev|gust|qc)(imum)?\b")
_BRACKETS = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_SEPARATORS = re.compile(r"[\s_.:/|,-]+")


class Meaning(NamedTuple):
    role: Role
    vague: bool
    # A unit that is part of the name, as in `speed_mph`.
    unit: str = ""


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    # From a row of units below the header.
    unit_below: str = ""

    @property
    def sql(self) -> str:
        return f"c{self.index}"

    @property
    def number(self) -> str:
        return str(self.index + 1)

    @property
    def is_index(self) -> bool:
        """Whether it is a data frame's index that was saved without a name."""
        return self.name == "__index_level_0__" or (self.index, self.name) == (0, "")

    def unit(self, turbine: str | None = None) -> str:
        """The unit as the file writes it, or an empty string."""
        for groups in _BRACKETS.findall(self.name):
            note = "".join(groups).strip()
            if note != turbine and not re.fullmatch(
                f"({_MEAN}|{_HEIGHT})+|[ -]*", _fold(note).rstrip(".")
            ):
                return note
        found = meaning(self.name) or next(iter(wide_meanings(self.name).values()), None)
        if found:
            unit = found.unit
        else:
            suffix = re.search(f"[ _]({_UNIT}|m/s|km/h)$", self.name.casefold())
            unit = suffix[1] if suffix else ""
        return unit or self.unit_below.strip("-()[] ")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _compact(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def _bare(name: str) -> str:
    return _BRACKETS.sub("", name).strip()


def _is_statistic(text: str) -> bool:
    return bool(_STATISTIC.search(re.sub(r"10 ?min", "", _fold(text)).replace("_", " ")))


def _value_meaning(name: str, extras: str) -> Meaning | None:
    for role, patterns in _VALUES.items():
        tail = f"({_MEAN})*" if role == "power" else f"({extras})*"
        for vague, pattern in enumerate(patterns):
            whole = f"({_MEAN})*({pattern}){tail}(?P<unit>{_UNIT})?{tail}"
            if pattern and (match := re.fullmatch(whole, _compact(name))):
                return Meaning(role, bool(vague), match["unit"] or "")
    return None


@lru_cache(maxsize=4096)
def meaning(name: str) -> Meaning | None:
    """The role that a name suggests in a table with one turbine to a row.

    >>> meaning("WindSpeed_mph"), meaning("Wind speed, Standard deviation (m/s)")
    (Meaning(role='speed', vague=False, unit='mph'), None)
    """
    if len(name) > 100 or _is_statistic(name):
        return None
    for role, patterns in _KEYS.items():
        extras = f"({_CLOCK})*" if role in ("time", "date") else ""
        for vague, pattern in enumerate(patterns):
            if re.fullmatch(f"(utc|local)?({pattern}){extras}", _compact(_bare(name))):
                return Meaning(role, bool(vague))
    return _value_meaning(_bare(name), rf"{_MEAN}|\dm?")


@lru_cache(maxsize=4096)
def wide_meanings(name: str) -> dict[str, Meaning]:
    """The turbine and role that a name suggests in a wide table, as a dict of one or none.

    >>> list(wide_meanings("WTG 01 Wind direction (°)")), list(wide_meanings("wd_000"))
    (['WTG 01'], ['000'])
    """
    if len(name) > 200 or _is_statistic(name):
        return {}
    bare = _bare(name)
    cuts = [(bare[: gap.start()], bare[gap.end() :]) for gap in _SEPARATORS.finditer(bare)]
    # The shortest turbine name wins: `T1_nacelle_dir` is no direction of "T1_nacelle".
    for turbine, rest in sorted(cuts + [cut[::-1] for cut in cuts], key=lambda cut: len(cut[0])):
        found = _value_meaning(rest, _MEAN)
        if found and not re.fullmatch(f"({_MEAN}|{_UNIT}|wind)*", _compact(turbine)):
            return {turbine: found}
    return {}


def named(columns: list[Column], wanted: str) -> list[Column]:
    """The columns that a setting names: exactly, or else without case, punctuation or unit."""
    return (
        [column for column in columns if column.name == wanted.strip()]
        or [column for column in columns if _compact(column.name) == _compact(wanted) != ""]
        or [column for column in columns if _compact(_bare(column.name)) == _compact(wanted) != ""]
    )


def turbine_in(name: str, pattern: str) -> str | None:
    """The part of a name that stands where the pattern has `{turbine}`.

    >>> turbine_in("Richtung T7 [°]", "richtung {turbine}")
    'T7'
    """
    before, _, after = (re.escape(part) for part in pattern.strip().partition("{turbine}"))
    for text in (_bare(name), name):
        if match := re.fullmatch(f"{before}(.+){after}", text, re.IGNORECASE):
            return match[1]
    return None

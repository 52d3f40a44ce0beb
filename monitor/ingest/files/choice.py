"""Which columns hold whose values: those that the settings name, else the only likely ones.

A *long* table has one set of value columns. A *wide* one has a set for each label in the columns'
names. On a mast, a vane whose label has no cup of its own takes the cup that is nearest in height.
"""

import re
from dataclasses import dataclass, field
from typing import TypeAlias

from monitor.engine.inputs import EXTRAS
from monitor.ingest.files.columns import (
    Column,
    NoDataError,
    best,
    flag,
    flagged,
    listing,
    named,
    only,
    turbine_in,
)
from monitor.ingest.files.header import RolesOf
from monitor.ingest.files.settings import KEY_ROLES, VALUE_ROLES, FileSettings
from monitor.ingest.vocabulary.angles import ANGLES, main_angle
from monitor.ingest.vocabulary.columns import (
    USUAL,
    WEAK,
    Meaning,
    height_in,
    meaning,
    role_in,
    unlike_an_input,
)

# By role.
Candidates: TypeAlias = dict[str, list[Column]]
# Several columns could be these without stopping the reader; then none is read.
_DISPENSABLE = [one.key for one in EXTRAS]


@dataclass(frozen=True)
class Sensors:
    """One turbine's columns by role, and the roles that add up to its main angle."""

    columns: dict[str, Column]
    parts: tuple[str, ...]


@dataclass(frozen=True)
class Choice:
    keys: dict[str, Column]
    # By turbine. A long table has one entry, under None.
    turbines: dict[str | None, Sensors]
    is_mast: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def is_wide(self) -> bool:
        return None not in self.turbines

    @property
    def roles(self) -> list[str]:
        used = {role for own in self.turbines.values() for role in own.columns}
        return [role for role in VALUE_ROLES if role in used]

    def columns(self, role: str) -> dict[str | None, Column]:
        return {
            name: own.columns[role] for name, own in self.turbines.items() if role in own.columns
        }


def roles_in_history(settings: FileSettings) -> RolesOf:
    wanted = {r: name for r in (*KEY_ROLES, *VALUE_ROLES) if (name := settings.column(r))}

    def roles_of(names: list[str]) -> set[str]:
        roles = set()
        for name in set(names):
            if found := role_in("keys", name) or role_in("tagged", name) or role_in("clock", name):
                roles.add(found[0])
            elif (own := meaning(name)) and own.rank < WEAK:
                roles.add(own.role)
        columns = [Column(name, "") for name in names] if wanted else []
        for role, text in wanted.items():
            if any(turbine_in(n, text) for n in names) if "{" in text else named(columns, text):
                roles.add(role)
        return roles

    return roles_of


def choose(columns: list[Column], keys: dict[str, Column], settings: FileSettings) -> Choice:
    """`columns` are those of the table, or its tags."""
    given = _given(columns, keys, settings)
    labelled = _by_label(columns, keys, given, settings)
    plain = candidates(columns, keys, settings)
    patterns = [role for role in VALUE_ROLES if "{turbine}" in (settings.column(role) or "")]
    heights = _heights(labelled)
    complete = [own for own in labelled.values() if _is_complete(own)]
    has_long = _is_complete({r: [c for c in plain[r] if _is_plain(c)] for r in ("speed", *ANGLES)})
    has_bare = _is_complete({r: [c for c in plain[r] if not _label(c)] for r in ("speed", *ANGLES)})
    vanes = [label for label in heights if labelled[label]["direction"]]
    cups = [label for label in heights if labelled[label]["speed"]]
    is_mast = (
        bool(vanes) and not has_bare and (len(vanes) > 1 or len({heights[c] for c in cups}) > 1)
    )
    if "turbine" in keys:
        # Beside a mast's heights, such a column names the mast.
        is_wide = is_mast = is_mast and len(vanes) > 1 and "site" not in keys
    else:
        is_wide = is_mast or len(complete) > has_long
    if not patterns and (not is_wide or any(map(given.get, ANGLES))):
        return Choice(keys, {None: _long(plain, columns, settings)})

    if is_mast and "turbine" in keys:
        keys = {"site": keys["turbine"]} | keys
    keys = {role: column for role, column in keys.items() if role != "turbine"}
    choice = Choice(keys, {}, is_mast)
    _add_turbines(choice, labelled, heights, plain, columns, settings)
    for role in patterns:
        if not choice.columns(role):
            raise NoDataError(
                f"no turbine has a column that fits {flag(role, settings.column(role))}, beside "
                f"a speed and an angle of the same name. {listing(columns)}"
            )
    if not choice.turbines:
        return Choice(keys, {None: _long(plain, columns, settings)})
    return choice


def candidates(
    columns: list[Column], keys: dict[str, Column], settings: FileSettings
) -> Candidates:
    """For each role, the columns that could have it in a long table."""
    given = _given(columns, keys, settings)
    guesses = _guesses(columns, keys, given)
    found = {}
    for role in VALUE_ROLES:
        fitting = [c for c, own in guesses.items() if own.role == role and _may_stand_alone(own)]
        found[role] = given.get(role, best(fitting, lambda c: (bool(_label(c)), *_fault(c))))
    # What shares the label of the one angle, such as its σ, belongs to it.
    for label in {_label(own[0]) for role in ANGLES if len(own := found[role]) == 1} - {""}:
        for role in set(VALUE_ROLES) - set(given):
            same = [c for c, own in guesses.items() if (own.role, own.label) == (role, label)]
            if same and all(map(_label, found[role])) and role not in ("speed", *ANGLES):
                found[role] = best(same, _fault)
    return found


def _given(columns: list[Column], keys: dict[str, Column], settings: FileSettings) -> Candidates:
    roles = [role for role in VALUE_ROLES if role not in keys]
    return {role: own for role in roles if (own := flagged(columns, role, settings)) is not None}


def _guesses(
    columns: list[Column], keys: dict[str, Column], given: Candidates
) -> dict[Column, Meaning]:
    taken = {*keys.values(), *(column for own in given.values() for column in own)}
    return {c: c.meaning for c in columns if c not in taken and c.meaning and not c.meaning.unlike}


def _may_stand_alone(own: Meaning) -> bool:
    """Whether a name is clear with the label that it has: not so `Gearbox speed` or `P2m`."""
    if own.role == "power":
        return not own.label
    if own.height_m is not None or not own.label:
        return True
    if own.role in ("speed", "direction") and own.rank == USUAL:
        return (
            own.is_plain
            or bool(re.search(r"\d|(?i:vane|mast|sonic)", own.label))
            or own.role == "speed"
        )
    return own.is_plain and own.rank < WEAK


def _label(column: Column) -> str:
    return column.meaning.label if column.meaning else ""


def _is_plain(column: Column) -> bool:
    return not column.meaning or column.meaning.is_plain


def _fault(column: Column) -> tuple[int, bool]:
    own = column.meaning
    return (own.rank, own.is_vector == (own.role == "speed")) if own else (USUAL, False)


def _is_complete(own: Candidates) -> bool:
    return bool(own["speed"] and any(own[role] for role in ANGLES))


def _by_label(
    columns: list[Column], keys: dict[str, Column], given: Candidates, settings: FileSettings
) -> dict[str, Candidates]:
    labelled: dict[str, Candidates] = {}
    guesses = _guesses(columns, keys, given)
    patterns = {r: name for r in VALUE_ROLES if "{turbine}" in (name := settings.column(r) or "")}
    for column in columns:
        matches = [
            (label, role)
            for role, pattern in patterns.items()
            if (label := turbine_in(column.name, pattern)) and not unlike_an_input(label)
        ]
        if not matches and (own := guesses.get(column)) and not settings.column(own.role):
            matches = [(own.label, own.role)] if own.label else []
        for label, role in matches:
            labelled.setdefault(label, {each: [] for each in VALUE_ROLES})[role].append(column)
    # A plain name in a flag is one column for all turbines, such as a mast's wind speed.
    return {
        label: {role: best(found, _fault) for role, found in own.items()} | given
        for label, own in labelled.items()
    }


def _heights(labelled: dict[str, Candidates]) -> dict[str, float]:
    """By label. Where no vane shares its label with a cup, as in `Top60`, a number is a height."""
    has_pairs = any(map(_is_complete, labelled.values()))
    heights = {}
    for label in labelled:
        number = re.fullmatch(r"([1-9]\d\d?)\D{0,3}" if has_pairs else r"\D*([1-9]\d\d?)\D*", label)
        if (height_m := height_in(label)) is not None:
            heights[label] = height_m
        elif number and not (has_pairs and _counts_turbines(labelled)):
            heights[label] = float(number[1])
    return heights


def _counts_turbines(labelled: dict[str, Candidates]) -> bool:
    return "1" in labelled or "01" in labelled or all(map(_is_complete, labelled.values()))


def _height(column: Column) -> float | None:
    number = re.fullmatch(r"\D*([1-9]\d\d?)\D*", _label(column))
    return height_in(_label(column)) or (float(number[1]) if number else None)


def _nearest(found: list[Column], height_m: float | None) -> list[Column]:
    """Those at the nearest height, if all have one."""
    heights = {column: own for column in found if (own := _height(column)) is not None}
    if height_m is None or not found or len(heights) < len(found):
        return found
    nearest_m = min(heights.values(), key=lambda own: abs(own - height_m))
    return [column for column in found if heights[column] == nearest_m]


def _long(found: Candidates, columns: list[Column], settings: FileSettings) -> Sensors:
    if not found["direction"] and not settings.column("direction"):
        # Do not fall back on a poorer signal where there are several columns like "Direction A".
        alike = [c for c in columns if (m := c.meaning) and m.role == "direction" and not m.unlike]
        found = found | {"direction": alike if len(alike) > 1 and not found["vane"] else []}
    angle = next((own[0] for role in ANGLES if (own := found[role])), None)
    height_m = _height(angle) if angle else None
    found = found | {role: _nearest(found[role], height_m) for role in ("speed", "temperature")}
    cups = found["speed"]
    labels = {_label(cup) for cup in cups}
    are_numbered = len(labels) == len(cups) == 2 and all(re.search(r"\d", x) for x in labels)
    if are_numbered and (height_in(_label(cups[0])) == height_in(_label(cups[1]))):
        found |= {"speed": cups[:1], "spare_speed": found["spare_speed"] or cups[1:]}
    return _sensors(found, _parts(found, settings) or ("direction",), columns)


def _parts(found: Candidates, settings: FileSettings) -> tuple[str, ...]:
    if settings.signal:
        return tuple(settings.signal.split("+"))
    available = [role for role in ANGLES if found[role]]
    return main_angle([role for role in available if settings.column(role)] or available)[1]


def _sensors(found: Candidates, parts: tuple[str, ...], columns: list[Column]) -> Sensors:
    chosen = {role: only(found[role], role, columns) for role in ("speed", *parts)}
    for role in VALUE_ROLES:
        # A sample has room for a direction only as its main angle.
        if role in chosen or role == "direction" or not found[role]:
            continue
        if role not in _DISPENSABLE or (
            len(found[role]) == 1 and found[role][0] not in chosen.values()
        ):
            chosen[role] = only(found[role], role, columns)
    return Sensors(chosen, parts)


def _add_turbines(
    choice: Choice,
    labelled: dict[str, Candidates],
    heights: dict[str, float],
    plain: Candidates,
    columns: list[Column],
    settings: FileSettings,
) -> None:
    cups = {cup: heights[label] for label in heights for cup in labelled[label]["speed"]}
    # Beside clear names, one such as `v_10m` is something else.
    cups = {cup: cups[cup] for cup in best(cups, lambda cup: _fault(cup)[0] == WEAK)}
    paired = {cup for own in labelled.values() if _is_complete(own) for cup in own["speed"]}
    free = [cup for cup in cups if cup not in paired]
    found: dict[str, Candidates] = {}
    for label, own in labelled.items():
        if not (parts := _parts(own, settings)) or not all(own[role] for role in parts):
            continue
        if not own["speed"] and label in heights:
            near = best(cups, lambda cup: (abs(cups[cup] - heights[label]), cup not in free))  # noqa: B023
            own = own | {"speed": near[:1] or plain["speed"]}
            free = [cup for cup in free if cup not in own["speed"]]
            label = label if settings.column(parts[0]) else own[parts[0]][0].name
        if own["speed"]:
            found[label] = own
        else:
            choice.notes.append(f"{label!r} is left out: it has no speed column")

    for name, own in found.items():
        height_m = cups.get(own["speed"][0])
        spares = [cup for cup in free if cups[cup] == height_m][: not own["spare_speed"]]
        free = [cup for cup in free if cup not in spares]
        shared = [c for c in plain["temperature"] if not _label(c) or height_in(_label(c))]
        own = own | {"spare_speed": own["spare_speed"] or spares}
        own["temperature"] = own["temperature"] or _nearest(shared, height_m)[:1]
        choice.turbines[name] = _sensors(own, _parts(own, settings), columns)
    for cup in free if found and choice.is_mast else []:
        air = _nearest([c for c in plain["temperature"] if height_in(_label(c))], cups[cup])
        choice.turbines[cup.name] = Sensors(
            {"speed": cup} | ({"temperature": air[0]} if air else {}), ()
        )

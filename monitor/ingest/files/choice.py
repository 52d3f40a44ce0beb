"""Which columns hold whose values.

A *long* table has one set of value columns. A *wide* one has a set for each label in its columns'
names. A mast is a wide table whose labels are heights.
"""

import re
from dataclasses import dataclass, field

from monitor.engine.inputs import EXTRAS
from monitor.ingest.files.candidates import ByRole, Candidates, is_complete
from monitor.ingest.files.columns import Column, NoDataError, best, flag, listing, only, quoted
from monitor.ingest.files.masts import Mast
from monitor.ingest.files.settings import VALUE_ROLES, FileSettings
from monitor.ingest.vocabulary.angles import ANGLES, main_angle
from monitor.ingest.vocabulary.columns import VAGUE, role_in, says

# Where several columns could be one of these, the reader goes on, and lists them as not read.
_DISPENSABLE = [one.key for one in EXTRAS]
_OTHER_ANGLES = (
    " if it is the wind's own, with --nacelle-column if it is where the nacelle points, or with "
    "--vane-column if it is the angle between them"
)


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
    # False for a reference or a sample of directions, which has no nacelle and no vane.
    is_history: bool = True

    @property
    def is_wide(self) -> bool:
        return None not in self.turbines

    @property
    def levels(self) -> Column | None:
        """The column that tells a long table's sensors apart, if it says that they are a mast's."""
        column = self.keys.get("turbine")
        if not column or "power" in self.roles:
            return None
        # A hub height, which is the usual name in a layout, is a turbine's.
        is_height = role_in("places", column.name) == ("height", VAGUE)
        return column if is_height or says("no_wake", column.name) else None

    @property
    def roles(self) -> list[str]:
        used = {role for own in self.turbines.values() for role in own.columns}
        return [role for role in VALUE_ROLES if role in used]

    def columns(self, role: str) -> dict[str | None, Column]:
        return {
            name: own.columns[role] for name, own in self.turbines.items() if role in own.columns
        }

    def quoted(self, role: str) -> str:
        return quoted(list(dict.fromkeys(self.columns(role).values())), most=1)


def choose(columns: list[Column], keys: dict[str, Column], settings: FileSettings) -> Choice:
    """`columns` are those of the table, or its tags."""
    found = Candidates(columns, keys, settings)
    mast = Mast(found)
    plain = {
        r: [c for c in own if c.meaning and c.meaning.is_plain] for r, own in found.long.items()
    }
    bare = {role: [column for column in own if not column.label] for role, own in plain.items()}
    is_mast = mast.has_levels and not is_complete(bare)
    if "turbine" in keys:
        # Beside a mast's heights, such a column names the mast.
        is_wide = is_mast = is_mast and len(mast.vanes) > 1 and "site" not in keys
    else:
        is_wide = is_mast or sum(map(is_complete, found.by_label.values())) > is_complete(plain)
    if found.patterns or (is_wide and not any(map(found.given.get, ANGLES))):
        own_keys = {role: column for role, column in keys.items() if role != "turbine"}
        if is_mast and "turbine" in keys:
            own_keys["site"] = keys["turbine"]
        choice = _wide(found, mast, own_keys, is_mast)
        if choice.turbines:
            return choice
    return Choice(keys, {None: _long(found, mast)})


def _long(candidates: Candidates, mast: Mast) -> Sensors:
    found, settings = dict(candidates.long), candidates.settings
    alike = [column for column, own in candidates.guesses.items() if own.role == "direction"]
    if len(alike) > 1 and not (found["direction"] or settings.column("direction")):
        # Do not fall back on a poorer signal where there are several columns like "Direction A".
        found["direction"] = alike
    for vane in found["direction"][:1]:
        found |= {role: mast.nearest(found[role], vane) for role in ("speed", "temperature")}
    match found["speed"]:
        case [cup, spare] if (
            cup.label != spare.label
            and all(re.search(r"\d", each.label) for each in (cup, spare))
            and mast.heights.get(cup) == mast.heights.get(spare)
        ):
            found |= {"speed": [cup], "spare_speed": found["spare_speed"] or [spare]}
    return _sensors(found, _parts(found, settings) or ("direction",), candidates.columns)


def _wide(candidates: Candidates, mast: Mast, keys: dict[str, Column], is_mast: bool) -> Choice:
    settings, choice = candidates.settings, Choice(keys, {}, is_mast)
    turbines: dict[str, ByRole] = {}
    for name, own in candidates.by_label.items():
        parts = _parts(own, settings)
        if not (parts and all(own[role] for role in parts)):
            continue
        if not own["speed"] and (vane := own[parts[0]][0]) in mast.heights:
            own = own | {"speed": mast.take_cup(vane) or candidates.long["speed"]}
            name = name if parts[0] in candidates.patterns else vane.name
        if own["speed"]:
            turbines[name] = own
        else:
            choice.notes.append(f"{name!r} is left out: it has no speed column")
    for own in turbines.values():
        # Columns without a label belong to a turbine that is the only one.
        for role in ("power", "nacelle", "vane") if len(turbines) == 1 else ():
            own[role] = own[role] or [c for c in candidates.long[role] if not c.label]
        own["spare_speed"] = own["spare_speed"] or mast.take_spare(own["speed"][0])
    for cup in mast.free_cups if is_mast and turbines else []:
        turbines[cup.name] = {role: [] for role in VALUE_ROLES} | {"speed": [cup]}

    # The air is the same for all.
    air = [c for c in candidates.alone("temperature") if not c.label or c in mast.heights]
    air = [] if settings.column("temperature") else best(air, lambda c: c not in mast.heights)
    for name, own in turbines.items():
        own["temperature"] = own["temperature"] or mast.nearest(air, own["speed"][0])[:1]
        parts = _parts(own, settings) if is_complete(own) else ()
        choice.turbines[name] = _sensors(own, parts, candidates.columns)
    for role, pattern in candidates.patterns.items():
        if not choice.columns(role):
            raise NoDataError(
                f"no turbine has a column that fits {flag(role, pattern)}; a turbine needs a speed "
                f"and an angle under one name. {listing(candidates.columns)}"
            )
    return choice


def _parts(found: ByRole, settings: FileSettings) -> tuple[str, ...]:
    if settings.signal:
        return tuple(settings.signal.split("+"))
    available = [role for role in ANGLES if found[role]]
    return main_angle([role for role in available if settings.column(role)] or available)[1]


def _sensors(found: ByRole, parts: tuple[str, ...], columns: list[Column]) -> Sensors:
    # What is missing comes first, since then no choice among the rest would help.
    needed = sorted(("speed", *parts), key=lambda role: bool(found[role]))
    chosen = {r: only(found[r], r, columns, _OTHER_ANGLES * (r == "direction")) for r in needed}
    chosen = {role: chosen[role] for role in ("speed", *parts)}
    for role, own in found.items():
        # A sample has room for a direction only as its main angle.
        is_free = (
            role not in chosen and role != "direction" and own and own[0] not in chosen.values()
        )
        # The blades turn together, so the first stands for all.
        own = own[:1] if role == "pitch" else own
        if is_free and (len(own) == 1 or role not in _DISPENSABLE):
            chosen[role] = only(own, role, columns)
    return Sensors(chosen, parts)

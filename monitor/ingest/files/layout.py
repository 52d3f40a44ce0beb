"""Which columns of a table to read: those that the settings name, else the only likely ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from monitor.engine.inputs import EXTRAS
from monitor.errors import UserError
from monitor.ingest.files.columns import (
    ANGLES,
    ROLES,
    Column,
    Role,
    meaning,
    named,
    turbine_in,
    wide_meanings,
)
from monitor.ingest.files.settings import FileSettings, SignalName

# The angles that make up each signal, best signal first.
SIGNAL_ANGLES: dict[SignalName, tuple[Role, ...]] = {
    "direction": ("direction",),
    "nacelle+vane": ("nacelle", "vane"),
    "nacelle": ("nacelle",),
    "vane": ("vane",),
}
_VALUE_ROLES: tuple[Role, ...] = ("speed", *ANGLES, "power", "quality")
_MOST_NAMES_SHOWN = 30

Candidates = dict[Role, list[Column]]
# The value columns of each turbine in a wide table. A long table has one entry, under None.
Values = dict[str | None, dict[Role, Column]]


@dataclass(frozen=True)
class Layout:
    # Of time, date, site and turbine, those that the table has.
    keys: dict[Role, Column]
    signal: SignalName
    values: Values
    notes: list[str] = field(default_factory=list)

    @property
    def is_wide(self) -> bool:
        return None not in self.values


def find_layout(columns: list[Column], settings: FileSettings) -> Layout:
    found = candidates(columns, settings)
    if not found["time"]:
        found["time"], found["date"] = found["date"] or [c for c in columns if c.is_index], []
    keys = choose(found, ["time"], ["site", "turbine"], columns)
    if settings.date_column or not _holds_dates(keys["time"]):
        keys |= choose(found, [], ["date"], columns)

    wide = _wide_candidates(columns, settings, found)
    complete = [each for each in wide.values() if each["speed"] and any(map(each.get, ANGLES))]
    has_long = bool(found["speed"] and any(map(found.get, ANGLES)))
    named_long = any(_is_long_name(settings, role) for role in ANGLES)
    has_pattern = any(_pattern(settings, role) for role in _VALUE_ROLES)
    looks_wide = "turbine" not in keys and not named_long and len(complete) > has_long
    if not (has_pattern or looks_wide):
        # Do not fall back on a poorer signal where there are several columns like "Direction A".
        like_directions = [column for each in wide.values() for column in each["direction"]]
        if not found["direction"] and len(like_directions) > 1:
            found["direction"] = like_directions
        signal = _signal(found, settings)
        required: list[Role] = ["speed", *SIGNAL_ANGLES[signal]]
        own = choose(found, required, ["power", "quality"], columns)
        own |= {e.key: found[e.key][0] for e in EXTRAS if len(found[e.key]) == 1}
        return Layout(keys, signal, {None: own})

    keys.pop("turbine", None)
    signal = _signal({r: [c for each in complete for c in each[r]] for r in ANGLES}, settings)
    required = ["speed", *SIGNAL_ANGLES[signal]]
    values: Values = {}
    notes = []
    for turbine, each in wide.items():
        if not (lacking := [role for role in required if not each[role]]):
            values[turbine] = choose(each, required, ["power", "quality"], columns)
        elif any(each[role] for role in SIGNAL_ANGLES[signal]):
            notes.append(f"{turbine!r} is left out: it has no {lacking[0]} column")
    if not values:
        flags = " and ".join(f"--{role}-column" for role in required)
        raise UserError(
            f"no turbine has a column for each of {' and '.join(required)}. Give {flags} "
            f"as patterns such as '{{turbine}}_speed'. {_listing(columns)}"
        )
    return Layout(keys, signal, values, notes)


def candidates(columns: list[Column], settings: FileSettings) -> Candidates:
    """For each role, the columns that could have it in a long table."""
    found: Candidates = {}
    for role in ROLES:
        name = _setting(settings, role)
        if name and name.casefold() == "none":
            found[role] = []
        elif name and _is_long_name(settings, role):
            found[role] = named(columns, name) or [c for c in columns if c.number == name]
            if not found[role]:
                raise UserError(
                    f"no column is named {name!r} (--{role}-column). {_listing(columns)}"
                )
    taken = {column for chosen in found.values() for column in chosen}
    guesses = [(c, each) for c in columns if c not in taken and (each := meaning(c.name))]
    for role in ROLES:
        fitting = [(column, each.vague) for column, each in guesses if each.role == role]
        found.setdefault(role, _clearest(fitting))
    return found


def choose(
    found: Candidates, required: Iterable[Role], optional: Iterable[Role], columns: list[Column]
) -> dict[Role, Column]:
    """The one column of each role. Too few or too many are the user's to settle."""
    required = list(required)
    chosen = {}
    for role in [*required, *optional]:
        match found[role]:
            case [column]:
                chosen[role] = column
            case [] if role in required:
                raise UserError(
                    f"found no {role} column; name it with --{role}-column. {_listing(columns)}"
                )
            case [first, *others] if all(other.name == first.name for other in others):
                raise UserError(
                    f"{len(others) + 1} columns are named {first.name!r}; give each a name of its "
                    f"own, such as 'T01_{role}' for a turbine's column"
                )
            case [_, *_] as several:
                names = " or ".join(repr(column.name) for column in several[:_MOST_NAMES_SHOWN])
                advice = f"choose with --{role}-column"
                if role in ANGLES:
                    advice += ", or read them all with a pattern such as '{turbine}_dir'"
                raise UserError(f"the {role} column could be {names}; {advice}")
    return chosen


def _setting(settings: FileSettings, role: Role) -> str | None:
    name: str | None = getattr(settings, f"{role}_column")
    # With --signal vane, --direction-column can only mean the vane's column.
    return name or (settings.direction_column if role == settings.signal else None)


def _pattern(settings: FileSettings, role: Role) -> str | None:
    name = _setting(settings, role)
    return name if name and "{turbine}" in name else None


def _is_long_name(settings: FileSettings, role: Role) -> bool:
    name = _setting(settings, role)
    return bool(name) and str(name).casefold() != "none" and not _pattern(settings, role)


def _holds_dates(time: Column) -> bool:
    return any(word in time.name.casefold() for word in ("date", "datum"))


def _clearest(fitting: list[tuple[Column, bool]]) -> list[Column]:
    return [column for column, vague in fitting if not vague] or [column for column, _ in fitting]


def _wide_candidates(
    columns: list[Column], settings: FileSettings, shared: Candidates
) -> dict[str, Candidates]:
    fitting: dict[str, list[tuple[Role, Column, bool]]] = {}
    for column in columns:
        matches = [
            (turbine, role, False)
            for role in _VALUE_ROLES
            if (pattern := _pattern(settings, role))
            and (turbine := turbine_in(column.name, pattern))
        ]
        guesses = [
            (turbine, each.role, each.vague)
            for turbine, each in wide_meanings(column.name).items()
            if not _setting(settings, each.role)
        ]
        for turbine, role, vague in matches or guesses:
            fitting.setdefault(turbine, []).append((role, column, vague))
    return {
        turbine: {
            # A plain name is one column for all turbines, such as a mast's wind speed.
            role: shared[role]
            if _is_long_name(settings, role)
            else _clearest([(column, vague) for each, column, vague in own if each == role])
            for role in _VALUE_ROLES
        }
        for turbine, own in fitting.items()
    }


def _signal(found: Candidates, settings: FileSettings) -> SignalName:
    if settings.signal:
        return settings.signal
    given = {r for r in ANGLES if _is_long_name(settings, r) or _pattern(settings, r)}
    available = given or {role for role in ANGLES if found[role]}
    possible = (name for name, angles in SIGNAL_ANGLES.items() if available.issuperset(angles))
    return next(possible, "direction")


def _listing(columns: list[Column]) -> str:
    if all(column.name == column.number for column in columns):
        return f"It has no header, so its columns are named 1 to {len(columns)}"
    if len(columns) == 1:
        return (
            f"Its only column is {columns[0].name[:60]!r}; columns must be separated by commas, "
            "semicolons, tabs or bars"
        )
    names = ", ".join(repr(column.name[:60]) for column in columns[:_MOST_NAMES_SHOWN])
    more = len(columns) - _MOST_NAMES_SHOWN
    return f"Its columns are {names}" + (f" and {more} more" if more > 0 else "")

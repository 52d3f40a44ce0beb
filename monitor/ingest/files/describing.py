"""Phrases that tell a person how a file was read."""

from monitor.ingest.files.cells import Measures
from monitor.ingest.files.choice import Choice
from monitor.ingest.files.columns import Column, quoted
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.stated import Stated
from monitor.ingest.vocabulary.angles import ANGLES
from monitor.ingest.vocabulary.columns import USUAL, WEAK, role_in
from monitor.ingest.vocabulary.names import DEFAULT_SITE

_MOST_UNREAD_SHOWN = 12


def describe_names(choice: Choice, stated: Stated, settings: FileSettings) -> list[str]:
    keys = choice.keys
    phrases = [f"{r}: column {keys[r].name!r}" for r in ("site", "turbine") if r in keys]
    if "tag" in keys and keys["tag"].number:
        phrases.append(f"a row for each tag: {keys['tag'].name!r} and {keys['value'].name!r}")
    if "site" not in keys:
        phrases.append(f"site: {settings.site or stated.site or DEFAULT_SITE!r} (--site)")
    if choice.is_mast:
        phrases.append(f"a mast or lidar, whose {len(choice.turbines)} turbines are")
        phrases += [
            f"  {name}: {', '.join(column.name for column in own.columns.values())}"
            for name, own in choice.turbines.items()
        ]
    elif choice.is_wide:
        phrases.append(f"wide, with columns for {len(choice.turbines)} turbines")
    elif "turbine" not in keys:
        origin = "from the header" if stated.turbine else "from the file's name"
        phrases.append(
            f"turbine: {repr(settings.turbine) if settings.turbine else origin} (--turbine)"
        )
    signals = dict.fromkeys("+".join(own.parts) for own in choice.turbines.values() if own.parts)
    if list(signals) != ["direction"]:
        phrases.append(f"signal: {' or '.join(signals)}")
    return phrases


def describe_values(choice: Choice, measures: Measures) -> list[str]:
    phrases = []
    for role in choice.roles:
        units = " or ".join(dict.fromkeys(map(str, measures.get(role, {}).values())))
        phrases.append(
            f"{role.replace('_', ' ')}: column {choice.quoted(role)}" + (units and f", in {units}")
        )
    return phrases


def describe_unread(columns: list[Column], choice: Choice) -> list[str]:
    """Columns that look like wind data, or like an input of which none was read."""
    used = {*choice.keys.values(), *(c for r in choice.roles for c in choice.columns(r).values())}
    wind = {"speed", *ANGLES}
    wanted = wind | ({"power", "temperature", "direction_std"} - set(choice.roles))

    def looks_wanted(column: Column) -> bool:
        own = column.meaning
        if role_in("clock", column.name):
            return False
        if own and (own.rank == USUAL or not own.label or (own.rank < WEAK and own.role in wind)):
            return own.role in wanted and own.unlike != "statistic"
        return "wind" in column.name.casefold().replace("winding", "") and not (own and own.unlike)

    phrases = []
    if "power" not in choice.roles and not (choice.is_mast or choice.levels):
        phrases.append("no power, so a stopped turbine is judged like any other (--power-column)")
    if unread := [column for column in columns if column not in used and looks_wanted(column)]:
        phrases.append(f"not read: {quoted(unread, most=_MOST_UNREAD_SHOWN)}")
    return phrases

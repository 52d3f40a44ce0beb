"""What a file states above its header and below its rows: names, a time zone, units and heights."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from monitor.ingest.files.columns import Column
from monitor.ingest.files.header import is_data
from monitor.ingest.vocabulary.columns import IMPLIED_UNITS, USUAL, compact, role_in, says
from monitor.ingest.vocabulary.numbers import QUANTITIES
from monitor.ingest.vocabulary.units import UNITS, unit_written_as

_FACT = re.compile(r"([^:=,\t]+)[:=,\t][ ,\t]*(.+)")
_ZONE_KEY = re.compile(
    r"(data|logger)?(time(zone|sync)|tz|zeitzone|(utc|gmt|time(zone)?)offset|offset(from|to)utc)"
    r"(hrs|hours|h|(?P<minutes>min(utes)?)|(?P<seconds>s|sec(onds)?))?"
)
# As in "(in 0.1 m/s)" and ",knots".
_UNIT_IN_A_LEGEND = re.compile(r"(?:[(\[](?:in )?|, )(0\.0*1 )?([^(),\[\]]+)(?=[)\]]|$)")
_CHANNEL_INPUTS = {"speed": "speed", "angle": "direction", "temperature": "temperature"}


@dataclass
class Stated:
    site: str | None = None
    turbine: str | None = None
    zone: str | None = None
    zone_column: Column | None = None
    # Among a logger's settings below the rows. It is shown, and not applied.
    zone_in_footer: str | None = None
    # By quantity, each unit that is mentioned.
    units: dict[str, set[str]] = field(default_factory=dict)
    # The facts about each of a logger's channels, by how its columns' names begin.
    channels: dict[str, dict[str, str]] = field(default_factory=dict)
    # By a column's name, the lines above the header that explain it.
    legends: dict[str, list[str]] = field(default_factory=dict)
    # All lines above the header.
    lines: list[str] = field(default_factory=list)

    def about_direction(self, column: Column) -> list[str]:
        """All that may tell in which convention a column of directions is."""
        lines = [line for line in self.lines if says("about_direction", line)]
        return [column.name, column.unit, *self.legends.get(column.name, lines)]


def find_stated(preamble: list[list[str]], footer: list[str], columns: list[Column]) -> Stated:
    stated = Stated()
    if preamble and preamble[0][0] == "TOA5" and len(preamble[0]) > 1:
        stated.turbine = preamble[0][1] or None
    below = list(_facts([[line.strip()] for line in footer]))
    stated.zone_in_footer = next((v for k, v in below if _ZONE_KEY.fullmatch(compact(k))), None)
    facts = [*_facts(preamble), *(fact for fact in below if fact[1] != stated.zone_in_footer)]
    stated.zone_column = next((c for c in columns if _ZONE_KEY.fullmatch(compact(c.name))), None)
    channel: dict[str, str] = {}
    for name, value in facts:
        key = compact(name)
        if key in ("channel", "section"):
            start = compact(value if key == "section" else f"ch{value}")
            channel = stated.channels.setdefault(start, {})
        channel[key] = value
        if zone := _ZONE_KEY.fullmatch(key):
            an_hour = 60 if zone["minutes"] else 3600 if zone["seconds"] else None
            if an_hour and re.fullmatch(r"[+-]?\d{1,5}", value):
                # A file that names a zone as well keeps to this one offset.
                stated.zone = f"{int(value) / an_hour:+}"
            stated.zone = stated.zone or value
        elif "unit" in key:
            for quantity in UNITS:
                if unit_written_as(quantity, value):
                    stated.units.setdefault(quantity, set()).add(value)
        elif role_in("keys", name) == ("site", USUAL):
            stated.site = stated.site or value
        elif role_in("keys", name) == ("turbine", USUAL):
            stated.turbine = stated.turbine or value
    for cells in preamble:
        line = ", ".join(filter(None, cells))[:500]
        stated.lines.append(line)
        for name in {re.split(r" *[:=]", cells[0])[0], *cells[1:2]}:
            stated.legends.setdefault(name, []).append(line)
    for column in columns:
        if match := re.fullmatch(r"(?i)(.+?)[ _.]?(units?|uom)", column.name):
            # A column of units explains its namesake as a line above the header would.
            units = {f"({cell})" for cell in column.examples if cell}
            stated.legends.setdefault(match[1], []).extend(units)
        for quantity, unit in IMPLIED_UNITS.get(column.name.casefold(), {}).items():
            stated.units.setdefault(quantity, {unit})
    return stated


def _facts(rows: list[list[str]]) -> Iterator[tuple[str, str]]:
    """Names and values: as `name: value`, several in a row, or a row of each."""
    for cells, below in pairwise([*rows, []]):
        filled = [cell[:500] for cell in cells if cell]
        line = ", ".join(filled)
        if line.startswith("[") and line.endswith("]"):
            yield "section", line
        elif sum(bool(re.match(r"[^\d:=]+[:=]", cell)) for cell in filled) > 1:
            yield from ((m[1].strip(), m[2]) for cell in filled if (m := _FACT.fullmatch(cell)))
        elif len(filled) > 2 and len(cells) == len(below) and is_data(below) and not is_data(cells):
            yield from ((name, value) for name, value in zip(cells, below, strict=True) if value)
        elif len(pairs := re.findall(r"([\w-]+)=(\S+)", line)) > 1:
            yield from pairs
        elif len(filled) > 3 and all(is_data([c]) == n % 2 for n, c in enumerate(filled)):
            yield from zip(filled[::2], filled[1::2], strict=False)
        elif match := _FACT.fullmatch(line):
            yield match[1].strip(), match[2]


def described(column: Column, stated: Stated) -> Column:
    """The column with its channel's height, and its input if the name is as bare as `CH7Avg`."""
    if column.meaning and not column.unit:
        quantity = QUANTITIES[column.meaning.role]
        units = {
            (scale, unit_written_as(quantity, unit)): scale + unit
            for line in stated.legends.get(column.name, [])
            for scale, unit in _UNIT_IN_A_LEGEND.findall(line)
            if unit_written_as(quantity, unit)
        }
        # Several make a unit that is not known, which stops the reader.
        column = replace(column, unit=" or ".join(sorted(units.values())))
    start = re.match(r"(?i)ch\d+|.*(?=;)", column.name)
    facts = stated.channels.get(compact(start[0])) if start else None
    if not facts:
        return column
    words, unit = [column.description], facts.get("units") or facts.get("unit", "")
    if not column.meaning:
        words += [key for each, key in _CHANNEL_INPUTS.items() if unit_written_as(each, unit)]
    height = facts.get("height") or facts.get("sensorheight", "")
    is_missing = not (column.meaning and column.meaning.height_m is not None)
    if is_missing and (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?(m|ft)?", height)):
        words.append(match[1] + (match[2] or "m"))
    return replace(column, description=" ".join(words), unit=column.unit or unit)

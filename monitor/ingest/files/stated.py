"""What a file states above its header and below its rows: names, a time zone, units and heights."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from monitor.ingest.files.columns import Column
from monitor.ingest.files.header import is_data
from monitor.ingest.vocabulary.columns import USUAL, compact, role_in
from monitor.ingest.vocabulary.units import UNITS, unit_written_as

_FACT = re.compile(r"([^:=,\t]+)[:=,\t][ ,\t]*(.+)")
_ZONE_KEY = re.compile(
    r"(time(zone|sync)|tz|zeitzone|(utc|gmt|time)offset|offset(from|to)utc)(hrs|h)?"
)
_ZONE_IN_A_SENTENCE = re.compile(r"\b[Tt]ime\D*((UTC|GMT) ?[+−-] ?\d[\d:.]*\b)")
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
        if key == "utcoffsetseconds" and re.fullmatch(r"-?\d{1,5}", value):
            # Open-Meteo names a zone as well, but keeps to this one offset.
            stated.zone = f"{int(value) / 3600:+}"
        elif _ZONE_KEY.fullmatch(key):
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
        if match := _ZONE_IN_A_SENTENCE.search(" ".join(cells)[:500]):
            stated.zone = stated.zone or match[1]
    return stated


def _facts(rows: list[list[str]]) -> Iterator[tuple[str, str]]:
    """Names and values: as `name: value`, several of those in a row, or a row of each."""
    for cells, below in pairwise([*rows, []]):
        filled = [cell[:500] for cell in cells if cell]
        line = ", ".join(filled)
        if line.startswith("[") and line.endswith("]"):
            yield "section", line
        elif sum(bool(re.match(r"[^\d:=]+[:=]", cell)) for cell in filled) > 1:
            yield from ((m[1].strip(), m[2]) for cell in filled if (m := _FACT.fullmatch(cell)))
        elif len(filled) > 2 and len(cells) == len(below) and is_data(below) and not is_data(cells):
            yield from ((name, value) for name, value in zip(cells, below, strict=True) if value)
        elif match := _FACT.fullmatch(line):
            yield match[1].strip(), match[2]


def described(column: Column, stated: Stated) -> Column:
    """The column with its channel's height, and its input if the name is as bare as `CH7Avg`."""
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

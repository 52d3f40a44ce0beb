"""Guess the format of some messages, and where in them the wind is, from their names."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from monitor.ingest.payloads import influx, json_payload, opcua
from monitor.ingest.payloads.decoded import Decoded, Unusable, quote
from monitor.ingest.payloads.json_payload import Enclosed, items_of
from monitor.ingest.payloads.reader import USUAL_TIMES
from monitor.ingest.vocabulary.angles import ANGLES
from monitor.ingest.vocabulary.columns import USUAL, WEAK, Meaning, is_towards, meaning, role_in
from monitor.ingest.vocabulary.names import listed
from monitor.ingest.vocabulary.numbers import QUANTITIES
from monitor.ingest.vocabulary.units import UNIT_SETTINGS, own_unit, unit_written_as

# A `[[sources]]` table, as TOML would give it.
Table = dict[str, Any]
# One item's values by their paths.
Row = dict[str, Any]

_MOST_ARRAYS = 10
_MOST_ITEMS = 200
_MOST_PATHS = 500
_NAMES_SHOWN = 12
# Names of payloads' fields that no file's header has.
_KEYS = {opcua.WRITER.lower(): "turbine", "id": "turbine"}
_KEYS |= dict.fromkeys(["q", "qc", "quality", "qualitycode"], "quality")
_is_time = re.compile(r"\d{4}-\d\d-\d\d.\d\d:\d\d").match


class CannotGuessError(Exception):
    """Says what is lacking, and which setting would supply it."""


def guess(messages: list[tuple[str, bytes]]) -> tuple[Table, list[str]]:
    """The table but for its topic, and the topics that carry the wind."""
    kind, documents = _parsed(messages)
    table: Table = {"format": kind} if kind != "json" else {}
    failure = None
    # The arrays first: around a batch, an object has little of its own.
    arrays = _distinct(path for _, document in documents for path in _arrays(document))
    for path in [*arrays[:_MOST_ARRAYS], None]:
        rows = [
            (topic, _row(item))
            for topic, document in documents
            for item in items_of(document, path, False)[:_MOST_ITEMS]
        ]
        fields: Table = {"items": path} if path else {}
        try:
            found, kept = _locate(rows, fields)
        except CannotGuessError as error:
            failure = failure or error
            continue
        if kind == "opcua":
            fields = {key: at for key, at in fields.items() if key in ("site", "turbine")}
            found["reporting"] = "on_change"
            # Without its publisher's name, a writer's number may recur under other topics.
            speed, path = found.get("tags", {}).get("speed"), fields.get("turbine", "")
            writers = {(topic, str(row.get(path))) for topic, row in kept if row["tag"] == speed}
            if len({writer for _, writer in writers}) < len(writers):
                fields.pop("turbine", None)
        return table | found | {"fields": fields}, [topic for topic, _ in kept]
    assert failure
    raise failure


def _parsed(messages: list[tuple[str, bytes]]) -> tuple[str, list[tuple[str, Any]]]:
    by_format: dict[str, list[tuple[str, Any]]] = {"opcua": [], "influx": [], "json": []}
    for topic, payload in messages:
        with suppress(Unusable):
            if lines := influx.parse(payload, Decoded()):
                by_format["influx"].append((topic, lines))
                continue
            by_format["json"].append((topic, json_payload.parse(payload)))
            if b'"DataSetWriter' in payload and (fields := opcua.parse(payload, Decoded())):
                by_format["opcua"].append((topic, fields))
    for kind, documents in by_format.items():
        if documents:
            return kind, documents
    raise CannotGuessError("the payloads are neither JSON nor Influx line protocol")


def _locate(rows: list[tuple[str, Row]], fields: Table) -> tuple[Table, list[tuple[str, Row]]]:
    """Fill in `fields`. Returns the other settings, and the rows that they read."""
    paths = _distinct(path for _, row in rows for path in row)
    texts = {
        path: _distinct(r[path] for _, r in rows if type(r.get(path)) is str) for path in paths
    }
    tag_path = next((path for path in paths if _speaks_of_wind(texts[path])), None)
    levels = _distinct(topic.rpartition("/")[2] for topic, _ in rows)
    table: Table = {}
    if tag_path and not _speaks_of_wind(paths):
        table = _tags(texts[tag_path])
        fields |= {"tag": tag_path, "value": _value_path(paths, tag_path)}
        kept = [(topic, row) for topic, row in rows if tag_path in row]
    elif _speaks_of_wind(levels) and not _speaks_of_wind(paths):
        table = _tags(levels) | {"topic": "{tag}"}
        kept = [(topic, row) for topic, row in rows if _speaks_of_wind([topic.rpartition("/")[2]])]
        if own := _distinct(path for _, row in kept for path in row):
            fields["value"] = _value_path(own, "")
    else:
        numbers = [path for path in paths if not texts[path] or _speaks_of_wind([path])]
        table, kept = _by_keys(rows, numbers or paths, fields)
    taken = set(fields.values())
    for path in _distinct(path for _, row in kept for path in row if path not in taken):
        name = path.rpartition(".")[2]
        role, rank = role_in("keys", name) or (_KEYS.get(name.lower(), ""), WEAK)
        is_everywhere = all(path in row for _, row in kept)
        is_key = role in ("site", "turbine", "time", "quality") and is_everywhere
        if is_key and path not in table.get("only", ()) and (name != "name" or "." in path):
            fields[role] = path if rank == USUAL and role != "time" else fields.get(role, path)
    _check_time(fields, kept)
    return table, kept


def _check_time(fields: Table, kept: list[tuple[str, Row]]) -> None:
    """A time under an unknown name must not give way to the time of receipt."""
    paths = _distinct(p for _, row in kept for p, value in row.items() if _is_time(str(value)))
    if paths and "time" not in fields and set(paths).isdisjoint(USUAL_TIMES):
        if len(paths) > 1:
            raise CannotGuessError(f"which of {_listed(paths)} is the `time`")
        fields["time"] = paths[0]


def _by_keys(
    rows: list[tuple[str, Row]], paths: list[str], fields: Table
) -> tuple[Table, list[tuple[str, Row]]]:
    """Each key names its measurement: whole samples, or tags of several turbines or messages."""
    speeds = [path for path in paths if (said := _meaning(path)) and said.role == "speed"]
    parent = speeds[0].rpartition(".")[0] if speeds else ""
    prefix = f"{parent}." * bool(parent)
    names = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
    if not _has_turbines(names):
        chosen, units = _choose(paths)
        kept = [(topic, row) for topic, row in rows if chosen["speed"] in row]
        if any(chosen.get(angle) in row for _, row in kept for angle in ANGLES):
            fields |= chosen
            return units | _only(kept), kept
    fields |= {"value": parent} if parent else {}
    wind = [prefix + name for name in names if _speaks_of_wind([name])]
    return _tags(names), [(topic, row) for topic, row in rows if not row.keys().isdisjoint(wind)]


def _only(kept: list[tuple[str, Row]]) -> Table:
    """Telegraf names its measurements, and sends them all to the same topics."""
    name = kept[0][1].get("name")
    is_measurement = type(name) is str and any(path.startswith("fields.") for path in kept[0][1])
    is_one = str(name).isprintable() and all(row.get("name") == name for _, row in kept)
    return {"only": {"name": name}} if is_measurement and is_one else {}


def _tags(names: list[str]) -> Table:
    pattern = {}
    if split := [parts for name in names if (parts := _turbine_and_tag(name))]:
        turbine, mark, _ = split[0]
        skipped = f"*{mark}" * turbine.count(mark) if mark in "./:" else ""
        pattern = {"pattern": f"{skipped}{{turbine}}{mark}{{tag}}"}
        names = _distinct(tag for _, _, tag in split)
    chosen, units = _choose(names)
    return units | {"tags": pattern | chosen}


def _turbine_and_tag(name: str) -> tuple[str, str, str] | None:
    """A name such as `Farm.T01.WindDir`, cut after the turbine."""
    said = meaning(name)
    match = re.fullmatch(r"(.*?\d)([./:_ -])(\D.*)", name)
    if said and match and said.height_m is None and meaning(match[3]):
        return match[1], match[2], match[3]
    return None


def _has_turbines(names: list[str]) -> bool:
    return len({parts[0] for name in names if (parts := _turbine_and_tag(name))}) > 1


def _choose(names: list[str]) -> tuple[dict[str, str], Table]:
    """The name of each input, and the units that those names state."""
    meanings = {name: said for name in names if (said := _meaning(name))}
    chosen, units = {}, {}
    for key, quantity in QUANTITIES.items():
        is_needed = key == "speed" or key in ANGLES
        merits = {
            name: (is_towards(name), said.rank, not said.is_plain)
            for name, said in meanings.items()
            if said.role == key and (is_needed or (said.rank < WEAK and not said.label))
        }
        best = [name for name, merit in merits.items() if merit == min(merits.values())]
        if len(best) > 1 and is_needed:
            raise CannotGuessError(f"which of {_listed(best)} is the `{key}`")
        if len(best) == 1:
            chosen[key] = best[0]
            unit = unit_written_as(quantity, meanings[best[0]].unit)
            if unit and unit != own_unit(quantity) and quantity in UNIT_SETTINGS:
                units[UNIT_SETTINGS[quantity]] = unit
    for keys, what in ((("speed",), "the `speed`"), (ANGLES, "the `direction`")):
        if chosen.keys().isdisjoint(keys):
            raise CannotGuessError(f"which field or tag is {what}, among {_listed(names)}")
    return chosen, units


def _meaning(path: str) -> Meaning | None:
    """That of the last key, or of the whole path, as in `wind.avg.speed` and `WindDir.value`."""
    name = path.rpartition(".")[2]
    if role_in("keys", name) or name.lower() in _KEYS:
        return None
    said = meaning(name)
    if not said or said.rank == WEAK:
        said = meaning(path) if role_in("tagged", name) or not said else said
    return said if said and not said.unlike else None


def _speaks_of_wind(names: Iterable[str]) -> bool:
    meanings = filter(None, map(_meaning, names))
    return any(said.role in ("speed", *ANGLES) and said.rank < WEAK for said in meanings)


def _value_path(paths: list[str], tag_path: str) -> str:
    for path in paths:
        name = path.rpartition(".")[2]
        is_value = name in ("v", "payload") or role_in("tagged", name) == ("value", USUAL)
        if is_value and path != tag_path:
            return path
    raise CannotGuessError(f"which of {_listed(paths)} is a tag's `value`")


def _arrays(node: Any, prefix: str = "") -> Iterator[str]:
    if type(node) is list and not prefix:
        node = node[0] if node else None
    if type(node) is dict:
        for key, value in islice(node.items(), _MOST_PATHS):
            if type(value) is list and value and type(value[0]) in (dict, list):
                yield prefix + key
            elif type(value) is dict:
                yield from _arrays(value, f"{prefix}{key}.")


def _row(item: Any) -> Row:
    if type(item) is not Enclosed:
        return dict(islice(_leaves(item, ""), _MOST_PATHS))
    own = _row(item.item)
    return own | {path: value for path, value in _row(item.envelope).items() if path not in own}


def _leaves(node: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in node.items() if type(node) is dict else ():
        # The path ends at a value's wrapper, so that its quality is read with it.
        inner = opcua.unwrapped(value)[0]
        if type(inner) is dict and key.lower() != "statuscode":
            yield from _leaves(value, f"{prefix}{key}.")
        elif type(inner) not in (dict, list):
            yield prefix + key, inner


def _distinct(names: Iterable[str]) -> list[str]:
    return list(islice(dict.fromkeys(filter(str.isprintable, names)), _MOST_PATHS))


def _listed(names: list[str]) -> str:
    return listed([quote(name) for name in names], _NAMES_SHOWN) or "unnamed values"

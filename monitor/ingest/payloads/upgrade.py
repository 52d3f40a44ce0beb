"""The decoder's state of format 1, in today's form. What is in that form already stays as it is.

Format 1 joined Sparkplug history in tables of its own, listed an open scan by its quantities, and
kept the padding and the odd spaces in names.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import msgpack

from monitor.ingest.payloads.joins.base import Reading
from monitor.ingest.payloads.joins.held import Held
from monitor.ingest.payloads.joins.periodic import Waiting
from monitor.ingest.vocabulary.names import normal_name


def upgraded(stored: Mapping[str, bytes]) -> dict[str, bytes]:
    current: dict[str, bytes] = {}
    # History comes last, to be added to the present.
    for key in sorted(stored, key=lambda key: key.startswith("history-")):
        table, _, name = key.partition(":")
        blob = stored[key]
        if not table.startswith("sparkplug-"):
            key = f"{table.replace('history-', 'join-')}:{_normal(name)}"
        # What is damaged is passed on, to be reported by its table.
        with suppress(ValueError, LookupError, TypeError):
            entry = msgpack.decode(blob, type=dict[str, Any])
            if table.startswith("history-"):
                blob = msgpack.encode(_with_history(current.get(key), entry))
            elif "scan" in entry:
                blob = msgpack.encode(_held(entry))
            elif table == "sparkplug-device":
                keys = list(map(_normal, entry["turbine_keys"]))
                if keys != entry["turbine_keys"]:
                    blob = msgpack.encode(entry | {"turbine_keys": keys})
        current[key] = blob
    return current


def _normal(names: str) -> str:
    return "\n".join(map(normal_name, names.split("\n")))


def _held(entry: dict[str, Any]) -> Held:
    held = msgspec.convert(entry, Held)
    held.present = {quantity: held.readings[quantity] for quantity in entry["scan"]}
    return held


def _with_history(present: bytes | None, entry: dict[str, Any]) -> Held | Waiting:
    if "scan" not in entry:
        history = msgspec.convert(entry, Waiting)
        return _merged(msgpack.decode(present, type=Waiting), history) if present else history
    backlog = _held(entry)
    held = msgpack.decode(present, type=Held) if present else Held(touched_us=backlog.touched_us)
    for reading in backlog.readings.values():
        if not held.has(reading):
            held.put(reading)
    held.late = backlog.present
    return held


def _merged(waiting: Waiting, history: Waiting) -> Waiting:
    for quantity, readings in history.readings.items():
        both: list[Reading] = [*readings, *waiting.readings.get(quantity, ())]
        by_time = {reading.time_us: reading for reading in both}
        waiting.readings[quantity] = [by_time[time_us] for time_us in sorted(by_time)]
    return waiting

"""OPC UA in JSON: data values with their status, and the data sets of PubSub (OPC 10000-14)."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from monitor.ingest.payloads import json_payload
from monitor.ingest.payloads.decoded import MAX_ADDRESS_LENGTH, MAX_ITEMS, Decoded, check_count
from monitor.ingest.payloads.json_payload import Enclosed, lookup

# The paths that each item has, beside those of its message's headers.
PATHS = {"tag": "tag", "value": "value", "quality": "quality"}

_HEADERS = ("PublisherId", "WriterGroupName", "DataSetWriterId", "DataSetWriterName", "Timestamp")
# A writer's number is unique only within its publisher. This path has both, where sent.
WRITER = "PublisherId/DataSetWriterId"
# The two top bits of a status code are its severity.
_BAD, _UNCERTAIN = 0x8000_0000, 0x4000_0000
# The type of a variant that holds a status in place of its value.
_STATUS_TYPES = (19, "StatusCode")
# The standard's keys have capitals. Node-RED's have none.
_STATUS_KEYS = ("StatusCode", "statusCode", "Status", "status")
_VALUE_KEYS = ("Value", "value", "Body")
_NO_TIME = ("0001-01-01", "1601-01-01", "9999-12-31")


def parse(payload: bytes, out: Decoded) -> list[Enclosed]:
    items = list(islice(_items(json_payload.parse(payload), {}), MAX_ITEMS + 1))
    check_count(len(items), "fields")
    if not items:
        out.ignored = "it has no `Payload` with fields, as with metadata or a keep-alive"
    return items


def unwrapped(node: Any) -> tuple[Any, str | None]:
    """The value in a variant or data value, and its status if that is not good.

    Anything else comes back as it is.

    >>> unwrapped({"Value": {"Type": 11, "Body": 7}}), unwrapped({"Type": 19, "Body": 0x8005_0000})
    ((7, None), (None, 'Bad (0x80050000)'))
    """
    if type(node) is not dict:
        return node, None
    status, inner = bad_status(node), _first(node, *_VALUE_KEYS, absent=node)
    if _first(node, "UaType", "Type", "dataType") in _STATUS_TYPES or _first(
        node, "Code", "Symbol"
    ):
        return None, status or _unless_good(inner)
    if inner is node:
        return (None, status) if status or "SourceTimestamp" in node else (node, None)
    value, own = unwrapped(inner)
    return value, status or own


def bad_status(node: Any) -> str | None:
    """The status that a data value or a message states, if it is bad or uncertain."""
    stated = (node[key] for key in _STATUS_KEYS if key in node) if type(node) is dict else ()
    return next(filter(None, map(_unless_good, stated)), None)


def status_around(item: Any, path: str) -> str | None:
    """The bad status of a data value into which the path leads, as `WindDir.Value` does."""
    outer, _, key = path.rpartition(".")
    if not (outer and key in _VALUE_KEYS):
        return None
    return bad_status(lookup(item, outer)) or status_around(item, outer)


def is_no_time(raw: Any) -> bool:
    """Whether it is the least or greatest time, which stand for none."""
    return type(raw) is str and raw.startswith(_NO_TIME)


def _unless_good(status: Any) -> str | None:
    if type(status) is dict:
        status = _first(status, "Code", "code", "value", "_value", "Symbol", "name")
    if type(status) is str and (code := re.match(r"([1-9]\d{9}|0x[\dA-Fa-f]{8})\b", status)):
        status = int(code[0], 0)
    # Some languages have only signed numbers.
    if type(status) is int and abs(status) >= _UNCERTAIN:
        return f"{'Bad' if status & _BAD else 'Uncertain'} (0x{status & 0xFFFF_FFFF:08X})"
    is_named = type(status) is str and status[:9].lower().startswith(("bad", "uncertain"))
    return status[:100] if is_named else None


def _first(node: dict[str, Any], *keys: str, absent: Any = None) -> Any:
    return next((node[key] for key in keys if key in node), absent)


def _items(node: Any, headers: dict[str, Any]) -> Iterator[Enclosed]:
    """A publisher may leave out the network message's header, or the array of a lone message."""
    if type(node) is list:
        for message in node:
            yield from _items(message, headers)
    elif type(node) is dict:
        headers = headers | {key: node[key] for key in _HEADERS if key in node}
        ids = [headers.get(key) for key in WRITER.split("/")]
        if names := [str(each)[:MAX_ADDRESS_LENGTH] for each in ids if type(each) in (str, int)]:
            headers[WRITER] = "/".join(names)
        yield from _items(node.get("Messages"), headers)
        if type(fields := node.get("Payload")) is dict:
            yield from (Enclosed(item, headers) for item in _fields(fields, node, headers))


def _fields(
    fields: dict[str, Any], message: dict[str, Any], headers: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    read = {name: unwrapped(field) for name, field in fields.items()}
    shared, code = bad_status(message), message.get("Status")
    if type(code) is int and 0 < code <= 0xFFFF:
        # open62541 sends only the upper half of the code, as the binary encoding does.
        shared = _unless_good(code << 16)
    # The message's status holds for all its fields, unless it only repeats that of one.
    if shared and any(own and own[0].upper() == shared[0].upper() for _, own in read.values()):
        shared = None
    for name, (value, status) in read.items():
        own = fields[name] if type(fields[name]) is dict else {}
        times = own.get("SourceTimestamp"), headers.get("Timestamp"), own.get("ServerTimestamp")
        time = next((each for each in times if each and not is_no_time(each)), None)
        yield {"tag": name, "value": value, "quality": status or shared, "timestamp": time}

"""OPC UA PubSub in JSON (OPC 10000-14), read into an item for each field of a data set."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from monitor.ingest.payloads import json_payload
from monitor.ingest.payloads.decoded import MAX_ITEMS, Decoded, Reason, Unusable
from monitor.ingest.payloads.json_payload import Enclosed

# The paths that each item has, beside those of its message's headers.
PATHS = {"tag": "tag", "value": "value", "quality": "quality"}

_HEADERS = ("PublisherId", "WriterGroupName", "DataSetWriterId", "DataSetWriterName", "Timestamp")
# The two top bits of a status code are its severity, and both are clear when it is good.
_SEVERITY = 0xC000_0000


def parse(payload: bytes, out: Decoded) -> list[Enclosed]:
    items = list(islice(_items(json_payload.parse(payload), {}), MAX_ITEMS + 1))
    if len(items) > MAX_ITEMS:
        raise Unusable(Reason.TOO_LARGE, f"a message may hold {MAX_ITEMS} fields")
    if not items:
        out.ignored = "it has no `Payload` with fields, as with metadata or a keep-alive"
    return items


def _items(node: Any, headers: dict[str, Any]) -> Iterator[Enclosed]:
    """A publisher may leave out the network message's header, or the array of a lone message."""
    if type(node) is list:
        for message in node:
            yield from _items(message, headers)
    elif type(node) is dict:
        headers = headers | {key: node[key] for key in _HEADERS if key in node}
        yield from _items(node.get("Messages"), headers)
        if type(fields := node.get("Payload")) is dict:
            for name, field in fields.items():
                yield Enclosed(_item(name, field, node, headers), headers)


def _item(
    name: str, field: Any, message: dict[str, Any], headers: dict[str, Any]
) -> dict[str, Any]:
    """A field is a bare value, a variant with a `Body`, or a data value that holds either."""
    data = field if type(field) is dict else {"Value": field}
    value = data.get("Value", data.get("Body"))
    # The message's status is the worst of its fields', so it counts only where they have none.
    holder = data if data.keys() - {"Value", "Body", "Type", "UaType"} else message
    status = holder.get("StatusCode", holder.get("Status"))
    if type(status) is dict:
        status = status.get("Code", status.get("Symbol"))
    if type(status) is int:
        status = f"0x{status:08X}" if status & _SEVERITY else None
    return {
        "tag": name,
        "value": value.get("Body", value.get("Value")) if type(value) is dict else value,
        "quality": status,
        "timestamp": data.get("SourceTimestamp") or headers.get("Timestamp"),
    }

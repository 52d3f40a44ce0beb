"""JSON payloads: parsing within limits, and paths to fields."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from monitor.ingest.payloads.decoded import (
    MAX_ADDRESS_LENGTH,
    MAX_NESTING,
    Reason,
    Unusable,
    check_count,
    quote,
)

ABSENT: Any = object()

_decode = msgspec.json.Decoder().decode
_decode_leniently = json.JSONDecoder(
    parse_int=lambda digits: int(digits) if len(digits) <= 20 else float(digits)
).decode
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_ESCAPE = re.compile(rb"\\.")
_STRING = re.compile(rb'"[^"]*"')
_TOO_DEEP = f"the payload is nested more than {MAX_NESTING} levels deep"
_PATHS_SHOWN = 16


def as_text(payload: bytes) -> str:
    try:
        return payload.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Unusable(
            Reason.NOT_UTF8, f"byte {error.start} is not UTF-8; the publisher must send UTF-8"
        ) from None


def parse(payload: bytes, _out: object = None) -> Any:
    try:
        try:
            document = _decode(payload)
        except ValueError:
            # NaN, Infinity and 1e999 are not JSON, but must cost only the item that holds them.
            document = _decode_leniently(as_text(payload))
    except ValueError as error:
        raise Unusable(
            Reason.NOT_JSON,
            f"{quote(payload[:100].decode(errors='replace'))} is not JSON ({error}); for Influx "
            'line protocol set the source\'s `format` to "influx", or else narrow its `topic`',
        ) from None
    except RecursionError:
        raise Unusable(Reason.TOO_DEEP, _TOO_DEEP) from None
    skeleton = payload.translate(_AS_BRACKETS, _NOT_STRUCTURE)
    if len(skeleton) > 2 * MAX_NESTING and _too_deep(payload, skeleton):
        raise Unusable(Reason.TOO_DEEP, _TOO_DEEP)
    return document


def _too_deep(payload: bytes, skeleton: bytes) -> bool:
    """Measure on the brackets and quotes alone, which is far quicker than walking the document."""
    if b"\\" in payload:
        skeleton = _ESCAPE.sub(b"", payload).translate(_AS_BRACKETS, _NOT_STRUCTURE)
    brackets = _STRING.sub(b"", skeleton.replace(b'""', b""))
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
        if not brackets:
            return False
    return True


def items_of(document: Any, path: str | None, has_rows: bool) -> list[Any]:
    """The batch at `path`, else the payload's own array, else the payload as one item.

    Arrays within a batch are opened too, unless the source reads them as rows, by position.
    """
    batch = [document]
    if type(document) is list:
        batch = document if has_rows else _flat(document)
    if path is not None:
        envelopes, batch = batch, []
        for envelope in envelopes:
            items = lookup(envelope, path)
            if type(items) is not list:
                batch.append(envelope)
                continue
            items = items if has_rows else _flat(items)
            batch += [Enclosed(item, envelope) if type(item) is dict else item for item in items]
    check_count(len(batch), "items")
    return batch


def _flat(items: list[Any]) -> list[Any]:
    if list not in map(type, items):
        return items
    return [leaf for item in items for leaf in (_flat(item) if type(item) is list else [item])]


class Enclosed(msgspec.Struct, gc=False):
    """An item of a batch. What it does not say itself, the object around the batch may."""

    item: dict[str, Any]
    envelope: Any


def lookup(node: Any, path: str) -> Any:
    """The value at a dotted path, or ABSENT. A key may hold dots, and a number indexes a list.

    >>> lookup({"wind": [{"dir.avg": 206}]}, "wind.0.dir.avg")
    206
    """
    if type(node) is Enclosed:
        value = lookup(node.item, path)
        return _inherited(node.envelope, path) if value is ABSENT else value
    while True:
        if type(node) is dict and path in node:
            return node[path]
        key, dot, path = path.partition(".")
        if type(node) is dict and key in node:
            node = node[key]
        elif type(node) is list and key.isdecimal() and len(key) < 9 and int(key) < len(node):
            node = node[int(key)]
        else:
            return ABSENT
        if not dot:
            return node


def _inherited(envelope: Any, path: str) -> Any:
    """Only a short value, since it is read again for each item."""
    value = lookup(envelope, path)
    is_long = type(value) is str and len(value) > MAX_ADDRESS_LENGTH
    return ABSENT if is_long or type(value) in (dict, list) else value


def required(item: Any, key: str, path: str) -> Any:
    """The value at the path that `fields.<key>` gives."""
    value = lookup(item, path)
    if value is ABSENT:
        raise missing_field(item, key, path)
    return value


def missing_field(item: Any, key: str, path: str) -> Unusable:
    """The refusal of an item that lacks a field. It lists the paths that the item does have."""
    node = item.item if type(item) is Enclosed else item
    if type(node) is not dict:
        return Unusable(
            Reason.WRONG_TYPE,
            f"expected an object with {path!r}, not {quote(node)}; if each topic carries one "
            "value, put {tag} in the source's `topic` and name the `tags`",
        )
    paths = [quote(found) for found in islice(_paths(node, ""), _PATHS_SHOWN + 1)]
    shown = ", ".join(paths[:_PATHS_SHOWN]) + (", ..." if len(paths) > _PATHS_SHOWN else "")
    batch = ", and `fields.items` to the array that holds a batch" if "[]'" in shown else ""
    return Unusable(
        Reason.MISSING_FIELD,
        f"no field {path!r} among {shown or 'none'}; set the source's `fields.{key}`{batch}",
    )


def _paths(node: dict[str, Any], prefix: str) -> Iterator[str]:
    for key, value in node.items():
        if type(value) is dict and value:
            yield from _paths(value, f"{prefix}{key[:100]}.")
        else:
            yield prefix + key[:100] + ("[]" if type(value) is list else "")

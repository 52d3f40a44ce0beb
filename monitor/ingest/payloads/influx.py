"""Influx line protocol, read into the shape that Telegraf gives the same metrics in JSON."""

import re
from typing import Any

from monitor.ingest.payloads.decoded import Decoded, Reason, Rejection, check_count, quote
from monitor.ingest.payloads.json_payload import as_text

# The quantifiers are possessive, so the time to match is linear whatever the text.
_NAME = r"(?:[^\\, ]|\\.)++"
_KEY = r"(?:[^\\, =]|\\.)++"
_TAG = rf",({_KEY})=({_NAME})"
_FIELD = rf'({_KEY})=("(?:[^\\"]|\\.)*+"|[^, "]++)'
_LINE = re.compile(
    rf"(?P<name>{_NAME})(?P<tags>(?:{_TAG})*+) ++(?P<fields>{_FIELD}(?:,{_FIELD})*+)"
    r"(?: ++(?P<timestamp>-?[0-9]{1,19}))?"
)
_tags_in, _fields_in = re.compile(_TAG).findall, re.compile(_FIELD).findall
_ESCAPE = re.compile(r'\\([, ="\\])')
_INTEGER = re.compile("-?[0-9]{1,20}[iu]")
_BOOLEANS = {"t": True, "true": True, "f": False, "false": False}


def parse(payload: bytes, out: Decoded) -> list[dict[str, Any]]:
    """An item for each line. A line that does not parse costs only itself.

    >>> parse(b"wind,unit=WTG\\\\ 1 dir=231i,ok=t 1767225600", Decoded())[0]["tags"]
    {'unit': 'WTG 1'}
    """
    check_count(payload.count(b"\n"), "lines")
    items = []
    for line in map(str.strip, as_text(payload).split("\n")):
        if not line or line.startswith("#"):
            continue
        if match := _LINE.fullmatch(line):
            items.append(_item(match))
        else:
            detail = f"{quote(line)} is not Influx line protocol; check the source's `format`"
            out.rejected.append(Rejection(Reason.NOT_INFLUX, detail))
    return items


def _item(line: re.Match[str]) -> dict[str, Any]:
    return {
        "name": _unescaped(line["name"]),
        "tags": {_unescaped(key): _unescaped(text) for key, text in _tags_in(line["tags"])},
        "fields": {_unescaped(key): _value(text) for key, text in _fields_in(line["fields"])},
        "timestamp": int(line["timestamp"]) if line["timestamp"] else None,
    }


def _value(text: str) -> Any:
    if text.startswith('"'):
        return _unescaped(text[1:-1])
    if _INTEGER.fullmatch(text):
        return int(text[:-1])
    try:
        return float(text)
    except ValueError:
        return _BOOLEANS.get(text.lower(), text)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text

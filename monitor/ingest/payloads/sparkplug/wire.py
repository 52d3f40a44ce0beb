"""The Sparkplug B payload: the part of its protobuf schema that is needed, and its values."""

import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from monitor.ingest.payloads.decoded import (
    MAX_ADDRESS_LENGTH,
    MAX_ITEMS,
    MAX_NESTING,
    MAX_PAYLOAD_BYTES,
    Reason,
    Unusable,
    check_count,
)

# Name, number and type of each field. Protobuf skips the fields that are left out. Text is
# declared as bytes, so that one metric in another encoding does not spoil the payload.
_SCHEMA = {
    "Payload": [
        ("timestamp", 1, "uint64"),
        ("metrics", 2, "repeated Metric"),
        ("seq", 3, "uint64"),
        ("uuid", 4, "bytes"),
        ("body", 5, "bytes"),
    ],
    "Metric": [
        ("name", 1, "bytes"),
        ("alias", 2, "uint64"),
        ("timestamp", 3, "uint64"),
        ("datatype", 4, "uint32"),
        ("is_historical", 5, "bool"),
        ("is_null", 7, "bool"),
        ("properties", 9, "PropertySet"),
        ("int_value", 10, "uint32"),
        ("long_value", 11, "uint64"),
        ("float_value", 12, "float"),
        ("double_value", 13, "double"),
        ("boolean_value", 14, "bool"),
        ("string_value", 15, "bytes"),
        ("template_value", 18, "Template"),
    ],
    "PropertySet": [("keys", 1, "repeated bytes"), ("values", 2, "repeated PropertyValue")],
    "PropertyValue": [
        ("int_value", 3, "uint32"),
        ("long_value", 4, "uint64"),
        ("boolean_value", 7, "bool"),
        ("string_value", 8, "bytes"),
    ],
    "Template": [("metrics", 2, "repeated Metric"), ("is_definition", 5, "bool")],
}

# The data types Int8, Int16, Int32 and Int64.
SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
_BOOLEAN = 11
_COMPRESSED = b"SPBV1.0_COMPRESSED"
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def _payload_class() -> Any:
    schema = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for message_name, fields in _SCHEMA.items():
        message = schema.message_type.add(name=message_name)
        for name, number, declaration in fields:
            label, _, kind = declaration.rpartition(" ")
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_REPEATED if label else field.LABEL_OPTIONAL
            if kind in _SCHEMA:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = field.Type.Value(f"TYPE_{kind.upper()}")
            if name.endswith("_value"):
                if not message.oneof_decl:
                    message.oneof_decl.add(name="value")
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse(payload: bytes) -> Any:
    try:
        message = Payload.FromString(payload)
        return _unpacked(message) if message.uuid == _COMPRESSED else message
    except (DecodeError, zlib.error):
        raise Unusable(
            Reason.NOT_SPARKPLUG,
            "the payload is not Sparkplug B protobuf; check the edge node's encoding",
        ) from None


def _unpacked(wrapper: Any) -> Any:
    """Eclipse Tahu and Ignition wrap a whole payload, packed with GZIP or DEFLATE, in another."""
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    body = inflater.decompress(wrapper.body, MAX_PAYLOAD_BYTES + 1)
    if len(body) > MAX_PAYLOAD_BYTES:
        raise Unusable(
            Reason.TOO_LARGE,
            f"a payload may unpack to {MAX_PAYLOAD_BYTES} bytes; send smaller ones",
        )
    if not inflater.eof:
        raise DecodeError
    message = Payload.FromString(body)
    if wrapper.HasField("seq") and not message.HasField("seq"):
        message.seq = wrapper.seq
    return message


def flatten(message: Any, names: dict[int, str]) -> list[tuple[str | None, Any]]:
    """Each metric with its name, which is None for an alias that `names` lacks.

    A template's members are named as if in a folder, and take its time if they have none.
    """
    metrics = list(islice(_walk(message.metrics, names, "", 0), MAX_ITEMS + 1))
    check_count(len(metrics), "metrics")
    return metrics


def _walk(
    metrics: Any, names: dict[int, str], folder: str, depth: int
) -> Iterator[tuple[str | None, Any]]:
    if depth > MAX_NESTING:
        raise Unusable(Reason.TOO_DEEP, f"templates are nested more than {MAX_NESTING} levels deep")
    for metric in metrics:
        if metric.name:
            name: str | None = (folder + metric.name.decode(errors="replace"))[:MAX_ADDRESS_LENGTH]
        else:
            name = names.get(metric.alias) if metric.HasField("alias") else None
        yield name, metric
        if name and metric.HasField("template_value") and not metric.template_value.is_definition:
            for member in metric.template_value.metrics:
                member.timestamp = member.timestamp or metric.timestamp
                member.is_historical |= metric.is_historical
            yield from _walk(metric.template_value.metrics, names, f"{name}/", depth + 1)


def value_of(holder: Any, datatype: int = 0) -> Any:
    """The value of a metric or a property, or None if it has none that is a number or text."""
    kind = holder.WhichOneof("value")
    if kind in (None, "template_value"):
        return None
    value = getattr(holder, kind)
    if kind == "string_value":
        return value.decode(errors="replace")
    if kind == "float_value":
        # Single precision: 7.1 arrives as 7.099999904632568.
        return float(f"{value:.7g}")
    if type(value) is int and (bits := SIGNED_BITS.get(datatype)):
        # Encoders differ on whether they extend the sign to the width of the field.
        half = 1 << (bits - 1)
        return (value + half) % (2 * half) - half
    return value


def quality_of(metric: Any) -> Any:
    if metric.HasField("properties"):
        for key, value in zip(metric.properties.keys, metric.properties.values, strict=False):
            if key.lower() == b"quality":
                return value_of(value)
    return None


def rebirth_request(now_us: int) -> bytes:
    now_ms = now_us // 1000
    request = Payload(timestamp=now_ms)
    request.metrics.add(
        name=b"Node Control/Rebirth", timestamp=now_ms, datatype=_BOOLEAN, boolean_value=True
    )
    return bytes(request.SerializeToString())

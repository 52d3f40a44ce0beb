"""Check JSON against the types that Grafana generates from its schema and publishes as an SDK.

The SDK's own loaders check nothing, so this walks its annotations. It is stricter than Grafana:
a key that the schema does not name is an error, since Grafana would ignore a misspelt one.
"""

import enum
import importlib
import re
import typing

from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models import common, dashboard, prometheus

# The Prometheus data source reads these from an annotation, but the published types lack them.
UNPUBLISHED = {dashboard.AnnotationQuery: {"title_format": str, "tag_keys": str}}
FIELD_OPTIONS = {"timeseries": common.GraphFieldConfig, "table": common.TableFieldOptions}


def problems(board):
    found = list(_check(board, dashboard.Dashboard, "dashboard"))
    for panel in board["panels"]:
        found += _check_panel(panel)
    return found


def _check_panel(panel):
    """Check the parts whose type depends on the kind of panel."""
    where = panel["title"]
    try:
        options = importlib.import_module(f"grafana_foundation_sdk.models.{panel['type']}").Options
    except ImportError:
        yield f"{where}: {panel['type']} is not a built-in panel"
        return
    yield from _check(panel["options"], options, f"{where}.options")
    fields = [panel["fieldConfig"]["defaults"]]
    for override in panel["fieldConfig"]["overrides"]:
        for one in override["properties"]:
            first, _, rest = one["id"].partition(".")
            fields.append({first: {rest: one["value"]} if rest else one["value"]})
    for field in fields:
        yield from _check(field, dashboard.FieldConfig, f"{where}.field")
        if "custom" in field:
            yield from _check(field["custom"], FIELD_OPTIONS[panel["type"]], f"{where}.custom")


def _check(value, hint, where):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Union:
        closest = min((list(_check(value, one, where)) for one in arguments), key=len)
        yield from closest
    elif origin is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _check(item, arguments[0], f"{where}[{index}]")
    elif origin is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from _check(item, arguments[1], f"{where}.{key}")
    elif isinstance(value, dict) and (hasattr(hint, "to_json") or hint is Dataquery):
        model = prometheus.Dataquery if hint is Dataquery else hint
        hints = typing.get_type_hints(model) | UNPUBLISHED.get(model, {})
        for key, item in value.items():
            name = re.sub("([A-Z]+)", r"_\1", key).lower()
            # The SDK appends _val to the names that Python has taken.
            member = hints.get(name) or hints.get(f"{name}_val")
            if member is None or "_" in key:
                yield f"{where}.{key} is not in the schema"
            else:
                yield from _check(item, member, f"{where}.{key}")
    elif not _fits(value, hint):
        yield f"{where} is {value!r}, not {hint}"


def _fits(value, hint):
    if typing.get_origin(hint) is typing.Literal:
        return value in typing.get_args(hint)
    if isinstance(hint, enum.EnumType):
        return value in [member.value for member in hint]
    return hint in (object, type(value)) or (hint is float and type(value) is int)

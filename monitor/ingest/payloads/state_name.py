"""The name under which a source's state is stored."""

import hashlib

import msgspec

from monitor.ingest.payloads.settings import SourceSettings

# Stored states are found by these, so never change them. Other inputs are left out on purpose:
# to add one must not cost the values that are held.
_INPUTS = ("speed", "direction", "nacelle", "vane", "power")
_FIELDS = (*_INPUTS, "items", "time", "site", "turbine", "quality", "tag", "value")


def state_name(source: SourceSettings) -> str:
    """Stored values hold while they mean the same, wherever the source stands in the list."""
    fields = {key: getattr(source.fields, key) for key in _FIELDS}
    tags = source.tags and {key: getattr(source.tags, key) for key in (*_INPUTS, "pattern")}
    meaning = [
        *(source.topic, source.site, source.turbine, source.only, fields, tags, source.on_change),
        *(source.speed_unit, source.direction_unit, source.power_unit, source.timezone),
        *sorted(source.scale.items()),
    ]
    return hashlib.sha256(msgspec.json.encode(meaning)).hexdigest()[:12]

"""Payloads in which each item is a whole sample, the default payload among them."""

import math
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from monitor.engine.inputs import EXTRAS, INPUTS
from monitor.engine.samples import Sample, Signal, given_extras
from monitor.ingest.payloads.assembly import Stamp, assemble
from monitor.ingest.payloads.clock import EPOCH, MICROSECOND
from monitor.ingest.payloads.decoded import MAX_ITEMS, Decoded, Unusable
from monitor.ingest.payloads.json_payload import ABSENT, Enclosed, lookup, missing_field
from monitor.ingest.payloads.opcua import status_around
from monitor.ingest.payloads.reader import Address, Reader
from monitor.ingest.payloads.settings import NONE, SourceSettings
from monitor.ingest.payloads.values import is_calm
from monitor.ingest.vocabulary.angles import ANGLES, main_angle
from monitor.ingest.vocabulary.times import END_US

# A field by which an item says which angle is its main one: "nacelle", "vane" or "none".
MAIN_ANGLE_FIELD = "main_angle"

_DIRECTION = main_angle(["direction"])
_NUMBERS = frozenset({float, int})
_from_iso = datetime.fromisoformat


class RecordReader(Reader):
    def __init__(self, source: SourceSettings, calm_below_mps: float) -> None:
        super().__init__(source)
        fields = source.fields
        self._calm_below_mps = calm_below_mps
        named = fields.named
        usual = {
            one.key: one.name
            for one in INPUTS
            if getattr(fields, one.key) != NONE and one.name not in named.values()
        }
        self._paths = usual | named
        self._heads = [(key, path, path.partition(".")[0]) for key, path in self._paths.items()]
        # None where the source names no angle. Then the fields of each item decide.
        self._main = None
        if fields.direction == NONE or any(key in named for key in ANGLES):
            self._main = main_angle(named)

        self._signal, parts = self._main or main_angle(self._paths)
        plain = ("speed", *parts[:1], "power")
        self._keys = (fields.time or "time", *(self._paths.get(key) for key in plain))
        self._factors = tuple(self.values.factors[key] for key in plain)
        self._extras = [(one.key, self._paths.get(one.key)) for one in EXTRAS]
        self._other_keys = frozenset({MAIN_ANGLE_FIELD, *(path for _, path in self._extras)})
        self._is_flat = (
            fields.time != NONE
            and len(parts) == 1
            and source.time_format == "auto"
            and source.direction_unit != "signed_degrees"
            and not self.values.is_towards
            and not (fields.items or fields.site or fields.turbine or fields.quality or source.only)
            and not any("." in path for path in (fields.time or "", *self._paths.values()))
        )

    def read(
        self, address: Address, payload: bytes, received_us: int, retained: bool, out: Decoded
    ) -> None:
        document = self._parse(payload, out)
        if self._is_flat and not retained and self._read_plain(document, address, out):
            return
        for item in self._items(document, out):
            try:
                self._read_item(item, address, received_us, retained, out)
            except Unusable as unusable:
                out.rejected.append(unusable.rejection)

    def _read_plain(self, document: Any, address: Address, out: Decoded) -> bool:
        """The hot path: what `_read_item` gives, if all are plain numbers with RFC 3339 times."""
        items = document if type(document) is list else (document,)
        if len(items) > MAX_ITEMS:
            return False
        site, turbine, _, _ = address
        time_key, speed_key, angle_key, power_key = self._keys
        to_mps, to_deg, to_kw = self._factors
        codes, signal, nan = self.values.codes, self._signal, math.nan
        has_no_others = self._other_keys.isdisjoint
        samples = []
        try:
            for item in items:
                stamp, speed, angle = item[time_key], item[speed_key], item[angle_key]
                power = item.get(power_key)
                if power is None or power in codes:
                    power = nan
                time_us = (_from_iso(stamp) - EPOCH) // MICROSECOND
                if not (
                    type(speed) in _NUMBERS
                    and type(angle) in _NUMBERS
                    and type(power) in _NUMBERS
                    and speed not in codes
                    and angle not in codes
                    and 0 <= time_us < END_US
                    and stamp[4] == "-"
                ):
                    return False
                sample = Sample(
                    site, turbine, time_us, speed * to_mps, angle * to_deg, power * to_kw, signal
                )
                if not has_no_others(item):
                    if MAIN_ANGLE_FIELD in item:
                        return False
                    read = self.values.optional
                    extras = [
                        read(key, item[at]) if at in item else nan for key, at in self._extras
                    ]
                    sample = replace(sample, extras=given_extras(extras))
                samples.append(sample)
        except (LookupError, TypeError, ValueError, OverflowError):
            return False
        out.samples = samples
        return True

    def _read_item(
        self, item: Any, address: Address, received_us: int, retained: bool, out: Decoded
    ) -> None:
        raw = self._raw_values(item)
        main = self._main or _main_angle_of(item, raw)
        needed = ("speed", *main[1])
        if raw.keys().isdisjoint(needed):
            raise self._missing(item, "speed")
        site, turbine, _, _ = self._with_fields(address, item)
        raw_time = self._raw_time(item, "time", raw.get(needed[-1]))
        timed = raw_time is not None
        time_us = received_us
        if timed:
            written = [raw[key] for key in needed if key in raw]
            time_us = self.clock.read(raw_time, (site, turbine), written, received_us)
        if retained:
            self.clock.check_retained(time_us if timed else None, received_us)
        values = self._values_of(item, raw, needed, out)
        assemble(Stamp(site, turbine, time_us, timed), values, main, out)

    def _raw_values(self, item: Any) -> dict[str, Any]:
        """Most inputs are absent, which their paths' first keys show sooner than a lookup."""
        paths: Iterable[tuple[str, str]] = self._paths.items()
        own, around = (item.item, item.envelope) if type(item) is Enclosed else (item, {})
        if type(own) is dict and type(around) is dict:
            paths = [
                (key, path)
                for key, path, head in self._heads
                if head in own or head in around or path in own or path in around
            ]
        return {key: raw for key, path in paths if (raw := lookup(item, path)) is not ABSENT}

    def _values_of(
        self, item: Any, raw: dict[str, Any], needed: tuple[str, ...], out: Decoded
    ) -> dict[str, float | None]:
        """Each input's value. Of the faults in those that are needed, the first is counted."""
        try:
            if quality_path := self.source.fields.quality:
                self.values.check_quality(lookup(item, quality_path))
        except Unusable as unusable:
            out.rejected.append(unusable.rejection)
            return {"speed": None}
        values: dict[str, float | None] = {
            key: self.values.optional(key, value) for key, value in raw.items() if key not in needed
        }
        for key in needed:
            try:
                # Weather stations send no direction in calm. In wind, the mapping is in doubt.
                if key not in raw and not is_calm(values.get("speed"), self._calm_below_mps):
                    raise self._missing(item, key)
                if "." in (path := self._paths.get(key, "")):
                    self.values.check_quality(status_around(item, path))
                values[key] = self.values.measurement(key, raw.get(key))
            except Unusable as unusable:
                if None not in values.values():
                    out.rejected.append(unusable.rejection)
                values[key] = None
        return values

    def _missing(self, item: Any, key: str) -> Unusable:
        return missing_field(item, key, self._paths.get(key, key))


def _main_angle_of(item: Any, raw: dict[str, Any]) -> tuple[Signal, tuple[str, ...]]:
    stated = lookup(item, MAIN_ANGLE_FIELD)
    if stated is ABSENT and "direction" in raw:
        return _DIRECTION
    if stated == NONE or (stated in ANGLES and stated in raw):
        return main_angle([stated])
    return main_angle([key for key in ANGLES if key in raw] or ["direction"])

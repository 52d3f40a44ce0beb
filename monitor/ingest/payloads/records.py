"""Payloads in which each item is a whole sample, the default payload among them."""

import math
from datetime import datetime
from typing import Any

from monitor.engine.samples import Sample, Signal
from monitor.ingest.payloads.clock import END_US, EPOCH, MICROSECOND
from monitor.ingest.payloads.decoded import Blank, Decoded, Unusable
from monitor.ingest.payloads.json_payload import ABSENT, lookup, missing_field, parse, required
from monitor.ingest.payloads.reader import Address, Reader
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.values import ANGLES, angle_of, is_calm

_USUAL_ANGLES = {"direction": "wind_direction", "nacelle": "nacelle_position", "vane": "vane_angle"}
_NUMBERS = frozenset({float, int})
_from_iso = datetime.fromisoformat


class RecordReader(Reader):
    def __init__(self, source: SourceSettings, calm_below_mps: float) -> None:
        super().__init__(source)
        fields = source.fields
        self._calm_below_mps = calm_below_mps
        self._speed = fields.speed or "wind_speed"
        self._power = fields.power or "power"
        self._named_angles = {key: path for key, path in fields.named.items() if key in ANGLES}
        self._angles = self._named_angles or _USUAL_ANGLES

        quantity, angle_path = next(iter(self._angles.items()))
        self._keys = (fields.time or "time", self._speed, angle_path, self._power)
        self._factors = tuple(self.values.factors[key] for key in ("speed", quantity, "power"))
        self._signal = Signal[quantity.upper()]
        self._is_flat = (
            len(self._named_angles) < 2
            and source.time_format == "auto"
            and source.direction_unit != "signed_degrees"
            and not (fields.items or fields.site or fields.turbine or fields.quality or source.only)
            and not any("." in key for key in self._keys)
        )

    def read(
        self, address: Address, payload: bytes, received_us: int, retained: bool, out: Decoded
    ) -> None:
        items = self._items(parse(payload), out)
        if self._is_flat and not retained and self._read_plain(items, address, out):
            return
        for item in items:
            try:
                out.samples.append(self._sample(item, address, received_us, retained, out))
            except Unusable as unusable:
                out.rejected.append(unusable.rejection)

    def _read_plain(self, items: list[Any], address: Address, out: Decoded) -> bool:
        """The hot path: what `_sample` gives, if all are plain numbers with RFC 3339 times."""
        site, turbine, _ = address
        time_key, speed_key, angle_key, power_key = self._keys
        to_mps, to_deg, to_kw = self._factors
        codes, signal, nan = self.values.codes, self._signal, math.nan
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
                samples.append(
                    Sample(
                        site,
                        turbine,
                        time_us,
                        speed * to_mps,
                        angle * to_deg,
                        power * to_kw,
                        signal,
                    )
                )
        except (LookupError, TypeError, ValueError, OverflowError):
            return False
        out.samples = samples
        return True

    def _sample(
        self, item: Any, address: Address, received_us: int, retained: bool, out: Decoded
    ) -> Sample:
        raw_speed = required(item, "speed", self._speed)
        raw_angles = self._raw_angles(item)
        site, turbine, _ = self._with_fields(address, item)
        raw_time = self._raw_time(item, "time")
        timed = raw_time is not None
        time_us = received_us
        if timed:
            raw = [raw_speed, *(angle for angle in raw_angles.values() if angle is not ABSENT)]
            time_us = self.clock.read(raw_time, (site, turbine), raw, received_us)
        if retained:
            self.clock.check_retained(time_us if timed else None, received_us)
        try:
            if quality_path := self.source.fields.quality:
                self.values.check_quality(lookup(item, quality_path))
            speed_mps = self.values.measurement("speed", raw_speed)
            angle_deg, signal = self._angle(item, raw_angles, speed_mps)
        except Unusable as unusable:
            out.rejected.append(unusable.rejection)
            return Blank.at(site, turbine, time_us, timed)
        power_kw = self.values.measurement("power", lookup(item, self._power))
        return Sample(site, turbine, time_us, speed_mps, angle_deg, power_kw, signal, timed)

    def _raw_angles(self, item: Any) -> dict[str, Any]:
        """The angles that the source names, or else those of the usual ones that the item has."""
        raw = {key: lookup(item, path) for key, path in self._angles.items()}
        if self._named_angles:
            return raw
        given = {key: value for key, value in raw.items() if value is not ABSENT}
        return given if given and "direction" not in given else {"direction": raw["direction"]}

    def _angle(self, item: Any, raw: dict[str, Any], speed_mps: float) -> tuple[float, Signal]:
        # Weather stations leave the direction out in calm. In wind, the mapping is in doubt.
        for key, value in raw.items():
            if value is ABSENT and not is_calm(speed_mps, self._calm_below_mps):
                raise missing_field(item, key, self._angles[key])
        return angle_of({key: self.values.measurement(key, value) for key, value in raw.items()})

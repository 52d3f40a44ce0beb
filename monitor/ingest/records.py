"""Payloads in which each item is a whole sample, the default payload among them."""

from typing import Any

from monitor.engine.samples import Sample, Signal
from monitor.ingest.decoded import Decoded, Unusable
from monitor.ingest.json_payload import ABSENT, items_of, lookup, missing_field
from monitor.ingest.reader import Address, Reader, required
from monitor.ingest.settings import SourceSettings
from monitor.ingest.values import angle_of

_DEFAULT_ANGLES = {
    "direction": "wind_direction",
    "nacelle": "nacelle_position",
    "vane": "vane_angle",
}


class RecordReader(Reader):
    def __init__(self, source: SourceSettings, calm_below_mps: float) -> None:
        super().__init__(source)
        fields = source.fields
        self._calm_below_mps = calm_below_mps
        self._time = fields.time or "time"
        self._speed = fields.speed or "wind_speed"
        self._power = fields.power or "power"
        self._named_angles = {
            key: path for key, path in fields.named.items() if key in _DEFAULT_ANGLES
        }
        self._angles = self._named_angles or _DEFAULT_ANGLES

    def read(
        self, address: Address, document: Any, received_us: int, retained: bool, out: Decoded
    ) -> None:
        for item in items_of(document, self.source.fields.items):
            try:
                out.samples.append(self._sample(item, address, received_us, retained))
            except Unusable as unusable:
                out.rejected.append(unusable.rejection)

    def _sample(self, item: Any, address: Address, received_us: int, retained: bool) -> Sample:
        fields, measurement = self.source.fields, self.values.measurement
        raw_speed = required(item, "speed", self._speed)
        site, turbine = self.names_in(item, address)
        if fields.quality:
            self.values.check_quality(lookup(item, fields.quality))
        speed_mps = measurement("speed", raw_speed)
        angle_deg, signal = self._angle(item, speed_mps)
        power_kw = measurement("power", lookup(item, self._power))
        raw_time = required(item, "time", self._time) if fields.time else lookup(item, self._time)
        timed = raw_time is not ABSENT and raw_time is not None
        time_us = received_us
        if timed:
            time_us = self.clock.read(
                raw_time, (site, turbine), (speed_mps, angle_deg), received_us
            )
        if retained:
            self.clock.check_retained(time_us if timed else None, received_us)
        return Sample(site, turbine, time_us, speed_mps, angle_deg, power_kw, signal, timed)

    def _angle(self, item: Any, speed_mps: float) -> tuple[float, Signal]:
        raw = {key: lookup(item, path) for key, path in self._angles.items()}
        if not self._named_angles:
            given = {key: value for key, value in raw.items() if value is not ABSENT}
            raw = given if given and "direction" not in given else {"direction": raw["direction"]}
        # Weather stations leave the direction out in calm. In wind, the mapping is in doubt.
        for key, value in raw.items():
            if value is ABSENT and speed_mps > 0 and speed_mps >= self._calm_below_mps:
                raise missing_field(item, key, self._angles[key])
        return angle_of({key: self.values.measurement(key, value) for key, value in raw.items()})

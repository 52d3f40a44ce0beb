"""A decoder under a made-up clock."""

import json
import math
import tomllib
from pathlib import Path

import msgspec

from monitor.config import load_settings
from monitor.engine.times import SECOND_US
from monitor.ingest.payloads.decoded import Blank, Reason
from monitor.ingest.payloads.decoder import Decoder
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.payloads.sparkplug.wire import Payload

EXAMPLES = Path(__file__).parents[2] / "configs" / "sources"
# 2026-01-01T00:00:00Z
START_S = 1_767_225_600


def example(name, **changes):
    (shipped,) = load_settings(EXAMPLES / f"{name}.toml").sources
    return msgspec.convert(msgspec.to_builtins(shipped) | changes, SourceSettings)


def source(text=""):
    return msgspec.convert(tomllib.loads(text), SourceSettings)


class Listener:
    """Collects all that a decoder gives. Its wall clock starts a day after START_S."""

    def __init__(self, *sources):
        self.sources = sources or (source(),)
        self.decoder = Decoder(self.sources)
        self.now_us = (START_S + 86_400) * SECOND_US
        self.samples, self.blanks, self.rejected, self.published = [], [], [], []
        self.stored = {}
        self.wait(0)

    def send(self, topic, payload, retained=False):
        if not isinstance(payload, bytes):
            payload = json.dumps(payload).encode()
        self.now_us += 100
        return self._collect(self.decoder.decode(topic, payload, self.now_us, retained))

    def wait(self, seconds):
        self._collect(self.decoder.tick(self.now_us))
        for _ in range(seconds):
            self.now_us += SECOND_US
            self._collect(self.decoder.tick(self.now_us))

    def restart(self, *sources):
        self.decoder = Decoder(sources or self.sources)
        self.decoder.restore(self.stored)

    @property
    def reasons(self):
        return [rejection.reason for rejection in self.rejected]

    @property
    def values(self):
        """Speed, angle and power of each sample, with None for NaN."""
        rows = [(s.speed_mps, s.direction_deg, s.power_kw) for s in self.samples]
        return [tuple(None if math.isnan(x) else round(x, 6) for x in row) for row in rows]

    @property
    def seconds(self):
        """Each sample's time since START_S."""
        return [sample.time_us / SECOND_US - START_S for sample in self.samples]

    @property
    def by_time(self):
        """The values by `seconds`. As in the engine, the first sample of each time counts."""
        return dict(reversed(list(zip(self.seconds, self.values, strict=True))))

    def _collect(self, decoded):
        for sample in decoded.samples:
            (self.blanks if type(sample) is Blank else self.samples).append(sample)
        self.rejected += decoded.rejected
        self.published += decoded.publish
        changed = self.stored | self.decoder.changes()
        self.stored = {key: blob for key, blob in changed.items() if blob is not None}
        assert all(rejection.reason != Reason.INTERNAL_ERROR for rejection in decoded.rejected)
        return decoded


class EdgeNode:
    """Makes the Sparkplug messages of one edge node. Only births carry names and types."""

    def __init__(self, group="hill", name="edge"):
        self.group, self.name = group, name
        self.seq = 0
        self._aliases = {}

    def birth(self, bd_seq=0):
        self.seq = 0
        self._aliases.clear()
        return self._life("NBIRTH", self._numbered(), bd_seq)

    def death(self, bd_seq=0):
        return self._life("NDEATH", Payload(), bd_seq)

    def device_birth(self, device, time_s, **values):
        payload = self._numbered(timestamp=round(time_s * 1000))
        for name, value in values.items():
            alias = self._aliases.setdefault((device, name), len(self._aliases))
            datatype = 3 if isinstance(value, int) else 10
            payload.metrics.add(name=name.encode(), alias=alias, datatype=datatype, **_value(value))
        return self._message("DBIRTH", payload, device)

    def data(self, device, time_s, **values):
        payload = self._numbered(timestamp=round(time_s * 1000))
        for name, value in values.items():
            payload.metrics.add(alias=self._aliases[device, name], **_value(value))
        return self._message("DDATA", payload, device)

    def device_death(self, device):
        return self._message("DDEATH", self._numbered(), device)

    def _life(self, kind, payload, bd_seq):
        payload.metrics.add(name=b"bdSeq", datatype=4, long_value=bd_seq)
        return self._message(kind, payload)

    def _numbered(self, **fields):
        payload = Payload(seq=self.seq, **fields)
        self.seq = (self.seq + 1) % 256
        return payload

    def _message(self, kind, payload, *device):
        topic = "/".join(["spBv1.0", self.group, kind, self.name, *device])
        return topic, payload.SerializeToString()


def _value(value):
    if value is None:
        return {"is_null": True}
    return {"int_value": value % 2**32} if isinstance(value, int) else {"double_value": value}

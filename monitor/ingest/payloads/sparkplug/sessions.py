"""The life of edge nodes and their devices: births, aliases, sequence numbers and deaths.

This is kept apart from the sources' mappings, so aliases outlast a change of those too.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import field

from monitor.engine.times import DAY_US, MINUTE_US
from monitor.ingest.payloads.decoded import Decoded, Reason, Rejection, Unusable, quote
from monitor.ingest.payloads.joins.on_change import OnChangeJoin
from monitor.ingest.payloads.reader import Address
from monitor.ingest.payloads.settings import SPARKPLUG_NAMESPACE
from monitor.ingest.payloads.sparkplug import wire
from monitor.ingest.payloads.sparkplug.aliases import Fit
from monitor.ingest.payloads.sparkplug.metrics import MetricReader, Report
from monitor.ingest.payloads.state import Entry, StateTable

MAX_METRICS = 5_000_000
REBIRTH_INTERVAL_US = MINUTE_US

_SEQUENCE = 256
# Message types, and the number of levels in their topics.
_LEVELS = {"NBIRTH": 4, "NDATA": 4, "NDEATH": 4, "DBIRTH": 5, "DDATA": 5, "DDEATH": 5}


class Node(Entry):
    seq: int | None = None
    # The number that ties a death to its birth.
    bd_seq: int | None = None
    devices: set[str] = field(default_factory=set)
    rebirth_asked_us: int | None = None


class Device(Entry):
    """A device, or an edge node as the holder of its own metrics."""

    born: bool = False
    names: dict[int, str] = field(default_factory=dict)
    signed_types: dict[str, int] = field(default_factory=dict)
    turbine_keys: set[str] = field(default_factory=set)
    # Since the last sequence gap, whether each watched metric has had a value that fits its alias.
    # None if there has been no gap since the birth.
    confirmed: dict[str, bool] | None = None

    @property
    def size(self) -> int:
        return len(self.names) + len(self.signed_types)


class Sessions:
    def __init__(self, readers: Sequence[MetricReader]) -> None:
        self._readers = readers
        # Only these hold values, which a gap puts in doubt and a death ends.
        self._joins = [r.join for r in readers if isinstance(r.join, OnChangeJoin)]
        self._nodes = StateTable("sparkplug-node", Node)
        self._devices = StateTable("sparkplug-device", Device)
        self.tables: list[StateTable[Any]] = [self._nodes, self._devices]
        # No less than the devices' total size, which is counted only when this passes the limit.
        self._size_bound = MAX_METRICS

    def read(
        self,
        topic: str,
        routes: Sequence[tuple[MetricReader, Address]],
        payload: bytes,
        now_us: int,
        retained: bool,
        out: Decoded,
    ) -> None:
        levels = topic.split("/")
        kind = levels[2]
        if _LEVELS.get(kind) != len(levels):
            out.ignored = "only births, data and deaths are read"
            return
        message = wire.parse(payload)
        node_key, origin = f"{levels[1]}/{levels[3]}", "/".join([levels[1], *levels[3:]])
        # Sparkplug forbids retaining these. Only a birth of a stranger can still be of use.
        if retained and not (kind.endswith("BIRTH") and origin not in self._devices.entries):
            raise Unusable(Reason.OLD_RETAINED, "Sparkplug messages must not be retained")
        node = self._nodes.edit(node_key, now_us)
        if not retained:
            self._follow(node, kind, message, origin, now_us, out)
        if kind.endswith("BIRTH"):
            self._learn(node, message, origin, now_us)
        if not kind.endswith("DEATH"):
            self._report(node, kind, message, origin, routes, now_us, retained, out)
            if not routes:
                out.ignored = "the topic of this node or device is not the source's `topic`"
        if any(r.reason in (Reason.NO_BIRTH, Reason.SEQUENCE_GAP) for r in out.rejected):
            self._ask_rebirth(node, topic, now_us, out)

    def _follow(
        self, node: Node, kind: str, message: Any, origin: str, now_us: int, out: Decoded
    ) -> None:
        """Keep the sequence, and end what a birth or a death ends."""
        seq = message.seq % _SEQUENCE if message.HasField("seq") else None
        if kind in ("NBIRTH", "NDEATH"):
            bd_seq = _bd_seq(message)
            if kind == "NDEATH" and _is_earlier(bd_seq, node.bd_seq):
                out.ignored = "this death belongs to an earlier connection of the node"
                return
            for device in sorted(node.devices):
                self._end(node, device, now_us, out)
            node.seq, node.bd_seq = (seq, bd_seq) if kind == "NBIRTH" else (None, None)
            return
        if seq is not None:
            if node.seq is not None and seq != (node.seq + 1) % _SEQUENCE:
                self._gap(node, seq, now_us, out)
            node.seq = seq
        if kind in ("DBIRTH", "DDEATH"):
            self._end(node, origin, now_us, out)

    def _gap(self, node: Node, seq: int, now_us: int, out: Decoded) -> None:
        out.rejected.append(
            Rejection(
                Reason.SEQUENCE_GAP,
                f"message {seq} follows {node.seq}, so changes may have been lost; "
                "the source's `request_rebirth` would fetch the present values",
            )
        )
        for origin in sorted(node.devices & self._devices.entries.keys()):
            device = self._devices.entries[origin]
            self._doubt(device, now_us, out)
            doubtful = {name: False for name, fits in (device.confirmed or {}).items() if not fits}
            if device.names and device.confirmed != doubtful:
                self._edit(node, origin, now_us).confirmed = doubtful

    def _doubt(self, device: Device, now_us: int, out: Decoded) -> None:
        for key in sorted(device.turbine_keys):
            for join in self._joins:
                join.doubt(key, now_us, out)

    def _end(self, node: Node, origin: str, now_us: int, out: Decoded) -> None:
        # The aliases go too: the next life may number its metrics differently.
        node.devices.discard(origin)
        if device := self._devices.entries.get(origin):
            for key in sorted(device.turbine_keys):
                for join in self._joins:
                    join.forget(key, origin, now_us, out)
            self._devices.remove(origin)

    def _learn(self, node: Node, birth: Any, origin: str, now_us: int) -> None:
        metrics = [(name, metric) for name, metric in wire.flatten(birth, {}) if name]
        self._size_bound += 2 * len(metrics)
        if self._size_bound > MAX_METRICS:
            self._size_bound = sum(d.size for d in self._devices.entries.values()) + len(metrics)
            if self._size_bound > MAX_METRICS:
                raise Unusable(
                    Reason.STATE_FULL,
                    f"{MAX_METRICS} metrics are known already; narrow the source's `topic`",
                )
        device = self._edit(node, origin, now_us)
        device.born = True
        device.names = {m.alias: name for name, m in metrics if m.HasField("alias")}
        device.signed_types = {
            name: m.datatype for name, m in metrics if m.datatype in wire.SIGNED_BITS
        }

    def _report(
        self,
        node: Node,
        kind: str,
        message: Any,
        origin: str,
        routes: Sequence[tuple[MetricReader, Address]],
        now_us: int,
        retained: bool,
        out: Decoded,
    ) -> None:
        device = self._devices.entries.get(origin)
        # A device is stored again only when it changes, and daily so that it is not forgotten.
        if device is None or now_us - device.touched_us > DAY_US:
            device = self._edit(node, origin, now_us)
        if not routes:
            return
        metrics = wire.flatten(message, device.names)
        named = [(name, metric) for name, metric in metrics if name]
        signed_types = device.signed_types if device.born else None
        is_birth = kind.endswith("BIRTH")
        report = Report(origin, named, signed_types, message.timestamp, is_birth, now_us, retained)
        knows_all = len(named) == len(metrics)
        if not self._aliases_hold(node, device, report, routes, knows_all, out):
            # Those that bear their own names are still what they say.
            report = report._replace(metrics=[pair for pair in named if pair[1].name])
        if len(report.metrics) < len(metrics):
            out.rejected.append(
                Rejection(
                    Reason.NO_BIRTH,
                    f"{quote(origin)} uses aliases from a birth that was not seen; restart the "
                    "edge node while this listens, or set the source's `request_rebirth`",
                )
            )
        for reader, address in routes:
            if new_keys := reader.take(address, report, out) - device.turbine_keys:
                self._edit(node, origin, now_us).turbine_keys |= new_keys

    def _aliases_hold(
        self,
        node: Node,
        device: Device,
        report: Report,
        routes: Sequence[tuple[MetricReader, Address]],
        knows_all: bool,
        out: Decoded,
    ) -> bool:
        if (confirmed := device.confirmed) is None:
            return True
        on_trial = [(name, m) for name, m in report.metrics if not (m.name or confirmed.get(name))]
        trial = report._replace(metrics=on_trial)
        fits = dict(pair for reader, address in routes for pair in reader.fits(address, trial))
        if not knows_all or Fit.IMPOSSIBLE in fits.values():
            self._end(node, report.origin, report.received_us, out)
            return False
        verdicts = {name: fit is Fit.GOOD for name, fit in fits.items()}
        if not verdicts.items() <= confirmed.items():
            self._edit(node, report.origin, report.received_us).confirmed = confirmed | verdicts
        if all((confirmed | verdicts).values()):
            return True
        self._doubt(device, report.received_us, out)
        return False

    def _edit(self, node: Node, origin: str, now_us: int) -> Device:
        device = self._devices.edit(origin, now_us)
        node.devices.add(origin)
        return device

    def _ask_rebirth(self, node: Node, topic: str, now_us: int, out: Decoded) -> None:
        if node.rebirth_asked_us and abs(now_us - node.rebirth_asked_us) < REBIRTH_INTERVAL_US:
            return
        if any(r.source.request_rebirth and r.nodes.fullmatch(topic) for r in self._readers):
            node.rebirth_asked_us = now_us
            _, group, _, name, *_ = topic.split("/")
            command = f"{SPARKPLUG_NAMESPACE}/{group}/NCMD/{name}"
            out.publish.append((command, wire.rebirth_request(now_us)))


def _bd_seq(message: Any) -> int | None:
    numbers = [wire.value_of(metric) for metric in message.metrics if metric.name == b"bdSeq"]
    return numbers[0] % _SEQUENCE if numbers and type(numbers[0]) is int else None


def _is_earlier(number: int | None, than: int | None) -> bool:
    if number is None or than is None:
        return False
    return 0 < (than - number) % _SEQUENCE < _SEQUENCE // 2

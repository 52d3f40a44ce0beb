"""A site's state as bytes: a format, a checksum, and MessagePack.

All of it is restored by name, with declared defaults. So a new field, table column or check needs
no new format; only a field whose meaning changes does.
"""

import struct
import zlib

import msgspec
from msgspec import Raw, Struct

from monitor.engine.checks.registry import CHECKS, KINDS
from monitor.engine.judge import judge as judges
from monitor.engine.judge.incidents import Incident
from monitor.engine.judge.judge import Command, Judge, Surroundings
from monitor.engine.leaps import Parked
from monitor.engine.ledger import Ledger, Told
from monitor.engine.state import format1
from monitor.engine.state.fields import Stored
from monitor.engine.stream import records
from monitor.engine.stream.scoring import reset_detectors
from monitor.engine.stream.stream import Stream
from monitor.engine.timeline import Timeline

FORMAT = 2
# The format, and the checksum of all that follows.
_PREFIX = struct.Struct("<II")
# The settings that the detectors' windows depend on.
_DETECTOR_SETTINGS = ("mode", "alpha")

_NOTES = {
    f"{check.name}{suffix}": kind
    for check in CHECKS
    for suffix, kind in (("", check.notes), (".site", check.site_notes))
    if kind
}
_NOTE_NAMES = {kind: name for name, kind in _NOTES.items()}


class _Judge(Struct):
    site: Stored
    turbines: Stored
    # Each with its turbine, or None for the site.
    notes: list[tuple[str | None, dict[str, Raw]]]
    incidents: list[tuple[str | None, dict[str, Incident]]]


class _Snapshot(Struct):
    site: str
    turbines: list[str]
    detectors: dict[str, str | float]
    stream: dict[str, Stored]
    judge: _Judge
    settled: _Judge | None = None
    told: list[Told] = []
    commands: list[Command] = []
    parked: dict[str, list[Parked]] = {}
    labels: dict[str, dict[str, str]] = {}
    silences: int = 0
    is_quiet: bool = False
    past: bytes | None = None


_STREAM = {
    "sites": records.SITE,
    "clocks": records.CLOCK,
    "series": records.TURBINE,
    "cells": records.CELL,
    "slots": records.SLOT,
    "extras": records.EXTRA,
}


def encode(timeline: Timeline) -> bytes:
    surroundings = timeline.judge.surroundings
    saved = _Snapshot(
        surroundings.site,
        timeline.judge.names,
        {key: getattr(surroundings.settings, key) for key in _DETECTOR_SETTINGS},
        {name: Stored.of(getattr(timeline.stream, name)) for name in _STREAM},
        _encode_judge(timeline.judge),
        _encode_judge(timeline.settled) if timeline.settled else None,
        timeline.ledger.everything(),
        timeline.commands,
        timeline.parked,
        surroundings.labels,
        timeline.silences,
        timeline.is_quiet,
        encode(timeline.past) if timeline.past else None,
    )
    body = msgspec.msgpack.encode(saved)
    return _PREFIX.pack(FORMAT, zlib.crc32(body)) + body


def _encode_judge(judge: Judge) -> _Judge:
    notes = [
        (owner, {_NOTE_NAMES[kind]: Raw(msgspec.msgpack.encode(one)) for kind, one in own.items()})
        for owner, own in judge.notes.items()
    ]
    incidents = list(judge.incidents.open.items())
    return _Judge(Stored.of(judge.sites), Stored.of(judge.turbines), notes, incidents)


def decode(blob: bytes, surroundings: Surroundings) -> tuple[Timeline, list[str]]:
    """The site, and what today's settings have reset. Fills in the site's name and labels."""
    if len(blob) < _PREFIX.size + 4:
        raise ValueError("the site's state is cut short")
    version, checksum = _PREFIX.unpack_from(blob)
    if not 1 <= version <= FORMAT:
        raise ValueError(f"the site's state has format {version}; this version reads {FORMAT}")
    body = memoryview(blob)[_PREFIX.size :]
    if zlib.crc32(body[4:] if version == 1 else body) != checksum:
        raise ValueError("the site's state does not match its checksum")
    timeline, detectors = (format1.decode if version == 1 else _decode)(body, surroundings)

    if not (timeline.settled or surroundings.is_history):
        # What came before is no longer at hand to be judged again.
        timeline.settled = timeline.judge.copy()
        site = timeline.stream.site
        site["floor_slot"] = max(site["floor_slot"], timeline.judge.site["next_slot"])
        site["late_samples"] = 0
    settings = surroundings.settings
    changed = [key for key in _DETECTOR_SETTINGS if detectors[key] != getattr(settings, key)]
    if not changed:
        return timeline, []
    for series in timeline.stream.series:
        reset_detectors(series, settings)
    return timeline, [
        f"detection.{' and '.join(changed)} changed, so the detectors' windows and cut-offs "
        "were reset; baselines, counts and incidents are kept"
    ]


def _decode(
    body: memoryview, surroundings: Surroundings
) -> tuple[Timeline, dict[str, str | float]]:
    saved = msgspec.msgpack.decode(body, type=_Snapshot)
    surroundings.site, surroundings.labels = saved.site, saved.labels
    tables = {name: kind.restore(saved.stream[name].table()) for name, kind in _STREAM.items()}
    shape = len(saved.turbines), len(tables["cells"])
    tables["slots"] = tables["slots"].reshape(shape)
    tables["extras"] = tables["extras"].reshape(shape if tables["extras"].size else (0, 0))
    timeline = Timeline(
        Stream(**tables),
        _decode_judge(saved.judge, saved.turbines, surroundings),
        _decode_judge(saved.settled, saved.turbines, surroundings) if saved.settled else None,
        Ledger(KINDS, saved.told),
        saved.commands,
        saved.parked,
        saved.silences,
        saved.is_quiet,
    )
    if saved.past:
        body = memoryview(saved.past)[_PREFIX.size :]
        timeline.past, _ = _decode(body, surroundings)
    return timeline, saved.detectors


def _decode_judge(saved: _Judge, names: list[str], surroundings: Surroundings) -> Judge:
    sites = judges.SITE.restore(saved.site.table())
    turbines = judges.TURBINE.restore(saved.turbines.table(), judges.new_turbine())
    judge = Judge(surroundings, sites, turbines)
    judge.names, judge.incidents.open = names, dict(saved.incidents)
    for owner, own in saved.notes:
        judge.notes[owner] = {
            _NOTES[name]: msgspec.msgpack.decode(one, type=_NOTES[name])
            for name, one in own.items()
            if name in _NOTES
        }
    return judge

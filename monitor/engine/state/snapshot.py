"""A site's state as bytes: a format, a checksum, and MessagePack.

All of it is restored by name, with declared defaults. So a new field, record or check needs no new
format; only a field whose meaning changes does.
"""

import struct
import zlib
from functools import partial
from typing import Any

import msgspec
import numpy as np

from monitor.engine import training
from monitor.engine.archive import PARTS_DAY, Archive, MemoryArchive, StoredTable, read
from monitor.engine.checkpoints import Checkpoints, encode, restored_judge, set_apart, stored_judge
from monitor.engine.checks.registry import KINDS
from monitor.engine.incidents.ledger import Ledger
from monitor.engine.inputs import INPUTS
from monitor.engine.judging import Walk
from monitor.engine.scoring.detectors import Detectors
from monitor.engine.scoring.scorer import Scorer
from monitor.engine.slots.days import Days
from monitor.engine.slots.intake import Intake
from monitor.engine.slots.parking import Parking
from monitor.engine.slots.state import NO_SLOT, Column, Order, Series, Sums, Tables, TurbineClock
from monitor.engine.slots.sums import AVERAGED
from monitor.engine.state.stored import StoredSite
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Record
from monitor.engine.timeline import END_OF_TIME_US, Timeline

FORMAT = 3
# The format, and the checksum of all that follows.
_PREFIX = struct.Struct("<II")
_DETECTOR_SETTINGS = ("mode", "alpha")
_TABLES = (Order, TurbineClock, Series, Column, Sums)


def whole(timeline: Timeline) -> bytes:
    saved = _stored(timeline)
    saved.pages = list(timeline.days.archive.packed())
    return packed(saved)


def in_parts(timeline: Timeline) -> tuple[bytes, dict[str, memoryview]]:
    """Without its archive, and with views of its large tables beside it, by name."""
    saved = _stored(timeline)
    parts = dict(set_apart("site", saved.tables))
    parts |= set_apart("judge", saved.judge.turbine_tables)
    parts |= set_apart("walk", saved.walk[0].turbine_tables if saved.walk else {})
    return packed(saved), parts


def packed(saved: StoredSite) -> bytes:
    body = encode(saved)
    return _PREFIX.pack(FORMAT, zlib.crc32(body)) + body


def unpacked(blob: bytes) -> StoredSite:
    """ValueError if it cannot be read."""
    if len(blob) < _PREFIX.size + 4:
        raise ValueError("the site's state is cut short")
    version, checksum = _PREFIX.unpack_from(blob)
    if version != FORMAT:
        raise ValueError(f"the site's state has format {version}; this version reads {FORMAT}")
    body = memoryview(blob)[_PREFIX.size :]
    if zlib.crc32(body) != checksum:
        raise ValueError("the site's state does not match its checksum")
    return msgspec.msgpack.decode(body, type=StoredSite)


def _stored(timeline: Timeline) -> StoredSite:
    if timeline.deferred is not None:
        raise RuntimeError("a snapshot would lose the deferred work")
    timeline.days.close()
    surroundings, (*tables, means) = timeline.judge.surroundings, timeline.intake.tables
    by_name: dict[str, Any] = {
        one.__name__: table for one, table in zip(_TABLES, tables, strict=True)
    }
    by_name["Means"] = means.view([(INPUTS[at].field, "f4") for at in AVERAGED[: means.shape[2]]])
    by_name["Detectors"] = timeline.scorer.detectors
    return StoredSite(
        surroundings.site,
        timeline.names,
        {key: getattr(surroundings.settings, key) for key in _DETECTOR_SETTINGS},
        {name: StoredTable.of(table) for name, table in by_name.items()},
        stored_judge(timeline.judge),
        (stored_judge(timeline.walk.judge), timeline.walk.slot) if timeline.walk else None,
        timeline.ledger.everything(),
        timeline.commands,
        {timeline.names[index]: own for index, own in timeline.parking.parked.items()},
        surroundings.labels,
        timeline.silences,
        timeline.is_quiet,
        _stored(timeline.past) if timeline.past else None,
        timeline.checkpoints.kept,
        timeline.days.pages,
    )


def decode(
    blob: bytes, surroundings: Surroundings, archive: Archive, all_scores: bool
) -> tuple[Timeline, list[str]]:
    """The site, and what today's settings have reset. Fills in the site's name and labels."""
    saved = unpacked(blob)
    surroundings.site, surroundings.labels = saved.site, saved.labels
    for page in saved.pages:
        archive.put_packed(page)
    timeline = _timeline(saved, surroundings, archive)
    order, is_history = timeline.intake.order, surroundings.is_history
    if not saved.checkpoints and order.admitted and (order.late_slot != NO_SLOT or not is_history):
        # An upgraded site takes samples that it cannot judge again. Mere history does not.
        timeline.start_checkpoints(timeline.judge, order.floor_slot)
        if order.is_sorted:
            order.oldest_slot = max(order.oldest_slot, order.next_slot)
    timeline.configure(all_scores, is_history)
    if saved.past:
        of_past = training.surroundings_of_past(surroundings)
        timeline.past = _timeline(saved.past, of_past, MemoryArchive())
        timeline.past.horizon_us = END_OF_TIME_US
        timeline.past.configure(all_scores, True)

    settings = surroundings.settings
    changed = [key for key in _DETECTOR_SETTINGS if saved.detectors[key] != getattr(settings, key)]
    if not changed:
        return timeline, []
    timeline.scorer.reset(settings)
    return timeline, [
        f"detection.{' and '.join(changed)} changed, so the detectors' windows and cut-offs "
        "were reset; baselines, counts and incidents are kept"
    ]


def _timeline(saved: StoredSite, surroundings: Surroundings, archive: Archive) -> Timeline:
    read_part, names = partial(read, archive, PARTS_DAY), saved.turbines

    def table(kind: type[Record]) -> Any:
        return kind.restore(saved.tables[kind.__name__].table(read_part))

    tables, means = [table(kind) for kind in _TABLES], saved.tables["Means"]
    shape = len(names), len(tables[4]) // len(names) if names else len(tables[3])
    tables[4] = tables[4].reshape(shape)
    tables.append(means.table(read_part).view(np.float32).reshape(*shape, len(means.fields)).copy())
    intake, walk = Intake(Tables(*tables)), None
    if saved.walk:
        walk = Walk(restored_judge(saved.walk[0], names, surroundings, read_part), saved.walk[1])
    return Timeline(
        intake,
        Scorer(intake, table(Detectors)),
        restored_judge(saved.judge, names, surroundings, read_part),
        Ledger(KINDS, saved.told),
        Days(intake, archive, saved.days),
        Checkpoints(archive, saved.checkpoints),
        Parking(intake, {names.index(name): own for name, own in saved.parked.items()}),
        saved.silences,
        saved.is_quiet,
        commands=saved.commands,
        walk=walk,
    )

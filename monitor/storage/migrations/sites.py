"""Upgrades each site's snapshot, and takes it through the rest of its journal.

That is done here and in silence, since today's checks may come to other incidents than those that
the old version told. What was told is what stands afterwards.
"""

import logging
import struct
import zlib
from collections import defaultdict
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from monitor.engine.places import Layout, Place, layout_of
from monitor.engine.results import Alert
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.state import snapshot
from monitor.engine.state.stored import StoredSite
from monitor.errors import UserError
from monitor.storage.journal import SavedSite, SavedStatus, Step
from monitor.storage.migrations import format1, format2, incidents, journals, learned
from monitor.storage.migrations.old_site import OldSite
from monitor.storage.store import Shelf, Store

log = logging.getLogger(__name__)

_PREFIX = struct.Struct("<II")


class _Given(Struct):
    """What a site ran under."""

    settings: DetectionSettings
    layout: Layout

    def restore(self, saved: StoredSite) -> Site:
        return Site.restore(snapshot.packed(saved), self.settings, layout=self.layout)[0]


def upgrade_sites(store: Store) -> set[str]:
    """Returns the sites whose snapshots now hold all their steps."""
    stored = store.get(Shelf.FACTS, "detection", dict[str, Any]) or {}
    known = {key: stored[key] for key in DetectionSettings.__struct_fields__ if key in stored}
    settings = msgspec.convert(known, DetectionSettings)
    layouts = dict(
        store.get(Shelf.FACTS, "layouts", list[tuple[str | None, dict[str, Place]]]) or []
    )
    steps: dict[str, list[tuple[int, Step]]] = defaultdict(list)
    for record, own in journals.read_journal(store):
        for step in own:
            steps[step.site].append((int(record), step))
    set_aside = {name for name, _ in store.items(Shelf.FAULTS, object)}
    names = {str(name) for name, _ in store.items(Shelf.SITES, msgspec.Raw)}
    end, of_sites, taken = journals.end_of(store), incidents.of_whole_sites(store), set()

    for name in sorted(names | steps.keys()):
        given = _Given(settings, layout_of(layouts, name))
        saved = store.get(Shelf.SITES, name, SavedSite)
        if saved is None:
            saved = SavedSite(0, Site(name, settings, layout=given.layout).snapshot())
        else:
            saved.snapshot = _upgraded(store, saved.snapshot, given)
            store.put(Shelf.SITES, name, saved)
        rest = [step for record, step in steps.pop(name, []) if record >= saved.next_record]
        if not rest or name in set_aside:
            continue
        status = store.get(Shelf.STATUSES, name, SavedStatus) or SavedStatus(0, [])
        told = [alert for one in status.turbines for alert in one.incidents]
        try:
            site = _after(saved.snapshot, rest, told + of_sites.get(name, []), given)
            status, blob = SavedStatus(end, site.status()), site.snapshot()
        except Exception:
            # Its steps stay in the journal, and the fleet sets it aside when it fails on them.
            log.exception("the site %r did not get through its journal", name)
            continue
        store.put(Shelf.SITES, name, SavedSite(end, blob))
        store.put(Shelf.STATUSES, name, status)
        taken.add(name)
    return taken


def _after(blob: bytes, steps: list[Step], told: list[Alert], given: _Given) -> Site:
    site, _ = Site.restore(blob, given.settings, layout=given.layout)
    for step in steps:
        with suppress(UserError):  # Today's checks may see nothing to accept.
            step.apply(site)
    site.catch_up()
    saved = snapshot.unpacked(site.snapshot())
    incidents.stand_by(saved, told)
    _settle(saved)
    return given.restore(saved)


def _upgraded(store: Store, blob: bytes, given: _Given) -> bytes:
    try:
        return upgraded(blob, given.settings)
    except ValueError as error:
        raise store.damaged(str(error)) from None


def upgraded(blob: bytes, settings: DetectionSettings) -> bytes:
    """A snapshot of format 1 or 2 as one of today's. ValueError if it cannot be read."""
    if len(blob) < _PREFIX.size + 4:
        raise ValueError("a site's state is cut short")
    (version, checksum), body = _PREFIX.unpack_from(blob), memoryview(blob)[_PREFIX.size :]
    if version not in (1, 2):
        return blob
    if zlib.crc32(body[4:] if version == 1 else body) != checksum:
        raise ValueError("a site's state does not match its checksum")
    old = format1.read(body, settings) if version == 1 else format2.read(body, settings)
    return snapshot.packed(_today(old))


def _today(old: OldSite) -> StoredSite:
    saved = old.saved
    learned.carry_over(old)
    incidents.follow_told(saved)
    _settle(saved)
    saved.past = _today(old.past) if old.past else None
    return saved


def _settle(saved: StoredSite) -> None:
    """The slots before the upgrade are not judged again, or late data would retell them all."""
    saved.checkpoints, saved.commands = [], []

"""The record of incidents and of the operators' work, kept in step with the sites.

Every change is staged in the store, so it reaches the disk in the same commit as the alert or the
command that caused it. Only the live loop may change the logbook. Any thread may read it, with no
lock: records are immutable, and a dict's values are copied in one step.
"""

import heapq
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from monitor.engine.records import (
    Ack,
    IncidentRecord,
    Note,
    Pause,
    by_onset,
    fold,
    is_worse,
    moment,
    with_note,
)
from monitor.engine.results import Alert
from monitor.engine.samples import Table
from monitor.engine.times import SECOND_US, rfc3339
from monitor.history import levels
from monitor.history.incidents import (
    BEGUN,
    StoredIncident,
    key_of,
    record_key,
    stored_records,
)
from monitor.storage.folder import reading
from monitor.storage.store import Shelf, Store

if TYPE_CHECKING:
    from monitor.engine.site import Site

RECENT_INCIDENTS = 1000
# For each turbine and site. Samples from a pause can come long after its end.
_ENDED_PAUSES = 50
_PRUNED_AT_A_TIME = 200


def wall_time(time_s: float | None = None) -> str:
    """The monitor's own time, to the second."""
    return rfc3339(round(time.time() if time_s is None else time_s) * SECOND_US)


class Logbook:
    def __init__(self, store: Store) -> None:
        # The incidents that alerts have changed since the notifier last took them.
        self.changed: dict[str, IncidentRecord] = {}
        self._store = store
        self._open: dict[str, IncidentRecord] = {}
        # Ordered, the last resolved last.
        self._recent: dict[str, IncidentRecord] = {}
        self._pauses: dict[tuple[str, str | None], Pause] = {}

    def load(self, sites: Mapping[str, "Site"]) -> None:
        """Take up what is stored of these sites, and stage any incident that only they know of."""
        store = self._store
        self._open = {}
        past: list[tuple[float, datetime, str, IncidentRecord]] = []
        for key, stored in store.items(Shelf.INCIDENTS, StoredIncident):
            record = stored.record
            if not record.is_open:
                keep = heapq.heappush if len(past) < RECENT_INCIDENTS else heapq.heappushpop
                keep(past, (stored.stored_s, moment(record.updated_at), str(key), record))
            elif record.site in sites:
                self._open[str(key)] = record
        self._recent = {key: record for _, _, key, record in sorted(past)}
        pauses = store.items(Shelf.PAUSES, Pause)
        self._pauses = {(pause.site, pause.turbine): pause for _, pause in pauses}
        if not store.get(Shelf.FACTS, BEGUN, bool):
            for site in sites.values():
                for turbine in site.turbines:
                    self.file(site.detail(turbine).incidents)
            store.put(Shelf.FACTS, BEGUN, True)
        self._match([alert for site in sites.values() for alert in site.incidents()])

    def _match(self, alerts: list[Alert]) -> None:
        """The sites say what is open. After an upgrade, that can differ from what was stored."""
        open_now = {key_of(alert.site, alert.turbine, alert.incident): alert for alert in alerts}
        for key in self._open.keys() - open_now.keys():
            record = self._open[key]
            self._keep(replace(record, resolved_at=record.updated_at, resolution="withdrawn"))
        for key, record in list(self._open.items()):
            # An older version stored only the summary, and not its two halves.
            *earlier, last = record.stages
            if not last.finding:
                last = replace(last, finding=open_now[key].finding, advice=open_now[key].advice)
                self._open[key] = replace(record, stages=(*earlier, last))
        self.file(alert for key, alert in open_now.items() if key not in self._open)

    def file(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            record = fold(self.find(alert.site, alert.turbine, alert.incident), alert)
            if record.is_open and record.ack and is_worse(record.stages[-1], record.ack.stage):
                lapse = Note(time=wall_time(), action="ack_lapsed")
                record = with_note(replace(record, ack=None), lapse)
            self._keep(record)
            self.changed[record_key(record)] = record

    def find(self, site: str, turbine: str | None, incident: str) -> IncidentRecord | None:
        key = key_of(site, turbine, incident)
        if record := self._open.get(key) or self.changed.get(key) or self._recent.get(key):
            return record
        stored = self._store.get(Shelf.INCIDENTS, key, StoredIncident)
        return stored.record if stored else None

    def _keep(self, record: IncidentRecord) -> None:
        key = record_key(record)
        self._store.put(Shelf.INCIDENTS, key, StoredIncident(time.time(), record))
        home, former = (self._open, self._recent) if record.is_open else (self._recent, self._open)
        home[key] = record
        former.pop(key, None)
        if len(self._recent) > RECENT_INCIDENTS:
            del self._recent[next(iter(self._recent))]

    def note(self, site: str, turbine: str | None, incident: str, note: Note) -> None:
        if record := self.find(site, turbine, incident):
            self._keep(with_note(record, note))

    def acknowledge(self, record: IncidentRecord, note: Note) -> None:
        ack = Ack(time=note.time, note=note.text, stage=record.stages[-1])
        self._keep(with_note(replace(record, ack=ack), note))

    def begin_pause(self, pause: Pause) -> None:
        self.end_pause(pause.site, pause.turbine)
        self._pauses[pause.site, pause.turbine] = pause
        self._store.put(Shelf.PAUSES, key_of(pause.site, pause.turbine), pause)

    def end_pause(self, site: str, turbine: str | None) -> None:
        if pause := self._pauses.pop((site, turbine), None):
            key = key_of(site, turbine)
            self._store.delete(Shelf.PAUSES, key)
            ended = self._store.newest(Shelf.ENDED_PAUSES, key, list[Pause]) or []
            ended.append(replace(pause, until=min(pause.until, wall_time()), note=""))
            self._store.put(Shelf.ENDED_PAUSES, key, ended[-_ENDED_PAUSES:])

    def forget(self, site: str, turbine: str) -> None:
        """A retired turbine leaves only its incidents."""
        self.end_pause(site, turbine)
        self._store.delete(Shelf.ENDED_PAUSES, key_of(site, turbine))
        levels.forget_levels(self._store, site, turbine)

    def prune(self, start: str, keep_s: float, data_time_s: Mapping[str, float]) -> str | None:
        """Delete old incidents among a few from the key `start`. Returns the key to go on from.

        An incident must be old by two clocks: the monitor's, since it was stored, and its site's,
        since it ended. So neither a replay of old data nor a wrong clock wipes the history.
        """
        items = self._store.items(Shelf.INCIDENTS, StoredIncident, start=start)
        page = list(islice(items, _PRUNED_AT_A_TIME + 1))
        now_s = time.time()
        for key, stored in page[:_PRUNED_AT_A_TIME]:
            record = stored.record
            if record.resolved_at and key not in self._open and now_s - stored.stored_s > keep_s:
                ended_s = moment(record.resolved_at).timestamp()
                if data_time_s.get(record.site, now_s) - ended_s > keep_s:
                    self._store.delete(Shelf.INCIDENTS, key)
                    self._recent.pop(str(key), None)
        return str(page[-1][0]) if len(page) > _PRUNED_AT_A_TIME else None

    def open_incidents(self) -> list[IncidentRecord]:
        return list(self._open.values())

    def open_incidents_of(self, site: str, turbine: str | None) -> list[IncidentRecord]:
        return [one for one in self.open_incidents() if one.turbine == turbine and one.site == site]

    def latest(self) -> list[IncidentRecord]:
        """The open incidents and those that ended last, in the order of their onsets."""
        return by_onset((self._open.copy() | self._recent.copy()).values())

    def pauses(self) -> list[Pause]:
        return list(self._pauses.values())

    def is_paused(self, site: str, turbine: str | None) -> bool:
        return bool(self.pauses_of(site, turbine))

    def pauses_of(self, site: str, turbine: str | None) -> list[Pause]:
        """Those under way: its own, and its site's."""
        return list(filter(None, [self._pauses.get((site, one)) for one in {turbine, None}]))

    def ended_pauses_of(self, site: str, turbine: str | None) -> list[Pause]:
        """Each with the time at which it did end. Only the live loop may ask."""
        keys = {key_of(site, turbine), key_of(site, None)}
        stored = (self._store.newest(Shelf.ENDED_PAUSES, key, list[Pause]) for key in keys)
        return [pause for pauses in stored for pause in pauses or []]

    def reading(self) -> AbstractContextManager[Store]:
        """The committed state, on a connection of the caller's own."""
        return reading(self._store.path.parent)

    def incidents(
        self, site: str | None = None, turbine: str | None = None
    ) -> list[IncidentRecord]:
        """All that are stored, or a site's, or a turbine's with those of its site as a whole."""
        places: list[tuple[str | None, ...]] = [(site,) if site else ()]
        if site and turbine:
            places = [(site, turbine), (site, None)]
        with self.reading() as store:
            return by_onset(one for place in places for one in stored_records(store, *place))

    def levels(self, site: str, turbine: str) -> Table:
        with self.reading() as store:
            return levels.read_levels(store, site, turbine)

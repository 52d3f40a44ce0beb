"""Each turbine's condition, read from the state folder without the engine."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from monitor.engine.records import IncidentRecord, Pause
from monitor.engine.views import TurbineStatus, worst_first
from monitor.history.incidents import StoredIncident, key_of, stored_records
from monitor.storage.folder import reading
from monitor.storage.journal import Feed, SavedStatus
from monitor.storage.migrations import read_journal
from monitor.storage.store import Shelf


class Acknowledged(Struct, frozen=True):
    incident: str
    time: str
    note: str


class StatusWithWork(TurbineStatus, frozen=True, kw_only=True):
    # Of its own pause or its site's, whichever ends later.
    paused_until: str | None
    pause_note: str
    acknowledged: list[Acknowledged]


def with_work(
    statuses: Iterable[TurbineStatus], records: Iterable[IncidentRecord], pauses: Iterable[Pause]
) -> list[StatusWithWork]:
    acks = {(record.site, record.incident): record.ack for record in records}
    paused = {(pause.site, pause.turbine): pause for pause in pauses}
    rows = []
    for status in statuses:
        own = filter(None, [paused.get((status.site, one)) for one in (status.turbine, None)])
        pause = max(own, key=lambda pause: pause.until, default=None)
        acknowledged = [
            Acknowledged(alert.incident, ack.time, ack.note)
            for alert in status.incidents
            if (ack := acks.get((status.site, alert.incident)))
        ]
        rows.append(
            StatusWithWork(
                **asdict(status),
                paused_until=pause.until if pause else None,
                pause_note=pause.note if pause else "",
                acknowledged=acknowledged,
            )
        )
    return rows


def read_site_work(folder: Path, sites: Iterable[str]) -> tuple[list[IncidentRecord], list[Pause]]:
    """The open incidents of these sites as a whole, and every pause."""
    with reading(folder) as store:
        records = [
            one for site in sites for one in stored_records(store, site, None) if one.is_open
        ]
        return records, [pause for _, pause in store.items(Shelf.PAUSES, Pause)]


def read_status(folder: Path) -> list[StatusWithWork]:
    """The fleet, worst first.

    Incidents and sample counts are those of the last commit. The other fields are as the monitor
    last stored them, which it does within seconds.
    """
    newer: Counter[tuple[str, str]] = Counter()
    with reading(folder) as store:
        saved = dict(store.items(Shelf.STATUSES, SavedStatus))
        for record, steps in read_journal(store):
            for step in steps:
                status = saved.get(step.site)
                if status and int(record) >= status.next_record and isinstance(step, Feed):
                    newer.update((step.site, sample.turbine) for sample in step.samples)
                    newer.subtract((step.site, step.samples[at].turbine) for at in step.refused)
        alerts = [a for site in saved.values() for one in site.turbines for a in one.incidents]
        keys = (key_of(alert.site, alert.turbine, alert.incident) for alert in alerts)
        stored = (store.get(Shelf.INCIDENTS, key, StoredIncident) for key in keys)
        records = [one.record for one in stored if one]
        pauses = [pause for _, pause in store.items(Shelf.PAUSES, Pause)]
    statuses = worst_first(
        replace(turbine, samples=turbine.samples + newer[turbine.site, turbine.turbine])
        for status in saved.values()
        for turbine in status.turbines
    )
    return with_work(statuses, records, pauses)

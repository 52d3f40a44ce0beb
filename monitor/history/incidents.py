"""How incidents are stored, and how they are looked up without the engine."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from monitor.durations import parse_duration
from monitor.engine.records import IncidentRecord, by_onset, completed, gather, moment
from monitor.errors import UserError
from monitor.ingest.vocabulary.names import normal_name
from monitor.storage.folder import reading
from monitor.storage.journal import SavedStatus
from monitor.storage.store import Shelf, Store

# The fact that says that the sites' own incidents have been copied to the history.
BEGUN = "history_begun"
# No name holds a control character, and a tab sorts just below a line feed.
_END_OF_PART, _AFTER_ALL_PARTS = "\t", "\n"


class StoredIncident(Struct, array_like=True):
    # When it was last changed, by the monitor's clock, in Unix time.
    stored_s: float
    record: IncidentRecord


def key_of(*parts: str | None) -> str:
    """A key from a site, a turbine and so on. Keys that begin alike are stored together."""
    return "".join(f"{part or ''}{_END_OF_PART}" for part in parts)


def record_key(record: IncidentRecord) -> str:
    return key_of(record.site, record.turbine, record.incident)


def stored_records(store: Store, *place: str | None) -> Iterator[IncidentRecord]:
    """All incidents, or those of a site, or those of a site and a turbine."""
    start = key_of(*place)
    stop = start[:-1] + _AFTER_ALL_PARTS if place else None
    for _, stored in store.items(Shelf.INCIDENTS, StoredIncident, start=start, stop=stop):
        yield completed(stored.record)


@dataclass(frozen=True)
class Query:
    site: str | None = None
    turbine: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def parse(
        cls,
        site: str | None = None,
        turbine: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> "Query":
        site, turbine = (normal_name(name or "") or None for name in (site, turbine))
        query = cls(site, turbine, _time("since", since), _time("until", until))
        if query.since and query.until and query.since > query.until:
            raise UserError(f"since ({since}) is later than until ({until})")
        return query

    def is_about(self, site: str, turbine: str | None) -> bool:
        return self.site in (None, site) and self.turbine in (None, turbine)

    def includes(self, record: IncidentRecord) -> bool:
        """An incident counts if it was open at any time in the period."""
        return (
            self.is_about(record.site, record.turbine)
            and not (self.until and moment(record.started_at) > self.until)
            and not (self.since and record.resolved_at and moment(record.resolved_at) < self.since)
        )

    def candidates(self, store: Store) -> Iterator[IncidentRecord]:
        """Every incident that the query includes, and perhaps others."""
        if not store.get(Shelf.FACTS, BEGUN, bool):
            # A state of format 1 that no newer monitor has opened yet.
            statuses = (saved.turbines for _, saved in store.items(Shelf.STATUSES, SavedStatus))
            return iter(gather(a for site in statuses for one in site for a in one.incidents))
        if self.site is None:
            return stored_records(store)
        return stored_records(store, self.site, *filter(None, [self.turbine]))


def read_incidents(folder: Path, query: Query) -> list[IncidentRecord]:
    """Open and past incidents as of the last commit, in the order of their onsets."""
    with reading(folder) as store:
        return by_onset(filter(query.includes, query.candidates(store)))


def _time(name: str, text: str | None) -> datetime | None:
    if not (text := (text or "").strip()):
        return None
    try:
        if re.fullmatch(r"[\d. ]+[a-zA-Z]+", text):
            return datetime.now(UTC) - parse_duration(text)
        time = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    except (ValueError, OverflowError):
        raise UserError(
            f"{name} must be a time such as 2015-06-09 or 2015-06-09T06:00+02:00, "
            f"or an age such as 12h or 7d, not {text[:40]!r}"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)

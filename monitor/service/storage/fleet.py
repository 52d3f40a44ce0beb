"""The sites in memory, kept so that the store can always rebuild them.

Every call that changes a site goes through `apply`, which stages it in the journal and its alerts
in the outbox. A site is saved whole from time to time, and the journal is cut behind the oldest
unsaved change. That bounds both the disk in use and the work of recovery.
"""

import logging
import time
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from monitor.engine.results import Output
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.errors import UserError
from monitor.service.history.logbook import Logbook
from monitor.service.storage.journal import Feed, SavedSite, SavedStatus, Step, Tick
from monitor.service.storage.outbox import Outbox
from monitor.service.storage.store import Shelf, Store

log = logging.getLogger(__name__)

# The journal holds about this many samples a turbine, or the minimum in all if that is more.
# More makes recovery slower, and less wears the disk with snapshots.
JOURNAL_SAMPLES_PER_TURBINE = 360
MIN_JOURNAL_SAMPLES = 20_000
MAX_UNSAVED_S = 3600.0


class _Mark(NamedTuple):
    """Where the journal stood at a site's first change since it was saved."""

    record: int
    samples: int
    time_s: float


class Fleet:
    def __init__(self, store: Store, outbox: Outbox, settings: DetectionSettings) -> None:
        self.sites: dict[str, Site] = {}
        self.turbine_count = 0
        self.logbook = Logbook(store)
        self._store = store
        self._outbox = outbox
        self._settings = settings
        self._next_record = 0
        self._steps: list[Step] = []
        self._journalled_samples = 0
        # Both are ordered, longest waiting first.
        self._unsaved: dict[str, _Mark] = {}
        self._stale_statuses: dict[str, None] = {}
        self._wrong_statuses: set[str] = set()

    def load(self, only: Collection[str] = ()) -> None:
        """Rebuild the sites, and leave the store with an empty journal and today's settings.

        Sites that a non-empty `only` lacks stay in the store, unwatched: another instance may have
        them, and this one must not call them silent or overwrite their retained states.
        """
        store = self._store
        stored = store.get(Shelf.FACTS, "detection", dict[str, Any])
        today = msgspec.to_builtins(self._settings)
        self._recover(self._settings if stored is None else _known_settings(stored))
        changed = stored is not None and stored != today
        if stored is not None and changed:
            keys = ", ".join(key for key in today if stored.get(key) != today[key])
            log.info("detection settings changed (%s); what is reset, if anything, follows", keys)
        for key, saved in store.items(Shelf.SITES, SavedSite):
            if only and key not in only:
                log.warning("the stored site %r is not in service.sites, so is not watched", key)
                store.delete(Shelf.STATUSES, key)
            else:
                self.sites[str(key)] = self._restore(saved.snapshot, self._settings)
        for name, site in list(self.sites.items()):
            self.turbine_count += len(site.turbines)
            if not site.turbines:
                del self.sites[name]
                store.delete(Shelf.SITES, name)
                store.delete(Shelf.STATUSES, name)
            elif changed:
                self.save(site)
                store.commit()
            elif store.get(Shelf.STATUSES, name, SavedStatus) is None:
                self._save_status(site)
        self.logbook.load(self.sites)
        store.put(Shelf.FACTS, "detection", today)
        store.commit()

    def _recover(self, settings: DetectionSettings) -> None:
        """Run the journal again under the settings that it was written with."""
        store = self._store
        self._next_record = store.get(Shelf.FACTS, "journal_start", int) or 0
        sites: dict[str, tuple[int, Site]] = {}
        for record, steps in store.items(Shelf.JOURNAL, list[Step]):
            if record != self._next_record:
                raise store.damaged(f"the journal's record {self._next_record} is missing")
            for step in steps:
                if step.site not in sites:
                    saved = store.get(Shelf.SITES, step.site, SavedSite)
                    sites[step.site] = (
                        (saved.next_record, self._restore(saved.snapshot, settings))
                        if saved
                        else (0, Site(step.site, settings))
                    )
                first_unsaved, site = sites[step.site]
                if self._next_record >= first_unsaved:
                    self._repeat(step, site)
            self._next_record += 1
        if sites:
            log.info("the last run did not stop cleanly; recovered %d site(s)", len(sites))
        while sites:
            _, (_, site) = sites.popitem()
            self.save(site)
            store.commit()
        self._cut_journal()
        store.commit()

    def _repeat(self, step: Step, site: Site) -> None:
        try:
            alerts = step.apply(site).alerts
        except UserError as error:  # a newer engine may see nothing to accept
            log.warning("a stored command no longer applies: %s", error)
            return
        for alert in alerts:
            if alert.id not in step.alerts:
                self._outbox.add_alert(alert)
                self.logbook.file([alert])

    def _restore(self, snapshot: bytes, settings: DetectionSettings) -> Site:
        try:
            site, resets = Site.restore(snapshot, settings)
        except ValueError as error:
            raise UserError(
                f"the state {self._store.path} holds a site that this vanewatch cannot read "
                f"({error}), and was left as it is. Upgrade, or use another --state."
            ) from None
        for reset in resets:
            log.warning("site %r: %s", site.name, reset)
        return site

    def apply(self, step: Step) -> Output:
        """Make one call to a site, and stage all that follows from it."""
        name = step.site
        site = self.sites.get(name) or Site(name, self._settings)
        count_before = len(site.turbines)
        try:
            output = step.apply(site)
        except Exception as error:
            # The site may be half changed, so the run must end. Nothing of it is acknowledged.
            error.add_note(
                f"This is a fault in vanewatch, at the site {name!r}; please report it. "
                "To go on without that site, name the others in service.sites."
            )
            raise
        if isinstance(step, Tick) and not output.alerts:
            return output
        if name not in self.sites:
            # Names that bring no usable sample must not use up the room for sites.
            if not site.turbines:
                return output
            self.sites[name] = site

        if name not in self._unsaved:
            mark = _Mark(self._next_record, self._journalled_samples, time.monotonic())
            self._unsaved[name] = mark
        self._steps.append(step)
        self._stale_statuses[name] = None
        if not (isinstance(step, Feed) and self._note_counts(step, output)):
            self._wrong_statuses.add(name)
        added = len(site.turbines) - count_before
        if added or output.alerts or output.retired:
            self.turbine_count += added
            self._wrong_statuses.add(name)
            step.alerts = tuple(alert.id for alert in output.alerts)
            self._announce(site, output, new_count=added + len(output.retired))
        return output

    def _note_counts(self, feed: Feed, output: Output) -> bool:
        """Whether the step alone now tells which samples were accepted."""
        self._journalled_samples += len(feed.samples)
        if output.refused:
            feed.refused = tuple(one.position for one in output.refused if one.position >= 0)
        settled = output.accepted + len(output.refused) == len(feed.samples)
        return settled and len(feed.refused) == len(output.refused)

    def _announce(self, site: Site, output: Output, new_count: int) -> None:
        for alert in output.alerts:
            self._outbox.add_alert(alert)
        self.logbook.file(output.alerts)
        for retired in output.retired:
            self.logbook.forget(site.name, retired)
            self._outbox.clear_state(site.name, retired)
        turbines: list[str | None] = [*site.turbines[len(site.turbines) - new_count :]]
        turbines += [alert.turbine for alert in output.alerts]
        for turbine in dict.fromkeys(turbines):
            if turbine is None or turbine in site.turbines:
                self._outbox.set_state(site.name, turbine, site.open_incidents(turbine))

    def announce_states(self, name: str) -> None:
        """Stage a site's retained states again, for a broker that may have lost them."""
        if site := self.sites.get(name):
            for turbine in [*site.turbines, None]:
                self._outbox.set_state(name, turbine, site.open_incidents(turbine))

    def end_record(self) -> None:
        """Stage the steps since the last call as one record. Call it before a save or commit."""
        if self._steps:
            self._store.put(Shelf.JOURNAL, self._next_record, self._steps)
            self._next_record += 1
            self._steps = []
        while self._wrong_statuses:
            site = self.sites[self._wrong_statuses.pop()]
            if site.turbines:
                self._save_status(site)
            else:
                self._forget(site.name)

    def _forget(self, name: str) -> None:
        """A blank site is stored until the next start, so that recovery skips the old steps."""
        del self.sites[name]
        self.save(Site(name, self._settings))
        self._outbox.clear_state(name, None)

    def save_if_due(self) -> bool:
        """Stage the site that has waited longest, if it has waited long enough."""
        if not self._unsaved:
            return False
        name, mark = next(iter(self._unsaved.items()))
        limit = max(MIN_JOURNAL_SAMPLES, JOURNAL_SAMPLES_PER_TURBINE * self.turbine_count)
        too_old = time.monotonic() - mark.time_s > MAX_UNSAVED_S
        if not too_old and self._journalled_samples - mark.samples < limit:
            return False
        self.save(self.sites[name])
        self._cut_journal()
        return True

    def save_all(self) -> None:
        """Commit every changed site, which leaves no journal."""
        for name in list(self._unsaved):
            self.save(self.sites[name])
            self._store.commit()
        self._cut_journal()
        self._store.commit()

    def save(self, site: Site) -> None:
        self._store.put(Shelf.SITES, site.name, SavedSite(self._next_record, site.snapshot()))
        self._save_status(site)
        self._unsaved.pop(site.name, None)

    def adopt(self, snapshot: bytes) -> None:
        """Commit a site that was trained elsewhere, in place of any of the same name."""
        self.save(self._restore(snapshot, self._settings))
        self._store.commit()

    def refresh_a_status(self) -> bool:
        """Stage the status that is most out of date, if any is."""
        if not self._stale_statuses:
            return False
        self._save_status(self.sites[next(iter(self._stale_statuses))])
        return True

    def _save_status(self, site: Site) -> None:
        self._store.put(Shelf.STATUSES, site.name, SavedStatus(self._next_record, site.status()))
        self._stale_statuses.pop(site.name, None)

    def _cut_journal(self) -> None:
        oldest = next(iter(self._unsaved.values()), None)
        start = oldest.record if oldest else self._next_record
        self._store.delete_below(Shelf.JOURNAL, start)
        self._store.put(Shelf.FACTS, "journal_start", start)


def _known_settings(stored: dict[str, Any]) -> DetectionSettings:
    """Another version may have had other keys."""
    known = {key: stored[key] for key in DetectionSettings.__struct_fields__ if key in stored}
    return DetectionSettings(**known)

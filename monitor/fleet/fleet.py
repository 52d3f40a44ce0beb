"""The sites in memory, kept so that the store can always rebuild them.

Every call that changes a site goes through `apply`, which stages it in the journal and its alerts
in the outbox. A site is saved whole from time to time.

An exception in a site's engine may leave it half changed, so the site is dropped and set aside.
"""

import logging
import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import cast

from monitor.engine.places import Layouts
from monitor.engine.records import IncidentRecord
from monitor.engine.results import Output
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import SECOND_US
from monitor.errors import UserError
from monitor.fleet.archive import StoredArchive
from monitor.fleet.journal import Journal
from monitor.fleet.outbox import Outbox
from monitor.fleet.set_aside import SetAsideSites
from monitor.fleet.site_maker import SiteMaker
from monitor.history.logbook import Logbook
from monitor.storage.journal import CatchUp, Feed, Rerun, SavedSite, SavedStatus, Step, Tick
from monitor.storage.store import Shelf, Store

log = logging.getLogger(__name__)

# A status is written whole, so a larger fleet's are refreshed less often.
STATUS_TURBINES_PER_S = 25
MAX_STATUS_AGE_S = 10.0


class Fleet:
    def __init__(
        self,
        store: Store,
        outbox: Outbox,
        settings: DetectionSettings,
        layouts: Layouts | None = None,
    ) -> None:
        self.sites: dict[str, Site] = {}
        self.turbine_count = 0
        self.logbook = Logbook(store)
        self.set_aside = SetAsideSites(store)
        self._store = store
        self._outbox = outbox
        self._maker = SiteMaker(store, settings, layouts or {})
        self._journal = Journal(store)
        self._kept_steps: list[Step] = []
        # Longest waiting first.
        self._stale_statuses: dict[str, float] = {}
        self._wrong_statuses: set[str] = set()

    def load(self, only: Collection[str] = ()) -> None:
        """Rebuild the sites, and leave the store with today's settings.

        Sites that a non-empty `only` lacks stay in the store, unwatched: another instance may have
        them, and this one must not call them silent or overwrite their retained states.
        """
        store = self._store
        recovered = self._recover(only)
        changed = self._maker.note_changes()
        for name in list(self.set_aside.faults):
            if not only or name in only:
                self._revive(name)
        for name in sorted({*store.all_keys(Shelf.SITES), *recovered}):
            if only and name not in only:
                log.warning("the stored site %r is not in service.sites, so is not watched", name)
                store.delete(Shelf.STATUSES, name)
            elif name not in self.set_aside:
                with self.guarded(name):
                    self.sites[name] = site = (recovered.get(name) or self._maker.rerun(name)).site
                    site.incidents()  # the logbook is about to ask, for all sites at once
                    self.turbine_count += len(site.turbines)
                    self._maker.warn_if_unplaced(name)
        for name, site in list(self.sites.items()):
            if not site.turbines:
                del self.sites[name]
                StoredArchive(store, name).clear()
                store.delete(Shelf.SITES, name)
                store.delete(Shelf.STATUSES, name)
            elif changed:
                self.save(site)
                store.commit()
            elif name in recovered or store.get(Shelf.STATUSES, name, SavedStatus) is None:
                self._save_status(site)
        self.logbook.load(self.sites)
        self._maker.store_settings()
        store.commit()

    def _recover(self, only: Collection[str]) -> dict[str, Rerun]:
        """Run the journal again under the settings and layouts that it was written with.

        Returns the sites if they can go on with that journal, as if there had been no stop. Or else
        it saves them and empties the journal, which takes as long again.
        """
        store = self._store
        sites, failures = self._journal.rerun(
            self._maker.as_stored(), skipped=self.set_aside.faults
        )
        for name, failure in failures.items():
            self._fail(name, failure)
        if sites:
            log.info("the last run did not stop cleanly; recovered %d site(s)", len(sites))
        is_as_before = all(
            rerun.site.turbines and not rerun.new_alerts and (not only or name in only)
            for name, rerun in sites.items()
        )
        if is_as_before and not (self.set_aside.faults or self._maker.differs_from_stored()):
            return sites
        while sites:
            name, rerun = sites.popitem()
            with self.guarded(name):
                self._finish(rerun)
            store.commit()
        self._journal.cut()
        store.commit()
        return {}

    def _revive(self, name: str) -> None:
        """Run a site's kept steps, which a newer version or other settings may get through."""
        with self.guarded(name):
            rerun = self._maker.rerun(name)
            for step in self.set_aside.steps(name):
                rerun.repeat(step)
            self._finish(rerun)
            self.set_aside.end(name)
            log.info("the site %r has taken the samples that were kept, and is watched again", name)
        self._store.commit()

    def _finish(self, rerun: Rerun) -> None:
        self._save(rerun.site)
        for alert in rerun.new_alerts:
            self._outbox.add_alert(alert)
        self.logbook.file(rerun.new_alerts)

    @contextmanager
    def guarded(self, name: str) -> Iterator[None]:
        """Every call to a site's engine is made in here. A UserError has changed nothing."""
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            self._fail(name, error)

    def _fail(self, name: str, error: Exception) -> None:
        self.set_aside.begin(name, error, range(self._journal.start, self._journal.next_record))
        self._kept_steps += self._journal.withdraw(name)
        self.sites.pop(name, None)
        self.turbine_count = sum(len(site.turbines) for site in self.sites.values())
        self._stale_statuses.pop(name, None)
        self._wrong_statuses.discard(name)

    def apply(self, step: Step, is_backlog: bool = False) -> Output:
        """Make one call to a site, and stage all that follows from it."""
        if step.site not in self.set_aside:
            with self.guarded(step.site):
                return self._apply(step, is_backlog)
        # Only samples are kept. A command is refused, so that it cannot be what fails each start.
        if isinstance(step, Feed):
            self._kept_steps.append(step)
        return Output([])

    def _apply(self, step: Step, is_backlog: bool) -> Output:
        name = step.site
        site = self.sites.get(name) or self._maker.new(name)
        count_before = len(site.turbines)
        if is_backlog and isinstance(step, Feed):
            output = site.feed_backlog(step.samples, step.now_us)
        else:
            output = step.apply(site)
        if isinstance(step, Tick) and not output.alerts:
            return output
        if name not in self.sites:
            # Names that bring no usable sample must not use up the room for sites.
            if not site.turbines:
                return output
            self.sites[name] = site
            self._maker.warn_if_unplaced(name)

        self._stale_statuses.setdefault(name, time.monotonic())
        is_under_way = isinstance(step, CatchUp) and site.is_catching_up
        if not (is_under_way or (isinstance(step, Feed) and self._note_counts(step, output))):
            self._wrong_statuses.add(name)
        added = len(site.turbines) - count_before
        if added or output.alerts or output.retired:
            self.turbine_count += added
            self._wrong_statuses.add(name)
            step.alerts = tuple(alert.id for alert in output.alerts)
            self._announce(site, output, new_count=added + len(output.retired))
        self._journal.add(step)
        return output

    def _note_counts(self, feed: Feed, output: Output) -> bool:
        """Whether the step alone now tells which samples were accepted."""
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
            with self.guarded(name):
                for turbine in [*site.turbines, None]:
                    self._outbox.set_state(name, turbine, site.open_incidents(turbine))

    def sample_counts(self, name: str) -> dict[str, int]:
        site = self.sites[name]
        with self.guarded(name):
            return dict(zip(site.turbines, site.readings()["samples"].tolist(), strict=True))
        return {}

    def newest_sample_s(self, name: str, turbine: str | None) -> float:
        """In Unix time, of a turbine or of any at the site. 0 if there is none."""
        if site := self.sites.get(name):
            with self.guarded(name):
                times_s = zip(site.turbines, site.readings()["last_sample_s"], strict=True)
                return max([0.0, *(float(at_s) for one, at_s in times_s if turbine in (None, one))])
        return 0.0

    def mended_at_s(self, record: IncidentRecord) -> float:
        """In Unix time, since when an open incident's fault has not shown. Infinite if it does."""
        site = self.sites.get(record.site)
        at_us = site.mended_at_us(record.turbine, record.incident) if site else None
        return at_us / SECOND_US if at_us else math.inf

    def end_record(self) -> None:
        """Stage the steps since the last call as one record. Call it before a save or commit."""
        if self._journal.steps or self._kept_steps:
            self.set_aside.keep(self._journal.next_record, self._kept_steps)
            self._kept_steps = []
            self._journal.end_record()
        while self._wrong_statuses:
            site = self.sites[self._wrong_statuses.pop()]
            if site.turbines:
                self._save_status(site)
            else:
                self._forget(site.name)

    def _forget(self, name: str) -> None:
        """A blank site is stored until the next start, so that recovery skips the old steps."""
        del self.sites[name]
        StoredArchive(self._store, name).clear()
        self.save(self._maker.new(name))
        self._outbox.clear_state(name, None)

    @property
    def site_to_save(self) -> str | None:
        return self._journal.site_to_save(self.turbine_count)

    def save_if_due(self) -> bool:
        if (name := self.site_to_save) is None:
            return False
        self.save(self.sites[name])
        self._journal.cut()
        return True

    def save_all(self) -> None:
        """Commit every changed site, which leaves no journal."""
        for name in list(self._journal.unsaved):
            self.save(self.sites[name])
            self._store.commit()
        self._journal.cut()
        self._store.commit()

    def save(self, site: Site) -> None:
        with self.guarded(site.name):
            self._save(site)

    def _save(self, site: Site) -> None:
        snapshot, parts = site.snapshot_in_parts()
        self._put_status(site)
        cast(StoredArchive, site.archive).save(parts)
        self._store.put(Shelf.SITES, site.name, SavedSite(self._journal.next_record, snapshot))
        self._journal.unsaved.pop(site.name, None)

    def adopt(self, name: str, snapshot: bytes) -> None:
        """Commit a site that was trained elsewhere, in place of any of the same name."""
        StoredArchive(self._store, name).clear()
        self._save(self._maker.restore(name, snapshot))
        self._store.commit()

    def refresh_a_status(self) -> bool:
        """Stage the status that is most out of date, if it has waited long enough."""
        if not self._stale_statuses:
            return False
        name, stale_since_s = next(iter(self._stale_statuses.items()))
        wait_s = min(self.turbine_count / STATUS_TURBINES_PER_S, MAX_STATUS_AGE_S)
        if time.monotonic() - stale_since_s < wait_s:
            return False
        self._save_status(self.sites[name])
        return True

    def _save_status(self, site: Site) -> None:
        with self.guarded(site.name):
            self._put_status(site)

    def _put_status(self, site: Site) -> None:
        status = SavedStatus(self._journal.next_record, site.status())
        self._store.put(Shelf.STATUSES, site.name, status)
        self._stale_statuses.pop(site.name, None)

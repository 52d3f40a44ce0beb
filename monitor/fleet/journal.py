"""Write the journal, run it again after a crash, and say which site to save so that it can be cut.

The journal is cut behind the oldest unsaved change. That bounds both the disk in use and the work
of recovery.
"""

import time
from collections.abc import Container
from typing import NamedTuple

from monitor.errors import UserError
from monitor.fleet.site_maker import SiteMaker
from monitor.storage.journal import Feed, Rerun, Step
from monitor.storage.store import Shelf, Store

# The journal holds about this many samples a turbine, or the minimum in all if that is more.
# More makes recovery slower, and less wears the disk with snapshots.
JOURNAL_SAMPLES_PER_TURBINE = 1800
MIN_JOURNAL_SAMPLES = 20_000
MAX_UNSAVED_S = 6 * 3600.0


class _Mark(NamedTuple):
    """Where the journal stood at a site's first change since it was saved."""

    record: int
    samples: int
    time_s: float


class Journal:
    def __init__(self, store: Store) -> None:
        self.start = self.next_record = store.get(Shelf.FACTS, "journal_start", int) or 0
        # Those of the record that is being made.
        self.steps: list[Step] = []
        # By site, longest waiting first.
        self.unsaved: dict[str, _Mark] = {}
        self._store = store
        self._samples = 0

    def rerun(
        self, maker: SiteMaker, skipped: Container[str]
    ) -> tuple[dict[str, Rerun], dict[str, Exception]]:
        """The sites that have taken their stored steps again, and those that failed to."""
        sites: dict[str, Rerun] = {}
        failures: dict[str, Exception] = {}
        for record, steps in self._store.items(Shelf.JOURNAL, list[Step]):
            if record != self.next_record:
                raise self._store.damaged(f"the journal's record {self.next_record} is missing")
            for step in steps:
                if step.site in skipped or step.site in failures:
                    continue
                try:
                    if step.site not in sites:
                        sites[step.site] = maker.rerun(step.site)
                    if self.next_record >= sites[step.site].first_record:
                        sites[step.site].repeat(step)
                        self._mark_unsaved(step.site)
                except UserError:
                    raise
                except Exception as error:
                    failures[step.site] = error
                    sites.pop(step.site, None)
            self._samples += sum(len(step.samples) for step in steps if isinstance(step, Feed))
            self.next_record += 1
        return sites, failures

    def add(self, step: Step) -> None:
        self._mark_unsaved(step.site)
        if isinstance(step, Feed):
            self._samples += len(step.samples)
        self.steps.append(step)

    def _mark_unsaved(self, site: str) -> None:
        if site not in self.unsaved:
            self.unsaved[site] = _Mark(self.next_record, self._samples, time.monotonic())

    def withdraw(self, site: str) -> list[Step]:
        """Take a site's steps out of the record that is being made."""
        own = [step for step in self.steps if step.site == site]
        self.steps = [step for step in self.steps if step.site != site]
        self.unsaved.pop(site, None)
        return own

    def end_record(self) -> None:
        self._store.put(Shelf.JOURNAL, self.next_record, self.steps)
        self.next_record += 1
        self.steps = []

    def site_to_save(self, turbine_count: int) -> str | None:
        """The one that has waited longest, if it has waited long enough."""
        if not self.unsaved:
            return None
        name, mark = next(iter(self.unsaved.items()))
        limit = max(MIN_JOURNAL_SAMPLES, JOURNAL_SAMPLES_PER_TURBINE * turbine_count)
        too_old = time.monotonic() - mark.time_s > MAX_UNSAVED_S
        return name if too_old or self._samples - mark.samples >= limit else None

    def cut(self) -> None:
        oldest = next(iter(self.unsaved.values()), None)
        self.start = oldest.record if oldest else self.next_record
        self._store.delete_below(Shelf.JOURNAL, self.start)
        self._store.put(Shelf.FACTS, "journal_start", self.start)

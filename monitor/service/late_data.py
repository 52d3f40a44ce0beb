"""Decides when a site judges the samples that came late.

A backlog is best judged whole, so a site waits until its late data has paused. Once it has begun,
it goes on a slice at a time, in turn with the other sites.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from monitor.fleet.fleet import Fleet
from monitor.storage.journal import CatchUp, Step

# Long enough for the next turbine of an upload to begin.
PAUSE_S = 4.0
LONGEST_WAIT_S = 60.0


class _Wait(NamedTuple):
    since_s: float
    late_samples: int
    grown_at_s: float


class LateData:
    def __init__(self, fleet: Fleet, apply: Callable[[Step], object]) -> None:
        self._fleet = fleet
        self._apply = apply
        self._waits: dict[str, _Wait] = {}
        for name in fleet.sites:
            self.note(name)

    def note(self, name: str) -> None:
        """Call it after each call to a site."""
        site, wait = self._fleet.sites.get(name), self._waits.get(name)
        if site is None or not site.late_samples:
            self._waits.pop(name, None)
        elif wait is None or wait.late_samples != site.late_samples:
            now_s = time.monotonic()
            self._waits[name] = _Wait(wait.since_s if wait else now_s, site.late_samples, now_s)

    def catch_up_one(self, at_once: bool = False) -> bool:
        """False if no site is due."""
        now_s = time.monotonic()
        for name, wait in self._waits.items():
            site = self._fleet.sites.get(name)
            is_due = now_s - wait.grown_at_s >= PAUSE_S or now_s - wait.since_s >= LONGEST_WAIT_S
            if at_once or is_due or (site and site.is_catching_up):
                del self._waits[name]
                if site:
                    self._apply(CatchUp(site=name))
                return True
        return False

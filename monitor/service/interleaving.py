"""Puts a site's long arrays back into one time order.

The engine holds a few hundred samples of a turbine while it waits for the neighbours'. Longer
arrays, sent a turbine at a time, would be judged against nothing. So they wait here for the end of
their *round*, which is when a turbine sends again.
"""

import time
from operator import attrgetter

from msgspec import Struct

from monitor.engine.limits import FUTURE_TOLERANCE_US
from monitor.engine.samples import Sample
from monitor.service.storage.store import Shelf, Store

LONG_SAMPLES = 100
# A site's last round ends when nothing has arrived for this long.
QUIET_S = 2.0
MAX_HELD_SAMPLES = 500_000


class _Lane(Struct):
    """One turbine's part of the wait."""

    site: str
    turbine: str
    samples: list[Sample]
    latest_us: int
    rounds_missed: int = 0
    # Whether its message of this round was long.
    long: bool = False
    # `latest_us` at the end of each of the last two rounds.
    earlier_us: list[int] = []

    @property
    def key(self) -> str:
        # No name holds a control character.
        return f"{self.site}\n{self.turbine}"

    def end_round(self, until_us: int) -> list[Sample]:
        """The samples up to this time, and those that a slow clock has held up for two rounds."""
        self.earlier_us.append(self.latest_us)
        if len(self.earlier_us) > 2:
            until_us = max(until_us, self.earlier_us.pop(0))
        ready = [sample for sample in self.samples if sample.time_us <= until_us]
        self.samples = [sample for sample in self.samples if sample.time_us > until_us]
        self.rounds_missed, self.long = self.rounds_missed + 1, False
        return ready


class Interleaver:
    """What it holds is staged in the store, so it is committed with the message that brought it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sites: dict[str, dict[str, _Lane]] = {}
        self._arrived_at_s: dict[str, float] = {}
        self._held = 0
        for _, lane in store.items(Shelf.HELD, _Lane):
            self._sites.setdefault(lane.site, {})[lane.turbine] = lane
            self._held += len(lane.samples)

    def pass_on(self, samples: list[Sample]) -> list[Sample]:
        """Take one message's samples, in time order. Returns those that the engine can have now."""
        if len(samples) <= LONG_SAMPLES and not self._sites:
            return samples
        by_site: dict[str, dict[str, list[Sample]]] = {}
        ready = []
        # The engine refuses these. Held, no later sample would be newer, and so none end the round.
        future_us = time.time_ns() // 1000 + FUTURE_TOLERANCE_US
        for sample in samples:
            if sample.time_us > future_us:
                ready.append(sample)
            else:
                by_site.setdefault(sample.site, {}).setdefault(sample.turbine, []).append(sample)
        for site, arrays in by_site.items():
            lanes = self._sites.get(site, {})
            if any(_sends_again(lanes.get(name), own) for name, own in arrays.items()):
                ready += self._end_round(site)
            if site in self._sites or max(map(len, arrays.values())) > LONG_SAMPLES:
                self._hold(site, arrays)
            else:
                ready += [one for one in samples if one.site == site and one.time_us <= future_us]
        return ready + self.release_all() if self._held > MAX_HELD_SAMPLES else ready

    def release_quiet(self, connected_at_s: float, level_at_s: float) -> list[Sample]:
        return [
            sample
            for site in list(self._sites)
            if level_at_s - max(connected_at_s, self._arrived_at_s.get(site, 0.0)) >= QUIET_S
            for sample in self._release(site)
        ]

    def release_all(self) -> list[Sample]:
        return [sample for site in list(self._sites) for sample in self._release(site)]

    def _hold(self, site: str, arrays: dict[str, list[Sample]]) -> None:
        lanes = self._sites.setdefault(site, {})
        self._arrived_at_s[site] = time.monotonic()
        for turbine, samples in arrays.items():
            newest_us = samples[-1].time_us
            lane = lanes.setdefault(turbine, _Lane(site, turbine, [], newest_us))
            # A message that is delivered again must not count as this round's.
            if newest_us > lane.latest_us:
                lane.latest_us, lane.rounds_missed = newest_us, 0
            lane.long |= len(samples) > LONG_SAMPLES
            lane.samples += samples
            self._held += len(samples)
            self._store.put(Shelf.HELD, lane.key, lane)

    def _end_round(self, site: str) -> list[Sample]:
        lanes = list(self._sites[site].values())
        if not any(lane.long for lane in lanes):
            return self._release(site)
        # A turbine may miss one round, as arrays that span more time come less often.
        until_us = min(lane.latest_us for lane in lanes if lane.rounds_missed <= 1)
        ready = []
        for lane in lanes:
            ready += lane.end_round(until_us)
            if lane.samples or lane.rounds_missed <= 1:
                self._store.put(Shelf.HELD, lane.key, lane)
            else:
                del self._sites[site][lane.turbine]
                self._store.delete(Shelf.HELD, lane.key)
        return self._let_go(ready)

    def _release(self, site: str) -> list[Sample]:
        self._arrived_at_s.pop(site, None)
        ready = []
        for lane in self._sites.pop(site).values():
            ready += lane.samples
            self._store.delete(Shelf.HELD, lane.key)
        return self._let_go(ready)

    def _let_go(self, samples: list[Sample]) -> list[Sample]:
        self._held -= len(samples)
        return sorted(samples, key=attrgetter("time_us", "turbine"))


def _sends_again(lane: _Lane | None, samples: list[Sample]) -> bool:
    return lane is not None and not lane.rounds_missed and samples[-1].time_us > lane.latest_us

"""Replay each site's blocks one after another, and several sites at once."""

import heapq
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.engine.records import IncidentRecord, gather
from monitor.engine.results import Alert, Judgement
from monitor.engine.samples import Refusal, Table
from monitor.history.levels import merge_day_sums
from monitor.ingest.files.history import History, SiteRows
from monitor.ingest.files.skipped import PLACES_KEPT, Skipped
from monitor.replay.steps import Carry, Ending, Plan, Step, run_step
from monitor.replay.workers import Workers
from monitor.report.words import parse_us

# Rows in a step: enough to make its snapshot cheap, and a few megabytes to send.
BLOCK_ROWS = 100_000

_REFUSALS = {
    Refusal.MISSING_VALUE: "speed or direction is missing",
    Refusal.NOT_FINITE: "a value is infinite",
    Refusal.OUT_OF_RANGE: "a value is out of range",
    Refusal.DUPLICATE: "duplicate of a sample with the same turbine and time",
    Refusal.LATE: "late: too old for the state to judge; replay it without --state",
    Refusal.FUTURE: "the time is in the future",
    Refusal.TOO_MANY_TURBINES: "too many turbines (detection.max_turbines_per_site)",
}


@dataclass
class SiteResult:
    name: str
    # What is too large to keep in memory for all sites.
    flags_file: Path
    snapshot_file: Path
    alerts: list[Alert] = field(default_factory=list)
    day_sums: dict[str, Table] = field(default_factory=dict)
    ending: Ending = field(init=False)

    def incidents(self) -> list[IncidentRecord]:
        """With the open ones of a saved state, of which this replay may have told nothing."""
        told = {alert.incident for alert in self.alerts}
        untold = [alert for alert in self.ending.open_incidents if alert.incident not in told]
        return gather([*untold, *self.alerts])


@dataclass
class Replay:
    """The outcome. It does not depend on the order in which the steps finish."""

    history: History
    plan: Plan
    sites: list[SiteResult]
    accepted: int = 0
    span_us: tuple[int, int] | None = None
    judgements: NDArray[np.intp] = field(default_factory=lambda: np.zeros(len(Judgement), np.intp))
    _refused: dict[Refusal, tuple[int, list[tuple[int, int]]]] = field(default_factory=dict)

    def alerts(self) -> Iterator[Alert]:
        """In time order; each site's stay in the order in which they were raised."""
        each_site = (site.alerts for site in self.sites)
        return heapq.merge(*each_site, key=lambda alert: parse_us(alert.time))

    @property
    def review_since_us(self) -> int | None:
        """The start of the period, if one was asked for."""
        since_us, until_us = self.plan.period
        if since_us is None and until_us is not None and self.span_us:
            return self.span_us[0]
        return since_us

    def refused(self) -> list[Skipped]:
        paths = [file.path for file in self.history.files]
        return [
            Skipped(_REFUSALS[reason], count, [(paths[file], line) for file, line in places])
            for reason, (count, places) in sorted(self._refused.items())
        ]

    def refused_as(self, reason: Refusal) -> int:
        return self._refused.get(reason, (0, []))[0]

    def add(self, site: SiteResult, step: Step, origins: Table) -> None:
        self.accepted += step.accepted
        self.judgements += step.judgements
        if step.span_us:
            times_us = (*step.span_us, *(self.span_us or ()))
            self.span_us = min(times_us), max(times_us)
        for reason, (count, positions) in step.refused.items():
            before, places = self._refused.get(reason, (0, []))
            first_places = sorted({*places, *origins[positions].tolist()})[:PLACES_KEPT]
            self._refused[reason] = before + count, first_places
        site.alerts += step.alerts
        merge_day_sums(site.day_sums, step.day_sums)
        if step.flag_rows:
            with site.flags_file.open("ab") as stream:
                stream.write(step.flag_rows)
        if step.ending:
            site.ending = step.ending
            if step.carry.snapshot:
                site.snapshot_file.write_bytes(step.carry.snapshot)


def replay(
    history: History,
    plan: Plan,
    workers: Workers,
    folder: Path,
    *,
    saved_snapshot: Callable[[str], bytes | None] = lambda _site: None,
    on_progress: Callable[[int], None] = lambda _rows: None,
) -> Replay:
    """`folder` is scratch space, which the result refers to."""
    results = {
        site.name: SiteResult(site.name, folder / f"{index}.csv", folder / f"{index}.snapshot")
        for index, site in enumerate(history.sites)
    }
    outcome = Replay(history, plan, list(results.values()))
    rows_done = 0

    def chain_of(site: SiteRows) -> Iterator[Future[Step]]:
        """Yields each step's future, and is resumed when that is done."""
        nonlocal rows_done
        carry = Carry(saved_snapshot(site.name), until_us=history.time_near_end_us(site))
        rows_left = len(site.rows)
        for block, origins in history.blocks(site, BLOCK_ROWS):
            rows_left -= len(origins)
            # As one opaque callable, or Dask would search the arguments for tasks.
            future = workers.executor.submit(partial(run_step, plan, carry, block, not rows_left))
            yield future
            step = future.result()
            outcome.add(results[site.name], step, origins)
            carry = step.carry
            rows_done += len(origins)
            on_progress(rows_done)

    # The largest sites go first, so that none is left running alone at the end.
    waiting = map(chain_of, sorted(history.sites, key=lambda site: -len(site.rows)))
    running = {next(chain): chain for chain in islice(waiting, workers.width)}
    while running:
        for done in wait(running, return_when=FIRST_COMPLETED).done:
            chain = running.pop(done)
            if following := next(chain, None):
                running[following] = chain
            elif fresh := next(waiting, None):
                running[next(fresh)] = fresh
    return outcome

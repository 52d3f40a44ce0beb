"""The tables of faults added to healthy data."""

import functools
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.detection.detector import Detector
from benchmarks.detection.records import YEAR_END_US, healthy
from benchmarks.detection.table import Table, percent
from benchmarks.detection.trials import FAULTS, Fault, Outcome, caught, make_trial, offset, share
from benchmarks.detection.vanewatch import VANEWATCH, alarms
from monitor.engine.settings import DetectionSettings

SMALL_OFFSETS_DEG = (4, 5, 6, 7, 8, 10, 15, 20)
THRESHOLDS_DEG = (2.0, 2.5, 3.0, 4.0)


@dataclass(frozen=True)
class Runner:
    """Runs trials in a pool. The baselines get the first of vanewatch's seeds."""

    pool: Executor
    first_seed: int
    trials: int
    baseline_trials: int

    def outcomes(self, detector: Detector, fault: Fault) -> list[Outcome]:
        if not detector.applies_to(fault):
            return []
        count = self.trials if detector.names_faults else self.baseline_trials
        seeds = range(self.first_seed, self.first_seed + count)
        return list(self.pool.map(functools.partial(_outcome, detector, fault), seeds))


def _outcome(detector: Detector, fault: Fault, seed: int) -> Outcome:
    return detector.outcome(make_trial(healthy(), fault, seed))


def _cell(detector: Detector, outcomes: list[Outcome]) -> str:
    delays = [outcome.delay_hours for outcome in outcomes if outcome.delay_hours is not None]
    timed = delays and not detector.hindsight
    return percent(caught(outcomes)) + (f" ({np.median(delays):.1f} h)" if timed else "")


def fault_table(table: Table, baselines: list[Detector], runner: Runner) -> None:
    names = ["vanewatch", "in 2015 alone", *(detector.name for detector in baselines)]
    table.head("Caught in time (median delay)", names)
    everything: list[list[Outcome]] = [[] for _ in names]
    for fault in FAULTS:
        ours = runner.outcomes(VANEWATCH, fault)
        columns = [ours, [outcome for outcome in ours if outcome.onset_us >= YEAR_END_US]]
        columns += [runner.outcomes(detector, fault) for detector in baselines]
        cells = list(map(_cell, [VANEWATCH, VANEWATCH, *baselines], columns))
        target = f"{fault.share:.0%} in {fault.hours} h"
        table.row(fault.name, target, cells, caught(ours) >= fault.share)
        for total, outcomes in zip(everything, columns, strict=True):
            total += outcomes

    right = [share([one.first_kind_right for one in column]) for column in everything]
    table.row("First alert has the right kind", "80%", [*map(percent, right)], right[0] >= 0.8)
    wrong = [share([one.blamed_another for one in column]) for column in everything]
    table.row(
        "Another turbine is blamed", "15% at most; aim 4%", [*map(percent, wrong)], wrong[0] <= 0.15
    )
    named = [share([one.named_another for one in column]) for column in everything]
    table.row("The same, not counting ice on the site", "", [*map(percent, named)])
    counts = [runner.trials, f"about {len(everything[1]) / len(FAULTS):.0f}"]
    counts += [runner.baseline_trials] * len(baselines)
    table.row("Trials of each fault", "", [*map(str, counts)])


def small_offset_table(runner: Runner) -> None:
    print("\n| Offset | Caught by vanewatch within 72 h |\n|---|---|")
    for size_deg in SMALL_OFFSETS_DEG:
        outcomes = runner.outcomes(VANEWATCH, offset(size_deg, 72, 0.9))
        print(f"| {size_deg}° | {_cell(VANEWATCH, outcomes)} |", flush=True)
        if caught(outcomes) >= 0.9:
            print(f"\nSmallest offset caught in nine trials of ten: {size_deg}° (aim: 5°).")
            break


def threshold_table(runner: Runner) -> None:
    """What a lower or higher `min_offset_deg` buys, and what it costs."""
    print("\n| `min_offset_deg` | Incidents in the healthy period | 5° caught within 72 h |")
    print("|---|---|---|")
    for least_deg in THRESHOLDS_DEG:
        settings = DetectionSettings(min_offset_deg=least_deg)
        detector = replace(VANEWATCH, alarms=functools.partial(alarms, settings=settings))
        incidents = sum(one.is_firing for one in detector.alarms(healthy()))
        outcomes = runner.outcomes(detector, offset(5, 72, 0.9))
        print(f"| {least_deg:g} | {incidents} | {percent(caught(outcomes))} |", flush=True)

"""Measure detection on La Haute Borne: `python -m benchmarks.detection`.

Prints Markdown tables, and exits 1 if vanewatch misses a target.
"""

import argparse
import functools
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.detection import records, vanewatch
from benchmarks.detection.detector import Detector
from benchmarks.detection.records import History, at
from benchmarks.detection.trials import FAULTS, Fault, Outcome, make_trial, offset, operating_hours
from monitor.engine.results import Judgement
from monitor.engine.settings import DetectionSettings

HEALTHY_END_US = at("2015-06-01T00:00")
# The defaults were tuned on the time before this.
YEAR_END_US = at("2015-01-01T00:00")
# Model-labelled, by comparing the turbines.
REAL_FAULTS = (("R80790", at("2015-06-09T06:20")), ("R80711", at("2015-11-27T09:10")))
SMALL_OFFSETS_DEG = (4, 5, 6, 7, 8, 10, 15, 20)
VANEWATCH = Detector("vanewatch", vanewatch.alarms)


@functools.cache
def healthy() -> History:
    history = records.la_haute_borne_history()
    return history.rows(0, history.row(HEALTHY_END_US))


def _outcome(detector: Detector, fault: Fault, seed: int) -> Outcome:
    trial = make_trial(healthy(), fault, seed)
    return trial.judge(detector.trial_alarms(trial))


class Table:
    """Prints a row at a time. vanewatch has the first column, and only it must meet the targets."""

    def __init__(self) -> None:
        self.missed: list[str] = []

    def head(self, title: str, columns: list[str]) -> None:
        print(f"\n| {title} | Target | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 2)}")

    def row(self, name: str, target: str, cells: list[str], met: bool | None = None) -> None:
        if met is False:
            self.missed.append(name)
            cells = [f"**{cells[0]}, missed**", *cells[1:]]
        print(f"| {name} | {target} | {' | '.join(cells)} |", flush=True)


def share(values: list[bool | None]) -> float:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else float("nan")


def caught(outcomes: list[Outcome]) -> float:
    return share([outcome.delay_hours is not None for outcome in outcomes])


def percent(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.0%}"


def caught_cell(outcomes: list[Outcome]) -> str:
    delays = [outcome.delay_hours for outcome in outcomes if outcome.delay_hours is not None]
    return percent(caught(outcomes)) + (f" ({np.median(delays):.1f} h)" if delays else "")


def fault_table(table: Table, detectors: list[Detector], trials, small: bool) -> None:
    names = ["vanewatch", "in 2015 alone", *(detector.name for detector in detectors[1:])]
    table.head("Caught in time (median delay)", names)
    everything: list[list[Outcome]] = [[] for _ in names]
    for fault in FAULTS:
        columns = [trials(one, fault) if one.applies_to(fault) else [] for one in detectors]
        columns.insert(1, [outcome for outcome in columns[0] if outcome.onset_us >= YEAR_END_US])
        cells = [caught_cell(outcomes) for outcomes in columns]
        target = f"{fault.share:.0%} in {fault.hours} h"
        table.row(fault.name, target, cells, caught(columns[0]) >= fault.share)
        for total, outcomes in zip(everything, columns, strict=True):
            total += outcomes

    right = [share([one.first_kind_right for one in column]) for column in everything]
    table.row("First alert has the right kind", "80%", [*map(percent, right)], right[0] >= 0.8)
    wrong = [share([one.blamed_another for one in column]) for column in everything]
    table.row("Another turbine is blamed", "15% at most", [*map(percent, wrong)], wrong[0] <= 0.15)
    if small:
        print("\n| Offset | Caught by vanewatch within 72 h |\n|---|---|")
        for size_deg in SMALL_OFFSETS_DEG:
            outcomes = trials(VANEWATCH, offset(size_deg, 72, 0.9))
            print(f"| {size_deg}° | {caught_cell(outcomes)} |", flush=True)
            if caught(outcomes) >= 0.9:
                print(f"\nSmallest offset caught in nine trials of ten: {size_deg}° (aim: 5°).")
                break


def record_table(table: Table, detectors: list[Detector], other: Path | None) -> None:
    history = records.la_haute_borne_history()
    table.head("On the data as recorded", [detector.name for detector in detectors])

    def count_row(name, most, alarm_lists, keep=lambda _: True):
        counts = [
            None if alarms is None else sum(a.time_us == a.fired_us and keep(a) for a in alarms)
            for alarms in alarm_lists
        ]
        cells = ["-" if count is None else str(count) for count in counts]
        met = None if most is None else counts[0] <= most
        table.row(name, "" if most is None else f"{most} at most", cells, met)

    quiet = [detector.alarms(healthy()) for detector in detectors]
    count_row("Incidents in the healthy period", 5, quiet)
    count_row("Those in 2015", None, quiet, lambda alarm: alarm.time_us >= YEAR_END_US)
    count_row(
        "The same without power", 11, [d.alarms(healthy().without_power()) for d in detectors]
    )
    if other:
        lone = records.read_history(other)
        lists = [None if one.needs_neighbours else one.alarms(lone) for one in detectors]
        count_row(f"Incidents in {other.name}", 3, lists)

    whole = [detector.alarms(history) for detector in detectors]
    for turbine, onset_us in REAL_FAULTS:
        delays = []
        for alarms in whole:
            own = [a for a in alarms if a.turbine == turbine and a.kind in ("offset", None)]
            times_us = [alarm.time_us for alarm in own if alarm.fired_us >= onset_us]
            delays.append(
                operating_hours(history, turbine, onset_us, min(times_us)) if times_us else np.inf
            )
        cells = ["missed" if np.isinf(delay) else f"{delay:.1f} h" for delay in delays]
        cells = [
            "hindsight" if detector.hindsight else cell
            for detector, cell in zip(detectors, cells, strict=True)
        ]
        table.row(f"Real fault of {turbine}", "2 h", cells, delays[0] <= 2)
    faulty = {turbine for turbine, _ in REAL_FAULTS}
    count_row(
        "Incidents on the other two from June 2015",
        1,
        whole,
        lambda alarm: alarm.turbine not in faulty and alarm.time_us >= HEALTHY_END_US,
    )


def flag_table(table: Table) -> None:
    table.head("Healthy samples flagged", ["vanewatch", "as published"])
    alpha = DetectionSettings().alpha
    runs = [
        vanewatch.run(healthy(), DetectionSettings(mode=mode), scores=True).scores
        for mode in ("neighbours", "published")
    ]
    for name, column in (("von Mises", "von_mises_flag"), ("Kernel residual", "kernel_flag")):
        rates = [scores[column][scores["judgement"] == Judgement.JUDGED].mean() for scores in runs]
        target = f"{alpha / 2:.1%} to {2 * alpha:.0%}"
        table.row(
            name, target, [f"{rate:.2%}" for rate in rates], alpha / 2 <= rates[0] <= 2 * alpha
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100, help="for each fault (default: 100)")
    parser.add_argument("--baseline-trials", type=int, default=40, help="the same for baselines")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--no-baselines", action="store_true")
    parser.add_argument("--quick", action="store_true", help="vanewatch alone, 40 trials a fault")
    parser.add_argument("--single", type=Path, metavar="FILE", help="a healthy year of one turbine")
    arguments = parser.parse_args()

    detectors = [VANEWATCH]
    if not (arguments.quick or arguments.no_baselines):
        from benchmarks.detection.baselines import BASELINES

        detectors += BASELINES
    table = Table()
    record_table(table, detectors, arguments.single)
    flag_table(table)
    with ProcessPoolExecutor() as pool:

        def trials(detector: Detector, fault: Fault) -> list[Outcome]:
            count = arguments.trials if detector is VANEWATCH else arguments.baseline_trials
            seeds = range(
                arguments.first_seed, arguments.first_seed + (40 if arguments.quick else count)
            )
            return list(pool.map(functools.partial(_outcome, detector, fault), seeds))

        fault_table(table, detectors, trials, small=not arguments.quick)
    if table.missed:
        sys.exit(f"\nMissed: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()

"""Measure the checks of the sensor chain: `python -m benchmarks.detection.chain`.

Prints Markdown tables, and exits 1 if a target is missed.
"""

import argparse
import csv
import functools
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.detection import chain_faults
from benchmarks.detection.chain_faults import FAULTS, alerts_of, as_block, healthy_grid, read, us
from benchmarks.detection.table import Table, percent
from monitor.engine.records import gather
from monitor.engine.times import DAY_US

_KINDS = ("anemometer", "yaw_error", "clock", "icing", "averaging", "unwatched")
_QUICK_TRIALS = 10
# A cause's target of 85% lies between two results of ten trials.
_LEAST_CAUSE_TRIALS = 40


def fault_table(table: Table, asked: int, first_seed: int, run: Callable = map) -> None:
    """With few trials, one miss is allowed where the target allows any."""
    title = "Caught in time (median delay)"
    table.head(title, ["vanewatch", "Wrong cause", "Also a direction fault", "Any second incident"])
    for fault in FAULTS:
        if asked <= _QUICK_TRIALS and fault.share is None:
            continue
        trials = max(asked, _LEAST_CAUSE_TRIALS) if fault.cause else asked
        seeds = range(first_seed, first_seed + trials)
        outcomes = list(run(functools.partial(chain_faults.run_trial, fault), seeds))
        delays = [one.delay_hours for one in outcomes if one.delay_hours is not None]
        wrong = sum(one.wrong_cause for one in outcomes)
        also = sum(one.direction_fault for one in outcomes)
        cells = [
            percent(len(delays) / trials) + (f" ({np.median(delays):.1f} h)" if delays else ""),
            percent(wrong / trials) if fault.cause else "-",
            percent(also / trials),
            percent(sum(len(one.incidents) > 1 for one in outcomes) / trials),
        ]
        if fault.share is None:
            table.row(fault.name, f"in {fault.hours} h", cells)
            continue
        allowed = max(round((1 - fault.share) * trials, 6), fault.share < 1)
        met = trials - len(delays) <= allowed and max(wrong, also) <= max(0.05 * trials, 1)
        table.row(fault.name, f"{fault.share:.0%} in {fault.hours} h", cells, met)


def healthy_table(table: Table, others: list[Path]) -> None:
    table.head("Incidents on the data as recorded", ["vanewatch"])
    counts = _counts(as_block(healthy_grid()))
    total = sum(counts[kind] for kind in _KINDS[:3])
    name = "La Haute Borne's healthy period"
    table.row(f"{name}: {', '.join(_KINDS[:3])}", "3 at most", [str(total)], total <= 3)
    table.row(f"{name}: all six kinds", "", [_listed(counts)])
    for path in others:
        table.row(path.name, "", [_listed(_counts(read(path)))])


def _counts(block) -> Counter:
    return Counter(alert.kind for alert in alerts_of(block) if alert.state == "firing")


def _listed(counts: Counter) -> str:
    return ", ".join(f"{counts[kind]} {kind}" for kind in _KINDS if counts[kind]) or "none"


def averaging_table(table: Table, first_seed: int) -> None:
    """Each direction becomes the plain mean of 60 draws with σ = 8°, in three cuts."""
    table.head("A plain mean across north, for five months", ["vanewatch"])
    healthy, random, rows = healthy_grid(), np.random.default_rng(first_seed), 150 * 144
    for first in range(0, 3 * rows, rows):
        grid = healthy[first : first + rows].copy()
        anyway = _counts(as_block(grid))
        draws_deg = grid["direction_deg"][..., None] + random.normal(0, 8, (*grid.shape, 60))
        grid["direction_deg"] = (draws_deg % 360).mean(axis=-1)
        counts = _counts(as_block(grid))
        false = sum((counts - anyway)[kind] for kind in chain_faults.DIRECTION_KINDS)
        cell = f"{counts['averaging']} and {false}"
        name = f"From day {first // 144}: averaging, and added direction faults"
        table.row(name, "1 and 0", [cell], (counts["averaging"], false) == (1, 0))


def mast_table(table: Table, folder: Path) -> None:
    """BrightWind's demonstration mast, against its publisher's labels."""
    table.head("BrightWind's mast", ["vanewatch"])
    block = read(folder / "demo_data.csv")
    alerts, times_us = alerts_of(block), block.rows["time_us"]
    with (folder / "demo_cleaning_file.csv").open(encoding="utf-8-sig") as file:
        labels = [
            (row["Sensor"], us(f"{row['Start']}Z"), us(f"{row['Stop']}Z"), row["Reason"])
            for row in csv.DictReader(file)
        ]
    spans = [
        (us(one.started_at), us(one.resolved_at) if one.resolved_at else times_us.max())
        for one in gather(alerts)
        if one.kind == "icing"
    ]
    iced = [label[1:3] for label in labels if (label[0], label[3]) == ("Dir", "Icing")]
    found = sum(any(a <= stop and start <= b for a, b in spans) for start, stop in iced)
    table.row("Labelled icing periods found", "7 of 8", [f"{found} of {len(iced)}"], found >= 7)
    days = {day for a, b in spans for day in range(a // DAY_US, b // DAY_US + 1)}
    table.row("Days with an open icing incident", "45 at most", [str(len(days))], len(days) <= 45)
    fired_us = [us(a.time) for a in alerts if (a.kind, a.state) == ("icing", "firing")]
    warmest_c = np.nanmax(block.rows["temperature_c"][np.isin(times_us, fired_us)], initial=-99)
    table.row("Warmest air at a firing", "5 °C", [f"{warmest_c:.1f} °C"], bool(warmest_c <= 5))
    factors = {one.incident for one in alerts if one.evidence.get("cause") == "factor"}
    table.row("Cup factors, of which none is labelled", "0", [str(len(factors))], not factors)
    for sensor, start_us, _, reason in labels:
        if reason == "Invalid":
            named = [a for a in alerts if a.kind in ("stuck", "anemometer") and sensor in a.summary]
            hours = min(
                (us(a.time) - start_us for a in named if us(a.time) >= start_us), default=np.inf
            )
            hours *= 24 / DAY_US
            table.row(f"Dead {sensor} is named", "48 h", [f"{hours:.1f} h"], bool(hours <= 48))


def chain_tables(
    table: Table, quick: bool, first_seed: int = 1000, run: Callable = map, trials: int = 100
) -> None:
    """All that needs only La Haute Borne. `run` is `map`, or a pool's."""
    healthy_table(table, [])
    fault_table(table, _QUICK_TRIALS if quick else trials, first_seed, run)
    if not quick:
        averaging_table(table, first_seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="other sites, to count incidents on")
    parser.add_argument("--mast", type=Path, metavar="DIR", help="brightwind's demo_datasets")
    parser.add_argument("--trials", type=int, default=100, help="for each fault (default: 100)")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    parser.add_argument("--quick", action="store_true", help=f"{_QUICK_TRIALS} trials a fault")
    arguments = parser.parse_args()

    table = Table()
    healthy_table(table, arguments.files)
    if arguments.mast:
        mast_table(table, arguments.mast)
    averaging_table(table, arguments.first_seed)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        trials = _QUICK_TRIALS if arguments.quick else arguments.trials
        fault_table(table, trials, arguments.first_seed, pool.map)
    if table.missed:
        sys.exit(f"\nMissed: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()

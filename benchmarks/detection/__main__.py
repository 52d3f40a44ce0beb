"""Measure detection on La Haute Borne: `python -m benchmarks.detection`.

Prints Markdown tables, and exits 1 if vanewatch misses a target.
"""

import argparse
import importlib.util
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.detection import cups, stories, vane
from benchmarks.detection.chain import chain_tables
from benchmarks.detection.detector import Detector
from benchmarks.detection.fault_tables import (
    Runner,
    fault_table,
    small_offset_table,
    threshold_table,
)
from benchmarks.detection.record_tables import flag_table, record_table
from benchmarks.detection.table import Table
from benchmarks.detection.vanewatch import VANEWATCH


def _baselines() -> list[Detector]:
    if not importlib.util.find_spec("flasc"):
        sys.exit('The baselines need FLASC: run pip install ".[bench]", or pass --no-baselines.')
    from benchmarks.detection.baselines import BASELINES

    return BASELINES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, help="for each fault (default: 100)")
    parser.add_argument("--baseline-trials", type=int, default=40, help="the same for baselines")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--no-baselines", action="store_true")
    parser.add_argument("--quick", action="store_true", help="vanewatch alone, 40 trials a fault")
    parser.add_argument("--single", type=Path, metavar="FILE", help="a healthy year of one turbine")
    arguments = parser.parse_args()

    baselines = [] if arguments.quick or arguments.no_baselines else _baselines()
    trials = arguments.trials or (40 if arguments.quick else 100)
    table = Table()
    record_table(table, [VANEWATCH, *baselines], arguments.single)
    flag_table(table)
    with ProcessPoolExecutor() as pool:
        runner = Runner(pool, arguments.first_seed, trials, min(trials, arguments.baseline_trials))
        fault_table(table, baselines, runner)
        chain_tables(table, arguments.quick, arguments.first_seed, pool.map, trials)
        if not arguments.quick:
            small_offset_table(runner)
            threshold_table(runner)
            seeds = range(arguments.first_seed, arguments.first_seed + trials)
            vane.autumn_rows(table)
            vane.static_rows(table, seeds, pool.map)
            vane.cause_rows(table, seeds, pool.map)
            stories.story_table(table, run=pool.map)
            cups.record_table(table, [])
            cups.story_table(table, seeds, pool.map)
    if table.missed:
        sys.exit(f"\nMissed: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()

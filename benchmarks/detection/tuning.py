"""Choose the baselines' settings on 2014 alone: `python -m benchmarks.detection.tuning`.

For each candidate this prints its alarms in 2014, the share of faults that it catches, and the
share that it "catches" in the same trials with no fault added. The widest gap between them wins,
and of equal gaps the one with fewer alarms.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.detection import hoger, records, streaming
from benchmarks.detection.detector import Detector
from benchmarks.detection.records import History
from benchmarks.detection.table import percent
from benchmarks.detection.trials import FAULTS, Fault, caught, make_trial

WINDOW_SIZES = (36, 144, 1008)
# vanewatch may have 5 incidents in 17 months, which is 3.5 in a year.
MOST_ALARMS = 4


def candidates(year: History) -> Iterator[Detector]:
    def candidate(function, *, hindsight=False, **settings) -> Detector:
        name = f"{function.__name__}: {', '.join(f'{k}={v}' for k, v in settings.items())}"
        return Detector(name, partial(function, **settings), hindsight=hindsight)

    for function in (streaming.von_mises, streaming.kernel_residual):
        for size in WINDOW_SIZES:
            yield candidate(function, window_size=size)
    for size in WINDOW_SIZES:
        threshold = _tree_threshold(year, size)
        yield candidate(streaming.half_space_trees, window_size=size, threshold=threshold)
    for days in (None, 30, 90):
        lowest_deg = _lowest_quiet_deg(partial(streaming.daily_median, year, level_days=days))
        yield candidate(streaming.daily_median, threshold_deg=lowest_deg, level_days=days)
    for size in (72, 144, 288, 1000):
        yield candidate(hoger.steps, hindsight=True, threshold=size)


def _tree_threshold(year: History, window_size: int) -> float:
    """The score that flags the same share of samples as the published rules are asked to."""
    scores = []
    for speed_mps, direction_deg in zip(year.speed_mps.T, year.usable_direction_deg.T, strict=True):
        usable = ~np.isnan(direction_deg)
        scores.append(streaming.tree_scores(speed_mps[usable], direction_deg[usable], window_size))
    return round(float(np.quantile(np.concatenate(scores), 1 - streaming.ALPHA)), 4)


def _lowest_quiet_deg(alarms_at: Callable[[float], list]) -> float:
    """Searches downwards, because a very low threshold gives few alarms too: they never end."""
    threshold_deg = 15.0
    while threshold_deg > 0.5 and len(alarms_at(threshold_deg - 0.5)) <= MOST_ALARMS:
        threshold_deg -= 0.5
    return threshold_deg


def _caught(detector: Detector, year: History, faults: list[Fault], trials: int) -> float:
    runs = (make_trial(year, fault, seed) for fault in faults for seed in range(trials))
    return caught([detector.outcome(trial) for trial in runs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4, help="for each fault (default: 4)")
    trials = parser.parse_args().trials
    year = records.healthy().rows(0, records.healthy().row(records.YEAR_END_US))
    print("| Candidate | Alarms in 2014 | Caught | With no fault |\n|---|---|---|---|")
    for detector in candidates(year):
        faults = [fault for fault in FAULTS if detector.applies_to(fault)]
        shams = [replace(fault, spoil=lambda direction_deg, *_: direction_deg) for fault in faults]
        shares = [percent(_caught(detector, year, some, trials)) for some in (faults, shams)]
        alarms = len(detector.alarms(year))
        print(f"| {detector.name} | {alarms} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()

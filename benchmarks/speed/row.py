"""One line of the speed table, and the timer that the rows share."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    # None for a row that has no target.
    met: bool | None = None


def best_cpu_s(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's least CPU time. The jobs take turns, so that they meet the same noise."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            started = time.process_time()
            job()
            best[index] = min(best[index], time.process_time() - started)
    return best

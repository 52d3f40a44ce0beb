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


def beside(work: str, ours: float, peer: str, theirs: float, form: str, most: float | None) -> Row:
    """A cost that may be at `most` so many times a peer's. `form` formats both."""
    cells = work, form.format(ours), f"{peer}: {form.format(theirs)}", f"{ours / theirs:.2f}×"
    return Row(*cells, f"at most {most}×", ours <= most * theirs) if most else Row(*cells)


def not_run(work: str, flag: str) -> Row:
    return Row(work, f"not run without {flag}")


def best_cpu_s(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each job's least CPU time. The jobs take turns, so that they meet the same noise."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            started = time.process_time()
            job()
            best[index] = min(best[index], time.process_time() - started)
    return best

"""What a `vanewatch` command costs, seen from outside."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.forked import COMMAND

ROOT = Path(__file__).parents[2]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    # Of the resident memory, summed over the command's processes.
    peak_mb: float


def environment_of(checkout: Path | None) -> dict[str, str]:
    """With these, Python imports that checkout's code, or this one's, in any folder."""
    return {"PYTHONPATH": str(checkout or ROOT), "PYTHONSAFEPATH": "1"}


def cost_of(*arguments: object, env: dict[str, str] | None = None) -> Cost:
    started_s, cpu_before_s, peak_bytes = time.monotonic(), _children_cpu_s(), 0
    with tempfile.TemporaryFile() as log:
        command = [*COMMAND, *map(str, arguments)]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log, env=env)
        while process.poll() is None:
            try:
                tree = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in tree))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read().decode())
    return Cost(time.monotonic() - started_s, _children_cpu_s() - cpu_before_s, peak_bytes / 1e6)


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

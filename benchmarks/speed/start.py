"""A replay of the demo's six weeks: its first start, which compiles the engine, and later ones.

Each version runs from a copy that is as pip leaves it, with Python's bytecode and none of numba's.
"""

import compileall
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed.command import ROOT, Cost, cost_of, environment_of
from benchmarks.speed.row import Row, beside, not_run
from monitor.data import EXCERPT

MOST_TIMES_A_LATER_START = 10
MOST_MB = 450


def measure(quick: bool, released: Path | None) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        checkouts = [ROOT, released] if released else [ROOT]
        replays = [_installed(one, Path(folder, str(at))) for at, one in enumerate(checkouts)]
        first, *_ = [replay() for replay in replays]
        rounds = [[replay().cpu_s for replay in replays] for _ in range(2 if quick else 5)]
    later_s, *released_s = map(min, zip(*rounds, strict=True))
    work, later = "The first start of a small replay", "A later start: CPU time"
    most = MOST_TIMES_A_LATER_START
    return [
        beside(f"{work}: CPU time", first.cpu_s, "a later one", later_s, "{:.1f} s", most),
        Row(
            f"{work}: peak memory",
            f"{first.peak_mb:.0f} MB",
            target=f"at most {MOST_MB} MB",
            met=first.peak_mb <= MOST_MB,
        ),
        beside(later, later_s, "released", released_s[0], "{:.2f} s", 1)
        if released
        else not_run(later, "--released"),
    ]


def _installed(checkout: Path, folder: Path) -> Callable[[], Cost]:
    package = folder / "monitor"
    shutil.copytree(checkout / "monitor", package, ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(package, quiet=1)
    env = os.environ | environment_of(folder) | {"XDG_CACHE_HOME": str(folder / "cache")}
    env.pop("NUMBA_CACHE_DIR", None)
    return lambda: cost_of("replay", EXCERPT, "--json", env=env)

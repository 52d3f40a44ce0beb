"""Two years of La Haute Borne to corrected directions, beside wind-up's northing.

Ours also reads the file and runs every check. wind-up's time is that of its northing alone.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import monitor
from benchmarks.la_haute_borne import ERA5, LAYOUT, csv_path
from benchmarks.speed.row import Row, best_cpu_s, not_run
from monitor.engine.site import warm_up

WORK = "Two years of La Haute Borne with north and corrected data"
LEAST_TIMES_FASTER = 60


def measure(quick: bool, wind_up_python: Path | None) -> list[Row]:
    if not wind_up_python:
        return [not_run(WORK, "--wind-up")]
    warm_up()
    data, layout = csv_path(), csv_path(LAYOUT)
    (ours_s,) = best_cpu_s(lambda: monitor.audit(data, layout).corrected, rounds=1 if quick else 2)
    peer_s = _wind_up_cpu_s(wind_up_python, data)
    return [
        Row(
            WORK,
            f"{ours_s:.1f} s",
            f"wind-up: {peer_s:.0f} s",
            f"{peer_s / ours_s:.0f}× faster",
            f"{LEAST_TIMES_FASTER}× faster",
            peer_s >= LEAST_TIMES_FASTER * ours_s,
        )
    ]


def _wind_up_cpu_s(python: Path, data: Path) -> float:
    script = Path(__file__).parents[1] / "detection/north_wind_up.py"
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "wind-up.npz")
        subprocess.run([python, "-P", script, data, csv_path(ERA5), result], check=True)
        with np.load(result) as saved:
            return float(saved["cpu_s"])

"""`vanewatch replay` on ten million rows: peak memory, and CPU time beside only parsing them.

The file is La Haute Borne many times over, as sites of their own, sorted by turbine.
"""

import csv
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.la_haute_borne import csv_path
from benchmarks.speed.row import Row
from monitor.data import EXCERPT

ROWS = 10_000_000
MEMORY_LIMIT_MB = 1000


def measure(quick: bool) -> list[Row]:
    # Compile the engine first, if that has not been done.
    _replay(EXCERPT)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fleet.csv")
        rows = _write_fleet(path, ROWS // 10 if quick else ROWS)
        parse_s = _parse_cpu_s(path)
        wall_s, cpu_s, peak_mb = _replay(path)
    return [
        Row(
            f"Replay of {rows:,} rows of CSV: peak memory of all its processes",
            f"{peak_mb:.0f} MB",
            target=f"under {MEMORY_LIMIT_MB:,} MB for {ROWS:,} rows",
            met=None if quick else peak_mb < MEMORY_LIMIT_MB,
        ),
        Row(
            "The same replay: CPU time a row",
            f"{cpu_s / rows * 1e6:.1f} µs ({wall_s:.0f} s in all, on {os.cpu_count()} cores)",
            f"{parse_s / rows * 1e6:.1f} µs to parse it with csv.DictReader",
            f"{cpu_s / parse_s:.1f}×",
        ),
    ]


def _write_fleet(path: Path, least_rows: int) -> int:
    header, *lines = csv_path().read_text(encoding="utf-8").splitlines(keepends=True)
    lines.sort(key=lambda line: line.partition(",")[0])
    sites = -(-least_rows // len(lines))
    with path.open("w", encoding="utf-8") as stream:
        stream.write(f"site,{header}")
        for site in range(sites):
            stream.writelines(f"farm-{site},{line}" for line in lines)
    return sites * len(lines)


def _parse_cpu_s(path: Path) -> float:
    started = time.process_time()
    with path.open(encoding="utf-8", newline="") as stream:
        for _ in csv.DictReader(stream):
            pass
    return time.process_time() - started


def _replay(path: Path) -> tuple[float, float, float]:
    """Wall time, CPU time, and the peak of the resident memory summed over the process tree."""
    started_s, cpu_before_s = time.monotonic(), _children_cpu_s()
    command = [sys.executable, "-m", "monitor", "replay", str(path), "--json"]
    peak_bytes = 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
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
    return time.monotonic() - started_s, _children_cpu_s() - cpu_before_s, peak_bytes / 1e6


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

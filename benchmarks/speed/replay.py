"""`vanewatch replay` on ten million rows, and on a large farm beside a small one.

The ten million are La Haute Borne many times over, as sites of their own, sorted by turbine.
"""

import csv
import os
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.la_haute_borne import csv_path
from benchmarks.speed.command import cost_of
from benchmarks.speed.row import Row, beside, best_cpu_s, not_run
from monitor.engine.site import warm_up
from monitor.ingest.files.history import read_history
from monitor.ingest.files.settings import FileSettings
from tests.replay.commands import replay

ROWS = 10_000_000
MEMORY_LIMIT_MB = 1000
LARGE_FARM = "Replay of a large farm: CPU time a row"


def measure(quick: bool, large_farm: Path | None) -> list[Row]:
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fleet.csv")
        rows = _write_fleet(path, ROWS // 10 if quick else ROWS)
        parse_s = _parse_cpu_s(path)
        wall_s, cpu_s, peak_mb = cost_of("replay", path, "--json")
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
        _large_farm(large_farm) if large_farm else not_run(LARGE_FARM, "--large-farm"),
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


def _large_farm(path: Path) -> Row:
    """In this process, so that the start-up does not count towards either."""
    paths = path, csv_path()
    costs_s = best_cpu_s(*(partial(replay, one, "--json", "--jobs", 1) for one in paths), rounds=1)
    large_us, small_us = (
        cost_s / _row_count(one) * 1e6 for cost_s, one in zip(costs_s, paths, strict=True)
    )
    return beside(LARGE_FARM, large_us, "La Haute Borne", small_us, "{:.1f} µs", 1.5)


def _row_count(path: Path) -> int:
    with read_history([path], FileSettings()) as history:
        return history.row_count

"""Measure the vane's error and the causes of steps: `python -m benchmarks.detection.vane`.

Prints Markdown tables, and exits 1 if a target is missed.
"""

import argparse
import csv
import functools
import itertools
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import la_haute_borne
from benchmarks.detection import chain_faults
from benchmarks.detection.records import at
from benchmarks.detection.table import Table, percent
from benchmarks.detection.vane_faults import CURTAILMENTS, turn_vane
from monitor.engine.angles import signed
from monitor.engine.places import Layout
from monitor.engine.results import Alert
from monitor.engine.samples import SampleBlock
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site, warm_up
from monitor.engine.times import DAY_US
from monitor.ingest.files.places import read_layout

# All four vanes were about 10° off until the autumn of 2014, and are near true from then on.
_BEFORE, _AFTER = ("2014-05-01", "2014-10-01"), ("2014-12-01", "2015-06-01")
# That change by a fit to the wakes of each whole cut. By ERA5 it is 12, 9, 9 and 5°.
_BY_WAKES_DEG = np.array([11.0, 8.0, 8.0, 5.0])
_TRUE = ("2014-12-01", "2015-11-15")


@functools.cache
def _record() -> SampleBlock:
    return chain_faults.read(la_haute_borne.csv_path())


def _us(day: str) -> int:
    return at(f"{day}T00:00")


def _cut(start_us: int, stop_us: int) -> np.ndarray:
    rows = _record().rows
    return rows[(rows["time_us"] >= start_us) & (rows["time_us"] < stop_us)]


def _turned(rows: np.ndarray, columns: list[int], turn_deg: float) -> np.ndarray:
    rows, chosen = rows.copy(), np.isin(rows["turbine"], columns)
    part = rows[chosen]
    turn_vane(part, turn_deg)
    rows[chosen] = part
    return rows


def _run(
    rows: np.ndarray, names: list[str] | None = None, layout: Layout | None = None
) -> tuple[Site, list[Alert], list[int]]:
    """The site, its `misalignment` alerts, and its index of each name."""
    names = names or _record().turbines
    site = Site("farm", DetectionSettings(), layout=layout, history=True)
    alerts = site.feed_block(SampleBlock("farm", names, rows), int(rows["time_us"].max())).alerts
    alerts = [one for one in alerts + site.finish().alerts if one.kind == "misalignment"]
    return site, alerts, [site.turbines.index(name) for name in names]


def _vanes(rows: np.ndarray, names: list[str] | None = None) -> np.ndarray:
    site, _, order = _run(rows, names)
    return site.vanes()[order]


def _rms(values) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _listed(values_deg: np.ndarray) -> str:
    return ", ".join(f"{one:.1f}" for one in values_deg)


def _openoa(python: Path) -> tuple[np.ndarray, float]:
    """Its errors in both cuts, and its CPU seconds. They are kept."""
    kept = la_haute_borne.csv_path().with_name("openoa.npz")
    if not kept.exists():
        script = Path(__file__).with_name("vane_openoa.py")
        arguments = la_haute_borne.csv_path(), kept, *_BEFORE, *_AFTER
        subprocess.run([python, "-P", script, *arguments], check=True)
    saved = np.load(kept)
    return saved["errors_deg"], float(saved["cpu_s"])


def autumn_rows(table: Table, openoa_python: Path | None = None) -> None:
    """The real change, against that in the errors from north that the wakes show."""
    layout = read_layout(la_haute_borne.csv_path(la_haute_borne.LAYOUT))[None]
    cuts = [_cut(*map(_us, days)) for days in (_BEFORE, _AFTER)]
    runs = [_run(cut, layout=layout) for cut in cuts]
    early, late = (site.readings()["north_error_deg"][order] for site, _, order in runs)
    by_north_deg = signed(late - early)
    start_s = time.process_time()
    own_deg = np.array([_vanes(cut)["error_deg"] for cut in cuts])
    found = [(own_deg, time.process_time() - start_s)]
    found += [_openoa(openoa_python)] if openoa_python else []
    table.head("La Haute Borne as recorded", ["vanewatch", "OpenOA"][: len(found)])
    for cut, days in enumerate((_BEFORE, _AFTER)):
        table.row(f"Errors, {' to '.join(days)}", "", [_listed(one[cut]) for one, _ in found])
    changes_deg = [one[1] - one[0] for one, _ in found]
    table.row("The change", f"By the wakes: {_listed(_BY_WAKES_DEG)}", [*map(_listed, changes_deg)])
    misses_deg = [_rms(one - _BY_WAKES_DEG) for one in changes_deg]
    cells = [f"{one:.1f}°" for one in misses_deg]
    table.row("Its distance from the wakes', rms", "2.5°", cells, misses_deg[0] <= 2.5)
    cells = [f"{_rms(one - by_north_deg):.1f}°" for one in changes_deg]
    table.row(f"The same from the live north's change, {_listed(by_north_deg)}", "", cells)
    table.row("CPU time for both cuts", "", [f"{cpu_s:.1f} s" for _, cpu_s in found])

    site, alerts, _ = _run(_record().rows)
    fired = [one.time for one in alerts if one.state == "firing"]
    late = sum(one >= _AFTER[0] for one in fired)
    left = sum(one.kind == "misalignment" for one in site.incidents())
    cells = [f"{len(fired) - late}; {late}; {left}", "-"][: len(found)]
    name = "`misalignment` in both years: until November 2014; later; left open"
    table.row(name, "Any; 0; 0", cells, not (late or left))


@functools.cache
def _real_deg() -> np.ndarray:
    """Each vane's own error, over the year that the trials are cut from."""
    return _vanes(_cut(*map(_us, _TRUE)))["error_deg"]


def _trial(seed: int, days: int) -> tuple[np.random.Generator, int, np.ndarray]:
    random = np.random.default_rng(seed)
    start_us = int(random.integers(_us(_TRUE[0]), _us(_TRUE[1]) - days * DAY_US))
    return random, int(random.integers(4)), _cut(start_us, start_us + days * DAY_US)


def _static_trial(seed: int) -> tuple[float, int, np.ndarray]:
    """The first alert's miss or NaN, the healthy turbines blamed, and which errors are held."""
    random, column, rows = _trial(seed, 60)
    true_deg = _real_deg().copy()
    true_deg[column] += (turn_deg := random.choice([-12, 12]))
    site, alerts, order = _run(_turned(rows, [column], turn_deg))
    own = [one for one in alerts if one.turbine == _record().turbines[column]]
    miss_deg = own[0].evidence["vane_error_deg"] - turn_deg if own else np.nan
    vanes = site.vanes()[order]
    is_held = abs(vanes["error_deg"] - true_deg) <= vanes["uncertainty_deg"]
    blamed = len({one.turbine for one in alerts}) - bool(own)
    return miss_deg, blamed, is_held & (vanes["uncertainty_deg"] <= 6)


def _energy_trial(seed: int) -> float:
    """What is told over what was lost, in 30 days after 30 healthy ones."""
    random, column, rows = _trial(seed, 60)
    late = rows["time_us"] >= rows["time_us"].min() + 30 * DAY_US
    spoilt = np.concatenate([rows[~late], _turned(rows[late], [column], random.choice([-25, 25]))])
    true_mwh = (np.nansum(rows["power_kw"]) - np.nansum(spoilt["power_kw"])) / 6000
    return _vanes(spoilt)["lost_mwh"][column] / true_mwh


def static_rows(table: Table, seeds: range, run: Callable = map) -> None:
    table.head(f"A turned vane, {len(seeds)} trials", ["vanewatch"])
    misses_deg, blamed, held = map(np.array, zip(*run(_static_trial, seeds), strict=True))
    found, false = np.mean(~np.isnan(misses_deg)), blamed.mean() / 3
    name = "±12° from the first day: `misalignment` within 60 days"
    table.row(name, "85%", [percent(found)], bool(found >= 0.85))
    table.row("The same on a healthy turbine", "5%", [percent(false)], bool(false <= 0.05))
    size_deg = _rms(misses_deg[~np.isnan(misses_deg)])
    table.row("Its size as first told, rms", "3.5°", [f"{size_deg:.1f}°"], size_deg <= 3.5)
    name = "The uncertainty holds the error, and is at most 6°, after 60 days"
    table.row(name, "95%", [percent(held.mean())], bool(held.mean() >= 0.95))

    rows = _cut(*map(_us, _AFTER))
    base_deg = _vanes(rows)["error_deg"]
    for turn_deg in (12, -12):
        added_deg = _vanes(_turned(rows, [0, 1, 2, 3], turn_deg))["error_deg"] - base_deg
        met = bool(np.all(abs(added_deg - turn_deg) <= 2))
        name = f"{turn_deg:+}° on all four, over six months"
        table.row(name, "Within 2°", [_listed(added_deg)], met)

    misses = np.nan_to_num(abs(np.array([*run(_energy_trial, seeds)]) - 1), nan=1.0)
    cell = f"{percent(_rms(misses))} rms; {percent(np.mean(misses <= 0.25))} within 25%"
    table.row("Miss of the energy that 25° loses in 30 days", "25%", [cell], _rms(misses) <= 0.25)


def cause_rows(table: Table, seeds: range, run: Callable = map) -> None:
    title = f"The cause of a step, {len(seeds)} trials each (median operating hours)"
    table.head(title, ["Encoder", "Vane", "Wrong cause"])
    cases = [(30, 72, None), (20, 168, None), (15, 336, None)]
    cases += [(25, 168, one) for one in itertools.product(CURTAILMENTS, (False, True))]
    for size_deg, hours, curtailment in cases:
        cells, shares, wrong = [], [], []
        for cause in ("encoder", "vane"):
            fault = chain_faults.step(size_deg, cause, None, hours, curtailment)
            outcomes = list(run(functools.partial(chain_faults.run_trial, fault), seeds))
            delays = [one.delay_hours for one in outcomes if one.delay_hours is not None]
            shares.append(len(delays) / len(seeds))
            cells.append(percent(shares[-1]) + (f" ({np.median(delays):.0f} h)" if delays else ""))
            wrong += [one.wrong_cause for one in outcomes]
        name, target = f"{size_deg}° in {hours} h", "85%; 2% wrong"
        if curtailment:
            name += f", under {curtailment[0]}{', with `power_limit`' * curtailment[1]}"
            target = "2% wrong"
        met = bool(np.mean(wrong) <= 0.02 and (curtailment or min(shares) >= 0.85))
        table.row(name, target, [*cells, percent(np.mean(wrong))], met)


def farm_rows(table: Table, path: Path, since: str | None, others: Path | None) -> None:
    block = chain_faults.read(path)
    rows = block.rows[block.rows["time_us"] >= (_us(since) if since else 0)]
    errors_deg = _vanes(rows, block.turbines)["error_deg"]
    table.head(path.name, ["vanewatch"])
    known = np.mean(~np.isnan(errors_deg))
    table.row("Turbines with an answer at the end", "80%", [percent(known)], bool(known >= 0.8))
    if others:
        with others.open() as file:
            theirs = {row[0]: float(row[1] or "nan") for row in list(csv.reader(file))[1:]}
        apart_deg = np.nanmedian(abs(errors_deg - [theirs.get(n, np.nan) for n in block.turbines]))
        name = "Median distance from the other estimate"
        table.row(name, "2.5°", [f"{apart_deg:.1f}°"], bool(apart_deg <= 2.5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    parser.add_argument("--openoa", type=Path, metavar="PYTHON", help="one with openoa")
    parser.add_argument("--farm", type=Path, metavar="DATA", help="test this farm instead")
    parser.add_argument("--since", metavar="DAY", help="the first day of that farm's data to use")
    parser.add_argument("--against", type=Path, metavar="CSV", help="its turbines and their errors")
    arguments = parser.parse_args()

    table = Table()
    warm_up()
    if arguments.farm:
        farm_rows(table, arguments.farm, arguments.since, arguments.against)
    else:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.trials)
        autumn_rows(table, arguments.openoa)
        with ProcessPoolExecutor(arguments.jobs) as pool:
            static_rows(table, seeds, pool.map)
            cause_rows(table, seeds, pool.map)
    if table.missed:
        sys.exit(f"\nMissed: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()

"""Put each story of a fault and its repair into La Haute Borne, from July to October 2015.

`python -m benchmarks.detection.stories` prints a Markdown table, and exits 1 if a story ends wrong.
"""

import argparse
import functools
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks import la_haute_borne
from benchmarks.detection import chain_faults
from benchmarks.detection.records import STEP_US, at
from benchmarks.detection.table import Table
from monitor.engine.samples import SampleBlock
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.ingest.files.places import read_layout
from tests.engine.arrays import on_grid
from tests.engine.stories import STORIES, Case

_FIRST_US, _STOP_US = at("2015-07-01T00:00"), at("2015-11-01T00:00")
_STARTS = ("2015-08-22T08:00", "2015-09-03T13:00", "2015-09-14T09:00")
# Each low turbine on each date.
_RUNS = 9
_RIGHT, _RATED_KW = "R80790", 1950.0


@functools.cache
def _farm() -> tuple[np.ndarray, list[str], Callable[..., Site]]:
    block = chain_faults.read(la_haute_borne.csv_path())
    rows = block.rows[(block.rows["time_us"] >= _FIRST_US) & (block.rows["time_us"] < _STOP_US)]
    layout = read_layout(la_haute_borne.csv_path(la_haute_borne.LAYOUT))[None]

    def new_site(**settings):
        return Site("farm", DetectionSettings(**settings), layout=layout, history=True)

    return on_grid(rows, len(block.turbines)), block.turbines, new_site


@functools.cache
def _errors_deg(start: int) -> np.ndarray:
    grid, names, new_site = _farm()
    site = new_site()
    site.feed_block(SampleBlock("farm", names, grid[:start].ravel()), _STOP_US)
    errors_deg = {status.turbine: status.north_error_deg for status in site.status()}
    return np.array([errors_deg[name] for name in names])


def _failure(story: Callable[[Case], None], run: int) -> str:
    """Where and how the story ended wrong, or nothing. The runs differ in date and turbine."""
    grid, names, new_site = _farm()
    date, right = _STARTS[run % len(_STARTS)], names.index(_RIGHT)
    low = [column for column in range(len(names)) if column != right]
    column, start = low[(run + run // len(_STARTS)) % len(low)], (at(date) - _FIRST_US) // STEP_US
    try:
        story(
            Case(grid.copy(), names, new_site, start, column, right, _errors_deg(start), _RATED_KW)
        )
    except (AssertionError, KeyError, ValueError) as error:
        return (
            f"{names[column]}, {date[:10]}: `{traceback.extract_tb(error.__traceback__)[-1].line}`"
        )
    return ""


def story_table(table: Table, runs: int = _RUNS, run: Callable = map) -> None:
    table.head("Stories that end right", ["vanewatch", "The first that did not"])
    for story in STORIES:
        failures = list(filter(None, run(functools.partial(_failure, story), range(runs))))
        cells = [f"{runs - len(failures)} of {runs}", "".join(failures[:1])]
        table.row(story.__name__.replace("_", " ").capitalize(), "all", cells, not failures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=_RUNS, help=f"of each story (default: {_RUNS})")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    arguments, table = parser.parse_args(), Table()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        story_table(table, arguments.runs, pool.map)
    if table.missed:
        sys.exit(f"\nMissed: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()

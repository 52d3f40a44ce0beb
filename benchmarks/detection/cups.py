"""Measure the cup factor on La Haute Borne: `python -m benchmarks.detection.cups`.

Each trial changes a cut of the healthy period after 30 days, and looks at the factor incidents of
the next weeks. Those that the unchanged cut gives too are counted in a row of their own.
Prints Markdown tables, and exits 1 if a target is missed.
"""

import argparse
import sys
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.detection.chain_faults import alerts_of, as_block, healthy_grid, read, us
from benchmarks.detection.table import Table, percent
from benchmarks.detection.trials import TRAINING_ROWS as ONSET
from benchmarks.detection.vane_faults import CURTAILMENTS, turn_vane
from monitor.engine.results import Alert
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_SLOTS as DAY
from monitor.engine.times import DAY_US

_RATED_KW = 2050.0
# The row of a repair.
_LATER = ONSET + 20 * DAY


@dataclass(frozen=True)
class Story:
    name: str
    # Changes a grid whose first column is the turbine in question.
    spoil: Callable[[np.ndarray], None]
    # From the alerts of the factor incidents, and the time of the onset.
    is_right: Callable[[list[Alert], int], bool]
    share: float = 0.95
    days: int = 30
    # The row before which the operator runs `replaced`.
    replaced: int | None = None


def _scale(grid, *spans, columns=0):
    for start, stop, factor in spans:
        grid["speed_mps"][start:stop, columns] *= factor


def _scaled(*spans, columns=0):
    return lambda grid: _scale(grid, *spans, columns=columns)


def _curtail(limit_kw, is_told, grid):
    """`limit_kw` gives the most power of each row, from the turbine's rows."""
    own = grid[ONSET:, 0]
    limits_kw = limit_kw(own)
    is_cut = own["power_kw"] > limits_kw
    own["power_kw"] = np.where(is_cut, limits_kw, own["power_kw"])
    if is_told:
        grid["pitch_deg"], grid["power_limit_kw"] = 0.0, _RATED_KW
        own["pitch_deg"][is_cut], own["power_limit_kw"][is_cut] = 6.0, limits_kw[is_cut]
    else:
        grid["pitch_deg"] = np.nan


_CURTAILMENTS = {
    **{name[0].upper() + name[1:]: limit_kw for name, limit_kw in CURTAILMENTS.items()},
    "A sector stop": lambda own: np.where(abs(own["direction_deg"] - 200) < 30, 0, _RATED_KW),
    "A week's maintenance": lambda own: np.where(np.arange(len(own)) < 7 * DAY, 0, _RATED_KW),
}


def _improve(grid):
    grid["power_kw"][ONSET:, 0] = np.minimum(1.1 * grid["power_kw"][ONSET:, 0], _RATED_KW)


def _told(alerts):
    """Each incident's turbine and how it has ended, in order of the turbines."""
    last = {alert.incident: alert for alert in alerts}.values()
    return sorted((alert.turbine, alert.evidence.get("resolution", "open")) for alert in last)


def _ends(*told):
    return lambda alerts, _onset_us: _told(alerts) == list(told)


def _is_repaired(alerts, onset_us):
    if _told(alerts) != [("T0", "recovered")] or us(alerts[-1].time) < onset_us + 20 * DAY_US:
        return False
    return abs(alerts[-1].evidence["measured_factor"] - 1) < 0.035


def _waits_a_week(alerts, _onset_us):
    ages_us = [us(a.time) - us(a.started_at) for a in alerts if a.evidence["confirmed"]]
    return bool(ages_us) and min(ages_us) >= 7 * DAY_US


def _asks_no_visit(alerts, _onset_us):
    return not any(alert.evidence["confirmed"] for alert in alerts)


_NONE, _OPEN = _ends(), ("T0", "open")
_UNCHANGED = Story("Nothing changed: none", lambda _grid: None, _NONE, 0.9)
STORIES = (
    _UNCHANGED,
    Story(
        "Speed × 1.08 on three of four: the three, and no other",
        _scaled((ONSET, None, 1.08), columns=slice(3)),
        _ends(_OPEN, ("T1", "open"), ("T2", "open")),
        0.9,
    ),
    Story(
        "× 0.94 for 120 days: one incident, still open",
        _scaled((ONSET, None, 0.94)),
        _ends(_OPEN),
        0.9,
        120,
    ),
    Story(
        "× 0.9 for 20 days: closed, with what was measured",
        _scaled((ONSET, _LATER, 0.9)),
        _is_repaired,
        0.9,
        35,
    ),
    Story("× 0.9 for good: a visit, after seven days", _scaled((ONSET, None, 0.9)), _waits_a_week),
    Story(
        "× 0.9 for three days: no visit",
        _scaled((ONSET, ONSET + 3 * DAY, 0.9)),
        _asks_no_visit,
        0.9,
    ),
    Story(
        "From 1.25 times its peers to 1.02: no fault",
        _scaled((0, ONSET, 1.25), (ONSET, None, 1.02)),
        _NONE,
    ),
    Story(
        "From 1.25 to 1.5, and then to 1.02: `relearned`",
        _scaled((0, ONSET, 1.25), (ONSET, _LATER, 1.5), (_LATER, None, 1.02)),
        _ends(("T0", "relearned")),
        0.9,
        35,
    ),
    Story(
        "`replaced`, and the new cup is 15% low: a new incident",
        _scaled((ONSET, _LATER, 0.7), (_LATER, None, 0.85)),
        _ends(_OPEN, ("T0", "replaced")),
        days=35,
        replaced=_LATER,
    ),
    Story(
        "`replaced`, and the new cup is right: none",
        _scaled((ONSET, _LATER, 0.7)),
        _ends(("T0", "replaced")),
        days=35,
        replaced=_LATER,
    ),
    *(
        Story(f"{name}{how}: none", partial(_curtail, limit_kw, bool(how)), _NONE)
        for name, limit_kw in _CURTAILMENTS.items()
        for how in ("", ", with pitch and limit")
    ),
    Story("A power curve that is 10% better: none", _improve, _NONE),
    Story("A new turbine: none", lambda grid: grid["timed"][:ONSET, 0].fill(0), _NONE),
    Story("A vane turned by 25°: none", lambda grid: turn_vane(grid[ONSET:, 0], 25), _NONE),
)


def _of_factors(alerts: list[Alert]) -> list[Alert]:
    return [alert for alert in alerts if alert.evidence.get("cause") == "factor"]


def _alerts(grid: np.ndarray, replaced: int | None = None) -> list[Alert]:
    site, alerts, now_us = Site("farm", DetectionSettings()), [], int(grid["time_us"].max())
    for number, part in enumerate(np.split(grid, [replaced] if replaced else [])):
        if number:
            alerts += site.replaced("T0").alerts
        block = as_block(part)
        block = replace(block, rows=block.rows[block.rows["timed"] > 0])
        alerts += site.feed_block(block, now_us).alerts
    return _of_factors(alerts)


def run_trial(story: Story, seed: int) -> bool:
    healthy, rows = healthy_grid(), ONSET + story.days * DAY
    random = np.random.default_rng([seed, zlib.crc32(story.name.encode())])
    first = int(random.integers(len(healthy) - rows))
    clean = healthy[first : first + rows, random.permutation(healthy.shape[1])].copy()
    clean["turbine"], clean["timed"] = range(clean.shape[1]), 1
    grid, onset_us = clean.copy(), int(clean["time_us"][ONSET, 0])
    story.spoil(grid)
    alerts = _alerts(grid, story.replaced)
    if story is not _UNCHANGED and not story.is_right(alerts, onset_us):
        anyway = {(one.turbine, one.started_at[:10]) for one in _alerts(clean)}
        alerts = [one for one in alerts if (one.turbine, one.started_at[:10]) not in anyway]
    return story.is_right(alerts, onset_us)


def _run_numbered(number: int, seed: int) -> bool:
    return run_trial(STORIES[number], seed)


def story_table(table: Table, seeds: range, run: Callable = map) -> None:
    """With few trials, one miss is allowed."""
    table.head(f"Cup factors that end right, of {len(seeds)} trials", ["vanewatch"])
    for number, story in enumerate(STORIES):
        right = sum(run(partial(_run_numbered, number), seeds))
        met = len(seeds) - right <= max(round((1 - story.share) * len(seeds), 6), 1)
        table.row(story.name, percent(story.share), [percent(right / len(seeds))], met)


def record_table(table: Table, others: list[Path]) -> None:
    table.head("Factor incidents on the data as recorded", ["vanewatch", "Lasted seven days"])
    for path in (None, *others):
        alerts = _of_factors(alerts_of(read(path) if path else as_block(healthy_grid())))
        count = len({alert.incident for alert in alerts})
        cells = [str(count), str(len({a.incident for a in alerts if a.evidence["confirmed"]}))]
        if path:
            table.row(path.name, "", cells)
        else:
            table.row("La Haute Borne's healthy period", "0", cells, not count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="other sites, to count incidents on")
    parser.add_argument("--trials", type=int, default=40, help="for each story (default: 40)")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--jobs", type=int, help="processes (default: one for each core)")
    arguments = parser.parse_args()

    table = Table()
    record_table(table, arguments.files)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.trials)
        story_table(table, seeds, pool.map)
    if table.missed:
        sys.exit(f"\nMissed: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()

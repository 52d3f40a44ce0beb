"""Faults of the anemometer, the yaw drive and the clock, and seeded trials of them."""

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks import la_haute_borne
from benchmarks.detection.records import HEALTHY_END_US, OPERATING_MPS, STEP_US
from benchmarks.detection.trials import LEAST_HOURS, TRAINING_ROWS
from benchmarks.detection.vane_faults import curtail, turn_vane
from monitor.engine.inputs import INPUTS
from monitor.engine.results import Alert
from monitor.engine.samples import SampleBlock, blank_rows
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import HOUR_US, to_us
from monitor.ingest.files import history as files
from monitor.ingest.files.settings import FileSettings
from tests.engine.yawing import slip_encoder

DIRECTION_KINDS = ("offset", "drift", "stuck", "erratic", "spikes", "speed_bias")
_FIELDS = [one.field for one in INPUTS]


def read(path: Path) -> SampleBlock:
    """A file of one site that `vanewatch replay` reads with no flags."""
    with files.read_history([path], FileSettings()) as history:
        (site,) = history.sites
        blocks = [block for block, _ in history.blocks(site, len(site.rows))]
    rows = np.concatenate([block.rows for block in blocks])
    return SampleBlock(blocks[0].site, blocks[0].turbines, rows, blocks[0].labels)


@functools.cache
def healthy_grid() -> np.ndarray:
    """La Haute Borne's healthy period with all its inputs, as SAMPLE rows by [time, turbine]."""
    block = read(la_haute_borne.csv_path())
    rows = block.rows[block.rows["time_us"] < HEALTHY_END_US][::-1]
    times_us = np.arange(rows["time_us"].min(), HEALTHY_END_US, STEP_US)
    grid = blank_rows((len(times_us), len(block.turbines)))
    grid[np.searchsorted(times_us, rows["time_us"]), rows["turbine"]] = rows
    grid["turbine"], grid["time_us"] = np.arange(len(block.turbines)), times_us[:, None]
    return grid


def as_block(grid: np.ndarray) -> SampleBlock:
    return SampleBlock("farm", [f"T{column}" for column in range(grid.shape[1])], grid.ravel())


def alerts_of(block: SampleBlock) -> list[Alert]:
    site = Site(block.site, DetectionSettings())
    return site.feed_block(block, int(block.rows["time_us"].max())).alerts


def us(time: str) -> int:
    return to_us(datetime.fromisoformat(time))


# Changes a trial's grid from TRAINING_ROWS on, in one column.
Spoiler = Callable[[np.ndarray, int, np.random.Generator], None]


@dataclass(frozen=True)
class Fault:
    name: str
    kinds: tuple[str, ...]
    hours: int
    # The share of trials to be caught. None where there is no target.
    share: float | None
    spoil: Spoiler
    # The cause that an offset must have come to by the deadline.
    cause: str | None = None


def _halt_speed(grid, column, random):
    speed_mps = grid["speed_mps"][TRAINING_ROWS:, column]
    speed_mps[~np.isnan(speed_mps)] = random.choice([0, speed_mps[0]])


def _scale_speed(error, grid, column, random):
    grid["speed_mps"][TRAINING_ROWS:, column] *= 1 + random.choice([-error, error])


def _hold_vane(grid, column, random):
    since = grid[TRAINING_ROWS:, column]
    # In half the trials the angle keeps its scatter.
    since["vane_deg"] = random.choice([-20, 20]) + random.integers(2) * since["vane_deg"]
    since["nacelle_deg"] = since["direction_deg"] - since["vane_deg"]


def _seize(grid, column, _random):
    since = grid[TRAINING_ROWS:, column]
    since["nacelle_deg"] = since["nacelle_deg"][0]
    since["vane_deg"] = (since["direction_deg"] - since["nacelle_deg"] + 180) % 360 - 180


def _shift_clock(hours, grid, column, random):
    rows = 6 * random.choice(hours) * random.choice([-1, 1])
    source = np.arange(TRAINING_ROWS, len(grid)) - rows
    for field in _FIELDS:
        grid[field][TRAINING_ROWS:, column] = grid[field][source.clip(max=len(grid) - 1), column]


def _offset(size_deg, cause, curtailment, grid, column, random):
    since, turn = grid[TRAINING_ROWS:, column], turn_vane if cause == "vane" else slip_encoder
    turn(since, random.choice([-size_deg, size_deg]))
    if curtailment:
        curtail(since, *curtailment)


def _zero(fields, whole_site, grid, column, _random):
    for field in fields:
        values = grid[field][TRAINING_ROWS:, slice(None) if whole_site else column]
        values[~np.isnan(values)] = 0


def step(size_deg, cause, share, hours=72, curtailment=None):
    """`curtailment` is a name in `CURTAILMENTS`, and whether the power limit shows it."""
    name = f"{'Vane turned' if cause == 'vane' else 'Encoder slipped'} by {size_deg}°"
    spoil = functools.partial(_offset, size_deg, cause, curtailment)
    return Fault(name, ("offset",), hours, share, spoil, cause)


_ANEMOMETER, _YAW, _ANY = ("anemometer",), ("yaw_error",), ("stuck", "anemometer", "unwatched")
_bind = functools.partial
FAULTS = (
    Fault("Speed 0 or frozen", _ANEMOMETER, 3, 0.95, _halt_speed),
    Fault("Speed 10% high or low", _ANEMOMETER, 48, 0.9, _bind(_scale_speed, 0.1)),
    Fault("Speed 5% high or low", _ANEMOMETER, 144, None, _bind(_scale_speed, 0.05)),
    Fault("Vane angle held at 20°", _YAW, 24, 0.95, _hold_vane),
    Fault("Nacelle seized", _YAW, 48, 0.9, _seize),
    Fault("Clock wrong by an hour", ("clock",), 48, 0.9, _bind(_shift_clock, [1])),
    Fault("Clock wrong by 2-24 h", ("clock",), 48, 0.9, _bind(_shift_clock, [2, 3, 6, 12, 24])),
    step(30, "encoder", 0.85),
    step(30, "vane", 0.85),
    step(20, "encoder", None),
    step(20, "vane", None),
    Fault("Every value 0, one turbine", _ANY, 24, 1.0, _bind(_zero, _FIELDS, False)),
    Fault("Every value 0, whole site", _ANY, 24, 1.0, _bind(_zero, _FIELDS, True)),
    Fault("Power stuck at 0", ("unwatched",), 96, 1.0, _bind(_zero, ["power_kw"], False)),
)


@dataclass(frozen=True)
class Outcome:
    # Operating hours to the right alert; None if there was none in time.
    delay_hours: float | None
    wrong_cause: bool
    # Whether the turbine got a direction fault that the unspoilt cut does not give it.
    direction_fault: bool
    # The incidents after the onset, on any turbine, that the unspoilt cut does not have.
    incidents: list[Alert]


def run_trial(fault: Fault, seed: int) -> Outcome:
    healthy = healthy_grid()
    random = np.random.default_rng([seed, zlib.crc32(fault.name.encode())])
    column = int(random.integers(healthy.shape[1]))
    runs = (healthy["speed_mps"][:, column] >= OPERATING_MPS) & (healthy["power_kw"][:, column] > 0)
    operating = TRAINING_ROWS + np.flatnonzero(runs[TRAINING_ROWS:])
    # A clock that is behind draws on the day after the trial.
    length = 6 * max(fault.hours, LEAST_HOURS)
    first = int(random.integers(len(operating) - length - 144))
    operating = operating[first : first + length]
    clean = healthy[operating[0] - TRAINING_ROWS : operating[-1] + 145]
    spoilt, turn_deg = clean.copy(), random.uniform(0, 360)
    fault.spoil(spoilt, column, random)
    operating_us = healthy["time_us"][operating, 0]

    def is_new_stage(alert):
        """A turbine has one offset, so a step on top of an open one is told as its next stage."""
        stage = alert.evidence.get("stage_started_at")
        return bool(stage) and us(stage) >= operating_us[0] - HOUR_US

    def alerts_after_onset(grid):
        grid = grid[:-144].copy()
        if "Every value" not in fault.name:
            for field in ("direction_deg", "nacelle_deg"):
                grid[field] = (grid[field] + turn_deg) % 360
        alerts = alerts_of(as_block(grid))
        new = {a.incident for a in alerts if a.state == "firing" and us(a.time) >= operating_us[0]}
        return [a for a in alerts if (a.incident in new or is_new_stage(a)) and a.kind != "silent"]

    alerts = alerts_after_onset(spoilt)
    fired = [alert for alert in alerts if alert.state == "firing"]
    if any(alert.kind not in fault.kinds for alert in fired) or len(fired) > 1:
        anyway = {(alert.turbine, alert.kind) for alert in alerts_after_onset(clean)}
        fired = [alert for alert in fired if (alert.turbine, alert.kind) not in anyway]
    own = [alert for alert in alerts if alert.turbine in (f"T{column}", None)]
    in_time = [
        a for a in own if a.kind in fault.kinds and us(a.time) <= operating_us[6 * fault.hours - 1]
    ]
    causes = [alert.evidence.get("cause") for alert in in_time]
    if fault.cause:
        in_time = in_time[causes.index(fault.cause) :] if causes[-1:] == [fault.cause] else []
    delay_hours = np.sum(operating_us <= us(in_time[0].time)) / 6 if in_time else None
    return Outcome(
        delay_hours,
        bool(fault.cause and set(causes) - {fault.cause, "unknown"}),
        any(a in own and a.kind in set(DIRECTION_KINDS) - set(fault.kinds) for a in fired),
        fired,
    )

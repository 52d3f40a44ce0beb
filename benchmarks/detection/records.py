"""A farm's history on a ten-minute grid, and what a detector says about it."""

import functools
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import la_haute_borne
from monitor.engine.samples import SampleBlock, blank_rows
from monitor.engine.times import MINUTE_US, to_us
from monitor.ingest.files import history as files
from monitor.ingest.files.settings import FileSettings

STEP_US = 10 * MINUTE_US
OPERATING_MPS = 4.0


def at(time: str) -> int:
    return to_us(datetime.fromisoformat(f"{time}+00:00"))


HEALTHY_END_US = at("2015-06-01T00:00")
# The defaults were tuned on the time before this.
YEAR_END_US = at("2015-01-01T00:00")


@dataclass(frozen=True)
class History:
    """The three tables are [time, turbine], with NaN where a value is missing."""

    turbines: list[str]
    time_us: np.ndarray
    speed_mps: np.ndarray
    direction_deg: np.ndarray
    power_kw: np.ndarray

    @property
    def operating(self) -> np.ndarray:
        return (self.speed_mps >= OPERATING_MPS) & (self.power_kw > 0)

    @property
    def usable_direction_deg(self) -> np.ndarray:
        """What a baseline is given: NaN in light wind, and where power shows a stopped turbine."""
        usable = (self.speed_mps >= OPERATING_MPS) & ~(self.power_kw <= 0)
        return np.where(usable, self.direction_deg, np.nan)

    def row(self, time_us: int) -> int:
        return int(np.searchsorted(self.time_us, time_us))

    def rows(self, start: int, end: int) -> "History":
        tables = (self.time_us, self.speed_mps, self.direction_deg, self.power_kw)
        return History(self.turbines, *(table[start:end].copy() for table in tables))

    def without_power(self) -> "History":
        return replace(self, power_kw=np.full_like(self.power_kw, np.nan))

    def block(self) -> SampleBlock:
        rows = blank_rows(self.speed_mps.shape)
        rows["turbine"], rows["time_us"] = np.arange(len(self.turbines)), self.time_us[:, None]
        rows["speed_mps"], rows["direction_deg"] = self.speed_mps, self.direction_deg
        rows["power_kw"], rows["timed"] = self.power_kw, True
        return SampleBlock("farm", self.turbines, rows.ravel())


class Alarm(NamedTuple):
    time_us: int
    turbine: str
    # None from a detector that names no fault.
    kind: str | None
    # When the alarm's incident first fired. A new diagnosis is a later alarm of the same incident.
    fired_us: int
    # A further step of a turbine that already has an offset. It is told, but is no new incident.
    is_stage: bool = False

    @property
    def is_firing(self) -> bool:
        return self.time_us == self.fired_us and not self.is_stage


@functools.cache
def la_haute_borne_history() -> History:
    return read_history(la_haute_borne.csv_path())


@functools.cache
def healthy() -> History:
    history = la_haute_borne_history()
    return history.rows(0, history.row(HEALTHY_END_US))


def read_history(path: Path) -> History:
    """Any ten-minute file of one site that `vanewatch replay` reads with no flags."""
    with files.read_history([path], FileSettings()) as history:
        (site,) = history.sites
        rows = np.concatenate([block.rows for block, _ in history.blocks(site, len(site.rows))])
    columns = [rows[name] for name in ("speed_mps", "direction_deg", "power_kw")]
    return _on_grid(site.turbines, rows["turbine"], rows["time_us"], columns)


def _on_grid(names, turbines, times_us, columns) -> History:
    rows = (times_us - times_us.min()) // STEP_US
    tables = np.full((3, rows.max() + 1, len(names)), np.nan)
    # Backwards, so that the first of two rows with one time is the one that stays.
    tables[:, rows[::-1], turbines[::-1]] = np.array(columns)[:, ::-1]
    return History(names, times_us.min() + np.arange(rows.max() + 1) * STEP_US, *tables)

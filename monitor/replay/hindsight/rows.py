"""A site's rows, each sample once; what is wrong with a sample in itself; and the slots' means."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from monitor.engine.inputs import INPUTS
from monitor.engine.limits import MAX_NACELLE_DEG, MAX_SPEED_MPS, latest_believable_us
from monitor.engine.samples import Signal, Table
from monitor.engine.tables import Array
from monitor.engine.times import HOUR_SLOTS, slot_at
from monitor.ingest.files.history import History, SiteRows

BLOCK_ROWS = 100_000
_LEAST_POWER_KW = next(one.low for one in INPUTS if one.key == "power")
# Lets rounding errors through, such as those of a conversion from radians.
_MARGIN_DEG = 0.001


class Means(NamedTuple):
    """Of the sound samples, by [turbine, slot]. NaN where there is none."""

    # The slots that have a row, and the time of the first in each.
    slots: Array
    time_us: Array
    direction_deg: Array
    speed_mps: Array
    power_kw: Array

    @classmethod
    def of(cls, blocks: Iterable[tuple[Table, Array]], turbines: int) -> "Means":
        """From blocks of rows, each with whether they are sound."""
        parts = []
        for rows, is_sound in blocks:
            slots, firsts, at = np.unique(slot_at(rows["time_us"]), True, True)
            cells, size = (rows["turbine"] * len(slots) + at)[is_sound], turbines * len(slots)
            radians = np.radians(rows["direction_deg"][is_sound])
            columns = (
                np.sin(radians),
                np.cos(radians),
                rows["speed_mps"][is_sound],
                rows["power_kw"][is_sound],
            )
            counts = np.bincount(cells, minlength=size)
            sums = np.array([np.bincount(cells, one, size) for one in columns])
            sines, cosines, *others = sums / np.where(counts, counts, np.nan)
            means = np.array([np.degrees(np.arctan2(sines, cosines)), *others], np.float32)
            parts.append((slots, rows["time_us"][firsts], *means.reshape(3, turbines, -1)))
        return cls(*(np.concatenate(one, axis=-1) for one in zip(*parts, strict=True)))

    def columns(self, time_us: Array) -> Array:
        return np.searchsorted(self.slots, slot_at(time_us))

    def held(self, values: Array) -> Array:
        """One turbine's values. If it is slow, each also stands for the slots around it."""
        known = np.flatnonzero(~np.isnan(values))
        slots = self.slots[known]
        reach = int(min(np.median(np.diff(slots)), HOUR_SLOTS)) // 2 if len(known) > 1 else 0
        if not reach:
            return values
        at = np.searchsorted(slots, self.slots - reach).clip(max=len(known) - 1)
        near = np.where(np.abs(slots[at] - self.slots) <= reach, values[known[at]], np.nan)
        return np.where(np.isnan(values), near, values)


def run_starts(labels: Array) -> Array:
    """Where each run of equal labels begins."""
    return np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]][: len(labels)])


def blocks(history: History, site: SiteRows) -> Iterator[Table]:
    """SAMPLE rows by time and turbine, in whole slots. Of duplicates, the first valid one stays."""
    held: list[Table] = []
    for block, _ in history.blocks(site, BLOCK_ROWS):
        slots = slot_at(block.rows["time_us"])
        if cut := int(np.searchsorted(slots, slots[-1])):
            yield _each_once(np.concatenate([*held, block.rows[:cut]]))
            held.clear()
        held.append(block.rows[cut:])
    yield _each_once(np.concatenate(held))


def has_direction(rows: Table) -> Array:
    is_direction = np.abs(rows["direction_deg"] - 180) <= 180 + _MARGIN_DEG
    is_position = np.abs(rows["direction_deg"]) <= MAX_NACELLE_DEG
    signals = rows["signal"]
    known: Array = np.where(
        signals == Signal.NACELLE, is_position, is_direction & _is_absolute(rows)
    )
    return known


def has_speed(rows: Table) -> Array:
    known: Array = (rows["speed_mps"] >= 0) & (rows["speed_mps"] <= MAX_SPEED_MPS)
    return known


def defects(rows: Table) -> dict[str, Array]:
    """By reason, the rows that hold no wind."""
    return {
        "no_direction": ~_is_absolute(rows),
        "missing_value": np.isnan(rows["speed_mps"]) | np.isnan(rows["direction_deg"]),
        "out_of_range": ~(has_speed(rows) & has_direction(rows)),
    }


def conditions(rows: Table, calm_below_mps: float, now_us: int) -> dict[str, Array]:
    """By reason, the rows that were taken when no direction can be relied on."""
    return {
        "future": rows["time_us"] > latest_believable_us(now_us),
        "calm": rows["speed_mps"] < calm_below_mps,
        "stopped": (rows["power_kw"] > _LEAST_POWER_KW) & (rows["power_kw"] <= 0),
    }


def _is_absolute(rows: Table) -> Array:
    return np.isin(rows["signal"], (Signal.DIRECTION, Signal.NACELLE))


def _each_once(rows: Table) -> Table:
    is_new = (np.diff(rows["time_us"]) != 0) | (np.diff(rows["turbine"]) != 0)
    if is_new.all():
        return rows
    samples = np.r_[0, is_new.cumsum()]
    order = np.lexsort((~(has_speed(rows) & has_direction(rows)), samples))
    return rows[order[run_starts(samples)]]

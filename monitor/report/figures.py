"""The numbers behind one turbine's charts, in the same form for the live page and the report.

A turbine has residuals only while it has neighbours to be compared with. Without them, alone or
warming up, its charts show what it reads instead.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitor.engine.results import Judgement
from monitor.engine.samples import Table
from monitor.engine.times import DAY_US, HOUR_US
from monitor.engine.views import PowerOverAngle, TurbineDetail

Floats: TypeAlias = NDArray[np.float64]
Quantity: TypeAlias = Literal["residual", "direction"]

# Where the wind rose's speed bands meet.
SPEED_EDGES_MPS = (4, 8)
# Samples are counted by whole degree and speed band. The last column counts the flagged ones.
ROSE_SHAPE = (360, len(SPEED_EDGES_MPS) + 2)
# Until a live turbine has this many hours of residuals, its single samples say more.
_LEAST_TREND_HOURS = 6
_BANDWIDTH_MPS = 1.0
_LEAST_KERNEL_WEIGHT = 5.0


@dataclass(frozen=True)
class Series:
    """Angles over time (in microseconds, oldest first) or over speed (in m/s)."""

    quantity: Quantity
    x: NDArray[Any]
    angles_deg: Floats
    # Which of the points are flagged samples.
    flagged: NDArray[np.bool_] | None = None
    # Where each point sums up a slot of time: the slot's width, and the statistic.
    slot_us: int = 0
    statistic: str = ""


@dataclass(frozen=True)
class Figures:
    rose: NDArray[np.int64]
    over_time: Series
    over_speed: Series
    # The kernel fit of `over_speed`; NaN where it is unknown.
    curve: Series
    # Samples by whether they were judged, or why not. Only a replay counts them.
    judgements: dict[Judgement, int] = field(default_factory=dict)
    power: PowerOverAngle | None = None
    # What it read, if it has residuals but was also judged without neighbours.
    alone: Series | None = None


def live_figures(detail: TurbineDetail) -> Figures:
    recent, trend = detail.recent, detail.trend
    roses = np.zeros((1, *ROSE_SHAPE), np.int64)
    count_in_roses(roses, np.zeros(len(recent), np.intp), recent, recent["flagged"])
    has_residuals = np.isfinite(recent["residual_deg"]).any()
    if len(trend) >= _LEAST_TREND_HOURS or (len(trend) and not has_residuals):
        over_time = Series(
            "residual", trend["time_us"], trend["residual_deg"], None, HOUR_US, "median"
        )
    else:
        over_time = _samples(recent, "residual" if has_residuals else "direction", "time_us")
    alone = _samples(recent, "direction", "time_us") if len(trend) and not has_residuals else None
    return Figures(roses[0], over_time, *speed_series(detail), power=detail.power, alone=alone)


def level_series(days: Table, hours: Table) -> Series:
    """A turbine's stored days, and the hours since then as days too. Both are TREND tables."""
    stored_to_us = int(days["time_us"][-1]) + DAY_US if len(days) else 0
    newer = hours[hours["time_us"] >= stored_to_us]
    new_days, owners = np.unique(newer["time_us"] // DAY_US, return_inverse=True)
    vectors = np.zeros(len(new_days), np.complex128)
    np.add.at(vectors, owners, np.exp(1j * np.radians(newer["residual_deg"])))
    times_us = np.concatenate([days["time_us"], new_days * DAY_US])
    levels_deg = np.concatenate([days["residual_deg"], np.angle(vectors, deg=True)])
    return Series("residual", times_us, levels_deg, None, DAY_US, "average")


def speed_series(detail: TurbineDetail) -> tuple[Series, Series]:
    """The newest samples over speed, and the kernel fit."""
    has_residuals = np.isfinite(detail.recent["residual_deg"]).any()
    quantity: Quantity = "residual" if has_residuals else "direction"
    samples, speeds_mps = _samples(detail.recent, quantity, "speed_mps"), detail.curve["speed_mps"]
    if quantity == "residual":
        return samples, Series(quantity, speeds_mps, detail.curve["residual_deg"])
    # The engine fits only residuals, so directions get a Nadaraya-Watson fit of their own.
    weights = np.exp(-0.5 * (np.subtract.outer(speeds_mps, samples.x) / _BANDWIDTH_MPS) ** 2)
    vectors = (weights * np.exp(1j * np.radians(samples.angles_deg))).sum(axis=1)
    known = weights.sum(axis=1) >= _LEAST_KERNEL_WEIGHT
    fitted_deg = np.where(known, np.angle(vectors, deg=True), np.nan)
    return samples, Series(quantity, speeds_mps, fitted_deg)


def count_in_roses(
    roses: NDArray[np.int64], owners: NDArray[np.intp], samples: Table, flagged: NDArray[np.bool_]
) -> None:
    """Add each sample that has a direction to the rose of its owner."""
    known = np.isfinite(samples["direction_deg"])
    owners, flagged = owners[known], flagged[known]
    degrees = np.rint(samples["direction_deg"][known]).astype(np.intp) % 360
    bands = np.digitize(samples["speed_mps"][known], SPEED_EDGES_MPS)
    np.add.at(roses, (owners, degrees, bands), 1)
    np.add.at(roses, (owners[flagged], degrees[flagged], -1), 1)


def _samples(recent: Table, quantity: Quantity, over: str) -> Series:
    known = recent[np.isfinite(recent[f"{quantity}_deg"]) & np.isfinite(recent[over])]
    return Series(quantity, known[over], known[f"{quantity}_deg"], known["flagged"])

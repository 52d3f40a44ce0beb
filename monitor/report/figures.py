"""The numbers behind one turbine's charts, in the same form for the live page and the report."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from monitor.engine.results import Alert, Judgement
from monitor.engine.samples import Table
from monitor.engine.times import HOUR_US
from monitor.engine.views import TurbineDetail

# Where the wind rose's speed bands meet.
SPEED_EDGES_MPS = (4, 8)
# Samples are counted by whole degree and speed band. The last column counts the flagged ones.
ROSE_SHAPE = (360, len(SPEED_EDGES_MPS) + 2)


@dataclass(frozen=True)
class Figures:
    rose: NDArray[np.int64]
    # TREND rows, one for each slot of time that had judged samples, and what a row stands for.
    trend: Table
    slot_us: int
    statistic: str
    # The engine's present kernel fit (CURVE rows) and its newest samples (RECENT rows).
    curve: Table
    recent: Table
    alerts: list[Alert]
    # Samples by whether they were judged, or why not. Only a replay counts them.
    judgements: dict[Judgement, int] = field(default_factory=dict)


def live_figures(detail: TurbineDetail) -> Figures:
    roses = np.zeros((1, *ROSE_SHAPE), np.int64)
    recent = detail.recent
    count_in_roses(roses, np.zeros(len(recent), np.intp), recent, recent["flagged"])
    return Figures(
        roses[0], detail.trend, HOUR_US, "median", detail.curve, recent, detail.incidents
    )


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

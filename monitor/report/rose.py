"""Geometry of the wind rose, around (0, 0) with north up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.report.figures import Floats

ROSE_RADIUS = 64
_SECTOR_DEG = 15
_FLAG_SECTOR_DEG = 5
_LONGEST_FLAG_MARK = 12
# The length of the arc between any two whole degrees.
_ARCS_DEG = 180 - np.abs(180 - np.abs(np.subtract.outer(np.arange(360), np.arange(360))))


@dataclass(frozen=True)
class Rose:
    # A path for each speed band, slowest first. Each petal includes the slower bands.
    petals: list[str]
    flags: str
    samples: int
    flagged: int
    median_deg: int | None


def draw_rose(counts: NDArray[np.int64]) -> Rose | None:
    """The rose of a table of ROSE_SHAPE, if it has any samples."""
    by_degree = counts[:, :-1].sum(axis=1)
    if not by_degree.any():
        return None
    stacked = _by_sector(counts[:, :-1], _SECTOR_DEG).cumsum(axis=1)
    # A petal's area, not its length, is in proportion to its samples.
    radii = ROSE_RADIUS * np.sqrt(stacked / stacked.max())
    return Rose(
        petals=[_petals(band) for band in radii.T],
        flags=_flag_marks(_by_sector(counts[:, -1], _FLAG_SECTOR_DEG)),
        samples=int(by_degree.sum()),
        flagged=int(counts[:, -1].sum()),
        median_deg=_median_deg(by_degree),
    )


def _by_sector(by_degree: NDArray[np.int64], sector_deg: int) -> NDArray[np.int64]:
    """Sums over sectors, of which the first is centred on north."""
    centred = np.roll(by_degree, sector_deg // 2, axis=0)
    return np.add.reduceat(centred, np.arange(0, 360, sector_deg))


def _compass(radii: Floats, directions_deg: ArrayLike) -> tuple[Floats, Floats]:
    angles = np.radians(directions_deg)
    return radii * np.sin(angles), radii * -np.cos(angles)


def _petals(radii: Floats) -> str:
    middles_deg = np.flatnonzero(radii) * _SECTOR_DEG
    radii, half_deg = radii[radii > 0], _SECTOR_DEG / 2 - 0.8
    corners = *_compass(radii, middles_deg - half_deg), *_compass(radii, middles_deg + half_deg)
    rows = np.column_stack(corners).tolist()
    return "".join("M0 0 {:.1f} {:.1f} {:.1f} {:.1f}z".format(*row) for row in rows)


def _flag_marks(by_sector: NDArray[np.int64]) -> str:
    """Strokes outside the rim, longer where more samples were flagged."""
    sectors = np.flatnonzero(by_sector)
    lengths = 1 + _LONGEST_FLAG_MARK * by_sector[sectors] / max(by_sector.max(), 3)
    inner, directions_deg = np.full(len(sectors), ROSE_RADIUS + 3.0), sectors * _FLAG_SECTOR_DEG
    ends = *_compass(inner, directions_deg), *_compass(inner + lengths, directions_deg)
    rows = np.column_stack(ends).tolist()
    return "".join("M{:.1f} {:.1f} {:.1f} {:.1f}".format(*row) for row in rows)


def _median_deg(by_degree: NDArray[np.int64]) -> int | None:
    """The whole degree with the least sum of arcs to the samples; the middle one of a tie."""
    costs = _ARCS_DEG @ by_degree
    best = costs == costs.min()
    arc_starts = np.flatnonzero(best & ~np.roll(best, 1))
    return int(arc_starts[0] + best.sum() // 2) % 360 if len(arc_starts) == 1 else None

"""Whether a layout's names fit its positions, told by the gusts that near turbines share.

A *gust* here is the change of a turbine's wind speed from one sample to the next, and the
*likeness* of two turbines is the correlation of their gusts. It falls with distance. So a turbine
is misplaced if it would clearly suit another place better, or if it is clearly more like some far
turbines than like much nearer ones.
"""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ranks = NDArray[np.intp]

# One gust is kept for each half hour of wind, so these are about three weeks.
GUSTS_KEPT = 1000
_ROWS_A_GUST = 3
_LONGEST_STEP_ROWS = 6
# In less wind a cup's own friction shows more than the wind does.
_CALM_MPS = 2.0
# A gust is stored in steps of a 40th of the site's mean gust at that time, and so is cut off at
# about three times that. Otherwise a few fronts, which all turbines share, would outweigh the rest.
_STEPS = 40
_FEWEST_GUSTS = 120
# With fewer turbines, a lucky order of the names cannot be told from the right one.
FEWEST_TURBINES = 5
# Gusts carry further along the wind than across it, so "far" is over three times as far.
_FAR = 3.3
# A place is judged by its six nearest turbines, and a turbine by its eight most alike.
_MOST_ALIKE, _COMPARED = 8, 6
# Terrain, wakes and loggers' clocks can add this much likeness, however long the record.
_LEEWAY = 0.06
# What is clear, in standard errors: a difference in likeness, and the best likeness of many.
_CLEAR_EXCESS, _CLEAR_BEST = 2.0, 4.0
# Shares of the likeness that the site's turbines usually have with their most alike. A cup that
# reaches the first with no two others is broken. Turbines that reach the second stand together.
_SOUND, _TOGETHER = 0.6, 0.8


class Fit(enum.Enum):
    UNTOLD = enum.auto()
    FITS = enum.auto()
    DOES_NOT_FIT = enum.auto()


class LayoutVerdict(NamedTuple):
    fit: Fit
    # Indices, the clearest first. Where whole rows are misnamed, these are the ends of the rows.
    misplaced: tuple[int, ...] = ()


@dataclass
class GustRecord:
    """Each turbine's latest gusts. A row of zeros is a turbine of which nothing is known yet."""

    # [turbine, GUSTS_KEPT], the newest last.
    gusts: NDArray[np.int8]

    def add(self, speeds_mps: Floats) -> None:
        """Add consecutive ten-minute rows, as [time, turbine] with NaN where there is no value."""
        heard = np.isfinite(speeds_mps).sum(axis=1)
        rows = np.flatnonzero(2 * heard > max(heard.max(initial=0), 2))
        before, after = rows[:-1], rows[1:]
        is_first = np.diff(after // _ROWS_A_GUST, prepend=-1) > 0
        is_windy = np.nanmedian(speeds_mps[after], axis=1) >= _CALM_MPS if len(after) else False
        kept = is_first & is_windy & (after - before <= _LONGEST_STEP_ROWS)
        changes = speeds_mps[after[kept]] - speeds_mps[before[kept]]
        changes = np.nan_to_num(changes, nan=0, posinf=0, neginf=0)
        moved = np.count_nonzero(changes, axis=1)
        mean = np.abs(changes).sum(axis=1) / np.maximum(moved, 1)
        steps = changes[moved > 1] * (_STEPS / mean[moved > 1, None])
        new = np.clip(np.rint(steps), -127, 127).astype(np.int8).T
        self.gusts[:] = np.concatenate([self.gusts, new], axis=1)[:, -GUSTS_KEPT:]

    def check(self, x_m: Floats, y_m: Floats) -> LayoutVerdict:
        """Positions are by turbine, and NaN where unknown. Only their distances count."""
        is_known = np.count_nonzero(self.gusts, axis=1) >= _FEWEST_GUSTS
        used = np.flatnonzero(is_known & np.isfinite(x_m) & np.isfinite(y_m))
        if len(used) < FEWEST_TURBINES:
            return LayoutVerdict(Fit.UNTOLD)
        likeness, error = _likeness(self.gusts[used])
        second, best = np.sort(np.nan_to_num(likeness, nan=-1))[:, -2:].T
        usual = float(np.median(best))
        is_sound = second > max(_SOUND * usual, _CLEAR_BEST * float(np.median(error)))
        if is_sound.sum() < FEWEST_TURBINES:
            return LayoutVerdict(Fit.UNTOLD)
        used, pairs = used[is_sound], np.ix_(is_sound, is_sound)
        likeness, error = likeness[pairs], error[pairs]
        x_m, y_m = x_m[used], y_m[used]
        apart_m = np.hypot(x_m[:, None] - x_m, y_m[:, None] - y_m)
        # Of each turbine, the others in the order of their distance, as 0, 1, 2 and so on.
        ranks = np.where(np.isnan(likeness), np.inf, apart_m).argsort(axis=1).argsort(axis=1)

        excess = np.maximum(
            _gain_elsewhere(apart_m, ranks, likeness) / np.median(error, axis=1),
            [_far_excess(*own, usual) for own in zip(apart_m, likeness, error, strict=True)],
        )
        if misplaced := [int(used[at]) for at in np.argsort(-excess) if excess[at] > _CLEAR_EXCESS]:
            return LayoutVerdict(Fit.DOES_NOT_FIT, tuple(misplaced))
        return LayoutVerdict(Fit.FITS if _near_is_alike(ranks, likeness, error) else Fit.UNTOLD)


def _likeness(gusts: NDArray[np.int8]) -> tuple[Floats, Floats]:
    """Of each pair, with its standard error. NaN for a turbine itself, or too few common gusts."""
    values, given = gusts.astype(np.float32), (gusts != 0).astype(np.float32)
    counts, squares = given @ given.T, (values * values) @ given.T
    likeness = values @ values.T / np.sqrt(np.maximum(squares * squares.T, 1))
    likeness[counts < _FEWEST_GUSTS / 2] = np.nan
    np.fill_diagonal(likeness, np.nan)
    return likeness, 1 / np.sqrt(np.maximum(counts, 1))


def _gain_elsewhere(apart_m: Floats, ranks: Ranks, likeness: Floats) -> Floats:
    """How much more like its neighbours each turbine would be in the best other place."""
    neighbours = (ranks < _COMPARED).astype(np.float32).T
    counts = np.isfinite(likeness).astype(np.float32) @ neighbours
    in_place = np.nan_to_num(likeness) @ neighbours / np.maximum(counts, 1)
    next_m = np.where(ranks == 1, apart_m, 0).max(axis=1, keepdims=True)
    is_far = (ranks >= _COMPARED) & (apart_m > _FAR * next_m)
    elsewhere = np.where(is_far & (counts > 2), in_place, -1).max(axis=1)
    gain: Floats = elsewhere - in_place.diagonal() - _LEEWAY
    return gain


def _far_excess(apart_m: Floats, likeness: Floats, error: Floats, usual: float) -> float:
    """By how many errors one turbine is more like two far ones than like those much nearer.

    This finds rows that are misnamed as a whole, in which each turbine keeps most of its
    neighbours. It takes two, since a single one may be a tag that was copied.
    """
    order = np.argsort(apart_m)
    order = order[np.isfinite(likeness[order])]
    apart_m, likeness, error = apart_m[order], likeness[order], error[order]
    excesses = [0.0, 0.0]
    for other in np.argsort(-likeness)[:_MOST_ALIKE]:
        nearer = int(np.searchsorted(apart_m, apart_m[other] / _FAR))
        if nearer >= 2 and likeness[other] >= _TOGETHER * usual:
            around = np.sort(likeness[: max(nearer, min(other, _COMPARED))][-_COMPARED:])
            # Not their mean: loggers whose clocks differ a little make half the neighbours unlike.
            upper_quartile = around[3 * len(around) // 4]
            excesses.append((likeness[other] - upper_quartile - _LEEWAY) / error[other])
    return float(sorted(excesses)[-2])


def _near_is_alike(ranks: Ranks, likeness: Floats, error: Floats) -> bool:
    """Whether nearly every turbine is more like its two nearest than like the others."""
    is_compared = np.isfinite(likeness)
    near, far = (
        np.where(own, likeness, 0).sum(axis=1) / np.maximum(own.sum(axis=1), 1)
        for own in (is_compared & (ranks < 2), is_compared & (ranks >= 2))
    )
    return bool(np.quantile(near - far, 0.1) > np.median(error))

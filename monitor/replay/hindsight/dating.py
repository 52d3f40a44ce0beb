"""Turns pieces of hours into steps that are dated to the slot."""

from itertools import pairwise

import numpy as np

from monitor.engine.checks.north.estimate import Array
from monitor.engine.times import HOUR_US
from monitor.replay.hindsight.angles import mode_deg, run_starts, signed
from monitor.replay.hindsight.pieces import Hours, Piece, weather_deg
from monitor.replay.hindsight.series import Series, Steps

# A drift is followed in stairs of this height.
_STAIR_DEG = 0.5
_SEARCH_HOURS = 12
# Steps this near to each other in time and size are one event.
_TOGETHER_US, _ALIKE_DEG = 12 * HOUR_US, 3.0


def as_steps(time_us: Array, gap_deg: Array, hours: Hours, pieces: list[Piece]) -> Steps:
    """`time_us` and `gap_deg` are the slots that the hours were made of."""
    pieces = _back_to_normal(hours, pieces)
    firsts = np.r_[np.searchsorted(time_us, hours.time_us), len(time_us)]
    bounds = [0]
    for left, right in pairwise(pieces):
        start = max(firsts[max(right.start - _SEARCH_HOURS, 0)], bounds[-1] + 1)
        near = slice(start, firsts[min(right.start + _SEARCH_HOURS, right.stop)])
        before, after = (
            np.abs(signed(gap_deg[near] - one.at(time_us[near]))).clip(max=hours.scale_deg) ** 2
            for one in (left, right)
        )
        bounds.append(start + int(np.r_[0, (before - after).cumsum()[:-1]].argmin()))
    fitted_deg = np.empty(len(time_us))
    for piece, start, stop in zip(pieces, bounds, [*bounds[1:], len(time_us)], strict=True):
        stairs = np.rint((piece.at(time_us[start:stop]) - piece.level_deg) / _STAIR_DEG)
        fitted_deg[start:stop] = piece.level_deg + _STAIR_DEG * stairs
    starts = run_starts(fitted_deg)
    return Steps(time_us[starts], signed(fitted_deg[starts]))


def normal_deg(offset: Steps, series: Series) -> float:
    """The level at which the turbine has spent most of its time."""
    return mode_deg(offset.at(series.time_us)) if len(series) else 0.0


def _back_to_normal(hours: Hours, pieces: list[Piece]) -> list[Piece]:
    """A level that only weather sets apart from the most common one is that one."""
    normal = mode_deg(
        np.concatenate([one.at(hours.time_us[one.start : one.stop]) for one in pieces])
    )
    return [
        one._replace(level_deg=normal)
        if not one.deg_per_day
        and abs(signed(np.array(one.level_deg - normal))) < weather_deg(hours, one)
        else one
        for one in pieces
    ]


def shared_steps(offsets: list[Steps], series: list[Series]) -> Steps:
    """The steps that most of a group seem to take at once. Those are its frame's, not theirs.

    The frame slips when half of a small group has left its normal, one after another.
    """
    times_us = np.unique(np.concatenate([one.time_us[1:] for one in offsets]))
    early_us, late_us = times_us - _TOGETHER_US, times_us + _TOGETHER_US
    changes_deg = np.empty((len(times_us), len(offsets)), np.float32)
    for index, (offset, own) in enumerate(zip(offsets, series, strict=True)):
        is_there = (own.time_us[0] < early_us) & (late_us < own.time_us[-1])
        change_deg = signed(offset.at(late_us) - offset.at(early_us))
        changes_deg[:, index] = np.where(is_there, change_deg, np.nan)
    majorities = (~np.isnan(changes_deg)).sum(axis=1) / 2
    found_us, found_deg = [0], [0.0]
    for at in np.flatnonzero((np.abs(changes_deg) > _STAIR_DEG * 2).sum(axis=1) > majorities):
        moved_deg = changes_deg[at][np.abs(changes_deg[at]) > _STAIR_DEG * 2]
        step_deg = mode_deg(moved_deg)
        alike = (np.abs(signed(moved_deg - step_deg)) <= _ALIKE_DEG).sum()
        if alike > majorities[at] and times_us[at] > found_us[-1] + 2 * _TOGETHER_US:
            found_us.append(int(times_us[at]))
            found_deg.append(found_deg[-1] + step_deg)
    return Steps(np.array(found_us), np.array(found_deg))

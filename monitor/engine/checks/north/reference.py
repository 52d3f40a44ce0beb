"""Finds north from a series that is known to be right, such as a surveyed mast or a reanalysis.

Each day gives one gap between what is read and the reference. The gaps' own scatter from day to day
tells how near the reference is to this wind, and so how far it can be trusted.
"""

import math
from typing import NamedTuple

import numpy as np

from monitor.engine.checks.north.estimate import (
    ANGLES_DEG,
    Array,
    Estimate,
    first_after_turn,
    signed,
)
from monitor.engine.times import DAY_US, HOUR_US

# In less wind, the direction is too uncertain to compare.
LEAST_REFERENCE_MPS = 3.0
# A day needs this many slots in which both were known.
LEAST_DAY_SLOTS = 4
_LEAST_DAYS = 5
# A reference is followed across a gap of up to this length, so that it may be three-hourly.
_LONGEST_GAP_US = 3 * HOUR_US
# A day this many scatters from the rest counts no more than one that is further still.
_CLIP = 3.0
# One kind of weather lasts about this many days.
_DAYS_ALIKE = 2.0
# What no length of record cures: a survey's error, and a bias that grows with the distance.
_FLOOR_DEG, _BIAS_PER_SCATTER = 2.0, 0.5
_MOST_SCATTER_DEG = 20.0
_MOST_UNCERTAINTY_DEG = 10.0

_TOO_LITTLE = "The reference covers too few recent days of wind."
_UNRELATED = (
    "The reference does not follow the wind here. Check its place, its clock and its columns."
)


class ReferenceSeries(NamedTuple):
    """True directions by rising time, NaN where the wind was too light."""

    time_us: Array
    direction_deg: Array

    @classmethod
    def of(cls, time_us: Array, direction_deg: Array, speed_mps: Array) -> "ReferenceSeries":
        """In any order. A speed that is not known rules nothing out."""
        times_us, first = np.unique(time_us, return_index=True)
        usable_deg = np.where(speed_mps < LEAST_REFERENCE_MPS, np.nan, direction_deg)
        return cls(times_us, usable_deg[first])

    def at(self, time_us: Array) -> Array:
        """Interpolated along the shorter arc; NaN outside the series and in its gaps."""
        if not len(self.time_us):
            return np.full(len(time_us), np.nan)
        before = np.searchsorted(self.time_us, time_us, side="right") - 1
        after = np.searchsorted(self.time_us, time_us)
        inside = (before >= 0) & (after < len(self.time_us))
        before, after = before * inside, after * inside
        gaps_us = self.time_us[after] - self.time_us[before]
        shares = (time_us - self.time_us[before]) / gaps_us.clip(1)
        start_deg = self.direction_deg[before]
        between_deg = start_deg + shares * signed(self.direction_deg[after] - start_deg)
        return np.where(inside & (gaps_us <= _LONGEST_GAP_US), between_deg % 360, np.nan)


def daily_gaps(time_us: Array, direction_deg: Array, true_deg: Array) -> Array:
    """The mean of direction less truth for each UTC day from the first on; NaN if too few."""
    arrows = np.exp(1j * np.radians(direction_deg - true_deg))
    days = time_us // DAY_US - time_us.min() // DAY_US
    known = ~np.isnan(arrows)
    sines, cosines, counts = (
        np.bincount(days, np.where(known, part, 0.0)) for part in (arrows.imag, arrows.real, 1.0)
    )
    return np.where(counts >= LEAST_DAY_SLOTS, np.degrees(np.arctan2(sines, cosines)), np.nan)


def _curves(gaps_deg: Array) -> Array:
    # From one day to the next, so that a turn does not count as scatter.
    steps_deg = np.abs(signed(np.diff(gaps_deg)))
    scatter_deg = max(1.05 * float(np.median(steps_deg)), _FLOOR_DEG)
    misses = signed(gaps_deg[:, None] - ANGLES_DEG) / scatter_deg
    curves: Array = -np.minimum(misses**2, _CLIP**2) / _DAYS_ALIKE
    return curves


def find_turn(gaps_deg: Array) -> int | None:
    """The first day after the gap changed, if it did."""
    days = np.flatnonzero(~np.isnan(gaps_deg))
    first = first_after_turn(_curves(gaps_deg[days])) if len(days) >= _LEAST_DAYS else None
    return None if first is None else int(days[first])


def since_last_turn(gaps_deg: Array) -> Array:
    while (first := find_turn(gaps_deg)) is not None:
        gaps_deg = gaps_deg[first:]
    return gaps_deg


def fit_reference(gaps_deg: Array) -> Estimate:
    """The error of the directions that the daily gaps were made with."""
    gaps_deg = gaps_deg[~np.isnan(gaps_deg)]
    if len(gaps_deg) < _LEAST_DAYS:
        return Estimate(reason=_TOO_LITTLE)
    middle_deg = gaps_deg[np.abs(signed(gaps_deg[:, None] - gaps_deg)).sum(axis=1).argmin()]
    misses_deg = signed(gaps_deg - middle_deg)
    # The distance that holds two days in three. A median would overlook a second cluster.
    scatter_deg = float(np.sort(np.abs(misses_deg))[math.ceil(0.68 * len(gaps_deg))])
    limit_deg = _CLIP * scatter_deg
    error_deg = signed(float(middle_deg + misses_deg.clip(-limit_deg, limit_deg).mean()))
    # Less two days, since a few days also say little about their own scatter.
    chance_deg = 2 * scatter_deg * math.sqrt(_DAYS_ALIKE / (len(gaps_deg) - 2))
    uncertainty_deg = math.hypot(_FLOOR_DEG, _BIAS_PER_SCATTER * scatter_deg, chance_deg)
    if uncertainty_deg > _MOST_UNCERTAINTY_DEG:
        unrelated = scatter_deg > _MOST_SCATTER_DEG and len(gaps_deg) >= 3 * _LEAST_DAYS
        return Estimate(reason=_UNRELATED if unrelated else _TOO_LITTLE)
    return Estimate(error_deg, uncertainty_deg, "reference")

"""A turbine's levels, dated and measured again with the samples on both sides of each step."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from monitor.engine.angles import centre_deg, signed
from monitor.engine.model.history import Piece
from monitor.engine.tables import Array
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS
from monitor.replay.hindsight.misses import quantiles_by

# A level that lasts less than this is too roughly measured to correct by. Its samples are masked.
_BRIEF_SLOTS = DAY_SLOTS // 2
# A drift is followed in stairs of this height.
_STAIR_DEG = 0.5
# Levels this near to each other count as one, when the most common is sought.
_ALIKE_DEG = 3.0
# No turbine is corrected by less than this from its normal.
_LEAST_DEG = 1.0
# A day's median needs this many slots.
_LEAST_DAY_SLOTS = 6
# Weather moves a mean over days by up to this many standard errors, and the seasons by this much.
_WEATHER_ERRORS, _SEASON_DEG = 5.0, 0.7
# The most that a spell of weather, such as veer at night, adds up to in a day, in the model's σ.
_SPELL_WANDERS = 5.0
# The least jump that is too large to be the wind's own, in what nine in ten stay within.
_JUMP_TAILS = 4.0


def lasting(pieces: Sequence[Piece]) -> list[Piece]:
    """The time of a brief level goes to the more alike of those before and after it."""
    kept = list(pieces[-1:])
    for at in reversed(range(len(pieces) - 1)):
        own, before = pieces[at], pieces[max(at - 1, 0)]
        if pieces[at + 1].start - own.start >= _BRIEF_SLOTS:
            kept.append(own)
        elif abs(signed(own.level - kept[-1].level)) < abs(signed(own.level - before.level)):
            kept[-1] = replace(kept[-1], start=own.start)
    return kept[::-1]


def levels_at(pieces: Sequence[Piece], slots: Array, stair: float = _STAIR_DEG) -> Array:
    """The first level also holds before its start. Without any, the level is 0."""
    table = np.array([(one.start, one.level, one.rate_per_day) for one in pieces] or [(0, 0, 0)])
    starts, levels, rates = table[np.searchsorted(table[1:, 0], slots, "right")].T
    found: Array = levels + stair * np.rint(rates * (slots - starts).clip(0) / DAY_SLOTS / stair)
    return found


def normal(pieces: Sequence[Piece], last_slot: int) -> float:
    """The level at which it has spent most of its time."""
    if not pieces:
        return 0.0
    slots = np.linspace(pieces[0].start, last_slot, 1000)
    levels, counts = np.unique(levels_at(pieces, slots), return_counts=True)
    likeness = (1 - np.abs(signed(levels[:, None] - levels)) / _ALIKE_DEG).clip(0)
    return float(levels[(likeness @ counts).argmax()])


def refined(
    pieces: list[Piece], slots: Array, miss_deg: Array, last_slot: int, wander_deg: float
) -> list[Piece]:
    """`miss_deg` is what these pieces leave unexplained, or NaN."""
    slots, miss_deg = slots[~np.isnan(miss_deg)], miss_deg[~np.isnan(miss_deg)]
    if not (pieces and len(slots)):
        return pieces
    gap_deg = miss_deg + levels_at(pieces, slots)
    pieces = lasting(_dated(pieces, slots, gap_deg))
    miss_deg = signed(gap_deg - levels_at(pieces, slots))
    daily_deg = _by_day(slots, miss_deg)[1]
    # From days that are two apart, since one kind of weather lasts that long.
    noise_deg = float(np.median(np.r_[0, np.abs(daily_deg[2:] - daily_deg[:-2])]))
    spell_deg = _SPELL_WANDERS * wander_deg

    found = []
    for own, stop in _spans(pieces, last_slot):
        inside = slice(*np.searchsorted(slots, (own.start, stop)))
        days, daily_deg = _by_day(slots[inside], miss_deg[inside])
        starts = (days[_splits(daily_deg, noise_deg)] * DAY_SLOTS).tolist()
        parts_deg = np.split(miss_deg[inside], np.searchsorted(slots[inside], starts))
        share = _seen_share(own.start, stop, slots)
        for start, part_deg in zip([own.start, *starts], parts_deg, strict=True):
            shift_deg = share * np.median(part_deg) if len(part_deg) else 0.0
            found.append(replace(own, start=start, level=float(own.at(start) + shift_deg)))

    # Weather may set a level apart from the most common one. So each is drawn towards that one, by
    # the share of its size that weather could have made.
    normal_deg = normal(found, last_slot)
    for at, (own, stop) in enumerate(_spans(found, last_slot)):
        length = max((stop - own.start) / DAY_SLOTS, 1)
        size_deg = max(abs(signed(own.at(slot) - normal_deg)) for slot in (own.start, stop))
        if size_deg < max(_weather_deg(noise_deg, length), spell_deg / length, _LEAST_DEG):
            found[at] = Piece(own.start, normal_deg, own.sigma)
        else:
            drawn = (_WEATHER_ERRORS * noise_deg / size_deg) ** 2 / length
            drawn_deg = signed(own.level - normal_deg) * drawn * _seen_share(own.start, stop, slots)
            found[at] = replace(own, level=float(own.level - drawn_deg))
    return found


def turned(pieces: list[Piece], slot: int, turn_deg: float) -> list[Piece]:
    """The same, with a step of this size added at the slot."""
    own = next((one for one in reversed(pieces) if one.start <= slot), None)
    later = [replace(own, start=slot, level=own.at(slot))] if own else []
    later += [one for one in pieces if one.start > slot]
    earlier = [one for one in pieces if one.start < slot]
    return earlier + [replace(one, level=one.level + turn_deg) for one in later]


def misblamed(every: Collection[list[Piece]], slots: Array, wind_deg: Array) -> dict[int, float]:
    """The turns of the frame, by slot, where a third of the site was given the step of the rest.

    Their own readings did not jump then, so the wind that they all give jumps by as much instead.
    """
    steps: dict[int, list[float]] = {}
    for before, own in (pair for pieces in every for pair in pairwise(pieces)):
        steps.setdefault(own.start, []).append(signed(before.at(own.start) - own.level))
    jumps_deg = signed(np.diff(wind_deg))
    least_deg = _JUMP_TAILS * np.quantile(np.r_[0, np.abs(jumps_deg[~np.isnan(jumps_deg)])], 0.9)
    found = {}
    for at in np.flatnonzero((np.abs(jumps_deg) > least_deg) & (np.diff(slots) <= HOUR_SLOTS)):
        sizes_deg = np.array(steps.get(slots[at + 1], []))
        alike_deg = sizes_deg[np.abs(signed(sizes_deg - jumps_deg[at])) < least_deg / 2]
        if len(alike_deg) >= max(2, len(every) / 3):
            found[int(slots[at + 1])] = centre_deg(alike_deg)
    return found


def _seen_share(start: int, stop: int, slots: Array) -> float:
    """Of a level's time, by these slots. The model has measured the rest, and that stands."""
    return float(max(min(stop, slots[-1]) - max(start, slots[0]), 0) / (stop - start))


def _spans(pieces: list[Piece], last_slot: int) -> list[tuple[Piece, int]]:
    stops = [*(one.start for one in pieces[1:]), max(last_slot, pieces[-1].start) + 1]
    return list(zip(pieces, stops, strict=True))


def _dated(pieces: list[Piece], slots: Array, gap_deg: Array) -> list[Piece]:
    """Each step moved to the slot that best divides the gaps around it."""
    found, normal_deg = pieces[:1], normal(pieces, slots[-1])
    for at, own in enumerate(pieces[1:], 1):
        stop = pieces[at + 1].start if pieces[at + 1 :] else np.inf
        first, middle, last = np.searchsorted(slots, (found[-1].start + 1, own.start, stop))
        near = slice(max(first, middle - _BRIEF_SLOTS), min(last, middle + _BRIEF_SLOTS))
        if 0 < middle < near.stop and not own.rate_per_day:
            before, after = (
                np.abs(signed(gap_deg[near] - levels_at([one], slots[near])))
                for one in (found[-1], own)
            )
            costs = np.r_[0, np.cumsum(before - after)[:-1]]
            # Of dates that fit equally well, the last: a level holds until it is seen to end.
            best = near.start + int(np.flatnonzero(costs < costs.min() + 1e-3)[-1])
            # Through a calm or a stop that hides the step, the level nearer to the normal holds.
            is_return = abs(signed(own.level - normal_deg)) < abs(
                signed(found[-1].at(own.start) - normal_deg)
            )
            start = (
                min(slots[best - 1] + HOUR_SLOTS, slots[best])
                if is_return and best
                else slots[best]
            )
            own = replace(own, start=int(max(start, found[-1].start + 1)))
        found.append(own)
    return found


def _by_day(slots: Array, values: Array) -> tuple[Array, Array]:
    days, at = np.unique(slots // DAY_SLOTS, return_inverse=True)
    medians, counts = quantiles_by(at, values, 0.5)
    return days[counts >= _LEAST_DAY_SLOTS], medians[counts >= _LEAST_DAY_SLOTS]


def _weather_deg(noise_deg: float, days: Array | float) -> Array:
    limit_deg: Array = np.hypot(_SEASON_DEG, _WEATHER_ERRORS * noise_deg / np.sqrt(days))
    return limit_deg


def _splits(daily_deg: Array, noise_deg: float) -> list[int]:
    """The first day after each change that was too small for the model to call it a step."""
    count = len(daily_deg)
    if count < 2:
        return []
    before, sums = np.arange(1, count), np.cumsum(daily_deg - daily_deg.mean())[:-1]
    days = before * (count - before) / count
    first = int((sums**2 / days).argmax()) + 1
    size_deg = abs(np.median(daily_deg[first:]) - np.median(daily_deg[:first]))
    if size_deg < _weather_deg(noise_deg, days[first - 1]) or days[first - 1] < 2:
        return []
    later = _splits(daily_deg[first:], noise_deg)
    return [*_splits(daily_deg[:first], noise_deg), first, *(first + one for one in later)]

"""Sums each slot's evidence of a vane's error, in two ways.

The *swing* of a value is its departure from its last few slots. Wakes, derating and air density are
slow and leave no swing, and the wind's own swing is that of the peers' power. What is left of the
power's swing follows the vane angle's, with the slope that gives the error.

The *gap* is the power over the peers', less what is usual in that wind. It shows what is lost, but
not why.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.features.neighbours import MOST_NEIGHBOURS, Neighbours
from monitor.engine.features.stage import Features
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import FULL_SHARE, HELD_SHARE, LOW_SHARE, Wind, insert, median
from monitor.engine.memory import Memory
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.vane_days import (
    CURTAILED_SWINGS,
    EXPONENT,
    FIRST,
    GAP_SLOTS,
    GAPS,
    LEVEL,
    MADE,
    SHARED,
    SINCE,
    SWINGS,
    TODAY,
    VaneDays,
)
from monitor.engine.samples import Signal
from monitor.engine.slots.block import Block, Moment, Slot
from monitor.engine.tables import Array, Grid, Record, Rows, array
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# A wider vane angle is a turn that the nacelle has yet to follow.
WIDEST_DEG = 27.0
CURVE_BINS = 18
# Below this share of its top, a turbine's power follows the wind through the next gust.
_HIGH_SHARE = 0.75
# The weights of the newest slot: in the mean that a swing departs from, and in the present noise.
_SWING_RATE, _NOISE_RATE = 0.5, 0.2
# Of the log of a ratio of powers: the least noise, and the most that one slot counts for.
_LEAST_NOISE, _MOST_MISS = 0.02, 0.5
# A miss of two σ has half the weight. That shrinks the mean miss, by the inverse of this.
_UNSHRINK = 1.35
# The last review's slope counts as this sum of swings, which is about a day's.
_HELD_SWINGS = 30.0
# A nacelle's lag behind its peers' is a vane angle with about this gain, which cannot be measured.
_NACELLE_GAIN = 0.7
# A wake is some 20° wide. A sector is known after two hours, and follows the last forty.
_SECTORS, _SECTOR_SLOTS = 36, (2 * HOUR_SLOTS, 40 * HOUR_SLOTS)


class Swings(Record):
    # From the last review: the gain, the slope and `kept` of its error, and the widest angle used.
    gain: float = 1.0
    slope: float
    kept: float
    widest_deg: float = WIDEST_DEG
    # The start of the only level at which its usual power may be learned, or 0 for any.
    healthy_since: int

    # The power that it has been held at, until it makes more; and the most that it can make now.
    cap_kw: float = math.inf
    top_kw: float
    last_kw: float
    flat_slots: int
    # Its last nacelle position, and the slot at which that last changed.
    nacelle_deg: float
    yawed_slot: int
    # The last slot that could be used, and the recent means up to it.
    slot: int
    curtailed: bool
    mean_power: float
    mean_vane_deg: float
    mean_direction_deg: float
    # In that slot: the log of its power had its vane no error, and the swings, in radians.
    level: float
    power: float
    vane: float
    direction: float
    # Its vane angle there, if it sends one.
    vane_deg: float
    # The variance of its power's swing less each peer's, and less their mean.
    pair_noises: Array = array(MOST_NEIGHBOURS, "f4", 0.02)
    noise: float = 0.02


class UsualPower(Record):
    """By the sector of the wind, the log of its power over its peers'."""

    ratios: Array = array(_SECTORS, "f4")
    slots: Array = array(_SECTORS, "f4")


class VaneCurve(Record):
    """By vane angle, sums that fade, of the slots since its error was near this one."""

    error_deg: float
    weights: Array = array(CURVE_BINS, "f4")
    angles: Array = array(CURVE_BINS, "f4")
    powers: Array = array(CURVE_BINS, "f4")


def follow(memory: Memory, block: Block, features: Features, pointing: Grid[Pointing]) -> None:
    given = *block, features.neighbours, features.wind, features.trust, pointing
    sums = memory.turbines(Swings), memory.turbines(VaneDays)
    tables = memory.turbines(UsualPower), memory.turbines(VaneCurve)
    _follow(*given, *sums, *tables, np.empty(MOST_NEIGHBOURS))


@compiled
def _follow(
    moments: Rows[Moment],
    slots: Grid[Slot],
    neighbours: Rows[Neighbours],
    winds: Grid[Wind],
    trusts: Grid[Trust],
    pointings: Grid[Pointing],
    swings: Rows[Swings],
    sums: Rows[VaneDays],
    usuals: Rows[UsualPower],
    curves: Rows[VaneCurve],
    ordered: Floats,
) -> None:
    for row in range(len(moments)):
        now = moments[row].slot
        for index in range(len(swings)):
            _date(sums[index], pointings[row, index], now)
            if winds[row, index].operating:
                slot, wind, trust = slots[row, index], winds[row, index], trusts[row, index]
                _swing(swings[index], sums[index], slot, wind, trust, now)

        for index in range(len(swings)):
            own, near, count = swings[index], neighbours[index], 0
            if own.slot != now:
                continue
            for place in range(near.peer_count):
                peer = swings[near.peers[place]]
                count = insert(ordered, count, peer.level if _is_witness(peer, own) else nan)
            if count:
                wind, theirs = winds[row, index], median(ordered, count)
                span = wind.span_slots
                sums[index].accompanied += span
                if not own.curtailed:
                    _add_gap(own, sums[index], usuals[index], pointings[row, index], theirs, wind)
                is_nacelle = slots[row, index].signal == Signal.NACELLE.value
                _add_swing(own, sums[index], curves[index], swings, near, is_nacelle, span)


@compiled
def _is_witness(peer: Swings, own: Swings) -> bool:
    return peer.slot == own.slot and peer.curtailed <= own.curtailed


@compiled
def _date(sums: VaneDays, pointing: Pointing, now: int) -> None:
    """Keep each day to one level. What was summed across a step is dropped."""
    days, level_deg = sums.days, pointing.level_deg if pointing.warm_up >= 1 else nan
    if not days[TODAY, FIRST]:
        days[TODAY, FIRST] = now
    elif pointing.since != days[TODAY, SINCE] and pointing.warm_up >= 1:
        day = TODAY
        while day and days[day, FIRST] >= pointing.since > 0:
            days[day, SINCE], days[day, LEVEL] = pointing.since, level_deg
            day -= 1
        for column in range(SWINGS, MADE):
            days[day, column] = 0.0
        if day == TODAY:
            days[day - 1, MADE] += days[day, MADE]
            days[day, FIRST], days[day, MADE] = now, 0.0
    days[TODAY, SINCE], days[TODAY, LEVEL] = pointing.since, level_deg
    sums.drifting = pointing.rate_deg_per_day != 0


@compiled
def _swing(own: Swings, sums: VaneDays, slot: Slot, wind: Wind, trust: Trust, now: int) -> None:
    span, power_kw, vane_deg = wind.span_slots, trust.power_kw, wind.vane_deg
    is_nacelle = slot.signal == Signal.NACELLE.value
    if slot.nacelle_deg != own.nacelle_deg:
        own.nacelle_deg, own.yawed_slot = slot.nacelle_deg, now
    # Against a position that never changes, the wakes would pass for a vane's curve.
    if math.isnan(vane_deg) and not is_nacelle and now - own.yawed_slot < DAY_SLOTS:
        vane_deg = angles.difference(slot.direction_deg, slot.nacelle_deg)
    sums.operating += span
    sums.powered += span * (not math.isnan(slot.power_kw))
    sums.angled += span * (slot.signal == Signal.DIRECTION.value and not math.isnan(vane_deg))
    sums.nacelle_only += span * is_nacelle
    sums.free += span * (not wind.curtailed)
    if math.isnan(power_kw) or slot.paused:
        return

    # The wind does not hold the power still for half an hour, but a cap does.
    is_flat = abs(power_kw - own.last_kw) <= HELD_SHARE * power_kw
    own.last_kw, own.flat_slots = power_kw, own.flat_slots + 1 if is_flat else 0
    if own.flat_slots >= 2:
        own.cap_kw = power_kw
    elif power_kw > own.cap_kw * (1 + 3 * HELD_SHARE):
        own.cap_kw = math.inf
    own.top_kw = top_kw = min(wind.top_kw, own.cap_kw)
    if power_kw >= FULL_SHARE * top_kw:
        return
    sums.days[TODAY, MADE] += power_kw * span / HOUR_SLOTS / 1000 * (not wind.curtailed)
    if abs(wind.vane_deg) > own.widest_deg or power_kw < LOW_SHARE * wind.top_kw:
        return

    # The power is taken without the curve's bend, which says nothing of where its peak is.
    bend = 0.0 if math.isnan(wind.vane_deg) else own.gain * math.radians(wind.vane_deg)
    power = math.log(power_kw) + EXPONENT / 2 * bend**2
    own.level, own.power = power - own.kept, power - own.mean_power
    own.vane = math.radians(angles.difference(vane_deg, own.mean_vane_deg))
    # A direction that is sent beside both its parts may have been averaged in another way.
    direction_deg = slot.nacelle_deg + vane_deg
    if math.isnan(direction_deg + trust.direction_deg):
        direction_deg = trust.direction_deg if slot.signal < Signal.VANE.value else nan
    own.direction = math.radians(angles.difference(direction_deg, own.mean_direction_deg))
    if now - own.slot > span or own.curtailed != wind.curtailed:
        own.power = own.vane = own.direction = nan
    is_high = own.mean_power > math.log(_HIGH_SHARE * top_kw)
    own.slot, own.curtailed, rest = now, wind.curtailed, 1 - _SWING_RATE
    own.mean_power = power - rest * _or_zero(own.power)
    own.mean_vane_deg = vane_deg - rest * math.degrees(_or_zero(own.vane))
    own.mean_direction_deg = direction_deg - rest * math.degrees(_or_zero(own.direction))
    own.vane_deg = wind.vane_deg
    if is_high:
        own.power = nan


@compiled
def _or_zero(value: float) -> float:
    return 0.0 if math.isnan(value) else value


@compiled
def _add_gap(
    own: Swings, sums: VaneDays, usual: UsualPower, pointing: Pointing, theirs: float, wind: Wind
) -> None:
    # Near the top, only the slots with a loss would be left.
    if math.isnan(pointing.reference_deg) or math.exp(theirs) > _HIGH_SHARE * own.top_kw:
        return
    # A slot counts by its energy, also under a cap: in light wind, wakes make most of a gap.
    slots = wind.span_slots * min(2 * math.exp(theirs) / wind.top_kw / _HIGH_SHARE, 1)
    sector = int(pointing.reference_deg % 360 * _SECTORS / 360 + 0.5) % _SECTORS
    miss = own.level - theirs - usual.ratios[sector]
    if usual.slots[sector] >= _SECTOR_SLOTS[0]:
        miss = min(max(miss, -_MOST_MISS), _MOST_MISS)
        sums.days[TODAY, GAPS] += (miss + own.kept) * slots
        sums.days[TODAY, GAP_SLOTS] += slots
    if not own.healthy_since or pointing.since == own.healthy_since:
        usual.slots[sector] = min(usual.slots[sector] + slots, _SECTOR_SLOTS[1])
        usual.ratios[sector] += miss * slots / usual.slots[sector]


@compiled
def _add_swing(
    own: Swings,
    sums: VaneDays,
    curve: VaneCurve,
    swings: Rows[Swings],
    near: Neighbours,
    is_nacelle: bool,
    span: int,
) -> None:
    # The peers' mean swings. One counts for more while its power follows this turbine's closely.
    total = power = shared = direction = 0.0
    for place in range(near.peer_count):
        peer = swings[near.peers[place]]
        if _is_witness(peer, own) and not math.isnan(own.power + peer.power + peer.direction):
            weight = 1 / (own.pair_noises[place] + _LEAST_NOISE**2)
            theirs = peer.power - peer.slope * _or_zero(peer.vane)
            total, power = total + weight, power + weight * theirs
            shared += weight * _or_zero(peer.vane)
            direction += weight * peer.direction
            square = min((own.power - own.slope * _or_zero(own.vane) - theirs) ** 2, _MOST_MISS**2)
            own.pair_noises[place] += (square - own.pair_noises[place]) * _NOISE_RATE
    # How much further the wind turned at the peers than by this turbine's own reading.
    lag = direction / total - own.direction
    swing = lag if is_nacelle else own.vane
    if not (abs(lag) < math.radians(WIDEST_DEG) and abs(swing) < math.radians(2 * WIDEST_DEG)):
        return

    # The weight of a miss is only fair near the true slope, so today's slots move that at once.
    today, column = sums.days[TODAY], CURTAILED_SWINGS if own.curtailed else SWINGS
    slope = (today[column + 1] + own.slope * _HELD_SWINGS) / (today[column] + _HELD_SWINGS)
    miss = own.power - power / total - slope * swing
    weight = 1 / (own.noise + _LEAST_NOISE**2 + miss**2 / 4)
    own.noise += (min(miss**2, _MOST_MISS**2) - own.noise) * _NOISE_RATE
    miss *= _UNSHRINK
    today[column] += weight * swing**2
    today[column + 1] += weight * swing * (slope * swing + miss)
    if own.curtailed:
        return
    today[SHARED] += weight * swing * shared / total
    sums.swings += weight * swing**2
    sums.shared += weight * swing * shared / total
    sums.confirmed += weight * swing * (_NACELLE_GAIN * swing if is_nacelle else swing + lag)
    sums.summed += span

    if not math.isnan(own.vane_deg):
        cell = min(int((own.vane_deg / WIDEST_DEG + 1) / 2 * CURVE_BINS), CURVE_BINS - 1)
        angle = math.radians(own.vane_deg)
        power = own.slope * (angle - swing) + slope * swing + miss
        power -= EXPONENT / 2 * (own.gain * angle) ** 2
        curve.weights[cell] += weight
        curve.angles[cell] += weight * own.vane_deg
        curve.powers[cell] += weight * power

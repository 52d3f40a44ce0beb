"""Each turbine's wind, by its own word and by its witnesses'.

A turbine whose cup is in doubt is not calm on that cup's word. Its speed is then taken from a
second cup, from its peers or from its power, so that its direction is still watched.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.features.cups import DOUBT, Cups, weigh
from monitor.engine.features.neighbours import MOST_NEIGHBOURS, Neighbours
from monitor.engine.features.rests import CUP, DEAD_MPS, DIRECTION, SPARE, Rests
from monitor.engine.memory import Memory
from monitor.engine.samples import Signal
from monitor.engine.slots.block import Block, Moment, Slot
from monitor.engine.tables import Grid, Record, Rows
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# A signal with larger steps than this rests on one value in healthy wind too.
FINE_DEG = 1.5
# Eight points of the compass are the coarsest signal, and a nacelle yaws in steps of about 10°.
_COARSEST_DEG, _YAW_STEP_DEG = 45.0, 10.0
# What is usual for a turbine follows the seasons.
USUAL_SLOTS = 30 * DAY_SLOTS
# An idling rotor can make a few kW in air that hardly turns a cup.
_IDLE_KW, _IDLE_SHARE = 10.0, 0.015
# Within this share of its top or of a limit, the power no longer follows the wind.
FULL_SHARE = 0.9
# Nor does it below this share of its top, or while it changes by less than the next in a slot.
LOW_SHARE, HELD_SHARE = 0.03, 0.01
# Neither the air's density nor a gust takes a cup below this share of what its power implies.
_GROSS_SHARE = 0.65
# Below rated power the blades stay within this of their fine pitch, unless they are to spill wind.
_SPILL_DEG = 3.0


class Wind(Record):
    # The slots that this one stands for: 3 for a turbine that reports every half hour. 0 unheard.
    span_slots: int
    # The slots since it was last heard.
    unheard_slots: int
    # The wind blows and the turbine runs. Its own cup's word is overruled if that has failed.
    operating: bool
    # The best guess at its wind speed.
    speed_mps: float = nan
    # Its own cup is not believed in this slot.
    speed_doubted: bool
    # What its cup should read by its peers, and how many of them say so.
    around_mps: float = nan
    around_count: int
    # Roughly the least wind that makes its power.
    implied_mps: float = nan
    # It makes more power than an idling rotor does, and the most that it makes.
    producing: bool
    top_kw: float
    # Its power limit binds, or its blades spill wind below rated power.
    curtailed: bool
    # The signed vane angle, which is 0 for wind from straight ahead.
    vane_deg: float = nan
    # One step of its direction, which stands for the slot at any rate of sampling.
    step_deg: float = nan
    # The size of one step of the signal. Until it has moved, the coarsest is assumed.
    resolution_deg: float


class UsualWind(Record):
    """What is usual for a turbine."""

    heard_slot: int
    gap_slots: int = 1
    direction_deg: float = nan
    resolution_deg: float
    top_kw: float
    # Its speed over the site's mean, so that cups at different heights can stand in for each other.
    speed_share: float = 1.0
    share_slots: int
    # Its speed over the cube root of its power.
    curve: float = nan
    curve_slots: int
    fine_pitch_deg: float = nan
    # Counts down while it runs with a vane angle near 180°, and up otherwise, until settled.
    ahead_slots: int


def follow(
    memory: Memory, block: Block, rests: Grid[Rests], calm_mps: float
) -> tuple[Grid[Wind], Grid[Cups]]:
    wind, cups = Wind.table(*block.slots.shape), Cups.table(*block.slots.shape)
    state = memory.turbines(Neighbours), memory.turbines(UsualWind), memory.turbines(Cups)
    scratch = np.empty(len(memory.names)), np.empty(MOST_NEIGHBOURS)
    _follow(block.moments, block.slots, rests, *state, calm_mps, *scratch, wind, cups)
    return wind, cups


@compiled
def _follow(
    moments: Rows[Moment],
    slots: Grid[Slot],
    rests: Grid[Rests],
    neighbours: Rows[Neighbours],
    habits: Rows[UsualWind],
    cups: Rows[Cups],
    calm_mps: float,
    offered_mps: Floats,
    ordered: Floats,
    wind_grid: Grid[Wind],
    cups_grid: Grid[Cups],
) -> None:
    for row in range(len(moments)):
        now, total_mps, believed = moments[row].slot, 0.0, 0
        for index in range(len(habits)):
            slot, wind, own = slots[row, index], wind_grid[row, index], habits[index]
            if slot.heard:
                _read_angles(slot, rests[row, index], own, wind, now)
                _read_power(slot, own, wind, cups[index].weight[CUP] < DOUBT)
            wind.unheard_slots, wind.top_kw = now - own.heard_slot, own.top_kw
            wind.resolution_deg = min(own.resolution_deg or _COARSEST_DEG, _COARSEST_DEG)
            if slot.signal == Signal.NACELLE.value:
                wind.resolution_deg = max(wind.resolution_deg, _YAW_STEP_DEG)
            too_low = slot.speed_mps < _GROSS_SHARE * wind.implied_mps
            halted = cups[index].weight[CUP] >= DOUBT
            wind.speed_doubted = too_low or halted
            # A cup that reads too low is still a witness, since the power may be what is wrong.
            offered_mps[index] = nan if halted else slot.speed_mps / own.speed_share
            if not (too_low or math.isnan(offered_mps[index])):
                total_mps, believed = total_mps + slot.speed_mps, believed + 1

        for index in range(len(habits)):
            slot, wind, own = slots[row, index], wind_grid[row, index], habits[index]
            if slot.heard:
                count, near = 0, neighbours[index]
                for place in range(near.peer_count):
                    count = insert(ordered, count, offered_mps[near.peers[place]])
                # Of two, either may be the wrong one, so its own cup casts the third vote.
                votes = (
                    insert(ordered, 2, slot.speed_mps / own.speed_share) if count == 2 else count
                )
                wind.around_mps, wind.around_count = median(ordered, votes) * own.speed_share, count
                is_full = slot.power_kw >= FULL_SHARE * own.top_kw
                witnesses = wind.around_mps, wind.producing, is_full, calm_mps
                for cup in range(2):
                    weigh(
                        cups[index], cup, rests[row, index], slot, now, wind.span_slots, *witnesses
                    )
                _guess_speed(slot, wind, cups[index].weight[SPARE] < DOUBT, calm_mps)
                mean_mps = total_mps / believed
                turning = slot.speed_mps >= DEAD_MPS and not wind.speed_doubted
                if turning and mean_mps >= calm_mps and not slot.paused:
                    own.share_slots = min(own.share_slots + wind.span_slots, USUAL_SLOTS)
                    rate = wind.span_slots / (own.share_slots + HOUR_SLOTS)
                    own.speed_share += (slot.speed_mps / mean_mps - own.speed_share) * rate
            cups_grid[row, index] = cups[index]


@compiled
def insert(ordered: Floats, count: int, value: float) -> int:
    """Sort a value, unless it is NaN, in among the first `count`. Returns the new count."""
    if math.isnan(value):
        return count
    at = count
    while at and ordered[at - 1] > value:
        ordered[at] = ordered[at - 1]
        at -= 1
    ordered[at] = value
    return count + 1


@compiled
def median(ordered: Floats, count: int) -> float:
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if count else nan


@compiled
def _read_angles(slot: Slot, rests: Rests, own: UsualWind, wind: Wind, now: int) -> None:
    # The lesser of two gaps is the turbine's period, even after an outage.
    gap_slots = min(now - own.heard_slot, HOUR_SLOTS)
    wind.span_slots = min(gap_slots, own.gap_slots)
    if slot.heard > 1:
        wind.step_deg, own.resolution_deg = slot.inner_step_deg, slot.inner_resolution_deg
    else:
        own.resolution_deg = rests.step[DIRECTION]
        if now - own.heard_slot <= HOUR_SLOTS:
            wind.step_deg = angles.difference(slot.direction_deg, own.direction_deg)
    own.heard_slot, own.gap_slots, own.direction_deg = now, gap_slots, slot.direction_deg

    # No turbine runs with its back to the wind: such a vane reads 180° for straight ahead.
    if slot.working and abs(own.ahead_slots) < HOUR_SLOTS and not math.isnan(slot.vane_deg):
        own.ahead_slots += -1 if angles.distance(slot.vane_deg, 180.0) < _COARSEST_DEG else 1
    wind.vane_deg = angles.difference(slot.vane_deg, 180.0 if own.ahead_slots < 0 else 0.0)


@compiled
def _read_power(slot: Slot, own: UsualWind, wind: Wind, cup_turns: bool) -> None:
    power_kw, limit_kw = slot.power_kw, slot.power_limit_kw
    # The top is forgotten over a year, so that a lasting derating is learned. It rises by steps, so
    # that one wild value is not taken for the rated power.
    own.top_kw *= 1 - 1 / (365 * DAY_SLOTS)
    if power_kw > own.top_kw:
        own.top_kw = min(power_kw, 1.3 * own.top_kw + _IDLE_KW)
    wind.producing = power_kw > max(_IDLE_KW, _IDLE_SHARE * own.top_kw)
    # A limit that the power is well above is not in force.
    wind.curtailed = abs(power_kw - limit_kw) <= (1 - FULL_SHARE) * limit_kw + _IDLE_KW
    if not wind.producing:
        return
    root = np.cbrt(power_kw)
    if own.curve_slots >= HOUR_SLOTS:
        wind.implied_mps = own.curve * root
    if power_kw >= FULL_SHARE * own.top_kw and own.curve_slots >= DAY_SLOTS:
        return
    wind.curtailed |= slot.pitch_deg > own.fine_pitch_deg + _SPILL_DEG
    if slot.paused:
        return
    # Curtailment can only raise the pitch, and the speed that goes with a power. So what is usual
    # for each falls more readily than it rises.
    if not math.isnan(slot.pitch_deg):
        change_deg = min(
            (slot.pitch_deg - own.fine_pitch_deg) / HOUR_SLOTS, _SPILL_DEG / USUAL_SLOTS
        )
        is_first = math.isnan(own.fine_pitch_deg)
        own.fine_pitch_deg = slot.pitch_deg if is_first else own.fine_pitch_deg + change_deg
    if cup_turns and slot.speed_mps >= DEAD_MPS:
        own.curve_slots = min(own.curve_slots + 1, USUAL_SLOTS)
        curve = slot.speed_mps / root
        is_gross = curve < _GROSS_SHARE * own.curve and own.curve_slots >= DAY_SLOTS
        most = (1 - _GROSS_SHARE) * own.curve / (USUAL_SLOTS if is_gross else own.curve_slots)
        change = min(max(curve - own.curve, -2 * most), most)
        own.curve = curve if own.curve_slots == 1 else own.curve + change


@compiled
def _guess_speed(slot: Slot, wind: Wind, spare_turns: bool, calm_mps: float) -> None:
    wind.speed_mps, wind.operating = slot.speed_mps, slot.working
    if not (wind.speed_doubted or math.isnan(slot.speed_mps)):
        return
    for guess_mps in (
        slot.spare_speed_mps if spare_turns else nan,
        wind.around_mps,
        wind.implied_mps,
    ):
        if not math.isnan(guess_mps):
            running = not (slot.power_kw <= 0 or math.isnan(slot.direction_deg))
            wind.speed_mps, wind.operating = guess_mps, running and guess_mps >= calm_mps
            return

"""A SCADA that takes a plain mean of degrees. Only this part knows where north is.

The plain mean of 350° and 10° is 180°. So such a direction never reads north: as the wind passes
north, it jumps round through south. Those *wrong passages* are the proof, and each reading of north
speaks against it. A turbine that has been reading north is never doubted.
"""

from math import isnan, nan

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.features.wind import Wind
from monitor.engine.memory import Memory
from monitor.engine.samples import Signal
from monitor.engine.slots.block import Block, Moment, Slot
from monitor.engine.tables import Grid, Record, Rows
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# No plain mean comes this near to north, while the wind sways by 3° or more.
_NORTH_DEG = 4.0
# Readings up to this far from north are on its *flanks*, where the error begins. The wind seldom
# turns as far from one reading to the next, so a larger step is a jump.
_FLANK_DEG = 30.0
_PASSAGE_SLOTS = 12 * HOUR_SLOTS
# The wrong passages that are proof on one turbine. Half as many on each of two will do.
_PASSAGES = 4.0
# A sound vane reads north about once in this many readings on the flanks.
_READINGS_PER_NORTH = 8
# Wind can stay on a flank for hours, so it takes this many missed readings of north to be sure.
_SURE_MISSES = 6.0
# Noise is remembered for 14 operating hours, which calms can stretch to this.
_BLAME_SLOTS = 2 * DAY_SLOTS


class Averaging(Record):
    # The reading may be a wrong mean, and whether north is the likely reason for its jumps.
    doubted: bool
    by_north: bool
    # Until the proof is complete, north may be behind the noise that the turbine has shown lately.
    blamed: bool
    # The same of a step. A real offset would wait, so no turbine may have read north lately.
    blamed_for_step: bool
    # Once the plain mean is proved, the slot of its first wrong passage, or 0.
    proved_since: int
    # Always 0, since the direction is sound in other winds.
    spoiled_since: int


class Passages(Record):
    # The readings of north that it should have given and has not. Negative is to its credit.
    missed: float
    wrong: float
    wrong_since: int
    proved: bool
    # Its last reading, from -180° to 180°, and the steps since the last jump.
    last_deg: float = nan
    last_slot: int
    steady_steps: int
    # The flank that it last read, 1 for east and -1 for west, and if it has jumped south since.
    side: int
    flank_slot: int
    went_south: bool
    # The last slot in which the wind may have been near north, and of the jumps that began there.
    near_slot: int
    jump_slot: int
    blamed_until: int


def follow(memory: Memory, block: Block, wind: Grid[Wind]) -> Grid[Averaging]:
    grid = Averaging.table(*block.slots.shape)
    _follow(block.moments, block.slots, wind, memory.turbines(Passages), grid)
    return grid


@compiled
def _follow(
    moments: Rows[Moment],
    slots: Grid[Slot],
    winds: Grid[Wind],
    passages: Rows[Passages],
    grid: Grid[Averaging],
) -> None:
    for row in range(len(moments)):
        now, suspects, any_proved, site_slot = moments[row].slot, 0, False, 0
        any_sound = False
        for own in passages:
            any_sound |= own.missed < 0
            suspects += own.wrong >= _PASSAGES / 2 and own.missed >= _SURE_MISSES
            any_proved |= own.proved
            site_slot = max(site_slot, min(own.jump_slot, own.flank_slot + _PASSAGE_SLOTS))
        for index in range(len(passages)):
            slot, own, said = slots[row, index], passages[index], grid[row, index]
            is_sure = own.missed >= _SURE_MISSES and own.wrong * min(suspects, 2) >= _PASSAGES
            if is_sure and not own.proved:
                own.blamed_until = now + _BLAME_SLOTS
            own.proved = is_sure or (own.proved and own.wrong >= 0.5)
            said.proved_since = own.wrong_since * own.proved
            north_deg = angles.difference(slot.direction_deg, 0.0)
            points = slot.signal != Signal.VANE.value and not isnan(north_deg)
            if points and winds[row, index].operating:
                # One SCADA serves the site, so one proof speaks against all that miss north.
                is_known = own.proved or (any_proved and own.missed >= 0)
                _read(own, north_deg, now, is_known, now - site_slot <= HOUR_SLOTS, said)
            said.blamed = now < own.blamed_until
            said.blamed_for_step = said.blamed and own.missed >= _SURE_MISSES / 2 and not any_sound


@compiled
def _read(
    own: Passages, north_deg: float, now: int, is_known: bool, others_jump: bool, said: Averaging
) -> None:
    step_deg = angles.distance(north_deg, own.last_deg)
    jumped, on_flank = step_deg > _FLANK_DEG, abs(north_deg) <= _FLANK_DEG
    _count_passage(own, north_deg, step_deg, now)
    # The wind can cross a flank between two readings, and after a pause it may be anywhere.
    unseen = abs(north_deg) <= 2 * _FLANK_DEG or now - own.last_slot > HOUR_SLOTS or others_jump
    # A spike can land on a flank out of a steady wind from any side.
    is_spike = jumped and own.steady_steps > 0
    if (is_known and unseen) or (on_flank and not is_spike):
        own.near_slot = now
    since = now - own.near_slot
    if jumped and min(since, now - own.jump_slot) <= HOUR_SLOTS and since <= _PASSAGE_SLOTS:
        own.jump_slot = now
        if own.missed >= 1 and not is_known:
            own.blamed_until = now + _BLAME_SLOTS
    own.steady_steps = 0 if jumped else own.steady_steps + (step_deg < _FLANK_DEG / 2)
    own.last_deg, own.last_slot = north_deg, now

    unsteady = own.steady_steps < HOUR_SLOTS // 2
    by_north = unsteady and now - own.jump_slot <= HOUR_SLOTS
    said.by_north = by_north and (is_known or (own.missed >= 1 and own.went_south))
    said.doubted = said.by_north or (is_known and (on_flank or unsteady))


@compiled
def _count_passage(own: Passages, north_deg: float, step_deg: float, now: int) -> None:
    if abs(north_deg) <= _NORTH_DEG:
        own.missed = max(min(own.missed, own.missed / 2) - 2, -4 * _SURE_MISSES)
        own.wrong, own.side, own.blamed_until = own.wrong / 2, 0, 0
    elif abs(north_deg) > _FLANK_DEG:
        own.went_south |= step_deg > _FLANK_DEG and abs(north_deg) > 90
    else:
        # A vane that is stuck on a flank misses nothing.
        own.missed += (step_deg > _NORTH_DEG / 8) / _READINGS_PER_NORTH
        side = 1 if north_deg > 0 else -1
        if side == -own.side and now - own.flank_slot <= _PASSAGE_SLOTS:
            if own.wrong < 0.5:
                own.wrong_since = own.flank_slot
            own.wrong = min(own.wrong + 1, 4 * _PASSAGES) if own.went_south else 0.8 * own.wrong
        own.side, own.flank_slot, own.went_south = side, now, False

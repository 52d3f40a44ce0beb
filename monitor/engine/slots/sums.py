"""The table of slots. Samples are summed into it in any order, and blocks are cut from it."""

import math
from typing import cast

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.inputs import INPUTS
from monitor.engine.limits import STILL_DEG
from monitor.engine.slots.block import Block, Moment, Slot
from monitor.engine.slots.order import slot_of
from monitor.engine.slots.state import Sums, Tables
from monitor.engine.slots.validity import DIRECTION, SPEED, Row
from monitor.engine.slots.work import LinkAtClose
from monitor.engine.tables import Array, Grid, Rows
from monitor.engine.times import NEVER_US, SECOND_US, SLOT_US

# The places in `INPUTS` of those that have a plain mean. The direction has sums of its own.
AVERAGED = np.array([at for at in range(len(INPUTS)) if at != DIRECTION])
_LOWS = np.array([float(one.low) for one in INPUTS])
_HIGHS = np.array([float(one.high) for one in INPUTS])
_ARE_ANGLES = np.array([one.quantity == "angle" for one in INPUTS])
# A `Slot` begins with its inputs, so they can be filled as an array.
_INPUTS_OF_SLOT = np.dtype(
    {"names": ["values"], "formats": [("f8", (len(INPUTS),))], "itemsize": Slot.dtype.itemsize}
)

_PART_US = SLOT_US // 32
MOST_SAMPLES = 2**16 - 1
_STILL = math.tan(math.radians(STILL_DEG))
# A sample that has jumped, is calm or is stopped counts in the direction only for want of others.
_SLIGHT = 2.0**-14
_STEP_DEG = 1.5
_SPIKE_PARTS = 16


@compiled
def part_of(time_us: int) -> int:
    """The bit of `parts` that stands for this time."""
    return 1 << ((time_us + SLOT_US // 2) % SLOT_US // _PART_US)


@compiled
def add_row(sums: Sums, means: Array, row: Row, direction_deg: float, is_typical: bool) -> None:
    """Add whatever is valid in a row, usable or not."""
    if not sums.heard:
        sums.east = sums.north = 0.0
        sums.samples = sums.working = sums.unscored = sums.spikes = sums.spike_deg = sums.step = 0
        sums.swayed = sums.gusted = sums.out_of_step = False
    elif abs(row.values[SPEED] - means[SPEED]) > 1e-5:
        sums.gusted = True
    heard = min(sums.heard + 1, MOST_SAMPLES)
    sums.heard, sums.signal = heard, row.signal
    for place in range(len(means)):
        at = AVERAGED[place]
        if heard == 1:
            means[place] = math.nan
        if _LOWS[at] <= row.values[at] <= _HIGHS[at]:
            _blend(means, place, row.values[at], 1 / heard)
    if not math.isnan(direction_deg):
        east, north = math.sin(math.radians(direction_deg)), math.cos(math.radians(direction_deg))
        sums.swayed |= _differs(sums, east, north)
        weight = 1.0 if is_typical else _SLIGHT
        sums.east += weight * east
        sums.north += weight * north


@compiled
def _blend(means: Array, place: int, value: float, share: float) -> None:
    mean = means[place]
    if math.isnan(mean):
        means[place] = value
    elif not math.isnan(value):
        change = angles.difference(value, mean) if _ARE_ANGLES[AVERAGED[place]] else value - mean
        means[place] = mean + change * share


@compiled
def _differs(sums: Sums, east: float, north: float) -> bool:
    along = east * sums.east + north * sums.north
    return bool(abs(east * sums.north - north * sums.east) > _STILL * along)


@compiled
def count_sample(
    sums: Sums, part: int, is_working: bool, step_deg: float, spikes: float, spike_deg: float
) -> None:
    sums.parts |= part
    if sums.samples < MOST_SAMPLES:
        sums.samples += 1
        sums.working += is_working
    if not math.isnan(step_deg):
        sums.step = round(step_deg / _STEP_DEG)
    if spikes:
        sums.spikes = min(sums.spikes + round(spikes * _SPIKE_PARTS), MOST_SAMPLES)
        sums.spike_deg = round(spike_deg)


@compiled
def add_cells(
    tables: Tables, turbines: Array, times_us: Array, cells: Rows[Sums], cell_means: Array
) -> None:
    """Add sums that were made apart. A turbine of -1 has retired."""
    columns = tables.columns
    for at in range(len(cells)):
        if turbines[at] < 0:
            continue
        slot, cell = slot_of(times_us[at]), cells[at]
        column, index = columns[slot % len(columns)], turbines[at]
        sums, means = (
            tables.sums[index, slot % len(columns)],
            tables.means[index, slot % len(columns)],
        )
        # Unusable samples may have been here before, and they have little to add.
        if sums.heard and not cell.samples:
            continue
        column.newest_us = max(column.newest_us if column.slot == slot else NEVER_US, times_us[at])
        column.slot, heard = slot, sums.heard + cell.heard
        if sums.heard:
            sums.gusted |= abs(cell_means[at, SPEED] - means[SPEED]) > 1e-5
            sums.swayed |= _differs(sums, np.float64(cell.east), np.float64(cell.north))
        for place in range(cell_means.shape[1]):
            _blend(means, place, np.float64(cell_means[at, place]), cell.heard / heard)
        sums.heard, sums.signal = min(heard, MOST_SAMPLES), cell.signal
        sums.parts |= cell.parts
        sums.east += cell.east
        sums.north += cell.north
        sums.samples = min(sums.samples + cell.samples, MOST_SAMPLES)
        sums.working = min(sums.working + cell.working, MOST_SAMPLES)
        sums.unscored = min(sums.unscored + cell.unscored, MOST_SAMPLES)
        sums.spikes = min(sums.spikes + cell.spikes, MOST_SAMPLES)
        sums.spike_deg, sums.step = cell.spike_deg or sums.spike_deg, cell.step or sums.step
        sums.swayed |= cell.swayed
        sums.gusted |= cell.gusted
        sums.out_of_step |= cell.out_of_step


def cut_block(
    tables: Tables, numbers: Array, links: Grid[LinkAtClose], last_slot: int, last: Rows[Slot]
) -> Block:
    """These slots, for a judge that has seen `last`. One row of links may stand for all."""
    block = Block(Moment.table(len(numbers)), Slot.table(len(numbers), len(last)))
    block.moments["slot"] = numbers
    inputs = cast(Array, block.slots).view(_INPUTS_OF_SLOT)
    _fill(tables, links, last_slot, last, block.moments, block.slots, inputs)
    return block


@compiled
def _fill(
    tables: Tables,
    links: Grid[LinkAtClose],
    last_slot: int,
    last: Rows[Slot],
    moments: Rows[Moment],
    slots: Grid[Slot],
    inputs: Array,
) -> None:
    columns, all_sums, means = tables.columns, tables.sums, tables.means
    for row in range(len(moments)):
        moment = moments[row]
        column = moment.slot % len(columns)
        moment.now_us = columns[column].newest_us
        moment.passed_us = (moment.slot - last_slot) * SLOT_US if last_slot else SLOT_US
        last_slot = moment.slot
        for index in range(len(last)):
            slot, sums = slots[row, index], all_sums[index, column]
            before = slots[row - 1, index] if row else last[index]
            link = links[min(row, len(links) - 1), index]
            slot.signal, slot.joined = before.signal, before.joined or sums.heard > 0
            if slot.joined:
                slot.period_us, slot.astray = link.period_us, link.astray
                slot.awaited = 0 < moment.now_us - link.latest_us <= link.rhythm_us
                slot.inner_resolution_deg = link.resolution_deg
            if not sums.heard:
                continue
            slot.heard, slot.samples, slot.signal = sums.heard, sums.samples, sums.signal
            slot.working = 2 * sums.working > sums.samples
            slot.swayed, slot.gusted = sums.swayed, sums.gusted
            slot.inner_step_deg = sums.step * _STEP_DEG
            slot.inner_spikes, slot.inner_spike_deg = sums.spikes / _SPIKE_PARTS, sums.spike_deg
            for place in range(means.shape[2]):
                inputs[row, index]["values"][AVERAGED[place]] = means[index, column, place]
            if sums.east or sums.north:
                mean_deg = math.degrees(math.atan2(np.float64(sums.east), np.float64(sums.north)))
                # Rounded, so that a reading comes out of the sums as it went in.
                slot.direction_deg = math.floor(mean_deg * 1e3 + 0.5) % 360_000 / 1e3
            if sums.parts:
                last_part = math.frexp(np.float64(sums.parts))[1] - 1
                sent_us = moment.slot * SLOT_US - SLOT_US // 2 + last_part * _PART_US
                slot.sent_us = sent_us - sent_us % SECOND_US

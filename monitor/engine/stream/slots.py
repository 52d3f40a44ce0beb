"""The table of slots. Samples are summed into it in any order, and the judge reads it in order."""

import math
from collections.abc import Callable, Sequence

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.inputs import EXTRAS, Input
from monitor.engine.limits import STILL_DEG
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Record
from monitor.engine.stream.records import AVERAGED
from monitor.engine.times import SLOT_US

_PARTS = 32
_PART_US = SLOT_US // _PARTS
_MOST = 2**16 - 1
_STILL = math.tan(math.radians(STILL_DEG))
# A sample that is thrown, calm or stopped counts in the direction only where there are no others.
_SLIGHT = 2.0**-14
_STEP_DEG = 1.5
_SPIKE_PARTS = 16


@compiled
def _blend(mean: float, value: float, count: int, low: float, high: float, circular: bool) -> float:
    if not low <= value <= high:
        return mean if count > 1 else math.nan
    if count == 1 or math.isnan(mean):
        return value
    return mean + (angles.difference(value, mean) if circular else value - mean) / count


_Step = Callable[[Record, Record, int], int]


def _for_each(inputs: Sequence[Input], make: Callable[[Input], _Step]) -> _Step:
    """One compiled function that sums a step over the inputs, which numba cannot loop over."""
    if len(inputs) == 1:
        return compiled(make(inputs[0]))
    first, rest = _for_each(inputs[::2], make), _for_each(inputs[1::2], make)
    return compiled(lambda to, source, heard: first(to, source, heard) + rest(to, source, heard))


def _averaging(one: Input) -> _Step:
    name, low, high, circular = one.field, float(one.low), float(one.high), one.quantity == "angle"

    def average(slot: Record, row: Record, heard: int) -> int:
        slot[name] = _blend(float(slot[name]), row[name], heard, low, high, circular)
        return 0

    return average


def _copying(one: Input) -> _Step:
    name = one.field

    def copy(turbine: Record, slot: Record, heard: int) -> int:
        turbine[name] = slot[name] if heard else math.nan
        return 0

    return copy


def _counting(one: Input) -> _Step:
    name = one.field
    return lambda row, _other, _heard: 0 if math.isnan(row[name]) else 1


count_extras = _for_each(EXTRAS, _counting)
_average_inputs, _average_extras = _for_each(AVERAGED, _averaging), _for_each(EXTRAS, _averaging)
_copy_inputs, _copy_extras = _for_each(AVERAGED, _copying), _for_each(EXTRAS, _copying)


@compiled
def open_cell(cells: Table, slots: Table, slot: int) -> int:
    """The column of this slot, emptied if it held an older one."""
    at = slot % len(cells)
    if cells[at].slot != slot:
        cells[at].slot, cells[at].newest_us = slot, slot * SLOT_US - SLOT_US // 2
        for index in range(len(slots)):
            slots[index, at].heard = slots[index, at].parts = 0
    return at


@compiled
def part_of(time_us: int) -> int:
    """The bit of `parts` that stands for this time."""
    return 1 << ((time_us + SLOT_US // 2) % SLOT_US // _PART_US)


@compiled
def add_row(slot: Record, row: Record, direction_deg: float, is_typical: bool) -> None:
    """Add whatever is valid in a row, usable or not."""
    if not slot.heard:
        slot.east = slot.north = 0.0
        slot.samples = slot.working = slot.unscored = slot.spikes = slot.step = 0
        slot.swayed = slot.gusted = False
    elif abs(row.speed_mps - slot.speed_mps) > 1e-5:
        slot.gusted = True
    slot.heard = min(slot.heard + 1, _MOST)
    slot.signal = row.signal
    _average_inputs(slot, row, int(slot.heard))
    if not math.isnan(direction_deg):
        east, north = math.sin(math.radians(direction_deg)), math.cos(math.radians(direction_deg))
        along = east * slot.east + north * slot.north
        slot.swayed |= abs(east * slot.north - north * slot.east) > _STILL * along
        weight = 1.0 if is_typical else _SLIGHT
        slot.east += weight * east
        slot.north += weight * north


@compiled
def add_extras(extras: Table, index: int, at: int, row: Record, heard: int) -> None:
    """Add the other inputs of a row that its slot has just heard."""
    if extras.size:
        _average_extras(extras[index, at], row, heard)


@compiled
def count_sample(
    slot: Record, time_us: int, is_working: bool, step_deg: float, spikes: float, spike_deg: float
) -> None:
    slot.parts |= part_of(time_us)
    if slot.samples < _MOST:
        slot.samples += 1
        slot.working += is_working
    if not math.isnan(step_deg):
        slot.step = round(step_deg / _STEP_DEG)
    if spikes:
        slot.spikes = min(slot.spikes + round(spikes * _SPIKE_PARTS), _MOST)
        slot.spike_deg = round(spike_deg)


@compiled
def load(
    stream: Record,
    clocks: Table,
    series: Table,
    cells: Table,
    slots: Table,
    extras: Table,
    site: Record,
    turbines: Table,
    number: int,
) -> None:
    """Put a slot before a judge, whose records are `site` and `turbines`."""
    at = number % len(cells)
    site.passed_us = (number - site.slot) * SLOT_US if site.closed else SLOT_US
    site.slot, site.now_us = number, cells[at].newest_us
    site.reporting = site.period_us = comparable = 0
    site.leader = len(turbines)
    for index in range(len(turbines)):
        turbine, slot, clock = turbines[index], slots[index, at], clocks[index]
        _copy_inputs(turbine, slot, int(slot.heard))
        if extras.size:
            _copy_extras(turbine, extras[index, at], int(slot.heard))
        turbine.heard, turbine.samples = slot.heard, slot.samples if slot.heard else 0
        turbine.direction_deg, turbine.inner_spikes = math.nan, 0.0
        turbine.operating = turbine.doubted = turbine.swayed = turbine.gusted = False
        if slot.heard:
            _load_turbine(turbine, slot, site)
            turbine.inner_resolution_deg = series[index].resolution_deg
        if turbine.joined or slot.heard:
            turbine.period_us, turbine.astray = clock.period_us, clock.astray > 0
            behind_us = site.now_us - clock.latest_us
            turbine.awaited = 0 < behind_us <= max(clock.rhythm_us, stream.rhythm_us)
            if clock.period_us and (clock.period_us < site.period_us or not site.period_us):
                site.period_us = clock.period_us
            site.reporting += turbine.samples > 0
            site.leader = min(site.leader, index)
            comparable += turbine.signal < Signal.VANE.value
    for index in range(len(turbines)):
        turbine = turbines[index]
        if turbine.heard and not turbine.joined:
            turbine.joined, turbine.learned_signal = True, turbine.signal
            turbine.sent_us = turbine.sent_us or site.now_us
            turbine.alone = turbine.signal >= Signal.VANE.value or comparable <= MIN_NEIGHBOURS


@compiled
def _load_turbine(turbine: Record, slot: Record, site: Record) -> None:
    turbine.signal, turbine.heard_us = slot.signal, site.now_us
    turbine.has_power = not math.isnan(slot.power_kw)
    turbine.operating = 2 * slot.working > slot.samples
    turbine.swayed, turbine.gusted = slot.swayed, slot.gusted
    if slot.east or slot.north:
        mean_deg = math.degrees(math.atan2(float(slot.east), float(slot.north)))
        # Rounded, so that a reading comes out of the sums as it went in.
        turbine.direction_deg = angles.wrap(math.floor(mean_deg * 1e3 + 0.5) / 1e3)
    turbine.inner_step_deg = slot.step * _STEP_DEG
    turbine.inner_spikes, turbine.inner_spike_deg = slot.spikes / _SPIKE_PARTS, slot.spike_deg
    if slot.parts:
        last_part = math.frexp(float(slot.parts))[1] - 1
        turbine.sent_us = site.slot * SLOT_US - SLOT_US // 2 + last_part * _PART_US
        turbine.sent_us -= turbine.sent_us % 1_000_000

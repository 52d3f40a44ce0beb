"""Which samples a site accepts, and where it puts them."""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine import throws
from monitor.engine.inputs import INPUTS
from monitor.engine.limits import MAX_NACELLE_DEG, MAX_SPEED_MPS
from monitor.engine.results import Judgement
from monitor.engine.samples import Refusal, Signal
from monitor.engine.state.fields import Record
from monitor.engine.stream import arrivals, slots
from monitor.engine.stream.records import RING_SAMPLES
from monitor.engine.times import HOUR_US

# In place of a rank in the ring.
TOO_OLD, SEEN = -1, -2
_LEAST_POWER_KW = next(float(one.low) for one in INPUTS if one.field == "power_kw")


@compiled
def valid_angle_deg(row: Record) -> float:
    """The row's main angle in [0, 360), or NaN if it is out of its signal's range."""
    # The margin lets rounding errors through, such as those of a conversion from radians.
    low_deg, high_deg = -0.001, 360.001
    if row.signal == Signal.NACELLE.value:
        low_deg, high_deg = -MAX_NACELLE_DEG, MAX_NACELLE_DEG
    elif row.signal == Signal.VANE.value:
        low_deg = -high_deg
    return angles.wrap(row.direction_deg) if low_deg <= row.direction_deg <= high_deg else math.nan


@compiled
def check_values(site: Record, row: Record) -> int:
    """Why this row is unusable whoever sent it, or 0."""
    speed_mps, angle_deg = row.speed_mps, row.direction_deg
    if math.isinf(speed_mps) or math.isinf(angle_deg):
        return Refusal.NOT_FINITE.value
    if math.isnan(speed_mps):
        return Refusal.MISSING_VALUE.value
    if not 0.0 <= speed_mps <= MAX_SPEED_MPS:
        return Refusal.OUT_OF_RANGE.value
    if math.isnan(angle_deg):
        calm = speed_mps < site.calm_below_mps or speed_mps == 0.0
        return 0 if calm or row.signal == Signal.NONE.value else Refusal.MISSING_VALUE.value
    return Refusal.OUT_OF_RANGE.value if math.isnan(valid_angle_deg(row)) else 0


@compiled
def place(site: Record, turbine: Record, slot: Record, row: Record) -> int:
    """Note a usable row's time. Returns its rank in the ring, or TOO_OLD for that, or SEEN."""
    time_us, expired_us = row.time_us, site.time_us - site.max_late_us
    if time_us <= turbine.forgotten_us:
        in_gap = arrivals.fill_gap(turbine, time_us, expired_us)
        is_new = in_gap or not row.timed or not slot.parts & slots.part_of(time_us)
        return TOO_OLD if is_new else SEEN
    rank = arrivals.count_until(turbine, time_us)
    if row.timed and rank and turbine.ring_time_us[arrivals.cell(turbine, rank - 1)] == time_us:
        return SEEN
    if rank == 0 and turbine.ring_count == RING_SAMPLES:
        arrivals.forget_until(turbine, time_us, expired_us)
        return TOO_OLD
    return rank


@compiled
def judgement_of(site: Record, judged: Record, row: Record) -> int:
    """Whether the wind blows and the turbine runs. `judged` is the judge's record of it."""
    slow = row.speed_mps < site.calm_below_mps
    stopped = _LEAST_POWER_KW < row.power_kw <= 0.0
    if row.signal == Signal.NONE.value:
        return (Judgement.CALM if slow else Judgement.NO_REFERENCE).value
    if math.isnan(row.direction_deg) or (slow and not (judged.speed_doubted and judged.operating)):
        return Judgement.CALM.value
    if stopped and not (judged.power_doubted and judged.operating):
        return Judgement.STOPPED.value
    return Judgement.JUDGED.value


@compiled
def add_sample(site: Record, turbine: Record, slot: Record, row: Record, step_us: int) -> float:
    """Add a usable row to its slot. Returns its jump from the last direction that was kept."""
    direction_deg = valid_angle_deg(row)
    is_working = row.speed_mps >= site.calm_below_mps and not _LEAST_POWER_KW < row.power_kw <= 0.0
    is_working &= row.signal == Signal.NONE.value or not math.isnan(direction_deg)
    step_deg = angles.difference(direction_deg, turbine.arrived_deg)
    throws.note_step(turbine, step_deg)
    if not abs(step_us) <= HOUR_US or math.isnan(step_deg):
        step_deg = math.nan
        throws.restart(turbine, math.nan)
    turbine.arrived_deg = direction_deg
    jump_deg = angles.difference(direction_deg, turbine.kept_deg)
    is_typical = is_working and not throws.is_thrown(turbine, jump_deg)
    spikes, spike_deg = throws.follow(turbine, direction_deg, 180.0 * is_working)
    slots.add_row(slot, row, direction_deg, is_typical)
    slots.count_sample(slot, row.time_us, is_working, step_deg, spikes, spike_deg)
    return jump_deg

"""Which samples a site accepts."""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.limits import FUTURE_TOLERANCE_US, MAX_NACELLE_DEG, MAX_SPEED_MPS
from monitor.engine.results import Judgement
from monitor.engine.samples import Refusal, Signal, Table
from monitor.engine.stream import clock as clocks_of
from monitor.engine.stream import ring
from monitor.engine.stream.layout import MAX_HELD_SAMPLES, RING_SAMPLES, SLOT_US, Record
from monitor.engine.stream.scoring import score_sample

# A stopped turbine draws tens of kW. Far less than that is a sentinel.
_LEAST_POWER_KW = -900.0


@compiled
def check_values(site: Record, row: Record, now_us: int) -> int:
    """Why this row is unusable whoever sent it, or 0."""
    speed_mps, angle_deg = row.speed_mps, row.direction_deg
    if row.time_us > now_us + FUTURE_TOLERANCE_US:
        return Refusal.FUTURE.value
    if math.isinf(speed_mps) or math.isinf(angle_deg):
        return Refusal.NOT_FINITE.value
    if math.isnan(speed_mps):
        return Refusal.MISSING_VALUE.value
    if not 0.0 <= speed_mps <= MAX_SPEED_MPS:
        return Refusal.OUT_OF_RANGE.value
    if math.isnan(angle_deg):
        calm = speed_mps < site.calm_below_mps or speed_mps == 0.0
        return 0 if calm else Refusal.MISSING_VALUE.value
    # The margin lets rounding errors through, such as those of a conversion from radians.
    low_deg, high_deg = -0.001, 360.001
    if row.signal == Signal.NACELLE.value:
        low_deg, high_deg = -MAX_NACELLE_DEG, MAX_NACELLE_DEG
    elif row.signal == Signal.VANE.value:
        low_deg = -high_deg
    return 0 if low_deg <= angle_deg <= high_deg else Refusal.OUT_OF_RANGE.value


@compiled
def note_unusable(site: Record, clocks: Table, index: int, row: Record) -> None:
    """An unusable sample still shows that time passes."""
    before_us = site.time_us
    clocks_of.note_arrival(site, clocks, index, row.time_us, row.batch_us)
    site.unusable_us += min(site.time_us - before_us, max(clocks[index].period_us, SLOT_US))
    if not site.silent and site.unusable_us > clocks_of.site_silent_after_us(site, clocks):
        site.wants_review = True


@compiled
def admit(
    site: Record,
    clocks: Table,
    turbines: Table,
    index: int,
    row: Record,
    cutoffs: tuple[Floats, Floats],
    scores: Table,
) -> int:
    """Take in a row with usable values. Returns why it was refused, or 0."""
    clock, turbine, time_us = clocks[index], turbines[index], row.time_us
    rank = ring.count_until(turbine, time_us)
    if row.timed and rank and turbine.ring_time_us[ring.cell(turbine, rank - 1)] == time_us:
        return Refusal.DUPLICATE.value
    # Before the ring's start, a new sample cannot be told from a duplicate.
    forgotten = rank == 0 and turbine.ring_count == RING_SAMPLES
    overdue_us = min(clock.latest_us, site.time_us) - time_us
    if forgotten or (row.timed and overdue_us > site.max_wait_us + row.batch_us):
        return Refusal.LATE.value

    clocks_of.note_arrival(site, clocks, index, time_us, row.batch_us)
    far_us = site.time_us + SLOT_US
    newest_us = turbine.ring_time_us[ring.cell(turbine, turbine.ring_count - 1)]
    if clock.held == MAX_HELD_SAMPLES and newest_us > far_us:
        # What a wrong clock has sent must not keep out the samples with right times.
        if time_us > far_us:
            return Refusal.FUTURE.value
        turbine.ring_count -= 1
        ring.set_held(site, clock, turbine, clock.held - 1)

    judgement = Judgement.JUDGED.value
    if row.speed_mps < site.calm_below_mps or math.isnan(row.direction_deg):
        judgement = Judgement.CALM.value
    elif _LEAST_POWER_KW < row.power_kw <= 0.0:
        judgement = Judgement.STOPPED.value
    among_scored = rank < turbine.ring_count - clock.held
    at = ring.insert(
        turbine, rank, time_us, angles.wrap(row.direction_deg), row.speed_mps, judgement
    )
    turbine.signal, turbine.has_power = row.signal, row.power_kw > _LEAST_POWER_KW
    turbine.samples += 1
    site.accepted += 1
    site.unusable_us = 0
    site.wants_review = site.silent

    if not among_scored:
        ring.set_held(site, clock, turbine, clock.held + 1)
        if clock.held <= MAX_HELD_SAMPLES:
            return 0
        if clock.first_held_us <= site.time_us:
            site.forced_us = max(site.forced_us, clock.first_held_us)
            return 0
        at = ring.cell(turbine, turbine.ring_count - clock.held)
        ring.set_held(site, clock, turbine, clock.held - 1)
    score_sample(site, clock, turbines, index, at, cutoffs, scores)
    return 0

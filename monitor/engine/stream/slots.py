"""Closes a slot: sums up each turbine's ten minutes and compares them with the neighbours'."""

import math

from monitor.circular.core import angles, kernel_fit, kernel_residual, von_mises, window
from monitor.circular.core.jit import compiled
from monitor.engine.samples import Table
from monitor.engine.stream import baseline, motion, reference, screen
from monitor.engine.stream.clock import site_silent_after_us
from monitor.engine.stream.layout import (
    HISTORY_SLOTS,
    HOUR_SLOTS,
    NO_STEP,
    OFFSET_SLOTS,
    SLOT_US,
    TREND_HOURS,
    Record,
)

LOW_WIND_MPS, HIGH_WIND_MPS = 4.5, 8.0
# After this long without a reference, a turbine is scored as a lone sensor.
_LONELY_SLOTS = 6 * HOUR_SLOTS
# The kernel fit is a mean, so what it sees is bounded.
_FIT_LIMIT_DEG = 30.0


@compiled
def close_slot(site: Record, clocks: Table, turbines: Table) -> None:
    at = site.closed % HISTORY_SLOTS
    previous = site.closed_slots[(site.closed - 1) % HISTORY_SLOTS]
    passed_us = (site.open_slot - previous) * SLOT_US if site.closed else SLOT_US
    site.closed_slots[at] = site.open_slot
    site.closed += 1
    if passed_us > SLOT_US and passed_us - SLOT_US > site_silent_after_us(site, clocks):
        site.gap_us, site.wants_review = passed_us, True

    for index in range(len(turbines)):
        _sum_up(turbines[index], at)
    for index in range(len(turbines)):
        turbine, clock = turbines[index], clocks[index]
        # Time in which the whole site was away is not held against a turbine.
        quiet_us = turbine.quiet_us + min(passed_us, max(clock.period_us, SLOT_US))
        turbine.quiet_us = 0 if turbine.quiet_us < 0 else quiet_us
        operating = not math.isnan(turbine.history_speed_mps[at])
        compared = operating and _compare(site, turbines, index, at)
        turbine.review = screen.reasons(site, clock, turbine, operating, compared)
        site.wants_review |= turbine.review != 0
    site.slot_used = False


@compiled
def _sum_up(turbine: Record, at: int) -> None:
    operating = 2 * turbine.slot_operating > turbine.slot_samples
    if turbine.slot_samples:
        motion.close_slot(turbine, operating)
    direction_deg = shift_deg = speed_mps = math.nan
    if operating:
        speed_mps = turbine.slot_speed_sum_mps / turbine.slot_operating
        vector = turbine.slot_vector
        # Thrown samples count only where they are the majority.
        first = 2 * (math.hypot(vector[2], vector[3]) > math.hypot(vector[0], vector[1]))
        mean_deg = math.degrees(math.atan2(vector[first], vector[first + 1]))
        mean_deg += motion.dither_deg(turbine, speed_mps)
        if not motion.may_be_stuck(turbine):
            direction_deg = baseline.remove(turbine, mean_deg)
        if reference.is_fit(turbine, speed_mps):
            shift_deg = turbine.shift_deg
    turbine.history_direction_deg[at] = direction_deg
    turbine.history_shift_deg[at] = shift_deg
    turbine.history_speed_mps[at] = speed_mps
    turbine.history_residual_deg[at] = math.nan
    step_deg = abs(turbine.slot_step_deg)
    turbine.history_step_deg[at] = NO_STEP if math.isnan(step_deg) else round(step_deg)

    turbine.slot_samples = turbine.slot_operating = 0
    turbine.slot_speed_sum_mps = turbine.slot_spikes = 0.0
    turbine.slot_step_deg = math.nan
    turbine.slot_moved = turbine.slot_speed_changed = False
    for part in range(4):
        turbine.slot_vector[part] = 0.0


@compiled
def _compare(site: Record, turbines: Table, index: int, at: int) -> bool:
    """Take the residual of an operating slot. False if there is none."""
    turbine = turbines[index]
    own_deg = turbine.history_direction_deg[at] - turbine.shift_deg
    reference_deg, votes = reference.in_slot_deg(site, turbines, index, at, own_deg)
    agreed = votes >= reference.MIN_NEIGHBOURS
    turbine.lonely_slots = 0 if agreed else turbine.lonely_slots + 1
    if agreed or turbine.lonely_slots >= _LONELY_SLOTS:
        _set_alone(site, turbine, not agreed)
    if agreed:
        motion.compare_stillness(turbine, own_deg, reference_deg)
    if math.isnan(reference_deg + own_deg):
        return False

    residual_deg = angles.difference(own_deg, reference_deg)
    speed_mps = float(turbine.history_speed_mps[at])
    turbine.history_residual_deg[at] = angles.difference(residual_deg + turbine.shift_deg, 0.0)
    turbine.compared_slots += 1
    fit = turbine.speed_fit[:]
    kernel_fit.learn(fit, speed_mps, min(max(residual_deg, -_FIT_LIMIT_DEG), _FIT_LIMIT_DEG))
    if reference.reads_true(turbine, speed_mps):
        _push(turbine, 0, turbine.window_0[:], residual_deg, 1)
        _push(turbine, 1, turbine.window_1[:], residual_deg, 1)
        if agreed and not turbine.erratic:
            baseline.learn(turbine, residual_deg, reference_deg)

    hour_deg = turbine.medians_deg[0]
    if turbine.compared_slots % HOUR_SLOTS == 0 and not math.isnan(hour_deg):
        low_deg = kernel_fit.predict(fit, LOW_WIND_MPS)
        high_deg = kernel_fit.predict(fit, HIGH_WIND_MPS)
        turbine.speed_contrast_deg = angles.difference(low_deg, high_deg)
        if reference.reads_true(turbine, speed_mps):
            _push(turbine, 2, turbine.window_2[:], hour_deg, HOUR_SLOTS)
            _push(turbine, 3, turbine.window_3[:], hour_deg, HOUR_SLOTS)
            hour = turbine.trend_count % TREND_HOURS
            turbine.trend_slot[hour] = site.open_slot
            turbine.trend_deg[hour] = angles.difference(hour_deg + turbine.shift_deg, 0.0)
            turbine.trend_count += 1
    return True


@compiled
def _push(turbine: Record, scale: int, values: Table, value_deg: float, slots: int) -> None:
    window.push(values, value_deg, 0)
    if 3 * slots * window.count(values) >= 2 * OFFSET_SLOTS[scale]:
        turbine.medians_deg[scale] = angles.difference(window.median_deg(values), 0.0)


@compiled
def _set_alone(site: Record, turbine: Record, alone: bool) -> None:
    if turbine.alone != alone and not site.published:
        von_mises.clear(turbine.von_mises[:], False)
        kernel_residual.clear(turbine.kernel_residual[:], False)
    turbine.alone = alone

"""How a turbine's own signal moves: its resolution, stillness, steps and spikes.

None of this needs a neighbour, and a change of offset does not disturb it.
"""

import math

from monitor.circular.core import angles, window
from monitor.circular.core.jit import compiled
from monitor.engine.samples import Signal
from monitor.engine.stream.layout import DAY_SLOTS, SLOT_US, SPIKE_SLOTS, STEP_SLOTS, Record

# Within this of where it stopped, a signal is still.
STILL_DEG = 0.5
# A sensor with larger steps than this rests on one value in healthy wind too.
FINE_DEG = 1.5
SPIKE_DEG = 45.0
_MAX_RESOLUTION_DEG = 45.0
_YAW_STEP_DEG = 10.0
_MAX_SPIKE_RUN = 3
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@compiled
def resolution_deg(turbine: Record) -> float:
    """The size of one step of the signal. Until it has moved, the coarsest is assumed."""
    step_deg = turbine.resolution_deg or _MAX_RESOLUTION_DEG
    return float(
        max(step_deg, _YAW_STEP_DEG) if turbine.signal == Signal.NACELLE.value else step_deg
    )


@compiled
def dither_deg(turbine: Record, speed_mps: float) -> float:
    """Spreads a coarse reading over its step, or medians could only move by whole steps.

    The speed's last digits make it differ between turbines, with no random source.
    """
    if turbine.resolution_deg <= FINE_DEG:
        return 0.0
    share = (turbine.operating_slots + 1000.0 * speed_mps) * _GOLDEN_RATIO % 1.0
    return float((share - 0.5) * turbine.resolution_deg / turbine.slot_operating)


@compiled
def may_be_stuck(turbine: Record) -> bool:
    return bool(turbine.stuck or (turbine.still_slots >= 3 and resolution_deg(turbine) <= FINE_DEG))


@compiled
def follow(turbine: Record, time_us: int, direction_deg: float, speed_mps: float) -> None:
    """Note how a sample differs from the one before."""
    turbine.slot_speed_changed |= speed_mps != turbine.last_speed_mps
    if math.isnan(direction_deg):
        return
    step_deg = abs(angles.difference(direction_deg, turbine.last_direction_deg))
    if step_deg > 0.005:
        # The estimate creeps up, so that one odd value does not hold it down for ever.
        known_deg = turbine.resolution_deg * 1.002 or _MAX_RESOLUTION_DEG
        turbine.resolution_deg = min(step_deg, known_deg, _MAX_RESOLUTION_DEG)
    if not angles.distance(direction_deg, turbine.still_at_deg) <= STILL_DEG:
        turbine.still_at_deg, turbine.still_since_us = direction_deg, time_us
        turbine.slot_moved = True
    if time_us - turbine.last_us > 6 * SLOT_US or math.isnan(turbine.last_direction_deg):
        _keep(turbine, math.nan)
    else:
        turbine.slot_step_deg = angles.difference(direction_deg, turbine.last_direction_deg)


@compiled
def is_thrown(turbine: Record, direction_deg: float) -> bool:
    """Whether a sample is far from the last one that was not."""
    limit_deg = max(SPIKE_DEG, 2.2 * resolution_deg(turbine))
    return angles.distance(direction_deg, turbine.kept_deg) > limit_deg


@compiled
def count_spikes(turbine: Record, direction_deg: float, outlying_deg: float) -> None:
    """A spike is an outlier that is thrown far, after which the signal comes back.

    `outlying_deg` is how far out the detectors put the sample, or 0 if they did not flag it.
    """
    jump_deg = angles.distance(direction_deg, turbine.kept_deg)
    thrown = is_thrown(turbine, direction_deg)
    if thrown and turbine.thrown_run < _MAX_SPIKE_RUN:
        turbine.thrown_run += 1
        if outlying_deg > SPIKE_DEG / 2:
            # One burst alone must not make an incident.
            turbine.thrown_weight += 0.5 if turbine.thrown_weight else 1.0
            turbine.thrown_deg = max(turbine.thrown_deg, min(jump_deg, outlying_deg))
        return

    if not math.isnan(jump_deg):
        turbine.restless_deg += 0.2 * (min(jump_deg, SPIKE_DEG) - turbine.restless_deg)
    if not thrown and jump_deg < turbine.thrown_deg / 2:
        earlier = turbine.spike_score + turbine.slot_spikes
        if earlier == 0:
            turbine.spikes_since_us = turbine.last_us
        turbine.slot_spikes += turbine.thrown_weight * conviction(turbine, turbine.thrown_deg)
        turbine.spike_deg += (turbine.thrown_deg - turbine.spike_deg) / min(earlier + 1, 20)
    _keep(turbine, direction_deg)


@compiled
def conviction(turbine: Record, jump_deg: float) -> float:
    """In restless air a jump says little: 0 at three times the steps around it, 1 at seven."""
    return float(min(max((jump_deg / turbine.restless_deg - 3.0) / 4.0, 0.0), 1.0))


@compiled
def _keep(turbine: Record, direction_deg: float) -> None:
    turbine.kept_deg, turbine.thrown_run = direction_deg, 0
    turbine.thrown_weight = turbine.thrown_deg = 0.0


@compiled
def close_slot(turbine: Record, operating: bool) -> None:
    if turbine.slot_moved:
        if not turbine.stuck:
            longest = max(turbine.longest_still_slots, turbine.still_slots)
            turbine.longest_still_slots = longest * (1 - 1 / (60 * DAY_SLOTS))
        turbine.still_slots = turbine.contradicted_slots = 0
        turbine.still_reference_deg = math.nan
    else:
        turbine.still_slots += operating
    # A still anemometer in calm air is healthy.
    if turbine.slot_moved or turbine.slot_speed_changed or turbine.last_speed_mps < 1.0:
        turbine.frozen_slots = 0
    else:
        turbine.frozen_slots += 1
    if not operating:
        return

    turbine.operating_slots += 1
    if may_be_stuck(turbine):
        return
    at = turbine.operating_slots % SPIKE_SLOTS
    turbine.spike_shares[at] = turbine.slot_spikes / turbine.slot_samples
    turbine.spike_score = 0.0
    for slot in range(SPIKE_SLOTS):
        turbine.spike_score += turbine.spike_shares[slot]

    # One step stands for the slot, so the window spans the same hours at any rate.
    steps = turbine.steps[:]
    window.push(steps, turbine.slot_step_deg, 0)
    if window.count(steps) >= STEP_SLOTS // 2:
        turbine.step_cmad_deg = window.summary(steps)[1]
        if not turbine.noisy and not math.isnan(turbine.step_cmad_deg):
            usual_deg = turbine.usual_step_cmad_deg
            change_deg = min(turbine.step_cmad_deg, 3 * usual_deg + 3) - usual_deg
            slots = min(turbine.operating_slots / 4, 7 * DAY_SLOTS)
            turbine.usual_step_cmad_deg += change_deg / slots


@compiled
def compare_stillness(turbine: Record, own_deg: float, reference_deg: float) -> None:
    """Count the slots in which the wind has turned well away from a signal that has not moved."""
    if turbine.still_slots and math.isnan(turbine.still_reference_deg):
        turbine.still_reference_deg = reference_deg
    turn_deg = angles.distance(reference_deg, turbine.still_reference_deg)
    # A turn towards the signal does not count. A fine one at rest has no `own_deg`.
    limit_deg = 10.0 + 2.0 * resolution_deg(turbine)
    near = angles.distance(own_deg, reference_deg) <= limit_deg
    turbine.contradicted_slots += turn_deg > limit_deg and not near

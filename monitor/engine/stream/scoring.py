"""Scores one sample with both detectors, and adds it to the open slot."""

import math

from monitor.circular.core import angles, kernel_residual, von_mises
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.results import Judgement
from monitor.engine.samples import Table
from monitor.engine.stream import baseline, motion, reference
from monitor.engine.stream.clock import lead_us, slot_of
from monitor.engine.stream.layout import Record


@compiled
def score_sample(
    site: Record,
    clock: Record,
    turbines: Table,
    index: int,
    at: int,
    cutoffs: tuple[Floats, Floats],
    scores: Table,
) -> None:
    """Score the sample in cell `at` of a turbine's ring, and append its row if that is wanted."""
    turbine, score = turbines[index], scores[site.scored]
    time_us = turbine.ring_time_us[at]
    direction_deg = float(turbine.ring_direction_deg[at])
    speed_mps = float(turbine.ring_speed_mps[at])
    score.turbine, score.time_us = turbine.label, time_us
    score.direction_deg, score.speed_mps = direction_deg, speed_mps
    score.judgement = turbine.ring_judgement[at]
    score.residual_deg = score.von_mises_distance_deg = score.von_mises_cutoff_deg = math.nan
    score.kernel_distance_deg = score.kernel_cutoff_deg = math.nan
    score.von_mises_flag = score.kernel_flag = False
    operating = score.judgement == Judgement.JUDGED.value

    if abs(slot_of(time_us) - site.open_slot) > 1:
        turbine.last_judgement = Judgement.OUT_OF_STEP.value
        if operating:
            score.judgement = Judgement.OUT_OF_STEP.value
    else:
        turbine.quiet_us = -1  # Heard in this slot.
        motion.follow(turbine, time_us, direction_deg, speed_mps)
        thrown = motion.is_thrown(turbine, direction_deg)
        turbine.median_deg = turbine.expected_deg = turbine.cmad_deg = math.nan
        if operating:
            _judge(site, turbines, index, time_us + lead_us(clock), thrown, cutoffs, score)
            _add_to_slot(turbine, direction_deg, speed_mps, thrown)
        flagged = score.von_mises_flag or score.kernel_flag
        outlying_deg = 0.0
        if operating and (site.published or score.judgement != Judgement.JUDGED.value):
            # With no verdict against the neighbours, a jump must speak for itself.
            outlying_deg = 180.0
        elif flagged:
            distance_deg = score.von_mises_distance_deg
            outlying_deg = score.kernel_distance_deg if math.isnan(distance_deg) else distance_deg
        motion.count_spikes(turbine, direction_deg, outlying_deg)

        turbine.slot_samples += 1
        site.slot_used = True
        site.newest_used_us = max(site.newest_used_us, time_us)
        turbine.last_direction_deg = direction_deg
        turbine.last_speed_mps = speed_mps
        turbine.last_residual_deg = turbine.ring_residual_deg[at] = score.residual_deg
        turbine.von_mises_cutoff_deg = score.von_mises_cutoff_deg
        turbine.kernel_distance_deg = score.kernel_distance_deg
        turbine.kernel_cutoff_deg = score.kernel_cutoff_deg
        turbine.last_us = max(turbine.last_us, time_us)
        turbine.ring_flagged[at] = flagged
        turbine.last_judgement = score.judgement
    site.scored += site.all_scores or score.von_mises_flag or score.kernel_flag


@compiled
def _judge(
    site: Record,
    turbines: Table,
    index: int,
    until_us: int,
    thrown: bool,
    cutoffs: tuple[Floats, Floats],
    score: Record,
) -> None:
    turbine, direction_deg = turbines[index], score.direction_deg
    if turbine.alone:
        # A lone sensor's best guess at the weather is its own last sound reading.
        value_deg = angles.difference(direction_deg, turbine.kept_deg)
    elif turbine.aligned:
        own_deg = baseline.remove(turbine, direction_deg) - turbine.shift_deg
        reference_deg = reference.at_time_deg(site, turbines, index, until_us, own_deg)
        value_deg = angles.difference(own_deg, reference_deg)
        score.residual_deg = angles.difference(value_deg + turbine.shift_deg, 0.0)
    else:
        value_deg = math.nan
    if site.published:
        value_deg = direction_deg
    if math.isnan(value_deg):
        ready = turbine.alone or turbine.aligned
        score.judgement = (Judgement.NO_REFERENCE if ready else Judgement.WARMING_UP).value
        return

    floor_deg = motion.resolution_deg(turbine)
    window, kernel = turbine.von_mises[:], turbine.kernel_residual[:]
    von_mises.expire(window, score.time_us)
    distance_deg, cutoff_deg, median_deg, cmad_deg = von_mises.score(
        window, cutoffs[0], value_deg, floor_deg
    )
    _, kernel_deg, kernel_cutoff_deg = kernel_residual.score(
        kernel, cutoffs[1], score.speed_mps, value_deg, floor_deg
    )
    score.von_mises_distance_deg, score.von_mises_cutoff_deg = distance_deg, cutoff_deg
    score.kernel_distance_deg, score.kernel_cutoff_deg = kernel_deg, kernel_cutoff_deg
    score.von_mises_flag = distance_deg > cutoff_deg
    score.kernel_flag = kernel_deg > kernel_cutoff_deg
    turbine.von_mises_flags += score.von_mises_flag
    turbine.kernel_flags += score.kernel_flag
    if math.isnan(cutoff_deg) and math.isnan(kernel_cutoff_deg):
        score.judgement = Judgement.WARMING_UP.value
    else:
        turbine.judged += 1

    turbine.cmad_deg = cmad_deg
    turbine.expected_deg = angles.wrap(direction_deg - value_deg + median_deg)
    turbine.median_deg = (
        median_deg if site.published else angles.difference(median_deg + turbine.shift_deg, 0.0)
    )

    # A fault must not widen the cut-offs until it hides itself.
    gross = thrown and motion.conviction(turbine, distance_deg) >= 1
    sound = not (turbine.noisy or gross or motion.may_be_stuck(turbine))
    calibrate = site.published or sound
    von_mises.learn(window, value_deg, score.time_us, floor_deg, calibrate)
    if calibrate or not thrown:
        kernel_residual.learn(kernel, score.speed_mps, value_deg, calibrate)


@compiled
def _add_to_slot(turbine: Record, direction_deg: float, speed_mps: float, thrown: bool) -> None:
    turbine.slot_operating += 1
    turbine.slot_speed_sum_mps += speed_mps
    radians = math.radians(direction_deg)
    turbine.slot_vector[2 * thrown] += math.sin(radians)
    turbine.slot_vector[2 * thrown + 1] += math.cos(radians)

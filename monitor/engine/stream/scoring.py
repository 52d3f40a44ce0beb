"""Scores samples with both detectors.

A sample is scored against its neighbours' samples of the same moment. Those that came too early or
too late for that are scored together, as the mean of their slot, when the judge comes to it.
"""

import math

from monitor.circular.core import angles, kernel_residual, von_mises
from monitor.circular.core.jit import Floats, compiled
from monitor.engine import throws
from monitor.engine.neighbours import baseline, reference
from monitor.engine.results import Judgement
from monitor.engine.samples import Signal, Table
from monitor.engine.settings import DetectionSettings
from monitor.engine.state.fields import Record
from monitor.engine.stream import arrivals, records
from monitor.engine.times import DAY_US, SLOT_US

_MIN_DETECTOR_SAMPLES = 12
_KERNEL_MEMORY_SAMPLES = 1000


def reset_detectors(series: Record, settings: DetectionSettings) -> None:
    history = 0 if settings.mode == "published" else records.CALIBRATION_SAMPLES
    von_mises.init(
        series["von_mises"],
        records.DETECTOR_SAMPLES,
        history,
        alpha=settings.alpha,
        min_count=_MIN_DETECTOR_SAMPLES,
        max_age_us=7 * DAY_US,
    )
    kernel_residual.init(
        series["kernel_residual"],
        records.KERNEL_RESIDUALS,
        history,
        alpha=settings.alpha,
        min_count=_MIN_DETECTOR_SAMPLES,
        memory=_KERNEL_MEMORY_SAMPLES,
        local_linear=False,
    )


@compiled
def start_score(
    score: Record, series: Record, time_us: int, direction_deg: float, speed_mps: float, why: int
) -> None:
    score.turbine, score.time_us, score.judgement = series.label, time_us, why
    score.direction_deg, score.speed_mps = direction_deg, speed_mps
    score.residual_deg = score.von_mises_distance_deg = score.von_mises_cutoff_deg = math.nan
    score.kernel_distance_deg = score.kernel_cutoff_deg = math.nan
    score.von_mises_flag = score.kernel_flag = False


@compiled
def is_alone(stream: Record, series: Record, turbine: Record) -> bool:
    if turbine.joined:
        return bool(turbine.alone)
    return bool(series.signal >= Signal.VANE.value or stream.comparable <= reference.MIN_NEIGHBOURS)


@compiled
def residual_deg(
    site: Record, turbines: Table, every: Table, index: int, direction_deg: float, until_us: int
) -> float:
    """A direction less its baseline, and less the consensus of the neighbours' last samples."""
    turbine, count = turbines[index], 0
    if not turbine.aligned:
        return math.nan
    for place in range(turbine.neighbour_count):
        other = turbine.neighbours[place]
        neighbour, series = turbines[other], every[other]
        at = arrivals.cell(series, max(arrivals.count_until(series, until_us) - 1, 0))
        if (
            abs(series.ring_time_us[at] - until_us) <= SLOT_US
            and series.ring_judgement[at] == Judgement.JUDGED.value
            and reference.is_fit(neighbour, float(series.ring_speed_mps[at]))
        ):
            vote_deg = baseline.remove(neighbour, float(series.ring_direction_deg[at]))
            site.votes_deg[count] = vote_deg - neighbour.shift_deg
            count += 1
    own_deg = baseline.remove(turbine, direction_deg)
    consensus_deg = reference.consensus_deg(site, count, own_deg - turbine.shift_deg)
    return angles.difference(own_deg, consensus_deg)


@compiled
def is_forgotten(turbine: Record, every: Table, time_us: int) -> bool:
    """Whether a neighbour's samples of this time have left its ring, so only their slot is left."""
    forgotten = False
    for place in range(turbine.neighbour_count):
        forgotten |= every[turbine.neighbours[place]].forgotten_us >= time_us - SLOT_US
    return forgotten


@compiled
def detect(
    stream: Record,
    series: Record,
    turbine: Record,
    cutoffs: tuple[Floats, Floats],
    score: Record,
    jump_deg: float,
) -> None:
    """Fill in the verdicts of a score that has its residual, and let the detectors learn."""
    alone = is_alone(stream, series, turbine)
    # A lone sensor's best guess at the weather is its own last sound reading.
    value_deg = jump_deg if alone else angles.difference(score.residual_deg, turbine.shift_deg)
    if stream.published:
        value_deg = score.direction_deg
    if math.isnan(value_deg):
        ready = alone or turbine.aligned
        score.judgement = (Judgement.NO_REFERENCE if ready else Judgement.WARMING_UP).value
        return

    window, kernel = series.von_mises[:], series.kernel_residual[:]
    if not stream.published and (alone != series.alone or turbine.epoch != series.epoch):
        von_mises.clear(window, alone == series.alone)
        kernel_residual.clear(kernel, alone == series.alone)
    series.alone, series.epoch = alone, turbine.epoch
    floor_deg = throws.resolution_deg(series)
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
    series.von_mises_flags += score.von_mises_flag
    series.kernel_flags += score.kernel_flag
    if math.isnan(cutoff_deg) and math.isnan(kernel_cutoff_deg):
        score.judgement = Judgement.WARMING_UP.value

    if score.time_us >= series.last_us:
        series.cmad_deg = cmad_deg
        series.expected_deg = angles.wrap(score.direction_deg - value_deg + median_deg)
        shifted_deg = angles.difference(median_deg + turbine.shift_deg, 0.0)
        series.median_deg = median_deg if stream.published else shifted_deg

    # A fault must not widen the cut-offs until it hides itself.
    thrown = throws.is_thrown(series, jump_deg)
    gross = thrown and throws.conviction(series, distance_deg) >= 1
    sound = (turbine.learning or not turbine.joined) and not (turbine.noisy or gross)
    calibrate = stream.published or sound
    von_mises.learn(window, value_deg, score.time_us, floor_deg, calibrate)
    if calibrate or not thrown:
        kernel_residual.learn(kernel, score.speed_mps, value_deg, calibrate)


@compiled
def note_score(series: Record, score: Record, samples: int) -> None:
    """Count a score that stands for this many samples, and show it if it is the newest."""
    series.judged += samples * (score.judgement == Judgement.JUDGED.value)
    if score.time_us < series.last_us or score.judgement == Judgement.OUT_OF_STEP.value:
        return
    series.last_us, series.last_judgement = score.time_us, score.judgement
    series.last_direction_deg, series.last_speed_mps = score.direction_deg, score.speed_mps
    series.last_residual_deg = score.residual_deg
    series.von_mises_cutoff_deg = score.von_mises_cutoff_deg
    series.kernel_distance_deg = score.kernel_distance_deg
    series.kernel_cutoff_deg = score.kernel_cutoff_deg
    if math.isnan(score.von_mises_distance_deg):
        series.median_deg = series.expected_deg = series.cmad_deg = math.nan

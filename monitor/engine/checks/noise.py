"""A noisy signal: `erratic` when most samples are off, `spikes` when a few are thrown far."""

import math

import numpy as np

from monitor.engine.checks.blame import onset_of
from monitor.engine.checks.finding import Finding, Verdict
from monitor.engine.history import Integers, Subject, median
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal
from monitor.engine.stream import motion
from monitor.engine.stream.layout import DAY_SLOTS, NO_STEP, SPIKE_SLOTS, STEP_SLOTS, Record
from monitor.engine.stream.screen import ERRATIC_STEP_DEG, SPIKE_SCORE

KEY = "noise"

# Steps must be this many times larger than the neighbours' now, and than the turbine's usual.
_TIMES_NEIGHBOURS = 2.8
_TIMES_USUAL = 2.5
# With no neighbour to show a convective afternoon, only more than any weather gives will do.
_ALONE_STEP_DEG = 22.0
_ALONE_SPIKE_SCORE = 3.6
# Without power, the turns of a nacelle under service look like a spike or two.
_SERVICE_SPIKES = 1.3
# The CMAD of the steps of white noise, in standard deviations.
_STEP_CMAD_PER_SIGMA = 0.954


def check(subject: Subject) -> Finding:
    record = subject.record
    step_deg, usual_deg = float(record["step_cmad_deg"]), float(record["usual_step_cmad_deg"])
    if subject.signal is Signal.NACELLE or record["stuck"]:
        return Finding(KEY, Verdict.UNKNOWN, "erratic")
    peers = [one for one in subject.neighbours if one["signal"] == record["signal"]]
    operating = np.flatnonzero(~np.isnan(subject.speeds_mps))

    limit_deg = _step_limit_deg(subject, peers, operating[-STEP_SLOTS:])
    if step_deg > limit_deg and not _is_run_of_spikes(subject, operating, limit_deg):
        noise_deg = math.sqrt(max(step_deg**2 - usual_deg**2, 0)) / _STEP_CMAD_PER_SIGMA
        steps_deg = record["history_step_deg"][subject.cells[operating]]
        large = (steps_deg > math.sqrt(step_deg * max(usual_deg, 1.0))) & (steps_deg != NO_STEP)
        onset = operating[onset_of(large.astype(np.float64), 1.0)]
        # The window still holds steps from before the onset.
        if len(since := steps_deg[(operating >= onset) & (steps_deg != NO_STEP)][-STEP_SLOTS:]):
            noise_deg = max(noise_deg, median(since.astype(np.float64)) / _STEP_CMAD_PER_SIGMA)
        evidence: Evidence = {
            "noise_deg": round(noise_deg),
            "cmad_deg": round(step_deg, 1),
            "usual_cmad_deg": round(usual_deg, 1),
        }
        return Finding(KEY, Verdict.BAD, "erratic", int(subject.times_us[onset]), evidence)

    score = float(record["spike_score"])
    needed = _ALONE_SPIKE_SCORE
    if peers and not record["alone"]:
        needed = SPIKE_SCORE + _lower_median([float(one["spike_score"]) for one in peers])
    needed += 0.0 if record["has_power"] else _SERVICE_SPIKES
    # Growing noise throws samples too, and so does the last of it.
    restless = step_deg > 0.8 * limit_deg
    if score >= needed * (2 if record["erratic"] else 1) and not restless:
        onset_us = int(record["spikes_since_us"])
        slots = np.clip((subject.times_us[operating] >= onset_us).sum(), 24, SPIKE_SLOTS)
        evidence = {
            "spike_deg": round(float(record["spike_deg"])),
            "spike_share": round(score / int(slots), 3),
        }
        return Finding(KEY, Verdict.BAD, "spikes", onset_us, evidence)
    quiet = score < 1.2 and not restless and (not record["erratic"] or _is_calmer(subject))
    return Finding(KEY, Verdict.GOOD if quiet else Verdict.SUSPECT, "erratic")


def _step_limit_deg(subject: Subject, peers: list[Record], slots: Integers) -> float:
    record = subject.record
    limit_deg = max(ERRATIC_STEP_DEG, 1.2 * motion.resolution_deg(record))
    # A signal that was this noisy from the start is no less faulty for it.
    limit_deg = max(limit_deg, min(_TIMES_USUAL * record["usual_step_cmad_deg"], _ALONE_STEP_DEG))
    # The neighbours' steps in the same slots, so in the same weather.
    peers_deg = []
    for peer in peers:
        steps_deg = peer["history_step_deg"][subject.cells[slots]]
        steps_deg = steps_deg[steps_deg != NO_STEP].astype(np.float64)
        if 2 * len(steps_deg) > STEP_SLOTS:
            peers_deg.append(median(steps_deg))
    if not peers_deg:
        young = record["operating_slots"] < STEP_SLOTS
        return float(max(limit_deg, _ALONE_STEP_DEG * (1.3 if young else 1.0)))
    return float(max(limit_deg, _TIMES_NEIGHBOURS * _lower_median(peers_deg)))


def _is_run_of_spikes(subject: Subject, operating: Integers, limit_deg: float) -> bool:
    """Spikes that have gone on for a day become `erratic` only if a whole day's steps are large."""
    record, slots = subject.record, operating[-DAY_SLOTS:]
    if not record["noisy"] or record["erratic"] or not len(slots):
        return False
    steps_deg = record["history_step_deg"][subject.cells[slots]].astype(np.float64)
    return (
        bool(record["spikes_since_us"] <= subject.times_us[slots[0]])
        and median(steps_deg) < limit_deg
    )


def _is_calmer(subject: Subject) -> bool:
    """Noisy neighbours raise the limit, but they are no evidence that this signal is mended."""
    usual_deg = subject.record["usual_step_cmad_deg"]
    return bool(subject.record["step_cmad_deg"] < max(0.8 * ERRATIC_STEP_DEG, 2 * usual_deg))


def _lower_median(values: list[float]) -> float:
    """The lower one, in case a neighbour is faulty too."""
    return sorted(values)[(len(values) - 1) // 2]

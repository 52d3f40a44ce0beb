"""A noisy signal: `erratic` when most samples are off, `spikes` when a few are thrown far."""

import math

from monitor.engine.checks.finding import Finding, Verdict
from monitor.engine.history import Subject
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal
from monitor.engine.stream import motion
from monitor.engine.stream.layout import SPIKE_SLOTS, STEP_SLOTS
from monitor.engine.stream.screen import ERRATIC_STEP_DEG, SPIKE_SCORE

KEY = "noise"

# Steps must be this many times larger than the neighbours' now, and than the turbine's usual.
_TIMES_NEIGHBOURS = 2.0
_TIMES_USUAL = 2.5
# With no neighbour to show a convective afternoon, only more than any weather gives will do.
_ALONE_STEP_DEG = 23.0
_ALONE_SPIKE_SCORE = 3.6
# The CMAD of the steps of white noise, in standard deviations.
_STEP_CMAD_PER_SIGMA = 0.954


def check(subject: Subject) -> Finding:
    record = subject.record
    step_deg, usual_deg = float(record["step_cmad_deg"]), float(record["usual_step_cmad_deg"])
    if record["signal"] == Signal.NACELLE or record["stuck"] or math.isnan(step_deg):
        return Finding(KEY, Verdict.UNKNOWN, "erratic")

    peers = [one for one in subject.neighbours if not math.isnan(one["step_cmad_deg"])]
    peers = [one for one in peers if one["signal"] == record["signal"]]
    limit_deg = max(ERRATIC_STEP_DEG, 1.2 * motion.resolution_deg(record))
    if peers:
        # The lower median, in case a neighbour is noisy too.
        peer_deg = sorted(float(one["step_cmad_deg"]) for one in peers)[(len(peers) - 1) // 2]
        limit_deg = max(limit_deg, _TIMES_NEIGHBOURS * peer_deg)
    if not peers or record["operating_slots"] < STEP_SLOTS:
        limit_deg = max(limit_deg, _ALONE_STEP_DEG)
    # A signal that was this noisy from the start is no less faulty for it.
    limit_deg = max(limit_deg, min(_TIMES_USUAL * usual_deg, _ALONE_STEP_DEG))

    if step_deg > limit_deg:
        evidence: Evidence = {
            "noise_deg": round(
                math.sqrt(max(step_deg**2 - usual_deg**2, 0)) / _STEP_CMAD_PER_SIGMA
            ),
            "cmad_deg": round(step_deg, 1),
            "usual_cmad_deg": round(usual_deg, 1),
        }
        return Finding(KEY, Verdict.BAD, "erratic", _onset_us(subject, "steady_until_us"), evidence)

    score = float(record["spike_score"])
    needed = SPIKE_SCORE if peers and not record["alone"] else _ALONE_SPIKE_SCORE
    if peers:
        needed += sorted(float(one["spike_score"]) for one in peers)[(len(peers) - 1) // 2]
    # Growing noise throws samples too, and so does the last of it.
    restless = step_deg > 0.7 * limit_deg or record["thrown_run"]
    if score >= needed * (2 if record["erratic"] else 1) and not restless:
        evidence = {
            "spike_deg": round(float(record["spike_deg"])),
            "spike_share": round(score / _slots_since_first_spike(subject), 3),
        }
        return Finding(KEY, Verdict.BAD, "spikes", _onset_us(subject, "spikes_since_us"), evidence)
    quiet = score < 1.2 and step_deg < 0.7 * limit_deg
    return Finding(KEY, Verdict.GOOD if quiet else Verdict.SUSPECT, "erratic")


def _onset_us(subject: Subject, field: str) -> int:
    return int(subject.record[field] or subject.times_us[0])


def _slots_since_first_spike(subject: Subject) -> int:
    operating = subject.speeds_mps[subject.times_us >= subject.record["spikes_since_us"]] >= 0
    return min(max(int(operating.sum()), 1), SPIKE_SLOTS)

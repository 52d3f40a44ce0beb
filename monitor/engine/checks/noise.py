"""A noisy signal: `erratic` when most samples are off, `spikes` when a few are thrown far."""

import math

import numpy as np

from monitor.circular.core import angles, window
from monitor.circular.core.jit import compiled
from monitor.engine import throws
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.judge.fields import HISTORY_SLOTS
from monitor.engine.judge.views import Integers, TurbineView
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.statistics import median, onset_of
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, SLOT_US

KEY = "noise"

# The operating slots over which steps are measured, and over which spikes are counted.
STEP_SLOTS, SPIKE_SLOTS = 60, 84
NO_STEP = 255
# Healthy wind seldom steps this far, as a CMAD, and seldom throws this many samples in the count.
ERRATIC_STEP_DEG, SPIKE_SCORE = 13.0, 2.6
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


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    at, step_deg = (site.closed - 1) % HISTORY_SLOTS, abs(turbine.step_deg)
    turbine.history_step_deg[at] = NO_STEP if math.isnan(step_deg) else round(step_deg)
    weight, size_deg = turbine.inner_spikes, turbine.inner_spike_deg
    if turbine.heard == 1:
        outlying_deg = angles.distance(turbine.residual_deg, turbine.shift_deg)
        if turbine.votes < MIN_NEIGHBOURS or math.isnan(outlying_deg):
            # With no verdict against the neighbours, a jump must speak for itself.
            outlying_deg = 180.0 * turbine.operating
        weight, size_deg = throws.follow(turbine, turbine.direction_deg, outlying_deg)
    if not turbine.operating:
        return False

    # Throws by north count until the averaging is proved. That check holds their alert back.
    is_unproven = turbine.north_doubted and not (turbine.averages or turbine.iced)
    if not turbine.spoiled and (is_unproven or not turbine.doubted):
        if weight:
            if not turbine.spike_score:
                turbine.spikes_since_us = turbine.sent_us - SLOT_US
            turbine.spike_deg += (size_deg - turbine.spike_deg) / min(turbine.spike_score + 1, 20)
        cell = turbine.operating_slots % SPIKE_SLOTS
        if weight or turbine.spike_shares[cell]:
            turbine.spike_shares[cell] = weight / turbine.heard
            turbine.spike_score = 0.0
            for slot in range(SPIKE_SLOTS):
                turbine.spike_score += turbine.spike_shares[slot]
    if not (turbine.doubted or turbine.spoiled):
        _learn_step(turbine)
    if turbine.noisy:
        return bool(turbine.operating_slots % HOUR_SLOTS == 0)
    # Restless air can last for days, and shows at the neighbours too.
    least_deg = turbine.step_cmad_deg if turbine.neighbour_count else 0.0
    for place in range(turbine.neighbour_count):
        other_deg = turbines[turbine.neighbours[place]].step_cmad_deg
        least_deg = 0.0 if math.isnan(other_deg) else min(least_deg, other_deg)
    restless = turbine.step_cmad_deg > max(ERRATIC_STEP_DEG, 0.7 * _TIMES_NEIGHBOURS * least_deg)
    hourly = turbine.operating_slots % HOUR_SLOTS == 0
    return bool(restless or (turbine.spike_score >= SPIKE_SCORE and (weight > 0 or hourly)))


@compiled
def _learn_step(turbine: Record) -> None:
    steps = turbine.steps[:]
    window.push(steps, turbine.step_deg, 0)
    if window.count(steps) >= STEP_SLOTS // 2:
        turbine.step_cmad_deg = window.summary(steps)[1]
        if turbine.learning and not turbine.noisy and not math.isnan(turbine.step_cmad_deg):
            usual_deg = turbine.usual_step_cmad_deg
            change_deg = min(turbine.step_cmad_deg, 3 * usual_deg + 3) - usual_deg
            slots = min(turbine.operating_slots / 4, 7 * DAY_SLOTS)
            turbine.usual_step_cmad_deg += change_deg / slots


def _check(turbine: TurbineView) -> Finding:
    record = turbine.record
    step_deg, usual_deg = float(record["step_cmad_deg"]), float(record["usual_step_cmad_deg"])
    if turbine.signal is Signal.NACELLE or record["spoiled"]:
        return turbine.finding(KEY, Verdict.UNKNOWN, "erratic")
    peers = [one for one in turbine.neighbours if one["signal"] == record["signal"]]
    operating = np.flatnonzero(~np.isnan(turbine.speeds_mps))

    limit_deg = _step_limit_deg(turbine, peers, operating[-STEP_SLOTS:])
    if step_deg > limit_deg and not _is_run_of_spikes(turbine, operating, limit_deg):
        noise_deg = math.sqrt(max(step_deg**2 - usual_deg**2, 0)) / _STEP_CMAD_PER_SIGMA
        steps_deg = record["history_step_deg"][turbine.cells[operating]]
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
        return turbine.finding(KEY, Verdict.BAD, "erratic", int(turbine.times_us[onset]), evidence)

    score = float(record["spike_score"])
    needed = _ALONE_SPIKE_SCORE
    if peers and not record["alone"]:
        needed = SPIKE_SCORE + _lower_median([float(one["spike_score"]) for one in peers])
    needed += 0.0 if record["has_power"] else _SERVICE_SPIKES
    # Growing noise throws samples too, and so does the last of it.
    restless = step_deg > 0.8 * limit_deg
    if score >= needed * (2 if record["erratic"] else 1) and not restless:
        onset_us = int(record["spikes_since_us"])
        slots = np.clip((turbine.times_us[operating] >= onset_us).sum(), 24, SPIKE_SLOTS)
        evidence = {
            "spike_deg": round(float(record["spike_deg"])),
            "spike_share": round(score / int(slots), 3),
        }
        return turbine.finding(KEY, Verdict.BAD, "spikes", onset_us, evidence)
    quiet = score < 1.2 and not restless and (not record["erratic"] or _is_calmer(turbine))
    return turbine.finding(KEY, Verdict.GOOD if quiet else Verdict.SUSPECT, "erratic")


def _step_limit_deg(turbine: TurbineView, peers: list[Record], slots: Integers) -> float:
    record = turbine.record
    limit_deg = max(ERRATIC_STEP_DEG, 1.2 * throws.resolution_deg(record))
    # A signal that was this noisy from the start is no less faulty for it.
    limit_deg = max(limit_deg, min(_TIMES_USUAL * record["usual_step_cmad_deg"], _ALONE_STEP_DEG))
    # The neighbours' steps in the same slots, so in the same weather.
    peers_deg = []
    for peer in peers:
        steps_deg = peer["history_step_deg"][turbine.cells[slots]]
        steps_deg = steps_deg[steps_deg != NO_STEP].astype(np.float64)
        if 2 * len(steps_deg) > STEP_SLOTS:
            peers_deg.append(median(steps_deg))
    if not peers_deg:
        young = record["operating_slots"] < STEP_SLOTS
        return float(max(limit_deg, _ALONE_STEP_DEG * (1.3 if young else 1.0)))
    return float(max(limit_deg, _TIMES_NEIGHBOURS * _lower_median(peers_deg)))


def _is_run_of_spikes(turbine: TurbineView, operating: Integers, limit_deg: float) -> bool:
    """Spikes that have gone on for a day become `erratic` only if a whole day's steps are large."""
    record, slots = turbine.record, operating[-DAY_SLOTS:]
    if not record["noisy"] or record["erratic"] or not len(slots):
        return False
    steps_deg = record["history_step_deg"][turbine.cells[slots]].astype(np.float64)
    return (
        bool(record["spikes_since_us"] <= turbine.times_us[slots[0]])
        and median(steps_deg) < limit_deg
    )


def _is_calmer(turbine: TurbineView) -> bool:
    """Noisy neighbours raise the limit, but they are no evidence that this signal is mended."""
    usual_deg = turbine.record["usual_step_cmad_deg"]
    return bool(turbine.record["step_cmad_deg"] < max(0.8 * ERRATIC_STEP_DEG, 2 * usual_deg))


def _lower_median(values: list[float]) -> float:
    """The lower one, in case a neighbour is faulty too."""
    return sorted(values)[(len(values) - 1) // 2]


def _follow_up(turbine: TurbineView) -> None:
    incident = turbine.incident(KEY)
    turbine.record["noisy"] = incident is not None
    turbine.record["erratic"] = incident is not None and incident.kind == "erratic"


def _has_grown(told: Evidence, found: Evidence) -> bool:
    """Noise shrinks on its way to recovery, which the resolution tells."""
    name = "noise_deg" if "noise_deg" in told else "spike_share"
    return float(found[name]) >= 2.5 * float(told[name]) > 0


def _has_a_vane(turbine: TurbineView) -> bool:
    return turbine.signal in (Signal.DIRECTION, Signal.VANE)


def _describe_spikes(finding: Finding) -> str:
    share, size_deg = finding.evidence["spike_share"], finding.evidence["spike_deg"]
    return f"has had {share:.0%} of its samples thrown by about {size_deg}°"


CHECK = Check(
    name="noise",
    kinds=(
        Kind(
            "erratic",
            "the erratic signal",
            lambda one: f"has had about {one.evidence['noise_deg']}° of noise on its direction",
            lambda _: "the vane's fin, bearing and signal cable",
            hold_slots=12 * HOUR_SLOTS,
            has_changed=_has_grown,
            applies_to=_has_a_vane,
        ),
        Kind(
            "spikes",
            "the spikes",
            _describe_spikes,
            lambda _: "the signal's connectors and shielding",
            hold_slots=12 * HOUR_SLOTS,
            has_changed=_has_grown,
            applies_to=_has_a_vane,
        ),
    ),
    fields=(
        Field("steps", "i8", shape=window.words(STEP_SLOTS)),
        Field("step_cmad_deg", "f8", math.nan),
        Field("usual_step_cmad_deg", "f8"),
        Field("history_step_deg", "u1", NO_STEP, HISTORY_SLOTS),
        Field("spike_shares", "f4", shape=SPIKE_SLOTS),
        Field("spike_score", "f8"),
        Field("spike_deg", "f8"),
        Field("spikes_since_us", "i8"),
        Field("noisy", "?"),
        Field("erratic", "?"),
    ),
    start=lambda turbine: window.init(turbine["steps"], STEP_SLOTS),
    observe=_observe,
    review=lambda _site, due: map(_check, due),
    follow_up=_follow_up,
)

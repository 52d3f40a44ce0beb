"""A turbine's one offset: its stages, its episodes, and its end.

at normal   a step                  an episode begins, and with it the incident
off         a step                  a new stage
off         near normal for a hold  the episode ends, and so does an incident of one episode
off         the normal was wrong    the same, and the present level is the normal
between     a step                  another episode
between     16 days at normal       the incident ends
"""

import numpy as np

from monitor.circular.core import angles
from monitor.engine.checks.alignment import drift, history, levels, normal, windows, yaw
from monitor.engine.checks.alignment.levels import KEY, Notes
from monitor.engine.checks.alignment.step import Step
from monitor.engine.checks.check import Finding, Verdict
from monitor.engine.judge.views import TurbineView
from monitor.engine.neighbours import frame
from monitor.engine.results import Evidence
from monitor.engine.times import DAY_SLOTS, DAY_US, HOUR_SLOTS

_CRITICAL_DEG = 30.0
# An offset has gone when it is within this, or within what the turbine can tell from its normal.
_REPAIRED_DEG = 4.0
LEAST_HOLD_SLOTS = 3 * HOUR_SLOTS
# What a step back leaves is measured for this long before it is told, unless it is this large.
_SETTLING_SLOTS, _UNSETTLED_DEG = 12 * HOUR_SLOTS, 12.0
# By then the size of a step is known as well as it will be.
MEASURED_SLOTS = 3 * DAY_SLOTS
# An episode this soon after the last is the same fault, which is over after this much judged time.
_RECURRENCE_US, _CLEAN_US = 60 * DAY_US, 16 * DAY_US
# A drift takes up to this long to show, and is followed in steps of up to this many days' worth.
_DRIFT_LOOKBACK_US, _DRIFT_STEP_DAYS = 21 * DAY_US, 14
# The baseline follows a still slower drift. It is one when the baseline has moved this far.
_CREEP_DEG = 15.0


def take_step(turbine: TurbineView, step: Step) -> None:
    record, notes = turbine.record, turbine.notes_of(Notes)
    rate = notes.rate_deg_per_day
    if not record["displaced"]:
        _begin_episode(turbine, step.onset_us)
    elif not (rate and 0 < step.size_deg / rate < _DRIFT_STEP_DAYS):
        notes.stage_us, notes.rate_deg_per_day = step.onset_us, 0.0
    record["offset_steps"] += 1
    shift_deg = angles.difference(record["shift_deg"] + step.size_deg, 0.0)
    levels.set_shift(turbine, shift_deg, step.onset_us, len(step.slots))


def is_inexact_return(turbine: TurbineView, step: Step) -> bool:
    """An offset that comes and goes does not go exactly. The baseline learns what is left."""
    notes = turbine.notes_of(Notes)
    is_recent = notes.episodes > 1 and turbine.now_us - notes.ended_us < _RECURRENCE_US
    return is_recent and abs(step.size_deg) < min(normal.INEXACT_DEG, notes.peak_deg / 2)


def take_creep(turbine: TurbineView) -> None:
    """Take a drift that the baseline has followed back out of it."""
    record, notes = turbine.record, turbine.notes_of(Notes)
    creep_deg = float(frame.creep_deg(record))
    if not abs(creep_deg) > np.fmax(_CREEP_DEG, 3 * record["limits_deg"][-1]):
        return
    span_us = history.judged_us(turbine, max(record["level_slots"], 2 * frame.SETTLED_SLOTS))
    span_us -= history.judged_us(turbine, frame.SETTLED_SLOTS)
    _begin_episode(turbine, max(turbine.now_us - round(span_us), notes.drift_from_us))
    notes.rate_deg_per_day, notes.drift_from_us = creep_deg * DAY_US / span_us, turbine.now_us
    record["level_deg"] -= creep_deg
    levels.set_shift(turbine, creep_deg, turbine.now_us + 1, MEASURED_SLOTS)


def _begin_episode(turbine: TurbineView, onset_us: int) -> None:
    notes, is_open = turbine.notes_of(Notes), turbine.incident(KEY) is not None
    if not is_open and (not notes.episodes or onset_us - notes.ended_us > _RECURRENCE_US):
        notes.episodes, notes.follows = 0, ""
        yaw.forget(turbine.record)
    notes.episodes += 1
    notes.onset_us, notes.stage_us = onset_us, onset_us if is_open else None
    notes.peak_deg = notes.rate_deg_per_day = 0.0
    turbine.record["displaced"] = True


def withdraw_episode(turbine: TurbineView) -> None:
    """It was no offset after all."""
    notes = turbine.notes_of(Notes)
    notes.episodes = max(notes.episodes - 1, 0)
    levels.clear_shift(turbine)


def diagnose(turbine: TurbineView) -> None:
    """Tell drift from offset, and see whether the error follows the yaw travel."""
    record, notes = turbine.record, turbine.notes_of(Notes)
    rate, shift_deg = notes.rate_deg_per_day, float(record["shift_deg"])
    hours = history.trend(turbine, max(notes.onset_us - _DRIFT_LOOKBACK_US, notes.drift_from_us))
    if rate and drift.has_stopped(history.trend(turbine, notes.onset_us), rate):
        notes.rate_deg_per_day = 0.0
        notes.stage_us = notes.drift_from_us = int(hours.times_us[-drift.STILL_HOURS // 2 :][0])
    elif ramp := drift.find(hours):
        rise_deg = ramp.rate_deg_per_day * (turbine.now_us - ramp.onset_us) / DAY_US
        # The wander before a step can look like a ramp, but does not account for the step.
        if rate or angles.distance(rise_deg, shift_deg) < max(abs(shift_deg) / 2, _REPAIRED_DEG):
            notes.rate_deg_per_day = ramp.rate_deg_per_day
            notes.onset_us = notes.onset_us if rate else min(notes.onset_us, ramp.onset_us)
    # Slip that is reset as the cable untwists follows the twist too, but the travel says more.
    is_sought = notes.follows != "yaw_travel" and record["trend_travel_deg"].any()
    if is_sought and yaw.follows_travel(*history.trend(turbine)[1:]):
        notes.follows = "yaw_travel"


def follow(turbine: TurbineView) -> None:
    """Keep up with an offset that is present, and end its episode if it has gone."""
    record, notes = turbine.record, turbine.notes_of(Notes)
    notes.peak_deg = max(notes.peak_deg, abs(float(record["shift_deg"])))
    record["drifting"] = bool(notes.rate_deg_per_day)
    if not notes.follows and yaw.follows_twist(record, notes.episodes):
        notes.follows = "cable_twist"
    is_fresh = record["shift_slots"] < MEASURED_SLOTS and not record["drifting"]
    changed_us = notes.level_since_us if is_fresh else turbine.now_us
    # If the episode ends now, the turbine has been right for as long as this level has lasted.
    right_from = int(record["compared_slots"]) - int(record["shift_slots"]) * bool(is_fresh)
    if _is_back(turbine):
        if record["shift_slots"] >= hold_slots(turbine):
            if notes.episodes == 1:
                # A repair is never exact. What is left is soon learned, and is no new fault.
                record["level_slots"] = min(record["level_slots"], MEASURED_SLOTS)
            levels.clear_shift(turbine)
    elif normal.was_wrong(turbine):
        levels.take_as_normal(turbine)
        notes.episodes = notes.episodes if turbine.incident(KEY) else 0
    if not record["displaced"]:
        notes.ended_us, notes.ended_slots = changed_us, right_from


def hold_slots(turbine: TurbineView) -> int:
    """It takes as long to be sure that an offset has gone as to find one of its size."""
    peak_deg = turbine.notes_of(Notes).peak_deg
    scale = sum(peak_deg < least_deg for least_deg in windows.LEAST_DEG)
    return max(windows.SLOTS[scale], LEAST_HOLD_SLOTS)


def _is_back(turbine: TurbineView) -> bool:
    near_deg = np.fmax(_REPAIRED_DEG, np.minimum(turbine.record["limits_deg"][-1], _UNSETTLED_DEG))
    # A small offset must shrink well under what fired it, or it would come and go with the weather.
    shrunk_deg = max(turbine.notes_of(Notes).peak_deg / 2, 0.8 * turbine.settings.min_offset_deg)
    return bool(abs(turbine.record["shift_deg"]) < min(near_deg, shrunk_deg))


def _is_settling(turbine: TurbineView) -> bool:
    record, peak_deg = turbine.record, turbine.notes_of(Notes).peak_deg
    has_shrunk = abs(record["shift_deg"]) < min(_UNSETTLED_DEG, peak_deg / 2)
    return bool(has_shrunk and record["shift_slots"] < _SETTLING_SLOTS)


def finding(turbine: TurbineView) -> Finding:
    """Of a turbine that has an offset, or an open incident."""
    record, notes = turbine.record, turbine.notes_of(Notes)
    is_present, shift_deg = bool(record["displaced"]), float(record["shift_deg"])
    clean_us = history.judged_us(turbine, record["compared_slots"] - notes.ended_slots)
    if not is_present and (notes.episodes < 2 or clean_us >= _CLEAN_US):
        return turbine.finding(KEY, Verdict.GOOD, "offset")
    if is_present and (_is_back(turbine) or _is_settling(turbine)):
        return turbine.finding(KEY, Verdict.SUSPECT, "offset")

    evidence: Evidence = {"offset_deg": round(shift_deg, 1)}
    if record["drifting"]:
        evidence["rate_deg_per_day"] = round(notes.rate_deg_per_day, 2)
    if notes.episodes > 1:
        evidence |= {"episodes": notes.episodes, "present": int(is_present)}
        evidence["peak_deg"] = round(notes.peak_deg, 1)
    if notes.follows:
        evidence["follows"] = notes.follows
    return turbine.finding(
        KEY,
        Verdict.BAD,
        "drift" if record["drifting"] else "offset",
        notes.onset_us,
        evidence,
        "critical" if abs(shift_deg) >= _CRITICAL_DEG else "warning",
        stage_us=notes.stage_us if is_present else notes.ended_us,
    )

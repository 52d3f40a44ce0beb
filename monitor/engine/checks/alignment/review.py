"""Acts on what the windows show: takes steps, tells the diagnoses apart, and reports."""

import math
from collections.abc import Iterator

from monitor.engine.checks.alignment import levels, offset, speed_bias, step
from monitor.engine.checks.alignment.levels import KEY, Notes
from monitor.engine.checks.check import Finding
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.samples import Signal
from monitor.engine.times import DAY_SLOTS, DAY_US, HOUR_SLOTS

# For this long, an offset may yet turn out to be a speed bias.
_REDIAGNOSIS_US = 14 * DAY_US


def review(_site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    for turbine in due:
        record, notes = turbine.record, turbine.notes_of(Notes)
        is_routine = bool(record["compared_slots"] >= record["review_at"])
        before_deg, found = float(record["shift_deg"]), step.find(turbine, notes.level_since_us)
        if _finds_speed_bias(turbine, found, is_routine):
            found = None
        if found and not record["displaced"]:
            is_weak = step.is_doubtful(turbine, found) or offset.is_inexact_return(turbine, found)
            found = None if is_weak else found
        if found:
            offset.take_step(turbine, found)
        elif is_routine and not record["displaced"]:
            offset.take_creep(turbine)

        if record["displaced"]:
            # A drift shows as a step that took long, as one more the same way, or in time.
            is_further = found is not None and found.size_deg * before_deg > 0
            if is_further or ((found or is_routine) and record["shift_slots"] >= DAY_SLOTS // 2):
                offset.diagnose(turbine)
            offset.follow(turbine)
        if record["displaced"] or turbine.incident(KEY):
            yield offset.finding(turbine)
        if speed_bias.is_known(record):
            yield from _follow_speed_bias(turbine)
        _plan(turbine, found is not None, is_routine)


def follow_up(turbine: TurbineView) -> None:
    """What a turbine read under another fault is no evidence of an offset."""
    record = turbine.record
    if record["displaced"] and turbine.incident(KEY) is None:
        offset.withdraw_episode(turbine)
    elif record["spoiled"] and record["window_slots"]:
        levels.look_afresh(turbine, turbine.now_us + 1)


def _finds_speed_bias(turbine: TurbineView, found: step.Step | None, is_routine: bool) -> bool:
    record, notes = turbine.record, turbine.notes_of(Notes)
    if speed_bias.is_known(record) or record["erratic"] or turbine.signal is not Signal.DIRECTION:
        return False
    is_first = record["displaced"] and notes.episodes == 1 and (found or is_routine)
    is_young = is_first and turbine.now_us - notes.onset_us < _REDIAGNOSIS_US
    bias = speed_bias.find(turbine, notes.onset_us, 0.0) if is_young else None
    if bias:
        turbine.judge.incidents.rename(turbine.name, KEY, speed_bias.KEY)
        offset.withdraw_episode(turbine)
        notes.level_since_us = notes.onset_us
    elif record["bands_differ"] or (found and len(found.slots) >= speed_bias.LEAST_SLOTS):
        bias = speed_bias.find(turbine, notes.level_since_us, record["shift_deg"])
    if bias:
        levels.look_afresh(turbine, notes.level_since_us)
        record["true_from_mps"], record["true_to_mps"] = bias.true_band_mps
        notes.speed_bias_since_us = bias.onset_us
    return bias is not None


def _follow_speed_bias(turbine: TurbineView) -> Iterator[Finding]:
    yield speed_bias.finding(turbine, turbine.notes_of(Notes).speed_bias_since_us)
    if turbine.incident(speed_bias.KEY) is None:
        turbine.record["true_from_mps"], turbine.record["true_to_mps"] = 0.0, math.inf
        levels.look_afresh(turbine, turbine.now_us)


def _plan(turbine: TurbineView, has_stepped: bool, is_routine: bool) -> None:
    """Reviews are costly, so they come less often the longer nothing has happened."""
    record, notes = turbine.record, turbine.notes_of(Notes)
    slots = int(record["compared_slots"])
    is_again = slots - record["retry_at"] < DAY_SLOTS // 4
    notes.doubts = notes.doubts + 1 if is_again and not has_stepped else 0
    record["retry_at"] = slots + min(
        notes.doubts, 2 if record["past_limits"] & 1 else 3 * HOUR_SLOTS
    )
    due = slots + _routine_slots(turbine)
    record["review_at"] = due if is_routine or has_stepped else min(record["review_at"], due)


def _routine_slots(turbine: TurbineView) -> int:
    record, is_open = turbine.record, turbine.incident(KEY) is not None
    if speed_bias.is_known(record):
        return 3 * HOUR_SLOTS
    if not record["displaced"]:
        return DAY_SLOTS if is_open else 10 * DAY_SLOTS
    age = int(record["shift_slots"])
    if not is_open:
        # Another check holds it back for now.
        return min(1 + age // 12, 3 * HOUR_SLOTS)
    if (left := offset.hold_slots(turbine) - age) > 0:
        return min(left, max(age, offset.LEAST_HOLD_SLOTS))
    # In its first days, a new fault's size and cause become known.
    if age < offset.MEASURED_SLOTS and turbine.notes_of(Notes).episodes == 1:
        return min(age, 6 * HOUR_SLOTS)
    return min(2 * age, DAY_SLOTS if record["drifting"] else 2 * DAY_SLOTS)

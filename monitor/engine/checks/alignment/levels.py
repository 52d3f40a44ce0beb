"""Keeps a turbine's correction in step with its offsets, so that it can still be watched.

While an offset is open, the baseline's level stands still and `shift_deg` carries the fault.
"""

import math

import numpy as np

from monitor.circular.core import angles
from monitor.engine.checks.alignment import drift
from monitor.engine.checks.alignment.step import Step
from monitor.engine.checks.alignment.subject import Displacement, Subject
from monitor.engine.checks.alignment.windows import reset_windows
from monitor.engine.neighbours import baseline
from monitor.engine.neighbours.baseline import IN_USE, LEARNING, NEXT
from monitor.engine.results import OffsetStep
from monitor.engine.times import DAY_SLOTS, DAY_US

# A step is a fault of its own if it is this large and the offset under it had stood this long.
_NEW_FAULT_DEG = 8.0
_STOOD_US = 3 * DAY_US
_MAX_DISPLACEMENTS = 4
# The table of offsets gets a new row when the offset has moved this far.
_TABLE_STEP_DEG = 1.5
_REFINING_SLOTS = 3 * DAY_SLOTS
_DRIFT_LOOKBACK_US = 21 * DAY_US
_UNEXPLAINED_DEG = 6.0


def apply_step(subject: Subject, step: Step) -> list[OffsetStep]:
    record, notes = subject.record, subject.notes
    before_deg = float(record["shift_deg"])
    after_deg = angles.difference(before_deg + step.size_deg, 0.0)
    if _is_new_fault(subject, step, after_deg):
        key = f"offset-{len(notes.displacements)}"
        notes.displacements.append(Displacement(key, before_deg, step.onset_us, abs(step.size_deg)))
    top = notes.displacements[-1]
    top.peak_deg = max(top.peak_deg, angles.distance(after_deg, top.base_deg))
    if top.rate_deg_per_day * step.size_deg < 0:
        top.rate_deg_per_day = 0.0
    set_shift(subject, after_deg, step.onset_us, len(step.slots))
    return _row(subject, step.onset_us)


def _is_new_fault(subject: Subject, step: Step, after_deg: float) -> bool:
    notes = subject.notes
    if not notes.displacements:
        return True
    top = notes.displacements[-1]
    if len(notes.displacements) == _MAX_DISPLACEMENTS or abs(step.size_deg) < _NEW_FAULT_DEG:
        return False
    # A step of a drift, or one that comes nearer to an earlier level, is the same fault's.
    if abs(step.size_deg) < 3 * step.size_deg / abs(step.size_deg) * top.rate_deg_per_day:
        return False
    before_deg = subject.record["shift_deg"]
    nearer = any(
        angles.distance(after_deg, one.base_deg) < angles.distance(before_deg, one.base_deg)
        for one in notes.displacements
    )
    return not nearer and step.onset_us - notes.level_since_us >= _STOOD_US


def set_shift(subject: Subject, shift_deg: float, since_us: int, known_slots: int) -> None:
    record = subject.record
    # What the baseline has learned lately, it may have learned from the fault.
    baseline.copy(record, IN_USE, NEXT)
    baseline.copy(record, IN_USE, LEARNING)
    cells = subject.cells[subject.times_us >= since_us]
    was_fit = ~np.isnan(record["history_shift_deg"][cells])
    record["history_shift_deg"][cells[was_fit]] = shift_deg
    record["epoch"] += 1
    reset_windows(record)
    record["shift_deg"], record["shift_slots"] = shift_deg, known_slots
    record["displaced"] = bool(subject.notes.displacements)
    subject.notes.level_since_us = since_us


def apply_creep(subject: Subject, creep_deg: float) -> list[OffsetStep]:
    """Take a slow drift back out of the baseline."""
    record = subject.record
    days = int(record["level_slots"] - baseline.SETTLED_SLOTS) / DAY_SLOTS
    onset_us = max(subject.now_us - round(days * DAY_US), subject.notes.normal_since_us)
    subject.notes.displacements.append(
        Displacement("offset-0", 0.0, onset_us, abs(creep_deg), creep_deg / max(days, 1.0))
    )
    record["level_deg"] -= creep_deg
    set_shift(subject, creep_deg, subject.now_us + 1, _REFINING_SLOTS)
    subject.notes.normal_since_us = subject.now_us
    return _ramp_rows(subject, subject.notes.displacements[-1])


def follow_drift(subject: Subject) -> list[OffsetStep]:
    """Tell drift from offset, and keep the rate up to date."""
    notes = subject.notes
    top = notes.displacements[-1]
    rate = top.rate_deg_per_day
    since_us = max(top.onset_us - _DRIFT_LOOKBACK_US, notes.normal_since_us)
    recent = drift.recent_rate_deg_per_day(subject, max(top.onset_us, notes.normal_since_us))
    if rate and recent is not None and abs(rate) > 0.35 and recent / rate < 0.1:
        top.rate_deg_per_day = 0.0
        notes.normal_since_us = subject.now_us - 5 * DAY_US
        return []
    ramp = drift.find(subject, since_us)
    size_deg = angles.difference(subject.record["shift_deg"], top.base_deg)
    if ramp is None:
        return []
    rise_deg = ramp.rate_deg_per_day * (subject.now_us - ramp.onset_us) / DAY_US
    # The wander before a step can look like a ramp, but does not account for the step.
    if not rate and angles.distance(rise_deg, size_deg) > max(abs(size_deg) / 2, _UNEXPLAINED_DEG):
        return []
    top.rate_deg_per_day = ramp.rate_deg_per_day
    if rate or ramp.onset_us > top.onset_us + DAY_US:
        return []
    top.onset_us = min(top.onset_us, ramp.onset_us)
    return _ramp_rows(subject, top)


def close(subject: Subject, depth: int) -> list[OffsetStep]:
    """The displacement at this depth, and those on top of it, are repaired."""
    record, notes = subject.record, subject.notes
    base_deg = notes.displacements[depth].base_deg
    del notes.displacements[depth:]
    stepped = record["shift_slots"] < _REFINING_SLOTS
    repaired_us = notes.level_since_us if stepped else subject.now_us
    if not notes.displacements:
        # A repair is never exact. What is left is the new normal, and not a new fault.
        take_as_normal(subject)
    else:
        notes.normal_since_us = subject.now_us
    notes.tabled_deg = base_deg
    return [OffsetStep(subject.name, repaired_us, round(base_deg, 1))]


def take_as_normal(subject: Subject) -> None:
    record, notes = subject.record, subject.notes
    record["level_deg"] += record["shift_deg"]
    record["level_slots"] = DAY_SLOTS
    notes.displacements.clear()
    notes.normal_since_us = subject.now_us + 1
    notes.tabled_deg = 0.0
    set_shift(subject, 0.0, subject.now_us + 1, 0)


def table_rows(subject: Subject, final: bool = False) -> list[OffsetStep]:
    """A better estimate for the last row of the table of offsets, or a new row, if one is due."""
    record, notes = subject.record, subject.notes
    moved_deg = angles.distance(record["shift_deg"], notes.tabled_deg)
    top = notes.displacements[-1]
    top.peak_deg = max(top.peak_deg, angles.distance(record["shift_deg"], top.base_deg))
    if record["shift_slots"] < _REFINING_SLOTS and not top.rate_deg_per_day:
        return _row(subject, notes.level_since_us) if final or moved_deg > 0.3 else []
    return _row(subject, subject.now_us) if moved_deg >= _TABLE_STEP_DEG else []


def _row(subject: Subject, time_us: int) -> list[OffsetStep]:
    subject.notes.tabled_deg = float(subject.record["shift_deg"])
    return [OffsetStep(subject.name, time_us, round(subject.notes.tabled_deg, 1))]


def _ramp_rows(subject: Subject, top: Displacement) -> list[OffsetStep]:
    size_deg = angles.difference(subject.record["shift_deg"], top.base_deg)
    count = math.ceil(abs(size_deg) / _TABLE_STEP_DEG)
    rows = [
        OffsetStep(
            subject.name,
            top.onset_us + (subject.now_us - top.onset_us) * row // count // 10**6 * 10**6,
            round(angles.difference(top.base_deg + size_deg * (row + 0.5) / count, 0.0), 1),
        )
        for row in range(count)
    ]
    return rows + _row(subject, subject.now_us)

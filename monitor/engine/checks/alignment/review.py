"""Looks for a change in a turbine's offset, and keeps its incidents up to date."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace

from monitor.engine.checks.alignment import levels, offset, speed_bias, step, windows
from monitor.engine.checks.alignment.subject import Subject
from monitor.engine.checks.check import Finding, Verdict
from monitor.engine.results import OffsetStep
from monitor.engine.samples import Signal
from monitor.engine.times import DAY_SLOTS, DAY_US, HOUR_SLOTS

# For this long, an offset may yet turn out to be a speed bias.
_REDIAGNOSIS_US = 14 * DAY_US
_SPEED_BIAS_READY_SLOTS = 4 * DAY_SLOTS


def review(subject: Subject, offsets: list[OffsetStep]) -> Iterator[Finding]:
    record, notes = subject.record, subject.notes
    slots = int(record["compared_slots"])
    found = step.find(subject)
    if subject.signal is Signal.DIRECTION and not record["erratic"]:
        doubtful = yield from _review_speed_bias(subject, offsets, found)
        found = None if doubtful else found

    daily = slots % DAY_SLOTS == 0
    if found:
        offsets += levels.apply_step(subject, found)
    elif daily and (creep_deg := step.find_creep_deg(subject)):
        offsets += levels.apply_creep(subject, creep_deg)
    if not notes.displacements:
        return
    offsets += levels.follow_drift(subject) if found or daily else []
    offsets += levels.table_rows(subject)
    for depth, finding in enumerate(offset.check(subject)):
        if (yield from _file(subject, finding)):
            for later in notes.displacements[depth + 1 :]:
                subject.resolve(later.key, "recovered")
            offsets += levels.close(subject, depth)
            return


def _review_speed_bias(
    subject: Subject, offsets: list[OffsetStep], found: step.Step | None
) -> Generator[Finding, None, bool]:
    """True if the step that was found is, or may be, a speed bias."""
    record, notes = subject.record, subject.notes
    slots = int(record["compared_slots"])
    if subject.incident(speed_bias.KEY):
        if slots % HOUR_SLOTS == 0 and (yield from _file(subject, speed_bias.check(subject))):
            record["true_from_mps"], record["true_to_mps"] = 0.0, math.inf
            levels.set_shift(subject, record["shift_deg"], subject.now_us, record["shift_slots"])
        return False

    top = notes.displacements[-1] if notes.displacements else None
    young = top is not None and subject.now_us - top.onset_us < _REDIAGNOSIS_US
    recent = top if young else None
    contrast = abs(record["speed_contrast_deg"]) > windows.SPEED_CONTRAST_DEG
    if record["experience_slots"] < _SPEED_BIAS_READY_SLOTS and not top:
        return False
    if not (found or (slots % HOUR_SLOTS == 0 and contrast) or (recent and slots % 18 == 0)):
        return False

    bias = recent and speed_bias.find(subject, recent.onset_us, recent.base_deg)
    if recent and bias:
        notes.displacements.pop()
        subject.judge.incidents.rename(subject.name, recent.key, speed_bias.KEY)
        levels.set_shift(subject, recent.base_deg, recent.onset_us, DAY_SLOTS)
        notes.tabled_deg = recent.base_deg
        offsets.append(OffsetStep(subject.name, recent.onset_us, round(recent.base_deg, 1)))
    else:
        bias = speed_bias.find(subject, notes.level_since_us, record["shift_deg"])
        if not bias:
            return found is not None and speed_bias.could_explain(subject, found)
        levels.set_shift(subject, record["shift_deg"], notes.level_since_us, record["shift_slots"])
    record["true_from_mps"], record["true_to_mps"] = bias.true_band_mps
    notes.speed_bias_since_us = bias.onset_us
    yield from _file(subject, speed_bias.check(subject))
    return True


def _file(subject: Subject, finding: Finding) -> Generator[Finding, None, bool]:
    """True if the finding has ended its incident."""
    was_open = subject.incident(finding.key)
    yield replace(finding, turbine=subject.name, slots=int(subject.record["compared_slots"]))
    return bool(was_open or finding.verdict is Verdict.GOOD) and not subject.incident(finding.key)

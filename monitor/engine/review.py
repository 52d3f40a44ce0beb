"""After a slot, runs the checks that the screen asked for and acts on what they find."""

import math

import numpy as np

from monitor.engine import levels
from monitor.engine.checks import noise, offset, silent, speed_bias, step, stuck
from monitor.engine.history import Subject
from monitor.engine.incidents import Desk
from monitor.engine.results import OffsetStep
from monitor.engine.samples import Signal
from monitor.engine.stream import screen
from monitor.engine.stream.layout import DAY_SLOTS, HOUR_SLOTS
from monitor.engine.times import DAY_US

# For this long, an offset may yet turn out to be a speed bias.
_REDIAGNOSIS_US = 14 * DAY_US
_SPEED_BIAS_READY_SLOTS = 4 * DAY_SLOTS


def review(subject: Subject, desk: Desk, offsets: list[OffsetStep]) -> None:
    record = subject.record
    reasons = int(record["review"])
    if int(record["signal"]) != subject.signal:
        # What was learned of another kind of signal is of no use.
        for key in list(desk.case.open):
            desk.resolve(key, "signal_changed")
        subject.state.relearn(subject.index)
        return
    if reasons & screen.SILENCE:
        desk.file(silent.check_turbine(subject), int(subject.state.site["closed"]))
        record["silent"] = silent.KEY in desk.case.open
    if reasons & screen.STILLNESS:
        _review_stillness(subject, desk)
    if reasons & screen.NOISE:
        desk.file(noise.check(subject), int(record["operating_slots"]))
        record["noisy"] = noise.KEY in desk.case.open
        record["erratic"] = desk.kind_of(noise.KEY) == "erratic"
    if reasons & screen.BIAS:
        _review_bias(subject, desk, offsets)
        record["drifting"] = any(one.rate_deg_per_day for one in subject.notes.displacements)
        record["biased"] = record["displaced"] or speed_bias.KEY in desk.case.open


def _review_stillness(subject: Subject, desk: Desk) -> None:
    record, notes = subject.record, subject.notes
    finding = stuck.check(subject, notes.stuck_since_us if record["stuck"] else None)
    desk.file(finding, int(record["operating_slots"]))
    if finding.evidence and finding.onset_us != notes.stuck_since_us:
        notes.stuck_since_us = finding.onset_us
        # What it read while stuck is no evidence of an offset, its own or a neighbour's.
        cells = subject.cells[subject.times_us >= finding.onset_us]
        record["history_direction_deg"][cells] = record["history_residual_deg"][cells] = np.nan
    record["stuck"] = stuck.KEY in desk.case.open


def _review_bias(subject: Subject, desk: Desk, offsets: list[OffsetStep]) -> None:
    record, notes = subject.record, subject.notes
    slots = int(record["compared_slots"])
    found = step.find(subject)
    if subject.signal is Signal.DIRECTION and not record["erratic"]:
        doubtful = _review_speed_bias(subject, desk, offsets, found)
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
        if desk.file(finding, slots):
            for later in notes.displacements[depth + 1 :]:
                desk.resolve(later.key, "recovered")
            offsets += levels.close(subject, depth)
            return


def _review_speed_bias(
    subject: Subject, desk: Desk, offsets: list[OffsetStep], found: step.Step | None
) -> bool:
    """True if the step that was found is, or may be, a speed bias."""
    record, notes = subject.record, subject.notes
    slots = int(record["compared_slots"])
    if speed_bias.KEY in desk.case.open:
        if slots % HOUR_SLOTS == 0 and desk.file(speed_bias.check(subject), slots):
            record["true_from_mps"], record["true_to_mps"] = 0.0, math.inf
            levels.set_shift(subject, record["shift_deg"], subject.now_us, record["shift_slots"])
        return False

    top = notes.displacements[-1] if notes.displacements else None
    young = top is not None and subject.now_us - top.onset_us < _REDIAGNOSIS_US
    recent = top if young else None
    contrast = abs(record["speed_contrast_deg"]) > screen.SPEED_CONTRAST_DEG
    if record["experience_slots"] < _SPEED_BIAS_READY_SLOTS and not top:
        return False
    if not (found or (slots % HOUR_SLOTS == 0 and contrast) or (recent and slots % 18 == 0)):
        return False

    bias = recent and speed_bias.find(subject, recent.onset_us, recent.base_deg)
    if recent and bias:
        notes.displacements.pop()
        desk.rename(recent.key, speed_bias.KEY)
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
    desk.file(speed_bias.check(subject), slots)
    return True

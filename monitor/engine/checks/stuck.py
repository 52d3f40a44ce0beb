"""A signal that stays where it is while the wind blows."""

import numpy as np

from monitor.engine.checks.finding import Finding, Verdict
from monitor.engine.history import Subject
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal
from monitor.engine.stream import motion
from monitor.engine.stream.layout import HOUR_SLOTS
from monitor.engine.stream.screen import STILL_SLOTS

KEY = "stuck"

_FINE_SLOTS = 14
# A controller holds the mean vane angle near zero, so that signal is stiller than the wind.
_VANE_SLOTS = 24
_SLOTS_PER_COARSE_DEG = 18
# For a signal that has never moved, at a site that gives no hint of its resolution.
_NEVER_MOVED_SLOTS = 72
_CONTRADICTED_SLOTS = 6
# Coarse sensors can all rest for a while together.
_COARSE_FROZEN_SLOTS = 36


def check(subject: Subject, open_since_us: int | None) -> Finding:
    record = subject.record
    still_slots, onset_us = int(record["still_slots"]), int(record["still_since_us"])
    resolution_deg = _resolution_deg(subject)
    coarse = resolution_deg is not None and resolution_deg > motion.FINE_DEG
    frozen_slots = int(record["frozen_slots"])

    link = frozen_slots >= (_COARSE_FROZEN_SLOTS if coarse else _FINE_SLOTS) - 1
    contradicted = (
        record["contradicted_slots"] >= _CONTRADICTED_SLOTS and still_slots >= STILL_SLOTS
    )
    # With every tag constant, wait the moment longer that it takes to blame the link.
    contradicted &= frozen_slots < still_slots - 1
    unmoved = open_since_us is not None and onset_us <= open_since_us
    still = contradicted or unmoved or still_slots >= _patience_slots(subject, resolution_deg)
    # A sensor that has only been in calm air may never have given a direction.
    has_direction = not np.isnan(record["still_at_deg"])
    if link or (still and has_direction):
        evidence: Evidence = {
            "cause": "link" if link else subject.signal.name.lower(),
            "direction_deg": round(float(record["still_at_deg"]), 1) % 360,
            "still_h": round(max(still_slots, frozen_slots) / HOUR_SLOTS, 1),
        }
        if not has_direction:
            del evidence["direction_deg"]
        return Finding(KEY, Verdict.BAD, "stuck", onset_us or subject.now_us, evidence, "critical")
    return Finding(KEY, Verdict.GOOD if coarse or still_slots < 3 else Verdict.SUSPECT, "stuck")


def _resolution_deg(subject: Subject) -> float | None:
    record, turbines = subject.record, subject.state.turbines
    if record["resolution_deg"] or subject.signal is Signal.NACELLE:
        return motion.resolution_deg(record)
    alike_deg = turbines["resolution_deg"][turbines["signal"] == record["signal"]]
    return float(alike_deg.max()) or None


def _patience_slots(subject: Subject, resolution_deg: float | None) -> float:
    """How long the signal may rest when the neighbours do not contradict it."""
    slots: float = _VANE_SLOTS if subject.signal is Signal.VANE else _FINE_SLOTS
    if resolution_deg is None:
        slots = _NEVER_MOVED_SLOTS
    elif resolution_deg > motion.FINE_DEG:
        slots = _SLOTS_PER_COARSE_DEG * resolution_deg
    elif resolution_deg > motion.STILL_DEG:
        slots += 3
    return max(slots, 1.5 * float(subject.record["longest_still_slots"]))

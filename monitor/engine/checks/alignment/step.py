"""A change in a turbine's offset: large ones on short windows, small ones on long windows."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats
from monitor.engine import throws
from monitor.engine.checks.alignment import windows
from monitor.engine.checks.alignment.blame import blamed_offset_deg
from monitor.engine.checks.alignment.subject import Subject
from monitor.engine.checks.alignment.windows import OFFSET_SLOTS
from monitor.engine.judge.views import Integers, neighbours_of
from monitor.engine.neighbours import baseline
from monitor.engine.neighbours.baseline import SECTORS
from monitor.engine.statistics import centre_deg, median, onset_of, signed, spread_deg
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# For each window of OFFSET_SLOTS: the slots that a baseline must have learned from,
_READY_SLOTS = (baseline.WARM_UP_SLOTS, 2 * DAY_SLOTS, 3 * DAY_SLOTS, 6 * DAY_SLOTS)
# those that its level must have learned from, as it starts anew after a repair,
_LEVEL_SLOTS = (0, 0, 2 * DAY_SLOTS, 5 * DAY_SLOTS)
# how many of its own CMADs the median must be from zero,
_CMADS = (4.0, 2.0, 0.9, 0.6)
# and what is added to the limit in wind from sectors that the baseline has not seen.
_UNFAMILIAR_DEG = (5.0, 2.0, 1.5, 2.5)
_FAMILIAR_SLOTS = 40.0
# In its first days a baseline has seen too few sectors to tell how much they differ.
_YOUTH_DEG, _YOUTH_SLOTS = 7.0, 10 * DAY_SLOTS
_STEADY_DEG = 18.0
# Healthy offsets wander by degrees over weeks. So on the longest window, a change must be this many
# times the limit: from the baseline or, failing that, from the window before.
_GRADUAL = 4 / 3

# The limits suit a site whose hourly and daily medians wander this much. Rougher sites get wider.
_USUAL_WANDER_DEG = ((1, 3.2), (24, 1.7))
_CREEP_DEG = 15.0
# How long a modest step is left in doubt when something else could explain it.
DOUBT_SLOTS = 36 * HOUR_SLOTS
# A stopped turbine can read this far off, and without power it cannot be told from a running one.
_STOPPED_DEG = 17.0


@dataclass(frozen=True)
class Step:
    # From the turbine's present level.
    size_deg: float
    onset_us: int
    # The compared slots from the onset on.
    slots: Integers


def find(subject: Subject) -> Step | None:
    record = subject.record
    # A signal at rest may be stuck, and then its residual says nothing about an offset.
    if record["still_slots"] >= 3:
        return None
    for scale, median_deg in enumerate(record["medians_deg"].tolist()):
        limit_deg = windows.offset_limit_deg(scale, float(subject.settings.min_offset_deg))
        # A run of spikes can fill most of the shortest window.
        if not abs(median_deg) > 0.8 * limit_deg or (record["noisy"] and not scale):
            continue
        ready = record["experience_slots"] >= _READY_SLOTS[scale] and (
            record["level_slots"] >= _LEVEL_SLOTS[scale] or record["displaced"]
        )
        if ready and (step := _at(subject, scale, limit_deg)):
            return step
    return None


def _at(subject: Subject, scale: int, limit_deg: float) -> Step | None:
    record, level_deg = subject.record, float(subject.record["shift_deg"])
    band = record["true_from_mps"], record["true_to_mps"]
    compared = subject.compared(subject.notes.level_since_us, *band)
    slots = compared[-OFFSET_SLOTS[scale] :]
    if len(slots) < OFFSET_SLOTS[scale]:
        return None
    residuals_deg = signed(subject.residuals_deg[compared] - level_deg)
    window_deg = residuals_deg[-len(slots) :]
    median_deg = centre_deg(window_deg)
    if abs(median_deg) < limit_deg:
        return None

    limit_deg *= roughness(subject) if scale else 1.0
    if scale == len(OFFSET_SLOTS) - 1:
        before_deg = residuals_deg[-2 * len(slots) : -len(slots)]
        if not _is_sudden(before_deg, median_deg, _GRADUAL * limit_deg):
            limit_deg *= _GRADUAL
    surprise_deg = max(_UNFAMILIAR_DEG[scale], _sector_surprise_deg(subject))
    limit_deg += surprise_deg * _unfamiliar_share(subject, slots)
    limit_deg += throws.resolution_deg(record) / math.sqrt(len(slots))
    noise_deg = spread_deg(window_deg)
    if record["erratic"]:
        noise_deg = max(noise_deg, float(record["step_cmad_deg"]))
    # The change must reach to the present, and not be one that has already passed.
    lately_deg = centre_deg(window_deg[-len(slots) // 3 :])
    passed = angles.distance(lately_deg, median_deg) > abs(lately_deg)
    # A nacelle that is being turned by hand is far off too, but never in one place.
    wandering = not scale and noise_deg > _STEADY_DEG + throws.resolution_deg(record)
    if passed or wandering or abs(median_deg) < max(limit_deg, _CMADS[scale] * noise_deg):
        return None
    offset_deg = blamed_offset_deg(subject, slots, level_deg)
    if offset_deg is None or abs(offset_deg) < 0.9 * limit_deg:
        return None

    onset = min(onset_of(residuals_deg, offset_deg), len(compared) - len(slots) // 2)
    size_deg = centre_deg(residuals_deg[onset:])
    onset = min(onset_of(residuals_deg, size_deg), len(compared) - len(slots) // 2)
    size_deg = blamed_offset_deg(subject, compared[onset:], level_deg) or size_deg
    may_be_stopped = not record["has_power"] and abs(size_deg) < _STOPPED_DEG
    if may_be_stopped and len(compared) - onset < DOUBT_SLOTS:
        return None
    if abs(size_deg) < subject.judge.site["min_offset_deg"]:
        return None
    return Step(size_deg, int(subject.times_us[compared[onset]]), compared[onset:])


def _is_sudden(before_deg: Floats, median_deg: float, least_deg: float) -> bool:
    if len(before_deg) < DAY_SLOTS // 2:
        return False
    return math.copysign(1, median_deg) * (median_deg - centre_deg(before_deg)) >= least_deg


def _sector_surprise_deg(subject: Subject) -> float:
    """How far off a sector that has not been seen may be, going by those that have."""
    spreads_deg = []
    for turbine in (subject.record, *subject.neighbours):
        slots, values_deg = turbine["sector_slots"][:SECTORS], turbine["sector_deg"][:SECTORS]
        known = slots >= _FAMILIAR_SLOTS
        spreads_deg.append(float(values_deg[known].std()) if known.any() else 0.0)
    youth = max(1 - int(subject.record["experience_slots"]) / _YOUTH_SLOTS, 0.0)
    return 2.5 * max(spreads_deg[0], float(np.mean(spreads_deg))) + _YOUTH_DEG * youth


def _unfamiliar_share(subject: Subject, slots: Integers) -> float:
    seen = subject.record["sector_slots"][:SECTORS]
    directions_deg = subject.directions_deg[slots] - subject.residuals_deg[slots]
    sectors = np.rint(directions_deg * (SECTORS / 360.0)).astype(np.int64) % SECTORS
    return float(np.mean(_FAMILIAR_SLOTS / (_FAMILIAR_SLOTS + seen[sectors])))


def roughness(subject: Subject) -> float:
    """At least 1. Taken from the steps between medians, which a fault hardly changes."""
    hours_deg = subject.trend[1]
    # What a coarse sensor's rounding adds to the median of an hour.
    roughness, rounding_deg = 1.0, 0.25 * float(subject.record["resolution_deg"])
    for hours, usual_deg in _USUAL_WANDER_DEG:
        blocks = len(hours_deg) // hours
        if blocks >= 8:
            unwrapped = np.unwrap(hours_deg[-blocks * hours :], period=360.0)
            means_deg = unwrapped.reshape(blocks, hours).mean(axis=1)
            lag = HOUR_SLOTS if hours == 1 else 1
            wander_deg = 1.05 * median(np.abs(means_deg[lag:] - means_deg[:-lag]))
            roughness = max(
                roughness, wander_deg / math.hypot(usual_deg, rounding_deg / math.sqrt(hours))
            )
    return roughness


def find_creep_deg(subject: Subject) -> float | None:
    """A drift so slow that the baseline has followed it, once it has added up to something."""
    turbines = subject.judge.turbines
    own_deg = baseline.creep_deg(turbines, subject.index)
    if math.isnan(own_deg) or subject.record["displaced"]:
        return None
    others = neighbours_of(subject.record)
    others_deg = np.array([baseline.creep_deg(turbines, other) for other in others])
    gaps_deg = own_deg - others_deg[~np.isnan(others_deg)]
    if len(gaps_deg) < 2:
        return None
    beyond = np.abs(gaps_deg) > _CREEP_DEG
    return median(gaps_deg) if 2 * beyond.sum() > len(beyond) else None

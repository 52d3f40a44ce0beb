"""A site's running state, as three record types. Their bytes are the stored format.

A *slot* is ten minutes of a site's data time. All checks run on slots, so neither their
thresholds nor their memory depend on the sample rate.
"""

from typing import Any, TypeAlias

import numpy as np

from monitor.circular.core import kernel_fit, kernel_residual, von_mises, window
from monitor.engine.times import MINUTE_US

# One element of a structured array, which is a view of it.
Record: TypeAlias = Any

SLOT_US = 10 * MINUTE_US
HOUR_SLOTS = 6
DAY_SLOTS = 24 * HOUR_SLOTS
NEVER_US = -(2**62)

RING_SAMPLES = 512
# The rest of the ring is for finding duplicates, and for the neighbours to look back in.
MAX_HELD_SAMPLES = 400
DETECTOR_SAMPLES = 144
KERNEL_RESIDUALS = 72
CALIBRATION_SAMPLES = 2000

HISTORY_SLOTS = 14 * DAY_SLOTS
TREND_HOURS = 30 * 24
MAX_NEIGHBOURS = 6
SECTORS = 24

# Operating slots in each window. The two longest offset windows hold one value an hour.
OFFSET_SLOTS = (9, 36, 144, 360)
FIRST_HOURLY_SCALE = 2
STEP_SLOTS = 60
SPIKE_SLOTS = 84
NO_STEP = 255

# Three ages of a baseline; see baseline.py.
IN_USE, NEXT, LEARNING = 0, 1, 2


def _record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    return np.dtype(list(fields), align=True)


SITE = _record(
    # From the settings.
    ("calm_below_mps", "f8"),
    ("min_offset_deg", "f8"),
    ("max_wait_us", "i8"),
    ("silent_after_periods", "i8"),
    ("silent_after_us", "i8"),
    ("retire_after_us", "i8"),
    ("published", "?"),
    ("all_scores", "?"),
    # The site's time; see clock.py.
    ("time_us", "i8"),
    ("ahead_run", "i8"),
    ("ahead_from_us", "i8"),
    ("forced_us", "i8"),
    ("running", "?"),
    ("held", "i8"),
    # Slots. Only those with samples count as closed, so the history has no room for site gaps.
    ("open_slot", "i8"),
    ("slot_used", "?"),
    ("closed", "i8"),
    ("closed_slots", "i4", HISTORY_SLOTS),
    ("gap_us", "i8"),
    ("gap_told", "?"),
    ("unusable_us", "i8"),
    ("silent", "?"),
    ("newest_used_us", "i8"),
    # Results of the present call.
    ("wants_review", "?"),
    ("scored", "i8"),
    ("accepted", "i8"),
    # Scratch space for the neighbours' directions.
    ("votes_deg", "f8", MAX_NEIGHBOURS),
)

# Apart from TURBINE, because every sample scans all of a site's clocks.
CLOCK = _record(
    ("latest_us", "i8"),
    ("period_us", "i8"),
    ("batch_us", "i8"),
    ("awaited_until_us", "i8"),
    ("held", "i8"),
    ("first_held_us", "i8"),
)

FIRST_LEARNED_FIELD = "von_mises"
TURBINE = _record(
    ("label", "i8"),  # The index of its name in the present call's output.
    ("signal", "i8"),
    ("has_power", "?"),
    ("samples", "i8"),
    ("judged", "i8"),
    ("von_mises_flags", "i8"),
    ("kernel_flags", "i8"),
    # The newest samples in time order; see ring.py.
    ("ring_start", "i8"),
    ("ring_count", "i8"),
    ("ring_time_us", "i8", RING_SAMPLES),
    ("ring_direction_deg", "f4", RING_SAMPLES),
    ("ring_speed_mps", "f4", RING_SAMPLES),
    ("ring_residual_deg", "f4", RING_SAMPLES),
    ("ring_judgement", "i1", RING_SAMPLES),
    ("ring_flagged", "u1", RING_SAMPLES),
    # The newest scored sample.
    ("last_us", "i8"),
    ("last_direction_deg", "f8"),
    ("last_speed_mps", "f8"),
    ("last_judgement", "i8"),
    ("last_residual_deg", "f8"),
    ("median_deg", "f8"),
    ("expected_deg", "f8"),
    ("cmad_deg", "f8"),
    ("von_mises_cutoff_deg", "f8"),
    ("kernel_distance_deg", "f8"),
    ("kernel_cutoff_deg", "f8"),
    ("von_mises", "i8", von_mises.words(DETECTOR_SAMPLES, CALIBRATION_SAMPLES)),
    ("kernel_residual", "i8", kernel_residual.words(KERNEL_RESIDUALS, CALIBRATION_SAMPLES)),
    # The open slot.
    ("slot_samples", "i8"),
    ("slot_operating", "i8"),
    ("slot_speed_sum_mps", "f8"),
    ("slot_vector", "f8", 4),  # Sine and cosine sums of the kept samples, then of the thrown ones.
    ("slot_step_deg", "f8"),
    ("slot_spikes", "f8"),
    ("slot_moved", "?"),
    ("slot_speed_changed", "?"),
    # The turbine's own signal; see motion.py.
    ("resolution_deg", "f8"),
    ("still_at_deg", "f8"),
    ("still_since_us", "i8"),
    ("still_slots", "i8"),
    ("longest_still_slots", "f8"),
    ("still_reference_deg", "f8"),
    ("contradicted_slots", "i8"),
    ("frozen_slots", "i8"),
    ("kept_deg", "f8"),
    ("thrown_run", "i8"),
    ("thrown_weight", "f8"),
    ("restless_deg", "f8"),
    ("thrown_deg", "f8"),
    ("steps", "i8", window.words(STEP_SLOTS)),
    ("step_cmad_deg", "f8"),
    ("usual_step_cmad_deg", "f8"),
    ("spike_shares", "f4", SPIKE_SLOTS),
    ("spike_score", "f8"),
    ("spike_deg", "f8"),
    ("spikes_since_us", "i8"),
    ("operating_slots", "i8"),
    ("quiet_us", "i8"),
    # Its place among the neighbours.
    ("neighbour_count", "i8"),
    ("neighbours", "i8", MAX_NEIGHBOURS),
    ("aligned", "?"),
    ("alone", "?"),
    ("lonely_slots", "i8"),
    ("level_deg", "f8", 3),
    ("sector_deg", "f4", 3 * SECTORS),
    ("sector_slots", "f4", 3 * SECTORS),
    ("experience_slots", "i8"),
    ("level_slots", "i8"),
    ("settled_level_deg", "f8"),
    # What is known of its open faults. The reviews set these.
    ("stuck", "?"),
    ("erratic", "?"),
    ("noisy", "?"),
    ("displaced", "?"),
    ("drifting", "?"),
    ("shift_deg", "f8"),
    ("shift_slots", "i8"),
    ("true_from_mps", "f8"),
    ("true_to_mps", "f8"),
    ("biased", "?"),
    ("silent", "?"),
    # Windows of the slots' residuals, one for each of OFFSET_SLOTS.
    ("compared_slots", "i8"),
    ("window_0", "i8", window.words(OFFSET_SLOTS[0])),
    ("window_1", "i8", window.words(OFFSET_SLOTS[1])),
    ("window_2", "i8", window.words(OFFSET_SLOTS[2] // HOUR_SLOTS)),
    ("window_3", "i8", window.words(OFFSET_SLOTS[3] // HOUR_SLOTS)),
    ("medians_deg", "f8", len(OFFSET_SLOTS)),
    ("speed_fit", "i8", kernel_fit.WORDS),
    ("speed_contrast_deg", "f8"),
    # For each closed slot, NaN where not known.
    ("history_direction_deg", "f4", HISTORY_SLOTS),  # Less the baseline.
    ("history_shift_deg", "f4", HISTORY_SLOTS),  # NaN if it was unfit to be a reference.
    ("history_residual_deg", "f4", HISTORY_SLOTS),
    ("history_speed_mps", "f4", HISTORY_SLOTS),
    ("history_step_deg", "u1", HISTORY_SLOTS),  # The size of its last step, or NO_STEP.
    ("trend_count", "i8"),
    ("trend_slot", "i4", TREND_HOURS),
    ("trend_deg", "f4", TREND_HOURS),
    # What the next review should look at: a sum of screen.py's reasons.
    ("review", "i8"),
)

"""What is done for each turbine in each slot, and when that calls for a review."""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.checks.alignment import windows, yaw
from monitor.engine.neighbours import baseline, reference
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

TREND_HOURS = 30 * 24
# From this speed up, a turbine surely runs and a stiff vane is pushed round.
STRONG_MPS = 6.5
# The mean departures in light and strong wind remember this many slots, clipped to this. When they
# are this far apart, a speed bias is sought, once the baseline is this old.
_BAND_MEMORY_SLOTS, _BAND_CLIP_DEG, _BAND_CONTRAST_DEG = 24, 20.0, 6.0
_BANDS_READY_SLOTS = 4 * DAY_SLOTS
# The time at each offset is counted in bins of this width.
DWELL_BIN_DEG = 4
_DWELL_BINS = 360 // DWELL_BIN_DEG

FIELDS = (
    # A bit for each window that is past its limit.
    Field("past_limits", "i8"),
    # In strong wind, then in light.
    Field("band_means_deg", "f8", shape=2),
    Field("bands_differ", "?"),
    # In compared slots: the next review in any case, and the first one for a suspicion.
    Field("review_at", "i8"),
    Field("retry_at", "i8"),
    # A ring of compared hours: the slot, the median residual, and the yaw travel that led to it.
    Field("trend_count", "i8"),
    Field("trend_slot", "i4", shape=TREND_HOURS),
    Field("trend_deg", "f4", shape=TREND_HOURS),
    Field("trend_travel_deg", "u2", shape=TREND_HOURS),
    # All the steps that the turbine has made, and the slots that it has spent at each offset.
    Field("offset_steps", "i8"),
    Field("dwell_slots", "f4", shape=_DWELL_BINS),
)


@compiled
def observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    yaw.follow(turbine)
    if math.isnan(turbine.residual_deg):
        return False
    departure_deg = angles.difference(turbine.residual_deg, turbine.shift_deg)
    _follow_bands(turbine, departure_deg)
    turbine.past_limits = 0
    if reference.reads_true(turbine, turbine.speed_mps):
        strangeness = baseline.strangeness(turbine, turbine.reference_deg)
        past = windows.push(site, turbine, departure_deg, strangeness)
        if past:
            turbine.past_limits = past & _ready_windows(turbine)
        if turbine.window_slots % HOUR_SLOTS == 0 and not math.isnan(turbine.medians_deg[0]):
            _add_to_trend(site, turbine)
        if turbine.learning and turbine.votes >= reference.MIN_NEIGHBOURS and not turbine.erratic:
            baseline.learn(turbine, departure_deg, turbine.reference_deg)
            windows.note_departure(turbines, index, departure_deg)
            at = int(angles.wrap(turbine.shift_deg + DWELL_BIN_DEG / 2) / DWELL_BIN_DEG)
            turbine.dwell_slots[at] += 1

    slots, is_suspect = turbine.compared_slots, turbine.past_limits or turbine.bands_differ
    # A large step is not kept waiting by an old doubt.
    is_large = turbine.past_limits & 1 and turbine.retry_at - slots > 2
    return bool(
        slots >= turbine.review_at or (is_suspect and slots >= turbine.retry_at) or is_large
    )


@compiled
def _ready_windows(turbine: Record) -> int:
    """A bit for each. A level must be older than a window, to be a measure for it."""
    ready = 0
    for scale in range(windows.SCALES if turbine.warm else 0):
        ready |= (turbine.displaced or turbine.level_slots >= 2 * windows.SLOTS[scale]) << scale
    # A run of spikes can fill most of the shortest window.
    return ready & ~1 if turbine.noisy else ready


@compiled
def _follow_bands(turbine: Record, departure_deg: float) -> None:
    means_deg, speed_mps = turbine.band_means_deg, turbine.speed_mps
    if speed_mps < windows.LIGHT_MPS or speed_mps >= STRONG_MPS:
        band = int(speed_mps < windows.LIGHT_MPS)
        clipped_deg = min(max(departure_deg, -_BAND_CLIP_DEG), _BAND_CLIP_DEG)
        means_deg[band] += (clipped_deg - means_deg[band]) / _BAND_MEMORY_SLOTS
    is_due = turbine.compared_slots % HOUR_SLOTS == 0
    is_due &= turbine.experience_slots >= _BANDS_READY_SLOTS
    # A bias must pass the light wind's wander too, so a smaller contrast is not worth a review.
    contrast_deg = max(_BAND_CONTRAST_DEG, 2 * turbine.wanders_deg[3])
    turbine.bands_differ = is_due and abs(means_deg[0] - means_deg[1]) > contrast_deg


@compiled
def _add_to_trend(site: Record, turbine: Record) -> None:
    at = turbine.trend_count % TREND_HOURS
    turbine.trend_count += 1
    turbine.trend_slot[at] = site.slot
    turbine.trend_deg[at] = angles.difference(turbine.medians_deg[0] + turbine.shift_deg, 0.0)
    turbine.trend_travel_deg[at] = min(turbine.yaw_travel_deg, 65_535.0)
    turbine.yaw_travel_deg = 0.0

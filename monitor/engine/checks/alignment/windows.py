"""The compiled part: window medians of a turbine's residuals, and their kernel fit over speed."""

import math

from monitor.circular.core import angles, kernel_fit, window
from monitor.circular.core.jit import compiled
from monitor.engine.neighbours import baseline, reference
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# Operating slots in each window. The two longest hold one value an hour.
OFFSET_SLOTS = (9, 36, 144, 360)
FIRST_HOURLY_SCALE = 2
# The least offset that counts in each.
OFFSET_LIMITS_DEG = (33.0, 13.0, 6.5, 0.0)
SPEED_CONTRAST_DEG = 5.0
TREND_HOURS = 30 * 24
_LOW_WIND_MPS, _HIGH_WIND_MPS = 4.5, 8.0
# The kernel fit is a mean, so what it sees is bounded.
_FIT_LIMIT_DEG = 30.0
_FIT_MEMORY_SLOTS = 200
# Fixed, because the fit must show a new dependence on speed before a loss could vote for it.
_FIT_BANDWIDTH_MPS = 0.8
_CAPACITIES = [
    slots // HOUR_SLOTS if scale >= FIRST_HOURLY_SCALE else slots
    for scale, slots in enumerate(OFFSET_SLOTS)
]

FIELDS = (
    *(
        Field(f"window_{scale}", "i8", shape=window.words(capacity))
        for scale, capacity in enumerate(_CAPACITIES)
    ),
    Field("medians_deg", "f8", shape=len(OFFSET_SLOTS)),
    Field("speed_fit", "i8", shape=kernel_fit.WORDS),
    Field("speed_contrast_deg", "f8"),
    Field("biased", "?"),
    Field("trend_count", "i8"),
    Field("trend_slot", "i4", shape=TREND_HOURS),
    Field("trend_deg", "f4", shape=TREND_HOURS),
)


def reset_windows(turbine: Record) -> None:
    """Empty the windows of residuals, as after a change of level."""
    for scale, capacity in enumerate(_CAPACITIES):
        window.init(turbine[f"window_{scale}"], capacity)
    turbine["medians_deg"] = turbine["speed_contrast_deg"] = math.nan
    kernel_fit.init(turbine["speed_fit"], _FIT_MEMORY_SLOTS, False, _FIT_BANDWIDTH_MPS)


@compiled
def observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if math.isnan(turbine.residual_deg):
        return False
    residual_deg = angles.difference(turbine.residual_deg, turbine.shift_deg)
    fit, reads_true = turbine.speed_fit[:], reference.reads_true(turbine, turbine.speed_mps)
    kernel_fit.learn(
        fit, turbine.speed_mps, min(max(residual_deg, -_FIT_LIMIT_DEG), _FIT_LIMIT_DEG)
    )
    if reads_true:
        _push(turbine, 0, turbine.window_0[:], residual_deg, 1)
        _push(turbine, 1, turbine.window_1[:], residual_deg, 1)
        if turbine.votes >= reference.MIN_NEIGHBOURS and turbine.learning and not turbine.erratic:
            baseline.learn(turbine, residual_deg, turbine.reference_deg)

    hour_deg, hourly = turbine.medians_deg[0], turbine.compared_slots % HOUR_SLOTS == 0
    if hourly and not math.isnan(hour_deg):
        low_deg = kernel_fit.predict(fit, _LOW_WIND_MPS)
        high_deg = kernel_fit.predict(fit, _HIGH_WIND_MPS)
        turbine.speed_contrast_deg = angles.difference(low_deg, high_deg)
        if reads_true:
            _push(turbine, 2, turbine.window_2[:], hour_deg, HOUR_SLOTS)
            _push(turbine, 3, turbine.window_3[:], hour_deg, HOUR_SLOTS)
            hour = turbine.trend_count % TREND_HOURS
            turbine.trend_slot[hour] = site.slot
            turbine.trend_deg[hour] = angles.difference(hour_deg + turbine.shift_deg, 0.0)
            turbine.trend_count += 1

    contrast = abs(turbine.speed_contrast_deg) > SPEED_CONTRAST_DEG
    due = turbine.compared_slots % DAY_SLOTS == 0 or (hourly and (turbine.biased or contrast))
    for scale in range(len(OFFSET_SLOTS) if hourly else FIRST_HOURLY_SCALE):
        due |= abs(turbine.medians_deg[scale]) > 0.8 * offset_limit_deg(scale, site.min_offset_deg)
    return bool(due)


@compiled
def _push(turbine: Record, scale: int, values: Table, value_deg: float, slots: int) -> None:
    window.push(values, value_deg, 0)
    if 3 * slots * window.count(values) >= 2 * OFFSET_SLOTS[scale]:
        turbine.medians_deg[scale] = angles.difference(window.median_deg(values), 0.0)


@compiled
def offset_limit_deg(scale: int, min_offset_deg: float) -> float:
    return max(OFFSET_LIMITS_DEG[scale], min_offset_deg)

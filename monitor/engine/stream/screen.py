"""Which turbines need a review after a slot.

The screen is a little more eager than the checks, which take their limits from here.
"""

from monitor.circular.core.jit import compiled
from monitor.engine.stream import clock as clocks_of
from monitor.engine.stream.layout import (
    DAY_SLOTS,
    FIRST_HOURLY_SCALE,
    HOUR_SLOTS,
    OFFSET_SLOTS,
    SLOT_US,
    Record,
)

SILENCE, STILLNESS, NOISE, BIAS, NEIGHBOURS, RETIREMENT = 1, 2, 4, 8, 16, 32

# The least offset that counts in each of the OFFSET_SLOTS windows.
OFFSET_LIMITS_DEG = (33.0, 13.0, 6.5, 0.0)
SPEED_CONTRAST_DEG = 5.0
STILL_SLOTS = 9
ERRATIC_STEP_DEG = 13.0
SPIKE_SCORE = 2.6
# The operating slots at which a new turbine is aligned with its neighbours.
ALIGN_SLOTS = 18


@compiled
def reasons(site: Record, clock: Record, turbine: Record, operating: bool, compared: bool) -> int:
    found = 0
    silent = turbine.quiet_us >= clocks_of.silent_after_us(site, clock.period_us) + clock.batch_us
    if (silent and not turbine.silent) or (turbine.silent and not turbine.quiet_us):
        found |= SILENCE
    idle_us = site.open_slot * SLOT_US - clock.latest_us
    if site.retire_after_us and turbine.quiet_us and idle_us > site.retire_after_us:
        found |= RETIREMENT
    still_slots = max(turbine.still_slots, turbine.frozen_slots)
    if (turbine.stuck or still_slots >= STILL_SLOTS) and (operating or turbine.frozen_slots):
        found |= STILLNESS
    if not operating:
        return found

    restless = turbine.step_cmad_deg > ERRATIC_STEP_DEG or turbine.spike_score >= SPIKE_SCORE
    if turbine.operating_slots % HOUR_SLOTS == 0 if turbine.noisy else restless:
        found |= NOISE
    every = DAY_SLOTS if turbine.aligned else ALIGN_SLOTS
    if turbine.operating_slots % every == 0:
        found |= NEIGHBOURS

    if compared:
        hourly = turbine.compared_slots % HOUR_SLOTS == 0
        contrast = abs(turbine.speed_contrast_deg) > SPEED_CONTRAST_DEG
        daily = turbine.compared_slots % DAY_SLOTS == 0
        if daily or (hourly and (turbine.biased or contrast)):
            found |= BIAS
        for scale in range(len(OFFSET_SLOTS) if hourly else FIRST_HOURLY_SCALE):
            if abs(turbine.medians_deg[scale]) > 0.8 * offset_limit_deg(scale, site.min_offset_deg):
                found |= BIAS
    return found


@compiled
def offset_limit_deg(scale: int, min_offset_deg: float) -> float:
    return max(OFFSET_LIMITS_DEG[scale], min_offset_deg)

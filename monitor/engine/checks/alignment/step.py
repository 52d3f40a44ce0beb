"""Dates and measures the step that a window has shown."""

from dataclasses import dataclass

from monitor.circular.core import angles
from monitor.engine.checks.alignment import history, windows
from monitor.engine.checks.alignment.blame import blamed_offset_deg
from monitor.engine.checks.alignment.watch import STRONG_MPS
from monitor.engine.judge.views import Integers, TurbineView
from monitor.engine.statistics import centre_deg, onset_of, signed
from monitor.engine.times import HOUR_US

# An idling turbine, or a vane with a stiff bearing, can read this far off. So a smaller step waits
# until it has shown in strong wind on a turbine that is known to run, but for no longer than this.
_IDLE_DEG, _STIFF_DEG, _DOUBT_US = 17.0, 15.5, 36 * HOUR_US
_TELLING_SLOTS = 12
# Blame measures the step a second time, and may find it this share of the limit.
_SECOND_LOOK = 0.9


@dataclass(frozen=True)
class Step:
    # From the turbine's present level.
    size_deg: float
    onset_us: int
    # The compared slots from the onset on.
    slots: Integers


def find(turbine: TurbineView, since_us: int) -> Step | None:
    """The step since this time that the shortest window shows, if this turbine is to blame."""
    record = turbine.record
    # A signal at rest may be stuck, and then its residual says nothing about an offset.
    if not record["past_limits"] or record["still_slots"] >= 3:
        return None
    slots = history.compared(turbine, since_us, record["true_from_mps"], record["true_to_mps"])
    for scale in range(windows.SCALES):
        if record["past_limits"] >> scale & 1 and (step := _in_window(turbine, slots, scale)):
            return step
    return None


def _in_window(turbine: TurbineView, slots: Integers, scale: int) -> Step | None:
    record, level_deg = turbine.record, float(turbine.record["shift_deg"])
    length, median_deg = min(windows.SLOTS[scale], len(slots)), float(record["medians_deg"][scale])
    if 2 * length < windows.SLOTS[0]:
        return None
    departures_deg = signed(turbine.residuals_deg[slots] - level_deg)
    # The change must reach to the present, and not be one that has already passed.
    lately_deg = centre_deg(departures_deg[-length // 3 :])
    if angles.distance(lately_deg, median_deg) > abs(lately_deg):
        return None
    onset = min(onset_of(departures_deg, median_deg), len(slots) - (length + 1) // 2)
    onset_us, limit_deg = int(turbine.times_us[slots[onset]]), float(record["limits_deg"][scale])
    # To be back with the others needs no proof of whose fault it was.
    if level_deg:
        size_deg = centre_deg(departures_deg[onset:])
        if windows.is_return(level_deg, size_deg, limit_deg):
            return Step(size_deg, onset_us, slots[onset:])
    blamed_deg = blamed_offset_deg(turbine, slots[onset:], level_deg)
    least_deg = max(_SECOND_LOOK * limit_deg, turbine.settings.min_offset_deg)
    if blamed_deg is None or abs(blamed_deg) < least_deg:
        return None
    return Step(blamed_deg, onset_us, slots[onset:])


def is_doubtful(turbine: TurbineView, step: Step) -> bool:
    is_old = history.judged_us(turbine, len(step.slots)) >= _DOUBT_US
    if abs(step.size_deg) > (_STIFF_DEG if turbine.record["has_power"] else _IDLE_DEG) or is_old:
        return False
    strong = step.slots[turbine.speeds_mps[step.slots] >= STRONG_MPS]
    if len(strong) < _TELLING_SLOTS or not turbine.record["has_power"]:
        return True
    strong_deg = centre_deg(turbine.residuals_deg[strong] - turbine.record["shift_deg"])
    return strong_deg / step.size_deg < 0.6

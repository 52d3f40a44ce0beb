"""Four sliding windows of a turbine's departure from its present level, and the limit of each.

Each window measures its own *wander*: the root mean square change of its median from one window to
the next, in strong wind and in light. A fault changes the median once, and the weather does so all
the time. A median is past its limit when it is several wanders, and several CMADs, from zero.
"""

import math

from monitor.circular.core import angles, window
from monitor.circular.core.jit import compiled
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import HOUR_SLOTS

# Compared slots in each window: 1.5, 6, 24 and 60 hours. The last two hold one value an hour.
SLOTS = (9, 36, 144, 360)
SCALES = len(SLOTS)
_CAPACITIES = (*SLOTS[:2], *(slots // HOUR_SLOTS for slots in SLOTS[2:]))
# A smaller step can wait for a longer window. None is under `detection.min_offset_deg`.
LEAST_DEG = (30.0, 12.0, 6.0, 0.0)
# The limit in wanders. Short windows are tested more often, and their tails are heavier.
_WANDERS = (7.0, 5.0, 4.0, 2.2)
# Masts and stations have slow weather of their own, so no window of theirs gets fewer than this.
_STATION_WANDERS = 3.6
# The limit in the window's own CMADs: a fault holds still, and a spell of odd weather does not.
_CMADS = (4.0, 2.0, 1.3, 0.9)
# The limit in wind from unknown sectors, in the baseline's `surprise_deg`. In the longest
# window, the errors of several sectors partly cancel.
_SURPRISES = (3.5, 3.5, 3.5, 2.25)

# Below this, the air is often stable and turbines idle. The two kinds of wind are measured apart.
LIGHT_MPS = 5.5
# A change counts for this many wanders at most, in strong wind and in light, so that a fault that
# comes and goes does not hide itself. In light wind the weather too has rare, large swings.
_COUNTED_WANDERS = (3.0, 6.0)
# Until it is measured, a wander is guessed: the first in degrees, and the others as a share of the
# next shorter window's.
_FIRST_WANDER_DEG, _USUAL_SHARE = 5.0, 0.65
# Quick weather averages out to this share of the shorter window's wander, and slow weather shows in
# the usual departure of single slots. What is measured beyond both is a fault that comes and goes.
_MOST_SHARE = 0.85
# Quick noise makes this much of any departure. The rest can make this many times as much wander.
_QUICK_DEG, _SLOW_DEPARTURES = 2.0, 1.8
# The usual departure is a running median, which moves by these shares a slot, at first and later.
_FIRST_GAIN, _GAIN = 0.02, 0.002
# The guess weighs as much as this many changes. Each window remembers one to two months of them.
_GUESS_WEIGHT, _MEMORY = 4.0, (400.0, 150.0, 60.0, 30.0)

FIELDS = (
    *(
        Field(f"window_{scale}", "i8", shape=window.words(capacity))
        for scale, capacity in enumerate(_CAPACITIES)
    ),
    # Slots since the windows were emptied.
    Field("window_slots", "i8"),
    # For each window: its median once it is full, that of the window before, and its last limit.
    Field("medians_deg", "f8", math.nan, SCALES),
    Field("earlier_medians_deg", "f8", math.nan, SCALES),
    Field("limits_deg", "f8", math.nan, SCALES),
    # The shares of it that are in light wind, and in wind from unknown sectors.
    Field("light_shares", "f8", shape=SCALES),
    Field("strange_shares", "f8", shape=SCALES),
    # For each window, in strong wind and then in light: the squared changes, their count, and the
    # wander that follows.
    Field("wander_sums", "f8", shape=2 * SCALES),
    Field("wander_weights", "f8", shape=2 * SCALES),
    Field("wanders_deg", "f8", _FIRST_WANDER_DEG, 2 * SCALES),
    # The median size of its departures, and the wander that slow weather can then make.
    Field("usual_departure_deg", "f8", _FIRST_WANDER_DEG),
    Field("slow_weather_deg", "f8", _FIRST_WANDER_DEG),
)


def empty(record: Record) -> None:
    """What the windows have measured of the wander stays."""
    for scale, capacity in enumerate(_CAPACITIES):
        window.init(record[f"window_{scale}"], capacity)
    record["window_slots"] = 0
    record["medians_deg"] = record["earlier_medians_deg"] = math.nan


@compiled
def note_departure(turbines: Table, index: int, departure_deg: float) -> None:
    """Learn how far single slots usually are from the level."""
    turbine = turbines[index]
    gain = _GAIN if turbine.warm else _FIRST_GAIN
    factor = 1 + gain if abs(departure_deg) > turbine.usual_departure_deg else 1 - gain
    turbine.usual_departure_deg = max(factor * turbine.usual_departure_deg, 0.1)
    if turbine.window_slots % SLOTS[0] == 0:
        # Turbines that produce are in the same air, so what the calmest does not have is a fault.
        least_deg = turbine.usual_departure_deg
        for place in range(turbine.neighbour_count if turbine.has_power else 0):
            least_deg = min(least_deg, turbines[turbine.neighbours[place]].usual_departure_deg)
        turbine.slow_weather_deg = _SLOW_DEPARTURES * (least_deg - _QUICK_DEG)


@compiled
def push(site: Record, turbine: Record, departure_deg: float, strangeness: float) -> int:
    """Add a slot. Returns a bit for each window that is past its limit."""
    turbine.window_slots += 1
    light = 1.0 if turbine.speed_mps < LIGHT_MPS else 0.0
    for scale in range(SCALES):
        gain = 1 / min((SLOTS[scale] + 1) / 2, turbine.window_slots)
        turbine.light_shares[scale] += gain * (light - turbine.light_shares[scale])
        turbine.strange_shares[scale] += gain * (strangeness - turbine.strange_shares[scale])
    past = _push(site, turbine, 0, turbine.window_0[:], departure_deg)
    past |= _push(site, turbine, 1, turbine.window_1[:], departure_deg)
    if turbine.window_slots % HOUR_SLOTS == 0:
        hour_deg = window.median_deg(turbine.window_0[:])
        past |= _push(site, turbine, 2, turbine.window_2[:], hour_deg)
        past |= _push(site, turbine, 3, turbine.window_3[:], hour_deg)
    return past


@compiled
def _push(site: Record, turbine: Record, scale: int, values: Table, value_deg: float) -> int:
    window.push(values, value_deg, 0)
    if turbine.window_slots < SLOTS[scale]:
        return 0
    median_deg = turbine.medians_deg[scale] = angles.difference(window.median_deg(values), 0.0)
    limit_deg = turbine.limits_deg[scale] = _limit_deg(site, turbine, scale)
    if turbine.window_slots % SLOTS[scale] == 0:
        _measure_wander(turbine, scale)
    if not (abs(median_deg) > limit_deg or is_return(turbine.shift_deg, median_deg, limit_deg)):
        return 0
    cmad_deg = window.summary(values)[1]
    if turbine.erratic:
        cmad_deg = max(cmad_deg, turbine.step_cmad_deg)
    return int(abs(median_deg) > _CMADS[scale] * cmad_deg) << scale


@compiled
def _limit_deg(site: Record, turbine: Record, scale: int) -> float:
    light, wanders_deg = turbine.light_shares[scale], turbine.wanders_deg
    variance = (1 - light) * wanders_deg[2 * scale] ** 2 + light * wanders_deg[2 * scale + 1] ** 2
    weather = _WANDERS[scale] ** 2 * variance
    least = max(LEAST_DEG[scale], site.min_offset_deg) ** 2
    # Nothing comes after the longest window, so it must be sure that the least offset is reached.
    squared = least + weather if scale == SCALES - 1 else max(least, weather)
    if not turbine.has_power:
        squared = max(squared, _STATION_WANDERS**2 * variance)
    unknown_deg = _SURPRISES[scale] * turbine.surprise_deg * turbine.strange_shares[scale]
    return math.sqrt(squared + unknown_deg**2)


@compiled
def is_return(shift_deg: float, step_deg: float, limit_deg: float) -> bool:
    """A step that lands on the normal is no chance, so about half the limit is enough for it."""
    size_deg = abs(step_deg)
    return size_deg > limit_deg / 2 and angles.distance(shift_deg, -step_deg) < size_deg / 3


@compiled
def _measure_wander(turbine: Record, scale: int) -> None:
    change_deg = angles.distance(turbine.medians_deg[scale], turbine.earlier_medians_deg[scale])
    turbine.earlier_medians_deg[scale] = turbine.medians_deg[scale]
    if math.isnan(change_deg) or turbine.erratic or not turbine.learning:
        return
    sums, weights, wanders_deg = turbine.wander_sums, turbine.wander_weights, turbine.wanders_deg
    for light in range(2):
        weight = turbine.light_shares[scale] if light else 1 - turbine.light_shares[scale]
        at, kept = 2 * scale + light, 1 - weight / _MEMORY[scale]
        counted_deg = min(change_deg, _COUNTED_WANDERS[light] * wanders_deg[at])
        sums[at] = kept * sums[at] + weight * counted_deg**2
        weights[at] = kept * weights[at] + weight
        guess_deg, most_deg = _FIRST_WANDER_DEG, math.inf
        for at in range(light, 2 * SCALES, 2):
            variance = (sums[at] + _GUESS_WEIGHT * guess_deg**2) / (weights[at] + _GUESS_WEIGHT)
            wanders_deg[at] = min(math.sqrt(variance), most_deg)
            guess_deg = _USUAL_SHARE * wanders_deg[at]
            most_deg = max(_MOST_SHARE * wanders_deg[at], turbine.slow_weather_deg)

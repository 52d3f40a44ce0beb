"""A turbine's normal offset from its neighbours: a level, plus a value for each wind sector.

Wakes and terrain make the offset depend on the direction by several degrees. The checks use a
copy that is two to four operating days old, so a baseline cannot learn a fault before it is found.
"""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS

SECTORS = 24
# The three ages of a baseline.
IN_USE, NEXT, LEARNING = 0, 1, 2
FIELDS = (
    Field("level_deg", "f8", shape=3),
    Field("sector_deg", "f4", shape=3 * SECTORS),
    Field("sector_slots", "f4", shape=3 * SECTORS),
    Field("experience_slots", "i8"),
    Field("level_slots", "i8"),
    Field("settled_level_deg", "f8"),
    # While an offset is open, `shift_deg` carries it.
    Field("displaced", "?"),
    Field("drifting", "?"),
    Field("shift_deg", "f8"),
    Field("shift_slots", "i8"),
)

# No offset is judged before a baseline has learned from this many slots.
WARM_UP_SLOTS = 3 * DAY_SLOTS // 2
_FIRST_ERROR_DEG = 50.0
# For this long, what is learned is used at once.
YOUNG_SLOTS = 2 * DAY_SLOTS
SETTLED_SLOTS = 30 * DAY_SLOTS
_AGE_SLOTS = 2 * DAY_SLOTS
_LEVEL_MEMORY_SLOTS = 2500
_SECTOR_MEMORY_SLOTS = 600.0
_SECTOR_PRIOR_SLOTS = 30.0
_KNOWN_SECTOR_SLOTS = 60.0
_SHIFT_MEMORY_SLOTS = 400
_DRIFT_MEMORY_SLOTS = 100
# No slot pulls harder than this, which makes the averages nearly medians.
_PULL_DEG = 6.0


@compiled
def _sector(direction_deg: float) -> tuple[int, int, float]:
    """The two sectors that a direction lies between, and the share of the second."""
    position = angles.wrap(direction_deg) * (SECTORS / 360.0)
    first = int(position)
    return first % SECTORS, (first + 1) % SECTORS, position - first


@compiled
def _sector_deg(turbine: Record, age: int, direction_deg: float) -> float:
    first, second, share = _sector(direction_deg)
    values = turbine.sector_deg
    return float(
        values[age * SECTORS + first] * (1 - share) + values[age * SECTORS + second] * share
    )


@compiled
def remove(turbine: Record, direction_deg: float) -> float:
    """The turbine's reading in the frame that the site's turbines share."""
    level_deg = direction_deg - turbine.level_deg[IN_USE]
    return angles.wrap(level_deg - _sector_deg(turbine, IN_USE, level_deg - turbine.shift_deg))


@compiled
def copy(turbine: Record, source: int, to: int) -> None:
    turbine.level_deg[to] = turbine.level_deg[source]
    for sector in range(SECTORS):
        turbine.sector_deg[to * SECTORS + sector] = turbine.sector_deg[source * SECTORS + sector]
        slots = turbine.sector_slots[source * SECTORS + sector]
        turbine.sector_slots[to * SECTORS + sector] = slots


@compiled
def learn(turbine: Record, residual_deg: float, reference_deg: float) -> None:
    """Learn from one slot. While an offset is open, its size moves instead of the level."""
    error_deg = residual_deg - turbine.level_deg[LEARNING] + turbine.level_deg[IN_USE]
    error_deg -= _sector_deg(turbine, LEARNING, reference_deg)
    error_deg += _sector_deg(turbine, IN_USE, reference_deg)
    limit_deg = max(_PULL_DEG, turbine.resolution_deg)
    pull_deg = min(max(error_deg, -limit_deg), limit_deg)

    turbine.experience_slots += 1
    if turbine.displaced:
        turbine.shift_slots += 1
        memory_slots = _DRIFT_MEMORY_SLOTS if turbine.drifting else _SHIFT_MEMORY_SLOTS
        gain = 1.4 / min(turbine.shift_slots, memory_slots)
        turbine.shift_deg = angles.difference(turbine.shift_deg + gain * pull_deg, 0.0)
    else:
        turbine.level_slots += 1
        # The first alignment may have been made in fickle wind, and be tens of degrees out.
        settling = turbine.experience_slots < WARM_UP_SLOTS and abs(error_deg) < _FIRST_ERROR_DEG
        slots = min(turbine.level_slots, _LEVEL_MEMORY_SLOTS)
        turbine.level_deg[LEARNING] += (error_deg if settling else pull_deg) / slots
    if turbine.level_slots == SETTLED_SLOTS:
        turbine.settled_level_deg = mean_deg(turbine)

    if not turbine.displaced or turbine.shift_slots > DAY_SLOTS:
        first, second, share = _sector(reference_deg)
        for sector, weight in ((first, 1 - share), (second, share)):
            at = LEARNING * SECTORS + sector
            # Known sectors would soak up a drift, and make it look slower than it is.
            if turbine.displaced and turbine.sector_slots[at] > _KNOWN_SECTOR_SLOTS:
                continue
            turbine.sector_slots[at] = min(turbine.sector_slots[at] + weight, _SECTOR_MEMORY_SLOTS)
            gain = weight / (turbine.sector_slots[at] + _SECTOR_PRIOR_SLOTS)
            turbine.sector_deg[at] += gain * pull_deg

    if turbine.level_slots < YOUNG_SLOTS and not turbine.displaced:
        copy(turbine, LEARNING, NEXT)
        copy(turbine, LEARNING, IN_USE)
    elif turbine.experience_slots % _AGE_SLOTS == 0:
        copy(turbine, NEXT, IN_USE)
        copy(turbine, LEARNING, NEXT)


@compiled
def mean_deg(turbine: Record) -> float:
    """The baseline in use, averaged over the directions that the wind comes from."""
    total_deg = slots = 0.0
    for sector in range(SECTORS):
        total_deg += turbine.sector_deg[sector] * turbine.sector_slots[sector]
        slots += turbine.sector_slots[sector]
    return float(turbine.level_deg[IN_USE] + (total_deg / slots if slots else 0.0))


@compiled
def creep_deg(turbines: Table, index: int) -> float:
    """How far the baseline has moved since it settled. It follows a slow enough drift."""
    # Python passes a table to compiled code ten times faster than it passes a record.
    turbine = turbines[index]
    if turbine.level_slots < SETTLED_SLOTS:
        return math.nan
    return float(mean_deg(turbine) - turbine.settled_level_deg)

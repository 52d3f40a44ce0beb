"""A turbine's normal place in the site's frame: a level, plus a value for each wind sector.

Wakes and terrain make it depend on the direction by several degrees. The copy in use is two to four
operating days old, so a fault is found before it can be learned. While an offset is present, the
level stands still and `shift_deg` follows the fault, so the turbine can still be watched.
"""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS

SECTORS = 24
# The three ages of a baseline, oldest first.
IN_USE, NEXT, LEARNING = 0, 1, 2
# No offset is judged before a baseline has learned from this many slots.
WARM_UP_SLOTS = 3 * DAY_SLOTS // 2
# A copy grows one age older in this time. A level that is younger is used at once.
_AGE_SLOTS = 2 * DAY_SLOTS
# The level follows the wander of weeks, an offset that of days, and a drift that of hours.
_LEVEL_MEMORY_SLOTS = 2500
_SHIFT_MEMORY_SLOTS = 400
_DRIFT_MEMORY_SLOTS = 100
_SECTOR_MEMORY_SLOTS = 600.0
# A sector counts as half known after this many slots.
_SECTOR_PRIOR_SLOTS = 30.0
# How far off a sector may be, before any has been seen.
_FIRST_SURPRISE_DEG = 4.0
# No slot pulls harder than this, which makes the averages nearly medians.
_PULL_DEG = 6.0

FIELDS = (
    # Its warm-up is over.
    Field("warm", "?"),
    Field("level_deg", "f8", shape=3),
    Field("sector_deg", "f4", shape=3 * SECTORS),
    Field("sector_slots", "f4", shape=3 * SECTORS),
    # How far off a sector that has not been seen may be, going by those that have.
    Field("surprise_deg", "f8", _FIRST_SURPRISE_DEG),
    # The slots learned from in all, and by the present level.
    Field("experience_slots", "i8"),
    Field("level_slots", "i8"),
    # The mean baseline when it had settled. The frame hangs on these; see frame.py.
    Field("settled_level_deg", "f8", math.nan),
    # The present offset, and the slots that it has been measured on.
    Field("displaced", "?"),
    Field("drifting", "?"),
    Field("shift_deg", "f8"),
    Field("shift_slots", "i8"),
)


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
def _copy(turbine: Record, source: int, to: int) -> None:
    turbine.level_deg[to] = turbine.level_deg[source]
    for sector in range(SECTORS):
        turbine.sector_deg[to * SECTORS + sector] = turbine.sector_deg[source * SECTORS + sector]
        slots = turbine.sector_slots[source * SECTORS + sector]
        turbine.sector_slots[to * SECTORS + sector] = slots


def unlearn(record: Record) -> None:
    """Drop what was learned lately, since it may have been learned from a fault."""
    for name in ("level_deg", "sector_deg", "sector_slots"):
        ages = record[name].reshape(3, -1)
        ages[:] = ages[IN_USE]


@compiled
def strangeness(turbine: Record, direction_deg: float) -> float:
    """1 in wind from a sector that the baseline has never seen, and near 0 in a known one."""
    first, second, share = _sector(direction_deg)
    slots = turbine.sector_slots[first] * (1 - share) + turbine.sector_slots[second] * share
    return float(_SECTOR_PRIOR_SLOTS / (_SECTOR_PRIOR_SLOTS + slots))


@compiled
def learn(turbine: Record, departure_deg: float, reference_deg: float) -> None:
    """Learn from one slot's residual, less the present offset."""
    error_deg = departure_deg - turbine.level_deg[LEARNING] + turbine.level_deg[IN_USE]
    error_deg -= _sector_deg(turbine, LEARNING, reference_deg)
    error_deg += _sector_deg(turbine, IN_USE, reference_deg)
    limit_deg = max(_PULL_DEG, turbine.resolution_deg)
    pull_deg = min(max(error_deg, -limit_deg), limit_deg)

    turbine.experience_slots += 1
    if turbine.displaced:
        turbine.shift_slots += 1
        memory_slots = _DRIFT_MEMORY_SLOTS if turbine.drifting else _SHIFT_MEMORY_SLOTS
        # Clipped errors are smaller than the true ones, which the factor makes up for.
        gain = 1.4 / min(turbine.shift_slots, memory_slots)
        turbine.shift_deg = angles.difference(turbine.shift_deg + gain * pull_deg, 0.0)
    else:
        turbine.level_slots += 1
        turbine.level_deg[LEARNING] += pull_deg / min(turbine.level_slots, _LEVEL_MEMORY_SLOTS)

    # Sectors wait for the level. And a fault that comes with one wind must not pass for terrain.
    known_slots = turbine.shift_slots if turbine.displaced else turbine.experience_slots
    if known_slots > DAY_SLOTS and abs(error_deg) < 3 * limit_deg:
        first, second, share = _sector(reference_deg)
        _learn_sector(turbine, LEARNING * SECTORS + first, 1 - share, pull_deg)
        _learn_sector(turbine, LEARNING * SECTORS + second, share, pull_deg)

    if turbine.level_slots < _AGE_SLOTS and not turbine.displaced:
        _copy(turbine, LEARNING, NEXT)
        _copy(turbine, LEARNING, IN_USE)
    elif turbine.experience_slots % _AGE_SLOTS == 0:
        _copy(turbine, NEXT, IN_USE)
        _copy(turbine, LEARNING, NEXT)
        turbine.surprise_deg = _surprise_deg(turbine)


@compiled
def _learn_sector(turbine: Record, at: int, weight: float, pull_deg: float) -> None:
    # Known sectors would soak up a drift, and make it look slower than it is.
    if not (turbine.displaced and turbine.sector_slots[at] > 2 * _SECTOR_PRIOR_SLOTS):
        turbine.sector_slots[at] = min(turbine.sector_slots[at] + weight, _SECTOR_MEMORY_SLOTS)
        turbine.sector_deg[at] += (
            weight * pull_deg / (turbine.sector_slots[at] + _SECTOR_PRIOR_SLOTS)
        )


@compiled
def _surprise_deg(turbine: Record) -> float:
    """The root mean square of the known sectors, and of two made-up ones."""
    total, known = 2 * _FIRST_SURPRISE_DEG**2, 2.0
    for sector in range(SECTORS):
        slots = turbine.sector_slots[sector]
        # A value starts from 0, so it is already scaled by how well it is known.
        total += turbine.sector_deg[sector] ** 2
        known += (slots / (slots + _SECTOR_PRIOR_SLOTS)) ** 2
    return math.sqrt(total / known)

"""What wakes and terrain add to a turbine's reading, by the direction of the wind.

It is learned from hours that are three days old, so that a fault is found before it can be learned.
"""

from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.tables import Array, Record, Rows, array

SECTORS = 24
_WAITING_HOURS = 72
# A sector is half known after the first number of hours, and forgets beyond the second.
_HALF_KNOWN_HOURS, _MEMORY_HOURS = 5.0, 100.0
# How far off a sector may be, before any has been seen.
FIRST_UNSEEN_DEG = 4.0
# No hour pulls harder than this, which makes the means nearly medians.
_PULL_DEG = 5.0
# What the hours of about this long have in common is the level's doing, as when it drifts.
_COMMON_HOURS = 72.0


class Terrain(Record):
    sector_deg: Array = array(SECTORS, "f4")
    sector_hours: Array = array(SECTORS, "f4")
    # The σ of a sector that has not been seen, going by those that have.
    unseen_deg: float = FIRST_UNSEEN_DEG
    # The hours that wait: their first slots, their wind, and the reading less wind and level.
    slots: Array = array(_WAITING_HOURS, "i4")
    winds_deg: Array = array(_WAITING_HOURS, "f4", nan)
    gaps_deg: Array = array(_WAITING_HOURS, "f4")
    added: int
    learned: int
    common_deg: float


@compiled
def _between(wind_deg: float) -> tuple[int, int, float]:
    """The two sectors that a wind lies between, and the share of the second."""
    position = angles.wrap(wind_deg) * (SECTORS / 360.0)
    first = int(position)
    return first % SECTORS, (first + 1) % SECTORS, position - first


@compiled
def at(terrain: Terrain, wind_deg: float) -> tuple[float, float]:
    """What it adds in this wind, and the σ of that."""
    first, second, share = _between(wind_deg)
    hours = terrain.sector_hours[first] * (1 - share) + terrain.sector_hours[second] * share
    added_deg = terrain.sector_deg[first] * (1 - share) + terrain.sector_deg[second] * share
    return added_deg, terrain.unseen_deg * _HALF_KNOWN_HOURS / (_HALF_KNOWN_HOURS + hours)


@compiled
def add_hour(terrain: Terrain, slot: int, wind_deg: float, gap_deg: float) -> None:
    """A new turbine's hours wait for less long."""
    while terrain.added - terrain.learned >= min(_WAITING_HOURS, 1 + terrain.added // 4):
        cell = terrain.learned % _WAITING_HOURS
        terrain.learned += 1
        first, second, share = _between(terrain.winds_deg[cell])
        error_deg = terrain.gaps_deg[cell] - at(terrain, terrain.winds_deg[cell])[0]
        error_deg -= terrain.common_deg
        # A fault that comes with one wind must not pass for terrain.
        if abs(error_deg) < 3 * _PULL_DEG:
            pull_deg = min(max(error_deg, -_PULL_DEG), _PULL_DEG)
            terrain.common_deg += pull_deg / _COMMON_HOURS
            for sector, weight in ((first, 1 - share), (second, share)):
                hours = min(terrain.sector_hours[sector] + weight, _MEMORY_HOURS)
                terrain.sector_hours[sector] = hours
                terrain.sector_deg[sector] += weight * pull_deg / (hours + _HALF_KNOWN_HOURS)
    cell = terrain.added % _WAITING_HOURS
    terrain.slots[cell], terrain.winds_deg[cell], terrain.gaps_deg[cell] = slot, wind_deg, gap_deg
    terrain.added += 1


def drop_hours(terrain: Terrain, from_slot: int) -> None:
    """Those since a change were measured from the wrong level."""
    terrain.gaps_deg[terrain.slots >= from_slot] = nan


def steady(terrains: Rows[Terrain]) -> Array:
    """Take each turbine's mean out of its terrain, and return it, since it belongs to the level.

    What all turbines have in common goes too. Each learns against the others, so nothing else
    keeps that from wandering.
    """
    sectors_deg, hours = terrains["sector_deg"], terrains["sector_hours"]
    known = hours / (hours + _HALF_KNOWN_HOURS)
    means_deg: Array = (sectors_deg * hours).sum(axis=1) / (hours.sum(axis=1) + _HALF_KNOWN_HOURS)
    sectors_deg -= means_deg[:, None] * (hours > 0)
    sectors_deg -= known * (sectors_deg.sum(axis=0) / (known.sum(axis=0) + 1))
    # Sectors that lie side by side are alike, so a few say little of the rest.
    squares = sectors_deg**2 + (1 - known) ** 2 * FIRST_UNSEEN_DEG**2
    terrains["unseen_deg"] = np.sqrt(
        squares.sum(axis=1) / (known**2 + (1 - known) ** 2).sum(axis=1)
    )
    return means_deg

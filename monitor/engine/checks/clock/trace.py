"""The last 42 hours of a turbine's wind and of its neighbours', and how well the two usually fit.

A *misfit* compares two series of changes: the sum of their differences over the sum of their sizes.
It is 0 where they are the same and about 0.7 where they are unrelated, whether the wind is gusty or
steady, and whatever offset lies between them.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# A power of two, so that a slot's place is quick to find.
SLOTS = 256
# The rows of the trace.
SPEED, PEERS_SPEED, DIRECTION, PEERS_DIRECTION = range(4)
# The misfits: of the speed's change in an hour, of its steps, of the direction's, and of the speed.
HOURLY, SPEED_STEPS, DIRECTION_STEPS, LEVEL = range(4)
# Added to the sum of two speeds, since they differ by more than their share in light air.
LEVEL_FLOOR_MPS = 6.0

_PER_UNIT, _MISSING = 50, -32768
_RECENT_SLOTS, _LASTING_SLOTS, _USUAL_SLOTS = 6 * HOUR_SLOTS, 12 * HOUR_SLOTS, 14 * DAY_SLOTS

FIELDS = (
    # By the slot's number, in fiftieths of a m/s or of a degree.
    Field("trace", "i2", _MISSING, (4, SLOTS)),
    Field("traced_slot", "i8"),
    # For each misfit its two sums, and the same for HOURLY over the last hours and the last day.
    Field("usual_misfits", "f8", shape=(4, 2)),
    Field("recent_misfit", "f8", shape=2),
    Field("lasting_misfit", "f8", shape=2),
    Field("traced_slots", "i8"),
)


@compiled
def _put(turbine: Record, row: int, slot: int, value: float) -> None:
    turbine.trace[row, slot & (SLOTS - 1)] = _MISSING if math.isnan(value) else value * _PER_UNIT


@compiled
def _get(turbine: Record, row: int, slot: int) -> float:
    value = turbine.trace[row, slot & (SLOTS - 1)]
    return nan if value == _MISSING else float(value / _PER_UNIT)


@compiled
def _add(sums: Floats, own: float, peers: float, kept: float) -> None:
    if not math.isnan(own + peers):
        sums[0] = sums[0] * kept + abs(own - peers)
        sums[1] = sums[1] * kept + abs(own) + abs(peers)


@compiled
def follow(site: Record, turbine: Record) -> bool:
    """Trace the slot at hand. Returns whether it has speeds to compare."""
    slot, span = site.slot, turbine.span_slots
    for skipped in range(max(turbine.traced_slot + 1, slot - SLOTS), slot):
        for row in range(4):
            _put(turbine, row, skipped, nan)
    turbine.traced_slot = slot
    own_mps = nan if turbine.cup_halted[0] or turbine.iced else turbine.cups_mps[0]
    peers_mps = turbine.around_mps if turbine.around_count >= 2 else nan
    if turbine.cup_wrong and not turbine.wrong_cup:
        own_mps /= math.exp(turbine.cup_error)
    own_deg = angles.difference(turbine.aligned_deg, 0.0)
    peers_deg = angles.difference(turbine.reference_deg, 0.0)
    _put(turbine, SPEED, slot, own_mps)
    _put(turbine, PEERS_SPEED, slot, peers_mps)
    _put(turbine, DIRECTION, slot, own_deg)
    _put(turbine, PEERS_DIRECTION, slot, peers_deg)
    if not (own_mps >= 0 and peers_mps >= 0 and max(own_mps, peers_mps) >= site.calm_below_mps):
        return False

    turbine.traced_slots += span
    own = own_mps - _get(turbine, SPEED, slot - HOUR_SLOTS)
    peers = peers_mps - _get(turbine, PEERS_SPEED, slot - HOUR_SLOTS)
    _add(turbine.recent_misfit, own, peers, 1 - span / _RECENT_SLOTS)
    _add(turbine.lasting_misfit, own, peers, 1 - span / _LASTING_SLOTS)
    # Once the usual misfits are known, one slot in five keeps them up.
    if turbine.learning and (turbine.traced_slots < _USUAL_SLOTS or slot % 5 == 0):
        usual, kept = turbine.usual_misfits, 1 - span / _USUAL_SLOTS
        _add(usual[HOURLY], own, peers, kept)
        _add(usual[LEVEL], own_mps + LEVEL_FLOOR_MPS / 2, peers_mps + LEVEL_FLOOR_MPS / 2, kept)
        own = own_mps - _get(turbine, SPEED, slot - span)
        _add(usual[SPEED_STEPS], own, peers_mps - _get(turbine, PEERS_SPEED, slot - span), kept)
        own = angles.difference(own_deg, _get(turbine, DIRECTION, slot - span))
        peers = angles.difference(peers_deg, _get(turbine, PEERS_DIRECTION, slot - span))
        _add(usual[DIRECTION_STEPS], own, peers, kept)
    return True


def rows(record: Record) -> Floats:
    """The trace as [row, slot], oldest first, with NaN where a value is missing."""
    stored = np.roll(record["trace"], -1 - int(record["traced_slot"]) % SLOTS, axis=1)
    return np.where(stored == _MISSING, nan, stored / _PER_UNIT)


def misfit(own: Floats, peers: Floats, least: int = 1) -> Floats:
    """Along the last axis. NaN where fewer than `least` pairs are known, or nothing changed."""
    apart = np.abs(own - peers)
    known = np.count_nonzero(apart >= 0, axis=-1)
    # `fmax` turns NaN into 0.
    sizes = np.fmax(np.abs(own) + np.abs(peers), 0).sum(axis=-1)
    sizes = np.where((known >= least) & (sizes > 0), sizes, nan)
    result: Floats = np.fmax(apart, 0).sum(axis=-1) / sizes
    return result


def share(sums: Floats) -> float:
    """A misfit from its two running sums."""
    return float(sums[0] / sums[1]) if sums[1] else nan

"""How a turbine's own direction moves from slot to slot. None of this needs a neighbour."""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine import throws
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import HOUR_SLOTS

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

FIELDS = (
    *throws.FIELDS,
    # One step of the direction stands for the slot, so windows span the same hours at any rate.
    Field("step_deg", "f8", math.nan),
    Field("previous_deg", "f8", math.nan),
    Field("previous_slot", "i8"),
)


@compiled
def follow(site: Record, turbine: Record) -> None:
    turbine.step_deg = math.nan
    if not turbine.heard:
        return
    step_deg = angles.difference(turbine.direction_deg, turbine.previous_deg)
    if turbine.heard > 1:
        turbine.step_deg = turbine.inner_step_deg
        turbine.resolution_deg = turbine.inner_resolution_deg
    else:
        throws.note_step(turbine, step_deg)
        if site.slot - turbine.previous_slot <= HOUR_SLOTS:
            turbine.step_deg = step_deg
    if turbine.heard > 1 or math.isnan(turbine.step_deg):
        throws.restart(turbine, math.nan)
    turbine.previous_deg, turbine.previous_slot = turbine.direction_deg, site.slot


@compiled
def dither_deg(turbine: Record) -> float:
    """Spreads a coarse reading over its step, or medians could only move by whole steps.

    The speed's last digits make it differ between turbines, with no random source.
    """
    if turbine.resolution_deg <= throws.FINE_DEG or math.isnan(turbine.speed_mps):
        return 0.0
    share = (turbine.operating_slots + 1000.0 * turbine.speed_mps) * _GOLDEN_RATIO % 1.0
    return float((share - 0.5) * turbine.resolution_deg / turbine.heard)

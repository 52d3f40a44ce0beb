"""A cup that is dead or frozen while a witness says that the wind blows."""

import math
from math import nan

from monitor.circular.core.jit import compiled
from monitor.engine.results import Evidence
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import HOUR_SLOTS, SLOT_US

# A cup at rest reads the offset of its calibration, which is a few tenths.
DEAD_MPS = 1.0
# Within this of where it stopped, a speed is still. Healthy ones stay so for up to an hour.
_STILL_MPS = 0.06
# How long it takes to convict a cup, by the witness. Power cannot be made without wind. A second
# cup can stand in the mast's shadow. One place can be becalmed for a night while others are not,
# and a turbine that is switched off for work may send zeros.
_BY_POWER_SLOTS = 12.5
_BY_TWIN_SLOTS = 3 * HOUR_SLOTS
_BY_PEERS_SLOTS = 8 * HOUR_SLOTS
_WHEN_STOPPED_SLOTS = 20 * HOUR_SLOTS
# A witness must read this much more than calm, since cups stall at different speeds.
_MARGIN_MPS = 0.5
_GALE_MPS = 12.0
# With this share of the evidence, the cup is no longer believed.
_DOUBT = 0.4

FIELDS = (
    # For the main and the spare cup. A weight of 1 convicts.
    Field("halt_weights", "f8", shape=2),
    Field("halt_mps", "f8", nan, 2),
    Field("halt_since", "i8", shape=2),
    Field("halt_witness_mps", "f8", nan, 2),
    Field("cup_halted", "u1", shape=2),
    Field("cup_step_mps", "f8", 1.0, 2),
    Field("cup_top_mps", "f8", shape=2),
    # Slots in which the cup turned in wind. An incident's hold is measured on these.
    Field("cup_slots", "i8", shape=2),
)


@compiled
def follow(site: Record, turbine: Record, cup: int) -> None:
    speed_mps, rest_mps = turbine.cups_mps[cup], turbine.halt_mps[cup]
    if math.isnan(speed_mps):
        return
    twin_mps = nan if turbine.cup_halted[1 - cup] else turbine.cups_mps[1 - cup]
    witness_mps = turbine.around_mps if math.isnan(twin_mps) else twin_mps
    step_mps = abs(speed_mps - rest_mps)
    dead = speed_mps < DEAD_MPS and rest_mps < DEAD_MPS
    if not (dead or step_mps <= _STILL_MPS):
        if step_mps < turbine.cup_step_mps[cup]:
            turbine.cup_step_mps[cup] = step_mps
        if not math.isnan(rest_mps):
            turbine.cup_top_mps[cup] = max(turbine.cup_top_mps[cup], min(rest_mps, speed_mps))
        turbine.halt_mps[cup], turbine.halt_since[cup] = speed_mps, site.slot
        turbine.halt_witness_mps[cup] = witness_mps
        turbine.halt_weights[cup], turbine.cup_halted[cup] = 0.0, False
        turbine.cup_slots[cup] += turbine.span_slots * (speed_mps >= site.calm_below_mps)
        return

    slots = 0.0 if dead else _frozen_slots(turbine, cup, witness_mps)
    if speed_mps < site.calm_below_mps or dead:
        slots = max(slots, _calm_slots(site, turbine, twin_mps))
    if turbine.halt_weights[cup] == 0 and dead:
        # It was calm until now, for all that is known.
        turbine.halt_since[cup] = site.slot - turbine.span_slots
    # Two slow samples alone must not convict.
    turbine.halt_weights[cup] += min(turbine.span_slots / slots, 0.26)
    turbine.cup_halted[cup] = turbine.halt_weights[cup] >= _DOUBT


@compiled
def _calm_slots(site: Record, turbine: Record, twin_mps: float) -> float:
    """How long a cup may rest on a calm reading."""
    calm_mps = site.calm_below_mps
    windy_mps = max(calm_mps, 3.0) + _MARGIN_MPS
    # A power tag that has frozen goes on "producing" through a real calm.
    if turbine.producing and not turbine.around_mps < 2 * DEAD_MPS:
        return _BY_POWER_SLOTS
    if turbine.power_kw > 0 and turbine.around_mps >= calm_mps:
        return _BY_POWER_SLOTS
    if twin_mps >= windy_mps:
        return _BY_TWIN_SLOTS
    if turbine.around_mps >= windy_mps and not twin_mps < DEAD_MPS:
        return _WHEN_STOPPED_SLOTS if turbine.power_kw <= 0 else _BY_PEERS_SLOTS
    return math.inf


@compiled
def _frozen_slots(turbine: Record, cup: int, witness_mps: float) -> float:
    speed_mps, step_mps = turbine.cups_mps[cup], turbine.cup_step_mps[cup]
    moved_mps = abs(witness_mps - turbine.halt_witness_mps[cup])
    if math.isnan(turbine.halt_witness_mps[cup]):
        turbine.halt_witness_mps[cup] = witness_mps
    # A channel at the top of its range rests there for as long as the gale lasts.
    pegged = speed_mps > 10.0 and turbine.cup_top_mps[cup] <= speed_mps + _STILL_MPS
    full_power = turbine.power_kw > 0.9 * turbine.top_kw
    if (pegged and full_power) or (
        (pegged or speed_mps > _GALE_MPS) and witness_mps > 0.75 * speed_mps
    ):
        return math.inf
    # Whole knots or m/s rest for hours in steady wind, so the wind must be seen to have changed.
    if step_mps > 0.15:
        return _BY_POWER_SLOTS if moved_mps > 1.0 + 2 * step_mps else 10 * _BY_PEERS_SLOTS
    return _BY_POWER_SLOTS


def convicted(record: Record, cup: int) -> tuple[int, Evidence] | None:
    """The onset and the evidence, if the cup is dead or frozen."""
    if record["halt_weights"][cup] < 1:
        return None
    speed_mps = round(float(record["halt_mps"][cup]), 2)
    cause = "dead" if speed_mps < DEAD_MPS else "frozen"
    return int(record["halt_since"][cup]) * SLOT_US, {"cause": cause, "speed_mps": speed_mps}

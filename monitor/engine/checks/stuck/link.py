"""A link that repeats old values, or sends zeros, under fresh times."""

import math
from math import nan

from monitor.circular.core.jit import compiled
from monitor.engine import throws
from monitor.engine.checks import witnesses
from monitor.engine.checks.anemometer.halted import DEAD_MPS
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import HOUR_SLOTS

# Samples with the same speed and direction that convict a link. Coarse sensors can rest together.
_FINE_SAMPLES, _COARSE_SAMPLES = 13, 35
# A real calm gives constant values too. It ends within a night, or sooner if peers have wind.
_CONTRADICTED_CALM_SLOTS, _SHARED_CALM_SLOTS = 6 * HOUR_SLOTS, 20 * HOUR_SLOTS

FIELDS = (
    # The speed, spare speed, power and temperature of the last slot.
    Field("repeated", "f8", nan, 4),
    # Slots in which neither the direction nor the speed has changed, and their weight. 1 convicts.
    Field("frozen_slots", "i8"),
    Field("frozen_weight", "f8"),
    Field("frozen_since", "i8"),
    Field("weather_changed", "?"),
)


@compiled
def _changed(turbine: Record, at: int, value: float) -> bool:
    before, turbine.repeated[at] = turbine.repeated[at], value
    return bool(abs(value - before) > 0)


@compiled
def follow(site: Record, turbine: Record, moved: bool) -> None:
    speed_mps = turbine.cups_mps[0]
    lively = moved | turbine.gusted | _changed(turbine, 0, speed_mps)
    lively |= _changed(turbine, 1, turbine.cups_mps[1]) or turbine.signal == Signal.NONE.value
    lively |= _changed(turbine, 2, turbine.power_kw) and speed_mps < DEAD_MPS
    # A calm may come with no direction.
    lively |= speed_mps < DEAD_MPS and math.isnan(turbine.direction_deg)
    # A vane and a cup that have failed at different times are two faults.
    lively |= turbine.cup_halted[0] and not turbine.frozen_slots
    lively |= turbine.stuck and turbine.still_slots > HOUR_SLOTS and not turbine.frozen_slots
    turbine.weather_changed |= _changed(turbine, 3, turbine.temperature_c)
    if lively or not speed_mps >= 0:
        turbine.frozen_slots, turbine.frozen_weight, turbine.frozen_since = 0, 0.0, site.slot
        turbine.weather_changed = False
    else:
        turbine.frozen_slots += 1


@compiled
def weigh(site: Record, turbines: Table, index: int) -> None:
    turbine = turbines[index]
    if turbine.cups_mps[0] >= DEAD_MPS:
        coarse = turbine.resolution_deg > throws.FINE_DEG or turbine.signal == Signal.NACELLE.value
        turbine.frozen_weight += 1.001 / (_COARSE_SAMPLES if coarse else _FINE_SAMPLES)
    elif turbine.around_mps > site.calm_below_mps or turbine.producing:
        turbine.frozen_weight += turbine.span_slots / _CONTRADICTED_CALM_SLOTS
    # A weather station in a long calm still feels the day and the night.
    elif (turbine.has_power or not turbine.weather_changed) and _are_all_frozen(turbines, index):
        turbine.frozen_weight += turbine.span_slots / _SHARED_CALM_SLOTS


@compiled
def _are_all_frozen(turbines: Table, index: int) -> bool:
    for place in range(witnesses.peer_count(turbines, index)):
        other = turbines[witnesses.peer(turbines, index, place)]
        if other.heard and not other.frozen_slots:
            return False
    return True

"""Compares each main cup with its witnesses in every slot, and sums that into readings.

The peers give both the wind and the *air*: what turbulence and shear do to every power curve. A
peer that has left its own curve is heard only if all have. So when most of a site's cups change at
once, they are measured against those that did not.
"""

import math
from math import nan

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.features.ice import FREEZING_C
from monitor.engine.features.neighbours import Neighbours
from monitor.engine.features.rests import DEAD_MPS
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import HELD_SHARE, LOW_SHARE, Wind, insert, median
from monitor.engine.model.cup_usual import (
    BINS,
    CURVE,
    LONGEST_WAIT_READINGS,
    PEERS,
    READING_SLOTS,
    TWIN,
    WILD,
    WITNESSES,
    CupUsual,
    compare,
)
from monitor.engine.model.pointing import Pointing
from monitor.engine.slots.block import Slot
from monitor.engine.tables import Array, Record, Rows, array
from monitor.engine.times import DAY_SLOTS

# Cups are not linear in lighter air.
_LIGHT_MPS = 4.0
# Above this share of its top, the power levels off.
_KNEE_SHARE = 0.85
# Behind the mast a cup reads far low, by an amount that changes within a few degrees.
_MOST_SHADE = 4.0
_ZERO_K = 273.15
# Over some hours, a sound turbine stays within this of its curve, once the air is allowed for.
LEAST_LEEWAY = 4.0
# Only the peers of the best rank are heard.
_SOUND, _CORRECTED, _ASTRAY = range(3)
# The tracker works on a circle of 360.
_MOST_READING = 170.0


class CupWitness(Record):
    # What the main cup is known to read too high, and that against the spare.
    error: float
    twin_error: float
    # The air's density at its last temperature, as a share of that at 0 °C.
    density: float = 1.0
    last_kw: float = nan
    # How far the air has lately moved the curves, how far this turbine has been from that, and how
    # far it may be by its measured noise.
    air: float
    astray: float
    leeway: float = LEAST_LEEWAY

    # In the slot at hand: its speed less its known error, and that less what is usual in the
    # sector; and how far it is off its curve.
    speed: float
    wind: float
    off_curve: float
    sector: int
    has_sector: bool
    has_compared: bool
    rank: int
    # It is astray near freezing, as with a film of ice on the cup or the blades. That teaches
    # nothing of what is usual, or of the noise.
    may_be_iced: bool

    # The reading that is being summed, and the last one.
    sums: Array = array(WITNESSES)
    slots: Array = array(WITNESSES, "i4")
    filled_slots: int
    began: int
    values: Array = array(WITNESSES)
    # Readings since the power curve last gave one.
    curveless_readings: int


@compiled
def testify(
    own: CupWitness, usual: CupUsual, slot: Slot, wind: Wind, trust: Trust, pointing: Pointing
) -> None:
    """Make the comparisons that need no peer."""
    own.speed = own.wind = own.off_curve = nan
    power_kw, speed_mps, span = trust.power_kw, trust.speed_mps, wind.span_slots
    # A nacelle's anemometer reads otherwise behind a rotor that stands still.
    if slot.power_kw <= 0 or slot.paused or trust.speed_spoiled_since or not speed_mps >= DEAD_MPS:
        return
    # The sector is by the neighbours' word where there is one, since its own vane may be off.
    wind_deg = pointing.reference_deg
    if math.isnan(wind_deg):
        usual.first_deg = trust.direction_deg if math.isnan(usual.first_deg) else usual.first_deg
        level_deg = usual.first_deg if math.isnan(pointing.level_deg) else pointing.level_deg
        wind_deg = trust.direction_deg - level_deg
    at = BINS if math.isnan(wind_deg) else int(angles.wrap(wind_deg) * BINS / 360 + 0.5) % BINS
    # Once a vane has failed, what is usual in this wind is not known.
    is_placed = at < BINS or (math.isnan(usual.first_deg) and math.isnan(pointing.level_deg))
    own.sector, own.has_sector = at, is_placed and usual.slots[PEERS, at] >= READING_SLOTS
    own.speed = 100 * math.log(speed_mps) - own.error
    own.wind = own.speed - usual.gaps[PEERS, at]

    spare_mps = trust.spare_speed_mps
    if spare_mps >= DEAD_MPS and max(speed_mps, spare_mps) >= _LIGHT_MPS:
        gap = 100 * math.log(speed_mps / spare_mps) - own.twin_error
        miss = compare(usual, TWIN, at, gap, span) + own.twin_error
        is_shaded = abs(usual.gaps[TWIN, at] - usual.standing[TWIN]) > _MOST_SHADE
        _add(own, TWIN, miss if is_placed and not is_shaded else nan, span)

    is_held = wind.curtailed or abs(power_kw - own.last_kw) < HELD_SHARE * power_kw
    own.last_kw = power_kw
    if LOW_SHARE < power_kw / wind.top_kw < _KNEE_SHARE and not is_held:
        if not math.isnan(slot.temperature_c):
            own.density = _ZERO_K / (_ZERO_K + slot.temperature_c)
        # Power goes about as the cube of the speed, so the gap hardly changes within a bin. The
        # bins wrap round after six octaves, which is more than the range above spans.
        octaves = math.log2(power_kw / own.density)
        gap = own.speed - octaves * (100 * math.log(2) / 3)
        own.off_curve = compare(
            usual, CURVE, math.floor(4 * octaves) % BINS, gap, _taught(own, span)
        )
        own.has_compared = True
        if not math.isnan(own.off_curve):
            miss = min(max(own.off_curve - own.air, -WILD), WILD)
            own.astray += (miss - own.astray) * span / READING_SLOTS
    # It must come well back, or a cup that has changed would be heard whenever noise hides that.
    is_astray = abs(own.astray) > (own.leeway / 2 if own.rank == _ASTRAY else own.leeway)
    own.rank = _ASTRAY if is_astray else _CORRECTED if own.error else _SOUND
    own.may_be_iced = is_astray and slot.temperature_c < FREEZING_C


@compiled
def hear_peers(
    every: Rows[CupWitness],
    own: CupWitness,
    usual: CupUsual,
    near: Neighbours,
    span: int,
    winds: Floats,
    airs: Floats,
) -> None:
    """Make the other comparisons. The last two arguments are scratch space."""
    best = _ASTRAY
    for place in range(near.peer_count):
        best = min(best, every[near.peers[place]].rank)
        # Two at once are the weather's doing, and their cups are judged after it.
        if own.may_be_iced and every[near.peers[place]].may_be_iced:
            own.has_compared = False
            return
    wind_count, air_count, heard, total = 0, 0, 1, own.wind
    for place in range(near.peer_count):
        peer = every[near.peers[place]]
        if peer.rank == best and not math.isnan(peer.wind):
            heard, total = heard + 1, total + peer.wind
            wind_count = insert(winds, wind_count, peer.wind if peer.has_sector else nan)
            air_count = insert(airs, air_count, peer.off_curve if best < _ASTRAY else nan)

    if not math.isnan(own.off_curve):
        air = median(airs, air_count) if air_count else own.air
        _add(own, CURVE, own.off_curve + own.error - air, span)
        # Air that lasts is weak. Unbounded, it would follow the cups that have changed.
        lasting = min(max(air, -own.leeway / 2), own.leeway / 2)
        own.air += (lasting - own.air) * span / (DAY_SLOTS / 2)

    if heard > 1 and total / heard >= 100 * math.log(_LIGHT_MPS):
        # What is usual is learned against a mean that the turbine is part of, or two peers would
        # each make up for all of the gap between them.
        compare(usual, PEERS, own.sector, own.speed - total / heard, _taught(own, span))
        # With no curve to say which of two peers is right, its own cup casts the third vote.
        if math.isnan(usual.standing[CURVE]) and wind_count <= 2:
            wind_count = insert(winds, 2, own.wind) if wind_count == 2 else 0
        miss = own.wind + own.error - median(winds, wind_count)
        _add(own, PEERS, miss if own.has_sector else nan, span)


@compiled
def _taught(own: CupWitness, span: int) -> int:
    return 0 if own.may_be_iced else span


@compiled
def _add(own: CupWitness, witness: int, miss: float, span: int) -> None:
    own.has_compared = True
    if not math.isnan(miss):
        own.sums[witness] += miss * span
        own.slots[witness] += span


@compiled
def close_reading(own: CupWitness, usual: CupUsual) -> int:
    """Fills in `values`. Returns the sharper of CURVE and PEERS that the turbine has."""
    values = own.values
    for witness in range(WITNESSES):
        mean = min(max(own.sums[witness] / own.slots[witness], -_MOST_READING), _MOST_READING)
        values[witness] = mean if 3 * own.slots[witness] >= READING_SLOTS else nan
        own.sums[witness], own.slots[witness] = 0.0, 0
    own.filled_slots = 0
    usual.readings += 1
    usual.batch_readings += 1
    # A rotor that is far behind both its own cup and its peers' is spilling wind.
    if values[CURVE] - values[PEERS] > WILD:
        values[CURVE] = nan
    # A gale or a curtailment can hide the curve for days.
    own.curveless_readings = own.curveless_readings + 1 if math.isnan(values[CURVE]) else 0
    is_gone = own.curveless_readings > LONGEST_WAIT_READINGS
    return PEERS if is_gone or math.isnan(usual.standing[CURVE]) else CURVE

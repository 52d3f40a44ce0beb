"""How the anemometer compares with each witness, against what is usual. This raises no incident.

There are three comparisons, each a logarithm that is positive when the main cup reads high:

    PEERS   its speed over its peers', by wind sector
    POWER   its speed over the speed that its power implies, less the same of its peers, which takes
            out the air's density and a curtailment of the whole site
    SPARE   its speed over the second cup's, by wind sector

Each is kept as the means of its last 72 blocks of two hours. What is usual is learned in batches,
and a batch waits while anything looks amiss, so that a fault is found before it can be learned.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, compiled
from monitor.engine.checks import witnesses
from monitor.engine.checks.check import Check
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import HOUR_SLOTS, SLOT_US

PEERS, POWER, SPARE = 0, 1, 2
BLOCK_SLOTS = 2 * HOUR_SLOTS
DAY_BLOCKS = 12
BLOCKS = 6 * DAY_BLOCKS

_COMPARISONS = 3
# Sectors of 15°, or quarter octaves of power. One more serves where no direction is known.
_BINS = 24
# Below this range a rotor idles, and above it the power no longer follows the wind.
_LOW_POWER_SHARE, _HIGH_POWER_SHARE = 0.03, 0.85
_NEAR_RATED_SHARE = 0.75
# Cups are not linear in lighter air.
_LIGHT_MPS = 4.0
# A bin is used once it holds this many samples, and forgets beyond the second number.
_KNOWN_SLOTS, _KEPT_SLOTS = 12, 500
# The most that one slot can pull on what is usual.
_PULL = 0.2
_BATCH_BLOCKS = 3 * DAY_BLOCKS
# What stays amiss for this long, yet makes no incident, is the new normal.
_LONGEST_BATCH_BLOCKS = 10 * DAY_BLOCKS
# The σ of a day's mean is taken for this at first, and then measured over a month.
_FIRST_SCATTER, _SCATTER_BLOCKS = 0.025, 30 * DAY_BLOCKS
_SIGMA_PER_MEAN_DEVIATION = 1.25


@compiled
def implied_mps(turbine: Record) -> float:
    """The wind that it takes to make the turbine's power, or NaN."""
    if not turbine.producing:
        return nan
    at = _power_bin(math.log(turbine.power_kw))
    if turbine.usual_slots[POWER, at] >= _KNOWN_SLOTS and _is_on_slope(turbine):
        return float(math.exp(turbine.usual_ratios[POWER, at]) * turbine.power_kw ** (1 / 3))
    # Most turbines reach their rated power at about 11 m/s.
    return float(11.0 * (turbine.power_kw / max(turbine.top_kw, turbine.power_kw)) ** (1 / 3))


@compiled
def _is_on_slope(turbine: Record) -> bool:
    return bool(_LOW_POWER_SHARE < turbine.power_kw / turbine.top_kw < _HIGH_POWER_SHARE)


@compiled
def _power_bin(log_power: float) -> int:
    """The bins wrap round after six octaves, which is more than the slope spans."""
    return math.floor(log_power * (4 / math.log(2))) % _BINS


@compiled
def _sector(turbines: Table, index: int) -> int:
    """By the neighbours' word where there is one, since the turbine's own vane may be off."""
    turbine = turbines[index]
    direction_deg = turbine.reference_deg
    if math.isnan(direction_deg) and not turbine.spoiled:
        direction_deg = turbine.aligned_deg - turbine.shift_deg
        if not turbine.compared_slots:
            direction_deg = turbine.direction_deg
    for place in range(witnesses.peer_count(turbines, index)):
        if not math.isnan(direction_deg):
            break
        other = turbines[witnesses.peer(turbines, index, place)]
        direction_deg = other.aligned_deg - other.shift_deg
    return _BINS if math.isnan(direction_deg) else int(angles.wrap(direction_deg) * _BINS / 360)


@compiled
def _compare(turbine: Record, comparison: int, at: int, ratio: float) -> float:
    """Add a ratio to the batch, and return how far it is from the usual one, or NaN."""
    usual = turbine.usual_ratios[comparison, at]
    known = turbine.usual_slots[comparison, at] >= _KNOWN_SLOTS * min(turbine.span_slots, 3)
    if turbine.ratios_learning:
        learned = min(max(ratio, usual - _PULL), usual + _PULL) if known else ratio
        turbine.batch_ratios[comparison, at] += learned * turbine.span_slots
        turbine.batch_slots[comparison, at] += turbine.span_slots
    return ratio - usual if known else nan


@compiled
def _add(turbine: Record, comparison: int, ratio: float) -> None:
    if not math.isnan(ratio):
        turbine.block_sums[comparison] += ratio * turbine.span_slots
        turbine.block_slots[comparison] += turbine.span_slots


@compiled
def _prepare(site: Record, turbines: Table, index: int) -> None:
    turbine = turbines[index]
    turbine.off_curve = nan
    # In a wind for full power, any less is a cap or a loss, and says nothing of the speed.
    gale = turbine.around_mps > turbine.rated_mps and turbine.cups_mps[0] > turbine.rated_mps
    if turbine.producing and _is_on_slope(turbine) and _is_turning(turbine, 0) and not gale:
        # Power goes about as the cube of the speed, so this hardly changes within a bin.
        log_power = math.log(turbine.power_kw)
        ratio = math.log(turbine.cups_mps[0]) - log_power / 3
        turbine.off_curve = _compare(turbine, POWER, _power_bin(log_power), ratio)
        if turbine.power_kw > _NEAR_RATED_SHARE * turbine.top_kw and abs(turbine.off_curve) < 0.05:
            turbine.rated_mps += (turbine.cups_mps[0] - turbine.rated_mps) / 20
    sound = not (turbine.speed_doubted or turbine.mistimed or turbine.out_of_wind)
    turbine.testimony[witnesses.OFF_CURVE] = turbine.off_curve if sound else nan


@compiled
def _is_turning(turbine: Record, cup: int) -> bool:
    return bool(turbine.cups_mps[cup] >= 1.0 and not (turbine.cup_halted[cup] or turbine.iced))


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    turbine.block_closed = False
    speed_mps, spare_mps = turbine.cups_mps[0], turbine.cups_mps[1]
    # A nacelle's anemometer reads otherwise behind a rotor that stands still.
    if turbine.power_kw <= 0 or not _is_turning(turbine, 0):
        return False
    turbine.ratios_learning = turbine.learning and not (turbine.cup_wrong or turbine.out_of_wind)
    by_power = not math.isnan(turbine.off_curve)
    by_spare = _is_turning(turbine, 1) and max(speed_mps, spare_mps) >= _LIGHT_MPS
    # One peer alone cannot say which of the two is wrong.
    enough = turbine.around_count + (turbine.producing or by_spare) >= 2
    by_peers = enough and turbine.around_mps >= _LIGHT_MPS and not turbine.mistimed
    if by_peers or by_spare:
        at = _sector(turbines, index)
        if by_peers:
            ratio = math.log(speed_mps * turbine.speed_share / turbine.around_mps)
            _add(turbine, PEERS, _compare(turbine, PEERS, at, ratio))
        if by_spare:
            _add(turbine, SPARE, _compare(turbine, SPARE, at, math.log(speed_mps / spare_mps)))
    if by_power:
        common, count = witnesses.consensus(site, turbines, index, witnesses.OFF_CURVE, nan)
        _add(turbine, POWER, turbine.off_curve - (common if count >= 3 else 0.0))
    if by_peers or by_spare or (turbine.producing and _is_on_slope(turbine)):
        if not turbine.block_filled:
            turbine.block_began = site.slot
        turbine.block_filled += turbine.span_slots
        if turbine.block_filled >= BLOCK_SLOTS:
            _close_block(turbine)
    return False


@compiled
def _close_block(turbine: Record) -> None:
    at, amiss = turbine.blocks % BLOCKS, False
    for comparison in range(_COMPARISONS):
        slots = turbine.block_slots[comparison]
        ratio = turbine.block_sums[comparison] / slots if 3 * slots >= BLOCK_SLOTS else nan
        turbine.block_ratios[comparison, at] = ratio
        turbine.block_sums[comparison], turbine.block_slots[comparison] = 0.0, 0
        if not math.isnan(ratio):
            amiss |= _follow_scatter(turbine, comparison, ratio)
    turbine.block_starts[at] = turbine.block_began
    turbine.blocks += 1
    turbine.block_filled, turbine.block_closed = 0, True

    turbine.batch_blocks += 1
    # The first batches are short, so that a new turbine is soon watched.
    full = turbine.batch_blocks >= min(max(DAY_BLOCKS / 2, turbine.blocks / 4), _BATCH_BLOCKS)
    young = turbine.blocks <= 2 * DAY_BLOCKS
    if (full and (young or not amiss)) or turbine.batch_blocks >= _LONGEST_BATCH_BLOCKS:
        _learn_batch(turbine)


@compiled
def _follow_scatter(turbine: Record, comparison: int, ratio: float) -> bool:
    """Whether the last day lies further from the usual than most do."""
    change = min(max(ratio, -_PULL), _PULL) - turbine.recent_ratios[comparison]
    # An exponential mean at this rate scatters as a plain mean of a day does.
    turbine.recent_ratios[comparison] += change * 2 / (DAY_BLOCKS + 1)
    size, scatter = abs(turbine.recent_ratios[comparison]), turbine.ratio_scatters[comparison]
    if turbine.ratios_learning:
        turbine.scatter_blocks[comparison] += 1
        blocks = min(turbine.scatter_blocks[comparison] + 3 * DAY_BLOCKS, _SCATTER_BLOCKS)
        found = min(_SIGMA_PER_MEAN_DEVIATION * size, 3 * scatter + 0.005)
        turbine.ratio_scatters[comparison] += (found - scatter) / blocks
    return bool(size > max(2 * scatter, 0.02))


@compiled
def _learn_batch(turbine: Record) -> None:
    for comparison in range(_COMPARISONS):
        for at in range(_BINS + 1):
            slots, kept = turbine.batch_slots[comparison, at], turbine.usual_slots[comparison, at]
            if slots:
                total = turbine.usual_ratios[comparison, at] * kept
                total += turbine.batch_ratios[comparison, at]
                turbine.usual_ratios[comparison, at] = total / (kept + slots)
                turbine.usual_slots[comparison, at] = min(kept + slots, _KEPT_SLOTS)
            turbine.batch_ratios[comparison, at], turbine.batch_slots[comparison, at] = 0.0, 0
    turbine.batch_blocks = 0


def last_blocks(record: Record) -> tuple[Floats, Table]:
    """The ratios as [comparison, block], and each block's start in µs, oldest first."""
    blocks = int(record["blocks"])
    cells = np.arange(max(0, blocks - BLOCKS), blocks) % BLOCKS
    starts_us = record["block_starts"][cells].astype(np.int64) * SLOT_US
    return record["block_ratios"][:, cells].astype(np.float64), starts_us


def speed_per_power(record: Record) -> float:
    """The slope of the turbine's log speed on its log power. A cube law gives a third."""
    slots, top_kw = record["usual_slots"][POWER, :_BINS], float(record["top_kw"])
    if np.count_nonzero(slots >= _KNOWN_SLOTS) < 6:
        return 1 / 3
    below_top = (math.floor(4 * math.log2(top_kw)) - np.arange(_BINS)) % _BINS
    log_power = -below_top * math.log(2) / 4
    log_power -= log_power @ slots / slots.sum()
    weights = log_power * slots
    slope = weights @ record["usual_ratios"][POWER, :_BINS] / (weights @ log_power)
    return min(max(1 / 3 + float(slope), 0.2), 0.6)


def drop_batch(record: Record) -> None:
    record["batch_ratios"] = record["batch_slots"] = record["batch_blocks"] = 0


def drop_blocks(record: Record) -> None:
    record["block_ratios"], record["recent_ratios"] = nan, 0.0


def start_afresh(record: Record) -> None:
    drop_batch(record)
    drop_blocks(record)
    record["usual_slots"] = record["blocks"] = record["share_slots"] = 0


_TABLE = (_COMPARISONS, _BINS + 1)
CHECK = Check(
    name="ratios",
    kinds=(),
    prepare=_prepare,
    observe=_observe,
    review=lambda _site, _due: (),
    fields=(
        Field("usual_ratios", "f4", shape=_TABLE),
        Field("usual_slots", "i2", shape=_TABLE),
        Field("batch_ratios", "f4", shape=_TABLE),
        Field("batch_slots", "i2", shape=_TABLE),
        Field("batch_blocks", "i8"),
        Field("ratios_learning", "?"),
        # The speed at the top of the slope.
        Field("rated_mps", "f8", 11.0),
        # The POWER comparison in the slot at hand, before the peers' is taken out.
        Field("off_curve", "f8", nan),
        # The block that is being filled.
        Field("block_sums", "f8", shape=_COMPARISONS),
        Field("block_slots", "i8", shape=_COMPARISONS),
        Field("block_filled", "i8"),
        Field("block_began", "i8"),
        # Whether the slot at hand has completed a block.
        Field("block_closed", "?"),
        Field("blocks", "i8"),
        Field("block_ratios", "f4", nan, (_COMPARISONS, BLOCKS)),
        Field("block_starts", "i4", shape=BLOCKS),
        Field("recent_ratios", "f8", shape=_COMPARISONS),
        Field("ratio_scatters", "f8", _FIRST_SCATTER, _COMPARISONS),
        Field("scatter_blocks", "i8", shape=_COMPARISONS),
    ),
)

"""What a turbine's main cup usually reads against each of three witnesses.

    TWIN    the spare cup, by wind sector
    CURVE   the wind that its power implies, by power
    PEERS   the peers' cups, by wind sector

Speeds are 100 times their logarithm, so each gap is in percent. The tables follow the seasons, and
take in all that lasts and is no cup's error, such as a derating.
"""

import math
from math import nan

from monitor.circular.core.jit import compiled
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, Neighbours
from monitor.engine.tables import Array, Record, Rows, array
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

TWIN, CURVE, PEERS = range(3)
WITNESSES = 3
# A *reading* is the mean over this many slots in which the cup was compared.
READING_SLOTS = 2 * HOUR_SLOTS
DAY_READINGS = DAY_SLOTS // READING_SLOTS
WARM_UP_READINGS = 2 * DAY_READINGS
# Sectors of 15°, or quarter octaves of power. One more serves where no direction is known.
BINS = 24
# Sound witnesses seldom differ by more than this, even under a gust front.
WILD = 20.0

# A bin is used once it holds a reading's worth of slots, and forgets beyond this many.
_KEPT_SLOTS = 500
# A batch waits while anything looks amiss, so that a fault is found before it can be learned.
_BATCH_READINGS, LONGEST_WAIT_READINGS = 3 * DAY_READINGS, 10 * DAY_READINGS
_TABLE = (WITNESSES, BINS + 1)


class CupUsual(Record):
    # By witness and bin, the usual gap and the slots behind it.
    gaps: Array = array(_TABLE, "f4")
    slots: Array = array(_TABLE, "i2")
    # By witness, the mean of those.
    standing: Array = array(WITNESSES, "f4", nan)
    # The batch that is still to be learned, as sums.
    batch_gaps: Array = array(_TABLE, "f4")
    batch_slots: Array = array(_TABLE, "i2")
    batch_readings: int
    readings: int
    # Sectors are counted from this while the turbine has no place in the site's frame.
    first_deg: float = nan


@compiled
def compare(usual: CupUsual, witness: int, at: int, gap: float, span: int) -> float:
    """Add a gap to the batch, and return how far it is from the usual one, or NaN."""
    miss = nan
    if usual.slots[witness, at] >= READING_SLOTS:
        miss = gap - usual.gaps[witness, at]
        gap = usual.gaps[witness, at] + min(max(miss, -WILD), WILD)
    usual.batch_gaps[witness, at] += gap * span
    usual.batch_slots[witness, at] += span
    return miss


@compiled
def is_due(usual: CupUsual, unsettled: bool) -> bool:
    """Whether to learn the batch. The first are short, so that a new turbine is soon watched."""
    if unsettled and usual.readings > WARM_UP_READINGS:
        return usual.batch_readings >= LONGEST_WAIT_READINGS
    return usual.batch_readings >= min(usual.readings / 4 + 3, _BATCH_READINGS)


@compiled
def end_batch(usual: CupUsual, is_learned: bool, error: float, twin_error: float) -> None:
    """The errors are those of the main cup, and of it against the spare, that become usual."""
    usual.batch_readings = 0
    for witness in range(WITNESSES):
        total, count = 0.0, 0
        for at in range(BINS + 1):
            slots, kept = usual.batch_slots[witness, at], usual.slots[witness, at]
            if slots and is_learned:
                change = usual.batch_gaps[witness, at] - slots * usual.gaps[witness, at]
                usual.gaps[witness, at] += change / (kept + slots)
                usual.slots[witness, at] = kept = min(kept + slots, _KEPT_SLOTS)
            usual.gaps[witness, at] += twin_error if witness == TWIN else error
            usual.batch_gaps[witness, at], usual.batch_slots[witness, at] = 0.0, 0
            total, count = total + usual.gaps[witness, at] * kept, count + kept
        usual.standing[witness] = total / count if count else nan


@compiled
def forget(usual: CupUsual) -> None:
    for witness in range(WITNESSES):
        for at in range(BINS + 1):
            usual.slots[witness, at] = 0
    end_batch(usual, False, 0.0, 0.0)
    usual.readings = 0


@compiled
def joins_peers(
    every: Rows[CupUsual], index: int, near: Neighbours, error: float, least: float
) -> bool:
    """Whether the cup stood out from most peers' by every witness, and this error ends that."""
    own, joined = every[index], 0
    for place in range(near.peer_count):
        peer = every[near.peers[place]]
        is_alike = not math.isnan(own.standing[PEERS] + peer.standing[PEERS])
        for witness in range(WITNESSES):
            gap = own.standing[witness] - peer.standing[witness]
            if abs(gap) < max(least, 3 * abs(gap + error)):
                is_alike = False
        joined += is_alike
    return joined >= LEAST_NEIGHBOURS and 2 * joined > near.peer_count

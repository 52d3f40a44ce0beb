"""The evidence that a turbine has the wind of another hour, long before its shift can be proved.

A turbine on time follows its peers' gusts and sways from slot to slot, whatever its offset. So each
step of its speed and of its direction is foretold twice: with its peers' step, and without it.
How well each usually does is measured, and the two likelihoods are compared. A signal that never
followed its peers gives no evidence either way.
"""

import math
from math import nan

from monitor.circular.core.jit import Floats, compiled
from monitor.engine.features.wind import median
from monitor.engine.tables import Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# The wind's restlessness is taken from this many steps.
_RESTLESS_STEPS = 3.5
# Gusts pass, so a step takes back this share of the last ones.
_BACK = 0.3
# A turbine on time also makes up this share of a gap to its peers. One that lasts is forgotten.
_PULL, _GAP_KEPT = 0.2, 0.9
# A step this many times the last ones is a jump, and no gust.
_JUMP = 5.0
# In nats. No one step counts for more, since a gust can hit one turbine alone.
_MOST_EVIDENCE = 2.0
_LEAST_STEPS, _USUAL_STEPS = 3 * HOUR_SLOTS, 7 * DAY_SLOTS


class Following(Record):
    """One signal of a turbine. Its steps are in degrees, or in units that are about as large."""

    last: float = nan
    last_slot: int
    # Its present step, or NaN.
    step: float = nan
    # The recent size of its own and its peers' steps, and how far it has lately got ahead of them.
    restless: float = 1.0
    gap: float
    # What its own and its peers' last steps add up to, each counting half as much as the next.
    gust: float
    peers_gust: float
    # Means in units of `restless`: the size of the peers' step, and how far its own went that way.
    learned: int
    pulled: float
    followed: float
    # The same for the size of its step, and for what the peers' step leaves of it.
    moved: float
    missed: float


@compiled
def follows(own: Following) -> bool:
    """Whether its peers' steps usually tell anything of its own."""
    return own.learned < _LEAST_STEPS or own.followed > own.pulled / 4


@compiled
def has_their_gusts(own: Following) -> bool:
    """Whether its peers' steps tell nearly all of its own."""
    return own.learned >= _LEAST_STEPS and own.missed < own.moved / 3


@compiled
def weigh(own: Following, peers_steps: Floats, count: int, learns: bool) -> tuple[float, float]:
    """The log odds of a shifted clock from this step, and of a clock that jumps in this slot.

    The first `count` of the peers' steps are in order.
    """
    # Their mean, in which a spike has little say.
    middle, reach, peers_step = median(peers_steps, count), 2 * own.restless, 0.0 if count else nan
    for place in range(count):
        peers_step += min(max(peers_steps[place], middle - reach), middle + reach) / count
    if math.isnan(own.step + peers_step):
        own.gap = own.gust = own.peers_gust = 0.0
        return 0.0, 0.0
    # The least scale is for signals that are at rest.
    scale = own.restless + (abs(peers_step) - own.restless) / _RESTLESS_STEPS + 0.2
    step = (own.step + _BACK * own.gust) / scale
    foretold = (peers_step + _BACK * own.peers_gust - _PULL * own.gap) / scale
    share = min(max(own.followed / own.pulled, 0.0), 1.0) if own.pulled else 0.0
    miss = abs(step - share * foretold)

    shifted = jumped = 0.0
    if own.learned >= _LEAST_STEPS and own.missed and own.moved:
        on_time = _density(miss, own.missed)
        # An offset begins with a jump too.
        if abs(step) < _JUMP:
            shifted = math.log(_density(step, own.moved) / on_time)
        if miss > 2 * own.missed:
            jumped = math.log(_density(miss, _JUMP * own.missed) / on_time)
    if learns and abs(step) < _JUMP:
        own.learned += 1
        rate = 1 / min(own.learned, _USUAL_STEPS)
        own.pulled += (abs(foretold) - own.pulled) * rate
        own.followed += ((step if foretold > 0 else -step) - own.followed) * rate
        own.moved += (abs(step) - own.moved) * rate
        own.missed += (min(miss, _JUMP) - own.missed) * rate

    ahead = own.step - peers_step
    is_wind = abs(ahead) < _JUMP * scale
    own.gap = (own.gap + ahead) * _GAP_KEPT * is_wind
    own.gust = (own.gust / 2 + own.step) * is_wind
    own.peers_gust = (own.peers_gust / 2 + peers_step) * is_wind
    size = min((abs(own.step) + abs(peers_step)) / 2, _JUMP * scale)
    own.restless += (size - own.restless) / _RESTLESS_STEPS
    return min(max(shifted, -_MOST_EVIDENCE), _MOST_EVIDENCE), min(jumped, 4 * _MOST_EVIDENCE)


@compiled
def _density(value: float, mean_size: float) -> float:
    """Of Student's t with four degrees of freedom, but for a constant factor."""
    tail = 1 + (value / mean_size) ** 2 / 4
    return 1 / (tail * tail * math.sqrt(tail) * mean_size)

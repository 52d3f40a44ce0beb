"""What the wind was, by other evidence than a turbine's own anemometer. This raises no incident.

The witnesses are the speeds of the turbine's *peers*, and its own power. Its peers are all the
others in a small site, and its neighbours in a large one. Each peer's speed is first divided by its
long-term share of the site's mean, so that cups at different heights can stand in for each other.
"""

import math
from math import nan

from monitor.circular.core.jit import compiled
from monitor.engine.checks.check import Check
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# The columns of `testimony`, which is what a turbine offers its peers in the slot at hand.
SPEED, OFF_CURVE = 0, 1

_MAX_PEERS = 6
_SHARE_SLOTS = 30 * DAY_SLOTS
# An idling rotor can make a few kW in air that hardly turns a cup.
_IDLE_KW, _IDLE_SHARE = 10.0, 0.015
# The highest power is forgotten over about a year, so that a lasting derating is learned.
_TOP_KEPT = 1 - 1 / (365 * DAY_SLOTS)


@compiled
def peer_count(turbines: Table, index: int) -> int:
    if len(turbines) <= _MAX_PEERS + 1:
        return len(turbines) - 1
    return int(min(turbines[index].neighbour_count, _MAX_PEERS))


@compiled
def peer(turbines: Table, index: int, place: int) -> int:
    if len(turbines) <= _MAX_PEERS + 1:
        return place + (place >= index)
    return int(turbines[index].neighbours[place])


@compiled
def consensus(
    site: Record, turbines: Table, index: int, column: int, own: float
) -> tuple[float, int]:
    """The median of the peers' testimony, and how many gave any.

    Of two, either may be the wrong one, so the turbine's own value casts the third vote.
    """
    ordered, count = site.peer_values, 0
    for place in range(peer_count(turbines, index)):
        value = turbines[peer(turbines, index, place)].testimony[column]
        if math.isnan(value):
            continue
        at = count
        while at and ordered[at - 1] > value:
            ordered[at] = ordered[at - 1]
            at -= 1
        ordered[at] = value
        count += 1
    if count == 0:
        return nan, 0
    if count == 2 and not math.isnan(own):
        return min(max(own, ordered[0]), ordered[1]), 2
    return (ordered[(count - 1) // 2] + ordered[count // 2]) / 2, count


@compiled
def _prepare(site: Record, turbines: Table, index: int) -> None:
    turbine = turbines[index]
    turbine.cups_mps[0], turbine.cups_mps[1] = turbine.speed_mps, turbine.spare_speed_mps
    turbine.testimony[SPEED] = nan
    turbine.span_slots, turbine.producing = 0, False
    if not turbine.heard:
        return
    # The lesser of two gaps is the turbine's period, even after an outage.
    gap_slots = min(site.slot - turbine.heard_slot, HOUR_SLOTS)
    turbine.span_slots = min(gap_slots, turbine.gap_slots)
    turbine.heard_slot, turbine.gap_slots = site.slot, gap_slots

    power_kw = turbine.power_kw
    turbine.top_kw *= _TOP_KEPT
    if power_kw > turbine.top_kw:
        # By steps, so that one wild value is not taken for the rated power.
        turbine.top_kw = min(power_kw, 1.3 * turbine.top_kw + _IDLE_KW)
    turbine.producing = power_kw > max(_IDLE_KW, _IDLE_SHARE * turbine.top_kw)
    if not (turbine.speed_doubted or turbine.mistimed):
        turbine.testimony[SPEED] = turbine.speed_mps / turbine.speed_share


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if site.mean_speed_slot != site.slot:
        _sum_up(site, turbines)
    turbine.around_mps, turbine.around_count = nan, 0
    if not turbine.heard:
        return False
    own_mps = turbine.cups_mps[0] / turbine.speed_share
    peers_mps, turbine.around_count = consensus(site, turbines, index, SPEED, own_mps)
    if not peer_count(turbines, index) and site.mean_speed_count > _MAX_PEERS:
        # A cup with no vane has no neighbours, and nor has one that was dead from the start.
        peers_mps, turbine.around_count = site.mean_speed_mps, _MAX_PEERS
    turbine.around_mps = peers_mps * turbine.speed_share

    windy = site.mean_speed_mps >= site.calm_below_mps and turbine.cups_mps[0] >= 1.0
    if windy and turbine.learning and not math.isnan(turbine.testimony[SPEED]):
        turbine.share_slots = min(turbine.share_slots + turbine.span_slots, _SHARE_SLOTS)
        change = turbine.cups_mps[0] / site.mean_speed_mps - turbine.speed_share
        turbine.speed_share += change * turbine.span_slots / (turbine.share_slots + HOUR_SLOTS)
    return False


@compiled
def _sum_up(site: Record, turbines: Table) -> None:
    total_mps, count = 0.0, 0
    for index in range(len(turbines)):
        if not math.isnan(turbines[index].testimony[SPEED]):
            total_mps += turbines[index].cups_mps[0]
            count += 1
    site.mean_speed_slot, site.mean_speed_count = site.slot, count
    site.mean_speed_mps = total_mps / count if count else nan


CHECK = Check(
    name="witnesses",
    kinds=(),
    prepare=_prepare,
    observe=_observe,
    review=lambda _site, _due: (),
    fields=(
        # The main and the spare speed as sent. `speed_mps` may be replaced by a better guess.
        Field("cups_mps", "f8", nan, 2),
        Field("testimony", "f8", nan, 2),
        # What the main cup should read by its peers, and how many of them say so.
        Field("around_mps", "f8", nan),
        Field("around_count", "i8"),
        Field("speed_share", "f8", 1.0),
        Field("share_slots", "i8"),
        Field("top_kw", "f8"),
        Field("producing", "?"),
        # The slots that this one stands for: 3 for a turbine that reports every half hour.
        Field("span_slots", "i8"),
        Field("heard_slot", "i8"),
        Field("gap_slots", "i8", 1),
    ),
    site_fields=(
        Field("peer_values", "f8", shape=_MAX_PEERS),
        Field("mean_speed_mps", "f8", nan),
        Field("mean_speed_count", "i8"),
        Field("mean_speed_slot", "i8"),
    ),
)

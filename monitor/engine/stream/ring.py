"""A turbine's newest samples in time order. The last `clock.held` of them wait to be scored."""

import math

from monitor.circular.core.jit import compiled
from monitor.engine.stream.layout import RING_SAMPLES, Record


@compiled
def cell(turbine: Record, rank: int) -> int:
    """Where the sample of this rank is stored. Rank 0 is the oldest."""
    return int((turbine.ring_start + rank) & (RING_SAMPLES - 1))


@compiled
def count_until(turbine: Record, time_us: int) -> int:
    """How many samples are no later than this time."""
    rank: int = turbine.ring_count
    while rank and turbine.ring_time_us[cell(turbine, rank - 1)] > time_us:
        rank -= 1
    return rank


@compiled
def insert(
    turbine: Record, rank: int, time_us: int, direction_deg: float, speed_mps: float, judgement: int
) -> int:
    """Store a sample at this rank, in place of the oldest if need be. Returns its cell."""
    if turbine.ring_count == RING_SAMPLES:
        turbine.ring_start = cell(turbine, 1)
        turbine.ring_count -= 1
        rank -= 1
    for later in range(turbine.ring_count, rank, -1):
        to, source = cell(turbine, later), cell(turbine, later - 1)
        turbine.ring_time_us[to] = turbine.ring_time_us[source]
        turbine.ring_direction_deg[to] = turbine.ring_direction_deg[source]
        turbine.ring_speed_mps[to] = turbine.ring_speed_mps[source]
        turbine.ring_residual_deg[to] = turbine.ring_residual_deg[source]
        turbine.ring_judgement[to] = turbine.ring_judgement[source]
        turbine.ring_flagged[to] = turbine.ring_flagged[source]
    turbine.ring_count += 1
    at = cell(turbine, rank)
    turbine.ring_time_us[at] = time_us
    turbine.ring_direction_deg[at] = direction_deg
    turbine.ring_speed_mps[at] = speed_mps
    turbine.ring_residual_deg[at] = math.nan
    turbine.ring_judgement[at] = judgement
    turbine.ring_flagged[at] = False
    return at


@compiled
def set_held(site: Record, clock: Record, turbine: Record, held: int) -> None:
    site.held += held - clock.held
    clock.held = held
    if held:
        clock.first_held_us = turbine.ring_time_us[cell(turbine, turbine.ring_count - held)]

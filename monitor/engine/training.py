"""Lets a site learn from history that is older than all it has seen.

That history gets a timeline of its own. Its judge then becomes the site's first checkpoint, from
which the site's own slots are judged again. What the site has counted and told stays.
"""

import dataclasses

import numpy as np
from msgspec.structs import replace

from monitor.engine.archive import MemoryArchive
from monitor.engine.judge import Progress
from monitor.engine.results import Output
from monitor.engine.samples import Table
from monitor.engine.slots.state import Order
from monitor.engine.surroundings import Surroundings
from monitor.engine.timeline import END_OF_TIME_US, Timeline
from monitor.engine.times import SLOT_US, slot_at


def feed(timeline: Timeline, names: list[str], rows: Table, now_us: int, output: Output) -> None:
    """Take sorted rows, of which the first may be from before all that the site has at hand."""
    order = timeline.intake.order
    floor_us = _first_own_slot(order) * SLOT_US - SLOT_US // 2
    count = int(np.searchsorted(rows["time_us"], floor_us)) if order.admitted else 0
    if count and (timeline.past or rows["time_us"][0] < order.first_us):
        _feed_past(timeline, names, rows[:count], now_us, output)
    else:
        count = 0
    if count < len(rows):
        join(timeline, output)
        timeline.feed(names, rows[count:], now_us, output, count)


def _first_own_slot(order: Order) -> int:
    return int(max(order.oldest_slot, slot_at(order.first_us)))


def surroundings_of_past(surroundings: Surroundings) -> Surroundings:
    """It must keep the site's turbines, so it retires none."""
    settings = replace(surroundings.settings, retire_after_days=0.0)
    return dataclasses.replace(surroundings, settings=settings)


def _feed_past(
    timeline: Timeline, names: list[str], rows: Table, now_us: int, output: Output
) -> None:
    if timeline.past is None:
        surroundings = surroundings_of_past(timeline.judge.surroundings)
        timeline.past = Timeline.empty(surroundings, MemoryArchive())
        timeline.past.configure(timeline.scorer.all_scores, True)
    timeline.past.horizon_us = END_OF_TIME_US
    turbines, firsts = np.unique(rows["turbine"], return_index=True)
    for turbine, first in zip(turbines.tolist(), firsts.tolist(), strict=True):
        if names[turbine] not in timeline.index_of:
            timeline.register(names[turbine], rows["signal"][first], output)
    past, series = timeline.past, timeline.intake.series
    _match_turbines(past, timeline)

    # What lies within the site's own life, it has counted already.
    count = int(np.searchsorted(rows["time_us"], timeline.intake.order.first_us))
    before = past.intake.series["samples"].copy()
    past.feed(names, rows[:count], now_us, output)
    series["samples"] += past.intake.series["samples"] - before
    past.feed(names, rows[count:], now_us, output, count)


def _match_turbines(past: Timeline, timeline: Timeline) -> None:
    """Both must have the same turbines, in the same order."""
    for index in range(len(past.names), len(timeline.names)):
        past.register(timeline.names[index], timeline.intake.series["signal"][index], Output([]))


def join(timeline: Timeline, output: Output) -> None:
    """End the past, if there is one. The site is then behind."""
    past, timeline.past = timeline.past, None
    if past is None:
        return
    order = timeline.intake.order
    own_slot = _first_own_slot(order)
    past.judge_before(own_slot, output)
    is_seamless = slot_at(order.first_us) < own_slot
    order.first_us = min(order.first_us, past.intake.order.first_us)
    timeline.scorer.detectors["judged"] += past.scorer.detectors["judged"]
    progress = past.judge.memory.site(Progress)
    if progress.slots <= timeline.checkpoints.kept[0].judged:
        # The site has learned more by itself, so the past's incidents end with the past.
        told = [one for one in past.ledger.everything() if one.is_open]
        output.alerts += [past.ledger.resolve(one, "withdrawn", past.now) for one in told]
        return
    if is_seamless:
        # The site had data between the two, which is no longer at hand. That is no silence.
        progress.slot = own_slot - 1
    # Samples may yet come for the time between the two.
    own_slot = int(max(order.oldest_slot, progress.slot + 1))
    timeline.start_checkpoints(past.judge, own_slot)
    order.oldest_slot = own_slot
    for one in past.ledger.everything():
        timeline.ledger.adopt(one)
    timeline.intake.judge_again(own_slot)

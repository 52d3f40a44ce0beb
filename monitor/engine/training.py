"""Lets a site learn from history that is older than all it has seen.

That history gets a timeline of its own. Its judge then becomes the site's settled one, from which
the site's own slots are judged again. What the site has counted and told stays.
"""

import numpy as np

from monitor.engine.checks.registry import KINDS
from monitor.engine.judge import judge as judges
from monitor.engine.judge.judge import Judge
from monitor.engine.ledger import Ledger
from monitor.engine.results import Output
from monitor.engine.samples import Table
from monitor.engine.stream.stream import Stream
from monitor.engine.timeline import Timeline
from monitor.engine.times import SLOT_US


def feed(timeline: Timeline, names: list[str], rows: Table, now_us: int, output: Output) -> None:
    """Take sorted rows, of which the first may be from before the site's table of slots."""
    site = timeline.stream.site
    floor_us = max(
        site["floor_slot"] * SLOT_US - SLOT_US // 2, site["time_us"] - site["max_late_us"]
    )
    count = int(np.searchsorted(rows["time_us"], floor_us)) if site["admitted"] else 0
    if count and (timeline.past or rows["time_us"][0] < site["first_us"]):
        _feed_past(timeline, names, rows[:count], now_us, output)
    else:
        count = 0
    if count < len(rows):
        join(timeline, output)
        timeline.feed(names, rows[count:], now_us, output, count)


def _feed_past(
    timeline: Timeline, names: list[str], rows: Table, now_us: int, output: Output
) -> None:
    surroundings, stream = timeline.judge.surroundings, timeline.stream
    if timeline.past is None:
        judge = Judge(surroundings, judges.SITE.blank(), judges.TURBINE.blank(0))
        timeline.past = Timeline(Stream.empty(), judge, None, Ledger(KINDS))
        timeline.past.stream.configure(surroundings.settings, bool(stream.site["all_scores"]), True)
    past = timeline.past
    # Both must have the same turbines, in the same order.
    turbines, firsts = np.unique(rows["turbine"], return_index=True)
    for turbine, first in zip(turbines.tolist(), firsts.tolist(), strict=True):
        if names[turbine] not in timeline.index_of:
            timeline.register(names[turbine], rows[first], output)
    for index in range(len(past.index_of), len(timeline.index_of)):
        like = rows[0].copy()
        like["signal"] = stream.series["signal"][index]
        past.register(timeline.judge.names[index], like, Output(past.judge.names))

    # What lies within the site's own life, it has counted already.
    count = int(np.searchsorted(rows["time_us"], stream.site["first_us"]))
    before = past.stream.series["samples"].copy()
    past.feed(names, rows[:count], now_us, output)
    stream.series["samples"] += past.stream.series["samples"] - before
    past.feed(names, rows[count:], now_us, output, count)


def join(timeline: Timeline, output: Output) -> None:
    """End the past, if there is one. The site is then behind."""
    past, timeline.past = timeline.past, None
    if past is None or timeline.settled is None:
        return
    site = timeline.stream.site
    past.judge_before(int(site["floor_slot"]), output)
    is_seamless = site["first_us"] < site["floor_slot"] * SLOT_US
    site["first_us"] = min(site["first_us"], past.stream.site["first_us"])
    timeline.stream.series["judged"] += past.stream.series["judged"]
    if past.judge.site["closed"] <= timeline.settled.site["closed"]:
        # The site has learned more by itself, so the past's incidents end with the past.
        told = [one for one in past.ledger.everything() if one.is_open]
        output.alerts += [past.ledger.resolve(one, "withdrawn", past.now) for one in told]
        return
    past.judge.site["next_slot"] = site["floor_slot"]
    if is_seamless:
        # The site had data between the two, which is no longer at hand. That is no silence.
        past.judge.site["slot"] = site["floor_slot"] - 1
    timeline.settled = past.judge
    for one in past.ledger.everything():
        timeline.ledger.adopt(one)
    site["late_samples"] += 1

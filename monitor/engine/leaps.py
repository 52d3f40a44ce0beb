"""Samples that are days away from their site's time: a wrong clock, or the end of a long outage.

They are parked until it is clear which. The site's time leaps when most of its turbines send such
times, or when they keep coming while nothing else moves the site on.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from msgspec import Struct

from monitor.engine.results import SCORE, Judgement, Output
from monitor.engine.samples import SAMPLE, Refusal, Table, blank_rows
from monitor.engine.stream import admission, records
from monitor.engine.stream.ordering import AHEAD_US
from monitor.engine.times import NEVER_US

if TYPE_CHECKING:
    from monitor.engine.timeline import Timeline

MAX_PARKED_SAMPLES = 400
_LEAST_RUN = 3
_READINGS = ("time_us", "speed_mps", "direction_deg")

# A SAMPLE row, by the names of its columns.
Row: TypeAlias = dict[str, Any]


class Parked(Struct):
    row: Row
    # It has been counted as accepted.
    usable: bool

    @property
    def time_us(self) -> int:
        return int(self.row["time_us"])


def _should_leap(timeline: Timeline, time_us: int) -> bool:
    """Whether the sample just parked, at this time, shows that the site has moved there."""
    site, clocks = timeline.stream.site, timeline.stream.clocks
    max_late_us, run = int(site["max_late_us"]), int(site["parked_run"])
    voters = sum(
        bool(clocks["astray"][timeline.index_of[name]])
        and abs(own[-1].time_us - time_us) <= max_late_us
        for name, own in timeline.parked.items()
    )
    active = int((clocks["latest_us"] >= site["time_us"] - AHEAD_US).sum())
    if voters >= 2 and 2 * voters > active:
        return True
    # A leap within the allowed lateness costs the other turbines nothing, if it is a mistake.
    harmless = time_us - site["time_us"] <= max_late_us or active <= 1 or site["is_sorted"]
    return run >= (_LEAST_RUN if harmless else MAX_PARKED_SAMPLES)


def park(timeline: Timeline, name: str, row: Table, now_us: int, output: Output) -> int:
    """Returns why the row is refused, or 0."""
    stream, time_us = timeline.stream, int(row["time_us"])
    site, own = stream.site, timeline.parked.get(name, [])
    if row["timed"] and any(one.time_us == time_us and one.usable for one in own):
        return Refusal.DUPLICATE
    if own and abs(own[-1].time_us - time_us) > site["max_late_us"] and len(own) < 3:
        give_up(timeline, name, output)
    elif len(own) >= MAX_PARKED_SAMPLES:
        if stream.clocks["astray"][timeline.index_of[name]]:
            return Refusal.FUTURE
        give_up(timeline, name, output)
    refusal = admission.check_values(site, row)
    values = dict(zip(SAMPLE.names or (), row.item(), strict=True))
    timeline.parked.setdefault(name, []).append(Parked(values, not refusal))
    stream.clocks["astray"][timeline.index_of[name]] += 1
    site["parked_run"] += 1
    if _should_leap(timeline, time_us):
        _leap(timeline, time_us, now_us, output)
    return refusal


def _leap(timeline: Timeline, near_us: int, now_us: int, output: Output) -> None:
    stream, site = timeline.stream, timeline.stream.site
    late_us = int(site["max_late_us"])
    times_us = [one.time_us for own in timeline.parked.values() for one in own]
    to_us = min(time_us for time_us in times_us if abs(time_us - near_us) <= late_us)
    site["parked_run"] = 0
    if site["admitted"] < 3 and abs(to_us - site["time_us"]) > late_us:
        _forget_first_samples(timeline, output)
        timeline.start_at(to_us)
    elif to_us > site["time_us"]:
        awaited = stream.clocks["latest_us"] >= site["time_us"] - AHEAD_US
        stream.clocks["excused_us"][awaited] = site["time_us"] = to_us
        stream.recount()
        timeline.make_room(now_us, output)
    unpark(timeline, near_us, now_us, output)


def _forget_first_samples(timeline: Timeline, output: Output) -> None:
    """It was they that had the wrong time. They stay counted."""
    stream = timeline.stream
    for series, held in zip(stream.series, stream.clocks["held"].tolist(), strict=True):
        for rank in range(series["ring_count"] - held, series["ring_count"]):
            read = (series[f"ring_{name}"][rank] for name in _READINGS)
            _leave_unscored(timeline, series["label"], *read, output=output)
    stream.series["ring_count"] = stream.series["last_us"] = 0
    stream.site["held"] = stream.site["admitted"] = 0
    stream.site["arrived_us"], stream.site["running"] = NEVER_US, False
    stream.clocks[:] = records.CLOCK.blank()
    stream.cells[:] = records.CELL.blank()


def unpark(timeline: Timeline, until_us: int, now_us: int, output: Output) -> None:
    """Take in the parked samples up to this time."""
    site, names = timeline.stream.site, list(timeline.parked)
    from_us = int(site["time_us"] - site["max_late_us"])
    due = []
    for turbine, name in enumerate(names):
        own = timeline.parked.pop(name)
        due += [(one, turbine) for one in own if from_us <= one.time_us <= until_us]
        if rest := [one for one in own if not from_us <= one.time_us <= until_us]:
            timeline.parked[name] = rest
    due.sort(key=lambda pair: pair[0].time_us)
    rows = blank_rows(len(due))
    for row, (one, turbine) in zip(rows, due, strict=True):
        for column in one.row.keys() & set(SAMPLE.names or ()):
            row[column] = one.row[column]
        row["turbine"] = turbine
    refusals = np.empty(len(rows), np.int64)
    timeline.follow(names, rows, now_us or until_us, refusals, output)
    for (one, turbine), refusal in zip(due, refusals.tolist(), strict=True):
        if refusal and names[turbine] in timeline.index_of:
            _count_unscored(timeline, names[turbine], one, output)


def give_up(timeline: Timeline, name: str, output: Output) -> None:
    for one in timeline.parked.pop(name, []):
        _count_unscored(timeline, name, one, output)


def _count_unscored(timeline: Timeline, name: str, one: Parked, output: Output) -> None:
    if one.usable:
        series = timeline.stream.series[timeline.index_of[name]]
        series["samples"] += 1
        read = (one.row[column] for column in _READINGS)
        _leave_unscored(timeline, series["label"], *read, output=output)


def _leave_unscored(timeline: Timeline, label: int, *readings: float, output: Output) -> None:
    if timeline.stream.site["all_scores"]:
        time_us, speed_mps, direction_deg = readings
        unknown = (math.nan,) * 5
        score = label, time_us, speed_mps, direction_deg, *unknown, Judgement.OUT_OF_STEP, 0, 0
        output.add_scores(np.array([score], SCORE))

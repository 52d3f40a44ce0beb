"""Whether each turbine's job, card and chart tell one story."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from monitor.engine.angles import signed
from monitor.engine.records import IncidentRecord, gather, shows_fault
from monitor.report import faults, words, worklist
from monitor.report.collector import SiteReport
from monitor.report.figures import Series

# A stage is held against the chart if that has this many points in it. The weather moves their
# median by some degrees, and a large offset is told again only once it has changed by a tenth.
LEAST_POINTS, NEAR_DEG, NEAR_SHARE = 3, 8.0, 0.25


class Agreement(NamedTuple):
    # Where one text contradicts another.
    contradictions: list[str]
    # The stages that were held against their charts, and those that did not match.
    stages: int
    mismatches: list[str]


def agreement(report: SiteReport) -> Agreement:
    incidents = gather(report.alerts)
    jobs = worklist.by_turbine(worklist.jobs(incidents, statuses=report.statuses))
    offsets = [one for one in incidents if one.kind in ("offset", "drift")]
    contradictions, mismatches, stages = [], [], 0
    for status in report.statuses:
        own = [one for one in offsets if one.turbine == status.turbine]
        own = [one for one in own if one.resolution not in ("withdrawn", "explained")]
        periods = [period for one in own for period in faults.periods(one)]
        job = jobs.get((status.site, status.turbine))
        said = [*_overlaps(periods), *(text for one in own for text in _miscounts(one))]
        if own and own[-1].is_open and status.offset_deg is not None and not job.doubt:
            told_deg = float(own[-1].evidence["offset_deg"])
            if not _is_near(status.offset_deg, told_deg):
                said.append(f"the job has {told_deg}°, and the card {status.offset_deg}°")
        contradictions += [f"{status.turbine}: {text}" for text in said]
        for period, charted_deg in _charted(periods, report.figures[status.turbine].over_time):
            stages += 1
            if not _is_near(charted_deg, float(period.stage.evidence["offset_deg"])):
                mismatches.append(f"{status.turbine}: {_named(period)} is at {charted_deg:+.0f}°")
    return Agreement(contradictions, stages, mismatches)


def _overlaps(periods: list[faults.Period]) -> Iterator[str]:
    for one, later in pairwise(periods):
        if one.end_us is None or not one.start_us <= one.end_us <= later.start_us:
            yield f"{_named(one)} overlaps {_named(later)}"


def _miscounts(incident: IncidentRecord) -> Iterator[str]:
    shows = [shows_fault(one.stage.evidence) for one in faults.periods(incident)]
    shown = sum(is_shown for is_shown, _ in groupby(shows))
    if not shown <= incident.evidence.get("episodes", shown) <= shown + 1:
        yield f"its alert has {incident.evidence['episodes']} episodes, and its card {shown}"
    if (told := re.match(r"\d+", faults.episodes(incident))) and int(told[0]) != shown:
        yield f"its job has {told[0]} episodes, and its card {shown}"


def _charted(periods: list[faults.Period], chart: Series) -> Iterator[tuple[faults.Period, float]]:
    """The level of the chart in each stage. A drift has no one level."""
    for period in periods:
        inside = (chart.x >= period.start_us) & (
            chart.x + chart.slot_us <= (period.end_us or 2**62)
        )
        if period.stage.kind == "offset" and inside.sum() >= LEAST_POINTS:
            told_deg = float(period.stage.evidence["offset_deg"])
            yield period, told_deg + float(np.median(signed(chart.angles_deg[inside] - told_deg)))


def _is_near(seen_deg: float, told_deg: float) -> bool:
    return abs(signed(seen_deg - told_deg)) <= max(NEAR_DEG, NEAR_SHARE * abs(told_deg))


def _named(period: faults.Period) -> str:
    return f"“{period.title}” of {words.moment(period.start_us)}"

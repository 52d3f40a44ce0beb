"""The report of a replay: one document that needs no other file and no network."""

from collections.abc import Sequence

from monitor.report import events, fleet, worklist
from monitor.report.collector import SiteReport
from monitor.report.money import NO_PRICE, EnergySettings
from monitor.report.outcome import Rows, outcome
from monitor.report.render import render

# The turbines after these, which have the least need, get a row in a table instead of charts.
MOST_CHARTED = 500


def report_page(
    reports: Sequence[SiteReport],
    *,
    sources: Sequence[str] = (),
    rows: Rows | None = None,
    energy: EnergySettings = NO_PRICE,
    since_us: int | None = None,
) -> str:
    """`sources` names the files that were replayed. With `since_us`, it opens with a review."""
    rows = rows or Rows()
    ended = outcome(
        (status for report in reports for status in report.statuses),
        (alert for report in reports for alert in report.alerts),
        rows,
        since_us,
    )
    figures = {
        (status.site, status.turbine): report.figures[status.turbine]
        for report in reports
        for status in report.statuses
    }
    charted = [(status.site, status.turbine) for status in ended.statuses[:MOST_CHARTED]]
    everything, sites = fleet.Group(ended.statuses), fleet.by_site(ended.statuses)
    now_us = fleet.data_times(sites, ended.incidents)
    starts_us = [report.first_sample_us for report in reports]
    pieces = render(
        "report.html",
        live=False,
        headline=ended.headline,
        caveats=ended.caveats,
        everything=everything,
        noun=everything.noun,
        sites=sites,
        names_sites=len(sites) > 1,
        now_us=now_us,
        jobs=ended.jobs,
        entries=worklist.entries(ended.jobs),
        job_of=worklist.by_turbine(ended.jobs),
        energy=energy,
        review=ended.review,
        pauses=worklist.Pauses(),
        events=[
            e for e in events.timeline(ended.incidents) if e.time_us >= (since_us or e.time_us)
        ],
        cards=fleet.cards(
            ended.statuses, {key: figures[key] for key in charted}, ended.incidents, now_us
        ),
        norths=[report.north for report in reports],
        uncharted=ended.statuses[MOST_CHARTED:],
        first_sample_us=min((us for us in starts_us if us is not None), default=None),
        sources=sources,
        rows=rows,
    )
    return "".join(pieces)

"""The fleet page and the report: one template, filled from a running monitor or from a replay."""

import base64
import functools
import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2

from monitor.engine.results import Alert
from monitor.engine.views import TurbineDetail, TurbineStatus
from monitor.report import charts, fleet, words
from monitor.report.figures import SPEED_EDGES_MPS, Figures, live_figures
from monitor.report.fleet import Group, Key
from monitor.report.history import SiteReport
from monitor.report.incidents import KIND_MEANINGS, KIND_NAMES, advice, gather, title
from monitor.report.rose import ROSE_RADIUS, draw_rose
from monitor.report.selection import TURBINES_A_PAGE, Selection

REFRESH_S = 5
# A report lists every open incident, but charts only this many turbines, worst first.
MOST_CHARTED = 500


def live_page(
    query: str,
    statuses: Sequence[TurbineStatus],
    incidents: Sequence[Alert],
    details: Callable[[list[Key]], Mapping[Key, TurbineDetail]],
    *,
    notices: Sequence[str] = (),
) -> Iterator[str]:
    """The page for a request's query string, in pieces, so that a server can pause between them.

    `incidents` are the open ones. `details` is called once, with the turbines on this page, and
    may leave out those that are gone. `notices` are sentences on trouble with the monitor itself.
    """
    selection = Selection.parse(query)
    in_view = fleet.ranked(filter(selection.includes, statuses))
    pages = max(1, math.ceil(len(in_view) / TURBINES_A_PAGE))
    page = min(selection.page, pages)
    skipped = (page - 1) * TURBINES_A_PAGE
    shown = in_view[skipped : skipped + TURBINES_A_PAGE]
    found = details([(status.site, status.turbine) for status in shown])
    return _render(
        in_view,
        listed=shown,
        figures={key: live_figures(detail) for key, detail in found.items()},
        site_incidents=[alert for alert in incidents if alert.turbine is None],
        notices=notices,
        live=True,
        selection=selection,
        page=page,
        pages=pages,
        skipped=skipped,
    )


def report_page(
    reports: Sequence[SiteReport], *, sources: Sequence[str] = (), notices: Sequence[str] = ()
) -> str:
    """One document that needs no other file and no network. `sources` names the files replayed."""
    statuses = fleet.ranked(status for report in reports for status in report.statuses)
    figures = {
        (status.site, status.turbine): report.figures[status.turbine]
        for report in reports
        for status in report.statuses
    }
    charted = [(status.site, status.turbine) for status in statuses[:MOST_CHARTED]]
    incidents = gather(alert for report in reports for alert in report.alerts)
    starts_us = [report.first_sample_us for report in reports]
    pieces = _render(
        statuses,
        listed=statuses,
        figures={key: figures[key] for key in charted},
        site_incidents=[
            incident.newest
            for incident in incidents
            if incident.ended_us is None and incident.newest.turbine is None
        ],
        notices=notices,
        live=False,
        sources=sources,
        resolved=[incident for incident in reversed(incidents) if incident.ended_us is not None],
        first_sample_us=min((us for us in starts_us if us is not None), default=None),
        stories={incident.newest.incident: incident for incident in incidents},
    )
    return "".join(pieces)


def _render(
    in_view: list[TurbineStatus],
    *,
    listed: list[TurbineStatus],
    figures: dict[Key, Figures],
    site_incidents: list[Alert],
    live: bool,
    **context: Any,
) -> Iterator[str]:
    everything, sites = Group(in_view), fleet.by_site(in_view)
    site_incidents = [alert for alert in site_incidents if alert.site in sites]
    return _template().generate(
        live=live,
        everything=everything,
        sites=sites,
        headline=fleet.headline(everything, site_incidents, live=live),
        site_incidents=site_incidents,
        listed=listed,
        cards=fleet.cards(listed, figures, sites),
        **context,
    )


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        advice=advice,
        count=words.count,
        duration=words.duration,
        moment=words.moment,
        parse_us=words.parse_us,
        share=words.share,
        signed=words.signed,
        fault=title,
        thousands="{:,}".format,
        sha256=_sha256,
    )
    folder = files(__package__) / "templates"
    environment.globals.update(
        style=(folder / "page.css").read_text("utf-8"),
        script=(folder / "refresh.js").read_text("utf-8"),
        anchor=fleet.anchor,
        charts=charts,
        draw_rose=draw_rose,
        KIND_MEANINGS=KIND_MEANINGS,
        ROSE_RADIUS=ROSE_RADIUS,
        Selection=Selection,
        CONDITION_NAMES=fleet.CONDITION_NAMES,
        JUDGEMENT_NAMES=fleet.JUDGEMENT_NAMES,
        KIND_NAMES=KIND_NAMES,
        REFRESH_S=REFRESH_S,
        SPEED_EDGES_MPS=SPEED_EDGES_MPS,
    )
    return environment.get_template("page.html")


def _sha256(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()

"""The page of a running monitor. However large the fleet, a page holds a bounded part of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from monitor.engine.records import IncidentRecord, Pause, gather
from monitor.engine.results import Alert
from monitor.engine.samples import Table
from monitor.engine.views import TurbineDetail, TurbineStatus
from monitor.ingest.vocabulary.names import from_topic_level
from monitor.report import events, faults, fleet, headline, worklist
from monitor.report.figures import level_series, live_figures
from monitor.report.fleet import Group
from monitor.report.money import NO_PRICE, EnergySettings
from monitor.report.names import Key
from monitor.report.render import render
from monitor.report.selection import Page, Selection
from monitor.report.site_map import SiteNorth

TURBINES_A_PAGE = 24
# On the whole page, and when the list is seen alone.
_JOBS_A_PAGE = 24, 100
_EVENTS_A_PAGE = 8, 100


class Notice(NamedTuple):
    text: str
    # The one site that it concerns, if any.
    site: str | None = None


class Rejection(NamedTuple):
    topic: str
    # With the setting to change.
    cause: str
    # False if nothing shows that such messages still arrive.
    is_ongoing: bool = True


@dataclass(frozen=True)
class Present:
    """What the monitor knows of the whole fleet and of itself. Times are by its own clock."""

    time_us: int
    statuses: Sequence[TurbineStatus] = ()
    # The open ones, and those that ended lately.
    incidents: Sequence[IncidentRecord] = ()
    pauses: Sequence[Pause] = ()
    # When each site's last usable sample arrived, if one has since the monitor started.
    arrived_us: Mapping[str, int] = field(default_factory=dict)
    # False until the stored state is back.
    is_loaded: bool = True
    # Why what the page shows is not up to date, as a sentence.
    stale: str = ""
    # Other trouble with the monitor itself.
    notices: Sequence[Notice] = ()
    # The topics whose last message was rejected lately, newest first.
    rejections: Sequence[Rejection] = ()
    # Where samples are awaited.
    broker: str = ""
    topics: Sequence[str] = ()
    energy: EnergySettings = NO_PRICE

    @property
    def has_only_rejected(self) -> bool:
        """A rejected message may still name a turbine, which then appears without a sample."""
        return bool(self.rejections) and not any(status.samples for status in self.statuses)


class Source(Protocol):
    """What is too large to copy for the whole fleet, and is asked only for what a page shows."""

    def details(self, keys: list[Key]) -> Mapping[Key, TurbineDetail]:
        """It may leave out turbines that are gone."""

    def record(self, site: str, turbine: str | None) -> Sequence[IncidentRecord]:
        """Every stored incident of a site, or those of a turbine and of its site as a whole."""

    def levels(self, site: str, turbine: str) -> Table:
        """A turbine's median residual for each stored day, as TREND rows."""

    def north(self, site: str, turbine: str | None) -> SiteNorth | None:
        """With the wake plot of this turbine or, for None, the site's clearest."""


def live_page(query: str, present: Present, source: Source) -> Iterator[str]:
    """The page for a request's query string, in pieces, so that a server can pause between them."""
    selection = Selection.parse(query)
    chosen = [one for one in present.statuses if selection.includes(one.site, one.turbine)]
    only = chosen[0] if len(chosen) == 1 and (selection.turbine or selection.find) else None
    incidents = _incidents_in_view(selection, chosen, only, present, source)
    pauses = worklist.Pauses(present.pauses)
    jobs = worklist.jobs(incidents, pauses, chosen)
    in_view = fleet.ranked(chosen, jobs)
    everything, sites = Group(in_view), fleet.by_site(in_view)
    silent_sites = {job.first.site for job in jobs if _is_site_silence(job.first)}
    now_us = _site_times(present, sites, incidents, silent_sites)

    def page_of(items: Sequence[Any], sizes: tuple[int, int], view: str) -> Page[Any]:
        is_alone = selection.view == view
        return Page.of(items, sizes[is_alone], selection.page if is_alone else 1)

    turbines = None if selection.view else Page.of(in_view, TURBINES_A_PAGE, selection.page)
    shown = turbines.items if turbines else []
    details = source.details([(status.site, status.turbine) for status in shown])
    figures = {key: live_figures(detail) for key, detail in details.items()}
    told = _with_missing(incidents, (a for each in details.values() for a in each.incidents))
    level = None
    if only and (detail := details.get((only.site, only.turbine))):
        level = level_series(source.levels(only.site, only.turbine), detail.trend)
    north = None
    if len(sites) == 1 and not selection.view:
        north = source.north(in_view[0].site, only.turbine if only else None)
    job_page = page_of(worklist.entries(jobs), _JOBS_A_PAGE, "worklist")
    return render(
        "live.html",
        live=True,
        present=present,
        selection=selection,
        notices=[
            text
            for text, site in present.notices
            if not selection.narrowed or site in (None, selection.site) or site in sites
        ],
        headline=_headline(selection, present, everything, jobs, only, now_us),
        everything=everything,
        noun=everything.noun,
        elsewhere=_elsewhere(present, in_view, only),
        sites=sites,
        names_sites=len(sites) > 1 or bool(selection.find),
        now_us=now_us,
        only=only,
        level=level,
        norths=[north] if north else [],
        silent_sites=silent_sites,
        job_page=job_page,
        job_of=worklist.by_turbine(jobs),
        energy=present.energy,
        rejected=_rejected([job for entry in job_page.items for job in entry], present),
        pauses=pauses,
        pauses_in_view=[one for one in present.pauses if _concerns(one, sites, selection)],
        event_page=page_of(events.timeline(incidents), _EVENTS_A_PAGE, "timeline"),
        turbine_page=turbines,
        cards=fleet.cards(shown, figures, told, now_us),
    )


def _incidents_in_view(
    selection: Selection,
    chosen: list[TurbineStatus],
    only: TurbineStatus | None,
    present: Present,
    source: Source,
) -> list[IncidentRecord]:
    known = present.incidents
    if only:
        known = source.record(only.site, only.turbine)
    elif selection.site and selection.view == "timeline":
        known = source.record(selection.site, None)
    sites = {status.site for status in chosen}
    in_view = [incident for incident in known if _concerns(incident, sites, selection)]
    return _with_missing(in_view, (alert for status in chosen for alert in status.incidents))


def _concerns(what: IncidentRecord | Pause, sites: Iterable[str], selection: Selection) -> bool:
    if what.turbine is None:
        return what.site in sites or not selection.narrowed
    return selection.includes(what.site, what.turbine)


def _with_missing(incidents: list[IncidentRecord], alerts: Iterable[Alert]) -> list[IncidentRecord]:
    """The engine may know of an incident a moment before the stored record does."""
    known = {incident.incident for incident in incidents}
    return incidents + gather(alert for alert in alerts if alert.incident not in known)


def _is_site_silence(incident: IncidentRecord) -> bool:
    return incident.turbine is None and incident.kind == faults.GAP


def _site_times(
    present: Present, sites: Iterable[str], incidents: list[IncidentRecord], silent: set[str]
) -> dict[str, int]:
    """Each site's present time: that of its newest sample, from any turbine, in view or not.

    A silent site sends no time, so its time runs on by the monitor's clock.
    """
    whole_sites = fleet.by_site(present.statuses)
    now_us = fleet.data_times({site: whole_sites[site] for site in sites}, incidents)
    for site in silent.intersection(sites):
        last_us = whole_sites[site].last_sample_us or now_us[site]
        quiet_us = present.time_us - present.arrived_us.get(site, last_us)
        now_us[site] = max(now_us[site], last_us + quiet_us)
    return now_us


def _headline(
    selection: Selection,
    present: Present,
    everything: Group,
    jobs: list[worklist.Job],
    only: TurbineStatus | None,
    now_us: Mapping[str, int],
) -> str:
    if not present.is_loaded:
        return "The monitor is starting"
    if present.has_only_rejected:
        return "No message could be used"
    if not present.statuses:
        return "No data is coming in" if present.stale else "Waiting for the first sample"
    if not everything.statuses:
        return "No turbine has that name"
    if only:
        answer = headline.of_turbine(only, jobs, now_us[only.site])
    else:
        where = "found" if selection.find else selection.site and f"at {selection.site}"
        answer = headline.of_live_turbines(everything, jobs, where)
    return f"Last known: {answer}" if present.stale else answer


def _elsewhere(present: Present, in_view: list[TurbineStatus], only: TurbineStatus | None) -> int:
    """The turbines out of view that need a visit: at one turbine's site, or else in the fleet."""
    around = [one for one in present.statuses if only is None or one.site == only.site]
    return Group(around).visits - Group(in_view).visits


def _rejected(jobs: Iterable[worklist.Job], present: Present) -> dict[str, Rejection]:
    """By incident: the silences whose messages do arrive. Their links need no check."""
    silent = {one.site for one in present.incidents if one.is_open and _is_site_silence(one)}
    sites = {status.site for status in present.statuses}
    gaps = [one for job in jobs for one in job.incidents if one.kind == faults.GAP]
    found = {}
    for rejection in (one for one in reversed(present.rejections) if gaps and one.is_ongoing):
        levels = set(map(from_topic_level, rejection.topic.split("/")))
        # A topic that names no site may be that of any.
        explains_all = silent >= sites and levels.isdisjoint(sites)
        for incident in gaps:
            if explains_all or {incident.site, incident.turbine or incident.site} <= levels:
                found[incident.incident] = rejection
    return found

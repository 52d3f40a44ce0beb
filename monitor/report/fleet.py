"""What the page says about the turbines in view: a headline, their sites and their cards."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from monitor.engine.results import KINDS, Alert, Judgement, Kind
from monitor.engine.views import WORST_FIRST, Condition, TurbineStatus
from monitor.report import words
from monitor.report.figures import Figures
from monitor.report.incidents import Incident, gather

# Site and turbine.
Key: TypeAlias = tuple[str, str]

CONDITION_NAMES: dict[Condition, str] = {
    "critical": "Critical",
    "warning": "Warning",
    "suspect": "Suspect",
    "not_judged": "Not judged",
    "warming_up": "Warming up",
    "ok": "OK",
}
JUDGEMENT_NAMES = {
    Judgement.CALM: "calm",
    Judgement.STOPPED: "stopped",
    Judgement.WARMING_UP: "warming up",
    Judgement.NO_REFERENCE: "no neighbours to compare with",
    Judgement.OUT_OF_STEP: "out of step with the site",
}


@dataclass(frozen=True)
class Group:
    """Some turbines, worst first: a site, or all that are in view."""

    statuses: list[TurbineStatus]
    conditions: dict[Condition, int]
    visits: int
    last_sample_us: int | None
    # For each fault that cannot be found on some of the turbines, on how many.
    blind: dict[Kind, int]

    @classmethod
    def of(cls, statuses: list[TurbineStatus]) -> "Group":
        conditions = Counter(status.condition for status in statuses)
        blind = Counter(kind for status in statuses for kind in status.cannot_judge)
        times = {status.last_sample for status in statuses}
        return cls(
            statuses=statuses,
            conditions={name: conditions[name] for name in WORST_FIRST if conditions[name]},
            visits=sum(1 for status in statuses if status.incidents),
            last_sample_us=max((words.parse_us(time) for time in times if time), default=None),
            blind={kind: blind[kind] for kind in KINDS if blind[kind]},
        )

    @property
    def unjudged(self) -> int:
        return self.conditions.get("not_judged", 0) + self.conditions.get("warming_up", 0)


@dataclass(frozen=True)
class Card:
    status: TurbineStatus
    figures: Figures
    incidents: list[Incident]
    # The ends of the time axis.
    span_us: tuple[int, int]


def by_site(statuses: Iterable[TurbineStatus]) -> dict[str, Group]:
    """The sites, in the order of their first turbines."""
    members: dict[str, list[TurbineStatus]] = {}
    for status in statuses:
        members.setdefault(status.site, []).append(status)
    return {site: Group.of(turbines) for site, turbines in members.items()}


def headline(fleet: Group, site_incidents: list[Alert]) -> str:
    """The answer in one line. Turbines that are not being judged never pass for healthy."""
    total = len(fleet.statuses)
    silent_sites = len({alert.site for alert in site_incidents})
    silence = f"{words.count(silent_sites, 'site')} {'is' if silent_sites == 1 else 'are'} silent"
    if fleet.visits:
        verb = "needs" if fleet.visits == 1 else "need"
        visits = f"{fleet.visits:,} of {words.count(total, 'turbine')} {verb} a visit"
        return f"{visits}, and {silence}" if silent_sites else visits
    if silent_sites:
        return silence
    if fleet.conditions.get("warming_up") == total:
        return "Warming up"
    if fleet.unjudged == total:
        return "No open incident, but no turbine is being judged"
    if fleet.unjudged:
        verb = "is" if fleet.unjudged == 1 else "are"
        return f"No open incident; {words.count(fleet.unjudged, 'turbine')} {verb} not being judged"
    return "No open incident" if fleet.blind else "No turbine needs a visit"


def cards(
    statuses: list[TurbineStatus], figures: dict[Key, Figures], sites: dict[str, Group]
) -> dict[Key, Card]:
    """A card for each turbine that has figures. The turbines of a site share one time axis."""
    starts_us: dict[str, int] = {}
    for (site, _), each in figures.items():
        if len(each.trend):
            first_us = int(each.trend["time_us"][0])
            starts_us[site] = min(first_us, starts_us.get(site, first_us))
    made = {}
    for status in statuses:
        if (key := (status.site, status.turbine)) in figures:
            each = figures[key]
            start_us = starts_us.get(status.site, 0)
            end_us = max(sites[status.site].last_sample_us or 0, start_us + each.slot_us)
            made[key] = Card(status, each, gather(each.alerts), (start_us, end_us))
    return made


def anchor(*names: str | None) -> str:
    """An element id that is safe whatever the names, and stays the same between refreshes."""
    return "t" + hashlib.blake2s(repr(names).encode(), digest_size=6).hexdigest()

"""What the page says about the turbines in view: a headline, their sites and their cards."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from monitor.engine.results import KINDS, Alert, Judgement, Kind
from monitor.engine.times import MINUTE_US
from monitor.engine.views import WORST_FIRST, Condition, TurbineStatus, worst_first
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
_TROUBLED = ("critical", "warning", "suspect")


class BlindSpot(NamedTuple):
    """Faults that cannot be found on some of the turbines that send one signal."""

    signal: str
    turbines: int
    kinds: list[Kind]


@dataclass(frozen=True)
class Group:
    """A site's turbines, or all that are in view. Most sites are not shown, so it works lazily."""

    statuses: list[TurbineStatus]

    @cached_property
    def conditions(self) -> dict[Condition, int]:
        counts = Counter(status.condition for status in self.statuses)
        return {name: counts[name] for name in WORST_FIRST if counts[name]}

    @cached_property
    def visits(self) -> int:
        return sum(1 for status in self.statuses if status.incidents)

    @cached_property
    def last_sample_us(self) -> int | None:
        times = {status.last_sample for status in self.statuses}
        return max((words.parse_us(time) for time in times if time), default=None)

    @cached_property
    def blind_spots(self) -> list[BlindSpot]:
        lists: dict[str, list[list[Kind]]] = {}
        for status in self.statuses:
            if status.cannot_judge:
                lists.setdefault(status.signal, []).append(status.cannot_judge)
        return [
            BlindSpot(signal, len(each), sorted(set().union(*each), key=KINDS.index))
            for signal, each in lists.items()
        ]

    @property
    def by_name(self) -> list[TurbineStatus]:
        return sorted(self.statuses, key=_name_order)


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
    return {site: Group(turbines) for site, turbines in members.items()}


def ranked(statuses: Iterable[TurbineStatus]) -> list[TurbineStatus]:
    """Trouble first, then by name, so that a lull in the wind does not shuffle the page."""
    troubled: list[TurbineStatus] = []
    others: list[TurbineStatus] = []
    for status in statuses:
        (troubled if status.condition in _TROUBLED else others).append(status)
    return worst_first(troubled) + sorted(others, key=_name_order)


def headline(fleet: Group, site_incidents: list[Alert], *, live: bool) -> str:
    """The answer in one line. Turbines that are not being judged never pass for healthy."""
    total = len(fleet.statuses)
    trouble = []
    if fleet.visits:
        verb = "needs" if fleet.visits == 1 else "need"
        trouble.append(f"{fleet.visits:,} of {words.count(total, 'turbine')} {verb} a visit")
    if silent_sites := len({alert.site for alert in site_incidents}):
        trouble.append(f"{_are(silent_sites, 'site')} silent")
    if trouble:
        return ", and ".join(trouble)
    warming_up = fleet.conditions.get("warming_up", 0)
    unjudged = warming_up + fleet.conditions.get("not_judged", 0)
    if warming_up and unjudged == total:
        return "Warming up" if live else "The data ends during warm-up"
    if not live:
        judged = any(status.judged for status in fleet.statuses)
        return "No incident is open at the end" if judged else "No sample could be judged"
    if unjudged == total:
        return "No open incident, but no turbine is being judged"
    if unjudged:
        return f"No open incident; {_are(unjudged, 'turbine')} not being judged"
    return "No open incident" if fleet.blind_spots else "No turbine needs a visit"


def cards(
    statuses: list[TurbineStatus], figures: dict[Key, Figures], sites: dict[str, Group]
) -> dict[Key, Card]:
    """A card for each turbine that has figures. The turbines of a site share one time axis."""
    starts_us: dict[str, int] = {}
    for (site, _), each in figures.items():
        if each.over_time.slot_us and len(each.over_time.x):
            first_us = int(each.over_time.x[0])
            starts_us[site] = min(first_us, starts_us.get(site, first_us))
    made = {}
    for status in statuses:
        if (key := (status.site, status.turbine)) in figures:
            series = figures[key].over_time
            first_us = int(series.x[0]) if len(series.x) else 0
            # Single samples may cover only minutes, which the site's axis would squeeze to nothing.
            start_us = starts_us.get(status.site, first_us) if series.slot_us else first_us
            end_us = max(sites[status.site].last_sample_us or 0, start_us + MINUTE_US)
            made[key] = Card(status, figures[key], gather(figures[key].alerts), (start_us, end_us))
    return made


def anchor(*names: str | None) -> str:
    """An element id that is safe whatever the names, and stays the same between refreshes."""
    return "t" + hashlib.blake2s(repr(names).encode(), digest_size=6).hexdigest()


def _are(number: int, noun: str) -> str:
    return f"{words.count(number, noun)} {'is' if number == 1 else 'are'}"


def _name_order(status: TurbineStatus) -> tuple[str, str]:
    return _sortable(status.site), _sortable(status.turbine)


@lru_cache(maxsize=2**15)
def _sortable(name: str) -> str:
    """T2 comes before T10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold()) + "\0" + name

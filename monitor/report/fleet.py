"""The turbines in view: their groups, their order and their cards."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from monitor.engine.records import IncidentRecord, gather
from monitor.engine.results import Judgement
from monitor.engine.times import MINUTE_US
from monitor.engine.views import WORST_FIRST, Condition, TurbineStatus
from monitor.report import faults, words, worklist
from monitor.report.figures import Figures
from monitor.report.names import Key, name_order

CONDITION_NAMES: dict[Condition, str] = {
    "critical": "Critical",
    "warning": "Warning",
    "suspect": "Suspect",
    "not_judged": "Not judged",
    "warming_up": "Warming up",
    "ok": "OK",
}
_WHY_NOT_JUDGED = {
    "CALM": "calm wind",
    "STOPPED": "turbine stopped",
    "NO_REFERENCE": "no neighbours to compare with",
    "OUT_OF_STEP": "out of step with the site, so checked only as ten-minute means",
}
_SIGNAL_LIMITS = {
    "nacelle": "A nacelle position moves too slowly to show the faults of a vane.",
    "vane": "A vane angle is relative to the nacelle, so it cannot be compared with neighbours.",
    "none": "A cup with no vane gives only a speed.",
}
# What a user could supply. A kind that is not here is named without a reason.
_NEEDS = {
    "offset": "It takes three sensors in the same wind to tell which one is off.",
    "yaw_error": "A yaw error shows only in the vane angle, while the turbine produces.",
    "clock": "A wrong clock shows only against neighbours.",
}
_MOST_NORTH_NOTES = 3


class BlindSpot(NamedTuple):
    """Faults that cannot be found on some of the turbines that send one signal."""

    signal: str
    kinds: tuple[str, ...]
    turbines: list[str]

    @property
    def why(self) -> str:
        if self.signal in ("vane", "none"):
            return _SIGNAL_LIMITS[self.signal]
        reasons = [_SIGNAL_LIMITS.get(self.signal), *map(_NEEDS.get, self.kinds)]
        return " ".join(filter(None, reasons))


class NorthNote(NamedTuple):
    """Why true north is unknown for some turbines and how to supply it, or a doubt about it."""

    lead: str
    text: str


@dataclass(frozen=True)
class Group:
    """A site's turbines, or all that are in view. Most sites are not shown, so it works lazily."""

    statuses: Sequence[TurbineStatus]

    @cached_property
    def conditions(self) -> dict[Condition, int]:
        counts = Counter(status.condition for status in self.statuses)
        return {name: counts[name] for name in WORST_FIRST if counts[name]}

    @cached_property
    def noun(self) -> str:
        is_mast = self.statuses and not any(status.is_turbine for status in self.statuses)
        return "sensor" if is_mast else "turbine"

    @property
    def unjudged(self) -> int:
        return self.conditions.get("warming_up", 0) + self.conditions.get("not_judged", 0)

    @property
    def is_warming_up(self) -> bool:
        return "warming_up" in self.conditions and self.unjudged == len(self.statuses)

    @property
    def watched(self) -> int:
        """Those with an open incident that needs no visit now."""
        return sum(bool(status.incidents) for status in self.statuses) - self.visits

    @cached_property
    def visits(self) -> int:
        troubled = (status.incidents for status in self.statuses if status.incidents)
        return sum(worklist.Job(gather(alerts)).needs_visit for alerts in troubled)

    @cached_property
    def vane_notes(self) -> list[str]:
        """A sentence for each reason why vanes' errors are unknown."""
        turbines = [status for status in self.statuses if status.is_turbine]
        notes = Counter(status.vane_note for status in turbines if status.vane_note)
        total = words.count(len(turbines), "turbine")
        return [
            f"The vane's error is unknown for {number:,} of {total}: {note}."
            for note, number in notes.most_common()
        ]

    @cached_property
    def warm_up(self) -> float | None:
        """The mean progress of the turbines that are warming up."""
        shares = [status.warm_up for status in self.statuses if status.warm_up < 1]
        return sum(shares) / len(shares) if shares else None

    @cached_property
    def last_sample_us(self) -> int | None:
        times = {status.last_sample for status in self.statuses}
        return max((words.parse_us(time) for time in times if time), default=None)

    @cached_property
    def blind_spots(self) -> list[BlindSpot]:
        alike: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        for status in self.statuses:
            if status.cannot_judge:
                key = status.signal, tuple(status.cannot_judge)
                alike.setdefault(key, []).append(status.turbine)
        return [BlindSpot(*key, turbines) for key, turbines in alike.items()]

    @cached_property
    def north_notes(self) -> list[NorthNote]:
        """The commonest notes. Every turbine whose error is unknown is counted in one of them."""
        alike: dict[tuple[bool, str], list[TurbineStatus]] = {}
        for status in self.statuses:
            if status.north_error_deg is None or status.north_note:
                key = status.north_error_deg is None, status.north_note
                alike.setdefault(key, []).append(status)
        common = sorted(alike, key=lambda key: -len(alike[key]))
        notes = [
            NorthNote(self._north_lead(is_unknown, alike[is_unknown, text]), text)
            for is_unknown, text in common[:_MOST_NORTH_NOTES]
        ]
        if rest := [one for key in common[_MOST_NORTH_NOTES:] if key[0] for one in alike[key]]:
            notes.append(NorthNote(self._north_lead(True, rest), "The reasons differ."))
        return notes

    def _north_lead(self, is_unknown: bool, some: list[TurbineStatus]) -> str:
        who = ""
        if len(some) < len(self.statuses):
            few = words.some([status.turbine for status in some], 3)
            who = f" for {few if len(some) <= 3 else words.count(len(some), self.noun)}"
            sites = list(dict.fromkeys(status.site for status in some))
            if any(status.site != sites[0] for status in self.statuses):
                who += f" at {words.some(sites, 3)}"
        return f"True north is {'unknown' if is_unknown else 'in doubt'}{who}."

    @property
    def by_name(self) -> list[TurbineStatus]:
        return sorted(self.statuses, key=lambda status: name_order(status.site, status.turbine))


@dataclass(frozen=True)
class Card:
    status: TurbineStatus
    figures: Figures
    # The turbine's own, and those of its whole site.
    incidents: list[IncidentRecord]
    # The ends of the time axis. The later one is the site's present time.
    span_us: tuple[int, int]

    @cached_property
    def faults(self) -> list[IncidentRecord]:
        """The open ones, critical first, and then the others, newest first."""
        own = [one for one in self.incidents if one.turbine and not faults.is_past_gap(one)]
        own.sort(key=lambda one: -words.parse_us(one.started_at))
        return sorted(own, key=lambda one: (one.severity != "critical") if one.is_open else 2)

    @property
    def gaps(self) -> list[IncidentRecord]:
        return [one for one in self.incidents if one.turbine and faults.is_past_gap(one)]

    @property
    def is_silent(self) -> bool:
        return any(one.is_open and one.kind == faults.GAP for one in self.incidents)


def why_not_judged(judgement: Judgement) -> str:
    return _WHY_NOT_JUDGED.get(judgement.name) or judgement.name.replace("_", " ").lower()


def warm_up_done(status: TurbineStatus) -> str:
    """How far its warm-up has come, also in a lull, or nothing once it is over."""
    return f"{int(100 * status.warm_up)}% of warm-up done" if status.warm_up < 1 else ""


def by_site(statuses: Iterable[TurbineStatus]) -> dict[str, Group]:
    """The sites, in the order of their first turbines."""
    members: dict[str, list[TurbineStatus]] = {}
    for status in statuses:
        members.setdefault(status.site, []).append(status)
    return {site: Group(turbines) for site, turbines in members.items()}


def data_times(sites: Mapping[str, Group], incidents: Iterable[IncidentRecord]) -> dict[str, int]:
    """Each site's newest time. Alerts go on while a site sends only unusable samples."""
    times_us = {site: group.last_sample_us or 0 for site, group in sites.items()}
    for incident in incidents:
        if incident.is_open:
            told_us = words.parse_us(incident.updated_at)
            times_us[incident.site] = max(times_us.get(incident.site, 0), told_us)
    return times_us


def ranked(statuses: Iterable[TurbineStatus], jobs: Iterable[worklist.Job]) -> list[TurbineStatus]:
    """As on the worklist, then suspects, then by name, so that a lull does not shuffle the page."""
    places = {key: place for place, key in enumerate(worklist.by_turbine(jobs))}

    def order(status: TurbineStatus) -> tuple[int, bool, tuple[str, str]]:
        place = places.get((status.site, status.turbine), len(places))
        return place, status.condition != "suspect", name_order(status.site, status.turbine)

    return sorted(statuses, key=order)


def cards(
    statuses: Iterable[TurbineStatus],
    figures: Mapping[Key, Figures],
    incidents: Iterable[IncidentRecord],
    now_us: Mapping[str, int],
) -> dict[Key, Card]:
    """A card for each turbine that has figures. The turbines of a site share one time axis."""
    starts_us: dict[str, int] = {}
    for (site, _), each in figures.items():
        for series in each.over_time, each.alone:
            if series and series.slot_us and len(series.x):
                starts_us[site] = min(int(series.x[0]), starts_us.get(site, int(series.x[0])))
    by_owner: dict[tuple[str, str | None], list[IncidentRecord]] = {}
    for incident in incidents:
        by_owner.setdefault((incident.site, incident.turbine), []).append(incident)
    made = {}
    for status in statuses:
        if (key := (status.site, status.turbine)) in figures:
            series = figures[key].over_time
            first_us = int(series.x[0]) if len(series.x) else 0
            # Single samples may cover only minutes, which the site's axis would squeeze to nothing.
            start_us = starts_us.get(status.site, first_us) if series.slot_us else first_us
            span_us = start_us, max(now_us[status.site], start_us + MINUTE_US)
            of_site = by_owner.get((status.site, None), [])
            own = by_owner.get(key, []) + [one for one in of_site if _touches(one, status.turbine)]
            made[key] = Card(status, figures[key], own, span_us)
    return made


def _touches(site_incident: IncidentRecord, turbine: str) -> bool:
    """Ice may be on only some of a site's sensors."""
    named = [stage.turbines for stage in site_incident.stages if stage.turbines]
    return not named or any(turbine in names for names in named)

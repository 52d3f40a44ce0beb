"""The answer in one line. It speaks of what is in view, and never calls the unseen healthy."""

from collections.abc import Sequence

from monitor.engine.views import TurbineStatus
from monitor.report import faults, words
from monitor.report.fleet import Group
from monitor.report.worklist import Job

_STATES = {
    "suspect": "differs from its neighbours, but has no incident yet",
    "not_judged": "is not being judged",
    "warming_up": "is warming up",
}


def trouble(fleet: Group, jobs: Sequence[Job]) -> str:
    """What is open, or nothing."""
    parts = []
    if fleet.visits:
        verb = "needs" if fleet.visits == 1 else "need"
        total = words.count(len(fleet.statuses), fleet.noun)
        parts.append(f"{fleet.visits:,} of {total} {verb} a visit")
    elif watched := sum(job.first.turbine is not None for job in jobs):
        parts.append(f"No visit is needed now, but {_are(watched, fleet.noun)} being watched")
    sites: dict[str, set[str]] = {}
    for job in jobs:
        if job.first.turbine is None:
            sites.setdefault(job.first.kind, set()).add(job.first.site)
    for kind, names in sites.items():
        if kind == faults.GAP:
            parts.append(f"{_are(len(names), 'site')} silent")
        else:
            have = "has" if len(names) == 1 else "have"
            parts.append(f"{words.count(len(names), 'site')} {have} an incident ({_noun(kind)})")
    return ", and ".join(parts)


def of_live_turbines(fleet: Group, jobs: Sequence[Job], where: str = "") -> str:
    """`where` says which part of the fleet this is, such as "at north"."""
    if open_now := trouble(fleet, jobs):
        return open_now
    where = where and f" {where}"
    total, unjudged = len(fleet.statuses), fleet.unjudged
    if fleet.is_warming_up:
        return f"Warming up{where}"
    if unjudged == total:
        return f"No open incident{where}, but no {fleet.noun} is being judged"
    if unjudged:
        return f"No open incident{where}; {_are(unjudged, fleet.noun)} not being judged"
    if fleet.blind_spots:
        return f"No open incident{where}"
    return f"No {fleet.noun}{where} needs a visit"


def of_turbine(status: TurbineStatus, jobs: Sequence[Job], now_us: int) -> str:
    """`jobs` are the turbine's own and its site's."""
    name = status.turbine
    if own := [one for job in jobs for one in job.incidents if one.turbine is not None]:
        more = f", and {words.count(len(own) - 1, 'more incident')}" if own[1:] else ""
        stage, start_us, _ = faults.periods(own[0])[-1]
        length = words.duration(now_us - start_us)
        return f"{name}: {faults.title(stage).lower()} for {length}{more}"
    if any(job.first.kind == faults.GAP for job in jobs):
        return f"{name} cannot be watched: its site is silent"
    if jobs:
        return f"{name}'s site has an incident ({_noun(jobs[0].first.kind)})"
    why = f": {status.note}" if status.condition == "not_judged" and status.note else ""
    return f"{name} {_STATES.get(status.condition, 'has no open incident')}{why}"


def of_replay(fleet: Group, jobs: Sequence[Job], losses: Sequence[str]) -> str:
    """`losses` are clauses on the data that was not seen, the gravest first."""
    if not any(status.samples for status in fleet.statuses):
        return "No turbine had a usable sample"
    if not (answer := trouble(fleet, jobs)):
        if fleet.is_warming_up:
            answer = "The data ends during warm-up"
        elif any(status.judged for status in fleet.statuses):
            answer = "No incident is open at the end"
        else:
            answer = "No sample could be judged"
        return f"{answer}, but {losses[0]}" if losses else answer
    return f"{answer}; {losses[0]}" if losses else answer


def _noun(kind: str) -> str:
    return faults.name(kind).lower()


def _are(number: int, noun: str) -> str:
    return f"{words.count(number, noun)} {'is' if number == 1 else 'are'}"

"""How a replay ended, with what it did not see. The report and the summary both tell this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from monitor.engine.records import IncidentRecord, gather, lasts_into
from monitor.engine.results import Alert
from monitor.engine.times import DAY_US
from monitor.engine.views import TurbineStatus
from monitor.report import fleet, headline, words, worklist
from monitor.report.review import Review, review

# Real exports lose a row in a hundred, which says nothing about the result.
_NOTABLE_LOSS = 0.05
# Exports that were cut at each site's own midnight end up to a day apart.
_EARLY_US = DAY_US
# Calms and stops leave about three samples in four to judge. With under a third of them, or under
# a day's ten-minute samples a turbine, a lack of incidents says little.
_LEAST_JUDGED_SHARE, _LEAST_JUDGED = 1 / 3, 144
_MOST_NAMED = 5


@dataclass(frozen=True)
class Rows:
    """What became of the files' rows. Repeated rows are neither used nor lost."""

    used: int = 0
    lost: int = 0
    # A sentence for each reason.
    reasons: Sequence[str] = ()
    # Turbines that the files name, as "site / turbine", but of which no row could be read.
    lost_turbines: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    # In the worklist's order.
    statuses: list[TurbineStatus]
    # By onset.
    incidents: list[IncidentRecord]
    jobs: list[worklist.Job]
    headline: str
    # Sentences on the data that was not seen, to stand beside the headline.
    caveats: list[str]
    # Only if a period was asked for.
    review: Review | None


def outcome(
    statuses: Iterable[TurbineStatus],
    alerts: Iterable[Alert],
    rows: Rows,
    since_us: int | None = None,
) -> Outcome:
    statuses = list(statuses)
    early = _early_ends(statuses)
    statuses = [_as_at_the_end(status, early) for status in statuses]
    incidents = [one for one in gather(alerts) if lasts_into(one, since_us)]
    jobs = worklist.jobs(incidents, statuses=statuses)
    empty = [f"{status.site} / {status.turbine}" for status in statuses if not status.samples]
    losses = _losses(rows, list(dict.fromkeys([*rows.lost_turbines, *empty])), early)
    group = fleet.Group(statuses)
    if not group.is_warming_up and (little := _little_judged(statuses)):
        losses.append((little, ""))
    line = headline.of_replay(group, jobs, [clause for clause, _ in losses])
    # The headline has room for only the first.
    caveats = [said or words.sentence(clause) for clause, said in losses if said or losses[1:]]
    reviewed = None if since_us is None else review(incidents, jobs, since_us)
    return Outcome(fleet.ranked(statuses, jobs), incidents, jobs, line, caveats, reviewed)


def _early_ends(statuses: list[TurbineStatus]) -> dict[str, tuple[int, int]]:
    """For each site that stops before the others: its last time, and by how much. Worst first."""
    ends_us = {site: group.last_sample_us for site, group in fleet.by_site(statuses).items()}
    known = sorted((end_us, site) for site, end_us in ends_us.items() if end_us is not None)
    return {site: (us, known[-1][0] - us) for us, site in known if known[-1][0] - us > _EARLY_US}


def _as_at_the_end(status: TurbineStatus, early: dict[str, tuple[int, int]]) -> TurbineStatus:
    """A turbine is not OK on the strength of little data, or of old."""
    note = _little_judged([status]) if status.condition == "ok" else ""
    if status.site in early and not status.incidents:
        note = f"its site's data ends {words.duration(early[status.site][1])} early"
    return replace(status, condition="not_judged", note=note) if note else status


def _little_judged(statuses: list[TurbineStatus]) -> str:
    """A clause, unless enough was judged, or nothing. A cup with no vane has nothing to score."""
    statuses = [one for one in statuses if one.signal != "none"]
    judged, samples = sum(one.judged for one in statuses), sum(one.samples for one in statuses)
    if 0 < judged < _LEAST_JUDGED_SHARE * samples:
        return f"only {words.share(judged, samples)} of the samples were judged"
    if 0 < judged < _LEAST_JUDGED * len(statuses):
        return f"only {words.count(judged, 'sample')} could be judged"
    return ""


def _losses(
    rows: Rows, names: list[str], early: dict[str, tuple[int, int]]
) -> list[tuple[str, str]]:
    """Each loss as a clause for the headline, and as a sentence."""
    losses = []
    total = rows.used + rows.lost
    if rows.lost > _NOTABLE_LOSS * total:
        clause = f"{words.share(rows.lost, total)} of the rows could not be used"
        losses.append((clause, f"{rows.lost:,} of {total:,} rows could not be used."))
    if names:
        clause = f"{words.count(len(names), 'turbine')} had no usable row"
        losses.append((clause, f"No row could be used for {words.some(names, _MOST_NAMED)}."))
    for site, (end_us, early_us) in list(early.items())[:_MOST_NAMED]:
        length = words.duration(early_us)
        clause = f"{len(early):,} sites end early" if early.keys() - {site} else ""
        sentence = f"The data of {site} ends on {words.moment(end_us)}, {length} before the rest."
        losses.append((clause or f"{site} ends {length} early", sentence))
    if rest := list(early)[_MOST_NAMED:]:
        losses.append(("", f"The data also ends early for {words.some(rest, 10 * _MOST_NAMED)}."))
    return losses

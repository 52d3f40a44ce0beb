"""A period in a few figures, for someone who reads only the first page."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from monitor.engine.orders import ORDERING_KINDS
from monitor.engine.records import REPAIRS, IncidentRecord
from monitor.report import faults, words
from monitor.report.money import EnergySettings
from monitor.report.worklist import Job


@dataclass(frozen=True)
class Review:
    # The faults that began in the period, and those mended in it, by what they regain.
    found: list[IncidentRecord]
    mended: list[IncidentRecord]
    lost_mwh: float
    regained_mwh_per_year: float
    jobs: Sequence[Job]

    def lines(self, energy: EnergySettings) -> dict[str, str]:
        daily_mwh = sum(job.daily_mwh for job in self.jobs)
        visits = sum(job.needs_visit for job in self.jobs)
        still_open = f"{words.count(len(self.jobs), 'job')}, {visits:,} for a visit"
        return {
            "Newly found": _counted(self.found),
            "Mended and verified": _counted(self.mended),
            "Energy lost": energy.amount(self.lost_mwh),
            "Regained by repairs": f"{energy.amount(self.regained_mwh_per_year)} a year",
            "Open": still_open + (f", losing {energy.amount(daily_mwh)} a day" * bool(daily_mwh)),
        }


def review(incidents: Iterable[IncidentRecord], jobs: Sequence[Job], since_us: int) -> Review:
    """`incidents` are those that were open at some time in the period, by onset."""
    real = [one for one in incidents if one.kind != faults.GAP and one.resolution != "withdrawn"]
    # What came back was not mended, and what passed before it was confirmed needed no mending.
    newest = {(one.site, one.turbine, _part(one)): one for one in real}.values()
    mended = [
        one for one in newest if one.resolution in REPAIRS and one.evidence.get("confirmed") != 0
    ]
    return Review(
        found=[one for one in real if words.parse_us(one.stages[0].reported_at) >= since_us],
        mended=sorted(mended, key=lambda one: (-faults.regained_mwh(one), faults.ended_us(one))),
        lost_mwh=sum(_lost_mwh(one, since_us) for one in _each_loss_once(real)),
        regained_mwh_per_year=sum(map(faults.regained_mwh, _each_loss_once(mended))),
        jobs=jobs,
    )


def _part(incident: IncidentRecord) -> object:
    return incident.kind.replace("drift", "offset"), incident.evidence.get("sensor")


def _each_loss_once(incidents: Iterable[IncidentRecord]) -> list[IncidentRecord]:
    """Incidents that tell of one vane at the same time carry the same loss. The largest stands."""
    kept: dict[tuple[str, str | None, str], list[IncidentRecord]] = {}
    for one in sorted((one for one in incidents if one.lost_mwh), key=lambda i: -(i.lost_mwh or 0)):
        part = "vane" if one.kind in ORDERING_KINDS else one.incident
        alike = kept.setdefault((one.site, one.turbine, part), [])
        if not any(_began_before_end(one, each) and _began_before_end(each, one) for each in alike):
            alike.append(one)
    return [one for alike in kept.values() for one in alike]


def _began_before_end(one: IncidentRecord, other: IncidentRecord) -> bool:
    end_us = faults.periods(other)[-1].end_us
    return end_us is None or words.parse_us(one.started_at) < end_us


def _lost_mwh(incident: IncidentRecord, since_us: int) -> float:
    """The period's share, as if the loss were spread evenly over the incident."""
    before_us = max(0, since_us - words.parse_us(incident.started_at))
    return (incident.lost_mwh or 0) * max(0, 1 - before_us / max(faults.length_us(incident), 1))


def _counted(incidents: list[IncidentRecord]) -> str:
    kinds = Counter(faults.name(one.kind).lower() for one in incidents)
    by_kind = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    return f"{words.count(len(incidents), 'fault')} ({by_kind})" if incidents else "No fault"

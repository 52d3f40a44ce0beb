"""The open incidents as jobs, one for each turbine, in the order in which to do them.

The page, the summary, `status` and notifications all take their steps and costs from here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from monitor.engine import orders
from monitor.engine.angles import signed
from monitor.engine.records import IncidentRecord, Pause, moment
from monitor.engine.results import Evidence
from monitor.engine.views import TurbineStatus
from monitor.report import faults, words
from monitor.report.money import EnergySettings
from monitor.report.names import Key, name_order

ORDER = "By cost: the largest loss of energy first, then the gravest and largest fault."
_ANGLES = ("offset_deg", "yaw_error_deg", "north_error_deg", "bias_deg", "vane_error_deg")
_LOSS_SOURCES = {
    "measurement": " below rated wind, as measured",
    "cosine": " below rated wind, by the cos² rule",
}


class Pauses:
    """The planned work that is under way."""

    def __init__(self, pauses: Iterable[Pause] = ()) -> None:
        self._by_place = {(pause.site, pause.turbine): pause for pause in pauses}

    def of(self, site: str, turbine: str | None) -> Pause | None:
        """Its own pause or its site's, whichever ends later."""
        both = filter(None, [self._by_place.get((site, one)) for one in (turbine, None)])
        return max(both, key=lambda pause: moment(pause.until), default=None)


@dataclass(frozen=True)
class Job:
    # All that are open on one turbine, the most urgent first, or one of a whole site.
    incidents: Sequence[IncidentRecord]
    pause: Pause | None = None
    # The turbine as it reads now, which may be newer than its alerts.
    status: TurbineStatus | None = None

    @property
    def first(self) -> IncidentRecord:
        return self.incidents[0]

    @property
    def titles(self) -> list[str]:
        return [faults.title(incident.stages[-1]) for incident in self.incidents]

    @property
    def severity(self) -> str:
        return "critical" if any(i.severity == "critical" for i in self.incidents) else "warning"

    @property
    def is_in_hand(self) -> bool:
        return bool(self.pause) or all(incident.ack for incident in self.incidents)

    @cached_property
    def last_word(self) -> IncidentRecord | None:
        """The incident whose order for the vane and the north setting stands."""
        ordering = (one for one in self.incidents if one.kind in orders.ORDERING_KINDS)
        return max(
            ordering,
            key=lambda one: (moment(one.updated_at), orders.ORDERING_KINDS.index(one.kind)),
            default=None,
        )

    @property
    def needs_visit(self) -> bool:
        if self.last_word and faults.is_verifying(self.last_word.stages[-1]):
            return any(map(faults.needs_visit, self._others))
        return any(map(faults.needs_visit, self.incidents))

    @property
    def _others(self) -> list[IncidentRecord]:
        return [one for one in self.incidents if one.kind not in orders.ORDERING_KINDS]

    @property
    def _order(self) -> Evidence:
        """The last word's. A vane stays in it for as long as its misalignment is open."""
        order = self.last_word.evidence if self.last_word else {}
        for one in self.incidents:
            if one.kind == "misalignment" and "vane_error_deg" in one.evidence:
                order = {"vane_error_deg": one.evidence["vane_error_deg"]} | order
        return order

    @cached_property
    def steps(self) -> list[str]:
        """Sentences. North is set last, since the other work may move it."""
        # Advice to wait has no place in a visit.
        due = [one for one in self._others if faults.needs_visit(one) or not self.needs_visit]
        found = [incident.stages[-1].advice for incident in due]
        if last := self.last_word:
            found += orders.steps(self._order) or [last.stages[-1].advice]
        return [words.sentence(step) for step in dict.fromkeys(found) if step]

    @property
    def setback(self) -> str:
        return words.sentence(orders.setback(self.last_word.evidence)) if self.last_word else ""

    @property
    def doubt(self) -> str:
        """A sentence if the turbine no longer reads as its order supposes."""
        if not (self.status and self.last_word):
            return ""
        status = self.status
        for one in self.incidents:
            if _is_far(one.evidence.get("offset_deg"), status.offset_deg):
                return (
                    f"It has lately read {words.signed(status.offset_deg or 0)} against its "
                    "neighbours. Change no setting until that is confirmed or has passed."
                )
            if one.kind == faults.NORTH and status.north_note:
                return "True north is no longer known, so confirm the correction first."
        if _is_far(self._order.get("vane_error_deg"), status.vane_error_deg):
            error = words.north_error(status.vane_error_deg, status.vane_uncertainty_deg)
            return f"Its power now shows a vane error of {error}, so measure the vane first."
        return ""

    @property
    def correction_deg(self) -> float | None:
        """What to add to the north setting, if that is all there is to do."""
        is_all = len(self.incidents) == len(self.steps) == 1 and not (self.setback or self.doubt)
        if self.first.kind == faults.NORTH and is_all:
            return self.first.correction_deg
        return None

    @cached_property
    def _costly(self) -> list[IncidentRecord]:
        """The kinds that give the order all tell of one vane, whose loss counts once."""
        costly = [one for one in self.incidents if faults.daily_mwh(one) or one.lost_mwh]
        of_vane = [one for one in costly if one.kind in orders.ORDERING_KINDS]
        newest = sorted(of_vane, key=lambda one: moment(one.updated_at))[-1:]
        return newest + [one for one in costly if one.kind not in orders.ORDERING_KINDS]

    @property
    def daily_mwh(self) -> float:
        return sum(map(faults.daily_mwh, self._costly))

    @property
    def yearly_mwh(self) -> int:
        return round(365 * self.daily_mwh)

    @property
    def lost_mwh(self) -> float:
        return sum(one.lost_mwh or 0 for one in self._costly)

    @property
    def loses_energy(self) -> bool:
        return any(map(faults.loses_energy, self.incidents))

    def lines(self, energy: EnergySettings) -> list[str]:
        """What to do and what it is worth, as plain text."""
        steps = self.steps
        if steps[1:]:
            steps = [f"{number}. {step}" for number, step in enumerate(steps, 1)]
        return list(filter(None, [self.setback, self.doubt, *steps, self.cost(energy)]))

    def cost(self, energy: EnergySettings) -> str:
        """Sentences on what it loses, and on what the repair would regain."""
        said = []
        if self.lost_mwh:
            said.append(f"It has lost {energy.amount(self.lost_mwh)} so far.")
        if self.daily_mwh:
            said.append(
                f"It loses {energy.amount(self.daily_mwh)} a day, "
                f"so the repair regains {energy.amount(self.yearly_mwh)} a year."
            )
        worst = max(self._costly or self.incidents, key=faults.lost_percent)
        if (percent := faults.lost_percent(worst)) >= 1:
            how = _LOSS_SOURCES.get(str(worst.evidence.get("loss_from")), "")
            said.append(f"About {percent:.0f}% of its power is lost{how}.")
        elif not self.loses_energy and any(one.cause == "encoder" for one in self.incidents):
            said.append("An encoder fault costs no energy.")
        return " ".join(said)


def _is_far(told_deg: float | str | None, now_deg: float | None) -> bool:
    """Twice as far as an alert is updated for, since that takes some hours."""
    if told_deg is None or now_deg is None:
        return False
    return bool(abs(signed(now_deg - float(told_deg))) >= max(8, abs(float(told_deg)) / 5))


def jobs(
    incidents: Iterable[IncidentRecord],
    pauses: Pauses | None = None,
    statuses: Iterable[TurbineStatus] = (),
) -> list[Job]:
    groups: dict[tuple[str, str | None, str], list[IncidentRecord]] = {}
    for one in sorted((one for one in incidents if one.is_open), key=_urgency):
        key = one.site, one.turbine, one.incident if one.turbine is None else ""
        groups.setdefault(key, []).append(one)
    pauses = pauses or Pauses()
    status_of = {(one.site, one.turbine): one for one in statuses if one.incidents}
    made = [
        Job(each, pauses.of(site, turbine), status_of.get((site, turbine or "")))
        for (site, turbine, _), each in groups.items()
    ]
    return sorted(made, key=_place)


def entries(jobs: Iterable[Job]) -> list[list[Job]]:
    """As the page lists them. A site's plain corrections of north are entered in one sitting."""
    groups: dict[object, list[Job]] = {}
    for number, job in enumerate(jobs):
        groups.setdefault(number if job.correction_deg is None else job.first.site, []).append(job)
    return list(groups.values())


def by_turbine(jobs: Iterable[Job]) -> dict[Key, Job]:
    return {(job.first.site, job.first.turbine): job for job in jobs if job.first.turbine}


def _place(job: Job) -> tuple[object, ...]:
    first = job.first
    return (
        job.is_in_hand,
        not (first.turbine is None and first.kind == faults.GAP),
        not job.needs_visit,
        -job.daily_mwh,
        *_urgency(first),
        *name_order(first.site, first.turbine or ""),
    )


def _urgency(incident: IncidentRecord) -> tuple[float, ...]:
    """Least first: lost energy, then the gravest and largest."""
    evidence = incident.evidence
    size = next((abs(float(evidence[key])) for key in _ANGLES if key in evidence), 0.0)
    # A cup's error in percent is weighed like an angle in degrees.
    size = size or 100 * abs(float(evidence.get("factor", 1)) - 1)
    return (
        not faults.needs_visit(incident),
        not faults.loses_energy(incident),
        -faults.daily_mwh(incident),
        -faults.lost_percent(incident),
        incident.severity != "critical",
        # These are known to cost no energy.
        evidence.get("cause") == "encoder" or incident.kind == faults.NORTH,
        incident.kind == faults.NORTH,
        -size,
    )

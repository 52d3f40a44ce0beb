"""Turns findings into incidents. All the timers and all the transitions are here.

Invariants:
- An incident fires once, on a BAD finding, and its first kind and its id never change.
- It is updated only when its diagnosis, its cause or its size has changed materially.
- It resolves only after GOOD findings over a hold, counted in slots in which the turbine could be
  judged, or because the operator says so. UNKNOWN pauses the hold; SUSPECT and BAD restart it.
"""

import hashlib
from typing import Literal

import msgspec
from msgspec import Struct

from monitor.circular.core import angles
from monitor.engine import wording
from monitor.engine.checks.finding import Finding, Verdict
from monitor.engine.results import Alert, Evidence, Kind
from monitor.engine.stream.layout import HOUR_SLOTS
from monitor.engine.times import rfc3339

_RESOLVE_HOLD_SLOTS: dict[Kind, int] = {
    "offset": 3 * HOUR_SLOTS,
    "drift": 6 * HOUR_SLOTS,
    "stuck": HOUR_SLOTS,
    "erratic": 12 * HOUR_SLOTS,
    "spikes": 12 * HOUR_SLOTS,
    "speed_bias": 12 * HOUR_SLOTS,
    "silent": 1,
}
_KEPT_RESOLVED = 8


class Incident(Struct):
    alert: Alert
    alerts: int = 1
    good_slots: int = 0
    # The turbine's count of slots at the last GOOD finding, while those are unbroken.
    good_at: int | None = None


class Case(Struct):
    """The incidents of one turbine, or of the site itself."""

    open: dict[str, Incident] = {}
    resolved: list[Alert] = []
    # Tells apart a site's silences that have no sample between them.
    fired: int = 0

    def alerts(self) -> list[Alert]:
        return [incident.alert for incident in self.open.values()]


class Desk:
    """Files the findings about one turbine at one moment, and collects the alerts."""

    def __init__(
        self, case: Case, site: str, turbine: str | None, now_us: int, alerts: list[Alert]
    ) -> None:
        self.case = case
        self._site = site
        self._turbine = turbine
        self._now_us = now_us
        self._alerts = alerts

    def kind_of(self, key: str) -> Kind | None:
        incident = self.case.open.get(key)
        return incident.alert.kind if incident else None

    def file(self, finding: Finding, slots: int = 0) -> bool:
        """`slots` counts the slots in which this check could judge. True if this resolved it."""
        incident = self.case.open.get(finding.key)
        if incident is None:
            if finding.verdict is Verdict.BAD:
                self._fire(finding)
            return False
        if finding.verdict is not Verdict.GOOD:
            incident.good_at = None
            if finding.verdict is not Verdict.UNKNOWN:
                incident.good_slots = 0
            if finding.verdict is Verdict.BAD and _has_changed(incident.alert, finding):
                self._update(incident, finding)
            return False
        if incident.good_at is not None:
            incident.good_slots += slots - incident.good_at
        incident.good_at = slots
        if incident.good_slots < _RESOLVE_HOLD_SLOTS[incident.alert.kind]:
            return False
        self.resolve(finding.key, "recovered")
        return True

    def rename(self, key: str, new_key: str) -> None:
        """One fault turns out to be another check's."""
        if key in self.case.open:
            self.case.open[new_key] = self.case.open.pop(key)

    def resolve(self, key: str, reason: wording.Resolution) -> None:
        incident = self.case.open.pop(key, None)
        if incident is None:
            return
        alert = incident.alert
        summary = wording.resolved(alert, reason)
        self._tell(incident, "resolved", summary, alert.evidence | {"resolution": reason})
        self.case.resolved = [*self.case.resolved[1 - _KEPT_RESOLVED :], incident.alert]

    def _fire(self, finding: Finding) -> None:
        self.case.fired += 1
        count = self.case.fired if self._turbine is None else 0
        incident_id = _digest(self._site, self._turbine, finding.key, self._now_us, count)
        alert = Alert(
            id=_digest(incident_id, 0),
            incident=incident_id,
            state="firing",
            kind=finding.kind,
            first_kind=finding.kind,
            site=self._site,
            turbine=self._turbine,
            severity=finding.severity,
            time=rfc3339(self._now_us),
            started_at=rfc3339(min(finding.onset_us, self._now_us)),
            summary=wording.summary(self._site, self._turbine, finding),
            evidence=finding.evidence,
        )
        self.case.open[finding.key] = Incident(alert)
        self._alerts.append(alert)

    def _update(self, incident: Incident, finding: Finding) -> None:
        started_at = min(incident.alert.started_at, rfc3339(finding.onset_us))
        incident.alert = msgspec.structs.replace(
            incident.alert, kind=finding.kind, severity=finding.severity, started_at=started_at
        )
        summary = wording.summary(self._site, self._turbine, finding, started_at)
        self._tell(incident, "updated", summary, finding.evidence)

    def _tell(
        self,
        incident: Incident,
        state: Literal["updated", "resolved"],
        summary: str,
        evidence: Evidence,
    ) -> None:
        incident.alert = msgspec.structs.replace(
            incident.alert,
            id=_digest(incident.alert.incident, incident.alerts),
            state=state,
            time=rfc3339(self._now_us),
            summary=summary,
            evidence=evidence,
        )
        incident.alerts += 1
        self._alerts.append(incident.alert)


def _has_changed(alert: Alert, finding: Finding) -> bool:
    told, found = alert.evidence, finding.evidence
    if alert.kind != finding.kind or told.get("cause") != found.get("cause"):
        return True
    for name, least_deg in (("offset_deg", 4.0), ("bias_deg", 6.0)):
        if name in told:
            told_deg = float(told[name])
            change_deg = angles.distance(float(found[name]), told_deg)
            return change_deg >= max(least_deg, 0.1 * abs(told_deg))
    # Noise shrinks on its way to recovery, which the resolution tells.
    return any(
        float(found[name]) >= 2.5 * float(told[name]) > 0
        for name in ("noise_deg", "spike_share")
        if name in told
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:20]

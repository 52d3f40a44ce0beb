"""Turns findings into incidents. All the timers and all the transitions are here.

    no incident  BAD, and no open cause explains it    fires
    open         BAD, and materially different         updated
    open         SUSPECT or BAD                        the hold starts again
    open         UNKNOWN                               the hold pauses
    open         GOOD throughout its kind's hold       resolved
    open         a cause fires that began no later     resolved, as `explained`

The alerts made here are drafts, since late data can make the judge think again. The ledger decides
what is told.
"""

import hashlib
from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from monitor.engine import wording
from monitor.engine.checks.check import Finding, Kind, Verdict
from monitor.engine.results import Alert, Evidence, Resolution
from monitor.engine.times import HOUR_US, rfc3339

# Onsets are estimates, so a symptom may seem to begin this long before its cause.
_ONSET_SLACK_US = 6 * HOUR_US


class Incident(Struct):
    alert: Alert
    alerts: int = 1
    good_slots: int = 0
    # The count of slots at the last GOOD finding, while those are unbroken.
    good_at: int | None = None


class Draft(NamedTuple):
    key: str
    alert: Alert


class Incidents:
    """A site's open incidents, by turbine and key. The turbine is None for the site's own."""

    def __init__(self, site: str, kinds: Mapping[str, Kind], salt: int = 0) -> None:
        """`salt` tells apart incidents that fire at the same data time."""
        self.open: dict[str | None, dict[str, Incident]] = {}
        self.drafts: list[Draft] = []
        self._site = site
        self._kinds = kinds
        self._salt = salt

    def of(self, turbine: str | None) -> dict[str, Incident]:
        return self.open.get(turbine, {})

    def kinds_of(self, turbine: str | None) -> list[Kind]:
        return [self._kinds[one.alert.kind] for one in self.of(turbine).values()]

    def file(self, finding: Finding, now_us: int) -> None:
        incident = self.of(finding.turbine).get(finding.key)
        if incident is None:
            if finding.verdict is Verdict.BAD and not self._is_explained(finding):
                self._fire(finding, now_us)
        elif finding.verdict is Verdict.GOOD:
            if incident.good_at is not None:
                incident.good_slots += finding.slots - incident.good_at
            incident.good_at = finding.slots
            held = incident.good_slots >= self._kinds[incident.alert.kind].hold_slots
            if held or finding.resolution:
                self.resolve(
                    finding.turbine, finding.key, finding.resolution or "recovered", now_us
                )
        else:
            incident.good_at = None
            if finding.verdict is not Verdict.UNKNOWN:
                incident.good_slots = 0
            if finding.verdict is Verdict.BAD:
                self._update(incident, finding, now_us)

    def rename(self, turbine: str | None, key: str, new_key: str) -> None:
        """One fault turns out to be another."""
        if key in self.of(turbine):
            self.open[turbine][new_key] = self.open[turbine].pop(key)

    def resolve(self, turbine: str | None, key: str, reason: Resolution, now_us: int) -> None:
        incident = self.of(turbine).pop(key, None)
        if incident is None:
            return
        if not self.open[turbine]:
            del self.open[turbine]
        noun = self._kinds[incident.alert.kind].noun
        self._draft(key, incident, "resolved", as_resolved(incident.alert, noun, reason), now_us)

    def _is_explained(self, finding: Finding) -> bool:
        causes = self.kinds_of(finding.turbine) + self.kinds_of(None)
        return any(finding.kind in cause.explains for cause in causes)

    def _fire(self, finding: Finding, now_us: int) -> None:
        incident_id = digest(self._site, finding.turbine, finding.key, now_us, self._salt)
        started_at = rfc3339(min(finding.onset_us, now_us))
        alert = Alert(
            id=digest(incident_id, 0),
            incident=incident_id,
            state="firing",
            kind=finding.kind,
            first_kind=finding.kind,
            site=self._site,
            turbine=finding.turbine,
            severity=finding.severity,
            time=rfc3339(now_us),
            started_at=started_at,
            summary=self._summary(finding, started_at),
            evidence=_evidence(finding),
        )
        self.open.setdefault(finding.turbine, {})[finding.key] = Incident(alert)
        self.drafts.append(Draft(finding.key, alert))
        self._end_symptoms(finding, now_us)

    def _end_symptoms(self, cause: Finding, now_us: int) -> None:
        symptoms, since = self._kinds[cause.kind].explains, cause.onset_us - _ONSET_SLACK_US
        for turbine in list(self.open) if cause.turbine is None else [cause.turbine]:
            for key, incident in list(self.of(turbine).items()):
                itself = (turbine, key) == (cause.turbine, cause.key)
                under = incident.alert.started_at >= rfc3339(since)
                if incident.alert.kind in symptoms and under and not itself:
                    self.resolve(turbine, key, "explained", now_us)

    def _update(self, incident: Incident, finding: Finding, now_us: int) -> None:
        found = replace(
            incident.alert,
            kind=finding.kind,
            severity=finding.severity,
            evidence=_evidence(finding),
        )
        if differs(self._kinds, incident.alert, found):
            started_at = min(found.started_at, rfc3339(finding.onset_us))
            found = replace(
                found, started_at=started_at, summary=self._summary(finding, started_at)
            )
            self._draft(finding.key, incident, "updated", found, now_us)

    def _summary(self, finding: Finding, started_at: str) -> str:
        kind = self._kinds[finding.kind]
        since = started_at if finding.stage_us is None else rfc3339(finding.stage_us)
        what, advice = kind.describe(finding), kind.advice(finding)
        return wording.summary(self._site, finding.turbine, what, since, advice)

    def _draft(
        self,
        key: str,
        incident: Incident,
        state: Literal["updated", "resolved"],
        alert: Alert,
        now_us: int,
    ) -> None:
        alert_id = digest(alert.incident, incident.alerts)
        incident.alert = replace(alert, id=alert_id, state=state, time=rfc3339(now_us))
        incident.alerts += 1
        self.drafts.append(Draft(key, incident.alert))


def as_resolved(alert: Alert, noun: str, reason: Resolution) -> Alert:
    return replace(
        alert,
        state="resolved",
        summary=wording.resolved(alert, noun, reason),
        evidence=alert.evidence | {"resolution": reason},
    )


def differs(kinds: Mapping[str, Kind], told: Alert, found: Alert) -> bool:
    """Whether the difference is worth an update."""
    if told.kind != found.kind or (told.severity, found.severity) == ("warning", "critical"):
        return True
    if any(told.evidence.get(key) != found.evidence.get(key) for key in _ALWAYS_TOLD):
        return True
    return kinds[found.kind].has_changed(told.evidence, found.evidence)


_ALWAYS_TOLD = ("cause", "stage_started_at")


def _evidence(finding: Finding) -> Evidence:
    if finding.stage_us is None:
        return finding.evidence
    return finding.evidence | {"stage_started_at": rfc3339(finding.stage_us)}


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:20]

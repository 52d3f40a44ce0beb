"""Turns verdicts into incidents. All the timers and all the transitions are here.

    no incident  BAD, and no sign of a cause           fires
    open         BAD, and materially different         updated
    open         SUSPECT or BAD                        the hold starts again
    open         UNKNOWN                               the hold pauses
    open         GOOD throughout its kind's hold       resolved
    open         ENDED                                 resolved, for the finding's reason
    open         a cause is proved that began no later resolved, as `explained`

The alerts made here are drafts, since late data can make the judge think again. The ledger decides
what is told.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from monitor.engine import diagnosis
from monitor.engine.checks.verdicts import (
    BAD,
    ENDED,
    GOOD,
    NEWS,
    SUSPECT,
    Finding,
    Kind,
    Sign,
    Verdicts,
)
from monitor.engine.incidents.wording import as_resolved, worded
from monitor.engine.results import Alert, Evidence, Resolution
from monitor.engine.tables import Array, anywhere
from monitor.engine.times import HOUR_US, SLOT_US, rfc3339

# Onsets are estimates, so a symptom may seem to begin this long before its cause.
_ONSET_SLACK_US = 6 * HOUR_US
# The evidence of a fault that goes on is looked at this often.
_LOOK_US = 6 * HOUR_US
_ALWAYS_TOLD = ("cause", "stage_started_at", "present", "repair")
_FIRES = np.isin(range(ENDED + 1), (BAD, NEWS))


class Incident(Struct):
    alert: Alert
    alerts: int = 1
    good_slots: int = 0
    # Its evidence is next looked at from this time on.
    look_us: int = 0
    # The first of its good slots.
    good_since_us: int = 0


class Draft(NamedTuple):
    key: str
    alert: Alert


class _Watch(NamedTuple):
    """One turbine's verdicts under one key, with the signs that show on that turbine."""

    verdicts: Verdicts
    turbine: str | None
    column: int
    codes: list[int]
    signs: list[Sign]
    # Those of the signs whose cause is proved in some row.
    proofs: list[Sign]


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

    def open_kinds(self) -> set[str]:
        return {one.alert.kind for own in self.open.values() for one in own.values()}

    def follow(self, names: list[str], times_us: Array, said: Iterable[Verdicts | Sign]) -> None:
        """Take all that the checks have said of one block."""
        watches = list(self._watches(names, list(said)))
        for row, now_us in enumerate(times_us.tolist() if watches else ()):
            for watch in watches:
                if watch.codes[row] or watch.proofs:
                    self._take(watch, row, now_us)

    def _watches(self, names: list[str], said: list[Verdicts | Sign]) -> Iterator[_Watch]:
        """Those in which anything can happen. By name, so that the order of arrival has no say."""
        signs = [one for one in said if isinstance(one, Sign) and anywhere(one.shows)]
        for verdicts in (one for one in said if isinstance(one, Verdicts)):
            key, codes = verdicts.key, verdicts.codes
            if codes.ndim == 1:
                if key in self.of(None) or anywhere(_FIRES[codes]):
                    yield _Watch(verdicts, None, 0, codes.tolist(), [], [])
                continue
            owners = {name for name, own in self.open.items() if name is not None and key in own}
            fires = _FIRES[codes] if verdicts.may_fire is None else verdicts.may_fire
            columns = set(fires.nonzero()[1].tolist())
            if owners:
                columns.update(index for index, name in enumerate(names) if name in owners)
            for column in sorted(columns, key=names.__getitem__):
                own = [sign for sign in signs if anywhere(sign.shows[:, column])]
                proofs = [sign for sign in own if _is_ever_proved(sign, column)]
                own_codes = codes[:, column].tolist()
                yield _Watch(verdicts, names[column], column, own_codes, own, proofs)

    def _take(self, watch: _Watch, row: int, now_us: int) -> None:
        verdicts, turbine, column, codes, signs, proofs = watch
        code, key, at = codes[row], verdicts.key, row if turbine is None else (row, column)
        incident = self.of(turbine).get(key)
        if incident is None:
            if code in (BAD, NEWS) and (verdicts.may_fire is None or verdicts.may_fire[at]):
                causes = [sign.cause for sign in signs if sign.shows[row, column]]
                # A symptom can show for weeks, and its finding is dear.
                if any(diagnosis.explains(cause, key, {}) for cause in causes):
                    return
                finding = verdicts.finding(row, column)
                if not any(diagnosis.explains(c, finding.kind, finding.evidence) for c in causes):
                    self.fire(turbine, key, finding, now_us)
        elif proofs and any(_is_explained(incident.alert, sign, row, column) for sign in proofs):
            self.resolve(turbine, key, "explained", now_us)
        elif code in (BAD, NEWS):
            incident.good_slots = 0
            if code == NEWS or now_us >= incident.look_us:
                finding, incident.look_us = verdicts.finding(row, column), 0
                if finding.told_by is None or finding.told_by in self.of(turbine):
                    self._update(incident, key, finding, now_us)
        elif code == SUSPECT:
            incident.good_slots = incident.look_us = 0
        elif code == GOOD:
            if incident.good_slots <= 0:
                incident.good_since_us = now_us - SLOT_US
            incident.good_slots += 1 if verdicts.slots is None else int(verdicts.slots[at])
            incident.look_us = 0
            if incident.good_slots > self._kinds[incident.alert.kind].hold_slots:
                ended: Evidence = {"ended_at": rfc3339(incident.good_since_us or now_us)}
                self.resolve(turbine, key, "recovered", now_us, ended)
        elif code == ENDED:
            finding = verdicts.finding(row, column)
            self.resolve(turbine, key, finding.resolution, now_us, finding.evidence)

    def fire(self, turbine: str | None, key: str, finding: Finding, now_us: int) -> None:
        incident_id = digest(self._site, turbine, key, now_us, self._salt)
        alert = Alert(
            id=digest(incident_id, 0),
            incident=incident_id,
            state="firing",
            kind=finding.kind,
            first_kind=finding.kind,
            site=self._site,
            turbine=turbine,
            severity=finding.severity,
            time=rfc3339(now_us),
            started_at=rfc3339(min(finding.onset_us, now_us)),
            summary="",
            evidence={},
        )
        alert = worded(_with_facts(alert, finding), self._kinds[finding.kind])
        self.open.setdefault(turbine, {})[key] = Incident(alert, look_us=now_us + _LOOK_US)
        self.drafts.append(Draft(key, alert))

    def resolve(
        self,
        turbine: str | None,
        key: str,
        reason: Resolution,
        now_us: int,
        measured: Evidence | None = None,
    ) -> None:
        incident = self.of(turbine).pop(key, None)
        if incident is None:
            return
        if not self.open[turbine]:
            del self.open[turbine]
        noun = self._kinds[incident.alert.kind].noun
        self._draft(key, incident, as_resolved(incident.alert, noun, reason, measured), now_us)

    def _update(self, incident: Incident, key: str, finding: Finding, now_us: int) -> None:
        incident.look_us = now_us + _LOOK_US
        found = _with_facts(incident.alert, finding)
        if differs(self._kinds, incident.alert, found):
            started_at = min(found.started_at, rfc3339(finding.onset_us))
            found = replace(found, state="updated", started_at=started_at)
            self._draft(key, incident, worded(found, self._kinds[found.kind]), now_us)

    def _draft(self, key: str, incident: Incident, alert: Alert, now_us: int) -> None:
        alert_id = digest(alert.incident, incident.alerts)
        incident.alert = replace(alert, id=alert_id, time=rfc3339(now_us))
        incident.alerts += 1
        self.drafts.append(Draft(key, incident.alert))


def _is_ever_proved(sign: Sign, column: int) -> bool:
    return sign.proved_since is not None and anywhere(sign.proved_since[:, column])


def _is_explained(alert: Alert, sign: Sign, row: int, column: int) -> bool:
    since = 0 if sign.proved_since is None else int(sign.proved_since[row, column])
    if not (since and diagnosis.explains(sign.cause, alert.kind, alert.evidence)):
        return False
    return alert.started_at >= rfc3339(since * SLOT_US - _ONSET_SLACK_US)


def _with_facts(alert: Alert, finding: Finding) -> Alert:
    evidence = dict(finding.evidence)
    if finding.stage_us is not None and rfc3339(finding.stage_us) > alert.started_at:
        evidence["stage_started_at"] = rfc3339(finding.stage_us)
    if turbines := tuple(sorted({*alert.turbines, *finding.turbines})):
        evidence |= {"sensors": len(turbines), "turbines": ", ".join(turbines)}
    return replace(
        alert, kind=finding.kind, severity=finding.severity, evidence=evidence, turbines=turbines
    )


def differs(kinds: Mapping[str, Kind], told: Alert, found: Alert) -> bool:
    """Whether the difference is worth an update."""
    if told.kind != found.kind or (told.severity, found.severity) == ("warning", "critical"):
        return True
    if any(told.evidence.get(key) != found.evidence.get(key) for key in _ALWAYS_TOLD):
        return True
    return kinds[found.kind].has_changed(told.evidence, found.evidence)


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:20]

"""What has been told about a site. It turns the judge's drafts into the public alerts.

While data comes in order, each draft is told as it is. After late data the judge walks the last
days again, and the ledger tells only the difference, so an incident keeps its id and fires once.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from monitor.engine.checks.verdicts import Kind
from monitor.engine.incidents import course
from monitor.engine.incidents.holds import Draft, differs, digest
from monitor.engine.incidents.wording import as_resolved
from monitor.engine.results import Alert, Resolution

# A turbine's resolved incidents that are kept for its page, however old they are.
_KEPT_RESOLVED = 8


class Told(Struct):
    key: str
    # The newest alert.
    alert: Alert
    alerts: int = 1
    # The id of the judge's incident that it follows. Empty if it follows none.
    draft: str = ""
    # Of an offset: its stages in outline, and the end of the one before it.
    steps: course.Course = ()
    earliest: str = ""

    @property
    def is_open(self) -> bool:
        return self.alert.state != "resolved"


class Ledger:
    def __init__(self, kinds: Mapping[str, Kind], told: Iterable[Told] = ()) -> None:
        self._kinds = kinds
        self._told: dict[str | None, list[Told]] = {}
        for one in told:
            self._told.setdefault(one.alert.turbine, []).append(one)

    def everything(self) -> list[Told]:
        return [one for each in self._told.values() for one in each]

    def of(self, turbine: str | None) -> list[Told]:
        return self._told.get(turbine, [])

    def open(self, turbine: str | None) -> list[Told]:
        return [one for one in self.of(turbine) if one.is_open]

    def tell(self, draft: Draft) -> list[Alert]:
        key, alert = draft
        still_open = self.open(alert.turbine)
        told = next((one for one in still_open if one.draft == alert.incident), None)
        told = told or next((one for one in still_open if one.key == key), None)
        if told is None:
            return [] if alert.state == "resolved" else [self._fire(draft)]
        followed = told.draft == alert.incident
        told.key, told.draft = key, alert.incident
        if alert.state == "resolved" or (followed and alert.state == "updated"):
            return [self._change(told, alert)]
        return self._correct(told, alert)

    def reconcile(self, drafts: list[Draft], now: str) -> list[Alert]:
        """Tell the difference that a second walk makes.

        `drafts` are all of that walk, followed by the newest of each incident that is still open.
        """
        stories: dict[str, list[Draft]] = {}
        for draft in drafts:
            story = stories.setdefault(draft.alert.incident, [])
            if not story or story[-1].alert.id != draft.alert.id:
                story.append(draft)
        matches = self._match({incident: story[-1] for incident, story in stories.items()}, now)
        matched = {id(told) for told in matches.values()}
        alerts = [
            self.resolve(told, "recovered" if told.key == "silent" else "withdrawn", now)
            for told in self.everything()
            if told.is_open and told.draft and id(told) not in matched
        ]
        for incident, story in stories.items():
            told, last = matches.get(incident), story[-1]
            if told is None:
                alerts += self._tell_whole(story)
            elif told.is_open:
                told.key, told.draft = last.key, incident
                ended = last.alert.state == "resolved"
                alerts += (
                    [self._change(told, last.alert)] if ended else self._correct(told, last.alert)
                )
            elif last.alert.state != "resolved":
                alerts.append(self._fire(last))
        return alerts

    def _match(self, found: dict[str, Draft], now: str) -> dict[str, Told]:
        """Pair the judge's incidents with those told: by id, else by fault and time."""
        matches: dict[str, Told] = {}
        taken: set[int] = set()
        # The newest first, so that what is open now is paired with what is open now.
        for exactly in (True, False):
            for incident, (key, alert) in reversed(found.items()):
                for told in reversed(self.of(alert.turbine)):
                    same = (
                        told.draft == incident
                        if exactly
                        else told.key == key and _overlap(told.alert, alert, now)
                    )
                    if same and incident not in matches and id(told) not in taken:
                        matches[incident] = told
                        taken.add(id(told))
        return matches

    def _tell_whole(self, story: list[Draft]) -> list[Alert]:
        """An incident that late data has shown. It may be over already."""
        key, first = story[0]
        if story[-1].alert.state != "resolved":
            return [alert for draft in story for alert in self.tell(draft)]
        # What counts as a silence depends on the rate and rhythm of the time, which a walk lacks.
        if first.state == "resolved" or key == "silent":
            return []
        alerts = [self._fire(story[0])]
        told = self.of(first.turbine)[-1]
        told.key = key
        return alerts + [self._change(told, draft.alert) for draft in story[1:]]

    def resolve(self, told: Told, reason: Resolution, now: str) -> Alert:
        noun = self._kinds[told.alert.kind].noun
        return self._change(told, replace(as_resolved(told.alert, noun, reason), time=now))

    def adopt(self, told: Told) -> None:
        self._told.setdefault(told.alert.turbine, []).append(told)

    def forget(self, turbine: str | None) -> None:
        self._told.pop(turbine, None)

    def prune(self, before: str) -> None:
        """Drop what ended too long ago for a second walk to find it again."""
        for each in self._told.values():
            each[:-_KEPT_RESOLVED] = [
                one for one in each[:-_KEPT_RESOLVED] if one.is_open or one.alert.time >= before
            ]

    def withdraw_unclaimed(self, before: str, now: str) -> list[Alert]:
        """The adopted incidents that no check has come to since that time."""
        return [
            self.resolve(told, "withdrawn", now)
            for told in self.everything()
            if not told.draft and told.is_open and told.alert.turbine and told.alert.time < before
        ]

    def _fire(self, draft: Draft) -> Alert:
        key, alert = draft
        incident, used = alert.incident, {one.alert.incident for one in self.of(alert.turbine)}
        while incident in used:
            incident = digest(incident)
        public = replace(
            alert, id=digest(incident, 0), incident=incident, state="firing", first_kind=alert.kind
        )
        earliest = ""
        if self._kinds[alert.kind].is_exclusive:
            others = (one.alert for one in self.of(alert.turbine) if one.key == key)
            earliest = course.last_end(others, alert)
        told = Told(key, course.not_before(earliest, public), 1, alert.incident, earliest=earliest)
        self.adopt(told)
        return self._keep(told, told.alert)

    def _keep(self, told: Told, alert: Alert) -> Alert:
        if (kind := self._kinds[alert.kind]).is_exclusive:
            told.steps, alert = course.follow(told.steps, told.alert, alert, kind)
        told.alert = alert
        return alert

    def _correct(self, told: Told, found: Alert) -> list[Alert]:
        found = course.not_before(told.earliest, found)
        moved = found.started_at != told.alert.started_at
        return (
            [self._change(told, found)] if moved or differs(self._kinds, told.alert, found) else []
        )

    def _change(self, told: Told, found: Alert) -> Alert:
        before = told.alert
        alert = replace(
            course.not_before(told.earliest, found),
            id=digest(before.incident, told.alerts),
            incident=before.incident,
            state="resolved" if found.state == "resolved" else "updated",
            first_kind=before.first_kind,
            time=max(found.time, before.time),
        )
        told.alerts += 1
        return self._keep(told, alert)


def _overlap(one: Alert, other: Alert, now: str) -> bool:
    ends = [alert.time if alert.state == "resolved" else now for alert in (one, other)]
    return max(one.started_at, other.started_at) <= min(ends)

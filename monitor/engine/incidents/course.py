"""Keeps an offset's alerts in line with the stages that have been told of it.

The model may take a step back, or date it back over others, and late data may pass over a stage.
So episodes are counted from the told stages that stand, and no onset lies before the last end.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple, TypeAlias, cast

from msgspec.structs import replace

from monitor.engine.checks.verdicts import Kind
from monitor.engine.incidents.wording import as_resolved, worded
from monitor.engine.records import MAX_STAGES, STAGE_START, moment, place_stage, shows_fault
from monitor.engine.results import Alert, Resolution


class Step(NamedTuple):
    started_at: str
    shows_fault: bool


Course: TypeAlias = tuple[Step, ...]


def last_end(others: Iterable[Alert], alert: Alert) -> str:
    """Of the incidents, given by their newest alerts, that were resolved before this alert."""
    ends = [
        str(one.evidence.get("ended_at", one.time))
        for one in others
        if one.evidence.get("resolution") not in (None, "explained", "withdrawn")
        and moment(one.time) <= moment(alert.time)
    ]
    return max(ends, key=moment, default="")


def not_before(earliest: str, alert: Alert) -> Alert:
    if not earliest or moment(alert.started_at) >= moment(earliest):
        return alert
    evidence = dict(alert.evidence)
    if moment(str(evidence.get(STAGE_START, earliest))) <= moment(earliest):
        evidence.pop(STAGE_START, None)
    return replace(alert, started_at=earliest, evidence=evidence)


def follow(course: Course, before: Alert, alert: Alert, kind: Kind) -> tuple[Course, Alert]:
    """The course after one more alert, and that alert as it is told."""
    start = str(before.evidence.get(STAGE_START, before.started_at))
    course = course or (Step(start, shows_fault(before.evidence)),)
    if alert.state == "resolved":
        return (), _ended(course, before, alert, kind)
    kept, start = place_stage([step.started_at for step in course], before, alert)
    first, *later = *course[:kept], Step(start, shows_fault(alert.evidence))
    course = first._replace(started_at=alert.started_at), *later[1 - MAX_STAGES :]
    if "episodes" in alert.evidence:
        # The one before the incident counts too. Its end could not be told from a repair.
        episodes = 1 + sum(shows for shows, _ in groupby(step.shows_fault for step in course))
        alert = replace(alert, evidence=alert.evidence | {"episodes": episodes})
    return course, worded(alert, kind)


def _ended(course: Course, before: Alert, alert: Alert, kind: Kind) -> Alert:
    """An offset that came and went ended when it last went."""
    evidence, last_start = dict(alert.evidence), course[-1].started_at
    if "episodes" in before.evidence:
        evidence["episodes"] = before.evidence["episodes"]
    has_gone = course[1:] and not before.evidence.get("present", True)
    if has_gone or moment(str(evidence.get("ended_at", alert.time))) < moment(last_start):
        evidence["ended_at"] = last_start
    reason = cast(Resolution, evidence["resolution"])
    return as_resolved(replace(alert, evidence=evidence), kind.noun, reason)

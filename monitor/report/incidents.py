"""Alerts gathered into incidents, and worded for the worklist."""

from collections.abc import Iterable
from dataclasses import dataclass

from monitor.engine.results import Alert, Kind
from monitor.report import words

KIND_NAMES: dict[Kind, str] = {
    "offset": "Offset",
    "drift": "Drift",
    "stuck": "Stuck",
    "erratic": "Erratic",
    "spikes": "Spikes",
    "speed_bias": "Speed bias",
    "silent": "Silent",
}


@dataclass(frozen=True)
class Incident:
    # The alerts that described the fault, oldest first. The live page has only the newest.
    alerts: list[Alert]
    ended_us: int | None

    @property
    def newest(self) -> Alert:
        return self.alerts[-1]

    @property
    def started_us(self) -> int:
        return words.parse_us(self.newest.started_at)

    @property
    def name(self) -> str:
        return KIND_NAMES[self.newest.kind]

    @property
    def size(self) -> str:
        return size_of(self.newest)


def gather(alerts: Iterable[Alert]) -> list[Incident]:
    """The incidents that these alerts tell of, in the order of their onsets."""
    stories: dict[str, list[Alert]] = {}
    for alert in alerts:
        stories.setdefault(alert.incident, []).append(alert)
    incidents = [
        Incident(story[:-1] or story, words.parse_us(story[-1].time))
        if story[-1].state == "resolved"
        else Incident(story, None)
        for story in stories.values()
    ]
    return sorted(incidents, key=lambda incident: incident.started_us)


def size_of(alert: Alert) -> str:
    offset_deg = alert.evidence.get("offset_deg")
    return words.signed(offset_deg) if isinstance(offset_deg, float | int) else ""

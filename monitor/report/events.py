"""The timeline: what fired, changed and ended, and what operators did about it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from monitor.engine.records import REPAIRS, IncidentRecord
from monitor.report import faults, words

# From this many on, a site's data gaps with no other event between them are one line.
_MANY_GAPS = 3
_ACTIONS = {
    "ack": "In hand",
    "ack_lapsed": "Got worse",
    "pause": "Paused",
    "resume": "Resumed",
}


@dataclass(frozen=True)
class Event:
    time_us: int
    verb: str
    # The condition whose colour and shape it takes.
    tone: str
    incident: IncidentRecord
    text: str
    # The data gaps that it stands for, newest first, if there are many.
    gaps: list["Event"] = field(default_factory=list)

    @property
    def day(self) -> str:
        return words.weekday(self.time_us)

    @property
    def turbines(self) -> set[str | None]:
        return {event.incident.turbine for event in self.gaps or [self]}


def timeline(incidents: Iterable[IncidentRecord]) -> list[Event]:
    """Newest first."""
    events = [event for incident in incidents for event in _events(incident)]
    events.sort(key=lambda event: event.time_us)
    lines: list[Event] = []
    for are_gaps, run in groupby(reversed(events), lambda one: faults.is_past_gap(one.incident)):
        alike = list(run)
        lines += _with_gaps_counted(alike) if are_gaps else alike
    return lines


def _events(incident: IncidentRecord) -> Iterator[Event]:
    periods = faults.all_periods(incident)
    if faults.is_past_gap(incident):
        verb = "Outage" if incident.turbine is None else "Data gap"
        length, end = words.duration(faults.length_us(incident)), faults.ended_us(incident)
        text = f"No usable data for {length}, until {words.moment(end)}."
        yield Event(periods[0].start_us, verb, "not_judged", incident, text)
        return
    for number, (stage, start_us, _) in enumerate(periods):
        told_us = words.parse_us(stage.first_started_at) if stage.first_started_at else start_us
        text = f"{faults.first_title(stage)} since {words.moment(told_us)}."
        verb = "Changed" if number else "Fired"
        yield Event(words.parse_us(stage.reported_at), verb, stage.severity, incident, text)
    fault = faults.name(incident.kind)
    for note in incident.notes:
        if note.action in _ACTIONS:
            text = f"{fault}: “{note.text}”" if note.text else f"{fault}."
            yield Event(words.parse_us(note.time), _ACTIONS[note.action], "work", incident, text)
    if incident.resolution:
        is_repair = incident.resolution in REPAIRS
        length = words.duration(faults.length_us(incident))
        text = f"{fault}: it lasted {length}."
        if faults.ending(incident) != incident.resolution:
            text += f" {words.sentence(faults.ending(incident))}"
        verb = faults.name(incident.resolution)
        yield Event(faults.ended_us(incident), verb, "ok" if is_repair else "work", incident, text)


def _with_gaps_counted(events: Iterable[Event]) -> list[Event]:
    alike: dict[tuple[str, str], list[Event]] = {}
    for event in events:
        alike.setdefault((event.incident.site, event.verb), []).append(event)
    lines = []
    for gaps in alike.values():
        last = gaps[0]
        if len(gaps) < _MANY_GAPS:
            lines += gaps
        else:
            text = faults.gaps_in_a_line(gap.incident for gap in gaps)
            lines.append(Event(last.time_us, f"{last.verb}s", last.tone, last.incident, text, gaps))
    return sorted(lines, key=lambda event: -event.time_us)

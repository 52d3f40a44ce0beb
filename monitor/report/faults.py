"""An incident in a few words, for every output that a person reads.

The words come from the alert: its kind gives the name, its evidence the size, and it holds its own
finding and advice. So a new check needs nothing here.
"""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from monitor.engine.angles import signed
from monitor.engine.records import REPAIRS, IncidentRecord, Stage, shows_fault
from monitor.engine.results import Evidence
from monitor.engine.times import SECOND_US, to_datetime
from monitor.report import words
from monitor.report.money import EnergySettings

# Missing data is no fault of the sensor, so it never takes a fault's place on a page.
GAP = "silent"
# An error from true north does not show against the neighbours, and a site's are mended together.
NORTH = "north"

# The first of these that the evidence has is the fault's size.
_SIZES: dict[str, Callable[[float], str]] = {
    "offset_deg": words.signed,
    "bias_deg": words.signed,
    "north_error_deg": words.signed,
    "yaw_error_deg": words.signed,
    "vane_error_deg": words.signed,
    "factor": "×{:.2f}".format,
    "shift_s": lambda shift_s: words.signed_duration(round(shift_s * SECOND_US)),
    "spike_deg": "of {:.0f}°".format,
    "noise_deg": "by {:.0f}°".format,
    "direction_deg": "at {:.0f}°".format,
}
_ALIKE_DEG = 4.0
_ENDINGS = {
    "accepted": "accepted as the new normal",
    "explained": "explained by another fault",
    "relearned": "its first level was the wrong one",
    "replaced": "sensor replaced",
    "retired": "turbine retired",
    "withdrawn": "withdrawn after late data",
}
# The commands that close an incident. Their notes have the time at which the operator acted.
_CLOSING_ACTIONS = ("accept", "replaced", "retire")


class Period(NamedTuple):
    """A stage with both its ends. The last stage of an open incident has no end."""

    stage: Stage
    start_us: int
    end_us: int | None

    @property
    def title(self) -> str:
        if self.end_us is not None and is_verifying(self.stage):
            return f"{name(self.stage.kind)}, seemed mended"
        return title(self.stage)


def all_periods(incident: IncidentRecord) -> list[Period]:
    starts_us = [words.parse_us(stage.started_at) for stage in incident.stages]
    # Of an incident that a saved state carried over, only the last stage may be known.
    if dated := incident.stages[0].evidence.get("stage_started_at"):
        starts_us[0] = min([max(starts_us[0], words.parse_us(str(dated))), *starts_us[1:]])
    end = incident.stages[-1].ended_at or incident.resolved_at
    ends_us = [*starts_us[1:], words.parse_us(end) if end else None]
    return list(map(Period, incident.stages, starts_us, ends_us))


def periods(incident: IncidentRecord) -> list[Period]:
    """The stages as every view tells them. Neighbours that read alike are one."""
    every = all_periods(incident)
    # The stage that began with the fault's end is no part of it.
    lasting = [one for one in every if one.start_us != one.end_us] or every[-1:]
    runs = [lasting[:1]]
    for one in lasting[1:]:
        if _are_alike(runs[-1][0].stage, one.stage):
            runs[-1].append(one)
        else:
            runs.append([one])
    return [run[-1]._replace(start_us=run[0].start_us) for run in runs]


def _are_alike(one: Stage, other: Stage) -> bool:
    if one.kind != other.kind or one.kind == "drift":
        return False
    key = _size_key(one.evidence)
    if key.endswith("_deg") and shows_fault(one.evidence) and shows_fault(other.evidence):
        apart_deg = float(one.evidence[key]) - float(other.evidence.get(key, "nan"))
        return bool(abs(signed(apart_deg)) < _ALIKE_DEG)
    return title(one) == title(other)


def length_us(incident: IncidentRecord) -> int:
    """From its onset to its end, or to its newest alert."""
    end = incident.stages[-1].ended_at or incident.resolved_at or incident.updated_at
    return words.parse_us(end) - words.parse_us(incident.started_at)


def name(kind: str) -> str:
    """
    >>> name("speed_bias")
    'Speed bias'
    """
    return "North error" if kind == NORTH else kind.replace("_", " ").capitalize()


def size(evidence: Evidence) -> str:
    key = _size_key(evidence)
    return _SIZES[key](float(evidence[key])) if key else ""


def _size_key(evidence: Evidence) -> str:
    return next((key for key in _SIZES if key in evidence), "")


def is_present(stage: Stage) -> bool:
    """False between the episodes of a fault that comes and goes."""
    return bool(stage.evidence.get("present", True))


def is_verifying(stage: Stage) -> bool:
    return stage.evidence.get("repair") == "verifying"


def needs_visit(incident: IncidentRecord) -> bool:
    """Not while the fault is absent, may pass by itself, or seems to have been mended."""
    return shows_fault(incident.evidence) and incident.evidence.get("confirmed") != 0


def title(stage: Stage) -> str:
    """The fault and its size, such as "Offset +130°"."""
    if is_verifying(stage):
        return f"{name(stage.kind)}, repair being verified"
    if not is_present(stage):
        return f"{name(stage.kind)}, not present"
    # A fault that has no size is told apart by its cause, such as a dead or a frozen anemometer.
    cause = "" if stage.kind == GAP else str(stage.evidence.get("cause", "")).replace("_", " ")
    return f"{name(stage.kind)} {size(stage.evidence) or (cause and f'({cause})')}".rstrip()


def first_title(stage: Stage) -> str:
    """As the stage's first alert told it."""
    return title(replace(stage, evidence=stage.first_evidence or stage.evidence))


def finding(incident: IncidentRecord) -> str:
    """What is wrong, with whom and since when. The cost is its job's to tell."""
    stage = incident.stages[-1]
    if not stage.description:
        # An older version stored only these.
        return f"{stage.finding}." if stage.finding else stage.summary
    since = f"{to_datetime(periods(incident)[-1].start_us):%Y-%m-%d %H:%M} UTC"
    return f"{incident.turbine or f'Site {incident.site}'} {stage.description} since {since}."


def description(incident: IncidentRecord, dated: bool = False) -> str:
    """The finding, for a place that has the turbine beside it."""
    if not (clause := incident.stages[-1].description):
        return finding(incident)
    if dated:
        return f"It {clause} since {words.moment(periods(incident)[-1].start_us)}."
    return f"It {clause.rstrip(',')}."


def episodes(incident: IncidentRecord) -> str:
    """Sentences on a fault that comes and goes, or nothing."""
    stages, number = periods(incident), int(incident.evidence.get("episodes", 0))
    if not number:
        return ""
    shown = sum(shows for shows, _ in groupby(shows_fault(one.stage.evidence) for one in stages))
    # Of an incident that a saved state carried over, the earlier stages may be unknown.
    shown = max(shown, number - 1)
    said = f"{words.count(shown, 'episode')} since {words.day(words.parse_us(incident.started_at))}"
    said = f"{said}{', and one before' * (number > shown)}; " if shown else ""
    if shows_fault(incident.evidence):
        return f"{said}present now." if shown > 1 else ""
    past = [one for one in stages if shows_fault(one.stage.evidence)][-1:]
    ends = [
        f"It was {size(one.stage.evidence)} until {words.day(one.end_us or 0)}." for one in past
    ]
    return " ".join([words.sentence(f"{said}not present now"), *ends])


def lost_percent(incident: IncidentRecord) -> float:
    """The share of its energy that the turbine is measured to be losing now."""
    return float(incident.evidence.get("loss_percent", 0)) * needs_visit(incident)


def daily_mwh(incident: IncidentRecord) -> float:
    return float(incident.evidence.get("loss_mwh_per_day", 0)) * needs_visit(incident)


def loses_energy(incident: IncidentRecord) -> bool:
    """A turned vane steers the rotor out of the wind, even if the loss is too small to measure."""
    is_vane = incident.evidence.get("cause") == "vane" and needs_visit(incident)
    return is_vane or lost_percent(incident) > 0


def regained_mwh(incident: IncidentRecord) -> float:
    """In a year, by its repair."""
    if incident.resolution not in REPAIRS:
        return 0.0
    daily = float(incident.fault.evidence.get("loss_mwh_per_day", 0))
    return float(incident.measured.get("regained_mwh_per_year", round(365 * daily)))


def balance(incident: IncidentRecord, energy: EnergySettings) -> str:
    """Sentences on what a fault that has ended has cost, and on what its repair regains."""
    said = [f"It lost {energy.amount(incident.lost_mwh)}."] if incident.lost_mwh else []
    if regained := regained_mwh(incident):
        said.append(f"The repair regains {energy.amount(regained)} a year.")
    return " ".join(said)


def ending(incident: IncidentRecord) -> str:
    """How a closed incident ended. Only a repair is "recovered"."""
    resolution = incident.resolution or ""
    return _ENDINGS.get(resolution, resolution.replace("_", " "))


def ended_us(incident: IncidentRecord) -> int:
    """When an operator closed it, or else when its data showed the end."""
    commands = [note.time for note in incident.notes if note.action in _CLOSING_ACTIONS]
    return words.parse_us(commands[-1] if commands else incident.resolved_at or incident.updated_at)


def is_past_gap(incident: IncidentRecord) -> bool:
    return incident.kind == GAP and incident.resolution == "recovered"


def gaps_in_a_line(
    gaps: Iterable[IncidentRecord], moment: Callable[[int], str] = words.moment
) -> str:
    """Past gaps of turbines, or of whole sites, as a count with the longest and the last."""
    *earlier, last = by_start = sorted(gaps, key=lambda gap: words.parse_us(gap.started_at))
    counted = words.count(len(by_start), "site outage" if last.turbine is None else "data gap")

    def told(gap: IncidentRecord) -> str:
        start = moment(words.parse_us(gap.started_at))
        return f"{words.duration(length_us(gap))} from {start}"

    if not earlier:
        return f"{counted}: {told(last)}."
    longest = max(by_start, key=length_us)
    if longest is last:
        return f"{counted}. The last was the longest: {told(last)}."
    return f"{counted}. The longest: {told(longest)}. The last: {told(last)}."

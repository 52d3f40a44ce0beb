"""A replay's outcome as lines for a person."""

import textwrap
from collections import Counter

from rich.cells import cell_len, set_cell_size

from monitor.engine.records import IncidentRecord
from monitor.engine.results import Judgement
from monitor.engine.samples import Refusal
from monitor.engine.times import to_datetime
from monitor.engine.views import TurbineStatus
from monitor.replay.runner import Replay
from monitor.report import faults, fleet, worklist
from monitor.report.money import EnergySettings
from monitor.report.outcome import Outcome, Rows, outcome
from monitor.report.words import count, north_error, share, signed, some

MOST_FAULTS_SHOWN = 40
MOST_STAGES_SHOWN = 6
MOST_TURBINES_SHOWN = 20
_WIDTH = 100


def summary(replay: Replay) -> list[str]:
    alerts, row_counts = list(replay.alerts()), rows(replay)
    seen = {alert.incident for alert in alerts}
    # Those that were open in the saved state, and have not changed.
    carried = [
        a for site in replay.sites for a in site.ending.open_incidents if a.incident not in seen
    ]
    statuses = [status for site in replay.sites for status in site.ending.statuses]
    ended = outcome(statuses, [*carried, *alerts], row_counts, replay.review_since_us)
    energy = replay.plan.energy
    sites = replay.history.sites
    group = fleet.Group(ended.statuses)
    turbines = count(sum(len(site.turbines) for site in sites), group.noun)
    span = f", {' to '.join(map(_moment, replay.span_us))} UTC" if replay.span_us else ""
    opening = f"Replayed {count(replay.accepted, 'sample')} of {turbines}"
    opening += f" at {count(len(sites), 'site')}"
    if replay.plan.period.since_us is not None:
        opening += f".\nThis covers {int(replay.judgements.sum()):,} of them"
    reviewed = ended.review.lines(energy) if ended.review else {}
    sections = [
        f"{opening}{span}.".splitlines(),
        [f"{ended.headline}.", *(line for each in ended.caveats for line in _wrapped(each))],
        _section("The period in review", [f"{name}: {one}" for name, one in reviewed.items()]),
        _incidents(ended, energy),
        _section(f"{group.noun.capitalize()}s at the end", _turbines(group)),
        _section("True north", _hanging(*(" ".join(note) for note in group.north_notes))),
        _section("Vanes", _hanging(*group.vane_notes)),
        _section("Not judged (not checked for faults)", _not_judged(replay, group)),
        _section("Rows not used", unused_rows(replay)),
    ]
    return [line for section in sections if section for line in ["", *section]][1:]


def rows(replay: Replay) -> Rows:
    skipped = sum(each.count for each in replay.history.skipped)
    refused = replay.history.row_count - replay.accepted - replay.refused_as(Refusal.DUPLICATE)
    unusable = replay.history.unusable
    names = [f"{site} / {turbine}" for site, turbines in unusable.items() for turbine in turbines]
    return Rows(replay.accepted, skipped + refused, unused_rows(replay), names)


def unused_rows(replay: Replay) -> list[str]:
    with_files = len(replay.history.files) > 1
    return [
        *replay.history.unused(),
        *(f"Refused {each.sentence(with_files)}" for each in replay.refused()),
    ]


def _moment(time_us: int) -> str:
    return f"{to_datetime(time_us):%Y-%m-%d %H:%M}"


def _section(title: str, lines: list[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)] if lines else []


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH - 2, initial_indent="  ", subsequent_indent="  ")


def _hanging(*texts: str) -> list[str]:
    return [
        line for one in texts for line in textwrap.wrap(one, _WIDTH - 2, subsequent_indent="  ")
    ]


def _incidents(ended: Outcome, energy: EnergySettings) -> list[str]:
    """The open ones in the worklist's order, then the past faults, then the gaps as counts."""
    if not ended.incidents:
        return ["No incidents."]
    still_open = [incident for job in ended.jobs for incident in job.incidents]
    past = [one for one in ended.incidents if not one.is_open and not faults.is_past_gap(one)]
    listed = [
        *(_job(job, energy) for job in ended.jobs),
        *(_past(one, energy) for one in past[::-1]),
    ]
    lines = [worklist.ORDER] if ended.jobs[1:] else []
    lines += [line for each in listed[:MOST_FAULTS_SHOWN] for line in each]
    if more := len(listed[MOST_FAULTS_SHOWN:]):
        lines.append(f"and {more:,} more; --json has them all")
    gaps = [incident for incident in ended.incidents if faults.is_past_gap(incident)]
    for alike in [gap for gap in gaps if gap.turbine], [gap for gap in gaps if not gap.turbine]:
        if alike:
            names = sorted({_who(gap) if gap.turbine else gap.site for gap in alike})
            lines += _hanging(f"{faults.gaps_in_a_line(alike, _moment)} At {some(names, 3)}.")
    kinds = Counter(incident.kind for incident in ended.incidents)
    by_kind = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    title = f"{count(len(ended.incidents), 'incident')} ({by_kind}), {len(still_open):,} still open"
    return _section(title, lines)


def _who(incident: IncidentRecord) -> str:
    return f"{incident.site} / {incident.turbine or 'whole site'}"


def _job(job: worklist.Job, energy: EnergySettings) -> list[str]:
    lines = [line for incident in job.incidents for line in _told(incident)]
    return lines + [line for text in job.lines(energy) for line in _wrapped(text)]


def _past(incident: IncidentRecord, energy: EnergySettings) -> list[str]:
    return _told(incident) + _wrapped(faults.balance(incident, energy))


def _told(incident: IncidentRecord) -> list[str]:
    end = "still open" if incident.is_open else faults.ending(incident)
    lines = [f"{_who(incident)}: {incident.kind}, {incident.severity}, {end}"]
    periods = faults.periods(incident)
    if earlier := periods[:-MOST_STAGES_SHOWN]:
        lines.append(
            f"  {count(len(earlier), 'earlier stage')} from {_moment(earlier[0].start_us)}"
        )
    for period in periods[-MOST_STAGES_SHOWN:]:
        until = "the end" if period.end_us is None else _moment(period.end_us)
        lines.append(f"  {_moment(period.start_us)} to {until:16}  {period.title}")
    if incident.is_open:
        lines += _wrapped(f"{faults.description(incident)} {faults.episodes(incident)}")
    return lines


def _turbines(group: fleet.Group) -> list[str]:
    if not (statuses := group.statuses):
        return []
    noun = group.noun.capitalize()
    table = [
        ("Site", noun, "Samples", "Judged", "Offset", "North error", "Vane error", "Condition")
    ]
    table += [
        (
            status.site,
            status.turbine,
            f"{status.samples:,}",
            share(status.judged, status.samples),
            "" if status.offset_deg is None else signed(status.offset_deg),
            north_error(status.north_error_deg, status.north_uncertainty_deg),
            north_error(status.vane_error_deg, status.vane_uncertainty_deg) * status.is_turbine,
            status.condition.replace("_", " ") + (f" ({note})" if (note := _note(status)) else ""),
        )
        for status in statuses[:MOST_TURBINES_SHOWN]
    ]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in table]
    if rest := Counter(status.condition for status in statuses[MOST_TURBINES_SHOWN:]):
        conditions = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in rest.items())
        lines.append(f"and {rest.total():,} more: {conditions}")
    return lines


def _note(status: TurbineStatus) -> str:
    progress = fleet.warm_up_done(status)
    return f"{status.note}, {progress}" if progress else status.note


def _not_judged(replay: Replay, group: fleet.Group) -> list[str]:
    total = int(replay.judgements.sum())
    lines = [
        f"{count(number, 'sample')} ({share(number, total)}): {fleet.why_not_judged(judgement)}"
        for judgement in Judgement
        if judgement is not Judgement.JUDGED and (number := int(replay.judgements[judgement]))
    ]
    for spot in group.blind_spots:
        names = spot.turbines
        who = ", ".join(names) if len(names) <= 3 else count(len(names), group.noun)
        lines += _hanging(f"{who}: cannot find {', '.join(spot.kinds)}. {spot.why}")
    return lines

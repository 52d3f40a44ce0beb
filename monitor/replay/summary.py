"""A replay's outcome as lines for a person."""

import textwrap
from collections import Counter

from rich.cells import cell_len, set_cell_size

from monitor.engine.results import Judgement
from monitor.engine.times import to_datetime
from monitor.engine.views import TurbineStatus
from monitor.replay.runner import Replay
from monitor.report.fleet import ranked
from monitor.report.incidents import Incident, gather
from monitor.report.words import count, parse_us, share, signed

MOST_INCIDENTS_SHOWN = 40
MOST_TURBINES_SHOWN = 20
_WIDTH = 100
_NOT_JUDGED = {
    Judgement.CALM: "calm wind",
    Judgement.STOPPED: "the turbine was stopped",
    Judgement.WARMING_UP: "still learning what is normal",
    Judgement.NO_REFERENCE: "no neighbours to compare with at that time",
    Judgement.OUT_OF_STEP: "out of step with the site's other turbines",
}


def summary(replay: Replay) -> list[str]:
    statuses = ranked(status for site in replay.sites for status in site.ending.statuses)
    sites = replay.history.sites
    turbines = count(sum(len(site.turbines) for site in sites), "turbine")
    span = f", {' to '.join(map(_moment, replay.span_us))} UTC" if replay.span_us else ""
    opening = f"Replayed {count(replay.accepted, 'sample')} of {turbines}"
    sections = [
        [f"{opening} at {count(len(sites), 'site')}{span}."],
        _incidents(replay),
        _section("Turbines at the end", _turbines(statuses)),
        _section("Not judged", _not_judged(replay, statuses)),
        _section("Rows not used", unused_rows(replay)),
    ]
    return [line for section in sections if section for line in ["", *section]][1:]


def unused_rows(replay: Replay) -> list[str]:
    with_files = len(replay.history.files) > 1
    return [
        *(f"Skipped {each.sentence(with_files)}" for each in replay.history.skipped),
        *(f"Refused {each.sentence(with_files)}" for each in replay.refused()),
    ]


def _moment(time_us: int) -> str:
    return f"{to_datetime(time_us):%Y-%m-%d %H:%M}"


def _section(title: str, lines: list[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)] if lines else []


def _incidents(replay: Replay) -> list[str]:
    alerts = list(replay.alerts())
    seen = {alert.incident for alert in alerts}
    # Those that were open in the saved state, and have not changed.
    carried = [
        a for site in replay.sites for a in site.ending.open_incidents if a.incident not in seen
    ]
    incidents = gather([*carried, *alerts])
    if not incidents:
        judged = replay.judgements[Judgement.JUDGED]
        return ["No incidents." if judged else "No incidents, but no sample could be judged."]

    def need(incident: Incident) -> tuple[bool, bool]:
        return incident.ended_us is not None, incident.newest.kind == "silent"

    shown = {each.newest.incident for each in sorted(incidents, key=need)[:MOST_INCIDENTS_SHOWN]}
    lines = [line for each in incidents if each.newest.incident in shown for line in _told(each)]
    if more := len(incidents) - len(shown):
        lines.append(f"and {more:,} more; --json has them all")
    kinds = Counter(incident.newest.kind for incident in incidents)
    by_kind = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    still_open = sum(incident.ended_us is None for incident in incidents)
    title = f"{count(len(incidents), 'incident')} ({by_kind}), {still_open:,} still open"
    return _section(title, lines)


def _told(incident: Incident) -> list[str]:
    first, newest = incident.alerts[0], incident.newest
    end = "still open" if incident.ended_us is None else f"resolved {_moment(incident.ended_us)}"
    who = f"{newest.site} / {newest.turbine or 'whole site'}"
    lines = [f"{who}: {newest.kind}, {newest.severity}, from {_moment(incident.started_us)}, {end}"]
    for alert in [first] if first is newest else [first, newest]:
        text = f"{_moment(parse_us(alert.time))}  {alert.summary}"
        lines += textwrap.wrap(text, _WIDTH - 2, initial_indent="  ", subsequent_indent=" " * 20)
    return lines


def _turbines(statuses: list[TurbineStatus]) -> list[str]:
    if not statuses:
        return []
    rows = [("Site", "Turbine", "Samples", "Judged", "Offset", "Condition")]
    rows += [
        (
            status.site,
            status.turbine,
            f"{status.samples:,}",
            share(status.judged, status.samples),
            "" if status.offset_deg is None else signed(status.offset_deg),
            status.condition.replace("_", " ") + (f" ({status.note})" if status.note else ""),
        )
        for status in statuses[:MOST_TURBINES_SHOWN]
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]
    if rest := Counter(status.condition for status in statuses[MOST_TURBINES_SHOWN:]):
        conditions = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in rest.items())
        lines.append(f"and {rest.total():,} more: {conditions}")
    return lines


def _not_judged(replay: Replay, statuses: list[TurbineStatus]) -> list[str]:
    total = int(replay.judgements.sum())
    lines = [
        f"{count(number, 'sample')} ({share(number, total)}): {why}"
        for judgement, why in _NOT_JUDGED.items()
        if (number := int(replay.judgements[judgement]))
    ]
    blind: dict[tuple[str, str], list[str]] = {}
    for status in statuses:
        if status.cannot_judge:
            why = "too few neighbours to compare with"
            if status.signal != "direction":
                why = f"the signal is the {status.signal} angle"
                why += (
                    "" if status.signal == "vane" or status.neighbours else ", with few neighbours"
                )
            blind.setdefault((", ".join(status.cannot_judge), why), []).append(status.turbine)
    for (kinds, why), names in blind.items():
        who = ", ".join(names) if len(names) <= 3 else count(len(names), "turbine")
        lines.append(f"{who}: cannot find {kinds} ({why})")
    return lines

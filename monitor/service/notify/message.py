"""What people read: one message for everything that is new at a site."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias
from urllib.parse import quote, urlencode

from msgspec import Struct
from msgspec.structs import replace

from monitor.engine.orders import ORDERING_KINDS
from monitor.engine.records import IncidentRecord, moment
from monitor.engine.results import Severity
from monitor.report import faults
from monitor.report.money import NO_PRICE, EnergySettings
from monitor.report.worklist import Job

Event: TypeAlias = Literal["new", "changed", "still open", "resolved"]

# The site of a message about the monitor itself.
NO_SITE = ""
_MOST_IN_FULL = 20


class Report(Struct, frozen=True):
    """What there is to say about one incident."""

    event: Event
    turbine: str | None
    kind: str
    severity: Severity
    text: str
    # What follows the text if the incident shares its turbine's order, and the time of that order.
    order: str = ""
    ordered_at: str = ""


class Message(NamedTuple):
    title: str
    body: str
    link: str
    # Apprise's name for the message's colour or icon.
    tone: Literal["info", "success", "warning", "failure"]


def report_of(
    record: IncidentRecord,
    event: Event,
    others: Sequence[IncidentRecord] = (),
    energy: EnergySettings = NO_PRICE,
) -> Report:
    """`others` are the turbine's other open incidents, of which one may have a newer order."""
    report = Report(event, record.turbine, record.kind, record.severity, "")
    if event == "resolved":
        # The fault is repeated for those who hear of its beginning and its end at once.
        ended = f"{record.updated_at[:10]} {record.updated_at[11:16]} UTC"
        text = _joined(
            f"Ended {ended} ({str(record.resolution).replace('_', ' ')}).",
            f"It was: {faults.finding(record)}",
            record.outcome and f"{record.outcome}.",
            faults.balance(record, energy),
        )
        return replace(report, text=text)
    in_hand = ""
    if record.ack:
        in_hand = f"It is in hand{f': {record.ack.note}' if record.ack.note else '.'}"
    job = Job([record, *(one for one in others if one.kind in ORDERING_KINDS)])
    if (
        record.kind not in ORDERING_KINDS
        or not (last := job.last_word)
        or not last.stages[-1].advice
    ):
        return replace(report, text=_joined(record.summary, Job([record]).cost(energy), in_hand))
    order = _joined(*job.lines(energy), in_hand)
    return replace(report, text=faults.finding(record), order=order, ordered_at=last.updated_at)


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def compose(site: str, reports: Sequence[Report], page_url: str, characters: int) -> Message:
    """The gravest come first. Those that do not fit in so many characters are named, or counted."""
    reports = sorted(reports, key=_gravest_first)
    turbines = {report.turbine for report in reports}
    place = {"site": site}
    if len(turbines) == 1 and reports[0].turbine:
        place["turbine"] = reports[0].turbine
    link = f"{page_url}?{urlencode(place, quote_via=quote)}" if site else page_url
    first, paragraphs = reports[0], _with_one_order_each(reports)
    if len(reports) == 1:
        title = f"{'/'.join(place.values()) or 'vanewatch'}: {_fault(first)}, {_state(first)}"
        body = paragraphs[0].text
    else:
        counts = Counter(report.event for report in reports)
        title = f"{site or 'vanewatch'}: {len(reports)} incidents, "
        title += ", ".join(f"{count} {event}" for event, count in counts.items())
        body = _list(paragraphs, characters - len(title) - len(link))
    if first.event == "resolved":
        return Message(title, body, link, "success")
    return Message(title, body, link, "failure" if first.severity == "critical" else "warning")


def _with_one_order_each(reports: Sequence[Report]) -> list[Report]:
    """A turbine's findings are joined, and followed once by the newest order."""
    groups: dict[object, list[Report]] = {}
    for number, report in enumerate(reports):
        groups.setdefault(report.turbine if report.order else number, []).append(report)
    joined = []
    for group in groups.values():
        texts = [report.text for report in group]
        if group[0].order:
            texts.append(max(group, key=lambda report: moment(report.ordered_at)).order)
        joined.append(replace(group[0], text=" ".join(texts)))
    return joined


def _gravest_first(report: Report) -> tuple[bool, bool, bool, str]:
    resolved, known = report.event == "resolved", report.event == "still open"
    return resolved, known, report.severity != "critical", report.turbine or ""


def _fault(report: Report) -> str:
    return report.kind.replace("_", " ")


def _state(report: Report) -> str:
    return "resolved" if report.event == "resolved" else f"{report.event} ({report.severity})"


def _list(reports: Sequence[Report], space: int) -> str:
    in_full = [f"{_state(one).capitalize()}: {one.text}" for one in reports[:_MOST_IN_FULL]]
    count = max(1, _fitting(in_full, space if len(reports) == len(in_full) else space * 2 // 3))
    paragraphs = in_full[:count]
    if rest := reports[count:]:
        names = [f"{one.turbine or 'the site'} ({_fault(one)}, {one.event})" for one in rest]
        # The last number leaves space for the words round the names.
        named = _fitting(names, space - sum(map(len, paragraphs)) - 2 * count - 40)
        more = [f"{len(rest) - named} more on the page"] if named < len(rest) else []
        paragraphs.append(f"Also: {', '.join(names[:named] + more)}.")
    return "\n\n".join(paragraphs)


def _fitting(parts: Sequence[str], space: int) -> int:
    """How many of the first parts fit, with two characters between them."""
    for count, part in enumerate(parts):
        if (space := space - len(part) - 2) < 0:
            return count
    return len(parts)

"""What people read: one message for everything that is new at a site."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias
from urllib.parse import quote, urlencode

from msgspec import Struct

from monitor.engine.records import IncidentRecord
from monitor.engine.results import Severity

Event: TypeAlias = Literal["new", "changed", "still open", "resolved"]

# The site of a message about the monitor itself.
NO_SITE = ""
_MOST_IN_FULL = 20


class Notice(Struct, frozen=True):
    """What there is to say about one incident."""

    event: Event
    turbine: str | None
    kind: str
    severity: Severity
    text: str


class Message(NamedTuple):
    title: str
    body: str
    link: str
    # Apprise's name for the message's colour or icon.
    tone: Literal["info", "success", "warning", "failure"]


def notice_of(record: IncidentRecord, event: Event) -> Notice:
    text = record.summary
    if event == "resolved":
        # The fault is repeated for those who hear of its beginning and its end at once.
        ended = f"{record.updated_at[:10]} {record.updated_at[11:16]} UTC"
        text = f"Ended {ended} ({str(record.resolution).replace('_', ' ')}). It was: {text}"
    elif record.ack:
        text += f" It is in hand{f': {record.ack.note}' if record.ack.note else '.'}"
    return Notice(event, record.turbine, record.kind, record.severity, text)


def compose(site: str, notices: Sequence[Notice], page_url: str, room: int) -> Message:
    """The gravest come first. Those that do not fit in `room` characters are named, or counted."""
    notices = sorted(notices, key=_gravest_first)
    turbines = {notice.turbine for notice in notices}
    place = {"site": site}
    if len(turbines) == 1 and notices[0].turbine:
        place["turbine"] = notices[0].turbine
    link = f"{page_url}?{urlencode(place, quote_via=quote)}" if site else page_url
    first = notices[0]
    if len(notices) == 1:
        title = f"{'/'.join(place.values()) or 'vanewatch'}: {_fault(first)}, {_state(first)}"
        body = first.text
    else:
        counts = Counter(notice.event for notice in notices)
        title = f"{site or 'vanewatch'}: {len(notices)} incidents, "
        title += ", ".join(f"{count} {event}" for event, count in counts.items())
        body = _list(notices, room - len(title) - len(link))
    if first.event == "resolved":
        return Message(title, body, link, "success")
    return Message(title, body, link, "failure" if first.severity == "critical" else "warning")


def _gravest_first(notice: Notice) -> tuple[bool, bool, bool, str]:
    resolved, known = notice.event == "resolved", notice.event == "still open"
    return resolved, known, notice.severity != "critical", notice.turbine or ""


def _fault(notice: Notice) -> str:
    return notice.kind.replace("_", " ")


def _state(notice: Notice) -> str:
    return "resolved" if notice.event == "resolved" else f"{notice.event} ({notice.severity})"


def _list(notices: Sequence[Notice], room: int) -> str:
    in_full = [f"{_state(one).capitalize()}: {one.text}" for one in notices[:_MOST_IN_FULL]]
    count = max(1, _fitting(in_full, room if len(notices) == len(in_full) else room * 2 // 3))
    paragraphs = in_full[:count]
    if rest := notices[count:]:
        names = [f"{one.turbine or 'the site'} ({_fault(one)}, {one.event})" for one in rest]
        # The last number leaves room for the words round the names.
        named = _fitting(names, room - sum(map(len, paragraphs)) - 2 * count - 40)
        more = [f"{len(rest) - named} more on the page"] if named < len(rest) else []
        paragraphs.append(f"Also: {', '.join(names[:named] + more)}.")
    return "\n\n".join(paragraphs)


def _fitting(parts: Sequence[str], room: int) -> int:
    """How many of the first parts fit, with two characters between them."""
    for count, part in enumerate(parts):
        if (room := room - len(part) - 2) < 0:
            return count
    return len(parts)

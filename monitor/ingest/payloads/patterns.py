"""Patterns for topics and tags, which capture `{site}`, `{turbine}` and `{tag}`."""

import re
from collections.abc import Iterable

_CAPTURES = ("site", "turbine", "tag")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def captures(pattern: str) -> list[str]:
    """The names that a pattern captures. ValueError if one is unknown or repeated."""
    names = _PLACEHOLDER.findall(pattern)
    for name in names:
        if name not in _CAPTURES:
            raise ValueError(f"{pattern!r} may capture only {{site}}, {{turbine}} and {{tag}}")
        if names.count(name) > 1:
            raise ValueError(f"{pattern!r} captures {{{name}}} twice")
    return names


def _expression(pattern: str, part: str) -> str:
    """A regular expression in which each capture or `*` takes the shortest run of `part`.

    The groups are atomic, so the time to match is linear whatever the text.
    """
    head, *rest = re.split(r"(\{\w+\}|\*)", pattern)
    expression = re.escape(head)
    for index in range(0, len(rest), 2):
        token, literal = rest[index], re.escape(rest[index + 1])
        group = f"{part}*?" if token == "*" else f"(?P<{token[1:-1]}>{part}*?)"
        end = f"(?!{part})" if index == len(rest) - 2 else ""
        expression += f"(?>{group}{literal}{end})"
    return expression


def tag_matcher(pattern: str) -> re.Pattern[str]:
    """
    >>> tag_matcher("*.{turbine}.{tag}").fullmatch("Farm.T01.Wind.Dir").groupdict()
    {'turbine': 'T01', 'tag': 'Wind.Dir'}
    """
    return re.compile(_expression(pattern, "."), re.DOTALL)


def topic_matcher(pattern: str) -> re.Pattern[str]:
    """
    >>> topic_matcher("+/WTG-{turbine}/#").fullmatch("farm/WTG-07/met/wind").groupdict()
    {'turbine': '07'}
    """
    levels = pattern.split("/")
    tail = ""
    if levels[-1] == "#":
        levels.pop()
        tail = "(?:/.*)?" if levels else ".*"
    body = "/".join(_expression("*" if level == "+" else level, "[^/]") for level in levels)
    # As in MQTT, a leading wildcard does not reach the broker's own topics.
    guard = "" if pattern.startswith("$") else r"(?!\$)"
    return re.compile(guard + body + tail, re.DOTALL)


def topic_filter(pattern: str) -> str:
    """The MQTT subscription for a topic pattern. ValueError if there is none."""
    if pattern.startswith(("$share/", "$queue/")):
        raise ValueError(
            "a shared subscription deals one turbine's samples out among several monitors, so "
            "none could judge it; give each instance its own sites with service.sites"
        )
    if not pattern or not pattern.isprintable():
        raise ValueError("topic must not be empty or hold a control character")
    levels = pattern.split("/")
    if "#" in levels[:-1] or any(len(level) > 1 and set(level) & set("+#") for level in levels):
        raise ValueError(f"in topic {pattern!r}, + must be a whole level, and # the whole last one")
    return "/".join("+" if "*" in level or captures(level) else level for level in levels)


def with_dots(topic: str, pattern: str) -> str:
    """Undo RabbitMQ's turning dots into slashes, in the fixed text with which a pattern starts.

    >>> with_dots("spBv1/0/hill/NDATA/edge", "spBv1.0/{site}/#")
    'spBv1.0/hill/NDATA/edge'
    """
    head = re.split(r"[{*+#]", pattern, maxsplit=1)[0]
    return head + topic[len(head) :] if topic.startswith(head.replace(".", "/")) else topic


def without_overlap(filters: Iterable[str]) -> list[str]:
    """Drop each filter that another covers: a broker may deliver a message once for each."""
    distinct = list(dict.fromkeys(filters))
    return [
        narrow
        for narrow in distinct
        if not any(wide != narrow and _covers(wide, narrow) for wide in distinct)
    ]


def _covers(wide: str, narrow: str) -> bool:
    # Two stand-in levels, because "#" in the narrow filter is more than a "+" can match.
    examples = (narrow.replace("#", "+/+"), narrow.replace("#", "+"), narrow.removesuffix("/#"))
    return all(topic_matcher(wide).fullmatch(example) for example in examples)

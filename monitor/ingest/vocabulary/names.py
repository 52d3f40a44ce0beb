"""Names of sites and turbines: which are valid, and how one becomes a topic level."""

import re
import unicodedata
from collections.abc import Sequence

from monitor.engine.limits import MAX_NAME_LENGTH, WHOLE_SITE

DEFAULT_SITE = "default"

_ESCAPES = {"%": "%25", "/": "%2F", "+": "%2B", "#": "%23"}
_ESCAPE_TABLE = str.maketrans(_ESCAPES)
# A sender may also escape a dot, which RabbitMQ would turn into a slash.
_CHARACTERS = {escape: character for character, escape in _ESCAPES.items()} | {"%2E": "."}
_ESCAPE = re.compile("|".join(_CHARACTERS))
_SPACES = re.compile("[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")


def normal_name(written: str) -> str:
    """One form for names that look the same: in their accents, their spaces and their padding.

    >>> normal_name(" E\\u0301ole\\u00a01\\t")
    'Éole 1'
    """
    return _SPACES.sub(" ", unicodedata.normalize("NFC", written)).strip(" \t\ufeff\0")


def name_problem(name: str) -> str | None:
    """Why this cannot name a site or a turbine, or None if it can.

    >>> name_problem("Éolienne 3/B"), name_problem("T1\\n")
    (None, 'holds a control character')
    """
    if len(name) > MAX_NAME_LENGTH:
        return f"is longer than {MAX_NAME_LENGTH} characters"
    if not name.strip():
        return "is empty"
    if name == WHOLE_SITE:
        return "is reserved for a whole site's alerts"
    if name.isprintable() or all(map(_belongs_in_words, name)):
        return None
    return "holds a control character"


def _belongs_in_words(character: str) -> bool:
    # No-break spaces, and the joiners of Persian and Indic scripts, are not "printable".
    is_space = unicodedata.category(character) == "Zs"
    return character.isprintable() or is_space or character in "\u200c\u200d"


def check_names(site: str | None, turbine: str | None) -> None:
    """ValueError for a setting that is no valid name."""
    for key, name in (("site", site), ("turbine", turbine)):
        if name is not None and (problem := name_problem(name)):
            raise ValueError(f"{key} {problem}")


def listed(names: Sequence[str], most: int, gap: str = ", ") -> str:
    """
    >>> listed(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    return gap.join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def to_topic_level(name: str) -> str:
    """A valid name as exactly one topic level.

    >>> to_topic_level("WTG #3/B")
    'WTG %233%2FB'
    """
    return name.translate(_ESCAPE_TABLE)


def from_topic_level(level: str) -> str:
    """Undo `to_topic_level`. Any other percent sign stays as it is."""
    return _ESCAPE.sub(lambda match: _CHARACTERS[match[0]], level)

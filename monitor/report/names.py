"""Sorting, finding and linking to sites and turbines by their names."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from typing import TypeAlias

# Site and turbine.
Key: TypeAlias = tuple[str, str]

# Letters that Unicode does not take apart into a plain one and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
)


def anchor(*names: str | None) -> str:
    """An element id that is safe whatever the names, and stays the same between refreshes."""
    return "t" + hashlib.blake2s(repr(names).encode(), digest_size=6).hexdigest()


def name_order(site: str, turbine: str) -> tuple[str, str]:
    return _sortable(site), _sortable(turbine)


@lru_cache(maxsize=2**15)
def searchable(name: str) -> str:
    """A name as somebody in a hurry types it.

    >>> searchable("Côte Høg")
    'cote hog'
    """
    letters = unicodedata.normalize("NFKD", name.replace("\u2019", "'")).casefold()
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return plain.translate(_PLAIN_LETTERS)


@lru_cache(maxsize=2**15)
def _sortable(name: str) -> str:
    """T2 comes before T10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold()) + "\0" + name

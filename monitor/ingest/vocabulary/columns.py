"""What the name of a column or tag says, by the table in `column_names.toml`.

A name is cut into words. One run of them names the input. Others give a statistic or a unit, or say
nothing. What is left over is the label of the sensor or turbine, which may hold a height.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from monitor.engine.inputs import INPUTS
from monitor.ingest.vocabulary.numbers import QUANTITIES
from monitor.ingest.vocabulary.units import unit_written_as

USUAL, VAGUE, WEAK = range(3)
MAX_NAME_LENGTH = 200

_TABLE = tomllib.loads(Path(__file__).with_name("column_names.toml").read_text("utf-8"))
WORDS = {kind: re.compile("|".join(each)) for kind, each in _TABLE.pop("words").items()}
_PHRASES = {kind: re.compile("|".join(each)) for kind, each in _TABLE.pop("phrases").items()}
_SUBSYSTEM = re.compile(_TABLE.pop("subsystems")["prefix"])
FORMATS: dict[str, str] = _TABLE.pop("formats")
_SECOND_CHOICES = _TABLE.pop("second_choices")
IMPLIED_UNITS: dict[str, dict[str, str]] = _TABLE.pop("implied_units")
# An input needs no entry in the table to be known by its own name.
for _one in INPUTS:
    _usual = _TABLE["inputs"].setdefault(_one.key, {}).setdefault("usual", [])
    _usual.append(_one.name.replace("_", ""))
_NAMES = {
    section: [
        (role, rank, re.compile("|".join(ranks[word])))
        for rank, word in enumerate(("usual", "vague", "weak"))
        for role, ranks in roles.items()
        if word in ranks
    ]
    for section, roles in _TABLE.items()
}
_MOST_WORDS_IN_A_RUN = 8
# Words end where the letter case rises, and where letters meet digits.
_WORD = re.compile(r"\d+|[A-ZÀ-Þ]+(?![a-zß-ÿ])|[A-ZÀ-Þ]?[a-zß-ÿ]+|[^\W\d_]")
_BRACKETS = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
# A boom's compass point may follow, as in `Spd80mN` or `spd80mnmax`.
_BOOM = "[nsew]{0,2}"
_HEIGHT = re.compile(
    rf"(?<![\d.])(\d{{1,3}}(?:[.,]\d+)?)[ _]?([mM]|ft)(?![_ ]s\b)"
    rf"(?={_BOOM}(?:std|sd|avg|max|min)?(?![a-z/]))"
)
# These must not pass for a label, which would leave the speed in m/s.
_ODD_SPEED_UNIT = re.compile(r"(?i)(?<![a-z])((ft|cm|dm)[/_]s|fps|bft|beaufort)(?![a-z])")
_LONE_LETTER = re.compile(r"(?![Ww])[A-Za-z][\W_]")
_AT = re.compile(r"(?<![A-Za-z])(at|@)(?=[ _]?\d)")
_CLOCK_WORDS = re.compile(r"^(utc|local)|((utc|gmt)\d*|local|unix|iso|start|end|ms|s){1,3}$")
_GAPS = " _.:;/\\|,-()[]\0"


class Meaning(NamedTuple):
    # An `Input.key`.
    role: str
    rank: int
    # The turbine or sensor, such as "T01" or "80mN".
    label: str = ""
    # Whether the label is at most a number or height after the input's name, as in `ws_10m`.
    is_plain: bool = True
    height_m: float | None = None
    # As written, and not necessarily known.
    unit: str = ""
    is_second_choice: bool = False
    # "statistic" or "other", if the column holds something else than the input itself.
    unlike: str = ""
    # The label without its height, where that may be a turbine's name: `A_ws_80m`, `ws_A (80m)`.
    owner: str = ""


def compact(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def without_brackets(name: str) -> str:
    return _BRACKETS.sub("", name).strip()


@lru_cache(maxsize=65_536)
def role_in(section: str, name: str) -> tuple[str, int] | None:
    """The role and rank that a whole name has in a section of the table.

    >>> role_in("keys", "Timestamp_UTC (end)"), role_in("places", "Hub height [m]")
    (('time', 0), ('height', 0))
    """
    text = compact(without_brackets(name[:MAX_NAME_LENGTH]))
    for role, rank, pattern in _NAMES[section]:
        if pattern.fullmatch(text) or (
            role in ("time", "date") and pattern.fullmatch(_CLOCK_WORDS.sub("", text))
        ):
            return role, rank
    return None


@lru_cache(maxsize=65_536)
def word_kind(text: str) -> str | None:
    """Which of the table's lists of words holds this one."""
    return next((kind for kind, each in WORDS.items() if each.fullmatch(compact(text))), None)


def says(phrase: str, text: str) -> bool:
    """Whether the text says one of the table's `phrases`.

    >>> says("towards", "windToDirection"), says("towards", "Direction relative to north")
    (True, False)
    """
    return bool(_PHRASES[phrase].search(" ".join(_WORD.findall(text)).lower()))


def is_towards(text: str) -> bool:
    """Whether the text says that a direction is where the wind goes."""
    return says("towards", text) and not says("comes_from", text)


def height_in(text: str) -> float | None:
    if match := _HEIGHT.search(text):
        return float(match[1].replace(",", ".")) * (0.3048 if match[2] == "ft" else 1)
    return None


@lru_cache(maxsize=65_536)
def meaning(name: str) -> Meaning | None:
    """The input that a name speaks of, if any.

    >>> meaning("WTG01_Ambient WindSpeed Avg.")[:3], meaning("Dir78mSStd")[:5]
    (('speed', 0, 'WTG01'), ('direction_std', 0, '78mS', False, 78.0))
    """
    if len(name) > MAX_NAME_LENGTH:
        return None
    name = _SUBSYSTEM.sub("", unicodedata.normalize("NFC", name))
    outside = _BRACKETS.sub(lambda match: "\0" * len(match[0]), name)
    if not (found := _find_input(outside)):
        return None
    role, rank, start, end = found
    rest = name[:start] + "\0" * (end - start) + name[end:]
    for said in _BRACKETS.finditer(rest):
        # It may only say the same again: `Blade angle (pitch position)`.
        if role_in("inputs", said[0][1:-1]) == (role, USUAL):
            rest = rest.replace(said[0], "\0" * len(said[0]))
    rest, kinds, unit = _take_words(rest, end, QUANTITIES[role])
    rest, note = _take_notes(rest, start)
    if role == "speed" and (odd := _ODD_SPEED_UNIT.search(rest, end)):
        rest, note = rest.replace(odd[0], "\0"), odd[0]
    if word_kind(outside) == "other" and compact(outside) != compact(outside[start:end]):
        kinds.add("other")
    if rank < WEAK and role_in("components", name):
        kinds.add("other")
    # Such a short name means something else if its unit does not fit, as in `P (hPa)`.
    is_foreign = note and not unit_written_as(QUANTITIES[role], note)
    if is_foreign and rank >= (WEAK if role == "speed" else VAGUE):
        return None

    rest = _AT.sub(lambda match: "\0" * len(match[0]), rest)
    label = _label(rest)
    height_m = height_in(name)
    if role == "vane" and rank == VAGUE and height_m is not None:
        role = "direction"
    unlike = next((kind for kind in ("other", "statistic", "spread") if kind in kinds), "")
    if unlike == "spread" and role in ("direction", "vane"):
        role, rank, unlike = "direction_std", rank + (role == "vane"), ""
    is_plain = not rest[:start].strip(_GAPS) and not _HEIGHT.sub("", label).strip("0123456789 _+")
    unlike = unlike.replace("spread", "statistic")
    is_second = role in _SECOND_CHOICES and bool(re.search(_SECOND_CHOICES[role], compact(name)))
    is_second |= says("towards", name)
    after = _BRACKETS.sub("", rest[end:])
    owner = _label(_BRACKETS.sub("", rest[:start]) + "\0" + _HEIGHT.sub("", after))
    owner = "" if _HEIGHT.search(after) and _label(_HEIGHT.sub("", after)) else owner
    return Meaning(role, rank, label, is_plain, height_m, note or unit, is_second, unlike, owner)


def _label(rest: str) -> str:
    label = " ".join(filter(None, (piece.strip(_GAPS) for piece in re.split(r"[\0(\[]", rest))))
    # Grafana writes a series' labels as `{turbine="T01"}`.
    return re.sub(r'^\{?\w+="?([^",=]+?)"?\}?$', r"\1", label)


def unlike_an_input(text: str) -> bool:
    """Whether the text holds a word such as "Std" or "Vertical"."""
    return not _take_words(text, len(text), "speed")[1] <= {"mean"}


def _find_input(name: str) -> tuple[str, int, int, int] | None:
    """The role, rank and place of the run of words that names an input best."""
    if whole := role_in("whole_inputs", name):
        return *whole, 0, len(name.rstrip(_GAPS))
    found: list[tuple[tuple[bool, bool, int, int], tuple[str, int, int, int]]] = []
    for start, end in _runs(name):
        # In `80m_N_dir`, the N is a boom and no part of "Ndir".
        if not _LONE_LETTER.match(name, start, end) and (
            named := role_in("inputs", name[start:end])
        ):
            # `WS01_wd` is a direction.
            stands_out = not name[end:][:1].isdigit()
            merit = named[1] < WEAK, stands_out, -named[1], end - start
            # "Power" is only a part of the name in `Total active power`.
            if not any(r == named[0] and k < WEAK and e >= end for _, (r, k, _, e) in found):
                found.append((merit, (*named, start, end)))
    return max(found, key=lambda each: each[0])[1] if found else None


def _take_words(rest: str, input_end: int, quantity: str) -> tuple[str, set[str], str]:
    """Blank out the known words and the unit. Returns what is left, their kinds and the unit."""
    kinds, unit = set(), ""
    heights = [range(*match.span()) for match in _HEIGHT.finditer(rest)]
    brackets = [range(*match.span()) for match in _BRACKETS.finditer(rest)]
    for start, end in _runs(rest):
        text = rest[start:end]
        if "\0" in text or rest[end:][:1].isdigit() or any(start in each for each in heights):
            continue
        # In `T10 min` and `ws_10_min`, the number is the turbine's.
        if text[0].isdigit() and ("_" in text or rest[start - 1 : start].isalnum()):
            continue
        is_bracketed = any(start in each for each in brackets)
        if kind := word_kind(text):
            kinds.add(kind)
        elif start >= input_end and not is_bracketed and (spelled := _unit(quantity, text)):
            unit = spelled
        else:
            continue
        rest = rest[:start] + "\0" * len(text) + rest[end:]
    return rest, kinds, unit


def _unit(quantity: str, text: str) -> str | None:
    return next((each for each in (text, compact(text)) if unit_written_as(quantity, each)), None)


def _take_notes(rest: str, input_start: int) -> tuple[str, str]:
    """Blank out the brackets, but for those that name a sensor. Returns the unit among them."""
    unit = ""
    for match in _BRACKETS.finditer(rest):
        note = match[0][1:-1].replace("\0", "").strip(" ,;").rstrip(".")
        if _HEIGHT.search(note) or re.fullmatch(r"(?!x\d|ms-1)([A-Za-z]+[ _-]?)?\d+", note):
            # Beside a turbine's name, it is a remark: `WTG01_Ambient WindSpeed Avg. (3)`.
            if not (note.isdigit() and _label(_BRACKETS.sub("", rest))):
                continue
        # A remark such as `(S/N: 1234)` is no unit.
        elif note.strip("- ") and ":" not in note:
            if match.end() <= input_start:
                continue
            unit = unit or note
        rest = rest[: match.start()] + "\0" * len(match[0]) + rest[match.end() :]
    return rest.replace("°", "\0"), unit


def _runs(name: str) -> Iterator[tuple[int, int]]:
    """The places of all runs of words, from the left, and the longest first."""
    words = [
        (match.start() + start, match.start() + end)
        for match in _WORD.finditer(name)
        for start, end in _unglued(match[0])
    ]
    for index, (start, _) in enumerate(words):
        for _, end in reversed(words[index : index + _MOST_WORDS_IN_A_RUN]):
            yield start, end


@lru_cache(maxsize=65_536)
def _unglued(word: str) -> list[tuple[int, int]]:
    """The places of the known words that make up one such as "windspeedavg"; else its own."""
    if match := re.fullmatch(f"(?i)(m?{_BOOM})(std|stddev|max|min|avg)", word):
        return [span for span in (match.span(1), match.span(2)) if span[0] < span[1]]
    # For each position, the fewest words that lead up to it.
    ways: dict[int, list[tuple[int, int]]] = {0: []}
    for end in range(2, len(word) + 1 if 4 < len(word) < 40 else 0):
        known = [
            [*way, (start, end)]
            for start, way in ways.items()
            if end - start > 1 and _is_known(word[start:end])
        ]
        if known:
            ways[end] = min(known, key=len)
    return ways.get(len(word), [(0, len(word))])


def _is_known(word: str) -> bool:
    is_unit = any(unit_written_as(quantity, word) for quantity in ("speed", "angle", "power"))
    return bool(role_in("inputs", word) or word_kind(word) or is_unit)

"""Numbers, quality flags and names, as one source writes them."""

import math
from typing import Any

from monitor.engine.inputs import INPUTS
from monitor.ingest.payloads.decoded import MAX_ADDRESS_LENGTH, Reason, Unusable, quote
from monitor.ingest.payloads.json_payload import ABSENT
from monitor.ingest.payloads.opcua import unwrapped
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.vocabulary.angles import LOWEST_SIGNED_DEG
from monitor.ingest.vocabulary.columns import is_towards
from monitor.ingest.vocabulary.names import name_problem, normal_name
from monitor.ingest.vocabulary.numbers import read_value
from monitor.ingest.vocabulary.units import UNITS, own_unit, unit_set


class Values:
    """Reads the value of each input, which is named by its `Input.key`."""

    def __init__(self, source: SourceSettings) -> None:
        units = {
            one.key: UNITS[one.quantity][unit_set(source, one.quantity) or own_unit(one.quantity)]
            for one in INPUTS
        }
        self.factors = {key: unit.factor * source.scale.get(key, 1) for key, unit in units.items()}
        self.codes = frozenset(map(_comparable, source.missing_values))
        self._offsets = {key: unit.offset for key, unit in units.items()}
        self._good = frozenset(map(_comparable, source.good_quality))
        self._signed = source.direction_unit == "signed_degrees"
        self.is_towards = is_towards((source.tags or source.fields).direction or "")

    def measurement(self, key: str, raw: Any) -> float:
        """In the engine's unit, or NaN for no value. Unusable for a code or for anything else."""
        if type(raw) is dict:
            self.check_quality(raw.get("quality", raw.get("q")))
            raw, status = unwrapped(raw)
            self.check_quality(status)
        if raw is None or raw is ABSENT:
            return math.nan
        value = _comparable(raw) if type(raw) in (float, int, str) else None
        if type(value) is str and value not in self.codes and (read := read_value(raw, key, None)):
            value, is_in_own_unit = read
            if is_in_own_unit:
                return self._turned(key, value)
        if value in self.codes:
            raise Unusable(
                Reason.SENTINEL, f"{key} is {quote(raw)}, one of the source's `missing_values`"
            )
        if type(value) is float:
            value = value * self.factors[key] + self._offsets[key]
            is_signed = self._signed and key == "direction" and LOWEST_SIGNED_DEG <= value < 0
            return self._turned(key, value + 360 if is_signed else value)
        advice = "if it marks a missing value, add it to the source's `missing_values`"
        if type(raw) is dict or type(raw) is list:
            advice = "the path in the source's `fields` must lead to the number itself"
        raise Unusable(Reason.WRONG_TYPE, f"{key} is {quote(raw)}, not a number; {advice}")

    def _turned(self, key: str, value: float) -> float:
        """A direction as where the wind comes from. One that is out of range stays so."""
        is_turned = self.is_towards and key == "direction" and 0 <= value <= 360
        return (value + 180) % 360 if is_turned else value

    def optional(self, key: str, raw: Any) -> float:
        """For an input that a sample can do without, so that its fault costs nothing else."""
        try:
            return self.measurement(key, raw)
        except Unusable:
            return math.nan

    def check_quality(self, raw: Any) -> None:
        """A reading without a flag is good."""
        if raw is ABSENT or raw is None:
            return
        if type(raw) in (dict, list) or _comparable(raw) not in self._good:
            raise Unusable(
                Reason.BAD_QUALITY,
                f"quality is {quote(raw)}; if that is good, add it to the source's `good_quality`",
            )


def _comparable(raw: float | str) -> float | str:
    """One form for 192 and "192", for "Good" and "good", and for true and "true"."""
    try:
        return float(raw)
    except ValueError:
        word = str(raw).strip().lower()
        return {"true": 1.0, "false": 0.0}.get(word, word)
    except OverflowError:
        return math.inf


def checked_name(key: str, raw: Any) -> str:
    """The name of a site or a turbine. Some plants number them."""
    name = str(raw) if type(raw) is int else raw
    if type(name) is str and len(name) <= MAX_ADDRESS_LENGTH:
        name = normal_name(name)
    problem = name_problem(name) if type(name) is str else "is not text"
    if problem:
        raise Unusable(Reason.BAD_NAME, f"the {key} name {quote(raw)} {problem}")
    return str(name)


def is_calm(speed_mps: float | None, calm_below_mps: float) -> bool:
    """Whether a sample may do without an angle."""
    return speed_mps is not None and (speed_mps < calm_below_mps or speed_mps == 0)

"""Numbers, quality flags and names, as one source writes them."""

import math
import unicodedata
from typing import Any

from monitor.engine.samples import Signal
from monitor.ingest.payloads.decoded import MAX_ADDRESS_LENGTH, Reason, Unusable, quote
from monitor.ingest.payloads.json_payload import ABSENT
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.vocabulary import units
from monitor.ingest.vocabulary.angles import nacelle_plus_vane_deg
from monitor.ingest.vocabulary.names import name_problem

ANGLES = ("direction", "nacelle", "vane")

_NO_VALUE = frozenset({"", "none", "null", "n/a"})


class Values:
    def __init__(self, source: SourceSettings) -> None:
        self.factors = {
            "speed": units.MPS_PER_UNIT[source.speed_unit],
            "power": units.KW_PER_UNIT[source.power_unit],
        } | dict.fromkeys(ANGLES, units.DEG_PER_UNIT[source.direction_unit])
        self.codes = frozenset(map(_comparable, source.missing_values))
        self._good = frozenset(map(_comparable, source.good_quality))
        self._compass = source.direction_unit == "compass"
        self._signed = source.direction_unit == "signed_degrees"

    def measurement(self, quantity: str, raw: Any) -> float:
        """In m/s, degrees or kW; NaN for no value. Power is optional, so it is never unusable."""
        if raw is None or raw is ABSENT:
            return math.nan
        value = _comparable(raw) if type(raw) in (float, int, str) else None
        coded = value in self.codes
        if type(value) is float and not coded:
            if self._signed and quantity == "direction" and -180 <= value < 0:
                return value + 360
            return value * self.factors[quantity]
        if quantity == "power" or (value in _NO_VALUE and not coded):
            return math.nan
        if coded:
            raise Unusable(
                Reason.SENTINEL, f"{quantity} is {quote(raw)}, one of the source's `missing_values`"
            )
        advice = "if it marks a missing value, add it to the source's `missing_values`"
        if type(raw) is dict or type(raw) is list:
            advice = "the path in the source's `fields` must lead to the number itself"
        elif quantity != "speed" and str(value).upper() in units.COMPASS_DEG:
            if self._compass:
                return units.COMPASS_DEG[str(value).upper()]
            advice = 'set the source\'s `direction_unit` to "compass"'
        raise Unusable(Reason.WRONG_TYPE, f"{quantity} is {quote(raw)}, not a number; {advice}")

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
        # An accent can be written in two ways. Files are read in this form too.
        name = unicodedata.normalize("NFC", name)
    problem = name_problem(name) if type(name) is str else "is not text"
    if problem:
        raise Unusable(Reason.BAD_NAME, f"the {key} name {quote(raw)} {problem}")
    return str(name)


def angle_of(angles: dict[str, float]) -> tuple[float, Signal]:
    """A sample's angle and its kind, from a direction, a nacelle position, a vane angle or both."""
    if len(angles) == 1:
        ((quantity, angle_deg),) = angles.items()
        return angle_deg, Signal[quantity.upper()]
    total_deg = nacelle_plus_vane_deg(angles["nacelle"], angles["vane"])
    if total_deg is None:
        raise Unusable(
            Reason.OUT_OF_RANGE,
            f"nacelle {angles['nacelle']:g}° or vane {angles['vane']:g}° is out of range; "
            "check the source's `direction_unit` and `missing_values`",
        )
    return total_deg, Signal.DIRECTION


def is_calm(speed_mps: float, calm_below_mps: float) -> bool:
    """Whether a sample may do without an angle."""
    return speed_mps < calm_below_mps or speed_mps == 0

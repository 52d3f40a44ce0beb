"""Which of a turbine's angles is its main one, and how that is worked out."""

from collections.abc import Container

from monitor.engine.limits import MAX_NACELLE_DEG
from monitor.engine.samples import Signal

ANGLES = ("direction", "nacelle", "vane")
# The parts of a sum are checked first, because wrapping would make any code a plausible angle.
PART_RANGES_DEG = {"nacelle": (-MAX_NACELLE_DEG, MAX_NACELLE_DEG), "vane": (-180.0, 360.0)}
# Under "signed_degrees", a direction from this up to 0 gains a turn.
LOWEST_SIGNED_DEG = -180.0

_BEST_FIRST = (
    (Signal.DIRECTION, ("direction",)),
    (Signal.DIRECTION, ("nacelle", "vane")),
    (Signal.NACELLE, ("nacelle",)),
    (Signal.VANE, ("vane",)),
)


def main_angle(named: Container[str]) -> tuple[Signal, tuple[str, ...]]:
    """The signal, and the inputs that add up to it, given the keys of those that a source names.

    Values play no part, so a turbine's signal stays the same while one of its sensors is out.

    >>> main_angle({"speed", "vane", "nacelle"})
    (<Signal.DIRECTION: 0>, ('nacelle', 'vane'))
    """
    for signal, parts in _BEST_FIRST:
        if all(part in named for part in parts):
            return signal, parts
    return Signal.NONE, ()


def nacelle_plus_vane_deg(nacelle_deg: float, vane_deg: float) -> float | None:
    """The absolute direction, in [0, 360): NaN if a part is, and None if a part is out of range.

    >>> nacelle_plus_vane_deg(415.0, -60.0), nacelle_plus_vane_deg(0.0, -1e-15)
    (355.0, 0.0)
    """
    lowest_deg, highest_deg = PART_RANGES_DEG["vane"]
    if abs(nacelle_deg) > MAX_NACELLE_DEG or vane_deg < lowest_deg or vane_deg > highest_deg:
        return None
    # The first remainder of a tiny negative angle rounds up to 360.
    return (nacelle_deg + vane_deg) % 360 % 360

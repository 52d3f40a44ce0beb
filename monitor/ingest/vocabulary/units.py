"""The units that plants use, as factors to m/s, degrees and kW."""

import math
from typing import Literal, TypeAlias

from monitor.engine.limits import MAX_NACELLE_DEG

SpeedUnit: TypeAlias = Literal["m/s", "km/h", "mph", "knots"]
# "signed_degrees" is an absolute direction from -180 to 180.
AngleUnit: TypeAlias = Literal["degrees", "signed_degrees", "radians", "compass"]
PowerUnit: TypeAlias = Literal["W", "kW", "MW"]

MPS_PER_UNIT: dict[str, float] = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
DEG_PER_UNIT: dict[str, float] = {
    "degrees": 1.0,
    "radians": 180 / math.pi,
    "compass": 1.0,
    "signed_degrees": 1.0,
}
KW_PER_UNIT: dict[str, float] = {"W": 0.001, "kW": 1.0, "MW": 1000.0}

_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
COMPASS_DEG = {point: 22.5 * index for index, point in enumerate(_POINTS.split())}


def nacelle_plus_vane_deg(nacelle_deg: float, vane_deg: float) -> float | None:
    """The absolute direction, in [0, 360): NaN if a part is, and None if a part is out of range.

    The parts are checked first, because the sum would turn any code into a plausible angle.

    >>> nacelle_plus_vane_deg(415.0, -60.0), nacelle_plus_vane_deg(0.0, -1e-15)
    (355.0, 0.0)
    """
    if abs(nacelle_deg) > MAX_NACELLE_DEG or vane_deg < -180 or vane_deg > 360:
        return None
    # The first remainder of a tiny negative angle rounds up to 360.
    return (nacelle_deg + vane_deg) % 360 % 360

"""Whether a device's aliases still mean what its last birth said.

A sequence gap may hide a birth that numbered the metrics anew, and no message says so. To drop the
aliases at each gap would blind the monitor at each of its restarts. So after a gap, the first value
of each watched metric is compared with its last one.
"""

import enum

from monitor.engine.inputs import INPUTS

_RANGES = {one.key: (one.low, one.high) for one in INPUTS}
# Speeds, temperatures, rotor speeds and pitch angles lie within this of zero.
_SMALL = 45.0
_JUMP_DEG = 20.0


class Fit(enum.Enum):
    GOOD = enum.auto()
    # It may be a turn of the wind. The device is not read until the metric has a value that fits.
    DOUBTFUL = enum.auto()
    IMPOSSIBLE = enum.auto()


def fit(quantity: str, before: float | None, after: float) -> Fit:
    """
    >>> [fit("direction", 200, after).name for after in (290, 8.4, 1500)]
    ['GOOD', 'DOUBTFUL', 'IMPOSSIBLE']
    """
    low, high = _RANGES[quantity]
    if before is None or not low <= before <= high:
        return Fit.GOOD
    if not low <= after <= high:
        return Fit.IMPOSSIBLE
    has_jumped = abs((after - before + 180) % 360 - 180) > _JUMP_DEG
    if quantity in ("direction", "nacelle") and has_jumped and abs(after) < _SMALL:
        return Fit.DOUBTFUL
    return Fit.GOOD

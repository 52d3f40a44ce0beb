"""Every check. They run in this order, so a cause comes before its symptoms."""

from monitor.engine.checks import (
    alignment,
    anemometer,
    averaging,
    clock,
    icing,
    noise,
    offset_cause,
    ratios,
    silent,
    stuck,
    unwatched,
    witnesses,
    yaw_error,
)
from monitor.engine.checks.check import Check, Kind
from monitor.engine.checks.north import check as north

CHECKS: tuple[Check, ...] = (
    silent.CHECK,
    witnesses.CHECK,
    ratios.CHECK,
    icing.CHECK,
    anemometer.CHECK,
    yaw_error.CHECK,
    stuck.CHECK,
    averaging.CHECK,
    clock.CHECK,
    noise.CHECK,
    alignment.CHECK,
    north.CHECK,
    offset_cause.CHECK,
    unwatched.CHECK,
)
KINDS: dict[str, Kind] = {kind.name: kind for check in CHECKS for kind in check.kinds}

"""Every check. They run in this order, so a cause comes before its symptoms."""

from monitor.engine.checks import alignment, noise, silent, stuck
from monitor.engine.checks.check import Check, Kind
from monitor.engine.checks.north import check as north

CHECKS: tuple[Check, ...] = (
    silent.CHECK,
    stuck.CHECK,
    noise.CHECK,
    alignment.CHECK,
    north.CHECK,
)
KINDS: dict[str, Kind] = {kind.name: kind for check in CHECKS for kind in check.kinds}

"""`misalignment`: a vane that steers its rotor out of the wind, with no step to show for it."""

from collections.abc import Iterator

import numpy as np

from monitor.engine import orders
from monitor.engine.checks.pointing_facts import Facts, tenths
from monitor.engine.checks.verdicts import BAD, ENDED, NEWS, Finding, Kind, Seen, Verdicts
from monitor.engine.memory import Memory
from monitor.engine.model.standing import OFF, RIGHT, UNSEEN, UNSURE
from monitor.engine.model.vane import Cause
from monitor.engine.results import Evidence
from monitor.engine.tables import anywhere
from monitor.engine.times import SLOT_US

KEY = "misalignment"


def suspects(seen: Seen) -> bool:
    return anywhere(seen.model.standing["vane_deg"])


def check(seen: Seen, _memory: Memory) -> Iterator[Verdicts]:
    standing, vane = seen.model.standing, seen.model.vane
    tolerance_deg = seen.surroundings.settings.vane_tolerance_deg
    is_seen = (standing["shown"] != UNSEEN) & (standing["shown"] != UNSURE)
    is_settled = (standing["shown"] == OFF) & (vane["step_cause"] != Cause.UNKNOWN)
    is_settled |= standing["shown"] == RIGHT
    is_true = is_settled & (np.abs(vane["error_deg"]) <= tolerance_deg)
    beyond = is_seen & (standing["vane_deg"] != 0) & ~is_true
    codes = np.where(beyond, np.where(standing["is_news"], NEWS, BAD), ENDED * is_true)

    def finding(row: int, index: int) -> Finding:
        facts = Facts(seen, row, index)
        if codes[row, index] == ENDED:
            return Finding(KEY, evidence=facts.measured() | tenths(lost_mwh=facts.vane.lost_mwh))
        evidence = tenths(
            vane_error_deg=facts.standing.vane_deg, uncertainty_deg=facts.vane.uncertainty_deg
        )
        since = facts.vane.lost_since or int(seen.block.moments["slot"][row])
        evidence |= facts.order() | facts.cost()
        return Finding(KEY, since * SLOT_US, evidence, told_by=facts.told_by)

    yield Verdicts(KEY, codes, finding, may_fire=beyond & ~np.isnan(vane["error_deg"]))


def _describe(facts: Evidence, _is_site: bool) -> str:
    within = f" (±{facts['uncertainty_deg']:.0f}°)" if "uncertainty_deg" in facts else ""
    return f"has had its vane {facts['vane_error_deg']:+.0f}°{within} off the angle of most power"


KINDS = (
    Kind(
        KEY,
        noun="the misalignment",
        describe=_describe,
        advise=orders.advice,
        has_changed=orders.has_changed,
        needs_neighbours=True,
    ),
)

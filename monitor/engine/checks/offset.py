"""`offset` and `drift`: a turbine that has left its normal."""

from collections.abc import Iterator

import numpy as np

from monitor.engine import orders
from monitor.engine.checks.pointing_facts import Facts, tenths
from monitor.engine.checks.verdicts import (
    BAD,
    ENDED,
    NEWS,
    SUSPECT,
    UNKNOWN,
    Finding,
    Kind,
    Seen,
    Sign,
    Verdicts,
)
from monitor.engine.memory import Memory
from monitor.engine.model.standing import (
    CLEAN_SLOTS,
    OFF,
    RELEARNED,
    RIGHT,
    VERIFYING,
)
from monitor.engine.model.vane import Cause
from monitor.engine.results import Evidence, Resolution
from monitor.engine.samples import Signal
from monitor.engine.tables import anywhere
from monitor.engine.times import SLOT_US

KEY = "offset"
_CRITICAL_DEG = 30.0
# By what the slot shows, and by how the episode ended.
_CODES = np.array([UNKNOWN, ENDED, SUSPECT, BAD, BAD, BAD], np.int8)
_ENDINGS: tuple[Resolution, ...] = ("recovered", "relearned", "corrected", "withdrawn")
_FOLLOWS = {"cable_twist": "the cable's twist", "yaw_travel": "the yaw travel"}


def suspects(seen: Seen) -> bool:
    standings = seen.model.standing
    return anywhere(standings["displaced"], standings["episodes"] > 1, standings["shown"] == OFF)


def check(seen: Seen, _memory: Memory) -> Iterator[Verdicts | Sign]:
    standings = seen.model.standing
    shown = standings["shown"]
    codes = _CODES[shown]
    if standings["displaced"].any() or standings["episodes"].max() > 1:
        between = (standings["episodes"] > 1) & (standings["clean_slots"] < CLEAN_SLOTS)
        codes[(shown == VERIFYING) & ~standings["is_off"]] = UNKNOWN
        codes[between & (shown == RIGHT)] = BAD
        yield Sign("episodes", between | (standings["is_off"] & (standings["episodes"] > 1)))
        codes[(codes == BAD) & standings["is_news"]] = NEWS
        # Whatever the vane has done since the turbine left its normal, the offset tells it.
        of_encoder = (seen.model.vane["step_cause"] == Cause.ENCODER) & (shown == OFF)
        of_encoder &= seen.model.vane["moved_deg"] == standings["moved_deg"]
        yield Sign(KEY, standings["displaced"] & ~of_encoder)

    def finding(row: int, index: int) -> Finding:
        facts = Facts(seen, row, index)
        if codes[row, index] != ENDED:
            return _finding(facts)
        evidence = facts.measured()
        if facts.standing.ending == RELEARNED:
            # Nothing moved, so its last stage lasted until now.
            evidence.pop("ended_at", None)
        if facts.vane.lost_since >= facts.standing.onset:
            evidence |= tenths(lost_mwh=facts.vane.lost_mwh)
        return Finding(KEY, evidence=evidence, resolution=_ENDINGS[facts.standing.ending])

    yield Verdicts(KEY, codes, finding, may_fire=shown == OFF)


def _finding(facts: Facts) -> Finding:
    standing, pointing = facts.standing, facts.pointing
    offset_deg, rate = facts.offset_deg * standing.is_off, pointing.rate_deg_per_day
    evidence = tenths(offset_deg=offset_deg) | facts.order()
    if rate:
        evidence["rate_deg_per_day"] = round(rate, 3)
    if standing.episodes > 1:
        evidence |= {"episodes": standing.episodes, "present": int(standing.is_off)}
        evidence |= tenths(peak_deg=standing.peak_deg)
    if facts.follows:
        evidence["follows"] = facts.follows
    evidence["cause"] = facts.cause.name.lower()
    if facts.cause == Cause.ENCODER:
        evidence |= {"loss_percent": 0, "lost_mwh": 0}
    elif facts.cause == Cause.VANE:
        evidence |= facts.cost()
    stage = standing.stage if standing.shown == OFF else pointing.since
    stage = stage if standing.is_off else standing.ended
    return Finding(
        "drift" if rate else "offset",
        standing.onset * SLOT_US,
        evidence,
        "critical" if abs(offset_deg) >= _CRITICAL_DEG else "warning",
        stage * SLOT_US,
    )


def _describe(facts: Evidence, _is_site: bool) -> str:
    follows = f" and follows {_FOLLOWS[str(facts['follows'])]}" if "follows" in facts else ""
    if not facts.get("present", 1):
        past = f"{facts['episodes']} episode{'s' * (facts['episodes'] != 1)} of an offset"
        return f"has had {past} that comes and goes{follows}, but has read right"
    if "rate_deg_per_day" in facts:
        what = f"with an offset that drifts {facts['rate_deg_per_day']:+.2f}° a day"
    elif "episodes" in facts:
        what = f"in episode {facts['episodes']} of an offset that comes and goes"
    else:
        what = "with a turned vane" if facts.get("cause") == "vane" else "with an offset"
        follows = follows.replace(" and ", " that ")
    if facts.get("repair") == "verifying":
        return f"reads {facts['offset_deg']:+z.0f}° against its neighbours, and has seemed mended"
    return f"reads {facts['offset_deg']:+.0f}° against its neighbours, {what}{follows}"


KINDS = tuple(
    Kind(
        name,
        noun=f"the {name}",
        describe=_describe,
        advise=orders.advice,
        has_changed=lambda told, found: orders.has_changed(told, found, "offset_deg"),
        can_be_accepted=True,
        signals=(Signal.DIRECTION, Signal.NACELLE),
        needs_neighbours=True,
        is_exclusive=True,
    )
    for name in ("offset", "drift")
)

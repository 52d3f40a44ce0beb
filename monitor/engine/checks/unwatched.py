"""Data arrives and the wind blows, but nothing can be judged. A monitor that is blind says so."""

from collections.abc import Iterator

import numpy as np

from monitor.circular.core.jit import compiled
from monitor.engine.checks import pace
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, SLOT_US

KEY = "unwatched"

_BLIND_SLOTS = 3 * DAY_SLOTS
# Turbines start at different speeds, so only wind this far above calm counts.
_MARGIN_MPS = 0.5
# No real calm lasts two weeks. A speed in the wrong unit does.
_CALM_WEIGHT = 3 / 14
# A short test run of a parked turbine does not end its blindness.
_SEEN_SLOTS = HOUR_SLOTS
# Turbines that are this far on the way when the first gets there share its incident.
_COMPANY_SHARE = 0.5

_STOPPED, _CALM = range(2)
# For each cause: its name, what it looks like and what to check.
_CAUSES = (
    (
        "stopped",
        "its power is 0 or less in good wind",
        "whether it is parked, or its power tag is dead",
    ),
    ("calm", "its wind speed reads calm", "the anemometer, and the unit of its speed"),
)


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if not turbine.samples or turbine.signal == Signal.NONE.value:
        return False
    if turbine.operating:
        turbine.seen_slots += turbine.span_slots
        if turbine.seen_slots >= _SEEN_SLOTS:
            for cause in range(len(turbine.blind_slots)):
                turbine.blind_slots[cause] = 0.0
            turbine.blind_total = 0.0
    elif turbine.iced or site.slot * SLOT_US < turbine.paused_until_us:
        return False
    else:
        _count(site, turbine)
    return pace.is_due(turbine.blind_pace, site.slot, turbine.blind_total >= _BLIND_SLOTS)


@compiled
def _count(site: Record, turbine: Record) -> None:
    windy_mps = site.calm_below_mps + _MARGIN_MPS
    windy = turbine.speed_mps >= windy_mps or turbine.around_mps >= windy_mps + 1
    windy |= turbine.power_kw > max(0.2 * turbine.top_kw, 100.0)
    cause = _CALM if turbine.speed_mps < site.calm_below_mps else _STOPPED
    if not turbine.blind_total:
        turbine.blind_since, turbine.seen_slots = site.slot, 0
    slots = turbine.span_slots * (1.0 if windy else _CALM_WEIGHT)
    turbine.blind_slots[cause] += slots
    turbine.blind_total += slots


def _review(site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    turbines = site.turbines
    watched = turbines["joined"] & (turbines["signal"] != Signal.NONE.value)
    totals = turbines["blind_total"][watched]
    together = len(totals) > 1 and totals.min() >= _COMPANY_SHARE * _BLIND_SLOTS
    if together and totals.max() >= _BLIND_SLOTS:
        since = int(turbines["blind_since"][watched].max())
        yield _finding(site, turbines["blind_slots"][watched].sum(axis=0), since)
        return
    yield site.finding(KEY, Verdict.GOOD, "unwatched")
    # Once the site runs again, its turbines get the hold to follow before they are named singly.
    for turbine in due if site.incident(KEY) is None else ():
        record = turbine.record
        if record["blind_total"] >= _BLIND_SLOTS:
            yield _finding(turbine, record["blind_slots"], int(record["blind_since"]))
        else:
            yield turbine.finding(KEY, Verdict.GOOD, "unwatched")


def _finding(who: SiteView | TurbineView, blind_slots: Table, since: int) -> Finding:
    evidence: Evidence = {"cause": _CAUSES[int(np.argmax(blind_slots))][0]}
    return who.finding(KEY, Verdict.BAD, "unwatched", since * SLOT_US, evidence)


def _follow_up(turbine: TurbineView) -> None:
    told = turbine.incident(KEY) or turbine.site.incident(KEY)
    turbine.record["blind_pace"][pace.TOLD] = told is not None


def _words(finding: Finding) -> tuple[str, str, str]:
    return next(words for words in _CAUSES if words[0] == finding.evidence["cause"])


CHECK = Check(
    name="unwatched",
    kinds=(
        Kind(
            "unwatched",
            noun="the blind spell",
            describe=lambda finding: f"cannot be watched, as {_words(finding)[1]},",
            advice=lambda finding: _words(finding)[2],
            hold_slots=3 * HOUR_SLOTS,
            # The site's incident takes over those of its turbines.
            explains=("unwatched",),
        ),
    ),
    observe=_observe,
    review=_review,
    follow_up=_follow_up,
    fields=(
        # The weighted slots since it was last watched, by cause and in all.
        Field("blind_slots", "f8", shape=len(_CAUSES)),
        Field("blind_total", "f8"),
        Field("blind_since", "i8"),
        Field("seen_slots", "i8"),
        pace.field("blind_pace"),
    ),
)

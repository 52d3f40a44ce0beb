"""A turbine whose times are shifted against its neighbours'.

Each rise and fall of the wind reaches a site's turbines within minutes. When its own stop
matching its peers', and match them well at another lag, three times running, that lag is its shift.
"""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.circular.core.jit import compiled
from monitor.engine.checks import pace
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.checks.clock import lookalike, trace
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, SECOND_US, SLOT_US

KEY = "clock"

# Wind takes up to half an hour from one neighbour to the next. A wrong date is a shift of 24 hours.
_LEAST_SLOTS, _MOST_SLOTS = 4, 25 * HOUR_SLOTS
# Fewer samples need a longer window, which leaves room for shifts of up to 14 hours.
_WINDOW_SLOTS, _SLOW_WINDOW_SLOTS = 16 * HOUR_SLOTS, 27 * HOUR_SLOTS
_CONFIRMATIONS = 2
# Healthy neighbours misfit by about 0.3, and unrelated wind by 0.7. The best of 300 unrelated lags
# reaches 0.45 in one search of a hundred, and is then no longer the best a few hours later.
_LOST_MISFIT, _FOUND_MISFIT, _GAIN = 0.55, 0.47, 0.17
# A turbine that never fits its peers is searched ever more rarely.
_SEARCH_SLOTS, _RAREST_SEARCH_SLOTS = 3 * HOUR_SLOTS, 7 * DAY_SLOTS
_EAGER_SEARCHES = 10

_SYMPTOMS = ("offset", "drift", "speed_bias")
# A new offset waits while the log odds of a clock are above a limit, which rises with its age in
# slots: once a large offset is due to be told, and again once most clocks would have been proved.
_HOLD_ODDS = ((3 * DAY_SLOTS, math.inf), (36 * HOUR_SLOTS, 2.5), (10, -1.0), (-math.inf, -2.5))
# A mast's sensors share a logger, and one that fails often loses its speed too, which looks like
# another hour's wind. So without power, an offset this large is not kept waiting.
_GROSS_DEG = 90.0


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if not (turbine.heard and trace.follow(site, turbine)):
        return False
    recent, lasting = turbine.recent_misfit, turbine.lasting_misfit
    turbine.out_of_time = recent[0] > _LOST_MISFIT * recent[1]
    lost = turbine.out_of_time and lasting[0] > _LOST_MISFIT * lasting[1]
    if lasting[0] < _FOUND_MISFIT * lasting[1]:
        turbine.clock_searches = 0
    wanted = lost or turbine.clock_guess or turbine.mistimed or turbine.clock_pace[pace.TOLD]
    return bool(wanted and turbine.traced_slots >= turbine.clock_search_at)


def _search(record: Record) -> int | None:
    """The lag in slots, which is 0 for a right clock, or None if no lag fits."""
    speeds = trace.rows(record)[: trace.DIRECTION].astype(np.float32)
    changes = speeds[:, HOUR_SLOTS:] - speeds[:, :-HOUR_SLOTS]
    span = max(int(record["span_slots"]), 1)
    slots = _WINDOW_SLOTS if span == 1 else _SLOW_WINDOW_SLOTS
    # Newest first, so that a window's place is its lag.
    own, peers = sliding_window_view(changes, slots, axis=1)[:, ::-1][:, : _MOST_SLOTS + 1]
    least = 2 * slots // (3 * span)
    late, early = trace.misfit(own[0], peers, least), trace.misfit(own, peers[0], least)
    misfits = np.nan_to_num(np.concatenate([early[:0:-1], late]), nan=1.0)
    best = int(np.argmin(misfits))
    lag, unshifted = best + 1 - len(early), float(late[0])
    if misfits[best] > _FOUND_MISFIT:
        return None
    if abs(lag) < _LEAST_SLOTS:
        return 0
    return lag if unshifted >= max(_LOST_MISFIT, misfits[best] + _GAIN) else None


def _review(_site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    for turbine in due:
        record = turbine.record
        lag, guess = _search(record), int(record["clock_guess"])
        again = lag and guess and abs(lag - guess) <= 1
        record["clock_confirmations"] = record["clock_confirmations"] + 1 if again else 0
        if lag and record["clock_confirmations"] >= _CONFIRMATIONS:
            record["clock_shift"], record["clock_since_us"] = lag, _onset_us(record, lag)
        elif lag == 0:
            record["clock_shift"] = 0
        shift, slots = int(record["clock_shift"]), int(record["traced_slots"])
        record["mistimed"] = shift != 0
        record["clock_guess"] = lag if lag and abs(lag - shift) > 1 else 0
        record["clock_searches"] += 1
        longest = _RAREST_SEARCH_SLOTS if lag is None and not shift else 2 * _SEARCH_SLOTS
        eager = record["clock_guess"] or record["clock_searches"] <= _EAGER_SEARCHES
        rare = min(int(record["clock_searches"]) * _SEARCH_SLOTS, longest)
        pause = _SEARCH_SLOTS * min(max(int(record["span_slots"]), 1), 2)
        record["clock_search_at"] = slots + (pause if eager else rare)
        if shift:
            evidence: Evidence = {"shift_s": shift * SLOT_US // SECOND_US}
            onset_us = int(record["clock_since_us"])
            yield turbine.finding(KEY, Verdict.BAD, "clock", onset_us, evidence, slots=slots)
        else:
            yield turbine.finding(KEY, Verdict.GOOD, "clock", slots=slots)


def _onset_us(record: Record, lag: int) -> int:
    """The time from which the shift explains the turbine's speeds better than none."""
    own, peers = trace.rows(record)[: trace.DIRECTION]
    cells = np.arange(max(lag, 0), trace.SLOTS + min(lag, 0))
    gains = np.abs(own[cells] - peers[cells]) - np.abs(own[cells] - peers[cells - lag])
    first = cells[np.argmax(np.nancumsum(gains[::-1])[::-1] - 9 * np.isnan(gains))]
    return (int(record["traced_slot"]) + 1 - trace.SLOTS + int(first)) * SLOT_US


def _amend(turbine: TurbineView, finding: Finding) -> Finding:
    fires = finding.verdict is Verdict.BAD and turbine.incident(finding.key) is None
    if not (fires and finding.kind in _SYMPTOMS):
        return finding
    record = turbine.record
    slots = int(record["traced_slot"]) - round(finding.onset_us / SLOT_US) + 1
    limit = next(odds for age, odds in _HOLD_ODDS if slots >= age)
    if not record["has_power"] and abs(float(finding.evidence.get("offset_deg", 0))) >= _GROSS_DEG:
        limit = math.inf
    held = record["clock_guess"] or lookalike.log_odds(record, slots) > limit
    return dataclasses.replace(finding, verdict=Verdict.SUSPECT) if held else finding


def _follow_up(turbine: TurbineView) -> None:
    turbine.record["clock_pace"][pace.TOLD] = turbine.incident(KEY) is not None


def _describe(finding: Finding) -> str:
    shift_s = int(finding.evidence["shift_s"])
    hours, minutes = divmod(abs(shift_s) // 60, 60)
    size = " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)
    return (
        f"has stamped its samples {size} {'ahead of' if shift_s > 0 else 'behind'} its neighbours"
    )


CHECK = Check(
    name="clock",
    kinds=(
        Kind(
            "clock",
            noun="the shifted clock",
            describe=_describe,
            advice=lambda _finding: "its controller's clock, time zone and summer time setting",
            hold_slots=3 * HOUR_SLOTS,
            has_changed=lambda told, found: told["shift_s"] != found["shift_s"],
            explains=_SYMPTOMS,
            spoils_direction=True,
        ),
    ),
    observe=_observe,
    review=_review,
    amend=_amend,
    follow_up=_follow_up,
    fields=(
        *trace.FIELDS,
        # In slots, and positive if its times are ahead. A guess is not yet confirmed.
        Field("clock_shift", "i8"),
        Field("clock_guess", "i8"),
        Field("clock_confirmations", "i8"),
        Field("mistimed", "?"),
        # Its speed has not followed its peers' in the last hours.
        Field("out_of_time", "?"),
        Field("clock_since_us", "i8"),
        # The searches since it last fitted, and the count of traced slots at which the next is due.
        Field("clock_searches", "i8"),
        Field("clock_search_at", "i8", _WINDOW_SLOTS),
        pace.field("clock_pace"),
    ),
)

"""A SCADA that takes a plain mean of degrees across north.

The mean of 350° and 10° is then 180°. So such a direction never reads north: as the wind passes
through north, it is thrown round the other way. Passages of that sort are the evidence, and any
reading of north speaks against it. Slots that may be spoilt are kept out of every comparison, and
the turbine is watched as usual in other winds.
"""

import dataclasses
import math
from collections.abc import Iterator
from math import nan

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.checks import pace, witnesses
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, SLOT_US

KEY = "averaging"

# No plain mean comes this near to north, while the wind sways by 3° or more.
_NORTH_DEG = 4.0
# Readings up to this far from north are its flanks, where the error begins.
_FLANK_DEG = 35.0
_THROWN_DEG, _STEADY_DEG = 30.0, 15.0
# A throw to this far from north is on its way round through south.
_ROUND_DEG = 105.0
_PASSAGE_SLOTS = 12 * HOUR_SLOTS
# The wrong passages that convict a turbine alone, or together with a peer.
_ALONE_PASSAGES, _SHARED_PASSAGES = 4.0, 2.0
# Restless air goes round too, but it reads north once in about six readings this near to it. So
# the passages count only after this many such readings with none, and raise doubt after a third.
_NEAR_DEG, _NEAR_READINGS = 25.0, 45
# Before any passage, a turbine that is thrown round from north is doubted after this many of them.
_UNPROVEN_READINGS = 6
# Steps in a row that show the wind to have left north.
_STEADY_STEPS = 3
# A sensor that is merely erratic must not hide behind north for longer.
_LONGEST_DOUBT_SLOTS = 3 * HOUR_SLOTS


@compiled
def _prepare(site: Record, turbines: Table, index: int) -> None:
    turbine = turbines[index]
    north_deg = angles.difference(turbine.direction_deg, 0.0)
    if not turbine.operating or math.isnan(north_deg) or turbine.signal == Signal.VANE.value:
        return
    step_deg = angles.distance(north_deg, turbine.north_last_deg)
    by_north = min(abs(north_deg), abs(turbine.north_last_deg)) <= _FLANK_DEG
    thrown, again = step_deg > _THROWN_DEG, False
    turbine.north_last_deg = north_deg
    turbine.steady_steps = turbine.steady_steps + 1 if step_deg < _STEADY_DEG else 0
    _follow_passage(site, turbine, north_deg, thrown)
    if thrown and site.slot - turbine.read_north_slot > DAY_SLOTS:
        again = site.slot - turbine.thrown_slot <= HOUR_SLOTS
        if site.slot - turbine.thrown_slot > DAY_SLOTS:
            turbine.north_throws = 0
        turbine.north_throws += site.slot - turbine.flank_slot <= HOUR_SLOTS
        turbine.thrown_slot = site.slot

    # One SCADA serves the site, so one convicted turbine speaks against all that never read north.
    accused = turbine.wrong_passages >= 1 and 3 * turbine.near_run >= _NEAR_READINGS
    accused |= site.averaging_turbines > 0 and turbine.near_run >= _UNPROVEN_READINGS
    if turbine.averages or accused:
        flank = abs(north_deg) <= _FLANK_DEG
        if flank or (thrown and (by_north or _has_company(site, turbines, index))):
            turbine.north_doubted = True
        elif turbine.steady_steps > _STEADY_STEPS and turbine.north_doubted:
            turbine.north_doubted = _has_company(site, turbines, index)
    elif turbine.thrown_slot == site.slot and site.slot - turbine.flank_slot <= HOUR_SLOTS:
        unproven = again and turbine.near_run >= _UNPROVEN_READINGS and not turbine.noisy
        unproven &= abs(north_deg) > _ROUND_DEG
        turbine.north_doubted |= unproven or _has_company(site, turbines, index)
    elif turbine.steady_steps >= _STEADY_STEPS or abs(north_deg) <= _NORTH_DEG:
        turbine.north_doubted = False
    elif site.slot - turbine.flank_slot > _LONGEST_DOUBT_SLOTS and turbine.north_doubted:
        turbine.north_doubted = _has_company(site, turbines, index)
    turbine.doubted |= turbine.north_doubted


@compiled
def _follow_passage(site: Record, turbine: Record, north_deg: float, thrown: bool) -> None:
    if abs(north_deg) <= _NORTH_DEG:
        turbine.read_north_slot = site.slot
        turbine.wrong_passages /= 2
        turbine.near_run //= 4
        turbine.north_throws = 0
        turbine.flank_side, turbine.thrown_round = 0, False
    elif abs(north_deg) > _FLANK_DEG:
        turbine.thrown_round |= thrown and abs(north_deg) > _ROUND_DEG
    else:
        turbine.near_run += abs(north_deg) <= _NEAR_DEG and not turbine.still_slots
        side = 1 if north_deg > 0 else -1
        if side == -turbine.flank_side and site.slot - turbine.flank_slot <= _PASSAGE_SLOTS:
            if not turbine.thrown_round:
                turbine.wrong_passages *= 0.8
            else:
                if turbine.wrong_passages < 0.5:
                    turbine.averaging_since = turbine.flank_slot
                turbine.wrong_passages = min(turbine.wrong_passages + 1, 4 * _ALONE_PASSAGES)
        turbine.flank_side, turbine.flank_slot, turbine.thrown_round = side, site.slot, False


@compiled
def _has_company(site: Record, turbines: Table, index: int) -> bool:
    """Whether half its peers were thrown within the last hour, as `_observe` has left them."""
    count, thrown = witnesses.peer_count(turbines, index), 0
    for place in range(count):
        other = turbines[witnesses.peer(turbines, index, place)]
        thrown += site.slot - other.was_thrown_slot <= HOUR_SLOTS
    return thrown > 0 and 2 * thrown >= count


@compiled
def _is_suspect(turbine: Record) -> bool:
    return bool(turbine.wrong_passages >= _SHARED_PASSAGES and turbine.near_run >= _NEAR_READINGS)


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if not turbine.operating:
        return False
    # The peers' `_prepare` reads this copy, so that their order has no say.
    turbine.was_thrown_slot = turbine.thrown_slot
    if turbine.wrong_passages < 0.5:
        turbine.averages = False
    elif not turbine.averages and _is_suspect(turbine):
        turbine.averages = turbine.wrong_passages >= _ALONE_PASSAGES
        for place in range(witnesses.peer_count(turbines, index)):
            other = turbines[witnesses.peer(turbines, index, place)]
            turbine.averages |= _is_suspect(other)
    # While others keep the incident open, a sound turbine has nothing to add.
    if site.averaging_turbines > turbine.counted_as_averaging and not turbine.averages:
        return bool(turbine.counted_as_averaging)
    return pace.is_due(turbine.averaging_pace, site.slot, turbine.averages)


def _review(site: SiteView, _due: list[TurbineView]) -> Iterator[Finding]:
    averages = site.turbines["averages"]
    site.turbines["counted_as_averaging"] = averages
    site.record["averaging_turbines"] = count = int(averages.sum())
    if not count:
        yield site.finding(KEY, Verdict.GOOD, "averaging")
        return
    names = sorted(name for name, wrong in zip(site.names, averages, strict=True) if wrong)
    evidence: Evidence = {"sensors": count, "turbines": ", ".join(names)}
    onset_us = int(site.turbines["averaging_since"][averages].min()) * SLOT_US
    yield site.finding(KEY, Verdict.BAD, "averaging", onset_us, evidence)


def _amend(turbine: TurbineView, finding: Finding) -> Finding:
    """Throws by north on two turbines at once are no fault of either's signal."""
    fires = finding.verdict is Verdict.BAD and turbine.incident(finding.key) is None
    if not (fires and finding.kind in ("spikes", "erratic")):
        return finding
    since = int(turbine.site.record["slot"]) - DAY_SLOTS
    own, *others = (
        one["north_throws"] >= 2
        and one["thrown_slot"] > since
        and one["near_run"] >= _UNPROVEN_READINGS
        and one["spike_score"] > 0
        for one in (turbine.record, *turbine.neighbours)
    )
    if own and (any(others) or turbine.record["averages"]):
        return dataclasses.replace(finding, verdict=Verdict.UNKNOWN)
    return finding


def _follow_up(turbine: TurbineView) -> None:
    turbine.record["averaging_pace"][pace.TOLD] = turbine.site.incident(KEY) is not None


CHECK = Check(
    name="averaging",
    kinds=(
        Kind(
            "averaging",
            noun="the averaging across north",
            describe=lambda _finding: "has had wrong directions whenever the wind is near north",
            advice=lambda _finding: (
                "how the SCADA or logger averages directions: it needs a vector mean, "
                "not a plain mean of degrees"
            ),
            hold_slots=DAY_SLOTS,
            has_changed=lambda told, found: int(found["sensors"]) >= 2 * int(told["sensors"]),
        ),
    ),
    prepare=_prepare,
    observe=_observe,
    review=_review,
    amend=_amend,
    follow_up=_follow_up,
    fields=(
        Field("averages", "?"),
        Field("counted_as_averaging", "?"),
        Field("averaging_since", "i8"),
        Field("wrong_passages", "f8"),
        Field("near_run", "i8"),
        Field("read_north_slot", "i8"),
        Field("north_last_deg", "f8", nan),
        Field("north_doubted", "?"),
        Field("steady_steps", "i8"),
        # The flank that it last read, as 1 for east and -1 for west, and what has happened since.
        Field("flank_side", "i8"),
        Field("flank_slot", "i8"),
        Field("thrown_round", "?"),
        Field("thrown_slot", "i8"),
        Field("north_throws", "i4"),
        Field("was_thrown_slot", "i8"),
        pace.field("averaging_pace"),
    ),
    site_fields=(Field("averaging_turbines", "i8"),),
)

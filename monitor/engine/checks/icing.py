"""Ice on vanes and cups.

A sensor shows ice by a vane with no σ, a vane that has stopped together with others, or a cup that
has slowed far below its peers. One sensor's word counts only near freezing. With no temperature it
takes two at once. What outlasts a thaw, or stays frozen while the others move, is a broken sensor:
it is left to `stuck` and `anemometer`, and is no more evidence of ice.

Ice is weather, so it is one incident of the site, which names the turbines that it is on.
"""

import dataclasses
import math
from collections.abc import Iterator
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine import throws
from monitor.engine.checks import anemometer, pace, stuck, witnesses
from monitor.engine.checks.anemometer.halted import DEAD_MPS
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, SLOT_US, rfc3339

KEY = "icing"

# Thermometers stand lower than the vanes, or on a warm nacelle.
_FREEZING_C, _THAW_C = 2.0, 4.0
_AIR_SLOTS = 3 * HOUR_SLOTS
# A free vane sways by more than this in any wind that turns a cup at `_BREEZE_MPS`.
_RIGID_STD_DEG, _BREEZE_MPS = 0.5, 1.5
_RIGID_STEP_DEG, _STILL_DEG = 3.0, 0.25
# A wake takes up to 40% of the speed, and only in one sector.
_SLOWED_SHARE, _FREE_SHARE, _WINDY_MPS = 0.55, 0.8, 4.5
# Close to the ground a cup can read half its usual share of the wind above it for a whole night.
_SLOWED_MAST_SHARE = 0.25
# The signs, and for how many slots with a sample each must last.
_RIGID, _STILL, _SLOWED, _SPARE_SLOWED = range(4)
_SIGN_SLOTS = (3, 6, 6, 6)
# A sensor that has stopped dead for this long while the others move has more than ice on it.
_ALONE_SLOTS = DAY_SLOTS // 2
_NAMED = 4

_SYMPTOMS = (
    "stuck",
    "anemometer",
    "offset",
    "drift",
    "erratic",
    "spikes",
    "speed_bias",
    "yaw_error",
)


@compiled
def _prepare(site: Record, turbines: Table, index: int) -> None:
    turbine = turbines[index]
    if not turbine.heard:
        return
    if not math.isnan(turbine.temperature_c):
        turbine.air_c, turbine.air_slot = turbine.temperature_c, site.slot
    step_deg = angles.distance(turbine.direction_deg, turbine.ice_direction_deg)
    if not math.isnan(turbine.direction_deg):
        # A nacelle, or a vane with coarse steps, rests for hours on any day.
        fine = throws.resolution_deg(turbine) <= throws.FINE_DEG
        rigid = (
            turbine.direction_std_deg < _RIGID_STD_DEG and turbine.signal != Signal.NACELLE.value
        )
        still = fine and step_deg <= _STILL_DEG and not turbine.direction_std_deg >= _RIGID_STD_DEG
        rigid &= not (turbine.ice_slots[_RIGID] and step_deg > _RIGID_STEP_DEG)
        _count(site, turbine, _RIGID, rigid, not rigid)
        _count(site, turbine, _STILL, still and turbine.operating, not still)
        if not still:
            turbine.ice_direction_deg = turbine.direction_deg
    turbine.doubted |= turbine.iced


@compiled
def _count(site: Record, turbine: Record, sign: int, shown: bool, gone: bool) -> None:
    if shown:
        if not turbine.ice_slots[sign]:
            turbine.ice_since[sign] = site.slot
        turbine.ice_slots[sign] += 1
    elif gone:
        turbine.ice_slots[sign], turbine.ice_lonely_slots[sign] = 0, 0
        turbine.ice_signs[sign] = turbine.ice_spent[sign] = False


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if not turbine.heard:
        # A silent turbine must not keep the site's incident open.
        if turbine.iced and site.slot - turbine.heard_slot > DAY_SLOTS:
            turbine.iced = False
        return False
    _follow_cup(site, turbine, 0, turbine.around_mps if turbine.around_count >= 2 else nan)
    if not math.isnan(turbine.cups_mps[1]):
        _follow_cup(site, turbine, 1, turbine.cups_mps[0])
    was_iced, turbine.iced = turbine.iced, False
    for sign in range(len(_SIGN_SLOTS)):
        if turbine.ice_slots[sign]:
            turbine.ice_signs[sign] = _is_ice(site, turbines, index, sign)
            turbine.iced |= turbine.ice_signs[sign]
    turbine.cup_iced = turbine.ice_signs[_SLOWED]
    due = pace.is_due(site.ice_pace, site.slot, False)
    return bool(due or turbine.iced != was_iced)


@compiled
def _follow_cup(site: Record, turbine: Record, cup: int, witness_mps: float) -> None:
    speed_mps = turbine.cups_mps[cup]
    share = _SLOWED_SHARE if turbine.has_power else _SLOWED_MAST_SHARE
    slowed = witness_mps >= (_WINDY_MPS if cup == 0 else 3.0) and speed_mps < share * witness_mps
    # A turbine that runs on with a cup at rest has lost the cup. One in a wake makes less power.
    if turbine.producing and (speed_mps < DEAD_MPS or not turbine.off_curve < -0.25):
        slowed = False
    free = witness_mps >= site.calm_below_mps and speed_mps > _FREE_SHARE * witness_mps
    if not turbine.ice_signs[_SLOWED + cup] and not turbine.ice_spent[_SLOWED + cup]:
        free = not slowed
    _count(site, turbine, _SLOWED + cup, slowed and not turbine.mistimed, free)


@compiled
def _is_ice(site: Record, turbines: Table, index: int, sign: int) -> bool:
    turbine = turbines[index]
    air_c, others, iced_others = nan, 0, 0
    wind_mps = 0.0
    for place in range(-1, witnesses.peer_count(turbines, index)):
        other = turbine if place < 0 else turbines[witnesses.peer(turbines, index, place)]
        if math.isnan(air_c) and site.slot - other.air_slot <= _AIR_SLOTS:
            air_c = other.air_c
        for cup in range(2):
            wind_mps = other.cups_mps[cup] if other.cups_mps[cup] > wind_mps else wind_mps
        if place >= 0 and other.heard and not other.ice_spent[sign]:
            others += 1
            iced_others += 2 * other.ice_slots[sign] >= _SIGN_SLOTS[sign]

    at_rest = sign < _SLOWED or turbine.cups_mps[sign - _SLOWED] < DEAD_MPS
    if at_rest and others and not iced_others and wind_mps >= site.calm_below_mps:
        turbine.ice_lonely_slots[sign] += turbine.span_slots
    unsure = math.isnan(air_c) and site.slot - turbine.ice_since[sign] > 4 * DAY_SLOTS
    if air_c > _THAW_C or turbine.ice_lonely_slots[sign] > _ALONE_SLOTS or unsure:
        turbine.ice_spent[sign] = True
    if turbine.ice_spent[sign] or turbine.ice_slots[sign] < _SIGN_SLOTS[sign]:
        return False
    if turbine.ice_signs[sign]:
        return True
    # A link that repeats itself or sends zeros can look like ice, at 0 °C too.
    zeros = turbine.cups_mps[0] == 0 and turbine.direction_deg == 0
    if wind_mps < _BREEZE_MPS or zeros or (turbine.frozen_slots and not turbine.weather_changed):
        return False
    if math.isnan(air_c):
        # Values that stop dead together, with nothing to say that it is cold, may be a logger's.
        return bool(iced_others and (sign == _RIGID or not at_rest))
    # One still vane among moving ones is stuck, and a turbine that is switched off reads no wind.
    weak = sign == _STILL or (sign == _SLOWED and at_rest and turbine.has_power)
    return bool(air_c < _FREEZING_C and (iced_others or not others or not weak))


def _review(site: SiteView, _due: list[TurbineView]) -> Iterator[Finding]:
    turbines, slot = site.turbines, int(site.record["slot"])
    lone = site.turbine(0)
    who = lone if lone.incident(KEY) or (len(turbines) == 1 and not site.incident(KEY)) else site
    iced = np.flatnonzero(turbines["iced"]).tolist()
    air_c = turbines["air_c"][turbines["air_slot"] >= slot - _AIR_SLOTS]
    if not iced:
        finding = who.finding(KEY, Verdict.GOOD, "icing", slots=slot)
        thawed = len(air_c) and air_c.min() > (_FREEZING_C + _THAW_C) / 2
        yield dataclasses.replace(finding, resolution="recovered") if thawed else finding
        return
    for index in iced:
        _end_symptoms(site.turbine(index))
    # All that have been iced under this incident, so that the list only grows.
    told = who.incident(KEY)
    names = set(str(told.evidence["turbines"]).split(", ") if told else ())
    names |= {site.names[index] for index in iced}
    evidence: Evidence = {"sensors": len(names), "turbines": ", ".join(sorted(names))}
    if len(air_c):
        evidence["temperature_c"] = round(float(air_c.min()), 1)
    onset_us = min(_onset_us(turbines[index]) for index in iced)
    yield who.finding(KEY, Verdict.BAD, "icing", onset_us, evidence, slots=slot)


def _onset_us(record: Record) -> int:
    return int(record["ice_since"][record["ice_signs"] > 0].min()) * SLOT_US


def _end_symptoms(turbine: TurbineView) -> None:
    since = rfc3339(_onset_us(turbine.record) - HOUR_SLOTS * SLOT_US)
    for key in (stuck.KEY, *anemometer.KEYS):
        if (alert := turbine.incident(key)) and alert.started_at >= since:
            turbine.resolve(key, "explained")


def _amend(turbine: TurbineView, finding: Finding) -> Finding:
    """Ice explains the faults of the turbines that it is on, and a slow cup on any other."""
    if finding.verdict is not Verdict.BAD or finding.kind not in _SYMPTOMS:
        return finding
    slow = float(finding.evidence.get("factor", 1)) < 1 and turbine.site.incident(KEY)
    hidden = turbine.record["iced"] or slow
    return dataclasses.replace(finding, verdict=Verdict.UNKNOWN) if hidden else finding


def _follow_up(turbine: TurbineView) -> None:
    if turbine.index == 0:
        site = turbine.site
        site.record["ice_pace"][pace.TOLD] = bool(turbine.incident(KEY) or site.incident(KEY))


def _describe(finding: Finding) -> str:
    found = finding.evidence
    cold = f" at {found['temperature_c']:.0f} °C" if "temperature_c" in found else ""
    whose = f"the wind sensors of {found['turbines']}" if finding.turbine is None else "its sensors"
    if int(found["sensors"]) > _NAMED:
        whose = f"the wind sensors of {found['sensors']} turbines"
    return f"has had ice on {whose}{cold}"


CHECK = Check(
    name="icing",
    kinds=(
        Kind(
            "icing",
            noun="the ice",
            describe=_describe,
            advice=lambda _finding: "the sensors' heating and its fuse, and beware of falling ice",
            # Ice comes and goes through a cold spell. A thaw ends the incident at once.
            hold_slots=2 * DAY_SLOTS,
            has_changed=lambda told, found: told["sensors"] != found["sensors"],
            spoils_direction=True,
        ),
    ),
    prepare=_prepare,
    observe=_observe,
    review=_review,
    amend=_amend,
    follow_up=_follow_up,
    fields=(
        Field("iced", "?"),
        Field("cup_iced", "?"),
        # For each sign: for how long and since when it has shown, for how long with no company,
        # whether it is taken for ice, and whether it has turned out to be something else.
        Field("ice_slots", "i8", shape=4),
        Field("ice_since", "i8", shape=4),
        Field("ice_lonely_slots", "i8", shape=4),
        Field("ice_signs", "u1", shape=4),
        Field("ice_spent", "u1", shape=4),
        Field("ice_direction_deg", "f8", nan),
        Field("air_c", "f8", nan),
        Field("air_slot", "i8"),
    ),
    site_fields=(pace.field("ice_pace"),),
)

"""Where a turbine's level stands against its *normal*, the level at which it is healthy.

    at normal   a change that is large and has lasted   an episode of an offset begins
    off         another change                          a new stage
    off         back at the normal, with a true vane    the episode ends
    any         a change that mends an earlier error    once verified, the level is the normal
    any         the normal was the wrong one            the level is the normal; see relearning.py

An episode that follows another within two months is the same fault, which comes and goes.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, Neighbours
from monitor.engine.features.stage import Features
from monitor.engine.features.wind import Wind
from monitor.engine.memory import Memory
from monitor.engine.model import levels, parameters
from monitor.engine.model.levels import FIRST_SIGMA_DEG, DirectionTrack
from monitor.engine.model.north.knowledge import North
from monitor.engine.model.parameters import Proof
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.vane import Cause, Vane
from monitor.engine.slots.block import Block, Moment
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Grid, Record, Rows
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# What a slot shows: nothing; the normal; neither for sure; an offset; a repair that is not yet
# verified; or the normal level with a vane that is still turned.
UNSEEN, RIGHT, UNSURE, OFF, VERIFYING, STILL_TURNED = range(6)
# How the last episode ended.
RETURNED, RELEARNED, CORRECTED, WITHDRAWN = range(4)

# A repair is never exact. What is left within this is no fault.
REPAIRED_DEG = 4.0
# Turbines whose north was set with care read within this of each other.
NORTHED_DEG = 15.0
# A normal is little more than a first sight for this long. It then follows the level's wander.
YOUNG_SLOTS = 10 * DAY_SLOTS
RECURRENCE_SLOTS = 60 * DAY_SLOTS
# A fault that comes and goes is over once the turbine has read right for this long.
CLEAN_SLOTS = 16 * DAY_SLOTS
# A turbine that has had this many episodes is restless.
RESTLESS_EPISODES = 2
_LEAST_HOLD_SLOTS = 3 * HOUR_SLOTS
# A repair is measured for this long. Its part must be proved, but after the second time it need
# only be far the likelier, and after the third the repair is believed anyway.
_MEASURED_SLOTS, _CHECK_SLOTS, _LONGEST_CHECK_SLOTS = DAY_SLOTS // 2, 6 * DAY_SLOTS, 14 * DAY_SLOTS


class Standing(Record):
    """A turbine's state, and what each slot shows of it."""

    shown: int
    # What it shows, the level or its cause is not as in the last slot that showed anything.
    is_news: bool
    last_shown: int
    normal_deg: float = nan
    # The normal when it had settled. The frame hangs on these.
    anchor_deg: float = nan
    # The vane's error at the normal, if that is beyond the tolerance, and `Vane.moved_deg` there.
    vane_deg: float
    moved_deg: float
    # The level at which it would read as it was asked to, or NaN.
    asked_deg: float = nan
    # The level at which both its north setting and its vane would be right, as far as is asked.
    aligned_deg: float = nan
    # The compared slots that it has spent at its normal, and since the last episode.
    normal_slots: int
    clean_slots: int
    # The start of the level that was last seen, and whether that is a step away from the normal.
    since: int
    displaced: bool
    # The evidence of an offset at this level, and at those since it was last near its normal.
    evidence: float
    earlier_evidence: float
    # Its sensor has just been replaced.
    is_new: bool
    # How much further from what was asked it may be, once it has been taken for a repair.
    slack_deg: float
    # An episode is under way. The rest is of that one, or of the last.
    is_off: bool
    onset: int
    peak_deg: float
    # Its present stage: the start of the last level that stood well apart, and that level.
    stage: int
    stage_deg: float
    ended: int
    ending: int
    # Those of the present fault, and all that there have been.
    episodes: int
    all_episodes: int


class _Limits(Record):
    least_deg: float
    north_deg: float
    vane_deg: float


def follow(
    memory: Memory,
    surroundings: Surroundings,
    block: Block,
    features: Features,
    pointing: Grid[Pointing],
    vanes: Grid[Vane],
    north: North,
) -> Grid[Standing]:
    """Also fills in the pointing's `offset_deg`."""
    shown, settings, limits = (
        Standing.table(*pointing.shape),
        surroundings.settings,
        _Limits.table(1),
    )
    limits[0] = settings.min_offset_deg, settings.north_tolerance_deg, settings.vane_tolerance_deg
    true_deg = np.where(north.own["is_framed"], -north.own["error_deg"], nan)
    given = (
        features.neighbours,
        features.wind,
        pointing,
        vanes,
        true_deg,
        north.own["is_marked"].copy(),
    )
    _follow(
        block.moments,
        *given,
        limits[0],
        parameters.of(surroundings, Proof),
        memory.turbines(Standing),
        shown,
    )
    return shown


def accept(memory: Memory, index: int) -> None:
    """The operator's word makes the present level the normal, beyond doubt."""
    standing, pointing = memory.turbines(Standing)[index], memory.turbines(Pointing)[index]
    if standing.displaced or standing.episodes:
        moved_deg = memory.turbines(Vane)[index].moved_deg
        adopt(standing, pointing.level_deg, pointing.since, moved_deg, RELEARNED)
        standing.normal_slots = max(standing.normal_slots, RECURRENCE_SLOTS)


def replace(memory: Memory, index: int) -> None:
    """A new sensor has no fault yet. Its level is measured afresh, against the old normal."""
    standing, slot = (
        memory.turbines(Standing)[index],
        int(memory.turbines(DirectionTrack)["slot"].max()),
    )
    if not math.isnan(standing.normal_deg):
        levels.set_level(memory, index, slot + 1, standing.normal_deg, FIRST_SIGMA_DEG)
        adopt(standing, standing.normal_deg, slot, 0.0, RETURNED)
        standing.is_new, standing.peak_deg = True, 0.0
        memory.turbines(Pointing)[index].offset_deg = 0.0


@compiled
def _follow(
    moments: Rows[Moment],
    neighbours: Rows[Neighbours],
    winds: Grid[Wind],
    pointings: Grid[Pointing],
    vanes: Grid[Vane],
    true_deg: Array,
    marked: Array,
    limits: _Limits,
    proof: Proof,
    standings: Rows[Standing],
    shown: Grid[Standing],
) -> None:
    for row in range(len(winds)):
        for index in range(len(standings)):
            standing, pointing, vane = standings[index], pointings[row, index], vanes[row, index]
            standing.shown, standing.is_news = UNSEEN, False
            span = winds[row, index].span_slots
            if pointing.warm_up < 1:
                standing.normal_deg, standing.since = pointing.level_deg, pointing.since
                standing.normal_slots = pointing.level_slots
            elif not math.isnan(pointing.observed_deg):
                _take_change(standing, pointing)
                # A step that seemed too small may prove larger as it is measured.
                standing.displaced |= (
                    pointing.level_slots * span < proof.longest_doubt_days * DAY_SLOTS
                    and angles.distance(pointing.level_deg, standing.normal_deg) > limits.least_deg
                )
                _take_vane(standing, vane, true_deg[index], limits)
                standing.clean_slots += span * (not standing.is_off)
                if not standing.displaced:
                    _rest(standing, pointing, span)
                elif _may_be_the_others(
                    standing, standings, pointings, row, index, neighbours[index], span
                ):
                    standing.shown = UNSURE
                # If a sensor is known to be right, it is the frame that has turned.
                elif marked[index] or _joins_the_others(
                    standing, pointings, row, index, neighbours[index]
                ):
                    adopt(standing, pointing.level_deg, pointing.since, vane.moved_deg, RELEARNED)
                elif not _verify(
                    standing, pointing, vane, moments[row].slot, span, true_deg[index], limits
                ):
                    _judge(standing, pointing, vane, span, limits, proof)
                now_shown = (
                    (pointing.since + standing.stage) * 8 + standing.shown
                ) * 4 + vane.step_cause
                standing.is_news, standing.last_shown = now_shown != standing.last_shown, now_shown
            if standing.displaced:
                pointing.offset_deg = angles.difference(pointing.level_deg, standing.normal_deg)
            shown[row, index] = standing


@compiled
def _take_change(standing: Standing, pointing: Pointing) -> None:
    if pointing.since == standing.since:
        return
    if pointing.rate_deg_per_day:
        # Until the drift was sure, the normal followed it, or it was taken for a step.
        standing.onset = min(standing.onset, pointing.since)
        if not standing.displaced:
            standing.normal_deg = pointing.left_deg
    is_still_away = standing.displaced and standing.evidence > 0
    standing.earlier_evidence = (standing.earlier_evidence + standing.evidence) * is_still_away
    standing.since, standing.displaced = pointing.since, True


@compiled
def _take_vane(standing: Standing, vane: Vane, true_deg: float, limits: _Limits) -> None:
    if not standing.displaced:
        standing.moved_deg = vane.moved_deg
    # It stands while the error is unknown, or a step may have changed it.
    error_deg = vane.error_deg - (vane.moved_deg - standing.moved_deg)
    if not (math.isnan(error_deg) or (standing.displaced and vane.may_have_moved_deg > 1)):
        size_deg = abs(error_deg) - (0.0 if standing.vane_deg else vane.uncertainty_deg / 2)
        standing.vane_deg = error_deg if size_deg > limits.vane_deg else 0.0
    standing.asked_deg = true_deg + standing.vane_deg
    standing.aligned_deg = true_deg
    if not angles.distance(standing.asked_deg, standing.normal_deg) > limits.north_deg:
        standing.asked_deg = standing.normal_deg - standing.vane_deg if standing.vane_deg else nan
        standing.aligned_deg = standing.normal_deg - standing.vane_deg


@compiled
def _rest(standing: Standing, pointing: Pointing, span: int) -> None:
    standing.normal_slots += span
    wander_deg = angles.difference(pointing.level_deg, standing.normal_deg)
    standing.normal_deg += wander_deg * span / min(standing.normal_slots, YOUNG_SLOTS)
    standing.shown = RIGHT


@compiled
def _may_be_the_others(
    standing: Standing,
    standings: Rows[Standing],
    pointings: Grid[Pointing],
    row: int,
    index: int,
    neighbours: Neighbours,
    span: int,
) -> bool:
    """Whether a new step may be its neighbours' corrections. A review decides; see frame.py."""
    pointing, complied = pointings[row, index], 0
    if standing.is_off or not math.isnan(standing.asked_deg):
        return False
    turn_deg = angles.difference(standing.normal_deg, pointing.level_deg)
    for place in range(neighbours.count):
        other = neighbours.indices[place]
        asked_deg = standings[other].asked_deg - pointings[row, other].level_deg
        complied += angles.distance(asked_deg, turn_deg) < angles.distance(asked_deg, 0.0) / 2
    return 2 * complied > neighbours.count and pointing.level_slots * span < 2 * DAY_SLOTS


@compiled
def _joins_the_others(
    standing: Standing, pointings: Grid[Pointing], row: int, index: int, neighbours: Neighbours
) -> bool:
    """Whether a young normal stood apart from neighbours that agree, and the level joins them."""
    level_deg, before, after = pointings[row, index].level_deg, 0, 0
    if standing.normal_slots >= YOUNG_SLOTS or neighbours.count < LEAST_NEIGHBOURS:
        return False
    for place in range(neighbours.count):
        other_deg = pointings[row, neighbours.indices[place]].level_deg
        before += angles.distance(other_deg, standing.normal_deg) <= 2 * NORTHED_DEG
        after += angles.distance(other_deg, level_deg) <= NORTHED_DEG
    return 2 * before < neighbours.count < 2 * after


@compiled
def _verify(
    standing: Standing,
    pointing: Pointing,
    vane: Vane,
    slot: int,
    span: int,
    true_deg: float,
    limits: _Limits,
) -> bool:
    """Whether the change is a repair of an error that the normal had, for all that is known."""
    offset_deg = angles.difference(pointing.level_deg, standing.normal_deg)
    moved_deg, cause = vane.moved_deg - standing.moved_deg, vane.step_cause
    if abs(offset_deg) < REPAIRED_DEG or pointing.rate_deg_per_day:
        return False
    # What was wrong with the encoder, and with the vane, and what the change would leave of it.
    north_deg = angles.difference(standing.normal_deg, true_deg) - standing.vane_deg
    left_deg = min(
        angles.distance(north_deg, -offset_deg),
        angles.distance(north_deg + standing.vane_deg, -offset_deg),
    )
    was_asked = standing.is_new or (standing.is_off and pointing.since > standing.onset)
    mends_north = was_asked or abs(north_deg) > limits.north_deg
    most_deg = min(limits.north_deg, abs(north_deg) / 2 + REPAIRED_DEG / 2)
    mends_north &= left_deg < most_deg + standing.slack_deg
    mends_vane = abs(standing.vane_deg + offset_deg) < abs(standing.vane_deg) / 2
    if cause != Cause.UNKNOWN.value:
        mends_north &= abs(standing.vane_deg + moved_deg) < abs(standing.vane_deg) + limits.vane_deg
        mends_vane &= cause == Cause.VANE.value
    standing.slack_deg = REPAIRED_DEG / 2 * mends_north
    if not (mends_north or mends_vane):
        return False
    slots = pointing.level_slots * span
    is_overdue = slot - pointing.since >= _CHECK_SLOTS and not mends_vane
    is_cleared = is_overdue and vane.may_have_moved_deg < abs(offset_deg) / 3
    is_checked = cause != Cause.UNKNOWN.value or is_cleared or not vane.can_tell
    standing.shown = VERIFYING
    if slots >= (_MEASURED_SLOTS if is_checked else _LONGEST_CHECK_SLOTS):
        adopt(standing, pointing.level_deg, pointing.since, vane.moved_deg, CORRECTED)
        vane_deg = 0.0 if mends_vane else standing.vane_deg + moved_deg
        standing.vane_deg = vane_deg if abs(vane_deg) > limits.vane_deg else 0.0
        standing.normal_slots = max(standing.normal_slots, RECURRENCE_SLOTS)
    return True


@compiled
def _judge(
    standing: Standing, pointing: Pointing, vane: Vane, span: int, limits: _Limits, proof: Proof
) -> None:
    size_deg = angles.distance(pointing.level_deg, standing.normal_deg)
    near_deg = limits.least_deg
    is_long = pointing.level_slots * span > proof.longest_doubt_days * DAY_SLOTS
    if is_long and not standing.evidence:
        near_deg = near_deg if pointing.rate_deg_per_day else math.inf
    if standing.is_off:
        # A small offset must shrink well under what fired it, or it would come and go.
        near_deg = min(REPAIRED_DEG, max(standing.peak_deg / 2, 0.8 * limits.least_deg))
    if standing.all_episodes >= RESTLESS_EPISODES and standing.clean_slots < RECURRENCE_SLOTS:
        # An encoder that slips to and fro does not come back exactly.
        near_deg = max(near_deg, min(standing.peak_deg / 2, proof.inexact_deg))

    standing.shown, standing.evidence = UNSURE, 0.0
    if size_deg >= near_deg:
        is_old = pointing.level_slots * span >= proof.weather_hours * HOUR_SLOTS
        sigma_deg = 0.0 if is_old else pointing.sigma_deg
        margin_deg = max(proof.sigmas * sigma_deg, proof.slow_sigmas * pointing.slow_wander_deg)
        least_deg = math.hypot(limits.least_deg, margin_deg)
        if size_deg > max(least_deg, proof.quick_sigmas * pointing.wander_deg):
            standing.evidence = pointing.exposure * size_deg**2
        has_lasted = standing.earlier_evidence + standing.evidence >= proof.exposure
        # A new stage can wait until its size is known.
        is_ripe = pointing.level_slots * span >= _LEAST_HOLD_SLOTS
        is_ripe &= standing.evidence >= proof.exposure
        is_ripe |= pointing.since == standing.onset
        # A stuck signal begins no episode, and nor does a slot that is nearer to the normal.
        shows_it = angles.distance(pointing.observed_deg, standing.normal_deg) > size_deg / 2
        may_begin = pointing.has_moved and shows_it and not pointing.unsettled
        if standing.evidence and has_lasted and (is_ripe if standing.is_off else may_begin):
            _go_off(standing, pointing, size_deg)
        elif is_long and not standing.evidence and size_deg < REPAIRED_DEG:
            adopt(standing, pointing.level_deg, pointing.since, vane.moved_deg, RELEARNED)
    elif standing.is_off and abs(vane.moved_deg - standing.moved_deg) > limits.vane_deg:
        standing.shown = STILL_TURNED
    elif pointing.level_slots * span >= _LEAST_HOLD_SLOTS and not pointing.rate_deg_per_day:
        # It takes as long to be sure that an offset has gone as to find one of its size.
        has_gone = pointing.exposure * (standing.peak_deg - size_deg) ** 2 >= proof.exposure
        if standing.is_off and has_gone:
            standing.ended, standing.clean_slots = pointing.since, pointing.level_slots * span
            standing.ending = RETURNED if pointing.since > standing.onset else RELEARNED
            standing.is_off = False
        if not standing.is_off:
            standing.displaced, standing.is_new, standing.shown = False, False, RIGHT


@compiled
def _go_off(standing: Standing, pointing: Pointing, size_deg: float) -> None:
    if not standing.is_off:
        if standing.clean_slots > RECURRENCE_SLOTS:
            standing.episodes = 0
        elif standing.clean_slots >= CLEAN_SLOTS:
            standing.episodes = min(standing.episodes, 1)
        standing.episodes += 1
        standing.all_episodes += 1
        standing.is_off, standing.onset, standing.peak_deg = True, pointing.since, 0.0
        standing.stage = pointing.since
    moved_deg = angles.distance(pointing.level_deg, standing.stage_deg)
    if pointing.since <= standing.stage or moved_deg >= REPAIRED_DEG:
        standing.stage, standing.stage_deg = pointing.since, pointing.level_deg
    standing.peak_deg, standing.shown = max(standing.peak_deg, size_deg), OFF
    standing.is_new = False


@compiled
def adopt(standing: Standing, level_deg: float, since: int, moved_deg: float, ending: int) -> None:
    """Take this level, which began then, as the normal."""
    standing.anchor_deg += angles.difference(level_deg, standing.normal_deg)
    standing.normal_deg, standing.moved_deg, standing.shown = level_deg, moved_deg, RIGHT
    standing.displaced = standing.is_off = standing.is_new = False
    standing.since, standing.ended, standing.ending, standing.episodes = since, since, ending, 0

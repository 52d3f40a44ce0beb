"""When a level that has left the normal is an offset, and when that has ended.

An episode that follows another within two months is the same fault, which comes and goes.
"""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.model.parameters import Proof
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.standing import (
    CLEAN_SLOTS,
    OFF,
    RECURRENCE_SLOTS,
    RELEARNED,
    REPAIRED_DEG,
    RESTLESS_EPISODES,
    RETURNED,
    RIGHT,
    STILL_TURNED,
    UNSURE,
    YOUNG_SLOTS,
    Limits,
    Standing,
    adopt,
)
from monitor.engine.model.vane import Vane
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

_LEAST_HOLD_SLOTS = 3 * HOUR_SLOTS
# With this many times the evidence that it needs, a new stage is told after an hour.
_PLAIN = 10
# A new level of an open offset that is too small to be proved is told once it has lasted this long.
_LASTING_SLOTS = 12 * HOUR_SLOTS


@compiled
def take_change(standing: Standing, pointing: Pointing, limits: Limits, proof: Proof) -> None:
    if pointing.since == standing.since:
        # A step that seemed too small may prove larger as it is measured.
        standing.displaced |= (
            pointing.level_slots < proof.longest_doubt_days * DAY_SLOTS
            and angles.distance(pointing.level_deg, standing.normal_deg) > limits.least_deg
        )
        return
    if pointing.rate_deg_per_day:
        # Until the drift was sure, the normal followed it, or it was taken for a step.
        standing.onset = min(standing.onset, pointing.since)
        # A way back from an episode can look like a drift too, but it did not start at the normal.
        if not standing.displaced and pointing.left_since >= standing.ended:
            standing.normal_deg = pointing.left_deg
    is_still_away = standing.displaced and standing.evidence > 0
    standing.earlier_evidence = (standing.earlier_evidence + standing.evidence) * is_still_away
    standing.since, standing.displaced = pointing.since, True


@compiled
def rest(standing: Standing, pointing: Pointing, span: int, proof: Proof) -> None:
    standing.normal_slots += span
    standing.weather_deg = _weather_deg(standing, pointing, proof)
    wander_deg = angles.difference(pointing.level_deg, standing.normal_deg)
    standing.normal_deg += wander_deg * span / min(standing.normal_slots, YOUNG_SLOTS)
    strayed_deg = angles.distance(standing.normal_deg, standing.anchor_deg)
    if strayed_deg > standing.strayed_deg:
        standing.strayed_deg = strayed_deg
    standing.shown = RIGHT


@compiled
def judge(standing: Standing, pointing: Pointing, vane: Vane, limits: Limits, proof: Proof) -> None:
    size_deg = angles.distance(pointing.level_deg, standing.normal_deg)
    slots = pointing.level_slots
    is_long = slots > proof.longest_doubt_days * DAY_SLOTS
    if is_long or not standing.weather_deg:
        standing.weather_deg = _weather_deg(standing, pointing, proof)
    sigma_deg = pointing.sigma_deg * (slots < proof.weather_hours * HOUR_SLOTS)
    margin_deg = max(proof.sigmas * sigma_deg, standing.weather_deg)
    is_beyond = size_deg > math.hypot(limits.least_deg, margin_deg)

    near_deg = limits.least_deg
    if standing.is_off:
        # A small offset must shrink well under what fired it, or it would come and go.
        near_deg = min(REPAIRED_DEG, max(standing.peak_deg / 2, 0.8 * limits.least_deg))
    elif is_long and not (is_beyond or pointing.rate_deg_per_day):
        near_deg = math.inf
    if standing.all_episodes >= RESTLESS_EPISODES and standing.clean_slots < RECURRENCE_SLOTS:
        # An encoder that slips to and fro does not come back exactly.
        near_deg = max(near_deg, min(standing.peak_deg / 2, proof.inexact_deg))

    standing.shown, standing.evidence = UNSURE, 0.0
    if size_deg >= near_deg:
        standing.evidence = pointing.exposure * size_deg**2 * is_beyond
        if _is_off(standing, pointing, size_deg, slots, proof):
            _go_off(standing, pointing, size_deg)
        elif is_long and not standing.evidence and size_deg < REPAIRED_DEG:
            adopt(standing, pointing.level_deg, pointing.since, vane.moved_deg, RELEARNED)
    elif standing.is_off and abs(vane.moved_deg - standing.moved_deg) > limits.vane_deg:
        standing.shown = STILL_TURNED
    elif slots >= _LEAST_HOLD_SLOTS and not pointing.rate_deg_per_day:
        # It takes as long to be sure that an offset has gone as to find one of its size.
        has_gone = pointing.exposure * (standing.peak_deg - size_deg) ** 2 >= proof.exposure
        if standing.is_off and has_gone:
            _end(standing, pointing.since, slots)
        if not standing.is_off:
            standing.displaced, standing.is_new, standing.shown = False, False, RIGHT


@compiled
def _weather_deg(standing: Standing, pointing: Pointing, proof: Proof) -> float:
    """By the terrain that it has yet to learn, and its wander over hours, days and seasons.

    The last may be a fault, so it is bounded.
    """
    return max(
        proof.sigmas * pointing.unseen_deg,
        proof.quick_sigmas * pointing.wander_deg,
        proof.slow_sigmas * pointing.slow_wander_deg,
        min(standing.strayed_deg, REPAIRED_DEG),
    )


@compiled
def _is_off(
    standing: Standing, pointing: Pointing, size_deg: float, slots: int, proof: Proof
) -> bool:
    has_lasted = standing.earlier_evidence + standing.evidence >= proof.exposure
    has_lasted &= standing.evidence > 0
    if not standing.is_off:
        # A stuck signal begins no episode, and nor does a slot that is nearer to the normal.
        shows_it = angles.distance(pointing.observed_deg, standing.normal_deg) > size_deg / 2
        return has_lasted and shows_it and pointing.has_moved and not pointing.unsettled
    # A new stage can wait until its size is known. A step across the normal is larger than that.
    step_deg = angles.distance(pointing.level_deg, pointing.left_deg) * (standing.evidence > 0)
    is_proved = max(standing.evidence, pointing.exposure * step_deg**2) >= proof.exposure
    is_measured = slots >= _LEAST_HOLD_SLOTS and is_proved
    is_measured |= slots >= HOUR_SLOTS and standing.evidence >= _PLAIN * proof.exposure
    is_measured |= slots >= _LASTING_SLOTS and size_deg > REPAIRED_DEG + pointing.sigma_deg
    return is_measured or (has_lasted and pointing.since == standing.onset)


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
def _end(standing: Standing, since: int, slots: int) -> None:
    """The level, which has lasted so many slots since then, is the normal again."""
    standing.is_off, standing.ending = False, RETURNED
    standing.ended, standing.clean_slots = since, slots
    if since == standing.onset and standing.peak_deg > 2 * REPAIRED_DEG:
        # It has slid back with no step, and by too much to have been measured wrongly.
        standing.ended, standing.clean_slots = since + slots, 0
    elif since <= standing.onset:
        standing.ending, standing.episodes = RELEARNED, standing.episodes - 1

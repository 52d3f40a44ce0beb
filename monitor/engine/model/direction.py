"""Each turbine's direction level: how much higher it reads than the wind that its neighbours see.

In each slot, every turbine votes with its reading less its level and its terrain. Its reading less
its neighbours' consensus is then one more value for its tracker. The noise in that value is the
turbine's own measured noise. It grows in light wind, in wind from a new sector, and while the
neighbours disagree among themselves, as they do under a front, a breeze or a night's veer.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, Neighbours
from monitor.engine.features.stage import Features
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import Wind
from monitor.engine.memory import Memory
from monitor.engine.model import consensus, levels, parameters, scales, terrain, tracker, unrest
from monitor.engine.model.consensus import Vote
from monitor.engine.model.levels import (
    FIRST_NOISE_DEG,
    FIRST_SIGMA_DEG,
    Compass,
    DirectionScales,
    DirectionTrack,
    LightWindScales,
)
from monitor.engine.model.parameters import Weather
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.scales import QUICK, SLOW, WHITE, Scales
from monitor.engine.model.terrain import Terrain
from monitor.engine.model.tracker import BIAS, LEVEL, RATE, Habits, Reading, Track
from monitor.engine.model.unrest import Unrest
from monitor.engine.samples import Signal
from monitor.engine.slots.block import Block, Moment, Slot
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Grid, Rows
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

WARM_UP_SLOTS = 3 * DAY_SLOTS // 2
# A bias in light wind is whole below the first speed, and gone above the second.
LIGHT_MPS, STRONG_MPS = 5.0, 7.0
# After this long without a reference, a turbine is scored as a lone sensor.
_LONELY_SLOTS = 6 * HOUR_SLOTS
# A small step takes about this long to be found, so the terrain of all that time may have made it.
_RECENT_SLOTS = 12 * HOUR_SLOTS
# So that data with no noise at all divides nothing by zero.
_LEAST_VARIANCE = 0.01
# What is further off than this is a spike or a step, and no noise.
_GROSS_DEG = 45.0
# From these odds on, a step is only a few slots from being sure.
_LIKELY_ODDS = 1e-3


def follow(
    memory: Memory, surroundings: Surroundings, block: Block, features: Features
) -> Grid[Pointing]:
    pointing, votes = Pointing.table(*block.slots.shape), Vote.table(len(memory.names))
    compasses, tracks = memory.turbines(Compass), memory.turbines(DirectionTrack)
    scales, light_scales = memory.turbines(DirectionScales), memory.turbines(LightWindScales)
    given = block.moments, block.slots, features.neighbours, features.wind, features.trust
    state = compasses, tracks, scales, light_scales, memory.turbines(Unrest)
    tuning = parameters.of(surroundings, Habits), parameters.of(surroundings, Weather)
    scratch = Reading.table(1)[0], votes, np.empty(consensus.SECTORS)
    tables, row = (*given, *state, memory.turbines(Terrain), *tuning, *scratch, pointing), 0
    while row < len(pointing):
        starts = tracks["starts"][:, 0].copy()
        row, has_news = _follow(row, *tables)
        if has_news:
            _take_news(memory, starts, features.trust["direction_spoiled_since"][row - 1])
    return pointing


def _take_news(memory: Memory, starts: Array, spoiled: Array) -> None:
    """`starts` are those of the levels before the last slot."""
    compasses, new_starts = (
        memory.turbines(Compass),
        memory.turbines(DirectionTrack)["starts"][:, 0],
    )
    for index in np.flatnonzero(starts != new_starts).tolist():
        levels.note_change(memory, index)
    for index in np.flatnonzero(spoiled != compasses["spoiled_since"]).tolist():
        compasses["spoiled_since"][index] = spoiled[index]
        if spoiled[index]:
            levels.undo_since(memory, index, int(spoiled[index]))


@compiled
def _follow(
    first_row: int,
    moments: Rows[Moment],
    slots: Grid[Slot],
    neighbours: Rows[Neighbours],
    winds: Grid[Wind],
    trusts: Grid[Trust],
    compasses: Rows[Compass],
    tracks: Rows[Track],
    strong_noises: Rows[Scales],
    light_noises: Rows[Scales],
    unrests: Rows[Unrest],
    terrains: Rows[Terrain],
    habits: Habits,
    weather: Weather,
    reading: Reading,
    votes: Rows[Vote],
    counts: Array,
    pointings: Grid[Pointing],
) -> tuple[int, bool]:
    """Returns the next row. It stops early, with True, for a new level or a newly known fault."""
    for row in range(first_row, len(moments)):
        slot, has_news, has_frame = moments[row].slot, False, False
        reading.slot = slot
        for index in range(len(votes)):
            compass, trust, vote = compasses[index], trusts[row, index], votes[index]
            has_news |= trust.direction_spoiled_since != compass.spoiled_since
            has_frame |= compass.placed
            vote.wind_deg, vote.is_witness = nan, not slots[row, index].paused
            if compass.placed and not math.isnan(trust.direction_deg):
                _vote(vote, slot, trust.direction_deg, winds[row, index], compass, tracks[index])
                vote.wind_deg -= terrain.at(terrains[index], vote.wind_deg)[0]
                vote.variance += (
                    strong_noises[index].variances[WHITE] + strong_noises[index].variances[QUICK]
                )
        consensus.doubt_strays(votes, counts)

        for index in range(len(votes)):
            compass, track, pointing = compasses[index], tracks[index], pointings[row, index]
            trust, wind, land = trusts[row, index], winds[row, index], terrains[index]
            strong, light = strong_noises[index], light_noises[index]
            if not math.isnan(votes[index].wind_deg):
                wind_deg, discord_deg, pointing.votes = consensus.find(
                    votes, index, neighbours[index]
                )
                compass.lonely_slots += wind.span_slots
                if not math.isnan(wind_deg):
                    compass.wind_deg, compass.wind_slot = wind_deg, slot
                if pointing.votes >= LEAST_NEIGHBOURS:
                    unseen_deg = _compare(pointing, compass, track, land, trust, wind, wind_deg)
                    unrest.follow(unrests[index], pointing.observed_deg, wind.span_slots)
                    _weigh(
                        reading,
                        weather,
                        strong,
                        light,
                        unrests[index],
                        wind,
                        trust,
                        discord_deg,
                        unseen_deg,
                    )
                    if pointing.votes == LEAST_NEIGHBOURS < neighbours[index].count:
                        reading.weight *= weather.pair_share
                    compass.slow_deg, compass.swing_deg = reading.slow, unrests[index].swing_deg
                    reading.value, pointing.weight = pointing.observed_deg, reading.weight
                    compass.change_odds = tracker.follow(track, reading, habits)
                    has_news |= compass.change_odds >= 1.0
                    miss_deg = _follow_doubt(
                        compass, track, reading, wind.span_slots, habits, weather
                    )
                    if votes[index].is_witness:
                        compass.compared_slots += wind.span_slots
                        band = light if reading.lightness > 0.5 else strong
                        for scale in range(SLOW if abs(miss_deg) < _GROSS_DEG else 0):
                            scales.follow_one(band, scale, miss_deg, wind.span_slots)
                        level_deg = track.means[LEVEL, 0] - compass.stepped_deg
                        scales.follow_one(strong, SLOW, level_deg + miss_deg, wind.span_slots)
                        _sum_hour(compass, land, slot, miss_deg, wind.span_slots)
            elif slots[row, index].signal < Signal.VANE.value and not compass.placed:
                # The first wind that the site sees is 0 in its frame, so north is nothing special.
                level_deg = trust.direction_deg - (consensus.mean_deg(votes) if has_frame else 0.0)
                if not math.isnan(level_deg):
                    tracker.restart(track, slot, level_deg, FIRST_SIGMA_DEG, FIRST_NOISE_DEG)
                    compass.placed = has_news = True
            _show(pointing, compass, track, strong, light, wind, neighbours[index])
        if has_news:
            return row + 1, True
    return len(moments), False


@compiled
def _lightness(speed_mps: float) -> float:
    return min(max((STRONG_MPS - speed_mps) / (STRONG_MPS - LIGHT_MPS), 0.0), 1.0)


@compiled
def _vote(
    vote: Vote, slot: int, read_deg: float, wind: Wind, compass: Compass, track: Track
) -> None:
    days = (slot - track.slot) / DAY_SLOTS
    vote.wind_deg = read_deg - track.means[LEVEL, 0] - days * track.means[RATE, 0]
    vote.wind_deg -= _lightness(wind.speed_mps) * track.means[BIAS, 0]
    vote.variance = compass.doubt_deg**2 + tracker.sigma(track) ** 2 + _LEAST_VARIANCE
    # Coarse vanes are a whole step apart by turns, and their mean is what is right.
    vote.variance += wind.resolution_deg**2 / 2
    if track.values[0] * wind.span_slots < DAY_SLOTS:
        # A level that has just stepped may as soon step back.
        vote.variance += (angles.distance(track.means[LEVEL, 0], track.left_levels[0]) / 3) ** 2
    vote.last_wind_deg = compass.wind_deg if slot - compass.wind_slot <= HOUR_SLOTS else nan


@compiled
def _compare(
    pointing: Pointing,
    compass: Compass,
    track: Track,
    land: Terrain,
    trust: Trust,
    wind: Wind,
    wind_deg: float,
) -> float:
    """Returns the σ of the terrain in this wind."""
    compass.lonely_slots, compass.span_slots = 0, wind.span_slots
    compass.terrain_deg, unseen_deg = terrain.at(land, wind_deg)
    compass.unseen_deg += (unseen_deg - compass.unseen_deg) * wind.span_slots / _RECENT_SLOTS
    level_deg, observed_deg = (
        track.means[LEVEL, 0],
        trust.direction_deg - wind_deg - compass.terrain_deg - compass.skew_deg,
    )
    pointing.has_moved, compass.read_deg = (
        trust.direction_deg != compass.read_deg,
        trust.direction_deg,
    )
    pointing.reference_deg = wind_deg
    pointing.observed_deg = level_deg + angles.difference(observed_deg, level_deg)
    return unseen_deg


@compiled
def _weigh(
    reading: Reading,
    weather: Weather,
    strong: Scales,
    light: Scales,
    lately: Unrest,
    wind: Wind,
    trust: Trust,
    discord_deg: float,
    unseen_deg: float,
) -> None:
    share = reading.lightness = _lightness(wind.speed_mps)
    white = share * light.variances[WHITE] + (1 - share) * strong.variances[WHITE]
    quick = share * light.variances[QUICK] + (1 - share) * strong.variances[QUICK]
    white = (
        weather.white_share**2 * max(white, weather.jitter_share * lately.jitter) + _LEAST_VARIANCE
    )
    white += wind.resolution_deg**2 / 4
    if not math.isnan(trust.scatter_deg):
        white = max(white, (weather.scatter_share * trust.scatter_deg) ** 2)
    # In steady wind, a coarse vane's rounding lasts.
    quick = weather.quick_share**2 * quick + wind.resolution_deg**2 / 12
    quick = max(quick, (weather.swing_share * lately.swing_deg) ** 2)
    quick += (weather.discord_share * discord_deg) ** 2
    reading.white, reading.quick = math.sqrt(white), math.sqrt(quick + unseen_deg**2)
    slow = max(strong.variances[SLOW], (lately.swing_deg / 2) ** 2)
    reading.slow = math.sqrt(
        weather.slow_share**2 * slow + (weather.unseen_share * unseen_deg) ** 2
    )
    reading.hours = wind.span_slots / HOUR_SLOTS
    # Unseen terrain does not average out over hours. An offset must exceed it instead.
    hourly = quick + white * reading.hours
    reading.weight = reading.hours / hourly
    if not wind.producing:
        reading.weight *= weather.idle_share * (1 - share * (1 - weather.idle_light_share))


@compiled
def _follow_doubt(
    compass: Compass, track: Track, reading: Reading, span: int, habits: Habits, weather: Weather
) -> float:
    """Returns what the level does not explain of this slot."""
    if compass.change_odds >= 1.0:
        compass.doubt_deg = compass.hour_gap_deg = compass.hour_slots = 0
        step_deg = track.means[LEVEL, 0] - compass.level_deg
        compass.stepped_deg += step_deg * (abs(step_deg) > weather.wander_step_deg)
    compass.level_deg = track.means[LEVEL, 0]
    level_deg = track.means[LEVEL, 0] + reading.lightness * track.means[BIAS, 0]
    miss_deg = angles.difference(reading.value, level_deg)
    compass.doubt_deg += (miss_deg - compass.doubt_deg) * min(span / habits.quick_memory, 1.0)
    return miss_deg


@compiled
def _sum_hour(compass: Compass, land: Terrain, slot: int, miss_deg: float, span: int) -> None:
    if not compass.hour_slots:
        compass.hour_start = slot
    compass.hour_slots += span
    compass.hour_gap_deg += (miss_deg + compass.terrain_deg) * span
    if compass.hour_slots >= HOUR_SLOTS:
        gap_deg = compass.hour_gap_deg / compass.hour_slots
        terrain.add_hour(land, compass.hour_start, compass.wind_deg, gap_deg)
        compass.hour_gap_deg = compass.hour_slots = 0


@compiled
def _show(
    pointing: Pointing,
    compass: Compass,
    track: Track,
    strong: Scales,
    light: Scales,
    wind: Wind,
    neighbours: Neighbours,
) -> None:
    pointing.alone = neighbours.count < LEAST_NEIGHBOURS or compass.lonely_slots >= _LONELY_SLOTS
    pointing.compared_slots = compass.compared_slots
    pointing.warm_up = min(compass.compared_slots / WARM_UP_SLOTS, 1.0)
    if not compass.compared_slots:
        return
    pointing.level_deg, pointing.sigma_deg = track.means[LEVEL, 0], tracker.sigma(track)
    pointing.since, pointing.level_slots = track.starts[0], track.values[0] * compass.span_slots
    pointing.left_deg, pointing.left_since = track.left_levels[0], track.left_starts[0]
    pointing.exposure, pointing.unseen_deg = track.weights[0], compass.unseen_deg
    pointing.rate_deg_per_day, pointing.terrain_deg = track.means[RATE, 0], compass.terrain_deg
    pointing.wander_deg = math.sqrt(
        max(strong.variances[QUICK], light.variances[QUICK], compass.swing_deg**2)
    )
    pointing.slow_wander_deg = compass.slow_deg
    if wind.operating:
        pointing.bias_deg = _lightness(wind.speed_mps) * track.means[BIAS, 0]
    pointing.unsettled = track.new_step_odds > _LIKELY_ODDS

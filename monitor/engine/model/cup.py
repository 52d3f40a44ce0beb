"""Each cup's *factor*: what it reads over the true speed, against its own healthy past.

`cup_witnesses.py` compares the cups in each slot, and `cup_change.py` says whose each change is.
There are two tracks. One follows the main cup against its power curve, or against its peers where
there is no power, and the other follows it against a spare cup.
"""

import math
from math import nan

import numpy as np

from monitor.circular.core.jit import Floats, compiled
from monitor.engine.features.neighbours import MOST_NEIGHBOURS, Neighbours
from monitor.engine.features.rests import CUP, SPARE
from monitor.engine.features.stage import Features
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import Wind
from monitor.engine.memory import Memory, Notes
from monitor.engine.model import cup_change, cup_usual, cup_witnesses, parameters, scales, tracker
from monitor.engine.model.cup_change import Change, CupHabits, CupSteps
from monitor.engine.model.cup_usual import CURVE, PEERS, READING_SLOTS, TWIN, CupUsual
from monitor.engine.model.cup_witnesses import LEAST_LEEWAY, CupWitness
from monitor.engine.model.history import KEPT_PIECES, Piece
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.scales import QUICK, SLOW, Scales
from monitor.engine.model.tracker import LEVEL, RATE, Reading, Track
from monitor.engine.slots.block import Block, Moment, Slot
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Grid, Record, Rows, anywhere, array
from monitor.engine.times import DAY_SLOTS

# What a slot shows of a cup: nothing new, its error, perhaps its repair, and two ends of an error.
UNSEEN, OFF, UNSURE, RETURNED, RELEARNED = range(5)

# A witness's noise is first taken for this, in percent, and for half of it over days.
_FIRST_NOISE = 2.0


class Cup(Record):
    """A turbine's cups, and what a slot shows of them. Arrays are for the main and the spare."""

    # Exactly 1 while a cup is healthy, and NaN until it has been compared for some days.
    factors: Array = array(2, "f4", nan)
    # The factors as they were last measured, however near to 1.
    measured: Array = array(2, "f4", nan)
    # The slot at which a factor other than 1 began.
    since: Array = array(2, "i4")
    shown: Array = array(2, "i1")
    # Of the main cup's log factor: its σ, its drift, and the start of its present piece.
    sigma: float = nan
    rate_per_day: float
    piece_start: int
    # With RELEARNED, by how much the normal has moved.
    moved: float
    # The last slot of the last reading.
    slot: int


class CupHistory(Notes):
    """Natural logarithms of the main cup's factor, oldest first. Before the first it is 0."""

    pieces: tuple[Piece, ...] = ()


class CupTrack(Track):
    pass


class TwinTrack(Track):
    pass


class CupChange(Change):
    pass


class TwinChange(Change):
    pass


class TwinScales(Scales):
    pass


class CurveScales(Scales):
    pass


class PeerScales(Scales):
    pass


# A new cup is held to the last healthy level.
KEPT = (Cup, CupHistory, CupUsual, TwinScales, CurveScales, PeerScales)


def follow(
    memory: Memory,
    surroundings: Surroundings,
    block: Block,
    features: Features,
    pointing: Grid[Pointing],
) -> Grid[Cup]:
    grid, tracks = Cup.table(*block.slots.shape), memory.turbines(CupTrack)
    # Few sites have spare cups, and a track is large.
    has_spare = TwinTrack in memory.turbine_tables or anywhere(
        features.trust["spare_speed_mps"] > 0
    )
    has_news = _follow(
        *block,
        features.neighbours,
        features.wind,
        features.trust,
        pointing,
        memory.turbines(CupWitness),
        memory.turbines(CupUsual),
        (tracks, memory.turbines(TwinTrack) if has_spare else tracks),
        (memory.turbines(CupChange), memory.turbines(TwinChange)),
        (memory.turbines(TwinScales), memory.turbines(CurveScales), memory.turbines(PeerScales)),
        memory.turbines(Cup),
        parameters.of(surroundings, CupSteps),
        parameters.of(surroundings, CupHabits),
        Reading.table(1)[0],
        np.empty(MOST_NEIGHBOURS + 1),
        np.empty(MOST_NEIGHBOURS + 1),
        grid,
    )
    if has_news:
        for row, index in np.argwhere(grid["shown"][..., CUP]).tolist():
            history = memory.notes(CupHistory, memory.names[index])
            _note(history, grid[row, index])
            if not surroundings.is_history:
                history.pieces = history.pieces[-KEPT_PIECES:]
    return grid


def _note(history: CupHistory, cup: Cup) -> None:
    start, rate = int(cup.piece_start), float(cup.rate_per_day)
    pieces = [one for one in history.pieces if one.start < start]
    if cup.shown[CUP] == RELEARNED:
        pieces = pieces if pieces and not pieces[0].start else [Piece(0, 0.0, 0.0), *pieces]
        moved = float(cup.moved)
        pieces = [
            Piece(one.start, one.level - moved, one.sigma, one.rate_per_day) for one in pieces
        ]
    level = math.log(cup.factors[CUP]) - rate * int(cup.slot - start) / DAY_SLOTS
    history.pieces = (*pieces, Piece(start, level, float(cup.sigma), rate))


def accept(memory: Memory, index: int) -> None:
    """A new calibration or transfer function is a factor that was meant."""
    own, cup = memory.turbines(CupWitness)[index], memory.turbines(Cup)[index]
    if cup.since.any():
        cup_usual.end_batch(memory.turbines(CupUsual)[index], False, own.error, own.twin_error)
        for kind in (CupWitness, CupChange, TwinChange):
            memory.turbines(kind)[index] = kind.table(1)[0]
        _start_healthy(memory, index, int(cup.piece_start))


def replace(memory: Memory, index: int) -> None:
    """Call it after `memory.forget(index, but=KEPT)`."""
    cup_usual.end_batch(memory.turbines(CupUsual)[index], False, 0.0, 0.0)
    _start_healthy(memory, index, int(memory.turbines(Cup)[index].slot) + 1)


def _start_healthy(memory: Memory, index: int, start: int) -> None:
    cup = memory.turbines(Cup)[index]
    was_off = cup.since > 0
    cup.factors[was_off] = cup.measured[was_off] = 1.0
    cup.since[:] = cup.shown[:] = cup.rate_per_day = 0
    if was_off[CUP]:
        cup.piece_start = start
        _note(memory.notes(CupHistory, memory.names[index]), cup)


@compiled
def _follow(
    moments: Rows[Moment],
    slots: Grid[Slot],
    neighbours: Rows[Neighbours],
    winds: Grid[Wind],
    trusts: Grid[Trust],
    pointings: Grid[Pointing],
    every: Rows[CupWitness],
    usuals: Rows[CupUsual],
    tracks: tuple[Rows[Track], Rows[Track]],
    changes: tuple[Rows[Change], Rows[Change]],
    noises: tuple[Rows[Scales], Rows[Scales], Rows[Scales]],
    cups: Rows[Cup],
    steps: CupSteps,
    habits: CupHabits,
    reading: Reading,
    ordered: Floats,
    ordered_too: Floats,
    grid: Grid[Cup],
) -> bool:
    """True if any slot shows anything of a main cup."""
    has_news = False
    for row in range(len(moments)):
        for index in range(len(cups)):
            given = slots[row, index], winds[row, index], trusts[row, index], pointings[row, index]
            cup_witnesses.testify(every[index], usuals[index], *given)
        for index in range(len(cups)):
            own, near, span = every[index], neighbours[index], winds[row, index].span_slots
            if not math.isnan(own.speed):
                cup_witnesses.hear_peers(
                    every, own, usuals[index], near, span, ordered, ordered_too
                )
            if own.has_compared:
                own.began = own.began if own.filled_slots else moments[row].slot
                own.filled_slots, own.has_compared = own.filled_slots + span, False

        for index in range(len(cups)):
            own, usual, cup = every[index], usuals[index], cups[index]
            cup.shown[CUP] = cup.shown[SPARE] = UNSEEN
            if own.filled_slots < READING_SLOTS:
                grid[row, index] = cup
                continue
            outer = cup_witnesses.close_reading(own, usual)
            cup.slot, reading.slot = moments[row].slot, own.began
            for witness in range(len(noises)):
                if not noises[witness][index].counts[0]:
                    scales.start(noises[witness][index], _FIRST_NOISE)
                    noises[witness][index].variances[SLOW] /= 4
            for leader, referee in ((outer, PEERS), (TWIN, outer)):
                which = SPARE if leader == TWIN else CUP
                change, track = changes[which][index], tracks[which][index]
                reading.value, noise = own.values[leader], noises[leader][index]
                if math.isnan(reading.value):
                    continue
                if change.leader != leader:
                    cup_change.begin(change, leader, change.error, change.spare_error)
                    level = change.error - change.spare_error
                    tracker.restart(track, own.began, level, steps.repair_sigma, 0.0)
                    # A repair is a likely step.
                    track.known[1] = 0.0
                cup_change.weigh(reading, change, noise, habits)
                odds = tracker.follow(track, reading, steps)
                seen = nan if referee == leader else own.values[referee]
                doubt = noises[referee][index]
                cup_change.judge(change, track, odds, reading, noise, seen, doubt, habits)
                if not own.may_be_iced:
                    scales.follow(noise, reading.value - track.means[LEVEL, 0], READING_SLOTS)
            main, twin = changes[0][index], changes[1][index]
            # An error that awaits its referee is not that referee's noise.
            is_noise = not (main.unsettled or own.may_be_iced or math.isnan(own.values[PEERS]))
            if outer != PEERS and is_noise:
                scales.follow(noises[PEERS][index], own.values[PEERS] - own.error, READING_SLOTS)
            own.leeway = max(LEAST_LEEWAY, 2 * math.sqrt(noises[CURVE][index].variances[QUICK]))

            was_off = cup.since[CUP] > 0, cup.since[SPARE] > 0
            # A change within the warm-up may as well be the end of a fault.
            is_early = _began_early(main, tracks[0][index], usual)
            is_early |= _began_early(twin, tracks[1][index], usual)
            if is_early and not (was_off[0] or was_off[1]):
                cup_usual.forget(usual)
                cup_change.begin(main, -1, 0.0, 0.0)
                cup_change.begin(twin, -1, 0.0, 0.0)
            if usual.readings > cup_usual.WARM_UP_READINGS:
                _conclude(cup, own, main, twin, tracks[0][index], tracks[1][index])
            if own.error and cup_usual.joins_peers(
                usuals, index, neighbours[index], own.error, habits.lone_error
            ):
                cup_usual.end_batch(usual, False, own.error, own.twin_error)
                _relearn(cup, own, main, twin)
            # A batch in which an error began or ended has been misread.
            is_misread = was_off != (cup.since[CUP] > 0, cup.since[SPARE] > 0)
            if is_misread or cup_usual.is_due(usual, main.unsettled or twin.unsettled):
                cup_usual.end_batch(usual, not is_misread, 0.0, 0.0)
            has_news |= cup.shown[CUP] != UNSEEN
            grid[row, index] = cup
    return has_news


@compiled
def _began_early(change: Change, track: Track, usual: CupUsual) -> bool:
    is_early = usual.readings - track.values[0] < cup_usual.WARM_UP_READINGS
    return bool(is_early and (change.error != 0 or change.spare_error != 0))


@compiled
def _conclude(
    cup: Cup, own: CupWitness, main: Change, twin: Change, main_track: Track, twin_track: Track
) -> None:
    # Two cups side by side size an error best.
    change, track = (twin, twin_track) if twin.error or main.leader < 0 else (main, main_track)
    if change.leader < 0:
        return
    _show(cup, CUP, change.error, track.means[LEVEL, 0], own.values[change.leader], track.starts[0])
    cup.sigma, cup.rate_per_day = tracker.sigma(track) / 100, 0.0
    if change.error != own.error:
        cup.piece_start = track.starts[0]
        cup.rate_per_day = track.means[RATE, 0] / 100 if change.error else 0.0
    own.error, own.twin_error = change.error, twin.error - twin.spare_error
    if twin.leader >= 0:
        level, value = twin.error - twin_track.means[LEVEL, 0], twin.error - own.values[TWIN]
        _show(cup, SPARE, twin.spare_error, level, value, twin_track.starts[0])


@compiled
def _show(cup: Cup, which: int, error: float, level: float, value: float, start: int) -> None:
    if error:
        # A reading that is nearer to health than to the error may be the first of a repair.
        is_unsure = cup.since[which] and not abs(value - error) < abs(value)
        cup.shown[which], cup.since[which] = UNSURE if is_unsure else OFF, cup.since[which] or start
    elif cup.since[which]:
        cup.shown[which], cup.since[which] = RETURNED, 0
    cup.factors[which], cup.measured[which] = math.exp(error / 100), math.exp(level / 100)


@compiled
def _relearn(cup: Cup, own: CupWitness, main: Change, twin: Change) -> None:
    cup.moved, cup.rate_per_day = own.error / 100, 0.0
    cup.shown[CUP], cup.since[CUP], cup.factors[CUP], cup.measured[CUP] = RELEARNED, 0, 1.0, 1.0
    own.error = own.twin_error = 0.0
    cup_change.begin(main, -1, 0.0, 0.0)
    cup_change.begin(twin, -1, 0.0, 0.0)

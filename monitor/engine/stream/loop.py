"""The compiled loop, and the engine's one way in: admit a sample, score what is due, judge a slot.

It returns to Python for whatever is rare. The deep calls are all made from `run` itself, because
numba compiles a function again into each of its callers.
"""

import math

from monitor.circular.core.jit import Floats, State, compiled
from monitor.engine.judge.walk import judge_slot
from monitor.engine.limits import FUTURE_TOLERANCE_US
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.results import Judgement
from monitor.engine.samples import Refusal, Table
from monitor.engine.state.fields import Record
from monitor.engine.stream import admission, arrivals, ordering, scoring
from monitor.engine.stream import slots as table
from monitor.engine.stream.records import MAX_HELD_SAMPLES
from monitor.engine.times import NEVER_US, SLOT_US

# In place of a turbine's index.
UNKNOWN, NO_ROOM = -1, -2
# Why the loop has returned.
DONE, REVIEW, NEW_TURBINE, FAR_OFF, TABLE_FULL, SCORES_FULL, FIRST_EXTRA = range(7)
# What it does: follow the rows, or only walk a judge up to a slot, with or without late scores.
FOLLOW, WALK_AGAIN, WALK_BEHIND = range(3)


@compiled
def run(
    streams: Table,
    clocks: Table,
    every: Table,
    cells: Table,
    slots: Table,
    extras: Table,
    sites: Table,
    turbines: Table,
    cutoffs: tuple[Floats, Floats],
    mode: int,
    position: int,
    rows: Table,
    indices: State,
    now_us: int,
    latest_us: int,
    refusals: State,
    scores: Table,
) -> tuple[int, int, int, int]:
    """Returns why it stopped, the next position, and the counts of accepted samples and scores.

    `position` is a row when following, and otherwise the slot before which the walk ends.
    """
    stream, site = streams[0], sites[0]
    # The turbine whose samples may have fallen due, if no other's can have.
    arrived = UNKNOWN
    # A sample that cannot wait its turn, as its turbine and its cell in the ring.
    urgent = urgent_at = UNKNOWN
    # The turbines that may still have samples to score from the slot that was just judged.
    unscored = len(turbines)
    scan = 0
    while True:
        index, at, count = urgent, urgent_at, 1
        urgent = UNKNOWN
        if index < 0 and unscored < len(turbines):
            index, at, count = unscored, UNKNOWN, _take_unscored(site, turbines, slots, unscored)
            unscored += 1
            if not count:
                continue
        elif index < 0 and site.wants_review:
            return _report(stream, REVIEW, position)
        elif index < 0 and 2 * stream.scored >= len(scores):
            return _report(stream, SCORES_FULL, position)
        elif index < 0 and mode == FOLLOW:
            index, scan = _next_due(stream, site, clocks, arrived, scan)
            if index >= 0:
                series = every[index]
                at = arrivals.cell(series, series.ring_count - clocks[index].held)
                arrivals.set_held(stream, clocks[index], series, clocks[index].held - 1)

        if index >= 0:
            score, series = scores[stream.scored], every[index]
            jump_deg = _start(stream, site, turbines, clocks, every, index, at, score)
            if score.judgement == Judgement.JUDGED.value:
                scoring.detect(stream, series, turbines[index], cutoffs, score, jump_deg)
            if at >= 0 and _may_be_scored_later(stream, turbines[index], score):
                slots[index, ordering.slot_of(score.time_us) % len(cells)].unscored += 1
            _finish(stream, series, score, at, count, len(scores))
            continue

        limit = position if mode != FOLLOW else _judgeable_slots(stream, site, clocks)
        if _find_slot(site, cells, limit):
            table.load(stream, clocks, every, cells, slots, extras, site, turbines, site.next_slot)
            judge_slot(site, turbines)
            site.next_slot += 1
            unscored = len(turbines) if mode == WALK_BEHIND else 0
            arrived, scan, stream.released_us = UNKNOWN, 0, NEVER_US
            continue
        if mode == FOLLOW and stream.released_us == NEVER_US and stream.running:
            arrived, scan = UNKNOWN, 0
            continue
        if mode != FOLLOW or position == len(rows):
            return _report(stream, DONE, position)

        row = rows[position]
        arrived, scan = indices[row.turbine], 0
        refusal, stop = _screen(stream, clocks, cells, row, arrived, latest_us)
        if not (stop or refusal or extras.size) and table.count_extras(row, row, position):
            stop = FIRST_EXTRA
        if stop:
            return _report(stream, stop, position)
        if not refusal:
            column = table.open_cell(cells, slots, ordering.slot_of(row.time_us))
            heard = slots[arrived, column].heard
            refusal, urgent_at = _admit(
                stream, site, clocks, every, turbines, cells, slots, arrived, row, now_us, scores
            )
            if slots[arrived, column].heard > heard:
                table.add_extras(extras, arrived, column, row, heard + 1)
            urgent = arrived if urgent_at >= 0 else UNKNOWN
        refusals[position] = refusal
        position += 1


@compiled
def _report(stream: Record, stop: int, position: int) -> tuple[int, int, int, int]:
    counts = stop, position, stream.accepted, stream.scored
    stream.accepted = stream.scored = 0
    return counts


@compiled
def _screen(
    stream: Record, clocks: Table, cells: Table, row: Record, index: int, latest_us: int
) -> tuple[int, int]:
    """Why a row's time or turbine is refused, and why Python must see it first. Mostly zeros."""
    time_us, started = row.time_us, stream.time_us != NEVER_US
    if time_us > max(latest_us, stream.time_us + FUTURE_TOLERANCE_US):
        return Refusal.FUTURE.value, DONE
    slot = ordering.slot_of(time_us)
    late = started and (time_us < stream.time_us - stream.max_late_us or slot < stream.floor_slot)
    # Until a site has some samples, it may be the first that had the wrong time.
    if late and stream.admitted >= 3:
        if index >= 0:
            clocks[index].astray += time_us > clocks[index].latest_us
        return Refusal.LATE.value, DONE
    if index < 0:
        return (0, NEW_TURBINE) if index == UNKNOWN else (Refusal.TOO_MANY_TURBINES.value, DONE)
    if late or not started or time_us > stream.time_us + ordering.AHEAD_US:
        return 0, FAR_OFF
    return 0, TABLE_FULL if slot >= stream.floor_slot + len(cells) else DONE


@compiled
def _admit(
    stream: Record,
    site: Record,
    clocks: Table,
    every: Table,
    turbines: Table,
    cells: Table,
    slots: Table,
    index: int,
    row: Record,
    now_us: int,
    scores: Table,
) -> tuple[int, int]:
    """Why the row is refused or 0, and the cell of a sample that must be scored now or UNKNOWN."""
    clock, series, time_us = clocks[index], every[index], row.time_us
    number = ordering.slot_of(time_us)
    column = number % len(cells)
    slot, refusal, rank = slots[index, column], admission.check_values(stream, row), 0
    if not refusal:
        rank = admission.place(stream, series, slot, row)
        if rank == admission.SEEN:
            return Refusal.DUPLICATE.value, UNKNOWN
    elif slot.heard and time_us <= clock.latest_us and number != site.next_slot:
        # It may have been here before, and it has little to add.
        return refusal, UNKNOWN

    step_us = time_us - clock.arrived_us
    ordering.note_arrival(stream, clocks, index, time_us, now_us)
    cells[column].newest_us = max(cells[column].newest_us, time_us)
    if not stream.running and (number < site.next_slot or not stream.admitted):
        site.next_slot, stream.first_us = number, time_us
    stream.late_samples += number < site.next_slot or stream.holding
    stream.admitted += 1
    series.signal = row.signal
    if refusal:
        table.add_row(slot, row, admission.valid_angle_deg(row), True)
        return refusal, UNKNOWN

    series.samples += 1
    stream.accepted += 1
    jump_deg = admission.add_sample(stream, series, slot, row, step_us)
    why = admission.judgement_of(stream, turbines[index], row)
    direction_deg, at, waits = series.arrived_deg, UNKNOWN, False
    if rank != admission.TOO_OLD:
        waits = rank >= series.ring_count - clock.held and number >= site.next_slot
        at = arrivals.insert(series, rank, time_us, stream.time_us - stream.max_late_us)
        series.ring_direction_deg[at], series.ring_speed_mps[at] = direction_deg, row.speed_mps
        series.ring_residual_deg[at], series.ring_judgement[at] = jump_deg, why
    speed_mps = row.speed_mps
    if waits:
        arrivals.set_held(stream, clock, series, clock.held + 1)
        if clock.held <= MAX_HELD_SAMPLES:
            return 0, UNKNOWN
        at, time_us = arrivals.cell(series, series.ring_count - clock.held), clock.first_held_us
        arrivals.set_held(stream, clock, series, clock.held - 1)
        number, why = ordering.slot_of(time_us), series.ring_judgement[at]
        direction_deg, speed_mps = series.ring_direction_deg[at], series.ring_speed_mps[at]
    if at >= 0 and (number == site.next_slot or why != Judgement.JUDGED.value):
        return 0, at

    if why == Judgement.JUDGED.value:
        why, slot = Judgement.OUT_OF_STEP.value, slots[index, number % len(cells)]
        slot.unscored = min(slot.unscored + 1, slot.samples)
    if at >= 0:
        series.ring_residual_deg[at] = math.nan
    scoring.start_score(scores[stream.scored], series, time_us, direction_deg, speed_mps, why)
    stream.scored += stream.all_scores
    return 0, UNKNOWN


@compiled
def _next_due(
    stream: Record, site: Record, clocks: Table, arrived: int, scan: int
) -> tuple[int, int]:
    """A turbine whose oldest held sample can be scored, or UNKNOWN; and where to look on.

    A sample sees only the state that the slots before its own have left, so the order in which the
    turbines' messages arrive changes no verdict.
    """
    if not stream.running:
        ready = ordering.all_have_had_time_to_join(stream, clocks, stream.first_us)
        if not stream.admitted or not (ready or stream.forced_us > NEVER_US):
            return UNKNOWN, scan
        stream.running = True
    complete_us = ordering.complete_until_us(stream, clocks)
    first, last = scan, len(clocks)
    if complete_us == stream.released_us and arrived >= 0:
        first, last = arrived, arrived + 1
    end_us = site.next_slot * SLOT_US + SLOT_US // 2
    for index in range(first, last):
        clock = clocks[index]
        if clock.held and clock.first_held_us < end_us:
            due_us = max(complete_us - ordering.lead_us(clock), stream.forced_us)
            if clock.first_held_us <= due_us:
                return index, index
    stream.released_us = complete_us
    return UNKNOWN, last


@compiled
def _judgeable_slots(stream: Record, site: Record, clocks: Table) -> int:
    """The slot before which all are complete, and have no samples that wait to be scored."""
    if not stream.running:
        return int(site.next_slot)
    limit = ordering.slot_of(max(stream.released_us, stream.forced_us))
    if limit > site.next_slot:
        for index in range(len(clocks)):
            if clocks[index].held:
                limit = min(limit, ordering.slot_of(clocks[index].first_held_us))
        if limit > site.next_slot:
            stream.released_us = NEVER_US
    return limit


@compiled
def _find_slot(site: Record, cells: Table, limit: int) -> bool:
    """Move the judge on to the next slot in which anything arrived, if that is before the limit."""
    for slot in range(site.next_slot, min(limit, site.next_slot + len(cells))):
        if cells[slot % len(cells)].slot == slot:
            site.next_slot = slot
            return True
    site.next_slot = max(site.next_slot, limit)
    return False


@compiled
def _take_unscored(site: Record, turbines: Table, slots: Table, index: int) -> int:
    """How many samples of the slot just judged can now be scored by its mean."""
    turbine, slot = turbines[index], slots[index, site.slot % slots.shape[1]]
    if not (turbine.operating and slot.unscored) or math.isnan(turbine.direction_deg):
        return 0
    has_neighbours = turbine.neighbour_count >= MIN_NEIGHBOURS or not turbine.alone
    if has_neighbours and turbine.votes < MIN_NEIGHBOURS:
        # The neighbours' data may yet come.
        return 0
    count, slot.unscored = int(slot.unscored), 0
    return count


@compiled
def _start(
    stream: Record,
    site: Record,
    turbines: Table,
    clocks: Table,
    every: Table,
    index: int,
    at: int,
    score: Record,
) -> float:
    """Begin the score of the sample in a cell or, with none, of the slot. Returns its jump."""
    series, turbine = every[index], turbines[index]
    if at < 0:
        direction_deg, why = turbine.direction_deg, Judgement.JUDGED.value
        scoring.start_score(score, series, turbine.sent_us, direction_deg, turbine.speed_mps, why)
        score.residual_deg = turbine.residual_deg
        return float(turbine.step_deg)
    time_us, why = series.ring_time_us[at], int(series.ring_judgement[at])
    direction_deg, speed_mps = (
        float(series.ring_direction_deg[at]),
        float(series.ring_speed_mps[at]),
    )
    scoring.start_score(score, series, time_us, direction_deg, speed_mps, why)
    if why == Judgement.JUDGED.value and not scoring.is_alone(stream, series, turbine):
        until_us = time_us + ordering.lead_us(clocks[index])
        score.residual_deg = scoring.residual_deg(
            site, turbines, every, index, direction_deg, until_us
        )
        if math.isnan(score.residual_deg) and scoring.is_forgotten(turbine, every, until_us):
            score.judgement = Judgement.OUT_OF_STEP.value
    return float(series.ring_residual_deg[at])


@compiled
def _may_be_scored_later(stream: Record, turbine: Record, score: Record) -> bool:
    """Whether a sample lacks only its neighbours' samples, which have gone or may yet come."""
    unmatched = score.judgement in (Judgement.NO_REFERENCE.value, Judgement.WARMING_UP.value)
    waits = (
        unmatched and math.isnan(score.residual_deg) and not (stream.is_sorted or stream.published)
    )
    waits &= turbine.joined and not turbine.alone
    return bool(waits or score.judgement == Judgement.OUT_OF_STEP.value)


@compiled
def _finish(stream: Record, series: Record, score: Record, at: int, count: int, room: int) -> None:
    scoring.note_score(series, score, count)
    flagged = score.von_mises_flag or score.kernel_flag
    if at >= 0:
        stream.scored += stream.all_scores or flagged
    else:
        # Each of the slot's samples has had its row, so this one is only for the flag.
        stream.scored += flagged and not stream.all_scores and stream.scored + 2 < room
        rank = arrivals.count_until(series, score.time_us + SLOT_US // 32) - 1
        at = arrivals.cell(series, rank) if rank >= 0 and count == 1 else UNKNOWN
    if at >= 0 and abs(series.ring_time_us[at] - score.time_us) < SLOT_US // 2:
        series.ring_residual_deg[at], series.ring_flagged[at] = score.residual_deg, flagged

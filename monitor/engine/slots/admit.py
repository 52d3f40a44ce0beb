"""Admits a run of rows, and notes the work that each makes due. What is rare is left to Python."""

import math

from monitor.circular.core.jit import compiled
from monitor.engine.limits import FUTURE_TOLERANCE_US
from monitor.engine.results import Judgement
from monitor.engine.samples import Refusal
from monitor.engine.slots import jumps, order, ring, validity
from monitor.engine.slots import sums as table
from monitor.engine.slots.ring import WRAP
from monitor.engine.slots.state import (
    LOOSE_CELLS,
    OLDER_SAMPLES,
    RING_SAMPLES,
    Column,
    Order,
    Series,
    Sums,
    Tables,
    TurbineClock,
)
from monitor.engine.slots.validity import SPEED, Row
from monitor.engine.slots.work import Due, LinkAtClose, Noted, Work
from monitor.engine.tables import Array, Rows
from monitor.engine.times import DAY_SLOTS, HOUR_US, NEVER_US, SLOT_US

# The rest of the ring is for the neighbours to look back in.
_MAX_HELD_SAMPLES = 400

# In place of a turbine's index.
UNKNOWN, NO_ROOM = -1, -2
# Why a run has ended. The noted work is always done first. From NEW_TURBINE on, they are about the
# next row.
DONE, WORK_FIRST, NEW_DAY, NEW_TURBINE, NEW_INPUT, FAR_OFF = range(6)
TABLE_FULL, LOOSE_FULL, OLDER_FULL, LOOK_UP, UNPARK = range(6, 11)
# What `refusals` says of a row before it is admitted: whether its time is in the archive.
UNASKED, NOT_ARCHIVED, ARCHIVED = 0, -1, -2
_RUN_PERIODS = 6


@compiled
def admit(
    tables: Tables,
    work: Work,
    resumes: bool,
    rows: Rows[Row],
    indices: Array,
    refusals: Array,
    position: int,
    now_us: int,
    latest_us: int,
) -> tuple[int, int, int, int, int]:
    """Returns why it ended, the next position, and the counts of accepted, due and closed.

    `indices` are those of the rows' turbines, and no believable time is after `latest_us`.
    A run that `resumes` adds to the work that is already noted.
    """
    orders, clocks, all_series, columns, all_sums, means = tables
    site, noted, all_due = orders[0], work.noted[0], work.due
    if not resumes:
        noted.due = noted.closed = 0
        noted.from_us, noted.until_us = -NEVER_US, NEVER_US
    index, accepted = UNKNOWN, 0
    while True:
        stop = _advance(site, clocks, all_series, columns, work, index)
        if stop != DONE or position == len(rows):
            break
        row = rows[position]
        index, slot = indices[row.turbine], order.slot_of(row.time_us)
        refusal, stop = _screen(site, row, index, len(columns), means.shape[2], latest_us)
        if refusal == Refusal.LATE.value and index >= 0:
            clocks[index].astray += row.time_us > clocks[index].latest_us
        if not (refusal or stop):
            refusal, stop = _screen_old(site, all_series[index], row, refusals[position])
        if not (refusal or stop) and row.time_us >= clocks[index].parked_us:
            stop = UNPARK
        if not (refusal or stop) and _must_wait(site, all_series[index], row, noted, len(all_due)):
            stop = WORK_FIRST
        if stop != DONE:
            break

        if not refusal:
            clock, series, due = clocks[index], all_series[index], all_due[noted.due]
            at, is_loose = slot % len(columns), slot < site.floor_slot
            if is_loose:
                at = len(columns) + _loose_cell(series, slot)
            elif columns[at].slot != slot:
                columns[at].slot, columns[at].newest_us = slot, slot * SLOT_US - SLOT_US // 2
                for other in range(len(clocks)):
                    all_sums[other, at].heard = all_sums[other, at].parts = 0
            sums, is_archived = all_sums[index, at], refusals[position] == ARCHIVED
            refusal, rank, is_new = _take(
                site, clock, series, sums, means[index, at], row, due, is_archived
            )
            if is_new:
                order.note_arrival(site, clocks, index, row.time_us, now_us)
                if is_loose:
                    _note_loose(series, at - len(columns), sums, row.time_us, not refusal, due)
                else:
                    columns[at].newest_us = max(columns[at].newest_us, row.time_us)
                if not site.running and (slot < site.next_slot or not site.admitted):
                    site.next_slot = max(slot, site.floor_slot)
                site.first_us = min(site.first_us, row.time_us) if site.admitted else row.time_us
                if slot < site.next_slot:
                    site.late_slot = min(site.late_slot, slot)
                site.late_samples += slot < site.next_slot or site.holding
                site.admitted += 1
            if not refusal and not _hold(site, clock, series, rank, due):
                in_step = due.cell >= 0 and order.slot_of(due.time_us) == site.next_slot
                _note_due(noted, due, clock, series, index, in_step)
        refusals[position] = refusal
        accepted, position = accepted + (not refusal), position + 1
    return stop, position, accepted, noted.due, noted.closed


@compiled
def _advance(
    site: Order,
    clocks: Rows[TurbineClock],
    all_series: Rows[Series],
    columns: Rows[Column],
    work: Work,
    arrived: int,
) -> int:
    """Release the samples whose neighbours have reported, and close the slots that are complete.

    A slot closes after its samples and before those of the next, so the order in which the
    turbines' messages arrive changes no verdict.
    """
    if not site.running:
        has_begun = site.forced_us > NEVER_US or order.all_have_had_time_to_join(site, clocks)
        if not (site.admitted and has_begun):
            return DONE
        site.running, site.released_us = True, NEVER_US
    noted, all_due, closed, links = work.noted[0], work.due, work.closed, work.links
    while True:
        complete_us = order.complete_until_us(site, clocks)
        first, end = 0, len(clocks)
        if complete_us == site.released_us:
            first, end = max(arrived, 0), arrived + 1
        site.released_us = NEVER_US
        last_us = site.next_slot * SLOT_US + SLOT_US // 2 - 1
        for index in range(first, end):
            clock = clocks[index]
            due_us = min(max(complete_us - order.lead_us(clock), site.forced_us), last_us)
            while clock.held and clock.first_held_us <= due_us:
                if noted.due == len(all_due):
                    return WORK_FIRST
                _release(clock, all_series[index], all_due[noted.due])
                _note_due(noted, all_due[noted.due], clock, all_series[index], index, True)

        limit = order.slot_of(max(complete_us, site.forced_us))
        for index in range(len(clocks) if limit > site.next_slot else 0):
            if clocks[index].held:
                limit = min(limit, order.slot_of(clocks[index].first_held_us))
        if limit <= site.next_slot:
            site.released_us = complete_us
            return DONE
        # Slots in which nothing arrived are passed over.
        slot, end = site.next_slot, min(limit, site.next_slot + len(columns))
        while slot < end and columns[slot % len(columns)].slot != slot:
            slot += 1
        if slot == end:
            site.next_slot = limit
        elif slot // DAY_SLOTS != site.day:
            site.day = slot // DAY_SLOTS
            return NEW_DAY
        elif noted.closed == len(closed):
            return WORK_FIRST
        else:
            for index in range(len(clocks)):
                _note_link(site, clocks[index], all_series[index], links[noted.closed, index])
            closed[noted.closed], site.next_slot = slot, slot + 1
            noted.closed += 1


@compiled
def _screen(
    site: Order, row: Row, index: int, columns: int, means: int, latest_us: int
) -> tuple[int, int]:
    """Why a row's time or turbine is refused, and why Python must see it first. Mostly zeros."""
    time_us, has_begun = row.time_us, site.time_us != NEVER_US
    if time_us > max(latest_us, site.time_us + FUTURE_TOLERANCE_US):
        return Refusal.FUTURE.value, DONE
    slot = order.slot_of(time_us)
    # History may add to all that is still at hand.
    is_late = time_us < site.time_us - site.max_late_us and not site.is_sorted
    is_late = has_begun and (is_late or slot < site.oldest_slot)
    # Until a site has some samples, it may be the first that had the wrong time.
    if is_late and site.admitted >= order.LEAST_RUN:
        return Refusal.LATE.value, DONE
    if index < 0:
        return (0, NEW_TURBINE) if index == UNKNOWN else (Refusal.TOO_MANY_TURBINES.value, DONE)
    if is_late or not has_begun or time_us > site.time_us + order.AHEAD_US:
        return 0, FAR_OFF
    for place in range(means, len(table.AVERAGED)):
        if not math.isnan(row.values[table.AVERAGED[place]]):
            return 0, NEW_INPUT
    return 0, TABLE_FULL if slot >= site.floor_slot + columns else DONE


@compiled
def _screen_old(site: Order, series: Series, row: Row, answer: int) -> tuple[int, int]:
    """The same, for what the row needs of the archive."""
    is_loose = order.slot_of(row.time_us) < site.floor_slot
    if is_loose and row.time_us <= series.unlisted_us:
        return Refusal.LATE.value, DONE
    if series.older_count == OLDER_SAMPLES:
        return 0, OLDER_FULL
    if is_loose and series.loose_count == LOOSE_CELLS:
        return 0, LOOSE_FULL
    return 0, LOOK_UP if row.time_us <= series.archived_us and answer == UNASKED else DONE


@compiled
def _loose_cell(series: Series, slot: int) -> int:
    """The one that the turbine has for this slot, or else the next free one."""
    for cell in range(series.loose_count - 1, -1, -1):
        if order.slot_of(series.loose_us[cell]) == slot:
            return cell
    return series.loose_count


@compiled
def _note_loose(
    series: Series, cell: int, sums: Sums, time_us: int, is_usable: bool, due: Due
) -> None:
    if cell == series.loose_count:
        series.loose_count, series.loose_us[cell] = cell + 1, time_us
    series.loose_us[cell] = max(series.loose_us[cell], time_us)
    if is_usable and due.judgement == Judgement.JUDGED.value:
        sums.unscored, sums.out_of_step = min(sums.unscored + 1, sums.samples), True


@compiled
def _must_wait(site: Order, series: Series, row: Row, noted: Noted, most_due: int) -> bool:
    """Whether this row could change the outcome of the noted work, or finds no room in it."""
    second_us = series.ring_time_us[series.ring_start + 1 & WRAP]
    if noted.due == most_due or (series.ring_count == RING_SAMPLES and second_us > noted.from_us):
        return True
    # A site that is behind will judge its slots again, so long blocks matter more there.
    if site.late_samples:
        return False
    is_late = order.slot_of(row.time_us) < site.next_slot or site.holding
    return row.time_us <= noted.until_us or (is_late and noted.closed > 0)


@compiled
def _take(
    site: Order,
    clock: TurbineClock,
    series: Series,
    sums: Sums,
    means: Array,
    row: Row,
    due: Due,
    is_archived: bool,
) -> tuple[int, int, bool]:
    """Add a row to its slot, and a usable one to the ring and to `due`.

    Returns why it is refused or 0, its rank in the ring, and whether it is news at all.
    """
    refusal, direction_deg, why, is_working = validity.read(row, site.calm_below_mps)
    time_us, rank, is_typical = row.time_us, ring.TOO_OLD, True
    part, step_deg, spikes, spike_deg = table.part_of(time_us), math.nan, 0.0, 0.0
    if not refusal:
        is_archived |= time_us <= series.unlisted_us and sums.parts & part != 0
        rank = ring.insert(series, time_us, row.timed != 0, is_archived)
        if rank == ring.SEEN:
            return Refusal.DUPLICATE.value, rank, False
    elif sums.heard and time_us <= clock.latest_us and order.slot_of(time_us) != site.next_slot:
        # It may have been here before, and it has little to add.
        return refusal, rank, False

    series.signal = row.signal
    if not refusal:
        is_newest, since_us = rank == series.ring_count - 1, abs(time_us - clock.arrived_us)
        reach_us = min(_RUN_PERIODS * clock.period_us or HOUR_US, HOUR_US)
        is_next, jumped = abs(time_us - series.followed_us) <= reach_us, False
        due.jump_deg = math.nan
        # A late sample among prompt ones is no step of the wind, so it is passed over.
        if is_newest or is_next or since_us <= reach_us:
            is_next |= is_newest and series.follows_newest and since_us <= HOUR_US
            series.followed_us, series.follows_newest = time_us, is_newest
            step_deg, due.jump_deg, jumped, spikes, spike_deg = jumps.follow(
                series, direction_deg, is_next, is_working
            )
        is_typical = is_working and not jumped
    table.add_row(sums, means, row, direction_deg, is_typical)
    if not refusal:
        table.count_sample(sums, part, is_working, step_deg, spikes, spike_deg)
        series.samples += 1
        due.time_us, due.judgement = time_us, why
        due.direction_deg, due.speed_mps = direction_deg, row.values[SPEED]
    return refusal, rank, True


@compiled
def _hold(site: Order, clock: TurbineClock, series: Series, rank: int, due: Due) -> bool:
    """Keep the sample in `due` for its neighbours. If False, `due` is one that cannot wait."""
    if rank < 0:
        due.cell = -1
        return False
    cell = due.cell = series.ring_start + rank & WRAP
    series.ring_direction_deg[cell], series.ring_speed_mps[cell] = due.direction_deg, due.speed_mps
    series.ring_residual_deg[cell], series.ring_judgement[cell] = due.jump_deg, due.judgement
    if rank < series.ring_count - 1 - clock.held or order.slot_of(due.time_us) < site.next_slot:
        return False
    clock.first_held_us = min(clock.first_held_us, due.time_us) if clock.held else due.time_us
    clock.held += 1
    if clock.held <= _MAX_HELD_SAMPLES:
        return True
    _release(clock, series, due)
    return False


@compiled
def _release(clock: TurbineClock, series: Series, due: Due) -> None:
    """Put the oldest held sample in `due`."""
    cell = due.cell = series.ring_start + series.ring_count - clock.held & WRAP
    due.time_us, due.judgement = series.ring_time_us[cell], series.ring_judgement[cell]
    due.direction_deg, due.speed_mps = series.ring_direction_deg[cell], series.ring_speed_mps[cell]
    due.jump_deg = series.ring_residual_deg[cell]
    clock.held -= 1
    clock.first_held_us = series.ring_time_us[cell + 1 & WRAP] if clock.held else 0


@compiled
def _note_due(
    noted: Noted, due: Due, clock: TurbineClock, series: Series, index: int, in_step: bool
) -> None:
    due.turbine, due.row, due.in_step, due.samples = index, noted.closed, in_step, 0
    due.until_us = due.time_us + order.lead_us(clock)
    due.resolution_deg, due.usual_step_deg = jumps.resolution_deg(series), series.usual_step_deg
    noted.due += 1
    if in_step:
        noted.from_us = min(noted.from_us, min(due.until_us, due.time_us - 1))
        noted.until_us = max(noted.until_us, due.until_us)


@compiled
def _note_link(site: Order, clock: TurbineClock, series: Series, link: LinkAtClose) -> None:
    link.period_us, link.latest_us, link.astray = clock.period_us, clock.latest_us, clock.astray > 0
    link.rhythm_us = max(clock.rhythm_us, site.rhythm_us)
    link.resolution_deg = series.resolution_deg


@compiled
def note_links(tables: Tables, links: Rows[LinkAtClose]) -> None:
    for index in range(len(links)):
        _note_link(tables.orders[0], tables.clocks[index], tables.series[index], links[index])

"""The compiled loop: admit a sample, score what is due, close the slots that are complete."""

from monitor.circular.core.jit import Floats, State, compiled
from monitor.engine.samples import Refusal, Table
from monitor.engine.stream import admission, ring
from monitor.engine.stream import clock as clocks_of
from monitor.engine.stream.layout import SLOT_US, Record
from monitor.engine.stream.scoring import score_sample
from monitor.engine.stream.slots import close_slot

# In place of a turbine's index.
UNKNOWN, NO_ROOM = -1, -2


@compiled
def run(
    sites: Table,
    clocks: Table,
    turbines: Table,
    cutoffs: tuple[Floats, Floats],
    rows: Table,
    indices: State,
    position: int,
    now_us: int,
    refusals: State,
    scores: Table,
) -> tuple[int, bool, int, int]:
    """Work from `position` until the rows end, a review is wanted or a turbine is new.

    Returns the next position, whether a review is wanted, and the counts of accepted samples and
    of scores since position 0.
    """
    site = sites[0]
    while not site.wants_review:
        _release(site, clocks, turbines, cutoffs, scores)
        if site.wants_review or position == len(rows):
            break
        row = rows[position]
        index = indices[row.turbine]
        refusal = admission.check_values(site, row, now_us)
        if refusal:
            if index >= 0 and refusal != Refusal.FUTURE.value:
                admission.note_unusable(site, clocks, index, row)
        elif index == UNKNOWN:
            break
        elif index == NO_ROOM:
            refusal = Refusal.TOO_MANY_TURBINES.value
        else:
            refusal = admission.admit(site, clocks, turbines, index, row, cutoffs, scores)
        refusals[position] = refusal
        position += 1

    counts = position, site.wants_review, site.accepted, site.scored
    if position == len(rows) and not site.wants_review:
        site.accepted = site.scored = 0
    return counts


@compiled
def _release(
    site: Record, clocks: Table, turbines: Table, cutoffs: tuple[Floats, Floats], scores: Table
) -> None:
    """Score the held samples that the neighbours have caught up with, a slot at a time.

    A sample sees only the state that the slots before its own have left, so the order in which
    the turbines' messages arrive changes no verdict.
    """
    if not site.running:
        if not site.held:
            return
        first_us = clocks_of.first_held_us(clocks)
        if site.forced_us < first_us and not clocks_of.all_have_had_time_to_join(site, clocks):
            return
        site.running, site.open_slot = True, clocks_of.slot_of(first_us)

    complete_us = clocks_of.complete_until_us(site, clocks)
    while not site.wants_review:
        end_us = site.open_slot * SLOT_US + SLOT_US // 2
        waiting = False
        for index in range(len(clocks)):
            clock = clocks[index]
            while clock.held and clock.first_held_us < end_us:
                due_us = max(complete_us - clocks_of.lead_us(clock), site.forced_us)
                if clock.first_held_us > due_us:
                    waiting = True
                    break
                turbine = turbines[index]
                at = ring.cell(turbine, turbine.ring_count - clock.held)
                ring.set_held(site, clock, turbine, clock.held - 1)
                score_sample(site, clock, turbines, index, at, cutoffs, scores)
        reached_us = max(complete_us, site.forced_us)
        if waiting or reached_us < end_us:
            return
        if site.slot_used:
            close_slot(site, clocks, turbines)
        site.open_slot = clocks_of.slot_of(min(reached_us, clocks_of.first_held_us(clocks)))

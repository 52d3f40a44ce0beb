"""The compiled work on one slot, once it is loaded: prepare, compare, observe."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.checks.registry import CHECKS
from monitor.engine.judge import motion
from monitor.engine.judge.fields import HISTORY_SLOTS
from monitor.engine.neighbours import baseline, choice, reference
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Record
from monitor.engine.times import DAY_US, HOUR_SLOTS

# The bits of a turbine's `review`. Each check has one, from FIRST_CHECK up.
NEW_SIGNAL, NEIGHBOURS, IDLE, FIRST_CHECK = 1, 2, 4, 8
# After this long without a reference, a turbine is scored as a lone sensor.
_LONELY_SLOTS = 6 * HOUR_SLOTS

_Hook = Callable[[Record, Table, int], Any]


def _in_turn(hooks: Sequence[_Hook]) -> _Hook:
    """One compiled function that calls all the hooks, and returns a bit for each true answer.

    It is written out flat, since each level of nesting would have all the hooks optimised again.
    """
    names = {f"hook{at}": hook for at, hook in enumerate(hooks)}
    bits = (f"({1 << at} if {name}(site, turbines, index) else 0)" for at, name in enumerate(names))
    source = f"lambda site, turbines, index: {' | '.join(bits)}"
    together: _Hook = compiled(
        eval(compile(source, __file__, "eval"), {"__name__": __name__, **names})
    )
    return together


_prepare_all = _in_turn([check.prepare for check in CHECKS if check.prepare])
_observe_all = _in_turn([check.observe for check in CHECKS])


@compiled
def judge_slot(site: Record, turbines: Table) -> None:
    at = site.closed % HISTORY_SLOTS
    site.closed_slots[at] = site.slot
    site.closed += 1
    for index in range(len(turbines)):
        motion.follow(site, turbines[index])
    for index in range(len(turbines)):
        if turbines[index].joined:
            _prepare_all(site, turbines, index)
    for index in range(len(turbines)):
        _sum_up(site, turbines[index], at)
    for index in range(len(turbines)):
        if turbines[index].operating:
            _compare(site, turbines, index, at)
    for index in range(len(turbines)):
        turbine = turbines[index]
        if turbine.joined:
            turbine.review = _chores(site, turbine) | FIRST_CHECK * _observe_all(
                site, turbines, index
            )
            site.wants_review |= turbine.review != 0


@compiled
def _sum_up(site: Record, turbine: Record, at: int) -> None:
    sound = not (turbine.doubted or turbine.spoiled)
    turbine.learning = sound and site.now_us >= turbine.paused_until_us
    turbine.aligned_deg = turbine.reference_deg = turbine.residual_deg = math.nan
    turbine.votes = 0
    shift_deg = speed_mps = math.nan
    if turbine.operating:
        turbine.operating_slots += 1
        speed_mps = turbine.speed_mps
        if sound:
            mean_deg = turbine.direction_deg + motion.dither_deg(turbine)
            turbine.aligned_deg = (
                math.nan if math.isnan(mean_deg) else baseline.remove(turbine, mean_deg)
            )
        if reference.is_fit(turbine, speed_mps):
            shift_deg = turbine.shift_deg
    turbine.history_direction_deg[at] = turbine.aligned_deg
    turbine.history_shift_deg[at] = shift_deg
    turbine.history_speed_mps[at] = speed_mps
    turbine.history_residual_deg[at] = math.nan


@compiled
def _compare(site: Record, turbines: Table, index: int, at: int) -> None:
    turbine = turbines[index]
    own_deg = turbine.aligned_deg - turbine.shift_deg
    turbine.reference_deg, turbine.votes = reference.in_slot_deg(site, turbines, index, at, own_deg)
    agreed = turbine.votes >= reference.MIN_NEIGHBOURS
    turbine.lonely_slots = 0 if agreed else turbine.lonely_slots + 1
    if agreed or turbine.lonely_slots >= _LONELY_SLOTS:
        turbine.alone = not agreed
    turbine.residual_deg = angles.difference(turbine.aligned_deg, turbine.reference_deg)
    turbine.history_residual_deg[at] = turbine.residual_deg
    turbine.compared_slots += not math.isnan(turbine.residual_deg)


@compiled
def _chores(site: Record, turbine: Record) -> int:
    if turbine.signal != turbine.learned_signal:
        return NEW_SIGNAL
    if site.retire_after_days and site.now_us - turbine.heard_us > site.retire_after_days * DAY_US:
        return 0 if turbine.awaited or site.passed_us > DAY_US else IDLE
    due = turbine.operating and choice.is_due(turbine)
    return NEIGHBOURS if due and turbine.signal < Signal.VANE.value else 0

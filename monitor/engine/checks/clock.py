"""`clock`, and the wait of a new offset that may be the wind of another hour."""

from collections.abc import Iterator

import numpy as np

from monitor.engine.checks.verdicts import BAD, GOOD, NEWS, Finding, Kind, Seen, Sign, Verdicts
from monitor.engine.memory import Memory
from monitor.engine.results import Evidence
from monitor.engine.tables import Array, Record, anywhere, array
from monitor.engine.times import HOUR_SLOTS, SECOND_US, SLOT_US

# A new offset waits while the log odds of a clock are above a limit. That rises from the first
# value to the second by the time that the offset is due, which is soon for one that is large
# against the turbine's own wander.
_FIRST_ODDS, _LAST_ODDS = -4.0, 6.0
_LARGE_WANDERS, _LARGE_DUE_SLOTS, _DUE_SLOTS = 28.0, 9, 40
_KEPT_SLOTS = 64
# The wind of another hour is seldom further off than this.
_RIGHT_ANGLE_DEG = 90.0


class ClockBases(Record):
    # `Timing.base` by the slot's number, since an offset is found some time after it began.
    bases: Array = array(_KEPT_SLOTS)
    shift_slots: int


def check(seen: Seen, memory: Memory) -> Iterator[Verdicts | Sign]:
    timing, slots = seen.features.timing, seen.block.moments["slot"]
    kept, since, shifts = (
        memory.turbines(ClockBases),
        timing["spoiled_since"],
        timing["shift_slots"],
    )
    shows, codes = timing["odds"] > _LAST_ODDS, timing["compared"] * GOOD
    if anywhere(seen.model.pointing["offset_deg"]):
        _weigh_new_offsets(seen, kept["bases"], shows)
        # Ice or a loose wire also hides the peers' gusts, and is then far likelier than a clock.
        is_gross = np.abs(seen.model.pointing["offset_deg"]) >= _RIGHT_ANGLE_DEG
        shows &= ~(is_gross & timing["is_beside_peers"])
    kept["bases"][:, slots[-_KEPT_SLOTS:] % _KEPT_SLOTS] = timing["base"][-_KEPT_SLOTS:].T
    shows |= timing["unrelated"]
    if anywhere(since):
        shows |= since > 0
        yield Sign("shifted_clock", shifts != 0, since * (shifts != 0))
        codes[since > 0] = BAD
        codes[(shifts != 0) & (shifts != np.vstack([kept["shift_slots"], shifts[:-1]]))] = NEWS
    kept["shift_slots"] = shifts[-1]

    def finding(row: int, column: int) -> Finding:
        shift_s = int(shifts[row, column]) * SLOT_US // SECOND_US
        evidence: Evidence = {"shift_s": shift_s} if shift_s else {}
        return Finding("clock", int(since[row, column]) * SLOT_US, evidence)

    yield Verdicts("clock", codes, finding, seen.features.wind["span_slots"])
    yield Sign("clock", shows, since)


def _weigh_new_offsets(seen: Seen, bases: Array, shows: Array) -> None:
    """Their onset is known, so the evidence since then can also speak against a clock."""
    timing, pointing, slots = seen.features.timing, seen.model.pointing, seen.block.moments["slot"]
    is_new = (slots[:, None] - pointing["since"] < _KEPT_SLOTS) & (pointing["offset_deg"] != 0)
    rows, columns = at = is_new.nonzero()
    if len(rows):
        onsets = pointing["since"][at]
        within = timing["base"][np.searchsorted(slots, onsets), columns]
        base = np.where(onsets >= slots[0], within, bases[columns, onsets % _KEPT_SLOTS])
        wanders = pointing["offset_deg"][at] / pointing["wander_deg"][at]
        due_slots = _LARGE_DUE_SLOTS * (_LARGE_WANDERS / wanders) ** 2
        age = (slots[rows] - onsets) / due_slots.clip(_LARGE_DUE_SLOTS, _DUE_SLOTS)
        limit = _FIRST_ODDS + (_LAST_ODDS - _FIRST_ODDS) * np.minimum(age, 1) ** 2
        shows[at] = timing["total"][at] - base > limit


def _describe(facts: Evidence, _is_site: bool) -> str:
    if "shift_s" not in facts:
        return "has not had its neighbours' wind, so that it cannot be judged against them,"
    shift_s = int(facts["shift_s"])
    hours, minutes = divmod(abs(shift_s) // 60, 60)
    size = " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)
    side = "ahead of" if shift_s > 0 else "behind"
    return f"has stamped its samples {size} {side} its neighbours"


def _advise(facts: Evidence, _is_site: bool) -> str:
    if "shift_s" not in facts:
        return "check its controller's clock and date, and that its tags are this turbine's"
    return "check its controller's clock, time zone and summer time setting"


KINDS = (
    Kind(
        "clock",
        "the shifted clock",
        _describe,
        _advise,
        hold_slots=3 * HOUR_SLOTS,
        has_changed=lambda told, found: told.get("shift_s") != found.get("shift_s"),
    ),
)

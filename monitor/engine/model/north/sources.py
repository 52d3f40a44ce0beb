"""Asks the wakes and the reference, every few days, for the error of the site's frame."""

import math
from typing import NamedTuple

import numpy as np

from monitor.engine.angles import signed
from monitor.engine.memory import Memory, Notes
from monitor.engine.model.north import gaps, periods, wakes
from monitor.engine.model.north.estimate import Estimate, combine, first_after_turn
from monitor.engine.model.north.layout_fit import Fit, GustRecord
from monitor.engine.model.north.periods import DailyGaps, WakePeriods
from monitor.engine.model.north.sums import PERIODS, FrameSums, Gusts, NorthSums
from monitor.engine.model.north.wake_model import WakeModel
from monitor.engine.model.north.wakes import WakeFit, WakeSums
from monitor.engine.places import Place, digest
from monitor.engine.surroundings import Surroundings
from monitor.engine.times import DAY_SLOTS

_FIT_DAYS = 4
_PERIOD_SLOTS = 2 * _FIT_DAYS * DAY_SLOTS
_GAP_DAYS = 90
# A turbine with less than this share of the usual count would only add noise to the fit.
_LEAST_SHARE = 0.25
# A layout that the wakes have confirmed is held against the gusts until it is this old.
_TRIAL_DAYS = 32
OR_ELSE = "Mark a sensor in the layout as true_north, or give replay a --reference."
_MAP_GRID = (
    "The layout's x and y seem to be those of a map grid, whose north is not true north. Name its "
    "projection with --crs, or give latitude and longitude."
)
_MISNAMED = (
    "The layout's names do not fit the positions. By the gusts that near turbines share, {} "
    "misplaced."
)
NOT_YET = Estimate(reason="It takes a few weeks of wind to find true north.")


class NorthAnswers(Notes):
    # The layout that they rest on, and the sensors that it marks as right.
    layout_digest: int = 0
    marked: tuple[str, ...] = ()
    # The day on which it was first seen, and the turbines that seem misplaced in it.
    layout_day: int = 0
    misplaced: tuple[str, ...] = ()
    # No block has been judged since it changed.
    is_new_layout: bool = False
    # The day that is being summed, and that of the next fit.
    day: int = 0
    due_day: int = 0
    # The error of the frame by each source, and the slot at which the evidence for it begins.
    by_wakes: Estimate = NOT_YET
    by_reference: Estimate = Estimate()
    since: int = 0
    # An answer of the wakes is told only once the next fit bears it out.
    last_fit: Estimate = Estimate()
    # The wakes have at some time confirmed this layout.
    is_confirmed: bool = False
    # The first day of this frame.
    frame_day: int = 0
    # When the frame last turned, and whether its oldest period may hold days from before that.
    turned: int = 0
    is_mixed: bool = False

    @property
    def frame(self) -> Estimate:
        return combine(self.by_wakes, self.by_reference)


class LoneAnswer(Notes):
    """A lone turbine's error by the reference, and the slot at which the evidence begins."""

    error: Estimate = Estimate()
    since: int = 0


class Farm(NamedTuple):
    """The turbines whose wakes are fitted."""

    indices: list[int]
    # Their names, and then those of the others in the layout that cast wakes.
    names: list[str]
    model: WakeModel

    def sums(self, memory: Memory, some: slice = slice(None)) -> WakeSums:
        tables = (memory.turbines(NorthSums)[part] for part in WakeSums._fields)
        return WakeSums(*(one[self.indices, some].sum(axis=1, dtype=float) for one in tables))

    def fit(self, memory: Memory, start: int = 0, stop: int = PERIODS) -> WakeFit:
        """Of these periods."""
        return WakeFit(self.model, self.sums(memory, slice(start, stop)))


def is_sought(memory: Memory, surroundings: Surroundings) -> bool:
    """What a series has shown stands until it is too old, also when it is no longer given."""
    is_given = bool(surroundings.layout) or surroundings.reference is not None
    by_reference = answers(memory, surroundings).by_reference
    return is_given or by_reference.known or bool(by_reference.reason)


def is_stale(memory: Memory, surroundings: Surroundings) -> bool:
    """The answers rest on another layout than today's."""
    if "layout_digest" not in surroundings.memo:
        surroundings.memo["layout_digest"] = digest(surroundings.layout)
    return bool(memory.notes(NorthAnswers).layout_digest != surroundings.memo["layout_digest"])


def answers(memory: Memory, surroundings: Surroundings) -> NorthAnswers:
    return NorthAnswers() if is_stale(memory, surroundings) else memory.notes(NorthAnswers)


def farm_of(memory: Memory, surroundings: Surroundings) -> Farm | str:
    """Or why there is none."""
    layout, names = surroundings.layout, memory.names
    if not (layout and names):
        return ""
    if not layout.keys() & names:
        return (
            f"The layout names none of this site's turbines: it has {next(iter(layout))!r}, and "
            f"the data has {min(names)!r}."
        )
    casting = {
        name for name, place in layout.items() if place.casts_wake and not math.isnan(place.x_m)
    }
    if not all(layout[name].true_axes for name in casting):
        return _MAP_GRID
    if misplaced := answers(memory, surroundings).misplaced:
        *others, last = [*misplaced[:3], "others"] if len(misplaced) > 4 else misplaced
        return _MISNAMED.format(
            f"{', '.join(others)} and {last} seem" if others else f"{last} seems"
        )
    # By name, so that the order in which the turbines first spoke has no say.
    placed = [at for at in sorted(range(len(names)), key=names.__getitem__) if names[at] in casting]
    if len(placed) < wakes.LEAST_TURBINES:
        return f"Wakes show it only among three or more turbines in the layout. {OR_ELSE}"
    sums = memory.turbines(NorthSums)
    counts = sums["counts"].sum(axis=(1, 2))
    least = _LEAST_SHARE * np.sort(counts[placed])[len(placed) // 2]
    indices = [index for index in placed if counts[index] > least]
    if len(indices) < wakes.LEAST_TURBINES:
        if sums["has_power"][placed].sum() >= wakes.LEAST_TURBINES:
            return wakes.TOO_LITTLE
        return f"Wakes show it only in the power of three or more turbines. {OR_ELSE}"

    fitted = [names[index] for index in indices]
    # What is heard, and never runs, casts no wake.
    others = sorted(casting - {names[at] for at in placed if not counts[at]} - set(fitted))
    if surroundings.memo.get("wakes", [None])[0] != (fitted, others):
        model = WakeModel([layout[name] for name in fitted], [layout[name] for name in others])
        surroundings.memo["wakes"] = (fitted, others), model
    return Farm(indices, fitted + others, surroundings.memo["wakes"][1])


def review(memory: Memory, surroundings: Surroundings, slot: int) -> bool:
    """False if north is not sought."""
    found, day = memory.notes(NorthAnswers), slot // DAY_SLOTS
    is_new_layout = is_stale(memory, surroundings)
    if not (is_new_layout or is_sought(memory, surroundings)):
        return False
    if day != found.day:
        periods.close_day(memory, found.day)
        found.day = day
    _mark(memory, surroundings, found)
    if is_new_layout:
        _take_layout(memory, surroundings, found)
    if is_new_layout or day >= found.due_day:
        found.due_day = day + _FIT_DAYS
        if not found.is_confirmed or day - found.layout_day < _TRIAL_DAYS:
            _try_layout(memory, surroundings, found)
        wakes_since = _ask_wakes(memory, surroundings, found, slot)
        if is_new_layout:
            # The sums are not new, and no incident should lapse for want of a second look.
            found.by_wakes = found.last_fit
        found.is_confirmed |= found.by_wakes.known
        reference_since = _ask_reference(memory, surroundings, found)
        found.since = wakes_since if found.by_wakes.known else reference_since
    return True


def forget_frame(memory: Memory, slot: int) -> None:
    """No turbine holds the frame any more, as when all are replaced. The next may be any other."""
    found, frame = memory.notes(NorthAnswers), memory.site(FrameSums)
    frame.is_held, frame.gap[:] = False, 0
    periods.begin_period(memory, slot)
    periods.drop_periods(memory, PERIODS)
    found.by_wakes, found.by_reference, found.last_fit = NOT_YET, Estimate(), Estimate()
    found.turned, found.frame_day, found.is_mixed = slot, slot // DAY_SLOTS, False


def _mark(memory: Memory, surroundings: Surroundings, found: NorthAnswers) -> None:
    marked = {name for name, place in surroundings.layout.items() if place.true_north}
    sums, frame = memory.turbines(NorthSums), memory.site(FrameSums)
    sums["is_marked"][:] = [name in marked for name in memory.names]
    if not marked.issuperset(found.marked):
        # What a sensor said is no evidence once its mark is taken back.
        for owner in (None, *memory.names):
            periods.forget_gaps(memory, owner)
        sums["gap"][:] = frame.gap[:] = frame.marked_slot = 0
    found.marked = tuple(sorted(marked.intersection(memory.names)))


def _take_layout(memory: Memory, surroundings: Surroundings, found: NorthAnswers) -> None:
    """The wake sums owe nothing to the layout, and stay. All that was made of them goes."""
    found.by_wakes = NOT_YET
    found.layout_digest, found.is_confirmed = digest(surroundings.layout), False
    found.is_new_layout, found.layout_day, found.misplaced = True, found.day, ()
    farm, kept = farm_of(memory, surroundings), memory.site(WakePeriods)
    kept.curves[:] = kept.past_count = 0
    if isinstance(farm, Farm):
        for period in range(PERIODS - 1):
            kept.curves[period] = farm.fit(memory, period, period + 1).curve
            periods.keep(kept, period)


def _try_layout(memory: Memory, surroundings: Surroundings, found: NorthAnswers) -> None:
    """A finding stands until the gusts show that the names do fit."""
    if Gusts not in memory.turbine_tables:
        return
    order = sorted(range(len(memory.names)), key=memory.names.__getitem__)
    places = [surroundings.layout.get(memory.names[index], Place()) for index in order]
    x_m, y_m = np.array([(place.x_m, place.y_m) for place in places]).T
    verdict = GustRecord(memory.turbines(Gusts)["kept"][order]).check(x_m, y_m)
    if verdict.fit is not Fit.UNTOLD:
        found.misplaced = tuple(memory.names[order[at]] for at in verdict.misplaced)


def _ask_wakes(memory: Memory, surroundings: Surroundings, found: NorthAnswers, slot: int) -> int:
    """Returns the slot at which the evidence begins."""
    farm, kept = farm_of(memory, surroundings), memory.site(WakePeriods)
    if not kept.starts[-1]:
        kept.starts[:] = slot
    is_ending = slot - kept.starts[-1] >= _PERIOD_SLOTS
    fit = (
        _fit_wakes(memory, farm, found, is_ending)
        if isinstance(farm, Farm)
        else Estimate(reason=farm)
    )
    is_borne_out = abs(signed(fit.error_deg - found.last_fit.error_deg)) <= fit.uncertainty_deg
    found.by_wakes = found.last_fit = fit
    if fit.known and not is_borne_out:
        found.by_wakes = Estimate(reason="The wakes give an answer that is still to be confirmed.")
    if is_ending:
        periods.begin_period(memory, slot)
    return found.turned or int(kept.starts[0])


def _fit_wakes(memory: Memory, farm: Farm, found: NorthAnswers, is_ending: bool) -> Estimate:
    """Of the periods since the frame last turned."""
    kept = memory.site(WakePeriods)
    kept.curves[-1] = farm.fit(memory, PERIODS - 1).curve
    if (first := first_after_turn(kept.curves)) is not None:
        periods.drop_periods(memory, first)
        found.turned, found.is_mixed = int(kept.starts[first]), True
    if found.is_mixed:
        later = int(kept.curves.any(axis=1).argmax()) + 1
        if (pure := farm.fit(memory, later).estimate()).known:
            periods.drop_periods(memory, later)
            found.is_mixed = False
            return pure
    elif found.by_wakes.known and not is_ending:
        # A known answer changes little, and the fit is dear.
        return found.last_fit
    return farm.fit(memory).estimate()


def _ask_reference(memory: Memory, surroundings: Surroundings, found: NorthAnswers) -> int:
    """Returns the slot at which the evidence about the frame begins."""

    def fit(owner: str | None) -> tuple[Estimate, int]:
        gaps_deg = memory.notes(DailyGaps, owner).until(found.day, _GAP_DAYS)
        gaps_deg = gaps_deg[max(len(gaps_deg) - found.day + found.frame_day, 0) :]
        gaps_deg = gaps_deg[max(gaps.turn_days(gaps_deg), default=0) :]
        return gaps.fit_reference(gaps_deg), (found.day - len(gaps_deg)) * DAY_SLOTS

    kept = (memory.notes(DailyGaps, owner) for owner in (None, *memory.names))
    is_given = surroundings.reference is not None or bool(found.marked)
    is_given = is_given or any(one.packed and found.day - one.stop_day < _GAP_DAYS for one in kept)
    for name, is_framed in zip(memory.names, memory.turbines(NorthSums)["is_framed"], strict=True):
        lone = memory.notes(LoneAnswer, name)
        lone.error, lone.since = fit(name) if is_given and not is_framed else (Estimate(), 0)
    found.by_reference, since = fit(None) if is_given else (Estimate(), 0)
    return since

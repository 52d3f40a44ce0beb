"""Asks the wakes and the reference, every few days, for the error of the site's frame."""

import math
from typing import NamedTuple

import numpy as np

from monitor.engine.checks.north import knowledge, reference, wakes
from monitor.engine.checks.north.estimate import Array, Estimate, first_after_turn, signed
from monitor.engine.checks.north.gather import GAP_DAYS, PERIODS, REVIEW_SLOTS
from monitor.engine.checks.north.knowledge import SiteNotes
from monitor.engine.checks.north.wake_model import WakeModel
from monitor.engine.checks.north.wakes import WakeFit, WakeSums
from monitor.engine.judge.views import SiteView
from monitor.engine.times import DAY_US, SLOT_US

_PERIOD_SLOTS = 2 * REVIEW_SLOTS
# The oldest period takes in the next one, and fades by this much. So it remembers about 80 days.
_FADE = 0.9
# A turbine with less than this share of the usual count would only add noise to the fit.
_LEAST_SHARE = 0.25
# A known answer changes little, so it is fitted again once the evidence has grown by this share.
_REST_SHARE, _LONGEST_REST_US = 0.15, 15 * DAY_US
_OR_ELSE = "Mark a sensor in the layout as true_north, or give replay a --reference."


class Farm(NamedTuple):
    """The turbines whose wakes are fitted."""

    indices: list[int]
    # Their names, and then those of the others in the layout that cast wakes.
    names: list[str]
    model: WakeModel

    def sums(self, site: SiteView, periods: slice = slice(None)) -> WakeSums:
        tables = (site.turbines[f"north_{part}"] for part in ("ratios", "counts"))
        return WakeSums(*(one[self.indices, periods].sum(axis=1, dtype=float) for one in tables))


def farm_of(site: SiteView) -> Farm | str:
    """Or why there is none."""
    layout, names = site.layout, site.names
    if not layout:
        return ""
    listed = [index for index, name in enumerate(names) if name in layout]
    if not listed:
        return (
            f"The layout names none of this site's turbines: it has {next(iter(layout))!r}, and "
            f"the data has {min(names)!r}."
        )
    placed = [index for index in listed if not math.isnan(layout[names[index]].x_m)]
    if len(placed) < wakes.LEAST_TURBINES:
        return f"Wakes show it only among three or more turbines in the layout. {_OR_ELSE}"
    counts = site.turbines["north_counts"].sum(axis=(1, 2))
    least = _LEAST_SHARE * np.sort(counts[placed])[len(placed) // 2]
    # By name, so that the order in which the turbines first spoke has no say.
    indices = sorted((index for index in placed if counts[index] > least), key=names.__getitem__)
    if len(indices) < wakes.LEAST_TURBINES:
        if site.turbines["has_power"][placed].sum() >= wakes.LEAST_TURBINES:
            return wakes.TOO_LITTLE
        return f"Wakes show it only in the power of three or more turbines. {_OR_ELSE}"

    fitted = [names[index] for index in indices]
    # A mast casts no wake, nor does a turbine that never runs.
    idle = {names[index] for index in placed if not counts[index]}
    memo = site.judge.surroundings.memo
    if memo.get("north", (None,))[0] != (fitted, idle):
        skipped = idle.union(fitted)
        others = [name for name in sorted(layout) if name not in skipped]
        others = [name for name in others if not math.isnan(layout[name].x_m)]
        model = WakeModel([layout[name] for name in fitted], [layout[name] for name in others])
        memo["north"] = (fitted, idle), fitted + others, model
    return Farm(indices, *memo["north"][1:])


def take_layout(site: SiteView) -> None:
    """The wake sums owe nothing to the layout, and stay. All that was made of them goes."""
    record, found = site.record, site.notes_of(SiteNotes)
    record["north_layout_digest"] = record["layout_digest"]
    found.by_wakes, found.last_fit = SiteNotes().by_wakes, Estimate()
    site.turbines["north_placed"] = False
    farm = farm_of(site)
    for period, curve in enumerate(record["north_curves"]):
        own = slice(period, period + 1)
        curve[:] = WakeFit(farm.model, farm.sums(site, own)).curve if isinstance(farm, Farm) else 0


def mark_true_sensors(site: SiteView) -> None:
    layout, turbines, found = site.layout, site.turbines, site.notes_of(SiteNotes)
    marks = [name in layout and layout[name].true_north for name in site.names]
    for index in np.flatnonzero(~turbines["north_placed"]).tolist():
        found.lone.pop(site.names[index], None)
    turbines["north_is_true"], turbines["north_placed"] = marks, True
    if any(name not in layout or not layout[name].true_north for name in found.marked):
        # What a sensor said is no evidence once its mark is taken back.
        for table, prefix in ((site.record, "north_frame"), (turbines, "north_own")):
            table[f"{prefix}_today"], table[f"{prefix}_gaps_deg"] = 0.0, math.nan
        site.record["north_true_deg"] = math.nan
    found.marked = sorted(name for name, mark in zip(site.names, marks, strict=True) if mark)
    site.record["north_has_gaps"] |= any(marks)


def forget_frame(site: SiteView) -> None:
    """No turbine holds the frame any more, as when all are replaced. The next may be any other."""
    record, found, blank = site.record, site.notes_of(SiteNotes), SiteNotes()
    _drop_periods(site, PERIODS)
    record["north_period_slots"] = record["slot"]
    record["north_frame_today"], record["north_frame_gaps_deg"] = 0.0, math.nan
    found.by_wakes, found.by_reference, found.last_fit = blank.by_wakes, Estimate(), Estimate()
    found.turned_us, found.is_mixed = 0, False


def ask(site: SiteView, is_new_layout: bool) -> None:
    record, found = site.record, site.notes_of(SiteNotes)
    slot = int(record["slot"])
    if not record["north_period_slots"][-1]:
        record["north_period_slots"] = slot
    wakes_since_us = _ask_wakes(site, found)
    if is_new_layout:
        # These sums have been there for a while, and no incident should lapse for a second look.
        found.by_wakes = found.last_fit
    reference_since_us = _ask_reference(site, found)
    found.since_us = wakes_since_us if found.by_wakes.known else reference_since_us
    if slot - record["north_period_slots"][-1] >= _PERIOD_SLOTS:
        _begin_period(site, slot)

    record["north_due_slot"] = slot + REVIEW_SLOTS
    series = site.judge.surroundings.reference
    coming_us = (slot + 1 + np.arange(REVIEW_SLOTS)) * SLOT_US
    record["north_series_deg"] = math.nan if series is None else series.at(coming_us)
    # What a series has shown stands until it is too old, also when the series is no longer given.
    record["north_has_gaps"] = bool(found.by_reference.reason or found.by_reference.known)


def _ask_wakes(site: SiteView, found: SiteNotes) -> int:
    """Returns when the evidence begins."""
    farm, curves = farm_of(site), site.record["north_curves"]
    if isinstance(farm, str):
        found.by_wakes = found.last_fit = Estimate(reason=farm)
        return 0
    curves[-1] = WakeFit(farm.model, farm.sums(site, slice(-1, None))).curve
    if (first := first_after_turn(curves)) is not None:
        _drop_periods(site, first)
        found.turned_us = int(site.record["north_period_slots"][first]) * SLOT_US
        found.is_mixed = True
    since_us = found.turned_us or int(site.record["north_period_slots"][0]) * SLOT_US
    rest_us = min(_REST_SHARE * (site.now_us - since_us), _LONGEST_REST_US)
    if found.by_wakes.known and not found.is_mixed and site.now_us - found.fitted_us < rest_us:
        return since_us
    found.fitted_us = site.now_us
    fit = WakeFit(farm.model, farm.sums(site)).estimate()
    if found.is_mixed:
        later = int(curves.any(axis=1).argmax()) + 1
        if (pure := WakeFit(farm.model, farm.sums(site, slice(later, None))).estimate()).known:
            _drop_periods(site, later)
            fit, found.is_mixed = pure, False

    is_borne_out = abs(signed(fit.error_deg - found.last_fit.error_deg)) <= fit.uncertainty_deg
    if is_borne_out or not fit.known:
        found.by_wakes = fit
    else:
        found.by_wakes = Estimate(reason="The wakes give an answer that is still to be confirmed.")
    found.last_fit = fit
    return since_us


def _drop_periods(site: SiteView, count: int) -> None:
    site.record["north_curves"][:count] = 0
    site.turbines["north_ratios"][:, :count] = site.turbines["north_counts"][:, :count] = 0


def _begin_period(site: SiteView, slot: int) -> None:
    turbines, starts = site.turbines, site.record["north_period_slots"]
    for table in (turbines["north_ratios"], turbines["north_counts"], site.record["north_curves"]):
        table[..., 0, :] = _FADE * table[..., 0, :] + table[..., 1, :]
        table[..., 1:-1, :] = table[..., 2:, :]
        table[..., -1, :] = 0
    starts[1:] = [*starts[2:], slot]


def _ask_reference(site: SiteView, found: SiteNotes) -> int:
    """Returns when the evidence about the frame begins."""
    turbines, frame_gaps_deg = site.turbines, site.record["north_frame_gaps_deg"]
    is_given = site.record["has_reference"] or found.marked
    found.by_reference, found.lone = Estimate(), {}
    all_gaps_deg = frame_gaps_deg, turbines["north_own_gaps_deg"]
    if not is_given and all(np.isnan(gaps_deg).all() for gaps_deg in all_gaps_deg):
        return 0
    for index in np.flatnonzero(~knowledge.are_framed(turbines)).tolist():
        found.lone[site.names[index]] = _fit_gaps(site, turbines["north_own_gaps_deg"][index])
    found.by_reference, since_us = _fit_gaps(site, frame_gaps_deg)
    return since_us


def _fit_gaps(site: SiteView, ring_deg: Array) -> tuple[Estimate, int]:
    """The error, and when the evidence for it begins."""
    today = int(site.record["north_day"])
    gaps_deg = ring_deg[np.arange(today - GAP_DAYS + 1, today) % GAP_DAYS].astype(float)
    gaps_deg = reference.since_last_turn(gaps_deg)
    first_day = today - len(gaps_deg) + int(np.isnan(gaps_deg).argmin())
    return reference.fit_reference(gaps_deg), first_day * DAY_US

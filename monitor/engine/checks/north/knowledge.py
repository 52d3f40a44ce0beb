"""What the reviews have found, and each turbine's error as that and its present offset make it."""

import math

from msgspec import Struct

from monitor.engine.checks.north.estimate import Array, Estimate, combine
from monitor.engine.checks.north.gather import FRAMED_SLOTS, LONE_SLOTS
from monitor.engine.judge.views import SiteView
from monitor.engine.neighbours.frame import mean_level_deg
from monitor.engine.neighbours.reference import MIN_NEIGHBOURS
from monitor.engine.samples import Signal, Table

# How well a turbine's place in the frame is known.
_LEVEL_UNCERTAINTY_DEG = 1.0

NO_SOURCE = (
    "To find true north, give the turbines' positions with --layout, mark a sensor there as "
    "true_north, or give replay a --reference."
)
_NOT_YET = Estimate(reason="It takes a few weeks of wind to find true north.")
_LONE = Estimate(
    reason="It has too few neighbours to share the site's north. Mark a sensor in the layout as "
    "true_north, or give replay a --reference."
)
_NO_DIRECTION = Estimate(reason="It reports no direction or nacelle position.")
_MARKED = Estimate(0.0, 0.0, "mark in the layout")


class SiteNotes(Struct):
    # The error of the site's frame by each source, and when the evidence for it begins.
    by_wakes: Estimate = _NOT_YET
    by_reference: Estimate = Estimate()
    since_us: int = 0
    # An answer of the wakes is told only once the next review bears it out.
    last_fit: Estimate = Estimate()
    fitted_us: int = 0
    # When the frame last turned, and whether its oldest period may hold days from before that.
    turned_us: int = 0
    is_mixed: bool = False
    # The sensors marked as right that the daily gaps were made with.
    marked: list[str] = []
    # The errors of lone turbines, by the reference, each with the start of its evidence.
    lone: dict[str, tuple[Estimate, int]] = {}


def is_sought(site: SiteView) -> bool:
    record = site.record
    return bool(record["layout_digest"] or record["has_reference"] or record["north_has_gaps"])


def notes(site: SiteView) -> SiteNotes:
    """Blank while they rest on another layout than today's."""
    is_current = site.record["north_layout_digest"] == site.record["layout_digest"]
    return site.notes_of(SiteNotes) if is_current else SiteNotes()


def frame_error(site: SiteView) -> Estimate:
    found = notes(site)
    return combine(found.by_wakes, found.by_reference)


def are_framed(turbines: Table) -> Array:
    framed: Array = (turbines["compared_slots"] >= FRAMED_SLOTS) & ~turbines["foreign"]
    return framed & (turbines["north_lone_slots"] < LONE_SLOTS)


def errors(site: SiteView, indices: list[int] | None = None) -> list[Estimate]:
    """The present errors of these turbines, or of all in the order of the site's names."""
    indices = list(range(len(site.names))) if indices is None else indices
    if not is_sought(site):
        return [Estimate(reason=NO_SOURCE)] * len(indices)
    turbines, frame, lone = site.turbines, frame_error(site), notes(site).lone
    offsets_deg = (mean_level_deg(turbines) + turbines["shift_deg"])[indices]
    framed, result = are_framed(turbines), []
    for index, offset_deg in zip(indices, offsets_deg.tolist(), strict=True):
        name, turbine = site.names[index], turbines[index]
        if turbine["signal"] >= Signal.VANE:
            error = _NO_DIRECTION
        elif name in site.layout and site.layout[name].true_north:
            # While the wakes dispute it, it is no surer than the rest.
            error = frame if frame.is_disputed else _MARKED
        elif framed[index]:
            doubt_deg = math.hypot(_LEVEL_UNCERTAINTY_DEG, turbine["north_unrest_deg"])
            error = frame.plus(offset_deg, doubt_deg)
        # A new sensor is not placed until a review has dropped what was known of the old one.
        elif name in lone and turbine["north_placed"]:
            error = lone[name][0]
        elif frame.known:
            error = _NOT_YET if turbine["neighbour_count"] >= MIN_NEIGHBOURS else _LONE
        else:
            error = frame
        result.append(error if error.known or error.reason else _NOT_YET)
    return result

"""`north`: a turbine whose north setting is wrong by more than the tolerance."""

from collections.abc import Iterator

import numpy as np

from monitor.engine import orders
from monitor.engine.angles import signed
from monitor.engine.checks.pointing_facts import Facts, tenths
from monitor.engine.checks.verdicts import BAD, ENDED, NEWS, Finding, Kind, Seen, Verdicts
from monitor.engine.memory import Memory
from monitor.engine.model.standing import CORRECTED, OFF, RIGHT
from monitor.engine.results import Evidence
from monitor.engine.times import SLOT_US

KEY = "north"


def check(seen: Seen, _memory: Memory) -> Iterator[Verdicts]:
    """An incident opens and ends half an uncertainty to either side of the tolerance."""
    north, pointing, standing = seen.model.north, seen.model.pointing, seen.model.standing
    if not (north.is_known or north.is_new_layout or north.frame.is_disputed):
        return
    tolerance_deg = seen.surroundings.settings.north_tolerance_deg
    errors_deg, margins_deg = north.errors_deg(pointing), north.uncertainties_deg(pointing) / 2
    # A vane's error can hide the encoder's, or make all of the error.
    encoders_deg = np.abs(signed(errors_deg - standing["vane_deg"]))
    is_lone = ~north.own["is_framed"] & seen.features.wind["operating"]
    # An open offset already tells of a turbine that has left its normal.
    at_rest = ((standing["shown"] == RIGHT) & ~pointing["unsettled"]) | is_lone
    beyond = at_rest & (encoders_deg > tolerance_deg + margins_deg)
    within_deg = np.maximum(tolerance_deg - margins_deg, tolerance_deg / 2)
    within = at_rest & (np.maximum(encoders_deg, np.abs(errors_deg)) < within_deg)
    # Whatever the verified correction has left is no reason for a second visit.
    within |= at_rest & ~beyond & standing["is_news"] & (standing["ending"] == CORRECTED)
    if north.is_new_layout:
        within[0] |= np.isnan(errors_deg[0])
    # No correction may stand while the sources disagree.
    within |= np.isnan(errors_deg) & north.frame.is_disputed

    is_sure = ~np.isnan(errors_deg) & (at_rest | (standing["shown"] >= OFF))
    codes = np.where(within, ENDED, np.where(standing["is_news"], NEWS, BAD) * is_sure)

    def finding(row: int, index: int) -> Finding:
        facts = Facts(seen, row, index)
        if np.isnan(facts.north_deg):
            return Finding(KEY, resolution="withdrawn")
        if codes[row, index] == ENDED:
            return Finding(KEY, evidence=facts.measured(), resolution="corrected")
        uncertainty_deg = 2 * float(margins_deg[row, index])
        evidence = tenths(north_error_deg=facts.north_deg, uncertainty_deg=uncertainty_deg)
        evidence |= {"source": north.source(index)} | facts.order()
        if evidence.get("repair") != "verifying":
            evidence |= _correction(facts, evidence)
        # A step or a turn of the site begins a new stage. Otherwise it is only better measured.
        since_us = max(int(north.own["since"][index]), facts.pointing.since) * SLOT_US
        return Finding(KEY, since_us, evidence, stage_us=since_us, told_by=facts.told_by)

    yield Verdicts(KEY, codes, finding, may_fire=beyond)


def _correction(facts: Facts, order: Evidence) -> Evidence:
    if not facts.vane.can_tell and "vane_error_deg" not in order:
        return tenths(correction_deg=-facts.north_deg)
    left_out_deg = float(order.get("vane_error_deg", 0)) + float(order.get("vane_doubt_deg", 0))
    return tenths(correction_deg=signed(left_out_deg - facts.north_deg))


def _describe(facts: Evidence, _is_site: bool) -> str:
    return (
        f"has read {facts['north_error_deg']:+.0f}° from true north "
        f"(±{facts['uncertainty_deg']:.0f}°, by the {facts['source']})"
    )


KINDS = (
    Kind(
        KEY,
        noun="the error",
        describe=_describe,
        advise=orders.advice,
        has_changed=lambda told, found: orders.has_changed(told, found, "north_error_deg"),
    ),
)

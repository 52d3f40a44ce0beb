"""`speed_bias`: an offset that shows in light wind but not in strong, or the other way round."""

from collections.abc import Iterator

import numpy as np

from monitor.engine.angles import signed
from monitor.engine.checks.verdicts import BAD, GOOD, SUSPECT, Finding, Kind, Seen, Sign, Verdicts
from monitor.engine.memory import Memory
from monitor.engine.model import parameters
from monitor.engine.model.direction import LIGHT_MPS, STRONG_MPS
from monitor.engine.model.parameters import Proof
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal
from monitor.engine.tables import Array, anywhere
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, SLOT_US

KEY = "speed_bias"
# Healthy vanes read some degrees apart in light and strong wind. A bias is at least this, and this
# many times the turbine's wander and the σ of its level.
_LEAST_DEG, _SIGMAS = 9.0, 3.0
_LEAST_SLOTS = 2 * HOUR_SLOTS
# An offset that ends as the wind changes looks like a bias, until the wind has changed again. But
# a day of light wind has enough ups and downs to tell them apart.
_CHANGES = 2
_NEWS_DEG = 6.0


def _contrast_deg(seen: Seen) -> Array:
    contrast_deg: Array = signed(seen.model.light["level_deg"] - seen.model.pointing["level_deg"])
    return contrast_deg


def suspects(seen: Seen) -> bool:
    return anywhere(np.abs(_contrast_deg(seen)) >= _LEAST_DEG)


def check(seen: Seen, _memory: Memory) -> Iterator[Verdicts | Sign]:
    light, pointing, contrast_deg = seen.model.light, seen.model.pointing, _contrast_deg(seen)
    size_deg = np.abs(contrast_deg)
    known = (light["slots"] >= _LEAST_SLOTS) & (pointing["reference_deg"] + size_deg < np.inf)
    codes = known * np.where(size_deg < _LEAST_DEG / 2, GOOD, SUSPECT)
    noise_deg = np.maximum(pointing["wander_deg"], pointing["sigma_deg"])
    in_light = bad = known & (size_deg >= np.maximum(_LEAST_DEG, _SIGMAS * noise_deg))
    if bad.any():
        normal_deg = seen.model.standing["normal_deg"]
        light_deg, strong_deg = (
            np.abs(signed(one["level_deg"] - normal_deg)) for one in (light, pointing)
        )
        # Beside an offset it is taken for the usual sort, which shows in light wind.
        in_light = light_deg > np.minimum(strong_deg, size_deg / 2)
        bad &= light["exposure"] * size_deg**2 >= parameters.of(seen.surroundings, Proof).exposure
        bad &= (light["changes"] >= _CHANGES) | (light["slots"] >= DAY_SLOTS)
        bad &= (pointing["warm_up"] >= 1) & (seen.block.slots["signal"] == Signal.DIRECTION)
        codes[bad] = BAD
        is_all = bad & (np.minimum(light_deg, strong_deg) < size_deg / 2)
        yield Sign(KEY, is_all, pointing["since"] * is_all)

    def finding(row: int, index: int) -> Finding:
        bias_deg = round(float(contrast_deg[row, index]), 1)
        evidence: Evidence = {"bias_deg": bias_deg, "below_mps": LIGHT_MPS + 0.5}
        if not in_light[row, index]:
            evidence = {"bias_deg": -bias_deg, "above_mps": STRONG_MPS - 0.5}
        return Finding(KEY, int(pointing["since"][row, index]) * SLOT_US, evidence)

    yield Verdicts(KEY, codes, finding)


def _describe(facts: Evidence, _is_site: bool) -> str:
    side = "below" if "below_mps" in facts else "above"
    band = f"{side} {facts[f'{side}_mps']:g} m/s"
    return f"has read {facts['bias_deg']:+.0f}° against its neighbours, only {band},"


def _has_changed(told: Evidence, found: Evidence) -> bool:
    return abs(float(found["bias_deg"]) - float(told["bias_deg"])) >= _NEWS_DEG


KINDS = (
    Kind(
        KEY,
        noun="the speed bias",
        describe=_describe,
        advise=lambda _facts, _is_site: "check the vane for a stiff bearing or a bent fin",
        hold_slots=12 * HOUR_SLOTS,
        has_changed=_has_changed,
        signals=(Signal.DIRECTION,),
        needs_neighbours=True,
    ),
)

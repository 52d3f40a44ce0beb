"""Ice is weather, so it is one incident of the site, which names the turbines that it is on."""

from collections.abc import Iterator

import numpy as np

from monitor.engine.checks.verdicts import GOOD, NEWS, Finding, Kind, Seen, Sign, Verdicts
from monitor.engine.features.ice import FREEZING_C, THAW_C
from monitor.engine.memory import Memory
from monitor.engine.results import Evidence
from monitor.engine.tables import anywhere
from monitor.engine.times import DAY_SLOTS, SLOT_US, slot_at

KEY = "icing"
# Ice comes and goes through a cold spell. A thaw ends the incident at once.
_HOLD_SLOTS = 2 * DAY_SLOTS
_NAMED = 4


def suspects(seen: Seen) -> bool:
    last_slots = seen.features.ice["last_slot"][-1]
    return anywhere(last_slots >= seen.block.moments["slot"][0] - _HOLD_SLOTS)


def check(seen: Seen, _memory: Memory) -> Iterator[Verdicts | Sign]:
    ice, moments = seen.features.ice, seen.block.moments
    iced, slots = ice["doubted"], slot_at(moments["passed_us"])
    codes, site_codes = np.full(iced.shape, GOOD), np.full(len(iced), GOOD)
    if suspects(seen):
        air_c = np.fmin.reduce(ice["air_c"], axis=1)
        lately = moments["slot"] - ice["last_slot"].max(axis=1) <= _HOLD_SLOTS
        thawed = lately & (air_c > (FREEZING_C + THAW_C) / 2)
        slots[thawed] = _HOLD_SLOTS + 1
        yield Sign("ice", iced, ice["spoiled_since"])
        yield Sign("icy_weather", np.broadcast_to((lately & ~thawed)[:, None], iced.shape))
        # A site of one turbine has no incidents of its own.
        lone = seen.block.slots["joined"].sum(axis=1) == 1
        codes[iced & lone[:, None]] = site_codes[iced.any(axis=1) & ~lone] = NEWS

    def finding(row: int, _index: int) -> Finding:
        indices = np.flatnonzero(iced[row])
        onset_us = int(ice["spoiled_since"][row, indices].min()) * SLOT_US
        evidence: Evidence = {}
        if not np.isnan(air_c[row]):
            evidence["temperature_c"] = round(float(air_c[row]), 1)
        return Finding("icing", onset_us, evidence, turbines=tuple(seen.names[i] for i in indices))

    yield Verdicts(KEY, site_codes, finding, slots)
    yield Verdicts(KEY, codes, finding, slots[:, None].repeat(iced.shape[1], axis=1))


def _describe(found: Evidence, is_site: bool) -> str:
    cold = f" at {found['temperature_c']:.0f} °C" if "temperature_c" in found else ""
    whose = f"the wind sensors of {found['turbines']}" if is_site else "its sensors"
    if int(found["sensors"]) > _NAMED:
        whose = f"the wind sensors of {found['sensors']} turbines"
    return f"has had ice on {whose}{cold}"


KINDS = (
    Kind(
        "icing",
        "the ice",
        _describe,
        lambda _found, _is_site: (
            "check the sensors' heating and its fuse, and beware of falling ice"
        ),
        hold_slots=_HOLD_SLOTS,
        has_changed=lambda told, found: told["sensors"] != found["sensors"],
    ),
)

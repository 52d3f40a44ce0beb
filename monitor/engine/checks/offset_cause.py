"""Which part is behind an offset, and what it costs.

A slipped yaw encoder and a turned vane give the same angles. But the controller steers by the vane,
so a turned vane puts the rotor out of the wind, and the power falls by about cos² of the offset.
The power is measured against the turbine's own anemometer and against its peers', and a cause is
named only when the two agree and the loss in question is large against their scatter.
"""

import dataclasses
import math

import numpy as np
from msgspec import Struct

from monitor.circular.core.jit import Floats, compiled
from monitor.engine.checks import ratios, yaw_error
from monitor.engine.checks.check import Check, Finding, Verdict
from monitor.engine.checks.ratios import DAY_BLOCKS, PEERS, POWER
from monitor.engine.judge.views import TurbineView
from monitor.engine.results import Evidence
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.statistics import median
from monitor.engine.times import DAY_US

# A smaller offset would cost under 5%, which the power's scatter hides.
_LEAST_DEG = 13.0
# A turned vane of more than this would stop the turbine, so any larger loss is taken as this one's.
_GROSS_DEG = 70.0
_LEAST_BLOCKS = 2
# The loss of a turned vane must be this many σ of its measurement, for either cause to be named.
_SIGMAS = 5.0
_LEAST_SCATTER = 0.01
# The shares of that loss up to which the cause is the encoder, and from which it is the vane.
_ENCODER_SHARE, _VANE_SHARE = 0.35, 0.55

_ADVICE = {
    "encoder": "the yaw encoder and set north again; the turbine produces as usual",
    "vane": "the vane's mounting on the nacelle, since the rotor is out of the wind",
    "unknown": "the north calibration, the yaw encoder and the vane's mounting",
}


class Notes(Struct):
    """The last diagnosis, and the onset of the stage that it was of."""

    since_us: int = 0
    blocks: int = 0
    cause: str = "unknown"
    loss_percent: int | None = None


def advice(finding: Finding) -> str:
    """What to check for an offset."""
    found = finding.evidence
    lost = found.get("loss_percent")
    cost = f"; about {lost}% of the power is lost" if lost else ""
    return _ADVICE[str(found.get("cause", "unknown"))] + cost


@compiled
def _observe(_site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    turbine.encoder_blamed &= turbine.shift_deg != 0
    maybe = abs(turbine.shift_deg) >= _LEAST_DEG and not turbine.encoder_blamed
    turbine.out_of_wind = maybe or turbine.yaw_held or turbine.seized
    return False


def _amend(turbine: TurbineView, finding: Finding) -> Finding:
    if finding.kind != "offset" or finding.verdict is not Verdict.BAD:
        return finding
    notes, found = turbine.notes_of(Notes), finding.evidence
    offset_deg, since_us = float(found["offset_deg"]), finding.stage_us or finding.onset_us
    # A further step may be another part's. A further episode is the same fault.
    is_further = since_us > notes.since_us + DAY_US and "episodes" not in found
    if is_further or turbine.incident(finding.key) is None:
        notes.cause, notes.loss_percent = "unknown", None
    notes.since_us = since_us
    if "follows" in found:
        notes.cause, notes.loss_percent = "encoder", 0
    elif abs(offset_deg) >= _LEAST_DEG and _is_worth_a_look(turbine.record, notes):
        notes.blocks = int(turbine.record["blocks"])
        cause, loss_percent = diagnose(turbine.record, offset_deg, since_us)
        # A curtailed week does not undo what was known.
        if cause != "unknown":
            notes.cause, notes.loss_percent = cause, loss_percent
    turbine.record["encoder_blamed"] = notes.cause == "encoder"
    evidence: Evidence = {"cause": notes.cause}
    if notes.loss_percent is not None and found.get("present", 1):
        evidence["loss_percent"] = notes.loss_percent
    return dataclasses.replace(finding, evidence=finding.evidence | evidence)


def _is_worth_a_look(record: Record, notes: Notes) -> bool:
    """A known cause is looked at again after three days, and an unknown one after each block."""
    wait = 1 if notes.cause == "unknown" else 3 * DAY_BLOCKS
    return bool(record["has_power"] and abs(record["blocks"] - notes.blocks) >= wait)


def diagnose(record: Record, offset_deg: float, since_us: int) -> tuple[str, int | None]:
    table, starts_us = ratios.last_blocks(record)
    table, scatters = table[:, starts_us >= since_us], record["ratio_scatters"]
    if table.shape[1] < _LEAST_BLOCKS:
        return "unknown", None
    slope = ratios.speed_per_power(record)
    # The ratios are of speeds, so this is how much more wind the turbine would seem to need.
    expected = -slope * math.log(1 - yaw_error.loss(min(abs(offset_deg), _GROSS_DEG)))
    by_peers = _measure(table[POWER] - table[PEERS], math.hypot(scatters[POWER], scatters[PEERS]))
    by_own = by_peers if record["cup_wrong"] else _measure(table[POWER], scatters[POWER])
    if by_own is None or by_peers is None or expected < _SIGMAS * by_own[1]:
        return "unknown", None
    own, peers, doubt = by_own[0] / expected, by_peers[0] / expected, by_peers[1] / expected
    if own < _ENCODER_SHARE and peers < _ENCODER_SHARE + doubt:
        return "encoder", 0
    if own > _VANE_SHARE and peers > _VANE_SHARE - doubt:
        return "vane", round(100 * (1 - math.exp(-by_own[0] / slope)))
    return "unknown", None


def _measure(values: Floats, daily_scatter: float) -> tuple[float, float] | None:
    """The median of some blocks, and its σ."""
    known = values[~np.isnan(values)]
    if len(known) < _LEAST_BLOCKS:
        return None
    return median(known), max(daily_scatter, _LEAST_SCATTER) * math.sqrt(DAY_BLOCKS / len(known))


CHECK = Check(
    name="offset_cause",
    kinds=(),
    observe=_observe,
    review=lambda _site, _due: (),
    amend=_amend,
    notes=Notes,
    fields=(
        # The rotor may stand askew, so its power says nothing of the wind.
        Field("out_of_wind", "?"),
        Field("encoder_blamed", "?"),
    ),
)

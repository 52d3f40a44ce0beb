"""A wind speed that is dead, frozen, or off by a factor.

A turbine whose anemometer is in doubt is no longer calm on its own word. Its speed is taken from
its power or its peers, so that its direction is still watched.
"""

import math
from collections.abc import Iterator

from monitor.circular.core.jit import compiled
from monitor.engine.checks import pace, ratios
from monitor.engine.checks.anemometer import factor, halted
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence
from monitor.engine.samples import Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import HOUR_SLOTS

# For the main and the spare cup.
KEYS = ("anemometer", "anemometer.spare")
_INPUTS = ("wind_speed", "spare_wind_speed")
# Outside this range of the speed that its power implies, a cup cannot say what is calm.
_GROSS_ERROR = 0.4


@compiled
def _prepare(site: Record, turbines: Table, index: int) -> None:
    turbine = turbines[index]
    if not (turbine.heard and (turbine.speed_doubted or math.isnan(turbine.speed_mps))):
        return
    wind_mps = _best_guess_mps(turbine)
    if not math.isnan(wind_mps):
        turbine.speed_mps = wind_mps
        running = not (turbine.power_kw <= 0 or math.isnan(turbine.direction_deg))
        turbine.operating = running and wind_mps >= site.calm_below_mps


@compiled
def _best_guess_mps(turbine: Record) -> float:
    if turbine.cup_error and turbine.cups_mps[0] >= halted.DEAD_MPS and not turbine.wrong_cup:
        return float(turbine.cups_mps[0] / math.exp(turbine.cup_error))
    if not (math.isnan(turbine.cups_mps[1]) or turbine.cup_halted[1]):
        return float(turbine.cups_mps[1])
    if not math.isnan(turbine.around_mps) and not turbine.mistimed:
        return float(turbine.around_mps)
    return ratios.implied_mps(turbine)


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine = turbines[index]
    if not turbine.heard:
        return False
    due = False
    for cup in range(2):
        halted.follow(site, turbine, cup)
        faulty = turbine.halt_weights[cup] >= 1 or (turbine.cup_error and turbine.wrong_cup == cup)
        due |= pace.is_due(turbine.spare_pace if cup else turbine.cup_pace, site.slot, bool(faulty))
    turbine.cup_wrong = turbine.cup_error != 0
    turbine.speed_doubted = (
        turbine.cup_halted[0]
        or (turbine.cup_wrong and not turbine.wrong_cup)
        or turbine.off_curve < -_GROSS_ERROR
        or turbine.cup_iced
    )
    if turbine.block_closed:
        turbine.cup_suspect = not turbine.cup_wrong and factor.is_suspect(turbine)
        due |= turbine.cup_suspect or (turbine.cup_wrong and turbine.blocks % 4 == 0)
    return due


def _review(_site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    for turbine in due:
        record = turbine.record
        factor.judge(record, bool(record["cup_suspect"]))
        record["cup_suspect"] = False
        for cup, key in enumerate(KEYS):
            slots = int(record["cup_slots"][cup])
            fault = halted.convicted(record, cup) or factor.convicted(record, cup)
            if fault is None:
                verdict = Verdict.SUSPECT if record["cup_halted"][cup] else Verdict.GOOD
                yield turbine.finding(key, verdict, "anemometer", slots=slots)
                continue
            onset_us, evidence = fault
            if sensor := turbine.label(_INPUTS[cup]) or (cup and _INPUTS[cup]):
                evidence["sensor"] = str(sensor)
            # A controller starts and stops by this speed.
            grave = evidence["cause"] != "factor" and not cup
            yield turbine.finding(
                key,
                Verdict.BAD,
                "anemometer",
                onset_us,
                evidence,
                "critical" if grave else "warning",
                slots=slots,
            )


def _follow_up(turbine: TurbineView) -> None:
    for key, name in zip(KEYS, ("cup_pace", "spare_pace"), strict=True):
        turbine.record[name][pace.TOLD] = turbine.incident(key) is not None


def _accept(turbine: TurbineView) -> None:
    """A new calibration or transfer function is a factor that was meant."""
    if turbine.record["cup_error"]:
        turbine.resolve(KEYS[turbine.record["wrong_cup"]], "accepted")
        turbine.record["cup_error"] = 0.0
        ratios.start_afresh(turbine.record)


def _describe(finding: Finding) -> str:
    found = finding.evidence
    on = f" on {found['sensor']}" if "sensor" in found else ""
    if found["cause"] == "factor":
        error = float(found["factor"]) - 1
        return f"has read the wind speed {abs(error):.0%} too {'high' if error > 0 else 'low'}{on}"
    if found["cause"] == "dead":
        return f"has read no wind speed{on} while the wind blows"
    return f"has had its wind speed{on} frozen at {found['speed_mps']:g} m/s"


def _advice(finding: Finding) -> str:
    return {
        "dead": "the anemometer for a seized bearing or lost cups, and its supply and cable",
        "frozen": "the anemometer's input channel and its tag, which repeats an old value",
        "factor": "the anemometer's bearing and cups, and its slope and unit in the logger",
    }[str(finding.evidence["cause"])]


def _has_changed(told: Evidence, found: Evidence) -> bool:
    return "factor" in told and abs(float(found["factor"]) / float(told["factor"]) - 1) >= 0.05


CHECK = Check(
    name="anemometer",
    kinds=(
        Kind(
            "anemometer",
            noun="the anemometer's fault",
            describe=_describe,
            advice=_advice,
            # A failing cup often turns again for some hours.
            hold_slots=12 * HOUR_SLOTS,
            has_changed=_has_changed,
            explains=("unwatched",),
            can_be_accepted=True,
        ),
    ),
    prepare=_prepare,
    observe=_observe,
    review=_review,
    follow_up=_follow_up,
    accept=_accept,
    fields=(
        *halted.FIELDS,
        *factor.FIELDS,
        Field("cup_wrong", "?"),
        Field("cup_suspect", "?"),
        pace.field("cup_pace"),
        pace.field("spare_pace"),
    ),
)

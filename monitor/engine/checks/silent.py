"""No data, or none that can be used, from a turbine or from the whole site."""

import math
from collections.abc import Iterator

from monitor.circular.core.jit import compiled
from monitor.engine.checks.check import Check, Finding, Kind, Verdict
from monitor.engine.judge.views import SiteView, TurbineView
from monitor.engine.results import Evidence
from monitor.engine.samples import Signal, Table
from monitor.engine.state.fields import Field, Record
from monitor.engine.times import SECOND_US, SLOT_US

KEY = "silent"

# What a slot shows. A calm may come with no direction, so it cannot show that a vane is back.
_NOTHING, _UNUSABLE, _CALM, _SOUND = range(4)


def limit_us(settings: Record, period_us: int) -> int:
    """How long a turbine may be quiet. `settings` may also be the site's record, which has them."""
    periods_us = settings.silent_after_periods * (period_us or SLOT_US)
    return int(max(settings.silent_after_s * SECOND_US, periods_us))


_limit_us = compiled(limit_us)


@compiled
def _shown(turbine: Record) -> int:
    has_angle = not math.isnan(turbine.direction_deg) or turbine.signal == Signal.NONE.value
    if turbine.samples and has_angle:
        return _SOUND
    if not turbine.heard:
        return _NOTHING
    return _CALM if turbine.samples == turbine.heard else _UNUSABLE


@compiled
def _observe_site(site: Record, turbines: Table) -> bool:
    best = _NOTHING
    for index in range(len(turbines)):
        best = max(best, _shown(turbines[index]))
    if best == _SOUND:
        site.unusable_us = 0
    elif best == _UNUSABLE:
        if not site.unusable_us:
            site.unusable_since_us = site.now_us - min(site.passed_us, SLOT_US)
        site.unusable_us += min(site.passed_us, max(site.period_us, SLOT_US))
    most_us = _limit_us(site, site.period_us)
    site.had_gap = site.is_history and site.passed_us - SLOT_US > most_us
    return bool(site.had_gap or site.silent != (site.unusable_us > most_us))


@compiled
def _observe(site: Record, turbines: Table, index: int) -> bool:
    turbine, shown = turbines[index], _shown(turbines[index])
    site_is_due = index == site.leader and _observe_site(site, turbines)
    if shown == _SOUND or (shown == _CALM and not turbine.unusable_us):
        turbine.quiet_us = turbine.unusable_us = 0
        turbine.quiet_since_us = turbine.sent_us
    elif shown == _CALM:
        turbine.quiet_us = turbine.unusable_us
    elif not (site.unusable_us or turbine.awaited):
        # Time in which the whole site was away is not held against a turbine.
        passed_us = min(site.passed_us, max(turbine.period_us, SLOT_US))
        turbine.quiet_us += passed_us
        turbine.unusable_us += passed_us * (shown == _UNUSABLE)
        turbine.quiet_since_us = turbine.quiet_since_us or turbine.sent_us
    if turbine.silent:
        return bool(site_is_due or not turbine.quiet_us)
    return bool(site_is_due or turbine.quiet_us >= _limit_us(site, turbine.period_us))


def _review(site: SiteView, due: list[TurbineView]) -> Iterator[Finding]:
    record = site.record
    recovered = Finding(KEY, Verdict.GOOD, "silent", resolution="recovered")
    if record["had_gap"]:
        gap_us = int(record["passed_us"])
        yield site_is_silent(site.now_us - gap_us, gap_us, "no_data")
    unusable_us = int(record["unusable_us"])
    record["silent"] = unusable_us > _after_us(site, record["period_us"])
    if record["silent"]:
        yield site_is_silent(int(record["unusable_since_us"]), unusable_us, "unusable")
    else:
        yield recovered
    for turbine in due:
        quiet_us = int(turbine.record["quiet_us"])
        too_long = quiet_us >= _after_us(site, turbine.record["period_us"])
        if too_long:
            yield _turbine_is_silent(turbine, quiet_us)
        elif not quiet_us:
            yield turbine.finding(KEY, Verdict.GOOD, "silent", slots=int(record["closed"]))
        turbine.record["silent"] = too_long or bool(turbine.incident(KEY))


def _after_us(site: SiteView, period_us: int) -> int:
    return limit_us(site.settings, int(period_us))


def _turbine_is_silent(turbine: TurbineView, quiet_us: int) -> Finding:
    record = turbine.record
    cause = "unusable" if record["unusable_us"] > quiet_us / 2 else "no_data"
    evidence: Evidence = {
        "cause": "out_of_step" if record["astray"] else cause,
        "silent_s": quiet_us // SECOND_US,
        "period_s": round(int(record["period_us"]) / SECOND_US, 1),
    }
    return turbine.finding(KEY, Verdict.BAD, "silent", int(record["quiet_since_us"]), evidence)


def site_is_silent(since_us: int, silent_us: int, cause: str) -> Finding:
    evidence: Evidence = {"cause": cause, "silent_s": silent_us // SECOND_US}
    return Finding(KEY, Verdict.BAD, "silent", since_us, evidence, "critical")


def _describe(finding: Finding) -> str:
    return {
        "out_of_step": "has sent only times that are too far from its site's to be judged",
        "unusable": "has sent no usable data",
        "no_data": "has sent no data",
    }[str(finding.evidence["cause"])]


def _advice(finding: Finding) -> str:
    match finding.evidence["cause"]:
        case "unusable":
            return "the wind sensors and the quality of their tags"
        case "out_of_step":
            return "its clock and the delay on its link, or raise detection.max_late_days"
    if finding.turbine is None:
        return "the site's gateway and its link to the broker"
    return "the turbine's controller and its data link"


CHECK = Check(
    name="silent",
    kinds=(Kind("silent", "the silence", _describe, _advice, hold_slots=1),),
    fields=(
        Field("quiet_us", "i8"),
        # The part of that in which it did send, but nothing usable.
        Field("unusable_us", "i8"),
        Field("quiet_since_us", "i8"),
        Field("silent", "?"),
    ),
    site_fields=(
        Field("unusable_us", "i8"),
        Field("unusable_since_us", "i8"),
        Field("had_gap", "?"),
        Field("silent", "?"),
    ),
    observe=_observe,
    review=_review,
)

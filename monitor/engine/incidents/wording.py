"""The sentence that an alert has for a person: what, how large, since when, what to do."""

from msgspec.structs import replace

from monitor.engine.checks.verdicts import Kind
from monitor.engine.results import Alert, Evidence, Resolution

_RESOLUTIONS: dict[Resolution, str] = {
    "recovered": "has recovered from",
    "corrected": "has been corrected, which ends",
    "relearned": "has not moved back, but its first level was the wrong one, which ends",
    "accepted": "has a new normal, accepted by the operator, after",
    "replaced": "has a new sensor, which ends",
    "retired": "was retired with",
    "signal_changed": "now sends another kind of signal, which ends",
    "explained": "has another fault, which explains",
    "withdrawn": "has been judged again on fuller data, which does not bear out",
}
_REPAIRS = ("recovered", "corrected")
_MEASURED = {
    "measured_offset_deg": "it reads {:+z.1f}° against its neighbours",
    "measured_north_error_deg": "it is {:+z.0f}° from true north",
    "measured_vane_error_deg": "its vane is {:+z.0f}° off",
    "measured_factor": "its cup reads {:.2f} of the wind",
}


def worded(alert: Alert, kind: Kind) -> Alert:
    """The alert with the sentences that its facts make."""
    facts, is_site = alert.evidence, alert.turbine is None
    since = minute(str(facts.get("stage_started_at", alert.started_at)))
    description, advice = kind.describe(facts, is_site), kind.advise(facts, is_site)
    finding = f"{_who(alert)} {description} since {since}{_cost(facts)}"
    summary = f"{finding}; {advice}."
    return replace(alert, summary=summary, finding=finding, advice=advice, description=description)


def as_resolved(
    alert: Alert, noun: str, reason: Resolution, measured: Evidence | None = None
) -> Alert:
    finding = f"{_who(alert)} {_RESOLUTIONS[reason]} {noun} that began {minute(alert.started_at)}"
    evidence = alert.evidence | (measured or {}) | {"resolution": reason}
    evidence.pop("repair", None)
    daily_mwh = float(evidence.get("loss_mwh_per_day", 0))
    # A spell that has not lost a day's worth says nothing of a year.
    if reason in _REPAIRS and 0 < daily_mwh <= float(evidence.get("lost_mwh", daily_mwh)):
        evidence["regained_mwh_per_year"] = round(365 * daily_mwh)
    outcome = _outcome(evidence) if reason in _REPAIRS else ""
    results = [outcome] if outcome else []
    if regained := evidence.get("regained_mwh_per_year"):
        results.append(f"it regains about {regained} MWh a year")
    finding += f": {', '.join(results)}" if results else ""
    return replace(
        alert,
        state="resolved",
        summary=f"{finding}.",
        finding=finding,
        advice="",
        description=outcome,
        evidence=evidence,
    )


def _cost(facts: Evidence) -> str:
    if facts.get("repair") == "verifying":
        return ""
    if facts.get("cause") == "encoder":
        return ", which costs no energy"
    if not facts.get("loss_mwh_per_day"):
        return ""
    share = ""
    if "loss_from" in facts:
        how = "as measured" if facts["loss_from"] == "measurement" else "by the cos² rule"
        share = f"{facts['loss_percent']:.0f}% of its power below rated wind {how}, "
    so_far = f" and {facts['lost_mwh']:.1f} MWh so far" if "lost_mwh" in facts else ""
    return f", which costs {share}about {facts['loss_mwh_per_day']:.1f} MWh a day{so_far}"


def _outcome(facts: Evidence) -> str:
    said = [words.format(facts[name]) for name, words in _MEASURED.items() if name in facts]
    if facts.get("vane_checked") == 0 and facts["resolution"] == "corrected":
        said.append("the vane was not checked")
    return ", ".join(said)


def _who(alert: Alert) -> str:
    return f"Site {alert.site}" if alert.turbine is None else alert.turbine


def minute(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"

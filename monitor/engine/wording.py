"""The sentence that an alert has for a person: what, how large, since when, what to check."""

from monitor.engine.results import Alert, Resolution

# Stands between the finding and the advice in a summary.
ADVICE_MARK = "; check "

_RESOLUTIONS: dict[Resolution, str] = {
    "recovered": "has recovered from",
    "corrected": "now points to true north, after",
    "accepted": "has a new normal, accepted by the operator, after",
    "replaced": "has a new sensor, which ends",
    "retired": "was retired with",
    "signal_changed": "now sends another kind of signal, which ends",
    "explained": "has another fault, which explains",
    "withdrawn": "has been judged again on fuller data, which does not bear out",
}


def summary(site: str, turbine: str | None, what: str, started_at: str, advice: str) -> str:
    return f"{_who(site, turbine)} {what} since {minute(started_at)}{ADVICE_MARK}{advice}."


def resolved(alert: Alert, noun: str, reason: Resolution) -> str:
    who, since = _who(alert.site, alert.turbine), minute(alert.started_at)
    return f"{who} {_RESOLUTIONS[reason]} {noun} that began {since}."


def _who(site: str, turbine: str | None) -> str:
    return f"Site {site}" if turbine is None else turbine


def minute(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"

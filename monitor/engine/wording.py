"""The sentence that an alert has for a person: what, how large, since when, what to check."""

from typing import Literal, TypeAlias

from monitor.engine.checks.finding import Finding
from monitor.engine.results import Alert, Kind
from monitor.engine.times import rfc3339

Resolution: TypeAlias = Literal["recovered", "accepted", "retired", "signal_changed"]

# Stands between the finding and the advice in a summary.
ADVICE_MARK = "; check "

_ADVICE: dict[Kind, str] = {
    "offset": "the north calibration, the yaw encoder and the vane's mounting",
    "drift": "the yaw encoder for slip and the vane for a loose mounting",
    "stuck": "the vane for ice or a seized bearing, and its cable",
    "erratic": "the vane's fin, bearing and signal cable",
    "spikes": "the signal's connectors and shielding, and how the SCADA averages across north",
    "speed_bias": "the vane for a stiff bearing or a bent fin",
    "silent": "the turbine's controller and its data link",
}
_ADVICE_BY_CAUSE = {
    "link": "the data link, which is repeating old values",
    "nacelle": "the yaw drive and the yaw encoder",
    "unusable": "the wind sensors and the quality of their tags",
    "out_of_step": "its clock and the delay on its link, or raise detection.max_wait_s",
}
_SITE_ADVICE = "the site's gateway and its link to the broker"
_RESOLUTIONS: dict[Resolution, str] = {
    "recovered": "has recovered from",
    "accepted": "has a new normal, accepted by the operator, after",
    "retired": "was retired with",
    "signal_changed": "now sends another kind of signal, which ends",
}
_NOUNS: dict[Kind, str] = {
    "offset": "the offset",
    "drift": "the drift",
    "stuck": "the stuck signal",
    "erratic": "the erratic signal",
    "spikes": "the spikes",
    "speed_bias": "the speed bias",
    "silent": "the silence",
}


def summary(site: str, turbine: str | None, finding: Finding, started_at: str | None = None) -> str:
    since = _minute(started_at or rfc3339(finding.onset_us))
    usual = _ADVICE[finding.kind] if turbine is not None else _SITE_ADVICE
    advice = _ADVICE_BY_CAUSE.get(str(finding.evidence.get("cause")), usual)
    return f"{_who(site, turbine)} {_what(finding)} since {since}{ADVICE_MARK}{advice}."


def resolved(alert: Alert, reason: Resolution) -> str:
    who, since = _who(alert.site, alert.turbine), _minute(alert.started_at)
    return f"{who} {_RESOLUTIONS[reason]} {_NOUNS[alert.kind]} that began {since}."


def _who(site: str, turbine: str | None) -> str:
    return f"Site {site}" if turbine is None else turbine


def _minute(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"


def _what(finding: Finding) -> str:
    found = finding.evidence
    match finding.kind:
        case "offset":
            return f"reads {found['offset_deg']:+.0f}° against its neighbours, with an offset"
        case "drift":
            rate = f"{found['rate_deg_per_day']:+.2f}° a day"
            return f"reads {found['offset_deg']:+.0f}° against its neighbours, drifting {rate}"
        case "stuck" if found["cause"] == "link":
            return "has sent the same speed and direction under fresh times"
        case "stuck":
            return f"has been stuck at {found['direction_deg']:.0f}° in moving wind"
        case "erratic":
            return f"has had about {found['noise_deg']}° of noise on its direction"
        case "spikes":
            share = f"{found['spike_share']:.0%}"
            return f"has had {share} of its samples thrown by about {found['spike_deg']}°"
        case "speed_bias":
            side = "below" if "below_mps" in found else "above"
            band = f"{side} {found[f'{side}_mps']:g} m/s"
            return f"has read {found['bias_deg']:+.0f}° against its neighbours, only {band},"
        case "silent" if found["cause"] == "out_of_step":
            return "has been too far out of step with its site's time to be judged"
        case "silent":
            return f"has sent no {'usable ' if found['cause'] == 'unusable' else ''}data"

"""Alerts gathered into incidents, and worded for the worklist."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from monitor.engine.results import Alert, Kind
from monitor.engine.wording import ADVICE_MARK
from monitor.report import words

KIND_NAMES: dict[Kind, str] = {
    "offset": "Offset",
    "drift": "Drift",
    "stuck": "Stuck",
    "erratic": "Erratic",
    "spikes": "Spikes",
    "speed_bias": "Speed bias",
    "silent": "Silent",
}
KIND_MEANINGS: dict[Kind, str] = {
    "offset": "Reads a steady angle away from its neighbours",
    "drift": "Is turning slowly away from its neighbours",
    "stuck": "Its reading no longer follows the wind",
    "erratic": "Its reading is far noisier than usual",
    "spikes": "Single readings jump far off and back",
    "speed_bias": "Disagrees with its neighbours at some wind speeds",
    "silent": "Cannot be watched until its data is back",
}


@dataclass(frozen=True)
class Incident:
    # The alerts that described the fault, oldest first. The live page has only the newest.
    alerts: list[Alert]
    ended_us: int | None

    @property
    def newest(self) -> Alert:
        return self.alerts[-1]

    @property
    def started_us(self) -> int:
        return words.parse_us(self.newest.started_at)

    @property
    def name(self) -> str:
        return KIND_NAMES[self.newest.kind]

    @property
    def course(self) -> list[str]:
        """What the fault was at first, at its largest and in the end, where those differ."""
        largest = max(self.alerts, key=lambda one: abs(float(one.evidence.get("offset_deg", 0))))
        titles = map(title, (self.alerts[0], largest, self.newest))
        return [each for each, _ in groupby(titles)]


def gather(alerts: Iterable[Alert]) -> list[Incident]:
    """The incidents that these alerts tell of, in the order of their onsets."""
    stories: dict[str, list[Alert]] = {}
    for alert in alerts:
        stories.setdefault(alert.incident, []).append(alert)
    incidents = [
        Incident(story[:-1] or story, words.parse_us(story[-1].time))
        if story[-1].state == "resolved"
        else Incident(story, None)
        for story in stories.values()
    ]
    return sorted(incidents, key=lambda incident: incident.started_us)


def title(alert: Alert) -> str:
    """The fault and its size in a few words, such as "Offset +130°"."""
    name = KIND_NAMES[alert.kind]
    match alert.evidence:
        case {"offset_deg": float(offset_deg), "rate_deg_per_day": float(rate)}:
            return f"{name} {words.signed(offset_deg)}, at {abs(rate):.2g}° a day"
        case {"offset_deg": float(offset_deg)}:
            return f"{name} {words.signed(offset_deg)}"
        case {"bias_deg": float(bias_deg), "below_mps": speed_mps}:
            return f"{name} {words.signed(bias_deg)} below {speed_mps:g} m/s"
        case {"bias_deg": float(bias_deg), "above_mps": speed_mps}:
            return f"{name} {words.signed(bias_deg)} above {speed_mps:g} m/s"
        case {"spike_deg": spike_deg, "spike_share": share}:
            return f"{name} of {spike_deg:.0f}° in {share:.0%} of samples"
        case {"noise_deg": noise_deg}:
            return f"{name}, {noise_deg:.0f}° of noise"
        case {"cause": "link"}:
            return f"{name} data link"
        case {"cause": "unusable"}:
            return "No usable data"
        case {"cause": "out_of_step"}:
            return "Data out of step"
        case {"direction_deg": direction_deg}:
            return f"{name} at {direction_deg:.0f}°"
    return name


def advice(alert: Alert) -> str:
    """What to check: the end of the alert's summary."""
    check = alert.summary.rpartition(ADVICE_MARK)[2]
    return check[:1].upper() + check[1:]

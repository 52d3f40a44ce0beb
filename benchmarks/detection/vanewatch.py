"""vanewatch at its default settings, as a detector for the benchmark."""

from datetime import datetime

from benchmarks.detection.detector import Detector
from benchmarks.detection.records import Alarm, History
from monitor.engine.results import Output
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import to_us


def run(history: History, settings: DetectionSettings | None = None, scores=False) -> Output:
    site = Site("farm", settings or DetectionSettings(), all_scores=scores)
    return site.feed_block(history.block(), int(history.time_us[-1]))


def alarms(history: History, settings: DetectionSettings | None = None) -> list[Alarm]:
    """Each incident's firing, and each change of its diagnosis. Silences are left out."""
    result, latest = [], {}
    for alert in run(history, settings).alerts:
        before = latest.get(alert.incident)
        if alert.kind == "silent" or (before and before.kind == alert.kind):
            continue
        time_us = to_us(datetime.fromisoformat(alert.time))
        alarm = Alarm(time_us, alert.turbine, alert.kind, before.fired_us if before else time_us)
        latest[alert.incident] = alarm
        result.append(alarm)
    return result


VANEWATCH = Detector("vanewatch", alarms, names_faults=True)

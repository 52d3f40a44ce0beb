"""vanewatch at its default settings, as a detector for the benchmark."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from benchmarks.detection.detector import Detector
from benchmarks.detection.records import Alarm, History
from monitor.engine.results import Output
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import to_us
from monitor.report.collector import Collector, SiteReport

ALIGNMENT_KINDS = ("offset", "drift", "speed_bias")


def run(history: History, settings: DetectionSettings | None = None, scores=False) -> Output:
    site = Site("farm", settings or DetectionSettings(), all_scores=scores)
    return site.feed_block(history.block(), int(history.time_us[-1]))


def alarms(history: History, settings: DetectionSettings | None = None) -> list[Alarm]:
    """Each incident's firing, new diagnosis and further step. Silences are left out."""
    result, latest, stages = [], {}, set()
    for alert in run(history, settings).alerts:
        before, stage = latest.get(alert.incident), alert.evidence.get("stage_started_at")
        is_stage = bool(before and stage and alert.evidence.get("offset_deg"))
        is_stage = is_stage and (alert.incident, stage) not in stages
        stages.add((alert.incident, stage))
        if alert.kind == "silent" or (before and before.kind == alert.kind and not is_stage):
            continue
        time_us = to_us(datetime.fromisoformat(alert.time))
        fired_us = before.fired_us if before and not is_stage else time_us
        latest[alert.incident] = Alarm(time_us, alert.turbine, alert.kind, fired_us, is_stage)
        result.append(latest[alert.incident])
    return result


class Incident(NamedTuple):
    turbine: str
    started_us: int
    fired_us: int
    # The end of the record, if it is still open then.
    resolved_us: int


def report(history: History) -> SiteReport:
    """What a replay's report is made from, as it stands after the last sample."""
    block, collector = history.block(), Collector()
    # The grid has rows that nobody sent, which would pass for a turbine's rhythm.
    was_sent = ~(np.isnan(block.rows["speed_mps"]) & np.isnan(block.rows["direction_deg"]))
    site = Site("farm", DetectionSettings(), all_scores=True)
    collector.add(
        site.feed_block(replace(block, rows=block.rows[was_sent]), int(history.time_us[-1]))
    )
    return collector.close(site)


def alignment_incidents(history: History, told: SiteReport | None = None) -> list[Incident]:
    found = {}
    for alert in (told or report(history)).alerts:
        if alert.first_kind in ALIGNMENT_KINDS:
            started_us, time_us = (
                to_us(datetime.fromisoformat(time)) for time in (alert.started_at, alert.time)
            )
            fired_us = found[alert.incident].fired_us if alert.incident in found else time_us
            end_us = time_us if alert.state == "resolved" else int(history.time_us[-1])
            found[alert.incident] = Incident(alert.turbine, started_us, fired_us, end_us)
    return list(found.values())


VANEWATCH = Detector("vanewatch", alarms, names_faults=True)

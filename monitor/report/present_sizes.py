"""One present size for each fault, wherever a page shows it.

The engine refines a size all the time, but alerts only when it has moved by some degrees. So an
open incident's last stage takes its size from the turbine's status, in its evidence and its words.
"""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from monitor.engine.records import IncidentRecord
from monitor.engine.views import TurbineStatus
from monitor.report import faults

# A size that has moved further than this is no refinement, but a change that is yet to be told.
_SAME_LEVEL_DEG, _SAME_LEVEL_SHARE, _DRIFTING_SHARE = 6.0, 0.15, 0.5
_ANGLE = re.compile(r"(?<=[\s(])[-+±]\d+°")


def with_present_sizes(
    incidents: Iterable[IncidentRecord], statuses: Iterable[TurbineStatus]
) -> list[IncidentRecord]:
    troubled = {(one.site, one.turbine): one for one in statuses if one.incidents}
    return [
        _refined(incident, status)
        if incident.is_open and (status := troubled.get((incident.site, incident.turbine or "")))
        else incident
        for incident in incidents
    ]


def _refined(incident: IncidentRecord, status: TurbineStatus) -> IncidentRecord:
    stage = incident.stages[-1]
    is_north = incident.kind == faults.NORTH
    key = "north_error_deg" if is_north else "offset_deg"
    now_deg = status.north_error_deg if is_north else status.offset_deg
    if now_deg is None or key not in stage.evidence or not faults.is_present(stage):
        return incident
    told_deg = float(stage.evidence[key])
    moved_deg = abs((now_deg - told_deg + 180) % 360 - 180)
    share = _DRIFTING_SHARE if "rate_deg_per_day" in stage.evidence else _SAME_LEVEL_SHARE
    if moved_deg > max(_SAME_LEVEL_DEG, share * abs(told_deg)):
        evidence, angles = stage.evidence | {faults.UNTOLD_SIZE: now_deg}, {}
    else:
        evidence = stage.evidence | {key: now_deg}
        # The advice may have the correction, which is the size with its sign turned.
        angles = {f"{sign * told_deg:+.0f}°": f"{sign * now_deg:+.0f}°" for sign in (1, -1)}
        if is_north and (margin_deg := status.north_uncertainty_deg) is not None:
            angles[f"±{evidence['uncertainty_deg']:.0f}°"] = f"±{margin_deg:.0f}°"
            evidence["uncertainty_deg"] = margin_deg
    summary = _ANGLE.sub(lambda angle: angles.get(angle[0], angle[0]), incident.summary)
    last = replace(stage, evidence=evidence, summary=summary)
    return replace(incident, summary=summary, stages=(*incident.stages[:-1], last))

"""Made-up engine views, to put any situation on the page without running the engine."""

import re
from html import unescape

import numpy as np

from monitor.engine.results import Alert
from monitor.engine.times import HOUR_US, MINUTE_US, rfc3339
from monitor.engine.views import CURVE, RECENT, TREND, TurbineDetail, TurbineStatus
from monitor.report.page import live_page

NOW_US = 1_435_000_000_000_000 // HOUR_US * HOUR_US
HOURS = 500


def alert(turbine, site="north", kind="offset", hours_ago=100, **changes):
    fields = {
        "id": "a",
        "incident": f"{site}/{turbine}/{kind}/{hours_ago}",
        "state": "firing",
        "kind": kind,
        "first_kind": kind,
        "site": site,
        "turbine": turbine,
        "severity": "critical",
        "time": rfc3339(NOW_US),
        "started_at": rfc3339(NOW_US - hours_ago * HOUR_US),
        "summary": f"{turbine} has a fault; check the vane.",
        "evidence": {"offset_deg": 130.2} if kind == "offset" else {},
    }
    return Alert(**fields | changes)


def status(turbine, site="north", incidents=(), **changes):
    fields = {
        "site": site,
        "turbine": turbine,
        "condition": incidents[0].severity if incidents else "ok",
        "note": "",
        "signal": "direction",
        "samples": 3000,
        "judged": 2400,
        "last_sample": rfc3339(NOW_US),
        "offset_deg": incidents[0].evidence.get("offset_deg") if incidents else 0.3,
        "neighbours": [],
        "cannot_judge": [],
        "incidents": list(incidents),
    }
    return TurbineStatus(**fields | changes)


def detail(incidents=(), hours=HOURS):
    random = np.random.default_rng(1)
    recent = np.zeros(300, RECENT)
    recent["time_us"] = NOW_US - np.arange(300)[::-1] * 10 * MINUTE_US
    recent["speed_mps"] = random.uniform(2, 12, 300)
    recent["direction_deg"] = random.normal(0, 25, 300) % 360
    recent["residual_deg"] = random.normal(0, 3, 300) if hours else np.nan
    recent["flagged"][::60] = True
    trend = np.zeros(hours, TREND)
    trend["time_us"] = NOW_US - np.arange(1, hours + 1)[::-1] * HOUR_US
    trend["residual_deg"] = random.normal(0, 2, hours)
    curve = np.zeros(25, CURVE)
    curve["speed_mps"] = np.arange(25)
    curve["residual_deg"] = np.nan
    curve["residual_deg"][4:13] = 0.5 if hours else np.nan
    return TurbineDetail(recent, trend, curve, list(incidents))


def text(html):
    """What a reader sees, on one line."""
    return " ".join(unescape(re.sub("<[^>]*>", " ", html.split("<main>")[1])).split())


def page(statuses, query="", site_incidents=(), notices=(), hours=HOURS, past=()):
    incidents = {(each.site, each.turbine): each.incidents for each in statuses}

    def details(keys):
        return {key: detail([*past, *incidents[key]], hours) for key in keys}

    return "".join(live_page(query, statuses, site_incidents, details, notices=notices))

"""Made-up engine views, to put any situation on the page without running the engine."""

import re
from html import unescape

import numpy as np
from msgspec.structs import replace

from monitor.engine.model.north.views import NorthView, TurbineNorth, WakePlot, WakeSource
from monitor.engine.records import gather
from monitor.engine.results import Alert
from monitor.engine.times import DAY_US, HOUR_US, MINUTE_US, rfc3339
from monitor.engine.views import CURVE, RECENT, TREND, TurbineDetail, TurbineStatus
from monitor.report.collector import SiteReport
from monitor.report.figures import live_figures
from monitor.report.live import Present, live_page
from monitor.report.offline import report_page
from monitor.report.site_map import SiteNorth
from monitor.report.words import parse_us

NOW_US = 1_435_000_000_000_000 // HOUR_US * HOUR_US
HOURS = 500


def ago(hours):
    return rfc3339(NOW_US - round(hours * HOUR_US))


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
        "started_at": ago(hours_ago),
        "summary": f"{turbine} has a fault; check the vane.",
        "finding": f"{turbine} has a fault",
        "advice": "check the vane",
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


def farm(faulty=(), size=12):
    names = [f"T{number:02}" for number in range(size)]
    return [status(name, incidents=[alert(name)] if name in faulty else []) for name in names]


def detail(hours=HOURS, last_us=NOW_US, power=None):
    random = np.random.default_rng(1)
    recent = np.zeros(300, RECENT)
    recent["time_us"] = last_us - np.arange(300)[::-1] * 10 * MINUTE_US
    recent["speed_mps"] = random.uniform(2, 12, 300)
    recent["direction_deg"] = random.normal(0, 25, 300) % 360
    recent["residual_deg"] = random.normal(0, 3, 300) if hours else np.nan
    recent["flagged"][::60] = True
    trend = np.zeros(hours, TREND)
    trend["time_us"] = last_us - np.arange(1, hours + 1)[::-1] * HOUR_US
    trend["residual_deg"] = random.normal(0, 2, hours)
    curve = np.zeros(25, CURVE)
    curve["speed_mps"] = np.arange(25)
    curve["residual_deg"] = np.nan
    curve["residual_deg"][4:13] = 0.5 if hours else np.nan
    return TurbineDetail(recent, trend, curve, [], power=power)


def text(html):
    """What a reader sees, on one line."""
    main = html.split("<main>")[1].split("</main>")[0]
    main = re.sub("</?(a|b|bdi|button|dfn|em)( [^>]*)?>", "", main)
    return " ".join(unescape(re.sub("<[^>]*>", " ", main)).split())


def section(html, name):
    """The text of the section with this id, or nothing if there is none."""
    found = re.search(f'<section aria-labelledby="{name}">.*?</section>', html, re.DOTALL)
    return text(f"<main>{found[0]}") if found else ""


def headline(html):
    return unescape(re.search("<h1>(.*)</h1>", html)[1])


def charted(html):
    names = re.findall(r"<article .*?<h3 .*?<bdi>(.*?)</bdi>", html, re.DOTALL)
    return list(map(unescape, names))


def story(turbine, *sizes, site="north", ended=None, resolution="recovered", kind="offset"):
    """One incident's alerts: a stage for each (hours ago, evidence), and its end if it has one."""
    alerts = [
        alert(
            turbine,
            site,
            kind,
            sizes[0][0],
            state="updated" if number else "firing",
            time=ago(hours - 1),
            evidence=evidence | {"stage_started_at": ago(hours)},
        )
        for number, (hours, evidence) in enumerate(sizes)
    ]
    if ended is not None:
        evidence = alerts[-1].evidence | {"resolution": resolution}
        alerts.append(replace(alerts[-1], state="resolved", time=ago(ended), evidence=evidence))
    return alerts


def gap(turbine, hours_ago, hours=3, site="north"):
    return story(turbine, (hours_ago, {}), site=site, ended=hours_ago - hours, kind="silent")


def site_north(turbines, known=True, wakes=()):
    """`turbines` are (name, x_m, y_m, error_deg)."""
    members = [
        TurbineNorth(
            turbine=name,
            x_m=x_m,
            y_m=y_m,
            error_deg=error_deg,
            uncertainty_deg=None if error_deg is None else 3.0,
            beyond_tolerance=abs(error_deg or 0) > 10,
            true_north=False,
            note="",
        )
        for name, x_m, y_m, error_deg in turbines
    ]
    note = "North is known from the wakes." if known else "Give --layout."
    view = NorthView(
        site="north", known=known, source="", note=note, tolerance_deg=10, turbines=members
    )
    return SiteNorth(view, list(wakes))


def wake_plot(turbine, bearing_deg, is_true=True):
    directions_deg = np.arange(2.5, 360, 5)
    ratios = 1 - 0.4 * np.exp(-(((directions_deg - bearing_deg + 180) % 360 - 180) ** 2) / 100)
    return WakePlot(
        turbine=turbine,
        direction_deg=directions_deg.tolist(),
        observed=[None, *ratios[1:].tolist()],
        fitted=ratios.tolist() if is_true else [],
        samples=[50] * 72,
        sources=[WakeSource(turbine="upwind", bearing_deg=bearing_deg, distance_m=400)],
        is_true=is_true,
    )


class Monitor:
    """Stands in for a running monitor. `alerts` are those besides the statuses' own."""

    def __init__(self, statuses, alerts=(), hours=HOURS, records=(), days=0, north=None, **present):
        own = [alert for status in statuses for alert in status.incidents]
        incidents = {one.incident: one for one in [*gather([*alerts, *own]), *records]}
        self.present = Present(
            **{"time_us": NOW_US} | present, statuses=statuses, incidents=list(incidents.values())
        )
        self._last_us = {
            (one.site, one.turbine): parse_us(one.last_sample or ago(0)) for one in statuses
        }
        self._hours, self._days, self._north = hours, days, north
        self.asked = []

    def details(self, keys):
        self.asked.append(keys)
        return {key: detail(self._hours, self._last_us[key]) for key in keys}

    def record(self, site, turbine):
        return self.present.incidents

    def levels(self, site, turbine):
        days = np.zeros(self._days, TREND)
        days["time_us"] = (NOW_US // DAY_US - np.arange(self._days, 0, -1)) * DAY_US
        days["residual_deg"] = np.random.default_rng(2).normal(0, 1, self._days)
        return days

    def north(self, site, turbine):
        return self._north

    def page(self, query=""):
        return "".join(live_page(query, self.present, self))


def page(statuses, query="", **options):
    return Monitor(statuses, **options).page(query)


def report(statuses, alerts=(), north=None, power=None, **options):
    figures = live_figures(detail(power=power))
    own = [alert for status in statuses for alert in status.incidents]
    north = north or site_north([], known=False)
    by_turbine = {one.turbine: figures for one in statuses}
    site = SiteReport(statuses, by_turbine, [*alerts, *own], NOW_US, north)
    return report_page([site], **options)

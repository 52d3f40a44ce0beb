"""Runs made-up farms through the engine."""

from datetime import datetime
from functools import cache

from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_US, to_us
from tests.farm import NOW_US, START_US, make_farm

_SPOILED_FROM_DAY = 1.8


def new_site(**settings):
    return Site("hill", DetectionSettings(**settings), all_scores=True)


def run(farm, **settings):
    site = new_site(**settings)
    return site, site.feed_block(farm.block(), NOW_US)


def alerts_of(farm, **settings):
    return run(farm, **settings)[1].alerts


def alerts_at_one_hertz(spoil, kind):
    """Of three turbines that `spoil` spoils for half a day. The days before are judged once."""
    farm, (snapshot, alerts) = _at_one_hertz(), _healthy_at_one_hertz()
    spoil(farm, kind, _SPOILED_FROM_DAY)
    farm.sent[: farm.at(_SPOILED_FROM_DAY)] = False
    site, _ = Site.restore(snapshot, DetectionSettings(), all_scores=True)
    return alerts + site.feed_block(farm.block(), NOW_US).alerts


def _at_one_hertz():
    return make_farm(turbines=3, days=_SPOILED_FROM_DAY + 0.5, period_s=1, noise_deg=6)


@cache
def _healthy_at_one_hertz():
    farm = _at_one_hertz()
    farm.sent[farm.at(_SPOILED_FROM_DAY) :] = False
    site, output = run(farm)
    return site.snapshot(), output.alerts


def without_power(farm):
    """So that no update tells an offset's cause."""
    farm.power_kw[:] = float("nan")
    return farm


def story(alerts):
    """Who, what and in which state, leaving out the updates that change only a size."""
    told, kinds = [], {}
    for alert in alerts:
        if alert.state != "updated" or kinds[alert.incident] != alert.kind:
            told.append((alert.turbine, alert.kind, alert.state))
        kinds[alert.incident] = alert.kind
    return told


def day(time):
    """An alert's time, in days from the farm's start."""
    return (to_us(datetime.fromisoformat(time)) - START_US) / DAY_US


def status_of(site, turbine):
    return next(status for status in site.status() if status.turbine == turbine)

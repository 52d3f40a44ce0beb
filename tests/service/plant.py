"""Small made-up plants with faults, and what the engine alone makes of them."""

import json

import msgspec

from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from tests.farm import NOW_US, make_farm, payload


def faulty_plant(site="hill", days=14, seed=0):
    """Samples in time order. T02 turns by 60° for good on day 8; T03 sticks for day 10."""
    farm = make_farm(turbines=5, days=days, seed=seed, site=site)
    farm.direction_deg[farm.at(8) :, 1] += 60
    farm.direction_deg[farm.at(10) : farm.at(11), 2] = 123.0
    return farm.samples()


def in_time_order(*plants):
    return sorted((sample for plant in plants for sample in plant), key=lambda one: one.time_us)


def messages(samples):
    return [(f"scada/{one.site}/{one.turbine}", payload(one)) for one in samples]


def expected_alerts(samples, settings=None):
    """As JSON objects, site by site."""
    alerts = []
    for name in sorted({sample.site for sample in samples}):
        own = [sample for sample in samples if sample.site == name]
        alerts += Site(name, settings or DetectionSettings()).feed(own, NOW_US).alerts
    return json.loads(msgspec.json.encode(alerts))


def distinct_alerts(heard):
    """The alerts in these messages, site by site. A repeat must be the same in every field."""
    by_id = {}
    for message in list(heard):
        alert = json.loads(message.payload)
        assert by_id.setdefault(alert["id"], alert) == alert
    return sorted(by_id.values(), key=lambda alert: alert["site"])


def catch_up(broker):
    """Return once the monitor has committed all that was sent, and published its alerts."""
    with broker.marker("vanewatch/control/-/-/accept", "vanewatch/replies/-/-") as wait:
        wait()

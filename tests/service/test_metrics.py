import time

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.service.web.metrics import Observed
from monitor.service.web.metrics_fleet import fleet_metrics
from tests.farm import NOW_US, make_farm

HOUR_S = 3600


def observe(*farms, quiet_s=0):
    observed = Observed(DetectionSettings(), sites={})
    for farm in farms:
        site = observed.sites[farm.site] = Site(farm.site, observed.detection)
        site.feed_block(farm.block(), NOW_US)
        observed.arrived_s[farm.site] = time.time() - quiet_s
    return observed


def scrape(observed):
    """{short name: {label values, in the order of the labels' names: value}}"""
    found = {}
    for family in text_string_to_metric_families("".join(fleet_metrics(observed))):
        for sample in family.samples:
            series = found.setdefault(sample.name.removeprefix("vanewatch_"), {})
            labels = tuple(value for _, value in sorted(sample.labels.items()))
            assert labels not in series
            assert np.isfinite(sample.value)
            series[labels] = sample.value
    return found


def test_each_turbine_of_each_site_has_its_own_values():
    farms = make_farm(site="moor", seed=1), make_farm(turbines=3, site="coast", seed=2)
    metrics = scrape(observe(*farms))
    for farm in farms:
        for column, turbine in enumerate(farm.turbines):
            own = {name: series.get((farm.site, turbine)) for name, series in metrics.items()}
            direction_deg = farm.direction_deg[-1, column] % 360
            assert own["turbine_direction_degrees"] == pytest.approx(direction_deg, abs=1e-3)
            assert own["turbine_wind_speed_meters_per_second"] == farm.speed_mps[-1, column]
            assert own["turbine_last_sample_timestamp_seconds"] == farm.time_us[-1, column] / 1e6
            assert own["turbine_samples_total"] == len(farm.time_us)
            assert 1 < own["turbine_cmad_degrees"] < own["turbine_von_mises_cutoff_degrees"]
            assert own["turbine_need"] == own["turbine_open_incidents"] == 0
    assert "incidents_open" not in metrics


def test_what_is_not_yet_known_is_left_out():
    metrics = scrape(observe(make_farm(days=0.01)))
    assert len(metrics["turbine_samples_total"]) == 4
    assert not {"turbine_offset_degrees", "turbine_cmad_degrees", "turbine_kappa"} & metrics.keys()


def test_an_incident_shows_with_its_kind_size_and_onset():
    farm = make_farm()
    farm.direction_deg[farm.at(8) :, 1] += 90
    metrics = scrape(observe(farm))
    labels = ("offset", "critical", "hill", "T02")
    assert metrics["incidents_open"] == {labels: 1}
    onset_s = farm.time_us[farm.at(8), 1] / 1e6
    assert metrics["incident_onset_timestamp_seconds"][labels] == pytest.approx(onset_s, abs=HOUR_S)
    assert metrics["turbine_offset_degrees"]["hill", "T02"] == pytest.approx(90, abs=3)
    assert metrics["turbine_need"]["hill", "T02"] == 5
    assert list(metrics["turbine_open_incidents"].values()) == [0, 1, 0, 0]


def test_two_incidents_with_the_same_labels_are_one_series(monkeypatch):
    farm = make_farm()
    farm.direction_deg[farm.at(8) :, 1] += 90
    observed = observe(farm)
    twice = observed.sites["hill"].incidents() * 2
    monkeypatch.setattr(Site, "incidents", lambda _: twice)
    assert list(scrape(observed)["incidents_open"].values()) == [2]


def test_a_silent_turbine_loses_its_present_values():
    farm = make_farm()
    farm.sent[farm.at(9) :, 0] = False
    metrics = scrape(observe(farm))
    assert [turbine for _, turbine in metrics["turbine_direction_degrees"]] == farm.turbines[1:]
    assert ("hill", "T01") in metrics["turbine_last_sample_timestamp_seconds"]


@pytest.mark.parametrize(("quiet_s", "shown"), [(HOUR_S, True), (3 * HOUR_S, False)])
def test_a_site_that_stops_loses_them_too_without_any_tick(quiet_s, shown):
    metrics = scrape(observe(make_farm(), quiet_s=quiet_s))
    assert ("turbine_direction_degrees" in metrics) == shown
    assert set(metrics["turbine_need"].values()) == {0 if shown else 2}
    assert len(metrics["turbine_offset_degrees"]) == 4


def test_a_restored_site_has_no_present_values_until_it_sends():
    observed = observe(make_farm())
    observed.arrived_s.clear()
    metrics = scrape(observed)
    assert not {"turbine_direction_degrees", "site_last_arrival_timestamp_seconds"} & metrics.keys()


def test_a_silent_site_is_one_incident():
    observed = observe(make_farm())
    observed.sites["hill"].tick(48 * HOUR_S * 10**6)
    [(kind, _, site, turbine)] = scrape(observed)["incidents_open"]
    assert (kind, site, turbine) == ("silent", "hill", "_site")


def test_a_name_stays_inside_its_label():
    farm = make_farm(days=1, site="Côte d'Or")
    farm.turbines = ['T1"} 1', "back\\slash\\", "two\nlines", "{%s}"]
    metrics = scrape(observe(farm))
    assert list(metrics["turbine_samples_total"]) == [(farm.site, name) for name in farm.turbines]

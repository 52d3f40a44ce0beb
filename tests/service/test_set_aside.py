"""An exception in one site's engine sets that site aside, and loses nothing."""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from monitor.engine.site import Site
from monitor.fleet import journal
from monitor.service.status import read_status
from monitor.storage.folder import reading
from monitor.storage.store import Shelf
from tests.service.plant import expected_alerts
from tests.service.test_recovery import counts, feed, started, stored_alerts, two_sites

pytestmark = pytest.mark.slow


@contextmanager
def failing(method, site="hill"):
    """The call is made, and only then fails, so that the site is left changed."""
    real = getattr(Site, method)

    def call(self, *arguments):
        result = real(self, *arguments)
        if self.name == site:
            raise ZeroDivisionError("made up")
        return result

    with patch.object(Site, method, call):
        yield


def feed_in_parts(fleet, store, samples):
    for start in range(0, len(samples), 500):
        feed(fleet, store, samples[start : start + 500])


def assert_whole(folder, samples):
    with started(folder) as (fleet, _):
        assert (set(fleet.sites), fleet.set_aside.faults) == ({"hill", "dale"}, {})
    assert counts(read_status(folder)) == Counter((one.site, one.turbine) for one in samples)
    assert stored_alerts(folder) == expected_alerts(samples) != []
    with reading(folder) as store:
        assert not list(store.items(Shelf.KEPT, object))


@pytest.mark.parametrize(
    ("method", "healthy"), [("feed", 0), ("feed", 5000), ("snapshot_in_parts", 5000)]
)
def test_the_others_go_on_and_a_later_start_takes_the_kept_samples(
    tmp_path, monkeypatch, caplog, method, healthy
):
    monkeypatch.setattr(journal, "MIN_JOURNAL_SAMPLES", 3000)
    monkeypatch.setattr(journal, "JOURNAL_SAMPLES_PER_TURBINE", 0)
    samples = two_sites()
    with started(tmp_path) as (fleet, store):
        feed_in_parts(fleet, store, samples[:healthy])
        with failing(method):
            feed_in_parts(fleet, store, samples[healthy:12_000])
        assert (list(fleet.sites), fleet.turbine_count) == (["dale"], 5)
        assert ["ZeroDivisionError: made up" in one.text for one in fleet.set_aside.notices()] == [
            True
        ]
        assert fleet.set_aside.notices(only=["dale"]) == []
        assert "'hill' is set aside" in caplog.text
    with failing(method), started(tmp_path) as (fleet, store):
        feed_in_parts(fleet, store, samples[12_000:])
        fleet.save_all()
    statuses = read_status(tmp_path)
    assert [one.site for one in statuses if "set aside" in one.note] == ["hill"] * 5
    assert sum(one.samples for one in statuses if one.site == "dale") == len(samples) // 2
    assert_whole(tmp_path, samples)


@pytest.mark.parametrize("method", ["feed", "status"])
def test_a_fault_in_recovery_sets_aside_only_that_site(tmp_path, method):
    samples = two_sites()
    with started(tmp_path) as (fleet, store):
        feed_in_parts(fleet, store, samples[:4000])
        fleet.save_all()
        feed_in_parts(fleet, store, samples[4000:8000])
    with failing(method), started(tmp_path) as (fleet, store):
        assert (list(fleet.sites), list(fleet.set_aside.faults)) == (["dale"], ["hill"])
        assert counts(read_status(tmp_path)).total() == 8000
        feed_in_parts(fleet, store, samples[8000:])
    assert_whole(tmp_path, samples)

"""A flood of stray site names."""

import sys
import tracemalloc

import psutil
import pytest

from monitor.service import probation
from monitor.service.admission import FEW_SAMPLES
from monitor.service.probation import MOST_UNPROVEN_SITES
from monitor.service.status import read_status
from monitor.storage.store import Shelf
from tests.broker import NO_DROPS, Mosquitto
from tests.service.intake import offline
from tests.service.plant import catch_up, expected_alerts, faulty_plant, messages
from tests.service.running import Running
from tests.service.test_recovery import counts, stored_alerts

pytestmark = pytest.mark.slow


def sample(site, minute=0):
    payload = {"time": 1.6e9 + 60 * minute, "wind_speed": 7.0, "wind_direction": 180.0 + minute}
    return f"scada/{site}/T1", payload


def strays(start, stop):
    return [sample(f"stray-{number}") for number in range(start, stop)]


def test_stray_names_cost_little_and_a_real_site_among_them_loses_nothing(tmp_path):
    samples = faulty_plant()
    with offline(tmp_path) as monitor:
        monitor.receive(strays(0, MOST_UNPROVEN_SITES))
        tracemalloc.start()
        monitor.receive(strays(MOST_UNPROVEN_SITES, 1500))
        used_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert used_bytes < 1500 * 2000
        assert len(monitor.fleet.sites) == MOST_UNPROVEN_SITES
    for part in (samples[:4], samples[:FEW_SAMPLES]):
        with offline(tmp_path) as monitor:
            monitor.receive(messages(part))
            assert monitor.observed.waiting_sites == 1501 - MOST_UNPROVEN_SITES
    with offline(tmp_path) as monitor:
        monitor.receive(messages(samples[FEW_SAMPLES:]))
    with offline(tmp_path) as monitor:
        assert len(monitor.fleet.sites) == MOST_UNPROVEN_SITES + 1
        assert monitor.store.get(Shelf.PROBATION, "hill", object) is None
    assert sum(one.samples for one in read_status(tmp_path) if one.site == "hill") == len(samples)
    assert stored_alerts(tmp_path) == expected_alerts(samples)


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's memory")
def test_stray_names_with_memory_capped_at_200_mb_above_idle(tmp_path):
    samples = faulty_plant()
    with Mosquitto(tmp_path, NO_DROPS) as broker, Running(tmp_path, broker) as monitor:
        cap = psutil.Process(monitor.process.pid).memory_info().vms + 200 * 10**6
        for part in (samples[:5000], samples[5000:]):
            psutil.Process(monitor.process.pid).rlimit(psutil.RLIMIT_AS, (cap, cap))
            broker.publish([*strays(0, 1500), *messages(part)])
            catch_up(broker)
            assert monitor.get("/metrics")[0] == 200
            assert "MemoryError" not in monitor.log
            assert psutil.Process(monitor.process.pid).memory_info().vms < cap
            monitor.kill()
            monitor.start()
    statuses = read_status(monitor.state)
    assert sum(one.samples for one in statuses if one.site == "hill") == len(samples)
    assert any(one.incidents for one in statuses if one.site == "hill")


@pytest.mark.parametrize(
    "making_way",
    [
        [sample("a", minute) for minute in range(1, FEW_SAMPLES + 1)],
        [("vanewatch/control/a/T1/retire", {"id": "1"})],
    ],
)
def test_a_name_that_waits_gets_the_place_of_a_site_that_needs_it_no_more(
    tmp_path, monkeypatch, making_way
):
    monkeypatch.setattr(probation, "MOST_UNPROVEN_SITES", 1)
    with offline(tmp_path) as monitor:
        monitor.receive([sample("a"), sample("b")])
        assert list(monitor.fleet.sites) == ["a"]
        monitor.receive(making_way)
        monitor.receive([sample("b", 1)])
    assert counts(read_status(tmp_path))["b", "T1"] == 2


def test_the_names_that_wait_are_bounded_and_the_longest_quiet_is_counted_out(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(probation, "MOST_UNPROVEN_SITES", 0)
    monkeypatch.setattr(probation, "MOST_WAITING_NAMES", 3)
    with offline(tmp_path) as monitor:
        for minute in range(FEW_SAMPLES + 1):
            monitor.receive([sample("real", minute), *strays(2 * minute, 2 * minute + 2)])
        assert len(list(monitor.store.items(Shelf.PROBATION, object))) == 3
        assert monitor.observed.rejected["too_many_sites"] == 2 * (FEW_SAMPLES + 1) - 3
    assert counts(read_status(tmp_path)) == {("real", "T1"): FEW_SAMPLES + 1}

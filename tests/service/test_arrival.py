"""However the samples arrive, each counts once and the incidents are those of a replay."""

import time
from contextlib import suppress

import pytest
from msgspec.structs import replace

from monitor.engine.times import DAY_US, HOUR_US
from monitor.service.status import read_status
from tests.broker import NO_DROPS, Mosquitto
from tests.farm import START_US
from tests.service import arrivals
from tests.service.plant import catch_up, distinct_alerts, expected_alerts, faulty_plant
from tests.service.running import Running

pytestmark = pytest.mark.slow
# It hides the day on which T02 turns.
OUTAGE_US = [START_US + 7 * DAY_US]


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrival")
    with Mosquitto(folder, NO_DROPS) as broker, Running(folder, broker) as monitor:
        yield broker, monitor, broker.listen("vanewatch/alerts/#")


def send(plant, uploads):
    plant[0].publish(upload.message for upload in uploads)


def assert_as_replayed(plant, samples):
    """Returns the site's alerts."""
    (broker, monitor, heard), site = plant, samples[0].site
    wanted = arrivals.incidents_of(expected_alerts(samples))
    assert {("T02", "offset"), ("T03", "stuck")} <= {(one.turbine, one.kind) for one in wanted}

    def alerts():
        return [alert for alert in distinct_alerts(heard) if alert["site"] == site]

    def unmatched():
        return arrivals.unmatched(wanted, arrivals.incidents_of(alerts()))

    catch_up(broker)
    assert sum(one.samples for one in read_status(monitor.state) if one.site == site) == len(
        samples
    )
    with suppress(AssertionError):
        monitor.wait_until(lambda: unmatched() == ([], []), timeout_s=90)
    assert unmatched() == ([], [])
    return alerts()


def test_six_hours_at_a_time_turbine_after_turbine(plant):
    samples = faulty_plant("rounds")
    send(plant, arrivals.in_rounds(samples, 6 * HOUR_US))
    assert "silent" not in {alert["kind"] for alert in assert_as_replayed(plant, samples)}


def test_arrays_of_days_with_pauses_between_the_turbines(plant):
    samples = faulty_plant("arrays")
    for upload in arrivals.in_arrays(samples, 4 * DAY_US):
        send(plant, [upload])
        catch_up(plant[0])
        if upload.samples[0].turbine == "T01":
            time.sleep(3)
    assert_as_replayed(plant, samples)


@pytest.mark.parametrize("turbine", ["T02", None])
def test_a_live_sample_and_then_three_days_of_backlog(plant, turbine):
    samples = faulty_plant(f"outage-{turbine}")
    send(plant, arrivals.after_outages(samples, OUTAGE_US, turbine))
    assert_as_replayed(plant, samples)


def test_a_monitor_whose_clock_is_three_hours_behind(plant):
    samples = faulty_plant("ahead")
    ahead_us = (time.time_ns() // 1000 // HOUR_US + 4) * HOUR_US - samples[-1].time_us
    samples = [replace(one, time_us=one.time_us + ahead_us) for one in samples]
    in_2099 = replace(samples[-1], time_us=samples[-1].time_us + 80 * 365 * DAY_US)
    send(plant, arrivals.at_once([*samples[:5000], in_2099, *samples[5000:]]))
    assert_as_replayed(plant, samples)

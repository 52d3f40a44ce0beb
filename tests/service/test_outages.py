"""Crashes, broker outages, network faults and a full disk, against real brokers."""

import json
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.broker import EACH_BROKER, EACH_BROKER_AND_PROTOCOL, NO_DROPS, Mosquitto, wait_until
from tests.farm import make_farm
from tests.rabbitmq import RabbitMQ
from tests.service.plant import (
    catch_up,
    distinct_alerts,
    expected_alerts,
    faulty_plant,
    in_time_order,
    messages,
)
from tests.service.relay import Relay
from tests.service.running import Running, Unforked


def assert_nothing_lost(monitor, broker, heard, samples):
    expected = expected_alerts(samples)
    catch_up(broker)
    assert monitor.samples() == len(samples)
    wait_until(lambda: len(distinct_alerts(heard)) >= len(expected), "the alerts")
    assert distinct_alerts(heard) == expected != []


def interrupt_under_load(monitor, broker, samples, interrupt, times):
    """Call `interrupt` while each part of the stream is on its way."""
    stream, size = messages(samples), len(samples) // times + 1
    with ThreadPoolExecutor(1) as publisher:
        for start in range(0, len(stream), size):
            sending = publisher.submit(broker.publish, stream[start : start + size])
            monitor.wait_for_samples(start + size // 4)
            interrupt()
            sending.result()


@EACH_BROKER_AND_PROTOCOL
def test_repeated_kills_under_load_lose_and_repeat_nothing(tmp_path, broker, protocol):
    samples = in_time_order(*(faulty_plant(f"site{seed}", seed=seed) for seed in range(2)))
    heard, presence = broker.listen("vanewatch/alerts/#"), broker.listen("vanewatch/status")
    with Running(tmp_path, broker, config=f'[broker]\nprotocol = "{protocol}"') as monitor:

        def kill():
            monitor.kill()
            monitor.start(wait=False)

        interrupt_under_load(monitor, broker, samples, kill, times=3)
        assert_nothing_lost(monitor, broker, heard, samples)
    assert b"offline" in [one.payload for one in presence]


@EACH_BROKER_AND_PROTOCOL
def test_cut_connections_lose_and_repeat_nothing(tmp_path, broker, protocol):
    samples, heard = faulty_plant(), broker.listen("vanewatch/alerts/#")
    config = f'[broker]\nprotocol = "{protocol}"'
    with Relay(broker) as relay, Running(tmp_path, relay, config=config) as monitor:
        interrupt_under_load(monitor, broker, samples, relay.cut, times=4)
        assert_nothing_lost(monitor, broker, heard, samples)
        assert monitor.metric("vanewatch_broker_connections_total") > 1


@EACH_BROKER
def test_sigterm_drains_and_the_next_start_goes_on(tmp_path, broker):
    samples, heard = faulty_plant(), broker.listen("vanewatch/alerts/#")
    with Unforked(tmp_path, broker) as monitor:
        # At QoS 0 the broker would not send these again.
        with monitor.paused():
            broker.publish(messages(samples[:500]), qos=0)
            monitor.process.terminate()
        assert monitor.process.wait(120) == 0
        assert monitor.samples() == 500
        broker.publish(messages(samples[500:]))
        monitor.start()
        assert_nothing_lost(monitor, broker, heard, samples)
        assert "recovered" not in monitor.log.split("connected to")[0]
        assert monitor.metric("vanewatch_rejected_total") == 0


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        (Mosquitto, [NO_DROPS, "persistence true"]),
        pytest.param(RabbitMQ, [], marks=pytest.mark.interop),
    ],
)
def test_it_waits_for_the_broker_and_survives_its_restart(tmp_path, kind, lines):
    samples = faulty_plant()
    with kind(tmp_path, *lines) as broker:
        broker.stop()
        with Running(tmp_path, broker, wait=False) as monitor:
            monitor.wait_until(lambda: "cannot reach the broker" in monitor.get("/readyz")[1])
            assert (monitor.get("/readyz")[0], monitor.get("/healthz")[0]) == (503, 200)
            broker.start()
            monitor.wait_until(monitor.is_ready)
            with monitor.paused():
                broker.publish(messages(samples[:3000]))
                broker.stop()
                broker.start()
                heard = broker.listen("vanewatch/alerts/#")
                broker.publish(messages(samples[3000:]))
            assert_nothing_lost(monitor, broker, heard, samples)
            assert monitor.metric("vanewatch_notice") is None


def test_a_broker_that_forgot_everything_gets_the_subscriptions_and_states_again(tmp_path):
    samples = faulty_plant()
    with Mosquitto(tmp_path, NO_DROPS) as broker, Running(tmp_path, broker) as monitor:
        broker.publish(messages(samples[:-5]))
        catch_up(broker)
        broker.stop()
        monitor.wait_until(lambda: not monitor.is_ready())
        broker.start()
        monitor.wait_for_log("has lost the monitor's session")
        state = broker.listen("vanewatch/state/hill/T02")
        assert json.loads(wait_until(lambda: state)[0].payload)["incidents"]
        broker.publish(messages(samples[-5:]))
        monitor.wait_for_samples(len(samples))


@EACH_BROKER
def test_its_own_outage_and_the_backlog_after_it_fire_no_silent(tmp_path, broker):
    """The sites may be quiet for 8 s. The network swallows everything for longer than that."""
    config = "[detection]\nsilent_after_s = 8\n[broker]\nkeepalive_s = 10"
    samples = make_farm(days=0.01, period_s=0.5).samples()
    heard = broker.listen("vanewatch/alerts/#")
    with Relay(broker) as relay, Running(tmp_path, relay, config=config) as monitor:
        broker.publish(messages(samples[:400]))
        catch_up(broker)
        relay.swallows = True
        broker.publish(messages(samples[400:]))
        monitor.wait_for_log("no answer for 10 s")
        assert not monitor.is_ready()
        assert monitor.metric("vanewatch_alerts_total") == 0
        relay.swallows = False
        relay.cut()
        monitor.wait_for_samples(len(samples))
        # Now that the site is really quiet, the first alert dates from its last sample.
        first = json.loads(wait_until(lambda: heard)[0].payload)
        assert first["time"] == monitor.status()[0]["last_sample"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
@EACH_BROKER
def test_a_full_disk_stops_acknowledgements_and_fails_the_health_check(tmp_path, broker):
    samples, heard = faulty_plant(), broker.listen("vanewatch/alerts/#")

    def limit_files_to(size):
        resource.prlimit(monitor.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def fill_disk_and_publish(part):
        catch_up(broker)
        before = monitor.samples()
        limit_files_to(4096)
        broker.publish(messages(part))
        monitor.wait_until(lambda: monitor.get("/healthz")[0] == 503)
        assert "cannot write the state" in monitor.get("/readyz")[1]
        monitor.wait_until(lambda: monitor.metric("vanewatch_lag_seconds") > 1)
        assert monitor.samples() == before

    with Running(tmp_path, broker) as monitor:
        fill_disk_and_publish(samples[:5000])
        limit_files_to(resource.RLIM_INFINITY)
        monitor.wait_for_samples(5000)
        monitor.wait_until(monitor.is_ready)
        # Had it acknowledged any of these, they would now be gone.
        fill_disk_and_publish(samples[5000:])
        assert heard == []
        monitor.kill()
        monitor.start()
        assert_nothing_lost(monitor, broker, heard, samples)


@EACH_BROKER
def test_half_joined_tags_survive_a_kill(tmp_path, broker):
    config = '[[sources]]\ntopic = "farm/{turbine}/{tag}"\ntags = {speed = "ws", direction = "wd"}'
    stamp = round(time.time())
    with Running(tmp_path, broker, config=config) as monitor:
        broker.publish([("farm/T01/ws", {"value": 7.0, "timestamp": stamp})])
        catch_up(broker)
        monitor.kill()
        monitor.start()
        broker.publish([("farm/T01/wd", {"value": 180.0, "timestamp": stamp})])
        monitor.wait_for_samples(1)

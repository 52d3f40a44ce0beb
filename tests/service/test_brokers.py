"""Where brokers differ from each other, and the losses that they can cause."""

import json
import shutil
import time
from types import SimpleNamespace

import psutil
import pytest

from monitor.mqtt.settings import BrokerSettings
from tests.broker import RABBITMQ, Mosquitto, wait_until
from tests.farm import make_farm
from tests.service.plant import catch_up, faulty_plant, messages
from tests.service.running import Running, vanewatch

pytestmark = pytest.mark.slow
PROTOCOLS = pytest.mark.parametrize("protocol", ["5", "3.1.1"])
ON_RABBITMQ = pytest.mark.parametrize("broker", [RABBITMQ], indirect=True)
GOOD = {"time": "2020-01-01T00:00:00Z", "wind_speed": 7.0, "wind_direction": 180.0}


def assert_shown(monitor, kind, words):
    monitor.wait_until(lambda: monitor.metric("vanewatch_notice", kind=kind) == 1)
    assert words in monitor.log


def test_a_session_that_is_lost_while_the_monitor_is_stopped_is_shown_and_remembered(tmp_path):
    with Mosquitto(tmp_path) as broker, Running(tmp_path, broker) as monitor:
        assert monitor.metric("vanewatch_notice") is None
        monitor.kill()
        broker.stop()
        broker.start()
        monitor.start()
        assert_shown(monitor, "session_lost", "Turn on its persistence")
        monitor.kill()
        monitor.start()
        assert monitor.metric("vanewatch_notice", kind="session_lost") == 1
        assert "has lost" not in monitor.log


@ON_RABBITMQ
def test_the_granted_session_expiry_is_told_and_blamed(tmp_path, broker):
    with Running(tmp_path, broker) as monitor:
        assert monitor.metric("vanewatch_broker_session_expiry_seconds") == 86_400
        assert "for only 86,400 s" in monitor.log
        monitor.stop()
        monitor.config.write_text("[broker]\nsession_expiry_s = 1")
        monitor.start()
        monitor.stop()
        time.sleep(3)
        monitor.start()
        assert_shown(monitor, "session_lost", "It keeps a session for only 1 s")


def test_dropped_messages_are_a_loss_only_if_they_can_be_the_monitors(tmp_path):
    samples = messages(faulty_plant()[:100])
    with (
        Mosquitto(tmp_path, "max_queued_messages 10", "sys_interval 1") as broker,
        Running(tmp_path / "a", broker) as monitor,
    ):
        monitor.stop()
        broker.publish(samples)
        with Running(tmp_path / "b", broker) as other:
            other.wait_until(lambda: other.metric("vanewatch_broker_dropped_messages_total"))
            assert other.metric("vanewatch_notice") is None
            assert "broker dropped" not in other.log
        monitor.start()
        assert_shown(monitor, "broker_dropped", "max_queued_messages")


def test_a_fresh_state_takes_over_the_session_of_the_one_that_was_moved_away(tmp_path, broker):
    with Running(tmp_path, broker) as monitor:
        monitor.stop()
        shutil.move(monitor.state, tmp_path / "old")
        broker.publish([("scada/hill/T1", GOOD)])
        monitor.start()
        monitor.wait_for_samples(1)


def test_commands_use_the_prescribed_client_id_as_a_prefix(tmp_path):
    env = {"VANEWATCH_BROKER__CLIENT_ID": "plant-vanewatch"}
    with Mosquitto(tmp_path, "clientid_prefixes plant-") as broker:
        broker.settings = BrokerSettings(url=broker.url, client_id="plant-test")
        with Running(tmp_path, broker, env=env) as monitor:
            broker.publish([("scada/hill/T1", GOOD)])
            retire = ["retire", "hill", "T1", "--broker", broker.url]
            assert "broker.client_id" in vanewatch(*retire).stderr
            assert vanewatch(*retire, env=env).returncode == 0
            assert monitor.metric("vanewatch_broker_connections_total") == 1


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
def test_it_runs_on_a_broker_without_retained_messages(tmp_path, protocol):
    with Mosquitto(tmp_path, "retain_available false") as broker:
        states = broker.listen("vanewatch/state/hill/T1")
        with Running(tmp_path, broker, config=f'[broker]\nprotocol = "{protocol}"') as monitor:
            broker.publish([("scada/hill/T1", GOOD)])
            wait_until(lambda: states)
            assert "keeps no retained messages" in monitor.log
            assert f"with MQTT {protocol.replace('auto', '5')}," in monitor.log
            assert monitor.metric("vanewatch_broker_connections_total") == 1


@ON_RABBITMQ
def test_dots_that_the_broker_rewrites_are_put_back(tmp_path, broker):
    config = '[[sources]]\ntopic = "plant.v1/{site}"\nfields = {turbine = "name"}'
    with Running(tmp_path, broker, config=config) as monitor:
        broker.publish([("plant.v1/hill", GOOD | {"name": "WTG.01"})])
        monitor.wait_for_samples(1)
        monitor.wait_for_log("turns dots in topics into slashes")
        assert vanewatch("retire", "hill", "WTG.01", "--broker", broker.url).returncode == 0


@ON_RABBITMQ
def test_a_backlog_is_lag_and_no_silence_where_pings_overtake_it(tmp_path, broker):
    """The monitor is held still most of the time, so that the backlog lasts."""
    config = "[detection]\nsilent_after_s = 2\nsilent_after_periods = 2"
    quiet = make_farm(days=0.0002, period_s=0.5, site="dale").samples()
    backlog = make_farm(days=0.01, period_s=0.5).samples()
    heard = broker.listen("vanewatch/alerts/dale/#")
    with Running(tmp_path, broker, config=config) as monitor:
        monitor.stop()
        broker.publish(messages([*quiet[:-4], *backlog, *quiet[-4:]]))
        monitor.start()
        while (monitor.metric("vanewatch_lag_seconds") or 0) < 4:
            assert monitor.samples() < len(backlog), "the backlog went unnoticed"
            with monitor.paused():
                time.sleep(1)
        monitor.wait_for_samples(len(quiet) + len(backlog))
        first = json.loads(wait_until(lambda: heard)[0].payload)
        last_samples = {one["last_sample"] for one in monitor.status() if one["site"] == "dale"}
        assert {first["time"]} == last_samples


@PROTOCOLS
def test_an_oversized_message_is_refused_without_taking_memory(tmp_path, broker, protocol):
    with Running(tmp_path, broker, config=f'[broker]\nprotocol = "{protocol}"') as monitor:
        process = psutil.Process(monitor.process.pid)
        peak_bytes = before_bytes = process.memory_info().rss
        with monitor.paused():
            broker.publish([("scada/hill/T1", bytes(100_000_000)), ("scada/hill/T1", GOOD)])
        while not monitor.samples():
            peak_bytes = max(peak_bytes, process.memory_info().rss)
        assert peak_bytes - before_bytes < 50_000_000
        assert_shown(monitor, "message_too_large", "scada/hill/T1")
        catch_up(broker)
        monitor.kill()
        monitor.start()
        catch_up(broker)
        assert monitor.metric("vanewatch_rejected_total", reason="too_large") == 0


@ON_RABBITMQ
def test_data_and_commands_flow_over_a_websocket(tmp_path, broker):
    samples, url = faulty_plant()[:2000], broker.websocket_url
    config = '[broker]\nprotocol = "3.1.1"'
    with Running(tmp_path, SimpleNamespace(url=url), config=config) as monitor:
        broker.publish([("scada/hill/T01", bytes(5_000_000)), *messages(samples)])
        monitor.wait_for_samples(len(samples))
        assert vanewatch("retire", "hill", "T01", "--broker", url).returncode == 0
        assert monitor.metric("vanewatch_broker_connections_total") == 1
    with Running(tmp_path, SimpleNamespace(url=f"{url}x"), wait=False) as monitor:
        monitor.wait_for_log("HTTP 404; check the port and the path")

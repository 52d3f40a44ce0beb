"""Passwords, TLS and access rules, against a real Mosquitto."""

import socket
import subprocess
from types import SimpleNamespace

import pytest

from monitor.mqtt.settings import BrokerSettings
from tests.broker import NO_DROPS, Mosquitto, wait_until
from tests.programs import free_port, require
from tests.rabbitmq import RabbitMQ
from tests.service.plant import distinct_alerts, expected_alerts, faulty_plant, messages
from tests.service.running import Running, vanewatch

PASSWORD = "correct horse"


def refusal(folder, broker, **options):
    with Running(folder, broker, wait=False, **options) as monitor:
        assert monitor.process.wait(300) == 1
        assert "Traceback" not in monitor.log
        return monitor.log


@pytest.fixture
def guarded(tmp_path):
    passwords = tmp_path / "passwords"
    subprocess.run(
        [require("mosquitto_passwd"), "-c", "-b", passwords, "monitor", PASSWORD], check=True
    )
    with Mosquitto(tmp_path, f"password_file {passwords}", anonymous=False) as broker:
        broker.settings = BrokerSettings(url=broker.url, username="monitor", password=PASSWORD)
        yield broker


def test_a_password_comes_from_a_file_or_the_environment_and_is_not_logged(tmp_path, guarded):
    (tmp_path / "secret").write_text(f"{PASSWORD}\r\n", encoding="utf-8-sig", newline="")
    for key, value in (("PASSWORD_FILE", str(tmp_path / "secret")), ("PASSWORD", PASSWORD)):
        env = {"VANEWATCH_BROKER__USERNAME": "monitor", f"VANEWATCH_BROKER__{key}": value}
        with Running(tmp_path / key, guarded, env=env) as monitor:
            guarded.publish(messages(faulty_plant()[:5]))
            monitor.wait_for_samples(5)
            assert monitor.stop() == 0
        assert PASSWORD not in monitor.log
        assert not any(PASSWORD.encode() in file.read_bytes() for file in monitor.state.iterdir())


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
def test_a_wrong_password_stops_the_start_and_says_so(tmp_path, guarded, protocol):
    env = {
        "VANEWATCH_BROKER__USERNAME": "monitor",
        "VANEWATCH_BROKER__PASSWORD": "wrong horse",
        "VANEWATCH_BROKER__PROTOCOL": protocol,
    }
    for words in (
        refusal(tmp_path, guarded, env=env),
        vanewatch("accept", "hill", "T01", "--broker", guarded.url, env=env).stderr,
    ):
        assert "refused the credentials" in words
        assert "horse" not in words


def test_a_password_that_changes_later_is_waited_for(tmp_path, guarded):
    secret = tmp_path / "secret"
    secret.write_text(PASSWORD)
    config = f"[broker]\nusername = 'monitor'\npassword_file = '{secret}'"
    with Running(tmp_path, guarded, config=config) as monitor:
        guarded.stop()
        command = [require("mosquitto_passwd"), "-b", tmp_path / "passwords", "monitor", "new"]
        subprocess.run(command, check=True)
        guarded.start()
        monitor.wait_for_log("refused the credentials")
        secret.write_text("new")
        monitor.wait_until(monitor.is_ready)


@pytest.fixture
def secured(tmp_path, keys):
    files = {"cafile": "ca.pem", "certfile": "server.pem", "keyfile": "server.key"}
    lines = [f"{option} {keys / name}" for option, name in files.items()]
    with Mosquitto(tmp_path, NO_DROPS, *lines, "require_certificate true") as broker:
        broker.url = f"mqtts://127.0.0.1:{broker.port}"
        broker.settings = BrokerSettings(url=broker.url, **tls_files(keys))
        yield broker


def tls_files(keys, client="client"):
    names = {"ca_file": "ca.pem", "cert_file": f"{client}.pem", "key_file": f"{client}.key"}
    return {setting: str(keys / name) for setting, name in names.items()}


def broker_table(settings):
    return "\n".join(["[broker]", *(f"{key} = '{value}'" for key, value in settings.items())])


def test_data_flows_over_tls_with_a_client_certificate(tmp_path, keys, secured):
    samples = faulty_plant()
    with Running(tmp_path, secured, config=broker_table(tls_files(keys))) as monitor:
        secured.publish(messages(samples))
        monitor.wait_for_samples(len(samples))


@pytest.mark.interop
def test_data_and_commands_flow_over_a_secure_websocket(tmp_path, keys):
    port, samples = free_port(), faulty_plant()[:500]
    lines = ["web_mqtt.ssl.ip = 127.0.0.1", f"web_mqtt.ssl.port = {port}"]
    lines += [f"web_mqtt.ssl.certfile = {keys}/server.pem"]
    lines += [f"web_mqtt.ssl.keyfile = {keys}/server.key"]
    secure = SimpleNamespace(url=f"wss://127.0.0.1:{port}/ws")
    with RabbitMQ(tmp_path, *lines) as broker:
        with Running(
            tmp_path, secure, config=broker_table({"ca_file": keys / "ca.pem"})
        ) as monitor:
            broker.publish(messages(samples))
            monitor.wait_for_samples(len(samples))
            flags = ["--broker", secure.url, "--config", monitor.config]
            assert vanewatch("retire", "hill", "T01", *flags).returncode == 0
        assert "is not trusted" in refusal(tmp_path, secure)


def test_the_brokers_certificate_and_name_are_verified(tmp_path, keys, secured):
    assert "is not trusted" in refusal(tmp_path, secured)
    misnamed = SimpleNamespace(url=f"mqtts://localhost:{secured.port}")
    assert "mismatch" in refusal(tmp_path, misnamed, config=broker_table(tls_files(keys)))


@pytest.mark.parametrize("client", [None, "stranger"])
def test_a_missing_or_unknown_client_certificate_is_named(tmp_path, keys, secured, client):
    files = tls_files(keys, client) if client else {"ca_file": keys / "ca.pem"}
    with Running(tmp_path, secured, config=broker_table(files), wait=False) as monitor:
        monitor.wait_for_log("broker.cert_file")
        assert not monitor.is_ready()


def test_plain_mqtt_to_a_tls_port_gets_a_hint(tmp_path, secured):
    plain = SimpleNamespace(url=f"mqtt://127.0.0.1:{secured.port}")
    with Running(tmp_path, plain, wait=False) as monitor:
        monitor.wait_for_log("use mqtts://")


# Without a queue limit, Mosquitto hangs up where it would otherwise answer with a refusal.
@pytest.mark.parametrize("queue", ["max_queued_messages 100000", NO_DROPS])
def test_alerts_that_the_access_rules_refuse_wait_in_the_outbox(tmp_path, queue):
    rules = tmp_path / "rules"
    rules.write_text("topic readwrite #\ntopic deny vanewatch/alerts/#\n")
    samples = faulty_plant()
    expected = expected_alerts(samples)
    with (
        Mosquitto(tmp_path, queue, f"acl_file {rules}") as broker,
        Running(tmp_path, broker) as monitor,
    ):
        broker.publish(messages(samples))
        monitor.wait_for_samples(len(samples))
        monitor.wait_for_log("stays in the outbox")
        monitor.wait_until(lambda: monitor.metric("vanewatch_outbox_messages") == len(expected))
        monitor.kill()
        rules.write_text("topic readwrite #\n")
        broker.stop()
        broker.start()
        heard = broker.listen("vanewatch/alerts/#")
        monitor.start()
        wait_until(lambda: len(heard) >= len(expected))
        assert distinct_alerts(heard) == expected
        monitor.wait_until(lambda: monitor.metric("vanewatch_outbox_messages") == 0)


def test_an_old_broker_is_spoken_to_in_3_1_1_and_its_refused_subscription_is_named(tmp_path):
    """Mosquitto's access file hides messages but grants any subscription, so this is a stand-in."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        old = SimpleNamespace(url=f"mqtt://127.0.0.1:{server.getsockname()[1]}")
        with Running(tmp_path, old, wait=False) as monitor:
            with server.accept()[0] as first:
                assert b"MQTT\x05" in first.recv(1000)
                first.sendall(b"\x20\x02\x00\x01")  # CONNACK: unacceptable protocol version
            with server.accept()[0] as second:
                assert b"MQTT\x04" in second.recv(1000)
                second.sendall(b"\x20\x02\x00\x00")
                packet_id = second.recv(1000)[2:4]
                second.sendall(b"\x90\x03" + packet_id + b"\x80")  # SUBACK: failure
                assert monitor.process.wait(300) == 1
        assert "refused the subscription to 'scada/+/+'" in monitor.log

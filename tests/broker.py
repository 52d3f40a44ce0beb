"""A real broker on loopback, and a client that records what it hears."""

import getpass
import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue

import pytest

from monitor.mqtt.client import connected
from monitor.mqtt.settings import BrokerSettings
from tests.programs import free_port, require

# Mosquitto's own limit of 1,000 queued messages drops the rest of a burst.
NO_DROPS = "max_queued_messages 0"
RABBITMQ = pytest.param("rabbitmq", marks=pytest.mark.interop)
EACH_BROKER = pytest.mark.parametrize("broker", ["mosquitto", RABBITMQ], indirect=True)
EACH_BROKER_AND_PROTOCOL = pytest.mark.parametrize(
    ("broker", "protocol"),
    [
        ("mosquitto", "5"),
        ("mosquitto", "3.1.1"),
        pytest.param("rabbitmq", "5", marks=RABBITMQ.marks),
    ],
    indirect=["broker"],
)


def wait_until(condition, what="the condition", timeout_s=180):
    """Poll until `condition()` is true, and return its value."""
    deadline, pause_s = time.monotonic() + timeout_s, 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, 0.1)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker:
    """A broker's process, and its clients. It can stop and start again."""

    def __init__(self, log):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = BrokerSettings(url=self.url)
        self.log = log
        self._process = None
        self._clients = ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._clients.close()
        self.stop()

    def _launch(self, command, **options):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        wait_until(self._is_listening, "the broker to listen")

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _is_listening(self):
        assert self._process.poll() is None, self.log.read_text()
        return is_listening(self.port)

    def listen(self, *topics):
        """A list that grows with each paho message on these topics."""
        heard = []
        self._clients.enter_context(connected(self.settings, topics, heard.append))
        return heard

    @contextmanager
    def marker(self, topic, answer_topic):
        """A function that sends a message behind all others, and waits for its answer."""
        answers = SimpleQueue()
        with connected(self.settings, [answer_topic], answers.put) as client:

            def send_and_wait():
                mark = secrets.token_hex()
                client.publish(topic, json.dumps({"id": mark}), qos=1)
                while mark.encode() not in answers.get(timeout=600).payload:
                    pass

            yield send_and_wait

    def publish(self, messages, *, qos=1, retain=False):
        """Send (topic, payload) pairs and wait for the broker. Lists and dicts go as JSON."""
        with connected(self.settings) as client:
            for count, (topic, payload) in enumerate(messages, start=1):
                body = json.dumps(payload) if isinstance(payload, list | dict) else payload
                sent = client.publish(topic, body, qos, retain)
                if count % 1000 == 0:
                    sent.wait_for_publish(60)
            # The broker answers in order, so this answer is the last.
            sent = client.publish("tests/flush", qos=1)
            sent.wait_for_publish(60)
            assert sent.is_published()


class Mosquitto(Broker):
    """`with Mosquitto(folder, "a config line", ...) as broker`."""

    def __init__(self, folder, *lines, anonymous=True):
        super().__init__(log=None)
        self.log = folder / f"mosquitto-{self.port}.log"
        self._config = folder / f"mosquitto-{self.port}.conf"
        basics = [
            # Started by root, it would change to a user who cannot read the test's files.
            f"user {getpass.getuser()}",
            f"persistence_location {folder}/",
            f"allow_anonymous {str(anonymous).lower()}",
            f"listener {self.port} 127.0.0.1",
        ]
        self._config.write_text("\n".join([*basics, *lines, ""]))

    def start(self):
        self._launch([require("mosquitto"), "-c", self._config])

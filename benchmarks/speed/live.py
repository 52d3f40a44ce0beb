"""The live monitor beside a bare paho subscriber, on La Haute Borne data through Mosquitto.

Each is a process of its own, and its CPU time is read from outside. Mosquitto has its default
settings but for the queue limit. "Backlog" holds the subscriber still while the messages are
published, so that the publisher does not set the pace. "Paced" sends a steady stream.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.speed.row import Row
from tests.broker import NO_DROPS, Mosquitto
from tests.service.excerpt import excerpt_messages
from tests.service.running import Unforked

PACE_PER_S = 2000
SITES = ("a", "b", "c", "d")
# Sent first and not measured, so that nothing is done for the first time.
WARM_UP_SHARE = 0.05


class Cost(NamedTuple):
    """For each message."""

    cpu_s: float
    wall_s: float


def measure(quick: bool) -> list[Row]:
    sites = SITES[:1] if quick else SITES
    singles = excerpt_messages(sites)
    stream = singles[: PACE_PER_S * (5 if quick else 15)]
    arrays = excerpt_messages(sites, per_message=100)
    samples_per_array = sum(len(json.loads(payload)) for _, payload in arrays) / len(arrays)
    jobs = {
        "bare": lambda: _cost(_bare, singles),
        "ours": lambda: _cost(_monitor, singles),
        "ours 3.1.1": lambda: _cost(lambda *given: _monitor(*given, protocol="3.1.1"), singles),
        "bare paced": lambda: _cost(_bare, stream, PACE_PER_S),
        "ours paced": lambda: _cost(_monitor, stream, PACE_PER_S),
        "arrays": lambda: _cost(_monitor, arrays),
    }
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(1 if quick else 3)]
    cpu_s = {name: min(costs[name].cpu_s for costs in rounds) for name in jobs}
    per_s = {name: 1 / min(costs[name].wall_s for costs in rounds) for name in jobs}

    def cpu_row(how: str, ours: str, bare: str) -> Row:
        return Row(
            f"Live, one sample a message, QoS 1, durable; {how}",
            f"{cpu_s[ours] * 1e6:.0f} µs CPU, {per_s[ours]:,.0f}/s",
            f"bare paho: {cpu_s[bare] * 1e6:.0f} µs CPU, {per_s[bare]:,.0f}/s",
            f"{cpu_s[ours] / cpu_s[bare]:.2f}× the CPU",
            "at most 2×",
            cpu_s[ours] <= 2 * cpu_s[bare],
        )

    array_rate = per_s["arrays"] * samples_per_array
    return [
        cpu_row("backlog", "ours", "bare"),
        cpu_row("backlog, MQTT 3.1.1", "ours 3.1.1", "bare"),
        cpu_row("paced", "ours paced", "bare paced"),
        Row(
            "Live, arrays of 100 samples; backlog",
            f"{array_rate:,.0f} samples/s",
            f"one a message: {per_s['ours']:,.0f}/s",
            f"{array_rate / per_s['ours']:.1f}×",
        ),
    ]


def _cost(subscriber: Callable, messages: list, pace_per_s: float | None = None) -> Cost:
    first = int(len(messages) * WARM_UP_SHARE)
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder), NO_DROPS) as broker,
        subscriber(Path(folder), broker) as (process, wait_until_done),
    ):
        broker.publish(messages[:first])
        wait_until_done()
        cpu_before_s = sum(process.cpu_times()[:2])
        if pace_per_s:
            started_s = time.monotonic()
            broker.publish(_paced(messages[first:], pace_per_s))
        else:
            process.suspend()
            broker.publish(messages[first:])
            started_s = time.monotonic()
            process.resume()
        wait_until_done()
        wall_s = time.monotonic() - started_s
        cpu_s = sum(process.cpu_times()[:2]) - cpu_before_s
    return Cost(cpu_s / (len(messages) - first), wall_s / (len(messages) - first))


def _paced(messages: list, per_s: float):
    started_s = time.monotonic()
    for index, message in enumerate(messages):
        time.sleep(max(0.0, started_s + index / per_s - time.monotonic()))
        yield message


@contextmanager
def _monitor(folder: Path, broker: Mosquitto, protocol: str = "auto"):
    """The monitor replies to a command only after it has committed all that came before."""
    config = f'[broker]\nprotocol = "{protocol}"\nkeepalive_s = 600'
    with (
        Unforked(folder, broker, config=config) as monitor,
        broker.marker("vanewatch/control/-/-/accept", "vanewatch/replies/-/-") as wait_until_done,
    ):
        yield psutil.Process(monitor.process.pid), wait_until_done
        messages = monitor.metric("vanewatch_messages_total")
        assert monitor.samples() > 0.9 * messages, "the monitor did not take the samples"


@contextmanager
def _bare(_folder: Path, broker: Mosquitto):
    command = [sys.executable, "-m", __spec__.name, str(broker.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with broker.marker("scada/-/-", "done") as wait_until_done:
                yield psutil.Process(process.pid), wait_until_done
        finally:
            process.kill()


def _subscribe_and_parse(port: int) -> None:
    def on_message(client, _data, message):
        if "id" in json.loads(message.payload):
            client.publish("done", message.payload)

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = on_message
    client.on_subscribe = lambda *_: print("subscribed", flush=True)
    client.connect("127.0.0.1", port, keepalive=600)
    client.subscribe("scada/+/+", qos=1)
    client.loop_forever()


if __name__ == "__main__":
    _subscribe_and_parse(int(sys.argv[1]))

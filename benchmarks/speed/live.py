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
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.speed.command import environment_of
from benchmarks.speed.row import Row, beside, not_run
from tests.broker import NO_DROPS, Mosquitto
from tests.service.excerpt import excerpt_messages
from tests.service.running import Unforked

PACE_PER_S = 2000
SITES = ("a", "b")
# Sent first and not measured, so that nothing is done for the first time.
WARM_UP_SHARE = 0.05


class Cost(NamedTuple):
    """For each message."""

    cpu_s: float
    wall_s: float


def measure(quick: bool, released: Path | None) -> list[Row]:
    sites = SITES[:1] if quick else SITES
    singles = excerpt_messages(sites)
    stream = singles[: PACE_PER_S * 5]
    arrays = excerpt_messages(sites, per_message=100)
    samples_per_array = sum(len(json.loads(payload)) for _, payload in arrays) / len(arrays)
    loads = {
        "backlog": ("auto", singles),
        "backlog, MQTT 3.1.1": ("3.1.1", singles),
        "paced": ("auto", stream, PACE_PER_S),
    }
    jobs = {("ours", "arrays"): (_monitor, arrays)}
    for how, (protocol, *load) in loads.items():
        jobs["ours", how] = partial(_monitor, protocol=protocol), *load
        if protocol == "auto":
            jobs["bare", how] = _bare, *load
        if released:
            jobs["released", how] = partial(_monitor, protocol=protocol, checkout=released), *load
    rounds = [{key: _cost(*job) for key, job in jobs.items()} for _ in range(1 if quick else 2)]
    cpu_us = {key: min(costs[key].cpu_s for costs in rounds) * 1e6 for key in jobs}
    per_s = {key: 1 / min(costs[key].wall_s for costs in rounds) for key in jobs}

    rows, form = [], "{:.0f} µs CPU"
    for how in loads:
        ours_us, bare_us = cpu_us["ours", how], cpu_us["bare", how.partition(",")[0]]
        work = f"Live, one sample a message, QoS 1, durable; {how}"
        row = beside(work, ours_us, "bare paho", bare_us, form, 2)
        rows.append(replace(row, measured=f"{row.measured}, {per_s['ours', how]:,.0f}/s"))
        if released:
            rows.append(beside(work, ours_us, "released", cpu_us["released", how], form, 1))
    if not released:
        rows.append(not_run("Live, beside the released version", "--released"))
    array_rate, single_rate = per_s["ours", "arrays"] * samples_per_array, per_s["ours", "backlog"]
    return [
        *rows,
        Row(
            "Live, arrays of 100 samples; backlog",
            f"{array_rate:,.0f} samples/s",
            f"one a message: {single_rate:,.0f}/s",
            f"{array_rate / single_rate:.1f}×",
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
def _monitor(folder: Path, broker: Mosquitto, protocol: str = "auto", checkout: Path | None = None):
    """The monitor replies to a command only after it has committed all that came before."""
    config = f'[broker]\nprotocol = "{protocol}"\nkeepalive_s = 600'
    with (
        Unforked(folder, broker, config=config, env=environment_of(checkout)) as monitor,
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

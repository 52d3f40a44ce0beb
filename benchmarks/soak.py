"""Kill the monitor again and again under load, and account for every sample and alert.

    python -m benchmarks.soak [--samples N] [--kills N]

Ten made-up sites, each with an offset and a stuck vane in every month, go through a real Mosquitto
at QoS 1. They upload in different ways: at once, in batches, after outages of 3 and of 30 days, and
late at random. An eleventh sends a tenth as many samples again at 1 Hz, out of order. The truth
is what the engine alone makes of the same samples in time order.

A turbine's archive takes 40 days to fill, so the disk still grows in a much shorter run.
"""

import argparse
import random
import socket
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median

import msgspec
import psutil
from paho.mqtt.properties import VariableByteIntegers

from monitor.engine.samples import Sample
from monitor.engine.times import DAY_US, HOUR_US
from monitor.service.status import read_status
from monitor.storage.folder import FILE_NAME
from tests.broker import NO_DROPS, Mosquitto
from tests.farm import START_US, make_farm
from tests.forked import preload
from tests.service import arrivals
from tests.service.arrivals import Upload
from tests.service.plant import catch_up, distinct_alerts, expected_alerts
from tests.service.running import Running

SITES, TURBINES, SAMPLES_PER_DAY = 10, 5, 144
# The last quarter's memory and disk may exceed the second quarter's by this factor.
FLAT_WITHIN = 1.1
# This share of the kills is followed by another during start-up or recovery.
DOUBLE_KILL_SHARE = 0.2
IN_FLIGHT = 200
NO_DELAY = "set_tcp_nodelay true"


def make_site(seed: int, days: int) -> list[Sample]:
    farm = make_farm(TURBINES, days, seed=seed, site=f"site{seed}")
    for month, day in enumerate(range(6 + seed, days, 30)):
        turned, stuck = month % TURBINES, (month + 2) % TURBINES
        farm.direction_deg[farm.at(day) : farm.at(day + 4), turned] += 50
        farm.direction_deg[farm.at(day + 12) : farm.at(day + 13), stuck] = 123.0
    return farm.samples()


def make_uploads(seed: int, samples: list[Sample]) -> list[Upload]:
    # Each outage hides the start of an offset.
    outages_us = range(samples[0].time_us + (5 + seed) * DAY_US, samples[-1].time_us, 30 * DAY_US)
    ways = [
        lambda: arrivals.in_rounds(samples, 6 * HOUR_US),
        lambda: arrivals.in_arrays(samples, 2 * DAY_US),
        lambda: arrivals.after_outages(samples, outages_us, "T01"),
        lambda: arrivals.after_outages(samples, outages_us),
        lambda: arrivals.at_random(samples, seed),
        lambda: arrivals.at_once(samples),
        lambda: arrivals.after_a_month(samples, outages_us[0]),
        lambda: arrivals.after_outages(samples, outages_us[::2], "T02", days=30),
        lambda: arrivals.after_outages(samples, outages_us[::2], days=30),
    ]
    return ways[seed % len(ways)]()


def make_fast_site(count: int, days: int) -> tuple[list[Sample], list[Upload]]:
    """Its hours are spread over the others' days, so that every kill meets it."""
    farm = make_farm(3, count / 3 / 86_400, period_s=1, site="fast")
    farm.direction_deg[len(farm.time_us) // 2 :, 0] = 123.0
    samples = farm.samples()
    uploads = arrivals.reordered(samples)
    step_us = days * DAY_US // len(uploads)
    return samples, [Upload(START_US + at * step_us, one.samples) for at, one in enumerate(uploads)]


def parts(uploads: list[Upload], count: int) -> list[list[Upload]]:
    edges = [len(uploads) * index // count for index in range(count + 1)]
    return [uploads[start:end] for start, end in pairwise(edges)]


def publish(broker: Mosquitto, uploads: list[Upload]) -> None:
    """MQTT 3.1.1 at QoS 1, written out, for paho would take more CPU than the monitor does."""
    with socket.create_connection(("127.0.0.1", broker.port)) as line, line.makefile("rb") as acks:
        line.sendall(b"\x10\x10\x00\x04MQTT\x04\x02\x00\x00\x00\x04soak")
        assert acks.read(4) == b"\x20\x02\x00\x00"
        for start in range(0, len(uploads), IN_FLIGHT):
            packets = []
            for packet_id, upload in enumerate(uploads[start : start + IN_FLIGHT], start=1):
                topic, payload = upload.message
                body = len(topic).to_bytes(2) + topic.encode() + packet_id.to_bytes(2)
                body += msgspec.json.encode(payload)
                packets.append(b"\x32" + VariableByteIntegers.encode(len(body)) + body)
            line.sendall(b"".join(packets))
            assert acks.read(4 * len(packets))[::4] == b"\x40" * len(packets)


def stream_with_kills(
    monitor: Running, broker: Mosquitto, uploads: list[Upload], kills: int
) -> tuple[list[tuple[float, float]], int]:
    """Kill once in each part of the stream. Returns (memory, disk) in MB at each, and the kills."""
    chance, usage, done = random.Random(0), [], 0
    start_s = 0.5
    sent: set[tuple[str, str, int]] = set()
    with ThreadPoolExecutor(1) as publisher:
        for part in parts(uploads, kills):
            before = len(sent)
            sent.update((one.site, one.turbine, one.time_us) for up in part for one in up.samples)
            sending = publisher.submit(publish, broker, part)
            target = before + chance.uniform(0.1, 0.8) * (len(sent) - before)
            monitor.wait_until(lambda target=target: monitor.samples() >= target, timeout_s=60)
            time.sleep(chance.uniform(0, 0.1))
            memory_bytes = psutil.Process(monitor.process.pid).memory_info().rss
            monitor.kill()
            usage.append((memory_bytes / 1e6, (monitor.state / FILE_NAME).stat().st_size / 1e6))
            done += 1
            if chance.random() < DOUBLE_KILL_SHARE:
                monitor.start(wait=False)
                time.sleep(chance.uniform(0, start_s))
                monitor.kill()
                done += 1
            killed_s = time.monotonic()
            monitor.start()
            start_s = time.monotonic() - killed_s
            sending.result()
            print(f"{time.strftime('%X')} {len(sent):,} samples, {done} kills", file=sys.stderr)
    return usage, done


def stream_unbroken(monitor: Running, broker: Mosquitto, uploads: list[Upload]) -> list[float]:
    """Memory in MB along one long life, in which a leak would show that restarts hide."""
    memory_mb = []
    for part in parts(uploads, 20):
        publish(broker, part)
        catch_up(broker)
        memory_mb.append(psutil.Process(monitor.process.pid).memory_info().rss / 1e6)
    return memory_mb


def flatness(name: str, values: list[float]) -> tuple[str, str, bool]:
    edges = [len(values) * quarter // 4 for quarter in range(5)]
    quarters = [median(values[edges[index] : edges[index + 1]]) for index in range(4)]
    figures = ", ".join(f"{value:.0f}" for value in quarters)
    return f"{name} by quarter, MB", figures, quarters[3] <= FLAT_WITHIN * quarters[1]


def soak(count: int, kills: int) -> list[tuple[str, str, bool]]:
    days = -(-count // (SITES * TURBINES * SAMPLES_PER_DAY))
    sites = [make_site(seed, days) for seed in range(SITES)]
    samples, uploads = make_fast_site(count // 10, days)
    for seed, site in enumerate(sites):
        samples += site
        uploads += make_uploads(seed, site)
    uploads = arrivals.in_sending_order(uploads)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (
            Mosquitto(folder, NO_DROPS, NO_DELAY) as broker,
            Running(folder / "killed", broker) as monitor,
        ):
            heard = broker.listen("vanewatch/alerts/#")
            usage, kills_done = stream_with_kills(monitor, broker, uploads, kills)
            catch_up(broker)
            exit_status = monitor.stop()
            fleet = read_status(monitor.state)
        with (
            Mosquitto(folder, NO_DROPS, NO_DELAY) as broker,
            Running(folder / "whole", broker) as monitor,
        ):
            unbroken_mb = stream_unbroken(monitor, broker, uploads)

    sent = Counter((sample.site, sample.turbine) for sample in samples)
    counted = Counter({(one.site, one.turbine): one.samples for one in fleet})
    received = distinct_alerts(heard)
    wanted = arrivals.incidents_of(expected_alerts(samples))
    missed, extra = arrivals.unmatched(wanted, arrivals.incidents_of(received))
    for words, incidents in (("missed", missed), ("extra", extra)):
        for one in incidents:
            place = f"{one.site}/{one.turbine}"
            print(words, place, one.kind, one.started_at, one.resolution, file=sys.stderr)
    faults = {
        "Samples lost": (sent - counted).total(),
        "Samples counted twice": (counted - sent).total(),
        "Incidents missed": len(missed),
        "Incidents that a replay does not have": len(extra),
        "Exit status after SIGTERM": exit_status,
    }
    return [
        ("Samples", f"{len(samples):,} in {len(uploads):,} messages", True),
        ("Kills", str(kills_done), True),
        ("Incidents", str(len(wanted)), bool(wanted)),
        ("Alerts", f"{len(received)}, and {len(heard) - len(received)} repeats", True),
        *((name, str(value), value == 0) for name, value in faults.items()),
        flatness("Memory at the kills", [memory for memory, _ in usage]),
        flatness("Disk at the kills", [disk for _, disk in usage]),
        flatness("Memory of an unbroken run", unbroken_mb),
    ]


def main() -> None:
    preload("psutil", "tests.service.arrivals", "tests.service.plant", "tests.service.running")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--kills", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.kills < 4 or arguments.samples < 100_000:
        parser.error("it takes at least 4 kills and 100,000 samples to show anything")
    rows = soak(arguments.samples, arguments.kills)
    print("| Measure | Result | Holds |\n|---|---|---|")
    for measure, result, holds in rows:
        print(f"| {measure} | {result} | {'yes' if holds else 'NO'} |")
    sys.exit(0 if all(holds for _, _, holds in rows) else 1)


if __name__ == "__main__":
    main()

"""Kill the monitor again and again under load, and account for every sample and alert.

    python -m benchmarks.soak [--messages N] [--kills N]

Ten made-up sites, each with an offset and a stuck vane in every month, go through a real Mosquitto
at QoS 1, one sample a message. The truth is what the engine alone makes of the same samples.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import psutil

from monitor.engine.samples import Sample
from monitor.service.status import read_status
from tests.broker import NO_DROPS, Mosquitto
from tests.farm import make_farm
from tests.service.plant import catch_up, distinct_alerts, expected_alerts, in_time_order, messages
from tests.service.running import Running

SITES, TURBINES, SAMPLES_PER_DAY = 10, 5, 144
# The last quarter's memory and disk may exceed the second quarter's by this factor.
FLAT_WITHIN = 1.1
# This share of the kills is followed by another during start-up or recovery.
DOUBLE_KILL_SHARE = 0.2


def make_samples(count: int) -> list[Sample]:
    days = count // (SITES * TURBINES * SAMPLES_PER_DAY) + 1
    plants = []
    for seed in range(SITES):
        farm = make_farm(TURBINES, days, seed=seed, site=f"site{seed}")
        for month, day in enumerate(range(6 + seed, days, 30)):
            turned, stuck = month % TURBINES, (month + 2) % TURBINES
            farm.direction_deg[farm.at(day) : farm.at(day + 4), turned] += 50
            farm.direction_deg[farm.at(day + 12) : farm.at(day + 13), stuck] = 123.0
        plants.append(farm.samples())
    return in_time_order(*plants)[:count]


def stream_with_kills(
    monitor: Running, broker: Mosquitto, samples: list[Sample], kills: int
) -> tuple[list[tuple[float, float]], int]:
    """Kill once in each part of the stream. Returns (memory, disk) in MB at each, and the kills."""
    chance, usage, done = random.Random(0), [], 0
    size = -(-len(samples) // kills)
    with ThreadPoolExecutor(1) as publisher:
        for start in range(0, len(samples), size):
            part = samples[start : start + size]
            sending = publisher.submit(broker.publish, messages(part))
            target = start + chance.uniform(0.1, 0.8) * len(part)
            monitor.wait_for_samples(target)
            time.sleep(chance.uniform(0, 0.05))
            memory_bytes = psutil.Process(monitor.process.pid).memory_info().rss
            monitor.kill()
            disk_bytes = sum(file.stat().st_size for file in monitor.state.iterdir())
            usage.append((memory_bytes / 1e6, disk_bytes / 1e6))
            done += 1
            if chance.random() < DOUBLE_KILL_SHARE:
                monitor.start(wait=False)
                time.sleep(chance.uniform(0.2, 2.0))
                monitor.kill()
                done += 1
            monitor.start()
            sending.result()
            print(f"{start + len(part):,} messages, {done} kills", file=sys.stderr)
    return usage, done


def stream_unbroken(monitor: Running, broker: Mosquitto, samples: list[Sample]) -> list[float]:
    """Memory in MB along one long life, in which a leak would show that restarts hide."""
    memory_mb, size = [], -(-len(samples) // 20)
    for start in range(0, len(samples), size):
        broker.publish(messages(samples[start : start + size]))
        catch_up(broker)
        memory_mb.append(psutil.Process(monitor.process.pid).memory_info().rss / 1e6)
    return memory_mb


def flatness(name: str, values: list[float]) -> tuple[str, str, bool]:
    edges = [len(values) * quarter // 4 for quarter in range(5)]
    quarters = [median(values[edges[index] : edges[index + 1]]) for index in range(4)]
    figures = ", ".join(f"{value:.0f}" for value in quarters)
    return f"{name} by quarter, MB", figures, quarters[3] <= FLAT_WITHIN * quarters[1]


def soak(count: int, kills: int) -> list[tuple[str, str, bool]]:
    samples = make_samples(count)
    expected = expected_alerts(samples)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Mosquitto(folder, NO_DROPS) as broker, Running(folder / "killed", broker) as monitor:
            heard = broker.listen("vanewatch/alerts/#")
            usage, kills_done = stream_with_kills(monitor, broker, samples, kills)
            catch_up(broker)
            exit_status = monitor.stop()
            fleet = read_status(monitor.state)
        with Mosquitto(folder, NO_DROPS) as broker, Running(folder / "whole", broker) as monitor:
            unbroken_mb = stream_unbroken(monitor, broker, samples)

    sent = Counter((sample.site, sample.turbine) for sample in samples)
    counted = Counter({(one.site, one.turbine): one.samples for one in fleet})
    wanted, received = (
        {json.dumps(alert) for alert in alerts} for alerts in (expected, distinct_alerts(heard))
    )
    faults = {
        "Samples lost": (sent - counted).total(),
        "Samples counted twice": (counted - sent).total(),
        "Alerts missed": len(wanted - received),
        "Alerts that an unbroken run does not raise": len(received - wanted),
        "Exit status after SIGTERM": exit_status,
    }
    return [
        ("Messages", f"{len(samples):,}", True),
        ("Kills", str(kills_done), True),
        ("Alerts", f"{len(wanted)}, and {len(heard) - len(received)} repeats", bool(wanted)),
        *((name, str(value), value == 0) for name, value in faults.items()),
        flatness("Memory at the kills", [memory for memory, _ in usage]),
        flatness("Disk at the kills", [disk for _, disk in usage]),
        flatness("Memory of an unbroken run", unbroken_mb),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--kills", type=int, default=50)
    arguments = parser.parse_args()
    if arguments.kills < 4 or arguments.messages < 100_000:
        parser.error("it takes at least 4 kills and 100,000 messages to show anything")
    rows = soak(arguments.messages, arguments.kills)
    print("| Measure | Result | Holds |\n|---|---|---|")
    for measure, result, holds in rows:
        print(f"| {measure} | {result} | {'yes' if holds else 'NO'} |")
    sys.exit(0 if all(holds for _, _, holds in rows) else 1)


if __name__ == "__main__":
    main()

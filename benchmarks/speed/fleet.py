"""A fleet and a small farm at 1 Hz, one sample a message, beside the released version."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.speed.fleet_run import Result, run
from benchmarks.speed.row import Row, beside, not_run
from tests.broker import Mosquitto
from tests.rabbitmq import RabbitMQ

WEAR = "{:.1f} GB a day"
FARM_BROKERS = {
    "Mosquitto": (Mosquitto, "5"),
    "Mosquitto over MQTT 3.1.1, a window of 20": (Mosquitto, "3.1.1"),
    "RabbitMQ, a window of 10": (RabbitMQ, "5"),
}


def measure(quick: bool, released: Path | None) -> list[Row]:
    return [*_fleet(quick, released), *_farms(released)]


def _fleet(quick: bool, released: Path | None) -> list[Row]:
    count, seconds = (200, 30) if quick else (2000, 60)
    ours = run(count, seconds)
    p99_s = np.quantile(ours.verdict_s, 0.99)
    name = f"{count:,} turbines at 1 Hz for {seconds} s, one sample a message"
    rows = [
        Row(name, ours.losses, target="nothing lost", met=ours.lost == 0),
        Row("The same: publish to verdict", ours.delays, "", "", "p99 under 2 s", p99_s < 2),
        Row("The same: cost", ours.costs),
    ]
    if not released:
        wear = Row("The same: written to disk", WEAR.format(ours.written_gb_per_day))
        return [*rows, wear, not_run("The same beside the released version", "--released")]
    peer = run(count, seconds, checkout=released)
    for words, field, form, most in (
        ("ready after kill -9", "recovery_s", "{:.1f} s", None if quick else 0.25),
        ("CPU", "cpu_share", "{:.1%} of a core", 1),
        ("peak memory", "peak_mb", "{:.0f} MB", 1),
        ("written to disk", "written_gb_per_day", WEAR, None if quick else 1),
    ):
        own, theirs = getattr(ours, field), getattr(peer, field)
        rows.append(beside(f"The same: {words}", own, "released", theirs, form, most))
    return rows


def _farms(released: Path | None) -> list[Row]:
    """They all but idle, so they run together."""
    with ThreadPoolExecutor(2 * len(FARM_BROKERS)) as pool:
        runs = {
            name: [
                pool.submit(run, 50, 30, kind=kind, protocol=protocol, checkout=checkout)
                for checkout in ([None, released] if released else [None])
            ]
            for name, (kind, protocol) in FARM_BROKERS.items()
        }
    return [_wear(name, *(one.result() for one in own)) for name, own in runs.items()]


def _wear(broker: str, ours: Result, peer: Result | None = None) -> Row:
    work = f"50 turbines at 1 Hz through {broker}: written to disk"
    written_gb = ours.written_gb_per_day
    if ours.lost:
        return Row(work, ours.losses, target="nothing lost", met=False)
    if peer:
        return beside(work, written_gb, "released", peer.written_gb_per_day, WEAR, 1)
    return Row(work, WEAR.format(written_gb), target="at most 5 GB", met=written_gb <= 5)

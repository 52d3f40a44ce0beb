"""Whole fleets at 1 Hz through Mosquitto, while Prometheus scrapes and somebody views the page.

The wind is made up, as no public data has this size and rate. Every site starts from a state with
full windows. A sample's time is when it is due to be published, so the time from publish to verdict
can be read from the flagged samples that come back on the outliers topic.

Disk wear is the process's `write_bytes` in /proc. A run is shorter than the time between two saves
of a site, so the bytes of one save, measured after the run, are added as often as a day has saves.
"""

import json
import os
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
import psutil

from benchmarks.speed.row import Row
from monitor.engine.samples import SampleBlock, blank_rows
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import SECOND_US, rfc3339
from monitor.fleet.journal import JOURNAL_SAMPLES_PER_TURBINE
from monitor.fleet.training import open_for_training
from monitor.mqtt.client import connected
from monitor.service.status import read_status
from monitor.storage.folder import reading
from monitor.storage.store import Shelf
from tests.broker import Broker, Mosquitto
from tests.programs import free_port, require
from tests.rabbitmq import RabbitMQ
from tests.service.plant import catch_up
from tests.service.running import Unforked

TURBINES = [f"T{number:02d}" for number in range(50)]
SCRAPE_EVERY_S = 15
# The stream starts after a gap, in which the monitor was starting.
SETTLE_S = 10
DAY_S = 86_400
_SITE_MESSAGES = '[[sources]]\ntopic = "scada/{site}"\nfields = {turbine = "turbine"}'


@dataclass(frozen=True)
class Result:
    sent: int
    lost: int
    verdict_s: np.ndarray
    cpu_share: float
    peak_bytes: int
    disk_bytes: int
    written_gb_per_day: float
    scrapes: list[bool]
    page_views: int
    saved_sites: bool
    recovery_s: float


def measure(quick: bool) -> list[Row]:
    count, seconds = (200, 40) if quick else (2000, 600)
    steady = _run(count, seconds, by_site=False)
    p99_s = np.quantile(steady.verdict_s, 0.99)
    name = f"{count:,} turbines at 1 Hz for {seconds} s, one sample a message"
    rows = [
        Row(name, _losses(steady), target="nothing lost", met=steady.lost == 0),
        Row("The same: publish to verdict", _delays(steady), "", "", "p99 under 2 s", p99_s < 2),
        Row("The same: cost", _costs(steady)),
        _wear("The same: written to disk", steady, None if quick else 50),
    ]
    for name, kind, protocol in [
        ("Mosquitto", Mosquitto, "5"),
        ("Mosquitto over MQTT 3.1.1, a window of 20", Mosquitto, "3.1.1"),
        ("RabbitMQ, a window of 10", RabbitMQ, "5"),
    ]:
        farm = _run(50, 30 if quick else 90, by_site=False, kind=kind, protocol=protocol)
        rows.append(_wear(f"50 turbines at 1 Hz through {name}: written to disk", farm, 5))
    # Every site is saved when the journal is full, so a backlog first all but fills it.
    count, seconds = (1000, 60) if quick else (10_000, 180)
    large = _run(count, seconds, by_site=True, backlog_s=JOURNAL_SAMPLES_PER_TURBINE - 2 * SETTLE_S)
    name = f"{count:,} turbines at 1 Hz for {seconds} s, a message for each site of 50"
    each_kb = large.peak_bytes / count / 1000
    busy = large.saved_sites and large.page_views > 0 and set(large.scrapes) == {True}
    return [
        *rows,
        Row(name, _losses(large), target="nothing lost", met=large.lost == 0),
        Row(
            "The same: the whole process's peak memory",
            f"{each_kb:.0f} kB a turbine",
            target="at most 200 kB at 10,000",
            met=None if quick else each_kb <= 200,
        ),
        Row(
            "The same: publish to verdict during scrapes, snapshots and page views",
            _delays(large),
            target="no stall: longest under 2 s",
            met=busy and large.verdict_s.max() < 2,
        ),
        Row("The same: cost", _costs(large)),
    ]


def _wear(name: str, result: Result, most_gb: int | None) -> Row:
    measured = f"{result.written_gb_per_day:.1f} GB a day"
    if most_gb is None:
        return Row(name, measured)
    met = result.written_gb_per_day <= most_gb and not result.lost
    return Row(name, measured, target=f"at most {most_gb} GB", met=met)


def _losses(result: Result) -> str:
    return (
        f"{result.lost} of {result.sent:,} lost; {sum(result.scrapes)} of {len(result.scrapes)} "
        f"scrapes answered, {result.page_views} page views"
    )


def _delays(result: Result) -> str:
    median_ms, p99_ms, longest_ms = np.quantile(result.verdict_s, [0.5, 0.99, 1]) * 1000
    return (
        f"median {median_ms:.0f} ms, p99 {p99_ms:.0f} ms, longest {longest_ms:.0f} ms "
        f"({len(result.verdict_s):,} flagged samples)"
    )


def _costs(result: Result) -> str:
    return (
        f"{result.cpu_share:.0%} of a core, {result.peak_bytes / 1e6:,.0f} MB of memory, "
        f"{result.disk_bytes / 1e6:,.0f} MB of disk, ready {result.recovery_s:.0f} s after kill -9"
    )


def _wind(time_s: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Speeds and directions, [time, turbine]."""
    at, shape = time_s[:, None], (len(time_s), len(TURBINES))
    speed_mps = 8 + 2 * np.sin(at / 9000) + random.normal(0, 0.3, shape)
    direction_deg = 200 + 60 * np.sin(at / 40_000) + 5 * np.sin(at / 700)
    direction_deg = direction_deg + np.arange(len(TURBINES)) % 7 + random.normal(0, 3, shape)
    return speed_mps.round(2), direction_deg.round(2)


def _train(folder: Path, sites: list[str], until_s: float) -> None:
    """A month at ten minutes and an hour at 1 Hz, for one site; the others are copies of it."""
    now_s, settings = until_s, DetectionSettings()
    time_s = now_s + np.r_[-31 * 86_400 : -3600 : 600, -3600:0]
    rows = blank_rows((len(time_s), len(TURBINES)))
    rows["turbine"] = np.arange(len(TURBINES))
    rows["time_us"] = time_s[:, None] * SECOND_US
    rows["speed_mps"], rows["direction_deg"] = _wind(time_s, np.random.default_rng(0))
    rows["power_kw"] = (2 * rows["speed_mps"] ** 3).round(1)
    site = Site(sites[0], settings)
    site.feed_block(SampleBlock(site.name, TURBINES, rows.ravel()), int(now_s * SECOND_US))
    with open_for_training(folder, settings) as state:
        for name in sites:
            site.name = site._timeline.judge.surroundings.site = name
            state.save(site.name, site.snapshot())


def _stream(
    sites: list[str], start_s: float, seconds: int, by_site: bool
) -> Iterator[tuple[str, bytes]]:
    """Each message when it is due. The sites take turns, evenly over each second.

    So do a lone farm's turbines, which is harder on the disk than one burst a second.
    """
    random = np.random.default_rng(1)
    for turn in range(seconds * len(sites)):
        site, due_s = sites[turn % len(sites)], start_s + turn / len(sites)
        speeds, directions = (one[0].tolist() for one in _wind(np.array([due_s]), random))
        common = {"time": rfc3339(int(due_s * SECOND_US))}
        samples = [
            common | {"turbine": name, "wind_speed": speed, "wind_direction": direction}
            for name, speed, direction in zip(TURBINES, speeds, directions, strict=True)
        ]
        for sample, speed in zip(samples, speeds, strict=True):
            sample["power"] = round(2 * speed**3, 1)
        time.sleep(max(0.0, due_s - time.time()))
        if by_site:
            yield f"scada/{site}", msgspec.json.encode(samples)
            continue
        for index, sample in enumerate(samples):
            if len(sites) == 1:
                time.sleep(max(0.0, due_s + index / len(samples) - time.time()))
            yield f"scada/{site}/{sample.pop('turbine')}", msgspec.json.encode(sample)


def _run(
    count: int,
    seconds: int,
    by_site: bool,
    kind: Callable[[Path], Broker] = Mosquitto,
    protocol: str = "auto",
    backlog_s: int = 0,
) -> Result:
    sites = [f"site{number:03d}" for number in range(count // len(TURBINES))]
    config = f'[broker]\nprotocol = "{protocol}"\n{_SITE_MESSAGES if by_site else ""}'
    delays: list[tuple[float, float]] = []

    def on_verdict(message) -> None:
        sent_s = datetime.fromisoformat(json.loads(message.payload)["time"]).timestamp()
        delays.append((sent_s, time.time() - sent_s))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trained_s = time.time() - backlog_s
        _train(folder / "state", sites, trained_s)
        with (
            kind(folder) as broker,
            Unforked(folder, broker, config=config) as monitor,
            connected(broker.settings, ["vanewatch/outliers/#"], on_verdict),
        ):
            assert len(read_status(monitor.state)) == count, "not every site is trained"
            for second in range(0, backlog_s, SETTLE_S):
                broker.publish(_stream(sites, trained_s + second, SETTLE_S, by_site))
                catch_up(broker)
            written_before = _written_bytes(monitor)
            trained, process = monitor.samples(), psutil.Process(monitor.process.pid)
            cpu_before_s, started_s = sum(process.cpu_times()[:2]), time.time()
            with _prometheus(folder, monitor.url) as scrapes, _viewer(monitor, process) as seen:
                broker.publish(_stream(sites, time.time(), seconds, by_site))
                catch_up(broker)
            cpu_share = (sum(process.cpu_times()[:2]) - cpu_before_s) / (time.time() - started_s)
            streaming_bytes = _written_bytes(monitor) - written_before
            disk_bytes = sum(file.stat().st_size for file in monitor.state.iterdir())
            with reading(monitor.state) as store:
                saved_sites = bool(store.get(Shelf.FACTS, "journal_start", int))
            monitor.kill()
            killed_s = time.monotonic()
            monitor.start()
            recovery_s = time.monotonic() - killed_s
            # Recovery has saved every site, and a clean stop moves SQLite's log into its file.
            monitor.process.terminate()
            os.waitid(os.P_PID, monitor.process.pid, os.WEXITED | os.WNOWAIT)
            saving_bytes = _written_bytes(monitor)
            per_s = streaming_bytes / seconds + saving_bytes / JOURNAL_SAMPLES_PER_TURBINE
            return Result(
                recovery_s=recovery_s,
                written_gb_per_day=per_s * DAY_S / 1e9,
                sent=count * seconds,
                lost=trained + count * seconds - monitor.samples(),
                verdict_s=np.array([took for at, took in delays if at > started_s + SETTLE_S]),
                cpu_share=cpu_share,
                peak_bytes=seen["peak_bytes"],
                disk_bytes=disk_bytes,
                scrapes=scrapes,
                page_views=seen["page_views"],
                saved_sites=saved_sites,
            )


def _written_bytes(monitor: Unforked) -> int:
    return psutil.Process(monitor.process.pid).io_counters().write_bytes


@contextmanager
def _prometheus(folder: Path, url: str) -> Iterator[list[bool]]:
    """Yields a list that, at the end, says of each scrape whether it succeeded."""
    port, config, scrapes = free_port(), folder / "prometheus.yml", []
    job = {"job_name": "vanewatch", "static_configs": [{"targets": [url.removeprefix("http://")]}]}
    config.write_text(
        json.dumps({"global": {"scrape_interval": f"{SCRAPE_EVERY_S}s"}, "scrape_configs": [job]})
    )
    command = [require("prometheus"), f"--config.file={config}"]
    command += [f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield scrapes
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://127.0.0.1:{port}/api/v1/query?query=up[1h]") as answer:
                for series in json.load(answer)["data"]["result"]:
                    scrapes += [value == "1" for _, value in series["values"]]
        finally:
            process.kill()


@contextmanager
def _viewer(monitor: Unforked, process: psutil.Process) -> Iterator[dict[str, int]]:
    """Loads the fleet page as often as Prometheus scrapes, and watches the memory."""
    seen, done = {"page_views": 0, "peak_bytes": 0}, threading.Event()

    def view() -> None:
        while not done.wait(SCRAPE_EVERY_S):
            seen["page_views"] += monitor.get("/")[0] == 200

    def weigh() -> None:
        while not done.wait(0.1):
            seen["peak_bytes"] = max(seen["peak_bytes"], process.memory_info().rss)

    threads = [threading.Thread(target=job) for job in (view, weigh)]
    for thread in threads:
        thread.start()
    try:
        yield seen
    finally:
        done.set()
        for thread in threads:
            thread.join()

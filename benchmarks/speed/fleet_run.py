"""One run of a fleet at 1 Hz through a broker, while Prometheus scrapes and somebody views it.

The wind is made up, as no public data has this size and rate. Every site starts from a state with
full windows. A sample's time is when it is due to be published, so the time from publish to verdict
can be read from the flagged samples that come back on the outliers topic.

Disk wear is the process's `write_bytes` in /proc. A run is shorter than the time between two saves
of a site, so the bytes of one save, measured after the run, are added as often as a day has saves.
"""

import json
import os
import subprocess
import sys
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

from benchmarks.speed.command import environment_of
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
from tests.service.plant import catch_up
from tests.service.running import Running, Unforked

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
    peak_mb: float
    disk_bytes: int
    written_gb_per_day: float
    scrapes: list[bool]
    page_views: int
    saved_sites: bool
    recovery_s: float

    @property
    def losses(self) -> str:
        return (
            f"{self.lost} of {self.sent:,} lost; {sum(self.scrapes)} of {len(self.scrapes)} "
            f"scrapes answered, {self.page_views} page views"
        )

    @property
    def delays(self) -> str:
        median_ms, p99_ms, longest_ms = np.quantile(self.verdict_s, [0.5, 0.99, 1]) * 1000
        return (
            f"median {median_ms:.0f} ms, p99 {p99_ms:.0f} ms, longest {longest_ms:.0f} ms "
            f"({len(self.verdict_s):,} flagged samples)"
        )

    @property
    def costs(self) -> str:
        return (
            f"{self.cpu_share:.0%} of a core, {self.peak_mb:,.0f} MB of memory, "
            f"{self.disk_bytes / 1e6:,.0f} MB of disk, ready {self.recovery_s:.0f} s after kill -9"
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
    site.catch_up()
    with open_for_training(folder, settings) as state:
        for name in sites:
            site.name = site._timeline.judge.surroundings.site = name
            state.save(site.name, site.snapshot())


def _train_in(checkout: Path, folder: Path, sites: list[str], until_s: float) -> None:
    """By that version's own benchmark, which makes the same wind. It also compiles its engine."""
    code = (
        "from benchmarks.speed.fleet import Path, _train; from monitor.engine.site import warm_up; "
        f"warm_up(); _train(Path({str(folder)!r}), {sites!r}, {until_s!r})"
    )
    env = os.environ | environment_of(checkout)
    subprocess.run([sys.executable, "-c", code], env=env, check=True)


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


def run(
    count: int,
    seconds: int,
    by_site: bool = False,
    kind: Callable[[Path], Broker] = Mosquitto,
    protocol: str = "auto",
    backlog_s: int = 0,
    checkout: Path | None = None,
) -> Result:
    """With a `checkout`, that version trains and runs in place of this one."""
    sites = [f"site{number:03d}" for number in range(count // len(TURBINES))]
    config = f'[broker]\nprotocol = "{protocol}"\n{_SITE_MESSAGES if by_site else ""}'
    delays: list[tuple[float, float]] = []

    def on_verdict(message) -> None:
        sent_s = datetime.fromisoformat(json.loads(message.payload)["time"]).timestamp()
        delays.append((sent_s, time.time() - sent_s))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trained_s = time.time() - backlog_s
        if checkout:
            _train_in(checkout, folder / "state", sites, trained_s)
        else:
            _train(folder / "state", sites, trained_s)
        with (
            kind(folder) as broker,
            Unforked(folder, broker, config=config, env=environment_of(checkout)) as monitor,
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
            # A clean stop saves every site, and moves SQLite's log into its file.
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
                peak_mb=seen["peak_bytes"] / 1e6,
                disk_bytes=disk_bytes,
                scrapes=scrapes,
                page_views=seen["page_views"],
                saved_sites=saved_sites,
            )


def _written_bytes(monitor: Running) -> int:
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
def _viewer(monitor: Running, process: psutil.Process) -> Iterator[dict[str, int]]:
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

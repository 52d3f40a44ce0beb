"""One large trained site in a real monitor: its memory, and what one late sample costs it."""

import re
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.speed.row import Row
from monitor.engine.samples import Sample
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_US, HOUR_US, SECOND_US
from monitor.fleet.training import open_for_training
from monitor.service.late_data import PAUSE_S
from tests.broker import Mosquitto
from tests.farm import NOW_US, START_US, make_farm
from tests.service.plant import catch_up, messages
from tests.service.running import Running, Unforked

DAYS = 8
# The monitor has finished once it has used little CPU time between any two questions for this long.
BUSY_S, IDLE_S = 0.05, 5.0


def measure(quick: bool) -> list[Row]:
    count = 200 if quick else 2000
    with tempfile.TemporaryDirectory() as name:
        _train(Path(name) / "state", count)
        return _run(Path(name), count)


def _train(state: Path, count: int) -> None:
    farm, site = make_farm(count, DAYS), Site("hill", DetectionSettings(), history=True)
    # Half the turbines have a gap, of which a late sample must tell nothing.
    farm.sent[farm.at(DAYS - 2) : farm.at(DAYS - 1.8), ::2] = False
    site.feed_block(farm.block(), NOW_US)
    with open_for_training(state, DetectionSettings()) as training:
        training.save("hill", site.snapshot())


def _run(folder: Path, count: int) -> list[Row]:
    with Mosquitto(folder) as broker, Unforked(folder, broker) as monitor:
        heard, process = broker.listen("vanewatch/alerts/#"), psutil.Process(monitor.process.pid)
        rows = [Row(f"A start on a trained site of {count:,}", _memory(process))]
        for words, late_us in (("12 hours", 12 * HOUR_US), ("7 days", 7 * DAY_US)):
            time_us = START_US + DAYS * DAY_US - late_us + SECOND_US
            before_s = _cpu_s(process)
            broker.publish(messages([Sample("hill", "T02", time_us, 8.0, 180.0)]))
            command_s, scrape_s = _longest_answers_s(monitor, broker, process)
            measured = (
                f"{_cpu_s(process) - before_s:.1f} s of CPU, {len(heard)} alerts, "
                f"commands within {command_s:.1f} s, scrapes {scrape_s:.1f} s; {_memory(process)}"
            )
            target, met = "no alert, answers within 2 s", not heard and max(command_s, scrape_s) < 2
            rows.append(Row(f"One sample {words} late", measured, target=target, met=met))
        return rows


def _longest_answers_s(monitor: Running, broker: Mosquitto, process: psutil.Process) -> list[float]:
    """Of a command and of a scrape, asked in turn while the monitor is busy."""
    longest_s, busy_until_s = [0.0, 0.0], time.monotonic() + PAUSE_S
    while time.monotonic() < busy_until_s + IDLE_S:
        before_s = _cpu_s(process)
        time.sleep(0.5)
        for at, ask in enumerate((lambda: catch_up(broker), lambda: monitor.get("/metrics"))):
            asked_s = time.monotonic()
            ask()
            longest_s[at] = max(longest_s[at], time.monotonic() - asked_s)
        if _cpu_s(process) - before_s > BUSY_S:
            busy_until_s = max(busy_until_s, time.monotonic())
    return longest_s


def _cpu_s(process: psutil.Process) -> float:
    """Of the live loop's thread alone."""
    return next(
        one.user_time + one.system_time for one in process.threads() if one.id == process.pid
    )


def _memory(process: psutil.Process) -> str:
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]
    return f"{process.memory_info().rss / 1e6:.0f} MB, at most {int(peak_kb) * 1024 / 1e6:.0f} MB"

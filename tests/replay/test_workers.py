import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client

from monitor.errors import UserError
from monitor.replay import workers
from tests.broker import wait_until
from tests.forked import COMMAND
from tests.programs import free_port
from tests.replay.commands import faulty_farm, replay, save

OUTPUTS = "--json", "--flags", "flags.csv", "--offsets", "offsets.csv", "--report", "report.html"


def written(folder):
    return [(folder / name).read_bytes() for name in OUTPUTS[2::2]]


@pytest.fixture
def serial(tmp_path, monkeypatch):
    """Six sites in fleet.csv of the current folder. Gives their outputs from one process."""
    monkeypatch.chdir(tmp_path)
    farms = [faulty_farm(site=f"site {n}", seed=n, turbines=3 + n) for n in range(6)]
    save(tmp_path / "fleet.csv", [sample for farm in farms for sample in farm.samples()])
    alerts = replay("fleet.csv", *OUTPUTS, "--jobs", 1).stdout
    assert all(f'"site {n}"' in alerts for n in range(6))
    files = written(tmp_path)
    for name in OUTPUTS[2::2]:
        (tmp_path / name).unlink()
    return alerts, files


def test_local_processes_give_the_same_output(serial, tmp_path):
    assert (replay("fleet.csv", *OUTPUTS, "--jobs", 2).stdout, written(tmp_path)) == serial


def test_a_cluster_gives_the_same_output_though_a_worker_is_killed(serial, tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    with ExitStack() as stack:

        def start(*command, **how):
            process = stack.enter_context(subprocess.Popen(list(map(str, command)), **how))
            stack.callback(process.kill)
            return process

        def dask(module, *flags):
            loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            module = f"distributed.cli.{module}"
            return start(sys.executable, "-m", module, *loopback, *flags, cwd=elsewhere)

        dask("dask_scheduler", "--port", port)
        flags = address, "--no-nanny", "--nthreads", 1, "--local-directory", elsewhere
        processes = {name: dask("dask_worker", *flags, "--name", name) for name in "ab"}
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        names = {key: each["name"] for key, each in client.scheduler_info()["workers"].items()}

        command = *COMMAND, "replay", "fleet.csv", *OUTPUTS, "--scheduler", address
        replaying = start(*command, stdout=subprocess.PIPE, encoding="utf-8")

        def busy_worker():
            assert replaying.poll() is None, "the replay ended before a worker was killed"
            return next((key for key, tasks in client.processing().items() if tasks), None)

        # A worker's first task takes long, since it loads the engine.
        processes[names[wait_until(busy_worker, "a worker to have a task")]].kill()
        (tmp_path / "fleet.csv").unlink()
        alerts, _ = replaying.communicate(timeout=500)
        assert replaying.returncode == 0
        assert len(client.nthreads()) == 1
    assert (alerts, written(tmp_path)) == serial


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(workers, "CLUSTER_TIMEOUT_S", 1)
    with pytest.raises(UserError, match="cannot reach a Dask scheduler"):
        replay("unread.csv", "--scheduler", f"tcp://127.0.0.1:{free_port()}")

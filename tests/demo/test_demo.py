import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import urlopen

import pytest

from monitor.demo.broker import free_port
from tests.broker import wait_until
from tests.forked import Forked, unforked


@contextmanager
def demo(folder, *flags, is_forked=True, **environment):
    """The process, and a function that returns its output so far."""
    (folder / "tmp").mkdir()
    environment["TMPDIR"] = str(folder / "tmp")
    start = Forked if is_forked else unforked
    process = start(["demo", *flags], folder / "out", folder / "err", environment)
    try:
        yield process, lambda: (folder / "out").read_text("utf-8")
    finally:
        process.kill()
        process.wait()
    assert not re.search("Traceback|WARNING|ERROR", (folder / "err").read_text("utf-8"))
    assert list((folder / "tmp").iterdir()) == []


def test_finds_the_real_fault_and_exits_without_touching_the_users_state(tmp_path):
    flags = ["--exit-when-done", "--speed", "0"]
    state = tmp_path / "real-state"
    with demo(tmp_path, *flags, is_forked=False, VANEWATCH_SERVICE__STATE=str(state)) as (
        process,
        output,
    ):
        assert process.wait(300) == 0
    assert re.search(r"^2015-06-09T\S+  FIRING  R80790  offset", output(), re.MULTILINE)
    assert len(re.findall(r"FIRING  R807\d\d  north", output())) == 4
    assert re.search(r"RESOLVED  R80790  offset", output())
    assert re.findall(r"(R807\d\d) .* within the tolerance", output()) == ["R80790"]
    assert "23,356 samples accepted" in (tmp_path / "err").read_text("utf-8")
    assert not state.exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_serves_the_page_and_stops_cleanly_in_mid_stream(tmp_path, stop):
    with demo(tmp_path, "--speed", "1") as (process, output):
        url = wait_until(lambda: re.search(r"http://127.0.0.1:\d+/", output()), "the address")[0]

        def page():
            with urlopen(url) as reply:
                return reply.read().decode()

        wait_until(lambda: "R80790" in page(), "a turbine on the page")
        process.send_signal(stop)
        assert process.wait(60) == 0


def test_a_port_that_is_taken_gives_way_to_a_free_one():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        usual = taken.getsockname()[1]
        assert free_port(usual) != usual
    assert free_port(usual) == usual


def test_a_chosen_address_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with demo(tmp_path, "--listen", address) as (process, _):
            assert process.wait(300) == 1
    assert f"cannot listen on {address}" in (tmp_path / "err").read_text("utf-8")


def test_without_the_extra_it_says_what_to_install():
    code = "import sys; sys.modules['amqtt'] = None; from monitor.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "demo"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install" in done.stderr
    assert "Traceback" not in done.stderr

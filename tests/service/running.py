"""A real `vanewatch run` process, and the other commands, as a user would start them."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from monitor.service.status import read_status
from tests.broker import wait_until
from tests.forked import Forked, unforked

_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def vanewatch(*arguments, env=None):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = Forked(arguments, *outputs, env)
        try:
            status = process.wait(300)
        finally:
            process.kill()
        texts = [path.read_text(encoding="utf-8") for path in outputs]
    return subprocess.CompletedProcess(process.args, status, *texts)


class Running:
    """`with Running(folder, broker) as monitor` waits until it is ready, and kills it at the end.

    `broker` is anything with a `url`. `config` is TOML. It can be stopped and started again.
    """

    _launch = Forked

    def __init__(self, folder, broker, *flags, config="", env=None, wait=True):
        folder.mkdir(parents=True, exist_ok=True)
        self.state = folder / "state"
        self.config = folder / "vanewatch.toml"
        self.config.write_text(config, encoding="utf-8")
        self.process = None
        self._log = folder / "run.log"
        self._flags = ["--broker", broker.url, "--listen", "127.0.0.1:0", *flags]
        self._env = env
        self._wait = wait

    def __enter__(self):
        try:
            self.start(wait=self._wait)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(self.log[-4000:], file=sys.stderr)

    def start(self, wait=True):
        arguments = ["run", "--config", self.config, "--state", self.state, *self._flags]
        self._log.write_bytes(b"")
        self.process = self._launch(arguments, os.devnull, self._log, self._env)
        if wait:
            self.wait_until(self.is_ready, "the monitor to be ready")

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self.process.wait(120)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def wait_until(self, condition, what="the condition", timeout_s=300):
        def holds():
            assert self.process.poll() is None, f"the monitor has exited:\n{self.log}"
            return condition()

        return wait_until(holds, what, timeout_s)

    def wait_for_log(self, text):
        self.wait_until(lambda: text in self.log, f"{text!r} in the log")

    def wait_for_samples(self, count):
        self.wait_until(lambda: self.samples() >= count, f"{count} samples")

    @property
    def log(self):
        """Of the latest start."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    @property
    def url(self):
        return self.wait_until(lambda: re.search(r"http://127\.0\.0\.1:\d+", self.log))[0]

    def get(self, path):
        """(status, text)"""
        try:
            with _NO_PROXY.open(self.url + path, timeout=120) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def metric(self, name, **labels):
        """The sum of the matching series, or None if there is none."""
        lines = [line for line in self.get("/metrics")[1].splitlines() if line.startswith(name)]
        values = [
            sample.value
            for family in text_string_to_metric_families("\n".join([*lines, ""]))
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def samples(self):
        """Accepted and committed, over all restarts."""
        return sum(turbine.samples for turbine in read_status(self.state))

    def status(self):
        done = vanewatch("status", "--state", self.state, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


class Unforked(Running):
    _launch = staticmethod(unforked)

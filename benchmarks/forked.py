"""A monitor that starts in a moment, because its process is forked with the engine loaded."""

import multiprocessing
import os
import sys

from monitor.cli.app import main
from monitor.engine.site import warm_up
from tests.service.running import Running

# The fork server imports this module once, so each of its children is spared this.
warm_up()
_CONTEXT = multiprocessing.get_context("forkserver")
# Each child imports the main module again, so what that needs is loaded as well.
_CONTEXT.set_forkserver_preload(
    [__name__, "benchmarks.soak", "monitor.config", "monitor.service.run", "monitor.service.live"]
)


class Forked(Running):
    def _launch(self, arguments, log_path):
        return _Child(arguments, log_path)


class _Child:
    """As much of `subprocess.Popen` as `Running` uses."""

    def __init__(self, arguments, log_path):
        log_path.write_bytes(b"")
        self._process = _CONTEXT.Process(target=_run, args=(arguments, log_path))
        self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout_s=None):
        self._process.join(timeout_s)
        return self._process.exitcode


def _run(arguments, log_path):
    with log_path.open("ab") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    sys.argv = ["vanewatch", *map(str, arguments)]
    main()

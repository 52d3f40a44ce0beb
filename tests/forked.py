"""`vanewatch` in a process that is forked with the engine loaded, and so starts in a moment."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

COMMAND = [sys.executable, "-m", "monitor"]
_ROOT = Path(__file__).parents[1]
_CONTEXT = multiprocessing.get_context("forkserver")


def preload(*modules):
    """Each process imports the main module again, so a script names what that needs."""
    _CONTEXT.set_forkserver_preload([*modules, "tests.preloaded"])


preload()


class Forked:
    """As much of `subprocess.Popen` as the tests use. The output is appended to two files."""

    def __init__(self, arguments, stdout, stderr, env=None):
        self.args = ["vanewatch", *map(str, arguments)]
        for path in (stdout, stderr):
            Path(path).open("ab").close()
        given = self.args, stdout, stderr, os.environ | (env or {}), Path.cwd()
        self._process = _CONTEXT.Process(target=_run, args=given)
        # The fork server starts with the first process, and imports from the current folder.
        with chdir(_ROOT):
            self._process.start()
        self.pid = self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout_s=None):
        self._process.join(timeout_s)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout_s)
        return self.poll()


def unforked(arguments, stdout, stderr, env=None):
    """The same in a new interpreter, which has its own hash seed and memory, and loads it all."""
    with Path(stdout).open("ab") as out, Path(stderr).open("ab") as err:
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | (env or {}))


def _run(arguments, stdout, stderr, environment, folder):
    from monitor.cli.app import main

    for path, stream in ((stdout, sys.stdout), (stderr, sys.stderr)):
        with Path(path).open("ab") as file:
            os.dup2(file.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    tempfile.tempdir = None
    sys.argv = arguments
    main()

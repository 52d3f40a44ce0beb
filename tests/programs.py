"""System programs that some tests need."""

import os
import shutil
import socket

import pytest


def require(name):
    """The program's path. Without it the test is skipped, or fails where skips are not allowed."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    if path is None:
        stop = pytest.fail if os.environ.get("TESTS_FORBID_SKIPS") else pytest.skip
        stop(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

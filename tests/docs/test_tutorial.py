"""Types the tutorial into a shell. Only its ports are changed."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.broker import wait_until
from tests.programs import free_port, require

ROOT = Path(__file__).parents[2]
PORTS = ("1884", "8099", "9464")
# In an escaped pattern: a decimal, an angle or a time of day. These move as detection is tuned.
FIGURE = re.compile(r"\d+\\\.\d+|\d+(?=°)|\d\d:\d\d")


def blocks():
    """(language, content) of each fenced block."""
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    for port in PORTS:
        page = re.sub(rf"\b{port}\b", str(free_port()), page)
    return [(each.info, each.content) for each in MarkdownIt().parse(page) if each.type == "fence"]


def pattern(shown):
    """Matches the output as the page shows it, whatever its spacing and exact figures."""
    parts = [r"\s+".join(map(re.escape, part.split())) for part in shown.split("...")]
    parts = [FIGURE.sub(r"[\\d.:]+", part) for part in parts]
    # Atomic, so that a mismatch fails at once.
    return re.compile("".join(f"(?>.*?{part})" for part in parts), re.DOTALL)


@contextmanager
def terminal(folder, screen):
    """A shell that exits at the first command that fails. All that it starts ends with it."""
    programs = folder / "bin"
    programs.mkdir()
    for name, command in {
        "vanewatch": f'"{sys.executable}" -m monitor',
        "python3": f'"{sys.executable}"',
        "mosquitto": f'"{require("mosquitto")}"',
        "curl": f'"{require("curl")}"',
    }.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (programs / name).chmod(0o700)
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "no_proxy": "*"}
    with (
        screen.open("ab") as output,
        subprocess.Popen(
            [require("bash"), "-e", "-o", "pipefail"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=environment,
            encoding="utf-8",
            start_new_session=True,
        ) as shell,
    ):
        try:
            yield shell
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            print(screen.read_text(encoding="utf-8"))


def test_the_tutorials_commands_print_what_it_shows(tmp_path):
    (tmp_path / "monitor").mkdir()
    (tmp_path / "monitor/data").symlink_to(ROOT / "monitor/data")
    screen, done = tmp_path / "screen", tmp_path / "done"

    def printed():
        return screen.read_bytes()[start:].decode(errors="replace")

    with terminal(tmp_path, screen) as shell:
        for language, content in blocks():
            if language == "sh":
                start = screen.stat().st_size
                print(f"{content}touch '{done}'", file=shell.stdin, flush=True)
                wait_until(lambda: done.exists() or shell.poll() is not None, content)
                assert done.exists(), f"this failed:\n{content}"
                done.unlink()
            else:
                wait_until(lambda shown=content: pattern(shown).match(printed()), content)

    corrected = (tmp_path / "tutorial/corrected.csv").read_text(encoding="utf-8")
    noon = re.search(r"R80790,2015-06-10T12:00:00Z,[^,]*,([^,]*)", corrected)
    assert float(noon[1]) == pytest.approx(100, abs=4)
    assert "R80790" in (tmp_path / "tutorial/report.html").read_text(encoding="utf-8")
    assert "stopped; " in (tmp_path / "tutorial/monitor.log").read_text(encoding="utf-8")

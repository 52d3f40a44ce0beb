"""What `replay` and `publish` show on stderr while they work."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.status import Status

from monitor.ingest.files.history import History, read_history
from monitor.ingest.files.settings import FileSettings


def printable(text: str) -> str:
    r"""Text that cannot steer a terminal.

    >>> print(printable("T1\x1b[31m°"))
    T1\x1b[31m°
    """
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def say(line: str, stream: TextIO | None = None) -> None:
    """Print a line that may hold a file's text, on stderr unless a stream is given."""
    print(printable(line), file=stream or sys.stderr)


def spinner(label: str) -> Status:
    return Console(stderr=True).status(label)


@contextmanager
def read_aloud(paths: Sequence[Path], settings: FileSettings) -> Iterator[History]:
    """`read_history`, and tell how the files were read."""
    with ExitStack() as stack:
        # Treat SIGTERM as Ctrl-C, so that the scratch files are removed.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
        with spinner("Reading and sorting"):
            history = stack.enter_context(read_history(paths, settings))
        for line in history.reading():
            say(line)
        yield history


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of samples done so far."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=total)
        yield lambda done: progress.update(task, completed=done)

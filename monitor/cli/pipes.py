"""Let a command finish when its reader leaves early, as `head` does."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import IO, Any, TextIO, cast


class _Forgiving:
    """A stream that writes to nowhere once its pipe is closed."""

    def __init__(self, stream: IO[Any]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._stream, name)
        if name == "buffer":
            return _Forgiving(member)
        if name in ("write", "writelines", "flush"):
            return lambda *content: self._call(member, *content)
        return member

    def _call(self, method: Callable[..., object], *content: object) -> object:
        try:
            return method(*content)
        except BrokenPipeError:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            return method(*content)


@contextmanager
def outlasting_readers() -> Iterator[None]:
    """For commands that end by themselves. Use it as a decorator."""
    stdout, stderr = (cast(TextIO, _Forgiving(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(stdout), redirect_stderr(stderr):
        yield
        stdout.flush()

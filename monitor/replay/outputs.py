"""The files that a replay writes. They are checked before the work, and written after it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from monitor.errors import UserError
from monitor.ingest.files.history import looks_like_history
from monitor.ingest.files.settings import FileSettings
from monitor.replay.runner import Replay
from monitor.replay.summary import rows
from monitor.replay.tables import FLAGS_HEADER, OFFSETS_HEADER, offset_rows


@dataclass(frozen=True)
class Outputs:
    flags: Path | None = None
    offsets: Path | None = None
    report: Path | None = None

    def check(self, inputs: Sequence[Path], settings: FileSettings) -> None:
        """UserError unless each can be written without harm. Changes nothing."""
        taken = dict.fromkeys(inputs, "an input")
        for name, path in vars(self).items():
            if path is None:
                continue
            with _blaming(path):
                for other, what in taken.items():
                    if _is_same(path, other):
                        raise UserError(f"--{name} {path} would overwrite {what}")
                if path.is_file() and _holds_history(path, settings):
                    raise UserError(
                        f"--{name} names the file to write, and {path} holds turbine data; "
                        "give another name, or delete that file first"
                    )
                if not path.exists():
                    path.resolve().touch()
                    path.resolve().unlink()
                elif not path.is_fifo():
                    path.open("ab").close()
            taken[path] = f"the file of --{name}"

    def write(self, replay: Replay) -> None:
        if self.flags:
            with _writing(self.flags) as stream:
                stream.write(FLAGS_HEADER)
                for site in replay.sites:
                    if site.flags_file.exists():
                        with site.flags_file.open("rb") as flags:
                            shutil.copyfileobj(flags, stream)
        if self.offsets:
            with _writing(self.offsets) as stream:
                stream.write(OFFSETS_HEADER)
                stream.writelines(offset_rows(site.name, site.offsets) for site in replay.sites)
        if self.report:
            from monitor.report.offline import report_page

            page = report_page(
                [site.ending.report for site in replay.sites if site.ending.report],
                sources=[file.path.name for file in replay.history.files],
                rows=rows(replay),
            )
            with _writing(self.report) as stream:
                stream.write(page.encode(errors="replace"))


def _is_same(path: Path, other: Path) -> bool:
    return path.resolve() == other.resolve() or (
        path.exists() and other.exists() and path.samefile(other)
    )


def _holds_history(path: Path, settings: FileSettings) -> bool:
    """In `replay --flags *.csv`, the shell makes the first input the file to write."""
    with path.open("rb") as stream:
        return stream.read(len(FLAGS_HEADER)) != FLAGS_HEADER and looks_like_history(path, settings)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _writing(path: Path) -> Iterator[BinaryIO]:
    with _blaming(path), path.open("wb") as stream:
        yield stream

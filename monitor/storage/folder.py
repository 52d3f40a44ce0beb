"""The state folder: make, lock and open its store.

A file is checked read-only before it is opened for writing.
"""

import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from monitor.errors import UserError
from monitor.storage.store import Store, log_of, make_shelves, unusable

FILE_NAME = "state.sqlite"
_WAL_LIMIT_BYTES = 16 * 2**20
# A commit writes whole pages, and most commits are far smaller than one.
_PAGE_BYTES = 2048


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """One consistent view of the state, whether or not a monitor is writing to it."""
    path = folder / FILE_NAME
    with ExitStack() as stack:
        try:
            if not path.exists():
                raise UserError(f"there is no state in {folder}; give the monitor's --state folder")
            database = stack.enter_context(closing(_connect(path, "ro")))
            database.execute("BEGIN")
        except (OSError, sqlite3.Error) as error:
            raise unusable(folder, error) from None
        store = Store(path, database)
        store.check_format()
        yield store


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Lock, check and upgrade the state in `folder`, or make a new one."""
    path = folder / FILE_NAME
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(_locked(folder))
            if not path.exists():
                _create(path)
            _check(folder)
            database = stack.enter_context(closing(_connect(path, "rw")))
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            # On macOS a plain sync stops at the drive's cache.
            database.execute("PRAGMA fullfsync = ON")
            database.execute("PRAGMA secure_delete = OFF")
            database.execute(f"PRAGMA journal_size_limit = {_WAL_LIMIT_BYTES}")
        except (OSError, sqlite3.Error) as error:
            raise unusable(folder, error) from None
        store = Store(path, database)
        store.upgrade()
        yield store


def _check(folder: Path) -> None:
    """Each check reads the whole file, so they run side by side."""

    def check_pages() -> None:
        with reading(folder) as stored:
            stored.check_pages()

    with reading(folder) as stored, ThreadPoolExecutor(1) as beside:
        pages = beside.submit(check_pages)
        stored.check_records()
        pages.result()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's own file lock works on every system, and ends with the process that holds it."""
    with closing(_connect(folder / "lock", "rwc", timeout_s=1.0)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise UserError(
                f"the state in {folder} is in use by another vanewatch. "
                "Stop that one, or give this one its own --state folder."
            ) from None
        yield


def _create(path: Path) -> None:
    """Build the file under another name, so that an empty state file can only mean damage."""
    if log_of(path).exists():
        raise UserError(
            f"the state {path} is missing, but its log {log_of(path).name} is there. "
            "Restore the folder from a backup, or move it away to start afresh."
        )
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with closing(_connect(draft, "rwc")) as database:
        database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        database.execute("PRAGMA journal_mode = OFF")
        database.execute("BEGIN")
        make_shelves(database)
        database.execute("COMMIT")
        database.execute("PRAGMA journal_mode = WAL")
    draft.rename(path)


def _connect(path: Path, mode: str, timeout_s: float = 10.0) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, timeout=timeout_s, isolation_level=None, uri=True)

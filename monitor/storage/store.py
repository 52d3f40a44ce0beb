"""The state file: checksummed records in SQLite.

Writes are staged in memory and reach the disk together in `commit`. A commit that fails keeps them
staged, so that it can be tried again.
"""

import enum
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeAlias, TypeVar

import msgspec

from monitor.errors import UserError

FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"vane")
# MessagePack never uses this byte, so it can mark a compressed body.
_COMPRESSED = b"\xc1"
_COMPRESS_FROM_BYTES = 256

Key: TypeAlias = str | int
T = TypeVar("T")


class Shelf(enum.StrEnum):
    """A table of records. Each has a key and a MessagePack body.

    A new shelf needs no new format: a state that lacks it reads as if it were empty.
    """

    FACTS = "facts"
    SITES = "sites"
    STATUSES = "statuses"
    JOURNAL = "journal"
    OUTBOX = "outbox"
    DECODER = "decoder"
    HELD = "held"
    FAULTS = "faults"
    KEPT = "kept"
    REPLIES = "replies"
    INCIDENTS = "incidents"
    LEVELS = "levels"
    PAUSES = "pauses"
    ENDED_PAUSES = "ended_pauses"
    NOTIFICATIONS = "notifications"
    PROBATION = "probation"
    PAGES = "pages"
    OLD_PAGES = "old_pages"


_NUMBERED = (Shelf.JOURNAL, Shelf.OUTBOX, Shelf.REPLIES)


class WriteError(UserError):
    """A commit failed, most often because the disk is full. Nothing of it was stored."""


class Store:
    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database
        self._staged: dict[tuple[Shelf, Key], bytes | None] = {}
        self._trims: dict[Shelf, int] = {}
        # Ranges of keys that are deleted before anything that is staged is written.
        self._cleared: set[tuple[Shelf, str, str]] = set()

    @cached_property
    def _tables(self) -> set[str]:
        return {name for (name,) in self._rows("SELECT name FROM sqlite_master")}

    @property
    def format(self) -> int:
        """A reader may meet an older one than FORMAT_VERSION."""
        [(version,)] = self._rows("PRAGMA user_version")
        return int(version)

    def get(self, shelf: Shelf, key: Key, kind: type[T]) -> T | None:
        """A committed record."""
        query = f"SELECT key, checksum, body FROM {shelf} WHERE key = ?"
        rows = list(self._checked(shelf, query, key))
        return self._decode(shelf, rows[0][1], kind) if rows else None

    def newest(self, shelf: Shelf, key: Key, kind: type[T]) -> T | None:
        """A record as the next commit will leave it."""
        if (shelf, key) not in self._staged:
            return None if self._is_cleared(shelf, key) else self.get(shelf, key, kind)
        body = self._staged[shelf, key]
        return None if body is None else self._decode(shelf, body, kind)

    def items(
        self, shelf: Shelf, kind: type[T], start: Key | None = None, stop: Key | None = None
    ) -> Iterator[tuple[Key, T]]:
        """The committed records with `start <= key < stop`, in order, read one at a time."""
        bounds = {"key >= ?": start, "key < ?": stop}
        given = {test: key for test, key in bounds.items() if key is not None}
        where = " AND ".join(given) or "1"
        query = f"SELECT key, checksum, body FROM {shelf} WHERE {where} ORDER BY key"
        for key, body in self._checked(shelf, query, *given.values()):
            yield key, self._decode(shelf, body, kind)

    def keys(self, shelf: Shelf, start: str, stop: str) -> list[str]:
        """Those with `start <= key < stop`, in order, as the next commit will leave them."""
        query = f"SELECT key FROM {shelf} WHERE key >= ? AND key < ?"
        stored = (key for (key,) in self._rows(query, start, stop)) if shelf in self._tables else ()
        found = {key for key in stored if not self._is_cleared(shelf, key)}
        found.update(self._staged_between(shelf, start, stop))
        return sorted(key for key in found if self._staged.get((shelf, key), b"") is not None)

    def all_keys(self, shelf: Shelf) -> list[str]:
        """Those that are committed."""
        return [key for (key,) in self._rows(f"SELECT key FROM {shelf}")]

    def _staged_between(self, shelf: Shelf, start: str, stop: str) -> list[str]:
        return [str(key) for own, key in self._staged if own is shelf and start <= str(key) < stop]

    def _is_cleared(self, shelf: Shelf, key: Key) -> bool:
        return any(own is shelf and start <= str(key) < stop for own, start, stop in self._cleared)

    def put(self, shelf: Shelf, key: Key, value: object, compress: bool = True) -> None:
        body = msgspec.msgpack.encode(value)
        if compress and len(body) >= _COMPRESS_FROM_BYTES:
            body = _COMPRESSED + zlib.compress(body, level=1)
        self._staged[shelf, key] = body

    def delete(self, shelf: Shelf, key: Key) -> None:
        self._staged[shelf, key] = None

    def delete_below(self, shelf: Shelf, key: int) -> None:
        self._trims[shelf] = key

    def delete_between(self, shelf: Shelf, start: str, stop: str) -> None:
        for key in self._staged_between(shelf, start, stop):
            del self._staged[shelf, key]
        self._cleared.add((shelf, start, stop))

    def commit(self) -> None:
        if self._staged or self._trims or self._cleared:
            self._write()

    def upgrade(self) -> None:
        """Add the shelves that are missing and migrate to today's format, all or nothing."""
        statements = [_table(shelf) for shelf in Shelf if shelf not in self._tables]
        if (stored := self.format) < FORMAT_VERSION:
            from monitor.storage.migrations import migrate

            migrate(self, stored)
            statements.append(f"PRAGMA user_version = {FORMAT_VERSION}")
        if statements:
            self._write(*statements)
            del self._tables

    def _write(self, *statements: str) -> None:
        execute = self._database.execute
        try:
            execute("BEGIN IMMEDIATE")
            for statement in statements:
                execute(statement)
            for shelf, start, stop in self._cleared:
                execute(f"DELETE FROM {shelf} WHERE key >= ? AND key < ?", (start, stop))
            for (shelf, key), body in self._staged.items():
                if body is None:
                    execute(f"DELETE FROM {shelf} WHERE key = ?", (key,))
                else:
                    row = (key, _checksum(key, body), body)
                    execute(f"REPLACE INTO {shelf} VALUES (?, ?, ?)", row)
            for shelf, key in self._trims.items():
                execute(f"DELETE FROM {shelf} WHERE key < ?", (key,))
            execute("COMMIT")
        except sqlite3.Error as error:
            with suppress(sqlite3.Error):
                self._database.rollback()
            if not isinstance(error, sqlite3.OperationalError):
                raise self.damaged(str(error)) from None
            # This lets the next attempt reuse the log's space.
            with suppress(sqlite3.Error):
                execute("PRAGMA wal_checkpoint(PASSIVE)")
            raise WriteError(f"cannot write the state {self.path}: {error}") from None
        self._staged.clear()
        self._trims.clear()
        self._cleared.clear()

    def size_bytes(self) -> int:
        size = 0
        for file in (self.path, log_of(self.path)):
            with suppress(OSError):
                size += file.stat().st_size
        return size

    def damaged(self, cause: str) -> UserError:
        return UserError(
            f"the state {self.path} is damaged ({cause}) and was left as it is. "
            "Restore the folder from a backup, or move it away to start afresh."
        )

    def check_format(self) -> None:
        [(application,)] = self._rows("PRAGMA application_id")
        version = self.format
        if application != _APPLICATION_ID:
            raise self.damaged("it is not a vanewatch state")
        if version > FORMAT_VERSION:
            raise UserError(
                f"the state {self.path} has format {version}, newer than this vanewatch reads "
                f"({FORMAT_VERSION}), and was left as it is. Upgrade, or use another --state."
            )

    def check_pages(self) -> None:
        if list(self._rows("PRAGMA quick_check(1)")) != [("ok",)]:
            raise self.damaged("SQLite's own check fails")

    def check_records(self) -> None:
        for shelf in Shelf:
            for _ in self._checked(shelf, f"SELECT key, checksum, body FROM {shelf} ORDER BY key"):
                pass

    def _rows(self, query: str, *arguments: Key) -> Iterator[sqlite3.Row]:
        try:
            # Not `yield from`, which would close the cursor after the database, and fail.
            for row in self._database.execute(query, arguments):  # noqa: UP028
                yield row
        except UnicodeError:
            raise self.damaged("its schema is not text") from None
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(
                ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_BUSY")
            ):
                raise unusable(self.path.parent, error) from None
            raise self.damaged(str(error)) from None

    def _checked(self, shelf: Shelf, query: str, *arguments: Key) -> Iterator[tuple[Key, bytes]]:
        if shelf not in self._tables:
            return
        for key, checksum, body in self._rows(query, *arguments):
            if not isinstance(body, bytes) or checksum != _checksum(key, body):
                raise self.damaged(f"the record {key!r} in {shelf} fails its checksum")
            yield key, body

    def _decode(self, shelf: Shelf, body: bytes, kind: type[T]) -> T:
        try:
            if body.startswith(_COMPRESSED):
                body = zlib.decompress(memoryview(body)[1:])
            return msgspec.msgpack.decode(body, type=kind)
        except (msgspec.DecodeError, zlib.error) as error:
            raise self.damaged(f"a record in {shelf} cannot be read: {error}") from None


def make_shelves(database: sqlite3.Connection) -> None:
    """Turn an empty database into an empty state of today's format."""
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for shelf in Shelf:
        database.execute(_table(shelf))


def _table(shelf: Shelf) -> str:
    key = "INTEGER" if shelf in _NUMBERED else "TEXT"
    return f"CREATE TABLE {shelf} (key {key} PRIMARY KEY, checksum INTEGER, body BLOB)"


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _checksum(key: Key, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(str(key).encode()))


def unusable(folder: Path, error: Exception) -> UserError:
    cause = error.strerror if isinstance(error, OSError) else error
    return UserError(
        f"cannot use the state folder {folder} ({cause}). "
        "It must be a folder that this user can write, with free space; see --state."
    )

"""A site's archive in the store.

After a crash the site goes back to its last save and takes its journal again, so its pages must go
back too. The first change to a page since that save therefore keeps the old body, and what is
discarded stays until the next save.
"""

import zlib
from collections.abc import Iterator, Mapping

from monitor.engine.archive import PARTS_DAY, Body, Packed
from monitor.errors import UserError
from monitor.storage.store import Shelf, Store

# Added to a day, so that those before 1970 sort too.
_DAY_BASE = 1_000_000


class StoredArchive:
    """It begins as it was at the site's last save. All its changes are staged."""

    def __init__(self, store: Store, site: str) -> None:
        self._store = store
        self._site = site
        self._changed = set(store.keys(Shelf.OLD_PAGES, *self._keys_before()))
        self._discarded: set[str] = set()
        self._first_day = -_DAY_BASE
        for key in self._changed:
            self._write(Shelf.PAGES, key, self._read(Shelf.OLD_PAGES, key) or None)

    def get(self, day: int, name: str) -> Body | None:
        body = self._read(Shelf.PAGES, self._key(day, name))
        return None if body is None else zlib.decompress(body)

    def put(self, day: int, name: str, body: bytes) -> None:
        self.put_packed((day, name, zlib.compress(body, 1)))

    def put_packed(self, page: Packed) -> None:
        day, name, body = page
        if (key := self._key(day, name)) not in self._changed:
            self._changed.add(key)
            self._write(Shelf.OLD_PAGES, key, self._read(Shelf.PAGES, key) or b"")
        self._write(Shelf.PAGES, key, body)
        self._discarded.discard(key)
        self._first_day = min(self._first_day, day)

    def discard(self, day: int, name: str) -> None:
        self._discarded.add(self._key(day, name))

    def discard_before(self, day: int) -> None:
        self._first_day = day

    def packed(self) -> Iterator[Packed]:
        for key in self._store.keys(Shelf.PAGES, self._key(self._first_day), self._key(PARTS_DAY)):
            if key not in self._discarded:
                _, day, name = key.split("\n")
                yield int(day) - _DAY_BASE, name, bytes(self._read(Shelf.PAGES, key) or b"")

    def save(self, parts: Mapping[str, memoryview]) -> None:
        """Stage this with the snapshot that these parts are of."""
        store = self._store
        bodies = {name: zlib.compress(data, 1) for name, data in parts.items()}
        store.delete_between(Shelf.OLD_PAGES, *self._keys_before())
        store.delete_between(Shelf.PAGES, *self._keys_before(self._first_day))
        store.delete_between(Shelf.PAGES, self._key(PARTS_DAY), self._key(PARTS_DAY + 1))
        for key in self._discarded:
            store.delete(Shelf.PAGES, key)
        for name, body in bodies.items():
            self._write(Shelf.PAGES, self._key(PARTS_DAY, name), body)
        self._changed, self._discarded = set(), set()

    def clear(self) -> None:
        """Only together with the save of a site that takes the old one's place."""
        self._first_day = PARTS_DAY
        self.save({})
        self._first_day = -_DAY_BASE

    def _key(self, day: int, name: str = "") -> str:
        # No site's name holds a control character.
        return f"{self._site}\n{day + _DAY_BASE:07d}\n{name}"

    def _keys_before(self, day: int = PARTS_DAY) -> tuple[str, str]:
        return self._key(-_DAY_BASE), self._key(day)

    def _read(self, shelf: Shelf, key: str) -> memoryview | None:
        try:
            return self._store.newest(shelf, key, memoryview)
        except UserError as error:
            # The engine may be half way through a change, so this must set the site aside.
            raise OSError(str(error)) from None

    def _write(self, shelf: Shelf, key: str, body: Body | None) -> None:
        if body is None:
            self._store.delete(shelf, key)
        else:
            self._store.put(shelf, key, body, compress=False)

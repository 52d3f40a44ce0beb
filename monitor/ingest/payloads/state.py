"""What the decoder remembers between messages, in a form that a store can keep."""

import logging
from typing import Generic, TypeVar

import msgspec

from monitor.engine.times import DAY_US
from monitor.ingest.payloads.decoded import Reason, Unusable

MAX_ENTRIES = 100_000
FORGET_AFTER_US = 30 * DAY_US

log = logging.getLogger(__name__)


class Entry(msgspec.Struct, kw_only=True):
    touched_us: int = 0


EntryT = TypeVar("EntryT", bound=Entry)


class StateTable(Generic[EntryT]):
    """A bounded set of entries that knows which of them changed."""

    def __init__(self, name: str, kind: type[EntryT]) -> None:
        self.prefix = f"{name}:"
        self.entries: dict[str, EntryT] = {}
        self._kind = kind
        self._changed: set[str] = set()

    def edit(self, key: str, now_us: int) -> EntryT:
        """The entry, new if need be, for the caller to change."""
        entry = self.entries.get(key)
        if entry is None:
            if len(self.entries) >= MAX_ENTRIES:
                raise Unusable(
                    Reason.STATE_FULL,
                    f"{MAX_ENTRIES} turbines or devices are known already; check that the "
                    "source's `topic` and `tags.pattern` capture names that do not change",
                )
            entry = self.entries[key] = self._kind()
        entry.touched_us = now_us
        self._changed.add(key)
        return entry

    def remove(self, key: str) -> None:
        if self.entries.pop(key, None) is not None:
            self._changed.add(key)

    def forget_idle(self, now_us: int) -> None:
        oldest_us = now_us - FORGET_AFTER_US
        for key in [key for key, entry in self.entries.items() if entry.touched_us < oldest_us]:
            self.remove(key)

    def changes(self) -> dict[str, bytes | None]:
        changed, self._changed = self._changed, set()
        return {
            self.prefix + key: msgspec.msgpack.encode(self.entries[key])
            if key in self.entries
            else None
            for key in changed
        }

    def restore(self, stored_key: str, blob: bytes) -> None:
        key = stored_key.removeprefix(self.prefix)
        try:
            self.entries[key] = msgspec.msgpack.decode(blob, type=self._kind)
        except ValueError:
            log.warning("the stored decoder state %r is damaged and starts afresh", stored_key)
            self._changed.add(key)

"""The judge as it stood on earlier days, from which late data is judged again.

They are in the archive. Older ones are thinned, so a walk is at most about twice as long as its
samples were late.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from monitor.engine import archive as archives
from monitor.engine.archive import Archive, Body, StoredTable
from monitor.engine.incidents.holds import Draft, Incident
from monitor.engine.judge import Judge, Progress
from monitor.engine.memory import Notes
from monitor.engine.model import inherited
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Record
from monitor.engine.times import DAY_SLOTS

# The most days between two.
WIDEST_DAYS = 8
# A table of this size is stored apart from the rest.
_LARGE_BYTES = 2**20
_T = TypeVar("_T")


class StoredJudge(Struct):
    site_tables: dict[str, StoredTable] = {}
    turbine_tables: dict[str, StoredTable] = {}
    # Each with its turbine, or None for the site.
    notes: list[tuple[str | None, dict[str, Raw]]] = []
    incidents: list[tuple[str | None, dict[str, Incident]]] = []
    drafts: list[Draft] = []


class _Page(Struct):
    # The turbines' names, by their serials.
    names: dict[int, str]
    judge: StoredJudge


class Checkpoint(Struct):
    # The judge is past all slots before this one.
    slot: int
    pages: list[str]
    # How many slots it has judged.
    judged: int

    @property
    def day(self) -> int:
        return self.slot // DAY_SLOTS


@dataclass
class Checkpoints:
    archive: Archive
    # Oldest first, and one a day at most.
    kept: list[Checkpoint] = field(default_factory=list)

    def is_wanted(self, day: int, today: int) -> bool:
        return _are_apart(self.kept[-1].day, day, today)

    def add(self, judge: Judge, serials: list[int], slot: int) -> None:
        stored, day = stored_judge(judge), int(slot) // DAY_SLOTS
        parts = dict(set_apart("judge", stored.turbine_tables))
        for name, data in parts.items():
            self.archive.put(day, name, bytes(data))
        names, stored.drafts = dict(zip(serials, judge.memory.names, strict=True)), []
        self.archive.put(day, "judge", encode(_Page(names, stored)))
        judged = int(judge.memory.site(Progress).slots)
        self.kept.append(Checkpoint(int(slot), ["judge", *parts], judged))

    def go_back(
        self, slot: int, names: dict[int, str], surroundings: Surroundings
    ) -> tuple[Judge, int]:
        """The last judge that has not seen this slot, with today's turbines, and where it stands.

        The later ones are dropped.
        """
        while len(self.kept) > 1 and self.kept[-1].slot > slot:
            self._drop(-1)
        read = partial(archives.read, self.archive, self.kept[-1].day)
        page = msgspec.msgpack.decode(read("judge"), type=_Page)
        judge = restored_judge(page.judge, list(page.names.values()), surroundings, read)
        for index, serial in reversed(list(enumerate(page.names))):
            if serial not in names:
                judge.remove(index)
        for serial, name in names.items():
            if serial not in page.names:
                judge.memory.add(name)
        return judge, self.kept[-1].slot

    def thin(self, needed_slot: int, today: int) -> None:
        """Keep one from which that slot can be reached."""
        while len(self.kept) > 1 and self.kept[1].slot <= needed_slot:
            self._drop(0)
        for at in range(len(self.kept) - 1, 0, -1):
            if not _are_apart(self.kept[at - 1].day, self.kept[at].day, today):
                self._drop(at)

    def drop_before(self, day: float) -> None:
        while self.kept and self.kept[0].day < day:
            self._drop(0)

    def _drop(self, at: int) -> None:
        checkpoint = self.kept.pop(at)
        for name in checkpoint.pages:
            self.archive.discard(checkpoint.day, name)


def _are_apart(before: int, day: int, today: int) -> bool:
    """Of each run of 1, 2, 4 or 8 days, the longer the older it is, the first has a checkpoint."""
    run = min(1 << max((today - day).bit_length() - 1, 0), WIDEST_DAYS) if day < today else 1
    return before // run < day // run


def kinds_of(base: type[_T]) -> list[type[_T]]:
    """The engine's own records or notes."""
    own = [one for one in base.__subclasses__() if one.__module__.startswith("monitor.engine.")]
    return own + [further for one in own for further in kinds_of(one)]


def encode(value: object) -> bytes:
    """What a stage notes of its tables may hold NumPy's numbers."""
    return msgspec.msgpack.encode(value, enc_hook=lambda number: number.item())


def set_apart(prefix: str, tables: dict[str, StoredTable]) -> Iterator[tuple[str, memoryview]]:
    """Take the bytes out of the large tables."""
    for name, table in tables.items():
        if len(table.data) >= _LARGE_BYTES:
            table.apart, data, table.data = f"{prefix}/{name}", table.data, memoryview(b"")
            yield table.apart, data


def stored_judge(judge: Judge) -> StoredJudge:
    memory = judge.memory
    return StoredJudge(
        {kind.__name__: StoredTable.of(table) for kind, table in memory.site_tables.items()},
        {kind.__name__: StoredTable.of(table) for kind, table in memory.turbine_tables.items()},
        [
            (owner, {kind.__name__: Raw(encode(one)) for kind, one in own.items()})
            for owner, own in memory.all_notes.items()
        ],
        list(judge.incidents.open.items()),
        judge.incidents.drafts,
    )


def restored_judge(
    saved: StoredJudge,
    names: list[str],
    surroundings: Surroundings,
    read_part: Callable[[str], Body] | None,
) -> Judge:
    judge = Judge(surroundings)
    memory = judge.memory
    memory.names, judge.incidents.open = names, dict(saved.incidents)
    judge.incidents.drafts = saved.drafts
    records: dict[str, Any] = {kind.__name__: kind for kind in kinds_of(Record)}
    for tables, stored in (
        (memory.site_tables, saved.site_tables),
        (memory.turbine_tables, saved.turbine_tables),
    ):
        for name, one in stored.items():
            if name in records:
                tables[records[name]] = records[name].restore(one.table(read_part))
    notes = {kind.__name__: kind for kind in kinds_of(Notes)}
    for owner, own in saved.notes:
        memory.all_notes[owner] = {
            notes[name]: msgspec.msgpack.decode(one, type=notes[name])
            for name, one in own.items()
            if name in notes
        }
    inherited.take_up(memory)
    return judge

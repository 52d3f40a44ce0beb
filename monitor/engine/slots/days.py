"""The days that have left the table of slots. They are pages of cells in the archive.

A sample for such a day is summed into a *loose* cell of its turbine, and those go to the archive as
further pages of their days. So a backlog in any order reads nothing. A day's pages are added up
when a judge walks it.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import msgspec
import numpy as np

from monitor.engine import archive as archives
from monitor.engine.archive import Archive, StoredTable
from monitor.engine.slots.intake import Intake, no_means
from monitor.engine.slots.state import LOOSE_CELLS, Column, Sums, Tables
from monitor.engine.slots.sums import add_cells
from monitor.engine.tables import Array
from monitor.engine.times import DAY_SLOTS, slot_at


class _Page(msgspec.Struct):
    # Of each cell: the turbine's serial, the newest time, the sums, and the means.
    serials: bytes
    times_us: bytes
    sums: StoredTable
    means: bytes


class _OpenDay(NamedTuple):
    day: int
    tables: Tables
    serials: Array
    # The pages that it was added up from, and how many of its samples were then still to be scored.
    numbers: range
    unscored: int


@dataclass
class Days:
    intake: Intake
    archive: Archive
    # By day, the number of its first page and the next free number.
    pages: dict[int, tuple[int, int]] = field(default_factory=dict)
    _open: _OpenDay | None = None

    def put_away(self, floor: int, first_day: int) -> None:
        """Raise the table's floor to this slot, and keep the days from the first on."""
        tables, order = self.intake.tables, self.intake.order
        slots = tables.columns["slot"]
        leaving = (slots >= order.floor_slot) & (slots < floor)
        for day in set((slots[leaving] // DAY_SLOTS).tolist()):
            if day >= first_day:
                columns = np.flatnonzero(leaving & (slots // DAY_SLOTS == day))
                self._add(day, _of_columns(tables, self.intake.series["serial"], columns))
        order.floor_slot = max(order.floor_slot, floor)

    def put_away_loose(self, least: int = 1) -> None:
        """The cells of each turbine that has at least this many."""
        tables, series = self.intake.tables, self.intake.series
        chosen = np.flatnonzero(series["loose_count"] >= least)
        rows, cells = np.nonzero(np.arange(LOOSE_CELLS) < series["loose_count"][chosen, None])
        turbines, columns = chosen[rows], cells + len(tables.columns)
        times_us = series["loose_us"][turbines, cells]
        days = slot_at(times_us) // DAY_SLOTS
        for day in set(days.tolist()):
            own = days == day
            at = turbines[own], columns[own]
            self._add(day, _page(tables, series["serial"], at, times_us[own]))
        tables.sums["heard"][turbines, columns] = tables.sums["parts"][turbines, columns] = 0
        series["loose_count"][chosen] = 0

    def _add(self, day: int, page: bytes) -> None:
        first, end = self.pages.get(day, (0, 0))
        self.archive.put(day, f"cells/{end}", page)
        self.pages[day] = first, end + 1

    def tables_of(self, day: int) -> Tables | None:
        """Tables that hold this day, or None if nothing came. They last until the next call."""
        present, serials = self.intake.tables, self.intake.series["serial"]
        if own := self._open:
            is_alike = own.tables.means.shape[2] == present.means.shape[2]
            is_alike &= own.day == day and own.numbers.stop == self.pages[day][1]
            if is_alike and np.array_equal(own.serials, serials):
                return own.tables
            self.close()
        if (day + 1) * DAY_SLOTS > self.intake.order.floor_slot:
            return present
        if day not in self.pages:
            return None
        tables = present._replace(
            columns=Column.table(DAY_SLOTS),
            sums=Sums.table(len(serials), DAY_SLOTS),
            means=no_means(len(serials), DAY_SLOTS, present.means.shape[2]),
        )
        numbers = range(*self.pages[day])
        for number in numbers:
            _add_page(tables, serials, archives.read(self.archive, day, f"cells/{number}"))
        self._open = _OpenDay(day, tables, serials.copy(), numbers, tables.sums["unscored"].sum())
        return tables

    def close(self) -> None:
        """Put the open day back as one page, if it has changed."""
        own, self._open = self._open, None
        if own and (len(own.numbers) > 1 or own.tables.sums["unscored"].sum() != own.unscored):
            *merged, last = own.numbers
            for number in merged:
                self.archive.discard(own.day, f"cells/{number}")
            page = _of_columns(own.tables, own.serials, np.arange(DAY_SLOTS))
            self.archive.put(own.day, f"cells/{last}", page)
            self.pages[own.day] = last, self.pages[own.day][1]

    def discard_before(self, day: int) -> None:
        self.close()
        self.pages = {own: numbers for own, numbers in self.pages.items() if own >= day}
        self.archive.discard_before(day)


def _of_columns(tables: Tables, serials: Array, columns: Array) -> bytes:
    rows, turbines = np.nonzero(tables.sums["heard"][:, columns].T)
    times_us = tables.columns["newest_us"][columns[rows]]
    return _page(tables, serials, (turbines, columns[rows]), times_us)


def _page(tables: Tables, serials: Array, at: tuple[Array, Array], times_us: Array) -> bytes:
    # Whole rows of bytes are copied many times faster than records.
    sums = cast(Array, tables.sums).view(f"V{Sums.dtype.itemsize}")[at].view(Sums.dtype)
    page = serials[at[0]].tobytes(), times_us.tobytes(), StoredTable.of(sums)
    return msgspec.msgpack.encode(_Page(*page, tables.means[at].tobytes()))


def _add_page(tables: Tables, serials: Array, body: archives.Body) -> None:
    page = msgspec.msgpack.decode(body, type=_Page)
    theirs, times_us = (
        np.frombuffer(one, np.int64).copy() for one in (page.serials, page.times_us)
    )
    if len(theirs) and len(serials):
        turbines = np.minimum(serials.searchsorted(theirs), len(serials) - 1)
        turbines[serials[turbines] != theirs] = -1
        means: Any = np.frombuffer(page.means, np.float32).reshape(len(theirs), -1).copy()
        add_cells(tables, turbines, times_us, Sums.restore(page.sums.table()), means)

"""A site's tables of samples and slots, as turbines and inputs come and go."""

from typing import Any, cast

import numpy as np

from monitor.engine.settings import DetectionSettings
from monitor.engine.slots import admit
from monitor.engine.slots.state import (
    LOOSE_CELLS,
    NO_SLOT,
    Column,
    Order,
    Series,
    Sums,
    Tables,
    TurbineClock,
)
from monitor.engine.slots.sums import AVERAGED
from monitor.engine.slots.work import Due, LinkAtClose
from monitor.engine.tables import Array, Grid, Rows, appended, without
from monitor.engine.times import DAY_SLOTS, DAY_US, NEVER_US, SECOND_US, slot_at

# The days in memory. The last is room for samples that are ahead of the site.
TABLE_DAYS = 4
# Every site has means of speed and power.
_LEAST_MEANS = 2
_BY_TURBINE = ("clocks", "series", "sums", "means")


class Intake:
    def __init__(self, tables: Tables | None = None) -> None:
        self.tables = tables or Tables(
            Order.table(1),
            TurbineClock.table(0),
            Series.table(0),
            Column.table(0),
            Sums.table(0, 0),
            no_means(0, 0, _LEAST_MEANS),
        )
        self.order = self.tables.orders[0]

    @property
    def clocks(self) -> Rows[TurbineClock]:
        return self.tables.clocks

    @property
    def series(self) -> Rows[Series]:
        return self.tables.series

    @property
    def period_us(self) -> int:
        """That of the fastest turbine, or 0."""
        periods_us = self.clocks["period_us"]
        return int(periods_us[periods_us > 0].min()) if periods_us.any() else 0

    @property
    def reachable_slot(self) -> int:
        """The oldest that a sample can still come for."""
        return slot_at(self.order.time_us - self.order.max_late_us)

    def configure(self, settings: DetectionSettings, is_sorted: bool) -> None:
        order = self.order
        order.calm_below_mps, order.is_sorted = settings.calm_below_mps, is_sorted
        order.max_wait_us = int(settings.max_wait_s * SECOND_US)
        order.max_late_us = int(settings.max_late_days * DAY_US)
        self._widen(max(TABLE_DAYS * DAY_SLOTS, len(self.tables.columns)))

    def _widen(self, count: int) -> None:
        """A table is never narrowed, since that could drop slots that are still to be judged."""
        old = self.tables
        if count + LOOSE_CELLS == old.sums.shape[1]:
            return
        used = np.flatnonzero(old.columns["slot"] >= self.order.floor_slot)
        places, turbines = old.columns["slot"][used] % count, len(old.series)
        columns, sums = Column.table(count), Sums.table(turbines, count + LOOSE_CELLS)
        means = no_means(turbines, count + LOOSE_CELLS, old.means.shape[2])
        columns[places] = cast(Array, old.columns)[used]
        sums[:, places], means[:, places] = cast(Array, old.sums)[:, used], old.means[:, used]
        self.tables = old._replace(columns=columns, sums=sums, means=means)

    def keep_inputs(self, values: Array) -> None:
        """Make room for the means of a row's inputs. Those that are never sent take none."""
        old = self.tables.means
        count = np.flatnonzero(~np.isnan(values[AVERAGED]))[-1] + 1
        self.tables = self.tables._replace(means=no_means(*old.shape[:2], count))
        self.tables.means[:, :, : old.shape[2]] = old

    def add(self, signal: int) -> None:
        shape = self.tables.means.shape[1:]
        rows: Any = (
            TurbineClock.table(1),
            Series.table(1),
            Sums.table(1, shape[0]),
            no_means(1, *shape),
        )
        for name, row in zip(_BY_TURBINE, rows, strict=True):
            self._set(name, appended(getattr(self.tables, name), row))
        self.series["signal"][-1], self.series["serial"][-1] = signal, self.order.serials
        self.order.serials += 1
        self.recount()

    def remove(self, index: int) -> None:
        for name in _BY_TURBINE:
            self._set(name, without(getattr(self.tables, name), index))
        self.recount()

    def _set(self, name: str, table: Any) -> None:
        self.tables = self.tables._replace(**{name: table})

    def recount(self) -> None:
        """Have admission look afresh at whom the site waits for, and at what is due."""
        self.order.recount_after_us = self.order.released_us = NEVER_US

    def start_at(self, time_us: int) -> None:
        order = self.order
        order.time_us, order.forced_us = time_us, NEVER_US
        order.oldest_slot, order.late_slot = self.reachable_slot, NO_SLOT
        order.floor_slot = order.next_slot = self.floor_for(time_us + DAY_US)

    def floor_for(self, time_us: int) -> int:
        """The oldest slot of a table that has room for this time. It begins a day."""
        return ((slot_at(time_us) - len(self.tables.columns)) // DAY_SLOTS + 1) * DAY_SLOTS

    def judge_again(self, slot: int) -> None:
        self.order.late_slot = min(self.order.late_slot, slot)
        self.order.late_samples += 1

    def pass_over(self, slot: int) -> None:
        """Close the slots before this one unjudged, and leave them to the next walk."""
        if slot > self.order.next_slot:
            self.judge_again(self.order.next_slot)
            self.order.next_slot = slot

    def stop_waiting(self, until_us: int) -> None:
        self.order.forced_us, self.order.released_us = max(self.order.forced_us, until_us), NEVER_US

    def present_links(self) -> Grid[LinkAtClose]:
        links = LinkAtClose.table(1, len(self.clocks))
        admit.note_links(self.tables, cast(Array, links)[0])
        return links

    def put_off(self, due: Rows[Due]) -> None:
        """Count the samples that are to be scored with their slots."""
        slots, sums = slot_at(due["time_us"]), self.tables.sums
        # Those of loose cells were counted as they came.
        chosen = due["is_put_off"] & (slots >= self.order.floor_slot)
        cells = due["turbine"][chosen], slots[chosen] % len(self.tables.columns)
        np.add.at(sums["unscored"], cells, 1)
        np.logical_or.at(sums["out_of_step"], cells, ~due["in_step"][chosen])
        sums["unscored"][cells] = np.minimum(sums["unscored"][cells], sums["samples"][cells])

    def idle(self, now_us: int, limit_us: float) -> list[int]:
        """The turbines that have sent nothing for this long, though they could have."""
        clocks = self.clocks
        limits_us = np.maximum(clocks["rhythm_us"], max(self.order.rhythm_us, limit_us))
        is_idle = (now_us - clocks["excused_us"] > limits_us) & (clocks["latest_us"] > NEVER_US)
        return np.flatnonzero(is_idle).tolist()


def no_means(*shape: int) -> Array:
    return np.full(shape, np.nan, np.float32)

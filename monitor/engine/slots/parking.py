"""Samples that are days away from their site's time: a wrong clock, or the end of a long outage.

They are parked until it is clear which. The site's time moves there when most of its turbines send
such times, or when they keep coming while nothing else moves the site on.
"""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from msgspec import Struct

from monitor.engine.samples import SAMPLE, Refusal, Table, blank_rows
from monitor.engine.slots import validity
from monitor.engine.slots.intake import Intake
from monitor.engine.slots.order import AHEAD_US, LEAST_RUN
from monitor.engine.slots.state import Column, TurbineClock
from monitor.engine.tables import Array
from monitor.engine.times import HOUR_US, NEVER_US

_MAX_PARKED_SAMPLES = 400


class Parked(Struct):
    # A SAMPLE row, by the names of its columns.
    row: dict[str, Any]
    # It has been counted as accepted.
    usable: bool

    @property
    def time_us(self) -> int:
        return int(self.row["time_us"])


@dataclass
class Parking:
    intake: Intake
    # By the turbine's index.
    parked: dict[int, list[Parked]] = field(default_factory=dict)
    # The turbine, time, speed and direction of accepted samples that will never be scored.
    given_up: list[tuple[int, int, float, float]] = field(default_factory=list)

    def park(self, index: int, row: Table, now_us: int) -> tuple[int, bool]:
        """`row` is a table of one. Returns why it is refused or 0, and if the site is to move."""
        values = dict(zip(SAMPLE.names or (), row.item(), strict=True))
        order, clock, time_us = self.intake.order, self.intake.clocks[index], values["time_us"]
        own = self.parked.get(index, [])
        if values["timed"] and any(one.time_us == time_us and one.usable for one in own):
            return Refusal.DUPLICATE, False
        if own and abs(own[-1].time_us - time_us) > order.max_late_us and len(own) < LEAST_RUN:
            self.give_up(index)
        elif len(own) >= _MAX_PARKED_SAMPLES:
            if clock.astray:
                return Refusal.FUTURE, False
            self.give_up(index)
        refusal = validity.read(row.view(validity.Row.dtype)[0], order.calm_below_mps)[0]
        self.parked.setdefault(index, []).append(Parked(values, not refusal))
        clock.astray += 1
        order.parked_run += 1
        if time_us > order.time_us:
            clock.parked_us = min(clock.parked_us, time_us)
        # Live samples beside a backlog, which keeps the site in the past. They must not be lost.
        is_full = len(self.parked[index]) == _MAX_PARKED_SAMPLES
        is_live = is_full and time_us <= min(now_us + HOUR_US, order.time_us + order.max_late_us)
        return refusal, is_live or self._has_moved(time_us)

    def _has_moved(self, time_us: int) -> bool:
        order, clocks = self.intake.order, self.intake.clocks
        max_late_us, astray = int(order.max_late_us), clocks["astray"]
        voters = sum(
            bool(astray[index]) and abs(own[-1].time_us - time_us) <= max_late_us
            for index, own in self.parked.items()
        )
        active = int((clocks["latest_us"] >= order.time_us - AHEAD_US).sum())
        if voters >= 2 and 2 * voters > active:
            return True
        # A move within the allowed lateness costs the other turbines nothing, if it is a mistake.
        harmless = time_us - order.time_us <= max_late_us or active <= 1 or order.is_sorted
        return bool(order.parked_run >= (LEAST_RUN if harmless else _MAX_PARKED_SAMPLES))

    def move_site(self, near_us: int) -> int | None:
        """To the first parked sample near this time. Returns that time if it is to start anew."""
        intake, order = self.intake, self.intake.order
        late_us = int(order.max_late_us)
        times_us = [one.time_us for own in self.parked.values() for one in own]
        to_us = min(time_us for time_us in times_us if abs(time_us - near_us) <= late_us)
        order.parked_run = 0
        if order.admitted < LEAST_RUN and abs(to_us - order.time_us) > late_us:
            self._forget_first_samples()
            return to_us
        if to_us > order.time_us:
            awaited = intake.clocks["latest_us"] >= order.time_us - AHEAD_US
            intake.clocks["excused_us"][awaited] = order.time_us = to_us
            intake.recount()
        return None

    def _forget_first_samples(self) -> None:
        """It was they that had the wrong time. They stay counted."""
        tables, order = self.intake.tables, self.intake.order
        for index, series in enumerate(tables.series):
            for at in range(series.ring_count - tables.clocks[index].held, series.ring_count):
                read = series.ring_speed_mps[at], series.ring_direction_deg[at]
                self.given_up.append((index, series.ring_time_us[at], *read))
        tables.series["ring_count"] = order.admitted = 0
        order.arrived_us, order.running = NEVER_US, False
        tables.clocks[:], tables.columns[:] = TurbineClock.table(1), Column.table(1)

    def take(self, until_us: int) -> tuple[Table, list[Parked]]:
        """The samples up to this time that the site can take in now, also as SAMPLE rows."""
        from_us, due = int(self.intake.order.time_us - self.intake.order.max_late_us), []
        parked_us = self.intake.clocks["parked_us"]
        parked_us[:] = -NEVER_US
        for index in list(self.parked):
            own = self.parked.pop(index)
            ahead_us = [one.time_us for one in own if one.time_us > until_us]
            parked_us[index] = min(ahead_us, default=-NEVER_US)
            due += [(one, index) for one in own if from_us <= one.time_us <= until_us]
            if rest := [one for one in own if not from_us <= one.time_us <= until_us]:
                self.parked[index] = rest
        due.sort(key=lambda pair: pair[0].time_us)
        rows = blank_rows(len(due))
        for row, (one, index) in zip(rows, due, strict=True):
            for column in one.row.keys() & set(SAMPLE.names or ()):
                row[column] = one.row[column]
            row["turbine"] = index
        return rows, [one for one, _ in due]

    def give_up(self, index: int) -> None:
        for one in self.parked.pop(index, []):
            self.count(index, one)

    def count(self, index: int, one: Parked) -> None:
        """Count a sample that will never be taken in."""
        if one.usable:
            self.intake.series["samples"][index] += 1
            read = one.row["speed_mps"], one.row["direction_deg"]
            self.given_up.append((index, one.time_us, *read))

    def remove(self, index: int) -> None:
        self.parked = {at - (at > index): own for at, own in self.parked.items() if at != index}

    def usable_counts(self) -> Array:
        counts = np.zeros(len(self.intake.clocks), np.int64)
        for index, own in self.parked.items():
            counts[index] = sum(one.usable for one in own)
        return cast(Array, counts)

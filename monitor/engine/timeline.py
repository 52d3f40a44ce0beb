"""Takes a site through time: admits its rows, begins its days, and has what falls due judged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.engine.archive import Archive
from monitor.engine.checkpoints import Checkpoints
from monitor.engine.checks.registry import KINDS
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, Neighbours
from monitor.engine.incidents.ledger import Ledger
from monitor.engine.judge import Judge, Progress
from monitor.engine.judging import BLOCK_CELLS, SLICE_CELLS, Judging
from monitor.engine.limits import latest_believable_us
from monitor.engine.results import Output, Refused
from monitor.engine.samples import SAMPLE, Refusal, Table
from monitor.engine.scoring.scorer import Scorer
from monitor.engine.slots import admit, old_times
from monitor.engine.slots.days import Days
from monitor.engine.slots.intake import Intake
from monitor.engine.slots.order import AHEAD_US
from monitor.engine.slots.parking import Parking
from monitor.engine.slots.state import LOOSE_CELLS
from monitor.engine.slots.validity import Row
from monitor.engine.slots.work import Work
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array
from monitor.engine.times import DAY_SLOTS, DAY_US, NEVER_US, SLOT_US, slot_at

_NO_ROWS = np.empty(0, SAMPLE)
END_OF_TIME_US = 2**60
# So many rows are looked up in the archive together.
_LOOKED_UP_ROWS = 1024
# Most calls bring no more than this.
_FEW_SAMPLES = 16
# Many sites may keep deferred work at once, so it has less room.
_DEFERRED_SAMPLES = 1024


@dataclass
class Timeline(Judging):
    parking: Parking
    # How often the whole site has fallen silent by the wall clock, and whether it is so now.
    silences: int = 0
    is_quiet: bool = False
    # History from before the site's first sample, while it is being learned; see training.py.
    past: "Timeline | None" = None

    def __post_init__(self) -> None:
        super().__post_init__()
        # Work that the last call has left for the next.
        self.deferred: Work | None = None
        self._renumber()

    @classmethod
    def empty(cls, surroundings: Surroundings, archive: Archive) -> "Timeline":
        intake = Intake()
        kept = Ledger(KINDS), Days(intake, archive), Checkpoints(archive)
        return cls(intake, Scorer(intake), Judge(surroundings), *kept, Parking(intake))

    def configure(self, all_scores: bool, is_sorted: bool) -> None:
        self.intake.configure(self.judge.surroundings.settings, is_sorted)
        self.scorer.configure(self.judge.surroundings.settings, all_scores, is_sorted)

    def _renumber(self) -> None:
        self.index_of = {name: index for index, name in enumerate(self.names)}
        self._resize()

    def _resize(self) -> None:
        self._small_work = Work.for_at_most(_FEW_SAMPLES, 1, len(self.names))
        self._present = None

    def feed(
        self,
        names: list[str],
        rows: Table,
        now_us: int,
        output: Output,
        first: int = 0,
        may_defer: bool = False,
    ) -> None:
        """`first` is the position of the first row in the driver's call."""
        refusals, accepted = self._follow(names, rows, now_us, output, may_defer)
        output.accepted += accepted
        for at in np.flatnonzero(refusals).tolist() if accepted < len(rows) else ():
            name, time_us = names[rows["turbine"][at]], int(rows["time_us"][at])
            output.refused.append(Refused(name, time_us, Refusal(refusals[at]), first + at))

    def _follow(
        self, names: list[str], rows: Table, now_us: int, output: Output, may_defer: bool = False
    ) -> tuple[Array, int]:
        """Why each row was refused or 0, and how many were accepted."""
        refusals, latest_us = np.zeros(len(rows), np.int64), latest_believable_us(now_us)
        own_rows: Any = np.ndarray(len(rows), Row.dtype, rows)
        position = accepted = 0
        work, numbering = self._small_work, None
        while True:
            if numbering is not self.index_of:
                numbering, work = self.index_of, self._small_work
                indices = np.array([numbering.get(one, admit.UNKNOWN) for one in names], np.int64)
            resumes = self.deferred is not None
            if self.deferred is not None:
                work, self.deferred = self.deferred, None
            elif may_defer and work is self._small_work:
                work = self._large_work(_DEFERRED_SAMPLES)
            elif len(rows) - position > _FEW_SAMPLES and work is self._small_work:
                work = self._large_work()
            stop, position, more, due, closed = admit.admit(
                self.intake.tables,
                work,
                resumes,
                own_rows,
                indices,
                refusals,
                position,
                now_us,
                latest_us,
            )
            accepted += more
            if closed and may_defer and stop == admit.DONE and not self.is_behind:
                self.deferred = work
            elif due or closed:
                self._work_off(work, due, closed, output)
            if stop == admit.DONE:
                return refusals, accepted
            if stop != admit.WORK_FIRST:
                # What follows may add times to the archive.
                refusals[position : position + _LOOKED_UP_ROWS] = admit.UNASKED
            if stop == admit.WORK_FIRST:
                work = self._large_work() if work is self._small_work else work
            elif stop == admit.NEW_DAY:
                self._begin_day(now_us, output)
            elif stop == admit.NEW_TURBINE:
                turbine, signal = rows["turbine"][position], rows["signal"][position]
                indices[turbine] = self.register(names[turbine], signal, output)
                work = self._small_work
            elif stop == admit.NEW_INPUT:
                self.intake.keep_inputs(own_rows["values"][position])
            elif stop == admit.TABLE_FULL:
                self._make_room(self.intake.floor_for(int(rows["time_us"][position])), output)
            elif stop == admit.LOOSE_FULL:
                self.days.put_away_loose(LOOSE_CELLS // 2)
            elif stop == admit.OLDER_FULL:
                old_times.put_away(self.days.archive, self.intake.series, self.first_kept_day)
            elif stop == admit.UNPARK:
                self._unpark(int(rows["time_us"][position]), now_us, output)
            elif stop == admit.LOOK_UP:
                near = slice(position, position + _LOOKED_UP_ROWS)
                self._look_up(indices[rows["turbine"][near]], rows["time_us"][near], refusals[near])
            elif self.intake.order.time_us == NEVER_US:
                self._start_at(int(rows["time_us"][position]))
            else:
                index, row = int(indices[rows["turbine"][position]]), rows[position : position + 1]
                refusals[position] = refusal = self._park(index, row, now_us, output)
                accepted, position = accepted + (not refusal), position + 1

    def _look_up(self, indices: Array, times_us: Array, answers: Array) -> None:
        series = self.intake.series
        is_old = (indices >= 0) & (times_us <= series["archived_us"][indices])
        for index in set(indices[is_old].tolist()):
            own = np.flatnonzero(is_old & (indices == index))
            found = old_times.are_archived(self.days.archive, series[index].serial, times_us[own])
            answers[own] = np.where(found, admit.ARCHIVED, admit.NOT_ARCHIVED)

    def _start_at(self, time_us: int) -> None:
        self.days.put_away_loose()
        self.days.pages.clear()
        self.intake.start_at(time_us)
        self.start_checkpoints(self.judge, self.intake.order.oldest_slot)

    def _large_work(self, samples: int = 2 * BLOCK_CELLS) -> Work:
        return Work.for_at_most(samples, self._block_slots, len(self.names))

    def _release(self, output: Output) -> None:
        self._follow([], _NO_ROWS, 0, output)

    def stop_holding(self, output: Output) -> None:
        """Wait no longer for the rest of an upload."""
        self.intake.order.unchecked_us = 0
        self.intake.recount()
        if self.parking.parked:
            self._unpark(int(self.intake.order.time_us), 0, output)
        self._release(output)

    def judge_before(self, slot: int, output: Output) -> None:
        """Wait no longer for any turbine's samples from before this slot."""
        self.intake.stop_waiting(slot * SLOT_US - SLOT_US // 2)
        self._release(output)

    def _begin_day(self, now_us: int, output: Output) -> None:
        if self._is_spent:
            return
        order, days = self.intake.order, self.judge.surroundings.settings.retire_after_days
        if days:
            idle = self.intake.idle(self.judge.memory.site(Progress).now_us, days * DAY_US)
            for name in sorted(self.names[index] for index in idle):
                self.retire(name, output)
        complete = slot_at(int(min(order.reported_us, order.time_us)))
        if self.is_paced and (complete - order.next_slot) * len(self.names) > 4 * SLICE_CELLS:
            self.intake.pass_over(complete)
        elif not order.holding:
            self.catch_up(output)
        self._keep_day(int(order.day), output)
        # To make room now saves a block from being cut short later.
        judged = order.next_slot // DAY_SLOTS * DAY_SLOTS
        floor = min(self.intake.floor_for(int(order.time_us) + DAY_US), judged)
        self.days.put_away(int(floor), self.first_kept_day)
        old_times.put_away(self.days.archive, self.intake.series, self.first_kept_day)
        if self.parking.parked:
            self._unpark(int(order.time_us) + AHEAD_US, now_us, output)

    def _make_room(self, floor: int, output: Output) -> None:
        """Move the slots before this one to the archive."""
        order = self.intake.order
        if (order.holding or order.patience_us) and not order.is_sorted:
            # The rest of an upload is expected, so it would be too soon to judge them.
            self.intake.pass_over(floor)
        self.judge_before(floor, output)
        self._forget_before_horizon(output)
        self.days.put_away(floor, self.first_kept_day)

    def _park(self, index: int, row: Table, now_us: int, output: Output) -> int:
        refusal, has_moved = self.parking.park(index, row, now_us)
        self._hand_over_given_up(output)
        if has_moved:
            time_us = int(row["time_us"][0])
            if (start_us := self.parking.move_site(time_us)) is not None:
                self.scorer.detectors["last_us"] = 0
                self._start_at(start_us)
            self._unpark(time_us, now_us, output)
        return refusal

    def _unpark(self, until_us: int, now_us: int, output: Output) -> None:
        self._hand_over_given_up(output)
        names, (rows, taken) = self.names, self.parking.take(until_us)
        refusals, _ = self._follow(names, rows, now_us or until_us, output)
        for at in np.flatnonzero(refusals).tolist():
            if (name := names[rows["turbine"][at]]) in self.index_of:
                self.parking.count(self.index_of[name], taken[at])
        self._hand_over_given_up(output)

    def _hand_over_given_up(self, output: Output) -> None:
        self._hand_over(self.scorer.unscored(self.parking.given_up), output)
        self.parking.given_up.clear()

    def register(self, name: str, signal: int, output: Output) -> int:
        settings = self.judge.surroundings.settings
        if len(self.index_of) >= settings.max_turbines_per_site:
            return admit.NO_ROOM
        self.intake.add(signal)
        self.scorer.add(settings)
        for judge in self.judges:
            judge.memory.add(name)
        self.index_of[name] = len(self.index_of)
        self._resize()
        output.turbines = [*output.turbines, name]
        return self.index_of[name]

    def retire(self, name: str, output: Output) -> None:
        index = self.index_of[name]
        for owner in (name, None) if len(self.index_of) == 1 else (name,):
            for told in self.ledger.open(owner):
                output.alerts.append(self.ledger.resolve(told, "retired", self.now))
        self.ledger.forget(name)
        self.commands = [command for command in self.commands if command.turbine != name]
        for part in (self.intake, self.parking, self.scorer):
            part.remove(index)
        for judge in self.judges:
            judge.remove(index)
        self._renumber()
        output.retired.append(name)
        if self.checkpoints.kept and self._has_fault_without_witnesses():
            # A walk lacks the retired turbine, so it would withdraw a fault that is still there.
            if self.is_behind:
                self.intake.judge_again(int(self.intake.order.next_slot))
            self.start_checkpoints(self.judge, int(self.intake.order.oldest_slot))

    def _has_fault_without_witnesses(self) -> bool:
        counts = self.judge.memory.turbines(Neighbours)["count"]
        return any(
            KINDS[told.alert.kind].needs_neighbours
            for index in np.flatnonzero(counts < LEAST_NEIGHBOURS).tolist()
            for told in self.ledger.open(self.names[index])
        )

    def finish(self, output: Output) -> None:
        """Judge what a live monitor would by now, and then score the rest without an alert."""
        self.intake.order.is_sorted = False
        self.stop_holding(output)
        self.catch_up(output)
        for index in list(self.parking.parked):
            self.parking.give_up(index)
        self._hand_over_given_up(output)
        self._is_spent = True
        self.intake.stop_waiting(END_OF_TIME_US)
        self._release(output)

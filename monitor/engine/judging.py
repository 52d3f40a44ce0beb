"""Judges a site's slots as they close, scores its samples, and judges again after late data.

The *present* judge follows the data, and leaves a checkpoint each day. After late data a second one
starts from the last checkpoint before it, walks up to the present, and takes its place. So the
verdicts are those that the same data would get in order.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from monitor.engine.checkpoints import WIDEST_DAYS, Checkpoints
from monitor.engine.checks.verdicts import Seen
from monitor.engine.features.neighbours import Neighbours
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import Wind
from monitor.engine.incidents.holds import Draft
from monitor.engine.incidents.ledger import Ledger
from monitor.engine.judge import Command, Judge, Progress
from monitor.engine.model.pointing import Pointing
from monitor.engine.results import Output
from monitor.engine.samples import Table
from monitor.engine.scoring.detectors import Basis
from monitor.engine.scoring.scorer import Scorer
from monitor.engine.slots.block import Slot
from monitor.engine.slots.days import Days
from monitor.engine.slots.intake import Intake
from monitor.engine.slots.state import NO_SLOT, Tables
from monitor.engine.slots.sums import cut_block
from monitor.engine.slots.work import LinkAtClose, Work
from monitor.engine.tables import Array, Grid, Rows
from monitor.engine.times import DAY_SLOTS, DAY_US, NEVER_US, SLOT_US, rfc3339

# Bulk is worked off in blocks of at most this many cells.
BLOCK_CELLS = 16_384
# Where others wait for the site, a walk pauses after so many. That is some tenths of a second.
SLICE_CELLS = 3 * BLOCK_CELLS
# An incident that an older version told is withdrawn if no check has come to it in this time.
_UNCLAIMED_US = 7 * DAY_US


@dataclass
class Walk:
    judge: Judge
    # The first that it has yet to judge.
    slot: int


@dataclass
class Judging:
    intake: Intake
    scorer: Scorer
    judge: Judge
    ledger: Ledger
    days: Days
    checkpoints: Checkpoints
    # Those that a walk may have to obey again.
    commands: list[Command] = field(default_factory=list, kw_only=True)
    walk: Walk | None = field(default=None, kw_only=True)
    # Whether a walk goes a slice at a time.
    is_paced: bool = field(default=False, kw_only=True)
    # History is known to go on to this time, so nothing is kept that would have expired by then.
    horizon_us: int = field(default=NEVER_US, kw_only=True)

    def __post_init__(self) -> None:
        self._is_spent = False
        # What samples are scored on until the next slot closes, if that has been worked out.
        self._present: tuple[Rows[Neighbours], Grid[Basis]] | None = None

    @property
    def names(self) -> list[str]:
        return self.judge.memory.names

    @property
    def is_behind(self) -> bool:
        is_outdated = self.intake.order.late_slot != NO_SLOT
        return self.walk is not None or bool(is_outdated and self.checkpoints.kept)

    @property
    def judges(self) -> list[Judge]:
        return [self.judge, self.walk.judge] if self.walk else [self.judge]

    @property
    def first_kept_day(self) -> int:
        return (self.horizon_us - int(self.intake.order.max_late_us)) // DAY_US - WIDEST_DAYS

    @property
    def _today(self) -> int:
        return max(int(self.intake.order.time_us), self.horizon_us) // DAY_US

    @property
    def now(self) -> str:
        """The newest time that the site's data bears out."""
        return rfc3339(max(int(self.intake.order.time_us), 0))

    @property
    def _block_slots(self) -> int:
        return min(max(BLOCK_CELLS // max(len(self.names), 1), 1), DAY_SLOTS)

    def _work_off(self, work: Work, due: int, closed: int, output: Output) -> None:
        """Judge the closed slots, and score each due sample on the slots that closed before it."""
        if self._present is None:
            last = self.judge.memory.turbines
            rows: Any = (last(kind) for kind in (Slot, Wind, Trust, Pointing))
            self._present = last(Neighbours), self.scorer.bases(*(one[None] for one in rows))
        if not closed:
            self._hand_over(self.scorer.score(work.due, due, *self._present), output)
            return
        rows, row = work.due["row"][:due], 1
        done = int(rows.searchsorted(row))
        self._hand_over(self.scorer.score(work.due, done, *self._present), output)
        for seen in _judged(self.judge, self.intake.tables, work.closed[:closed], work.links):
            bases = self._bases(seen)
            end = int(rows.searchsorted(row + len(bases)))
            part, neighbours = work.due[done:end], seen.features.neighbours
            self._hand_over(self.scorer.score(part, len(part), neighbours, bases, row), output)
            self._score_means(self.intake.tables, seen, False, output)
            done, row = end, row + len(bases)
            self._present = neighbours, bases[-1:].copy()
        if self.judge.incidents.drafts and self.is_behind:
            # Nobody is told of a verdict that data in hand may overturn. The walk finds it again.
            self.judge.incidents.drafts.clear()
            self.catch_up(output)
        self._tell(output)

    def _score_means(self, tables: Tables, seen: Seen, is_again: bool, output: Output) -> None:
        judged = seen.block, seen.features, seen.model.pointing
        due = self.scorer.take_put_off(tables, *judged, is_again)
        if len(due):
            given = seen.features.neighbours, self._bases(seen)
            self._hand_over(self.scorer.score(due, len(due), *given), output)

    def _bases(self, seen: Seen) -> Any:
        found = seen.features
        return self.scorer.bases(seen.block.slots, found.wind, found.trust, seen.model.pointing)

    def _hand_over(self, scores: Table, output: Output) -> None:
        if not len(scores):
            return
        if output.retired:
            places = {name: at for at, name in enumerate(output.turbines)}
            scores["turbine"] = np.array([places[name] for name in self.names])[scores["turbine"]]
        output.add_scores(scores)

    def _tell(self, output: Output) -> None:
        drafts = self.judge.incidents.drafts
        if not self._is_spent:
            output.alerts += [alert for draft in drafts for alert in self.ledger.tell(draft)]
        drafts.clear()

    def command(self, command: Command, output: Output) -> None:
        command.number = int(self.judge.memory.site(Progress).command) + 1
        self.commands.append(command)
        self.judge.obey(command)
        self._present = None
        self._tell(output)

    def catch_up(self, output: Output) -> None:
        """Judge again the slots that late data has changed or, if paced, the next slice of them."""
        cells_left = SLICE_CELLS if self.is_paced else math.inf
        while self.is_behind and cells_left > 0 and not self._is_spent:
            walk = self.walk = self.walk or self._start_walk()
            cells_left -= self._walk_on(walk, output)
            if walk.slot >= self.intake.order.next_slot:
                self._end_walk(walk, output)
        if not self.is_behind:
            self.intake.order.late_samples = 0

    def _start_walk(self) -> Walk:
        order = self.intake.order
        self.days.put_away_loose()
        names = dict(zip(self.intake.series["serial"].tolist(), self.names, strict=True))
        walk = Walk(*self.checkpoints.go_back(order.late_slot, names, self.judge.surroundings))
        order.late_samples, order.late_slot = 0, NO_SLOT
        return walk

    def _walk_on(self, walk: Walk, output: Output) -> int:
        """By one block at most, which ends at a command or with its day. Returns the work done."""
        day, cells = walk.slot // DAY_SLOTS, 0
        end = min((day + 1) * DAY_SLOTS, int(self.intake.order.next_slot), self._obey(walk))
        if (tables := self.days.tables_of(day)) is not None:
            numbers = tables.columns["slot"]
            numbers = np.sort(numbers[(numbers >= walk.slot) & (numbers < end)])
            if len(numbers) and self.checkpoints.is_wanted(day, self._today):
                self.add_checkpoint(walk.judge, day * DAY_SLOTS)
                # It takes about as long as half a day does.
                return len(self.names) * DAY_SLOTS // 2
            if len(numbers) > self._block_slots:
                numbers, end = numbers[: self._block_slots], int(numbers[self._block_slots])
            if cells := len(numbers) * len(self.names):
                for seen in _judged(walk.judge, tables, numbers, self.intake.present_links()):
                    self._score_means(tables, seen, True, output)
            if end % DAY_SLOTS == 0:
                # A large site pauses between two days, for the next begins with its archive.
                cells += len(self.names) * DAY_SLOTS // 4
        walk.slot = max(walk.slot, end)
        return cells

    def _obey(self, walk: Walk) -> int:
        """The commands that are due. Returns the slot of the next."""
        for command in self.commands:
            if command.slot > walk.slot:
                return command.slot
            if command.number > walk.judge.memory.site(Progress).command:
                walk.judge.obey(command)
        return NO_SLOT

    def _end_walk(self, walk: Walk, output: Output) -> None:
        self._obey(walk)
        self.judge, self.walk, self._present = walk.judge, None, None
        incidents = self.judge.incidents
        still_open = [
            Draft(key, one.alert) for own in incidents.open.values() for key, one in own.items()
        ]
        output.alerts += self.ledger.reconcile(incidents.drafts + still_open, self.now)
        incidents.drafts.clear()
        self._expire(output)

    def add_checkpoint(self, judge: Judge, slot: int) -> None:
        self.checkpoints.add(judge, self.intake.series["serial"].tolist(), slot)

    def start_checkpoints(self, judge: Judge, slot: int) -> None:
        """Forget the others. Nothing before this slot, or that this judge has seen, is walked."""
        self.checkpoints.drop_before(math.inf)
        self.add_checkpoint(judge, max(slot, judge.memory.site(Progress).slot + 1))
        self.walk = None

    def _keep_day(self, day: int, output: Output) -> None:
        """The present judge is about to begin this day."""
        order, checkpoints = self.intake.order, self.checkpoints
        self._forget_before_horizon(output)
        if not checkpoints.kept and day >= self.first_kept_day:
            self.start_checkpoints(
                self.judge, max(self.first_kept_day * DAY_SLOTS, order.oldest_slot)
            )
            order.oldest_slot, order.late_slot = checkpoints.kept[0].slot, NO_SLOT
        if not self.is_behind:
            if checkpoints.kept and checkpoints.is_wanted(day, self._today):
                self.add_checkpoint(self.judge, day * DAY_SLOTS)
            self._expire(output)

    def _forget_before_horizon(self, output: Output) -> None:
        order, kept = self.intake.order, self.checkpoints.kept
        if kept and kept[0].day < self.first_kept_day:
            self.catch_up(output)
            self.checkpoints.drop_before(self.first_kept_day)
            order.oldest_slot = max(order.oldest_slot, kept[0].slot if kept else order.floor_slot)

    def _expire(self, output: Output) -> None:
        """Drop what no sample can reach any more."""
        order, kept = self.intake.order, self.checkpoints.kept
        needed = int(min(self.intake.reachable_slot, order.late_slot))
        self.checkpoints.thin(needed, self._today)
        oldest = min(kept[0].slot, needed) if kept else order.floor_slot
        oldest = order.oldest_slot = int(max(order.oldest_slot, oldest))
        self.days.discard_before(oldest // DAY_SLOTS)
        self.commands = [command for command in self.commands if command.slot >= oldest]
        self.ledger.prune(rfc3339(max(oldest * SLOT_US, 0)))
        unclaimed = rfc3339(max(int(order.time_us) - _UNCLAIMED_US, 0))
        output.alerts += self.ledger.withdraw_unclaimed(unclaimed, self.now)


def _judged(
    judge: Judge, tables: Tables, numbers: Array, links: Grid[LinkAtClose]
) -> Iterator[Seen]:
    last = int(judge.memory.site(Progress).slot), judge.memory.turbines(Slot)
    return judge.follow(cut_block(tables, numbers, links, *last))

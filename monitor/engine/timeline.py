"""Takes a site through time: drives the compiled loop, and does what that leaves to Python.

There are two judges. The *present* one follows the data. The *settled* one stays `max_late_days`
behind, where no sample can come any more. After late data, a copy of the settled one walks up to
the present and takes its place. So the verdicts are those that the same data would get in order.
"""

from dataclasses import dataclass, field

import numpy as np

from monitor.engine import leaps
from monitor.engine.judge.incidents import Draft
from monitor.engine.judge.judge import Command, Judge
from monitor.engine.leaps import Parked
from monitor.engine.ledger import Ledger
from monitor.engine.limits import latest_believable_us
from monitor.engine.results import SCORE, Output, Refused
from monitor.engine.samples import SAMPLE, Refusal, Table
from monitor.engine.stream import loop, ordering
from monitor.engine.stream.stream import Stream
from monitor.engine.times import NEVER_US, SLOT_US, rfc3339, slot_at

_NO_ROWS = np.empty(0, SAMPLE)
_NO_INDICES = np.empty(0, np.int64)
_END_OF_TIME_US = 2**60
# The loop hands over its scores whenever it has filled half of their buffer.
_FEW_SCORES, _MANY_SCORES = 32, 8192


@dataclass
class Timeline:
    stream: Stream
    judge: Judge
    # None where the data comes sorted.
    settled: Judge | None
    ledger: Ledger
    # Those that the settled judge has yet to obey.
    commands: list[Command] = field(default_factory=list)
    parked: dict[str, list[Parked]] = field(default_factory=dict)
    # How often the whole site has fallen silent by the wall clock, and whether it is so now.
    silences: int = 0
    is_quiet: bool = False
    # History from before the site's first sample, while it is being learned; see training.py.
    past: "Timeline | None" = None

    def __post_init__(self) -> None:
        self.index_of = {name: index for index, name in enumerate(self.judge.names)}
        # Making this anew would be a tenth of the cost of a call with one sample.
        self._few_scores = np.empty(_FEW_SCORES, SCORE)

    @property
    def is_behind(self) -> bool:
        return self.settled is not None and bool(self.stream.site["late_samples"])

    @property
    def now(self) -> str:
        """The newest time that the site's data bears out."""
        return rfc3339(max(int(self.stream.site["time_us"]), 0))

    def feed(
        self, names: list[str], rows: Table, now_us: int, output: Output, first: int = 0
    ) -> None:
        """`first` is the position of the first row in the driver's call."""
        refusals = np.empty(len(rows), np.int64)
        accepted = self.follow(names, rows, now_us, refusals, output)
        output.accepted += accepted
        if accepted < len(rows):
            output.refused += [
                Refused(
                    names[rows["turbine"][at]],
                    int(rows["time_us"][at]),
                    Refusal(refusals[at]),
                    first + at,
                )
                for at in np.flatnonzero(refusals).tolist()
            ]

    def follow(
        self, names: list[str], rows: Table, now_us: int, refusals: Table, output: Output
    ) -> int:
        """Returns how many of the rows were accepted."""
        stream, latest_us = self.stream, latest_believable_us(now_us)
        position = accepted = 0
        indices = self._indices(names)
        scores = self._few_scores if len(rows) < _FEW_SCORES else np.empty(_MANY_SCORES, SCORE)
        while True:
            stop, position, more, scored = loop.run(
                stream.sites,
                stream.clocks,
                stream.series,
                stream.cells,
                stream.slots,
                stream.extras,
                self.judge.sites,
                self.judge.turbines,
                stream.cutoffs,
                loop.FOLLOW,
                position,
                rows,
                indices,
                now_us,
                latest_us,
                refusals,
                scores,
            )
            accepted += more
            if scored:
                output.add_scores(scores[:scored].copy())
            if stop == loop.DONE:
                return accepted
            if stop == loop.SCORES_FULL:
                continue
            if stop == loop.REVIEW:
                if self._review(output):
                    indices = self._indices(names)
                continue
            row = rows[position]
            name = names[row["turbine"]]
            if stop == loop.NEW_TURBINE:
                indices[row["turbine"]] = self.register(name, row, output)
                continue
            if stop == loop.FIRST_EXTRA:
                stream.keep_extras()
            elif stop == loop.TABLE_FULL:
                self.make_room(now_us, output)
            elif stream.site["time_us"] == NEVER_US:
                self.start_at(int(row["time_us"]))
            else:
                refusals[position] = refusal = leaps.park(self, name, row, now_us, output)
                accepted += not refusal
                position += 1
            # Each of those may have retired turbines, or taken in samples that were parked.
            indices = self._indices(names)

    def _indices(self, names: list[str]) -> Table:
        return np.array([self.index_of.get(name, loop.UNKNOWN) for name in names], np.int64)

    def _release(self, output: Output) -> None:
        self.follow([], _NO_ROWS, 0, _NO_INDICES, output)

    def register(self, name: str, row: Table, output: Output) -> int:
        settings = self.judge.surroundings.settings
        if len(self.index_of) >= settings.max_turbines_per_site:
            return loop.NO_ROOM
        self.stream.add(int(row["signal"]), len(output.turbines), settings)
        for judge in filter(None, (self.judge, self.settled)):
            judge.add(name)
        self.index_of[name] = len(self.index_of)
        output.turbines = [*output.turbines, name]
        return self.index_of[name]

    def _review(self, output: Output) -> bool:
        """True if a turbine was retired, which renumbers the others."""
        idle = self.judge.review()
        self._tell(output)
        for name in idle:
            self.retire(name, output)
        return bool(idle)

    def _tell(self, output: Output) -> None:
        judge = self.judge
        if judge.incidents.drafts and self.is_behind:
            # Nobody is told of a verdict that data already in hand may overturn.
            self.catch_up(output)
            return
        for draft in judge.incidents.drafts:
            output.alerts += self.ledger.tell(draft)
        judge.incidents.drafts.clear()

    def stop_holding(self, output: Output) -> None:
        """Wait no longer for the rest of an upload."""
        self.stream.site["rush_us"] = 0
        self.stream.recount()
        self._release(output)

    def catch_up(self, output: Output) -> None:
        """Judge the slots again, if late data has changed any."""
        if not (self.settled and self.is_behind):
            return
        self.stream.site["late_samples"] = 0
        until_slot, self.judge = int(self.judge.site["next_slot"]), self.settled.copy()
        self._walk(self.judge, until_slot, loop.WALK_AGAIN, output)
        incidents = self.judge.incidents
        still_open = [
            Draft(key, one.alert) for own in incidents.open.values() for key, one in own.items()
        ]
        output.alerts += self.ledger.reconcile(incidents.drafts + still_open, self.now)
        incidents.drafts.clear()
        self._tell(output)

    def _walk(self, judge: Judge, until_slot: int, mode: int, output: Output) -> None:
        """Take a judge up to a slot, through the commands that were given on the way."""
        for command in [*(one for one in self.commands if one.slot <= until_slot), None]:
            slot = command.slot if command else until_slot
            while self._run_to_review(judge, mode, slot, output):
                judge.review()
            if command:
                judge.obey(command)

    def _run_to_review(self, judge: Judge, mode: int, slot: int, output: Output) -> bool:
        """Run the loop with no new rows. False if it came to its end."""
        stream, none, stop = self.stream, _NO_INDICES, loop.SCORES_FULL
        own = stream.sites, stream.clocks, stream.series, stream.cells, stream.slots, stream.extras
        tables, scores = (*own, judge.sites, judge.turbines), self._few_scores
        while stop == loop.SCORES_FULL:
            stop, _, _, scored = loop.run(
                *tables, stream.cutoffs, mode, slot, _NO_ROWS, none, 0, 0, none, scores
            )
            if scored:
                output.add_scores(scores[:scored].copy())
        return stop == loop.REVIEW

    def judge_before(self, slot: int, output: Output) -> None:
        """Wait no longer for any turbine's samples from before this slot."""
        site = self.stream.site
        site["forced_us"] = max(site["forced_us"], slot * SLOT_US - SLOT_US // 2)
        self._release(output)

    def make_room(self, now_us: int, output: Output) -> None:
        """Drop the slots that no sample can reach any more, once both judges are past them."""
        site = self.stream.site
        floor = slot_at(int(site["time_us"] - site["max_late_us"]))
        self.judge_before(floor, output)
        self.catch_up(output)
        if self.settled:
            self._walk(self.settled, floor, loop.WALK_BEHIND, output)
            self.settled.incidents.drafts.clear()
        self.commands = [command for command in self.commands if command.slot > floor]
        site["floor_slot"] = max(site["floor_slot"], floor)
        output.alerts += self.ledger.prune(rfc3339(max(floor * SLOT_US, 0)), self.now)
        if self.parked:
            leaps.unpark(self, int(site["time_us"]) + ordering.AHEAD_US, now_us, output)

    def start_at(self, time_us: int) -> None:
        site = self.stream.site
        site["time_us"], site["forced_us"] = time_us, NEVER_US
        site["floor_slot"] = slot_at(time_us - int(site["max_late_us"]))
        for judge in filter(None, (self.judge, self.settled)):
            judge.site["next_slot"] = site["floor_slot"]

    def command(self, command: Command, output: Output) -> None:
        if self.settled:
            self.commands.append(command)
        self.judge.obey(command)
        self._tell(output)

    def retire(self, name: str, output: Output) -> None:
        index = self.index_of[name]
        for owner in (name, None) if len(self.index_of) == 1 else (name,):
            for told in self.ledger.open(owner):
                output.alerts.append(self.ledger.resolve(told, "retired", self.now))
        self.ledger.forget(name)
        self.parked.pop(name, None)
        self.commands = [command for command in self.commands if command.turbine != name]
        self.stream.remove(index)
        for judge in filter(None, (self.judge, self.settled)):
            judge.remove(index)
        self.index_of = {name: index for index, name in enumerate(self.judge.names)}
        output.retired.append(name)

    def finish(self, output: Output) -> None:
        """Judge what a live monitor would by now, and then score the rest without a verdict."""
        site = self.stream.site
        site["is_sorted"] = False
        self.stop_holding(output)
        self.catch_up(output)
        for name in list(self.parked):
            leaps.give_up(self, name, output)
        site["forced_us"] = _END_OF_TIME_US
        while self._run_to_review(self.judge, loop.FOLLOW, 0, output):
            self.judge.site["wants_review"] = False

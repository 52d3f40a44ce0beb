"""Takes a site through time: drives the compiled loop, and does what that leaves to Python.

There are two judges. The *present* one follows the data. The *settled* one stays `max_late_days`
behind, where no sample can come any more. After late data, a copy of the settled one walks up to
the present and takes its place. So the verdicts are those that the same data would get in order.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from monitor.engine.judge.incidents import Draft
from monitor.engine.judge.judge import Command, Judge
from monitor.engine.ledger import Ledger
from monitor.engine.limits import latest_believable_us
from monitor.engine.results import SCORE, Judgement, OffsetStep, Output, Refused
from monitor.engine.samples import SAMPLE, Refusal, Table, blank_rows
from monitor.engine.stream import admission, leaps, loop, ordering, records
from monitor.engine.stream.leaps import Parked
from monitor.engine.stream.stream import Stream
from monitor.engine.times import NEVER_US, SLOT_US, rfc3339, slot_at

_NO_ROWS = np.empty(0, SAMPLE)
_NO_INDICES = np.empty(0, np.int64)
_END_OF_TIME_US = 2**60
_READINGS = ("time_us", "speed_mps", "direction_deg")
# Room in a call's scores for slots that are flagged late. Any more are only counted.
_SPARE_SCORES, _SPARE_SCORES_AFTER_LATE_DATA = 16, 4096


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

    def __post_init__(self) -> None:
        self.index_of = {name: index for index, name in enumerate(self.judge.names)}
        # Making this anew would be a tenth of the cost of a call with one sample.
        self._few_scores = np.empty(64, SCORE)

    @property
    def is_behind(self) -> bool:
        return self.settled is not None and bool(self.stream.site["late_samples"])

    @property
    def now(self) -> str:
        """The newest time that the site's data bears out."""
        return rfc3339(max(int(self.stream.site["time_us"]), 0))

    def feed(self, names: list[str], rows: Table, now_us: int, output: Output) -> None:
        refusals = np.empty(len(rows), np.int64)
        accepted = self._follow(names, rows, now_us, refusals, output)
        output.accepted += accepted
        if accepted < len(rows):
            output.refused += [
                Refused(
                    names[rows["turbine"][at]], int(rows["time_us"][at]), Refusal(refusals[at]), at
                )
                for at in np.flatnonzero(refusals).tolist()
            ]

    def _follow(
        self, names: list[str], rows: Table, now_us: int, refusals: Table, output: Output
    ) -> int:
        """Returns how many of the rows were accepted."""
        stream, latest_us = self.stream, latest_believable_us(now_us)
        position = accepted = 0
        indices, scores = self._indices(names), self._scores(len(rows), _SPARE_SCORES)
        while True:
            stop, position, more, scored = loop.run(
                *stream.tables(self.judge),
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
            if stop == loop.REVIEW:
                if self._review(output):
                    indices = self._indices(names)
                continue
            row = rows[position]
            name = names[row["turbine"]]
            if stop == loop.NEW_TURBINE:
                indices[row["turbine"]] = self._register(name, row, output)
                continue
            if stop == loop.TABLE_FULL:
                self._make_room(now_us, output)
            elif stream.site["time_us"] == NEVER_US:
                self._start_at(int(row["time_us"]))
            else:
                refusals[position] = refusal = self._park(name, row, now_us, output)
                accepted += not refusal
                position += 1
            # Each of those may have retired turbines, or taken in samples that were parked.
            indices = self._indices(names)
            if len(scores) < len(rows) - position + stream.site["held"] + 2 * _SPARE_SCORES:
                scores = self._scores(len(rows) - position, _SPARE_SCORES)

    def _indices(self, names: list[str]) -> Table:
        return np.array([self.index_of.get(name, loop.UNKNOWN) for name in names], np.int64)

    def _scores(self, rows: int, spare: int) -> Table:
        site = self.stream.site
        site["spare_scores"] = spare
        room = rows + int(site["held"]) + 2 * spare
        return self._few_scores if room <= len(self._few_scores) else np.empty(room, SCORE)

    def _release(self, output: Output) -> None:
        self._follow([], _NO_ROWS, 0, _NO_INDICES, output)

    def _register(self, name: str, row: Table, output: Output) -> int:
        settings = self.judge.surroundings.settings
        if len(self.index_of) >= settings.max_turbines_per_site:
            return loop.NO_ROOM
        self.stream.add(int(row["signal"]), len(output.turbines), settings)
        for judge in filter(None, (self.judge, self.settled)):
            judge.add(name)
        self.index_of[name] = len(self.index_of)
        output.turbines = [*output.turbines, name]
        output.offsets.append(OffsetStep(name, int(row["time_us"]), 0.0))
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
        output.offsets += judge.offsets
        judge.incidents.drafts.clear()
        judge.offsets.clear()

    def catch_up(self, output: Output) -> None:
        """Judge the slots again, if late data has changed any."""
        if not (self.settled and self.is_behind):
            return
        self.stream.site["late_samples"] = 0
        until_slot, self.judge = int(self.judge.site["next_slot"]), self.settled.copy()
        self._walk(self.judge, until_slot, loop.WALK_AGAIN, output.add_scores)
        incidents = self.judge.incidents
        still_open = [
            Draft(key, one.alert) for own in incidents.open.values() for key, one in own.items()
        ]
        output.alerts += self.ledger.reconcile(incidents.drafts + still_open, self.now)
        incidents.drafts.clear()
        self._tell(output)

    def _walk(
        self, judge: Judge, until_slot: int, mode: int, keep: Callable[[Table], object]
    ) -> None:
        """Take a judge up to a slot, through the commands that were given on the way."""
        stream = self.stream
        scores = self._scores(0, _SPARE_SCORES_AFTER_LATE_DATA * (mode == loop.WALK_AGAIN))
        due = [command for command in self.commands if command.slot <= until_slot]
        for command in (*due, None):
            stop = loop.REVIEW
            while stop == loop.REVIEW:
                stop, _, _, scored = loop.run(
                    *stream.tables(judge),
                    stream.cutoffs,
                    mode,
                    command.slot if command else until_slot,
                    _NO_ROWS,
                    _NO_INDICES,
                    0,
                    0,
                    _NO_INDICES,
                    scores,
                )
                if scored:
                    keep(scores[:scored].copy())
                if stop == loop.REVIEW:
                    judge.review()
            if command:
                judge.obey(command)
        stream.site["spare_scores"] = 0

    def _make_room(self, now_us: int, output: Output) -> None:
        """Drop the slots that no sample can reach any more, once both judges are past them."""
        site = self.stream.site
        floor = slot_at(int(site["time_us"] - site["max_late_us"]))
        site["forced_us"] = max(site["forced_us"], floor * SLOT_US - SLOT_US // 2)
        self._release(output)
        self.catch_up(output)
        if self.settled:
            self._walk(self.settled, floor, loop.WALK_BEHIND, len)
            self.settled.incidents.drafts.clear()
            self.settled.offsets.clear()
        self.commands = [command for command in self.commands if command.slot > floor]
        site["floor_slot"] = max(site["floor_slot"], floor)
        output.alerts += self.ledger.prune(rfc3339(max(floor * SLOT_US, 0)), self.now)
        if self.parked:
            self._unpark(int(site["time_us"]) + ordering.AHEAD_US, now_us, output)

    def _start_at(self, time_us: int) -> None:
        site = self.stream.site
        site["time_us"], site["forced_us"] = time_us, NEVER_US
        site["floor_slot"] = slot_at(time_us - int(site["max_late_us"]))
        for judge in filter(None, (self.judge, self.settled)):
            judge.site["next_slot"] = site["floor_slot"]

    def _park(self, name: str, row: Table, now_us: int, output: Output) -> int:
        """Returns why the row is refused, or 0."""
        stream, time_us = self.stream, int(row["time_us"])
        site, own = stream.site, self.parked.get(name, [])
        if row["timed"] and any(one.time_us == time_us and one.usable for one in own):
            return Refusal.DUPLICATE
        if own and abs(own[-1].time_us - time_us) > site["max_late_us"] and len(own) < 3:
            self._give_up(name, output)
        elif len(own) >= leaps.MAX_PARKED_SAMPLES:
            if stream.clocks["astray"][self.index_of[name]]:
                return Refusal.FUTURE
            self._give_up(name, output)
        refusal = admission.check_values(site, row)
        values = dict(zip(SAMPLE.names or (), row.item(), strict=True))
        self.parked.setdefault(name, []).append(Parked(values, not refusal))
        stream.clocks["astray"][self.index_of[name]] += 1
        site["parked_run"] += 1
        if leaps.should_leap(stream, self.parked, self.judge.names, time_us):
            self._leap(time_us, now_us, output)
        return refusal

    def _leap(self, near_us: int, now_us: int, output: Output) -> None:
        stream, site = self.stream, self.stream.site
        late_us = int(site["max_late_us"])
        times_us = [one.time_us for own in self.parked.values() for one in own]
        to_us = min(time_us for time_us in times_us if abs(time_us - near_us) <= late_us)
        site["parked_run"] = 0
        if site["admitted"] < 3 and abs(to_us - site["time_us"]) > late_us:
            self._forget_first_samples(output)
            self._start_at(to_us)
        elif to_us > site["time_us"]:
            awaited = stream.clocks["latest_us"] >= site["time_us"] - ordering.AHEAD_US
            stream.clocks["excused_us"][awaited] = site["time_us"] = to_us
            stream.recount()
            self._make_room(now_us, output)
        self._unpark(near_us, now_us, output)

    def _forget_first_samples(self, output: Output) -> None:
        """It was they that had the wrong time. They stay counted."""
        stream = self.stream
        for series, held in zip(stream.series, stream.clocks["held"].tolist(), strict=True):
            for rank in range(series["ring_count"] - held, series["ring_count"]):
                read = (series[f"ring_{name}"][rank] for name in _READINGS)
                self._leave_unscored(series["label"], *read, output=output)
        stream.series["ring_count"] = stream.series["last_us"] = 0
        stream.site["held"] = stream.site["admitted"] = 0
        stream.site["arrived_us"], stream.site["running"] = NEVER_US, False
        stream.clocks[:] = records.CLOCK.blank()
        stream.cells[:] = records.CELL.blank()

    def _unpark(self, until_us: int, now_us: int, output: Output) -> None:
        """Take in the parked samples up to this time."""
        site, names = self.stream.site, list(self.parked)
        from_us = int(site["time_us"] - site["max_late_us"])
        due = []
        for turbine, name in enumerate(names):
            own = self.parked.pop(name)
            due += [(one, turbine) for one in own if from_us <= one.time_us <= until_us]
            if rest := [one for one in own if not from_us <= one.time_us <= until_us]:
                self.parked[name] = rest
        due.sort(key=lambda pair: pair[0].time_us)
        rows = blank_rows(len(due))
        for row, (one, turbine) in zip(rows, due, strict=True):
            for column in one.row.keys() & set(SAMPLE.names or ()):
                row[column] = one.row[column]
            row["turbine"] = turbine
        refusals = np.empty(len(rows), np.int64)
        self._follow(names, rows, now_us or until_us, refusals, output)
        for (one, turbine), refusal in zip(due, refusals.tolist(), strict=True):
            if refusal and names[turbine] in self.index_of:
                self._count_unscored(names[turbine], one, output)

    def _give_up(self, name: str, output: Output) -> None:
        for one in self.parked.pop(name, []):
            self._count_unscored(name, one, output)

    def _count_unscored(self, name: str, one: Parked, output: Output) -> None:
        if one.usable:
            series = self.stream.series[self.index_of[name]]
            series["samples"] += 1
            read = (one.row[column] for column in _READINGS)
            self._leave_unscored(series["label"], *read, output=output)

    def _leave_unscored(self, label: int, *readings: float, output: Output) -> None:
        if self.stream.site["all_scores"]:
            time_us, speed_mps, direction_deg = readings
            unknown = (math.nan,) * 5
            score = label, time_us, speed_mps, direction_deg, *unknown, Judgement.OUT_OF_STEP, 0, 0
            output.add_scores(np.array([score], SCORE))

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
        self._release(output)
        self.catch_up(output)
        for name in list(self.parked):
            self._give_up(name, output)
        site["forced_us"] = _END_OF_TIME_US
        stream, scores, stop = self.stream, self._scores(0, 1), loop.REVIEW
        while stop == loop.REVIEW:
            self.judge.site["wants_review"] = False
            stop, _, _, scored = loop.run(
                *stream.tables(self.judge),
                stream.cutoffs,
                loop.FOLLOW,
                0,
                _NO_ROWS,
                _NO_INDICES,
                0,
                0,
                _NO_INDICES,
                scores,
            )
            output.add_scores(scores[:scored].copy())

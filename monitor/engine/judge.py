"""Takes blocks of slots through the stages: features, the model, checks, incidents.

A judge is a function of the slots that it has walked and of the operator's commands, however the
slots were cut into blocks. So a copy that is days behind can take the place of one that late data
has proved wrong. What is too dear for every slot is done in a *review*, at set times of the data.
"""

from collections.abc import Collection, Iterator
from typing import Literal, cast

import numpy as np
from msgspec import Struct

from monitor.engine.checks.registry import CHECKS, KINDS, can_matter
from monitor.engine.checks.verdicts import Seen
from monitor.engine.features import neighbours
from monitor.engine.features import stage as features
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import Wind
from monitor.engine.incidents.holds import Incidents
from monitor.engine.memory import Memory
from monitor.engine.model import stage as model
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.vane import Vane
from monitor.engine.results import Resolution
from monitor.engine.slots.block import Block, Slot
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Record, anywhere, copy_rows
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS

# While a turbine is new, reviews come this often.
_EARLY_REVIEW_SLOTS = 3 * HOUR_SLOTS


class Progress(Record):
    # The last slot that was judged, and the time of its newest sample.
    slot: int
    now_us: int
    review_slot: int
    # How many have been judged in all.
    slots: int
    # The number of the last command that was obeyed.
    command: int


class Paused(Record):
    until_us: int


class Replacement(Record):
    # A new sensor's first sample is no older than this. 0 unless the data has yet to get there.
    at_us: int


class Command(Struct):
    """An operator's word, which takes effect before this slot is judged."""

    slot: int
    action: Literal["accept", "replaced", "pause"]
    # None for the whole site.
    turbine: str | None
    # The end of a pause, or of the old sensor's samples that are still to come.
    until_us: int = 0
    number: int = 0


class Judge:
    """Its memory also holds the last row of `Slot`, `Wind`, `Trust`, `Pointing` and `Vane`."""

    def __init__(self, surroundings: Surroundings, memory: Memory | None = None) -> None:
        self.surroundings = surroundings
        self.memory = memory or Memory()
        self.incidents = Incidents(surroundings.site, KINDS)

    def follow(self, block: Block) -> Iterator[Seen]:
        """Judge the block, in parts that end at the reviews. Yields each part once it is judged."""
        progress, numbers, start = self.memory.site(Progress), block.moments["slot"], 0
        until_us = self.memory.turbines(Paused)["until_us"]
        if anywhere(until_us):
            block.slots["paused"] = block.moments["now_us"][:, None] < until_us
        changes = self._changes(block)
        while start < len(numbers):
            if changes[0] == start:
                self._take_signals(block.part(changes.pop(0), start + 1))
            replaced = self._take_replacements(block.moments["now_us"], start)
            if numbers[start] >= progress.review_slot:
                self._review(block.part(start, start + 1))
            stop = min(int(numbers.searchsorted(progress.review_slot)), changes[0], replaced)
            part, start = block.part(start, stop), stop
            seen = self._judge(part)
            progress.slot, progress.now_us = numbers[stop - 1], part.moments["now_us"][-1]
            progress.slots += len(part.moments)
            yield seen

    def _changes(self, block: Block) -> list[int]:
        """The rows in which a turbine joins or changes its kind of signal, and then the end."""
        slots, last = block.slots, self.memory.turbines(Slot)
        signals, joined = slots["signal"], slots["joined"]
        if not anywhere(signals != last["signal"], joined != last["joined"]):
            return [len(slots)]
        kinds = np.where(
            np.vstack([last["joined"], joined]), np.vstack([last["signal"], signals]), -1
        )
        return [*np.flatnonzero(np.diff(kinds, axis=0).any(axis=1)).tolist(), len(slots)]

    def _take_signals(self, first: Block) -> None:
        last = self.memory.turbines(Slot)
        for index in np.flatnonzero(last["joined"] & (last["signal"] != first.slots["signal"][0])):
            self._start_afresh(int(index), "signal_changed", int(first.moments[0].now_us))
        self._review_next()

    def _take_replacements(self, times_us: Array, row: int) -> int:
        """Those that are due at this row. Returns the row of the next, or the end."""
        at_us = self.memory.turbines(Replacement)["at_us"]
        if not anywhere(at_us):
            return len(times_us)
        for index in np.flatnonzero((at_us > 0) & (at_us <= times_us[row])).tolist():
            self._replace(index)
        return int(times_us.searchsorted(at_us[at_us > 0]).min(initial=len(times_us)))

    def _review_next(self) -> None:
        self.memory.site(Progress).review_slot = 0

    def _review(self, first: Block) -> None:
        slot = int(first.moments["slot"][0])
        is_early = features.review(self.memory, self.surroundings, first)
        model.review(self.memory, self.surroundings, slot)
        period = _EARLY_REVIEW_SLOTS if is_early else DAY_SLOTS
        self.memory.site(Progress).review_slot = (slot // period + 1) * period

    def _judge(self, block: Block) -> Seen:
        memory, surroundings = self.memory, self.surroundings
        found = features.follow(memory, surroundings, block)
        estimated = model.follow(memory, surroundings, block, found)
        seen = Seen(memory.names, surroundings, block, found, estimated)
        open_kinds = self.incidents.open_kinds()
        checks = [check for check in CHECKS if can_matter(check, seen, open_kinds)]
        said = [one for check in checks for one in check(seen, memory)]
        earlier_drafts = len(self.incidents.drafts)
        self.incidents.follow(memory.names, block.moments["now_us"], said)
        # The faults of a sensor that is already gone are no news.
        for index in memory.turbines(Replacement)["at_us"].nonzero()[0].tolist():
            self._drop_incidents(memory.names[index], earlier_drafts)
        for kind, grid in (
            (Slot, block.slots),
            (Wind, found.wind),
            (Trust, found.trust),
            (Pointing, estimated.pointing),
            (Vane, estimated.vane),
        ):
            copy_rows(memory.turbines(kind), cast(Array, grid)[-1])
        return seen

    def obey(self, command: Command) -> None:
        memory, now_us = self.memory, int(self.memory.site(Progress).now_us)
        memory.site(Progress).command = command.number
        chosen = slice(None) if command.turbine is None else memory.names.index(command.turbine)
        if command.action == "pause" or isinstance(chosen, slice):
            memory.turbines(Paused)["until_us"][chosen] = command.until_us
        elif command.action == "replaced" and command.until_us:
            self._resolve_all(memory.names[chosen], "replaced", now_us)
            memory.turbines(Replacement)["at_us"][chosen] = command.until_us
        elif command.action == "replaced":
            self._replace(chosen)
        else:
            for key, incident in list(self.incidents.of(command.turbine).items()):
                if KINDS[incident.alert.kind].can_be_accepted:
                    self.incidents.resolve(command.turbine, key, "accepted", now_us)
            model.accept(memory, chosen)
            memory.turbines(Pointing)["offset_deg"][chosen] = 0.0

    def _replace(self, index: int) -> None:
        self._start_afresh(index, "replaced", int(self.memory.site(Progress).now_us), model.KEPT)
        model.replace(self.memory, index)
        self._review_next()

    def _start_afresh(
        self, index: int, reason: Resolution, now_us: int, kept: Collection[type] = ()
    ) -> None:
        self._resolve_all(self.memory.names[index], reason, now_us)
        self.memory.forget(index, but=(Slot, Paused, *kept))

    def _resolve_all(self, name: str, reason: Resolution, now_us: int) -> None:
        for key in list(self.incidents.of(name)):
            self.incidents.resolve(name, key, reason, now_us)

    def _drop_incidents(self, name: str, first_draft: int = 0) -> None:
        drafts = self.incidents.drafts
        self.incidents.open.pop(name, None)
        drafts[first_draft:] = [one for one in drafts[first_draft:] if one.alert.turbine != name]

    def remove(self, index: int) -> None:
        self._drop_incidents(self.memory.names[index])
        neighbours.remove(self.memory, index)
        self.memory.remove(index)
        self._review_next()

"""What a check is given, and what it says.

A check is a function from what has been `Seen` of a block to `Verdicts` and `Sign`s. It holds no
timer, raises no alert and knows nothing of other checks. Its results must not depend on where the
slots were cut into blocks, so it reads a row's evidence from that row, and not from present state.

A check that keeps no state may have a cheap `suspects(seen)` beside it, which must be true wherever
the check could fire or show a sign. Other blocks are spared it while none of its kinds is open.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from monitor.engine.features.stage import Features
from monitor.engine.memory import Memory
from monitor.engine.model.stage import Model
from monitor.engine.results import Evidence, Resolution, Severity
from monitor.engine.slots.block import Block
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array

# NEWS is BAD with new evidence, which is otherwise looked at a few times a day. ENDED is GOOD
# with no hold, for the finding's `resolution`. What each does is in incidents/holds.py.
UNKNOWN, GOOD, SUSPECT, BAD, NEWS, ENDED = range(6)


class Seen(NamedTuple):
    names: list[str]
    surroundings: Surroundings
    block: Block
    features: Features
    model: Model


@dataclass(frozen=True)
class Finding:
    kind: str
    onset_us: int = 0
    # With ENDED, what was measured after the repair. It is added to the last evidence.
    evidence: Evidence = field(default_factory=dict)
    severity: Severity = "warning"
    # When the present size began. A new value after the incident's onset makes a new stage.
    stage_us: int | None = None
    resolution: Resolution = "recovered"
    # Those that a whole site's finding is about. An incident gathers all that it has been about.
    turbines: tuple[str, ...] = ()
    # The key of the fault whose news this repeats. It updates nothing until that has fired.
    told_by: str | None = None


class Verdicts(NamedTuple):
    # The findings under one key are about one fault of their turbine, whatever its kind. A cause
    # that explains the kind of this name explains them all.
    key: str
    # By [time, turbine], or by [time] for the site as a whole.
    codes: Array
    # From a row and a turbine's index, which is 0 for the site. Asked only for BAD, NEWS and ENDED.
    finding: Callable[[int, int], Finding]
    # How many slots of the hold each GOOD stands for, in the shape of `codes`. One by default.
    slots: Array | None = None
    # Where this is given and false, BAD keeps an incident open and up to date, but fires none.
    may_fire: Array | None = None


class Sign(NamedTuple):
    """Where a cause shows. `diagnosis.py` lists its symptoms."""

    cause: str
    # By [time, turbine]. Here the symptoms do not fire.
    shows: Array
    # Where the cause is proved, the slot of its onset, and else 0. Symptoms begun since then end.
    proved_since: Array | None = None


Check: TypeAlias = Callable[[Seen, Memory], Iterable[Verdicts | Sign]]


@dataclass(frozen=True)
class Kind:
    """A diagnosis, with its words and its rules."""

    name: str
    # As in "T01 has recovered from *the offset* that began...".
    noun: str
    # As in "T01 *reads +20° against its neighbours* since...". The flag is True for a whole site.
    describe: Callable[[Evidence, bool], str]
    # As in "...; *check the yaw encoder*."
    advise: Callable[[Evidence, bool], str]
    # It resolves once it has been GOOD for more than this many slots.
    hold_slots: int = 0
    # Whether the evidence told and the evidence found differ enough for an update. A new kind,
    # cause or stage always does, as does turning critical.
    has_changed: Callable[[Evidence, Evidence], bool] = lambda _told, _found: False
    # The operator's `accept` applies to it.
    can_be_accepted: bool = False
    # The kinds of main signal in which it can be found, or None for all.
    signals: tuple[int, ...] | None = None
    needs_neighbours: bool = False
    # A turbine has one at a time, so an onset is never dated before the end of the last.
    is_exclusive: bool = False

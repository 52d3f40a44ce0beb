"""All that the checks have made of a site's slots so far, and the reviews that follow a slot.

A judge is a function of the slots that it has walked and of the operator's commands. So a copy
that is days behind can take the place of one that late data has proved wrong.
"""

import copy
import functools
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from monitor.engine import places
from monitor.engine.checks.check import Check, Finding
from monitor.engine.checks.north.reference import ReferenceSeries
from monitor.engine.checks.registry import CHECKS, KINDS
from monitor.engine.judge import fields, motion, walk
from monitor.engine.judge.incidents import Incidents
from monitor.engine.judge.views import SiteView, TurbineView, neighbours_of, set_neighbours
from monitor.engine.neighbours import baseline, choice, reference
from monitor.engine.results import Resolution
from monitor.engine.samples import Table
from monitor.engine.settings import DetectionSettings
from monitor.engine.state.fields import Schema, appended, without

SITE = Schema(
    (*fields.SITE, *reference.SITE_FIELDS, *(one for check in CHECKS for one in check.site_fields))
)
_LEARNED = (
    *fields.JUDGED,
    *motion.FIELDS,
    *reference.FIELDS,
    *baseline.FIELDS,
    *(one for check in CHECKS for one in check.fields),
)
TURBINE = Schema((*fields.SENT, *_LEARNED))


@dataclass
class Surroundings:
    """What a site's judges are given, and share."""

    site: str
    settings: DetectionSettings
    layout: places.Layout
    is_history: bool
    reference: ReferenceSeries | None = None
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    # By check: what it has worked out from all this, and need not work out again. Not stored.
    memo: dict[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def layout_digest(self) -> int:
        return places.digest(self.layout)


class Command(Struct):
    """An operator's word, which takes effect before this slot is judged."""

    slot: int
    action: Literal["accept", "replaced", "pause"]
    # None for the whole site.
    turbine: str | None
    until_us: int = 0


class Judge:
    def __init__(self, surroundings: Surroundings, sites: Table, turbines: Table) -> None:
        self.surroundings = surroundings
        self.sites, self.site, self.turbines = sites, sites[0], turbines
        self.names: list[str] = []
        # By turbine, or None for the site, and then by the type that a check has declared.
        self.notes: dict[str | None, dict[type[Struct], Struct]] = {}
        self.incidents = Incidents(surroundings.site, KINDS)
        settings = surroundings.settings
        for one in fields.SETTINGS:
            self.site[one.name] = getattr(settings, one.name)
        self.site["published"] = settings.mode == "published"
        self.site["is_history"] = surroundings.is_history
        self.site["layout_digest"] = surroundings.layout_digest
        self.site["has_reference"] = surroundings.reference is not None

    def copy(self) -> "Judge":
        twin = Judge(self.surroundings, SITE.restore(self.sites), TURBINE.restore(self.turbines))
        twin.names = self.names
        twin.notes, twin.incidents.open = copy.deepcopy((self.notes, self.incidents.open))
        return twin

    def add(self, name: str) -> None:
        self.turbines = appended(self.turbines, new_turbine())
        self.names = [*self.names, name]

    def remove(self, index: int) -> None:
        self.notes.pop(self.names[index], None)
        self.incidents.open.pop(self.names[index], None)
        self.turbines = without(self.turbines, index)
        self.names = self.names[:index] + self.names[index + 1 :]
        for turbine in self.turbines:
            kept = [other - (other > index) for other in neighbours_of(turbine) if other != index]
            set_neighbours(turbine, kept)

    def review(self) -> list[str]:
        """Run the reviews that the last slot has asked for. Returns the turbines due to retire."""
        self.site["wants_review"] = False
        reasons = self.turbines["review"]
        # By name, so that the order in which the turbines first spoke has no say.
        due = sorted(reasons.nonzero()[0].tolist(), key=self.names.__getitem__)
        bits = {index: int(reasons[index]) for index in due}
        reasons[:] = 0
        for index in due:
            if bits[index] & walk.NEW_SIGNAL:
                self._relearn(index, "signal_changed")
                bits[index] = 0
        wanted = functools.reduce(int.__or__, bits.values(), 0)
        site = SiteView(self)

        def asking(bit: int) -> list[TurbineView]:
            return [TurbineView(self, index) for index in due if bits[index] & bit]

        drafted = len(self.incidents.drafts)
        for place, check in enumerate(CHECKS):
            if wanted & (bit := walk.FIRST_CHECK << place):
                for finding in check.review(site, asking(bit)):
                    self.incidents.file(self._amended(check, finding), site.now_us)
        if wanted & walk.NEIGHBOURS:
            choice.review(site, asking(walk.NEIGHBOURS))
        self._follow_up(drafted)
        return [self.names[index] for index in due if bits[index] & walk.IDLE]

    def _amended(self, author: Check, finding: Finding) -> Finding:
        if finding.turbine is None or not _AMENDING:
            return finding
        turbine = TurbineView(self, self.names.index(finding.turbine))
        for check in _AMENDING:
            if check.amend and check is not author:
                finding = check.amend(turbine, finding)
        return finding

    def _follow_up(self, drafted: int) -> None:
        """Bring the records in line with the incidents that have changed since this draft."""
        changed = {draft.alert.turbine for draft in self.incidents.drafts[drafted:]}
        if not changed:
            return
        for index, name in enumerate(self.names):
            if name in changed or None in changed:
                turbine, kinds = TurbineView(self, index), self.incidents.kinds_of(name)
                turbine.record["spoiled"] = any(one.spoils_direction for one in kinds)
                for check in CHECKS:
                    if check.follow_up:
                        check.follow_up(turbine)

    def obey(self, command: Command) -> None:
        drafted = len(self.incidents.drafts)
        for index, name in enumerate(self.names):
            if command.turbine not in (None, name):
                continue
            if command.action == "pause":
                self.turbines["paused_until_us"][index] = command.until_us
            elif command.action == "replaced":
                self._relearn(index, "replaced")
            else:
                for check in CHECKS:
                    if check.accept:
                        check.accept(TurbineView(self, index))
        self._follow_up(drafted)

    def _relearn(self, index: int, reason: Resolution) -> None:
        """End a turbine's incidents, and forget all that was learned of it."""
        turbine, fresh = TurbineView(self, index), new_turbine()[0]
        for key in list(self.incidents.of(turbine.name)):
            turbine.resolve(key, reason)
        record, epoch = turbine.record, int(turbine.record["epoch"])
        for one in _LEARNED:
            record[one.name] = fresh[one.name]
        record["epoch"], record["learned_signal"] = epoch + 1, record["signal"]
        record["alone"] = True
        self.notes.pop(turbine.name, None)
        for other in self.turbines:
            set_neighbours(other, [one for one in neighbours_of(other) if one != index])


_AMENDING = [check for check in CHECKS if check.amend]


@functools.cache
def new_turbine() -> Table:
    turbines = TURBINE.blank()
    for check in CHECKS:
        if check.start:
            check.start(turbines[0])
    return turbines

"""The records from which a site is rebuilt: its last snapshot, and every call to it since.

A journal record is the list of steps of one commit, and its key counts the commits.
"""

import logging
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from msgspec import Struct

from monitor.engine.results import Alert, Output
from monitor.engine.samples import Sample
from monitor.engine.views import TurbineStatus
from monitor.errors import UserError

if TYPE_CHECKING:
    from monitor.engine.site import Site

log = logging.getLogger(__name__)


class _Step(Struct, array_like=True, tag=True, kw_only=True, gc=False):
    site: str
    # The ids of the alerts that it raised. A newer engine may raise others from the same step.
    alerts: tuple[str, ...] = ()


class Feed(_Step, kw_only=True, tag="Samples"):
    now_us: int
    samples: list[Sample]
    # Positions in `samples`, with which `status` can count and need not run the engine.
    refused: tuple[int, ...] = ()

    def apply(self, site: "Site") -> Output:
        return site.feed(self.samples, self.now_us)


class CatchUp(_Step, kw_only=True):
    def apply(self, site: "Site") -> Output:
        return site.catch_up()


class Tick(_Step, kw_only=True):
    quiet_us: int

    def apply(self, site: "Site") -> Output:
        return site.tick(self.quiet_us)


class Accept(_Step, kw_only=True):
    turbine: str

    def apply(self, site: "Site") -> Output:
        return site.accept(self.turbine)


class Retire(_Step, kw_only=True):
    turbine: str

    def apply(self, site: "Site") -> Output:
        return site.retire(self.turbine)


class Replaced(_Step, kw_only=True):
    turbine: str
    now_us: int = 0

    def apply(self, site: "Site") -> Output:
        return site.replaced(self.turbine, self.now_us)


class PauseUntil(_Step, kw_only=True):
    # None is the whole site, and 0 ends the pause.
    turbine: str | None
    until_us: int

    def apply(self, site: "Site") -> Output:
        if self.until_us:
            return site.pause(self.turbine, self.until_us)
        return site.resume(self.turbine)


Step: TypeAlias = Feed | CatchUp | Replaced | PauseUntil | Tick | Accept | Retire


class Rerun(NamedTuple):
    """A site that takes stored steps again."""

    site: "Site"
    # The first journal record that is not part of its snapshot.
    first_record: int
    # Those that the steps had not raised before.
    new_alerts: list[Alert]

    def repeat(self, step: Step) -> None:
        try:
            alerts = step.apply(self.site).alerts
        except UserError as error:  # a newer engine may see nothing to accept
            log.warning("a stored command no longer applies: %s", error)
            return
        # In a backlog, an alert may have been raised some steps after its own.
        self.new_alerts[:] = [
            one for one in (*self.new_alerts, *alerts) if one.id not in step.alerts
        ]


class SavedSite(Struct):
    # The first journal record that is not yet part of it.
    next_record: int
    snapshot: bytes


class SavedStatus(Struct):
    next_record: int
    turbines: list[TurbineStatus]

"""What the live loop does for people beside ingest: keep up the history, and notify."""

from monitor.fleet.fleet import Fleet
from monitor.history.upkeep import Upkeep
from monitor.service.notify.notifier import Notifier, Recipients
from monitor.service.throttle import Chore
from monitor.service.web.metrics import Observed
from monitor.storage.store import Store

UPKEEP_SLICE_S = 0.005
LAST_MESSAGES_S = 2.0


class FollowUp:
    def __init__(
        self,
        store: Store,
        fleet: Fleet,
        recipients: Recipients,
        history_days: int,
        observed: Observed,
    ) -> None:
        self._observed = observed
        logbook = fleet.logbook
        recipients.warn_of_unknown_sites(fleet.sites)
        self._notifier = Notifier(store, logbook, recipients, fleet)
        upkeep = Upkeep(
            store, logbook, observed.sites, observed.arrived_s, history_days, fleet.guarded
        )
        self._upkeep = Chore(upkeep.do_a_piece, share=0.02, rest_s=0.1)
        observed.logbook = logbook

    def before_commit(self) -> None:
        """Hold `observed.lock`."""
        self._upkeep.run(UPKEEP_SLICE_S)
        self._notifier.take_news()
        self._notifier.take_troubles(self._observed.notices.current())

    def after_commit(self) -> None:
        self._notifier.send()
        self._observed.deliveries = self._notifier.deliveries()

    def before_last_commit(self) -> None:
        self._notifier.finish(LAST_MESSAGES_S)

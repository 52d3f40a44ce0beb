"""The state folder as `replay --state` uses it: whole sites out, whole sites in."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from monitor.engine.places import Layouts
from monitor.engine.results import Alert
from monitor.engine.samples import Table
from monitor.engine.settings import DetectionSettings
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox
from monitor.fleet.site_maker import SiteMaker
from monitor.history.levels import add_levels
from monitor.storage.folder import writing
from monitor.storage.journal import SavedSite
from monitor.storage.store import Shelf, Store


class TrainingState:
    def __init__(self, store: Store, settings: DetectionSettings, layouts: Layouts | None) -> None:
        self._store = store
        self._maker = SiteMaker(store, settings, layouts or {})
        self._fleet = Fleet(store, Outbox(store), settings, layouts)
        self._fleet.load()
        self._fleet.save_all()
        self._fleet.sites.clear()

    def snapshot(self, site: str) -> bytes | None:
        """What is known of the site so far, already brought in line with the settings."""
        saved = self._store.get(Shelf.SITES, site, SavedSite)
        return self._maker.restore(site, saved.snapshot).snapshot() if saved else None

    def add_history(
        self, site: str, alerts: Iterable[Alert], day_sums: Mapping[str, Table], history_days: int
    ) -> None:
        """Stage a site's incidents and levels, which `save` commits with it."""
        self._fleet.logbook.file(alerts)
        for turbine, sums in day_sums.items():
            add_levels(self._store, site, turbine, sums, history_days)

    def save(self, site: str, snapshot: bytes) -> None:
        """Commit one site's `Site.snapshot()`. Other sites stay as they are."""
        self._fleet.adopt(site, snapshot)


@contextmanager
def open_for_training(
    folder: Path, settings: DetectionSettings, layouts: Layouts | None = None
) -> Iterator[TrainingState]:
    """Lock the state, or make one. UserError if it is in use, damaged or newer."""
    with writing(folder) as store:
        yield TrainingState(store, settings, layouts)

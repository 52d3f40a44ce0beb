"""The state folder as `replay --state` uses it: whole sites out, whole sites in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from monitor.engine.settings import DetectionSettings
from monitor.service.storage.fleet import Fleet
from monitor.service.storage.journal import SavedSite
from monitor.service.storage.outbox import Outbox
from monitor.service.storage.store import Shelf, Store, writing


class TrainingState:
    def __init__(self, store: Store, settings: DetectionSettings) -> None:
        self._store = store
        self._fleet = Fleet(store, Outbox(store), settings)
        self._fleet.load()
        self._fleet.sites.clear()

    def snapshot(self, site: str) -> bytes | None:
        """What is known of the site so far, already brought in line with the settings."""
        saved = self._store.get(Shelf.SITES, site, SavedSite)
        return saved.snapshot if saved else None

    def save(self, snapshot: bytes) -> None:
        """Commit one site's `Site.snapshot()`. Other sites stay as they are."""
        self._fleet.adopt(snapshot)


@contextmanager
def open_for_training(folder: Path, settings: DetectionSettings) -> Iterator[TrainingState]:
    """Lock the state, or make one. UserError if it is in use, damaged or newer."""
    with writing(folder) as store:
        yield TrainingState(store, settings)

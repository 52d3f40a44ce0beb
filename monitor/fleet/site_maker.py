"""Make and restore sites under one set of settings and layouts, and notice when those change."""

import logging
from typing import NamedTuple

import msgspec

from monitor.engine.places import Layouts, Place, digest, layout_of
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.errors import UserError
from monitor.fleet.archive import StoredArchive
from monitor.storage.journal import Rerun, SavedSite
from monitor.storage.store import Shelf, Store

log = logging.getLogger(__name__)

# A list must come back as a tuple, to equal the setting and to be hashable.
_StoredSettings = dict[str, bool | int | float | str | tuple[str, ...] | None]
_StoredLayouts = list[tuple[str | None, dict[str, Place]]]


class SiteMaker(NamedTuple):
    store: Store
    settings: DetectionSettings
    layouts: Layouts

    def new(self, name: str) -> Site:
        archive = StoredArchive(self.store, name)
        return Site(name, self.settings, layout=layout_of(self.layouts, name), archive=archive)

    def restore(self, name: str, snapshot: bytes) -> Site:
        layout, archive = layout_of(self.layouts, name), StoredArchive(self.store, name)
        try:
            site, resets = Site.restore(snapshot, self.settings, layout=layout, archive=archive)
        except ValueError as error:
            raise UserError(
                f"the state {self.store.path} holds a site that this vanewatch cannot read "
                f"({error}), and was left as it is. Upgrade, or use another --state."
            ) from None
        for reset in resets:
            log.warning("site %r: %s", site.name, reset)
        return site

    def rerun(self, name: str) -> Rerun:
        """The site as it was last saved, ready to take its stored steps again."""
        if saved := self.store.get(Shelf.SITES, name, SavedSite):
            return Rerun(self.restore(name, saved.snapshot), saved.next_record, [])
        return Rerun(self.new(name), 0, [])

    def warn_if_unplaced(self, name: str) -> None:
        if self.layouts and not layout_of(self.layouts, name):
            log.warning("the layout has no rows for the site %r, so its north is unknown", name)

    def as_stored(self) -> "SiteMaker":
        """Under the settings and layouts that the state was written with."""
        if (stored := self._stored_settings()) is None or not self.differs_from_stored():
            return self
        # Another version may have had other keys.
        known = {key: stored[key] for key in DetectionSettings.__struct_fields__ if key in stored}
        settings = DetectionSettings(**known)  # type: ignore[arg-type]
        return SiteMaker(self.store, settings, self._stored_layouts())

    def differs_from_stored(self) -> bool:
        return self._have_settings_changed() or self._have_layouts_changed()

    def _have_settings_changed(self) -> bool:
        return self._stored_settings() not in (None, msgspec.to_builtins(self.settings))

    def _have_layouts_changed(self) -> bool:
        return _digests(self._stored_layouts()) != _digests(self.layouts)

    def note_changes(self) -> bool:
        """Whether anything differs from what is stored. It logs that, and stages a new layout."""
        if self._have_settings_changed():
            stored, today = self._stored_settings() or {}, msgspec.to_builtins(self.settings)
            keys = ", ".join(key for key in today if stored.get(key) != today[key])
            log.info("detection settings changed (%s); what is reset, if anything, follows", keys)
        if self._have_layouts_changed():
            self.store.put(Shelf.FACTS, "layouts", list(self.layouts.items()))
            if self._stored_layouts():
                log.warning("the layout has changed or is no longer given, so north is found anew")
        return self.differs_from_stored()

    def store_settings(self) -> None:
        self.store.put(Shelf.FACTS, "detection", msgspec.to_builtins(self.settings))

    def _stored_settings(self) -> _StoredSettings | None:
        return self.store.get(Shelf.FACTS, "detection", _StoredSettings)

    def _stored_layouts(self) -> Layouts:
        return dict(self.store.get(Shelf.FACTS, "layouts", _StoredLayouts) or [])


def _digests(layouts: Layouts) -> dict[str | None, int]:
    """Places cannot be compared as they are, since NaN differs from itself."""
    return {site: digest(layout) for site, layout in layouts.items()}

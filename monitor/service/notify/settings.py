"""The `[[notify]]` tables."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from monitor.engine.results import Severity
from monitor.ingest.vocabulary.names import name_problem


class NotifySettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # An Apprise URL, or a webhook's. Most hold a secret, so no message repeats it.
    url: str = ""
    url_file: str = ""
    # Stands for the URL in logs, metrics and the state. Empty means the service's name.
    name: str = ""
    # Empty means all.
    sites: tuple[str, ...] = ()
    min_severity: Severity = "warning"
    # For incidents that are open and in nobody's hands. 0 means never.
    remind_every_h: Annotated[float, Meta(ge=0, le=8784)] = 24.0
    # A site's message waits until its incidents have stopped changing for this long.
    group_wait_s: Annotated[float, Meta(ge=0, le=3600)] = 5.0

    def __post_init__(self) -> None:
        if bool(self.url.strip()) == bool(self.url_file):
            raise ValueError("set either url or url_file")
        if not re.fullmatch(r"[\w .#-]{0,64}", self.name):
            raise ValueError("name must be up to 64 letters, digits, spaces, _ . # or -")
        for site in self.sites:
            if problem := name_problem(site):
                raise ValueError(f"the name {site!r} in sites {problem}")

    def __repr__(self) -> str:
        return f"NotifySettings(name={self.name!r})"

    def wants(self, site: str, severity: Severity) -> bool:
        """What concerns no one site concerns them all."""
        is_own = not (site and self.sites) or site in self.sites
        return is_own and self.min_severity in ("warning", severity)

"""The `[[notify]]` tables."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from monitor.ingest.vocabulary.names import name_problem, normal_name


class NotifySettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # An Apprise URL, or a webhook's. Most hold a secret, so no message repeats it.
    url: str = ""
    url_file: str = ""
    # Stands for the URL in logs, metrics and the state. Empty means the service's name.
    name: str = ""
    # Empty means all.
    sites: tuple[str, ...] = ()
    min_severity: Literal["warning", "critical"] = "warning"
    # For incidents that are open and in nobody's hands. 0 means never.
    remind_every_h: Annotated[float, Meta(ge=0, le=8784)] = 24.0
    # A site's message waits until its incidents have stopped changing for this long.
    group_wait_s: Annotated[float, Meta(ge=0, le=3600)] = 5.0

    def __post_init__(self) -> None:
        if bool(self.url.strip()) == bool(self.url_file):
            raise ValueError("set either url or url_file")
        if "/" in self.name:
            raise ValueError("name is shown in logs, so it must not be a URL, or hold a /")
        if self.name and (problem := name_problem(self.name)):
            raise ValueError(f"name {problem}")
        for site in self.sites:
            if problem := name_problem(site):
                raise ValueError(f"the name {site!r} in sites {problem}")

    def __repr__(self) -> str:
        return f"NotifySettings(name={self.name!r})"

    def wants(self, site: str, severity: str) -> bool:
        """What concerns no one site concerns them all."""
        is_own = not (site and self.sites) or site in map(normal_name, self.sites)
        return is_own and self.min_severity in ("warning", severity)

"""Which turbines a live page shows, as its address asks."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from monitor.engine.views import TurbineStatus

TURBINES_A_PAGE = 24


@dataclass(frozen=True)
class Selection:
    site: str = ""
    turbine: str = ""
    # Part of a site's or a turbine's name.
    find: str = ""
    page: int = 1

    @classmethod
    def parse(cls, query: str) -> "Selection":
        """Read a query string. What makes no sense in it is ignored.

        >>> Selection.parse("site=North+Cape&page=two&colour=red")
        Selection(site='North Cape', turbine='', find='', page=1)
        """
        fields = dict(parse_qsl(query))
        try:
            page = max(1, int(fields.get("page", 1)))
        except ValueError:
            page = 1
        find = fields.get("find", "").strip()
        return cls(fields.get("site", ""), fields.get("turbine", ""), find, page)

    def includes(self, status: TurbineStatus) -> bool:
        find = self.find.casefold()
        return (
            self.site in ("", status.site)
            and self.turbine in ("", status.turbine)
            and (find in status.turbine.casefold() or find in status.site.casefold())
        )

    @property
    def narrowed(self) -> bool:
        return bool(self.site or self.turbine or self.find)

    def link(self, page: int = 1) -> str:
        """A relative address, so that the page also works under a proxy's path."""
        fields = {"site": self.site, "turbine": self.turbine, "find": self.find}
        fields["page"] = str(page) if page > 1 else ""
        return "?" + urlencode({name: value for name, value in fields.items() if value})

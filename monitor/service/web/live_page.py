"""The live fleet page: copies from the engine, handed to the renderer."""

import threading

from monitor.engine.results import Alert
from monitor.engine.views import TurbineDetail, TurbineStatus
from monitor.report.fleet import Key
from monitor.report.page import live_page
from monitor.service.web.metrics import Observed
from monitor.service.web.pacing import Shared, copy_sites, paced

# More lag than this earns a notice on the page.
NOTICEABLE_LAG_S = 60


class FleetPage:
    def __init__(self, observed: Observed) -> None:
        self._observed = observed
        self._fleet = Shared(self._copy_fleet)
        # Several views at once would fill each other's rests, and leave none for ingest.
        self._one_at_a_time = threading.Lock()

    def render(self, query: str) -> str:
        with self._one_at_a_time:
            statuses, incidents = self._fleet.get()
            notices = self._notices()
            return "".join(
                paced(live_page(query, statuses, incidents, self._details, notices=notices))
            )

    def _copy_fleet(self) -> tuple[list[TurbineStatus], list[Alert]]:
        sites = copy_sites(self._observed, lambda site: (site.status(), site.incidents()))
        return (
            [status for statuses, _ in sites for status in statuses],
            [alert for _, incidents in sites for alert in incidents],
        )

    def _details(self, keys: list[Key]) -> dict[Key, TurbineDetail]:
        found = {}
        with self._observed.lock:
            for name, turbine in keys:
                site = self._observed.sites.get(name)
                if site is not None and turbine in site.turbines:
                    found[name, turbine] = site.detail(turbine)
        return found

    def _notices(self) -> list[str]:
        observed = self._observed
        if problem := observed.unhealthy or observed.unready:
            return [f"The monitor is not taking in data: {problem}."]
        if (lag_s := observed.lag_s or 0) > NOTICEABLE_LAG_S:
            return [f"The monitor is {lag_s / 60:.0f} min behind the broker's queue."]
        return []

"""Each turbine's condition, read from the state folder without the engine."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from monitor.engine.views import TurbineStatus, worst_first
from monitor.service.storage.journal import Feed, SavedStatus, Step
from monitor.service.storage.store import Shelf, reading


def read_status(folder: Path) -> list[TurbineStatus]:
    """The fleet, worst first.

    Incidents and sample counts are those of the last commit. The other fields are as the monitor
    last stored them, which it does within seconds.
    """
    newer: Counter[tuple[str, str]] = Counter()
    with reading(folder) as store:
        saved = dict(store.items(Shelf.STATUSES, SavedStatus))
        for record, steps in store.items(Shelf.JOURNAL, list[Step]):
            for step in steps:
                status = saved.get(step.site)
                if status and int(record) >= status.next_record and isinstance(step, Feed):
                    newer.update((step.site, sample.turbine) for sample in step.samples)
                    newer.subtract((step.site, step.samples[at].turbine) for at in step.refused)
    return worst_first(
        replace(turbine, samples=turbine.samples + newer[turbine.site, turbine.turbine])
        for status in saved.values()
        for turbine in status.turbines
    )

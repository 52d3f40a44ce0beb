"""Reads a site of format 2, in which the judge kept one record for each turbine."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from monitor.engine.archive import StoredTable
from monitor.engine.checkpoints import StoredJudge
from monitor.engine.incidents.ledger import Told
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.slots.parking import Parked
from monitor.engine.state import snapshot
from monitor.engine.state.stored import StoredSite
from monitor.storage.migrations.old_site import OldSite, columns_of, put, table_of

_DAY_SLOTS = 144
_RENAMED_SERIES = {
    "steady_deg": "kept_deg",
    "usual_step_deg": "restless_deg",
    "jump_run": "thrown_run",
    "jump_weight": "thrown_weight",
    "jump_deg": "thrown_deg",
}


class _Judge(Struct):
    site: StoredTable
    turbines: StoredTable
    notes: list[tuple[str | None, dict[str, Any]]]


class _Snapshot(Struct):
    site: str
    turbines: list[str]
    detectors: dict[str, str | float]
    stream: dict[str, StoredTable]
    judge: _Judge
    settled: _Judge | None = None
    told: list[Told] = []
    parked: dict[str, list[Parked]] = {}
    labels: dict[str, dict[str, str]] = {}
    silences: int = 0
    is_quiet: bool = False
    past: bytes | None = None


def read(body: memoryview, settings: DetectionSettings) -> OldSite:
    old = msgspec.msgpack.decode(body, type=_Snapshot)
    site = {name: values[0] for name, values in columns_of(old.judge.site.table()).items()}
    tables = _tables(old, int(site["next_slot"]))
    blank = StoredSite(old.site, old.turbines, old.detectors, tables, StoredJudge())

    # A site that is behind has a judge walk its slots, and this one knows nothing yet.
    walker, _ = Site.restore(snapshot.packed(blank), settings, history=old.settled is None)
    walker.catch_up()
    saved = snapshot.unpacked(walker.snapshot())
    saved.told, saved.parked, saved.labels = old.told, old.parked, old.labels
    saved.silences, saved.is_quiet = old.silences, old.is_quiet
    # The past had a prefix of its own.
    past = read(memoryview(old.past)[8:], settings) if old.past else None
    return OldSite(saved, site, columns_of(old.judge.turbines.table()), dict(old.judge.notes), past)


def _tables(old: _Snapshot, next_slot: int) -> dict[str, StoredTable]:
    stream = old.stream
    tables = {
        "Order": stream["sites"],
        "TurbineClock": stream["clocks"],
        "Series": stream["series"],
        "Detectors": stream["series"],
        "Column": stream["cells"],
        "Sums": stream["slots"],
    }
    order: dict[str, Any] = {
        "next_slot": next_slot,
        "day": (next_slot - 1) // _DAY_SLOTS,
        "late_samples": 1,
    }
    site, count = stream["sites"].table(), len(old.turbines)
    order |= {"oldest_slot": site["floor_slot"], "late_slot": site["floor_slot"], "serials": count}
    put(tables, "Order", 1, unchecked_us=site["rush_us"], **order)
    series, slots, extras = (stream[name].table() for name in ("series", "slots", "extras"))
    renamed = {name: series[before] for name, before in _RENAMED_SERIES.items()}
    renamed |= {"serial": np.arange(count), "unlisted_us": series["forgotten_us"]}
    put(tables, "Series", count, **renamed)
    means = {name: slots[name] for name in ("speed_mps", "power_kw")}
    tables["Means"] = table_of(means | (columns_of(extras) if len(extras) else {}), len(slots))
    return tables

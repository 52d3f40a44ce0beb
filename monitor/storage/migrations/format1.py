"""Reads a site of format 1, which stored three kinds of record as bare bytes.

It had no table of slots, so one is made from the samples in its rings.
"""

import struct
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from monitor.engine.archive import StoredTable
from monitor.engine.incidents.holds import Incident
from monitor.engine.incidents.ledger import Told
from monitor.engine.results import Alert, Judgement
from monitor.engine.samples import SampleBlock, blank_rows
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.state import snapshot
from monitor.engine.state.stored import StoredSite
from monitor.engine.tables import Array
from monitor.engine.times import DAY_US, SLOT_US, slot_at
from monitor.storage.migrations.incidents import key_of
from monitor.storage.migrations.old_site import OldSite, columns_of, put


def _record(fields: str) -> np.dtype[Any]:
    """From `name:type` and `name:type:length`."""
    parts = (field.split(":") for field in fields.split())
    return np.dtype([(name, code, tuple(map(int, n))) for name, code, *n in parts], align=True)


_SITE = _record("""
    calm_below_mps:f8 min_offset_deg:f8 max_wait_us:i8 silent_after_periods:i8
    silent_after_us:i8 retire_after_us:i8 published:b1 all_scores:b1 time_us:i8 ahead_run:i8
    ahead_from_us:i8 forced_us:i8 running:b1 held:i8 open_slot:i8 slot_used:b1 closed:i8
    closed_slots:i4:2016 gap_us:i8 gap_told:b1 unusable_us:i8 silent:b1 newest_used_us:i8
    wants_review:b1 scored:i8 accepted:i8 votes_deg:f8:6
""")
_CLOCK = _record("""
    latest_us:i8 period_us:i8 batch_us:i8 awaited_until_us:i8 held:i8 first_held_us:i8
""")
_TURBINE = _record("""
    label:i8 signal:i8 has_power:b1 samples:i8 judged:i8 von_mises_flags:i8 kernel_flags:i8
    ring_start:i8 ring_count:i8 ring_time_us:i8:512 ring_direction_deg:f4:512
    ring_speed_mps:f4:512 ring_residual_deg:f4:512 ring_judgement:i1:512 ring_flagged:u1:512
    last_us:i8 last_direction_deg:f8 last_speed_mps:f8 last_judgement:i8 last_residual_deg:f8
    median_deg:f8 expected_deg:f8 cmad_deg:f8 von_mises_cutoff_deg:f8 kernel_distance_deg:f8
    kernel_cutoff_deg:f8 von_mises:i8:1120 kernel_residual:i8:1530 slot_samples:i8
    slot_operating:i8 slot_speed_sum_mps:f8 slot_vector:f8:4 slot_step_deg:f8 slot_spikes:f8
    slot_moved:b1 slot_speed_changed:b1 resolution_deg:f8 still_at_deg:f8 still_since_us:i8
    still_slots:i8 longest_still_slots:f8 still_reference_deg:f8 contradicted_slots:i8
    frozen_slots:i8 kept_deg:f8 thrown_run:i8 thrown_weight:f8 restless_deg:f8 thrown_deg:f8
    steps:i8:312 step_cmad_deg:f8 usual_step_cmad_deg:f8 spike_shares:f4:84 spike_score:f8
    spike_deg:f8 spikes_since_us:i8 operating_slots:i8 quiet_us:i8 neighbour_count:i8
    neighbours:i8:6 aligned:b1 alone:b1 lonely_slots:i8 level_deg:f8:3 sector_deg:f4:72
    sector_slots:f4:72 experience_slots:i8 level_slots:i8 settled_level_deg:f8 stuck:b1
    erratic:b1 noisy:b1 displaced:b1 drifting:b1 shift_deg:f8 shift_slots:i8 true_from_mps:f8
    true_to_mps:f8 biased:b1 silent:b1 compared_slots:i8 window_0:i8:57 window_1:i8:192
    window_2:i8:132 window_3:i8:312 medians_deg:f8:4 speed_fit:i8:771 speed_contrast_deg:f8
    history_direction_deg:f4:2016 history_shift_deg:f4:2016 history_residual_deg:f4:2016
    history_speed_mps:f4:2016 history_step_deg:u1:2016 trend_count:i8 trend_slot:i4:720
    trend_deg:f4:720 review:i8
""")
_RING_SAMPLES = 512
# Before this, `settled_level_deg` was not yet set.
_SETTLED_SLOTS = 4320


class _Case(Struct):
    open: dict[str, Incident] = {}
    resolved: list[Alert] = []
    fired: int = 0


class _Header(Struct):
    site: str
    detectors: dict[str, str | float]
    turbines: list[str]
    notes: list[dict[str, Any]]
    cases: list[_Case]
    site_case: _Case


def read(body: memoryview, settings: DetectionSettings) -> OldSite:
    (length,) = struct.unpack_from("<I", body)
    header = msgspec.msgpack.decode(body[4 : 4 + length], type=_Header)
    count, at, tables = len(header.turbines), 4 + length, []
    for kind, rows in ((_SITE, 1), (_CLOCK, count), (_TURBINE, count)):
        tables.append(np.frombuffer(body, kind, rows, at))
        at += kind.itemsize * rows
    sites, _, turbines = tables

    saved = _from_rings(header, sites, turbines, settings)
    saved.told = []
    for case in (header.site_case, *header.cases):
        saved.told += [Told(key_of(alert), alert) for alert in case.resolved]
        saved.told += [Told(key_of(one.alert), one.alert, one.alerts) for one in case.open.values()]
    saved.silences, saved.is_quiet = header.site_case.fired, bool(header.site_case.open)
    saved.detectors = header.detectors

    learned = columns_of(turbines)
    has_settled = turbines["level_slots"] >= _SETTLED_SLOTS
    learned["settled_level_deg"] = np.where(has_settled, turbines["settled_level_deg"], np.nan)
    notes: dict[str | None, dict[str, Any]] = {
        name: {"alignment": _alignment_notes(own), "stuck": own}
        for name, own in zip(header.turbines, header.notes, strict=True)
    }
    return OldSite(saved, {name: one[0] for name, one in columns_of(sites).items()}, learned, notes)


def _from_rings(
    header: _Header, sites: Array, turbines: Array, settings: DetectionSettings
) -> StoredSite:
    """A site that has taken the samples in the rings, and has the old counts and detectors."""
    count, time_us = len(turbines), max(int(sites["time_us"][0]), 0)
    cells = (turbines["ring_start"][:, None] + np.arange(_RING_SAMPLES)) % _RING_SAMPLES
    rings = {
        name.removeprefix("ring_"): np.take_along_axis(values, cells, axis=1)
        for name, values in columns_of(turbines).items()
        if name.startswith("ring_") and values.ndim == 2
    }
    rows = blank_rows(cells.shape)
    for name in ("time_us", "speed_mps", "direction_deg"):
        rows[name] = rings[name]
    rows["turbine"], rows["signal"] = np.arange(count)[:, None], turbines["signal"][:, None]
    rows["power_kw"][rings["judgement"] == Judgement.STOPPED] = 0.0
    # What a wrong clock had sent far ahead stays counted, and is dropped.
    is_kept = np.arange(_RING_SAMPLES) < turbines["ring_count"][:, None]
    rows = rows[is_kept & (rows["time_us"] <= time_us + DAY_US)]
    rows = rows[rows["time_us"].argsort(kind="stable")]

    site = Site(header.site, settings)
    # An unusable sample each gives the turbines their old order, and is not counted.
    firsts = blank_rows(count)
    firsts["turbine"], firsts["signal"] = np.arange(count), turbines["signal"]
    firsts["time_us"] = rows["time_us"].min(initial=time_us)
    site.feed_block(SampleBlock(header.site, header.turbines, np.r_[firsts, rows]), 0)
    site.catch_up()
    saved = snapshot.unpacked(site.snapshot())

    saved.tables["Detectors"] = StoredTable.of(turbines)
    is_full = turbines["ring_count"] == _RING_SAMPLES
    order, series = (saved.tables[name].table() for name in ("Order", "Series"))
    forgotten_us = np.where(is_full, rings["time_us"][:, 0] - 1, series["forgotten_us"])
    put(saved.tables, "Series", count, samples=turbines["samples"], forgotten_us=forgotten_us)
    # A repeat of a sample that had left its ring could not be told from a new one.
    floor = min(slot_at(forgotten_us.max(initial=0)) + 1, order["next_slot"][0])
    first_us = np.minimum(order["first_us"], time_us - sites["closed"] * SLOT_US)
    put(
        saved.tables,
        "Order",
        1,
        oldest_slot=np.maximum(order["oldest_slot"], floor),
        first_us=first_us,
    )
    return saved


def _alignment_notes(old: dict[str, Any]) -> dict[str, Any]:
    if not (offsets := old.get("displacements")):
        return old
    return old | {
        "episodes": 1,
        "onset_us": offsets[0]["onset_us"],
        "stage_us": offsets[-1]["onset_us"] if len(offsets) > 1 else None,
        "peak_deg": max(one["peak_deg"] for one in offsets),
        "rate_deg_per_day": offsets[-1].get("rate_deg_per_day", 0.0),
    }

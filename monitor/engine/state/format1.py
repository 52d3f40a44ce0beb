"""Opens a site of format 1, which stored three kinds of record as bare bytes.

Most of their fields live on under the same names. The rest are converted here.
"""

import itertools
import struct
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from monitor.engine.checks import alignment, stuck
from monitor.engine.checks.registry import KINDS
from monitor.engine.judge import judge as judges
from monitor.engine.judge.incidents import Draft, Incident, digest
from monitor.engine.judge.judge import Judge, Surroundings
from monitor.engine.ledger import Ledger, Told
from monitor.engine.neighbours.baseline import WARM_UP_SLOTS
from monitor.engine.results import Alert, Judgement
from monitor.engine.samples import Table, blank_rows
from monitor.engine.stream import admission, records, slots
from monitor.engine.stream.stream import Stream
from monitor.engine.timeline import Timeline
from monitor.engine.times import SLOT_US, slot_at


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
_HISTORY_SLOTS = 2016
# Before this, `settled_level_deg` was not yet set.
_SETTLED_SLOTS = 4320
# Format 1 kept a finding's key with its incident, but not in the alerts that it told.
_KEYS = {"erratic": "noise", "spikes": "noise", "drift": "offset"}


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


def decode(body: memoryview, surroundings: Surroundings) -> tuple[Timeline, dict[str, str | float]]:
    (length,) = struct.unpack_from("<I", body)
    header = msgspec.msgpack.decode(body[4 : 4 + length], type=_Header)
    count, at, tables = len(header.turbines), 4 + length, []
    for kind, rows in ((_SITE, 1), (_CLOCK, count), (_TURBINE, count)):
        tables.append(np.frombuffer(body, kind, rows, at))
        at += kind.itemsize * rows
    sites, clocks, turbines = tables

    surroundings.site = header.site
    stream = _stream(sites, clocks, turbines, surroundings)
    for case in header.cases:
        if "offset-0" in case.open:
            case.open["offset"] = case.open.pop("offset-0")
    judge = _judge(header, sites, turbines, surroundings)
    judge.site["next_slot"] = stream.site["floor_slot"]
    owners = zip((None, *header.turbines), (header.site_case, *header.cases), strict=True)
    told = []
    for owner, case in owners:
        told += [Told(_key_of(alert), alert) for alert in case.resolved]
        for key, one in case.open.items():
            # An offset on top of another had its own incident. The first now tells of the whole.
            is_on_top = key.startswith("offset-")
            draft = one.alert.incident if owner and not is_on_top else ""
            told.append(Told(key, one.alert, one.alerts, draft))
            if is_on_top:
                judge.incidents.resolve(owner, key, "explained", int(judge.site["now_us"]))
    timeline = Timeline(stream, judge, None, Ledger(KINDS, told))
    timeline.silences, timeline.is_quiet = header.site_case.fired, bool(header.site_case.open)
    return timeline, header.detectors


def _stream(sites: Table, clocks: Table, turbines: Table, surroundings: Surroundings) -> Stream:
    old, stream = sites[0], Stream.empty()
    stream.sites = records.SITE.restore(sites)
    stream.site = site = stream.sites[0]
    stream.clocks, stream.series = records.CLOCK.restore(clocks), records.TURBINE.restore(turbines)
    stream.slots = np.zeros((len(turbines), 0), records.SLOT.dtype)
    stream.configure(surroundings.settings, False, surroundings.is_history)
    stream.recount()
    site["accepted"] = site["scored"] = 0
    site["admitted"] = max(turbines["samples"].sum(), 3)
    stream.clocks["latest_us"] = np.minimum(clocks["latest_us"], old["time_us"])
    stream.clocks["arrived_us"] = stream.clocks["excused_us"] = stream.clocks["latest_us"]
    stream.series["arrived_deg"] = turbines["last_direction_deg"]

    # The open slot's sums, and those of the samples that wait, are made again from the rings.
    waiting_us = clocks["first_held_us"][clocks["held"] > 0]
    site["first_us"] = first_us = waiting_us.min(initial=max(old["time_us"], 0))
    site["floor_slot"] = old["open_slot"] if old["running"] else slot_at(first_us)
    site["first_us"] -= old["closed"] * SLOT_US
    for index in range(len(turbines)):
        _refill_slots(stream, index)
    return stream


def _refill_slots(stream: Stream, index: int) -> None:
    site, series, clock = stream.site, stream.series[index], stream.clocks[index]
    cells = (series["ring_start"] + np.arange(series["ring_count"])) % records.RING_SAMPLES
    if series["ring_count"] == records.RING_SAMPLES:
        series["forgotten_us"] = series["ring_time_us"][cells[0]] - 1
    # What a wrong clock had sent far ahead stays counted, and is dropped.
    near = series["ring_time_us"][cells] < (site["floor_slot"] + len(stream.cells) - 1) * SLOT_US
    dropped = min(int((~near).sum()), int(clock["held"]))
    series["ring_count"] = near.sum()
    clock["held"] -= dropped
    site["held"] -= dropped
    row = blank_rows(1)[0]
    row["signal"] = series["signal"]
    for rank, at in enumerate(cells[near].tolist()):
        number = slot_at(series["ring_time_us"][at])
        if number < site["floor_slot"]:
            continue
        for name in ("time_us", "speed_mps", "direction_deg"):
            row[name] = series[f"ring_{name}"][at]
        row["power_kw"] = 0.0 if series["ring_judgement"][at] == Judgement.STOPPED else np.nan
        column = slots.open_cell(stream.cells, stream.slots, number)
        cell = stream.cells[column]
        cell["newest_us"] = max(cell["newest_us"], row["time_us"])
        jump_deg = admission.add_sample(site, series, stream.slots[index, column], row, 0)
        if rank >= series["ring_count"] - clock["held"]:
            series["ring_residual_deg"][at] = jump_deg


def _judge(header: _Header, sites: Table, turbines: Table, surroundings: Surroundings) -> Judge:
    judge = Judge(
        surroundings,
        judges.SITE.restore(sites),
        judges.TURBINE.restore(turbines, judges.new_turbine()),
    )
    old, site, new = sites[0], judge.site, judge.turbines
    judge.names = header.turbines
    site["now_us"], site["wants_review"] = old["newest_used_us"], False
    site["silent"], site["unusable_us"] = False, 0
    # The history is a ring, whose length may have changed.
    length = len(site["closed_slots"])
    kept = np.arange(max(0, old["closed"] - min(length, _HISTORY_SLOTS)), old["closed"])
    site["closed_slots"][kept % length] = old["closed_slots"][kept % _HISTORY_SLOTS]
    site["slot"] = old["closed_slots"][(old["closed"] - 1) % _HISTORY_SLOTS]
    for name in set(turbines.dtype.names or ()) & set(new.dtype.names or ()):
        if name.startswith("history_") and new[name].shape[1] == length:
            new[name][:, kept % length] = turbines[name][:, kept % _HISTORY_SLOTS]

    new["joined"], new["review"] = turbines["last_us"] > 0, 0
    new["learned_signal"] = [notes["signal"] for notes in header.notes]
    new["neighbour_reviews"] = [notes.get("neighbour_reviews", 0) for notes in header.notes]
    new["sent_us"] = new["heard_us"] = new["quiet_since_us"] = turbines["last_us"]
    new["quiet_us"] = np.maximum(turbines["quiet_us"], 0)
    new["previous_deg"], new["previous_slot"] = turbines["last_direction_deg"], site["slot"]
    new["warm"] = turbines["experience_slots"] >= WARM_UP_SLOTS
    new["settled_level_deg"][turbines["level_slots"] < _SETTLED_SLOTS] = np.nan
    new["dwell_slots"][:, 0] = turbines["level_slots"]
    new["spoiled"], new["learning"] = turbines["stuck"], ~turbines["stuck"]
    for name, notes, case in zip(header.turbines, header.notes, header.cases, strict=True):
        judge.notes[name] = {
            alignment.Notes: _alignment_notes(notes),
            stuck.Notes: msgspec.convert(notes, stuck.Notes),
        }
        if case.open:
            judge.incidents.open[name] = dict(case.open)
    return judge


def _alignment_notes(old: dict[str, Any]) -> alignment.Notes:
    notes = msgspec.convert(old, alignment.Notes)
    notes.drift_from_us = old.get("normal_since_us", 0)
    if offsets := old.get("displacements"):
        notes.episodes, notes.onset_us = 1, offsets[0]["onset_us"]
        notes.stage_us = offsets[-1]["onset_us"] if len(offsets) > 1 else None
        notes.peak_deg = max(one["peak_deg"] for one in offsets)
        notes.rate_deg_per_day = offsets[-1].get("rate_deg_per_day", 0.0)
    return notes


def adopt(timeline: Timeline, told: list[Alert]) -> list[Alert]:
    """Bring the ledger in line with the open incidents that format 1 had told when it stopped.

    Its journal has just been run in silence, and today's checks may have come to other incidents.
    Returns the alerts that tell the difference.
    """
    ledger, alerts = timeline.ledger, []
    for name in timeline.judge.names:
        for one in ledger.open(name):
            ledger.of(name).remove(one)
        found = dict(timeline.judge.incidents.of(name))
        for alert in (alert for alert in told if alert.turbine == name):
            count = next(n for n in itertools.count() if digest(alert.incident, n) == alert.id)
            same = [key for key, one in found.items() if one.alert.incident == alert.incident]
            alike = [key for key, one in found.items() if _key_of(one.alert) == _key_of(alert)]
            key = next(iter(same + alike), None)
            draft = found.pop(key).alert.incident if key else ""
            ledger.adopt(Told(key or _key_of(alert), alert, count + 1, draft))
        for key, incident in found.items():
            alerts += ledger.tell(Draft(key, incident.alert))
    return alerts


def _key_of(alert: Alert) -> str:
    return _KEYS.get(alert.kind, alert.kind)

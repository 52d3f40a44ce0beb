"""Carries over what an older judge had learned.

What a sensor shows by itself has been found again from the stored slots. This adds what takes
longer than those to learn: the levels, terrain, north and the cups. It writes plain arrays under
stored names, and whatever it leaves out starts from its default.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from monitor.engine.checkpoints import kinds_of
from monitor.engine.features import stage as features
from monitor.engine.tables import Array, Record
from monitor.engine.times import DAY_SLOTS, HOUR_SLOTS, slot_at
from monitor.storage.migrations.old_site import OldSite, columns_of, put

# Of the model, these owe nothing to its frame, so what the stored slots have shown can stay.
_FRAMELESS = {"Progress", "Slot", "DirectionScales", "TwinScales", "CurveScales", "PeerScales"}
_SECTORS, _GAP_DAYS, _WARM_UP_SLOTS = 24, 90, 216
_CAUSES = {"encoder": 1, "vane": 2}
_FOLLOWS = {"cable_twist": 1, "yaw_travel": 2}

_Put = Callable[..., None]


def carry_over(old: OldSite) -> None:
    judge, count = old.saved.judge, len(old.saved.turbines)
    package = features.__name__.rpartition(".")[0]
    own = (one for one in kinds_of(Record) if one.__module__.startswith(package))
    kept, walked = _FRAMELESS | {one.__name__ for one in own}, judge.turbine_tables
    judge.turbine_tables = {name: one for name, one in walked.items() if name in kept}
    judge.site_tables = {name: one for name, one in judge.site_tables.items() if name in kept}
    judge.notes = []
    put(judge.site_tables, "Progress", 1, slots=old.site["closed"])
    if not count:
        return

    def write(name: str, /, **columns: Any) -> None:
        put(judge.turbine_tables, name, count, **columns)

    _sensors(old, write)
    _direction(old, write)
    _trend(old, write)
    if "north_counts" in old.turbines:
        _north(old, write)
        density = columns_of(walked["CupWitness"].table()) if "CupWitness" in walked else {}
        _cups(old, write, density.get("density", np.ones(count)))


def _noted(old: OldSite, check: str, name: str, default: Any = 0) -> Array:
    own = (old.notes.get(turbine, {}).get(check, {}) for turbine in old.saved.turbines)
    return np.array([one.get(name) or default for one in own])


def _slots(times_us: Any) -> Any:
    return slot_at(np.maximum(times_us, 0))


def _is_open(old: OldSite, key: str) -> Array:
    told = {one.alert.turbine for one in old.saved.told if one.is_open and one.key == key}
    return np.array([name in told for name in old.saved.turbines])


def _sensors(old: OldSite, write: _Put) -> None:
    turbines = old.turbines
    write("Quiet", quiet_us=np.maximum(turbines["quiet_us"], 0))
    write("NoiseWindow", usual_cmad_deg=np.nan_to_num(turbines["usual_step_cmad_deg"]))
    write("Slot", joined=turbines.get("joined", True), signal=turbines["signal"])
    if "paused_until_us" not in turbines:
        return
    write("Paused", until_us=turbines["paused_until_us"])
    write("Quiet", unusable_us=turbines["unusable_us"], since_us=turbines["quiet_since_us"])
    write(
        "UsualWind", **{name: turbines[name] for name in ("top_kw", "speed_share", "share_slots")}
    )
    # A fault that is older than the stored slots may have passed for usual in them.
    amend, proved = partial(_amend, old), turbines["averages"]
    amend("Blind", _is_open(old, "unwatched"), since=turbines["blind_since"], weight=1.0)
    since = turbines["averaging_since"]
    amend("Passages", proved, proved=True, wrong_since=since, missed=8.0, wrong=8.0)
    since, shifts = _slots(turbines["clock_since_us"]), turbines["clock_shift"]
    amend("Lags", _is_open(old, "clock"), since=since, spoiled_since=since, shift_slots=shifts)


def _amend(old: OldSite, name: str, chosen: Array, /, **columns: Any) -> None:
    """Set these columns for the chosen turbines alone."""
    tables = old.saved.judge.turbine_tables
    found = columns_of(tables[name].table()) if name in tables else {}
    merged = {field: np.where(chosen, one, found.get(field, 0)) for field, one in columns.items()}
    put(tables, name, len(chosen), **merged)


def _direction(old: OldSite, write: _Put) -> None:
    turbines, noted = old.turbines, partial(_noted, old, "alignment")
    # The first of the baseline's three ages was in use. Its mean over the winds is the normal.
    sectors_deg, slots = (
        turbines["sector_deg"][:, :_SECTORS],
        turbines["sector_slots"][:, :_SECTORS],
    )
    means_deg = (sectors_deg * slots).sum(axis=1) / np.fmax(slots.sum(axis=1), 1.0)
    placed = turbines["aligned"] & (turbines["experience_slots"] > 0)
    normals_deg = np.where(placed, turbines["level_deg"][:, 0] + means_deg, np.nan)
    is_off = turbines["displaced"] & placed
    offsets_deg = turbines["shift_deg"] * is_off
    levels_deg, compared = normals_deg + offsets_deg, turbines["experience_slots"] * placed

    last = int(old.saved.tables["Order"].table()["next_slot"][0]) - 1
    onsets = _slots(noted("onset_us"))
    since = np.where(is_off, np.maximum(_slots(noted("stage_us")), onsets), last - compared)
    level_slots = np.where(is_off, turbines["shift_slots"], turbines["level_slots"])
    rates = noted("rate_deg_per_day", 0.0) * is_off
    # A level is known to a degree after a day, and no better than its terrain after that.
    sigmas_deg = np.sqrt(0.25 + DAY_SLOTS / (level_slots + HOUR_SLOTS))
    level = {"level_deg": levels_deg, "sigma_deg": sigmas_deg, "since": since}
    level |= {"level_slots": level_slots, "rate_deg_per_day": rates, "left_deg": normals_deg}
    write("InheritedLevel", slot=last, **level)
    write("Compass", placed=placed, compared_slots=compared, lonely_slots=turbines["lonely_slots"])
    write(
        "Pointing",
        **level,
        offset_deg=offsets_deg,
        compared_slots=compared,
        alone=turbines["alone"],
        warm_up=np.minimum(compared / _WARM_UP_SLOTS, 1.0),
    )
    put(old.saved.tables, "Detectors", len(placed), since=since * placed, alone=turbines["alone"])
    write(
        "Terrain",
        sector_deg=sectors_deg - means_deg[:, None] * (slots > 0),
        sector_hours=slots / HOUR_SLOTS,
        added=compared // HOUR_SLOTS,
        learned=compared // HOUR_SLOTS,
    )
    dwelt = turbines["dwell_slots"][:, 0] if "dwell_slots" in turbines else 0
    episodes = np.maximum(noted("episodes"), is_off)
    write(
        "Standing",
        normal_deg=normals_deg,
        anchor_deg=turbines["settled_level_deg"],
        normal_slots=np.maximum(turbines["level_slots"], dwelt).astype(int),
        clean_slots=np.maximum(turbines.get("compared_slots", 0) - noted("ended_slots"), 0),
        since=since,
        displaced=is_off,
        is_off=is_off,
        onset=onsets,
        peak_deg=np.maximum(noted("peak_deg", 0.0), np.abs(offsets_deg)),
        ended=_slots(noted("ended_us")),
        episodes=episodes,
        all_episodes=episodes,
    )

    causes = np.array([_CAUSES.get(one, 0) for one in _noted(old, "offset_cause", "cause", "")])
    causes, turned = causes * is_off, is_off & (causes == _CAUSES["vane"])
    moved = {"moved_deg": offsets_deg * turned}
    settled = {"since": since * is_off, "level_deg": np.where(is_off, levels_deg, np.nan)}
    write("Steps", cause=causes, at_normal=~is_off, **settled, **moved)
    write("ReviewedVane", step_cause=causes, **moved)


def _trend(old: OldSite, write: _Put) -> None:
    turbines, standing = old.turbines, old.saved.judge.turbine_tables["Standing"].table()
    write(
        "Trend",
        slots=turbines["trend_slot"],
        levels_deg=turbines["trend_deg"] + np.nan_to_num(standing["normal_deg"])[:, None],
        hours=turbines["trend_count"],
        follows=[_FOLLOWS.get(one, 0) for one in _noted(old, "alignment", "follows", "")],
    )
    if "twist_slots" in turbines:
        twist = {"twist_slots": "twist_slots", "twist_off_slots": "twist_wrong_slots"}
        twist["travels_deg"] = "trend_travel_deg"
        write("Trend", **{name: turbines[before] for name, before in twist.items()})


def _north(old: OldSite, write: _Put) -> None:
    turbines, site, judge = old.turbines, old.site, old.saved.judge
    found, day = old.notes.get(None, {}).get("north.site", {}), int(site["north_day"])
    framed = (turbines["compared_slots"] >= DAY_SLOTS // 2) & ~turbines["foreign"]
    framed &= turbines["north_lone_slots"] < 7 * DAY_SLOTS
    write(
        "NorthSums",
        is_marked=turbines["north_is_true"],
        signal=turbines["signal"],
        has_power=turbines["north_counts"].any(axis=(1, 2)),
        has_neighbours=turbines["neighbour_count"] >= 2,
        is_framed=framed,
        lone_slots=turbines["north_lone_slots"],
        log_ratios=turbines["north_ratios"],
        counts=turbines["north_counts"],
        gap=turbines["north_own_today"],
    )
    put(judge.site_tables, "FrameSums", 1, is_held=framed.any(), gap=[site["north_frame_today"]])
    periods = {"starts": [site["north_period_slots"]], "curves": [site["north_curves"]]}
    put(judge.site_tables, "WakePeriods", 1, **periods)

    def gaps(ring_deg: Array) -> dict[str, Any]:
        gaps_deg = ring_deg[np.arange(day - _GAP_DAYS + 1, day) % _GAP_DAYS].astype("<f4")
        return {} if np.isnan(gaps_deg).all() else {"stop_day": day, "packed": gaps_deg.tobytes()}

    same = ("by_wakes", "by_reference", "last_fit", "is_mixed", "marked")
    answers = {name: found[name] for name in same if name in found} | {
        "layout_digest": int(site["north_layout_digest"]),
        "day": day,
        "due_day": int(site["north_due_slot"]) // DAY_SLOTS,
        "since": int(_slots(found.get("since_us", 0))),
        "turned": int(_slots(found.get("turned_us", 0))),
        "is_confirmed": bool(np.isfinite(found.get("by_wakes", {}).get("error_deg", np.nan))),
    }
    notes: dict[str | None, dict[str, Any]] = {
        None: {"NorthAnswers": answers, "DailyGaps": gaps(site["north_frame_gaps_deg"])}
    }
    for name, ring_deg in zip(old.saved.turbines, turbines["north_own_gaps_deg"], strict=True):
        error, since_us = found.get("lone", {}).get(name, ({}, 0))
        lone = {"error": error, "since": int(_slots(since_us))}
        notes[name] = {"DailyGaps": gaps(ring_deg), "LoneAnswer": lone}
    judge.notes = [
        (owner, {name: Raw(msgspec.msgpack.encode(one)) for name, one in own.items()})
        for owner, own in notes.items()
    ]


def _cups(old: OldSite, write: _Put, density: Array) -> None:
    turbines = old.turbines
    # They were logarithms, by peers, power and spare. They are now percent, in the other order.
    usual, slots = (
        100.0 * turbines["usual_ratios"][:, ::-1],
        turbines["usual_slots"][:, ::-1].copy(),
    )
    usual[:, 1] += 100 / 3 * np.log(density)[:, None]
    # A sector began at its angle, and is now centred on it.
    sums, counts = (one[:, ::2, :_SECTORS] for one in (usual * slots, slots))
    sums, counts = (one + np.roll(one, 1, axis=2) for one in (sums, counts))
    usual[:, ::2, :_SECTORS], slots[:, ::2, :_SECTORS] = sums / np.fmax(counts, 1e-9), counts / 2
    totals = slots.sum(axis=2)
    standing = (usual * slots).sum(axis=2) / np.where(totals > 0, totals, np.nan)

    is_wrong = (turbines["wrong_cup"][:, None] == (0, 1)) & (turbines["cup_error"] != 0)[:, None]
    errors = 100.0 * turbines["cup_error"][:, None] * is_wrong
    since = _slots(turbines["error_since_us"])[:, None] * is_wrong
    factors = np.where(totals.any(axis=1)[:, None], np.exp(errors / 100), np.nan)
    main, twin = errors[:, 0], (errors[:, 0] - errors[:, 1]) * (totals[:, 0] > 0)
    write("CupUsual", gaps=usual, slots=slots, standing=standing, readings=turbines["blocks"])
    write("CupWitness", density=density, error=main, twin_error=twin)
    write("Cup", factors=factors, measured=factors, since=since, piece_start=since[:, 0])
    write("CupChange", error=main)
    write("TwinChange", error=main * (totals[:, 0] > 0), spare_error=errors[:, 1])

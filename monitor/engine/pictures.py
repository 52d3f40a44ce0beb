"""Makes the views of a site from its state."""

import numpy as np

from monitor.circular.core import cutoffs, kernel_fit
from monitor.engine import views
from monitor.engine.history import Integers, Subject, signed
from monitor.engine.incidents import Case
from monitor.engine.results import KINDS, Judgement, Kind
from monitor.engine.samples import Signal, Table
from monitor.engine.state import SiteState, neighbours_of
from monitor.engine.stream import screen
from monitor.engine.stream.baseline import WARM_UP_SLOTS
from monitor.engine.stream.layout import RING_SAMPLES, SLOT_US
from monitor.engine.stream.reference import MIN_NEIGHBOURS
from monitor.engine.times import SECOND_US, rfc3339

_CRITICAL, _WARNING, _SUSPECT, _NOT_JUDGED, _WARMING_UP, _OK = range(len(views.WORST_FIRST))
_NEED_NEIGHBOURS: set[Kind] = {"offset", "drift", "speed_bias"}
_NEED_A_VANE: set[Kind] = {"erratic", "spikes", "speed_bias"}
_WHY_NOT_JUDGED = {
    Judgement.CALM: "calm wind",
    Judgement.STOPPED: "turbine stopped",
    Judgement.NO_REFERENCE: "too few neighbours running",
    Judgement.OUT_OF_STEP: "its times are out of step with the site's",
}
_CURVE_SPEEDS_MPS = np.arange(0.0, 25.25, 0.5)
_PRESENT_VALUES = {
    "direction_deg": "last_direction_deg",
    "speed_mps": "last_speed_mps",
    "residual_deg": "last_residual_deg",
    "median_deg": "median_deg",
    "expected_direction_deg": "expected_deg",
    "cmad_deg": "cmad_deg",
    "von_mises_cutoff_deg": "von_mises_cutoff_deg",
    "kernel_residual_deg": "kernel_distance_deg",
    "kernel_cutoff_deg": "kernel_cutoff_deg",
}


def _is_stale(state: SiteState) -> Table:
    stale: Table = state.turbines["silent"] | state.site["silent"]
    return stale


def _conditions(state: SiteState, cases: list[Case]) -> Integers:
    turbines = state.turbines
    judgements = turbines["last_judgement"]
    learning = ~turbines["alone"] & (turbines["experience_slots"] < WARM_UP_SLOTS)
    learning |= (judgements == Judgement.WARMING_UP) | (turbines["last_us"] == 0)
    unjudged = ~np.isin(judgements, (Judgement.JUDGED, Judgement.WARMING_UP)) | _is_stale(state)
    limits_deg = np.maximum(screen.OFFSET_LIMITS_DEG, state.site["min_offset_deg"])
    suspect = (np.abs(turbines["medians_deg"]) > limits_deg).any(axis=1) & ~learning
    conditions = np.select([unjudged, suspect, learning], [_NOT_JUDGED, _SUSPECT, _WARMING_UP], _OK)
    for index, case in enumerate(cases):
        if case.open:
            critical = any(alert.severity == "critical" for alert in case.alerts())
            conditions[index] = _CRITICAL if critical else _WARNING
    return conditions


def _offsets_deg(state: SiteState) -> Table:
    """An open offset's size, else the longest window's median that is known."""
    turbines = state.turbines
    offsets_deg = np.full(len(turbines), np.nan)
    for medians_deg in turbines["medians_deg"].T[1:]:
        offsets_deg = np.where(np.isnan(medians_deg), offsets_deg, medians_deg)
    offsets_deg[turbines["alone"] | turbines["stuck"]] = np.nan
    return np.where(turbines["displaced"], turbines["shift_deg"], offsets_deg)


def _last_sample_us(state: SiteState) -> Integers:
    """The newest accepted sample, but for any that a wrong clock has sent ahead."""
    turbines = state.turbines
    cells = (turbines["ring_start"] + turbines["ring_count"] - 1) % RING_SAMPLES
    newest_us: Integers = turbines["ring_time_us"][np.arange(len(turbines)), cells]
    last_us: Integers = np.minimum(newest_us, state.clocks["latest_us"])
    return last_us


def readings(state: SiteState, cases: list[Case]) -> Table:
    turbines = state.turbines
    table = np.empty(len(turbines), views.READING)
    for name in ("samples", "judged", "von_mises_flags", "kernel_flags"):
        table[name] = turbines[name]
    for name, field in _PRESENT_VALUES.items():
        table[name] = turbines[field]
    # The newest sample may still wait for its neighbours, but what it reads is known.
    waiting = np.flatnonzero(state.clocks["held"])
    cells = (turbines["ring_start"] + turbines["ring_count"] - 1)[waiting] % RING_SAMPLES
    in_step = state.clocks["latest_us"][waiting] == turbines["ring_time_us"][waiting, cells]
    for name in ("direction_deg", "speed_mps"):
        table[name][waiting[in_step]] = turbines[f"ring_{name}"][waiting, cells][in_step]
        table[name] = table[name].round(4)
    table["direction_deg"] %= 360.0
    stale = _is_stale(state)
    for name in _PRESENT_VALUES:
        table[name][stale] = np.nan
    table["kappa"] = [cutoffs.kappa_from_cmad(cmad_deg) for cmad_deg in table["cmad_deg"].tolist()]
    table["condition"] = _conditions(state, cases)
    table["offset_deg"] = _offsets_deg(state)
    table["last_sample_s"] = _last_sample_us(state) / SECOND_US
    periods_us = state.clocks["period_us"]
    table["period_s"] = np.where(periods_us > 0, periods_us / SECOND_US, np.nan)
    return table


def statuses(site: str, state: SiteState, cases: list[Case]) -> list[views.TurbineStatus]:
    comparable = int((state.turbines["signal"] != Signal.VANE).sum())
    conditions, offsets_deg = _conditions(state, cases), _offsets_deg(state)
    last_us = _last_sample_us(state)
    result = []
    for index, (name, case) in enumerate(zip(state.names, cases, strict=True)):
        turbine = state.turbines[index]
        signal = Signal(turbine["signal"])
        alone = signal is Signal.VANE or comparable <= MIN_NEIGHBOURS or turbine["alone"]
        blind = (_NEED_NEIGHBOURS if alone else set()) | (
            _NEED_A_VANE if signal is Signal.NACELLE else set()
        )
        offset_deg = float(offsets_deg[index])
        result.append(
            views.TurbineStatus(
                site=site,
                turbine=name,
                condition=views.WORST_FIRST[conditions[index]],
                note=_note(state, index, case, int(conditions[index]), alone),
                signal=signal.name.lower(),
                samples=int(turbine["samples"]),
                judged=int(turbine["judged"]),
                last_sample=rfc3339(int(last_us[index])),
                offset_deg=None if np.isnan(offset_deg) else round(offset_deg, 1),
                neighbours=sorted(state.names[other] for other in neighbours_of(turbine)),
                cannot_judge=[kind for kind in KINDS if kind in blind],
                incidents=case.alerts(),
            )
        )
    return result


def _note(state: SiteState, index: int, case: Case, condition: int, alone: bool) -> str:
    turbine = state.turbines[index]
    if case.open:
        return ", ".join(dict.fromkeys(alert.kind for alert in case.alerts()))
    if condition == _NOT_JUDGED:
        silent = state.site["silent"]
        return "site silent" if silent else _WHY_NOT_JUDGED[Judgement(turbine["last_judgement"])]
    if condition == _SUSPECT:
        return "differs from its neighbours; not yet proven at fault"
    if condition == _WARMING_UP:
        return "learning what is normal"
    if turbine["signal"] == Signal.VANE:
        return "a vane angle cannot show offsets"
    return "offsets need two neighbours" if alone else ""


def detail(subject: Subject, case: Case) -> views.TurbineDetail:
    record = subject.record
    cells = (record["ring_start"] + np.arange(record["ring_count"])) % RING_SAMPLES
    cells = cells[
        record["ring_time_us"][cells] <= subject.state.clocks[subject.index]["latest_us"] + SLOT_US
    ]
    recent = np.empty(len(cells), views.RECENT)
    for name in views.RECENT.names or ():
        recent[name] = record[f"ring_{name}"][cells]

    trend = np.empty(len(subject.trend[0]), views.TREND)
    trend["time_us"], trend["residual_deg"] = subject.trend
    curve = np.empty(len(_CURVE_SPEEDS_MPS), views.CURVE)
    curve["speed_mps"] = _CURVE_SPEEDS_MPS
    fitted_deg = [kernel_fit.predict(record["speed_fit"], speed) for speed in _CURVE_SPEEDS_MPS]
    curve["residual_deg"] = signed(np.array(fitted_deg) + record["shift_deg"])
    return views.TurbineDetail(recent, trend, curve, [*case.resolved, *case.alerts()])

"""How a site stands now: each turbine's condition, its numbers and its charts."""

import math

import numpy as np

from monitor.circular.core import cutoffs
from monitor.engine import views
from monitor.engine.checks import silent
from monitor.engine.checks.registry import KINDS
from monitor.engine.features.neighbours import LEAST_NEIGHBOURS, Neighbours
from monitor.engine.features.rests import CUP
from monitor.engine.features.trust import Trust
from monitor.engine.features.wind import Wind
from monitor.engine.model import speed_curve, trend, vane_views
from monitor.engine.model.cup import Cup
from monitor.engine.model.north import knowledge
from monitor.engine.model.north.estimate import Estimate
from monitor.engine.model.north.shown import rounded
from monitor.engine.model.pointing import Pointing
from monitor.engine.model.vane import Reason, Vane
from monitor.engine.places import Place
from monitor.engine.results import Judgement
from monitor.engine.samples import Signal, Table
from monitor.engine.slots.state import RING_SAMPLES, Series
from monitor.engine.surroundings import Surroundings
from monitor.engine.tables import Array, Rows
from monitor.engine.timeline import Timeline
from monitor.engine.times import SECOND_US, SLOT_US, rfc3339

_CRITICAL, _WARNING, _SUSPECT, _NOT_JUDGED, _WARMING_UP, _OK = range(len(views.WORST_FIRST))
_WHY_NOT_JUDGED = {
    Judgement.CALM: "calm wind",
    Judgement.STOPPED: "turbine stopped",
    Judgement.NO_REFERENCE: "too few neighbours running",
}
_WHY_VANE_UNKNOWN = {
    Reason.KNOWN: "",
    Reason.LEARNING: "it takes some weeks of wind below rated power",
    Reason.NO_POWER: "the turbine sends no power",
    Reason.NO_NEIGHBOURS: "no neighbour makes power at the same time",
    Reason.NO_ANGLE: "it takes two of the direction, the nacelle position and the vane angle",
    Reason.CURTAILED: "it is nearly always curtailed",
    Reason.NO_WANDER: "the vane angle wanders too little",
    Reason.NO_GAIN: "the neighbours do not confirm the vane angle's swings",
    Reason.UNDECIDED: "its direction has stepped, and the power has yet to show the cause",
}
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


def _site_is_silent(timeline: Timeline) -> bool:
    return any(told.key == silent.KEY for told in timeline.ledger.open(None))


def _is_stale(timeline: Timeline) -> Table:
    stale = np.full(len(timeline.names), _site_is_silent(timeline))
    for told in timeline.ledger.everything():
        if told.is_open and told.key == silent.KEY and told.alert.turbine is not None:
            stale[timeline.index_of[told.alert.turbine]] = True
    return stale


def _warm_up(timeline: Timeline) -> Array:
    pointing = timeline.judge.memory.turbines(Pointing)
    return np.where(pointing["alone"], 1.0, pointing["warm_up"])


def _offsets_deg(timeline: Timeline) -> Array:
    memory = timeline.judge.memory
    pointing, trust = memory.turbines(Pointing), memory.turbines(Trust)
    is_blind = pointing["alone"] | (trust["direction_spoiled_since"] > 0)
    is_unknown = np.isnan(pointing["level_deg"]) | (is_blind & (pointing["offset_deg"] == 0))
    return np.where(is_unknown, np.nan, pointing["offset_deg"])


def _north_errors(timeline: Timeline) -> list[Estimate]:
    judge = timeline.judge
    return knowledge.errors(judge.memory, judge.surroundings, judge.memory.turbines(Pointing))


def _vanes_and_cups(timeline: Timeline) -> dict[str, Array]:
    memory = timeline.judge.memory
    vanes, factors = memory.turbines(Vane), memory.turbines(Cup)["factors"][:, CUP]
    return {
        "vane_error_deg": vanes["error_deg"].round(1) + 0.0,
        "vane_uncertainty_deg": vanes["uncertainty_deg"].round(1),
        "speed_factor": factors.astype(float).round(3),
        "loss_percent": vanes["loss_percent"].round(1) + 0.0,
    }


def _conditions(timeline: Timeline) -> Array:
    detectors, pointing = timeline.scorer.detectors, timeline.judge.memory.turbines(Pointing)
    judgements, is_cup = (
        detectors["last_judgement"],
        timeline.intake.series["signal"] == Signal.NONE,
    )
    learning = _warm_up(timeline) < 1
    learning |= (judgements == Judgement.WARMING_UP) | (detectors["last_us"] == 0)
    unjudged = ~np.isin(judgements, (Judgement.JUDGED, Judgement.WARMING_UP))
    unjudged &= ~(is_cup & (judgements == Judgement.NO_REFERENCE))
    unjudged |= _is_stale(timeline) | (_samples(timeline) == 0)
    suspect = pointing["unsettled"] & ~pointing["alone"] & ~learning
    conditions = np.select([unjudged, suspect, learning], [_NOT_JUDGED, _SUSPECT, _WARMING_UP], _OK)
    for told in timeline.ledger.everything():
        if told.is_open and told.alert.turbine is not None:
            index = timeline.index_of[told.alert.turbine]
            condition = _CRITICAL if told.alert.severity == "critical" else _WARNING
            conditions[index] = min(conditions[index], condition)
    return conditions


def _samples(timeline: Timeline) -> Array:
    samples: Array = timeline.intake.series["samples"] + timeline.parking.usable_counts()
    return samples


def _newest_cells(series: Rows[Series]) -> tuple[Array, Array]:
    cells = (series["ring_start"] + series["ring_count"] - 1) % RING_SAMPLES
    return np.arange(len(series)), cells


def _last_sample_us(timeline: Timeline) -> Array:
    """The newest accepted sample, but for any that a wrong clock has sent ahead. 0 for none."""
    series, clocks = timeline.intake.series, timeline.intake.clocks
    newest_us = series["ring_time_us"][_newest_cells(series)]
    borne_out_us = np.maximum(clocks["latest_us"], clocks["arrived_us"])
    return np.where(series["ring_count"] > 0, np.minimum(newest_us, borne_out_us), 0)


def readings(timeline: Timeline) -> Table:
    series, clocks = timeline.intake.series, timeline.intake.clocks
    table = np.empty(len(series), views.READING)
    table["samples"] = _samples(timeline)
    for name in ("judged", "von_mises_flags", "kernel_flags"):
        table[name] = timeline.scorer.detectors[name]
    for name, field in _PRESENT_VALUES.items():
        table[name] = timeline.scorer.detectors[field]
    # The newest sample may still wait for its neighbours, but what it reads is known.
    last_us, newest = _last_sample_us(timeline), _newest_cells(series)
    is_known = (series["ring_count"] > 0) & (series["ring_time_us"][newest] == last_us)
    for name in ("direction_deg", "speed_mps"):
        table[name] = np.where(is_known, series[f"ring_{name}"][newest], table[name]).round(4)
    table["direction_deg"] %= 360.0
    stale = _is_stale(timeline)
    for name in _PRESENT_VALUES:
        table[name][stale] = np.nan
    table["kappa"] = [cutoffs.kappa_from_cmad(cmad_deg) for cmad_deg in table["cmad_deg"].tolist()]
    table["condition"] = _conditions(timeline)
    table["offset_deg"] = _offsets_deg(timeline)
    errors = _north_errors(timeline)
    table["north_error_deg"] = [error.error_deg for error in errors]
    table["north_uncertainty_deg"] = [error.uncertainty_deg for error in errors]
    for name, values in _vanes_and_cups(timeline).items():
        table[name] = values
    table["last_sample_s"] = np.where(series["ring_count"] > 0, last_us / SECOND_US, np.nan)
    periods_us = clocks["period_us"]
    table["period_s"] = np.where(periods_us > 0, periods_us / SECOND_US, np.nan)
    return table


def statuses(timeline: Timeline) -> list[views.TurbineStatus]:
    names, series = timeline.names, timeline.intake.series
    neighbours, judged = (
        timeline.judge.memory.turbines(Neighbours),
        timeline.scorer.detectors["judged"],
    )
    conditions, offsets_deg = _conditions(timeline).tolist(), _offsets_deg(timeline).tolist()
    last_us, samples = _last_sample_us(timeline).tolist(), _samples(timeline).tolist()
    warm_up, result = _warm_up(timeline).round(2).tolist(), []
    errors, reasons = _north_errors(timeline), timeline.judge.memory.turbines(Vane)["reason"]
    tops_kw = timeline.judge.memory.turbines(Wind)["top_kw"].tolist()
    numbers = {
        name: [None if math.isnan(one) else one for one in values.tolist()]
        for name, values in _vanes_and_cups(timeline).items()
    }
    for index, name in enumerate(names):
        signal, others = Signal(series["signal"][index]), neighbours["indices"][index]
        others = others[: neighbours["count"][index]].tolist()
        cannot_judge = _cannot_judge(signal, len(others))
        result.append(
            views.TurbineStatus(
                site=timeline.judge.surroundings.site,
                turbine=name,
                condition=views.WORST_FIRST[conditions[index]],
                note=_note(timeline, index, conditions[index], signal, len(others)),
                signal=signal.name.lower(),
                samples=samples[index],
                judged=int(judged[index]),
                last_sample=rfc3339(last_us[index]) if series["ring_count"][index] else None,
                offset_deg=None if np.isnan(offsets_deg[index]) else round(offsets_deg[index], 1),
                neighbours=sorted(names[other] for other in others),
                cannot_judge=cannot_judge,
                incidents=[told.alert for told in timeline.ledger.open(name)],
                warm_up=warm_up[index],
                north_error_deg=rounded(errors[index].error_deg),
                north_uncertainty_deg=rounded(errors[index].uncertainty_deg),
                north_note=errors[index].reason,
                vane_note=_WHY_VANE_UNKNOWN[Reason(reasons[index])],
                is_turbine=_is_turbine(timeline.judge.surroundings, name, tops_kw[index]),
                **{field: values[index] for field, values in numbers.items()},
            )
        )
    return result


def _is_turbine(surroundings: Surroundings, name: str, top_kw: float) -> bool:
    """The layout may say. Otherwise a mast's sensors are those with no power and named cups."""
    if not surroundings.layout.get(name, Place()).casts_wake:
        return False
    return top_kw > 0 or not surroundings.labels.get(name)


def _cannot_judge(signal: Signal, neighbours: int) -> list[str]:
    return [
        name
        for name, kind in KINDS.items()
        if (kind.signals is not None and signal not in kind.signals)
        or (kind.needs_neighbours and neighbours < LEAST_NEIGHBOURS)
    ]


def _note(timeline: Timeline, index: int, condition: int, signal: Signal, neighbours: int) -> str:
    if told := timeline.ledger.open(timeline.names[index]):
        return ", ".join(dict.fromkeys(one.alert.kind for one in told))
    if condition == _NOT_JUDGED:
        if _site_is_silent(timeline):
            return "site silent"
        why = Judgement(timeline.scorer.detectors["last_judgement"][index])
        return _WHY_NOT_JUDGED.get(why, "no usable data")
    if condition == _SUSPECT:
        return "differs from its neighbours; not yet proven at fault"
    if condition == _WARMING_UP:
        return "learning what is normal"
    if signal == Signal.NONE:
        return "a cup with no vane"
    if signal == Signal.VANE:
        return "a vane angle cannot show offsets"
    if timeline.judge.memory.turbines(Neighbours)["foreign"][index]:
        return "does not share the wind with two others, so it is judged alone"
    return "offsets need two neighbours" if neighbours < LEAST_NEIGHBOURS else ""


def detail(timeline: Timeline, index: int) -> views.TurbineDetail:
    series, clock = timeline.intake.series[index], timeline.intake.clocks[index]
    ranks = np.arange(series.ring_count)
    cells = (series.ring_start + ranks) % RING_SAMPLES
    recent = np.empty(len(cells), views.RECENT)
    for name in views.RECENT.names or ():
        recent[name] = timeline.intake.series[f"ring_{name}"][index, cells]
    recent["residual_deg"][ranks >= len(ranks) - clock.held] = np.nan
    recent = recent[recent["time_us"] <= clock.latest_us + SLOT_US]
    told = sorted(timeline.ledger.of(timeline.names[index]), key=lambda one: one.is_open)
    memory = timeline.judge.memory
    charts = trend.trend(memory, index), speed_curve.curve(memory, index)
    power = vane_views.power_over_angle(memory, index)
    return views.TurbineDetail(recent, *charts, [one.alert for one in told], power)

"""How a site stands now: each turbine's condition, its numbers and its charts."""

import numpy as np

from monitor.circular.core import cutoffs
from monitor.engine import views
from monitor.engine.checks import silent
from monitor.engine.checks.alignment import shown
from monitor.engine.checks.north import knowledge
from monitor.engine.checks.north.shown import rounded
from monitor.engine.checks.registry import KINDS
from monitor.engine.judge.views import Integers, SiteView, TurbineView, neighbours_of
from monitor.engine.results import Judgement
from monitor.engine.samples import Signal, Table
from monitor.engine.stream.records import RING_SAMPLES
from monitor.engine.timeline import Timeline
from monitor.engine.times import SECOND_US, SLOT_US, rfc3339

_CRITICAL, _WARNING, _SUSPECT, _NOT_JUDGED, _WARMING_UP, _OK = range(len(views.WORST_FIRST))
_WHY_NOT_JUDGED = {
    Judgement.CALM: "calm wind",
    Judgement.STOPPED: "turbine stopped",
    Judgement.NO_REFERENCE: "too few neighbours running",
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
    stale: Table = timeline.judge.turbines["silent"] | _site_is_silent(timeline)
    return stale


def _conditions(timeline: Timeline) -> Integers:
    series, site = timeline.stream.series, SiteView(timeline.judge)
    judgements, is_cup = series["last_judgement"], series["signal"] == Signal.NONE
    learning = shown.warm_up(site) < 1
    learning |= (judgements == Judgement.WARMING_UP) | (series["last_us"] == 0)
    unjudged = ~np.isin(judgements, (Judgement.JUDGED, Judgement.WARMING_UP))
    unjudged &= ~(is_cup & (judgements == Judgement.NO_REFERENCE))
    unjudged |= _is_stale(timeline) | (_samples(timeline) == 0)
    suspect = shown.is_suspect(site) & ~learning
    conditions = np.select([unjudged, suspect, learning], [_NOT_JUDGED, _SUSPECT, _WARMING_UP], _OK)
    for told in timeline.ledger.everything():
        if told.is_open and told.alert.turbine is not None:
            index = timeline.index_of[told.alert.turbine]
            condition = _CRITICAL if told.alert.severity == "critical" else _WARNING
            conditions[index] = min(conditions[index], condition)
    return conditions


def _samples(timeline: Timeline) -> Integers:
    samples: Integers = timeline.stream.series["samples"].copy()
    for name, parked in timeline.parked.items():
        samples[timeline.index_of[name]] += sum(one.usable for one in parked)
    return samples


def _newest_cells(series: Table) -> tuple[Integers, Integers]:
    cells = (series["ring_start"] + series["ring_count"] - 1) % RING_SAMPLES
    return np.arange(len(series)), cells


def _last_sample_us(timeline: Timeline) -> Integers:
    """The newest accepted sample, but for any that a wrong clock has sent ahead. 0 for none."""
    series, clocks = timeline.stream.series, timeline.stream.clocks
    newest_us = series["ring_time_us"][_newest_cells(series)]
    borne_out_us = np.maximum(clocks["latest_us"], clocks["arrived_us"])
    return np.where(series["ring_count"] > 0, np.minimum(newest_us, borne_out_us), 0)


def readings(timeline: Timeline) -> Table:
    series, clocks = timeline.stream.series, timeline.stream.clocks
    table = np.empty(len(series), views.READING)
    table["samples"] = _samples(timeline)
    for name in ("judged", "von_mises_flags", "kernel_flags"):
        table[name] = series[name]
    for name, field in _PRESENT_VALUES.items():
        table[name] = series[field]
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
    table["offset_deg"] = shown.offsets_deg(SiteView(timeline.judge))
    errors = knowledge.errors(SiteView(timeline.judge))
    table["north_error_deg"] = [error.error_deg for error in errors]
    table["north_uncertainty_deg"] = [error.uncertainty_deg for error in errors]
    table["last_sample_s"] = np.where(series["ring_count"] > 0, last_us / SECOND_US, np.nan)
    periods_us = clocks["period_us"]
    table["period_s"] = np.where(periods_us > 0, periods_us / SECOND_US, np.nan)
    return table


def statuses(timeline: Timeline) -> list[views.TurbineStatus]:
    judge, every = timeline.judge, timeline.stream.series
    site = SiteView(judge)
    conditions, offsets_deg = _conditions(timeline).tolist(), shown.offsets_deg(site).tolist()
    last_us, samples = _last_sample_us(timeline).tolist(), _samples(timeline).tolist()
    warm_up, result = shown.warm_up(site).round(2).tolist(), []
    errors = knowledge.errors(site)
    for index, name in enumerate(judge.names):
        turbine, series = site.turbine(index), every[index]
        cannot_judge = [kind for kind, rules in KINDS.items() if not rules.applies_to(turbine)]
        result.append(
            views.TurbineStatus(
                site=judge.surroundings.site,
                turbine=name,
                condition=views.WORST_FIRST[conditions[index]],
                note=_note(timeline, turbine, conditions[index], cannot_judge),
                signal=Signal(series["signal"]).name.lower(),
                samples=samples[index],
                judged=int(series["judged"]),
                last_sample=rfc3339(last_us[index]) if series["ring_count"] else None,
                offset_deg=None if np.isnan(offsets_deg[index]) else round(offsets_deg[index], 1),
                neighbours=sorted(judge.names[other] for other in neighbours_of(turbine.record)),
                cannot_judge=cannot_judge,
                incidents=[told.alert for told in timeline.ledger.open(name)],
                warm_up=warm_up[index],
                north_error_deg=rounded(errors[index].error_deg),
                north_uncertainty_deg=rounded(errors[index].uncertainty_deg),
                north_note=errors[index].reason,
            )
        )
    return result


def _note(timeline: Timeline, turbine: TurbineView, condition: int, cannot_judge: list[str]) -> str:
    if told := timeline.ledger.open(turbine.name):
        return ", ".join(dict.fromkeys(one.alert.kind for one in told))
    series = timeline.stream.series[turbine.index]
    if condition == _NOT_JUDGED:
        if _site_is_silent(timeline):
            return "site silent"
        return _WHY_NOT_JUDGED.get(Judgement(series["last_judgement"]), "no usable data")
    if condition == _SUSPECT:
        return "differs from its neighbours; not yet proven at fault"
    if condition == _WARMING_UP:
        return "learning what is normal"
    if series["signal"] == Signal.NONE:
        return "a cup with no vane"
    if series["signal"] == Signal.VANE:
        return "a vane angle cannot show offsets"
    return shown.why_alone(turbine) if "offset" in cannot_judge else ""


def detail(timeline: Timeline, index: int) -> views.TurbineDetail:
    series, clock = timeline.stream.series[index], timeline.stream.clocks[index]
    ranks = np.arange(series["ring_count"])
    cells = (series["ring_start"] + ranks) % RING_SAMPLES
    recent = np.empty(len(cells), views.RECENT)
    for name in views.RECENT.names or ():
        recent[name] = series[f"ring_{name}"][cells]
    recent["residual_deg"][ranks >= len(ranks) - clock["held"]] = np.nan
    recent = recent[recent["time_us"] <= clock["latest_us"] + SLOT_US]
    turbine = TurbineView(timeline.judge, index)
    told = sorted(timeline.ledger.of(turbine.name), key=lambda one: one.is_open)
    return views.TurbineDetail(
        recent, shown.trend(turbine), shown.curve(turbine), [one.alert for one in told]
    )

"""The unit of work of a replay: one block of one site, from a snapshot to the next snapshot.

A step needs no file and keeps nothing, so it can run in any process on any machine, and again if
that one dies.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.engine.model.past import Past
from monitor.engine.places import Layouts, layout_of
from monitor.engine.reference import ReferenceSeries
from monitor.engine.results import Alert, Judgement, Output
from monitor.engine.samples import Refusal, SampleBlock, Table
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.timeline import END_OF_TIME_US
from monitor.engine.views import TurbineStatus
from monitor.errors import UserError
from monitor.history.levels import scored_day_sums
from monitor.ingest.files.skipped import PLACES_KEPT
from monitor.replay.period import Period
from monitor.replay.tables import flag_rows
from monitor.report.collector import Collector, SiteReport
from monitor.report.money import NO_PRICE, EnergySettings
from monitor.version import __version__


@dataclass(frozen=True)
class Plan:
    """What is the same for every step."""

    detection: DetectionSettings
    now_us: int
    wants_flags: bool = False
    wants_report: bool = False
    wants_state: bool = False
    layouts: Layouts = field(default_factory=dict)
    reference: ReferenceSeries | None = None
    period: Period = field(default_factory=Period)
    energy: EnergySettings = NO_PRICE
    version: str = __version__


@dataclass(frozen=True)
class Carry:
    """What one step of a site hands to the next."""

    snapshot: bytes | None = None
    report: Collector | None = None
    # By turbine, the samples since the period began, and those of them that were judged.
    counts: dict[str, tuple[int, int]] = field(default_factory=dict)
    # About when the site's rows end.
    until_us: int = 0


@dataclass(frozen=True)
class Ending:
    statuses: list[TurbineStatus]
    open_incidents: list[Alert]
    report: SiteReport | None
    past: Past


@dataclass(frozen=True)
class Step:
    carry: Carry
    accepted: int
    # The first and last time that was scored.
    span_us: tuple[int, int] | None
    # For each reason: how many, and the first positions in the block.
    refused: dict[Refusal, tuple[int, list[int]]]
    # Samples for each Judgement.
    judgements: NDArray[np.intp]
    alerts: list[Alert]
    # Each turbine's daily levels, for the state.
    day_sums: dict[str, Table]
    flag_rows: bytes
    ending: Ending | None


def run_step(plan: Plan, carry: Carry, block: SampleBlock, is_last: bool) -> Step:
    if plan.version != __version__:
        raise UserError(f"a worker has vanewatch {__version__}, but this is {plan.version}")
    options: dict[str, Any] = {"all_scores": True, "history": True}
    options |= {"layout": layout_of(plan.layouts, block.site), "reference": plan.reference}
    if carry.snapshot is None:
        site = Site(block.site, plan.detection, **options)
    else:
        site, _ = Site.restore(carry.snapshot, plan.detection, **options)
    site.expect_history_until(carry.until_us if plan.wants_state else END_OF_TIME_US)
    outputs = [site.feed_block(block, plan.now_us)]
    if is_last and site.late_samples:
        outputs.append(site.catch_up())
    snapshot = site.snapshot() if plan.wants_state or not is_last else None
    if is_last:
        outputs.append(site.finish())

    report = (carry.report or Collector()) if plan.wants_report else None
    shown = [
        Output(each.turbines, [plan.period.rows_to_show(each.scores)], alerts=each.alerts)
        for each in outputs
    ]
    counts = {} if plan.period.since_us is None else _counted(carry.counts, shown)
    if report:
        for output in shown:
            report.add(output)
    ending = None
    if is_last:
        statuses = site.status()
        if plan.period.since_us is not None:
            statuses = [_with_counts(one, *counts.get(one.turbine, (0, 0))) for one in statuses]
        closed = replace(report.close(site), statuses=statuses) if report else None
        ending = Ending(statuses, site.incidents(), closed, site.past())
    scores = np.concatenate([output.scores for output in shown])
    times_us = scores["time_us"]
    return Step(
        carry=Carry(snapshot, None if is_last else report, counts, carry.until_us),
        accepted=sum(output.accepted for output in outputs),
        span_us=(int(times_us.min()), int(times_us.max())) if len(scores) else None,
        refused=_refusals(outputs),
        judgements=np.bincount(scores["judgement"], minlength=len(Judgement)),
        alerts=[alert for output in outputs for alert in output.alerts],
        day_sums=scored_day_sums(outputs) if plan.wants_state else {},
        flag_rows=b"".join(flag_rows(block.site, each) for each in shown if plan.wants_flags),
        ending=ending,
    )


def _counted(
    before: dict[str, tuple[int, int]], outputs: list[Output]
) -> dict[str, tuple[int, int]]:
    counts = dict(before)
    for output in outputs:
        owners, size = output.scores["turbine"], len(output.turbines)
        judged = np.bincount(owners[output.scores["judgement"] == Judgement.JUDGED], minlength=size)
        for index, samples in enumerate(np.bincount(owners).tolist()):
            so_far = counts.get(output.turbines[index], (0, 0))
            counts[output.turbines[index]] = so_far[0] + samples, so_far[1] + int(judged[index])
    return counts


def _with_counts(status: TurbineStatus, samples: int, judged: int) -> TurbineStatus:
    return msgspec.structs.replace(status, samples=samples, judged=judged)


def _refusals(outputs: list[Output]) -> dict[Refusal, tuple[int, list[int]]]:
    positions: dict[Refusal, list[int]] = {}
    for output in outputs:
        for refused in output.refused:
            positions.setdefault(refused.reason, []).append(refused.position)
    return {
        reason: (len(each), sorted(position for position in each if position >= 0)[:PLACES_KEPT])
        for reason, each in positions.items()
    }

"""A turbine's job, its card and its chart tell one story, whatever the model makes of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.detection.agreement import agreement
from monitor.engine.checks.registry import KINDS
from monitor.engine.checks.verdicts import BAD, ENDED, NEWS, Finding, Verdicts
from monitor.engine.incidents.holds import Incidents
from monitor.engine.incidents.ledger import Ledger
from monitor.engine.places import Place
from monitor.engine.records import gather
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_US, HOUR_US
from monitor.report import faults
from monitor.report.collector import SiteReport
from monitor.report.figures import live_figures
from tests.farm import START_US, make_farm
from tests.report.fleets import NOW_US, alert, detail, status, story
from tests.report.test_report import replay


def report_of(alerts, hours=0, **now):
    figures = {"T1": live_figures(detail(hours))}
    still_open = [one for one in alerts[-1:] if one.state != "resolved"]
    return SiteReport([status("T1", incidents=still_open, **now)], figures, alerts, NOW_US, None)


def test_the_measure_finds_each_kind_of_contradiction():
    alerts = story("T1", (400, {"offset_deg": 0.0, "present": 0}), ended=100)
    alerts.append(alert("T1", hours_ago=200, evidence={"offset_deg": -18.0, "episodes": 10}))
    found = agreement(report_of(alerts, hours=500))
    assert [text.split()[1:3] for text in found.contradictions] == [
        ["“Offset,", "not"],
        ["its", "alert"],
        ["its", "job"],
    ]
    assert (found.stages, len(found.mismatches)) == (2, 1)


# What the model finds next: by how many hours that is dated back, and whether it is ever told.
FINDINGS = st.tuples(
    st.sampled_from(["offset", "drift", "gone", "verifying", "recovered", "relearned"]),
    st.sampled_from([1, 1, 1, 15, 24, 40, 200]),
    st.sampled_from([True, True, True, False]),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(FINDINGS, max_size=14))
def test_no_change_of_mind_makes_offsets_overlap_or_miscounts_episodes(findings):
    incidents, ledger, alerts = Incidents("north", KINDS), Ledger(KINDS), []
    for number, (what, hours, is_told) in enumerate(findings):
        now_us = START_US + number * DAY_US
        since_us, is_off = now_us - hours * HOUR_US, what in ("offset", "drift")
        evidence = {"offset_deg": 30.0 * is_off, "present": int(what != "gone"), "episodes": 9}
        evidence |= {"repair": "verifying"} if what == "verifying" else {}
        finding = Finding(what if is_off else "offset", since_us, evidence, stage_us=since_us)
        code = NEWS if incidents.open or is_off else BAD
        if what in ("recovered", "relearned"):
            code, finding = ENDED, Finding("offset", resolution=what)
        said = Verdicts(
            "offset", np.array([[code]]), lambda *_, one=finding: one, None, np.array([[is_off]])
        )
        incidents.follow(["T1"], np.array([now_us]), [said])
        drafts = [one for one in incidents.drafts if is_told or one.alert.state != "updated"]
        alerts += [told for draft in drafts for told in ledger.tell(draft)]
        incidents.drafts.clear()
        if still_open := ledger.open("T1"):
            # What has ended is forgotten in time.
            ledger = Ledger(KINDS, still_open)
    assert agreement(report_of(alerts)).contradictions == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_jobs_cards_and_charts_agree_on_a_farm_whose_offsets_come_and_go(seed):
    farm, random = make_farm(turbines=9, days=70, seed=seed), np.random.default_rng(seed)
    for turbine in range(3):
        days = 14 + np.cumsum(random.choice([0.4, 1, 3, 9], 16))
        sizes_deg = random.choice([0, 0, 0, -18, 9, 25, 45, 170], 16)
        for start, end, size_deg in zip(days, days[1:], sizes_deg, strict=False):
            farm.direction_deg[farm.at(start) : farm.at(end), turbine] += size_deg
    found = agreement(replay(farm))
    assert found.stages >= 10
    assert (found.contradictions, found.mismatches) == ([], [])


@pytest.mark.slow
def test_the_stages_of_a_north_error_end_with_the_step_that_mends_it():
    farm = make_farm(turbines=5, days=50)
    farm.direction_deg -= (farm.direction_deg - farm.direction_deg[:, :1]).mean(axis=0)
    farm.direction_deg[: farm.at(26), 1] -= 25
    farm.direction_deg[farm.at(20) : farm.at(26), 1] += 130
    layout = {"T01": Place(true_north=True)}
    site = Site("hill", DetectionSettings(), layout=layout, all_scores=True, history=True)
    incidents = gather(replay(farm, site=site).alerts)
    assert [one.kind for one in incidents] == ["north", "offset"]
    for incident in incidents:
        _, start_us, end_us = faults.periods(incident)[-1]
        days = [(one - START_US) / DAY_US for one in (start_us, end_us)]
        assert days == pytest.approx([20, 26], abs=0.1)
        assert faults.ended_us(incident) > end_us + 6 * HOUR_US

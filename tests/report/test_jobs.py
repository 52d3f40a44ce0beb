"""A turbine's one job: the same steps and costs wherever a person reads them."""

import re

import pytest
from msgspec.structs import replace

from monitor.cli.incidents import _csv_lines
from monitor.cli.status import _worklist
from monitor.engine.records import Ack, Pause, gather
from monitor.engine.views import PowerOverAngle
from monitor.replay.summary import _incidents
from monitor.report import worklist
from monitor.report.money import NO_PRICE, EnergySettings
from monitor.report.outcome import Rows, outcome
from monitor.report.vane_chart import vane_chart
from monitor.report.words import parse_us
from monitor.service.notify.message import compose, report_of
from monitor.service.status import with_work
from monitor.service.web.metrics_fleet import _job_families
from tests.report.fleets import (
    ago,
    alert,
    charted,
    headline,
    page,
    report,
    section,
    site_north,
    status,
    story,
)

EUROS = EnergySettings(price_per_mwh=80, currency="EUR")
NORTH = {"north_error_deg": -30.0, "uncertainty_deg": 4.0, "correction_deg": 30.0}
COST = {"loss_percent": 6.0, "lost_mwh": 12.5, "loss_mwh_per_day": 2.0}


def told(turbine, kind="offset", **evidence):
    return status(turbine, incidents=[alert(turbine, kind=kind, evidence=evidence)])


def every_view(alerts, energy, **now):
    statuses, records = [status("T1", incidents=alerts, **now)], gather(alerts)
    reports = [report_of(one, "new", records, energy) for one in records]
    return [
        section(page(statuses, energy=energy), "worklist"),
        section(report(statuses, energy=energy), "worklist"),
        " ".join(" ".join(_incidents(outcome(statuses, alerts, Rows()), energy)).split()),
        _worklist(with_work(statuses, [], []), energy, [], []),
        compose("north", reports, "", 4000).body,
    ]


def test_every_view_gives_the_newest_order_once_with_its_cost():
    older = alert("T1", kind="north", time=ago(50), evidence=NORTH, advice="add +30° to it")
    newer = alert(
        "T1",
        evidence={"offset_deg": 14.0, "vane_error_deg": 14.0, "correction_deg": 27.0} | COST,
        advice="align the vane, then add +27° to the north setting",
    )
    for view in every_view([older, newer], EUROS):
        assert re.findall(r"[Aa]lign the vane|[Aa]dd \S+", view)[0] == "Align the vane"
        assert re.findall(r"[Aa]dd (\S+°)", view) == ["+27°"]
        assert view.count("It has lost 12.5 MWh (1,000 EUR) so far.") == 1
        assert "2 MWh (160 EUR) a day, so the repair regains 730 MWh (58,400 EUR) a year" in view


def test_every_view_tells_a_fault_once_and_its_cost_once():
    vane = alert("T1", evidence=COST, description="reads +14°", finding="T1 is off, at 12.5 MWh")
    for view in every_view([vane], NO_PRICE):
        assert (view.count("reads +14°"), view.count("12.5 MWh"), view.count("6%")) == (1, 1, 1)


@pytest.mark.parametrize(
    ("kind", "evidence", "now", "doubt"),
    [
        ("offset", {"offset_deg": 29.0}, {"offset_deg": 3.4}, "It has lately read +3.4°"),
        ("offset", {"offset_deg": 29.0}, {"offset_deg": 25.0}, None),
        ("misalignment", {"vane_error_deg": 21.0}, {"vane_error_deg": 35.0}, "vane error of +35°"),
        ("north", NORTH, {"north_note": "Too few days."}, "True north is no longer known"),
    ],
)
def test_a_job_says_when_its_turbine_no_longer_reads_as_it_supposes(kind, evidence, now, doubt):
    alerts = [alert("T1", kind=kind, evidence=evidence)]
    for view in every_view(alerts, NO_PRICE, **now)[:-1]:
        assert doubt in view if doubt else "confirm" not in view


def test_every_view_asks_for_the_vane_while_its_misalignment_is_open():
    vane = alert("T1", kind="misalignment", time=ago(9), evidence={"vane_error_deg": 7.0})
    offset = alert("T1", evidence={"offset_deg": 45.0, "correction_deg": -45.0})
    for view in every_view([vane, offset], NO_PRICE):
        assert re.search(r"Align the vane, which reads 7° .*Add -45° to", view, re.DOTALL)


def test_a_visit_has_no_step_that_says_to_wait():
    cup = alert("T1", kind="anemometer", evidence={"confirmed": 0}, advice="plan no visit")
    assert worklist.jobs(gather([cup]))[0].steps == ["Plan no visit."]
    assert worklist.jobs(gather([cup, alert("T1", kind="stuck")]))[0].steps == ["Check the vane."]


def test_status_has_the_pages_order_with_work_in_hand_last():
    statuses = [told(name, offset_deg=deg) for name, deg in (("a", 90.0), ("b", 50.0), ("c", 9.0))]
    (record,) = gather(statuses[0].incidents)
    record = replace(record, ack=Ack(time=ago(1), note="", stage=record.stages[0]))
    pause = Pause(site="north", turbine="b", since=ago(1), until=ago(-47))
    listed = _worklist(with_work(statuses, [record], [pause]), NO_PRICE, [], [pause])
    assert re.findall(r"north / (\w)(, paused)?", listed) == [
        ("c", ""),
        ("a", ""),
        ("b", ", paused"),
    ]


def test_a_reminder_of_the_older_incident_gives_the_newer_order():
    older = alert("T1", kind="north", time=ago(50), evidence=NORTH, advice="add +30°")
    north, offset = (gather([one])[0] for one in (older, alert("T1", advice="add +27°")))
    body = compose("north", [report_of(north, "still open", [offset])], "", 4000).body
    assert body == "T1 has a fault. Add +27°."


def test_every_view_says_that_an_encoder_costs_nothing():
    slipped = alert("T1", evidence={"offset_deg": 131.0, "cause": "encoder", "lost_mwh": 0})
    assert all("costs no energy" in view for view in every_view([slipped], NO_PRICE))


def test_a_turbines_faults_are_one_job_and_its_vanes_loss_counts_once():
    alerts = [alert("T1", kind=kind, evidence=COST) for kind in ("offset", "misalignment")]
    alerts.append(alert("T1", kind="yaw_error", evidence=COST, advice="check the drives"))
    (job,) = worklist.jobs(gather(alerts))
    assert (job.daily_mwh, job.lost_mwh) == (4.0, 25.0)
    assert job.steps == ["Check the drives.", "Check the vane."]


def test_the_metrics_give_each_jobs_cost_and_whether_it_needs_a_visit():
    alerts = [alert("T1", evidence=COST), alert("T2", evidence={"repair": "verifying"})]
    assert {
        'vanewatch_turbine_needs_visit{site="north",turbine="T1"} 1.0',
        'vanewatch_turbine_needs_visit{site="north",turbine="T2"} 0.0',
        'vanewatch_turbine_loss_mwh_per_day{site="north",turbine="T1"} 2.0',
        'vanewatch_turbine_lost_mwh{site="north",turbine="T1"} 12.5',
    } <= set("".join(_job_families(alerts)).splitlines())


def test_jobs_come_by_megawatt_hours_and_a_large_cup_error_before_a_small_offset():
    statuses = [
        told("offset", offset_deg=4.0),
        told("cup", "anemometer", factor=1.47, confirmed=1),
        told("small", loss_percent=20.0, loss_mwh_per_day=1.0),
        told("large", loss_percent=5.0, loss_mwh_per_day=3.0),
    ]
    assert charted(page(statuses)) == ["large", "small", "cup", "offset"]


@pytest.mark.parametrize(
    "evidence", [{"repair": "verifying"}, {"factor": 0.9, "confirmed": 0}, {"present": 0}]
)
def test_what_needs_no_visit_is_not_counted_and_comes_last(evidence):
    waiting = told("a", **evidence)
    html = page([waiting, told("b", offset_deg=5.0)])
    assert (headline(html), charted(html)) == ("1 of 2 turbines needs a visit", ["b", "a"])
    assert "1 more turbine has an incident that needs no visit now." in html
    assert headline(page([waiting])) == "No visit is needed now, but 1 turbine is being watched"


def test_the_map_gives_the_jobs_correction_and_who_has_it_in_hand():
    statuses = [told("T1", "north", **NORTH)]
    (record,) = gather(statuses[0].incidents)
    record = replace(record, ack=Ack(time=ago(1), note="", stage=record.stages[0]))
    north = site_north([("T1", 0, 0, -33.0), ("T2", 400, 0, 1.0)])
    html = page(statuses, north=north, records=[record])
    assert "correct by +30° In hand" in section(html, "north")
    assert "In hand" in section(html, "turbines")


def test_a_job_is_paused_until_the_later_of_its_own_and_its_sites_pause():
    pauses = [
        Pause(site="north", turbine=turbine, since=ago(1), until=ago(-hours))
        for turbine, hours in (("T1", 24), (None, 120))
    ]
    assert "Paused until 27 Jun" in section(page([told("T1")], pauses=pauses), "worklist")


def test_a_card_gives_the_vanes_error_or_why_it_is_unknown():
    known = status("T1", vane_error_deg=-8.3, vane_uncertainty_deg=3.0)
    cards = section(page([known, status("T2", vane_note="the turbine sends no power")]), "turbines")
    assert "Vane error −8.3° ±3°" in cards
    assert "The vane's error is unknown: the turbine sends no power." in cards


def test_the_chart_of_power_has_room_for_a_peak_beyond_its_dots():
    powers = [1.02, 1.0, 0.96]
    chart = vane_chart(PowerOverAngle([-8, 0, 8], powers, [0.01] * 3, powers, -15.0))
    assert (chart.peak_percent, chart.x_ticks[0].label) == (12.5, "−20°")
    assert vane_chart(PowerOverAngle([-8, 0, 8], powers, [0.01] * 3, [], float("nan"))).line == ""


def mended_vane():
    turned = {"offset_deg": 14.0, "cause": "vane", "correction_deg": 11.0} | COST
    verifying = {"offset_deg": 0.3, "cause": "unknown", "repair": "verifying"}
    *alerts, end = story("T1", (300, turned), (100, verifying), ended=20)
    measured = {"ended_at": ago(100), "lost_mwh": 20.0, "measured_vane_error_deg": 1.0}
    words = {"finding": "Now its vane is +1° off", "description": "its vane is +1° off"}
    return [*alerts, replace(end, evidence=end.evidence | measured, **words)]


def test_a_mended_fault_keeps_its_cause_and_cost_and_ends_with_the_repair():
    (record,) = gather(mended_vane())
    assert (record.cause, record.correction_deg) == ("vane", 11.0)
    assert (record.loss_percent, record.lost_mwh) == (6.0, 20.0)
    assert [stage.ended_at for stage in record.stages] == [ago(100), ago(100)]
    assert record.resolved_at == ago(20)
    header, row = _csv_lines([record])
    assert header.endswith(",notes,cause,correction_deg,loss_percent,lost_mwh")
    assert row.endswith(",vane,11.0,6.0,20.0")
    card = section(report([status("T1")], mended_vane()), "turbines")
    assert "to 18 Jun 2015, 15:00 (8 days), recovered on 21 Jun" in card
    for view in card, report_of(record, "resolved").text:
        assert "its vane is +1° off. It lost 20 MWh. The repair regains 730 MWh a year." in view


def test_a_stage_keeps_what_was_first_told():
    first = alert("T1", summary="first")
    (record,) = gather([first, replace(first, state="updated", summary="refined")])
    assert [(one.first_summary, one.summary) for one in record.stages] == [("first", "refined")]


def test_a_review_counts_the_periods_share_of_a_loss():
    html = report([status("T1")], mended_vane(), energy=EUROS, since_us=parse_us(ago(200)))
    review = section(html, "review")
    assert "Newly found No fault Mended and verified 1 fault (1 offset)" in review
    assert "Energy lost 10 MWh (800 EUR) Regained by repairs 730 MWh (58,400 EUR) a year" in review
    assert section(report([status("T1")], mended_vane()), "review") == ""


def test_a_review_does_not_call_mended_what_came_back_or_passed_unconfirmed():
    cup = story("T2", (90, {"factor": 0.9, "confirmed": 0}), ended=50, kind="anemometer")
    statuses = [status("T1", incidents=[alert("T1", kind="drift", hours_ago=10)]), status("T2")]
    html = report(statuses, mended_vane() + cup, since_us=parse_us(ago(200)))
    assert "Mended and verified No fault" in section(html, "review")


@pytest.mark.parametrize(
    ("samples", "judged", "clause"),
    [(3000, 570, "only 19% of the samples were judged"), (12, 9, "only 9 samples could be judged")],
)
def test_a_report_with_no_incident_says_how_little_was_judged(samples, judged, clause):
    html = report([status("T1", samples=samples, judged=judged)])
    assert headline(html) == f"No incident is open at the end, but {clause}"
    assert f"T1 Not judged {clause}" in section(html, "turbines")
    assert 'class="icon ok"' not in html
    faulty = status("T1", incidents=[alert("T1")], samples=samples, judged=judged)
    assert headline(report([faulty])) == f"1 of 1 turbine needs a visit; {clause}"


def test_a_drift_is_not_labelled_as_a_step_and_a_misalignment_is_not_shaded():
    assert "<tspan>Drift</tspan>" in page([told("T1", "drift", offset_deg=9.0)])
    assert '<rect class="band' not in page([told("T1", "misalignment", vane_error_deg=9.0)])

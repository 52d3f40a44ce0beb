"""From the engine's output to the report, on made-up farms."""

import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from monitor.engine.places import Place
from monitor.engine.results import Judgement
from monitor.engine.samples import Signal
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_US, HOUR_US, rfc3339
from monitor.report import offline
from monitor.report.collector import SLOTS, Collector
from monitor.report.offline import report_page
from monitor.report.outcome import Rows
from monitor.service.web.live_page import FleetPage
from monitor.service.web.metrics import Observed
from tests.farm import NOW_US, START_US, make_farm
from tests.north.farms import SCATTERED, layout_of, waked_farm
from tests.replay import commands
from tests.report.fleets import charted, headline, section, text


def replay(farm, pieces=1, site=None):
    site = site or Site(farm.site, DetectionSettings(), all_scores=True, history=True)
    collector, block = Collector(), farm.block()
    for rows in np.array_split(block.rows, pieces):
        collector.add(site.feed_block(replace(block, rows=rows), NOW_US))
    collector.add(site.finish())
    return pickle.loads(pickle.dumps(collector.close(site)))


def turned(by_deg=90, until_day=99, days=20):
    farm = make_farm(days=days)
    farm.direction_deg[farm.at(10) : farm.at(until_day), 1] += by_deg
    return farm


def worklist(html):
    return section(html, "worklist")


def test_an_open_fault_heads_the_report_and_shows_as_a_step():
    report = replay(turned())
    html = report_page([report], sources=["hill.csv"])
    assert "<h1>1 of 4 turbines needs a visit</h1>" in html
    assert re.search(r"T02 Critical Fault Offset \+(8[5-9]|9[0-5])°.* 11 Jan 2020", worklist(html))
    assert "Made from hill.csv" in html
    series = report.figures["T02"].over_time
    after = series.x >= START_US + 10.2 * DAY_US
    assert np.median(series.angles_deg[after]) == pytest.approx(90, abs=2)
    assert np.median(series.angles_deg[~after]) == pytest.approx(0, abs=2)


def test_a_repaired_fault_is_listed_as_resolved():
    html = report_page([replay(turned(until_day=14))])
    assert worklist(html) == ""
    assert re.search(r"Offset \+\d\d° 11 Jan 2020.* \(4 days\), recovered", text(html))
    assert html.count('<rect class="band"') == 1


def test_an_offset_of_half_a_turn_does_not_average_to_zero():
    series = replay(turned(180)).figures["T02"].over_time
    after_deg = series.angles_deg[series.x >= START_US + 10.2 * DAY_US]
    assert after_deg.min() < -170 < 170 < after_deg.max()
    assert np.abs(after_deg).min() > 165


def test_an_incident_carried_in_a_restored_state_is_reported():
    farm, site = turned(), Site("hill", DetectionSettings(), all_scores=True)
    block = farm.block()
    site.feed_block(replace(block, rows=block.rows[: 4 * farm.at(19)]), NOW_US)
    farm.sent[: farm.at(19)] = False
    html = report_page([replay(farm, site=site)])
    assert "T02 Critical" in worklist(html)
    assert html.count('<rect class="band"') == 1


def test_the_figures_do_not_depend_on_how_the_replay_was_cut():
    whole, cut = (replay(turned(), pieces).figures["T02"] for pieces in (1, 300))
    assert (whole.rose == cut.rose).all()
    assert (whole.over_time.x == cut.over_time.x).all()
    assert whole.over_time.angles_deg == pytest.approx(cut.over_time.angles_deg, abs=0.01)


def test_every_sample_is_counted_once_and_calm_is_named():
    farm = make_farm()
    farm.speed_mps[farm.at(6) : farm.at(7)] = 1.0
    farm.power_kw[farm.at(6) : farm.at(7)] = 0.0
    report = replay(farm, pieces=7)
    figures = report.figures["T01"]
    assert figures.rose[:, :-1].sum() == sum(figures.judgements.values()) == 1440
    assert figures.judgements[Judgement.CALM] == 144
    assert re.search(r"Not judged: 10% calm wind, \d+% warming up", text(report_page([report])))


def test_two_years_take_no_more_room_than_six_weeks():
    short, long = (replay(make_farm(days=days, turbines=3), pieces=20) for days in (44, 730))
    assert short.figures["T01"].over_time.slot_us == HOUR_US
    assert long.figures["T01"].over_time.slot_us == DAY_US
    assert 720 < len(long.figures["T01"].over_time.x) <= SLOTS
    assert len(report_page([long])) < 1.2 * len(report_page([short]))


@pytest.mark.parametrize(
    ("signal", "turbines", "chart", "reason"),
    [
        (Signal.DIRECTION, 1, "Direction over time", "It takes three sensors"),
        (Signal.NACELLE, 4, "Residual over time", "A nacelle position moves too slowly"),
        (Signal.VANE, 4, "Vane angle over time", "relative to the nacelle"),
    ],
)
def test_the_report_says_what_a_site_cannot_judge(signal, turbines, chart, reason):
    farm = replace(make_farm(turbines=turbines), signal=signal)
    if signal is Signal.VANE:
        farm.direction_deg = np.random.default_rng(0).normal(0, 5, farm.direction_deg.shape)
    seen = text(report_page([replay(farm)]))
    assert chart in seen
    assert reason in seen


def test_a_mast_has_sensors_and_a_chart_of_the_time_in_which_each_was_judged_alone(tmp_path):
    farm = make_farm(turbines=3, days=24)
    farm.direction_deg[farm.at(10) :, 1] = 275
    lines = ["Timestamp,Spd80m,Spd60m,Spd40m,Dir78m,Dir58m,Dir38m"]
    for time_us, *values in np.c_[farm.time_us[:, 0], farm.speed_mps, farm.direction_deg % 360]:
        lines.append(",".join([rfc3339(int(time_us)), *(f"{one:.2f}" for one in values)]))
    (tmp_path / "mast.csv").write_text("\n".join(lines))
    summary = commands.replay(tmp_path / "mast.csv", "--report", tmp_path / "mast.html").stdout
    html = (tmp_path / "mast.html").read_text("utf-8")
    assert headline(html) == "1 of 3 sensors needs a visit"
    assert not re.search("turbine|Vane error unknown|Too few", text(html), re.IGNORECASE)
    assert "turbine" not in summary.lower()
    for card in html.split("<article")[2:]:
        assert "Direction over speed" in text(f"<main>{card}")
        dots = re.search(r'<figure class="alone">.*?class="dots" d="(.*?)"', card, re.DOTALL)[1]
        assert sum(map(int, re.findall(r"m(-?\d+)", dots))) > 595


@pytest.mark.slow
def test_north_from_a_marked_sensor_is_one_answer_though_the_wakes_give_none():
    farm, _ = waked_farm(days=16, swing_deg=5)
    layout = layout_of(farm, SCATTERED)
    layout["T01"] = structs.replace(layout["T01"], true_north=True)
    site = Site("hill", DetectionSettings(), layout=layout, all_scores=True, history=True)
    html = report_page([replay(farm, site=site)])
    assert "True north is known from the marked T01. The wakes do not confirm it." in text(html)
    assert "Directions are as the turbine now reads them" in text(html)
    assert not re.search("north is (not |un)known|Mark a sensor", text(html))


def test_the_layout_tells_a_sensor_from_a_turbine():
    site = Site("hill", DetectionSettings(), layout={"T02": Place(casts_wake=False)})
    site.feed_block(make_farm(turbines=2, days=1).block(), NOW_US)
    assert [status.is_turbine for status in site.status()] == [True, False]


def test_too_little_data_is_not_called_healthy():
    html = report_page([replay(make_farm(days=1 / 144))])
    assert "<h1>The data ends during warm-up</h1>" in html
    assert "No turbine had a usable sample" in report_page([])


def test_past_the_limit_of_charts_the_worst_are_charted_and_the_report_says_so(monkeypatch):
    monkeypatch.setattr(offline, "MOST_CHARTED", 1)
    html = report_page([replay(make_farm(site="a")), replay(turned())])
    assert charted(html) == ["T02"]
    assert "Only the first 1 of 8 turbines" in text(html)


def test_the_engines_evidence_gives_each_fault_its_size_and_advice():
    farm, random = make_farm(turbines=9, days=12), np.random.default_rng(0)
    spoiled_deg = farm.direction_deg[farm.at(10) :]
    spoiled_deg[:, 0] = 212
    spoiled_deg[:, 1] += random.normal(0, 30, len(spoiled_deg))
    spoiled_deg[::10, 2] += 100
    jobs = worklist(report_page([replay(farm)]))
    assert re.search(r"T01 \w+ Fault Stuck at 212° .*? What to do Check the vane for ice", jobs)
    assert re.search(r"T02 \w+ Fault Erratic by \d+°", jobs)
    assert re.search(r"T03 \w+ Fault Spikes of \d+° .*\d+% of its samples", jobs)


@pytest.mark.parametrize("mode", ["neighbours", "published"])
@pytest.mark.parametrize("period_s", [1, 600])
def test_the_live_page_has_charts_at_every_stage_from_the_first_sample(mode, period_s):
    block = make_farm(days=0.1 if period_s == 1 else 5, period_s=period_s).block()
    site = Site("hill", DetectionSettings(mode=mode))
    live = FleetPage(Observed(DetectionSettings(), {site.name: site}, loaded=True, unready=""))
    for rows in np.split(block.rows, [1, 4, 16, 64, 256, 1024]):
        site.feed_block(replace(block, rows=rows), NOW_US)
        html = live.render("")
        assert not re.search(r"\b(nan|inf|None)\b", live.render("turbine=T01"))
        assert html.count("<article") == len(site.turbines)
        assert not re.search(r"\b(nan|inf|None)\b", html)
    assert html.count('role="img"') == 3 * 4


def test_a_short_replay_shows_no_gaps_between_its_samples():
    farm = make_farm(days=3)
    farm.speed_mps[:] = 8.0
    series = replay(farm).figures["T01"].over_time
    assert series.slot_us == HOUR_US // 6
    assert set(np.diff(series.x)) == {series.slot_us}


def test_a_few_unused_rows_are_listed_but_leave_the_headline_alone():
    html = report_page([replay(turned())], rows=Rows(1000, 10, ["Refused 10 rows"]))
    assert headline(html) == "1 of 4 turbines needs a visit"
    assert section(html, "unused") == "Rows not used Refused 10 rows"

import re
from dataclasses import replace

import pytest

from monitor.engine.records import Pause
from monitor.engine.times import DAY_US, HOUR_US
from monitor.report.live import TURBINES_A_PAGE, Notice, Rejection
from tests.report.fleets import (
    NOW_US,
    Monitor,
    ago,
    alert,
    charted,
    detail,
    gap,
    headline,
    page,
    section,
    status,
    story,
    text,
)


def test_the_worklist_comes_first_worst_first_and_says_why():
    small = alert("small", severity="warning", evidence={"offset_deg": -6.04})
    statuses = [status("fine"), status("small", incidents=[small])]
    html = page([*statuses, status("large", incidents=[alert("large")])])
    worklist = section(html, "worklist")
    assert re.search(r"large Critical .*Offset \+130°.* small Warning .*Offset −6\.0°", worklist)
    assert "18 Jun 2015, 15:00 4 days" in worklist
    assert "What to do Check the vane." in worklist
    assert "fine" not in worklist
    assert charted(html) == ["large", "small", "fine"]


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ([], "Waiting for the first sample"),
        (["ok", "suspect"], "No turbine needs a visit"),
        (["warming_up", "not_judged"], "Warming up"),
        (["not_judged", "not_judged"], "No open incident, but no turbine is being judged"),
        (["ok", "not_judged"], "No open incident; 1 turbine is not being judged"),
    ],
)
def test_what_is_not_judged_does_not_pass_for_healthy(conditions, expected):
    statuses = [status(f"T{n}", condition=each) for n, each in enumerate(conditions)]
    assert headline(page(statuses)) == expected


def test_a_page_that_waits_names_its_broker_and_topics():
    seen = text(page([], broker="mqtt://hub:1883", topics=["scada/#"]))
    assert "to the broker at mqtt://hub:1883 , on scada/#" in seen


def test_a_turbine_that_has_lost_its_neighbours_also_shows_what_it_reads():
    lone = replace(detail(), recent=detail(hours=0).recent)
    monitor = Monitor([status("T1")])
    monitor.details = lambda keys: dict.fromkeys(keys, lone)
    assert re.findall(r"\w+ over \w+", section(monitor.page(), "turbines")) == [
        "Residual over time",
        "Direction over speed",
        "Direction over time",
    ]


def test_a_lull_does_not_reorder_turbines_and_numbers_sort_as_numbers():
    statuses = [status("T10", condition="not_judged"), status("T9"), status("T11")]
    html = page([*statuses, status("T12", condition="suspect")])
    assert charted(html) == ["T12", "T9", "T10", "T11"]


def test_a_small_site_says_what_it_cannot_judge():
    html = page([status("mast", cannot_judge=["offset", "drift", "speed_bias"], offset_deg=None)])
    assert headline(html) == "No open incident"
    assert "Cannot be judged here: offset, drift or speed bias." in text(html)
    assert "It takes three sensors" in text(html)
    assert "Offset unknown" in text(html)


def test_a_silent_site_is_one_job_and_only_in_its_own_view():
    statuses = [status("T1"), status("T2"), status("T1", "east")]
    silence = [alert(None, "north", "silent")]
    html = page(statuses, alerts=silence)
    assert headline(html) == "1 site is silent"
    assert html.count('class="job ') == 1
    assert "Sites, worst first north Silent" in text(html)
    assert 'class="job ' not in page(statuses, "site=east", alerts=silence)


def test_a_resolved_incident_is_shaded_but_is_not_a_job():
    html = page([status("T1")], alerts=story("T1", (100, {"offset_deg": 9.0}), ended=50))
    assert 'class="job ' not in html
    assert '<rect class="band" x="80.0%" width="10.0%"' in html


def test_a_turbine_without_residuals_shows_what_it_reads():
    html = page([status("T1", condition="warming_up", judged=0, offset_deg=None)], hours=0)
    assert "Direction over time" in html
    assert "Residual" not in text(html)
    assert not re.search(r"\bnan\b", html)


@pytest.mark.slow
def test_ten_thousand_turbines_make_a_page_of_bounded_size():
    def fleet(size):
        names = [(f"T{n % 4}", f"site {n // 4}") for n in range(size)]
        return [status(*name, incidents=[alert(*name)]) for name in names]

    def silences(size):
        return [alert(None, f"site {n}", "silent") for n in range(size // 4)]

    small, large = (page(fleet(size), alerts=silences(size)) for size in (400, 10_000))
    assert len(large) < 1.02 * len(small)
    assert headline(large).startswith("10,000 of 10,000 turbines need a visit")


def test_details_are_asked_once_for_the_turbines_shown_and_pages_reach_them_all():
    statuses = [status(f"T{n:03}") for n in range(60)]
    monitor = Monitor(statuses)
    for number in (1, 2, 3):
        monitor.page(f"page={number}")
    calls = monitor.asked
    assert [len(keys) for keys in calls] == [TURBINES_A_PAGE, TURBINES_A_PAGE, 12]
    assert [turbine for keys in calls for _, turbine in keys] == [s.turbine for s in statuses]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("site=A%26B", ["T1", "T10"]),
        ("site=A%26B&turbine=T1", ["T1"]),
        ("find=+t1+", ["T1", "T10"]),
        ("find=SOUTH", ["U1"]),
        ("site=nowhere", []),
        ("page=99", ["T1", "T10", "U1"]),
        ("page=-1&%ff=%&&=", ["T1", "T10", "U1"]),
        ("page=" + "9" * 5000, ["T1", "T10", "U1"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_the_query_narrows_the_view(query, expected):
    statuses = [status("T1", "A&B"), status("T10", "A&B"), status("U1", "south")]
    assert charted(page(statuses, query)) == expected


@pytest.mark.parametrize(
    ("find", "expected"),
    [
        ("north/T07", "north / T07"),
        ("north T07", "north / T07"),
        ("t07 / NORTH", "north / T07"),
        ("north t7", "north / T07"),
        ("t58", "north / T058"),
        ("cote", "Côte d'Or / T07"),
        ("Co\u0302te", "Côte d'Or / T07"),
        ("d\u2019or", "Côte d'Or / T07"),
        ("hog", "Høg / T1"),
    ],
)
def test_a_search_finds_a_turbine_as_it_is_typed_and_names_its_site(find, expected):
    statuses = [status("T07"), status("T058"), status("T07", "Côte d'Or"), status("T1", "Høg")]
    assert text(page(statuses, f"find={find}")).startswith(f"All turbines / {expected} ")


def test_several_matches_at_one_site_name_it_too():
    html = page([status("T07"), status("T08"), status("U1", "south")], "find=t0")
    assert "T07 north OK" in text(html)


@pytest.mark.parametrize(
    ("query", "expected", "elsewhere"),
    [
        ("site=north&turbine=T1", "T1 has no open incident", "1 other turbine at north needs"),
        ("find=north/T1", "T1 has no open incident", "1 other turbine at north needs"),
        ("turbine=calm", "calm is not being judged: calm wind", "1 other turbine at north"),
        ("site=south", "No turbine at south needs a visit", "1 other turbine needs"),
        ("find=T1", "No turbine found needs a visit", "1 other turbine needs"),
        ("site=north&turbine=T2", "T2: offset +130° for 4 days", None),
    ],
)
def test_the_headline_speaks_of_what_is_in_view_and_points_to_the_rest(query, expected, elsewhere):
    calm = status("calm", condition="not_judged", note="calm wind")
    faulty = status("T2", incidents=[alert("T2")])
    html = page([status("T1"), faulty, calm, status("T1", "south")], query)
    assert headline(html) == expected
    assert f"<title>{expected} ·" in html
    assert elsewhere in text(html) if elsewhere else "other turbine" not in text(html)


def test_a_silent_turbine_alone_in_view_goes_by_its_sites_time():
    silence = alert("T1", kind="silent", hours_ago=72, time=ago(70))
    statuses = [status("T1", incidents=[silence], last_sample=ago(72)), status("T2")]
    html = page(statuses, "site=north&turbine=T1")
    assert headline(html) == "T1: silent for 3 days"
    assert "19 Jun 2015, 19:00 3 days" in section(html, "worklist")
    assert "No usable data for 3 days" in text(html)
    assert '<rect class="band gap" x="87.41%" width="12.59%"' in html


def test_a_silent_sites_time_runs_on_from_the_arrival_of_its_last_sample():
    later_us = NOW_US + 4000 * DAY_US
    silence = alert(None, kind="silent", hours_ago=0)
    html = page(
        [status("T1")],
        "turbine=T1",
        alerts=[silence],
        time_us=later_us,
        arrived_us={"north": later_us - 72 * HOUR_US},
    )
    assert headline(html) == "T1 cannot be watched: its site is silent"
    assert "No usable data for 3 days" in text(html)


REJECTION = Rejection("scada/north/T1", "no field 'wind_speed'; set the source's `fields.speed`")


def test_with_only_rejected_messages_the_page_gives_the_cause_and_the_setting():
    html = page([], rejections=[REJECTION])
    assert headline(html) == "No message could be used"
    assert f"scada/north/T1: {REJECTION.cause}" in text(html)


@pytest.mark.parametrize(("turbine", "explained"), [(None, True), ("T1", True), ("T10", False)])
def test_a_silence_whose_messages_are_rejected_is_not_blamed_on_the_link(turbine, explained):
    silence = alert(turbine, kind="silent", advice="check its link")
    statuses = [status("T1"), status("T10"), status("U1", "south")]
    jobs = section(page(statuses, alerts=[silence], rejections=[REJECTION]), "worklist")
    assert (REJECTION.cause in jobs, "Check its link" in jobs) == (explained, not explained)


def test_a_turbines_view_has_its_whole_record_and_over_a_year_of_its_level():
    faults = [
        story("T1", (h, {"offset_deg": h / 100}), ended=h - 24) for h in range(1000, 9000, 1000)
    ]
    alerts = [one for each in [*faults, gap("T2", 5)] for one in each]
    monitor = Monitor([status("T1"), status("T2")], alerts, days=500)
    seen = text(monitor.page("site=north&turbine=T1")).partition("Whole record")[2]
    assert "Residual by day 7 Feb 2014 to 22 Jun 2015" in seen
    assert all(f"Offset +{size}°" in seen for size in range(10, 90, 10))
    assert "T2" not in seen
    assert "5 earlier incidents" in text(monitor.page())


def test_a_notice_on_one_site_stays_out_of_the_views_of_others():
    notices = [Notice("The session was lost."), Notice("Site east is set aside.", "east")]
    monitor = Monitor([status("T1")], notices=notices)
    assert text(monitor.page()).startswith("The session was lost. Site east is set aside.")
    assert "set aside" in text(monitor.page("site=east"))
    assert text(monitor.page("site=north")).startswith("The session was lost. All turbines")


def test_warm_up_shows_its_progress_also_in_a_lull():
    learning = status("T1", condition="warming_up", warm_up=0.5)
    becalmed = status("T2", condition="not_judged", note="calm wind", warm_up=0.999)
    seen = text(page([learning, becalmed, status("T3")]))
    assert "1 Warming up 74% done" in seen
    assert re.findall(r"(T\d) \D*(\d+)% of warm-up done", seen) == [("T1", "50"), ("T2", "99")]


def test_a_sensor_that_was_dead_from_its_first_message_has_its_time_too():
    silence = alert("T1", kind="silent", hours_ago=72)
    dead = status("T1", incidents=[silence], samples=0, judged=0, last_sample=None)
    assert headline(page([dead], "turbine=T1")) == "T1: silent for 3 days"


def test_a_cup_with_no_vane_has_a_card_without_charts():
    html = page([status("Spd40m", signal="none", cannot_judge=["offset", "stuck"])])
    assert (charted(html), "<figure" in html) == (["Spd40m"], False)
    assert "Cannot judge offset or stuck. A cup with no vane gives only a speed." in text(html)


def test_one_turbines_blind_spot_is_not_claimed_for_the_rest():
    statuses = [status(f"T{number}", cannot_judge=["yaw_error"]) for number in range(5)]
    seen = text(page([*statuses, status("far", cannot_judge=["offset", "yaw_error"])]))
    assert "Cannot judge yaw error on 5 of 6 turbines. A yaw error shows only" in seen
    assert "Cannot judge offset or yaw error on far. It takes three sensors" in seen


@pytest.mark.parametrize("later", ["T1", None])
def test_a_job_under_two_pauses_gives_the_later_end(later):
    pauses = [
        Pause(
            site="north", turbine=one, since="2031-01-01T00:00:00Z", until=f"{year}-01-02T00:00:00Z"
        )
        for one, year in {"T1": 2031, None: 2031, later: 2032}.items()
    ]
    jobs = section(page([status("T1")], alerts=[alert("T1")], pauses=pauses), "worklist")
    assert ("2032" in jobs, "2031" in jobs) == (True, False)

import re

import pytest

from monitor.engine.times import HOUR_US, rfc3339
from monitor.report.page import live_page
from monitor.report.selection import TURBINES_A_PAGE
from tests.report.fleets import NOW_US, alert, page, status, text


def headline(html):
    return re.search("<h1>(.*)</h1>", html)[1]


def charted(html):
    return re.findall(r'-name"><bdi>(.*?)</bdi>', html)


def test_the_worklist_comes_first_worst_first_and_says_why():
    small = alert("small", severity="warning", evidence={"offset_deg": -6.04})
    statuses = [status("fine"), status("small", incidents=[small])]
    html = page([*statuses, status("large", incidents=[alert("large")])])
    worklist = text(html).split("Worklist")[1].split("Turbines, worst first")[0]
    assert re.search(r"large Critical .*Offset \+130°.* small Warning .*Offset −6\.0°", worklist)
    assert "18 Jun 2015, 15:00 4 days" in worklist
    assert "What to check The vane." in worklist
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
    html = page(statuses, site_incidents=silence)
    assert headline(html) == "1 site is silent"
    assert html.count('class="job ') == 1
    assert "Sites, worst first north Silent" in text(html)
    assert 'class="job ' not in page(statuses, "site=east", silence)


def test_a_resolved_incident_is_shaded_but_is_not_a_job():
    ended = alert("T1", state="resolved", time=rfc3339(NOW_US - 50 * HOUR_US))
    html = page([status("T1")], past=[ended])
    assert 'class="job ' not in html
    assert '<rect class="band" x="80.0%" width="10.0%"' in html


def test_a_turbine_without_residuals_shows_what_it_reads():
    html = page([status("T1", condition="warming_up", judged=0, offset_deg=None)], hours=0)
    assert "Direction over time" in html
    assert "Residual" not in text(html)
    assert not re.search(r"\bnan\b", html)


def test_ten_thousand_turbines_make_a_page_of_bounded_size():
    def fleet(size):
        names = [(f"T{n % 4}", f"site {n // 4}") for n in range(size)]
        return [status(*name, incidents=[alert(*name)]) for name in names]

    def silences(size):
        return [alert(None, f"site {n}", "silent") for n in range(size // 4)]

    small, large = (page(fleet(size), site_incidents=silences(size)) for size in (400, 10_000))
    assert len(large) < 1.02 * len(small)
    assert headline(large).startswith("10,000 of 10,000 turbines need a visit")


def test_details_are_asked_once_for_the_turbines_shown_and_pages_reach_them_all():
    statuses = [status(f"T{n:03}") for n in range(60)]
    calls = []
    for number in (1, 2, 3):
        "".join(live_page(f"page={number}", statuses, [], lambda keys: calls.append(keys) or {}))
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

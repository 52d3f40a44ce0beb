"""The map of a site, the wake plots, and what the pages say while north is unknown."""

import re

import numpy as np
import pytest
from msgspec.structs import replace

from monitor.engine.records import Ack, Pause, gather
from monitor.report.charts import WIDTH
from monitor.report.site_map import draw_map
from monitor.report.wake_chart import wake_chart
from tests.report.fleets import (
    ago,
    alert,
    page,
    report,
    section,
    site_north,
    status,
    text,
    wake_plot,
)

PLACES = [("T1", 0, 0, -15.2), ("T2", 400, 0, 2.0), ("T3", 0, 800, None)]


@pytest.mark.parametrize("make", [page, report])
def test_the_map_has_each_error_with_its_correction_and_its_evidence(make):
    north = site_north(PLACES, wakes=[wake_plot("T1", 90)])
    html = make([status(name) for name, *_ in PLACES], north=north)
    seen = section(html, "north")
    assert "T1 −15° ±3° correct by +15° T2 +2.0° ±3° T3 unknown" in seen
    assert "North is known from the wakes." in seen
    assert re.search("T1 reads −15° .* upwind stands at 90°", seen)
    assert re.findall(r'class="needle" transform="rotate\((.*?)\)', html) == ["2.0", "-15.2"]


def off_north(turbine, **order):
    evidence = {"north_error_deg": 30.0, "uncertainty_deg": 3.0} | order
    return status(turbine, incidents=[alert(turbine, kind="north", evidence=evidence)])


def test_each_turbine_over_the_tolerance_has_a_correction_or_a_reason():
    orders = {
        "correct by −30°": {"correction_deg": -30.0},
        "correct by −22°, after the rest of its job": {
            "correction_deg": -22.0,
            "vane_error_deg": 8,
        },
        "align its vane": {"vane_error_deg": 30.0},
        "see its job, which starts with a check": {
            "vane_doubt_deg": 30.0,
            "if_vane_true_deg": -30.0,
            "if_vane_turned_deg": 0.0,
        },
        "its repair is being verified": {"repair": "verifying"},
    }
    statuses = [off_north(f"T{n}", **order) for n, order in enumerate(orders.values())]
    north = site_north([(f"T{n}", 300 * n, 0, deg) for n, deg in enumerate([30] * 5 + [11, 20])])
    north.view.turbines[:] = [replace(one, beyond_tolerance=False) for one in north.view.turbines]
    seen = section(report([*statuses, status("T5"), status("T6")], north=north), "north")
    for number, advice in enumerate([*orders, "too near the tolerance", "not yet confirmed"]):
        assert re.search(rf"T{number} \+\d+° ±3° {advice}", seen)


@pytest.mark.parametrize("prefix", ["T0", "Wind farm east WTG-0"])
def test_each_turbine_on_a_large_map_has_a_name_of_its_own(prefix):
    places = [(f"{prefix}{n:02}", 1100 * (n % 3), 470 * (n // 3), 5.0 * n - 170) for n in range(68)]
    for mark in draw_map(site_north(places).view).marks:
        assert mark.label.name.endswith(mark.turbine.turbine[-3:])


def test_work_in_hand_shows_wherever_a_turbine_of_a_large_north_job_is():
    statuses = [off_north(f"T{n:02}", correction_deg=-30.0) for n in range(62)]
    (record,) = gather(statuses[40].incidents)
    record = replace(record, ack=Ack(time=ago(1), note="", stage=record.stages[0]))
    pause = Pause(site="north", turbine="T50", since=ago(1), until=ago(-9))
    north = site_north([(one.turbine, 300 * n, 0, 30.0) for n, one in enumerate(statuses)])
    html = page(statuses, "page=3", records=[record], pauses=[pause], north=north)
    for name in "worklist", "north", "overview", "turbines":
        for turbine, badge in ("T40", "In hand"), ("T50", "Paused"):
            assert re.search(f"{turbine} [^T]*{badge}", section(html, name))


def test_the_map_has_north_up_east_to_the_right_and_one_scale():
    drawn = draw_map(site_north(PLACES).view)
    t3, t2, t1 = drawn.marks
    assert (t1.y - t3.y, t1.x - t3.x, t1.y - t2.y) == pytest.approx((2 * (t2.x - t1.x), 0, 0))
    length, words = drawn.scale
    assert (words, length) == ("200 m", pytest.approx((t2.x - t1.x) / 2, abs=0.1))


@pytest.mark.parametrize(
    "places",
    [[(5, 5)], [(0, 0)] * 3, [(n, 0) for n in range(0, 9000, 300)], np.ndindex(50, 40)],
    ids=["one", "a mast", "a row", "2,000"],
)
def test_any_site_fits_its_map(places):
    turbines = [(f"T{n}", 300.0 * x, 300.0 * y, n % 30 - 15.0) for n, (x, y) in enumerate(places)]
    drawn = draw_map(site_north(turbines).view)
    assert len(drawn.marks) == len(turbines)
    assert all(0 < one.x < drawn.width and 0 < one.y < drawn.height <= 720 for one in drawn.marks)


@pytest.mark.parametrize(
    ("bearing_deg", "error_deg", "is_true", "dip_deg"),
    [(92.5, -15, True, 77.5), (352.5, 20, True, 12.5), (92.5, -15, False, 92.5)],
)
def test_a_dip_misses_its_neighbour_by_the_turbines_error(bearing_deg, error_deg, is_true, dip_deg):
    chart = wake_chart(wake_plot("T1", bearing_deg, is_true), error_deg)
    x, y = np.array(re.findall(r"M(\d+) (\d+)", chart.dots), float).T
    assert x[y.argmax()] / WIDTH * 360 == pytest.approx(dip_deg, abs=0.5)
    assert chart.bearings[0].percent == pytest.approx(bearing_deg / 3.6, abs=0.1)
    assert bool(chart.line) == is_true


@pytest.mark.parametrize("make", [page, report])
def test_an_unknown_north_is_said_once_with_the_way_to_supply_it(make):
    unknown = [status(f"T{n}", "east", north_note="Give --layout.") for n in range(5)]
    html = make(unknown)
    assert text(html).count("True north is unknown. Give --layout.") == 1
    assert section(html, "north") == ""
    known = status("U1", "west", north_error_deg=-3.0, north_uncertainty_deg=2.0)
    seen = text(make([*unknown, known]))
    assert "True north is unknown for 5 turbines at east. Give --layout." in seen
    assert "North error −3.0° ±2°" in seen

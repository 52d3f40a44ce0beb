import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.records import gather
from monitor.engine.times import DAY_US, HOUR_US
from monitor.engine.views import RECENT, TREND
from monitor.report import charts, time_axis
from monitor.report.figures import Series, level_series, live_figures
from monitor.report.rose import ROSE_RADIUS, draw_rose
from tests.report.fleets import NOW_US, detail, gap, story


def rose_of(directions_deg, flagged=False):
    recent = np.zeros(len(directions_deg), RECENT)
    recent["direction_deg"], recent["speed_mps"], recent["flagged"] = directions_deg, 6, flagged
    return draw_rose(live_figures(replace(detail(), recent=recent)).rose)


def time_chart_of(hours, residuals_deg, span_us=(0, 10 * HOUR_US)):
    series = Series("residual", np.multiply(hours, HOUR_US), np.array(residuals_deg), None, HOUR_US)
    return charts.time_chart(series, "signed", [], *span_us)


def line_of(angles_deg, axis):
    curve = Series("residual", np.arange(len(angles_deg)), np.array(angles_deg))
    return charts.speed_chart(Series("residual", np.ones(1), np.zeros(1)), curve, axis).line


def numbers(path):
    return [float(number) for number in re.findall(r"-?[\d.]+", path)]


def test_directions_either_side_of_north_make_one_petal_and_a_northerly_median():
    rose = rose_of([358, 359, 360, 1, 2, np.nan])
    assert (rose.median_deg, rose.samples) == (0, 5)
    assert rose.petals[-1].count("z") == 1


@given(st.lists(st.integers(-60, 60), min_size=1), st.integers(0, 359))
def test_the_median_turns_with_the_samples(spread_deg, turn_deg):
    median_deg = rose_of((np.array(spread_deg) + turn_deg) % 360).median_deg
    assert abs((median_deg - turn_deg + 180) % 360 - 180 - np.median(spread_deg)) <= 0.5


def test_opposite_directions_have_no_median():
    assert rose_of([90, 270]).median_deg is None


def test_a_flag_in_the_east_is_drawn_to_the_right():
    rose = rose_of([0, 0, 90], flagged=[False, False, True])
    x, y = numbers(rose.flags)[:2]
    assert rose.flagged == 1
    assert x > ROSE_RADIUS
    assert abs(y) < 2


def test_residuals_across_the_wrap_are_unjoined_dots_at_both_edges():
    dots = time_chart_of([0, 1, 2], [179, -179, 179]).dots
    assert re.fullmatch(r"(m-?\d+ -?\d+h0){3}", dots)
    heights = np.cumsum(numbers(dots)[1::3]) / charts.HEIGHT
    assert heights == pytest.approx([0.04, 0.96, 0.04], abs=0.01)


def test_hours_without_a_verdict_are_marked():
    assert time_chart_of([0, 1, 5, 6], [0, 0, 0, 0]).not_judged == "M120 0H300M420 0H600"


@pytest.mark.parametrize(
    ("angles_deg", "axis", "pen"),
    [
        ([-2, -1, 1, 2], "signed", "MLLL"),
        ([358, 359, 1, 2], "signed", "MLLL"),
        ([175, 179, -179, -175], "signed", "MLML"),
        ([1, 2, np.nan, 2, 1], "signed", "MLML"),
        ([358, 359, 1, 2], "compass", "MLML"),
        ([175, 179, -179, -175], "compass", "MLLL"),
    ],
)
def test_the_fit_lifts_the_pen_at_the_wrap_and_where_unknown(angles_deg, axis, pen):
    assert "".join(re.findall("[ML]", line_of(angles_deg, axis))) == pen


def test_a_lone_sensors_fit_stays_north_when_its_samples_straddle_north():
    curve = live_figures(detail(hours=0)).curve
    assert curve.quantity == "direction"
    assert np.abs(curve.angles_deg[3:12]).max() < 15
    assert np.isnan(curve.angles_deg[20])


@given(st.floats(np.log(HOUR_US / 6), np.log(7000 * 365 * DAY_US)))
def test_any_span_gets_a_few_time_labels(log_span):
    ticks = time_chart_of([0], [0], (NOW_US, NOW_US + int(np.exp(log_span)))).ticks
    assert 1 <= len(ticks) <= 8
    assert all(0 <= tick.percent <= 100 for tick in ticks)


TWO_YEARS_US = NOW_US - 730 * DAY_US, NOW_US


def labels_of(alerts, times_us=range(*TWO_YEARS_US, DAY_US)):
    bands = time_axis.bands(gather(alerts), *TWO_YEARS_US)
    return time_axis.labels(bands, np.array(times_us))


def test_every_tick_of_two_years_has_its_year():
    ticks = time_axis.ticks(*TWO_YEARS_US)
    assert [tick.label for tick in ticks][:3] == ["Jul 2013", "Oct 2013", "Jan 2014"]
    assert len(ticks) == 8


@pytest.mark.parametrize("days_ago", [8, 200, 400, 728])
def test_two_steps_six_days_apart_are_both_labelled_wherever_they_lie(days_ago):
    steps = (24 * days_ago, {"offset_deg": 131.0}), (24 * (days_ago - 6), {"offset_deg": 23.0})
    gaps = [one for hours in range(100, 9000, 300) for one in gap("T1", hours)]
    assert {label.size for label in labels_of(story("T1", *steps) + gaps)} == {"+131°", "+23°"}


@given(st.sets(st.integers(1, 729), min_size=1, max_size=30))
def test_labels_never_overlap_and_the_present_stage_has_one(days_ago):
    starts = enumerate(sorted(days_ago, reverse=True))
    steps = [(24 * days, {"offset_deg": 5.0 * number}) for number, days in starts]
    labels = labels_of(story("T1", *steps))
    assert max(label.percent for label in labels) > 99.4 - min(days_ago) / 7.3
    for row in {label.row for label in labels}:
        ends = [end for label in sorted(labels) if label.row == row for end in label.ends]
        assert np.diff(np.ravel(sorted(np.reshape(ends, (-1, 2)).tolist()))).min() > -1e-9


def test_the_longest_stages_are_labelled_and_no_blip_beside_them():
    sizes = {
        300: 90.0,
        299: 20.0,
        248: 60.0,
        247: -30.0,
        207: 40.0,
        206: 10.0,
        176: 70.0,
        175: 50.0,
    }
    steps = [(24 * days, {"offset_deg": deg}) for days, deg in sizes.items()]
    labelled = {label.size for label in labels_of(story("T1", *steps, ended=24 * 155))}
    longest = ["+20°", "−30°", "+10°", "+50°"]
    assert len(labelled) >= 2
    assert labelled == set(longest[: len(labelled)])


def test_a_stage_is_not_long_for_spanning_an_outage():
    steps = [(24 * days, {"offset_deg": days / 10}) for days in (700, 640, 570, 490, 400)]
    times_us = range(TWO_YEARS_US[0], NOW_US - 399 * DAY_US, DAY_US)
    labelled = {label.size for label in labels_of(story("T1", *steps, ended=24), times_us)}
    assert "+49°" in labelled
    assert "+40°" not in labelled


def test_the_hours_after_the_stored_days_are_added_as_days_across_the_wrap():
    days = np.array([(0, 5.0), (DAY_US, 6.0)], TREND)
    hours = np.array([(30 * HOUR_US, 90.0), (49 * HOUR_US, 178.0), (50 * HOUR_US, -176.0)], TREND)
    series = level_series(days, hours)
    assert series.x.tolist() == [0, DAY_US, 2 * DAY_US]
    assert series.angles_deg == pytest.approx([5, 6, -179])

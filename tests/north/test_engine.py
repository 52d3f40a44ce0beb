"""True north in a running site."""

import numpy as np
import pytest
from msgspec.structs import replace

from monitor.engine.angles import signed
from monitor.engine.model.north.sums import FRAMED_SLOTS, NorthSums
from monitor.engine.places import Place
from monitor.engine.reference import ReferenceSeries
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from tests.engine.arrays import judged, on_grid
from tests.engine.running import day, story
from tests.farm import NOW_US, make_farm
from tests.north.farms import SCATTERED, layout_of, sum_wakes, waked_farm
from tests.north.test_layout_fit import grid, wind

SETTINGS = DetectionSettings()
ERRORS_DEG = np.array([2.0, -25.0, 140.0, -6.0, 0.0])


def run(farm, layout=None, settings=SETTINGS, **options):
    site = Site("hill", settings, layout=layout, **options)
    return site, site.feed_block(farm.block(), NOW_US).alerts


def run_with_layout(farm, **options):
    return run(farm, layout_of(farm, SCATTERED), **options)


def series_of(farm, true_deg, every=6):
    times_us = farm.time_us[::every, 0]
    return ReferenceSeries.of(times_us, true_deg[::every], np.full(len(times_us), 8.0))


def assert_errors(site, errors_deg, within_deg=2.0):
    found = [status.north_error_deg for status in site.status()]
    assert None not in found, site.north().note
    assert abs(signed(np.array(found) - errors_deg)).max() < within_deg


def open_faults(site):
    return {(alert.turbine, alert.kind) for alert in site.incidents()}


def days_of(farm, start, end):
    farm.sent[:] = False
    farm.sent[farm.at(start) : farm.at(end)] = True
    return farm.block()


def test_each_turbine_beyond_the_tolerance_is_told_its_correction():
    site, alerts = run_with_layout(waked_farm(errors_deg=ERRORS_DEG)[0])
    assert_errors(site, ERRORS_DEG)
    assert story(alerts) == [("T02", "north", "firing"), ("T03", "north", "firing")]
    found = alerts[0].evidence
    assert found["north_error_deg"] == -found["correction_deg"] == pytest.approx(-25, abs=2)
    assert (found["source"], 3 <= found["uncertainty_deg"] < 6) == ("wakes", True)
    assert f"add +{found['correction_deg']:.0f}°" in alerts[0].summary
    np.testing.assert_allclose(site.readings()["north_error_deg"], ERRORS_DEG, atol=2)
    view = site.north()
    assert [one.turbine for one in view.turbines if one.beyond_tolerance] == ["T02", "T03"]


def test_the_wake_plot_has_its_dips_at_the_neighbours_true_bearings():
    site, _ = run_with_layout(waked_farm(errors_deg=ERRORS_DEG + 60)[0])
    plot = next(one for one in site.wake_plots() if one.turbine == "T05")
    assert plot.is_true
    bearings_deg = np.array([source.bearing_deg for source in plot.sources])
    for values in (plot.observed, plot.fitted):
        deepest_deg = plot.direction_deg[np.nanargmin(np.array(values, float))]
        assert abs(signed(bearings_deg - deepest_deg)).min() < 8
    assert len(site.wake_plots(limit=2)) == 2


def test_the_tolerance_is_a_setting():
    farm, _ = waked_farm(errors_deg=ERRORS_DEG)
    site, _ = run_with_layout(farm, settings=DetectionSettings(north_tolerance_deg=30))
    assert open_faults(site) == {("T03", "north")}


def test_an_error_at_the_edge_does_not_flap():
    _, alerts = run_with_layout(waked_farm(errors_deg=[9, 10, 11, 12, 13], days=150)[0])
    assert {alert.state for alert in alerts} == {"firing"}


def test_without_a_source_it_says_how_to_supply_one():
    site, alerts = run(waked_farm(errors_deg=ERRORS_DEG, days=10)[0])
    assert not alerts
    for status in site.status():
        assert (status.north_error_deg, status.north_uncertainty_deg) == (None, None)
        assert "--layout" in status.north_note
    assert np.isnan(site.readings()["north_error_deg"]).all()
    assert (site.north().known, site.wake_plots()) == (False, [])


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda layout: {f"x{name}": place for name, place in layout.items()}, "'xT01'"),
        (lambda layout: {n: Place(p.y_m, p.x_m) for n, p in layout.items()}, "mirrored"),
        (lambda layout: dict(zip(reversed(layout), layout.values(), strict=True)), "names"),
        (lambda layout: dict(list(layout.items())[:2]), "three or more"),
    ],
)
def test_a_wrong_layout_raises_nothing_and_gives_the_reason(spoil, reason):
    farm, _ = waked_farm(errors_deg=ERRORS_DEG)
    site, alerts = run(farm, spoil(layout_of(farm, SCATTERED)))
    assert not alerts
    assert reason in site.north().note
    assert all(reason in status.north_note for status in site.status())


def test_a_map_grid_with_no_projection_asks_for_one():
    farm, _ = waked_farm(errors_deg=ERRORS_DEG)
    layout = {
        name: replace(one, true_axes=False) for name, one in layout_of(farm, SCATTERED).items()
    }
    site, alerts = run(farm, layout)
    assert (alerts, site.north().known) == ([], False)
    assert all("--crs" in status.north_note for status in site.status())


def test_a_lidar_casts_no_wake():
    farm, _ = waked_farm(errors_deg=ERRORS_DEG)
    layout = layout_of(farm, SCATTERED)
    lidar = {"lidar": Place(150.0, 0.0, casts_wake=False)}
    assert run(farm, layout | lidar)[0].north() == run(farm, layout)[0].north()


def test_misplaced_turbines_are_named_until_the_layout_is_mended():
    farm, (x_m, y_m) = make_farm(12, days=15), grid(1, 12)
    farm.speed_mps = wind(x_m, y_m, days=15)
    farm.power_kw = np.minimum(2 * farm.speed_mps**3, 2000)
    layout = layout_of(farm, np.c_[x_m, y_m])
    site = Site("hill", SETTINGS, layout=layout | {"T02": layout["T11"], "T11": layout["T02"]})
    site.feed_block(days_of(farm, 0, 14), NOW_US)
    for words in ("names do not fit the positions", "T02", "T11"):
        assert all(words in status.north_note for status in site.status())
    site, _ = Site.restore(site.snapshot(), SETTINGS, layout=layout)
    site.feed_block(days_of(farm, 14, 14.1), NOW_US)
    assert "do not fit" not in site.north().note


def test_the_kernel_sums_what_plain_arithmetic_does():
    farm, _ = waked_farm(days=7)
    judge, seen = judged(on_grid(farm.block().rows, 5), farm.turbines, layout_of(farm, SCATTERED))
    pointing = np.concatenate([one.model.pointing for one in seen])
    frame_deg = np.where(
        pointing["compared_slots"] >= FRAMED_SLOTS, pointing["reference_deg"], np.nan
    )
    speed_mps = np.concatenate([one.features.wind["speed_mps"] for one in seen])
    power_kw = np.concatenate([one.features.trust["power_kw"] for one in seen])
    expected, found = sum_wakes(frame_deg, speed_mps, power_kw), judge.memory.turbines(NorthSums)
    assert expected.counts.sum() > 1000
    np.testing.assert_array_equal(found["counts"].sum(axis=1), expected.counts)
    np.testing.assert_allclose(found["log_ratios"].sum(axis=1), expected.log_ratios, atol=1e-3)


def test_without_power_the_reason_says_so():
    farm, _ = waked_farm(days=10)
    farm.power_kw[:] = np.nan
    assert "power" in run_with_layout(farm)[0].north().note


def test_a_step_away_from_north_is_one_incident():
    farm, _ = waked_farm(days=50)
    farm.direction_deg[farm.at(35) :, 1] += 40
    site, alerts = run_with_layout(farm)
    assert story(alerts) == [("T02", "offset", "firing")]
    assert_errors(site, [0, 40, 0, 0, 0])

    assert story(site.accept("T02").alerts) == [("T02", "offset", "resolved")]
    assert_errors(site, [0, 40, 0, 0, 0])


def test_a_step_that_ends_near_north_is_corrected():
    farm, _ = waked_farm(errors_deg=[0, -30, 0, 0, 0], days=50)
    farm.direction_deg[farm.at(35) :, 1] += 130
    farm.direction_deg[farm.at(39) :, 1] -= 103
    site, alerts = run_with_layout(farm)
    ended = {one.kind: one for one in alerts if one.state == "resolved"}
    assert {kind: one.evidence["resolution"] for kind, one in ended.items()} == {
        "offset": "corrected",
        "north": "corrected",
    }
    assert 39 < day(ended["offset"].time) < 41
    # While it was 100° off, the open alert did not go on asking for +30°.
    told_deg = [one.evidence.get("correction_deg") for one in alerts if one.kind == "north"]
    assert told_deg[:2] == pytest.approx([30, -100], abs=3)
    assert not site.incidents()
    assert_errors(site, [0, -3, 0, 0, 0])


@pytest.mark.parametrize("turn_deg", [15, -100])
def test_a_whole_site_that_turns_is_found(turn_deg):
    farm, _ = waked_farm(days=105)
    farm.direction_deg[farm.at(60) :] += turn_deg
    site, alerts = run_with_layout(farm)
    assert story(alerts) == [(name, "north", "firing") for name in farm.turbines]
    assert abs(day(alerts[0].started_at) - 60) < 16
    assert_errors(site, turn_deg, 3)


@pytest.mark.parametrize("turbines", [1, 2, 5])
def test_an_hourly_reference_serves_a_site_of_any_size(turbines):
    errors_deg = ERRORS_DEG[1 : turbines + 1] if turbines < 5 else ERRORS_DEG
    farm, true_deg = waked_farm(SCATTERED[:turbines], errors_deg, days=14)
    site, alerts = run(farm, reference=series_of(farm, true_deg))
    assert_errors(site, errors_deg)
    assert site.turbines == farm.turbines
    assert [one.evidence["source"] for one in alerts] == ["reference"] * min(turbines, 2)


def test_a_lone_turbine_that_is_set_right_is_corrected():
    farm, true_deg = waked_farm(SCATTERED[:1], 30, days=35)
    farm.direction_deg[farm.at(20) :] -= 30
    site, alerts = run(farm, reference=series_of(farm, true_deg))
    assert story(alerts) == [("T01", "north", "firing"), ("T01", "north", "resolved")]
    assert_errors(site, 0, 1)


@pytest.mark.parametrize("turbines", [2, 5])
def test_a_marked_sensor_gives_north_and_is_never_blamed(turbines):
    farm, _ = waked_farm(SCATTERED[:turbines], days=40)
    farm.direction_deg[farm.at(20) :, 1:] += 25
    site, alerts = run(farm, {"T01": Place(true_north=True)})
    assert_errors(site, [0] + [25] * (turbines - 1))
    assert story(alerts) == [(name, "north", "firing") for name in farm.turbines[1:]]


@pytest.mark.parametrize("bias_deg", [0, 30])
def test_wakes_and_a_reference_are_combined_or_said_to_disagree(bias_deg):
    farm, true_deg = waked_farm(errors_deg=ERRORS_DEG)
    site, _ = run_with_layout(farm, reference=series_of(farm, true_deg + bias_deg))
    if bias_deg:
        assert all("disagree" in status.north_note for status in site.status())
        assert {status.north_error_deg for status in site.status()} == {None}
    else:
        assert_errors(site, ERRORS_DEG)
        assert site.north().source == "wakes and reference"


def test_corrections_are_withdrawn_once_the_sources_disagree():
    farm, true_deg = waked_farm(errors_deg=ERRORS_DEG, days=60)
    late = slice(farm.at(35), None, 6)
    series = ReferenceSeries.of(farm.time_us[late, 0], true_deg[late] + 60, farm.speed_mps[late, 0])
    _, alerts = run_with_layout(farm, reference=series)
    last = {alert.incident: alert for alert in alerts}.values()
    assert {alert.evidence.get("resolution") for alert in last} == {"withdrawn"}


def test_a_restart_changes_nothing():
    farm, true_deg = waked_farm(errors_deg=ERRORS_DEG)
    given = {"layout": layout_of(farm, SCATTERED), "reference": series_of(farm, true_deg)}
    whole, expected = run(farm, **given)
    site, alerts = Site("hill", SETTINGS, **given), []
    for start in range(0, 40, 5):
        alerts += site.feed_block(days_of(farm, start, start + 5), NOW_US).alerts
        site, _ = Site.restore(site.snapshot(), SETTINGS, **given)
    assert (alerts, site.status()) == (expected, whole.status())


def test_a_changed_layout_leaves_no_stale_answer():
    farm, _ = waked_farm(errors_deg=ERRORS_DEG, days=41)
    layout = layout_of(farm, SCATTERED)
    site = Site("hill", SETTINGS, layout=layout)
    site.feed_block(days_of(farm, 0, 40), NOW_US)

    def restarted(changed):
        again, _ = Site.restore(site.snapshot(), SETTINGS, layout=changed)
        assert not again.north().known
        return again, again.feed_block(days_of(farm, 40, 41), NOW_US).alerts

    for changed in (None, {n: replace(p, x_m=-p.x_m) for n, p in layout.items()}):
        again, alerts = restarted(changed)
        assert [one.evidence["resolution"] for one in alerts] == ["withdrawn"] * 2
        assert not again.north().known
    # The sums are kept, so a layout that is turned by a quarter is answered at once.
    again, _ = restarted({n: replace(p, x_m=p.y_m, y_m=-p.x_m) for n, p in layout.items()})
    assert_errors(again, ERRORS_DEG - 90)


def test_replacing_every_sensor_forgets_the_old_north():
    farm, true_deg = waked_farm(errors_deg=ERRORS_DEG, days=36)
    farm.direction_deg[farm.at(20) :] -= ERRORS_DEG + 70
    site = Site("hill", SETTINGS, reference=series_of(farm, true_deg))
    site.feed_block(days_of(farm, 0, 20), NOW_US)
    for name in farm.turbines:
        site.replaced(name)
    site.feed_block(days_of(farm, 20, 23), NOW_US)
    assert not site.north().known
    site.feed_block(days_of(farm, 23, 36), NOW_US)
    assert_errors(site, -70)


def test_north_stays_known_while_most_turbines_are_away():
    farm, _ = waked_farm(errors_deg=ERRORS_DEG, days=45)
    farm.sent[farm.at(40) :, 1:] = False
    assert_errors(run_with_layout(farm)[0], ERRORS_DEG)

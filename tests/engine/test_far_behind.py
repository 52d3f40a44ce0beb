"""Samples that come so late that their days, and the times of their fellows, have left memory."""

import functools

import numpy as np
import pytest
from msgspec.structs import replace

from monitor.engine import judging
from monitor.engine.archive import MemoryArchive
from monitor.engine.judge import Judge
from monitor.engine.samples import Refusal, SampleBlock
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_US, MINUTE_US, SECOND_US
from tests.engine.running import day, new_site, status_of
from tests.engine.test_late_data import assert_as_replayed, incidents
from tests.farm import NOW_US, START_US, make_farm

pytestmark = pytest.mark.slow
DOWN_US, UP_US = START_US + 10 * DAY_US, START_US + 40 * DAY_US


@functools.cache
def month_of_faults():
    farm = make_farm(5, days=42)
    farm.direction_deg[farm.at(12) : farm.at(13), 2] = 77
    farm.direction_deg[farm.at(20) : farm.at(25), 1] += 40
    farm.direction_deg[farm.at(37) :, 4] -= 30
    site = Site("hill", DetectionSettings(), history=True)
    expected = incidents(site.feed_block(farm.block(), NOW_US).alerts + site.finish().alerts)
    assert len(expected) == 3
    return farm.samples(), expected


ORDERS = {
    "turbine_after_turbine": lambda one: (one.turbine, one.time_us),
    "newest_first": lambda one: (one.turbine, -one.time_us),
    "all_newest_first": lambda one: -one.time_us,
    "at_random": lambda one: hash((one.time_us, one.direction_deg)),
}


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("order", ORDERS)
def test_an_outage_of_thirty_days_loses_nothing(order, restarts):
    samples, expected = month_of_faults()
    backlog = sorted((one for one in samples if DOWN_US <= one.time_us < UP_US), key=ORDERS[order])
    site = new_site()
    alerts = site.feed([one for one in samples if one.time_us < DOWN_US], DOWN_US).alerts
    for start in range(0, len(backlog), 4000):
        batch = backlog[start : start + 4000]
        output = site.feed(batch, UP_US)
        assert output.accepted == len(batch)
        alerts += output.alerts
        if restarts:
            site, _ = Site.restore(site.snapshot(), DetectionSettings())
    alerts += site.catch_up().alerts
    assert {one.reason for one in site.feed(backlog, UP_US).refused} == {Refusal.DUPLICATE}
    alerts += site.feed([one for one in samples if one.time_us >= UP_US], NOW_US).alerts
    assert_as_replayed(site, alerts + site.catch_up().alerts, samples, expected)
    assert all(status.judged > 0.9 * status.samples for status in site.status())


def test_live_samples_beside_a_backlog_are_kept_and_count_once():
    farm, site = make_farm(3, days=44), new_site()
    samples = farm.samples()
    before, backlog, live = samples[:4320], samples[4320:17_280], samples[17_280:]
    site.feed(before, DOWN_US)
    mixed = [one for at, new in enumerate(live) for one in (*backlog[3 * at : 3 * at + 3], new)]
    mixed, now_us = mixed + backlog[3 * len(live) :], live[-1].time_us
    assert site.feed(mixed, now_us).accepted == len(mixed)
    assert site.feed(mixed, now_us).accepted == 0
    site.catch_up()
    assert sum(status.judged for status in site.status()) > 0.97 * len(samples)


def test_a_sample_that_came_days_early_is_known_when_it_comes_again():
    samples, site = make_farm(days=4).samples(), new_site()
    early = samples[1090]
    output = site.feed([*samples[:400], early, *samples[400:560], early, *samples[560:]], NOW_US)
    assert output.accepted == sum(status.samples for status in site.status()) == len(samples)


@pytest.mark.parametrize("missing_days", [0.75, 20])
def test_what_an_export_lacks_is_judged_when_it_comes_live(missing_days):
    farm = make_farm(days=25)
    farm.direction_deg[farm.at(24.4) :, 1] = 77
    samples, site = farm.samples(), Site("hill", DetectionSettings(), history=True)
    expected = incidents(new_site().feed(samples, NOW_US).alerts)
    farm.sent[farm.at(25 - missing_days) :, 1] = False
    alerts = site.feed_block(farm.block(), NOW_US).alerts
    site, _ = Site.restore(site.snapshot(), DetectionSettings())
    output = site.feed([one for one in samples if one.turbine == "T02"], NOW_US)
    assert output.accepted == missing_days * 144
    assert [one[:2] for one in expected] == [("T02", "stuck")]
    assert_as_replayed(site, alerts + output.alerts + site.catch_up().alerts, samples, expected)


@pytest.mark.parametrize("period_s", [1, 0.1])
def test_fast_samples_that_come_half_an_hour_late_are_no_duplicates(period_s):
    farm, random = make_farm(2, days=period_s / 4, period_s=period_s), np.random.default_rng(0)
    farm.time_us += random.integers(period_s * SECOND_US, size=farm.time_us.shape)
    rows = farm.block().rows
    arrivals_us = rows["time_us"] + 30 * MINUTE_US * (random.random(len(rows)) < 0.2)
    block, site = SampleBlock("hill", farm.turbines, rows[arrivals_us.argsort()]), new_site()
    output = site.feed_block(block, NOW_US)
    assert (output.accepted, output.alerts + site.catch_up().alerts) == (len(rows), [])
    assert site.readings()["period_s"] == pytest.approx(period_s, rel=0.6)
    assert site.feed_block(block, NOW_US).accepted == 0


def test_late_samples_among_prompt_ones_are_no_spikes():
    farm = make_farm(3, days=1, period_s=5)
    farm.direction_deg += np.linspace(0, 24 * 140, len(farm.time_us))[:, None]
    rows = farm.block().rows
    is_late = np.random.default_rng(0).random(len(rows)) < 0.1
    rows = rows[(rows["time_us"] + 30 * MINUTE_US * is_late).argsort()]
    site = new_site()
    alerts = site.feed_block(SampleBlock("hill", farm.turbines, rows), NOW_US).alerts
    assert alerts + site.catch_up().alerts == []


@pytest.mark.parametrize(("turbines", "prompt"), [(3, 2), (5, 2), (2, 1)])
def test_a_stuck_vane_is_told_without_waiting_for_the_midnight_uploads(turbines, prompt):
    farm = make_farm(turbines, days=7)
    farm.direction_deg[farm.at(6 + 2 / 24) :, 0] = 77
    (on_time,) = new_site().feed_block(farm.block(), NOW_US).alerts
    uploads, site, told = {}, new_site(), []
    for one in farm.samples():
        is_slow = one.turbine not in farm.turbines[:prompt]
        uploads.setdefault(one.time_us + is_slow * (-one.time_us % DAY_US), []).append(one)
    for now_us, samples in sorted(uploads.items()):
        alerts = site.feed(samples, now_us).alerts + site.catch_up().alerts
        told += [(one.turbine, one.kind, now_us) for one in alerts if one.state == "firing"]
    ((turbine, _, told_us),) = [one for one in told if one[1] != "silent"]
    assert turbine == "T01"
    assert (told_us - START_US) / DAY_US <= day(on_time.time) + 1 / 144
    assert status_of(site, "T01").condition != "ok"


def test_one_late_sample_tells_nothing_of_other_turbines_past():
    farm, site = make_farm(6, days=3), new_site()
    # No silence at ten minutes a sample, though it would be at today's rate.
    farm.sent[farm.at(2.5) : farm.at(2.55), 3:] = False
    fast = make_farm(6, days=0.01, period_s=5)
    fast.time_us += 3 * DAY_US
    assert site.feed(farm.samples() + fast.samples(), NOW_US).alerts == []
    late = replace(fast.samples()[0], time_us=START_US + 2 * DAY_US + MINUTE_US)
    assert site.feed([late], NOW_US).accepted == 1
    assert site.catch_up().alerts == []


@pytest.mark.parametrize("days", [0.1, 3, 9, 31])
def test_the_work_for_a_late_sample_is_in_proportion_and_comes_in_slices(days, monkeypatch):
    samples, _ = month_of_faults()
    monkeypatch.setattr(judging, "SLICE_CELLS", 5 * 144)
    site, _ = Site.restore(fed_site(), DetectionSettings(), archive=MemoryArchive())
    before, late_us = site.incidents(), samples[-1].time_us - round(days * DAY_US) + 1
    site.feed([replace(samples[-1], time_us=late_us)], NOW_US)
    slots, follow = [], Judge.follow

    def counted(judge, block):
        slots[-1] += len(block.moments)
        return follow(judge, block)

    monkeypatch.setattr(Judge, "follow", counted)
    while site.late_samples:
        slots.append(0)
        assert site.catch_up().alerts == []
        if len(slots) == 2:
            site, _ = Site.restore(site.snapshot(), DetectionSettings(), archive=MemoryArchive())
    assert max(slots) <= 2 * 144
    assert days - 0.02 <= sum(slots) / 144 <= min(2 * days + 1, days + 8)
    assert site.incidents() == before != []


@functools.cache
def fed_site():
    site = new_site()
    site.feed(month_of_faults()[0], NOW_US)
    return site.snapshot()


def test_commands_hold_that_come_while_the_site_is_judging_again(monkeypatch):
    samples, _ = month_of_faults()
    monkeypatch.setattr(judging, "SLICE_CELLS", 10 * 5 * 144)
    site, _ = Site.restore(fed_site(), DetectionSettings(), archive=MemoryArchive())
    site.feed([replace(samples[0], time_us=START_US + 11 * DAY_US + 1)], NOW_US)
    site.catch_up()
    site.retire("T03")
    assert [one.evidence["resolution"] for one in site.accept("T05").alerts] == ["accepted"]
    assert site.is_catching_up
    while site.late_samples:
        assert site.catch_up().alerts == []
    assert {status.condition for status in site.status()} == {"ok"}


def test_a_name_that_retires_and_returns_has_none_of_its_old_samples():
    samples, _ = month_of_faults()
    site, _ = Site.restore(fed_site(), DetectionSettings())
    site.retire("T03")
    # Without its stuck day.
    own = [one for one in samples if one.turbine == "T03" and one.time_us > START_US + 14 * DAY_US]
    assert site.feed(own, NOW_US).accepted == len(own)
    assert site.catch_up().alerts == []
    assert status_of(site, "T03").samples == len(own)
    assert status_of(site, "T03").condition == "ok"

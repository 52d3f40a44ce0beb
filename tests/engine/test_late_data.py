"""However the samples arrive, each counts once and the incidents are those of a replay."""

import functools
from datetime import datetime

import numpy as np
import pytest
from msgspec.structs import replace

from monitor.engine.samples import Refusal
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.times import DAY_US, HOUR_US, MINUTE_US, SECOND_US
from tests.engine.running import day, new_site, status_of, story
from tests.farm import NOW_US, START_US, make_farm

FAULT_DAY = 12


def faulty_farm(turbines=4, period_s=600, seed=0):
    farm = make_farm(turbines, days=18, period_s=period_s, seed=seed)
    farm.direction_deg[farm.at(FAULT_DAY) :, 1] += 40
    farm.direction_deg[farm.at(5) : farm.at(6), 2] = 77
    return farm


def incidents(alerts):
    """Each one's turbine, last kind, whether it is open, and onset; silences aside."""
    last = {alert.incident: alert for alert in alerts if alert.kind != "silent"}
    return sorted(
        (one.turbine, one.kind, one.state != "resolved", datetime.fromisoformat(one.started_at))
        for one in last.values()
    )


@functools.cache
def replayed(turbines=4, period_s=600, seed=0):
    farm, site = (
        faulty_farm(turbines, period_s, seed),
        Site("hill", DetectionSettings(), history=True),
    )
    alerts = site.feed_block(farm.block(), NOW_US).alerts + site.finish().alerts
    assert len(incidents(alerts)) == 2
    return farm.samples(), incidents(alerts)


def assert_as_replayed(site, alerts, samples, expected):
    found = incidents(alerts)
    assert [one[:3] for one in found] == [one[:3] for one in expected]
    for one, other in zip(found, expected, strict=True):
        assert abs(one[3] - other[3]).total_seconds() <= 3600
    assert len({alert.id for alert in alerts}) == len(alerts)
    assert sum(status.samples for status in site.status()) == len(samples)


def deliver(samples, arrival_us, catch_up_every=None):
    site, alerts = new_site(), []
    ordered = sorted(samples, key=arrival_us)
    step = catch_up_every or len(ordered)
    for start in range(0, len(ordered), step):
        output = site.feed(ordered[start : start + step], NOW_US)
        assert not output.refused
        alerts += output.alerts + site.catch_up().alerts
    return site, alerts


@pytest.mark.parametrize("period_s", [600, 30])
@pytest.mark.parametrize("hours", [6, 72])
def test_uploads_turbine_after_turbine(hours, period_s):
    samples, expected = replayed(period_s=period_s)
    site, alerts = deliver(samples, lambda one: (one.time_us // (hours * HOUR_US), one.turbine))
    assert_as_replayed(site, alerts, samples, expected)
    assert "silent" not in {alert.kind for alert in alerts}
    assert all(status.judged > 0.75 * status.samples for status in site.status())


def test_one_turbine_that_uploads_in_a_rhythm_holds_up_nobody_and_is_not_silent():
    samples, expected = replayed(turbines=6)

    def arrival_us(one):
        slow = one.turbine == "T05"
        return one.time_us + slow * (-(one.time_us + 1) % (6 * HOUR_US))

    site, alerts = deliver(samples, arrival_us, catch_up_every=500)
    assert_as_replayed(site, alerts, samples, expected)
    assert "silent" not in {alert.kind for alert in alerts}


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("cut_off", [{"T02"}, {"T01", "T02", "T03", "T04"}])
def test_a_backlog_after_a_live_sample(cut_off, newest_first):
    samples, expected = replayed()
    start_us, end_us = (START_US + days * DAY_US for days in (FAULT_DAY - 1, FAULT_DAY + 2))

    def arrival_us(one):
        if one.turbine in cut_off and start_us <= one.time_us < end_us:
            return end_us + 3 * HOUR_US, one.turbine, -one.time_us if newest_first else one.time_us
        return one.time_us, "", 0

    site, alerts = deliver(samples, arrival_us, catch_up_every=2000)
    assert_as_replayed(site, alerts, samples, expected)
    assert status_of(site, "T02").judged > 0.85 * len(samples) / 4


@pytest.mark.parametrize("seed", range(12))
def test_any_delays_batches_repeats_and_restarts(seed):
    random = np.random.default_rng(seed)
    turbines, period_s = int(random.choice([3, 4, 7])), int(random.choice([600, 600, 120]))
    samples, expected = replayed(turbines, period_s, seed % 3)
    times_us = np.array([one.time_us for one in samples])
    names = np.array([one.turbine for one in samples])
    arrivals_us = times_us.astype(float)
    for name in np.unique(names):
        own = names == name
        batch_us = random.choice([1, HOUR_US, 6 * HOUR_US, DAY_US])
        arrivals_us[own] += -times_us[own] % batch_us
        arrivals_us[own] += random.choice([0, HOUR_US, 2 * DAY_US]) * random.random(own.sum())
        start_us = START_US + random.uniform(1, 16) * DAY_US
        end_us = start_us + random.uniform(0, 3.5) * DAY_US
        arrivals_us[own & (times_us > start_us) & (times_us < end_us)] = end_us + DAY_US * 0.4
    order = arrivals_us.argsort(kind="stable")

    site, alerts = new_site(), []
    for part in np.split(order, np.sort(random.integers(len(order), size=12))):
        batch = [samples[at] for at in part]
        output = site.feed(batch, NOW_US)
        assert output.accepted == len(batch)
        alerts += output.alerts
        site, _ = Site.restore(site.snapshot(), DetectionSettings())
        assert site.feed(batch[-700:], NOW_US).accepted == 0
        if random.random() < 0.5:
            alerts += site.catch_up().alerts
    assert_as_replayed(site, alerts + site.catch_up().alerts, samples, expected)


def test_a_backlog_at_ten_hertz_counts_once():
    samples = make_farm(1, days=0.05, period_s=0.1).samples()
    gaps = [samples[at : at + 1500] for at in range(1000, 40_000, 3000)]
    held_back = {one.time_us for gap in gaps for one in gap}
    site = new_site()
    site.feed([one for one in samples if one.time_us not in held_back], NOW_US)
    for gap in gaps:
        assert site.feed(gap[::-1], NOW_US).accepted == len(gap)
    assert {one.reason for one in site.feed(samples, NOW_US).refused} == {Refusal.DUPLICATE}
    assert site.status()[0].samples == len(samples)


@pytest.mark.parametrize(("days", "reason"), [(31.9, None), (32.1, Refusal.LATE)])
def test_the_limit_on_lateness(days, reason):
    samples, _ = replayed()
    site = new_site()
    site.feed(samples, NOW_US)
    late = replace(samples[-1], time_us=samples[-1].time_us - round(days * DAY_US) + MINUTE_US)
    assert [one.reason for one in site.feed([late], NOW_US).refused] == [reason] * bool(reason)


@pytest.mark.parametrize("wall_us", [0, START_US - 3 * HOUR_US, NOW_US - 3 * DAY_US])
def test_a_wrong_wall_clock_loses_nothing_and_2099_does_no_harm(wall_us):
    samples, expected = replayed()
    absurd = replace(samples[0], time_us=4_070_908_800 * SECOND_US)
    site = new_site()
    output = site.feed([absurd, *samples[:5000], absurd, *samples[5000:]], wall_us)
    assert [one.reason for one in output.refused] == [Refusal.FUTURE] * 2
    assert_as_replayed(site, output.alerts, samples, expected)


def test_a_site_that_uploads_every_six_hours_is_not_silent_in_between():
    samples, _ = replayed()
    site = new_site()
    for upload in range(3):
        site.feed(samples[upload * 144 : (upload + 1) * 144], START_US + (upload + 1) * 6 * HOUR_US)
        assert site.tick(6 * HOUR_US).alerts == []
    assert story(site.tick(12 * HOUR_US).alerts) == [(None, "silent", "firing")]


def test_an_accepted_offset_stays_accepted_after_late_data():
    samples, _ = replayed()
    late = [one for one in samples if one.turbine == "T04" and one.time_us > START_US + 11 * DAY_US]
    site = new_site()
    site.feed([one for one in samples if one is not late[0] and one is not late[200]], NOW_US)
    site.accept("T02")
    assert site.feed(late, NOW_US).accepted == 2
    assert site.catch_up().alerts == site.incidents() == []


@pytest.mark.parametrize("new_error_deg", [0, -25])
def test_a_replaced_sensors_overdue_samples_raise_nothing(new_error_deg):
    farm, site = make_farm(days=16), new_site()
    farm.direction_deg[farm.at(10) : farm.at(14.5), 1] += 40
    farm.direction_deg[farm.at(14.5) :, 1] += new_error_deg
    samples, cut = farm.samples(), 4 * farm.at(13)
    site.feed(samples[:cut], START_US + 13 * DAY_US)
    ended = site.replaced("T02", START_US + 14 * DAY_US + 12 * HOUR_US).alerts
    assert story(ended) == [("T02", "offset", "resolved")]
    site, _ = Site.restore(site.snapshot(), DetectionSettings())
    backlog = sorted(samples[cut:], key=lambda one: one.turbine)
    alerts = site.feed(backlog, START_US + 16 * DAY_US).alerts + site.catch_up().alerts
    assert story(alerts) == [("T02", "offset", "firing")] * bool(new_error_deg)
    assert all(day(alert.started_at) > 14.4 for alert in alerts)


def test_a_replacement_amid_replayed_data_does_not_wait_for_the_wall_clock():
    samples, site = replayed()[0], new_site()
    site.feed(samples[: 4 * 144 * 13], NOW_US)
    site.replaced("T02", NOW_US + 9 * DAY_US)
    alerts = site.feed(samples[4 * 144 * 13 :], NOW_US + 9 * DAY_US).alerts
    assert story(alerts) == [("T02", "offset", "firing")]


def test_a_late_sample_withdraws_no_fault_that_a_retired_turbine_bore_out():
    samples, site = faulty_farm(turbines=3).samples(), new_site()
    late = samples.pop(3 * 144 * 11)
    site.feed(samples, NOW_US)
    site.retire("T03")
    assert site.feed([late], NOW_US).accepted == 1
    assert site.catch_up().alerts == []
    assert [(one.turbine, one.kind) for one in site.incidents()] == [("T02", "offset")]


def test_the_gap_between_older_history_and_a_sites_own_samples_can_be_filled():
    samples, expected = replayed()
    older, gap, own = samples[:2304], samples[2304:8640], samples[8640:]
    site = new_site()
    alerts = site.feed(own, NOW_US).alerts
    site, _ = Site.restore(site.snapshot(), DetectionSettings(), history=True)
    alerts += site.feed(older, NOW_US).alerts
    site, _ = Site.restore(site.snapshot(), DetectionSettings())
    output = site.feed(older + gap, NOW_US)
    assert output.accepted == len(gap)
    assert_as_replayed(site, alerts + output.alerts + site.catch_up().alerts, samples, expected)


@pytest.mark.parametrize("history_days", [9, 13, 18])
def test_history_trains_a_site_that_has_already_seen_live_data(history_days):
    samples, expected = replayed()
    live = [one for one in samples if one.time_us >= START_US + 13 * DAY_US]
    history = [one for one in samples if one.time_us < START_US + history_days * DAY_US]
    site, alerts = new_site(), []
    assert site.feed(live, NOW_US).alerts == []
    for part in (history[:2000], history[2000:]):
        site, _ = Site.restore(site.snapshot(), DetectionSettings(), history=True)
        alerts += site.feed(part, NOW_US).alerts
    site, _ = Site.restore(site.snapshot(), DetectionSettings())
    alerts += site.catch_up().alerts
    assert [one[:3] for one in incidents(alerts)] == [one[:3] for one in expected]
    assert sum(status.samples for status in site.status()) == len({*history, *live})


def test_a_site_that_turns_to_uploads_is_not_silent_in_the_first():
    samples, expected = replayed()

    def arrival_us(one):
        if one.time_us < START_US + 8 * DAY_US:
            return one.time_us, ""
        return one.time_us - one.time_us % (6 * HOUR_US), one.turbine

    site, alerts = deliver(samples, arrival_us)
    assert_as_replayed(site, alerts, samples, expected)
    assert "silent" not in {alert.kind for alert in alerts}


def test_when_most_turbines_stop_in_a_rush_of_data_they_are_silent_once_it_pauses():
    farm, site = make_farm(days=3), new_site()
    farm.sent[farm.at(2) :, 1:] = False
    site.feed_block(farm.block(), NOW_US)
    assert site.late_samples
    assert [alert.turbine for alert in site.catch_up().alerts] == ["T02", "T03", "T04"]
    assert not site.late_samples

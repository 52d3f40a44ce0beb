"""Bad values and bad times are refused by reason, and harm no other sample."""

import math

import msgspec
import numpy as np
import pytest

from monitor.engine.results import Judgement
from monitor.engine.samples import Refusal, Sample, Signal
from monitor.engine.times import DAY_US, HOUR_US, MINUTE_US, SECOND_US
from tests.engine.running import alerts_of, new_site, story
from tests.farm import NOW_US, START_US, make_farm

replace = msgspec.structs.replace
GOOD = Sample("hill", "T01", START_US, 7.0, 180.0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"direction_deg": 0.0}, None),
        ({"direction_deg": 360.0}, None),
        ({"direction_deg": -1e-15}, None),
        ({"direction_deg": -9999.0}, Refusal.OUT_OF_RANGE),
        ({"direction_deg": 415.2}, Refusal.OUT_OF_RANGE),
        ({"direction_deg": 415.2, "signal": Signal.NACELLE}, None),
        ({"direction_deg": -999.0, "signal": Signal.NACELLE}, Refusal.OUT_OF_RANGE),
        ({"direction_deg": -12.0, "signal": Signal.VANE}, None),
        ({"direction_deg": math.inf}, Refusal.NOT_FINITE),
        ({"direction_deg": math.nan}, Refusal.MISSING_VALUE),
        ({"direction_deg": math.nan, "speed_mps": 0.0}, None),
        ({"speed_mps": math.nan}, Refusal.MISSING_VALUE),
        ({"speed_mps": -1.0}, Refusal.OUT_OF_RANGE),
        ({"speed_mps": 99.9}, Refusal.OUT_OF_RANGE),
        ({"power_kw": -9999.0}, None),
        ({"time_us": NOW_US + 3 * HOUR_US}, None),
        ({"time_us": NOW_US + 8 * DAY_US}, Refusal.FUTURE),
    ],
)
def test_values(change, reason):
    site = new_site()
    output = site.feed([replace(GOOD, **change)], NOW_US)
    assert [refused.reason for refused in output.refused] == ([reason] if reason else [])
    assert output.accepted == (reason is None)
    assert len(site.turbines) == (reason is not Refusal.FUTURE)
    assert not (site.readings()["direction_deg"] >= 360).any()


def test_only_samples_with_their_own_time_can_be_duplicates():
    untimed = replace(GOOD, turbine="T02", timed=False)
    output = new_site().feed([GOOD, GOOD, untimed, untimed], NOW_US)
    assert [(one.reason, one.position) for one in output.refused] == [(Refusal.DUPLICATE, 1)]


def test_a_site_has_a_limit_on_turbines():
    samples = [replace(GOOD, turbine=name) for name in "abcc"]
    output = new_site(max_turbines_per_site=2).feed(samples, NOW_US)
    assert [one.reason for one in output.refused] == [Refusal.TOO_MANY_TURBINES] * 2


def test_history_that_is_sent_again_changes_nothing():
    samples = make_farm(days=9).samples()
    site = new_site(max_late_days=7)
    site.feed(samples, NOW_US)
    before = site.snapshot()
    output = site.feed(samples, NOW_US)
    assert output.accepted == 0
    assert {one.reason for one in output.refused} == {Refusal.LATE, Refusal.DUPLICATE}
    assert site.snapshot() == before


def faulty_farm(turbines=4, days=8, period_s=600):
    farm = make_farm(turbines, days, period_s)
    farm.direction_deg[farm.at(days * 0.75) :, 0] = 77
    return farm


@pytest.mark.parametrize("turbines", [1, 2, 4])
@pytest.mark.parametrize("position", [0, 1, 2, 500])
@pytest.mark.parametrize("error_us", [3 * HOUR_US + 1, 900 * DAY_US, -900 * DAY_US])
def test_one_wrong_time_moves_nothing(turbines, position, error_us):
    farm = faulty_farm(turbines)
    samples = farm.samples()
    wrong = replace(samples[position], time_us=samples[position].time_us + error_us)
    output = new_site().feed([*samples[:position], wrong, *samples[position:]], NOW_US)
    assert all(one.position == position for one in output.refused)
    assert output.alerts == alerts_of(farm) != []


def test_a_clock_that_is_wrong_for_days_does_not_lock_its_turbine_out():
    farm = make_farm(days=12)
    samples = [
        replace(sample, time_us=sample.time_us + 400 * DAY_US)
        if sample.turbine == "T02" and 3 <= (sample.time_us - START_US) / DAY_US < 8
        else sample
        for sample in farm.samples()
    ]
    site = new_site()
    output = site.feed(samples, NOW_US)
    assert {one.reason for one in output.refused} == {Refusal.FUTURE}
    assert story(output.alerts) == [("T02", "silent", "firing"), ("T02", "silent", "resolved")]
    assert {status.condition for status in site.status()} == {"ok"}


@pytest.mark.parametrize("period_s", [600, 60])
def test_the_order_of_arrival_within_the_wait_changes_no_alert(period_s):
    farm = faulty_farm(period_s=period_s)
    farm.direction_deg[farm.at(5) :, 2] += 40
    random = np.random.default_rng(0)
    delays_us = dict(zip(farm.turbines, [0, 25 * MINUTE_US, 3 * MINUTE_US, 0], strict=True))
    samples = sorted(
        farm.samples(),
        key=lambda one: (
            one.time_us
            + delays_us[one.turbine] * (one.time_us > START_US + HOUR_US)
            + random.integers(SECOND_US)
        ),
    )
    assert new_site().feed(samples, NOW_US).alerts == alerts_of(farm) != []


@pytest.mark.parametrize("period_s", [600, 5])
def test_arrays_of_a_hundred_samples_give_the_same_alerts(period_s):
    farm = faulty_farm(days=8 if period_s == 600 else 2, period_s=period_s)
    period_us = period_s * SECOND_US
    batched = farm.samples()
    batched.sort(key=lambda one: ((one.time_us - START_US) // (100 * period_us), one.turbine))
    assert new_site().feed(batched, NOW_US).alerts == alerts_of(farm) != []


def test_samples_a_little_out_of_order_all_count():
    samples = make_farm(days=1, period_s=10).samples()
    jitter_us = np.random.default_rng(0).integers(0, 60 * SECOND_US, len(samples))
    shuffled = [samples[at] for at in np.argsort([one.time_us for one in samples] + jitter_us)]
    output = new_site().feed(shuffled, NOW_US)
    assert (output.accepted, output.alerts) == (len(samples), [])
    assert (output.scores["judgement"] == Judgement.JUDGED).mean() > 0.8


@pytest.mark.parametrize("period_s", [600, 30])
def test_unaligned_clocks_and_lost_samples(period_s):
    farm = make_farm(5, days=10, period_s=period_s)
    random = np.random.default_rng(0)
    farm.time_us += (np.array([0, 0.21, 0.5, 0.77, 0.9]) * period_s * SECOND_US).astype(int)
    farm.time_us += random.integers(-SECOND_US, SECOND_US, farm.time_us.shape)
    farm.sent &= random.random(farm.sent.shape) > 0.1
    farm.direction_deg[farm.at(8) :, 2] -= 20
    assert story(alerts_of(farm)) == [("T03", "offset", "firing")]


def test_a_fast_sample_is_scored_at_once():
    samples = make_farm(days=0.01, period_s=1).samples()
    site = new_site()
    site.feed(samples[:2000], NOW_US)
    at_once = [len(site.feed([sample], NOW_US).scores) == 1 for sample in samples[2000:]]
    assert np.mean(at_once) > 0.99

import math
import pickle
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.circular import CircularWindow
from monitor.circular.core import tree
from monitor.circular.core import window as core
from tests.circular import oracles


def multiples(step_deg):
    return st.integers(-round(360 / step_deg), round(720 / step_deg)).map(lambda k: k * step_deg)


def around(*centres_deg):
    return st.builds(lambda c, k: c + k / 4, st.sampled_from(centres_deg), st.integers(-8, 8))


KINDS = [multiples(90), multiples(30), multiples(22.5), multiples(0.01), around(0), around(0, 180)]
streams = st.one_of(st.lists(kind, min_size=1, max_size=60) for kind in KINDS)


def filled(angles_deg, **bounds):
    window = CircularWindow(**bounds)
    for angle_deg in angles_deg:
        window.update(angle_deg)
    return window


def assert_matches(window, angles_deg):
    median_deg, cmad_deg = oracles.median_and_cmad(angles_deg)
    assert window.count == len(angles_deg)
    if math.isnan(median_deg):
        assert (window.median_deg, window.cmad_deg) == (None, None)
    else:
        assert 0 <= window.median_deg < 360
        assert oracles.arc(window.median_deg, median_deg) < 2e-6
        assert window.cmad_deg == pytest.approx(cmad_deg, abs=2e-6)


@settings(max_examples=300)
@given(streams, st.integers(1, 25))
@pytest.mark.slow
def test_equals_brute_force_after_every_sample(angles_deg, size):
    window = CircularWindow(size)
    for end, angle_deg in enumerate(angles_deg, 1):
        window.update(angle_deg)
        assert_matches(window, angles_deg[max(0, end - size) : end])


@pytest.mark.parametrize("shape", ["uniform", "opposite", "whole degrees", "turning", "stuck"])
@pytest.mark.slow
def test_equals_brute_force_on_a_long_stream_read_now_and_then(shape):
    random = np.random.default_rng(1)
    noise = random.normal(0, 20, 6000)
    angles_deg = {
        "uniform": random.uniform(0, 360, 6000),
        "opposite": noise + 180 * random.integers(0, 2, 6000),
        "whole degrees": random.integers(0, 360, 6000),
        "turning": np.arange(6000) * 0.37,
        "stuck": np.where(np.arange(6000) % 2000 < 1200, 359.9, noise),
    }[shape]
    window = CircularWindow(500)
    for end, angle_deg in enumerate(angles_deg, 1):
        window.update(angle_deg)
        if end % 151 < 2:
            assert_matches(window, angles_deg[max(0, end - 500) : end])


@given(streams, st.floats(-720, 720))
def test_turning_the_data_turns_the_median(angles_deg, turn_deg):
    plain, turned = filled(angles_deg), filled(np.add(angles_deg, turn_deg))
    if plain.median_deg is None:
        assert turned.median_deg is None
    else:
        assert oracles.arc(turned.median_deg, plain.median_deg + turn_deg) < 1e-4
        assert turned.cmad_deg == pytest.approx(plain.cmad_deg, abs=1e-4)


@pytest.mark.parametrize(
    ("angles_deg", "median_deg"),
    [
        ([10, 20], 15),
        ([350, 20], 5),
        ([170, 200], 185),
        ([360, 0, -1e-15], 0),
        ([], None),
        ([10, 190], None),
        ([0, 90, 180, 270], None),
        ([0, 120, 240], None),
    ],
)
def test_ties(angles_deg, median_deg):
    assert filled(angles_deg).median_deg == median_deg


def test_disconnected_minimisers_on_one_side_give_the_angle_between_them():
    angles_deg = [0, 0, 0, 130, 130, 130, 245]
    assert oracles.minimising_arcs(angles_deg) == [(0, 0), (130, 130)]
    assert filled(angles_deg).median_deg == 65


def test_scattered_minimisers_give_the_trimmed_mean():
    angles_deg = [30, 90, 160, 200, 280, 330]
    assert oracles.minimising_arcs(angles_deg) == [(30, 90), (160, 200), (280, 330)]
    without_farthest_deg = oracles.mean_direction([30, 90, 160, 280, 330])
    assert filled(angles_deg).median_deg == pytest.approx(without_farthest_deg)


@pytest.mark.parametrize("step_deg", [0, 1e-3, -1e-3, 137.508])
def test_the_tree_stays_shallow_on_ordered_streams(step_deg):
    state = np.zeros(core.words(4096), np.int64)
    core.init(state, 4096)
    core.extend(state, np.arange(30_000.0) * step_deg)
    parents = state[core._HEADER :].view(tree.NODE)["parent"][1:]
    ancestors = parents
    for _ in range(24):
        ancestors = parents[ancestors[ancestors > 0] - 1]
    assert len(ancestors) == 0


def test_missing_angles_are_left_out():
    assert_matches(filled([10, None, math.nan, 20, math.inf, 30], window_size=3), [10, 20, 30])


@given(st.integers(0, 1000), st.sampled_from([None, 5, 100, 200]))
@settings(max_examples=12)
def test_a_period_keeps_the_young_samples_through_bursts_and_gaps(seed, size):
    random = np.random.default_rng(seed)
    times = np.cumsum(np.repeat(random.choice([0, 1, 1, 10, 150], 12), 60))
    angles_deg = random.integers(-60, 60, len(times))
    window = CircularWindow(size, period=300)
    for end, (angle_deg, time) in enumerate(zip(angles_deg, times, strict=True), 1):
        window.update(angle_deg, time)
        if end % 13 == 0:
            assert_matches(window, angles_deg[:end][times[:end] > time - 300][-(size or end) :])


def test_memory_follows_the_content_of_a_timed_window():
    window = CircularWindow(period=10)
    for _ in range(5000):
        window.update(1, 0)
    assert 40 * 5000 < len(pickle.dumps(window)) < 90 * 5000
    window.update(1, 60)
    assert len(pickle.dumps(window)) < 10_000


def test_every_kind_of_time_is_on_one_clock():
    window = CircularWindow(period=timedelta(minutes=30))
    window.update(10, datetime.fromisoformat("2015-06-09T06:00"))
    window.update(20, datetime(2015, 6, 9, 8, 10, tzinfo=timezone(timedelta(hours=2))))
    window.update(30, np.datetime64("2015-06-09T06:20"))
    assert window.count == 3
    window.update(None, datetime(2015, 6, 9, 6, 30, tzinfo=UTC).timestamp())
    assert_matches(window, [20, 30])


@pytest.mark.parametrize("time", [None, math.nan, np.datetime64("NaT", "s"), "noon", 1e30, 99])
def test_a_bad_time_is_refused_and_changes_nothing(time):
    window = CircularWindow(period=60)
    window.update(10, 100)
    with pytest.raises(ValueError, match=r"needs a datetime|backwards"):
        window.update(50, time)
    assert_matches(window, [10])


def test_a_state_can_be_moved_as_bytes_and_stays_inside_its_slice():
    row = np.full(core.words(7) + 2, -1)
    core.init(row[1:-1], 7)
    core.extend(row[1:-1], np.arange(0.0, 300, 13))
    moved = np.frombuffer(row[1:-1].tobytes(), np.int64).copy()
    assert row[0] == row[-1] == -1
    core.push(moved, 5.0, 0)
    assert core.summary(moved) == oracles.median_and_cmad([*range(234, 300, 13), 5])
    core.clear(moved)
    assert core.count(moved) == 0


def test_a_period_may_be_numpys_but_not_text():
    window = CircularWindow(period=np.timedelta64(10, "m"))
    for second, angle_deg in [(0, 200), (300, 350), (500, 4), (700, 10)]:
        window.update(angle_deg, second)
    assert (window.median_deg, window.count) == (4, 3)
    with pytest.raises(ValueError, match="period must be"):
        CircularWindow(period="10min")

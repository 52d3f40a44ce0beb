"""Made-up gusts, which turbines share by their distance."""

import numpy as np
import pytest

from monitor.engine.model.north.layout_fit import GUSTS_KEPT, Fit, GustRecord

DAY = 144


def grid(columns, rows):
    x, y = np.meshgrid(900.0 * np.arange(columns), 450.0 * np.arange(rows), indexing="ij")
    return x.ravel(), y.ravel()


def wind(x, y, days=14, seed=0, stretch=1.0):
    """With `stretch`, gusts carry that many times as far along x."""
    random = np.random.default_rng(seed)
    apart_m = np.hypot((x[:, None] - x) / stretch, y[:, None] - y)
    shared = np.linalg.cholesky(0.8 * np.exp(-apart_m / 2500) + 0.2 * np.eye(len(x)))
    weather = 8 + 3 * np.sin(np.arange(days * DAY) / 100)
    return weather[:, None] + 0.6 * random.standard_normal((days * DAY, len(x))) @ shared.T


def recorded(speeds):
    record = GustRecord(np.zeros((speeds.shape[1], GUSTS_KEPT), np.int8))
    for start in range(0, len(speeds), DAY):
        record.add(speeds[start : start + DAY])
    return record


def swapped(x, y, first, second):
    order = np.arange(len(x))
    order[[first, second]] = second, first
    return x[order], y[order]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows_a_sample", [1, 3, 6])
@pytest.mark.parametrize(("shape", "pair"), [((1, 12), (1, 10)), ((3, 8), (0, 14))])
def test_a_swapped_pair_is_named(shape, pair, rows_a_sample, seed):
    x, y = grid(*shape)
    speeds = wind(x, y, days=28 if rows_a_sample == 6 else 14, seed=seed)
    speeds[np.arange(len(speeds)) % rows_a_sample > 0] = np.nan
    record = recorded(speeds)
    assert record.check(x, y) == (Fit.FITS, ())
    fit, misplaced = record.check(*swapped(x, y, *pair))
    assert (fit, sorted(misplaced)) == (Fit.DOES_NOT_FIT, list(pair))


def test_names_that_start_in_the_middle_of_a_row():
    x, y = grid(2, 20)
    order = np.roll(np.arange(40).reshape(2, 20), 8, axis=1).ravel()
    fit, misplaced = recorded(wind(x, y)).check(x[order], y[order])
    assert fit is Fit.DOES_NOT_FIT
    assert set(misplaced) <= {6, 7, 8, 9, 26, 27, 28, 29}


@pytest.mark.parametrize("seed", range(10))
def test_faulty_sensors_and_a_prevailing_wind_misplace_nobody(seed):
    x, y = grid(4, 8)
    speeds = wind(x, y, days=30, seed=seed, stretch=4)
    random = np.random.default_rng(seed)
    speeds[:, 3] = 7.0
    speeds[:, 9] = random.uniform(0, 15, len(speeds))
    speeds[:, 12] *= 0.6
    speeds[:, 30] = speeds[:, 0]
    speeds[:, [5, 26]] = np.roll(speeds[:, [5, 26]], 6, axis=0)
    speeds[random.random(speeds.shape) < 0.1] = np.nan
    assert recorded(speeds).check(x, y).misplaced in ((), (30,))


def test_what_cannot_be_told():
    x, y = grid(3, 8)
    speeds = wind(x, y)
    unshared = np.random.default_rng(0).uniform(4, 9, speeds.shape)
    all_alike = speeds[:, :1] + unshared / 10
    for useless in speeds[: 2 * DAY], speeds / 10, speeds * np.nan, unshared, all_alike:
        assert recorded(useless).check(*swapped(x, y, 0, 14)) == (Fit.UNTOLD, ())
    assert recorded(speeds[:, :4]).check(x[:4], y[[0, 3, 1, 2]]) == (Fit.UNTOLD, ())
    assert recorded(speeds[:, :0]).check(x[:0], y[:0]) == (Fit.UNTOLD, ())


def test_turbines_come_and_go_and_may_lack_a_position():
    x, y = grid(3, 8)
    speeds = wind(x, y, days=40)
    record = recorded(speeds[: 20 * DAY, :-1])
    record.gusts = np.concatenate([record.gusts, 0 * record.gusts[:1]])[1:]
    for day in np.split(speeds[20 * DAY :, 1:], 20):
        record.add(day)
    x, y = swapped(x[1:], y[1:], 1, 22)
    x[10] = np.nan
    assert sorted(record.check(x, y).misplaced) == [1, 22]
    assert record.gusts.nbytes == 1000 * 23

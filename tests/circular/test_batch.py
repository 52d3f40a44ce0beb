import numpy as np
import pytest
from scipy import optimize, stats

from monitor.circular import (
    KernelFit,
    batch_fit,
    fit_wrapped_cauchy,
    kernel_outliers,
    median_outliers,
    von_mises_cutoff_deg,
    watson_test,
)
from tests.circular import oracles

methods = pytest.mark.parametrize("method", ["nw", "ll"])


def cauchy_deg(rho, count, seed=0):
    return np.degrees(stats.wrapcauchy.rvs(rho, size=count, random_state=seed))


def wind(count, rho=0.95):
    speeds = np.random.default_rng(1).weibull(2, count) * 8
    return speeds, (300 + 60 * np.sin(speeds / 2) + cauchy_deg(rho, count)) % 360


@pytest.mark.parametrize(
    ("name", "expected", "flagged"),
    [
        ("sea stars", (0.0349, 0.2618, 6.6376, 1.0756), 2),
        ("Col de la Roa", (0.1655, 0.3438, 3.8483, 1.5409), 45),
    ],
)
@pytest.mark.slow
def test_the_first_papers_samples(name, expected, flagged):
    result = median_outliers(oracles.published_data(name))
    median, cmad, cutoff = np.radians([result.median_deg, result.cmad_deg, result.cutoff_deg])
    assert (median, cmad, result.kappa, cutoff) == pytest.approx(expected, abs=6e-5)
    assert result.is_outlier.sum() == flagged


def test_the_sea_stars_median_is_the_arcs_midpoint_not_the_printed_mean_of_ties():
    result = median_outliers(oracles.published_data("sea stars"))
    assert list(np.flatnonzero(result.is_outlier) + 1) == [13, 14]
    assert result.median_deg == 2
    assert np.radians(oracles.mean_direction([1, 3, 3])) == pytest.approx(0.040, abs=1e-3)


@pytest.mark.parametrize(("kappa", "printed"), [(6.942, 0.9366), (3.848, 1.3517)])
def test_the_printed_cutoffs_are_those_of_twice_the_stated_alpha(kappa, printed):
    assert np.radians(von_mises_cutoff_deg(kappa, 0.02)) == pytest.approx(printed, abs=1e-4)


@pytest.mark.parametrize(("last", "flagged"), [(90, 0), (112.5, 0), (91, 0), (150, 1), (270, 1)])
@pytest.mark.parametrize("turn_deg", [0, 263.37])
def test_a_cmad_of_zero_is_floored_at_the_step_of_the_data(last, flagged, turn_deg):
    assert median_outliers(np.add([90] * 10 + [last], turn_deg)).is_outlier.sum() == flagged


def test_missing_values_keep_their_places():
    result = median_outliers([1, np.nan, 2, 3, np.inf, 4, 170])
    assert list(np.flatnonzero(result.is_outlier)) == [6]
    speeds, angles_deg = wind(80)
    clean = kernel_outliers(speeds, angles_deg)
    gappy = kernel_outliers([np.nan, 5, *speeds], [10, np.nan, *angles_deg])
    np.testing.assert_array_equal(gappy.distances_deg, [np.nan, np.nan, *clean.distances_deg])
    assert gappy.cutoff_deg == clean.cutoff_deg


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: median_outliers([1, 2]), "at least 3"),
        (lambda: median_outliers([0, 90, 180, 270]), "no median"),
        (lambda: median_outliers([[1, 2, 3]]), "one-dimensional"),
        (lambda: kernel_outliers([1, 2, 3], [1, 2, 3]), "at least 5"),
        (lambda: kernel_outliers([7] * 9, range(9)), "speeds are equal"),
        (lambda: kernel_outliers(range(8), range(9)), "8 speeds, but 9"),
    ],
)
def test_an_unusable_sample_is_refused_with_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@methods
def test_the_fit_and_its_loss_follow_the_definitions(method):
    speeds, angles_deg = wind(60)
    speeds = speeds.round(1)  # So that some are equal.
    fit = KernelFit(speeds, angles_deg, method, 1.2)

    def direct(keep, speed):
        return oracles.kernel_fit(speeds[keep], angles_deg[keep], speed, 1.2, method == "ll")

    fitted = [direct(slice(None), speed) for speed in speeds]
    left_out = [direct(np.arange(60) != index, speed) for index, speed in enumerate(speeds)]
    assert oracles.arc(fit.predict(speeds), fitted).max() < 1e-6
    assert oracles.arc(angles_deg - fit.residuals_deg, fitted).max() < 1e-6
    loss = -np.cos(np.radians(angles_deg - left_out)).sum()
    assert fit.leave_one_out_loss(1.2) == pytest.approx(loss)


@methods
@pytest.mark.parametrize("rho", [0.3, 0.6, 0.9])
def test_the_bandwidth_is_the_best_of_all_local_minima(method, rho):
    fit = KernelFit(*wind(55, rho), method)
    scan = [fit.leave_one_out_loss(bandwidth) for bandwidth in np.geomspace(0.08, 25, 400)]
    assert fit.leave_one_out_loss(fit.bandwidth_mps) <= min(scan) + 1e-3


@methods
def test_one_wild_speed_leaves_the_bandwidth_alone(method):
    speeds, angles_deg = np.linspace(3, 12, 18), 60 * np.sin(np.linspace(0, 9, 18))
    clean = KernelFit(speeds, angles_deg, method)
    wild = KernelFit([*speeds, 3.4e38], [*angles_deg, 0], method)
    assert oracles.arc(wild.predict(speeds), clean.predict(speeds)).max() < 10


@methods
def test_pooling_close_speeds_barely_moves_the_fit(method, monkeypatch):
    speeds, angles_deg = wind(1500)
    pooled = KernelFit(speeds, angles_deg, method, 0.4)
    monkeypatch.setattr(batch_fit, "_MAX_GROUPS", 1500)
    exact = KernelFit(speeds, angles_deg, method, 0.4)
    assert 0 < oracles.arc(pooled.residuals_deg, exact.residuals_deg).max() < 0.3


@methods
@pytest.mark.slow
def test_planted_outliers_are_found_and_about_alpha_of_the_rest(method):
    speeds, angles_deg = wind(400)
    planted = np.argsort(speeds)[[100, 200, 300]]
    angles_deg[planted] += 150
    result = kernel_outliers(speeds, angles_deg, method, alpha=0.05)
    assert result.is_outlier[planted].all()
    assert 0.02 < np.delete(result.is_outlier, planted).mean() < 0.08
    turned = kernel_outliers(speeds, angles_deg + 77.7, method, alpha=0.05)
    np.testing.assert_array_equal(turned.is_outlier, result.is_outlier)


@methods
def test_a_stuck_vane_has_no_outliers(method):
    assert not kernel_outliers(wind(40)[0], [123.4] * 40, method).is_outlier.any()


@pytest.mark.parametrize("rho", [0.2, 0.7, 0.98])
def test_the_wrapped_cauchy_fit_maximises_the_likelihood(rho):
    angles_deg = cauchy_deg(rho, 60) + 200

    def loss(point):
        centred = np.radians((angles_deg - point[0]) % 360)
        return -stats.wrapcauchy.logpdf(centred, point[1]).sum()

    best = optimize.minimize(loss, [200, rho], method="Nelder-Mead", bounds=[(0, 360), (0, 0.999)])
    fit = fit_wrapped_cauchy(angles_deg)
    assert (fit.mean_deg, fit.rho) == pytest.approx(best.x, abs=1e-3)


def test_watsons_statistic_follows_its_definition():
    angles_deg = cauchy_deg(0.6, 40)
    test = watson_test(angles_deg)
    centred = np.radians((angles_deg - test.fit.mean_deg) % 360)
    shares = np.sort(stats.wrapcauchy.cdf(centred, test.fit.rho))
    w2 = ((shares - (2 * np.arange(1, 41) - 1) / 80) ** 2).sum() + 1 / 480
    assert test.u2 == pytest.approx(w2 - 40 * (shares.mean() - 0.5) ** 2)


def test_watsons_test_holds_its_level_and_rejects_other_shapes():
    tests = [watson_test(cauchy_deg(0.7, 40, seed), resamples=99, seed=seed) for seed in range(200)]
    assert 0.04 < np.mean([test.p_value <= 0.1 for test in tests]) < 0.16
    assert watson_test(np.random.default_rng(0).normal(0, 20, 300)).p_value < 0.01


def test_masked_values_are_missing():
    directions = np.ma.masked_equal([352, 357, -9999, 0, 3, 9, 170], -9999)
    result = median_outliers(directions)
    assert (result.median_deg, result.is_outlier.nonzero()[0].tolist()) == (1.5, [6])
    assert np.isnan(KernelFit(np.arange(7), directions).residuals_deg).nonzero()[0].tolist() == [2]

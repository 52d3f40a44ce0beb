import numpy as np
import pytest

from monitor.circular import KernelFit, KernelRegressor, KernelResidualDetector, wrapped_cauchy
from monitor.circular.core.cutoffs import mean_distance_quantile
from tests.circular import oracles

methods = pytest.mark.parametrize("method", ["nw", "ll"])


def wind(count, curve=lambda speeds: 330 + 40 * np.sin(speeds / 2), noise_deg=8):
    random = np.random.default_rng(0)
    speeds = random.uniform(3, 15, count)
    return speeds, curve(speeds) + random.normal(0, noise_deg, count)


def taught(model, speeds, angles_deg):
    for speed, angle_deg in zip(speeds, angles_deg, strict=True):
        model.learn_one({"wind_speed": speed}, angle_deg)
    return model


def at(model, speed):
    return model.predict_one({"wind_speed": speed})


def verdicts(detector, speeds, angles_deg):
    found = []
    for speed, angle_deg in zip(speeds, angles_deg, strict=True):
        x = {"wind_speed": speed, "wind_direction": angle_deg}
        found.append(detector.judge_one(x))
        detector.learn_one(x)
    return [verdict for verdict in found if verdict]


@methods
@pytest.mark.parametrize("bandwidth", [0.2, 0.5, 1.5, 6])
def test_the_online_fit_is_the_batch_fit(method, bandwidth):
    speeds, angles_deg = wind(1000)
    model = taught(KernelRegressor(method, 10**8, bandwidth), speeds, angles_deg)
    grid = np.linspace(3.3, 14.7, 40)
    batch = KernelFit(speeds, angles_deg, method, bandwidth).predict(grid)
    assert oracles.arc([at(model, speed) for speed in grid], batch).max() < 0.3


@methods
def test_old_samples_fade_at_the_stated_rate(method):
    # Long enough for the weights to be rescaled several times.
    speeds, angles_deg = wind(20_000, noise_deg=30)
    model = taught(KernelRegressor(method, 100, 1.5), speeds, angles_deg)
    weights = 0.99 ** np.arange(len(speeds))[::-1]
    for speed in [5, 9.1, 13]:
        expected = oracles.kernel_fit(speeds, angles_deg, speed, 1.5, method == "ll", weights)
        assert oracles.arc(at(model, speed), expected) < 0.1


@methods
@pytest.mark.parametrize("frequency", [0.1, 0.7, 2])
@pytest.mark.slow
def test_the_online_bandwidth_is_about_as_good_as_leave_one_out(method, frequency):
    speeds, angles_deg = wind(900, lambda speeds: 40 * np.sin(frequency * speeds), 15)
    model = taught(KernelRegressor(method), speeds, angles_deg)
    batch = KernelFit(speeds, angles_deg, method)
    online, best = (
        900 + batch.leave_one_out_loss(bandwidth)
        for bandwidth in (model.current_bandwidth_mps, batch.bandwidth_mps)
    )
    assert online < 1.06 * best


@methods
def test_a_speed_with_too_little_data_is_unknown(method):
    model = taught(KernelRegressor(method, memory=100), [20] * 30, [90] * 30)
    assert at(model, 20) == pytest.approx(90)
    assert [at(model, speed) for speed in (10, -1, 51, 1e300, np.nan, None)] == [None] * 6
    taught(model, *wind(500))
    assert at(model, 10) is not None
    assert at(model, 20) is None


@methods
@pytest.mark.parametrize("speed", [0, 7, 7.13, 40, 50])
def test_a_constant_speed_gives_the_mean_direction(method, speed):
    model = taught(KernelRegressor(method), [speed] * 200, [350, 20] * 100)
    assert at(model, speed) == pytest.approx(5, abs=0.1)


@methods
def test_the_calibrated_cutoff_flags_alpha(method):
    found = verdicts(KernelResidualDetector(method, alpha=0.02), *wind(20_000))
    assert 0.015 < np.mean([verdict.is_outlier for verdict in found]) < 0.024


@pytest.mark.parametrize("rho", [0.5, 0.9, 0.99])
def test_the_published_cutoff_is_the_simulated_one(rho):
    random = np.random.default_rng(1)
    errors_deg = np.angle(wrapped_cauchy.draw(rho, (400, 1000), random), deg=True)
    detector = KernelResidualDetector(
        "nw", 10**6, 6, window_size=1000, alpha=0.1, cutoff="published", resolution_deg=0
    )
    found = verdicts(detector, np.full(20_000, 8), errors_deg[:20].ravel())[2000:]
    expected_deg = mean_distance_quantile(np.abs(errors_deg), 0.1)
    assert np.mean([v.cutoff_deg for v in found]) == pytest.approx(expected_deg, rel=0.03)
    assert np.mean([v.is_outlier for v in found]) == pytest.approx(0.1, abs=0.01)


def test_the_distance_is_from_the_median_of_the_earlier_absolute_residuals():
    found = verdicts(KernelResidualDetector(window_size=50), *wind(400))
    median_deg = np.median([abs(verdict.residual_deg) for verdict in found[-51:-1]])
    expected_deg = abs(abs(found[-1].residual_deg) - median_deg)
    assert found[-1].distance_deg == pytest.approx(expected_deg, abs=1e-5)


@pytest.mark.parametrize("cutoff", ["published", "calibrated"])
def test_a_perfect_fit_flags_no_rounding_error_and_no_single_step(cutoff):
    speeds, _ = wind(400)
    exact = verdicts(KernelResidualDetector(cutoff=cutoff, resolution_deg=0), speeds, [77.7] * 400)
    assert exact
    assert not any(verdict.is_outlier for verdict in exact)
    coarse = KernelResidualDetector(cutoff=cutoff, resolution_deg=22.5)
    step, reversal = verdicts(coarse, speeds, [90] * 398 + [112.5, 270])[-2:]
    assert (step.is_outlier, reversal.is_outlier) == (False, True)

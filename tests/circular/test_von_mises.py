import math

import numpy as np
import pytest
from scipy import stats

from monitor.circular import VonMisesDetector, kappa_from_cmad, von_mises_cutoff_deg
from monitor.circular.core import von_mises as core
from monitor.circular.core.cutoffs import von_mises_table


def verdicts(detector, angles_deg):
    found = []
    for angle_deg in angles_deg:
        found.append(detector.judge_one({"wind_direction": angle_deg}))
        detector.learn_one({"wind_direction": angle_deg})
    return found


def flag_rate(detector, angles_deg):
    return np.mean([verdict.is_outlier for verdict in verdicts(detector, angles_deg) if verdict])


@pytest.mark.parametrize("alpha", [1e-4, 0.01, 0.2])
def test_the_cutoff_is_the_two_sided_quantile_at_any_concentration(alpha):
    for kappa in [1e-6, 0.05, 1, 4, 20, 45]:
        tail = stats.vonmises.sf(np.radians(von_mises_cutoff_deg(kappa, alpha)), kappa)
        assert tail == pytest.approx(alpha / 2, rel=1e-6)
    assert von_mises_cutoff_deg(0, alpha) == pytest.approx(180 * (1 - alpha))
    for kappa in [1e6, 1e12, 1e18]:
        normal = stats.norm.isf(alpha / 2) / math.sqrt(kappa)
        assert np.radians(von_mises_cutoff_deg(kappa, alpha)) / normal == pytest.approx(1, 1e-5)


@pytest.mark.parametrize("alpha", [0.001, 0.01, 0.2])
def test_the_table_agrees_with_the_root_search(alpha):
    cmad_deg = np.geomspace(1e-4, 180, 1000)
    read = cmad_deg * np.interp(cmad_deg, np.linspace(0, 180, 2049), von_mises_table(alpha))
    assert read == pytest.approx(von_mises_cutoff_deg(kappa_from_cmad(cmad_deg), alpha), rel=2e-4)


@pytest.mark.parametrize("spread_deg", [0.01, 5, 40, 85])
def test_a_verdict_follows_the_published_rule(spread_deg):
    detector = VonMisesDetector(min_samples=5, resolution_deg=0)
    verdict = verdicts(detector, [*spread_deg * np.array([-1, -1, 0, 1, 1]), 170])[-1]
    assert (verdict.median_deg, verdict.distance_deg) == (0, 170)
    assert verdict.kappa == pytest.approx((stats.norm.ppf(0.75) / math.radians(spread_deg)) ** 2)
    assert verdict.cutoff_deg == pytest.approx(von_mises_cutoff_deg(verdict.kappa, 0.01), 2e-4)


def test_only_the_calibrated_cutoff_holds_alpha_under_heavy_tails():
    angles_deg = 3 * np.random.default_rng(0).standard_t(2, 30_000)
    assert flag_rate(VonMisesDetector(), angles_deg) > 0.05
    assert 0.008 < flag_rate(VonMisesDetector(cutoff="calibrated"), angles_deg) < 0.012


@pytest.mark.parametrize("cutoff", ["published", "calibrated"])
def test_one_step_of_a_coarse_vane_is_no_outlier_but_a_reversal_is(cutoff):
    detector = VonMisesDetector(cutoff=cutoff, resolution_deg=22.5)
    step, reversal = verdicts(detector, [90] * 300 + [112.5, 270])[-2:]
    assert not step.is_outlier
    assert reversal.is_outlier


def test_a_gap_longer_than_the_period_starts_the_warm_up_again():
    detector = VonMisesDetector(period=1000)
    for second in range(500):
        detector.learn_one({"wind_direction": second % 5, "time": second})
    assert detector.judge_one({"wind_direction": 90, "time": 500}).is_outlier
    assert detector.judge_one({"wind_direction": 90, "time": 1495}) is None


def test_samples_learnt_without_calibration_leave_the_quantile_alone():
    state = np.zeros(core.words(50, 500), np.int64)
    core.init(state, 50, 500, alpha=0.05, min_count=10)
    random = np.random.default_rng(0)

    def cutoff_in_cmads(angles_deg, calibrate):
        for angle_deg in angles_deg:
            core.learn(state, angle_deg, 0, 0.1, calibrate)
        _, cutoff_deg, _, cmad_deg = core.score(state, np.empty(0), 0.0, 0.1)
        return cutoff_deg / cmad_deg

    healthy = cutoff_in_cmads(random.normal(0, 3, 500), True)
    spiky_deg = random.normal(0, 3, 500) + 90 * (random.random(500) < 0.1)
    assert cutoff_in_cmads(spiky_deg, False) == pytest.approx(healthy)
    assert cutoff_in_cmads(spiky_deg, True) > 5 * healthy

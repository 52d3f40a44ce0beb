"""One suite for all the streaming estimators."""

import inspect
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from river import anomaly, base, compose, evaluate, feature_extraction, metrics
from river.checks import common

import monitor.circular
from monitor.circular import (
    CircularWindow,
    KernelRegressor,
    KernelResidualDetector,
    VonMisesDetector,
)

DETECTORS = [
    detector(cutoff=cutoff)
    for detector in (VonMisesDetector, KernelResidualDetector)
    for cutoff in ("published", "calibrated")
]
MODELS = [*DETECTORS, KernelRegressor("nw"), KernelRegressor("ll")]
# These need a kind of estimator, or an argument, that ours do not have.
OTHER_KINDS = ("many", "transform", "debug", "has_tag", "seeding", "wrapper")
CHECKS = [
    check
    for name, check in vars(common).items()
    if name.startswith("check_") and not any(word in name for word in OTHER_KINDS)
]
SPIKE = {"wind_speed": 8, "wind_direction": 170}


def stream(count=400, turn_deg=0):
    random = np.random.default_rng(0)
    speeds = random.uniform(4, 12, count)
    angles_deg = (340 + 2 * speeds + 3 * random.standard_t(4, count) + turn_deg) % 360
    pairs = zip(speeds, angles_deg, strict=True)
    return [({"wind_speed": speed, "wind_direction": angle}, angle) for speed, angle in pairs]


def answers(model, samples):
    found = []
    for x, y in samples:
        if isinstance(model, base.Regressor):
            found.append(model.predict_one(x))
            model.learn_one(x, y)
        else:
            found.append(model.score_one(x))
            model.learn_one(x)
    return np.array(found, float)


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.slow
def test_rivers_own_checks(check, model):
    needs_data = "dataset" in inspect.signature(check).parameters
    check(model.clone(), *([stream(150)] if needs_data else []))


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_warm_up_is_unknown_and_ends(model):
    found = answers(model.clone(), stream())
    assert np.isnan(found[:3]).all()
    assert not np.isnan(found[200:]).any()


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("missing", [None, math.nan, math.inf, -math.inf])
def test_missing_values_are_unknown_and_change_nothing(model, missing):
    bad = [({"wind_speed": missing, "wind_direction": missing}, missing), ({}, 1.0)]
    found = answers(model.clone(), [sample for good in stream() for sample in (good, *bad)])
    np.testing.assert_array_equal(found[::3], answers(model.clone(), stream()))
    assert np.isnan(found.reshape(-1, 3)[:, 1:]).all()


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_pickled_model_carries_on_alike(model):
    model = model.clone()
    answers(model, stream(150))
    twin = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(answers(twin, stream()), answers(model, stream()))


@pytest.mark.parametrize("detector", DETECTORS, ids=str)
def test_turning_the_wind_changes_no_score(detector):
    turned = answers(detector.clone(), stream(turn_deg=123.456))
    np.testing.assert_allclose(turned, answers(detector.clone(), stream()), atol=1e-5)


@pytest.mark.parametrize("detector", DETECTORS, ids=str)
def test_in_a_pipeline_behind_a_threshold(detector):
    guard = anomaly.ThresholdFilter(detector.clone({"alpha": 0.05}), threshold=1)
    pipeline = compose.Renamer({"Ws": "wind_speed", "Wd": "wind_direction"}) | guard
    for x, _ in stream():
        pipeline.learn_one({"Ws": x["wind_speed"], "Wd": x["wind_direction"]})
    assert guard.classify(pipeline.score_one({"Ws": 8, "Wd": 170}))
    assert not guard.classify(pipeline.score_one({"Ws": 8, "Wd": 357}))


@pytest.mark.parametrize("detector", DETECTORS, ids=str)
def test_behind_a_quantile_filter(detector):
    guard = anomaly.QuantileFilter(detector.clone({"unknown_score": 0.0}), q=0.95)
    answers(guard, stream(1000))
    assert guard.classify(guard.score_one(SPIKE))


def test_progressive_validation_of_the_regressor():
    samples = [(x, 100 + 5 * x["wind_speed"]) for x, _ in stream()]
    pipeline = compose.Select("wind_speed") | KernelRegressor()
    assert evaluate.progressive_val_score(samples, pipeline, metrics.MAE()).get() < 0.5


@pytest.mark.slow
def test_the_window_as_a_grouped_feature():
    medians = feature_extraction.Agg("wind_direction", by="turbine", how=CircularWindow(3))
    for turbine, angle_deg in [("a", 350), ("b", 90), ("a", 20)]:
        medians.learn_one({"turbine": turbine, "wind_direction": angle_deg})
    assert list(medians.transform_one({"turbine": "a"}).values()) == [5]


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (CircularWindow, "window_size", 0),
        (CircularWindow, "window_size", 2.5),
        (CircularWindow, "window_size", 10**12),
        (CircularWindow, "period", -1),
        (VonMisesDetector, "alpha", 1),
        (VonMisesDetector, "alpha", math.nan),
        (VonMisesDetector, "cutoff", "rolling"),
        (VonMisesDetector, "resolution_deg", -1),
        (KernelRegressor, "method", "loess"),
        (KernelRegressor, "memory", 1),
        (KernelRegressor, "bandwidth_mps", 0),
        (KernelResidualDetector, "min_samples", 0),
    ],
)
def test_a_bad_parameter_is_named(estimator, name, value):
    with pytest.raises(ValueError, match=name):
        estimator(**{name: value})


def test_every_public_name_is_documented():
    assert all(getattr(monitor.circular, name).__doc__ for name in monitor.circular.__all__)


def test_the_cores_do_not_import_river():
    code = "import sys, monitor.circular.core.kernel_residual; sys.exit('river' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

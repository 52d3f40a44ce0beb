"""The two published methods, each on one whole sample."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.circular import wrapped_cauchy
from monitor.circular._arguments import Method, check_alpha, check_resolution, sample
from monitor.circular.batch_fit import KernelFit
from monitor.circular.core import cutoffs, window
from monitor.circular.core.jit import Floats
from monitor.circular.core.von_mises import LEAST_CUTOFF_IN_FLOORS
from monitor.circular.wrapped_cauchy import WatsonTest, watson_test

MIN_DIRECTIONS = 3
# From a 16-point compass down.
_USUAL_RESOLUTIONS_DEG = (22.5, 11.25, 10.0, 5.0, 2.0, 1.0, 0.5, 0.1, 0.01, 0.001)
_FINEST_RESOLUTION_DEG = 1e-6
# The error of a direction that was stored in single precision.
_ROUNDING_DEG = 5e-5
# Large samples vary less, so their cut-off needs fewer simulated samples.
_MAX_SIMULATED_ERRORS = 4_000_000


@dataclass(frozen=True, eq=False)
class _Outliers:
    # One for each sample, and NaN for a missing one.
    distances_deg: Floats
    cutoff_deg: float
    resolution_deg: float

    @property
    def is_outlier(self) -> NDArray[np.bool_]:
        return self.distances_deg > self.cutoff_deg


@dataclass(frozen=True, eq=False)
class MedianOutliers(_Outliers):
    median_deg: float
    # As measured. κ is from this or from the resolution, whichever is larger.
    cmad_deg: float
    kappa: float


@dataclass(frozen=True, eq=False)
class KernelOutliers(_Outliers):
    fit: KernelFit
    # The median of the absolute residuals.
    median_residual_deg: float
    # The wrapped Cauchy fit to the residuals, and how well it fits.
    watson: WatsonTest


def median_outliers(
    directions_deg: ArrayLike, alpha: float = 0.01, *, resolution_deg: float | None = None
) -> MedianOutliers:
    """The robust von Mises rule: far from the Fisher median, given Ko's concentration.

    By default the resolution is the coarsest usual step on which all the directions lie.

    >>> result = median_outliers([352, 357, 0, 3, 9, 170])
    >>> result.median_deg, result.cmad_deg, result.is_outlier.nonzero()[0]
    (1.5, 6.0, array([5]))
    """
    check_alpha(alpha)
    directions = sample("directions_deg", directions_deg)
    directions = np.where(np.isfinite(directions), directions, np.nan)
    usable = np.sort(directions[~np.isnan(directions)] % 360)
    if len(usable) < MIN_DIRECTIONS:
        raise ValueError(f"The rule needs at least {MIN_DIRECTIONS} directions, not {len(usable)}")
    state = np.zeros(window.words(len(usable)), np.int64)
    window.init(state, len(usable))
    window.extend(state, usable)
    median_deg, cmad_deg = window.summary(state)
    if math.isnan(median_deg):
        raise ValueError("The directions balance round the circle, so they have no median")
    resolution_deg = _resolution_deg(usable, resolution_deg)
    kappa = float(cutoffs.kappa_from_cmad(max(cmad_deg, resolution_deg)))
    cutoff_deg = float(cutoffs.von_mises_cutoff_deg(kappa, alpha))
    return MedianOutliers(
        distances_deg=np.abs((directions - median_deg + 180) % 360 - 180),
        cutoff_deg=max(cutoff_deg, LEAST_CUTOFF_IN_FLOORS * resolution_deg),
        resolution_deg=resolution_deg,
        median_deg=median_deg,
        cmad_deg=cmad_deg,
        kappa=kappa,
    )


def kernel_outliers(
    speeds_mps: ArrayLike,
    directions_deg: ArrayLike,
    method: Method = "ll",
    alpha: float = 0.01,
    *,
    bandwidth_mps: float | None = None,
    resolution_deg: float | None = None,
    seed: int = 0,
) -> KernelOutliers:
    """The kernel residual rule: an absolute residual far from the median of them all.

    The cut-off is simulated from wrapped Cauchy errors with the residuals' concentration.

    >>> speeds = np.linspace(3, 12, 60)
    >>> directions = 20 * speeds + np.resize([-4, 1, 5, -2, 0, 3, -3], 60)
    >>> directions[25] += 150
    >>> kernel_outliers(speeds, directions).is_outlier.nonzero()[0]
    array([25])
    """
    check_alpha(alpha)
    fit = KernelFit(speeds_mps, directions_deg, method, bandwidth_mps)
    usable = ~np.isnan(fit.residuals_deg)
    resolution_deg = _resolution_deg(np.asarray(directions_deg, float)[usable], resolution_deg)
    # Absolute residuals lie on half the circle, where the circular median is the ordinary one.
    median_deg = float(np.median(np.abs(fit.residuals_deg[usable])))
    watson = watson_test(fit.residuals_deg, seed=seed)

    size = int(usable.sum())
    runs = min(cutoffs.SIMULATED_SAMPLES, math.ceil(_MAX_SIMULATED_ERRORS / size))
    errors = wrapped_cauchy.draw(watson.fit.rho, (runs, size), np.random.default_rng(seed))
    cutoff = cutoffs.mean_distance_quantile(np.abs(fit.refit_residuals(errors)), alpha)
    return KernelOutliers(
        distances_deg=np.abs(np.abs(fit.residuals_deg) - median_deg),
        cutoff_deg=max(math.degrees(cutoff), LEAST_CUTOFF_IN_FLOORS * resolution_deg),
        resolution_deg=resolution_deg,
        fit=fit,
        median_residual_deg=median_deg,
        watson=watson,
    )


def _resolution_deg(directions_deg: Floats, given_deg: float | None) -> float:
    if given_deg is not None:
        check_resolution(given_deg)
        return max(given_deg, _FINEST_RESOLUTION_DEG)
    offsets = np.unique((directions_deg - directions_deg[0]) % 360)
    for step in _USUAL_RESOLUTIONS_DEG:
        if np.abs(offsets - step * np.round(offsets / step)).max() < _ROUNDING_DEG:
            return step
    return _FINEST_RESOLUTION_DEG

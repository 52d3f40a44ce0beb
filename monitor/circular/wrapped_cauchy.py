"""The wrapped Cauchy distribution: its fit, and Watson's U² test of that fit.

Inside, an angle is a unit complex number, and the parameters are the point ρ·exp(iμ) in the disc.
A Möbius map by that point turns uniform angles into wrapped Cauchy ones, and its inverse back.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.circular._arguments import check_count, sample
from monitor.circular.core.jit import Floats

Points = NDArray[np.complex128]

# The likelihood has no maximum below ρ = 1 when half of the angles are equal.
_MAX_RHO = 1 - 1e-9
# U²'s distribution no longer depends on the size of the sample well before this.
_MAX_BOOTSTRAP_SIZE = 500


@dataclass(frozen=True)
class WrappedCauchy:
    mean_deg: float
    rho: float


@dataclass(frozen=True)
class WatsonTest:
    """A small `p_value` says that the angles are not wrapped Cauchy."""

    fit: WrappedCauchy
    u2: float
    p_value: float


def fit_wrapped_cauchy(angles_deg: ArrayLike) -> WrappedCauchy:
    """The maximum likelihood estimate. Missing angles are left out.

    >>> fit = fit_wrapped_cauchy([70, 85, 90, 95, 110])
    >>> round(fit.mean_deg, 1), round(fit.rho, 2)
    (90.0, 0.89)
    """
    return _parameters(_fit(_points(angles_deg)).item())


def watson_test(angles_deg: ArrayLike, *, resamples: int = 999, seed: int = 0) -> WatsonTest:
    """Watson's U² against the fitted wrapped Cauchy, with a parametric bootstrap for its p."""
    check_count("resamples", resamples)
    points = _points(angles_deg)
    centre = _fit(points)
    u2 = _u2(points, centre).item()
    shape = (resamples, min(len(points), _MAX_BOOTSTRAP_SIZE))
    drawn = draw(np.abs(centre).item(), shape, np.random.default_rng(seed))
    as_large = np.count_nonzero(_u2(drawn, _fit(drawn)) >= u2)
    return WatsonTest(_parameters(centre.item()), u2, float((as_large + 1) / (resamples + 1)))


def draw(rho: float, shape: tuple[int, ...], random: np.random.Generator) -> Points:
    """Wrapped Cauchy errors round 0°, as unit complex numbers."""
    return _mobius(np.exp(2j * np.pi * random.random(shape)), np.array(-rho, complex))


def _points(angles_deg: ArrayLike) -> Points:
    angles = sample("angles_deg", angles_deg)
    angles = angles[np.isfinite(angles)]
    if len(angles) < 3:
        raise ValueError(f"The fit needs at least 3 angles, but there are {len(angles)}")
    return np.asarray(np.exp(1j * np.radians(angles)))


def _parameters(centre: complex) -> WrappedCauchy:
    return WrappedCauchy(float(np.angle(centre, deg=True) + 360) % 360, abs(centre))


def _mobius(points: Points, centre: Points) -> Points:
    return (points - centre) / (1 - np.conj(centre) * points)


def _fit(points: Points) -> Points:
    """Each row's centre: the one that maps its points to a mean of zero."""
    centre = np.zeros((*points.shape[:-1], 1), complex)
    for _ in range(500):
        # The full step is Fisher scoring, which can cycle on tied or very small samples.
        step = 0.8 * _mobius(points, centre).mean(axis=-1, keepdims=True)
        centre = _mobius(step, -centre)
        centre *= _MAX_RHO / np.maximum(np.abs(centre), _MAX_RHO)
        if np.abs(step).max() < 1e-8:
            break
    return centre


def _u2(points: Points, centre: Points) -> Floats:
    size = points.shape[-1]
    shares = np.sort(np.angle(_mobius(points, centre)) / (2 * np.pi), axis=-1)
    gaps = shares - (np.arange(size) + 0.5) / size
    return np.asarray(size * gaps.var(axis=-1) + 1 / (12 * size))

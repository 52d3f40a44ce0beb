"""The published cut-offs, and the tables from which the compiled detectors read them."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from monitor.circular.core.jit import Floats

# Φ⁻¹(0.75): a normal distribution's median absolute deviation, in standard deviations.
_NORMAL_MAD = 0.6744897501960817
SIMULATED_SAMPLES = 2000


def kappa_from_cmad(cmad_deg: ArrayLike) -> Floats:
    """Ko's estimate of the von Mises concentration."""
    return np.asarray((_NORMAL_MAD / np.radians(cmad_deg)) ** 2)


def von_mises_cutoff_deg(kappa: ArrayLike, alpha: float) -> Floats:
    """The 1 − α/2 quantile of von Mises(0, κ), for any finite κ ≥ 0."""
    kappas = np.asarray(kappa, dtype=float)
    nodes, weights = np.polynomial.legendre.leggauss(48)
    # Beyond 12 standard deviations there is nothing left to integrate.
    end = np.minimum(np.pi, 12 / np.sqrt(np.maximum(kappas, 1)))

    def density(angles: Floats) -> Floats:
        # This form of exp(κ (cos θ − 1)) keeps its precision at tiny angles.
        return np.asarray(np.exp(-2 * kappas[..., None] * np.sin(angles / 2) ** 2))

    def mass_beyond(start: Floats) -> Floats:
        angles = start[..., None] + (end - start)[..., None] * (nodes + 1) / 2
        return np.asarray((end - start) / 2 * (density(angles) * weights).sum(axis=-1))

    # The mass is convex, so Newton's method rises to the answer and never passes it.
    cutoff, step = np.zeros_like(end), end
    wanted = alpha * mass_beyond(cutoff)
    while (step > 1e-11 * end).any():
        step = (mass_beyond(cutoff) - wanted) / density(cutoff[..., None])[..., 0]
        cutoff = np.minimum(cutoff + step, end)
    return np.asarray(np.degrees(cutoff))


@functools.lru_cache(maxsize=32)
def von_mises_table(alpha: float) -> Floats:
    """Cut-off over CMAD, at even steps of CMAD from 0° to 180°."""
    cmad_deg = np.maximum(np.linspace(0, 180, 2049), 1e-6)
    return von_mises_cutoff_deg(kappa_from_cmad(cmad_deg), alpha) / cmad_deg


def mean_distance_quantile(absolute_residuals: Floats, alpha: float) -> float:
    """The mean, over the rows, of the 1 − α quantile of the distances from the row's median."""
    # Absolute residuals lie on half the circle, where the circular median is the ordinary one.
    medians = np.median(absolute_residuals, axis=1, keepdims=True)
    return float(np.quantile(np.abs(absolute_residuals - medians), 1 - alpha, axis=1).mean())


@functools.lru_cache(maxsize=32)
def wrapped_cauchy_table(alpha: float, size: int) -> Floats:
    """Cut-off over the median absolute error m, at even steps of √m from 0° to 90°.

    It is simulated with a fixed seed, on samples of `size` wrapped Cauchy errors.
    """
    # Large samples vary less, so fewer of them give the same precision.
    runs = min(SIMULATED_SAMPLES, 1 + 400_000 // size)
    uniform = np.sort(np.random.default_rng(0).random((runs, size)))
    cauchy = np.tan(uniform * np.pi / 2)
    medians = np.maximum(np.linspace(0, 1, 49) ** 2, 1e-6) * np.pi / 2
    return np.array(
        [mean_distance_quantile(2 * np.arctan(np.tan(m / 2) * cauchy), alpha) / m for m in medians]
    )

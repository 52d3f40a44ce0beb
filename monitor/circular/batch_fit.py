"""Linear-circular kernel regression on a whole sample."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar

from monitor.circular._arguments import Method, is_local_linear, sample
from monitor.circular.core.jit import Floats
from monitor.circular.wrapped_cauchy import Points

MIN_SAMPLES = 5
# The fit is exact up to this many different speeds. Beyond it, close speeds are pooled.
_MAX_GROUPS = 1000
# Farther than this many bandwidths from every sample, `predict` gives NaN.
_REACH = 3


class KernelFit:
    """Nadaraya-Watson ("nw") or local linear ("ll") regression of direction on speed.

    Unless it is given, the bandwidth minimises the leave-one-out loss Σ −cos(θᵢ − m₋ᵢ(xᵢ)).
    Samples with a missing value are left out, and their residuals are NaN.

    >>> fit = KernelFit([4, 5, 6, 7, 8], [340, 350, 0, 10, 20], "ll", bandwidth_mps=1)
    >>> fit.predict([6.5, 30]).round()
    array([ 5., nan])
    """

    def __init__(
        self,
        speeds_mps: ArrayLike,
        directions_deg: ArrayLike,
        method: Method = "ll",
        bandwidth_mps: float | None = None,
    ) -> None:
        self.method = method
        self._local_linear = is_local_linear(method)
        speeds, angles = sample("speeds_mps", speeds_mps), sample("directions_deg", directions_deg)
        if len(speeds) != len(angles):
            raise ValueError(f"There are {len(speeds)} speeds, but {len(angles)} directions")
        if bandwidth_mps is not None and not 0 < bandwidth_mps < np.inf:
            raise ValueError(f"bandwidth_mps must be positive: {bandwidth_mps!r}")
        usable = np.isfinite(speeds) & np.isfinite(angles)
        if usable.sum() < MIN_SAMPLES:
            raise ValueError(f"The fit needs at least {MIN_SAMPLES} samples, not {usable.sum()}")
        if np.ptp(speeds[usable]) == 0:
            raise ValueError("All the speeds are equal, so direction cannot be fitted on speed")

        # Samples are kept in order of speed, so that each group is one run of them.
        order = np.flatnonzero(usable)[np.argsort(speeds[usable], kind="stable")]
        self._starts = _group_starts(speeds[order])
        self._counts = np.diff(self._starts, append=len(order))
        self._speeds = np.add.reduceat(speeds[order], self._starts) / self._counts
        self._points: Points = np.exp(1j * np.radians(angles[order]))
        self._sums = np.add.reduceat(self._points, self._starts)

        self.bandwidth_mps = bandwidth_mps or self._best_bandwidth()
        self._smoother = self._weights(self._speeds, self._counts, self.bandwidth_mps)
        self._curve = np.exp(1j * np.angle(self._fitted(self._points)))
        self.residuals_deg = np.full(len(speeds), np.nan)
        self.residuals_deg[order] = np.angle(self._points / self._curve, deg=True)

    def predict(self, speeds_mps: ArrayLike) -> Floats:
        """The fitted direction at each speed, or NaN where there is no data near it."""
        speeds = sample("speeds_mps", speeds_mps)
        fitted_deg = np.full(len(speeds), np.nan)
        for start in range(0, len(speeds), _MAX_GROUPS):
            gaps = np.abs(speeds[start : start + _MAX_GROUPS, None] - self._speeds).min(axis=1)
            near = start + np.flatnonzero(gaps <= _REACH * self.bandwidth_mps)
            weights = self._weights(speeds[near], self._counts, self.bandwidth_mps)
            fitted_deg[near] = (np.angle(weights @ self._sums, deg=True) + 360) % 360
        return fitted_deg

    def leave_one_out_loss(self, bandwidth_mps: float) -> float:
        others = self._counts - np.eye(len(self._counts))
        weights = self._weights(self._speeds, others, bandwidth_mps)
        with_own = weights @ self._sums.real + 1j * (weights @ self._sums.imag)
        own = np.repeat(weights.diagonal(), self._counts) * self._points
        predicted = np.repeat(with_own, self._counts) - own
        lengths = np.maximum(np.abs(predicted), 1e-300)
        return -float(((self._points * np.conj(predicted)).real / lengths).sum())

    def refit_residuals(self, errors: Points) -> Floats:
        """The residuals, in radians, of a fit to each row of errors added to the fitted curve."""
        points = self._curve * errors
        return np.asarray(np.angle(points * np.conj(self._fitted(points))))

    def _fitted(self, points: Points) -> Points:
        sums = np.add.reduceat(points, self._starts, axis=-1)
        return np.repeat(sums @ self._smoother.T, self._counts, axis=-1)

    def _weights(self, at_mps: Floats, counts: ArrayLike, bandwidth_mps: float) -> Floats:
        """For each speed, a row with the weight of one sample of each group."""
        u = (self._speeds - at_mps[:, None]) / bandwidth_mps
        exponent = np.where(counts, -0.5 * u * u, -np.inf)
        # Scaling by the nearest sample's weight keeps a lone speed's weights from all being zero.
        kernel = np.exp(exponent - exponent.max(axis=1, keepdims=True))
        kernel /= (kernel * counts).sum(axis=1, keepdims=True)
        if not self._local_linear:
            return np.asarray(kernel)
        shares = kernel * counts
        mean = (shares * u).sum(axis=1, keepdims=True)
        u -= mean
        variance = (shares * u * u).sum(axis=1, keepdims=True)
        # Samples that all have one speed give no slope.
        tilt = np.divide(mean, variance, out=np.zeros_like(mean), where=variance > 1e-18)
        return np.asarray(kernel * (1 - tilt * u))

    def _best_bandwidth(self) -> float:
        """The loss can have several local minima, so scan first and refine the best few."""
        # One wild speed must not stretch the scan away from the scale of the others.
        middle = np.ptp(np.quantile(self._speeds, [0.25, 0.75]))
        span = min(np.ptp(self._speeds), 50 * middle)
        bulk = min(np.ptp(np.quantile(self._speeds, [0.05, 0.95])), 10 * middle)
        # The smaller the sample, the rougher its loss, and the cheaper to scan closely.
        points = min(max(8000 // len(self._speeds), 32), 160)
        grid = np.geomspace(bulk / 200, 2 * span, points)
        losses = np.array([self.leave_one_out_loss(bandwidth) for bandwidth in grid])
        padded = np.pad(losses, 1, constant_values=np.inf)
        minima = np.flatnonzero((losses <= padded[:-2]) & (losses <= padded[2:]))
        found = [(losses.min(), grid[losses.argmin()])]
        for index in minima[np.argsort(losses[minima])][:3]:
            low, high = grid[max(index - 1, 0)], grid[min(index + 1, len(grid) - 1)]
            refined = minimize_scalar(
                self.leave_one_out_loss, bounds=(low, high), options={"xatol": low / 500}
            )
            found.append((refined.fun, refined.x))
        return float(min(found)[1])


def _group_starts(sorted_speeds: Floats) -> NDArray[np.intp]:
    """Where each group starts: equal speeds or, if those are too many, the narrowest cells."""
    starts = np.flatnonzero(np.diff(sorted_speeds, prepend=-np.inf))
    width = np.ptp(np.quantile(sorted_speeds[starts], [0.25, 0.75])) / _MAX_GROUPS
    while len(starts) > _MAX_GROUPS:
        starts = np.flatnonzero(np.diff(np.floor(sorted_speeds / width), prepend=-np.inf))
        width *= 1.2
    return starts

"""Repeat the kernel residual paper's simulation: `python -m benchmarks.simulation [--runs N]`.

x is normal with mean 3 and variance 0.25, the curve is 1 + 2 atan(2 (x − 3)) radians, and the
errors are wrapped Cauchy. An outlier is turned by γπ. As in the paper, the cut-off for each n and ρ
is the mean 0.95 quantile over clean samples, and every fit has its own leave-one-out bandwidth.
"""

import argparse
import functools
import sys
from dataclasses import dataclass

import numpy as np

from monitor.circular import KernelFit, wrapped_cauchy
from monitor.circular.core.cutoffs import mean_distance_quantile

ALPHA = 0.05
METHODS = ("nw", "ll")
DETECTION, SWAMPING, ERROR = range(3)


@dataclass(frozen=True)
class Case:
    n: int = 100
    rho: float = 0.9
    gamma: float = 0.85
    share: float = 0.05


BY_RHO = [Case(rho=rho) for rho in (0.2, 0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99)]
BY_GAMMA = [Case(gamma=gamma) for gamma in (0.1, 0.25, 0.5, 0.7, 0.85, 1.0)]
BY_SIZE = {rho: [Case(n, rho) for n in (20, 40, 100, 200)] for rho in (0.7, 0.9)}
BY_SHARE = [Case(rho=rho, share=share) for rho in (0.7, 0.9) for share in (0.01, 0.05, 0.1)]
CASES = list(dict.fromkeys([*BY_RHO, *BY_GAMMA, *BY_SIZE[0.7], *BY_SIZE[0.9], *BY_SHARE]))


def absolute_residuals(case: Case, planted: int, method: str, runs: int) -> np.ndarray:
    """A row for each run, with the outliers first. Both methods get the same samples."""
    random = np.random.default_rng([case.n, bool(planted)])
    x = random.normal(3, 0.5, (runs, case.n))
    y = 1 + 2 * np.arctan(2 * (x - 3)) + np.angle(wrapped_cauchy.draw(case.rho, x.shape, random))
    y[:, :planted] += case.gamma * np.pi
    fits = (KernelFit(*sample, method) for sample in zip(x, np.degrees(y), strict=True))
    return np.abs(np.radians([fit.residuals_deg for fit in fits]))


@functools.cache
def cutoff(n: int, rho: float, method: str, runs: int) -> float:
    return mean_distance_quantile(absolute_residuals(Case(n, rho), 0, method, runs), ALPHA)


def simulate(case: Case, method: str, runs: int) -> np.ndarray:
    """Detection, swamping and mean circular error, each with a value for every run."""
    planted = max(1, round(case.share * case.n))
    residuals = absolute_residuals(case, planted, method, runs)
    distances = np.abs(residuals - np.median(residuals, axis=1, keepdims=True))
    flagged = distances > cutoff(case.n, case.rho, method, runs)
    measures = flagged[:, :planted], flagged[:, planted:], 1 - np.cos(residuals)
    return np.array([measure.mean(axis=1) for measure in measures])


def findings(results: dict[Case, np.ndarray]) -> dict[str, bool]:
    """Whether each of the paper's claims holds. `results` is by method, measure and run."""

    def means(cases: list[Case], measure: int) -> np.ndarray:
        return np.array([results[case][:, measure].mean(axis=1) for case in cases])

    def rises(cases: list[Case], measure: int, sign: int = 1) -> bool:
        """From first to last by two standard errors, and with no such fall on the way."""
        values = sign * np.array([results[case][:, measure] for case in cases])
        mean, variance = values.mean(axis=2), values.var(axis=2) / values.shape[2]
        overall = mean[-1] - mean[0] > 2 * np.sqrt(variance[-1] + variance[0])
        steady = np.diff(mean, axis=0) >= -2 * np.sqrt(variance[1:] + variance[:-1])
        return bool(overall.all() and steady.all())

    concentrated = [case for case in BY_RHO if case.rho >= 0.85] + BY_SIZE[0.9]
    detection, error = means(CASES, DETECTION), means(CASES, ERROR)
    gap = np.abs(detection[:, 0] - detection[:, 1]).max()
    ll_lower = np.count_nonzero(error[:, 1] < error[:, 0])
    least = means(concentrated, DETECTION).min()
    return {
        "Detection rises with ρ": rises(BY_RHO, DETECTION),
        "Detection rises with γ": rises(BY_GAMMA, DETECTION),
        f"Detection is near 1 from ρ = 0.85 (at least 0.9; it is {least:.2f})": least >= 0.9,
        "Swamping falls as n grows": all(rises(each, SWAMPING, -1) for each in BY_SIZE.values()),
        "Detection rises with n at ρ = 0.7 (the abstract)": rises(BY_SIZE[0.7], DETECTION),
        "Detection falls with n at ρ = 0.7 (section 3)": rises(BY_SIZE[0.7], DETECTION, -1),
        f"NW and LL detect alike (within 0.05; the widest gap is {gap:.2f})": gap <= 0.05,
        f"LL's error is the lower (in most cases; it is in {ll_lower} of {len(CASES)})": (
            2 * ll_lower > len(CASES)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300, help="samples for each case and cut-off")
    runs = parser.parse_args().runs
    if runs < 2:
        parser.error("--runs must be at least 2")

    print(f"{len(CASES)} cases of {runs} runs; each pair of figures is NW / LL", file=sys.stderr)
    print("| n | ρ | γ | Outliers | Detection | Masking | Swamping | Mean circular error |")
    print("|---|---|---|---|---|---|---|---|")
    results = {}
    for case in CASES:
        results[case] = np.array([simulate(case, method, runs) for method in METHODS])
        detection, swamping, error = results[case].mean(axis=2).T
        pairs = (f"{nw:.3f} / {ll:.3f}" for nw, ll in (detection, 1 - detection, swamping, error))
        cells = (case.n, case.rho, case.gamma, f"{case.share:.0%}", *pairs)
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print("\n| The paper's finding | Holds |\n|---|---|")
    for claim, holds in findings(results).items():
        print(f"| {claim} | {'yes' if holds else 'no'} |")


if __name__ == "__main__":
    main()

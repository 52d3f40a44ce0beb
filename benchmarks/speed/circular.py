"""The circular library, called from Python, beside NumPy and pycircstat2."""

import csv
import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np
from pycircstat2.descriptive import circ_median

from benchmarks.la_haute_borne import csv_path
from benchmarks.speed.row import Row, best_cpu_s
from monitor.circular import CircularWindow, KernelRegressor

SMALL, DAY, LARGE = 144, 1440, 86_400
# Each job takes one sample, from where its last round stopped.
Step = Callable[[], object]


def measure(quick: bool) -> list[Row]:
    speeds_mps, real_deg = _real_wind()
    random = np.random.default_rng(0)
    size = len(real_deg)
    shapes = {
        "real wind": real_deg,
        "uniform angles": random.uniform(0, 360, size),
        "two opposite clusters": random.normal(0, 10, size) + random.choice([45, 225], size),
    }
    steps = 3000 if quick else 20_000
    return [
        *_window_beside_peers(real_deg, steps),
        *(_window_growth(name, angles_deg, steps) for name, angles_deg in shapes.items()),
        *_kernel(speeds_mps, real_deg, "nw", steps),
        *_kernel(speeds_mps, real_deg, "ll", steps),
    ]


def _window_beside_peers(angles_deg: np.ndarray, steps: int) -> list[Row]:
    ours, numpy, peer = _window(angles_deg, DAY), *_recomputed(angles_deg, DAY)
    if not np.allclose([ours() for _ in range(50)], [numpy() for _ in range(50)], atol=1e-5):
        raise SystemExit("The window and NumPy disagree, so their times cannot be compared.")
    ours_us, numpy_us, peer_us = _us_a_step((ours, steps), (numpy, steps // 40), (peer, 2))
    work = f"Window update with median and CMAD, n = {DAY:,}"
    return [
        _faster(work, ours_us, "NumPy, O(n log n)", numpy_us, target=25),
        _faster(work, ours_us, "pycircstat2", peer_us, target=None),
    ]


def _window_growth(name: str, angles_deg: np.ndarray, steps: int) -> Row:
    large_us, small_us = _us_a_step(*((_window(angles_deg, n), steps) for n in (LARGE, SMALL)))
    target = 3 if name == "real wind" else None
    return _dearer(f"The same at n = {LARGE:,}, {name}", large_us, small_us, target)


def _kernel(speeds_mps: np.ndarray, angles_deg: np.ndarray, method: str, steps: int) -> list[Row]:
    day_us, large_us, small_us, direct_us = _us_a_step(
        *((_online_fit(speeds_mps, angles_deg, method, n), steps) for n in (DAY, LARGE, SMALL)),
        (_direct_fit(speeds_mps, angles_deg, method, DAY), steps // 10),
    )
    work = f"Kernel learn and predict ({method.upper()}, with bandwidth choice), n = {DAY:,}"
    return [
        _faster(work, day_us, "NumPy, direct fit at one bandwidth", direct_us, target=5),
        _dearer(f"The same at n = {LARGE:,}", large_us, small_us, target=1.25),
    ]


def _window(angles_deg: np.ndarray, size: int) -> Step:
    window, stream = CircularWindow(size), itertools.cycle(angles_deg.tolist())
    # Every size is timed on the same stretch of the data.
    for angle_deg in itertools.islice(stream, LARGE):
        window.update(angle_deg)

    def step() -> object:
        window.update(next(stream))
        return window.median_deg, window.cmad_deg

    return step


def _recomputed(angles_deg: np.ndarray, size: int) -> tuple[Step, Step]:
    def with_median(median: Callable[[np.ndarray], float]) -> Step:
        ends = itertools.count(LARGE + 1)

        def step() -> object:
            end = next(ends)
            window = angles_deg[end - size : end]
            median_deg = median(window)
            return median_deg, np.median(180 - np.abs(180 - np.abs(window - median_deg)))

        return step

    return with_median(_sorted_median), with_median(_pycircstat2_median)


def _sorted_median(angles_deg: np.ndarray) -> float:
    """Sort, then take the sum of arc distances at every sample from prefix sums."""
    count = len(angles_deg)
    angles = np.sort(angles_deg)
    twice = np.concatenate([angles, angles + 360])
    sums = np.concatenate([[0], np.cumsum(twice)])
    first = np.arange(count)
    split = np.searchsorted(twice, angles + 180)
    ahead = sums[split] - sums[:count] - (split - first) * angles
    behind = (first + count - split) * (angles + 360) - (sums[count:-1] - sums[split])
    total = ahead + behind
    tied = angles[total < total.min() + 1e-7]
    turns = (tied - tied[0] + 180) % 360 - 180
    return float(tied[0] + (turns.min() + turns.max()) / 2) % 360


def _pycircstat2_median(angles_deg: np.ndarray) -> float:
    return float(np.degrees(circ_median(np.radians(angles_deg))))


def _online_fit(speeds_mps: np.ndarray, angles_deg: np.ndarray, method: str, size: int) -> Step:
    model = KernelRegressor(method, memory=size)
    features = [{"wind_speed": speed_mps} for speed_mps in speeds_mps.tolist()]
    stream = itertools.cycle(zip(features, angles_deg.tolist(), strict=True))
    for x, angle_deg in itertools.islice(stream, LARGE):
        model.learn_one(x, angle_deg)

    def step() -> object:
        x, angle_deg = next(stream)
        predicted_deg = model.predict_one(x)
        model.learn_one(x, angle_deg)
        return predicted_deg

    return step


def _direct_fit(speeds_mps: np.ndarray, angles_deg: np.ndarray, method: str, size: int) -> Step:
    """The sums over the window, with its sines and cosines kept from when they arrived."""
    sines, cosines = np.sin(np.radians(angles_deg)), np.cos(np.radians(angles_deg))
    ends: Iterator[int] = itertools.count(LARGE)

    def step() -> object:
        end = next(ends)
        window = slice(end - size, end)
        u = speeds_mps[window] - speeds_mps[end]
        weights = np.exp(u * u * (-0.5 / 0.8**2))
        if method == "ll":
            tilted = weights * u
            weights = weights * (tilted @ u) - tilted * tilted.sum()
        return np.degrees(np.arctan2(weights @ sines[window], weights @ cosines[window])) % 360

    return step


def _real_wind() -> tuple[np.ndarray, np.ndarray]:
    """The speeds and directions of La Haute Borne, one turbine after another."""
    with csv_path().open(encoding="utf-8", newline="") as file:
        rows = sorted(
            (row["Wind_turbine_name"], row["Date_time"], float(row["Ws_avg"]), float(row["Wa_avg"]))
            for row in csv.DictReader(file)
            if row["Ws_avg"] and row["Wa_avg"]
        )
    return np.array([row[2] for row in rows]), np.array([row[3] for row in rows]) % 360


def _us_a_step(*jobs: tuple[Step, int]) -> list[float]:
    def repeat(step: Step, count: int) -> None:
        for _ in range(count):
            step()

    seconds = best_cpu_s(*(functools.partial(repeat, *job) for job in jobs))
    return [1e6 * spent / count for spent, (_, count) in zip(seconds, jobs, strict=True)]


def _faster(work: str, ours_us: float, peer: str, peer_us: float, target: float | None) -> Row:
    ratio = peer_us / ours_us
    cells = (work, f"{ours_us:.1f} µs", f"{peer}: {peer_us:,.1f} µs", f"{ratio:,.1f}× faster")
    return Row(*cells, f"{target}× faster", ratio >= target) if target else Row(*cells)


def _dearer(work: str, large_us: float, small_us: float, target: float | None) -> Row:
    ratio = large_us / small_us
    cells = (
        work,
        f"{large_us:.1f} µs",
        f"n = {SMALL}: {small_us:.1f} µs",
        f"{ratio:.2f}× the cost",
    )
    return Row(*cells, f"at most {target}×", ratio <= target) if target else Row(*cells)

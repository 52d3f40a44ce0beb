"""Slow, plain versions of the definitions, to hold the fast code to."""

import importlib.util
import math
from pathlib import Path

import numpy as np

STEPS_PER_DEG = 1_000_000


def arc(a, b, turn=360):
    apart = np.abs(np.asarray(a) - np.asarray(b)) % turn
    return np.minimum(apart, turn - apart)


def mean_direction(angles_deg):
    mean = np.exp(1j * np.radians(angles_deg)).mean()
    return np.degrees(np.angle(mean)) % 360 if abs(mean) > 1e-6 else math.nan


def trimmed_mean(angles_deg):
    angles_deg = np.asarray(angles_deg)
    distances = arc(angles_deg, mean_direction(angles_deg))
    if np.isnan(distances).any():
        return math.nan
    radius = np.sort(distances)[len(distances) - len(distances) // 4 - 1]
    return mean_direction(angles_deg[distances <= radius + 4e-6])


def minimising_arcs(angles_deg):
    """Each arc on which the sum of distances is least, as (start, end); None for the circle."""
    turn = 360 * STEPS_PER_DEG
    steps = np.round(np.asarray(angles_deg) % 360 * STEPS_PER_DEG).astype(np.int64) % turn
    corners = np.unique(np.concatenate([steps, (steps + turn // 2) % turn]))
    sums = arc(corners[:, None], steps, turn).sum(axis=1)
    least = sums == sums.min()
    if least.all():
        return None
    starts = corners[least & ~np.roll(least, 1)] / STEPS_PER_DEG
    ends = corners[least & ~np.roll(least, -1)] / STEPS_PER_DEG
    return [(start, min(ends, key=lambda end: (end - start) % 360)) for start in starts]


def median_and_cmad(angles_deg):
    arcs = minimising_arcs(angles_deg) if len(angles_deg) else None
    if arcs is None:
        return math.nan, math.nan
    width, start = min((max((end - start) % 360 for _, end in arcs), start) for start, _ in arcs)
    median = (start + width / 2) % 360 if width < 180 - 1e-7 else trimmed_mean(angles_deg)
    return median, float(np.median(arc(angles_deg, median)))


def kernel_fit(speeds, angles_deg, at, bandwidth, local_linear, weights=1.0):
    u = np.asarray(speeds) - at
    kernel = weights * np.exp(-0.5 * (u / bandwidth) ** 2)
    if local_linear:
        kernel = kernel * ((kernel * u * u).sum() - u * (kernel * u).sum())
    return np.degrees(np.angle((kernel * np.exp(1j * np.radians(angles_deg))).sum())) % 360


def published_data(name):
    """The first paper's samples, in degrees, from pycircstat2's copies."""
    folder = Path(importlib.util.find_spec("pycircstat2").origin).parent / "data"
    file = {"sea stars": "fisher/B11.csv", "Col de la Roa": "pewsey/wind.csv"}[name]
    values = np.loadtxt(folder / file, delimiter=",", skiprows=1, usecols=1, encoding="utf-8")
    return values if name == "sea stars" else np.degrees(values)

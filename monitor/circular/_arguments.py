"""Checks on the public API's arguments, which the compiled cores take on trust."""

import math
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from monitor.circular.core.jit import Floats

Method = Literal["nw", "ll"]
Cutoff = Literal["published", "calibrated"]

MAX_COUNT = 100_000_000
MAX_RESOLUTION_DEG = 90
# Smaller tails are beyond the cut-offs' numerical integration.
LEAST_ALPHA = 1e-12


def number(value: Any) -> float:
    """A reading as a float, with NaN for a missing one."""
    return math.nan if value is None else float(value)


def known(value: float) -> float | None:
    return None if math.isnan(value) else value


def sample(name: str, values: ArrayLike) -> Floats:
    """Readings as floats. netCDF readers mask the missing ones, over a code such as -9999."""
    array = np.asarray(values, dtype=float)
    if np.ma.isMaskedArray(values):
        array = np.where(np.ma.getmaskarray(values), np.nan, array)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {array.shape}")
    return array


def check_count(name: str, value: int, least: int = 1) -> None:
    if not isinstance(value, Integral) or not least <= value <= MAX_COUNT:
        raise ValueError(f"{name} must be a whole number from {least} to {MAX_COUNT:,}: {value!r}")


def check_alpha(alpha: float) -> None:
    if not LEAST_ALPHA <= alpha < 1:
        raise ValueError(f"alpha must be at least {LEAST_ALPHA} and below 1: {alpha!r}")


def check_resolution(resolution_deg: float) -> None:
    if not 0 <= resolution_deg <= MAX_RESOLUTION_DEG:
        raise ValueError(
            f"resolution_deg must be from 0 to {MAX_RESOLUTION_DEG}: {resolution_deg!r}"
        )


def is_local_linear(method: str) -> bool:
    if method not in ("nw", "ll"):
        raise ValueError(f"method must be 'nw' or 'll': {method!r}")
    return method == "ll"

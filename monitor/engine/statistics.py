"""Robust statistics on the short arrays that reviews use."""

import math

import numpy as np

from monitor.circular.core.jit import Floats


def signed(angles_deg: Floats) -> Floats:
    return (angles_deg + 180.0) % 360.0 - 180.0


def median(values: Floats) -> float:
    """Many times faster than np.median on short arrays."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def centre_deg(angles_deg: Floats) -> float:
    """The signed circular median of angles that lie in one cluster."""
    radians = np.radians(angles_deg)
    mean_deg = math.degrees(math.atan2(np.sin(radians).sum(), np.cos(radians).sum()))
    return (mean_deg + median(signed(angles_deg - mean_deg)) + 180.0) % 360.0 - 180.0


def spread_deg(angles_deg: Floats) -> float:
    """Their CMAD."""
    return median(np.abs(signed(angles_deg - centre_deg(angles_deg))))


def onset_of(residuals_deg: Floats, offset_deg: float) -> int:
    """The index from which the residuals are best explained as `offset_deg`, and not as zero."""
    gains = np.abs(residuals_deg) - np.abs(signed(residuals_deg - offset_deg))
    return int(np.argmax(np.cumsum(gains[::-1])[::-1]))

"""Online Gaussian kernel regression of an angle on wind speed.

Each sample is shared between the two nearest nodes of a speed grid, so a fit costs the same for any
amount of data. A sample's weight falls by the factor 1 − 1/memory with each later sample.
Candidate bandwidths predict samples before those are learnt; the one with the least loss leads.

Layout, all floats: the header words below, a loss for each candidate, then for each node the sums
of weight, weight × sine and weight × cosine.
"""

import math

import numpy as np

from monitor.circular.core import angles
from monitor.circular.core.jit import Floats, State, compiled

MAX_SPEED_MPS = 50.0
STEP_MPS = 0.2
# Candidate k has the bandwidth STEP_MPS × 2^k, so from 0.2 to 6.4 m/s.
_CANDIDATES = 6
# A speed is known when this candidate's kernel, of height 1, covers MIN_WEIGHT samples.
_SUPPORT = 2
_SUPPORT_MPS = STEP_MPS * 2**_SUPPORT
MIN_WEIGHT = 3.0
# Comparing the candidates is most of the work, and this many samples are enough to rank them.
_COMPARISONS = 360
_MAX_STRIDE = 4
_REACH_IN_BANDWIDTHS = 4.5

_DECAY, _LOCAL_LINEAR, _FIXED_BANDWIDTH = 0, 1, 2
# The newest sample's weight. It grows, in place of all the other weights shrinking.
_GAIN = 3
_LEADER, _FIRST_NODE, _LAST_NODE = 4, 5, 6
# The total weight of the samples, and how many have been learnt since the last comparison.
_REMEMBERED, _UNCOMPARED = 7, 8
_LOSSES = 9
_GRID = _LOSSES + _CANDIDATES
_NODES = round(MAX_SPEED_MPS / STEP_MPS) + 2
WORDS = _GRID + 3 * _NODES


def words() -> int:
    return WORDS


def init(state: State, memory: float, local_linear: bool, bandwidth_mps: float = 0.0) -> None:
    """`memory` is in samples and above 1. A bandwidth of 0 is chosen online."""
    state.view(np.float64)[:_GAIN] = 1 - 1 / memory, local_linear, bandwidth_mps
    clear(state)


@compiled
def clear(state: State) -> None:
    fit = state.view(np.float64)
    for index in range(_GAIN, WORDS):
        fit[index] = 0.0
    fit[_GAIN], fit[_LEADER], fit[_FIRST_NODE] = 1.0, _SUPPORT, _NODES


@compiled
def _smooth(fit: Floats, speed_mps: float, bandwidth_mps: float) -> tuple[float, float, float]:
    """The weight under the kernel, and the fitted sine and cosine up to a positive factor."""
    centre, width = speed_mps / STEP_MPS, bandwidth_mps / STEP_MPS
    first = math.ceil(max(centre - _REACH_IN_BANDWIDTHS * width, fit[_FIRST_NODE]))
    last = math.floor(min(centre + _REACH_IN_BANDWIDTHS * width, fit[_LAST_NODE]))
    if first > last:
        return 0.0, 0.0, 0.0
    # Sharing a sample between two nodes has already spread it, with a variance of 1/6.
    precision = 1.0 / (width * width - 1 / 6)
    u = first - centre
    # On an even grid, each Gaussian weight follows from the one before by two products.
    kernel = math.exp(-0.5 * precision * u * u)
    ratio, ratio_step = math.exp(-precision * (u + 0.5)), math.exp(-precision)
    weight = sine = cosine = u_sum = uu_sum = u_sine = u_cosine = 0.0
    grid, local_linear = fit[_GRID + 3 * first : _GRID + 3 * last + 3], fit[_LOCAL_LINEAR] != 0.0
    for node in range(last - first + 1):
        w, s, c = kernel * grid[3 * node], kernel * grid[3 * node + 1], kernel * grid[3 * node + 2]
        weight, sine, cosine = weight + w, sine + s, cosine + c
        kernel, ratio = kernel * ratio, ratio * ratio_step
        if local_linear:
            u_sum, uu_sum = u_sum + u * w, uu_sum + u * u * w
            u_sine, u_cosine, u = u_sine + u * s, u_cosine + u * c, u + 1.0
    # Samples that all have one speed give no slope.
    if local_linear and uu_sum * weight - u_sum * u_sum > 1e-6 * weight * weight:
        sine, cosine = sine - u_sum / uu_sum * u_sine, cosine - u_sum / uu_sum * u_cosine
    if sine * sine + cosine * cosine <= 1e-24 * weight * weight:
        sine = cosine = 0.0
    return weight / fit[_GAIN], sine, cosine


@compiled
def bandwidth_mps(state: State) -> float:
    fit = state.view(np.float64)
    return float(fit[_FIXED_BANDWIDTH] or STEP_MPS * (1 << int(fit[_LEADER])))


@compiled
def weight_near(state: State, speed_mps: float) -> float:
    """About how many remembered samples lie within 1 m/s of this speed."""
    if not 0.0 <= speed_mps <= MAX_SPEED_MPS:
        return 0.0
    return _smooth(state.view(np.float64), speed_mps, _SUPPORT_MPS)[0]


@compiled
def predict(state: State, speed_mps: float) -> float:
    """The fitted angle in [0, 360), or NaN where there is too little data."""
    if not 0.0 <= speed_mps <= MAX_SPEED_MPS:
        return math.nan
    fit = state.view(np.float64)
    width_mps = bandwidth_mps(state)
    weight, sine, cosine = _smooth(fit, speed_mps, width_mps)
    supported = weight >= MIN_WEIGHT and width_mps <= _SUPPORT_MPS
    if not supported and weight_near(state, speed_mps) < MIN_WEIGHT:
        return math.nan
    # In the thin tails of the speeds, a narrow leader gives way to a wider kernel.
    while weight < MIN_WEIGHT and not fit[_FIXED_BANDWIDTH]:
        width_mps *= 2
        weight, sine, cosine = _smooth(fit, speed_mps, width_mps)
    if weight < MIN_WEIGHT or (sine == 0.0 and cosine == 0.0):
        return math.nan
    return angles.wrap(math.degrees(math.atan2(sine, cosine)))


@compiled
def _compare_bandwidths(fit: Floats, speed_mps: float, sine: float, cosine: float) -> None:
    loss, least, decay = 0.0, math.inf, math.pow(fit[_DECAY], fit[_UNCOMPARED])
    fit[_UNCOMPARED] = 0.0
    for candidate in range(_CANDIDATES - 1, -1, -1):
        weight, s, c = _smooth(fit, speed_mps, STEP_MPS * (1 << candidate))
        # As in `predict`, a kernel with too little data takes the next wider one's answer.
        if weight >= MIN_WEIGHT:
            length = math.sqrt(s * s + c * c)
            loss = 1.0 - (s * sine + c * cosine) / length if length else 1.0
        total = fit[_LOSSES + candidate] * decay + loss
        fit[_LOSSES + candidate] = total
        if total < least - 1e-9:
            least, fit[_LEADER] = total, candidate


@compiled
def learn(state: State, speed_mps: float, angle_deg: float) -> None:
    """Add a sample. One with a speed off the grid, or with a NaN, is ignored."""
    if not (0.0 <= speed_mps <= MAX_SPEED_MPS and math.isfinite(angle_deg)):
        return
    fit = state.view(np.float64)
    radians = math.radians(angles.wrap(angle_deg))
    sine, cosine = math.sin(radians), math.cos(radians)
    fit[_REMEMBERED] = fit[_REMEMBERED] * fit[_DECAY] + 1.0
    fit[_UNCOMPARED] += 1.0
    due = fit[_UNCOMPARED] >= min(fit[_REMEMBERED] / _COMPARISONS, _MAX_STRIDE)
    if due and not fit[_FIXED_BANDWIDTH] and weight_near(state, speed_mps) >= MIN_WEIGHT:
        _compare_bandwidths(fit, speed_mps, sine, cosine)

    fit[_GAIN] /= fit[_DECAY]
    if fit[_GAIN] > 1e30:
        for index in range(_GRID, WORDS):
            # Flushing what has faded keeps slow subnormal numbers out of the sums.
            fit[index] = fit[index] / fit[_GAIN] if abs(fit[index]) > 1.0 else 0.0
        fit[_GAIN] = 1.0
    position = speed_mps / STEP_MPS
    below = int(position)
    for node in range(below, below + 2):
        weight = fit[_GAIN] * (1.0 - abs(position - node))
        fit[_GRID + 3 * node] += weight
        fit[_GRID + 3 * node + 1] += weight * sine
        fit[_GRID + 3 * node + 2] += weight * cosine
    fit[_FIRST_NODE] = min(fit[_FIRST_NODE], float(below))
    fit[_LAST_NODE] = max(fit[_LAST_NODE], below + 1.0)

"""Whether a new offset looks like the wind of another hour.

A shifted clock takes half a day to prove, and meanwhile every turn of the wind reads as an offset.
But a real offset comes in one step, and leaves the turbine following each gust and each sway that
its neighbours feel. These signs are weighed into log odds, each against what is usual for the
turbine. The weights are a logistic fit to trials of both faults on La Haute Borne, rounded.
"""

import math

import numpy as np

from monitor.circular.core.jit import Floats
from monitor.engine.checks.clock import trace
from monitor.engine.checks.clock.trace import DIRECTION, PEERS_DIRECTION, PEERS_SPEED, SPEED
from monitor.engine.judge.views import Integers
from monitor.engine.state.fields import Record
from monitor.engine.statistics import centre_deg, signed
from monitor.engine.times import HOUR_SLOTS

_WINDOW_SLOTS = 12 * HOUR_SLOTS
# The log odds of a clock, for a turbine that fits as usual and whose offset did not come in a step.
_USUAL_ODDS = -3.0
_HOURLY_WEIGHT, _SPEED_STEP_WEIGHT, _DIRECTION_STEP_WEIGHT = 10.0, 5.0, 8.0
_LEVEL_WEIGHT, _EARLIER_WEIGHT, _STEP_WEIGHT = 4.0, 4.0, 4.0
# One m/s between two turbines is about as rare as this many degrees.
_DEG_PER_MPS = 11.0
_MOST_DEG = 25.0


def log_odds(record: Record, slots: int) -> float:
    """Of a shifted clock, given an offset that began this many slots ago."""
    rows, span = trace.rows(record), max(int(record["span_slots"]), 1)
    usual = [trace.share(sums) for sums in record["usual_misfits"]]
    window = np.arange(trace.SLOTS - min(max(slots, 3 * span), _WINDOW_SLOTS), trace.SLOTS)
    now, steps = rows[:, window], rows[:, window[span:]] - rows[:, window[:-span]]
    steps[DIRECTION:] = signed(steps[DIRECTION:])
    floor_mps = trace.LEVEL_FLOOR_MPS / 2
    level = float(trace.misfit(now[SPEED] + floor_mps, now[PEERS_SPEED] + floor_mps))
    by_speed = float(trace.misfit(steps[SPEED], steps[PEERS_SPEED]))
    by_direction = float(trace.misfit(steps[DIRECTION], steps[PEERS_DIRECTION]))
    if math.isnan(level):
        return -math.inf
    signs = (
        _HOURLY_WEIGHT * (trace.share(record["recent_misfit"]) - usual[trace.HOURLY]),
        _SPEED_STEP_WEIGHT * (by_speed - usual[trace.SPEED_STEPS]),
        _DIRECTION_STEP_WEIGHT * (by_direction - usual[trace.DIRECTION_STEPS]),
        _LEVEL_WEIGHT * math.log((level + 0.01) / (usual[trace.LEVEL] + 0.01)),
        _EARLIER_WEIGHT * _fits_earlier(rows, window),
        -_STEP_WEIGHT * _abruptness(rows, window[0]),
    )
    return _USUAL_ODDS + float(np.nansum(signs))


def _fits_earlier(rows: Floats, window: Integers) -> float:
    """From 0 to 1.7: how well the neighbours' earlier wind fits, against their present one."""
    window = window[~np.isnan(rows[:, window].sum(axis=0))][-18:]
    if len(window) < 3:
        return math.nan
    own_deg, own_mps = rows[DIRECTION, window], rows[SPEED, window]

    def costs(cells: Integers, turn_deg: float) -> Floats:
        by_direction = np.abs(signed(own_deg - rows[PEERS_DIRECTION, cells] - turn_deg))
        by_speed = _DEG_PER_MPS * np.abs(own_mps - rows[PEERS_SPEED, cells])
        total: Floats = (np.fmin(by_direction, _MOST_DEG) + np.fmin(by_speed, _MOST_DEG)).mean(-1)
        return total

    turned = costs(window, centre_deg(own_deg - rows[PEERS_DIRECTION, window]))
    earlier = costs(window - np.arange(3, min(window[0], 150))[:, None], 0.0).min()
    return float(np.clip(math.log(2 * (turned + 1e-3) / (earlier + 1e-3)), 0, 1.7))


def _abruptness(rows: Floats, first: int) -> float:
    """The share of the offset that came in one step, near its onset."""
    residuals_deg = signed(rows[DIRECTION] - rows[PEERS_DIRECTION])
    before, after = (part[~np.isnan(part)] for part in np.split(residuals_deg, [first]))
    if not (len(before) and len(after)):
        return math.nan
    size_deg = abs(float(signed(np.array(centre_deg(after) - centre_deg(before[-12:])))))
    step_deg = abs(float(signed(after[0] - before[-1])))
    return min(step_deg / max(size_deg, 1.0), 1.0)

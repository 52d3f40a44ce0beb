"""Follows a series of directions, to learn its resolution and to find its spikes.

It serves any record that has `FIELDS` and a `signal`: the stream's for the samples within a slot,
and the judge's for slots of one sample.
"""

import math

from monitor.circular.core import angles
from monitor.circular.core.jit import compiled
from monitor.engine.samples import Signal
from monitor.engine.state.fields import Field, Record

# A sensor with larger steps than this rests on one value in healthy wind too.
FINE_DEG = 1.5
SPIKE_DEG = 45.0
_MAX_RESOLUTION_DEG = 45.0
_YAW_STEP_DEG = 10.0
_MAX_SPIKE_RUN = 3

FIELDS = (
    Field("resolution_deg", "f8"),
    # The last direction that was not thrown, and the run of thrown ones since.
    Field("kept_deg", "f8", math.nan),
    Field("thrown_run", "i8"),
    Field("thrown_weight", "f8"),
    Field("thrown_deg", "f8"),
    # The usual size of a step, lately.
    Field("restless_deg", "f8"),
)


@compiled
def resolution_deg(series: Record) -> float:
    """The size of one step of the signal. Until it has moved, the coarsest is assumed."""
    step_deg = series.resolution_deg or _MAX_RESOLUTION_DEG
    return float(
        max(step_deg, _YAW_STEP_DEG) if series.signal == Signal.NACELLE.value else step_deg
    )


@compiled
def note_step(series: Record, step_deg: float) -> None:
    if abs(step_deg) > 0.005:
        # The estimate creeps up, so that one odd value does not hold it down for ever.
        known_deg = series.resolution_deg * 1.002 or _MAX_RESOLUTION_DEG
        series.resolution_deg = min(abs(step_deg), known_deg, _MAX_RESOLUTION_DEG)


@compiled
def is_thrown(series: Record, jump_deg: float) -> bool:
    """Whether a jump from the last kept direction is too far for the wind."""
    return abs(jump_deg) > max(SPIKE_DEG, 2.2 * resolution_deg(series))


@compiled
def follow(series: Record, direction_deg: float, outlying_deg: float) -> tuple[float, float]:
    """The weight and size of the spike that this direction ends, by coming back. Mostly zeros.

    `outlying_deg` is how far the direction is from the neighbours', or 180 if that is not known.
    """
    jump_deg = angles.distance(direction_deg, series.kept_deg)
    thrown = is_thrown(series, jump_deg)
    if thrown and series.thrown_run < _MAX_SPIKE_RUN:
        series.thrown_run += 1
        if outlying_deg > SPIKE_DEG / 2:
            # One burst alone must not make an incident.
            series.thrown_weight += 0.5 if series.thrown_weight else 1.0
            series.thrown_deg = max(series.thrown_deg, min(jump_deg, outlying_deg))
        return 0.0, 0.0

    if not math.isnan(jump_deg):
        series.restless_deg += 0.2 * (min(jump_deg, SPIKE_DEG) - series.restless_deg)
    weight = size_deg = 0.0
    if not thrown and jump_deg < series.thrown_deg / 2:
        size_deg = series.thrown_deg
        weight = series.thrown_weight * conviction(series, size_deg)
    restart(series, direction_deg)
    return weight, size_deg


@compiled
def conviction(series: Record, jump_deg: float) -> float:
    """In restless air a jump says little: 0 at three times the steps around it, 1 at seven."""
    return float(min(max((jump_deg / series.restless_deg - 3.0) / 4.0, 0.0), 1.0))


@compiled
def restart(series: Record, direction_deg: float) -> None:
    series.kept_deg, series.thrown_run = direction_deg, 0
    series.thrown_weight = series.thrown_deg = 0.0

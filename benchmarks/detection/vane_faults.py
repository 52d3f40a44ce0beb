"""Turned vanes and curtailments, to put into SAMPLE rows of La Haute Borne."""

import numpy as np

from monitor.engine.times import DAY_US, HOUR_US
from tests.engine.yawing import slip_encoder

# The share of a vane angle that is real at this site.
_GAIN = 0.87
# Above this the power no longer follows the wind.
_RATED_KW = 1950.0
_CAP_KW = 400.0


def turn_vane(rows: np.ndarray, turn_deg: float) -> None:
    """The controller follows the vane, so the vane angle stays and the rotor leaves the wind."""
    slip_encoder(rows, turn_deg)
    real = np.radians(_GAIN * np.nan_to_num(rows["vane_deg"]).clip(-45, 45))
    share = (np.cos(real - np.radians(turn_deg)) / np.cos(real)) ** 2
    power_kw = rows["power_kw"]
    below = (power_kw > 0) & (power_kw < _RATED_KW)
    power_kw[below] = np.minimum(power_kw * share, _RATED_KW)[below]


def _quiet_at_night(rows: np.ndarray) -> np.ndarray:
    is_night = (rows["time_us"] + 2 * HOUR_US) % DAY_US < 8 * HOUR_US
    return rows["power_kw"] * np.where(is_night, 0.7, 1.0)


CURTAILMENTS = {
    "night noise mode": _quiet_at_night,
    "a 400 kW cap": lambda rows: np.minimum(rows["power_kw"], _CAP_KW),
    "a 20% derating": lambda rows: 0.8 * rows["power_kw"],
}


def curtail(rows: np.ndarray, name: str, is_told: bool = False) -> None:
    """With `is_told`, the power limit shows it."""
    power_kw = CURTAILMENTS[name](rows)
    if is_told:
        rows["power_limit_kw"] = np.where(power_kw < rows["power_kw"], power_kw, 2050.0)
    rows["power_kw"] = power_kw

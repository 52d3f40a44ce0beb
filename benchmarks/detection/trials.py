"""The faults, and seeded trials of them on healthy data."""

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.detection.records import Alarm, History

TRAINING_ROWS = 30 * 144
# A trial runs to the fault's deadline, and at least this long, to see if others get the blame.
LEAST_HOURS = 72

# From the directions and speeds since the onset, and a random source, to the spoilt directions.
Spoiler = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Fault:
    name: str
    kinds: tuple[str, ...]
    hours: int
    share: float
    spoil: Spoiler


def _sign(random, size=None):
    return random.choice([-1, 1], size)


def _offset(low_deg, high_deg, direction_deg, _, random):
    return direction_deg + _sign(random) * random.uniform(low_deg, high_deg)


def _drift(direction_deg, _, random):
    return direction_deg + _sign(random) * 0.5 * np.arange(len(direction_deg)) / 144


def _frozen(direction_deg, _, random):
    frozen_deg = direction_deg[0] + random.uniform(-0.1, 0.1, len(direction_deg))
    return np.where(np.isnan(direction_deg), np.nan, frozen_deg)


def _noisy(direction_deg, _, random):
    return direction_deg + random.normal(0, 30, len(direction_deg))


def _thrown(direction_deg, _, random):
    size = len(direction_deg)
    throws_deg = _sign(random, size) * random.uniform(60, 180, size)
    return direction_deg + throws_deg * (random.random(size) < 0.1)


def _stiff(direction_deg, speed_mps, random):
    return direction_deg + _sign(random) * 15 * np.clip((7 - speed_mps) / 2, 0, 1)


def offset(size_deg: float, hours: int, share: float, kinds=("offset", "drift")) -> Fault:
    spoil = functools.partial(_offset, size_deg, size_deg)
    return Fault(f"Offset of {size_deg:g}°", kinds, hours, share, spoil)


FAULTS = (
    Fault("Offset of 45-180°", ("offset",), 2, 0.95, functools.partial(_offset, 45, 180)),
    offset(20, 8, 0.95, ("offset",)),
    offset(10, 48, 0.9),
    Fault("Drift of 0.5° a day", ("drift", "offset"), 480, 0.9, _drift),
    Fault("Frozen, ±0.1° of jitter", ("stuck",), 3, 0.95, _frozen),
    Fault("Noise, σ = 30°", ("erratic",), 12, 0.9, _noisy),
    Fault("One in ten thrown 60° or more", ("spikes",), 12, 0.9, _thrown),
    Fault("15° off below 5 m/s, 0° at 7 m/s", ("speed_bias",), 96, 0.8, _stiff),
)


@dataclass(frozen=True)
class Outcome:
    onset_us: int
    # Operating hours to the first alarm of an accepted kind; None if there was none in time.
    delay_hours: float | None
    # None from a detector that names no fault.
    first_kind_right: bool | None
    blamed_another: bool
    # The same, leaving out the incidents of the whole site, which name no turbine.
    named_another: bool


def share(values: list[bool | None]) -> float:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else float("nan")


def caught(outcomes: list[Outcome]) -> float:
    return share([outcome.delay_hours is not None for outcome in outcomes])


@dataclass(frozen=True)
class Trial:
    fault: Fault
    history: History
    turbine: str
    onset_us: int
    deadline_us: int

    def judge(self, alarms: list[Alarm]) -> Outcome:
        """Only incidents that fire after the onset count, for the fault or against it."""
        after = sorted((one for one in alarms if one.fired_us >= self.onset_us), key=lambda a: a[0])
        own = [alarm for alarm in after if alarm.turbine == self.turbine]
        right = [alarm for alarm in own if alarm.kind is None or alarm.kind in self.fault.kinds]
        delay_hours = None
        if right and right[0].time_us <= self.deadline_us:
            delay_hours = operating_hours(
                self.history, self.turbine, self.onset_us, right[0].time_us
            )
        first_right = bool(own) and own[0].kind in self.fault.kinds
        named = any(alarm.turbine not in (None, self.turbine) for alarm in after)
        return Outcome(self.onset_us, delay_hours, first_right, len(after) > len(own), named)


def operating_hours(history: History, turbine: str, from_us: int, to_us: int) -> float:
    within = (history.time_us >= from_us) & (history.time_us <= to_us)
    return float(history.operating[within, history.turbines.index(turbine)].sum()) / 6


def make_trial(healthy: History, fault: Fault, seed: int) -> Trial:
    random = np.random.default_rng([seed, zlib.crc32(fault.name.encode())])
    column = int(random.integers(len(healthy.turbines)))
    operating = np.flatnonzero(healthy.operating[:, column])
    operating = operating[operating >= TRAINING_ROWS]
    length = 6 * max(fault.hours, LEAST_HOURS)
    first = int(random.integers(len(operating) - length))
    onset, deadline = operating[first], operating[first + 6 * fault.hours - 1]

    history = healthy.rows(onset - TRAINING_ROWS, operating[first + length - 1] + 1)
    since = np.s_[TRAINING_ROWS:, column]
    directions_deg = history.direction_deg
    directions_deg[since] = fault.spoil(directions_deg[since], history.speed_mps[since], random)
    directions_deg[:] = (directions_deg + random.uniform(0, 360)) % 360
    names = [f"T{number}" for number in random.permutation(len(history.turbines))]
    onset_us, deadline_us = healthy.time_us[[onset, deadline]].tolist()
    return Trial(fault, replace(history, turbines=names), names[column], onset_us, deadline_us)

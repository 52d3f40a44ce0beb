"""What goes into the engine."""

import enum
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from monitor.engine.inputs import EXTRAS, INPUTS

# A structured array. The dtype beside each use names its columns.
Table: TypeAlias = NDArray[Any]


class Signal(enum.IntEnum):
    """What a turbine's main angle measures. Nacelle plus vane, once added, is a DIRECTION."""

    DIRECTION = 0
    NACELLE = 1
    VANE = 2
    # A cup with no vane.
    NONE = 3


class Sample(Struct, frozen=True, array_like=True, gc=False):
    """One reading. A value that was not given is NaN; the engine checks the ranges."""

    site: str
    turbine: str
    time_us: int
    speed_mps: float
    # The main angle, which `signal` names. A nacelle position or vane angle is in `extras` too.
    direction_deg: float
    power_kw: float = math.nan
    signal: Signal = Signal.DIRECTION
    # False when `time_us` is the time of receipt. Such a sample is never a duplicate.
    timed: bool = True
    # The values of `inputs.EXTRAS`. Those that are left off the end were not given.
    extras: tuple[float, ...] = ()


# A Sample as a row. `turbine` is an index into the block's names.
SAMPLE = np.dtype(
    [
        ("turbine", "i8"),
        ("time_us", "i8"),
        ("signal", "i8"),
        ("timed", "i8"),
        *((one.field, "f8") for one in INPUTS),
    ]
)
_pack_row = struct.Struct("qqqq" + "d" * len(INPUTS)).pack
_NOT_GIVEN = [(math.nan,) * (len(EXTRAS) - given) for given in range(len(EXTRAS) + 1)]


def blank_rows(shape: int | tuple[int, ...]) -> Table:
    """SAMPLE rows that carry their own times, and in which no input is given yet."""
    rows = np.zeros(shape, SAMPLE)
    rows["timed"] = True
    for one in INPUTS:
        rows[one.field] = math.nan
    return rows


def as_rows(samples: Sequence[Sample]) -> tuple[list[str], Table]:
    """The turbines' names and the SAMPLE rows. Packing is twice as fast as `np.array`."""
    names: dict[str, int] = {}
    rows = [
        _pack_row(
            names.setdefault(sample.turbine, len(names)),
            sample.time_us,
            sample.signal,
            sample.timed,
            sample.speed_mps,
            sample.direction_deg,
            sample.power_kw,
            *sample.extras,
            *_NOT_GIVEN[len(sample.extras)],
        )
        for sample in samples
    ]
    return list(names), np.frombuffer(bytearray().join(rows), SAMPLE)


@dataclass(frozen=True)
class SampleBlock:
    """Many samples of one site, as SAMPLE rows in the order in which they arrive."""

    site: str
    turbines: list[str]
    rows: Table
    # By turbine and `Input.name`, what the source calls a sensor, such as a mast's `Spd80mS`.
    labels: dict[str, dict[str, str]] = field(default_factory=dict)

    def samples(self) -> list[Sample]:
        return [
            Sample(
                self.site,
                self.turbines[turbine],
                time_us,
                speed_mps,
                direction_deg,
                power_kw,
                Signal(signal),
                bool(timed),
                extras=given_extras(extras),
            )
            for turbine, time_us, signal, timed, speed_mps, direction_deg, power_kw, *extras in (
                self.rows.tolist()
            )
        ]


def given_extras(values: list[float]) -> tuple[float, ...]:
    """Without the unknown values at the end, which would only fill the journal."""
    while values and math.isnan(values[-1]):
        values.pop()
    return tuple(values)


class Refusal(enum.IntEnum):
    """Why the engine did not accept a sample. The lower-case name is the public reason."""

    MISSING_VALUE = 1
    NOT_FINITE = 2
    OUT_OF_RANGE = 3
    DUPLICATE = 4
    LATE = 5
    FUTURE = 6
    TOO_MANY_TURBINES = 7

"""What goes into the engine."""

import enum
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

# A structured array. The dtype beside each use names its columns.
Table: TypeAlias = NDArray[Any]


class Signal(enum.IntEnum):
    """What a turbine's angle measures. Nacelle plus vane, once added, is a DIRECTION."""

    DIRECTION = 0
    NACELLE = 1
    VANE = 2


class Sample(Struct, frozen=True, array_like=True, gc=False):
    """One reading. A value that was not given is NaN; the engine checks the ranges."""

    site: str
    turbine: str
    time_us: int
    speed_mps: float
    direction_deg: float
    power_kw: float = math.nan
    signal: Signal = Signal.DIRECTION
    # False when `time_us` is the time of receipt. Such a sample is never a duplicate.
    timed: bool = True
    # How much time this turbine's samples span in the message that carried this one.
    # The site waits that much longer for the other turbines' messages.
    batch_us: int = 0


# A Sample as a row. `turbine` is an index into the block's names.
SAMPLE = np.dtype(
    [
        ("turbine", "i8"),
        ("time_us", "i8"),
        ("speed_mps", "f8"),
        ("direction_deg", "f8"),
        ("power_kw", "f8"),
        ("signal", "i8"),
        ("timed", "i8"),
        ("batch_us", "i8"),
    ]
)
_pack_row = struct.Struct("qqdddqqq").pack


def as_rows(samples: Sequence[Sample]) -> tuple[list[str], Table]:
    """The turbines' names and the SAMPLE rows. Packing is twice as fast as `np.array`."""
    names: dict[str, int] = {}
    rows = [
        _pack_row(
            names.setdefault(sample.turbine, len(names)),
            sample.time_us,
            sample.speed_mps,
            sample.direction_deg,
            sample.power_kw,
            sample.signal,
            sample.timed,
            sample.batch_us,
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


class Refusal(enum.IntEnum):
    """Why the engine did not accept a sample. The lower-case name is the public reason."""

    MISSING_VALUE = 1
    NOT_FINITE = 2
    OUT_OF_RANGE = 3
    DUPLICATE = 4
    LATE = 5
    FUTURE = 6
    TOO_MANY_TURBINES = 7

"""The values of one turbine at one time, made into a sample."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from monitor.engine.inputs import EXTRAS
from monitor.engine.samples import Sample, Signal, given_extras
from monitor.ingest.payloads.decoded import Blank, Decoded, Reason, Rejection
from monitor.ingest.vocabulary.angles import nacelle_plus_vane_deg

_EXTRA_KEYS = tuple(one.key for one in EXTRAS)


class Stamp(NamedTuple):
    site: str
    turbine: str
    time_us: int
    timed: bool


def assemble(
    stamp: Stamp,
    values: Mapping[str, float | None],
    main: tuple[Signal, tuple[str, ...]],
    out: Decoded,
) -> None:
    """Add the sample of these values, which are by `Input.key`. `main` is from `main_angle`.

    None stands for a value that is refused and counted. It makes the sample a blank, which still
    carries the other values, so that the rest of the turbine is watched.
    """
    signal, parts = main
    speed_mps = values.get("speed", math.nan)
    angle_deg = values.get(parts[0], math.nan) if parts else math.nan
    if len(parts) == 2 and (nacelle_deg := angle_deg) is not None:
        vane_deg = values.get(parts[1], math.nan)
        angle_deg = None if vane_deg is None else nacelle_plus_vane_deg(nacelle_deg, vane_deg)
        if angle_deg is None and vane_deg is not None and speed_mps is not None:
            detail = (
                f"nacelle {nacelle_deg:g}° or vane {vane_deg:g}° is out of range; "
                "check the source's `direction_unit`, `scale` and `missing_values`"
            )
            out.rejected.append(Rejection(Reason.OUT_OF_RANGE, detail))
    extras: tuple[float, ...] = ()
    if not values.keys().isdisjoint(_EXTRA_KEYS):
        extras = given_extras([_known(values.get(key)) for key in _EXTRA_KEYS])
    kind = Blank if speed_mps is None or angle_deg is None else Sample
    out.samples.append(
        kind(
            stamp.site,
            stamp.turbine,
            stamp.time_us,
            _known(speed_mps),
            # Not NaN, which the engine would accept in calm.
            math.inf if angle_deg is None else angle_deg,
            _known(values.get("power")),
            signal,
            stamp.timed,
            extras=extras,
        )
    )


def _known(value: float | None) -> float:
    return math.nan if value is None else value

"""Read-only pictures of a site, for status, metrics and pages. All are copies."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct

from monitor.engine.results import Alert
from monitor.engine.samples import Table

Condition: TypeAlias = Literal["critical", "warning", "suspect", "not_judged", "warming_up", "ok"]
WORST_FIRST: tuple[Condition, ...] = (
    "critical",
    "warning",
    "suspect",
    "not_judged",
    "warming_up",
    "ok",
)


class TurbineStatus(Struct, frozen=True, kw_only=True):
    site: str
    turbine: str
    condition: Condition
    # A few words on the condition, such as "calm wind".
    note: str
    signal: str
    # Accepted samples, and those of them that were scored.
    samples: int
    judged: int
    last_sample: str | None
    # Against the turbine's learned normal.
    offset_deg: float | None
    neighbours: list[str]
    # Faults that cannot be found here, because of the signal or for lack of neighbours.
    cannot_judge: list[str]
    # The newest alert of each open incident.
    incidents: list[Alert]
    # How far it is through its warm-up, from 0 to 1.
    warm_up: float = 1.0
    # How far clockwise of true north it reads. While that is unknown, the note says why.
    north_error_deg: float | None = None
    north_uncertainty_deg: float | None = None
    north_note: str = ""
    # How far clockwise of the angle of most power its vane reads, or else why that is unknown.
    vane_error_deg: float | None = None
    vane_uncertainty_deg: float | None = None
    vane_note: str = ""
    # What its cup reads over the true speed.
    speed_factor: float | None = None
    # The share of its power below rated wind that its vane's error costs.
    loss_percent: float | None = None
    # False for a mast's sensor or a lidar.
    is_turbine: bool = True


def worst_first(statuses: Iterable[TurbineStatus]) -> list[TurbineStatus]:
    def need(status: TurbineStatus) -> tuple[int, float, str, str]:
        size_deg = abs(status.offset_deg or 0.0) if status.incidents else 0.0
        return WORST_FIRST.index(status.condition), -size_deg, status.site, status.turbine

    return sorted(statuses, key=need)


# A turbine's present numbers. What is not known is NaN. So is every value of the newest sample
# and of the detectors, once the turbine has been without data for long enough to be silent.
READING = np.dtype(
    [
        ("samples", "i8"),
        ("judged", "i8"),
        ("von_mises_flags", "i8"),
        ("kernel_flags", "i8"),
        ("condition", "i8"),  # index into WORST_FIRST
        ("last_sample_s", "f8"),  # Unix time
        ("period_s", "f8"),
        ("direction_deg", "f8"),
        ("speed_mps", "f8"),
        ("residual_deg", "f8"),
        ("offset_deg", "f8"),
        ("median_deg", "f8"),  # of the window, which holds residuals; signed
        ("expected_direction_deg", "f8"),  # the same median as a direction, 0 to 360
        ("cmad_deg", "f8"),
        ("kappa", "f8"),
        ("von_mises_cutoff_deg", "f8"),
        ("kernel_residual_deg", "f8"),  # the distance that the cut-off applies to
        ("kernel_cutoff_deg", "f8"),
        ("north_error_deg", "f8"),
        ("north_uncertainty_deg", "f8"),
        ("vane_error_deg", "f8"),
        ("vane_uncertainty_deg", "f8"),
        ("speed_factor", "f8"),
        ("loss_percent", "f8"),
    ]
)

RECENT = np.dtype(
    [
        ("time_us", "i8"),
        ("speed_mps", "f8"),
        ("direction_deg", "f8"),
        ("residual_deg", "f8"),
        ("flagged", "?"),
    ]
)
TREND = np.dtype([("time_us", "i8"), ("residual_deg", "f8")])
CURVE = np.dtype([("speed_mps", "f8"), ("residual_deg", "f8")])


@dataclass(frozen=True)
class PowerOverAngle:
    """Each power is a share of that at a vane angle of 0, with the wind's part taken out."""

    # By bin of the vane angle. Each uncertainty is two σ.
    angles_deg: list[float]
    powers: list[float]
    uncertainties: list[float]
    # cos² of the real angle, at each of `angles_deg`, and the vane angle at which that peaks.
    # They are empty and NaN while the error is unknown.
    fitted: list[float]
    peak_deg: float


@dataclass(frozen=True)
class TurbineDetail:
    # The last few hundred samples, oldest first.
    recent: Table
    # The median residual of each judged hour, for some weeks, oldest first.
    trend: Table
    # The kernel fit of the residual over speed; NaN where it is unknown.
    curve: Table
    # The newest alert of the turbine's open and recently resolved incidents.
    incidents: list[Alert]
    power: PowerOverAngle | None = None

"""The sliding circular median and CMAD."""

import numpy as np
from river import stats

from monitor.circular._arguments import known, number
from monitor.circular._bounds import Bounds, Period, Time
from monitor.circular.core import window as core

DEFAULT_SIZE = 144


class CircularWindow(stats.base.Univariate[float]):
    """The exact Fisher median and CMAD of the latest angles, updated incrementally.

    The median μ minimises Σ d(φᵢ, μ), where d is the arc distance, and CMAD is the median of
    d(φᵢ, μ). Among tied minimisers, connected or not, μ is the midpoint of the shortest arc that
    holds them all. If they are scattered over half the circle or more, μ is the circular trimmed
    mean. If no direction stands out, both are `None`.

    Parameters
    ----------
    window_size
        The most angles to keep. With no `period` either, it is 144.
    period
        Keep only angles younger than this: a `timedelta`, or seconds. `update` then needs a time.

    Examples
    --------
    >>> window = CircularWindow(window_size=4)
    >>> for angle_deg in [180, 350, 356, 4, 20]:
    ...     window.update(angle_deg)
    >>> window.median_deg, window.cmad_deg
    (0.0, 7.0)
    """

    def __init__(self, window_size: int | None = None, period: Period | None = None) -> None:
        self.window_size = window_size
        self.period = period
        self._bounds = Bounds(window_size, period, DEFAULT_SIZE)
        self._state = np.zeros(core.words(self._bounds.capacity), np.int64)
        core.init(self._state, self._bounds.capacity)

    def update(self, x: float | None, t: Time | None = None) -> None:
        """Add an angle in degrees. A missing one (`None`, NaN or infinite) only moves the time."""
        angle_deg = number(x)
        if self._bounds.period_us:
            self._state = self._bounds.advance(self._state, t)
        core.push(self._state, angle_deg, self._bounds.newest_us)

    def get(self) -> float | None:
        """The median in degrees."""
        return known(core.median_deg(self._state))

    @property
    def median_deg(self) -> float | None:
        return self.get()

    @property
    def cmad_deg(self) -> float | None:
        return known(core.summary(self._state)[1])

    @property
    def count(self) -> int:
        """How many angles the window holds."""
        return core.count(self._state)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {self.get()}"

"""The bounds of a sliding window, by count, by time or by both."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np

from monitor.circular._arguments import MAX_COUNT, check_count
from monitor.circular.core import window
from monitor.circular.core.jit import State

# A number is in seconds, and a datetime without a zone is in UTC.
Time = datetime | np.datetime64 | float
Period = timedelta | np.timedelta64 | float

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# About 30,000 years, which keeps sums of times within 64 bits.
_LIMIT_US = 10**18
_LEAST_CAPACITY = 64


class Bounds:
    """Keeps a window's clock and, if time bounds the window, fits its memory to its content."""

    def __init__(self, window_size: int | None, period: Period | None, default_size: int) -> None:
        if window_size is not None:
            check_count("window_size", window_size)
        self.period_us = 0 if period is None else _period_us(period)
        self.max_count = int(window_size or (MAX_COUNT if self.period_us else default_size))
        self.capacity = min(self.max_count, _LEAST_CAPACITY) if self.period_us else self.max_count
        self.newest_us = -_LIMIT_US

    def time_us(self, time: Time | None) -> int:
        time_us = _time_us(time)
        if time_us < self.newest_us:
            raise ValueError(f"Times must not go backwards, but {time} is before the last one")
        return time_us

    def advance(self, state: State, time: Time | None) -> State:
        """Move the clock, and give a state with room for one more. The window ends the state."""
        self.newest_us = self.time_us(time)
        start = len(state) - window.words(self.capacity)
        window.expire(state[start:], self.newest_us - self.period_us + 1)
        count = window.count(state[start:])
        capacity = min(max(2 * count, _LEAST_CAPACITY), self.max_count)
        if self.capacity // 4 < count < self.capacity or capacity == self.capacity:
            return state
        resized = np.concatenate([state[:start], np.zeros(window.words(capacity), np.int64)])
        window.init(resized[start:], capacity)
        window.copy(state[start:], resized[start:])
        self.capacity = capacity
        return resized


def _period_us(period: Period) -> int:
    period_us: float = math.nan
    if isinstance(period, timedelta):
        period_us = period / _MICROSECOND
    elif isinstance(period, np.timedelta64):
        period_us = float(period / np.timedelta64(1, "us"))
    elif not isinstance(period, str):
        period_us = period * 1e6
    if not 1 <= period_us <= _LIMIT_US:
        raise ValueError(f"period must be a positive timedelta or number of seconds: {period!r}")
    return round(period_us)


def _time_us(time: Time | None) -> int:
    time_us: float = math.nan
    if isinstance(time, datetime):
        if time == time:  # pandas' NaT is a datetime too.
            time_us = (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // _MICROSECOND
    elif isinstance(time, np.datetime64):
        time_us = int(time.astype("datetime64[us]").astype(np.int64))
    elif time is not None and not isinstance(time, str):
        time_us = float(time) * 1e6
    if not abs(time_us) <= _LIMIT_US:
        raise ValueError(f"A window with a period needs a datetime or a time in seconds: {time!r}")
    return round(time_us)

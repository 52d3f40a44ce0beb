"""When to commit. No I/O and no clock.

Each commit writes whole pages, so few large ones spare the disk. But a message is acknowledged only
after its commit, and a broker sends no more once its *window* of unacknowledged messages is full.
To wait then would only fill the broker's queue. No broker tells its window, so it is learned: the
stream has twice in a row paused at the same count.
"""

import math

# The longest that a message waits for company.
LINGER_S = 0.8
# A pause ends the wait, once this many more messages would have come, or within these limits.
PAUSE_MESSAGES = 100
MIN_PAUSE_S, MAX_PAUSE_S = 0.01, 0.25
# After this long without a commit, the rate of the next burst is unknown.
IDLE_S = 2.0
# A window may be a coincidence, so it is tested again, less often each time that it holds.
MIN_TRUST_S, MAX_TRUST_S = 0.5, 10.0


class Cadence:
    def __init__(self) -> None:
        self._window = 0
        self._trust_s = MIN_TRUST_S
        self._trusted_until_s = -math.inf
        self._paused_at_count = 0
        self._committed_at_s = -math.inf
        self._count = 0
        self._first_at_s = self._last_at_s = 0.0

    def wait_s(self, count: int, now_s: float) -> float:
        """How much longer this many messages should wait. 0 means that they are due."""
        if count != self._count:
            if not self._count:
                self._first_at_s = now_s
            self._count, self._last_at_s = count, now_s
        if count > self._window:
            self._trusted_until_s = -math.inf
        elif count == self._window and now_s < self._trusted_until_s:
            return 0.0
        paused_at_s = self._last_at_s + self._pause_s()
        if now_s >= paused_at_s:
            if count in (self._paused_at_count, self._window):
                self._trust(count, now_s)
            self._paused_at_count = count
        elif now_s >= self._first_at_s + LINGER_S:
            self._window = self._paused_at_count = 0
        return max(0.0, min(paused_at_s, self._first_at_s + LINGER_S) - now_s)

    def committed(self, now_s: float) -> None:
        if self._count > self._window:
            self._window = 0
        self._count, self._committed_at_s = 0, now_s

    def _trust(self, window: int, now_s: float) -> None:
        has_held = window == self._window and now_s - self._trusted_until_s < IDLE_S
        self._trust_s = min(2 * self._trust_s, MAX_TRUST_S) if has_held else MIN_TRUST_S
        self._window, self._trusted_until_s = window, now_s + self._trust_s

    def _pause_s(self) -> float:
        if self._first_at_s - self._committed_at_s > IDLE_S:
            return MIN_PAUSE_S
        gap_s = (self._last_at_s - self._committed_at_s) / self._count
        return min(max(PAUSE_MESSAGES * gap_s, MIN_PAUSE_S), MAX_PAUSE_S)

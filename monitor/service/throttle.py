"""Keep repeated log lines and periodic work within bounds."""

import time
from collections.abc import Callable


class Throttle:
    """Allows each of a small set of keys once in a period."""

    def __init__(self, every_s: float) -> None:
        self._every_s = every_s
        self._next_s: dict[str, float] = {}

    def allows(self, key: str = "") -> bool:
        now_s = time.monotonic()
        if now_s < self._next_s.get(key, 0.0):
            return False
        self._next_s[key] = now_s + self._every_s
        return True


class Chore:
    """Work beside ingest, done a slice at a time and for no more than a share of the time."""

    def __init__(self, do_a_piece: Callable[[], bool], share: float, rest_s: float = 0.0) -> None:
        """`do_a_piece` returns False when there was nothing to do."""
        self._do_a_piece = do_a_piece
        self._share = share
        self._rest_s = rest_s
        self._next_s = 0.0

    def run(self, slice_s: float) -> None:
        started_s = time.monotonic()
        if started_s < self._next_s:
            return
        while self._do_a_piece() and time.monotonic() - started_s < slice_s:
            pass
        self._next_s = started_s + max(self._rest_s, (time.monotonic() - started_s) / self._share)

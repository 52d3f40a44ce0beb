"""The exact times of the samples that have left their rings, so that none counts twice.

They are in the archive, by turbine. A day's first times share one page. Once that is full, the
rest have a page for each half hour, so a page stays small at any rate.
"""

from collections.abc import Iterator

import numpy as np

from monitor.engine.archive import Archive
from monitor.engine.slots.state import OLDER_SAMPLES, Series
from monitor.engine.tables import Array, Rows
from monitor.engine.times import DAY_SLOTS, DAY_US, MINUTE_US, SLOT_US, slot_at

_FULL_DAY = 2048
_SPAN_US = 30 * MINUTE_US


def put_away(archive: Archive, all_series: Rows[Series], first_day: int) -> None:
    """Empty every `older_us` that is half full, since the disk takes many pages best at once."""
    all_series["older_count"][_day_of(all_series["forgotten_us"]) < first_day] = 0
    for index in np.flatnonzero(all_series["older_count"] >= OLDER_SAMPLES // 2).tolist():
        series = all_series[index]
        times_us = np.sort(series.older_us[: series.older_count])
        series.older_count = 0
        times_us = times_us[_day_of(times_us) >= first_day]
        series.archived_us = times_us.max(initial=series.archived_us)
        for day, name, known_us, chosen in _pages(archive, series.serial, times_us, False):
            archive.put(day, name, _encode(np.sort(np.concatenate([known_us, times_us[chosen]]))))


def are_archived(archive: Archive, serial: int, times_us: Array) -> Array:
    found = np.zeros(len(times_us), bool)
    for _, _, known_us, chosen in _pages(archive, serial, times_us, True):
        if len(known_us):
            places = np.minimum(known_us.searchsorted(times_us[chosen]), len(known_us) - 1)
            found[chosen] |= known_us[places] == times_us[chosen]
    return found


def _pages(
    archive: Archive, serial: int, times_us: Array, also_full: bool
) -> Iterator[tuple[int, str, Array, Array]]:
    """The pages for these times: each one's day, name and times, and which of these it is for."""
    days, spans = _day_of(times_us), (times_us + SLOT_US // 2) % DAY_US // _SPAN_US
    for day in set(days.tolist()):
        of_day, name = days == day, f"times/{serial}"
        known_us = _read(archive, day, name)
        is_full = len(known_us) >= _FULL_DAY
        if also_full or not is_full:
            yield day, name, known_us, of_day
        for span in set(spans[of_day].tolist()) if is_full else ():
            name = f"times/{span:02d}/{serial}"
            yield day, name, _read(archive, day, name), of_day & (spans == span)


def _day_of(times_us: Array) -> Array:
    """That of their slots."""
    return slot_at(times_us) // DAY_SLOTS


def _encode(times_us: Array) -> bytes:
    """The steps between them, one byte of each after the other. A steady rate compresses away."""
    steps_us = times_us.astype("<i8")
    steps_us[1:] -= times_us[:-1]
    return steps_us.view(np.uint8).reshape(-1, 8).T.tobytes()


def _read(archive: Archive, day: int, name: str) -> Array:
    planes = np.frombuffer(archive.get(day, name) or b"", np.uint8).reshape(8, -1)
    return np.ascontiguousarray(planes.T).view("<i8").cumsum()

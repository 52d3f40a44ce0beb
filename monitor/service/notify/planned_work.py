"""Which incidents a pause keeps quiet.

A pause is set by the monitor's clock, but its samples can arrive after it has ended. What they show
is judged by their own times, so people hear the same as if they had come on time.
"""

import time
from datetime import datetime
from typing import Protocol

from monitor.engine.records import IncidentRecord, moment
from monitor.history.logbook import Logbook, wall_time

# Data that is on time is up to a few of its periods behind the clock, and so are its verdicts.
_ON_TIME_S = 1800
# The rest of a pause's samples are awaited for this long. Some loggers upload once a day.
LONGEST_WAIT_S = 86_400


class Watched(Protocol):
    """What the sites know now, in Unix time."""

    def newest_sample_s(self, name: str, turbine: str | None) -> float: ...

    def mended_at_s(self, record: IncidentRecord) -> float: ...


class PlannedWork:
    def __init__(self, logbook: Logbook, watched: Watched) -> None:
        self._logbook = logbook
        self._watched = watched
        # By site and incident.
        self._awaited_since_s: dict[tuple[str, str], float] = {}

    def covers(self, record: IncidentRecord, *, is_told: bool) -> bool:
        """The end of an incident that has been told is kept quiet only while the pause lasts."""
        # An incident resolves only after a hold, and it is the fault's own end that counts.
        last = moment(record.stages[-1].ended_at or record.updated_at)
        for pause in self._logbook.pauses_of(record.site, record.turbine):
            # One that has run out stays on while a backlog is read, which can reach beyond it.
            if pause.until > wall_time() or last <= moment(pause.until):
                return True
        end = None if is_told else self._end_of_pauses_from(record)
        if end is None or last > end:
            return False
        return not record.is_open or self._may_yet_end_by(record, end)

    def _end_of_pauses_from(self, record: IncidentRecord) -> datetime | None:
        """Of the ended pause in which the incident fired, and of those that followed unbroken."""
        fired, end = moment(record.stages[0].reported_at), None
        ended = self._logbook.ended_pauses_of(record.site, record.turbine)
        for since, until in sorted((moment(one.since), moment(one.until)) for one in ended):
            if since <= (end or fired) <= until:
                end = until
        return end

    def _may_yet_end_by(self, record: IncidentRecord, end: datetime) -> bool:
        """Whether samples from before the end are still to come, or have shown no fault since."""
        if record.kind == "silent" and record.turbine is None:
            return False
        # Only the other turbines' samples can show that a silence has outlasted the pause.
        turbine = None if record.kind == "silent" else record.turbine
        key = record.site, record.incident
        newest_s, end_s = self._watched.newest_sample_s(record.site, turbine), end.timestamp()
        has_come = newest_s >= min(end_s + _ON_TIME_S, time.time() - _ON_TIME_S)
        if has_come and self._watched.mended_at_s(record) > end_s:
            self._awaited_since_s.pop(key, None)
            return False
        now_s = time.monotonic()
        return now_s - self._awaited_since_s.setdefault(key, now_s) < LONGEST_WAIT_S

"""What each of the operator's commands does, and the end of a pause."""

import logging
import math
import time
from collections.abc import Callable

from monitor.engine.records import IncidentRecord, Note, Pause, moment
from monitor.engine.results import Output
from monitor.engine.times import to_us
from monitor.errors import UserError
from monitor.fleet.fleet import Fleet
from monitor.history.logbook import wall_time
from monitor.service.control import Action, Command, printable
from monitor.storage.journal import Accept, PauseUntil, Replaced, Retire, Step

log = logging.getLogger(__name__)

_RECENTLY_LEVEL_S = 60.0
_LONGEST_BACKLOG_S = 30 * 86_400
# Data that is further behind the monitor's clock than this is a replay, and not just late.
_REPLAYED_S = 86_400
# For each command that ends incidents: its step, their resolution, and its effect in words.
_ENDINGS: dict[Action, tuple[type[Accept | Retire | Replaced], str, str]] = {
    "accept": (Accept, "accepted", "its present offset is now its normal"),
    "retire": (Retire, "retired", "retired; it starts afresh if it sends data again"),
    "replaced": (Replaced, "replaced", "its faults are closed, and the new sensor will be checked"),
}


def place_name(site: str, turbine: str | None) -> str:
    return site if turbine is None else f"{site}/{turbine}"


class Work:
    """Everything is staged in the store, for the commit that also holds the command's reply."""

    def __init__(self, fleet: Fleet, apply: Callable[[Step], Output]) -> None:
        # When the monitor was last known to be level with the broker, by the monotonic clock.
        self.level_at_s = -math.inf
        self._fleet = fleet
        self._logbook = fleet.logbook
        self._apply = apply

    def carry_out(self, action: Action, site: str, turbine: str | None, command: Command) -> str:
        """The effect, in words. UserError if it is refused, and then nothing has changed."""
        if turbine is not None and turbine not in self._fleet.sites[site].turbines:
            raise UserError(f"site {site!r} has no turbine {turbine!r}")
        note = Note(time=wall_time(), action=action, text=" ".join(printable(command.note).split()))
        if action == "ack":
            return self._acknowledge(site, turbine, note)
        if action == "pause":
            return self._pause(site, turbine, note, command)
        if action == "resume":
            return self._resume(site, turbine, note)
        if turbine is None:
            raise UserError(f"{action} needs a turbine")
        kind, resolution, effect = _ENDINGS[action]
        step = kind(site=site, turbine=turbine)
        if isinstance(step, Replaced):
            step.now_us = time.time_ns() // 1000
        for alert in self._apply(step).alerts:
            if alert.evidence.get("resolution") == resolution:
                self._logbook.note(site, alert.turbine, alert.incident, note)
        return effect

    @property
    def _is_behind(self) -> bool:
        return time.monotonic() - self.level_at_s > _RECENTLY_LEVEL_S

    def end_due_pauses(self) -> None:
        """Not during a backlog, whose faults may be those of the planned work."""
        if self._is_behind:
            return
        now = wall_time()
        for pause in self._logbook.pauses():
            if pause.until <= now:
                self._end(pause, Note(time=now, action="resume", text="the pause ran out"))
                log.info("%s: the pause has ended", place_name(pause.site, pause.turbine))
                self._end_for_replayed_data(pause)

    def _end_for_replayed_data(self, pause: Pause) -> None:
        """The engine goes by the samples' own time, which only live ones bring to a pause's end."""
        replayed_before_s = moment(pause.since).timestamp() - _REPLAYED_S
        newest_s = self._fleet.newest_sample_s(pause.site, None)
        if pause.site in self._fleet.sites and newest_s <= replayed_before_s:
            self._tell_engine(pause.site, pause.turbine)

    def _open_at(self, site: str, turbine: str | None) -> list[IncidentRecord]:
        records = self._logbook.open_incidents()
        return [one for one in records if one.site == site and turbine in (None, one.turbine)]

    def _acknowledge(self, site: str, turbine: str | None, note: Note) -> str:
        records = self._open_at(site, turbine)
        if not records:
            raise UserError(f"{place_name(site, turbine)} has no open incident to acknowledge")
        for record in records:
            self._logbook.acknowledge(record, note)
        kinds = ", ".join(dict.fromkeys(record.kind for record in records))
        count = f"{len(records)} incidents" if len(records) > 1 else "1 incident"
        return f"{count} in hand ({kinds}); no reminders unless it gets worse"

    def _pause(self, site: str, turbine: str | None, note: Note, command: Command) -> str:
        now_s = time.time()
        # It may have waited at the broker. The sender's clock can shorten a pause, not extend it.
        begun_s = min(now_s, command.sent_at.timestamp()) if command.sent_at else now_s
        until_s = begun_s + command.length().total_seconds()
        # One that has run out while it waited in a backlog still covers the samples behind it.
        if until_s <= now_s - (_LONGEST_BACKLOG_S if self._is_behind else 0):
            raise UserError(
                f"the pause was over before the monitor got it, at {note.time}; "
                "if the monitor was running, check the clocks of both machines"
            )
        since, until = wall_time(begun_s), wall_time(math.ceil(until_s))
        self._logbook.begin_pause(
            Pause(site=site, turbine=turbine, since=since, until=until, note=note.text)
        )
        self._tell_engine(site, turbine)
        for record in self._open_at(site, turbine):
            self._logbook.note(site, record.turbine, record.incident, note)
        return f"paused until {until[:10]} {until[11:16]} UTC"

    def _resume(self, site: str, turbine: str | None, note: Note) -> str:
        pauses = [pause for pause in self._logbook.pauses() if pause.site == site]
        ending = [pause for pause in pauses if turbine in (None, pause.turbine)]
        site_stays = turbine is not None and any(pause.turbine is None for pause in pauses)
        if not ending:
            why = "is paused with its site; resume the site" if site_stays else "is not paused"
            raise UserError(f"{place_name(site, turbine)} {why}")
        for pause in ending:
            self._end(pause, note)
        self._tell_engine(site, turbine)
        return "its own pause has ended, but its site is still paused" if site_stays else "resumed"

    def _end(self, pause: Pause, note: Note) -> None:
        self._logbook.end_pause(pause.site, pause.turbine)
        for record in self._open_at(pause.site, pause.turbine):
            if not self._logbook.is_paused(record.site, record.turbine):
                self._logbook.note(record.site, record.turbine, record.incident, note)

    def _tell_engine(self, site: str, turbine: str | None) -> None:
        """The engine keeps one end for each turbine: the later of its own pause and its site's."""
        ends_us = {
            pause.turbine: to_us(moment(pause.until))
            for pause in self._logbook.pauses()
            if pause.site == site
        }
        for one in [turbine] if turbine else dict.fromkeys([None, *ends_us]):
            until_us = max(ends_us.get(one, 0), ends_us.get(None, 0))
            self._apply(PauseUntil(site=site, turbine=one, until_us=until_us))

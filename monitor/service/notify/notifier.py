"""Decide who is told what. All the rules are here, and those of pauses in `planned_work.py`.

- A channel follows an incident from when it first passes the channel's filters until it ends.
- It hears of the beginning, of each change, of the end, and in between gets reminders.
- An acknowledged incident has no reminders, and its changes are no news. A change for the worse has
  ended the acknowledgement by then.
- Nothing is told during a pause. What is open after it is told at once.
"""

import logging
import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from monitor.engine.records import IncidentRecord
from monitor.engine.results import Severity
from monitor.fleet.notices import Notice
from monitor.history.logbook import Logbook
from monitor.ingest.vocabulary.names import normal_name
from monitor.report.money import NO_PRICE, EnergySettings
from monitor.service.notify.message import NO_SITE, Event, Report, report_of
from monitor.service.notify.outbox import AddressOutbox, Delivery, deliveries_by_channel
from monitor.service.notify.planned_work import PlannedWork, Watched
from monitor.service.notify.settings import NotifySettings
from monitor.service.notify.succession import load_entries
from monitor.storage.store import Store

if TYPE_CHECKING:
    from monitor.service.notify.channel import Channel

log = logging.getLogger(__name__)

REVIEW_EVERY_S = 60.0
HOUR_S = 3600
# Reminders that are nearly due go along with one that is, so that a site gets one a day.
_EARLY_SHARE = 0.5
# Stands before a trouble's kind, where an incident has its id.
_TROUBLE = "trouble:"


class Recipients:
    """The channels, checked, and the address that their messages link to."""

    def __init__(
        self, tables: Sequence[NotifySettings] = (), energy: EnergySettings = NO_PRICE
    ) -> None:
        self.energy = energy
        self.page_url = ""
        self.channels: list[Channel] = []
        if tables:
            from monitor.service.notify.channel import open_channels

            self.channels = open_channels(tables)

    def warn_of_unknown_sites(self, known: Collection[str]) -> None:
        """A misspelt site would leave its people untold."""
        for channel in self.channels if known else []:
            for site in set(map(normal_name, channel.settings.sites)).difference(known):
                log.warning(
                    "the channel %s names the site %r, which has sent nothing", channel.name, site
                )


class Notifier:
    def __init__(
        self, store: Store, logbook: Logbook, recipients: Recipients, watched: Watched
    ) -> None:
        channels = recipients.channels
        self._logbook = logbook
        self._planned = PlannedWork(logbook, watched)
        self._page_url, self._energy = recipients.page_url, recipients.energy
        addresses = [(channel, address) for channel in channels for address in channel.addresses]
        entries = load_entries(store, [(channel.name, one.digest) for channel, one in addresses])
        self._outboxes = [
            AddressOutbox(
                store, channel, address, entries[channel.name, address.digest], self._report_of
            )
            for channel, address in addresses
        ]
        self._pauses = logbook.pauses()
        self._review_at_s = 0.0
        self._troubles: set[tuple[str, str]] | None = None
        # An incident can end unheard of: in a recovery, in a replay, or with notifications off.
        for outbox in self._outboxes:
            for entry in list(outbox.entries.values()):
                record = logbook.find(entry.site, entry.turbine, entry.incident)
                if record and not record.is_open:
                    self._on_change(outbox, record)

    def take_news(self) -> None:
        """Stage what follows from the logbook's changes, for the same commit."""
        logbook = self._logbook
        for outbox in self._outboxes:
            outbox.settle()
            for record in logbook.changed.values():
                self._on_change(outbox, record)
        logbook.changed.clear()
        pauses = logbook.pauses()
        if pauses != self._pauses or time.monotonic() >= self._review_at_s:
            self._pauses, self._review_at_s = pauses, time.monotonic() + REVIEW_EVERY_S
            for outbox in self._outboxes:
                self._review(outbox)

    def take_troubles(self, troubles: Sequence[Notice]) -> None:
        """Stage the monitor's own troubles, such as lost data. Each is told once while it lasts."""
        current = {(one.site or NO_SITE, f"{_TROUBLE}{one.kind}"): one for one in troubles}
        if current.keys() == self._troubles:
            return
        self._troubles = set(current)
        for outbox in self._outboxes:
            for key, entry in list(outbox.entries.items()):
                if entry.incident.startswith(_TROUBLE) and not (key in current or entry.waiting):
                    outbox.drop(entry)
            for (site, name), trouble in current.items():
                severity: Severity = "warning" if trouble.until_s else "critical"
                if (site, name) not in outbox.entries and outbox.settings.wants(site, severity):
                    outbox.add(
                        site, name, Report("new", None, trouble.kind, severity, trouble.text)
                    )

    def send(self) -> None:
        """Call this only when all is committed."""
        for outbox in self._outboxes:
            outbox.send(self._page_url)

    def finish(self, wait_s: float) -> None:
        """Await the messages under way, so that the next start does not repeat them."""
        deadline_s = time.monotonic() + wait_s
        for outbox in self._outboxes:
            outbox.settle(max(0.0, deadline_s - time.monotonic()))

    def deliveries(self) -> list[Delivery]:
        return deliveries_by_channel(self._outboxes)

    def _report_of(self, record: IncidentRecord, event: Event) -> Report:
        own = self._logbook.open_incidents_of(record.site, record.turbine)
        others = [one for one in own if one.incident != record.incident]
        return report_of(record, event, others, self._energy)

    def _on_change(self, outbox: AddressOutbox, record: IncidentRecord) -> None:
        entry = outbox.entry_of(record)
        if self._planned.covers(record, is_told=bool(entry)) and not (entry and entry.waiting):
            if entry and not record.is_open:
                outbox.drop(entry)
        elif entry or any(outbox.settings.wants(record.site, s.severity) for s in record.stages):
            if not record.is_open:
                outbox.tell(record, "resolved")
            elif entry is None or (entry.waiting and entry.waiting.event == "new"):
                outbox.tell(record, "new")
            elif entry.waiting or not record.ack:
                outbox.tell(record, "changed")

    def _review(self, outbox: AddressOutbox) -> None:
        """Tell what the channel has not heard of, what a pause has outlasted, and remind."""
        now_s, every_s = time.time(), outbox.settings.remind_every_h * HOUR_S
        due_sites = set()
        nearly_due = []
        for record in self._logbook.open_incidents():
            entry = outbox.entry_of(record)
            if self._planned.covers(record, is_told=bool(entry)):
                if entry and entry.told_s is not None:
                    outbox.put(replace(entry, told_s=None))
            elif entry is None:
                if outbox.settings.wants(record.site, record.severity):
                    outbox.tell(record, "still open")
            elif entry.told_s is None:
                outbox.tell(record, "still open")
            elif every_s and not record.ack and outbox.settings.wants(record.site, record.severity):
                # Either way, since the clock may have been put back.
                age_s = abs(now_s - entry.told_s)
                if age_s >= every_s:
                    due_sites.add(record.site)
                if age_s >= _EARLY_SHARE * every_s:
                    nearly_due.append(record)
        for record in nearly_due:
            if record.site in due_sites:
                outbox.tell(record, "still open")

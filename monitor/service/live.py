"""The live loop: read, process, commit, acknowledge, publish.

Invariants:
- A message is acknowledged, and an alert is published, only after the commit that holds it.
- While a commit keeps failing, no further message is processed.
- Time passes for a site only while the monitor is known to be level with the broker.
"""

import logging
import math
import threading
import time

from monitor.engine.places import Layouts
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox
from monitor.ingest.payloads.decoder import Decoder
from monitor.mqtt import topics
from monitor.service.broker.connection import Connection
from monitor.service.broker.inbox import Received
from monitor.service.broker.link import Link
from monitor.service.broker.sender import Sender
from monitor.service.cadence import LINGER_S, Cadence
from monitor.service.follow_up import FollowUp
from monitor.service.intake import Intake
from monitor.service.losses import Losses
from monitor.service.notify.notifier import Recipients
from monitor.service.settings import ServiceSettings
from monitor.service.throttle import Chore, Throttle
from monitor.service.web.metrics import Observed
from monitor.storage.store import Store, WriteError

log = logging.getLogger(__name__)

IDLE_S = 0.2
BATCH_BYTES = 256 * 1024
CHORE_SLICE_S = 0.02
RETRY_WRITE_S = 1.0
# So many commits in a second show that a narrow window is draining a queue.
BUSY_COMMITS_PER_S = 20
# An answer that is owed for this long means that data cannot flow.
UNRESPONSIVE_S = 10.0
CHECK_BACKLOG_EVERY_S = 3.0
DRAIN_S = 3.0
FAREWELL_S = 2.0


class Live:
    def __init__(
        self,
        store: Store,
        link: Link,
        decoder: Decoder,
        settings: ServiceSettings,
        observed: Observed,
        recipients: Recipients,
        losses: Losses,
        layouts: Layouts | None = None,
    ) -> None:
        """Recovers the stored state, which may take a while."""
        self._store = store
        self._link = link
        self._observed = observed
        self._status_topic = topics.status(settings.instance)
        self._outbox = Outbox(store)
        self._sender = Sender(self._outbox)
        self._fleet = Fleet(store, self._outbox, observed.detection, layouts)
        observed.notices.follow(lambda: self._fleet.set_aside.notices(only=settings.sites))
        self._fleet.load(only=frozenset(settings.sites))
        self._intake = Intake(store, self._outbox, self._fleet, decoder, settings, observed, losses)
        self._losses = losses
        self._cadence = Cadence()
        self._commits_this_second = self._commits_last_second = 0
        # Only making a snapshot is timed, and its commit takes several times as long.
        self._saving = Chore(self._intake.save_if_due, share=0.1)
        self._catching_up = Chore(self._intake.judge_late_data, share=0.5)
        self._refreshing = Chore(self._fleet.refresh_a_status, share=0.03, rest_s=IDLE_S)
        self._write_retries = Throttle(RETRY_WRITE_S)
        self._backlog_checks = Throttle(CHECK_BACKLOG_EVERY_S)
        self._each_second = Throttle(every_s=1)
        self._unacknowledged: list[Received] = []
        self._greeted: Connection | None = None
        self._sites_to_announce: list[str] = []
        self._time_passed_to_s = -math.inf
        observed.sites = self._fleet.sites
        self._follow_up = FollowUp(store, self._fleet, recipients, settings.history_days, observed)
        observed.loaded = True
        log.info("state %s: %d turbines", store.path.parent, self._fleet.turbine_count)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._turn()
        self._drain()

    def _turn(self, *, linger: bool = True) -> None:
        if self._receive(linger):
            self._work()
        elif not self._observed.unhealthy and (connection := self._link.ready):
            self._publish(connection)
        self._show()

    def _receive(self, linger: bool) -> bool:
        """Read for a moment. False if what has arrived should wait for more."""
        link = self._link
        if self._observed.unhealthy or not len(link.inbox):
            link.poll(IDLE_S)
        else:
            link.poll(0.0)
        end_s = time.monotonic() + IDLE_S
        while linger and (connection := link.ready) and (wait_s := self._wait_s(connection)):
            if (left_s := end_s - time.monotonic()) <= 0 or connection.answers:
                return False
            connection.hurry_sender()
            link.poll(min(wait_s, left_s))
        return True

    def _wait_s(self, connection: Connection) -> float:
        inbox = self._link.inbox
        if not len(inbox) or inbox.size_bytes >= BATCH_BYTES or connection.has_command:
            return 0.0
        # QoS 0 messages take no place in the window.
        return self._cadence.wait_s(connection.unacknowledged or len(inbox), time.monotonic())

    def _work(self) -> None:
        if not self._observed.unhealthy:
            self._note_arrivals()
            self._unacknowledged = self._link.inbox.take(BATCH_BYTES)
            commits = max(self._commits_this_second, self._commits_last_second)
            is_draining = commits >= BUSY_COMMITS_PER_S
            with self._observed.lock:
                self._intake.process(self._unacknowledged, self._link.backlog, is_draining)
                self._look_after_sites()
                self._follow_up.before_commit()
        if self._commit() and (connection := self._link.ready):
            self._publish(connection)

    def _note_arrivals(self) -> None:
        while self._link.arrivals:
            self._losses.connected(self._link.arrivals.pop(0))

    def _look_after_sites(self) -> None:
        if (connection := self._link.ready) and connection.subscribed_at_s:
            level_at_s = self._level_at_s(connection)
            if level_at_s > self._time_passed_to_s:
                self._time_passed_to_s = level_at_s
                self._intake.pass_time(connection.subscribed_at_s, level_at_s)
            self._intake.rejections.check(time.monotonic() - connection.subscribed_at_s)
            self._losses.still_connected()
        # A few at a time, so that a fleet's worth of states does not queue ahead of an alert.
        if self._sites_to_announce and not self._outbox.has_unsent:
            self._fleet.announce_states(self._sites_to_announce.pop())
        self._catching_up.run(CHORE_SLICE_S)
        self._saving.run(CHORE_SLICE_S)
        self._refreshing.run(CHORE_SLICE_S / 4)

    def _level_at_s(self, connection: Connection) -> float:
        """When the monitor last had all that the broker held for it."""
        backlog, level_at_s = self._link.backlog, connection.progress.level_at_s
        if backlog.is_possible and level_at_s > -math.inf:
            backlog.reached(time.time() - (time.monotonic() - level_at_s))
            if backlog.lag_s and self._backlog_checks.allows():
                connection.check_level()
        return -math.inf if backlog.lag_s else level_at_s

    def _commit(self) -> bool:
        observed = self._observed
        if observed.unhealthy and not self._write_retries.allows():
            return False
        try:
            self._store.commit()
        except WriteError as error:
            if not observed.unhealthy:
                log.error("%s. Is the disk full? Messages wait at the broker meanwhile", error)
            observed.unhealthy = str(error)
            return False
        if observed.unhealthy:
            log.info("the state can be written again")
            observed.unhealthy = ""
        if self._unacknowledged:
            self._link.acknowledge(self._unacknowledged)
            self._unacknowledged = []
            self._cadence.committed(time.monotonic())
            self._commits_this_second += 1
        self._follow_up.after_commit()
        return True

    def _publish(self, connection: Connection) -> None:
        if connection is not self._greeted:
            if self._greeted is None or not connection.session_resumed:
                self._sites_to_announce = list(self._fleet.sites)
            self._greeted = connection
            connection.publish(self._status_topic, b"online", retain=True)
        self._sender.send(connection)
        for topic, payload in self._intake.transient:
            connection.publish_or_drop(topic, payload)
        self._intake.transient.clear()

    def _show(self) -> None:
        observed, link = self._observed, self._link
        connection, now_s = link.ready, time.monotonic()
        observed.connected = connection is not None
        observed.connections = link.connections
        observed.outbox = len(self._outbox)
        if connection is None:
            observed.unready, observed.lag_s = link.problem, None
        else:
            answers = connection.silent_s < UNRESPONSIVE_S
            observed.unready = "" if answers else "the broker does not answer"
            observed.lag_s = max(link.backlog.lag_s, connection.progress.lag_s(now_s) - LINGER_S)
        if self._each_second.allows():
            observed.state_bytes = self._store.size_bytes()
            if self._commits_this_second >= BUSY_COMMITS_PER_S or (observed.lag_s or 0) > LINGER_S:
                self._losses.queue_was_long()
            self._commits_last_second, self._commits_this_second = self._commits_this_second, 0

    def _drain(self) -> None:
        """Finish what was sent before the stop, for a few seconds at most, and save every site."""
        link, observed = self._link, self._observed
        stopped_at_s = time.monotonic()
        if link.ready:
            link.ready.check_level()
        while link.ready and not observed.unhealthy and time.monotonic() < stopped_at_s + DRAIN_S:
            if link.ready.progress.level_at_s >= stopped_at_s and not link.ready.in_flight:
                break
            self._turn(linger=False)
        observed.unready = "stopping"
        # A QoS 0 message that has been read will not come again.
        while len(link.inbox) and not observed.unhealthy:
            self._work()
        # With more waiting at the broker, the next start judges the backlog whole.
        if link.ready and link.ready.progress.level_at_s >= stopped_at_s and not observed.unhealthy:
            deadline_s = time.monotonic() + DRAIN_S
            with observed.lock:
                while time.monotonic() < deadline_s and self._intake.judge_late_data(at_once=True):
                    pass
            self._work()
        if self._intake.has_deferred and not observed.unhealthy:
            self._work()
        self._say_farewell()
        self._follow_up.before_last_commit()
        with observed.lock:
            self._intake.judge_deferred()
            self._fleet.save_all()
        log.info("stopped; %d samples accepted in this run", observed.samples)

    def _say_farewell(self) -> None:
        """The broker's answer to `offline` also shows that it has read every acknowledgement."""
        if (connection := self._link.ready) is None:
            return
        connection.publish(self._status_topic, b"offline", retain=True)
        deadline_s = time.monotonic() + FAREWELL_S
        while connection.in_flight and not connection.ending and time.monotonic() < deadline_s:
            connection.poll(0.05)
        if not connection.in_flight:
            connection.disconnect()
        self._sender.settle()

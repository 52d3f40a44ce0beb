"""Take messages through the decoder and the engine, and stage what follows for one commit."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from monitor.engine.results import Output, Refused
from monitor.engine.samples import Refusal, Sample
from monitor.engine.times import HOUR_US, SECOND_US, rfc3339
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox
from monitor.ingest.payloads.decoded import (
    MAX_PAYLOAD_BYTES,
    REASONS,
    Blank,
    Decoded,
    Reason,
    Rejection,
    quote,
    refusal_advice,
)
from monitor.ingest.payloads.decoder import Decoder
from monitor.mqtt import topics
from monitor.service.admission import SITES, Admission, Limit
from monitor.service.broker.inbox import Received
from monitor.service.broker.slow_backlog import SlowBacklog
from monitor.service.commands import BadCommandError, Commands
from monitor.service.late_data import LateData
from monitor.service.losses import Losses
from monitor.service.outliers import outlier_messages
from monitor.service.probation import Probation
from monitor.service.rejections import HARMLESS, Rejections
from monitor.service.settings import ServiceSettings
from monitor.service.web.metrics import Observed
from monitor.storage.journal import Feed, Step, Tick
from monitor.storage.store import Shelf, Store

log = logging.getLogger(__name__)

_BAD_COMMAND = "bad_command"
# A narrow window hands out a backlog a few samples at a time, and slots are far cheaper to judge
# many at once. So while a queue drains, the judging of samples this old may wait for this long.
_BACKLOG_AGE_US, _DEFER_S = HOUR_US, 0.5


class Intake:
    """Hold `observed.lock` round each call, for they all use the sites."""

    def __init__(
        self,
        store: Store,
        outbox: Outbox,
        fleet: Fleet,
        decoder: Decoder,
        settings: ServiceSettings,
        observed: Observed,
        losses: Losses,
    ) -> None:
        # Messages to send at QoS 0 after the commit, as (topic, payload).
        self.transient: list[tuple[str, bytes]] = []
        self.rejections = Rejections(observed)
        self._losses = losses
        self._store = store
        self._fleet = fleet
        self._decoder = decoder
        self._admission = Admission(
            fleet, settings, observed.detection, self._apply, self._refuse_over_limit
        )
        self._probation = Probation(store, fleet, self._drop_stray)
        self._own_sites = frozenset(settings.sites)
        self._observed = observed
        self._commands = Commands(store, outbox, fleet, self._apply, settings.instance)
        self._late_data = LateData(fleet, self._apply)
        # Decoded and not yet fed to the engine: each message's topic and samples, and why the
        # decoder rejected any of it.
        self._waiting: list[tuple[str, list[Sample], str]] = []
        # Why samples of those messages were refused, by the sample's id.
        self._refusals: dict[int, Callable[[], str]] = {}
        self._arrived_at_s: dict[str, float] = {}
        # The sites that have deferred work, and since when.
        self._deferred_at_s: dict[str, float] = {}
        observed.rejected.update(dict.fromkeys((*REASONS, SITES.reason, _BAD_COMMAND), 0))
        decoder.restore({str(key): value for key, value in store.items(Shelf.DECODER, bytes)})

    def process(
        self,
        messages: list[Received],
        backlog: SlowBacklog | None = None,
        is_draining: bool = False,
    ) -> None:
        """`is_draining` says that more messages are probably queued at the broker."""
        decode = self._decoder.decode
        for message in messages:
            topic = message.topic
            if topic.startswith((topics.ROOT, topics.BROKER_DROPPED)):
                self._handle_own(message)
            elif message.oversized or len(message.payload) > MAX_PAYLOAD_BYTES:
                self._observed.messages += 1
                too_large = Rejection(Reason.TOO_LARGE, "send smaller batches")
                self._collect(topic, Decoded(rejected=[too_large]))
                self._losses.oversized(topic)
            else:
                self._observed.messages += 1
                decoded = decode(topic, message.payload, message.received_us, message.retained)
                self._collect(topic, decoded)
                if backlog and backlog.is_possible and decoded.samples and not message.retained:
                    time_us = decoded.samples[-1].time_us
                    backlog.arrived(topic, time_us / SECOND_US, message.received_us / SECOND_US)
        self._commands.work.end_due_pauses()
        self._feed_waiting(is_draining)
        self.judge_deferred(_DEFER_S if is_draining and messages else 0.0)

    @property
    def has_deferred(self) -> bool:
        return bool(self._deferred_at_s)

    def judge_deferred(self, after_s: float = 0.0) -> None:
        """Have the sites do the work that has waited for this long."""
        now_s = time.monotonic()
        for name, since_s in list(self._deferred_at_s.items()):
            if now_s - since_s >= after_s:
                self._end_deferral(name)
        self._finish()

    def save_if_due(self) -> bool:
        if (name := self._fleet.site_to_save) is None:
            return False
        self._end_deferral(name)
        self._finish()
        return self._fleet.save_if_due()

    def _end_deferral(self, name: str) -> None:
        if name in self._deferred_at_s:
            self._apply(Feed(site=name, now_us=time.time_ns() // 1000, samples=[]))

    def pass_time(self, connected_at_s: float, level_at_s: float) -> None:
        """Tell the decoder and the sites that nothing was waiting for them at `level_at_s`."""
        self._collect("", self._decoder.tick(time.time_ns() // 1000))
        self._feed_waiting()
        for name in list(self._fleet.sites):
            quiet_s = level_at_s - max(connected_at_s, self._arrived_at_s.get(name, 0.0))
            if quiet_s >= self._observed.detection.silent_after_s:
                self._apply(Tick(site=name, quiet_us=int(quiet_s * SECOND_US)))
        self._commands.work.level_at_s = level_at_s
        self._finish()

    def judge_late_data(self, at_once: bool = False) -> bool:
        """Let one site judge its late samples. False if none is due."""
        if not self._late_data.catch_up_one(at_once):
            return False
        self._finish()
        return True

    def _handle_own(self, message: Received) -> None:
        """A wide subscription also brings back the monitor's own output, which is skipped."""
        if message.topic.startswith(topics.CONTROL):
            self._feed_waiting()
            self.judge_deferred()
            try:
                self._commands.handle(message)
            except BadCommandError as error:
                self._reject(_BAD_COMMAND, message.topic, str(error))
        elif message.topic == topics.BROKER_DROPPED:
            with suppress(ValueError):
                self._losses.broker_dropped(int(message.payload[:20]))

    def _collect(self, topic: str, decoded: Decoded) -> None:
        cause = ""
        for rejection in decoded.rejected:
            self._reject(rejection.reason.value, topic, rejection.detail)
            if rejection.reason.value not in HARMLESS:
                cause = rejection.detail
        if decoded.ignored and not decoded.samples:
            self.rejections.pass_over(topic, decoded.ignored)
        # A tag that waits for the rest of its sample also shows that its topic is in order.
        if decoded.samples or cause or (topic and self._observed.rejected_topics):
            self._waiting.append((topic, decoded.samples, cause))
        self.transient += decoded.publish

    def _reject(self, reason: str, topic: str, cause: str) -> None:
        self.rejections.reject(reason, lambda: (topic, cause))

    def _finish(self) -> None:
        self._feed_waiting()
        self._fleet.end_record()
        for key, value in self._decoder.changes().items():
            if value is None:
                self._store.delete(Shelf.DECODER, key)
            else:
                self._store.put(Shelf.DECODER, key, value)

    def _feed_waiting(self, is_draining: bool = False) -> None:
        by_site: defaultdict[str, list[Sample]] = defaultdict(list)
        for _, samples, _ in self._waiting:
            for sample in samples:
                by_site[sample.site].append(sample)
        now_us = time.time_ns() // 1000
        for name, samples in by_site.items():
            if self._own_sites and name not in self._own_sites:
                self.rejections.pass_over("", f"the site {quote(name)} is not among service.sites")
                continue
            for feed in self._probation.due(Feed(site=name, now_us=now_us, samples=samples)):
                self._feed(feed, is_draining)
        self._observed.waiting_sites = len(self._probation)
        self._note_messages()
        self._waiting.clear()
        self._refusals.clear()

    def _note_messages(self) -> None:
        """In their order, so that a topic counts as rejected only if its newest message was."""
        now_s, rejected = time.time(), self._observed.rejected_topics
        for topic, samples, cause in self._waiting:
            if samples:
                age_s = max(0.0, now_s - samples[-1].time_us / SECOND_US)
                self._observed.sample_age.observe(age_s)
            if not (cause or self._refusals or rejected):
                continue
            if any(not isinstance(one, Blank) and id(one) not in self._refusals for one in samples):
                cause = ""
            elif samples and not cause and (refusal := self._refusals.get(id(samples[-1]))):
                cause = refusal()
            if cause:
                rejected.rejected(topic, cause, now_s)
            else:
                rejected.usable(topic)

    def _refuse_over_limit(self, sample: Sample, limit: Limit) -> None:
        place = f"{quote(sample.site)}/{quote(sample.turbine)}"
        cause = f"no room for {place}; retire turbines or raise {limit.setting}"
        self._refuse(limit.reason, sample.site, sample.turbine, lambda: cause, sample)

    def _drop_stray(self, sample: Sample) -> None:
        cause = f"too many new site names, so {quote(sample.site)} is forgotten; check the names"
        self._reject(SITES.reason, "", cause)

    def _refuse(
        self, reason: str, site: str, turbine: str, cause: Callable[[], str], sample: Sample | None
    ) -> None:
        self.rejections.reject(reason, lambda: (self._topic_of(site, turbine), cause()))
        if sample and reason not in HARMLESS:
            self._refusals[id(sample)] = cause

    def _feed(self, feed: Feed, is_draining: bool) -> None:
        if feed.site not in self._fleet.set_aside:
            feed.samples = self._admission.admit(feed.site, feed.samples)
        if not feed.samples:
            return
        is_old = feed.now_us - feed.samples[-1].time_us > _BACKLOG_AGE_US
        output = self._apply(feed, is_draining and is_old)
        self._probation.fed(feed.site, output.accepted)
        for refused in output.refused:
            sample = feed.samples[refused.position] if refused.position >= 0 else None
            # The decoder has refused and counted a blank one.
            if not isinstance(sample, Blank):
                cause = partial(_describe, feed.site, refused)
                self._refuse(refused.reason.name.lower(), feed.site, refused.turbine, cause, sample)
        if late := [one for one in output.refused if one.reason is Refusal.LATE]:
            self._losses.too_late(feed.site, late)
        if output.accepted:
            self.rejections.usable()
            self._arrived_at_s[feed.site] = time.monotonic()
            self._observed.arrived_s[feed.site] = feed.now_us / SECOND_US

    def _apply(self, step: Step, is_backlog: bool = False) -> Output:
        if not isinstance(step, Feed):
            self._end_deferral(step.site)
        output = self._fleet.apply(step, is_backlog)
        if is_backlog and (site := self._fleet.sites.get(step.site)) and site.has_deferred:
            self._deferred_at_s.setdefault(step.site, time.monotonic())
        else:
            self._deferred_at_s.pop(step.site, None)
        self._late_data.note(step.site)
        self._observed.samples += output.accepted
        for alert in output.alerts:
            self._observed.alerts[alert.state] += 1
            log.info("%s %s at %s: %s", alert.state, alert.kind, alert.site, alert.summary)
        if len(output.scores):
            self.transient += outlier_messages(step.site, output)
        return output

    def _topic_of(self, site: str, turbine: str) -> str:
        for topic, samples, _ in self._waiting:
            if any(sample.turbine == turbine and sample.site == site for sample in samples):
                return topic
        return ""


def _describe(site: str, refused: Refused) -> str:
    sample = f"{quote(site)}/{quote(refused.turbine)} at {rfc3339(refused.time_us)}"
    return f"{sample}: {refusal_advice(refused.reason.name.lower())}"

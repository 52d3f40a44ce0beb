"""The live monitor's work on messages, with a real store and engine but no broker."""

import json
import time
from contextlib import contextmanager

from monitor.engine.settings import DetectionSettings
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox
from monitor.ingest.payloads.decoder import Decoder
from monitor.ingest.payloads.settings import SourceSettings
from monitor.service.broker.inbox import Received
from monitor.service.follow_up import FollowUp
from monitor.service.intake import Intake
from monitor.service.losses import Losses
from monitor.service.notify.notifier import Recipients
from monitor.service.notify.settings import NotifySettings
from monitor.service.settings import ServiceSettings
from monitor.service.web.live_page import FleetPage
from monitor.service.web.metrics import Observed
from monitor.storage.folder import writing
from tests.broker import wait_until


class Offline:
    def __init__(self, store, url):
        detection, settings, outbox = DetectionSettings(), ServiceSettings(), Outbox(store)
        self.store = store
        self.fleet = fleet = Fleet(store, outbox, detection)
        fleet.load()
        self.observed = observed = Observed(detection, fleet.sites, loaded=True, unready="")
        decoder = Decoder([SourceSettings()], detection.calm_below_mps)
        losses = Losses(store, observed)
        self.intake = Intake(store, outbox, fleet, decoder, settings, observed, losses)
        recipients = Recipients([NotifySettings(url=url, group_wait_s=0)] if url else [])
        self._follow_up = FollowUp(store, fleet, recipients, settings.history_days, observed)

    def receive(self, messages):
        """One batch of (topic, payload), with all the notifications that follow from it."""
        now_us = time.time_ns() // 1000
        encoded = [(to, one if isinstance(one, bytes) else _encode(one)) for to, one in messages]
        self.intake.process([Received(*one, False, now_us, 0, 0) for one in encoded])
        self.intake.judge_late_data(at_once=True)
        wait_until(self._has_notified)

    def pass_quiet_time(self, seconds):
        now_s = time.monotonic()
        self.intake.pass_time(now_s, now_s + seconds)
        self.receive([])

    def page(self):
        return FleetPage(self.observed).render("")

    def _has_notified(self):
        self._follow_up.before_commit()
        self.store.commit()
        self._follow_up.after_commit()
        return not any(one.waiting for one in self.observed.deliveries)


def _encode(payload):
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


@contextmanager
def offline(folder, url=""):
    """Leaving it is like a crash. `url` is notified."""
    with writing(folder) as store:
        yield Offline(store, url)

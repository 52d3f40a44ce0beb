"""Start the live monitor, in the order that loses least."""

import gc
import hashlib
import logging
import socket
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import closing
from urllib.parse import urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from monitor.engine.places import Layouts
from monitor.engine.settings import DetectionSettings
from monitor.ingest.payloads import patterns
from monitor.ingest.payloads.decoder import Decoder
from monitor.ingest.payloads.settings import SourceSettings
from monitor.ingest.vocabulary.names import to_topic_level
from monitor.mqtt import client as mqtt
from monitor.mqtt import topics
from monitor.mqtt.settings import BrokerSettings
from monitor.report.money import NO_PRICE, EnergySettings
from monitor.service.broker.connection import Session
from monitor.service.broker.link import Link
from monitor.service.losses import Losses
from monitor.service.notify.notifier import Recipients
from monitor.service.notify.settings import NotifySettings
from monitor.service.settings import ServiceSettings
from monitor.service.web import server as http
from monitor.service.web.metrics import Observed
from monitor.storage.folder import writing
from monitor.storage.store import Shelf, Store

log = logging.getLogger(__name__)

# AWS IoT charges for more than one ping in this time.
CHECK_EVERY_S = 30.0
CHECK_TAGS_EVERY_S = 1.0


def run(
    broker: BrokerSettings,
    service: ServiceSettings,
    sources: Sequence[SourceSettings],
    detection: DetectionSettings,
    stop: threading.Event,
    on_serving: Callable[[str, Observed], None] | None = None,
    notify: Sequence[NotifySettings] = (),
    layouts: Layouts | None = None,
    energy: EnergySettings = NO_PRICE,
) -> None:
    """Monitor until `stop` is set. `on_serving` learns the HTTP address and the live counters."""
    mqtt.configure(Client(CallbackAPIVersion.VERSION2), broker)  # a bad file stops start-up now
    recipients = Recipients(notify, energy)
    decoder = Decoder(sources, detection.calm_below_mps)
    subscriptions = own_subscriptions(sources, service.sites)
    observed = Observed(detection, broker=str(broker.address), topics=subscriptions, energy=energy)
    with (
        writing(service.state_folder) as store,
        http.serve(*service.listen_address, observed) as server,
    ):
        log.info("the fleet page, /metrics, /healthz and /readyz are at %s", server.url)
        recipients.page_url = service.page_url(urlsplit(server.url).port)
        if on_serving:
            on_serving(server.url, observed)
        check_every_s = _check_every_s(sources, detection)
        session = _session(store, broker, service, subscriptions, check_every_s)
        losses = Losses(store, observed)
        with closing(Link(broker, session)) as link:
            # Subscribe first: the broker keeps nothing for a monitor that it has never seen.
            link.await_first_answer()
            # The broker tells of a lost session only once, so that is stored before the long load.
            while link.arrivals:
                losses.connected(link.arrivals.pop(0))
            store.commit()
            with link.polled_in_background():
                from monitor.engine.site import warm_up
                from monitor.service.live import Live

                log.info("loading the engine; its first start compiles it, which takes a while")
                warm_up()
                _rest_the_collector()
                live = Live(store, link, decoder, service, observed, recipients, losses, layouts)
            _rest_the_collector()
            live.run(stop)


def _rest_the_collector() -> None:
    """It would otherwise slow recovery, and pause ingest, to walk the objects that are to stay."""
    gc.collect()
    gc.freeze()


def own_subscriptions(sources: Sequence[SourceSettings], sites: Sequence[str]) -> list[str]:
    """Topic filters for the sources, narrowed to these sites where the topic alone names one.

    >>> own_subscriptions([SourceSettings()], ["north", "south"])
    ['scada/north/+', 'scada/south/+']
    """
    plain = all(to_topic_level(site) == site and not set(site) & set("{}*$") for site in sites)
    wanted = []
    for source in sources:
        named_elsewhere = source.fields.site or (source.tags and "{site}" in source.tags.pattern)
        names = sites if sites and plain and not named_elsewhere else ["{site}"]
        levels = source.followed_topic.split("/")
        for name in names:
            narrowed = "/".join(name if level == "{site}" else level for level in levels)
            wanted.append(patterns.topic_filter(narrowed))
    return patterns.without_overlap(wanted)


def _check_every_s(sources: Sequence[SourceSettings], detection: DetectionSettings) -> float:
    """A wait for the rest of a sample's tags, or for a quiet site, ends only at such a check."""
    if any(source.tags or source.is_sparkplug for source in sources):
        return CHECK_TAGS_EVERY_S
    return min(CHECK_EVERY_S, max(1.0, detection.silent_after_s / 10))


def _new_client_id(store: Store, instance: str) -> str:
    """A fresh state in the place of an old one takes over its session, and leaves none behind."""
    place = f"{uuid.getnode()} {socket.gethostname()} {instance} {store.path.resolve()!a}"
    # Every broker must take 23 letters and digits.
    return f"vanewatch{hashlib.sha256(place.encode()).hexdigest()[:14]}"


def _session(
    store: Store,
    broker: BrokerSettings,
    service: ServiceSettings,
    subscriptions: list[str],
    check_every_s: float,
) -> Session:
    """The session's name and subscriptions, which are stored before the broker learns them."""
    client_id = store.get(Shelf.FACTS, "client_id", str)
    if client_id is None:
        client_id = _new_client_id(store, service.instance)
        store.put(Shelf.FACTS, "client_id", client_id)
    known = store.get(Shelf.FACTS, "subscriptions", list[str]) or []
    if new := [topic for topic in subscriptions if topic not in known]:
        store.put(Shelf.FACTS, "subscriptions", known + new)
    store.commit()
    return Session(
        broker.client_id or client_id,
        topics.status(service.instance),
        subscriptions,
        former_topics=[topic for topic in known if topic not in subscriptions],
        check_every_s=check_every_s,
    )

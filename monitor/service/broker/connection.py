"""One connection to the broker's persistent session, from CONNECT to its end."""

import logging
import select
import time
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import ConnectFlags, DisconnectFlags
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from monitor.service.broker import mqtt, topics
from monitor.service.broker.inbox import Inbox, Received
from monitor.service.broker.wire import WireClient
from monitor.service.settings import BrokerSettings

log = logging.getLogger(__name__)

PING_EVERY_S = 1.0
# What MQTT 5 lets the broker have unacknowledged. Mosquitto's queue limit counts only beyond it.
RECEIVE_WINDOW = 30_000
_SEND_WINDOW = 20
_NEVER_EXPIRES = 0xFFFF_FFFF
_READ_BYTES = 256 * 1024
_MAX_UNSENT_BYTES = 4 * 2**20
_UNSUPPORTED_VERSION = 0x84


@dataclass(frozen=True)
class Session:
    """What the monitor asks of the broker on each connection."""

    client_id: str
    status_topic: str
    data_topics: list[str]
    # The broker keeps subscriptions with the session, also those of earlier settings.
    former_topics: list[str]


@dataclass(frozen=True)
class Ending:
    reason: str
    # Waiting will not help: somebody has to change a setting.
    is_refusal: bool = False
    # The broker may not know this version of MQTT.
    try_older_protocol: bool = False


class Connection:
    def __init__(
        self, settings: BrokerSettings, session: Session, inbox: Inbox, number: int, *, v5: bool
    ) -> None:
        """Blocks until the socket is open. Raises OSError if it cannot be."""
        self.number = number
        self.v5 = v5
        self.ending: Ending | None = None
        self.subscribed_at_s: float | None = None
        self.session_resumed = False
        self.heard_at_s = self._pinged_at_s = time.monotonic()
        # For each tracked message that the broker has answered: its key, and why it was refused.
        self.answers: list[tuple[int, str | None]] = []
        self._settings = settings
        self._session = session
        self._inbox = inbox
        self._accepted = False
        self._send_window = _SEND_WINDOW
        self._in_flight: dict[int, int | None] = {}
        self._subscribing: dict[int | None, str] = {}
        inbox.new_connection()
        self._client = self._open()

    def _open(self) -> WireClient:
        client = WireClient(
            CallbackAPIVersion.VERSION2,
            self._session.client_id,
            clean_session=None if self.v5 else False,
            protocol=MQTTProtocolVersion.MQTTv5 if self.v5 else MQTTProtocolVersion.MQTTv311,
            reconnect_on_failure=False,
        )
        mqtt.configure(client, self._settings)
        client.will_set(self._session.status_topic, "offline", qos=1, retain=True)
        client.max_inflight_messages = 0
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_delivery = self._on_delivery
        client.on_publish = self._on_publish
        client.on_disconnect = self._on_disconnect
        client.on_pong = self._inbox.ping_answered
        options: dict[str, Any] = {}
        if self.v5:
            properties: Any = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = _NEVER_EXPIRES
            properties.ReceiveMaximum = RECEIVE_WINDOW
            options = {"clean_start": False, "properties": properties}
        address = self._settings.address
        client.connect(address.host, address.port, self._settings.keepalive_s, **options)
        return client

    def poll(self, timeout_s: float) -> None:
        """Send what is waiting, and read into the inbox what arrives within the timeout."""
        wire = self._client.wire
        now_s = time.monotonic()
        if self._accepted and now_s - self._pinged_at_s >= PING_EVERY_S:
            self.ping()
        wire.flush()
        if self._inbox.is_full:
            self.heard_at_s = now_s  # the silence is of our own making
            time.sleep(timeout_s)
            return
        if timeout_s:
            select.select([wire], [wire] if wire.unsent else [], [], timeout_s)
        if wire.fill(_READ_BYTES):
            self.heard_at_s = time.monotonic()
        while wire.has_unread() and not self.ending:
            self._client.loop_read()
        if self._client.want_write():  # what the callbacks sent
            self._client.loop_write()
        if wire.error and not self._accepted and self._settings.address.tls:
            self._end(Ending(mqtt.explain_failure(self._settings, wire.error), False, True))
        elif wire.ended:
            self._end_unexpectedly("it closed the connection")
        elif now_s - self.heard_at_s > self._settings.keepalive_s:
            self._end_unexpectedly(f"no answer for {self._settings.keepalive_s} s")

    def hurry_sender(self) -> None:
        self._client.wire.hurry_sender()

    def ping(self) -> None:
        self._pinged_at_s = time.monotonic()
        self._inbox.pinged()
        self._client.ping()

    def acknowledge(self, messages: list[Received]) -> None:
        ids = [one.packet_id for one in messages if one.packet_id and one.connection == self.number]
        self._client.ack_all(ids)
        self._inbox.acknowledged(len(ids))
        self._client.wire.flush()

    @property
    def in_flight(self) -> int:
        return len(self._in_flight)

    @property
    def first_unanswered(self) -> int | None:
        return next((key for key in self._in_flight.values() if key is not None), None)

    @property
    def can_publish(self) -> bool:
        return len(self._in_flight) < self._send_window

    def publish(self, topic: str, payload: bytes, *, retain: bool, key: int | None = None) -> None:
        """Send at QoS 1. With a key, the broker's answer appears in `answers`."""
        self._in_flight[self._client.publish(topic, payload, 1, retain).mid] = key

    def publish_or_drop(self, topic: str, payload: bytes) -> None:
        if len(self._client.wire.unsent) < _MAX_UNSENT_BYTES:
            self._client.publish(topic, payload, 0)

    def disconnect(self) -> None:
        """Leave without the will being sent."""
        self.ending = Ending("stopped")
        self._client.disconnect()

    def close(self) -> None:
        self._client.wire.close()

    def _end(self, ending: Ending) -> None:
        self.ending = self.ending or ending

    def _end_unexpectedly(self, cause: str) -> None:
        if self._accepted:
            self._end(Ending(f"lost the broker at {self._settings.address}: {cause}"))
        else:
            self._end(Ending(mqtt.explain_no_answer(self._settings), try_older_protocol=True))

    def _on_connect(
        self, _client: object, _data: None, flags: ConnectFlags, reason: ReasonCode, limits: object
    ) -> None:
        if reason.is_failure:
            explanation = mqtt.explain_refusal(self._settings, reason)
            too_new = reason.value == _UNSUPPORTED_VERSION
            self._end(Ending(explanation, mqtt.refuses_credentials(reason), too_new))
            return
        self._accepted = True
        self.session_resumed = flags.session_present
        self._send_window = min(_SEND_WINDOW, getattr(limits, "ReceiveMaximum", _SEND_WINDOW))
        wanted = [(topic, 1) for topic in [*self._session.data_topics, f"{topics.CONTROL}#"]]
        if self._settings.watch_dropped:
            wanted.append((topics.BROKER_DROPPED, 0))
        for topic, qos in wanted:
            self._subscribing[self._client.subscribe(topic, qos)[1]] = topic
        # Last, so that a topic which both the old and the new filters cover is never uncovered.
        if self._session.former_topics and flags.session_present:
            self._client.unsubscribe(self._session.former_topics)

    def _on_subscribe(
        self, _client: object, _data: None, mid: int, reasons: list[ReasonCode], _: object
    ) -> None:
        topic = self._subscribing.pop(mid, topics.BROKER_DROPPED)
        is_data = topic in self._session.data_topics
        if reasons[0].is_failure and topic != topics.BROKER_DROPPED:
            explanation = mqtt.explain_refused_subscription(self._settings, topic, reasons[0])
            if is_data:
                self._end(Ending(explanation, is_refusal=True))
            else:
                log.warning("`vanewatch accept` will not work: %s", explanation)
        elif is_data and reasons[0].value == 0:
            log.warning("the broker grants %r only at QoS 0, so an outage loses samples", topic)
        if not self._subscribing and not self.ending:
            self.subscribed_at_s = time.monotonic()

    def _on_delivery(self, topic: str, payload: bytes, retained: bool, packet_id: int) -> None:
        now_us = time.time_ns() // 1000
        self._inbox.add(Received(topic, payload, retained, now_us, packet_id, self.number))

    def _on_publish(
        self, _client: object, _data: None, mid: int, reason: ReasonCode, _: object
    ) -> None:
        if (key := self._in_flight.pop(mid, None)) is not None:
            self.answers.append((key, str(reason) if reason.is_failure else None))

    def _on_disconnect(
        self, _client: object, _data: None, _flags: DisconnectFlags, reason: ReasonCode, _: object
    ) -> None:
        self._end_unexpectedly(str(reason).lower())

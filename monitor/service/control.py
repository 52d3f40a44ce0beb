"""The operator's commands as they travel, and the client that sends one and awaits the reply."""

import secrets
import time
from queue import Empty, SimpleQueue
from typing import Annotated, Literal, TypeAlias

import msgspec
from paho.mqtt.client import MQTTMessage

from monitor.errors import UserError
from monitor.ingest.vocabulary.names import name_problem
from monitor.service.broker import mqtt, topics
from monitor.service.settings import BrokerSettings

Action: TypeAlias = Literal["accept", "retire"]
Outcome: TypeAlias = Literal["done", "refused", "unknown_site"]

# How long the other instances get to answer, once one has said that the site is not its own.
_OTHER_INSTANCES_S = 3.0


class Command(msgspec.Struct, frozen=True):
    # A command whose id has been seen is answered again, but not carried out again.
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=128)]


class Reply(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    action: str
    site: str
    turbine: str
    outcome: Outcome
    message: str
    instance: str


def send(settings: BrokerSettings, action: Action, site: str, turbine: str, wait_s: float) -> str:
    """Have the running monitor carry out a command. Returns its message, or raises UserError."""
    for what, name in (("site", site), ("turbine", turbine)):
        if problem := name_problem(name):
            raise UserError(f"the {what}'s name {problem}")
    command = Command(secrets.token_hex(12))
    topic = topics.control(site, turbine, action)
    replies: SimpleQueue[Reply] = SimpleQueue()

    def on_message(message: MQTTMessage) -> None:
        try:
            reply = msgspec.json.decode(message.payload, type=Reply)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return
        if reply.id == command.id:
            replies.put(reply)

    with mqtt.connected(settings, [topics.reply(site, turbine)], on_message) as client:
        client.publish(topic, msgspec.json.encode(command), qos=1)
        reply = _best_reply(replies, wait_s)
    if reply is None:
        raise UserError(
            f"no monitor answered within {wait_s:g} s. If `vanewatch run` is stopped or behind, "
            "the broker keeps the command for it. Otherwise check --broker, and that this user "
            f"may write {topic} and read {topics.reply(site, turbine)}."
        )
    if reply.outcome != "done":
        raise UserError(_printable(reply.message))
    return _printable(reply.message)


def _best_reply(replies: SimpleQueue[Reply], wait_s: float) -> Reply | None:
    reply = None
    deadline_s = time.monotonic() + wait_s
    while reply is None or reply.outcome == "unknown_site":
        if reply:
            deadline_s = min(deadline_s, time.monotonic() + _OTHER_INSTANCES_S)
        try:
            reply = replies.get(timeout=max(0.0, deadline_s - time.monotonic()))
        except Empty:
            break
    return reply


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)

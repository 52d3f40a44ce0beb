"""Carry out the commands that arrive on the control topics, each at most once."""

import logging
from collections.abc import Callable

import msgspec

from monitor.engine.results import Output
from monitor.errors import UserError
from monitor.ingest.payloads.decoded import quote
from monitor.ingest.vocabulary.names import from_topic_level, name_problem
from monitor.service.broker import topics
from monitor.service.broker.inbox import Received
from monitor.service.control import Command, Outcome, Reply
from monitor.service.storage.fleet import Fleet
from monitor.service.storage.journal import Accept, Retire, Step
from monitor.service.storage.outbox import Outbox, Outgoing
from monitor.service.storage.store import Shelf, Store

log = logging.getLogger(__name__)

REMEMBERED_COMMANDS = 10_000
_MAX_COMMAND_BYTES = 1024
_ACTIONS: dict[str, tuple[type[Accept | Retire], str]] = {
    "accept": (Accept, "its present offset is now its normal"),
    "retire": (Retire, "retired; it starts afresh if it sends data again"),
}


class BadCommandError(Exception):
    """A message on a control topic that is no command."""


class Commands:
    def __init__(
        self,
        store: Store,
        outbox: Outbox,
        fleet: Fleet,
        apply: Callable[[Step], Output],
        instance: str,
    ) -> None:
        self._store = store
        self._outbox = outbox
        self._fleet = fleet
        self._apply = apply
        self._instance = instance
        self._replies: dict[tuple[str, str, str, str], Reply] = {}
        self._next_key = 0
        for key, reply in store.items(Shelf.REPLIES, Reply):
            self._replies[reply.id, reply.site, reply.turbine, reply.action] = reply
            self._next_key = int(key) + 1

    def handle(self, message: Received) -> None:
        """Stage the command's effect, its reply and the memory of it, for one commit."""
        if not message.payload:
            return  # somebody clears a retained command
        if message.retained:
            raise BadCommandError("a retained command is not carried out; clear it")
        site, turbine, action = _read_topic(message.topic)
        command_id = _read_id(message.payload)
        reply = self._replies.get((command_id, site, turbine, action))
        if reply is None:
            outcome, words = self._carry_out(site, turbine, action)
            reply = Reply(
                id=command_id,
                action=action,
                site=site,
                turbine=turbine,
                outcome=outcome,
                message=words,
                instance=self._instance,
            )
            self._remember(reply)
        self._outbox.add(Outgoing(topics.reply(site, turbine), msgspec.json.encode(reply)))

    def _carry_out(self, site: str, turbine: str, action: str) -> tuple[Outcome, str]:
        if site in self._fleet.aside:
            return "refused", self._fleet.aside.notice(site).text
        if site not in self._fleet.sites:
            return "unknown_site", f"the monitor has no site {site!r}; see `vanewatch status`"
        step, effect = _ACTIONS[action]
        try:
            self._apply(step(site=site, turbine=turbine))
        except UserError as error:
            return "refused", str(error)
        if site in self._fleet.aside:
            return "refused", self._fleet.aside.notice(site).text
        log.info("%s/%s: %s, by the operator's command", site, turbine, effect)
        return "done", f"{site}/{turbine}: {effect}"

    def _remember(self, reply: Reply) -> None:
        self._replies[reply.id, reply.site, reply.turbine, reply.action] = reply
        self._store.put(Shelf.REPLIES, self._next_key, reply)
        self._next_key += 1
        if len(self._replies) > REMEMBERED_COMMANDS:
            del self._replies[next(iter(self._replies))]
            self._store.delete_below(Shelf.REPLIES, self._next_key - REMEMBERED_COMMANDS)


def _read_topic(topic: str) -> tuple[str, str, str]:
    *names, action = map(from_topic_level, topic.removeprefix(topics.CONTROL).split("/"))
    if len(names) != 2 or action not in _ACTIONS or any(map(name_problem, names)):
        raise BadCommandError(f"the topic must be {topics.CONTROL}SITE/TURBINE/accept or /retire")
    return names[0], names[1], action


def _read_id(payload: bytes) -> str:
    try:
        return msgspec.json.decode(payload[:_MAX_COMMAND_BYTES], type=Command).id
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        expected = '{"id": "some unique text"}'
        raise BadCommandError(f"expected {expected}, got {quote(payload[:80])}") from None

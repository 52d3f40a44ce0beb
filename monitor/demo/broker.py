"""An MQTT broker inside this process. It is slow and forgetful, and fit for the demo only."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from amqtt.broker import Broker

LOOPBACK = "127.0.0.1"


def free_port(usual: int) -> int:
    """The usual port if nothing has it, or else one that the system chooses."""
    with suppress(OSError), socket.create_server((LOOPBACK, usual)) as probe:
        return int(probe.getsockname()[1])
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def embedded_broker(port: int) -> Iterator[None]:
    # It warns of every client that leaves.
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        broker = Broker(config, loop)
        loop.run_until_complete(broker.start())
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            # Its shutdown can idle for five seconds, and the process is about to end anyway.
            with suppress(TimeoutError):
                loop.run_until_complete(asyncio.wait_for(broker.shutdown(), timeout=0.5))

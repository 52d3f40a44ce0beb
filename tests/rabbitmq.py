"""A real RabbitMQ with its MQTT plug-ins. Every listener is on loopback."""

import os
import signal
import subprocess
from contextlib import suppress

from paho.mqtt import publish

from monitor.storage.folder import FILE_NAME, reading
from monitor.storage.store import Shelf
from tests.broker import Broker, is_listening, wait_until
from tests.programs import free_port, require


class RabbitMQ(Broker):
    """`with RabbitMQ(folder, "a config line", ...) as broker`. It can stop and start again."""

    def __init__(self, folder, *lines):
        super().__init__(folder / "rabbitmq.log")
        self._server = require("rabbitmq-server")
        self._epmd_port, self._node_port, self._web_port = free_port(), free_port(), free_port()
        self._epmd = None
        self.websocket_url = f"ws://127.0.0.1:{self._web_port}/ws"
        basics = [
            "listeners.tcp = none",
            f"mqtt.listeners.tcp.1 = 127.0.0.1:{self.port}",
            "web_mqtt.tcp.ip = 127.0.0.1",
            f"web_mqtt.tcp.port = {self._web_port}",
            "distribution.listener.interface = 127.0.0.1",
        ]
        (folder / "rabbitmq.conf").write_text("\n".join([*basics, *lines, ""]))
        (folder / "plugins").write_text("[rabbitmq_mqtt,rabbitmq_web_mqtt].")
        # Idle schedulers would spin, and starve the other tests.
        flags = "+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false"
        self._env = os.environ | {
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._epmd_port),
            "RABBITMQ_NODENAME": f"test{self.port}@localhost",
            "RABBITMQ_DIST_PORT": str(self._node_port),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": flags,
            "ERL_FLAGS": "-kernel inet_dist_use_interface {127,0,0,1}",
        }

    def __enter__(self):
        # One that Erlang started by itself would outlive the test.
        self._epmd = subprocess.Popen([require("epmd")], env=self._env)
        try:
            wait_until(lambda: is_listening(self._epmd_port), "epmd to listen")
            return super().__enter__()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self._clients.close()
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._epmd.kill()
        self._epmd.wait()

    def start(self):
        self._launch([self._server], env=self._env, start_new_session=True)
        wait_until(lambda: is_listening(self._web_port), "RabbitMQ's WebSocket listener")

    def forget_clients(self, folder):
        """End the listeners, and the sessions of the monitors whose states are in this folder."""
        self._clients.close()
        for path in folder.rglob(FILE_NAME):
            with reading(path.parent) as store:
                client_id = store.get(Shelf.FACTS, "client_id", str)
            publish.single("tests/flush", hostname="127.0.0.1", port=self.port, client_id=client_id)

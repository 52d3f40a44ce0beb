"""A threaded server that slow clients cannot fill."""

import socket
import socketserver
import sys
import threading
from contextlib import suppress
from typing import Any

MAX_CONNECTIONS = 64


class Listener(socketserver.ThreadingTCPServer):
    """When it is full, a new connection displaces the oldest, and first those that have not asked.

    A health check is over within milliseconds, so it is never the oldest.
    """

    # On Windows this option would let two monitors share one port.
    allow_reuse_address = sys.platform != "win32"
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, host: str, port: int, handler: Any) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), handler)
        # Oldest first, each with whether its request is complete.
        self._clients: dict[socket.socket, bool] = {}
        self._clients_lock = threading.Lock()

    def has_asked(self, client: socket.socket) -> None:
        with self._clients_lock:
            if client in self._clients:
                self._clients[client] = True

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._clients_lock:
            if len(self._clients) >= MAX_CONNECTIONS:
                # The newer half may not have had the time to ask.
                older = list(self._clients)[: MAX_CONNECTIONS // 2]
                displaced = min(older, key=self._clients.__getitem__)
                del self._clients[displaced]
                with suppress(OSError):
                    displaced.shutdown(socket.SHUT_RDWR)  # which also ends its thread's wait
            self._clients[request] = False
        super().process_request(request, client_address)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(ConnectionError):  # the client left
            super().finish_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        with self._clients_lock:
            self._clients.pop(request, None)
        super().shutdown_request(request)

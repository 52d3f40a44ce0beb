"""The read-only HTTP server: metrics, health checks and the fleet page."""

import gzip
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import generate_latest

from monitor.errors import UserError
from monitor.service.web import api
from monitor.service.web.listener import Listener
from monitor.service.web.live_page import FleetPage
from monitor.service.web.metrics import Observed, service_registry
from monitor.service.web.metrics_fleet import fleet_metrics
from monitor.service.web.pacing import Shared, paced

log = logging.getLogger(__name__)

# Requests that wait for the engine keep their threads even if their connection is closed.
MAX_WAITING = 32
CLIENT_TIMEOUT_S = 10.0
VIEWS_KEPT = 16

_TEXT = "text/plain; charset=utf-8"
_HTML = "text/html; charset=utf-8"
_JSON = "application/json"
_METRICS = "text/plain; version=0.0.4; charset=utf-8"


class _Reply:
    def __init__(self, status: HTTPStatus, body: bytes, content_type: str = _TEXT) -> None:
        self.status = status
        self.body = body
        self.content_type = content_type

    @cached_property
    def gzipped(self) -> bytes:
        return gzip.compress(self.body, compresslevel=1)


def _plain(status: HTTPStatus, sentence: str) -> _Reply:
    return _Reply(status, f"{sentence}\n".encode())


def _check(problem: str) -> _Reply:
    return _plain(HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK, problem or "ok")


class Server(Listener):
    def __init__(self, host: str, port: int, observed: Observed) -> None:
        super().__init__(host, port, _Handler)
        self._observed = observed
        self._registry = service_registry(observed)
        self._metrics = Shared(self._render_metrics)
        self._page = FleetPage(observed)
        self._api = api.Api(observed)
        self._view = lru_cache(VIEWS_KEPT)(self._new_view)
        self._free_turns = threading.BoundedSemaphore(MAX_WAITING)

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()[:2]
        return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"

    def reply_to(self, target: str) -> _Reply:
        path, _, query = target.partition("?")
        observed = self._observed
        if path == "/healthz":
            return _check(observed.unhealthy)
        if path == "/readyz":
            return _check(observed.unhealthy or observed.unready)
        if not self._free_turns.acquire(blocking=False):
            return _check("too many requests at once; try again")
        try:
            return self._slow_reply(path, query)
        finally:
            self._free_turns.release()

    def _slow_reply(self, path: str, query: str) -> _Reply:
        observed = self._observed
        match path:
            case "/":
                return self._view(query).get()
            case "/metrics" if not observed.loaded:
                return _check("loading the stored state")
            case "/metrics":
                return self._metrics.get()
            case _ if path in api.PATHS:
                return self._api_reply(path, query)
        paths = ", ".join(["/", *api.PATHS, "/metrics", "/healthz"])
        return _plain(HTTPStatus.NOT_FOUND, f"not found; try {paths} or /readyz")

    def _api_reply(self, path: str, query: str) -> _Reply:
        if not self._observed.loaded:
            return _check("loading the stored state")
        try:
            return _Reply(HTTPStatus.OK, self._api.answer(path, query), _JSON)
        except api.BadQueryError as error:
            return _plain(HTTPStatus.BAD_REQUEST, str(error))

    def _render_metrics(self) -> _Reply:
        pieces = [generate_latest(self._registry)]
        pieces += [piece.encode() for piece in paced(fleet_metrics(self._observed))]
        return _Reply(HTTPStatus.OK, b"".join(pieces), _METRICS)

    def _new_view(self, query: str) -> Shared[_Reply]:
        return Shared(lambda: _Reply(HTTPStatus.OK, self._page.render(query).encode(), _HTML))


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = CLIENT_TIMEOUT_S
    error_content_type = _TEXT
    error_message_format = "%(explain)s\n"

    def do_GET(self) -> None:
        self.server.has_asked(self.connection)
        try:
            reply = self.server.reply_to(self.path)
        except Exception:
            log.exception("cannot answer a request for %r", self.path[:200])
            reply = _plain(HTTPStatus.INTERNAL_SERVER_ERROR, "internal error; see the log")
        self._send(reply)

    def _refuse(self) -> None:
        self._send(_plain(HTTPStatus.METHOD_NOT_ALLOWED, "this server is read-only"))

    do_HEAD = do_GET
    do_POST = do_PUT = do_PATCH = do_DELETE = _refuse

    def _send(self, reply: _Reply) -> None:
        compress = len(reply.body) > 1000 and "gzip" in self.headers.get("Accept-Encoding", "")
        body = reply.gzipped if compress else reply.body
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(body)))
        if compress:
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Allow", "GET, HEAD")
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def version_string(self) -> str:
        return "vanewatch"

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: scrapes and health checks would drown the log."""


@contextmanager
def serve(host: str, port: int, observed: Observed) -> Iterator[Server]:
    """Answer requests in the background. Port 0 takes a free port; see the server's `url`."""
    try:
        server = Server(host, port, observed)
    except OSError as error:
        raise UserError(
            f"cannot listen on {host}:{port}: {error.strerror}. "
            "Choose another address with --listen HOST:PORT."
        ) from error
    with server:
        thread = threading.Thread(target=server.serve_forever, args=[0.1], name="http", daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()

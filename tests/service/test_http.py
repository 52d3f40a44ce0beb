import gzip
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection

import pytest

from monitor.engine.settings import DetectionSettings
from monitor.errors import UserError
from monitor.service.web import pacing as http_pacing
from monitor.service.web import server as http
from monitor.service.web.listener import MAX_CONNECTIONS
from monitor.service.web.metrics import Observed
from monitor.service.web.pacing import Shared, copy_sites, paced
from tests.broker import wait_until


@pytest.fixture
def observed():
    return Observed(DetectionSettings(), loaded=True, unready="")


@pytest.fixture
def server(observed):
    with http.serve("127.0.0.1", 0, observed) as server:
        yield server


def ask(server, path, method="GET", headers=None):
    with closing(HTTPConnection(*server.server_address, timeout=60)) as connection:
        connection.request(method, path, headers=headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read()


def test_health_checks_give_the_cause(server, observed):
    assert ask(server, "/healthz") == ask(server, "/readyz") == (200, b"ok\n")
    observed.unready = "no broker"
    assert ask(server, "/healthz")[0] == 200
    assert ask(server, "/readyz") == (503, b"no broker\n")
    observed.unhealthy = "disk full"
    assert ask(server, "/healthz") == ask(server, "/readyz") == (503, b"disk full\n")


def test_health_checks_do_not_wait_for_the_engine(server, observed):
    with observed.lock:
        assert ask(server, "/healthz")[0] == ask(server, "/readyz")[0] == 200


def test_the_page_says_why_no_data_flows(server, observed):
    observed.unready = "no <broker>"
    status, page = ask(server, "/")
    assert status == 200
    assert b"no &lt;broker&gt;" in page


def test_no_scrape_succeeds_before_the_state_is_loaded(server, observed):
    observed.loaded = False
    assert ask(server, "/metrics")[0] == 503


def test_a_scrape_is_compressed_on_request(server):
    _, body = ask(server, "/metrics?x=1", headers={"Accept-Encoding": "gzip"})
    assert b"\nvanewatch_samples_total 0.0\n" in gzip.decompress(body)


def test_it_is_read_only(server):
    assert ask(server, "/metrics", "HEAD") == (200, b"")
    assert [ask(server, "/", method)[0] for method in ("POST", "PUT", "DELETE")] == [405] * 3
    assert ask(server, "/state.db")[0] == 404


def test_a_fault_in_rendering_is_logged_and_the_next_request_works(server, observed, caplog):
    observed.sites = None
    assert ask(server, "/metrics")[0] == 500
    assert "cannot answer" in caplog.text
    observed.sites = {}
    assert ask(server, "/metrics")[0] == 200


def test_a_site_that_cannot_be_shown_is_named_and_hides_no_other(observed, caplog):
    observed.sites = {"dale": 1, "moor": 0, "vale": 2}
    assert copy_sites(observed, lambda site: 2 / site) == [2, 1]
    assert [(one.kind, one.site) for one in observed.notices.current()] == [
        ("site_not_shown", "moor")
    ]
    assert "ZeroDivisionError" in caplog.text


def crowd(server, sockets, count, request):
    clients = []
    for _ in range(count):
        clients.append(sockets.enter_context(socket.create_connection(server.server_address, 60)))
        clients[-1].sendall(request)
    return clients


def test_slow_clients_give_way_to_a_health_check(server, monkeypatch):
    monkeypatch.setattr(server.RequestHandlerClass, "timeout", None)
    with ExitStack() as sockets:
        slow = crowd(server, sockets, 3 * MAX_CONNECTIONS, b"GET / HTTP/1.1\r\nX-Slow: ")
        assert ask(server, "/healthz")[0] == ask(server, "/metrics")[0] == 200
        with suppress(ConnectionError):
            slow[0].makefile("rb").read()  # it ends, as the oldest was closed


def test_requests_that_wait_for_the_engine_leave_room_for_a_health_check(server, observed):
    threads = threading.active_count()
    with ExitStack() as sockets, observed.lock:
        crowd(server, sockets, 3 * MAX_CONNECTIONS, b"GET /metrics HTTP/1.0\r\n\r\n")
        assert ask(server, "/healthz")[0] == 200
        wait_until(lambda: threading.active_count() <= threads + http.MAX_WAITING)


def test_an_idle_connection_is_closed(server, monkeypatch):
    monkeypatch.setattr(server.RequestHandlerClass, "timeout", 0.1)
    with socket.create_connection(server.server_address, 60) as idle:
        assert idle.recv(100) == b""


def test_a_port_in_use_is_named(server, observed):
    host, port = server.server_address
    with (
        pytest.raises(UserError, match=f"{host}:{port}.*--listen"),
        http.serve(host, port, observed),
    ):
        pass


def test_requests_that_overlap_share_one_rendering(monkeypatch):
    monkeypatch.setattr(http_pacing, "REUSE_FACTOR", 0)
    asked, made = set(), []
    monotonic = time.monotonic

    def note_who_asks():
        now = monotonic()
        asked.add(threading.current_thread().name)
        return now

    def make():
        wait_until(lambda: sum(name.startswith("asker") for name in list(asked)) == 4)
        made.append(None)
        return len(made)

    monkeypatch.setattr(time, "monotonic", note_who_asks)
    shared = Shared(make)
    with ThreadPoolExecutor(4, "asker") as threads:
        assert list(threads.map(lambda _: shared.get(), range(4))) == [1] * 4
    assert shared.get() == 2


def test_long_work_rests_between_slices_without_the_lock(observed, monkeypatch):
    def fill_a_slice(value):
        until = time.thread_time() + 2 * http_pacing.SLICE_S
        while time.thread_time() < until:
            pass
        return value

    locked_at_rest = []
    monkeypatch.setattr(time, "sleep", lambda _: locked_at_rest.append(observed.lock.locked()))
    observed.sites = {"b": 2, "c": 3, "a": 1}
    assert copy_sites(observed, fill_a_slice) == [1, 2, 3]
    assert [fill_a_slice(item) for item in paced("xy")] == ["x", "y"]
    assert locked_at_rest == [False] * 4

"""Real HTTP and SMTP servers on loopback, which record what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.programs import free_port

SECRET = "s3cr3tT0ken"


class Webhook(ThreadingHTTPServer):
    """`status` gives its answer to each message. While `answering` is clear, it hangs."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/{SECRET}?token={SECRET}"
        self.status = lambda message: 200
        self.answering = threading.Event()
        self.answering.set()
        self.attempts = []
        self.taken = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    @property
    def titles(self):
        return [message["title"] for message in self.taken]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.attempts.append(self.path)
        self.server.answering.wait()
        status = self.server.status(message)
        if status == 200:
            self.server.taken.append(message)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *_):
        pass


@contextmanager
def mail_server():
    """Its URL, and a list that grows with each e-mail."""
    received = []

    class Inbox:
        async def handle_RCPT(self, server, session, envelope, address, options):
            envelope.rcpt_tos.append(address)
            return "550 no such user" if address.startswith("gone@") else "250 OK"

        async def handle_DATA(self, server, session, envelope):
            received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    def check_login(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == SECRET.encode(), handled=False)

    port = free_port()
    controller = Controller(
        Inbox(), "127.0.0.1", port, authenticator=check_login, auth_require_tls=False
    )
    controller.start()
    try:
        addresses = "from=monitor@plant.example&to=crew@plant.example"
        yield f"mailto://monitor:{SECRET}@127.0.0.1:{port}?smtp=127.0.0.1&{addresses}", received
    finally:
        controller.stop()

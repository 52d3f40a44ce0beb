"""The stack's servers on loopback, started from the shipped configs.

Only what must differ outside Compose is changed: addresses, paths and waiting times.
"""

import json
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode
from urllib.request import urlopen

from tests.broker import Mosquitto, wait_until
from tests.programs import free_port, require
from tests.stack.shipped import CONFIGS, ROOT, load_yaml


def get(url, **query):
    with urlopen(f"{url}?{urlencode(query)}" if query else url, timeout=60) as reply:
        return reply.read().decode()


def answers(url):
    with suppress(OSError):
        return get(url) is not None


def edited(text, changes):
    for old, new in changes.items():
        assert old in text, f"the shipped file no longer has {old!r}"
        text = text.replace(old, new)
    return text


def compose_command(service, changes):
    command = load_yaml(ROOT / "docker-compose.yml")["services"][service]["command"]
    return edited("\n".join(command), changes).split("\n")


@contextmanager
def running(command, ready_url, log_path, env=None):
    with log_path.open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=env)

    def is_ready():
        assert process.poll() is None, log_path.read_text()
        return answers(ready_url)

    try:
        wait_until(is_ready, ready_url)
        yield
    finally:
        process.terminate()
        process.wait()


def mosquitto(folder):
    shipped = (CONFIGS / "mosquitto/mosquitto.conf").read_text()
    # The test broker has its own lines for these.
    own = ["listener 1883", "allow_anonymous true", "persistence_location /mosquitto/data/"]
    return Mosquitto(folder, edited(shipped, dict.fromkeys(own, "")))


@contextmanager
def webhook():
    """Its URL, and a list that grows with each notification."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", received
        finally:
            server.shutdown()


@contextmanager
def alertmanager(folder, webhook_url):
    address = f"127.0.0.1:{free_port()}"
    config = folder / "alertmanager.yml"
    changes = {
        "# webhook_configs:": "webhook_configs:",
        "#   - url: https://example.com/hooks/vanewatch": f"  - url: {webhook_url}",
        "group_wait: 30s": "group_wait: 1s",
        "group_interval: 5m": "group_interval: 1s",
    }
    config.write_text(edited((CONFIGS / "alertmanager/alertmanager.yml").read_text(), changes))
    flags = compose_command(
        "alertmanager",
        {
            "=/alertmanager": f"={folder}/alertmanager",
            "=/etc/alertmanager/": f"={folder}/",
            "localhost:9093": address,
        },
    )
    command = [require("prometheus-alertmanager"), *flags, f"--web.listen-address={address}"]
    with running(command, f"http://{address}/-/ready", folder / "alertmanager.log"):
        yield address


@contextmanager
def prometheus(folder, monitor_address, alertmanager_address):
    address = f"127.0.0.1:{free_port()}"
    changes = {
        "15s": "1s",
        "rules.yml": str(CONFIGS / "prometheus/rules.yml"),
        "alertmanager:9093": alertmanager_address,
        "vanewatch:9464": monitor_address,
    }
    config = folder / "prometheus.yml"
    config.write_text(edited((CONFIGS / "prometheus/prometheus.yml").read_text(), changes))
    flags = compose_command(
        "prometheus",
        {
            "=/prometheus": f"={folder}/prometheus",
            "=/etc/prometheus/": f"={folder}/",
            "/srv/docs": str(ROOT / "docs"),
            "localhost:9090": address,
        },
    )
    command = [require("prometheus"), *flags, f"--web.listen-address={address}"]
    with running(command, f"http://{address}/-/ready", folder / "prometheus.log"):
        yield address

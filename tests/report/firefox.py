"""Drives Debian's Firefox over WebDriver BiDi. Playwright can drive only its own build of it."""

import base64
import json
import socket
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.programs import require


class Firefox:
    def __init__(self, connection):
        self._connection, self._numbers = connection, count(1)
        # What the page's scripts have thrown or logged.
        self.problems = []
        self._send("session.new", capabilities={})
        self._tab = self._send("browsingContext.getTree")["contexts"][0]["context"]
        self._send("session.subscribe", events=["log.entryAdded"])

    def _send(self, method, **params):
        number = next(self._numbers)
        self._connection.send(json.dumps({"id": number, "method": method, "params": params}))
        while (answer := json.loads(self._connection.recv(timeout=120))).get("id") != number:
            self.problems.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, url, width=1280):
        size = {"width": width, "height": 800}
        self._send("browsingContext.setViewport", context=self._tab, viewport=size)
        self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def run(self, expression):
        """The value of a JavaScript expression, once it has settled and been drawn."""
        frame = "await new Promise(requestAnimationFrame)"
        body = f"{frame}; const value = await ({expression}); {frame}; return JSON.stringify(value)"
        answer = self._send(
            "script.evaluate",
            expression=f"(async ($) => {{{body}}})(name => document.querySelector(name))",
            target={"context": self._tab},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"].get("value", "null"))

    def pdf(self):
        return base64.b64decode(self._send("browsingContext.print", context=self._tab)["data"])


@contextmanager
def firefox(profile):
    """Whatever it asks of a host other than this one goes to a closed port."""
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        preferences = {
            "network.dns.disabled": True,
            "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1",
            "network.proxy.socks_port": dead_end.getsockname()[1],
            "network.proxy.socks5_remote_dns": True,
            "network.proxy.allow_bypass": False,
            "network.proxy.failover_direct": False,
            "media.peerconnection.enabled": False,
        }
        lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in preferences.items()]
        (profile / "user.js").write_text("\n".join(lines))
        options = ["--headless", "--no-remote", "--remote-debugging-port=0", "--profile", profile]
        with subprocess.Popen(
            [require("firefox-esr"), *options, "about:blank"],
            env={"HOME": str(profile)},
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                address = next(line for line in process.stderr if "BiDi listening" in line)
                url = f"{address.split()[-1]}/session"
                with connect(url, proxy=None, max_size=None, open_timeout=120) as connection:
                    yield Firefox(connection)
            finally:
                process.terminate()

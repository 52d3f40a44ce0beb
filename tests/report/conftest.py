import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.programs import require

_FEATURES_OFF = [
    # Each new window would load these for its address bar, which costs more than most tests do.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIReloadButton,InitialWebUI",
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess",
    # This list replaces Playwright's own, of which these keep the browser steady and offline.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding",
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter,OptimizationHints",
    "NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch",
]
_FLAGS = ["--disable-quic", f"--disable-features={','.join(_FEATURES_OFF)}"]


# Playwright holds the thread's event loop while it runs, so it must not outlive these modules.
@pytest.fixture(scope="module")
def chromium():
    program = require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    """A tab whose timers move only with `tab.clock`. A script or CSP error fails the test."""
    context = chromium.new_context(viewport={"width": 1280, "height": 800})
    tab = context.new_page()
    tab.clock.install(time=0)
    tab.clock.pause_at(1000)
    problems = []
    tab.on("pageerror", problems.append)
    tab.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    tab.on("console", lambda line: "Failed to load" in line.text or problems.append(line.text))
    yield tab
    context.close()
    assert problems == []


class PageServer(ThreadingHTTPServer):
    """Answers with `self.page(query)`. If that is None, it hangs up as a dead monitor would."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.page = None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if (html := self.server.page(urlsplit(self.path).query)) is not None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(html.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with PageServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()

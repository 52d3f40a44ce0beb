import warnings

import pytest

from tests.work.servers import Webhook


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """Messages go straight to the test's own servers."""
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(autouse=True)
def libraries_own_warnings():
    warnings.filterwarnings("ignore", "'imghdr' is deprecated")  # Apprise
    warnings.filterwarnings("ignore", "Session.login_data")  # aiosmtpd


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server

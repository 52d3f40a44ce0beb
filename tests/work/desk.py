"""A logbook and a notifier on a real store, turned over by hand in place of the live loop."""

import math
from contextlib import contextmanager
from types import SimpleNamespace

from monitor.history.logbook import Logbook
from monitor.service.notify.notifier import Notifier, Recipients
from monitor.service.notify.settings import NotifySettings
from monitor.storage.folder import writing
from tests.broker import wait_until


def sites_with(*alerts):
    """Stand-ins for the sites, which have these incidents open."""
    site = SimpleNamespace(turbines=[], incidents=lambda: list(alerts))
    return {"north": site, "south": SimpleNamespace(turbines=[], incidents=list)}


class Desk:
    def __init__(self, store, tables, still_open):
        self.store = store
        self.newest_s = math.inf
        self.logbook = Logbook(store)
        self.logbook.load(sites_with(*still_open))
        settings = [NotifySettings(**{"group_wait_s": 0} | table) for table in tables]
        self.notifier = Notifier(store, self.logbook, Recipients(settings), self)

    def newest_sample_s(self, _site, _turbine):
        return self.newest_s

    def mended_at_s(self, _record):
        return math.inf

    def turn(self, *alerts):
        self.logbook.file(alerts)
        self.notifier.take_news()
        self.store.commit()
        self.notifier.send()

    def turn_until(self, condition):
        wait_until(lambda: self.turn() or condition(), timeout_s=60)

    def deliver(self, *alerts):
        """File these alerts, and return once every channel has taken all that there is."""
        self.turn(*alerts)
        self.turn_until(lambda: not any(one.waiting for one in self.notifier.deliveries()))


@contextmanager
def open_desk(folder, *tables, still_open=()):
    """Leaving it is like a crash: nothing more is committed."""
    with writing(folder) as store:
        yield Desk(store, tables, still_open)

"""Bring a state of an older format up to today's.

A migration reads the committed records and stages what has to change. The store commits all of it
in one transaction with the new format's number, so a crash leaves the old format whole.
"""

import logging

from monitor.service.storage.store import FORMAT_VERSION, Store

log = logging.getLogger(__name__)


def migrate(store: Store, stored_format: int) -> None:
    log.info(
        "upgrading the state %s from format %d to %d", store.path, stored_format, FORMAT_VERSION
    )

"""`vanewatch test-notify`."""

from typing import Annotated

import typer

from monitor.cli.live_options import Config
from monitor.errors import UserError


def send_test(
    config: Config = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Only the channel of this name.")
    ] = None,
) -> None:
    """Send a test message to each channel in the settings. No monitor need be running."""
    from monitor.config import load_settings
    from monitor.service.notify.channel import DeliveryError, open_channels
    from monitor.service.notify.message import Message

    settings = load_settings(config)
    channels = open_channels(settings.notify)
    if not channels:
        raise UserError("no channel is set: add a [[notify]] table with a url, and give --config")
    if name and name not in (names := [channel.name for channel in channels]):
        raise UserError(f"no channel is named {name!r}; the names are {', '.join(names)}")
    failed = 0
    for channel in (one for one in channels if name in (None, one.name)):
        wanted = channel.settings
        which = "critical incidents" if wanted.min_severity == "critical" else "incidents"
        body = (
            f"This is a test. You will hear of {which} at {', '.join(wanted.sites) or 'any site'}."
        )
        try:
            channel.send(Message("vanewatch: test", body, settings.service.page_url(), "info"))
        except DeliveryError as error:
            failed += 1
            print(f"{channel.name}: FAILED, {error}", flush=True)
        else:
            print(f"{channel.name}: sent", flush=True)
    if failed:
        raise UserError(f"{failed} of the test messages could not be sent")

"""`vanewatch inspect`."""

from typing import Annotated

import typer

from monitor.cli.live_options import Broker, Config


def inspect(
    config: Config = None,
    broker: Broker = None,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=86_400, help="How long to listen. Ctrl-C ends it sooner.")
    ] = 10,
    count: Annotated[
        int | None, typer.Option(min=1, help="End after this many of the sources' messages.")
    ] = None,
    show: Annotated[
        int, typer.Option(min=0, help="The most messages to show of each outcome.")
    ] = 20,
) -> None:
    """Listen briefly, and show how each message is read, or why it is not."""
    from monitor.config import load_settings
    from monitor.service.inspection import listen

    settings = load_settings(config, {"broker": {"url": broker}})
    listen(
        settings.broker,
        settings.sources,
        settings.detection.calm_below_mps,
        seconds=seconds,
        count=count,
        show=show,
    )

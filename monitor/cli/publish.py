"""`vanewatch publish`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.file_options import FileFlags, with_file_options
from monitor.cli.live_options import Broker, Config
from monitor.errors import UserError
from monitor.replay import DEFAULT_MAX_RATE


@with_file_options()
def publish(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="CSV, Parquet, Excel, zip or a folder.")
    ],
    file_flags: FileFlags,
    broker: Broker = None,
    config: Config = None,
    speed: Annotated[
        float, typer.Option(min=0, metavar="N", help="N times real time; 0 is unpaced.")
    ] = 0,
    max_rate: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="N",
            help="Messages a second at most; 0 is no limit. A faster stream can overflow the "
            "broker's queue for the monitor.",
        ),
    ] = DEFAULT_MAX_RATE,
    batch: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Samples of a turbine in a message.")
    ] = 1,
) -> None:
    """Send history files to a broker, on the default topics."""
    from monitor.config import load_settings
    from monitor.replay import publisher
    from monitor.replay.terminal import progress_bar, read_aloud, say

    if math.isnan(speed) or math.isnan(max_rate):
        raise UserError("--speed and --max-rate must be numbers")
    settings = load_settings(config, {"broker": {"url": broker}, "files": file_flags})
    with read_aloud(files, settings.files) as history:
        for line in history.unused():
            say(line)
        with progress_bar("Publishing", history.row_count) as show:
            done = publisher.publish(
                history.samples(),
                settings.broker,
                speed=speed,
                max_rate=max_rate,
                batch=batch,
                on_progress=show,
            )
    say(f"{settings.broker.address} acknowledged {done.sent:,} samples.")
    if done.unheard:
        say(
            f"Warning: nobody was subscribed to {done.unheard:,} of {done.messages:,} messages. "
            "Start `vanewatch run` first."
        )
    if done.dropped:
        say(
            f"Warning: meanwhile the broker dropped {done.dropped:,} messages for a subscriber "
            "that was slow or away. If that is the monitor, it has missed samples: lower "
            "--max-rate, or raise the broker's max_queued_messages."
        )

"""`vanewatch demo`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from monitor.errors import UserError
from monitor.service.settings import parse_listen


def demo(
    exit_when_done: Annotated[
        bool, typer.Option("--exit-when-done", help="Exit when the data ends.")
    ] = False,
    speed: Annotated[
        float,
        typer.Option(min=0, help="Seconds of data a second, after the first weeks. 0 is flat out."),
    ] = 60_000,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Where to serve the fleet page. By default, loopback, on port 9464 or a free one.",
        ),
    ] = None,
) -> None:
    """Watch a real farm's true north and a real fault being found, with no set-up."""
    if find_spec("amqtt") is None:
        raise UserError(
            'the demo needs its broker, from the "demo" extra. Install it with: pip install amqtt'
        )
    if listen is not None:
        try:
            parse_listen(listen)
        except ValueError as error:
            raise UserError(str(error)) from None
    from monitor.demo.show import run_demo

    run_demo(listen, speed, exit_when_done)

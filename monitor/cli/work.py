"""The commands that reach a running monitor through the broker."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.live_options import Broker, Config

if TYPE_CHECKING:
    from monitor.service.control import Action

Site = Annotated[str, typer.Argument(metavar="SITE", help="As `vanewatch status` shows it.")]
Turbine = Annotated[str, typer.Argument(metavar="TURBINE", help="Likewise.")]
TurbineOrAll = Annotated[
    str | None, typer.Argument(metavar="TURBINE", help="Leave it out for the whole site.")
]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Kept in the history, for colleagues.")]
Wait = Annotated[
    float,
    typer.Option(metavar="SECONDS", min=0, max=86_400, help="How long to wait for the reply."),
]
WAIT_S = 20.0


def _for_a_turbine(action: "Action", help_text: str) -> Callable[..., None]:
    def command(
        site: Site,
        turbine: Turbine,
        note: Note = "",
        config: Config = None,
        broker: Broker = None,
        wait: Wait = WAIT_S,
    ) -> None:
        _send(action, site, turbine, config, broker, wait, note)

    command.__name__, command.__doc__ = action, help_text
    return command


def _for_a_turbine_or_site(action: "Action", help_text: str) -> Callable[..., None]:
    def command(
        site: Site,
        turbine: TurbineOrAll = None,
        note: Note = "",
        config: Config = None,
        broker: Broker = None,
        wait: Wait = WAIT_S,
    ) -> None:
        _send(action, site, turbine, config, broker, wait, note)

    command.__name__, command.__doc__ = action, help_text
    return command


def pause(
    site: Site,
    length: Annotated[str, typer.Option("--for", metavar="LENGTH", help="Such as 90m, 12h or 2d.")],
    turbine: TurbineOrAll = None,
    note: Note = "",
    config: Config = None,
    broker: Broker = None,
    wait: Wait = WAIT_S,
) -> None:
    """Announce planned work: nobody is notified, and nothing is learned from it."""
    _send("pause", site, turbine, config, broker, wait, note, length)


COMMANDS = (
    _for_a_turbine_or_site(
        "ack", "Say that someone has the open incidents in hand: no reminders until it gets worse."
    ),
    pause,
    _for_a_turbine_or_site("resume", "End a pause early. What is still wrong is then told."),
    _for_a_turbine(
        "replaced", "Say that a turbine has a new sensor: close its faults, and check the new one."
    ),
    _for_a_turbine(
        "accept", "Take a turbine's present offset as its new normal, and close that incident."
    ),
    _for_a_turbine(
        "retire", "Forget a turbine that is gone. Its incidents close, and stay in the history."
    ),
)


def _send(
    action: "Action",
    site: str,
    turbine: str | None,
    config: Path | None,
    url: str | None,
    wait_s: float,
    note: str,
    length: str = "",
) -> None:
    from monitor.config import load_settings
    from monitor.service.control import new_command, send

    command = new_command(action, note, length)
    settings = load_settings(config, {"broker": {"url": url}})
    print(send(settings.broker, action, site, turbine, command, wait_s))

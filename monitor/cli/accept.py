"""`vanewatch accept` and `vanewatch retire`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.live_options import Broker, Config

if TYPE_CHECKING:
    from monitor.service.control import Action

Site = Annotated[str, typer.Argument(metavar="SITE", help="As `vanewatch status` shows it.")]
Turbine = Annotated[str, typer.Argument(metavar="TURBINE", help="Likewise.")]
Wait = Annotated[
    float,
    typer.Option(metavar="SECONDS", min=0, max=86_400, help="How long to wait for the reply."),
]
WAIT_S = 20.0


def accept(
    site: Site, turbine: Turbine, config: Config = None, broker: Broker = None, wait: Wait = WAIT_S
) -> None:
    """Take a turbine's present offset as its new normal, and close that incident."""
    _send("accept", site, turbine, config, broker, wait)


def retire(
    site: Site, turbine: Turbine, config: Config = None, broker: Broker = None, wait: Wait = WAIT_S
) -> None:
    """Forget a turbine that is gone, with its incidents and all that was learned of it."""
    _send("retire", site, turbine, config, broker, wait)


def _send(
    action: "Action", site: str, turbine: str, config: Path | None, url: str | None, wait_s: float
) -> None:
    from monitor.config import load_settings
    from monitor.service.control import send

    settings = load_settings(config, {"broker": {"url": url}})
    print(send(settings.broker, action, site, turbine, wait_s))

"""Options that `run`, `status`, `accept` and `retire` share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="A TOML file of settings.")
]
Broker = Annotated[
    str | None,
    typer.Option(
        "--broker",
        metavar="URL",
        help="mqtt://HOST:PORT, or mqtts:// for TLS.",
        show_default="mqtt://127.0.0.1:1883",
    ),
]
State = Annotated[
    str | None,
    typer.Option(
        "--state",
        metavar="DIR",
        help="The folder that holds what the monitor has learned.",
        show_default="~/.local/state/vanewatch/default",
    ),
]
LayoutFile = Annotated[
    str | None,
    typer.Option(
        "--layout", metavar="FILE", help="Where the turbines stand, from which true north is found."
    ),
]
Instance = Annotated[
    str | None,
    typer.Option(
        "--instance", metavar="NAME", help="This monitor's name, where several share a broker."
    ),
]

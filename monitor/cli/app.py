"""The `vanewatch` command."""

import gc
import io
import logging
import sys
from typing import Annotated

import typer

from monitor.cli import work
from monitor.cli.demo import demo
from monitor.cli.incidents import incidents
from monitor.cli.inspect import inspect
from monitor.cli.notify import send_test
from monitor.cli.outliers import outliers
from monitor.cli.publish import publish
from monitor.cli.replay import replay
from monitor.cli.run import run
from monitor.cli.status import status
from monitor.errors import UserError
from monitor.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(run)
app.command()(inspect)
app.command()(replay)
app.command()(publish)
app.command()(outliers)
app.command()(status)
app.command()(incidents)
for command in work.COMMANDS:
    app.command()(command)
app.command("test-notify")(send_test)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"vanewatch {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Watch a wind farm's wind signals, and name the part that is at fault."""


def main() -> None:
    # Loading the engine makes many objects that last, and Python would keep looking among them.
    gc.set_threshold(20_000)
    # As on stderr: a character that the locale lacks, such as "°", must not end a command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("monitor").setLevel(logging.INFO)
    try:
        app(prog_name="vanewatch")
    except UserError as error:
        print(f"vanewatch: {error}", file=sys.stderr)
        sys.exit(1)

"""`vanewatch status`."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.live_options import Config, Instance, State

if TYPE_CHECKING:
    from monitor.engine.views import TurbineStatus

_HEADINGS = ("Site", "Turbine", "Condition", "Offset", "Samples", "Last sample", "Note")
_NUMBERS = ("Offset", "Samples")


def status(
    config: Config = None,
    state: State = None,
    instance: Instance = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON array.")] = False,
) -> None:
    """List each turbine's condition, worst first, whether or not the monitor is running."""
    import msgspec

    from monitor.config import load_settings
    from monitor.service.status import read_status

    settings = load_settings(config, {"service": {"state": state, "instance": instance}})
    fleet = read_status(settings.service.state_folder)
    if json:
        sys.stdout.buffer.write(msgspec.json.encode(fleet) + b"\n")
    elif fleet:
        print("\n\n".join(filter(None, [_table(fleet), _incidents(fleet), _totals(fleet)])))
    else:
        print("No turbine has sent a usable sample yet.")


def _table(fleet: list["TurbineStatus"]) -> str:
    """Plain columns: a Rich table takes seconds for a large fleet, and cuts names in a pipe."""
    from rich.cells import cell_len

    rows = [_HEADINGS, *map(_row, fleet)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for heading, width, cell in zip(_HEADINGS, widths, row, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if heading in _NUMBERS else cell + padding)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _row(turbine: "TurbineStatus") -> tuple[str, ...]:
    notes = [turbine.note] if turbine.note else []
    if turbine.cannot_judge:
        notes.append(f"cannot judge {', '.join(turbine.cannot_judge)}")
    return (
        turbine.site,
        turbine.turbine,
        turbine.condition.replace("_", " "),
        "" if turbine.offset_deg is None else f"{turbine.offset_deg:+z.1f}°",
        f"{turbine.samples:,}",
        f"{turbine.last_sample[:19]}Z" if turbine.last_sample else "",
        "; ".join(notes),
    )


def _incidents(fleet: list["TurbineStatus"]) -> str:
    alerts = {alert.incident: alert for turbine in fleet for alert in turbine.incidents}
    lines = [f"  {alert.site}, {alert.kind}: {alert.summary}" for alert in alerts.values()]
    return "\n".join(["Open incidents", *lines]) if lines else ""


def _totals(fleet: list["TurbineStatus"]) -> str:
    counts = Counter(turbine.condition.replace("_", " ") for turbine in fleet)
    return "Turbines: " + ", ".join(f"{count} {condition}" for condition, count in counts.items())

"""`vanewatch status`."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.columns import columns, minute
from monitor.cli.live_options import Config, Instance, State
from monitor.cli.pipes import outlasting_readers

if TYPE_CHECKING:
    from monitor.service.status import StatusWithWork

_HEADINGS = ("Site", "Turbine", "Condition", "Offset", "North", "Samples", "Last sample", "Note")
_NUMBERS = ("Offset", "North", "Samples")


@outlasting_readers()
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
        table = columns(_HEADINGS, map(_row, fleet), _NUMBERS)
        print("\n\n".join(filter(None, [table, _incidents(fleet), _north(fleet), _totals(fleet)])))
    else:
        print("No turbine has sent a usable sample yet.")


def _row(turbine: "StatusWithWork") -> tuple[str, ...]:
    notes = [turbine.note] if turbine.note else []
    if turbine.acknowledged:
        notes.append("in hand")
    if turbine.paused_until:
        reason = f" ({turbine.pause_note})" if turbine.pause_note else ""
        notes.append(f"paused until {minute(turbine.paused_until)} UTC{reason}")
    if turbine.cannot_judge:
        notes.append(f"cannot judge {', '.join(turbine.cannot_judge)}")
    return (
        turbine.site,
        turbine.turbine,
        turbine.condition.replace("_", " "),
        "" if turbine.offset_deg is None else f"{turbine.offset_deg:+z.1f}°",
        _north_error(turbine),
        f"{turbine.samples:,}",
        f"{turbine.last_sample[:19]}Z" if turbine.last_sample else "",
        "; ".join(notes),
    )


def _north_error(turbine: "StatusWithWork") -> str:
    if turbine.north_error_deg is None:
        return "unknown"
    return f"{turbine.north_error_deg:+z.0f}° ±{turbine.north_uncertainty_deg:.0f}°"


def _north(fleet: list["StatusWithWork"]) -> str:
    notes = Counter(turbine.north_note for turbine in fleet if turbine.north_note)
    return "\n".join(
        f"True north is unknown for {count:,} of {len(fleet):,} turbines. {note}"
        for note, count in notes.most_common()
    )


def _incidents(fleet: list["StatusWithWork"]) -> str:
    alerts = {alert.incident: alert for turbine in fleet for alert in turbine.incidents}
    acks = {ack.incident: ack for turbine in fleet for ack in turbine.acknowledged}
    lines = []
    for incident, alert in alerts.items():
        lines.append(f"  {alert.site}, {alert.kind}: {alert.summary}")
        if ack := acks.get(incident):
            lines.append(f"    In hand since {minute(ack.time)} UTC. {ack.note}".rstrip())
    return "\n".join(["Open incidents", *lines]) if lines else ""


def _totals(fleet: list["StatusWithWork"]) -> str:
    counts = Counter(turbine.condition.replace("_", " ") for turbine in fleet)
    return "Turbines: " + ", ".join(f"{count} {condition}" for condition, count in counts.items())

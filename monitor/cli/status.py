"""`vanewatch status`."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.columns import columns, minute
from monitor.cli.live_options import Config, Instance, State
from monitor.cli.pipes import outlasting_readers

if TYPE_CHECKING:
    from monitor.engine.records import IncidentRecord, Pause
    from monitor.report.money import EnergySettings
    from monitor.service.status import StatusWithWork

_HEADINGS = (
    "Site",
    "Turbine",
    "Condition",
    "Offset",
    "North",
    "Vane",
    "Samples",
    "Last sample",
    "Note",
)
_NUMBERS = ("Offset", "North", "Vane", "Samples")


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
    from monitor.service.status import read_site_work, read_status

    settings = load_settings(config, {"service": {"state": state, "instance": instance}})
    fleet = read_status(settings.service.state_folder)
    if json:
        sys.stdout.buffer.write(msgspec.json.encode(fleet) + b"\n")
    elif fleet:
        table = columns(_HEADINGS, map(_row, fleet), _NUMBERS)
        of_sites = read_site_work(settings.service.state_folder, {one.site for one in fleet})
        jobs = _worklist(fleet, settings.energy, *of_sites)
        parts = table, jobs, _unknowns(fleet), _totals(fleet)
        print("\n\n".join(filter(None, parts)))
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
        _error(turbine.north_error_deg, turbine.north_uncertainty_deg),
        _error(turbine.vane_error_deg, turbine.vane_uncertainty_deg),
        f"{turbine.samples:,}",
        f"{turbine.last_sample[:19]}Z" if turbine.last_sample else "",
        "; ".join(notes),
    )


def _error(error_deg: float | None, uncertainty_deg: float | None) -> str:
    return "unknown" if error_deg is None else f"{error_deg:+z.0f}° ±{uncertainty_deg:.0f}°"


def _unknowns(fleet: list["StatusWithWork"]) -> str:
    from monitor.report.fleet import Group

    notes = Counter(turbine.north_note for turbine in fleet if turbine.north_note)
    north = [
        f"True north is unknown for {count:,} of {len(fleet):,} turbines. {note}"
        for note, count in notes.most_common()
    ]
    return "\n".join([*north, *Group(fleet).vane_notes])


def _worklist(
    fleet: list["StatusWithWork"],
    energy: "EnergySettings",
    of_sites: Sequence["IncidentRecord"],
    pauses: Sequence["Pause"],
) -> str:
    from msgspec.structs import replace

    from monitor.engine.records import Ack, gather
    from monitor.report import faults, worklist

    acks = {ack.incident: ack for turbine in fleet for ack in turbine.acknowledged}
    records = [
        replace(one, ack=Ack(time=ack.time, note=ack.note, stage=one.stages[-1]))
        if (ack := acks.get(one.incident))
        else one
        for one in gather(alert for turbine in fleet for alert in turbine.incidents)
    ]
    lines = []
    for job in worklist.jobs([*records, *of_sites], worklist.Pauses(pauses), fleet):
        paused = f", paused until {minute(job.pause.until)} UTC" if job.pause else ""
        lines.append(f"  {job.first.site} / {job.first.turbine or 'whole site'}{paused}")
        for incident in job.incidents:
            lines.append(f"    {incident.kind}: {faults.finding(incident)}")
            if told := incident.ack:
                lines.append(f"      In hand since {minute(told.time)} UTC. {told.note}".rstrip())
        lines += [f"    {line}" for line in job.lines(energy)]
    return "\n".join([f"Open incidents. {worklist.ORDER}", *lines]) if lines else ""


def _totals(fleet: list["StatusWithWork"]) -> str:
    counts = Counter(turbine.condition.replace("_", " ") for turbine in fleet)
    return "Turbines: " + ", ".join(f"{count} {condition}" for condition, count in counts.items())

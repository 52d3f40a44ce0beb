"""Count what veer fires on NREL's M5 tower: `python -m benchmarks.detection.mast FILE`.

The file holds the tower's ten-minute record of 2012-2017, with each sensor named by its kind and
height, as in `vane087`. Its real faults are model-labelled, by comparing the sensors. Exits 1 if a
target is missed.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.detection import records, vanewatch
from benchmarks.detection.records import at
from benchmarks.detection.table import Table
from monitor.engine.times import DAY_US, HOUR_US, rfc3339

# Each sensor, and a time by which its fault was plain.
REAL_FAULTS = (
    ("vane087", "2015-07-15T00:00"),
    ("sonic074", "2016-05-01T15:00"),
    ("vane003", "2016-05-11T00:00"),
    ("vane087", "2016-05-19T04:00"),
)
# Veer shows up to this height, between these hours of local time, which is UTC-7.
_VEERING_M, _EVENING_H, _MORNING_H, _ZONE_H = 38, 16, 3, -7


def _may_be_veer(incident: vanewatch.Incident) -> bool:
    hour = (incident.started_us + _ZONE_H * HOUR_US) % DAY_US / HOUR_US
    return int(incident.turbine[-3:]) <= _VEERING_M and not _MORNING_H < hour < _EVENING_H


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    incidents = vanewatch.alignment_incidents(records.read_history(parser.parse_args().file))
    table, real = Table(), []
    table.head("On a mast", ["vanewatch"])
    for sensor, time in REAL_FAULTS:
        own = [one for one in incidents if one.turbine == sensor]
        found = [one for one in own if one.fired_us <= at(time) <= one.resolved_us]
        cell = f"fired {rfc3339(found[0].fired_us)[:10]}" if found else "not open"
        table.row(f"Real fault of {sensor}, {time[:10]}", "open", [cell], bool(found))
        real += found
    others = [one for one in incidents if one not in real]
    veer = sum(map(_may_be_veer, others))
    table.row("Other incidents", "", [str(len(others))])
    table.row("Those that began low down, at night", "5 at most", [str(veer)], veer <= 5)
    if table.missed:
        sys.exit(f"\nMissed: {'; '.join(table.missed)}")


if __name__ == "__main__":
    main()

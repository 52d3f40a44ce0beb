"""Measure each row of the speed table, and exit with 1 if one misses its target."""

import argparse
import importlib
import os
import platform
import sys
from pathlib import Path

# Each part, and the options that it is given beside --quick.
PARTS = {
    "circular": (),
    "engine": (),
    "replay": ("large_farm",),
    "north": ("wind_up",),
    "start": ("released",),
    "live": ("released",),
    "fleet": ("released",),
    "large": (),
    "late": (),
}


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    # Not resolved, since a virtual environment's Python is a link.
    return Path(text).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true", help="smaller loads, rougher figures")
    for flag, metavar, words in (
        ("--released", "FOLDER", "a checkout of commit cba3d42, to compare with"),
        ("--large-farm", "FILE", "a year of some dozens of turbines, such as SDWPF"),
        ("--wind-up", "PYTHON", "one with res-wind-up"),
    ):
        parser.add_argument(flag, type=_existing, metavar=metavar, help=words)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Measured | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    missed = []
    for part in arguments.parts or PARTS:
        measure = importlib.import_module(f"benchmarks.speed.{part}").measure
        for row in measure(arguments.quick, *(getattr(arguments, one) for one in PARTS[part])):
            met = {True: "yes", False: "NO", None: ""}[row.met]
            cells = (row.work, row.measured, row.baseline, row.ratio, row.target, met)
            print(f"| {' | '.join(cells)} |", flush=True)
            if met == "NO":
                missed.append(row.work)
    if missed:
        sys.exit(f"\nMissed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()

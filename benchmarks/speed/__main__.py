"""Measure each row of the speed table: `python -m benchmarks.speed [PART...] [--quick]`."""

import argparse
import importlib
import os
import platform

PARTS = ("circular", "engine", "replay", "live", "fleet", "late")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true", help="smaller loads, rougher figures")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Measured | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    for part in arguments.parts or PARTS:
        for row in importlib.import_module(f"benchmarks.speed.{part}").measure(arguments.quick):
            met = {True: "yes", False: "NO", None: ""}[row.met]
            cells = (row.work, row.measured, row.baseline, row.ratio, row.target, met)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

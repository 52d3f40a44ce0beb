"""Markdown tables that remember which targets were missed."""

import math


class Table:
    """Prints a row at a time. vanewatch has the first column, and only it must meet the targets."""

    def __init__(self) -> None:
        self.missed: list[str] = []

    def head(self, title: str, columns: list[str]) -> None:
        print(f"\n| {title} | Target | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 2)}")

    def row(self, name: str, target: str, cells: list[str], met: bool | None = None) -> None:
        if met is not None and not met:
            self.missed.append(name)
            cells = [f"**{cells[0]}, missed**", *cells[1:]]
        print(f"| {name} | {target} | {' | '.join(cells)} |", flush=True)


def percent(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.0%}"

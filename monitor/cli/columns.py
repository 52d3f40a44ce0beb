"""Plain columns: a Rich table takes seconds for a large fleet, and cuts names in a pipe."""

from collections.abc import Collection, Iterable, Sequence


def columns(
    headings: Sequence[str], rows: Iterable[Sequence[str]], numbers: Collection[str] = ()
) -> str:
    """`numbers` are the headings of the columns to align on the right."""
    from rich.cells import cell_len

    table = [headings, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        cells = []
        for heading, width, cell in zip(headings, widths, row, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if heading in numbers else cell + padding)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def minute(time: str) -> str:
    """
    >>> minute("2015-06-09T06:50:00Z")
    '2015-06-09 06:50'
    """
    return f"{time[:10]} {time[11:16]}"

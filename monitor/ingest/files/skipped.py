"""Rows that were not used, counted by reason, with where to find the first of them."""

from dataclasses import dataclass
from pathlib import Path

from monitor.ingest.files.database import Database

PLACES_KEPT = 5


@dataclass(frozen=True)
class Skipped:
    reason: str
    count: int
    # The first files and line numbers.
    places: list[tuple[Path, int]]
    example: str = ""

    def sentence(self, with_files: bool = False) -> str:
        """For a person.

        >>> Skipped("bad quality", 7, [(Path("a"), 4), (Path("a"), 9)], "Bad").sentence()
        "7 rows: bad quality, such as 'Bad' (lines 4, 9, ...)"
        """
        lines: dict[Path, list[str]] = {}
        for path, line in self.places:
            lines.setdefault(path, []).append(str(line))
        where = "; ".join(
            f"{f'{path} ' if with_files else ''}line{'s' * (len(each) > 1)} {', '.join(each)}"
            for path, each in lines.items()
        )
        more = ", ..." if self.count > len(self.places) else ""
        example = f", such as {self.example[:40]!r}" if self.example else ""
        rows = f"{self.count:,} row{'s' * (self.count != 1)}"
        return f"{rows}: {self.reason}{example}" + (f" ({where}{more})" if where else "")


def count_skipped(database: Database, rows: str, paths: list[Path]) -> list[Skipped]:
    """`rows` is SQL with `file`, `line` and `problem`, which is NULL or "reason[: example]"."""
    found = database.sql(f"""
        SELECT split_part(problem, ': ', 1) AS reason, count(*),
            min([file, line], {PLACES_KEPT}) AS places, arg_min(problem, [file, line])
        FROM (SELECT file, line, min(problem) AS problem FROM ({rows}) WHERE problem IS NOT NULL
            GROUP BY file, line, split_part(problem, ': ', 1))
        GROUP BY reason ORDER BY places[1], reason""").fetchall()
    return [
        Skipped(
            reason, count, [(paths[file], line) for file, line in places], first[len(reason) + 2 :]
        )
        for reason, count, places, first in found
    ]

"""All files' rows in the table `samples`. Some files can be read only once the others are known."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from monitor.engine.inputs import INPUTS
from monitor.errors import UserError
from monitor.ingest.files import stacking
from monitor.ingest.files.advice import with_tried_advice
from monitor.ingest.files.columns import NoDataError
from monitor.ingest.files.dates import AmbiguousDatesError
from monitor.ingest.files.parsing import ParsedFile, parse_file
from monitor.ingest.files.settings import VALUE_ROLES, FileSettings
from monitor.ingest.files.sources import Data, Source, blaming
from monitor.ingest.files.tables import Reader, Table, first_clause
from monitor.ingest.vocabulary.angles import ANGLES

# Columns that only a replay's own outputs have. In a folder, those are no history.
_OUTPUT_COLUMNS = {"correction_deg", "von_mises_flag"}


def parse_all(
    reader: Reader, data: list[Data], settings: FileSettings
) -> tuple[list[ParsedFile], list[str]]:
    """Returns the files by their `file` numbers, and which were left out."""
    database = reader.database
    files: dict[int, ParsedFile] = {}
    undecided: dict[int, tuple[Source, AmbiguousDatesError]] = {}
    # Files that hold only some of the signals, and all the signals that they hold.
    partial_files: list[tuple[Source, NoDataError]] = []
    signals: set[str] = set()
    workbooks: dict[int, Path | None] = {}

    def parse(index: int, table: Table, settings: FileSettings) -> None:
        table = table if table.keys else stacking.with_own_times(database, table, settings)
        parsed = with_tried_advice(database, partial(parse_file, database), table, settings)
        if files:
            for one in INPUTS:
                if one.key in parsed.choice.roles:
                    database.execute(f"ALTER TABLE samples ADD IF NOT EXISTS {one.field} DOUBLE")
            database.execute(f"INSERT INTO samples BY NAME SELECT *, {index} AS file FROM parsed")
        else:
            database.execute(f"""ALTER TABLE parsed ADD COLUMN file INTEGER DEFAULT {index};
                ALTER TABLE parsed RENAME TO samples""")
        files[index] = parsed

    def kept(source: Source) -> Source:
        if not source.file.is_relative_to(reader.folder):
            return source
        name = f"kept{len(undecided) + len(partial_files)}"
        return replace(source, file=source.file.rename(reader.folder / name))

    def parse_or_keep(table: Table) -> None:
        source, index = table.source, len(files) + len(undecided)
        if source.is_member and _OUTPUT_COLUMNS.intersection(c.name for c in table.columns):
            raise NoDataError("it is the output of a replay")
        try:
            parse(index, table, settings)
        except AmbiguousDatesError as error:
            undecided[index] = kept(source), error
        except NoDataError as error:
            own: set[str] = set()
            with suppress(UserError):
                keys, columns = stacking.signals_in(table, settings)
                names = keys["tag"].examples if "tag" in keys else [c.name for c in columns]
                own = reader.roles_of(list(names)).intersection(VALUE_ROLES)
            if not own or _is_enough(own):
                raise
            partial_files.append((kept(source), error))
            signals.update(own)
            return
        workbooks[index] = source.workbook

    left_out = [text for each in data for text in reader.each(each, parse_or_keep)[1]]
    if _is_enough(signals):
        tables = [reader.open(source) for source, _ in partial_files]
        with blaming(f"{tables[0].source.path} and {len(tables) - 1} more"):
            table = stacking.joined(database, tables, settings)
            parse(len(files) + len(undecided), table, settings)
    else:
        for source, refusal in partial_files:
            if not (source.is_member and (files or undecided)):
                raise NoDataError(f"{source.path}: {refusal}")
            left_out.append(f"{source.path}: {first_clause(str(refusal))}")
    # A file of the first twelve days of a month follows the files that show their order.
    orders = {file.date_order for file in files.values() if file.date_order}
    for index, (source, ambiguity) in undecided.items():
        with blaming(source.path):
            if len(orders) != 1 or not orders.issubset(ambiguity.orders):
                raise ambiguity
            ordered = structs.replace(settings, date_order=next(iter(orders)))
            parse(index, reader.open(source), ordered)
    # A workbook's only sheet of data goes by the workbook's name.
    sheets = Counter(workbooks.values())
    for index, workbook in workbooks.items():
        if workbook and sheets[workbook] == 1:
            files[index] = replace(files[index], path=workbook)
    return [files[index] for index in sorted(files)], left_out


def _is_enough(signals: set[str]) -> bool:
    return "speed" in signals and not signals.isdisjoint(ANGLES)

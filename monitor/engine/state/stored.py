"""A site's state as it is saved: plain tables and notes, each under the name of its type."""

from msgspec import Struct

from monitor.engine.archive import Packed, StoredTable
from monitor.engine.checkpoints import Checkpoint, StoredJudge
from monitor.engine.incidents.ledger import Told
from monitor.engine.judge import Command
from monitor.engine.slots.parking import Parked


class StoredSite(Struct):
    site: str
    turbines: list[str]
    # The settings that the detectors' windows depend on.
    detectors: dict[str, str | float]
    # Those of admission and scoring. `Means` has a field for each input that the site has sent.
    tables: dict[str, StoredTable]
    judge: StoredJudge
    # A judge that is on its way to the present, and its next slot.
    walk: tuple[StoredJudge, int] | None = None
    told: list[Told] = []
    commands: list[Command] = []
    parked: dict[str, list[Parked]] = {}
    labels: dict[str, dict[str, str]] = {}
    silences: int = 0
    is_quiet: bool = False
    past: "StoredSite | None" = None
    # What it has in its archive, and the pages themselves unless they stay there.
    checkpoints: list[Checkpoint] = []
    days: dict[int, tuple[int, int]] = {}
    pages: list[Packed] = []

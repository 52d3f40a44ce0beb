"""Damaged files get a result or a message, and never a traceback."""

import random
from contextlib import suppress

import pytest

from monitor.errors import UserError
from monitor.ingest.files.candidates import roles_in_history
from monitor.ingest.files.parsing import choose_columns, find_measures
from monitor.ingest.files.settings import FileSettings
from monitor.ingest.files.tables import scratch_reader
from tests.files.test_vendors import SHAPES

SEEDS = [text for text in SHAPES.values() if len(text) < 900]
JUNK = [*"\"',;\t \n\r\0()[]#=:-.m°²٣ßİ\\%\ufeff", "9" * 30, "80m", "Std", "{turbine}", "a=b"]


def damaged(rng):
    text = rng.choice(SEEDS)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        inserted = rng.choice(["", rng.choice(JUNK), rng.choice(SEEDS)[rng.randrange(40) :][:40]])
        text = text[:at] + inserted + text[at + rng.choice([0, 0, 5]) :]
    return text


@pytest.mark.slow
def test_damaged_headers(tmp_path):
    rng, settings, understood = random.Random(1), FileSettings(), []

    def choose(table):
        choice, _ = choose_columns(reader.database, table, settings)
        understood.append(find_measures(choice, table, settings))

    with scratch_reader(roles_in_history(settings), None) as reader:
        for _ in range(400):
            (tmp_path / "file").write_bytes(damaged(rng).encode())
            with suppress(UserError):
                reader.one(tmp_path / "file", choose)
    assert 50 < len(understood) < 400

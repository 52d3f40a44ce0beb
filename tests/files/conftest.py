from dataclasses import dataclass

import numpy as np
import pytest

from monitor.engine.times import rfc3339
from monitor.ingest.files.history import read_history
from monitor.ingest.files.settings import FileSettings


@dataclass
class Read:
    samples: list
    skipped: dict
    reading: str
    unusable: dict
    unused: list
    # Of the first site.
    rows: np.ndarray
    labels: dict

    def column(self, name):
        return [getattr(sample, name) for sample in self.samples]

    @property
    def times(self):
        return [rfc3339(sample.time_us) for sample in self.samples]


@pytest.fixture
def read(tmp_path):
    """Read one file's text or bytes, or a dict of names to them. `skipped` gives first lines."""

    def read(content, **settings):
        files = content if isinstance(content, dict) else {"T1.csv": content}
        for name, each in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(each.encode() if isinstance(each, str) else each)
        with read_history([tmp_path / name for name in files], FileSettings(**settings)) as history:
            skipped = {each.reason: [line for _, line in each.places] for each in history.skipped}
            [(block, _)] = history.blocks(history.sites[0], history.row_count)
            told = "\n".join(history.reading()), history.unusable, history.unused()
            return Read(list(history.samples()), skipped, *told, block.rows, block.labels)

    return read

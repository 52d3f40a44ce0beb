import numpy as np
import pytest

from monitor.engine.times import to_us
from monitor.ingest.files.history import read_history
from monitor.ingest.files.settings import FileSettings
from tests.files.forms import FORMS, rows


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.slow
def test_every_form_gives_the_same_samples_in_the_same_order(name, tmp_path):
    files, settings = FORMS[name](tmp_path)
    with read_history(files, FileSettings(**settings)) as history:
        samples = list(history.samples())
        assert {each.reason for each in history.skipped} <= {"no values for a turbine"}
    assert [(s.time_us, s.turbine) for s in samples] == [(to_us(r.time), r.turbine) for r in rows()]
    values = np.array([(s.speed_mps, s.direction_deg, s.power_kw) for s in samples])
    error = values - np.array([row[2:] for row in rows()])
    error[:, 1] = (error[:, 1] + 180) % 360 - 180
    assert np.abs(error).max() < 1e-9

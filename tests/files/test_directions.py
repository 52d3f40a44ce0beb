import math

import pytest

from monitor.errors import UserError
from monitor.ingest.files.directions import read_directions
from monitor.ingest.files.settings import FileSettings


@pytest.fixture
def directions(tmp_path):
    def read(text, with_speed=False, **settings):
        (tmp_path / "sample.csv").write_text(text, encoding="utf-8")
        return read_directions(tmp_path / "sample.csv", FileSettings(**settings), with_speed)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "4\n5.5\n351\n",
        "angle\n4\n5,5\n351\n",
        "4\n5,5\n351\n",
        ",θ\n1,4\n2,5.5\n3,351\n",
        "Survey\n\nsite;Wind direction (°)\na;4\n\nb;5,5\nc;351\n",
    ],
)
def test_a_direction_is_all_that_is_needed(directions, text):
    found = directions(text)
    assert found.direction_deg.tolist() == [4, 5.5, 351]
    assert (found.row_numbers.tolist(), found.skipped) == ([1, 2, 3], [])


def test_skipped_rows_keep_their_numbers(directions):
    found = directions("id,speed,dir\na,1,10\nb,2,\nc,3,415.2\nd,,30\ne,5,-9999\nf,6,60\n", True)
    assert (found.row_numbers.tolist(), found.speed_mps.tolist()) == ([1, 6], [1, 6])
    assert found.skipped[0] == "2 rows: a value is missing (lines 3, 5)"
    assert len(found.skipped) == 3


def test_radians_are_not_taken_for_degrees(directions):
    text = "x\n" + "".join(f"{n / 5 + 0.01}\n" for n in range(30))
    with pytest.raises(UserError, match="--direction-unit radians"):
        directions(text)
    assert directions(text, direction_unit="radians").direction_deg[5] == math.degrees(1.01)


def test_a_missing_speed_names_the_flag(directions):
    with pytest.raises(UserError, match="--speed-column"):
        directions("direction\n4\n", with_speed=True)

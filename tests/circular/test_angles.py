import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.circular.core import angles
from tests.circular import oracles

degrees = st.floats(-2000, 2000)


@given(degrees, degrees)
def test_a_difference_is_the_shortest_turn(a, b):
    turn = angles.difference(a, b)
    assert -180 <= turn < 180
    assert oracles.arc(b + turn, a) < 1e-9
    assert angles.distance(a, b) == pytest.approx(oracles.arc(a, b), abs=1e-9)


@pytest.mark.parametrize(("angle", "wrapped"), [(-1e-15, 0), (360.0, 0), (-90.0, 270), (725.0, 5)])
def test_wrap(angle, wrapped):
    assert angles.wrap(angle) == wrapped


@pytest.mark.parametrize("missing", [math.nan, math.inf])
def test_a_missing_angle_stays_missing(missing):
    assert math.isnan(angles.wrap(missing))
    assert math.isnan(angles.distance(missing, 1.0))

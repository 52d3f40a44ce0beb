"""State is restored by name."""

import msgspec
import numpy as np
import pytest

from monitor.engine.state.fields import Field, Schema, Stored


def test_fields_can_be_added_dropped_moved_and_widened():
    before = Schema([Field("gone", "?"), Field("count", "i2"), Field("sums", "f4", shape=2)]).blank(
        3
    )
    before["count"], before["sums"] = [1, 2, 3], 0.5
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(Stored.of(before)), type=Stored)
    today = Schema([Field("sums", "f8", shape=2), Field("new", "f8", 7.5), Field("count", "i8")])
    after = today.restore(stored.table())
    assert after["count"].tolist() == [1, 2, 3]
    assert after["new"].tolist() == [7.5] * 3
    assert (after["sums"] == 0.5).all()


def test_an_array_of_another_length_starts_from_its_default():
    before = Schema([Field("sums", "f4", 1, shape=2)]).blank()
    assert np.isnan(Schema([Field("sums", "f4", np.nan, shape=3)]).restore(before)["sums"]).all()


def test_two_checks_cannot_take_one_name():
    with pytest.raises(ValueError, match="count"):
        Schema([Field("count", "i8"), Field("count", "f8")])

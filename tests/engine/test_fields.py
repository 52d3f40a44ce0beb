"""State is restored by name."""

from collections import Counter

import msgspec
import numpy as np

from monitor.engine.archive import StoredTable
from monitor.engine.checkpoints import kinds_of
from monitor.engine.memory import Notes
from monitor.engine.samples import SAMPLE
from monitor.engine.slots.block import Slot
from monitor.engine.slots.validity import Row
from monitor.engine.tables import Array, Record, array


class Before(Record):
    gone: bool
    count: int = array((), "i2")
    sums: Array = array(2, "f4", 0.5)
    marks: Array = array(2, "f4", 1)


class Today(Record):
    sums: Array = array(2)
    new: float = 7.5
    count: int
    marks: Array = array(3, "f4", np.nan)


def test_fields_can_be_added_dropped_moved_and_widened():
    before = Before.table(3)
    before["count"] = [1, 2, 3]
    blob = msgspec.msgpack.encode(StoredTable.of(before))
    after = Today.restore(msgspec.msgpack.decode(blob, type=StoredTable).table())
    assert after["count"].tolist() == [1, 2, 3]
    assert after["new"].tolist() == [7.5] * 3
    assert (after["sums"] == 0.5).all()


def test_an_array_of_another_length_starts_from_its_default():
    assert np.isnan(Today.restore(Before.table(1))["marks"]).all()


def test_no_two_kinds_of_state_have_one_name():
    names = Counter(kind.__name__ for base in (Record, Notes) for kind in kinds_of(base))
    assert {"Progress", "DirectionTrack", "DirectionHistory"} <= names.keys()
    assert [name for name, count in names.items() if count > 1] == []


def test_kernels_find_the_inputs_where_the_table_of_inputs_puts_them():
    first = Row.dtype.fields["values"][1]
    assert Row.dtype.itemsize == SAMPLE.itemsize
    for name in SAMPLE.names[4:]:
        assert SAMPLE.fields[name][1] == first + Slot.dtype.fields[name][1]

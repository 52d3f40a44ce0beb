"""Long arrays, a turbine at a time, are judged as if their samples had come one by one."""

import json
from datetime import datetime

import pytest

from monitor.engine.samples import Sample
from monitor.engine.times import to_us
from monitor.service import interleaving
from monitor.service.interleaving import Interleaver
from monitor.service.status import read_status
from monitor.service.storage.store import writing
from tests.broker import wait_until
from tests.service.excerpt import excerpt_messages
from tests.service.plant import distinct_alerts, expected_alerts
from tests.service.running import Running


def array(turbine, first, count=200):
    return [Sample("hill", turbine, time, 8.0, 90.0) for time in range(first, first + count)]


def span(samples):
    assert samples == sorted(samples, key=lambda sample: sample.time_us)
    return sorted({one.turbine for one in samples}), samples[0].time_us, samples[-1].time_us


@pytest.fixture
def store(tmp_path):
    with writing(tmp_path) as opened:
        yield opened


def test_a_round_goes_on_as_far_as_all_its_turbines_have_reported(store):
    held = Interleaver(store)
    assert held.pass_on(array("a", 0)) == held.pass_on(array("b", 0, 150)) == []
    assert span(held.pass_on(array("a", 200))) == (["a", "b"], 0, 149)
    # b misses one round and is waited for, but not a second.
    assert held.pass_on(array("a", 400)) == []
    assert span(held.pass_on(array("a", 600))) == (["a"], 150, 599)


def test_a_clock_that_is_far_behind_holds_the_others_up_for_two_rounds_only(store):
    held, passed = Interleaver(store), []
    for first in range(0, 1000, 200):
        passed += held.pass_on(array("a", 10**9 + first)) + held.pass_on(array("slow", first))
    assert [one for one in passed if one.turbine == "a"] == array("a", 10**9, 400)


def test_a_time_in_the_future_does_not_keep_the_round_open(store):
    held, wrong = Interleaver(store), array("a", 2**57, 1)
    assert held.pass_on(array("a", 0) + wrong) == wrong
    assert held.pass_on(array("a", 200, 1)) == array("a", 0)
    assert held.pass_on(array("a", 201, 1) + wrong) == wrong + array("a", 200, 2)


def test_a_restart_and_a_repeated_message_do_not_end_the_round(store):
    Interleaver(store).pass_on(array("a", 0))
    store.commit()
    held = Interleaver(store)
    assert held.pass_on(array("a", 0)) == held.pass_on(array("b", 0)) == []
    assert span(held.release_all()) == (["a", "b"], 0, 199)
    store.commit()
    assert Interleaver(store).release_all() == []


def test_short_messages_wait_only_behind_their_own_sites_long_ones(store):
    held, elsewhere = Interleaver(store), [Sample("dale", "a", 0, 8.0, 90.0)]
    held.pass_on(array("a", 0))
    assert held.pass_on(elsewhere) == elsewhere
    assert len(held.pass_on(array("a", 200, 1))) == 200
    assert span(held.pass_on(array("a", 201, 1))) == (["a"], 200, 201)


def test_what_is_held_is_bounded(store, monkeypatch):
    monkeypatch.setattr(interleaving, "MAX_HELD_SAMPLES", 500)
    held = Interleaver(store)
    assert [len(held.pass_on(array(turbine, 0))) for turbine in "abcd"] == [0, 0, 600, 0]


@pytest.mark.parametrize("per_message", [300, 1000, 6000])
def test_the_real_fault_is_found_in_long_arrays_across_a_crash(tmp_path, broker, per_message):
    singles = [(topic, json.loads(payload)) for topic, payload in excerpt_messages()]
    expected = expected_alerts([as_sample(topic, one) for topic, one in singles])
    arrays, heard = excerpt_messages(per_message=per_message), broker.listen("vanewatch/alerts/#")
    with Running(tmp_path, broker) as monitor:
        middle = len(arrays) // 2 + 1
        broker.publish(arrays[:middle])
        wait_until(lambda: monitor.metric("vanewatch_messages_total") == middle, "the first half")
        monitor.kill()
        broker.publish(arrays[middle:])
        monitor.start()
        wait_until(lambda: len(distinct_alerts(heard)) >= len(expected), "the alerts")
        assert monitor.stop() == 0
    assert expected
    assert distinct_alerts(heard) == expected
    assert sum(status.samples for status in read_status(monitor.state)) == len(singles)


def as_sample(topic, fields):
    _, site, turbine = topic.split("/")
    time_us = to_us(datetime.fromisoformat(fields["time"]))
    values = [fields[name] for name in ("wind_speed", "wind_direction", "power")]
    return Sample(site, turbine, time_us, *values)

import gzip
import json
import zlib
from itertools import permutations
from pathlib import Path

import pytest

from monitor.engine.samples import Signal
from monitor.engine.times import DAY_US
from monitor.ingest.payloads.decoded import MAX_PAYLOAD_BYTES
from monitor.ingest.payloads.sparkplug.wire import Payload
from tests.payloads.support import START_S, EdgeNode, Listener, example

ENCODERS = ["pysparkplug", "tahu"]


def recorded(encoder):
    """The messages of sparkplug_fixtures/story.json, as another implementation encodes them."""
    path = Path(__file__).parent / "sparkplug_fixtures" / f"{encoder}.json"
    return [(topic, bytes.fromhex(text)) for topic, text in json.loads(path.read_text())]


def hear(messages, **changes):
    listener = Listener(example("sparkplug", **changes))
    for message in messages:
        listener.send(*message)
    return listener


def born(**changes):
    node = EdgeNode()
    births = [
        node.birth(bd_seq=5),
        node.device_birth("T01", START_S, WindSpeed=7.0, WindDir=200.0, Power=500),
    ]
    return hear(births, **changes), node


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_story_from_an_independent_encoder(encoder):
    listener = hear(recorded(encoder)[:7])
    assert sorted(zip(listener.seconds, listener.values, strict=True)) == [
        (-60, (3.9, 90, 40)),  # historical
        (0, (7.1, 206.25, -12)),
        (1, (7.4, 206.25, -15)),
        (2, (7.4, None, -15)),  # null
        (4, (7.4, 207.5, -15)),  # the history has not replaced what was held
    ]
    assert {(sample.site, sample.turbine) for sample in listener.samples} == {("hill", "T01")}
    assert (listener.rejected, listener.published) == ([], [])


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(("tag", "first"), [("Vane8", -1), ("Vane16", -2), ("Vane64", -3)])
def test_signed_integers_of_every_width(encoder, tag, first):
    listener = hear(recorded(encoder)[:3], tags={"speed": "WindSpeed", "vane": tag})
    assert [(s.direction_deg, s.signal) for s in listener.samples] == [
        *((first, Signal.VANE), (-12, Signal.VANE))
    ]


def test_templates_and_quality():
    listener = hear(recorded("tahu")[7:], tags={"speed": "Met/Speed", "direction": "Met/Dir"})
    listener.wait(3)
    assert (listener.values, listener.reasons) == ([(6.5, 210, None)], ["bad_quality"])


def test_an_unchanged_vane_keeps_appearing_while_the_wind_moves():
    listener, node = born()
    for hour in (1, 2, 3):
        listener.send(*node.data("T01", START_S + 3600 * hour, WindSpeed=7.0 + hour))
    listener.wait(3)
    assert listener.values == [(speed, 200, 500) for speed in (7, 8, 9, 10)]


@pytest.mark.parametrize("order", list(permutations(["WindSpeed", "WindDir", "Power"])))
def test_changes_of_one_scan_in_separate_messages(order):
    listener, node = born()
    for name in order:
        listener.send(*node.data("T01", START_S + 1, **{name: 9.0}))
    assert listener.values[1:] == [(9, 9, 9)]


@pytest.mark.parametrize("death", [lambda n: n.death(bd_seq=5), lambda n: n.device_death("T01")])
def test_no_message_means_unchanged_until_a_death(death):
    listener, node = born()
    listener.wait(700)
    assert listener.values == [(7, 200, 500)] * 3
    assert listener.seconds == pytest.approx([0, 300, 600], abs=1)
    listener.send(*death(node))
    listener.wait(700)
    assert len(listener.samples) == 3


def test_slow_data_is_not_padded_with_repeats():
    listener, node = born()
    for number in range(1, 4):
        listener.send(*node.data("T01", START_S + 600 * number, WindSpeed=8.0))
        listener.wait(600)
    assert listener.seconds == [0, 600, 1200, 1800]


def test_the_late_death_of_an_earlier_connection_is_passed_over():
    listener, node = born()
    assert listener.send(*node.death(bd_seq=4)).ignored
    listener.send(*node.data("T01", START_S + 1, WindSpeed=8.0, WindDir=201.0, Power=-12))
    assert listener.values[-1] == (8, 201, -12)


def test_old_aliases_are_not_trusted_after_a_death():
    listener, node = born()
    listener.send(*node.death(bd_seq=5))
    listener.send(*node.data("T01", START_S + 1, WindSpeed=8.0, WindDir=201.0, Power=1))
    assert (len(listener.samples), listener.reasons) == (1, ["no_birth"])


def test_a_new_birth_replaces_aliases_and_values():
    listener, node = born()
    listener.send(*node.birth(bd_seq=6))
    listener.send(*node.device_birth("T01", START_S + 1, WindDir=10.0, WindSpeed=5.0))
    listener.send(*node.data("T01", START_S + 2, WindDir=11.0))
    listener.wait(3)
    assert (listener.values[1:], listener.rejected) == ([(5, 10, None), (5, 11, None)], [])


def test_a_birth_is_one_sample_though_its_metrics_differ_in_age():
    birth = Payload(seq=0)
    birth.metrics.add(name=b"WindDir", timestamp=(START_S - 900) * 1000, double_value=200)
    birth.metrics.add(name=b"WindSpeed", timestamp=START_S * 1000, double_value=7)
    listener = hear([("spBv1.0/hill/DBIRTH/edge/T01", birth.SerializeToString())])
    listener.wait(3)
    assert (listener.values, listener.seconds, listener.rejected) == ([(7, 200, None)], [0], [])


def test_aliases_types_and_held_values_survive_a_restart():
    listener, node = born()
    listener.restart()
    listener.send(*node.data("T01", START_S + 1, Power=-12))
    listener.wait(3)
    assert (listener.values[-1], listener.rejected) == ((7, 200, -12), [])


def test_aliases_survive_a_correction_of_the_mapping():
    listener, node = born(tags={"speed": "ws", "direction": "wd"})
    listener.restart(example("sparkplug"))
    listener.send(*node.data("T01", START_S + 1, WindSpeed=8.0, WindDir=201.0, Power=1))
    assert listener.values == [(8, 201, 1)]


def test_aliases_in_use_are_kept_and_idle_state_is_forgotten():
    listener, node = born(reporting="periodic")
    for _ in range(2):
        listener.now_us += 20 * DAY_US
        listener.send(*node.data("T01", listener.now_us / 1e6, WindSpeed=8.0, WindDir=9.0, Power=1))
        listener.wait(3601)
    listener.send(*node.data("T01", listener.now_us / 1e6, WindSpeed=8.0, WindDir=9.0, Power=1))
    assert (len(listener.samples), listener.rejected) == (4, [])
    listener.now_us += 31 * DAY_US
    listener.wait(3601)
    assert listener.stored == {}


def test_the_sequence_wraps_and_counts_devices_that_are_not_watched():
    listener, node = born(topic="spBv1.0/{site}/+/+/T{turbine}")
    listener.send(*node.device_birth("Substation", START_S, Volts=1.0))
    for seconds in range(1, 300):
        listener.send(*node.data("Substation", START_S + seconds, Volts=2.0))
        listener.send(*node.data("T01", START_S + seconds, WindSpeed=8.0, WindDir=9.0, Power=1))
    assert listener.decoder.subscriptions == ["spBv1.0/+/+/+/#"]
    assert (len(listener.samples), listener.rejected) == (300, [])


def test_after_a_gap_a_held_value_waits_to_be_sent_again():
    listener, node = born()
    node.data("T01", START_S + 1, WindDir=290.0)  # lost
    listener.send(*node.data("T01", START_S + 2, WindSpeed=8.0))
    listener.send(*node.data("T01", START_S + 3, WindDir=291.0))
    listener.wait(3)
    assert (listener.values[1:], listener.reasons) == ([(8, 291, 500)], ["sequence_gap"])


def test_gaps_do_not_hide_a_vane_that_has_stopped():
    listener, node = born()
    for minute in range(1, 5):
        node.data("T01", START_S + 60 * minute - 1, WindSpeed=1.0)  # lost
        listener.send(*node.data("T01", START_S + 60 * minute, WindSpeed=7.0 + minute))
    listener.wait(3)
    assert listener.values[1:] == [(speed, 200, 500) for speed in (9, 10, 11)]


@pytest.mark.parametrize("allowed", [False, True])
def test_a_rebirth_is_requested_only_if_allowed_and_once_a_minute(allowed):
    _, node = born()
    listener = hear([], request_rebirth=allowed)
    for seconds in range(4):
        listener.send(*node.data("T01", START_S + seconds, WindSpeed=8.0))
        listener.wait(25)
    assert listener.reasons == ["no_birth"] * 4
    assert "request_rebirth" in listener.rejected[0].detail
    assert [topic for topic, _ in listener.published] == ["spBv1.0/hill/NCMD/edge"] * 2 * allowed
    for topic, payload in listener.published:
        (metric,) = Payload.FromString(payload).metrics
        assert (metric.name, metric.datatype) == (b"Node Control/Rebirth", 11)
        assert metric.boolean_value
        assert listener.send(topic, payload).ignored


def test_named_metrics_need_no_birth_unless_their_sign_is_in_doubt():
    data = Payload(timestamp=START_S * 1000, seq=9)
    data.metrics.add(name=b"WindSpeed", float_value=7.1)
    data.metrics.add(name=b"WindDir", datatype=3, int_value=200)
    data.metrics.add(name=b"Power", int_value=2**32 - 12)
    listener = hear([("spBv1.0/hill/DDATA/edge/T01", data.SerializeToString())])
    listener.wait(3)
    assert (listener.values, listener.reasons) == ([(7.1, 200, None)], ["no_birth"])


def test_turbines_as_folders_of_a_node():
    birth = Payload(timestamp=START_S * 1000, seq=0)
    for name in ("A/ws", "A/wd", "B/ws", "B/wd"):
        birth.metrics.add(name=f"Turbines/{name}".encode(), double_value=7)
    listener = hear(
        [("spBv1.0/hill/NBIRTH/edge", birth.SerializeToString())],
        topic="spBv1.0/{site}/#",
        tags={"pattern": "Turbines/{turbine}/{tag}", "speed": "ws", "direction": "wd"},
    )
    assert [sample.turbine for sample in listener.samples] == ["A", "B"]


def test_what_is_not_protobuf_is_rejected():
    listener = hear([("spBv1.0/hill/DDATA/edge/T01", b'{"WindDir": 206}')])
    assert listener.reasons == ["not_sparkplug"]


def test_an_old_retained_birth_gives_aliases_but_no_sample():
    listener, node = hear([]), EdgeNode()
    birth = node.device_birth("T01", START_S, WindSpeed=7.0, WindDir=200.0)
    listener.send(*birth, retained=True)
    listener.send(*node.data("T01", START_S + 1, WindSpeed=8.0, WindDir=201.0))
    listener.send(*birth, retained=True)
    listener.wait(3)
    assert (listener.values, set(listener.reasons)) == ([(8, 201, None)], {"old_retained"})


def historical(message):
    payload = Payload.FromString(message[1])
    for metric in payload.metrics:
        metric.is_historical = True
    return message[0], payload.SerializeToString()


def test_history_that_is_flushed_in_order():
    listener, node = born()
    for message in [
        node.death(bd_seq=5),
        node.birth(bd_seq=6),
        node.device_birth("T01", START_S + 3600, WindSpeed=9.0, WindDir=210.0, Power=900),
        # From the outage, in which the direction did not change at first.
        historical(node.data("T01", START_S + 600, WindSpeed=7.5)),
        historical(node.data("T01", START_S + 1200, WindDir=210.0)),
        # A change during the flush is sent as history too.
        historical(node.data("T01", START_S + 3610, WindDir=230.0)),
        node.data("T01", START_S + 3620, WindSpeed=9.5),
    ]:
        listener.send(*message)
        listener.restart()
    listener.wait(3)
    assert listener.by_time == {
        0: (7, 200, 500),
        600: (7.5, 200, 500),
        1200: (7.5, 210, 500),
        3600: (9, 210, 900),
        3610: (9, 230, 900),
        3620: (9.5, 230, 900),
    }
    assert listener.rejected == []


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "order",
    [
        ("Temp", "WindSpeed", "WindDir", "Power"),
        ("WindDir", "WindSpeed", "Power"),
        ("Temp", "WindSpeed", "Power", "WindDir"),
        ("WindSpeed", "Power", "WindDir"),
    ],
)
def test_nothing_is_misread_after_a_missed_birth_that_changed_the_aliases(order, together):
    listener, node = born()
    listener.send(*node.data("T01", START_S + 1, WindSpeed=7.0, WindDir=200.0, Power=500))
    values = {
        name: {"Temp": 12.0, "WindSpeed": 8.0, "WindDir": 200.0}.get(name, 500) for name in order
    }
    node.birth(bd_seq=6), node.device_birth("T01", START_S + 2, **values)  # lost
    for seconds in range(100, 1000, 100):
        for names in [order] if together else [[name] for name in order]:
            listener.send(*node.data("T01", START_S + seconds, **{n: values[n] for n in names}))
        listener.restart()
    listener.wait(700)
    assert (listener.seconds, listener.blanks) == ([0, 1], [])
    assert set(listener.reasons) == {"sequence_gap", "no_birth"}


def test_a_wind_that_turned_to_north_in_a_gap_is_read_again_once_it_moves_on():
    listener, node = born()
    node.data("T01", START_S + 1, WindSpeed=7.5)  # lost
    for seconds, direction in ((2, 8.0), (3, 50.0), (4, 8.0)):
        listener.send(
            *node.data("T01", START_S + seconds, WindSpeed=8.0, WindDir=direction, Power=1)
        )
    assert listener.by_time == {0: (7, 200, 500), 3: (8, 50, 1), 4: (8, 8, 1)}


def packed(body):
    wrapper = Payload(uuid=b"SPBV1.0_COMPRESSED", body=body)
    wrapper.metrics.add(name=b"algorithm", string_value=b"GZIP")
    return wrapper.SerializeToString()


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_compressed_payloads(compress):
    plain = recorded("tahu")[:7]
    listener = hear([(topic, packed(compress(payload))) for topic, payload in plain])
    assert (listener.by_time, listener.rejected) == (hear(plain).by_time, [])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (zlib.compress(bytes(MAX_PAYLOAD_BYTES + 1)), "too_large"),
        (zlib.compress(b"")[:-2], "not_sparkplug"),
        (b"plain", "not_sparkplug"),
    ],
    ids=["huge", "cut", "not packed"],
)
def test_bad_compressed_payloads(body, reason):
    assert hear([("spBv1.0/hill/DDATA/edge/T01", packed(body))]).reasons == [reason]


def test_topics_as_rabbitmq_delivers_them():
    plain = recorded("tahu")[:7]
    listener = hear([(topic.replace(".", "/"), payload) for topic, payload in plain])
    assert (repr(listener.samples), listener.rejected) == (repr(hear(plain).samples), [])

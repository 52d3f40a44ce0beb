"""The `[[sources]]` tables that `inspect` proposes."""

import json
import tomllib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.times import SECOND_US
from monitor.ingest.payloads.proposal.tables import Unread
from monitor.ingest.payloads.settings import SourceSettings
from tests.payloads.support import START_S, Listener
from tests.payloads.test_bad_input import scalars

TIME = "2026-01-01T00:00:00Z"
METRIC = {"name": "wind", "tags": {"turbine": "T01"}, "fields": {"dir": 231, "speed": 8.4}}


def advice(messages):
    unread = Unread([SourceSettings()], 3.0)
    for topic, payload in messages:
        unread.add(topic, payload if isinstance(payload, bytes) else json.dumps(payload).encode())
    return "\n".join(unread.advice((START_S + 60) * SECOND_US))


def opcua(name, value):
    message = {"DataSetWriterId": "T01", "Timestamp": TIME, "Payload": {name: {"Value": value}}}
    return "ua/data", {"Messages": [message]}


def data_value(name, value, status=0):
    """As Node-RED writes one."""
    return f"plant/T01/{name}", {
        "value": {"dataType": "Double", "value": value},
        "statusCode": {"value": status},
        "serverTimestamp": "2026-01-01T00:00:30Z",
        "sourceTimestamp": TIME,
    }


def kepware(name, value):
    return {"id": f"Farm.T01.{name}", "v": value, "q": True, "t": START_S * 1000}


SHAPES = {
    "short names": [("scada/hill/T01", {"ts": START_S, "ws": 8.4, "wd": 231})],
    "units": [("plant/T01/met", {"dateTime": START_S, "windSpeed_kph": "30.24", "windDir": "231"})],
    "nested": [
        ("met", {"device": "T01", "time": TIME, "wind": {"speed": 8.4, "gust": 12, "dir": 231}})
    ],
    "towards": [("a/T01", {"time": TIME, "ws": 8.4, "wind_to_direction": 51})],
    "from and to": [("a/T01", {"time": TIME, "ws": 8.4, "wd": 231, "wind_to_direction": 7})],
    "objects": [("a/T01", {"time": TIME, "WindSpeed": {"value": 8.4}, "WindDir": {"value": 231}})],
    "batch": [("up", {"unit": "T01", "data": {"rows": [{"t": START_S, "ws": 8.4, "wd": 231}]}})],
    "sum": [("a/T01", {"time": TIME, "WindSpeed": 8.4, "NacellePos": 235, "VaneAngle": -4})],
    "telegraf": [
        ("telegraf/a", {"name": "cpu", "fields": {"idle": 9}, "timestamp": START_S}),
        ("telegraf/a", {"metrics": [METRIC | {"timestamp": START_S}]}),
    ],
    "influx": [("telegraf/a", f"wind,turbine=T01 dir=231,speed=8.4 {START_S}000000000".encode())],
    "opcua": [opcua("WindSpeed", 8.4), opcua("WindDir", 231)],
    "kepware": [
        (
            "gateway",
            {"timestamp": 1, "values": [kepware("WindSpeed", 8.4), kepware("WindDir", 231)]},
        )
    ],
    "arrays of tags": [
        (
            "scada/hill/T01",
            {
                "time": TIME,
                "messages": [
                    [{"type": "Speed", "value": 8.4}],
                    [{"type": "Direction", "value": 231}],
                ],
            },
        )
    ],
    "topic for each tag": [
        (f"farm/T01/{tag}", {"value": value, "timestamp": START_S})
        for tag, value in (("wind_speed", 8.4), ("rotor_speed", 12), ("wind_dir", 231))
    ],
    "a time of unknown name": [("a/T01", {"measured": TIME, "ws": 8.4, "wd": 231})],
    "data values": [data_value("WindSpeed", 8.4), data_value("WindDirection", 231)],
    "data values with their own times": [
        ("a/T01", {"DisplayName": name, "Value": {"Value": value, "SourceTimestamp": TIME}})
        for name, value in (("WindSpeed", 8.4), ("WindDir", 231))
    ],
    "a sample of data values": [
        ("a/T01", {"ws": {"Value": 8.4}, "wd": {"Value": 231, "SourceTimestamp": TIME}})
    ],
    "key in each message": [("a/T01", {"time": TIME, k: v}) for k, v in (("ws", 8.4), ("wd", 231))],
    "wide": [("a", {"time": TIME, "T01_ws": 8.4, "T01_wd": 231, "T02_ws": 8.4, "T02_wd": 231})],
}


def heard_by_the_table(text, messages):
    (table,) = tomllib.loads(text)["sources"]
    listener = Listener(msgspec.convert(table, SourceSettings))
    for message in messages:
        listener.send(*message)
    listener.wait(3)
    return listener


@pytest.mark.parametrize("shape", SHAPES)
def test_the_table_reads_the_messages(shape):
    listener = heard_by_the_table(advice(SHAPES[shape]), SHAPES[shape])
    assert (listener.by_time, listener.rejected) == ({0: (8.4, 231, None)}, [])
    assert listener.samples[0].turbine == "T01"


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"statusCode": {"value": 0}}, {"statusCode": {"value": 0x8005_0000}}),
        ({"statusCode": {"_value": 0, "_name": "Good"}}, {"statusCode": {"_value": 0x8005_0000}}),
        ({"qualityCode": 192}, {"qualityCode": 0}),
    ],
)
def test_the_table_does_not_take_a_bad_value_for_good(good, bad):
    both = data_value("WindSpeed", 8.4), data_value("WindDirection", 0)
    messages = [(topic, own | more) for (topic, own), more in zip(both, (good, bad), strict=True)]
    listener = heard_by_the_table(advice(messages), messages)
    assert (listener.samples, listener.reasons) == ([], ["bad_quality"])


def test_the_table_tells_publishers_apart():
    messages = [
        (topic, payload | {"PublisherId": publisher})
        for publisher in "AB"
        for topic, payload in SHAPES["opcua"]
    ]
    samples = heard_by_the_table(advice(messages), messages).samples
    assert [sample.turbine for sample in samples] == ["A/T01", "B/T01"]


def test_the_table_tells_apart_publishers_that_only_their_topics_name():
    messages = [(f"ua/{name}", payload) for name in "AB" for _, payload in SHAPES["opcua"]]
    samples = heard_by_the_table(advice(messages), messages).samples
    assert [sample.turbine for sample in samples] == ["A", "B"]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"time": TIME, "x": x, "ws": 7, "wd": 90 + x} for x in range(3)], "names the turbine"),
        ([{"ws": 7, "wd": angle} for angle in (-4, 3, -8, 5)], "`vane`"),
        ([{"ws": 7, "wd": 9, "made": TIME, "sent": TIME}], "'made', 'sent' is the `time`"),
    ],
)
def test_no_table_is_offered_that_reads_them_only_in_part(rows, words):
    text = advice([("a/T01", row) for row in rows])
    assert words in text
    assert "[[sources]]" not in text


def test_the_levels_that_vary_are_the_site_and_the_turbine():
    messages = [
        (f"x/{place}/{tag}", 7) for place in ("hill/A", "dale/B") for tag in ("speed", "direction")
    ]
    samples = heard_by_the_table(advice(messages), messages).samples
    assert [(sample.site, sample.turbine) for sample in samples] == [("hill", "A"), ("dale", "B")]


@pytest.mark.parametrize(
    ("payload", "words"),
    [
        ({"a": 8.4, "b": 231}, "is the `speed`, among 'a', 'b'"),
        ({"ws": 8.4, "b": 231}, "is the `direction`"),
        ({"ws": 8, "wd_40m": 5, "wd_80m": 6}, "which of 'wd_40m', 'wd_80m' is the `direction`"),
        ({"ws": 8.4, "wd": 2315}, "`scale`"),
        ({"ws": 8.4, "wd": 231, "time": "01/02/2026"}, "`time_format`"),
        (b"\xff", "neither JSON"),
        ({"\ud800": [{"ws": 7, "wd": 5}]}, "is the `speed`"),
    ],
)
def test_it_says_what_it_cannot_guess(payload, words):
    text = advice([("a/T01", payload)])
    assert words in text
    assert "[[sources]]" not in text


keys = st.sampled_from(
    ["ws", "wd", "T1.ws", "T2.wd", "id", "v", "time", "name", "fields", 'a"\x1b']
)
documents = st.recursive(
    scalars | keys | st.just(7),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)
wind = st.dictionaries(keys, documents, max_size=3).map(lambda more: more | {"ws": 7, "wd": 7})
topics = st.sampled_from(["a/T1", "a/ws", "a/wd", "a/{x}", "a/", "a/_site"])


@given(st.lists(st.tuples(topics, documents | wind), min_size=1, max_size=3))
def test_any_messages_get_a_table_that_works_or_a_reason(messages):
    text = advice(messages)
    assert all(line.isprintable() for line in text.split("\n"))
    if "[[sources]]" in text:
        listener = heard_by_the_table(text, messages)
        listener.wait(70)
        assert listener.samples
    else:
        assert "cannot guess" in text

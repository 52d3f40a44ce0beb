"""Limits, names, and that no message makes the decoder raise."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.engine.times import rfc3339
from monitor.ingest.payloads import state
from monitor.ingest.payloads.decoded import MAX_ITEMS, MAX_NESTING, MAX_PAYLOAD_BYTES
from monitor.ingest.payloads.decoder import Decoder
from monitor.ingest.payloads.sparkplug import sessions
from monitor.ingest.payloads.sparkplug.wire import Payload
from monitor.ingest.vocabulary.names import from_topic_level, name_problem, to_topic_level
from tests.payloads.support import START_S, EdgeNode, Listener, example, source

TOPIC = "scada/hill/T01"
GOOD = {"time": "2026-01-01T00:00:00Z", "wind_speed": 7, "wind_direction": 5}


def nested(depth):
    """A good sample that is this many levels deep."""
    extra = "[" * (depth - 1) + '"]]\\"[["' + "]" * (depth - 1)
    return json.dumps(GOOD | {"extra": "X"}).replace('"X"', extra).encode()


@pytest.mark.parametrize(
    ("topic", "payload", "reason"),
    [
        (TOPIC, b"", "not_json"),
        (TOPIC, b'{"wind_speed": 7,', "not_json"),
        (TOPIC, b"\xff\xfe{}", "not_utf8"),
        (TOPIC, b'{"wind_speed": 7, "wind_direction": 5, "unit": "\xb0"}', "not_utf8"),
        (TOPIC, b" " * (MAX_PAYLOAD_BYTES + 1), "too_large"),
        (TOPIC, [0] * (MAX_ITEMS + 1), "too_large"),
        (TOPIC, nested(MAX_NESTING + 1), "too_deep"),
        (TOPIC, b"[" * 10**6, "too_deep"),
        (TOPIC, b"[NaN," + b"[" * 10**6, "too_deep"),
        ("scada/hill/" + "x" * 2000, GOOD, "too_large"),
        ("scada/hill/" + "x" * 129, GOOD, "bad_name"),
        ("scada/hill/_site", GOOD, "bad_name"),
        ("scada//T01", GOOD, "bad_name"),
        ("scada/hill/T\x1b[31m", GOOD, "bad_name"),
        ("elsewhere", GOOD, "unknown_topic"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_message_is_counted_by_reason(topic, payload, reason):
    listener = Listener()
    listener.send(topic, payload)
    listener.send(TOPIC, GOOD)
    assert (listener.reasons, len(listener.samples)) == ([reason], 1)


@pytest.mark.parametrize(
    "payload",
    [
        nested(MAX_NESTING),
        b"\xef\xbb\xbf" + json.dumps(GOOD).encode(),
        json.dumps(GOOD | {"note": "[" * 100}).encode(),
        json.dumps(GOOD).encode().ljust(MAX_PAYLOAD_BYTES),
    ],
    ids=["nesting", "bom", "brackets in text", "size"],
)
def test_what_is_within_the_limits_is_read(payload):
    assert len(Listener().send(TOPIC, payload).samples) == 1


def test_a_full_state_refuses_new_turbines_only(monkeypatch):
    monkeypatch.setattr(state, "MAX_ENTRIES", 2)
    listener = Listener(example("topic-per-tag"))
    for tag in ("wind_speed", "wind_dir", "power"):
        for turbine in "ABC":
            listener.send(f"farm/{turbine}/{tag}", 7)
    assert [sample.turbine for sample in listener.samples] == ["A", "B"]
    assert listener.reasons == ["state_full"] * 3


def test_aliases_are_bounded_and_rebirths_do_not_use_them_up(monkeypatch):
    monkeypatch.setattr(sessions, "MAX_METRICS", 5)
    listener, node = Listener(example("sparkplug")), EdgeNode()
    for device in "AAAABC":
        listener.send(*node.device_birth(device, START_S, WindSpeed=7.0, WindDir=5.0))
    assert listener.reasons == ["state_full"]


def test_damaged_state_is_dropped():
    listener = Listener(example("topic-per-tag"))
    listener.send("farm/T01/wind_speed", 7)
    listener.stored = dict.fromkeys(listener.stored, b"\xc1")
    listener.restart()
    listener.wait(0)
    assert listener.stored == {}


@given(st.text(alphabet="a/+#%2F5B3 é", min_size=1, max_size=12).map(str.strip).filter(bool))
def test_a_name_is_one_topic_level_and_comes_back(name):
    level = to_topic_level(name)
    assert not set(level) & set("/+#")
    assert from_topic_level(level) == name
    assert Listener().send(f"scada/hill/{level}", GOOD).samples[0].turbine == name


ODD = [
    *(START_S, START_S * 1000, 10**30, -9999, 0, 7, 7.5, 1e308, "7", "NNE", "", "\ud800", "a\nb"),
    *("2025-10-26T02:30", "2026-01-01T00:00:00Z", "0001-01-01T00:00", "9999-12-31T23:59-23:00"),
    *(
        "1701011231234",
        "wind",
        "T01",
        "F.T.WindDir",
        "F.T.WindSpeed",
        "F.\n.Power",
        "²",
        "9" * 5000,
    ),
]
scalars = st.sampled_from(ODD) | st.none() | st.booleans() | st.floats() | st.text(max_size=4)
anything = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


def like(**usual):
    """An object in which any field may be absent or may hold anything."""
    fields = {key: st.one_of(value, value, scalars, anything) for key, value in usual.items()}
    return st.fixed_dictionaries(fields) | st.fixed_dictionaries({}, optional=fields)


def one_or_many(item):
    return item | st.lists(item | anything, max_size=3)


numbers = st.floats(0, 360) | st.integers(0, 30)
stamps = st.integers(START_S, START_S + 100)
records = like(
    time=stamps.map(lambda s: rfc3339(s * 10**6)),
    wind_speed=numbers,
    wind_direction=numbers,
    power=numbers,
    vane_angle=numbers,
    temperature=numbers,
)
tag_names = st.sampled_from(["F.T.WindDir", "F.T.WindSpeed", "F.T.Power"])
telegraf = like(
    name=st.just("wind"),
    tags=like(turbine=st.just("T01")),
    fields=like(dir=numbers, speed=numbers),
    timestamp=stamps,
)
kepware = like(
    values=st.lists(like(id=tag_names, v=numbers, q=st.just(True), t=stamps), max_size=4)
)


@st.composite
def sparkplug_messages(draw):
    payload = Payload(seq=draw(st.integers(0, 3)), timestamp=draw(st.integers(0, 2**64 - 1)))
    fields = {
        "name": st.sampled_from([b"WindSpeed", b"WindDir", b"Power", b"bdSeq", b"\xff"]),
        "alias": st.integers(0, 3),
        "timestamp": stamps.map(lambda s: s * 1000),
        "datatype": st.integers(0, 20),
        "is_historical": st.booleans(),
        "long_value": st.integers(0, 2**64 - 1),
        "float_value": st.floats(width=32),
        "string_value": st.binary(max_size=3),
    }
    for metric in draw(st.lists(st.fixed_dictionaries({}, optional=fields), max_size=4)):
        payload.metrics.add(**metric)
    kinds = ["NBIRTH/e", "NDEATH/e", "DBIRTH/e/T", "DDATA/e/T", "DDEATH/e/T", "DDATA/e", "NCMD/e"]
    return f"spBv1.0/g/{draw(st.sampled_from(kinds))}", payload.SerializeToString()


per_tag_topics = st.sampled_from([f"farm/T/{tag}" for tag in ("wind_speed", "wind_dir", "power")])
pieces_of_lines = st.sampled_from(
    [
        b"wind,turbine=T speed=7",
        b",dir=5i",
        b" 1767225600",
        b"9" * 30,
        *(bytes([c]) for c in b' ,="\\\n\xff'),
    ]
)
data_values = like(
    Value=numbers | like(Body=numbers), Status=like(Code=numbers), SourceTimestamp=stamps
)
data_sets = like(
    DataSetWriterId=st.just(1),
    Timestamp=stamps,
    Payload=like(WindSpeed=data_values, WindDir=data_values),
)
TOPICS = [TOPIC, "telegraf", "iotgateway", "farm/T/wind_dir", "spBv1.0/g/DDATA/e/T", "wide/T"]
MESSAGES = {
    "default": st.tuples(st.sampled_from([TOPIC, "local/T"]), one_or_many(records)),
    "telegraf": st.tuples(
        st.just("telegraf"), telegraf | like(metrics=st.lists(telegraf, max_size=2))
    ),
    "kepware": st.tuples(st.just("iotgateway"), one_or_many(kepware)),
    "per tag": st.tuples(
        per_tag_topics, one_or_many(like(value=numbers, timestamp=stamps) | scalars)
    ),
    "keys": st.tuples(st.just("wide/T"), one_or_many(records | anything)),
    "sparkplug": sparkplug_messages(),
    "influx": st.tuples(st.just("lines"), st.lists(pieces_of_lines).map(b"".join)),
    "opcua": st.tuples(st.just("opcua"), like(Messages=one_or_many(data_sets))),
    "noise": st.tuples(st.sampled_from(TOPICS) | st.text(), st.binary()),
}
SOURCES = [
    source(),
    source("topic = 'local/{turbine}'\ntimezone = 'Europe/Paris'\nfields.quality = 'power'"),
    source("topic = 'wide/{turbine}'\ntags = { speed = 'wind_speed', vane = 'power' }"),
    example("telegraf"),
    example("influx", topic="lines"),
    example("opcua"),
    example("kepware", reporting="on_change", timezone="Asia/Tokyo"),
    example("topic-per-tag", max_age_s=3),
    example("sparkplug", request_rebirth=True),
]


@pytest.mark.slow
@pytest.mark.parametrize("shape", MESSAGES)
@given(data=st.data())
def test_no_message_makes_it_raise_and_a_restart_changes_nothing(shape, data):
    messages = data.draw(st.lists(MESSAGES[shape], min_size=1, max_size=6))
    retained = data.draw(st.integers(0, 20))
    unbroken, broken = Listener(*SOURCES), Listener(*SOURCES)
    for number, message in enumerate(messages):
        outcomes = [each.send(*message, number == retained) for each in (unbroken, broken)]
        assert repr(outcomes[0]) == repr(outcomes[1])
        broken.restart()
    unbroken.wait(6)
    for sample in unbroken.samples + unbroken.blanks:
        assert name_problem(sample.site) is name_problem(sample.turbine) is None
        assert rfc3339(sample.time_us) >= "1970"
        assert {type(sample.speed_mps), type(sample.direction_deg)} == {float}
    for rejection in unbroken.rejected:
        assert rejection.detail.isprintable()
        assert len(rejection.detail) < 2000


@settings(max_examples=200)
@given(records)
def test_the_hot_path_agrees_with_the_general_one(record):
    payload = json.dumps(record).encode()
    # A quality field, which no item has, turns the hot path off.
    hot, general = Decoder([source()]), Decoder([source("fields.quality = 'q'")])
    # As text, so that NaN equals NaN. The two zeros are one value.
    one, other = (repr(each.decode(TOPIC, payload, 0)) for each in (hot, general))
    assert one.replace("-0.0", "0.0") == other.replace("-0.0", "0.0")


@pytest.mark.parametrize(
    ("sent", "read"), [("E\u0301ole", "\u00c9ole"), ("a\u200cb\u00a01", "a\u200cb 1")]
)
def test_names_in_any_script(sent, read):
    assert Listener().send(f"scada/hill/{sent}", GOOD).samples[0].turbine == read

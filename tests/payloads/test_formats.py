"""Influx line protocol, OPC UA PubSub and nested arrays."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.ingest.payloads import influx
from monitor.ingest.payloads.decoded import Decoded
from tests.payloads.support import START_S, Listener, example, source

TIME = "2026-01-01T00:00:00Z"


def test_influx_lines_of_which_a_bad_one_costs_only_itself():
    lines = [
        f"wind,turbine=T01 dir=231,speed=8.4 {START_S}000000000\r",
        "# a comment",
        "cpu,host=a idle=99",
        'wind,turbine=T02 dir=5,note="cut',
        f'wind,h=80,turbine=WTG\\ 3 note="a, b=\\"c\\"",dir=232i,speed=8e0,power=5u {START_S + 1}',
        "",
    ]
    listener = Listener(example("influx"))
    listener.send("telegraf/host/wind", "\n".join(lines).encode())
    assert [sample.turbine for sample in listener.samples] == ["T01", "WTG 3"]
    assert listener.by_time == {0: (8.4, 231, None), 1: (8, 232, 5)}
    assert listener.reasons == ["not_influx"]


def test_influx_and_json_on_one_topic():
    listener = Listener(example("telegraf"), example("influx"))
    listener.send("telegraf/a", b"wind,turbine=T01 dir=231,speed=8.4")
    assert (listener.values, listener.rejected) == ([(8.4, 231, None)], [])
    assert not listener.samples[0].timed


names = st.text('ab ,="é', min_size=1, max_size=5).filter(lambda name: name == name.strip())


@given(names, st.dictionaries(names, names), names, st.text('a ,="\\', max_size=6))
def test_whatever_a_line_escapes_comes_back(name, tags, key, text):
    def escaped(word, special=", ="):
        return "".join(f"\\{c}" if c in special else c for c in word)

    head = escaped(name, ", ") + "".join(f",{escaped(k)}={escaped(v)}" for k, v in tags.items())
    value = escaped(text, '"\\')
    line = f'{head} {escaped(key)}="{value}" 5'
    item = {"name": name, "tags": tags, "fields": {key: text}, "timestamp": 5}
    assert influx.parse(line.encode(), Decoded()) == [item]


def data_set(payload, **headers):
    return {"DataSetWriterId": "T01", "Timestamp": TIME, "Payload": payload} | headers


@pytest.mark.parametrize("pause_s", [0, 10])
def test_opcua_with_a_tag_in_each_message(pause_s):
    listener = Listener(example("opcua"))
    for name, value in (("WindSpeed", 8.4), ("WindDir", 231.5)):
        listener.send("opcua/a", {"Messages": [data_set({name: {"Value": value}})]})
        listener.wait(pause_s)
    listener.wait(3)
    assert (listener.by_time, listener.rejected) == ({0: (8.4, 231.5, None)}, [])
    assert [sample.turbine for sample in listener.samples] == ["T01"]


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: [m], lambda m: {"Messages": m}])
@pytest.mark.parametrize(
    "field",
    [
        7,
        {"Type": 11, "Body": 7},
        {"Value": {"Type": 11, "Body": 7}, "StatusCode": {"Code": 0x0096_0000}},
        {"UaType": 11, "Value": 7, "SourceTimestamp": TIME, "Status": 0},
    ],
)
def test_opcua_in_each_encoding(field, wrap):
    listener = Listener(example("opcua"))
    listener.send(
        "opcua/a", wrap(data_set(dict.fromkeys(("WindSpeed", "WindDir", "Power"), field)))
    )
    assert (listener.by_time, listener.rejected) == ({0: (7, 7, 7)}, [])


@pytest.mark.parametrize(
    ("direction", "headers"),
    [
        ({"Value": 5, "StatusCode": {"Code": 0x8005_0000}}, {}),
        ({"Status": 0x4000_0000}, {}),
        ({"Value": 5, "StatusCode": {"Symbol": "BadSensorFailure"}}, {}),
        ({"Value": 5, "StatusCode": 0x8005_0000}, {"Status": 0x8005_0000}),
        ({"Value": 5, "StatusCode": -0x7FFB_0000}, {}),
        ({"Value": 5, "StatusCode": 0, "Status": "0x80310000 (BadNoCommunication)"}, {}),
        ({"Type": 19, "Body": 0x8031_0000}, {}),
        ({"UaType": 19, "Value": {"Code": 0x8031_0000}}, {}),
        ({"Value": {"Type": 19, "Body": 0x8031_0000}}, {}),
        ({"Code": 0x8031_0000, "Symbol": "BadNoCommunication"}, {}),
    ],
)
def test_opcua_status_codes(direction, headers):
    listener = Listener(example("opcua"))
    speed = {"Value": 7, "SourceTimestamp": TIME}
    listener.send("opcua/a", data_set({"WindSpeed": speed, "WindDir": direction}, **headers))
    listener.wait(3)
    assert (listener.reasons, [blank.speed_mps for blank in listener.blanks]) == (
        ["bad_quality"],
        [7],
    )


@pytest.mark.parametrize("status", [0x8000_0000, {"Code": 0x4000_0000}, 0x8031])
@pytest.mark.parametrize(
    "field", [5, {"Value": 5, "SourceTimestamp": TIME}, {"Value": 5, "StatusCode": 0}]
)
def test_opcua_status_of_a_message_holds_for_all_its_fields(field, status):
    listener = Listener(example("opcua"))
    listener.send("opcua/a", data_set({"WindSpeed": field, "WindDir": field}, Status=status))
    listener.wait(3)
    assert (listener.reasons, listener.samples) == (["bad_quality"] * 2, [])


def test_opcua_least_time_stands_for_none():
    listener = Listener(example("opcua"))
    listener.wait(100)
    field = {"Value": 7, "SourceTimestamp": "0001-01-01T00:00:00Z"}
    listener.send("opcua/a", data_set(dict.fromkeys(("WindSpeed", "WindDir", "Power"), field)))
    assert (listener.by_time, listener.rejected) == ({0: (7, 7, 7)}, [])


def test_opcua_publishers_may_number_their_writers_alike():
    listener = Listener(example("opcua"))
    for publisher, value in (("east", 7), (2, 8)):
        fields = dict.fromkeys(("WindSpeed", "WindDir", "Power"), value)
        message = {"PublisherId": publisher, "Messages": [data_set(fields, DataSetWriterId=1)]}
        listener.send("opcua/a", message)
    assert [(s.turbine, s.speed_mps) for s in listener.samples] == [("east/1", 7), ("2/1", 8)]


def test_opcua_publishers_that_only_their_topics_name_are_not_mixed():
    listener = Listener(example("opcua"))
    for topic, value in (("opcua/east", 7), ("opcua/west", 8)):
        fields = dict.fromkeys(("WindSpeed", "WindDir", "Power"), value)
        decoded = listener.send(topic, {"Messages": [data_set(fields, DataSetWriterId=1)]})
    assert [(s.turbine, s.speed_mps) for s in listener.samples] == [("1", 7)]
    assert set(listener.reasons) == {"bad_name"}
    assert "'opcua/east'" in decoded.rejected[0].detail
    assert "{turbine}" in decoded.rejected[0].detail


@pytest.mark.parametrize(
    "bad", [{"Value": 0, "StatusCode": {"Code": 0x8005_0000}}, {"value": 0, "quality": "bad"}]
)
def test_a_wrapped_value_in_a_whole_sample_keeps_its_quality(bad):
    listener = Listener()
    listener.send("scada/hill/T01", {"wind_speed": {"Value": 7}, "wind_direction": bad})
    assert (listener.reasons, listener.blanks[0].speed_mps) == (["bad_quality"], 7)


def test_a_path_into_a_data_value_does_not_pass_by_its_status():
    listener = Listener(source("fields = { speed = 'ws.Value', direction = 'wd.Value.Body' }"))
    bad = {"Value": {"Type": 11, "Body": 0}, "Status": 0x8005_0000}
    listener.send("scada/hill/T01", {"ws": {"Value": 7}, "wd": bad})
    assert (listener.reasons, listener.blanks[0].speed_mps) == (["bad_quality"], 7)


def test_opcua_keep_alives_are_no_fault():
    decoded = Listener(example("opcua")).send("opcua/a", {"Messages": [{"DataSetWriterId": 1}]})
    assert decoded.ignored
    assert decoded.rejected == []


def test_nested_arrays_of_tags():
    settings = "fields = { items = 'messages', tag = 'type' }\n"
    listener = Listener(source(settings + "tags = { speed = 'Speed', direction = 'Direction' }"))
    messages = [[{"type": "Speed", "value": 6.8}], [{"type": "Direction", "value": 106}]]
    listener.send("scada/hill/T01", {"messages": messages})
    assert (listener.values, listener.rejected) == ([(6.8, 106, None)], [])


def test_arrays_that_are_read_by_position_stay_whole():
    listener = Listener(source("fields = { time = '0', speed = '1', direction = '2' }"))
    listener.send("scada/hill/T01", [[START_S, 7, 200], [START_S + 1, 8, 201]])
    assert listener.by_time == {0: (7, 200, None), 1: (8, 201, None)}

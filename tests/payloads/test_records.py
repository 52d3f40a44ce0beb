"""Payloads whose items are whole samples."""

import json
import math

import pytest

from monitor.engine.samples import Sample, Signal
from monitor.engine.times import HOUR_US, SECOND_US, rfc3339
from tests.payloads.support import START_S, Listener, example, source

TOPIC = "scada/hill/T01"


def item(seconds=0, **changes):
    time = rfc3339((START_S + seconds) * SECOND_US)
    return {"time": time, "wind_speed": 7.1, "wind_direction": 182.0, "power": 642.8} | changes


def heard(payload, settings=""):
    listener = Listener(source(settings))
    listener.send(TOPIC, payload)
    return listener


def test_the_default_payload():
    listener = heard(item())
    assert listener.decoder.subscriptions == ["scada/+/+"]
    assert listener.samples == [Sample("hill", "T01", START_S * SECOND_US, 7.1, 182.0, 642.8)]


@pytest.mark.parametrize("time", [{}, {"time": None}])
def test_without_a_time_the_time_of_receipt_counts(time):
    listener = heard({"wind_speed": 7, "wind_direction": 360} | time)
    (sample,) = listener.samples
    assert (sample.time_us, sample.timed) == (listener.now_us, False)
    assert listener.values == [(7, 360, None)]


def test_an_array_comes_out_in_time_order_whatever_its_nesting():
    assert heard([item(1200), [item(600), [item(0)]]]).seconds == [0, 600, 1200]


@pytest.mark.parametrize("name", ["timestamp", "Timestamp", "dateTime"])
def test_the_usual_names_of_the_time(name):
    payload = {name: "2026-01-01T00:00:00Z", "wind_speed": 8.4, "wind_direction": 231.5}
    assert heard(payload).seconds == [0]
    assert not heard(payload, "fields.time = 'none'").samples[0].timed


def test_dots_that_rabbitmq_has_turned_into_slashes():
    listener = Listener(source("topic = 'plant.v2/{turbine}'"))
    assert listener.send("plant/v2/T01", item()).samples[0].turbine == "T01"


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (item(1, wind_direction="abc"), "wrong_type"),
        (item(1, wind_direction=True), "wrong_type"),
        (item(1, wind_speed=[7]), "wrong_type"),
        (item(1, wind_direction=-9999), "sentinel"),
        (item(1, wind_speed="-999.0"), "sentinel"),
        (item(time="yesterday"), "bad_time"),
        (item(time="1969-12-31T00:00:00Z"), "bad_time"),
        (item(time=True), "bad_time"),
        (item(time=math.inf), "bad_time"),
        ({"wind_direction": 5}, "missing_field"),
        ({"wind_speed": 9}, "missing_field"),
        (None, "wrong_type"),
    ],
)
def test_a_bad_item_is_counted_once_and_costs_no_other(bad, reason):
    listener = heard([item(0), bad, item(2)])
    assert listener.seconds == [0, 2]
    assert listener.reasons == [reason]


@pytest.mark.parametrize("literal", ["NaN", "Infinity", "-Infinity", "1e999", "9" * 5000])
def test_a_number_that_is_not_finite_is_left_to_the_engine(literal):
    text = json.dumps([item(0), item(1, wind_direction="X"), item(2)]).replace('"X"', literal)
    listener = heard(text.encode())
    assert [math.isfinite(s.direction_deg) for s in listener.samples] == [True, False, True]


def test_a_refused_value_still_shows_that_the_turbine_is_there():
    (blank,) = heard(item(wind_direction=-9999)).blanks
    assert (blank.turbine, blank.time_us) == ("T01", START_S * SECOND_US)
    assert (blank.speed_mps, blank.power_kw) == (7.1, 642.8)


@pytest.mark.parametrize("power", [-9999, "off", None, {}, True])
def test_a_bad_power_costs_only_the_power(power):
    assert heard(item(power=power)).values == [(7.1, 182, None)]


@pytest.mark.parametrize("direction", [{}, {"wind_direction": None}, {"wind_direction": ""}])
def test_calm_needs_no_direction(direction):
    listener = heard({"wind_speed": 0} | direction)
    assert (listener.values, listener.rejected) == ([(0, None, None)], [])


@pytest.mark.parametrize("angle", [415.2, -12.0, 360.0])
def test_angles_are_never_wrapped(angle):
    assert heard(item(wind_direction=angle)).values == [(7.1, angle, 642.8)]


@pytest.mark.parametrize(
    ("fields", "angle", "signal"),
    [
        ("nacelle = 'yaw'", 415.2, Signal.NACELLE),
        ("vane = 'error'", -60.2, Signal.VANE),
        ("nacelle = 'yaw', vane = 'error'", 355.0, Signal.DIRECTION),
    ],
)
def test_the_angles_that_are_named_decide_the_signal(fields, angle, signal):
    (sample,) = heard(item(yaw=415.2, error=-60.2), f"fields = {{ {fields} }}").samples
    assert (sample.direction_deg, sample.signal) == (pytest.approx(angle), signal)


@pytest.mark.parametrize(
    ("angles", "angle", "signal"),
    [
        ({"nacelle_position": -400}, -400, Signal.NACELLE),
        ({"vane_angle": -4}, -4, Signal.VANE),
        ({"nacelle_position": 0, "vane_angle": -1e-15}, 0, Signal.DIRECTION),
        ({"nacelle_position": 10, "wind_direction": 14}, 14, Signal.DIRECTION),
    ],
)
def test_the_default_payload_takes_every_signal(angles, angle, signal):
    (sample,) = heard({"wind_speed": 7} | angles).samples
    assert (sample.direction_deg, sample.signal) == (angle, signal)


def test_a_sum_does_not_hide_an_impossible_part():
    listener = heard({"wind_speed": 7, "nacelle_position": 32767, "vane_angle": 2})
    assert (listener.samples, listener.reasons) == ([], ["out_of_range"])


@pytest.mark.parametrize(
    ("setting", "given", "expected"),
    [
        ("speed_unit = 'km/h'", {"wind_speed": 36}, (10, 182, 642.8)),
        ("speed_unit = 'mph'", {"wind_speed": 25}, (11.176, 182, 642.8)),
        ("speed_unit = 'knots'", {"wind_speed": 18}, (9.26, 182, 642.8)),
        ("direction_unit = 'radians'", {"wind_direction": math.pi}, (7.1, 180, 642.8)),
        ("direction_unit = 'compass'", {"wind_direction": " ese"}, (7.1, 112.5, 642.8)),
        ("direction_unit = 'signed_degrees'", {"wind_direction": -90}, (7.1, 270, 642.8)),
        ("direction_unit = 'signed_degrees'", {"wind_direction": -200}, (7.1, -200, 642.8)),
        ("", {"wind_speed": "Calm", "wind_direction": "NE"}, (0, 45, 642.8)),
        ("scale = { direction = 0.1 }", {"wind_direction": 2315}, (7.1, 231.5, 642.8)),
        ("scale.speed = 0.01\nspeed_unit = 'km/h'", {"wind_speed": 3600}, (10, 182, 642.8)),
        ("power_unit = 'W'", {"power": 1500}, (7.1, 182, 1.5)),
        ("power_unit = 'MW'", {"power": "1.5"}, (7.1, 182, 1500)),
    ],
)
def test_units(setting, given, expected):
    assert heard(item(**given), setting).values == [expected]


def test_missing_value_codes_are_compared_before_units():
    settings = "missing_values = [255, '---']\nspeed_unit = 'mph'"
    listener = heard([item(wind_speed=255), item(wind_direction="---")], settings)
    assert listener.reasons == ["sentinel", "sentinel"]


@pytest.mark.parametrize(
    ("flag", "good"),
    [(True, True), ("Good", True), ("192", True), (False, False), (0, False), ([], False)],
)
def test_quality_flags(flag, good):
    listener = heard(item(q=flag), "fields.quality = 'q'")
    assert (len(listener.samples), listener.reasons) == ((1, []) if good else (0, ["bad_quality"]))


@pytest.mark.parametrize(
    ("settings", "time"),
    [
        *(("", START_S * scale) for scale in (1, 1.0, 10**3, 10**6, 10**9)),
        ("", f"{START_S}000"),
        ("", f"{START_S}.0"),
        ("", "2026-01-01T01:00:00+01:00"),
        ("", "2026-01-01t00:00:00.000000000z"),
        ("", "2026-01-01 00:00"),
        ("", "20260101T000000Z"),
        ("timezone = 'Europe/Paris'", "2026-01-01T01:00:00"),
        ("timezone = 'Europe/Paris'", "2026-01-01T00:00:00Z"),
        ("timezone = '-05:00'", "2025-12-31T19:00:00"),
        ("time_format = 'unix_ms'", START_S * 1000),
        ("time_format = '%d.%m.%Y %H:%M'\ntimezone = '-01:00'", "31.12.2025 23:00"),
    ],
)
def test_time_formats(settings, time):
    assert heard(item(time=time), settings).seconds == [0]


def local_times(clock_times, *, restart=False):
    listener = Listener(source("timezone = 'Europe/Paris'"))
    for speed, clock_time in enumerate(clock_times):
        listener.send(TOPIC, item(time=f"2025-10-26T{clock_time}", wind_speed=speed))
        if restart:
            listener.restart()
    return [rfc3339(sample.time_us)[11:16] for sample in listener.samples]


@pytest.mark.parametrize("restart", [False, True])
def test_the_hour_that_passes_twice_in_autumn(restart):
    assert local_times(["02:30", "02:30"], restart=restart) == ["00:30", "01:30"]
    assert local_times(["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"], restart=restart) == [
        *("23:30", "00:00", "00:30", "01:00", "01:30", "02:00")
    ]


def test_a_repeated_message_in_that_hour_stays_a_duplicate():
    listener = heard([item(time="2025-10-26T02:30")] * 2, "timezone = 'Europe/Paris'")
    assert listener.seconds[0] == listener.seconds[1]


def test_live_samples_do_not_disturb_a_backlog_of_that_hour():
    times = ["2025-10-26T02:30", "2025-10-28T12:00"] * 2
    items = [item(time=time, wind_speed=speed) for speed, time in enumerate(times)]
    first_s, second_s, *_ = heard(items, "timezone = 'Europe/Paris'").seconds
    assert second_s - first_s == 3600


def test_a_time_that_the_zone_skips_is_refused():
    listener = heard(item(time="2025-03-30T02:30"), "timezone = 'Europe/Paris'")
    assert listener.reasons == ["bad_time"]


def test_only_a_recent_retained_message_is_read():
    listener = Listener()
    listener.send(TOPIC, item(), retained=True)
    listener.send(TOPIC, item(time=None), retained=True)
    listener.send(TOPIC, item(time=rfc3339(listener.now_us - HOUR_US // 2)), retained=True)
    assert (len(listener.samples), listener.reasons) == (1, ["old_retained"] * 2)


def metric(turbine, name="wind", **fields):
    fields = {"dir": 206, "speed": 7.1} | fields
    return {"name": name, "tags": {"turbine": turbine}, "fields": fields, "timestamp": START_S}


def test_telegraf():
    listener = Listener(example("telegraf"))
    listener.send("telegraf/host/wind", metric("T01"))
    listener.send("telegraf", {"metrics": [metric("T02", power=5), metric("x", "cpu"), metric(3)]})
    assert listener.send("telegraf/host/cpu", metric("x", "cpu")).ignored
    assert [sample.turbine for sample in listener.samples] == ["T01", "T02", "3"]
    assert listener.values == [(7.1, 206, None), (7.1, 206, 5), (7.1, 206, None)]
    assert (listener.seconds, listener.rejected) == ([0, 0, 0], [])


def test_weewx():
    listener = Listener(example("weewx"))
    loop = {"dateTime": str(START_S), "windSpeed_mph": "12.0", "windDir": "206"}
    listener.send("weather/loop", loop)
    listener.send("weather/loop", {"dateTime": f"{START_S + 2}.0", "windSpeed_mph": "0.0"})
    assert listener.values == [(5.36448, 206, None), (0, None, None)]
    assert (listener.seconds, listener.rejected) == ([0, 2], [])


def test_items_inherit_from_the_object_around_them():
    settings = (
        "fields = { items = 'data.rows', turbine = 'unit', speed = 'v.0', direction = 'v.1' }"
    )
    rows = [{"v": [7, 10]}, {"v": [8, 20], "unit": "B"}]
    listener = heard({"unit": "A", "time": START_S, "data": {"rows": rows}}, settings)
    assert [(s.turbine, s.direction_deg) for s in listener.samples] == [("A", 10), ("B", 20)]
    assert listener.seconds == [0, 0]


def test_several_sources_at_once():
    listener = Listener(
        source(), example("weewx"), example("telegraf"), source("topic = '+/{turbine}/x'")
    )
    listener.send(TOPIC, item())
    listener.send("telegraf/a", metric("T02"))
    listener.send("weather/loop", {"dateTime": START_S, "windSpeed_mph": 0})
    # Two sources match this topic, and the one that does not fit keeps quiet.
    listener.send("telegraf/T03/x", item())
    assert [sample.turbine for sample in listener.samples] == ["T01", "T02", "station", "T03"]
    assert listener.rejected == []


def test_a_subscription_that_another_covers_is_dropped():
    topics = ["a/{turbine}/#", "a/{turbine}", "a/T{turbine}/wind", "b/{turbine}", "b/{turbine}/#"]
    listener = Listener(*(source(f"topic = '{topic}'") for topic in topics))
    assert listener.decoder.subscriptions == ["a/+/#", "b/+/#"]


@pytest.mark.parametrize(
    ("settings", "payload", "words"),
    [
        ("", {"ws": 7, "met": {"wd": 5}}, ["'wind_speed'", "'ws', 'met.wd'", "fields.speed"]),
        ("", {"wind_speed": 7, "wd": 5}, ["'wd'", "fields.direction"]),
        ("", {"values": [item()]}, ["fields.items"]),
        ("", 206.4, ["{tag}", "topic"]),
        ("", item(wind_direction="off"), ["'off'", "missing_values"]),
        ("", item(time="01/02/2026 10:00"), ["'01/02/2026 10:00'", "time_format"]),
        ("", b"wind,turbine=T01 dir=206", ["not JSON", "format"]),
        ("fields.time = 'ts'", item(), ["'ts'", "fields.time"]),
        ("fields.quality = 'q'", item(q="OK"), ["'OK'", "good_quality"]),
        ("topic = 'scada/hill/WTG{turbine}'", item(), ["WTG{turbine}", "`topic`"]),
    ],
)
def test_a_rejection_names_the_cause_and_the_setting(settings, payload, words):
    (rejection,) = heard(payload, settings).rejected
    assert [word for word in words if word not in rejection.detail] == []


@pytest.mark.parametrize(
    ("name", "value", "unit", "read_deg"),
    [
        ("wind_to_direction", 10, "degrees", 190),
        ("wind_to_direction", 180, "degrees", 0),
        ("wind_to_direction", "NE", "degrees", 225),
        ("wind_to_direction", -90, "signed_degrees", 90),
        ("wind_to_direction", math.pi / 2, "radians", 270),
        ("wind_to_direction", 400, "degrees", 400),
        ("wind_from_direction", 10, "degrees", 10),
    ],
)
def test_a_direction_that_the_wind_goes_to_is_turned(name, value, unit, read_deg):
    for table in ("fields", "tags"):
        names = f'{table} = {{ speed = "wind_speed", direction = "{name}" }}'
        listener = heard(item(**{name: value}), f'{names}\ndirection_unit = "{unit}"')
        listener.wait(3)
        assert [angle_deg for _, angle_deg, _ in listener.values] == [read_deg]

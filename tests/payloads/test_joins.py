"""Tags that travel apart."""

from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.samples import Signal
from monitor.engine.times import SECOND_US
from monitor.ingest.payloads.joins.periodic import MAX_WAITING
from tests.payloads.support import START_S, Listener, example, source

TAGS = ("wind_speed", "wind_dir", "power")
REPORTING = ["periodic", "on_change"]


def per_tag(**changes):
    return Listener(example("topic-per-tag", **changes))


def send(listener, tag, value, seconds=None):
    payload = value if seconds is None else {"value": value, "timestamp": START_S + seconds}
    return listener.send(f"farm/T01/{tag}", payload)


def scan(number):
    return dict(zip(TAGS, (5 + number, 100 + number, 500 + number), strict=True))


@given(
    orders=st.lists(st.permutations(TAGS), min_size=1, max_size=8),
    period_s=st.sampled_from([None, 0.1, 1, 30, 600]),
    skewed=st.booleans(),
    reporting=st.sampled_from(REPORTING),
    restarts=st.booleans(),
)
def test_one_sample_a_scan_in_any_order(orders, period_s, skewed, reporting, restarts):
    listener = per_tag(reporting=reporting)
    for number, order in enumerate(orders):
        for place, tag in enumerate(order):
            seconds = period_s and number * period_s + skewed * place * 0.003
            send(listener, tag, scan(number)[tag], seconds)
            if restarts:
                listener.restart()
        assert len(listener.samples) == number + 1
    listener.wait(70)
    assert listener.values == [tuple(scan(number).values()) for number in range(len(orders))]
    assert listener.rejected == []
    assert {sample.timed for sample in listener.samples} == {period_s is not None}


@pytest.mark.parametrize("reporting", REPORTING)
@pytest.mark.parametrize("period_s", [None, 1, 600])
@pytest.mark.parametrize("order", list(permutations(TAGS[:2])))
def test_power_that_never_comes_costs_no_sample(order, period_s, reporting):
    listener = per_tag(reporting=reporting)
    for number in range(4):
        for tag in order:
            send(listener, tag, scan(number)[tag], period_s and number * period_s)
    listener.wait(3)
    assert listener.values == [(5 + n, 100 + n, None) for n in range(4)]
    assert listener.rejected == []


@pytest.mark.parametrize("order", list(permutations(TAGS)))
def test_a_batch_for_each_tag(order):
    listener = per_tag()
    for tag in order:
        batch = [{"value": scan(n)[tag], "timestamp": START_S + 600 * n} for n in (2, 1, 0)]
        listener.send(f"farm/T01/{tag}", batch)
    assert listener.values == [tuple(scan(number).values()) for number in range(3)]


@pytest.mark.parametrize("order", list(permutations(TAGS)))
@pytest.mark.parametrize("period_s", [1, 600])
def test_a_whole_scan_that_comes_late(order, period_s):
    listener = per_tag()
    for number in (0, 2, 1, 3):
        for tag in order:
            send(listener, tag, scan(number)[tag], number * period_s)
    assert listener.values == [tuple(scan(number).values()) for number in (0, 2, 1, 3)]


@pytest.mark.parametrize("order", list(permutations(TAGS)))
@pytest.mark.parametrize("lost", TAGS)
@pytest.mark.parametrize("timed", [True, False])
def test_a_lost_message_does_not_shift_the_later_scans(order, lost, timed):
    listener = per_tag()
    for number in range(5):
        for tag in order:
            if (number, tag) != (1, lost):
                send(listener, tag, scan(number)[tag], number if timed else None)
        listener.wait(1)
    listener.wait(3)
    listener.samples.sort(key=lambda sample: sample.time_us)
    assert listener.values[-3:] == [tuple(scan(number).values()) for number in (2, 3, 4)]
    assert len(listener.samples) == (4 if lost == "wind_dir" else 5)


def test_a_slow_speed_serves_the_directions_near_it():
    listener = per_tag()
    send(listener, "wind_speed", 7, 0)
    for seconds in (0, 20, 40, 60, 80):
        send(listener, "wind_dir", 100, seconds)
    listener.wait(70)
    assert (listener.seconds, listener.reasons) == ([0, 20, 40, 60], ["unpaired"])
    assert "tags.speed" in listener.rejected[0].detail
    assert "max_age_s" in listener.rejected[0].detail


def test_a_stale_speed_is_not_joined():
    listener = per_tag(max_age_s=5)
    send(listener, "wind_speed", 7)
    listener.wait(6)
    send(listener, "wind_dir", 100)
    listener.wait(10)
    assert (listener.samples, listener.reasons) == ([], ["unpaired", "unpaired"])


def test_a_fast_speed_adds_no_samples_and_no_rejections():
    listener = per_tag()
    for seconds in range(31):
        send(listener, "wind_speed", seconds, seconds)
        if seconds % 10 == 0:
            send(listener, "wind_dir", 100, seconds)
    listener.wait(70)
    assert listener.values == [(speed, 100, None) for speed in (0, 10, 20, 30)]
    assert listener.rejected == []


def test_calm_with_no_direction_is_a_sample():
    listener = per_tag()
    for number in range(3):
        send(listener, "wind_speed", 0, number * 600)
    listener.wait(70)
    assert (listener.values, listener.rejected) == ([(0, None, None)] * 3, [])


def test_time_spent_away_from_the_broker_is_no_time_waited():
    listener = per_tag()
    send(listener, "wind_dir", 100, 0)
    listener.now_us += 3600 * SECOND_US
    listener.restart()
    listener.wait(1)
    send(listener, "power", 500, 0)
    send(listener, "wind_speed", 7, 0)
    assert (listener.values, listener.rejected) == ([(7, 100, 500)], [])


@pytest.mark.parametrize("reporting", REPORTING)
@pytest.mark.parametrize("ahead_s", [300, 10**9])
def test_a_wrong_clock_does_not_lock_out_later_tags(reporting, ahead_s):
    listener = per_tag(reporting=reporting)
    send(listener, "wind_speed", 0, 86_400 + ahead_s)
    for number in range(3):
        for tag in reversed(TAGS):
            send(listener, tag, scan(number)[tag], 86_400 + number)
    assert listener.values[-3:] == [tuple(scan(number).values()) for number in range(3)]
    assert listener.reasons == []


@pytest.mark.parametrize("tag", TAGS)
def test_what_waits_is_bounded(tag):
    listener = per_tag()
    batch = [{"value": 7, "timestamp": START_S + n} for n in range(3 * MAX_WAITING)]
    listener.send(f"farm/T01/{tag}", batch)
    assert sum(map(len, listener.stored.values())) < 50 * MAX_WAITING


def test_other_tags_are_passed_over_with_a_hint():
    listener = per_tag()
    decoded = listener.send("farm/T01/WindDirection", b"\xff anything")
    assert decoded.rejected == []
    assert "'wind_dir'" in decoded.ignored
    assert "'WindDirection'" in decoded.ignored


@pytest.mark.parametrize("text", [b"NNE", b'"nne"', b"22.5\n", b"+022.50", b'{"value": "NNE"}'])
def test_a_value_as_bare_text(text):
    listener = per_tag(direction_unit="compass")
    send(listener, "wind_speed", 7)
    send(listener, "wind_dir", text)
    listener.wait(3)
    assert listener.values == [(7, 22.5, None)]


def test_a_retained_bare_value_is_of_unknown_age():
    listener = per_tag()
    listener.send("farm/T01/wind_dir", 206.4, retained=True)
    assert listener.reasons == ["old_retained"]


@pytest.mark.parametrize("reporting", REPORTING)
@pytest.mark.parametrize("order", list(permutations(["ws", "yaw", "error"])))
def test_nacelle_plus_vane(order, reporting):
    tags = {"speed": "ws", "nacelle": "yaw", "vane": "error"}
    listener = per_tag(tags=tags, reporting=reporting)
    for tag in order:
        send(listener, tag, {"ws": 7, "yaw": -715, "error": -12}[tag], 0)
    assert listener.values == [(7, 353, None)]
    assert listener.samples[0].signal is Signal.DIRECTION


def value(name, number, seconds=0, good=True):
    return {"id": name, "v": number, "q": good, "t": (START_S + seconds) * 1000}


def kepware(listener, *values):
    return listener.send("iotgateway", {"timestamp": 1, "values": values})


def test_kepware_with_several_turbines_and_scans_in_a_message():
    listener = Listener(example("kepware"))
    kepware(
        listener,
        *(value("Farm.T01.WindDir", 200 + n, n) for n in (1, 0)),
        *(value("Farm.T01.WindSpeed", 7 + n, n) for n in (1, 0)),
        value("Farm.T01.Gearbox.Temp", "hot"),
        value("Farm.T02.WindSpeed", 6),
        value("Farm.T02.Power", 50),
        value("Farm.T02.WindDir", 190),
    )
    listener.wait(3)
    assert [(s.site, s.turbine) for s in listener.samples] == [
        *(("Farm", "T02"), ("Farm", "T01"), ("Farm", "T01"))
    ]
    assert listener.values == [(6, 190, 50), (7, 200, None), (8, 201, None)]
    assert listener.rejected == []


@pytest.mark.parametrize("reporting", REPORTING)
@pytest.mark.parametrize("bad", ["WindSpeed", "WindDir"])
def test_no_older_value_stands_in_for_one_of_bad_quality(bad, reporting):
    listener = Listener(example("kepware", reporting=reporting))
    for seconds in range(3):
        tags = ("WindSpeed", "WindDir", "Power")
        kepware(
            listener,
            *(value(f"Farm.T01.{tag}", 7, seconds, (seconds, tag) != (1, bad)) for tag in tags),
        )
    assert (listener.seconds, listener.reasons) == ([0, 2], ["bad_quality"])
    assert len(listener.blanks) == 1


def test_on_change_holds_a_direction_however_old():
    listener = Listener(example("kepware", reporting="on_change"))
    for hour in range(3):
        # The unchanged tag is sent again with its old time.
        kepware(listener, value("F.T.WindDir", 200), value("F.T.WindSpeed", 5 + hour, 3600 * hour))
    listener.wait(700)
    assert listener.values == [(speed, 200, None) for speed in (5, 6, 7)]
    assert listener.seconds == [0, 3600, 7200]


def test_the_keys_of_an_object_as_tags():
    tags = "tags = { pattern = '{turbine}_{tag}', speed = 'wind_ms', direction = 'wind_deg' }"
    listener = Listener(source(f"topic = 'plant'\n{tags}"))
    listener.send("plant", {"timestamp": START_S, "A_wind_ms": 7, "A_wind_deg": 10, "B_wind_ms": 8})
    listener.send("plant", {"timestamp": START_S, "B_wind_deg": 20})
    assert [sample.turbine for sample in listener.samples] == ["A", "B"]
    assert (listener.values, listener.seconds) == ([(7, 10, None), (8, 20, None)], [0, 0])


def test_two_sources_share_one_kepware_topic():
    mast = example(
        "kepware", tags={"pattern": "{site}.{turbine}.{tag}", "speed": "V", "direction": "D"}
    )
    listener = Listener(example("kepware"), mast)
    names = ("T01.WindSpeed", "T01.WindDir", "T01.Power", "Mast.V", "Mast.D")
    kepware(listener, *(value(f"Farm.{name}", 7) for name in names))
    assert listener.decoder.subscriptions == ["iotgateway/#"]
    assert [sample.turbine for sample in listener.samples] == ["T01", "Mast"]


@pytest.mark.parametrize(
    ("change", "samples"), [({"max_age_s": 30}, 1), ({"speed_unit": "mph"}, 0)]
)
def test_waiting_tags_outlast_new_settings_unless_their_meaning_changes(change, samples):
    listener = per_tag()
    send(listener, "wind_speed", 7, 0)
    listener.restart(source(), example("topic-per-tag", **change))
    send(listener, "wind_dir", 100, 0)
    listener.wait(3)
    assert (len(listener.samples), len(listener.stored)) == (samples, 1)


@pytest.mark.slow
@pytest.mark.parametrize("reporting", REPORTING)
@pytest.mark.parametrize("order", list(permutations(TAGS)))
def test_messages_that_a_broker_sends_again_change_no_sample(order, reporting):
    messages = [(tag, scan(number)[tag], number) for number in range(3) for tag in order]
    for start, end in combinations(range(len(messages) + 1), 2):
        listener = per_tag(reporting=reporting)
        for message in messages[:end] + messages[start:]:
            send(listener, *message)
        listener.wait(3)
        assert listener.by_time == {number: tuple(scan(number).values()) for number in range(3)}

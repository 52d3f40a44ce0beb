"""Tags that come late or out of order, or to a monitor whose own clock is wrong."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.times import HOUR_US, SECOND_US
from tests.payloads.support import EdgeNode, Listener, example
from tests.payloads.test_joins import REPORTING, TAGS, per_tag, scan, send

WEEK_S = 7 * 86_400
# The listener's clock starts a day after START_S, so the last of these is three hours ahead of it.
STARTS_S = st.sampled_from([-WEEK_S, 86_400 + 3 * 3600])
PERIODS_S = st.sampled_from([0.1, 1, 600])


def heard(listener, start_s, period_s):
    listener.wait(70)
    assert listener.rejected == []
    return {round((seconds - start_s) / period_s): row for seconds, row in listener.by_time.items()}


def expected(count):
    return {number: tuple(scan(number).values()) for number in range(count)}


@given(
    st.permutations([(n, tag) for n in range(8) for tag in TAGS]),
    STARTS_S,
    st.sampled_from([1, 600]),
)
def test_periodic_tags_in_any_order_at_all(messages, start_s, period_s):
    listener = per_tag()
    for number, tag in messages:
        send(listener, tag, scan(number)[tag], start_s + number * period_s)
        listener.restart()
    assert heard(listener, start_s, period_s) == expected(8)


@given(st.permutations(range(12)), STARTS_S, PERIODS_S, st.sampled_from(REPORTING))
def test_whole_scans_in_any_order(numbers, start_s, period_s, reporting):
    listener = per_tag(reporting=reporting)
    for number in numbers:
        for tag in TAGS:
            send(listener, tag, scan(number)[tag], start_s + number * period_s)
    assert heard(listener, start_s, period_s) == expected(12)


@pytest.mark.parametrize("start_s", [-WEEK_S, 86_400 + 3 * 3600])
def test_a_backlog_of_changes_among_live_ones(start_s):
    listener = per_tag(reporting="on_change")
    for number in (0, 100):
        for tag in TAGS:
            send(listener, tag, scan(number)[tag], start_s + 100 * number)
    wanted = {0: (5, 100, 500), 100: (105, 200, 600)}
    for number in range(1, 100):
        late_s, live_s = start_s + 100 * number, start_s + 100 * (100 + number)
        send(listener, "wind_speed", number, late_s)
        send(listener, "wind_speed", -number, live_s)
        if number == 50:
            send(listener, "wind_dir", 150, late_s)
        listener.restart()
        wanted[number] = (number, 100 if number < 50 else 150, 500)
        wanted[100 + number] = (-number, 200, 600)
    assert heard(listener, start_s, 100) == wanted
    assert sum(map(len, listener.stored.values())) < 1000


def test_a_late_change_is_never_joined_with_a_value_that_did_not_hold_then():
    listener = per_tag(reporting="on_change")
    for number in range(30):
        for tag in TAGS:
            send(listener, tag, scan(number)[tag], 600 * number)
    send(listener, "wind_speed", 9, 600 * 10 + 300)
    listener.wait(3)
    assert (len(listener.samples), listener.reasons) == (30, ["unpaired"])


@pytest.mark.parametrize("reporting", REPORTING)
def test_a_clock_that_is_set_back_does_not_prolong_a_wait(reporting):
    listener = per_tag(reporting=reporting)
    send(listener, "wind_speed", 7, 0)
    send(listener, "wind_dir", 100, 0)
    listener.now_us -= 3 * HOUR_US
    listener.wait(3)
    assert listener.values == [(7, 100, None)]


def test_a_clock_that_is_put_right_does_not_date_a_repeat_in_the_future():
    listener = Listener(example("sparkplug"))
    true_s = listener.now_us // SECOND_US + 3 * 3600
    listener.send(*EdgeNode().device_birth("T", true_s, WindSpeed=7.0, WindDir=9.0, Power=1))
    listener.now_us += 3 * HOUR_US
    listener.wait(400)
    assert [s.time_us / SECOND_US - true_s for s in listener.samples] == pytest.approx(
        [0, 300], abs=1
    )


def test_tags_do_not_pile_up_while_a_long_queue_is_read():
    listener = per_tag()
    for number in range(100):
        listener.now_us += SECOND_US // 10
        for tag in TAGS[:2]:
            send(listener, tag, 7, number)
    assert len(listener.samples) >= 50

"""Samples from a pause that arrive after it has ended, through the engine and a real webhook."""

import time

import pytest

from monitor.engine.times import DAY_US, rfc3339
from monitor.service.notify import notifier, planned_work
from tests.farm import START_US, make_farm
from tests.service.intake import offline
from tests.service.plant import messages

pytestmark = pytest.mark.slow
PAUSE = {"id": "1", "for": "2d"}


@pytest.fixture(autouse=True)
def on_day(monkeypatch):
    """Sets the monitor's clock."""

    def set_clock(day):
        now_us = round(START_US + day * DAY_US)
        monkeypatch.setattr(time, "time", lambda: now_us / 1e6)
        monkeypatch.setattr(time, "time_ns", lambda: now_us * 1000)

    monkeypatch.setattr(notifier, "REVIEW_EVERY_S", 0)
    set_clock(3)
    return set_clock


def stuck(from_day, to_day):
    """A function that gives the messages of some days, in which T02 sticks between these."""
    farm = make_farm(turbines=5, days=8)
    farm.direction_deg[farm.at(from_day) : farm.at(to_day), 1] = 123.0
    everything = messages(farm.samples())
    return lambda start, stop: everything[5 * farm.at(start) : 5 * farm.at(stop)]


def in_pieces(monitor, sent):
    for at in range(0, len(sent), 100):
        monitor.receive(sent[at : at + 100])


def kinds(monitor):
    return [record.kind for record in monitor.fleet.logbook.latest()]


def pause_days_3_to_5(folder, days, on_day, paused="T02"):
    with offline(folder) as monitor:
        monitor.receive([*days(0, 3), (f"vanewatch/control/hill/{paused}/pause", PAUSE)])
        on_day(8)
        monitor.pass_quiet_time(0)
        assert monitor.fleet.logbook.pauses() == []


@pytest.mark.parametrize("paused", ["T02", "_site"])
@pytest.mark.parametrize(("to_day", "told"), [(4, False), (7, True)])
def test_a_fault_is_told_only_if_it_outlasts_the_pause(
    tmp_path, webhook, on_day, paused, to_day, told
):
    days = stuck(3.2, to_day)
    pause_days_3_to_5(tmp_path, days, on_day, paused)
    with offline(tmp_path, webhook.url) as monitor:
        in_pieces(monitor, days(3, 4.9))
        assert (kinds(monitor), webhook.titles) == (["stuck"], [])
        in_pieces(monitor, days(4.9, 8))
    assert ["still open" in one for one in webhook.titles] == ([True, False] if told else [])


def test_a_fault_that_was_mended_just_before_the_end_is_not_told(tmp_path, webhook, on_day):
    days = stuck(3.2, 4.98)
    pause_days_3_to_5(tmp_path, days, on_day)
    with offline(tmp_path, webhook.url) as monitor:
        in_pieces(monitor, days(3, 4.9))
        for message in days(4.9, 5.05):
            monitor.receive([message])
        in_pieces(monitor, days(5.05, 6))
        (record,) = monitor.fleet.logbook.latest()
    assert record.stages[-1].ended_at < rfc3339(START_US + 5 * DAY_US) < record.resolved_at
    assert webhook.titles == []


def test_a_turbines_own_late_upload_is_covered_too(tmp_path, webhook, on_day):
    days = stuck(3.2, 4)
    pause_days_3_to_5(tmp_path, days, on_day)
    with offline(tmp_path, webhook.url) as monitor:
        monitor.receive(one for one in days(3, 6) if "T02" not in one[0])
        monitor.receive(one for one in days(3, 6) if "T02" in one[0])
        assert "stuck" in kinds(monitor)
    assert not any("stuck" in one["title"] + one["message"] for one in webhook.taken)


@pytest.mark.parametrize(("fault", "told"), [((3.2, 4), 0), ((6, 7), 2)])
def test_a_pause_that_ran_out_at_the_broker_covers_its_own_time_only(
    tmp_path, webhook, on_day, fault, told
):
    days = stuck(*fault)
    command = PAUSE | {"sent_at": rfc3339(START_US + 3 * DAY_US)}
    on_day(8)
    with offline(tmp_path, webhook.url) as monitor:
        monitor.receive([*days(0, 3), ("vanewatch/control/hill/T02/pause", command)])
        in_pieces(monitor, days(3, 8))
        monitor.pass_quiet_time(0)
        assert (kinds(monitor), len(webhook.taken)) == (["stuck"], told)


def test_a_fault_is_told_if_the_rest_of_its_samples_never_come(
    tmp_path, webhook, on_day, monkeypatch
):
    days = stuck(3.2, 7)
    pause_days_3_to_5(tmp_path, days, on_day)
    with offline(tmp_path, webhook.url) as monitor:
        monitor.receive(days(3, 4))
        assert webhook.titles == []
        monkeypatch.setattr(planned_work, "LONGEST_WAIT_S", 0)
        monitor.receive([])
    assert ["stuck, still open" in title for title in webhook.titles] == [True]

"""Who is told what, through real HTTP servers."""

import time
from types import SimpleNamespace

import pytest

from monitor.engine.records import Note, Pause
from monitor.fleet.notices import Notice
from monitor.service.notify import channel, courier, notifier
from monitor.service.notify.settings import NotifySettings
from monitor.storage.folder import writing
from monitor.storage.store import Shelf
from tests.work.alerts import alert, day
from tests.work.desk import open_desk
from tests.work.servers import SECRET, Webhook, mail_server

pytestmark = pytest.mark.slow
NEW, CHANGED, STILL_OPEN = (
    f"north/T1: offset, {event} (warning)" for event in ("new", "changed", "still open")
)
RESOLVED = "north/T1: offset, resolved"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(notifier, "REVIEW_EVERY_S", 0)


@pytest.fixture
def pass_hours(monkeypatch):
    def advance(hours):
        monkeypatch.setattr(time, "time", lambda before=time.time: before() + hours * 3600)

    return advance


@pytest.fixture
def desk(tmp_path, webhook):
    with open_desk(tmp_path, {"url": webhook.url}) as opened:
        yield opened


def test_an_incident_is_told_from_its_beginning_to_its_end_and_then_forgotten(desk, webhook):
    for state in ("firing", "updated", "resolved"):
        desk.deliver(alert(state))
    assert webhook.titles == [NEW, CHANGED, RESOLVED]
    assert list(desk.store.items(Shelf.NOTIFICATIONS, object)) == []


def test_incidents_that_come_close_together_are_one_message_for_each_site(tmp_path, webhook):
    with open_desk(tmp_path, {"url": webhook.url, "group_wait_s": 2}) as desk:
        for number in range(5):
            desk.turn(*(alert(turbine=f"T{number}{unit}") for unit in range(10)))
        desk.deliver(alert(site="south"))
    assert webhook.titles == ["north: 50 incidents, 50 new", "south/T1: offset, new (warning)"]
    assert all(f"T{number:02}" in webhook.taken[0]["message"] for number in range(50))


def test_a_channel_follows_an_incident_from_when_it_passes_the_filters(tmp_path, webhook):
    table = {"url": webhook.url, "sites": ("north",), "min_severity": "critical"}
    with open_desk(tmp_path, table) as desk:
        desk.deliver(alert(), alert(site="south", severity="critical"), alert(turbine="T2"))
        desk.deliver(alert("updated", severity="critical"))
        desk.deliver(alert("updated"))
        desk.deliver(alert("resolved"), alert("resolved", turbine="T2"))
    assert webhook.titles == ["north/T1: offset, new (critical)", CHANGED, RESOLVED]


def test_a_site_is_known_however_it_is_typed_and_a_misspelt_one_is_reported(webhook, caplog):
    table = NotifySettings(url=webhook.url, sites=("Co\u0302te ", "nroth"))
    assert table.wants("Côte", "warning")
    notifier.Recipients([table]).warn_of_unknown_sites(["Côte", "north"])
    assert caplog.messages == ["the channel webhook names the site 'nroth', which has sent nothing"]


def test_reminders_stop_with_an_ack_until_it_gets_worse(desk, webhook, pass_hours):
    desk.deliver(alert(offset_deg=10.0))
    for hours in (23, 2):
        pass_hours(hours)
        desk.deliver()
    assert webhook.titles == [NEW, STILL_OPEN]
    desk.logbook.acknowledge(*desk.logbook.open_incidents(), Note(time=day(3), action="ack"))
    pass_hours(100)
    desk.deliver(alert("updated", offset_deg=12.0))
    assert len(webhook.taken) == 2
    desk.deliver(alert("updated", offset_deg=15.0))
    assert webhook.titles[2:] == [CHANGED]
    [record] = desk.logbook.open_incidents()
    assert (record.ack, [note.action for note in record.notes]) == (None, ["ack", "ack_lapsed"])


@pytest.mark.parametrize("paused", ["T1", None])
def test_a_pause_tells_nothing_and_its_end_tells_what_is_still_wrong(desk, webhook, paused):
    desk.deliver(alert())
    desk.logbook.begin_pause(Pause(site="north", turbine=paused, since=day(1), until=day(9)))
    desk.deliver(alert("updated"), alert(incident="new"), alert(incident="passing"))
    desk.deliver(alert("resolved", incident="passing"))
    assert webhook.titles == [NEW]
    desk.logbook.end_pause("north", paused)
    desk.deliver()
    assert webhook.titles == [NEW, "north: 2 incidents, 2 still open"]


def test_a_dead_server_and_a_crash_lose_nothing(tmp_path, webhook, caplog):
    webhook.status = lambda _: 500
    with open_desk(tmp_path, {"url": webhook.url}) as desk:
        desk.turn(alert(), alert(turbine="T2"))
        desk.turn(alert("resolved", turbine="T2"))
        desk.turn_until(lambda: desk.notifier.deliveries()[0].failures >= 3)
        assert desk.notifier.deliveries()[0].waiting == 2
        desk.notifier.finish(30)
    assert caplog.text.count("cannot notify webhook: the server answered with HTTP status 500") == 1
    webhook.status = lambda _: 200
    for _ in range(2):
        with open_desk(tmp_path, {"url": webhook.url}, still_open=[alert()]) as desk:
            desk.deliver()
    [message] = webhook.taken
    assert message["title"] == "north: 2 incidents, 1 new, 1 resolved"
    assert "(recovered). It was: T2 is firing" in message["message"]
    assert SECRET not in caplog.text


def test_failures_are_tried_again_ever_more_slowly(desk, webhook, monkeypatch):
    monkeypatch.setattr(courier, "FIRST_RETRY_S", 0.1)
    times_s = []
    webhook.status = lambda _: times_s.append(time.monotonic()) or 500
    desk.turn(alert())
    desk.turn_until(lambda: len(times_s) >= 4)
    assert all(times_s[n + 1] - times_s[n] >= 0.1 * 2**n for n in range(3))


def test_a_server_that_hangs_holds_up_no_other_and_misses_no_change(tmp_path, webhook):
    with Webhook() as slow, open_desk(tmp_path, {"url": slow.url}, {"url": webhook.url}) as desk:
        slow.answering.clear()
        desk.turn(alert())
        desk.turn_until(lambda: webhook.taken and slow.attempts)
        desk.turn(alert("resolved"))
        desk.turn_until(lambda: len(webhook.taken) == 2)
        assert slow.taken == []
        slow.answering.set()
        desk.deliver()
    assert slow.titles == webhook.titles == [NEW, RESOLVED]


def test_a_message_that_is_always_refused_holds_up_no_other_site(desk, webhook):
    webhook.status = lambda message: 400 if "north" in message["title"] else 200
    desk.turn(alert(), alert(site="south"))
    desk.turn_until(lambda: webhook.taken)
    desk.notifier.finish(30)
    assert webhook.titles == ["south/T1: offset, new (warning)"]


def test_a_message_that_keeps_failing_delays_no_news_and_stays_failing(desk, webhook, monkeypatch):
    webhook.status = lambda message: 400 if "north" in message["title"] else 200
    now_s = [0.0]
    monkeypatch.setattr(courier, "time", SimpleNamespace(monotonic=lambda: now_s[0]))
    for _ in range(20):
        now_s[0] += courier.LONGEST_RETRY_S
        desk.turn(alert())
        desk.notifier.finish(30)
    desk.turn(alert(site="south"))
    desk.turn_until(lambda: desk.notifier.deliveries()[0].sent)
    assert desk.notifier.deliveries()[0].is_failing
    desk.notifier.finish(30)


def subjects(received, user):
    return [one["Subject"] for one in list(received) if one["To"].startswith(f"{user}@")]


@pytest.mark.parametrize(("bad", "cause"), [("gone", "SMTP 550"), ("slow", "in time")])
def test_a_bad_address_counts_as_failing_and_delays_no_other(tmp_path, monkeypatch, bad, cause):
    monkeypatch.setattr(courier, "FIRST_RETRY_S", 3600)
    monkeypatch.setattr(channel, "ANSWER_TIMEOUT_S", 3)
    with mail_server() as (url, received):
        url = url.replace("to=", f"rto=3&to={bad}@plant.example,")
        with open_desk(tmp_path, {"url": url}) as desk:
            desk.turn(*(alert(site=f"site {number}") for number in range(12)))
            desk.turn_until(lambda: desk.notifier.deliveries()[0].sent == 12)
            desk.turn(alert(site="site 0", turbine="T2"))
            desk.turn_until(lambda: desk.notifier.deliveries()[0][1:3] == (13, 1))
    assert subjects(received, "crew")[12:] == ["site 0/T2: offset, new (warning)"]
    [delivery] = desk.notifier.deliveries()
    assert (delivery.channel, delivery.waiting) == ("email", 13)
    assert delivery.problem.startswith("address 1 of 2: ") and cause in delivery.problem


def test_a_dead_chat_delays_no_other_of_its_url(tmp_path, webhook, monkeypatch):
    monkeypatch.setattr(courier, "FIRST_RETRY_S", 3600)
    webhook.status = lambda message: 404 if message["channel"] == "gone" else 200
    url = f"mmost://127.0.0.1:{webhook.server_port}/{SECRET}?channel=gone,crew"
    with open_desk(tmp_path, {"url": url}) as desk:
        desk.turn(alert(), alert(site="south"))
        desk.turn_until(lambda: desk.notifier.deliveries()[0][1:3] == (2, 1))
    assert [message["channel"] for message in webhook.taken] == ["crew", "crew"]


@pytest.mark.parametrize("name", ["email", "renamed"])
def test_an_address_that_is_put_right_gets_what_waited_and_no_other_does(tmp_path, name):
    with mail_server() as (url, received):
        with open_desk(tmp_path, {"url": f"{url},gone@plant.example"}) as desk:
            desk.turn(alert(), alert("resolved"))
            desk.turn_until(lambda: desk.notifier.deliveries()[0].sent)
            desk.notifier.finish(30)
        with open_desk(tmp_path, {"url": f"{url},boss@plant.example", "name": name}) as desk:
            desk.deliver()
            assert list(desk.store.items(Shelf.NOTIFICATIONS, object)) == []
    assert subjects(received, "crew") == subjects(received, "boss") == [RESOLVED]


def test_what_waited_for_a_channel_in_version_0_2_reaches_each_of_its_addresses(tmp_path):
    place = {"site": "north", "turbine": "T1", "incident": "1"}
    report = {"event": "resolved", "turbine": "T1", "kind": "offset", "severity": "warning"}
    with writing(tmp_path) as store:
        entry = {"channel": "email", "told_s": 1.0, "waiting": report | {"text": "."}} | place
        store.put(Shelf.NOTIFICATIONS, "email\tnorth\t1\t", entry)
        store.put(Shelf.FACTS, "channels", ["email"])
        store.commit()
    with mail_server() as (url, received):
        for _ in range(2):
            with open_desk(tmp_path, {"url": f"{url},boss@plant.example"}) as desk:
                desk.deliver()
    assert subjects(received, "crew") == subjects(received, "boss") == [RESOLVED]


def test_a_channel_that_is_put_right_under_another_name_gets_what_waited(tmp_path, webhook):
    with open_desk(tmp_path, {"url": webhook.url, "name": "old", "group_wait_s": 600}) as desk:
        desk.turn(alert(), alert("resolved"))
    with open_desk(tmp_path) as desk:
        desk.turn()
    with open_desk(tmp_path, {"url": webhook.url}) as desk:
        desk.deliver()
    assert webhook.titles == [RESOLVED]


def test_a_trouble_of_the_monitor_is_told_once_each_time_it_comes(tmp_path, webhook):
    lost = Notice("session_lost", "Samples were lost.", 1.0, until_s=2.0)
    elsewhere = Notice("site_set_aside", "It is not watched.", 1.0, site="south")
    for troubles in ([lost, elsewhere], [lost], [], [lost]):
        with open_desk(tmp_path, {"url": webhook.url, "sites": ("north",)}) as desk:
            desk.notifier.take_troubles(troubles)
            desk.deliver()
    assert webhook.titles == ["vanewatch: session lost, new (warning)"] * 2


def test_a_new_channel_hears_what_is_open_and_no_old_news(tmp_path, webhook):
    with open_desk(tmp_path) as desk:
        desk.turn(alert(), alert(turbine="T2"), alert("resolved", turbine="T2"))
    with open_desk(tmp_path, {"url": webhook.url}, still_open=[alert()]) as desk:
        desk.deliver()
    assert webhook.titles == [STILL_OPEN]

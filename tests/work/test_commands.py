"""What ack, pause, resume and replaced do, on a real store and engine with no broker."""

import json
import time
from contextlib import contextmanager
from itertools import count

import pytest

from monitor.engine.settings import DetectionSettings
from monitor.errors import UserError
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox
from monitor.history.incidents import Query, read_incidents
from monitor.service.commands import BadCommandError, Commands
from monitor.service.control import new_command
from monitor.service.status import read_status
from monitor.storage.folder import writing
from monitor.storage.journal import Feed
from tests.farm import NOW_US, make_farm
from tests.service.state_fixture import message

pytestmark = pytest.mark.slow
_ids = count()


class Monitor:
    def __init__(self, store):
        self._store, self._outbox = store, Outbox(store)
        self.fleet = Fleet(store, self._outbox, DetectionSettings())
        self.fleet.load()
        self.commands = Commands(store, self._outbox, self.fleet, self.fleet.apply, "")

    def feed(self, samples):
        self.fleet.apply(Feed(site="hill", now_us=NOW_US, samples=samples))
        self.commit()

    def commit(self):
        self.fleet.end_record()
        self._store.commit()

    def send(self, path, fields=None):
        """The reply's outcome and message."""
        payload = {"id": str(next(_ids))} | (fields or {})
        self.commands.handle(message(f"vanewatch/control/hill/{path}", payload))
        self.commit()
        *_, last = (one for _, one in iter(self._outbox.next_unsent, None) if not one.retain)
        reply = json.loads(last.payload)
        return f"{reply['outcome']} {reply['message']}"


@contextmanager
def started(folder):
    """Leaving it is like a crash."""
    with writing(folder) as store:
        yield Monitor(store)


@pytest.fixture(scope="module")
def plant():
    """T02 turns by 15° on day 8, and by 45° more on day 10. The samples before and after that."""
    farm = make_farm(turbines=5, days=16)
    farm.direction_deg[farm.at(8) :, 1] += 15
    farm.direction_deg[farm.at(10) :, 1] += 45
    return farm.samples()[: 5 * farm.at(10)], farm.samples()[5 * farm.at(10) :]


def paused(folder):
    return {one.turbine: one.pause_note for one in read_status(folder) if one.paused_until}


def test_an_ack_outlives_a_crash_is_done_once_and_lapses_when_it_gets_worse(tmp_path, plant):
    ack = {"id": "ticket", "note": "Crew\non\x1b Friday"}
    with started(tmp_path) as monitor:
        monitor.feed(plant[0])
        assert monitor.send("T01/ack") == "refused hill/T01 has no open incident to acknowledge"
        assert monitor.send("T02/ack", ack).startswith("done hill/T02: 1 incident in hand (offset)")
    with started(tmp_path) as monitor:
        assert [one.note for one in read_status(tmp_path)[0].acknowledged] == ["Crew on Friday"]
        monitor.feed(plant[1])
        assert monitor.send("T02/ack", ack).startswith("done")
    [record] = read_incidents(tmp_path, Query())
    assert (record.ack, [note.action for note in record.notes]) == (None, ["ack", "ack_lapsed"])


def test_replaced_closes_the_fault_and_holds_the_new_sensor_to_the_healthy_level(tmp_path, plant):
    with started(tmp_path) as monitor:
        monitor.feed(plant[0])
        assert monitor.send("_site/replaced") == "refused replaced needs a turbine"
        assert monitor.send("T02/replaced", {"note": "serial 4711"}).startswith("done")
    with started(tmp_path) as monitor:
        monitor.feed(plant[1])
    old, new = read_incidents(tmp_path, Query())
    assert (old.resolution, old.notes[0].text) == ("replaced", "serial 4711")
    assert new.is_open
    assert new.evidence["offset_deg"] == pytest.approx(60, abs=5)


def test_pauses_overlap_outlive_a_crash_and_end_by_themselves(tmp_path, plant, monkeypatch):
    with started(tmp_path) as monitor:
        monitor.feed(plant[0])
        assert monitor.send(" T02/resume") == "refused hill/T02 is not paused"
        assert monitor.send("T02/pause", {"for": "2d", "note": "vane"}).startswith("done")
        assert monitor.send("_site/pause", {"for": "1h", "note": "grid"}).startswith("done")
        assert "paused with its site" in monitor.send("T01/resume")
    with started(tmp_path) as monitor:
        assert paused(tmp_path) == {f"T0{n}": "grid" for n in range(1, 6)} | {"T02": "vane"}
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3700)
        monitor.commands.work.end_due_pauses()
        assert len(monitor.fleet.logbook.pauses()) == 2, "a backlog may hold the pause's samples"
        monitor.commands.work.level_at_s = time.monotonic()
        monitor.commands.work.end_due_pauses()
        monitor.commit()
        assert paused(tmp_path) == {"T02": "vane"}
        assert monitor.send("_site/resume") == "done hill: resumed"
    assert paused(tmp_path) == {}
    [record] = read_incidents(tmp_path, Query())
    assert [note.action for note in record.notes] == ["pause", "pause", "resume"]


def test_the_engine_is_given_the_later_end_of_two_pauses(tmp_path, plant):
    with started(tmp_path) as monitor:
        monitor.feed(plant[0][:50])
        site, hours = monitor.fleet.sites["hill"], {}

        def note_end(turbine, until_us, pause=site.pause):
            left_h = max(0, round((until_us / 1e6 - time.time()) / 3600))
            hours.update(dict.fromkeys([turbine] if turbine else ["T01", "T02"], left_h))
            return pause(turbine, until_us)

        site.pause = note_end
        for path, length, expected in [
            ("T02/pause", "9h", {"T02": 9}),
            ("_site/pause", "2h", {"T01": 2, "T02": 9}),
            ("T02/resume", "", {"T01": 2, "T02": 2}),
            ("_site/resume", "", {"T01": 0, "T02": 0}),
        ]:
            monitor.send(path, {"for": length})
            assert hours == expected


def test_the_pause_of_a_site_that_is_gone_ends_too(tmp_path, plant, monkeypatch):
    with started(tmp_path) as monitor:
        monitor.feed(plant[0][:1])
        monitor.send("_site/pause", {"for": "1h"})
        monitor.send("T01/retire")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3700)
    with started(tmp_path) as monitor:
        monitor.commands.work.level_at_s = time.monotonic()
        monitor.commands.work.end_due_pauses()
        monitor.feed(plant[0][:50])
    assert paused(tmp_path) == {}


def test_a_pause_that_makes_no_sense_is_refused(tmp_path, plant):
    with started(tmp_path) as monitor:
        monitor.feed(plant[0][:50])
        for path, fields, cause in [
            ("T02/pause", {}, "such as 90m"),
            ("T02/pause", {"for": "2"}, "such as 90m"),
            ("T02/pause", {"for": "-2d"}, "such as 90m"),
            ("T02/pause", {"for": "400d"}, "366 days at most"),
            ("T02/pause", {"for": "2d", "sent_at": "2020-01-01T00:00:00Z"}, "was over before"),
            ("T99/pause", {"for": "2d"}, "no turbine 'T99'"),
        ]:
            assert cause in monitor.send(path, fields)
        with pytest.raises(BadCommandError, match="note"):
            monitor.send("T02/ack", {"note": "x" * 501})
    assert paused(tmp_path) == {}
    with pytest.raises(UserError, match="500 characters"):
        new_command("ack", "x" * 501)

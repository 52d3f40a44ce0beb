"""A site's old slots, times and checkpoints in the store, through crashes and training."""

import json
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from monitor.engine import checkpoints, judging
from monitor.engine.times import DAY_US, rfc3339
from monitor.fleet import journal
from monitor.service.status import read_status
from monitor.storage.folder import reading
from monitor.storage.journal import CatchUp, Retire
from monitor.storage.store import Shelf
from tests.engine.test_far_behind import DOWN_US, ORDERS, UP_US, month_of_faults
from tests.farm import START_US, make_farm, payload
from tests.service import arrivals
from tests.service.intake import offline
from tests.service.plant import expected_alerts, messages
from tests.service.running import vanewatch
from tests.service.test_recovery import counts, feed, started, stored_alerts

pytestmark = pytest.mark.slow


def pages(folder, shelf=Shelf.PAGES):
    with reading(folder) as store:
        return [key.split("\n") for key in store.keys(shelf, "", "~")]


@pytest.mark.parametrize("order", ["turbine_after_turbine", "at_random"])
def test_crashes_during_a_months_backlog_lose_and_double_nothing(tmp_path, monkeypatch, order):
    """Saves are rare, so most crashes find pages that are newer than the site's snapshot."""
    monkeypatch.setattr(journal, "MIN_JOURNAL_SAMPLES", 3000)
    monkeypatch.setattr(journal, "JOURNAL_SAMPLES_PER_TURBINE", 0)
    monkeypatch.setattr(judging, "SLICE_CELLS", 2000)
    monkeypatch.setattr(checkpoints, "_LARGE_BYTES", 20_000)
    samples, chance = month_of_faults()[0], random.Random(0)
    sent = [one for one in samples if one.time_us < DOWN_US]
    sent += sorted((one for one in samples if DOWN_US <= one.time_us < UP_US), key=ORDERS[order])
    sent += [one for one in samples if one.time_us >= UP_US]
    for start in range(0, len(sent), 4000):
        with started(tmp_path) as (fleet, store):
            for at in range(max(start - 1000, 0), start + 4000, 1000):
                feed(fleet, store, sent[at : at + 1000])
                if chance.random() < 0.3:
                    fleet.apply(CatchUp(site="hill"))
            feed(fleet, store, [])
            feed(fleet, store, sent[start + 4000 : start + 5000], commit=False)
    with started(tmp_path) as (fleet, store):
        while fleet.sites["hill"].late_samples:
            fleet.apply(CatchUp(site="hill"))
        feed(fleet, store, samples[-20_000:])
        fleet.save_all()
    assert counts(read_status(tmp_path)) == Counter((one.site, one.turbine) for one in samples)
    alerts = stored_alerts(tmp_path)
    assert len({alert["id"] for alert in alerts}) == len(alerts)
    found = [one for one in arrivals.incidents_of(alerts) if one.resolution != "withdrawn"]
    wanted = arrivals.incidents_of(expected_alerts(samples))
    assert (len(wanted), arrivals.unmatched(wanted, found)) == (3, ([], []))
    assert pages(tmp_path, Shelf.OLD_PAGES) == []


def test_pages_expire_and_go_with_their_site(tmp_path):
    samples = make_farm(2, days=60).samples()
    with started(tmp_path) as (fleet, store):
        for start in range(0, len(samples), 1000):
            feed(fleet, store, samples[start : start + 1000])
        fleet.save_all()
        kept = pages(tmp_path)
        assert 32 <= len({day for _, day, _ in kept}) <= 41
        assert sum(name == "judge" for _, _, name in kept) <= 9
        for turbine in ("T01", "T02"):
            fleet.apply(Retire(site="hill", turbine=turbine))
        feed(fleet, store, [])
    assert pages(tmp_path) == []


def write_csv(path, samples):
    rows = [{"turbine": one.turbine} | payload(one) for one in samples]
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return path


def test_the_hours_that_a_training_export_lacks_are_judged_live(tmp_path):
    farm = make_farm(days=45)
    farm.direction_deg[farm.at(44.4) :, 1] = 77
    lacking = [one for one in farm.samples()[-108 * 4 :] if one.turbine == "T02"]
    farm.sent[-108:, 1] = False
    export, state = write_csv(tmp_path / "export.csv", farm.samples()), tmp_path / "state"
    assert vanewatch("replay", export, "--site", "hill", "--state", state).returncode == 0
    with offline(state) as monitor:
        monitor.receive(messages([*lacking, farm.samples()[-3000]]))
        assert +Counter(monitor.observed.rejected) == {"duplicate": 1}
        assert [(one.turbine, one.kind) for one in monitor.fleet.sites["hill"].incidents()] == [
            ("T02", "stuck")
        ]


def test_what_is_too_late_raises_a_notice_whose_remedy_finds_the_fault(tmp_path):
    samples = month_of_faults()[0]
    later = [replace(one, time_us=one.time_us + 10 * DAY_US) for one in samples[-2000:]]
    stuck = [one for one in samples if one.turbine == "T03" and one.direction_deg == 77]
    with offline(tmp_path / "state") as monitor:
        monitor.receive(messages(later))
        assert monitor.observed.notices.current() == []
        monitor.receive(messages(stuck))
    with offline(tmp_path / "state") as monitor:
        (notice,) = monitor.observed.notices.current()
    assert notice.kind == "too_late"
    assert rfc3339(START_US + 12 * DAY_US) in notice.text
    assert "`vanewatch replay`" in notice.text
    export = write_csv(tmp_path / "export.csv", samples[: 14 * 144 * 5])
    alerts = map(json.loads, vanewatch("replay", export, "--json").stdout.splitlines())
    assert {(one["turbine"], one["kind"]) for one in alerts} == {("T03", "stuck")}

"""The fleet and its store, cut off at any point, without a broker."""

import json
import logging
import tempfile
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from monitor.engine.settings import DetectionSettings
from monitor.errors import UserError
from monitor.fleet import journal
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox, Outgoing
from monitor.service.status import read_status
from monitor.storage.folder import reading, writing
from monitor.storage.journal import Accept, Feed, Retire, SavedSite, Step, Tick
from monitor.storage.store import Shelf
from tests.farm import NOW_US
from tests.service.plant import expected_alerts, faulty_plant, in_time_order

DEFAULTS = DetectionSettings()


@cache
def two_sites():
    return in_time_order(faulty_plant("hill"), faulty_plant("dale", seed=1))


@cache
def alerts_of_two_sites():
    return expected_alerts(two_sites())


@contextmanager
def started(folder, detection=DEFAULTS, only=()):
    """Leaving the block is a crash: nothing is saved but what was committed."""
    with writing(folder) as store:
        fleet = Fleet(store, Outbox(store), detection)
        fleet.load(only)
        yield fleet, store


def feed(fleet, store, samples, commit=True):
    for name in dict.fromkeys(sample.site for sample in samples):
        own = [sample for sample in samples if sample.site == name]
        fleet.apply(Feed(site=name, now_us=NOW_US, samples=own))
    fleet.end_record()
    fleet.save_if_due()
    if commit:
        store.commit()


def stored_alerts(folder):
    with reading(folder) as store:
        sent = [one for _, one in store.items(Shelf.OUTBOX, Outgoing) if "/alerts/" in one.topic]
    return sorted((json.loads(one.payload) for one in sent), key=lambda alert: alert["site"])


def counts(statuses):
    return Counter({(one.site, one.turbine): one.samples for one in statuses})


@settings(max_examples=12)
@given(
    cuts=st.lists(st.tuples(st.integers(0, 20_000), st.integers(0, 400)), max_size=4),
    batch=st.integers(40, 900),
    journal_samples=st.sampled_from([700, 3000, 100_000]),
)
def test_crashes_at_any_point_change_no_alert_and_no_count(cuts, batch, journal_samples):
    """Each crash loses a batch that was not committed, and the broker repeats some that were."""
    samples = two_sites()
    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(journal, "MIN_JOURNAL_SAMPLES", journal_samples),
        patch.object(journal, "JOURNAL_SAMPLES_PER_TURBINE", 0),
    ):
        folder, done = Path(name), 0
        for cut, repeated in [*sorted(cuts), (len(samples), 0)]:
            with started(folder) as (fleet, store):
                for start in range(max(0, done - repeated), cut, batch):
                    feed(fleet, store, samples[start : min(start + batch, cut)])
                feed(fleet, store, samples[cut : cut + batch], commit=False)
            done = cut
            assert counts(read_status(folder)) == Counter(
                (s.site, s.turbine) for s in samples[:cut]
            )
        assert stored_alerts(folder) == alerts_of_two_sites() != []


# Either limit comes to about 2,000 samples for the 15 turbines.
@pytest.mark.parametrize(("in_all", "per_turbine"), [(2000, 1), (1, 133)])
def test_the_journal_stays_short_and_a_clean_stop_leaves_none(
    tmp_path, monkeypatch, in_all, per_turbine
):
    monkeypatch.setattr(journal, "MIN_JOURNAL_SAMPLES", in_all)
    monkeypatch.setattr(journal, "JOURNAL_SAMPLES_PER_TURBINE", per_turbine)
    samples, longest = two_sites(), 0
    with started(tmp_path) as (fleet, store):
        # A site that falls quiet must not hold the journal's start.
        feed(fleet, store, faulty_plant("idle")[:10])
        for start in range(0, len(samples), 200):
            feed(fleet, store, samples[start : start + 200])
            longest = max(longest, len(list(store.items(Shelf.JOURNAL, list[Step]))))
        assert 5 < longest <= 2000 / 200 + 3
        fleet.save_all()
        assert not list(store.items(Shelf.JOURNAL, list[Step]))


def test_commands_and_silence_are_recovered(tmp_path):
    with started(tmp_path) as (fleet, store):
        feed(fleet, store, faulty_plant())
        fleet.apply(Accept(site="hill", turbine="T02"))
        fleet.apply(Retire(site="hill", turbine="T05"))
        fleet.apply(Tick(site="hill", quiet_us=10**12))
        fleet.end_record()
        store.commit()
        before = fleet.sites["hill"].status()
    alerts = stored_alerts(tmp_path)
    with started(tmp_path) as (fleet, _):
        assert fleet.sites["hill"].status() == before
        assert [alert.kind for alert in fleet.sites["hill"].incidents()] == ["silent"]
        assert fleet.turbine_count == 4
    assert stored_alerts(tmp_path) == alerts


def test_a_journal_runs_under_its_own_settings_and_a_change_says_what_it_reset(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with started(tmp_path) as (fleet, store):
        feed(fleet, store, faulty_plant())
        before = fleet.sites["hill"].incidents(), counts(fleet.sites["hill"].status())
    # Under these the journal would have given no offset.
    changed = DetectionSettings(alpha=0.05, min_offset_deg=90)
    with started(tmp_path, changed) as (fleet, _):
        assert (fleet.sites["hill"].incidents(), counts(fleet.sites["hill"].status())) == before
    assert before[0]
    assert "alpha, min_offset_deg" in caplog.text
    assert "were reset" in caplog.text
    caplog.clear()
    with started(tmp_path, changed):
        assert "reset" not in caplog.text


def test_an_alert_that_only_the_recovering_engine_raises_is_sent(tmp_path):
    samples = faulty_plant()
    with started(tmp_path) as (_, store):
        store.put(Shelf.JOURNAL, 0, [Feed(site="hill", now_us=NOW_US, samples=samples)])
        store.commit()
    for _ in range(2):
        with started(tmp_path):
            assert stored_alerts(tmp_path) == expected_alerts(samples) != []


def test_recovery_saves_no_site_and_the_journal_is_cut_in_its_time(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MIN_JOURNAL_SAMPLES", 100)
    monkeypatch.setattr(journal, "JOURNAL_SAMPLES_PER_TURBINE", 0)
    samples = faulty_plant()
    for start, saved, records in ((0, [], 1), (40, [], 2), (80, ["hill"], 0)):
        with started(tmp_path) as (fleet, store):
            assert store.all_keys(Shelf.SITES) == []
            feed(fleet, store, samples[start : start + 40])
            assert store.all_keys(Shelf.SITES) == saved
            assert len(list(store.items(Shelf.JOURNAL, list[Step]))) == records
        assert counts(read_status(tmp_path)).total() == start + 40


def test_a_hole_in_the_journal_is_damage(tmp_path):
    with started(tmp_path) as (fleet, store):
        for sample in faulty_plant()[:3]:
            feed(fleet, store, [sample])
        store.delete(Shelf.JOURNAL, 1)
        store.commit()
    with pytest.raises(UserError, match="record 1 is missing"), started(tmp_path):
        pass


def test_a_site_from_a_newer_engine_is_refused_and_kept(tmp_path):
    with started(tmp_path) as (fleet, store):
        feed(fleet, store, faulty_plant()[:10])
        fleet.save_all()
        saved = store.get(Shelf.SITES, "hill", SavedSite)
        store.put(
            Shelf.SITES, "hill", newer := replace(saved, snapshot=b"\x7f" + saved.snapshot[1:])
        )
        store.commit()
    with pytest.raises(UserError, match="cannot read"), started(tmp_path):
        pass
    with reading(tmp_path) as store:
        assert store.get(Shelf.SITES, "hill", SavedSite) == newer


def test_a_site_that_is_not_listed_is_kept_but_not_watched(tmp_path, caplog):
    samples = two_sites()[:1000]
    with started(tmp_path) as (fleet, store):
        feed(fleet, store, samples)
        everything = counts(read_status(tmp_path))
    with started(tmp_path, only={"hill"}) as (fleet, _):
        assert (list(fleet.sites), fleet.turbine_count) == (["hill"], 5)
        assert {one.site for one in read_status(tmp_path)} == {"hill"}
        assert "'dale' is not in service.sites" in caplog.text
    with started(tmp_path):
        assert counts(read_status(tmp_path)) == everything


def test_a_site_whose_turbines_are_all_retired_starts_afresh_also_after_a_crash(tmp_path):
    hill = faulty_plant()
    with started(tmp_path) as (fleet, store):
        feed(fleet, store, hill[500:1000])
        for turbine in fleet.sites["hill"].turbines:
            fleet.apply(Retire(site="hill", turbine=turbine))
        fleet.end_record()
        assert (fleet.sites, fleet.turbine_count) == ({}, 0)
        feed(fleet, store, hill[:100])
        unbroken = fleet.sites["hill"].status()
    with started(tmp_path) as (fleet, _):
        assert fleet.sites["hill"].status() == unbroken
        assert [one.samples for one in read_status(tmp_path)] == [20] * 5

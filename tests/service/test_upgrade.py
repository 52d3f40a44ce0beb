"""The state that release 0.2.0 (commit cba3d42) left after kill -9.

It ran against Mosquitto with a layout and a webhook that was down, stopped cleanly on day 40, and
was killed on day 42. So T01's and T03's incidents, and one acknowledgement, came within the
journal. What it published in its last half day never reached the broker.
"""

import numpy as np
import pytest

from monitor.engine.checkpoints import kinds_of
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.engine.tables import Record
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox
from monitor.fleet.site_maker import SiteMaker
from monitor.history.incidents import Query, read_incidents
from monitor.service.status import read_status
from monitor.storage.folder import reading, writing
from monitor.storage.journal import Feed, SavedSite
from monitor.storage.migrations import learned
from monitor.storage.store import Shelf
from tests.farm import NOW_US
from tests.service.killed_farm import KILLED_DAY, REPAIRED_DAY, killed_farm
from tests.service.test_state_fixture import unpack

# What its `status` printed: the kind, the incident, the offset and the error from north.
TOLD = {
    "T01": ("offset", "44e5e868fbc4428f6ac9", -35.1, -34.0),
    "T02": ("offset", "a2955b56dcfb4193f217", 39.7, 37.9),
    "T03": ("stuck", "c871357896c2c2dd7eb7", 0.0, 0.1),
    "T04": ("anemometer", "9f84920eb5d8f5187064", 0.2, 2.1),
    "T05": ("north", "93e2e24e158520b742dd", 0.0, 25.1),
    "T06": ("erratic", "b87b325df123e9272405", 1.5, -0.9),
}
FARM, LAYOUT = killed_farm()
UNTOUCHED = (Shelf.OUTBOX, Shelf.NOTIFICATIONS, Shelf.INCIDENTS, Shelf.LEVELS, Shelf.REPLIES)


def between(first_day, last_day):
    return FARM.samples()[6 * FARM.at(first_day) : 6 * FARM.at(last_day)]


def shelves(store):
    return {shelf: list(store.items(shelf, object)) for shelf in UNTOUCHED}


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    """The folder after a first start, and what some shelves held before it and after."""
    folder = tmp_path_factory.mktemp("killed")
    unpack("format-2", folder)
    assert [one.samples for one in read_status(folder)] == [6048] * 6
    with reading(folder) as store:
        before = shelves(store)
    with writing(folder) as store:
        Fleet(store, Outbox(store), DetectionSettings(), {None: LAYOUT}).load()
        return folder, before, shelves(store)


@pytest.fixture
def site(upgrade):
    with reading(upgrade[0]) as store:
        blob = store.get(Shelf.SITES, "hill", SavedSite).snapshot
        blob = (
            SiteMaker(store, DetectionSettings(), {None: LAYOUT}).restore("hill", blob).snapshot()
        )
    return Site.restore(blob, DetectionSettings(), layout=LAYOUT)[0]


def test_the_outboxes_and_the_history_stay_as_they_were(upgrade):
    _, before, after = upgrade
    assert all(before.values())
    assert repr(after) == repr(before)


def test_work_in_hand_stays(upgrade):
    notes = {one.turbine: one.ack.note for one in read_incidents(upgrade[0], Query()) if one.ack}
    assert notes == {"T01": "in the journal", "T02": "crew on Friday"}


def test_counts_levels_north_and_incidents_stay(site):
    for status in site.status():
        kind, incident, offset_deg, north_deg = TOLD[status.turbine]
        (alert,) = status.incidents
        assert (alert.kind, alert.incident) == (kind, incident)
        assert alert.summary == f"{alert.finding}; {alert.advice}."
        assert (status.samples, status.warm_up) == (6048, 1)
        assert status.judged == pytest.approx(5919, abs=12)
        assert (status.offset_deg or 0) == pytest.approx(offset_deg, abs=2)
        assert status.north_error_deg == pytest.approx(north_deg, abs=2)
        assert len(site.detail(status.turbine).trend) > 500
    assert site.north().source == "wakes"


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.slow
def test_open_incidents_go_on_and_end_with_their_repairs(site, is_late):
    # The broker sends again what it had not seen acknowledged.
    assert site.feed(between(KILLED_DAY - 0.2, KILLED_DAY), NOW_US).accepted == 0
    samples = between(KILLED_DAY, REPAIRED_DAY)
    if is_late:
        samples.append(samples.pop(0))
    alerts = site.feed(samples, NOW_US).alerts + site.catch_up().alerts
    assert {alert.state for alert in alerts} <= {"updated"}
    assert [one.incident for one in site.incidents()] == [one[1] for one in TOLD.values()]
    assert site.open_incidents("T02")[0].evidence["cause"] == "encoder"
    assert site.open_incidents("T04")[0].evidence["factor"] == pytest.approx(0.85, abs=0.02)

    alerts += site.feed(between(REPAIRED_DAY, 56), NOW_US).alerts
    assert {alert.incident for alert in alerts} <= {one[1] for one in TOLD.values()}
    assert len({alert.id for alert in alerts}) == len(alerts)
    assert [alert.turbine for alert in site.incidents()] == ["T05"]


@pytest.mark.parametrize(
    ("field", "factor", "added", "kind", "hours"),
    [("direction_deg", 1, 20, "offset", 8), ("speed_mps", 1.2, 0, "anemometer", 36)],
)
def test_a_new_fault_is_found_with_no_warm_up(site, field, factor, added, kind, hours):
    block = FARM.block()
    rows = block.rows[6 * FARM.at(KILLED_DAY) : 6 * FARM.at(KILLED_DAY + hours / 24)].copy()
    rows[field] = np.where(rows["turbine"] == 4, (rows[field] * factor + added) % 360, rows[field])
    alerts = site.feed_block(type(block)("hill", block.turbines, rows), NOW_US).alerts
    assert [(one.turbine, one.kind) for one in alerts if one.state == "firing"] == [("T05", kind)]


def test_every_name_that_a_migration_writes_is_still_read(tmp_path, monkeypatch):
    records, written = {kind.__name__: kind.dtype for kind in kinds_of(Record)}, []

    def put(tables, name, count, /, **columns):
        written.extend((name, field, np.shape(one)[1:]) for field, one in columns.items())
        real_put(tables, name, count, **columns)

    real_put = learned.put
    monkeypatch.setattr(learned, "put", put)
    unpack("format-2", tmp_path)
    with writing(tmp_path):
        assert len(written) > 80
    for name, field, shape in written:
        assert records[name][field].shape == shape, (name, field)


def test_a_site_that_fails_in_its_journal_keeps_its_samples(tmp_path, monkeypatch):
    unpack("format-2", tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Feed, "apply", lambda *_: 1 / 0)
        with writing(tmp_path) as store:
            fleet = Fleet(store, Outbox(store), DetectionSettings(), {None: LAYOUT})
            fleet.load()
            assert "hill" in fleet.set_aside
    with writing(tmp_path) as store:
        fleet = Fleet(store, Outbox(store), DetectionSettings(), {None: LAYOUT})
        fleet.load()
        assert [one.samples for one in fleet.sites["hill"].status()] == [6048] * 6

"""A state that an earlier version wrote opens whole. See state_fixture.py."""

import json
import lzma
import tarfile

import pytest

from monitor.service.status import read_status
from monitor.storage.folder import FILE_NAME, writing
from monitor.storage.journal import Feed
from monitor.storage.store import Shelf
from tests.farm import NOW_US, make_farm
from tests.service import state_fixture as fixture


@pytest.mark.parametrize("version", [path.stem for path in sorted(fixture.FOLDER.glob("*.xz"))])
def test_a_stored_state_opens_whole(tmp_path, version):
    stem = fixture.FOLDER / version
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(stem.with_suffix(".xz").read_bytes()))
    expected = json.loads(stem.with_suffix(".json").read_text())
    counts = {one.turbine: one.samples for one in read_status(tmp_path) if one.site == "hill"}
    assert counts == expected["samples"]

    with writing(tmp_path) as store:
        outbox, fleet, intake = fixture.assemble(store)
        assert fixture.facts(outbox, fleet) == expected
        assert store.get(Shelf.FACTS, "client_id", str) == fixture.CLIENT_ID

        # The command is remembered: carried out anew, it would be refused.
        intake.process([fixture.message(fixture.ACCEPT, {"id": "1"}), fixture.tag("wd", 180.0)])
        *_, reply = (one for _, one in iter(outbox.next_unsent, None) if "/replies/" in one.topic)
        assert json.loads(reply.payload)["outcome"] == "done"
        assert fleet.sites["default"].status()[0].samples == 1
        assert fleet.sites["dale"].status()[0].samples == 144

        # So are the baselines: the repair is seen, and the accepted offset is no news.
        later = [sample for sample in fixture.story()[2] if sample.turbine != "T05"]
        alerts = fleet.apply(Feed(site="hill", now_us=NOW_US, samples=later)).alerts
        assert {(one.turbine, one.state) for one in alerts if one.state != "updated"} == {
            (None, "resolved"),
            ("T02", "resolved"),
        }


def unpack(name, folder):
    with tarfile.open(fixture.FOLDER / f"killed/{name}.tar.xz") as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())


def test_a_state_that_the_first_release_left_after_kill_9(tmp_path):
    """That release ran against Mosquitto, stopped cleanly on day 11, and was killed on day 14.

    So two of its three open incidents fired within the journal, which is still in SQLite's log.
    """
    farm = make_farm(turbines=5, days=20, seed=4)
    farm.direction_deg[farm.at(8) : farm.at(16), 0] += 50
    farm.direction_deg[farm.at(12) :, 1] -= 12
    farm.direction_deg[farm.at(13.5) : farm.at(15), 2] = 77
    told = {
        "T01": "ce7e8f58d4a525d9f99c",
        "T02": "456326a834eb996079df",
        "T03": "66e327e24c11378d625d",
    }
    unpack("format-1", tmp_path)

    with writing(tmp_path) as store:
        outbox, fleet, _ = fixture.assemble(store)
        site = fleet.sites["hill"]
        assert {alert.turbine: alert.incident for alert in site.incidents()} == told
        assert [(one.samples, one.warm_up) for one in site.status()] == [(2016, 1)] * 5
        assert not [one for _, one in iter(outbox.next_unsent, None) if "/alerts/" in one.topic]

        # The broker sends again what it had not seen acknowledged.
        later = farm.samples()[5 * (farm.at(14) - 20) :]
        output = fleet.apply(Feed(site="hill", now_us=NOW_US, samples=later))
        assert [one.samples for one in site.status()] == [2880] * 5
        assert {alert.incident for alert in output.alerts} <= set(told.values())
        assert [alert.incident for alert in site.incidents()] == [told["T02"]]

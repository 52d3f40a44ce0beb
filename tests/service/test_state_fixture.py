"""A state that an earlier version wrote opens whole. See state_fixture.py."""

import json
import lzma

import pytest

from monitor.service.status import read_status
from monitor.service.storage.journal import Feed
from monitor.service.storage.store import FILE_NAME, Shelf, writing
from tests.farm import NOW_US
from tests.service import state_fixture as fixture


@pytest.mark.parametrize("version", [path.stem for path in sorted(fixture.FOLDER.glob("*.xz"))])
def test_a_stored_state_opens_whole(tmp_path, version):
    stem = fixture.FOLDER / version
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(stem.with_suffix(".xz").read_bytes()))
    expected = json.loads(stem.with_suffix(".json").read_text())
    assert {one.turbine: one.samples for one in read_status(tmp_path)} == expected["samples"]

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

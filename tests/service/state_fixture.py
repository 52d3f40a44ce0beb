"""Write the state fixture of the present format: `python -m tests.service.state_fixture`.

Run it once for each new format, and keep the older files: every later version must open them. The
state is that of a crash, so it holds a snapshot, a journal of every kind of step, an outbox, a
reply, a half-joined sample and a second site.
"""

import json
import lzma
import tempfile
from pathlib import Path

import msgspec

from monitor.engine.settings import DetectionSettings
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox
from monitor.ingest.payloads.decoder import Decoder
from monitor.ingest.payloads.settings import SourceSettings, Tags
from monitor.service.broker.inbox import Received
from monitor.service.intake import Intake
from monitor.service.losses import Losses
from monitor.service.settings import ServiceSettings
from monitor.service.web.metrics import Observed
from monitor.storage.folder import FILE_NAME, writing
from monitor.storage.journal import Feed, Tick
from monitor.storage.store import FORMAT_VERSION, Shelf
from tests.farm import NOW_US, START_US, make_farm, payload

FOLDER = Path(__file__).with_name("states")
CLIENT_ID = "vanewatch00000000000000"
ACCEPT = "vanewatch/control/hill/T04/accept"
SOURCES = [
    SourceSettings(),
    SourceSettings(topic="farm/{turbine}/{tag}", tags=Tags(speed="ws", direction="wd")),
]


def message(topic, payload):
    return Received(topic, json.dumps(payload).encode(), False, NOW_US, 0, 0)


def tag(name, value):
    return message(f"farm/mast/{name}", {"value": value, "timestamp": START_US // 10**6})


def story():
    """The samples in the snapshot, those in the journal, and two days more with T02 repaired."""
    farm = make_farm(turbines=5, days=16)
    farm.direction_deg[farm.at(8) : farm.at(14), 1] += 60
    farm.direction_deg[farm.at(11) :, 3] -= 40
    samples, saved, crashed = farm.samples(), 5 * farm.at(13), 5 * farm.at(14)
    return samples[:saved], samples[saved:crashed], samples[crashed:]


def assemble(store):
    outbox, settings = Outbox(store), DetectionSettings()
    fleet = Fleet(store, outbox, settings)
    fleet.load()
    observed, decoder = Observed(settings), Decoder(SOURCES)
    losses = Losses(store, observed)
    intake = Intake(store, outbox, fleet, decoder, ServiceSettings(), observed, losses)
    return outbox, fleet, intake


def facts(outbox, fleet):
    """What any later version must find, whatever has become of its thresholds and wording."""
    site = fleet.sites["hill"]
    return {
        "samples": {one.turbine: one.samples for one in site.status()},
        "incidents": sorted(alert.incident for alert in site.incidents()),
        "outbox": len(outbox),
    }


def main():
    saved, journalled, _ = story()
    with tempfile.TemporaryDirectory() as name:
        with writing(Path(name)) as store:
            outbox, fleet, intake = assemble(store)
            store.put(Shelf.FACTS, "client_id", CLIENT_ID)
            fleet.apply(Feed(site="hill", now_us=NOW_US, samples=saved))
            fleet.end_record()
            fleet.save_all()
            fleet.apply(Feed(site="hill", now_us=NOW_US, samples=journalled))
            intake.process([message(ACCEPT, {"id": "1"}), tag("ws", 7.0)])
            intake.process([message("vanewatch/control/hill/T05/retire", {"id": "2"})])
            lone = make_farm(turbines=1, days=1).samples()
            intake.process([message("scada/dale/T01", [payload(sample) for sample in lone])])
            fleet.apply(Tick(site="hill", quiet_us=10**12))
            fleet.end_record()
            store.commit()
            expected = facts(outbox, fleet)
        FOLDER.mkdir(exist_ok=True)
        stem = FOLDER / f"format-{FORMAT_VERSION}"
        stem.with_suffix(".xz").write_bytes(lzma.compress(Path(name, FILE_NAME).read_bytes()))
        stem.with_suffix(".json").write_bytes(msgspec.json.format(msgspec.json.encode(expected)))


if __name__ == "__main__":
    main()

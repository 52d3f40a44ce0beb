"""The steps that an alert's facts make."""

from monitor.data import EXCERPT, EXCERPT_LAYOUT
from monitor.engine import orders
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.ingest.files.history import read_history
from monitor.ingest.files.places import read_layout
from monitor.ingest.files.settings import FileSettings

DOUBT = {"vane_doubt_deg": 30.0, "if_vane_true_deg": -45.0, "if_vane_turned_deg": -15.0}


def test_a_vane_in_doubt_is_checked_before_the_encoder_and_north_is_set_last():
    assert orders.steps(DOUBT | {"inspect": "encoder", "correction_deg": -15.0}) == [
        "check the vane first",
        "check the yaw encoder",
        "if the vane reads 30° too far clockwise, align it and add -15° to the north setting; "
        "if it is true, add -45° to the north setting",
    ]


def test_a_vane_that_is_off_and_in_doubt_is_aligned_once():
    assert orders.steps(DOUBT | {"vane_error_deg": -10.0}) == [
        "check the vane first: if it reads 20° too far clockwise, align it and add -15° to the "
        "north setting; if it reads 10° too far anticlockwise, align it and add -45° to the north "
        "setting"
    ]


def test_north_tells_of_a_step_only_with_its_offset():
    # The excerpt's step is held back for half an hour, since a wrong clock would look the same.
    site = Site("la-haute-borne", DetectionSettings(), layout=read_layout(EXCERPT_LAYOUT)[None])
    with read_history([EXCERPT], FileSettings()) as history:
        blocks = [block for block, _ in history.blocks(history.sites[0], 30_000)]
    alerts = [alert for block in blocks for alert in site.feed_block(block, 2**60).alerts]
    offset, north, *_ = (one for one in alerts if "vane_doubt_deg" in one.evidence)
    assert (offset.kind, offset.state, north.kind) == ("offset", "firing", "north")
    assert (north.time, north.advice) == (offset.time, offset.advice)

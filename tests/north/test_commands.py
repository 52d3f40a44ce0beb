"""The layout and the reference, from the command line to the stored state."""

import json

import pytest
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.data import EXCERPT, EXCERPT_LAYOUT
from monitor.engine.settings import DetectionSettings
from monitor.engine.times import rfc3339
from monitor.errors import UserError
from monitor.fleet.fleet import Fleet
from monitor.fleet.outbox import Outbox
from monitor.storage.folder import writing
from tests.north.farms import SCATTERED, layout_of, waked_farm
from tests.replay.commands import alerts, replay, save
from tests.service.test_recovery import feed, stored_alerts


def status(state, *flags):
    return CliRunner().invoke(app, ["status", "--state", str(state), *flags]).stdout


@pytest.mark.slow
def test_the_real_turbine_that_was_set_again_ends_as_the_only_right_one(tmp_path):
    found = alerts(EXCERPT, "--layout", EXCERPT_LAYOUT, "--state", tmp_path)
    ended = [
        (a["turbine"], a["kind"]) for a in found if a["evidence"].get("resolution") == "corrected"
    ]
    assert ended == [("R80790", "offset"), ("R80790", "north")]
    errors_deg = {
        one["turbine"]: one["north_error_deg"] for one in json.loads(status(tmp_path, "--json"))
    }
    # ERA5 puts them at -15, -14, -17 and -4.
    expected_deg = {"R80711": -17, "R80721": -15, "R80736": -18, "R80790": -6}
    assert errors_deg == pytest.approx(expected_deg, abs=3)
    assert "unknown" not in status(tmp_path)


@pytest.fixture
def lone(tmp_path):
    """A file of one turbine that is 30° off, and its true directions."""
    farm, true_deg = waked_farm(SCATTERED[:1], 30, days=14)
    return save(tmp_path / "scada.csv", farm.samples()), zip(
        farm.time_us[:, 0], true_deg, strict=True
    )


@pytest.mark.slow
def test_a_reference_gives_north_and_is_no_turbine(lone, tmp_path):
    scada, truth = lone
    rows = [f"{rfc3339(int(time_us))},8,{true_deg:.1f}\n" for time_us, true_deg in truth][::6]
    (tmp_path / "mast.csv").write_text("time,wind_speed,wind_direction\n" + "".join(rows))
    (alert,) = alerts(scada, "--reference", tmp_path / "mast.csv", "--state", tmp_path / "state")
    assert alert["evidence"]["north_error_deg"] == pytest.approx(30, abs=2)
    assert [one["turbine"] for one in json.loads(status(tmp_path / "state", "--json"))] == ["T01"]


@pytest.mark.slow
def test_status_says_how_to_supply_north(lone, tmp_path):
    replay(lone[0], "--state", tmp_path / "state")
    assert "True north is unknown" in status(tmp_path / "state")
    assert "--layout" in status(tmp_path / "state")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("turbine,x,y\nWTG1,0,0\nWTG2,500,0\n", "it has WTG1 and WTG2, and the data has T01"),
        ("site,turbine,x,y\ndale,T01,0,0\n", "is for the site dale, and the data is of hill"),
    ],
)
def test_a_layout_that_fits_no_turbine_stops_a_replay(lone, tmp_path, monkeypatch, table, message):
    (tmp_path / "layout.csv").write_text(table)
    monkeypatch.setenv("VANEWATCH_DETECTION__LAYOUT", str(tmp_path / "layout.csv"))
    with pytest.raises(UserError, match=message):
        replay(lone[0])


@pytest.mark.slow
def test_a_crash_is_recovered_under_the_layout_that_it_ran_with(tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.fleet.journal.MIN_JOURNAL_SAMPLES", 10**6)
    farm, _ = waked_farm(errors_deg=[0, 40, 0, 0, 0], days=25)
    samples, layouts = farm.samples(), {None: layout_of(farm, SCATTERED)}
    # Leaving a block is a crash. The last start has lost its layout.
    for given, part in (
        (layouts, samples[:-200]),
        (layouts, samples[-200:-100]),
        ({}, samples[-100:]),
    ):
        with writing(tmp_path) as store:
            fleet = Fleet(store, Outbox(store), DetectionSettings(), given)
            fleet.load()
            open_before = [one.kind for site in fleet.sites.values() for one in site.incidents()]
            feed(fleet, store, part)
    assert open_before == ["north"]
    told = [(one["state"], one["evidence"].get("resolution")) for one in stored_alerts(tmp_path)]
    assert told == [("firing", None), ("resolved", "withdrawn")]

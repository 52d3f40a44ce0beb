"""The stored history, and `vanewatch incidents`."""

import csv
import io
import json
import lzma
import subprocess
import time

import numpy as np
import pytest
from typer.testing import CliRunner

from monitor.cli.app import app
from monitor.data import EXCERPT, EXCERPT_SITE
from monitor.engine.records import Note, moment
from monitor.engine.times import DAY_US, to_us
from monitor.history import levels, logbook
from monitor.history.incidents import Query, read_incidents
from monitor.storage.folder import FILE_NAME, reading, writing
from tests.forked import COMMAND
from tests.service import state_fixture
from tests.work.alerts import alert, day
from tests.work.desk import open_desk

YEAR_S = 365 * 86_400
FORMULA = '=HYPERLINK("x"), T2'


def incidents(folder, *flags):
    return CliRunner().invoke(app, ["incidents", "--state", str(folder), *flags])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    with open_desk(folder) as desk:
        desk.turn(
            alert(offset_deg=131.0),
            alert("updated", 5, offset_deg=-23.0, stage_started_at=day(4)),
            alert("resolved", 6),
            alert(on=11, turbine=FORMULA, started_at=day(10)),
            alert(on=21, turbine=None, kind="silent", started_at=day(20)),
            alert(on=26, site="north 2", started_at=day(25)),
        )
        desk.logbook.note("north", "T1", "north-T1", Note(time=day(3), action="ack", text="a;=1"))
        desk.turn()
    return folder


@pytest.mark.parametrize(
    ("flags", "days"),
    [
        ([], [1, 10, 20, 25]),
        (["--since", "2015-06-05"], [1, 10, 20, 25]),
        (["--since", "2015-06-07", "--until", "2015-06-20 02:00+02:00"], [10, 20]),
        (["--until", "2015-06-20T01:59+02:00"], [1, 10]),
        (["--since", "7d"], [10, 20, 25]),
        (["--site", "north"], [1, 10, 20]),
        (["--turbine", "T1"], [1, 25]),
        (["--site", "north", "--turbine", "T1"], [1]),
        (["--site", "nort"], []),
    ],
)
def test_incidents_are_chosen_by_place_and_by_when_they_were_open(folder, flags, days):
    found = json.loads(incidents(folder, "--json", *flags).stdout)
    assert [one["started_at"] for one in found] == [day(number) for number in days]


def test_the_table_gives_each_stage_its_own_date_and_size(folder):
    first, second, note = incidents(folder).stdout.splitlines()[1:4]
    assert " ".join(first.split()) == (
        "north T1 2015-06-01 00:00 2015-06-06 00:00 recovered offset warning offset_deg 131.0"
    )
    assert " ".join(second.split()) == "2015-06-04 00:00 offset warning offset_deg -23.0"
    assert note.endswith("ack: a;=1")


def test_csv_cells_are_never_formulas(folder):
    text = incidents(folder, "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["turbine"] for row in rows] == ["T1", f"'{FORMULA}", "", "T1"]
    assert (rows[0]["offset_deg"], rows[0]["resolution"]) == ("-23.0", "recovered")
    assert (rows[1]["summary"][:2], ";=" in text) == ("'=", False)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--since", "09/06/2015"], "such as 2015-06-09"),
        (["--since", "99999999w"], "such as 2015-06-09"),
        (["--since", "2016-01-01", "--until", "2015-01-01"], "later than"),
        (["--json", "--csv"], "not both"),
    ],
)
def test_bad_flags_are_explained(folder, flags, cause):
    assert cause in str(incidents(folder, *flags).exception)


@pytest.mark.parametrize(
    ("stored_years_ago", "data_years_on", "kept"),
    [(0, 11, True), (70, 0, True), (1.9, 1.9, True), (2.1, 2.1, False)],
    ids=["a replay of old data", "a clock far ahead", "not yet old", "old"],
)
def test_an_incident_is_pruned_once_it_is_old_by_both_clocks(
    tmp_path, monkeypatch, stored_years_ago, data_years_on, kept
):
    monkeypatch.setattr(logbook, "_PRUNED_AT_A_TIME", 2)
    with open_desk(tmp_path) as desk:
        desk.turn(alert(), *(alert("resolved", turbine=f"T{n}") for n in range(2, 7)))
        later_s = time.time() + stored_years_ago * YEAR_S
        monkeypatch.setattr(time, "time", lambda: later_s)
        data_time_s = {"north": moment(day(2)).timestamp() + data_years_on * YEAR_S}
        start = ""
        while start is not None:
            start = desk.logbook.prune(start, 2 * YEAR_S, data_time_s)
        desk.turn()
        assert len(desk.logbook.incidents()) == len(desk.logbook.latest()) == (6 if kept else 1)


def test_the_sites_say_what_is_open_after_a_restart(tmp_path):
    with open_desk(tmp_path) as desk:
        desk.turn(alert(), alert(site="unwatched"))
    with open_desk(tmp_path, still_open=[alert(turbine="T2")]) as desk:
        desk.turn()
    found = {(one.site, one.turbine): one.resolution for one in read_incidents(tmp_path, Query())}
    assert found == {("north", "T1"): "withdrawn", ("north", "T2"): None, ("unwatched", "T1"): None}


def test_levels_wrap_fill_gaps_and_keep_the_past_as_it_was_measured(tmp_path):
    def add(days, residuals_deg):
        sums = levels.day_sums(np.array(days) * DAY_US, np.array(residuals_deg))
        levels.add_levels(store, "north", "T1", sums, most_days=4)
        store.commit()
        stored = levels.read_levels(store, "north", "T1").tolist()
        return {time_us // DAY_US: level_deg for time_us, level_deg in stored}

    with writing(tmp_path) as store:
        assert add([1, 1, 2, 3, 4], [170, -172, 20, np.nan, 21]) == {1: 179, 2: 20, 4: 21}
        assert add([2, 3, 4, 5], [0, 1, 2, 3]) == {2: 20, 3: 1, 4: 2, 5: 3}


@pytest.mark.slow
def test_a_state_of_format_1_brings_its_open_and_recent_incidents(tmp_path):
    stored = lzma.decompress((state_fixture.FOLDER / "format-1.xz").read_bytes())
    (tmp_path / FILE_NAME).write_bytes(stored)
    assert ("T02", None) in {(i.turbine, i.resolution) for i in read_incidents(tmp_path, Query())}
    for _ in range(2):
        with writing(tmp_path) as store:
            state_fixture.assemble(store)
        found = [(one.turbine, one.resolution) for one in read_incidents(tmp_path, Query())]
        assert found == [("T02", None), ("T04", "accepted"), (None, None)]


@pytest.mark.slow
def test_a_replay_stores_incidents_and_levels_though_nobody_reads_its_output(tmp_path):
    command = [*COMMAND, "replay", EXCERPT, "--state", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0
    [offset] = [one for one in read_incidents(tmp_path, Query()) if one.kind == "offset"]
    assert (offset.turbine, offset.started_at[:10]) == ("R80790", "2015-06-09")
    assert offset.stages[0].evidence["offset_deg"] == pytest.approx(131, abs=8)
    with reading(tmp_path) as store:
        level_deg = dict(levels.read_levels(store, EXCERPT_SITE, "R80790").tolist())
    assert len(level_deg) > 30
    assert level_deg[to_us(moment(day(2)))] == pytest.approx(0, abs=5)
    assert level_deg[to_us(moment(day(12)))] == pytest.approx(131, abs=8)

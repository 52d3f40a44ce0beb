import csv
import os

import msgspec
import pytest

from monitor.data import EXCERPT_SITE
from monitor.engine.settings import DetectionSettings
from monitor.engine.site import Site
from monitor.errors import UserError
from monitor.fleet.training import open_for_training
from monitor.replay import runner
from monitor.replay.tables import text_cell
from monitor.service.status import read_status
from tests.farm import NOW_US, make_farm
from tests.files.forms import FORMS
from tests.replay.commands import alerts, faulty_farm, replay, save


@pytest.fixture
def farm_file(tmp_path):
    return save(tmp_path / "farm.csv", faulty_farm().samples())


@pytest.fixture(scope="module")
def excerpt_alerts(tmp_path_factory):
    """Of the columns that every form has."""
    files, _ = FORMS["own_columns"](tmp_path_factory.mktemp("excerpt"))
    return alerts(*files, "--site", EXCERPT_SITE)


def table(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.slow
def test_a_real_fault_gives_the_same_incidents_in_every_form(name, tmp_path, excerpt_alerts):
    def gist(some):
        keys = "incident", "state", "kind", "turbine", "time", "started_at"
        # These forms add a nacelle position, by which the cause is named at another time.
        if name in ("greenbyte", "local_offsets", "numbered_days_with_nacelle_and_vane"):
            some = [alert for alert in some if alert["state"] != "updated"]
        return [[alert[key] for key in keys] for alert in some]

    assert any(
        (alert["turbine"], alert["kind"], alert["time"][:10]) == ("R80790", "offset", "2015-06-09")
        for alert in excerpt_alerts
    )
    files, settings = FORMS[name](tmp_path)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    assert gist(alerts(*files, *flags, "--site", EXCERPT_SITE)) == gist(excerpt_alerts)


def test_json_is_the_engines_alerts_and_nothing_else(farm_file):
    site = Site("hill", DetectionSettings())
    expected = site.feed(faulty_farm().samples(), NOW_US).alerts
    assert expected
    assert alerts(farm_file) == msgspec.json.decode(msgspec.json.encode(expected))


def test_the_size_of_the_blocks_changes_no_output(farm_file, tmp_path, monkeypatch):
    def outputs():
        files = {name: tmp_path / name for name in ("flags", "offsets", "corrected", "report")}
        result = replay(farm_file, *(f"--{name}={path}" for name, path in files.items()))
        return result.stdout, [path.read_text(encoding="utf-8") for path in files.values()]

    whole = outputs()
    monkeypatch.setattr(runner, "BLOCK_ROWS", 997)
    assert outputs() == whole


def test_the_summary_tells_incidents_unjudged_samples_and_unused_rows(farm_file):
    bad_rows = [
        "2020-01-02T00:00:00Z,hill,T01,7,10,500",
        "2020-01-02T00:01:00Z,hill,T01,7,415.2,500",
        "2020-01-02T00:02:00Z,hill,T01,7,-9999,500",
        "2020-01-02T00:03:00Z,hill,T01,0,,0",
        "2920-01-02T00:00:00Z,hill,T01,7,10,500",
        "2020-01-02T00:00:00Z,mast,M,7,10,500",
    ]
    header, *rows = farm_file.read_text().splitlines()
    farm_file.write_text("\n".join([header, *rows, *bad_rows]))
    first = len(rows) + 2
    result = replay(farm_file)
    for expected in (
        f"Replayed {len(rows) + 2:,} samples of 5 turbines at 2 sites",
        "hill / T02: offset",
        "1 sample (<1%): calm wind",
        "M: cannot find offset",
        f"duplicate of a sample with the same turbine and time (line {first})",
        f"out of range (line {first + 1})",
        f"missing-value code, such as '-9999' (line {first + 2})",
        f"in the future (line {first + 4})",
    ):
        assert expected in result.stdout
    assert "direction: column 'wind_direction', in degrees" in result.stderr
    assert "100%" in result.stderr
    assert f"(line {first + 1})" in replay(farm_file, "--json").stderr


def test_a_nacelle_position_may_pass_360(tmp_path):
    path = tmp_path / "T1.csv"
    path.write_text("time,wind_speed,angle\n2020-01-01 00:00,7,415.2\n")
    assert "Replayed 1 sample" in replay(path, "--nacelle-column", "angle").stdout
    with pytest.raises(UserError, match="every row was refused"):
        replay(path, "--direction-column", "angle")


def test_flags_override_the_settings_file(tmp_path):
    path, config = tmp_path / "T1.csv", tmp_path / "settings.toml"
    path.write_text("time,a,b\n05/01/2020 00:00,7,10\n")
    config.write_text('[files]\nspeed_column = "a"\ndirection_column = "b"\ndate_order = "dmy"\n')
    assert "2020-01-05" in replay(path, "--config", config).stdout
    assert "2020-05-01" in replay(path, "--config", config, "--date-order", "mdy").stdout
    with pytest.raises(UserError, match="date_order"):
        replay(path, "--date-order", "sideways")


def test_flags_has_every_sample_and_offsets_has_the_step(tmp_path):
    farm = faulty_farm()
    farm.direction_deg[farm.at(6), 2] += 170
    path = save(tmp_path / "farm.csv", farm.samples())
    replay(path, "--flags", tmp_path / "flags.csv", "--offsets", tmp_path / "offsets.csv")
    flags = {(row["turbine"], row["time"]): row for row in table(tmp_path / "flags.csv")}
    assert len(flags) == farm.sent.sum()
    spike = flags["T03", "2020-01-07T00:00:00Z"]
    assert (spike["judgement"], spike["von_mises_flag"], spike["kernel_flag"]) == (
        "judged",
        "1",
        "1",
    )
    assert flags["T01", "2020-01-01T00:00:00Z"]["kernel_cutoff_deg"] == ""
    steps = [row for row in table(tmp_path / "offsets.csv") if float(row["offset_deg"])]
    assert {row["turbine"] for row in steps} == {"T02"}
    assert steps[0]["time"].startswith("2020-01-09T00")
    assert float(steps[-1]["offset_deg"]) == pytest.approx(90, abs=2)


def test_names_stay_text_in_every_output(tmp_path):
    farm = faulty_farm(site="=cmd|x")
    farm.turbines[1] = "[red]<b>x, y"
    flags, offsets, report = (tmp_path / name for name in ("f.csv", "o.csv", "r.html"))
    path = save(tmp_path / "farm.csv", farm.samples())
    result = replay(path, "--flags", flags, "--offsets", offsets, "--report", report)
    assert "=cmd|x / [red]<b>x, y: offset" in result.stdout
    for rows in table(flags), table(offsets):
        assert {row["site"] for row in rows} == {"'=cmd|x"}
        assert {row["turbine"] for row in rows} == set(farm.turbines)
    assert "&lt;b&gt;x, y" in report.read_text(encoding="utf-8")
    assert text_cell("a;@b") == '"a;\'@b"'


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--flags farm.csv", "would overwrite an input"),
        ("--report link.csv", "would overwrite an input"),
        ("--config empty.toml --offsets empty.toml", "would overwrite an input"),
        ("--flags new.csv --offsets ./new.csv", "would overwrite the file of --flags"),
        ("--flags other.csv", "holds turbine data"),
        ("--flags new.csv --report nowhere/r.html", "cannot write nowhere/r.html"),
        ("--flags .", "cannot write"),
    ],
)
def test_outputs_are_checked_before_anything_is_read(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "farm.csv").write_text("not even a table")
    (tmp_path / "empty.toml").touch()
    os.link("farm.csv", "link.csv")
    save(tmp_path / "other.csv", make_farm(days=0.1).samples())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UserError, match=message):
        replay("farm.csv", *flags.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_state_is_continued_and_keeps_its_other_sites(farm_file, tmp_path):
    samples, state = faulty_farm().samples(), tmp_path / "state"
    other = make_farm(site="vale", days=1).samples()
    cut = len(samples) * 5 // 8 + 1
    first = alerts(save(tmp_path / "a.csv", samples[:cut] + other), "--state", state)
    second = alerts(save(tmp_path / "b.csv", samples[cut:]), "--state", state)
    assert second
    assert first + second == alerts(farm_file)

    again = replay(farm_file, "--state", state)
    assert "Replayed 0 samples" in again.stdout
    assert "hill / T02: offset" in again.stdout
    assert sum(status.samples for status in read_status(state)) == len(samples) + len(other)


def test_older_history_trains_a_state_that_has_seen_newer_data(tmp_path):
    samples, state = faulty_farm().samples(), tmp_path / "state"
    cut = len(samples) * 9 // 12
    # By themselves the last days show nothing, since T02 was already turned when they began.
    assert not alerts(save(tmp_path / "new.csv", samples[cut:]), "--state", state)
    found = alerts(save(tmp_path / "old.csv", samples[:cut]), "--state", state)
    assert {(one["turbine"], one["kind"]) for one in found} == {("T02", "offset")}
    assert [one["state"] for one in found].count("firing") == 1
    statuses = read_status(state)
    assert [status.turbine for status in statuses if status.incidents] == ["T02"]
    assert sum(status.samples for status in statuses) == len(samples)


def test_a_state_in_use_is_refused(farm_file, tmp_path):
    state = tmp_path / "state"
    with open_for_training(state, DetectionSettings()), pytest.raises(UserError, match="in use"):
        replay(farm_file, "--state", state)


def test_the_summary_lists_turbines_in_the_order_of_their_numbers(tmp_path):
    farm = make_farm(days=1)
    farm.turbines[:] = ["T1", "T10", "T2", "T9"]
    summary = replay(save(tmp_path / "farm.csv", farm.samples())).stdout
    names = [line.split()[1] for line in summary.splitlines() if line.startswith("  hill ")]
    assert names == ["T1", "T2", "T9", "T10"]

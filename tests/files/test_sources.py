import bz2
import gzip
import lzma
from datetime import datetime

import pytest

from monitor.errors import UserError
from monitor.ingest.files import sources
from monitor.ingest.files.history import read_history
from monitor.ingest.files.settings import FileSettings
from tests.files.workbooks import workbook, zipped

TIME = datetime.fromisoformat("2016-01-23 12:10")
TEXT = f"time,ws,wd\n{TIME},7.5,90\n"
SHEET = [["Report"], [], ["Time", "Wind speed", "Wind direction"], [TIME, 7.5, 90]]


def samples_of(*data):
    with read_history(data, FileSettings()) as history:
        found = [(s.turbine, s.time_us, s.speed_mps, s.direction_deg) for s in history.samples()]
        return found, history.notes


def sample(turbine):
    return turbine, 1453551000_000_000, 7.5, 90


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_packed_text(read, pack):
    assert read(pack(TEXT.encode())).column("speed_mps") == [7.5]


@pytest.mark.parametrize("is_zip", [False, True])
def test_a_folder_or_archive_gives_its_history_and_lists_the_rest(tmp_path, is_zip):
    members = {
        "a/T1.csv": TEXT.encode(),
        "T2.csv.gz": gzip.compress(TEXT.encode()),
        "more.zip": zipped({"../../T3.csv": TEXT}),
        "layout.csv": b"turbine,x,y\nT1,0,0\n",
        "photo.png": bytes(range(256)) * 9,
        "corrected.csv": f"time,ws,wd,correction_deg\n{TIME},7,80,10\n".encode(),
        "__MACOSX/._T1.csv": b"\0\5",
    }
    for name, content in ({"farm": zipped(members)} if is_zip else members).items():
        path = tmp_path / name if is_zip else tmp_path / "farm" / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content)
    found, notes = samples_of(tmp_path / "farm")
    assert found == [sample("T1"), sample("T2"), sample("T3")]
    assert [note.split("/")[-1].split(":")[0] for note in notes] == [
        "corrected.csv",
        "layout.csv",
        "photo.png",
    ]


def test_members_settle_each_others_dates_and_name_their_faults(read):
    members = {f"T1_{n}.csv": f"time,ws,wd\n{n}/02/2018 00:00,7,90\n" for n in ("01", "13")}
    assert read(zipped(members), turbine="T").times[0] == "2018-02-01T00:00:00Z"
    with pytest.raises(UserError, match=r"/b\.csv: the direction column could be"):
        read(zipped({"a.csv": TEXT, "b.csv": f"time,ws,wd,dir\n{TIME},7,1,2\n"}))


def test_sheets_are_turbines_unless_there_is_only_one(tmp_path):
    (tmp_path / "farm.xlsx").write_bytes(workbook({"A": SHEET, "B": SHEET, "Empty": []}))
    (tmp_path / "C.xlsx").write_bytes(workbook({"About": [["Exported by"]], "Sheet1": SHEET}))
    assert samples_of(*tmp_path.iterdir())[0] == [sample("A"), sample("B"), sample("C")]


def test_a_workbooks_numbers_as_names_and_its_rows_as_lines(read):
    rows = [[], ["Time", "WTG", "ws", "wd"], [TIME, 7, 7.5, 90], [TIME, 8, "x", 90]]
    result = read(workbook({"Data": rows}))
    assert (result.column("turbine"), result.skipped) == (["7"], {"the speed is not a number": [4]})


def test_a_stray_cell_in_a_far_corner_is_refused(read):
    corner = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    with pytest.raises(UserError, match=r"workbook cannot be read.*save it as CSV"):
        read(workbook({"Data": SHEET}, corner))


ZEROS = b"0" * 2_000_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a": ZEROS}), "over 200 times its size"),
        (gzip.compress(ZEROS), "over 200 times its size"),
        (zipped({"a": zipped({"b": ZEROS})}), "over 200 times its size"),
        (workbook({"A": [[ZEROS.decode()]]}), "over 200 times its size"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": TEXT})})})}), "nested"),
        (zipped({"a.csv": TEXT})[:-30], "cut short or damaged"),
        (zipped({}), "empty"),
    ],
    ids=range(7),
)
def test_archives_that_are_refused(read, monkeypatch, content, message):
    monkeypatch.setattr(sources, "ALWAYS_ALLOWED_BYTES", 1_000_000)
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.slow
def test_data_frames():
    import pandas as pd
    import polars as pl

    columns = {"time": [TIME], "turbine": ["A"], "wind_speed": [7.5], "wind_direction": [90]}
    indexed = pd.DataFrame(columns).set_index("time").tz_localize("UTC").tz_convert("Asia/Tokyo")
    for frame in pd.DataFrame(columns), indexed.rename_axis(None), pl.DataFrame(columns):
        assert samples_of(frame)[0] == [sample("A")]
    with pytest.raises(UserError, match="give a path, or a pandas or Polars frame, not dict"):
        samples_of(columns)

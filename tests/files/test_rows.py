import gzip
import math
import random

import pytest

from monitor.errors import UserError
from monitor.ingest.files import text as text_files
from monitor.ingest.files.history import read_history
from monitor.ingest.files.settings import FileSettings

HEADER = "time,turbine,wind_speed,wind_direction,power,note\n"


def table(*rows, header=HEADER):
    return header + "".join(f"2016-01-23 12:{n:02},{row}\n" for n, row in enumerate(rows))


def test_skipped_rows_are_counted_by_reason_with_their_true_lines(read):
    text = (
        "A title\n\n"
        + HEADER
        + '2016-01-23 12:00,A,7,1,5,"two\nlines"\n'
        + "\n   \n,,,,,\n"
        + "2016-01-23 12:01,A,#DIV/0!,2,5\n"
        + '2016-01-23 12:02,"A,7,3,5\n'
        + "2016-01-23 12:03,A,7,-9999,5\n"
        + "2016-01-23 12:04,A,7,5,5,1,5,x\n"
        + "2016-01-23 12:05,,7,6,5\n"
        + "2016-01-23 12:06,_site,7,7,5\n"
        + "2016-01-23 12:07,A,7,8,off,,,\n"
        + '2016-01-23 12:08,"A",7,9\n'
        + "Total,,49,,\n"
    )
    result = read(text)
    assert result.column("direction_deg") == [1, 8, 9]
    assert result.skipped == {
        "the speed is not a number": [9],
        "a stray quote": [10],
        "the direction is a missing-value code": [11],
        "more cells than the header has": [12],
        "the turbine name is empty": [13],
        "the turbine name is reserved for a whole site's alerts": [14],
        "only the power, which is not a number": [15],
        "the time cannot be read": [17],
    }


def test_notes_under_an_empty_heading_are_ignored(read):
    result = read("time,speed,direction,\n23 Jan 2016 12:00,-,-,\n23 Jan 2016 12:10,7,1,iced\n")
    assert (len(result.samples), result.skipped) == (2, {})


@pytest.mark.parametrize("seed", range(3))
def test_no_stray_quote_swallows_another_row(read, seed):
    rng = random.Random(seed)
    junk = ["".join(rng.choices('"" ,x', k=rng.randrange(6))) for _ in range(60)]
    lines = [HEADER]
    for minute, note in enumerate(junk):
        lines.append(f"2016-01-23 11:{minute:02},A,7,1,5,{note}\n")
        lines += [f"2016-01-23 12:{minute:02},B,7,2,5,\n"] * 51
    assert read("".join(lines)).column("turbine").count("B") == 60 * 51


def test_missing_values_go_on_as_nan_and_no_angle_is_wrapped(read):
    result = read(table("A,0,,", "A,NaN,NAN,n/a", "A,7,-9998,-9999", "A,7,360,1"))
    nan = math.nan
    assert result.column("speed_mps") == pytest.approx([0, nan, 7, 7], nan_ok=True)
    assert result.column("direction_deg") == pytest.approx([nan, nan, -9998, 360], nan_ok=True)
    assert result.column("power_kw") == pytest.approx([nan, nan, nan, 1], nan_ok=True)
    assert result.skipped == {}


def test_codes_and_quality_from_the_settings(read):
    text = table("A,7,1,5,0", "A,7,2,5,4", "A,99.9,3,5,0.0", "A,7,Bad,5,", "A,7,5,5,OK")
    settings = {"quality_column": "note", "good_quality": ("0", "ok")}
    result = read(text, missing_values=(99.9, "bad"), **settings)
    assert result.column("direction_deg") == [1, 5]
    assert list(result.skipped.values()) == [[3], [4], [5]]


@pytest.mark.parametrize(
    ("speed", "power", "power_kw"),
    [
        ("7.5", "1,234", 1234),
        ("7.5", "1,234.5", 1234.5),
        ("7.5", "1.234", 1.234),
        ("7,5", "1.234", 1234),
        ("7,5", "1,234", 1.234),
        ("7,500", "1.234,5", 1234.5),
        ("7,5", "1\u00a0234,5", 1234.5),
        ("7.5", "1'234.5", 1234.5),
        ("7.5", "−3.5", -3.5),
        ("\uff17\uff0e\uff15", "\uff13", 3),
        ("7.5", "(3.5)", -3.5),
        ("7,5", "3,5-", -3.5),
        ("7,5E+00", "1,2E+03", 1200),
    ],
)
def test_ways_to_write_numbers(read, speed, power, power_kw):
    [sample] = read(table(f'A,"{speed}",90,"{power}"')).samples
    assert (sample.speed_mps, sample.power_kw) == (7.5, power_kw)


def test_a_mark_that_nothing_explains_is_ambiguous(read):
    with pytest.raises(UserError, match=r"'1,234' on line 2.*--decimal"):
        read(table('A,7,90,"1,234"'))
    assert read(table('A,7,90,"1,234"'), decimal="comma").column("power_kw") == [1.234]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_name_with_an_accent_far_into_the_file(read, encoding, end):
    text = HEADER + "2016-01-23 12:00,A,7,1,5\n" * 5000 + "2016-01-23 12:10,Éole Süd,7,1,5"
    assert read(text.replace("\n", end).encode(encoding)).samples[-1].turbine == "Éole Süd"


def test_names_stay_text_and_compare_as_people_see_them(read):
    result = read(table("007,7,1", "e\u0301,7,1", " é ,7,1", "a');\u00a0--,7,1", "A\0\0,7,1"))
    assert result.column("turbine") == ["007", "é", "é", "a'); --", "A"]


def test_order_is_time_then_turbine_then_file_then_line(read):
    header = "time,site,turbine,speed,direction\n"
    late, early = "2016-01-23 12:10", "2016-01-23 12:00"
    files = {
        "z.csv": header + f"{late},S,B,7,4\n{late},S,A,7,1\n{late},S,A,7,2\n{late},,A,7,5\n",
        "a.csv": header + f"{late},S,A,7,3\n{early},S,B,7,0\n",
    }
    result = read(files)
    assert result.column("direction_deg") == [0, 1, 2, 3, 4, 5]
    assert result.column("site") == ["S"] * 5 + ["default"]


def hours(*some):
    return "time,speed,direction\n" + "".join(f"2016-01-23 {hour}:00,7,1\n" for hour in some)


@pytest.mark.parametrize(
    ("files", "turbines"),
    [
        ({"T1.CSV": hours(1, 2), "T2.tsv": hours(1, 2)}, {"T1", "T2"}),
        ({"T1_2015.csv": hours(1, 2), "T1_2016.csv": hours(2, 3)}, {"T1"}),
        ({"WTG_2001.csv": hours(1, 2), "WTG_2002.csv": hours(1, 2)}, {"WTG_2001", "WTG_2002"}),
        ({"A/data.csv": hours(1, 2), "B/data.csv": hours(1, 2)}, {"A", "B"}),
        ({"A/2015-01.csv": hours(1, 2), "A/2015-02.csv": hours(3, 4)}, {"A"}),
        ({"x.csv": "# Turbine: Hill 1, north\n" + hours(1)}, {"Hill 1, north"}),
    ],
)
def test_turbines_without_a_column(read, files, turbines):
    assert set(read(files).column("turbine")) == turbines


def test_files_that_follow_one_another_may_be_one_turbine(read):
    files = {"old.csv": hours(1, 2), "new.csv": hours(3, 4)}
    with pytest.raises(UserError, match="--turbine NAME"):
        read(files)
    assert {(s.site, s.turbine) for s in read(files, turbine="T", site="S").samples} == {("S", "T")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (HEADER, "only a header"),
        (table("A,x,1"), "no usable rows. 1 row: the speed is not a number, such as 'x' .line 2"),
        (b"PK\x03\x04...", "archive is cut short"),
        (HEADER.encode("utf-16-le"), "byte order mark"),
        (b"PAR1 and no more", "cannot be read"),
        (gzip.compress(table("A,7,1").encode())[:-9], "cut short"),
        (bytes(range(256)) * 9, "neither Parquet"),
        (table("A,7,1," + "x" * text_files.MAX_LINE_LENGTH), "line 2 is longer"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unreadable_files_get_a_message(read, content, message):
    with pytest.raises(UserError, match=rf"T1\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(("name", "message"), [("no.csv", "No such file"), ("", "empty")])
def test_paths_that_are_no_files(tmp_path, name, message):
    with pytest.raises(UserError, match=message), read_history([tmp_path / name], FileSettings()):
        pass


def test_joined_files_are_read_only_if_their_columns_stay_in_place(read):
    first = "time,ws,wd\n2016-01-23 12:10,7,20\n"
    assert read(first + "time,ws,wd\n2016-01-23 12:20,8,21\n").column("speed_mps") == [7, 8]
    with pytest.raises(UserError, match="line 3 is a second header, with other columns"):
        read(first + "time,wd,ws\n2016-01-23 12:20,21,8\n")

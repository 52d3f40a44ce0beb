"""Signals whose times stand apart: in columns of their own, or in files of their own."""

import pytest

from monitor.errors import UserError
from monitor.ingest.files.history import read_history
from monitor.ingest.files.settings import FileSettings
from tests.files.workbooks import zipped

FIRST, SECOND, THIRD = (f"2016-01-23 12:{minute}0" for minute in "123")


def table(header, *rows):
    return "\n".join([header, *map(",".join, zip((FIRST, SECOND), rows, strict=False)), ""])


def values(result):
    return [(s.turbine, s.speed_mps, s.direction_deg) for s in result.samples]


@pytest.mark.parametrize(
    "header",
    [
        "Timestamp,A.WindSpeed,Timestamp,A.WindDir",
        "time,A.WindSpeed,time.1,A.WindDir",
        "A.WindSpeed Time,A.WindSpeed Value,A.WindDir Time,A.WindDir Value",
        ",A.WindSpeed,,A.WindDir",
        "A.WindSpeed,,A.WindDir,",
    ],
)
def test_each_value_has_the_time_to_its_left(read, header):
    result = read(f"{header}\n{FIRST},7,{FIRST},90\n{SECOND},8,{THIRD},92\n{THIRD},9,,\n")
    assert str(values(result)) == str(
        [("A", 7.0, 90.0), ("A", 8.0, float("nan")), ("A", 9.0, 92.0)]
    )


def test_a_turbine_column_beside_times_for_each_tag(read):
    rows = f"A,{FIRST},7,{FIRST},90\nB,{FIRST},8,{FIRST},91\n"
    assert values(read(f"turbine,time,ws,time,wd\n{rows}")) == [("A", 7, 90), ("B", 8, 91)]


def test_the_time_of_a_gust_is_no_other_columns_time(read):
    result = read(f"time,ws,gust,Time of gust,wd\n{FIRST},7,9,{THIRD},90\n")
    assert (result.times, values(result)) == (["2016-01-23T12:10:00Z"], [("T1", 7, 90)])


SPEEDS = table("time,A_ws (km/h),B_ws (km/h)", "36,72", "18,54")
DIRECTIONS = table("time,B_wd,A_wd", "92,90", "93,91")
EXPECTED = [("A", 10, 90), ("B", 20, 92), ("A", 5, 91), ("B", 15, 93)]


def one_each(name, speed="ws", direction="wd"):
    cells = {"A": (("10", "5"), ("90", "91")), "B": (("20", "15"), ("92", "93"))}
    return {
        name.format(turbine=turbine, signal=signal): table(f"time,{column}", *rows)
        for turbine, both in cells.items()
        for signal, column, rows in zip(("speed", "dir"), (speed, direction), both, strict=True)
    }


@pytest.mark.parametrize(
    "files",
    [
        {"1.csv": SPEEDS, "2.csv": DIRECTIONS},
        {"1.csv": SPEEDS, "2.csv": DIRECTIONS.replace("2016-01-23", "23.01.2016")},
        {"all.zip": zipped({"1.csv": SPEEDS, "2.csv": DIRECTIONS, "notes.txt": "Hello"})},
        {
            "Wind speed.csv": table("time,A,B", "10,20", "5,15"),
            "Gearbox speed.csv": table("time,A,B", "1,2", "3,4"),
            "Wind direction.csv": table("time,B,A", "92,90", "93,91"),
        },
        one_each("{turbine}_{signal}_2016.csv"),
        one_each("{turbine}/{signal}.csv"),
        one_each("{turbine}/{signal}.csv", "Messung", "Messung"),
        one_each("{signal}/{turbine}.csv"),
        one_each("{turbine}.{signal}.csv", "Value", "Value"),
        {
            f"{name}.csv": f"time,turbine,{name}\n"
            + "".join(
                f"{time},{row[0]},{row[at]}\n"
                for time, row in zip((FIRST, FIRST, SECOND, SECOND), EXPECTED, strict=True)
            )
            for at, name in ((1, "ws"), (2, "wd"))
        },
    ],
    ids=range(10),
)
def test_files_are_joined_by_time_and_turbine(read, files):
    result = read(files)
    assert values(result) == EXPECTED
    assert "files joined by time and turbine" in result.reading


def test_files_of_different_zones_are_not_joined(read):
    with pytest.raises(UserError, match="say different things of their times"):
        read({"1.csv": SPEEDS, "2.csv": DIRECTIONS.replace("time", "time (UTC+1)")})


def test_what_any_of_the_files_states_is_kept(read):
    speeds = table("time,tz,A_ws", "+01:00,7")
    directions = "# Wind direction: where it is blowing to\n" + table("time,tz,A_wd", "+01:00,10")
    result = read({"1.csv": speeds, "2.csv": directions})
    assert (result.times, values(result)) == (["2016-01-23T11:10:00Z"], [("A", 7, 190)])


@pytest.mark.parametrize("header", ["Date,Time,ws,Date,Time,wd", "Date1,Time1,ws,Date2,Time2,wd"])
def test_no_one_of_several_clocks_is_advised(read, header):
    with pytest.raises(UserError, match="its values have different times") as refusal:
        read(f"{header}\n2016-01-23,12:10,7,2016-01-23,12:20,90\n")
    assert "--time-column" not in str(refusal.value)


def test_joined_files_with_a_missed_turbine_column_stop_until_it_is_named(read):
    rows = [(f"2016-01-23 1{n // 2}:00,{'AB'[n % 2]}", n) for n in range(12)]
    text = "time,Maschine,value\n" + "".join(f"{keys},{n + 9}\n" for keys, n in rows)
    with pytest.raises(UserError, match=r"more than once.*--turbine-column.*'Maschine'"):
        read({"ws.csv": text, "wd.csv": text})
    assert values(read({"ws.csv": text, "wd.csv": text}, turbine_column="Maschine"))[1] == (
        "B",
        10,
        10,
    )


def test_what_is_missing_is_named_and_no_flag_that_would_fail(read):
    with pytest.raises(UserError, match="found no direction column") as refusal:
        read({"1.csv": SPEEDS, "2.csv": table("time,A_power,B_power", "1,2")})
    assert "--speed-column" not in str(refusal.value)


def test_a_stray_signal_beside_whole_files_is_left_out_aloud(tmp_path):
    (tmp_path / "A.csv").write_text(table("time,ws,wd", "7,90"))
    (tmp_path / "meter.csv").write_text(table("time,power", "900"))
    with read_history([tmp_path], FileSettings()) as history:
        assert history.row_count == 1
        assert history.notes == [f"Left out {tmp_path}/meter.csv: found no speed column"]

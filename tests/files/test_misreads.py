"""Files that could pass for something else."""

import bz2
from datetime import datetime, timedelta

import duckdb
import pytest

from monitor.engine.samples import Signal
from monitor.errors import UserError

TIME = "2016-01-23 12:10"


def hourly(header, cells, hours=100):
    start = datetime.fromisoformat(TIME)
    return f"time,{header}\n" + "".join(
        f"{start + timedelta(hours=n)},{cells(n)}\n" for n in range(hours)
    )


def around(n):
    return n * 37 % 360


@pytest.mark.parametrize(
    ("cells", "advice", "settings"),
    [
        (lambda n: f"7,{n % 16}", "--scale direction=22.5", {"scale": {"direction": 22.5}}),
        (lambda n: f"7,{n % 36 + 1}", "--scale direction=10", {"scale": {"direction": 10}}),
        (lambda n: f"7,{around(n) * 10}", "--scale direction=0.1", {"scale": {"direction": 0.1}}),
        (lambda n: f"{50 + n},{around(n)}", "--scale speed=0.1", {"scale": {"speed": 0.1}}),
    ],
)
def test_scaled_values_stop_the_reader_until_it_is_given_the_scale(read, cells, advice, settings):
    with pytest.raises(UserError, match=advice):
        read(hourly("ws,wd", cells))
    result = read(hourly("ws,wd", cells), **settings)
    assert 330 < max(result.column("direction_deg")) <= 360
    assert max(result.column("speed_mps")) < 15


@pytest.mark.parametrize(
    "cells",
    [lambda n: "7,12", lambda n: "99.5,200", lambda n: "7,655.35", lambda n: f"7,{20 + n % 7 / 3}"],
)
def test_a_broken_or_steady_sensor_is_left_to_the_engine(read, cells):
    assert len(read(hourly("ws,wd", cells)).samples) == 100


def test_swapped_columns_are_named(read):
    with pytest.raises(UserError, match=r"half of 'ws' is above .* no wind speed"):
        read(hourly("ws,wd", lambda n: f"{around(n)},{n % 9}"))


@pytest.mark.parametrize(
    ("header", "cells", "signal", "angle_deg"),
    [
        ("Windvane Mean", around, Signal.DIRECTION, 37),
        ("Windvane Mean", lambda n: n % 21 - 10, Signal.VANE, -9),
        ("Windvane Mean", lambda n: (n % 21 - 10) % 360, Signal.VANE, 351),
        ("Vane,Yaw", lambda n: f"{around(n)},{around(n) + 3}", Signal.DIRECTION, 37),
        ("Vane,Yaw", lambda n: f"{100 + n % 9},{around(n)}", Signal.DIRECTION, 138),
        ("Wdir,Ndir", lambda n: f"{n % 21 - 10},{around(n)}", Signal.DIRECTION, 28),
        ("Wdir,Ndir", lambda n: f"{(n % 21 - 10) % 360},{around(n)}", Signal.DIRECTION, 28),
        # A steady north wind, and a nacelle position that is not aligned.
        ("Wdir,Ndir", lambda n: f"{(n % 21 - 10) % 360},{90 + n % 9}", Signal.DIRECTION, 351),
    ],
)
def test_values_tell_a_vane_angle_from_a_direction(read, header, cells, signal, angle_deg):
    sample = read(hourly(f"ws,{header}", lambda n: f"7,{cells(n)}")).samples[1]
    assert (sample.signal, sample.direction_deg) == (signal, angle_deg)


def test_a_flag_is_obeyed_and_its_contradiction_named(read):
    result = read(hourly("ws,x", lambda n: f"7,{around(n)}"), vane_column="x")
    assert result.samples[0].signal == Signal.VANE
    assert "'x' is mostly over 45°" in result.reading


def test_watts_and_kelvins_show_by_their_size(read):
    result = read(hourly("ws,wd,power,temp", lambda n: f"7,90,{20_000 * n},283.15"))
    assert (result.rows["power_kw"][2], result.rows["temperature_c"][2]) == pytest.approx((40, 10))


def test_a_pattern_that_fits_no_turbine_is_an_error(read):
    text = f"time,A_ws,A_wd,A_out\n{TIME},7,90,5\n"
    for pattern in ("{turbine}_power", "{turbine}ut"):
        with pytest.raises(UserError, match="no turbine has a column that fits --power-column"):
            read(text, power_column=pattern)


def test_unread_wind_data_is_listed(read):
    header = "ws,ws_max,wd,Wind speed Sensor 1,WindXYZ,Rotor rpm,Stator winding,Total power"
    reading = read(f"time,{header}\n{TIME},7,9,90,1,1,1,1,1\n").reading
    assert reading.endswith("not read: 'Wind speed Sensor 1', 'WindXYZ', 'Total power'")


def test_a_lesser_input_in_an_unknown_unit_is_left_out_aloud(read):
    result = read(f"time,ws,wd,Air temperature (mV)\n{TIME},7,90,55\n")
    assert result.samples[0].extras == ()
    assert "'Air temperature (mV)' is left out" in result.reading


@pytest.mark.parametrize(
    ("last", "is_cut"),
    [("7.50,9", True), ("7.50,91.8", True), ("7.", True), ("7\n", True), ("7.50,91.85", False)],
)
def test_a_last_row_that_is_cut_short(read, last, is_cut):
    result = read(hourly("ws,wd", lambda n: "7.50,91.85", 5) + f"2016-02-01 00:00,{last}")
    assert result.skipped == ({"the last row is cut short": [7]} if is_cut else {})


def test_names_that_differ_in_case_are_one_unless_their_rows_disagree(read):
    rows = [("LHB", "T1", 0, 7), ("LHB", "T1", 1, 7), ("lhb", "t1", 2, 7), ("lhb", "T2", 2, 7)]
    rows += [("LHB", "a", 0, 7), ("LHB", "A", 0, 8)]
    text = "".join(f"{TIME}:0{n},{site},{turbine},{speed},90\n" for site, turbine, n, speed in rows)
    result = read("time,site,turbine,ws,wd\n" + text)
    assert {f"{s.site}/{s.turbine}" for s in result.samples} == {
        "LHB/T1",
        "LHB/T2",
        "LHB/a",
        "LHB/A",
    }
    assert "Took 'lhb' and 'LHB' for one site" in result.reading


def test_those_with_no_usable_row_are_listed(read):
    rows = ["S,A,7,90", "S,B,7,-9999", "S,C,,", "Far,D,x,90"]
    text = "time,site,turbine,ws,wd\n" + "".join(f"{TIME},{row}\n" for row in rows)
    result = read(text + "?,S,E,7,90\n?,S,E,7,90\n,S,Total,7,\n")
    assert result.unusable == {"Far": ["D"], "S": ["B", "C", "E"]}
    assert result.unused[-1] == "No usable data at site S from B, C, E"


def repeated_times(header, *kinds):
    rows = (f"{TIME}:0{n},{kind},7,{90 + k}\n" for n in range(4) for k, kind in enumerate(kinds))
    return f"time,{header},ws,wd\n" + "".join(rows)


def test_the_one_column_that_tells_rows_apart_names_the_turbines(read):
    assert set(read(repeated_times("x,machine", "ok,A", "ok,B")).column("turbine")) == {"A", "B"}


@pytest.mark.parametrize(
    ("text", "advised"),
    [
        (repeated_times("kind", "Min", "Max"), ""),
        ("id,time,ws,wd\n" + "".join(f"{n},2016-01-23 {n // 2}:00,7,{n}\n" for n in range(40)), ""),
        (repeated_times("name,host", "wind,A", "wind,B"), " host"),
    ],
    ids=range(3),
)
def test_other_repeats_stop_the_reader_and_only_names_are_advised(read, text, advised):
    with pytest.raises(UserError, match=f"more than once.*--turbine-column{advised};"):
        read(text)


@pytest.mark.parametrize(
    ("above", "time"),
    [
        ("Exported 2024-01-01; timestamps at end of interval", "00:00"),
        ("Timestamp convention: end", "00:00"),
        ("End of period: 31/01/16", "01:00"),
    ],
)
def test_only_a_line_about_each_time_moves_the_times(read, above, time):
    result = read(f"{above}\ntime,ws,wd\n2016-01-23 01:00,7,90\n2016-01-23 02:00,7,91\n")
    assert result.times[0] == f"2016-01-23T{time}:00Z"


def test_a_vague_angle_that_stands_still_is_advised_as_a_nacelle(read):
    with pytest.raises(UserError, match=r"could be --nacelle-column 'Turbine direction'$"):
        read(hourly("ws,Turbine direction", lambda n: f"7,{n // 4 * 97 % 350 + 0.3}", 40))


def test_a_column_of_several_zones_is_not_taken_for_its_first(read):
    with pytest.raises(UserError, match=r"'tz' holds several zones.*--timezone"):
        read(hourly("tz,ws,wd", lambda n: f"+0{1 + n // 150}:00,7,90", 200))


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"a.csv": repeated_times("x", "A", "B")}, {"turbine": "T"}),
        ({"a.csv": repeated_times("turbine,x", "T,A", "T,B")}, {}),
        ({"a.csv": repeated_times("x", "A", "B").replace("ws,wd", "Hub1_ws,Hub1_wd")}, {}),
        ({f"{n}.csv": hourly("turbine,ws,wd", lambda _, n=n: f"T,{n},90") for n in (6, 7)}, {}),
    ],
)
def test_rows_that_mostly_repeat_a_time_are_never_duplicates(read, files, settings):
    with pytest.raises(UserError, match=r"most times occur more than once.*--turbine-column"):
        read(files, **settings)


def test_the_same_rows_exported_twice_are_duplicates(read):
    files = {f"{n}.csv": hourly("turbine,ws,wd", lambda _, n=n: f"T,{n},90") for n in (7.04, 7.0)}
    assert len(read(files).samples) == 200


def test_a_direction_that_the_wind_goes_to_is_turned(read):
    result = read(hourly("ws,wind_to_direction", lambda n: f"7,{(10, 350, -9999, 400)[n]}", 4))
    assert result.column("direction_deg") == [190, 170, 400]
    assert "turned by 180°" in result.reading


@pytest.mark.parametrize("name", ["Yaw_Direction_Mean", "Yaw heading", "Azimut", "Gondelazimut"])
def test_a_yaw_direction_is_the_nacelles(read, name):
    assert (
        read(hourly(f"ws,{name}", lambda n: f"7,{around(n)}")).samples[0].signal == Signal.NACELLE
    )


def test_an_unknown_angle_that_stands_still_is_advised_as_the_nacelles(read):
    with pytest.raises(UserError, match=r"it could be --nacelle-column x$"):
        read(hourly("ws,x", lambda n: f"7,{around(n // 5) + 0.25}"))


def test_only_flags_that_read_the_file_are_advised(read):
    with pytest.raises(UserError, match=r"could be 'ws A' or 'ws B'; give --speed-column 'ws B'$"):
        read(hourly("ws A,ws B,wd", lambda n: f"{900 + n},{n % 9},{around(n)}"))
    with pytest.raises(UserError, match=r"none reads plausibly: half of 'ws A'.* Give another"):
        read(hourly("ws A,ws B,wd", lambda n: f"{9000 + n},error,{around(n)}"))


@pytest.mark.parametrize(
    ("header", "first"),
    [
        ("Timestamp (end of interval)", "11:10"),
        ("TIMESTAMP_END", "11:10"),
        ("Time stamps indicate the end of the time step\ntime", "11:10"),
        ("Time stamps indicate the beginning of the time step\ntime", "12:10"),
        ("End of period: 2016-02-01\ntime", "12:10"),
        ("Calendar time", "12:10"),
    ],
)
def test_the_end_of_an_interval_is_moved_to_its_start(read, header, first):
    rows = hourly("ws,wd", lambda n: "7,90").splitlines()
    result = read("\n".join([f"{header},ws,wd", rows[1], *rows[4:], ""]))
    assert result.times[0] == f"2016-01-23T{first}:00Z"


def test_a_minus_that_is_hidden_from_spreadsheets(read):
    result = read(hourly("ws,Vane angle,power", lambda n: "7,'-2.5,'-8.25", 3))
    assert (result.samples[0].direction_deg, result.samples[0].power_kw) == (-2.5, -8.25)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_chinese_names_with_their_subsystems(read, encoding):
    names = "设备名称,风机-理论功率,变流系统-发电机有功功率,发电机无功功率,风机-实时风速,风机-风速,"
    names += "风机-实时风向,偏航系统-机舱风向夹角,偏航系统-机舱位置,舱内温度,舱外温度"
    rows = "".join(f"{TIME},{n}号风机,1,500,2,3,7,200,-4,204,25,6\n" for n in (1, 2))
    result = read(f"时间,{names}\n{rows}".encode(encoding), encoding=encoding)
    assert result.column("turbine") == ["1号风机", "2号风机"]
    sample = result.samples[0]
    assert (sample.speed_mps, sample.direction_deg, sample.power_kw) == (7, 200, 500)
    assert sample.extras == (204, -4, 6)


@pytest.mark.parametrize("header", ["时间,风速,风向", "时间,风速,风向,发电机有功功率"])
def test_text_in_another_encoding_asks_for_it(read, header):
    with pytest.raises(UserError, match="--encoding"):
        read(f"{header}\n{TIME},7,90\n".encode("gbk"))


def test_a_parquet_files_own_column_wins_over_its_folder(read, tmp_path):
    path = tmp_path / "rows.parquet"
    duckdb.sql(
        "SELECT range AS date, 7 AS ws, 90 AS wd "
        "FROM range(TIMESTAMP '2020-01-13', TIMESTAMP '2020-01-14', INTERVAL 10 MINUTE)"
    ).write_parquet(str(path))
    result = read({"turbine=T%201/date=2020-01-13/part.parquet": path.read_bytes()})
    assert (len(set(result.times)), set(result.column("turbine"))) == (144, {"T 1"})


@pytest.mark.parametrize("level", [1, 5, 9])
def test_bzip2_at_any_level(read, level):
    assert len(read(bz2.compress(hourly("ws,wd", lambda n: "7,90").encode(), level)).samples) == 100


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"time,{TIME},{TIME}:01,{TIME}:02\nws,7,8,9\nwd,90,91,92\n", "a column for each time"),
        (f'{{"time": "{TIME}", "ws": 7, "wd": 90}}\n' * 5, "JSON"),
        ("<html><table><tr><td>time</td></tr></table></html>", "HTML"),
    ],
)
def test_a_shape_that_is_not_read_is_named(read, text, name):
    with pytest.raises(UserError, match=f"{name}, which is not read; give a table"):
        read(text)

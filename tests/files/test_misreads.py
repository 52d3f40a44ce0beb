"""Files that could pass for something else."""

from datetime import datetime, timedelta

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
    "text", [repeated_times("kind", "Min", "Max"), repeated_times("name,host", "wind,A", "wind,B")]
)
def test_other_repeats_stop_the_reader(read, text):
    with pytest.raises(UserError, match=r"most times occur more than once.*--turbine-column \w+;"):
        read(text)


def test_a_column_of_several_zones_is_not_taken_for_its_first(read):
    with pytest.raises(UserError, match=r"'tz' holds several zones.*--timezone"):
        read(hourly("tz,ws,wd", lambda n: f"+0{1 + n // 150}:00,7,90", 200))

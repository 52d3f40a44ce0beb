import pytest

from monitor.errors import UserError

TIME = "2016-01-23 12:10"


def values(result):
    return [(s.turbine, s.speed_mps, s.direction_deg) for s in result.samples]


def test_influxdbs_annotated_tables(read):
    top = "#group,false,true\n#default,_result,\n,result,_start,_time,_value,_field,turbine\n"
    tables = [
        top
        + "".join(
            f",,2016-01-01T00:00:00Z,{TIME}:0{n}Z,{value + n},{field},{turbine}\n" for n in (0, 1)
        )
        for turbine, field, value in [
            ("A", "wind_speed", 7),
            ("B", "wind_speed", 9),
            ("A", "wind_direction", 90),
            ("B", "wind_direction", 95),
        ]
    ]
    assert values(read("\n".join(tables))) == [
        ("A", 7, 90),
        ("B", 9, 95),
        ("A", 8, 91),
        ("B", 10, 96),
    ]


def test_tags_that_hold_their_turbines_names_and_a_quality(read):
    rows = ["T1.WindSpeed.PV,7,Good", "T1.WindDir.PV,90,Good", "T1.Power.PV,5,Bad"]
    rows += ["T1.WindDirStd,3,Good", "T2.WindSpeed.PV,8,Good", "T2.WindDir.PV,0,Bad"]
    text = "Timestamp,Name,Value,Status\n" + "".join(f"{TIME},{row}\n" for row in rows)
    result = read(text, quality_column="Status", good_quality=("good",))
    assert (values(result), result.skipped) == ([("T1", 7, 90)], {"bad quality": [6]})
    assert (str(result.rows["power_kw"][0]), result.rows["direction_std_deg"][0]) == ("nan", 3)
    assert result.unusable == {"default": ["T2"]}


def test_flags_name_unknown_columns_and_tags(read):
    text = f"time,k,x\n{TIME},A1,7\n{TIME},B1,90\n"
    names = {"tag_column": "k", "value_column": "x"}
    with pytest.raises(UserError, match=r"no speed column.*'A1', 'B1'"):
        read(text, **names)
    patterns = {"speed_column": "A{turbine}", "direction_column": "B{turbine}"}
    assert values(read(text, **names, **patterns)) == [("1", 7, 90)]


def test_tags_with_times_of_their_own_hold_for_an_hour(read):
    rows = ["12:00:01,ws,7", "12:00:02,wd,90", "12:10:01,ws,8", "12:10:03,wd,91", "12:20:00,wd,92"]
    text = "".join(f"2016-01-23 {row}\n" for row in [*rows, "14:00:00,wd,93"])
    result = read("time,tag,value\n" + text)
    assert values(result)[:3] == [("T1", 7, 90), ("T1", 8, 91), ("T1", 8, 92)]
    assert str(result.column("speed_mps")[3:]) == "[nan]"


def test_the_hour_that_occurs_twice_is_two_samples(read):
    rows = ["ws,7", "ws,8", "wd,90", "wd,91"]
    text = "time,tag,value\n" + "".join(f"2015-10-25 02:30,{row}\n" for row in rows)
    result = read(text, timezone="Europe/Paris")
    assert values(result) == [("T1", 7, 90), ("T1", 8, 91)]
    assert result.times == ["2015-10-25T00:30:00Z", "2015-10-25T01:30:00Z"]

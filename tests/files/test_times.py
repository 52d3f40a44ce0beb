from datetime import date

import pytest

from monitor.errors import UserError


def table(*times, header="time"):
    return f"{header},speed,direction\n" + "".join(
        f'"{t}",7,{n % 360}\n' for n, t in enumerate(times)
    )


@pytest.mark.parametrize(
    "text",
    [
        "2016-01-23T12:10:00Z",
        "2016-01-23 12:10",
        "2016-01-23T17:40:00+05:30",
        "2016-01-23 07:10:00 -0500",
        "2016-01-23 13:10+01",
        "2016-01-23 12:10:00.000 UTC",
        "2016-01-23 13:10:00 CET",
        "2016/1/23 12:10:00",
        "20160123 12:10",
        "23.01.2016 12:10",
        "23.01.16 12:10",
        "23 01 2016 12:10",
        "23-Jan-16 12:10",
        "23 January 2016, 12:10",
        "Jan 23, 2016 12:10 PM",
        "1/23/2016 12:10:00 pm",
        "1/23/16 12:10",
        "201601231210",
        "20160123121000",
        "1453551000",
        "1453551000000",
        "1453551000000000000",
        "42392.506944",
    ],
)
def test_ways_to_write_one_time(read, text):
    assert read(table(text)).times == ["2016-01-23T12:10:00Z"]


def test_a_clock_that_equals_its_offset(read):
    assert read(table("2016-07-01 02:00+02:00")).times == ["2016-07-01T00:00:00Z"]


def test_midnight_and_fractions(read):
    times = "1/23/2016", "1/23/2016 12:10 AM", "1/23/2016 0:20:00,25", "1/23/2016 24:00"
    assert read(table(*times)).times == [
        "2016-01-23T00:00:00Z",
        "2016-01-23T00:10:00Z",
        "2016-01-23T00:20:00.250000Z",
        "2016-01-24T00:00:00Z",
    ]


def test_an_ambiguous_date_names_its_line_and_the_flag(read):
    text = table("01/01/2018 00:00", "05/01/2018 20:50")
    with pytest.raises(
        UserError, match=r"'05/01/2018' on line 3 .*--date-order dmy for 05 January"
    ):
        read(text)
    assert read(text, date_order="dmy").times[1] == "2018-01-05T20:50:00Z"
    assert read(text, date_order="mdy").times[1] == "2018-05-01T20:50:00Z"


def test_a_two_digit_year_that_could_be_a_day_is_ambiguous(read):
    with pytest.raises(UserError, match="--date-order ymd for 16 January 2023"):
        read(table("23/01/16 12:10"))


def test_the_last_row_can_settle_the_order(read):
    early = [f"05 01 2018 {minute // 60}:{minute % 60:02}" for minute in range(1440)]
    result = read(table(*early, "13 01 2018 00:00"))
    assert result.times[0] == "2018-01-05T00:00:00Z"
    assert "day first" in result.reading


def test_another_file_can_settle_the_order(read):
    files = {"a.csv": table("02/01/2018 00:00"), "b.csv": table("02/13/2018 00:00")}
    assert read(files, turbine="T").times == ["2018-02-01T00:00:00Z", "2018-02-13T00:00:00Z"]


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(UserError, match=r"no single order.*line 3.*line 2"):
        read(table("13/01/2018 00:00", "01/14/2018 00:00"))


def test_day_numbers_need_a_first_day(read):
    text = "Day,Tmstamp,speed,direction\n15,00:10,7,1\n"
    with pytest.raises(UserError, match="--first-day"):
        read(text)
    assert read(text, first_day=date(2020, 5, 1)).times == ["2020-05-15T00:10:00Z"]


def test_other_numbers_need_a_format(read):
    with pytest.raises(UserError, match="--time-format"):
        read(table("230120161210"))
    result = read(table("230120161210"), time_format="%d%m%Y%H%M", timezone="+01:00")
    assert result.times == ["2016-01-23T11:10:00Z"]


def test_a_date_column_beside_a_whole_time_is_not_used(read):
    text = "date,timestamp,speed,direction\n2016-01-23,2016-01-23 12:10,7,1\n"
    assert read(text).times == ["2016-01-23T12:10:00Z"]


def test_bad_times_are_counted(read):
    result = read(table("2016-01-23 12:10", "2016-02-30 12:10", "", "Total", "1899-12-30 00:00"))
    assert result.skipped == {"the time cannot be read": [3, 4, 5], "the time is out of range": [6]}


@pytest.mark.parametrize(
    ("above", "header", "settings"),
    [
        ("", "time", {"timezone": "Europe/Paris"}),
        ("", "Time (UTC+2)", {}),
        ("", "Timestamp [Europe/Paris]", {}),
        ("# Time zone: Europe/Paris\n", "time", {}),
        ("# Time zone: UTC+02:00\n", "time", {}),
        ("# Time zone: UTC\n", "time", {"timezone": "+02:00"}),
    ],
)
def test_where_the_zone_comes_from(read, above, header, settings):
    text = above + table("2016-07-01 12:00", "2016-07-01 12:00Z", header=header)
    assert read(text, **settings).times == ["2016-07-01T10:00:00Z", "2016-07-01T12:00:00Z"]


def test_an_unknown_zone_above_the_header_is_not_taken_for_utc(read):
    with pytest.raises(UserError, match=r"'W\. Europe Standard Time'.*--timezone"):
        read("# Time zone: W. Europe Standard Time\n" + table("2016-07-01 12:00"))


@pytest.mark.parametrize(
    ("clocks", "utc_by_row"),
    [
        ("01:30 02:00 02:30 02:00 02:30 03:00", "23:30 00:00 00:30 01:00 01:30 02:00"),
        ("03:00 02:30 02:00 02:30 02:00 01:30", "02:00 01:30 01:00 00:30 00:00 23:30"),
        ("01:30 02:00 02:00 02:30 02:30 03:00", "23:30 00:00 01:00 00:30 01:30 02:00"),
        ("01:30 02:30 02:00 02:40 03:00", "23:30 00:30 01:00 01:40 02:00"),
        ("02:30 02:30", "00:30 01:30"),
    ],
    ids=["in order", "newest first", "sorted by the clock", "with gaps", "alone"],
)
def test_the_hour_that_occurs_twice_in_autumn(read, clocks, utc_by_row):
    text = "time,turbine,speed,direction\n" + "".join(
        f"2015-10-25 {clock},{turbine},7,{row}\n"
        for row, clock in enumerate(clocks.split())
        for turbine in "AB"
    )
    result = read(text, timezone="Europe/Paris")
    found = sorted(zip(result.column("direction_deg"), result.times, strict=True))
    assert [time[11:16] for _, time in found] == [utc for utc in utc_by_row.split() for _ in "AB"]


def test_the_hour_that_spring_skips_is_counted(read):
    times = "2015-03-29 01:50", "2015-03-29 02:30", "2015-03-29 03:00"
    result = read(table(*times), timezone="Europe/Paris")
    assert result.times == ["2015-03-29T00:50:00Z", "2015-03-29T01:00:00Z"]
    assert result.skipped == {"a time that the clocks skipped in this zone": [3]}


@pytest.mark.parametrize(
    "header", ["Time (EST)", "time_EST", "Time (US/Eastern)", "Time [America/Indiana/Vevay]"]
)
def test_a_zone_in_the_columns_name_is_not_taken_for_utc(read, header):
    result = read(table("2016-01-23 12:10", header=header), time_column=header)
    assert result.times == ["2016-01-23T17:10:00Z"]


def test_an_abbreviation_that_names_no_single_zone_stops_the_reader(read):
    with pytest.raises(UserError, match=r"time zone 'IST'.*--timezone"):
        read(table("2016-01-23 12:10", header="Time (IST)"))


@pytest.mark.parametrize(
    "cells",
    [
        "1/23/2016 12:00:00 AM,1:10:00 PM",
        "2016-01-23 00:00:00.000,13:10:00",
        "2016-01-23,1899-12-30 13:10:00",
        "2016-01-23 00:00:00,1900-01-01 13:10:00",
    ],
)
def test_a_date_and_a_time_of_day_that_a_database_has_padded(read, cells):
    assert read(f"Date,Time,ws,wd\n{cells},7,90\n").times == ["2016-01-23T13:10:00Z"]


def test_dates_beside_a_column_of_hours(read):
    text = "Date,Hour,ws,wd\n2016-01-23,0,7,90\n2016-01-23,1,7,91\n"
    result = read(text, date_column="Date", time_column="Hour", time_format="%Y-%m-%d %H")
    assert result.times == read(text).times == ["2016-01-23T00:00:00Z", "2016-01-23T01:00:00Z"]

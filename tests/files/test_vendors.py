"""Made-up files in the shapes that vendors' software writes. All hold the same first reading."""

import math

import pytest

from monitor.engine.samples import Signal
from monitor.errors import UserError

TIME = "2016-01-23 12:10"
UTC = "2016-01-23T12:10:00Z"
WORDS = {"s": 7.5, "d": 200, "p": 900, "n": 195, "v": 5, "t": 11, "σ": 4, "s2": 7.25, "x": 3}
FIELDS = {"p": "power_kw", "n": "nacelle_deg", "v": "vane_deg", "t": "temperature_c"}
FIELDS |= {"σ": "direction_std_deg", "s": "speed_mps", "s2": "spare_speed_mps"}


# Each column's name with the input that it holds; x is one that must not be read.
@pytest.mark.parametrize(
    "columns",
    [
        "Amb_WindSpeed_Max=x|Amb_WindSpeed_Avg=s|Amb_WindSpeed_Est_Avg=x|Amb_WindDir_Abs_Avg=d"
        "|Amb_WindDir_Relative_Avg=v|Grd_Prod_Pwr_Avg=p|Grd_Prod_PsblePwr_Avg=x|Nac_Temp_Avg=x"
        "|Nac_Direction_Avg=n|Amb_Temp_Avg=t|Gen_RPM_Avg=x|Grd_Prod_ReactPwr_Avg=x",
        "wtc_AcWindSp_mean=s|wtc_AcWindSp_stddev=x|wtc_PrWindSp_mean=x|wtc_SeWindSp_mean=s2"
        "|wtc_ActualWindDirection_mean=d|wtc_ActualWindDirection_stddev=σ|wtc_NacelPos_mean=n"
        "|wtc_YawPos_mean=x|wtc_ActPower_mean=p|wtc_PowerRef_endvalue=x|wtc_AmbieTmp_mean=t",
        "WEC: ava. windspeed=s|WEC: max. windspeed=x|WEC: ava. Power=p|WEC: ava. reactive Power=x"
        "|WEC: ava. Nacel position including cable twisting=n|Nacelle temp.=x|Ambient temp.=t",
        "Wind Ø [m/s]=s|Wind max. [m/s]=x|Leistung Ø [kW]=p|Gondelposition [°]=n|Außentemperatur=t",
        "WNAC_WdSpdAvg_mean=s|WNAC_WdSpd1_mean=x|WNAC_WdDir_mean=d|WGEN_Spd_mean=x|WGEN_W_mean=p"
        "|WNAC_Dir_mean=n|WNAC_ExTmp_mean=t|WNAC_IntTmp_mean=x",
        "WMET.HorWdSpd.mag.f=s|WMET.HorWdDirRel=v|WNAC.Dir=n|WTUR.W=p|WMET.EnvTmp=t",
        "Nacelle - Wind Speed [m/s]=s|Rotor - Rotor Speed [rpm]=x|Grid - Active Power [kW]=p"
        "|Nacelle - Nacelle Position [deg]=n|Nacelle - Outdoor Temp [℃]=t",
        "Wind speed (m/s)=s|Wind speed Sensor 1 (m/s)=x|Density adjusted wind speed (m/s)=x"
        "|Long Term Wind (m/s)=x|Wind direction (°)=d|Wind direction, Standard deviation (°)=σ"
        "|Nacelle position (°)=n|Vane position 1+2 (°)=v|Power (kW)=p|Power factor (cosphi)=x"
        "|Potential power default PC (kW)=x|Nacelle ambient temperature (°C)=t"
        "|Nacelle temperature (°C)=x|Yaw bearing angle (°)=x",
        "Ws1_avg=x|Ws2_avg=x|Ws_avg=s|Wa_avg=d|Wa_std=σ|Wa_c_avg=x|Va1_avg=x|Va_avg=v|Va_std=x"
        "|Ya_avg=n|Ot_avg=t|P_avg=p|Pas_avg=x|Q_avg=x",
        "wspd_arith_mean=s|wspd_vec_mean=x|wdir_vec_mean=d|wdir_vec_std=σ|qc_wdir_vec_mean=x"
        "|temp_mean=t",
        "WS_ms_S_WVT=s|WindDir_D1_WVT=d|WindDir_SD1_WVT=σ|AirTC_Avg=t|PTemp_C=x|BattV_Min=x",
        "WINDSPEEDAVG=s|WINDSPEEDMAX=x|winddirectionmean=d|winddirstd=σ|activepoweravg=p",
        "Velocidad del viento=s|Dirección del viento=d|Potencia activa=p|Temperatura ambiente=t",
        "Wind speed 1=s|Wind speed 2=s2|Wind direction=d|Wave direction=x|Gearbox speed=x",
        "Wind Speed (avg)=s|Wind Speed (max)=x|Wind Direction (10 min avg)=d|P (hPa)=x",
        "Speed (cup 90 m)=s|Direction (vane 88 m)=d|Direction (vane 88 m) SD=σ",
        "Anemometer 1;wind_speed;Avg=s|Anemometer 1;wind_speed;Count=x|Vane 1;wind_direction;Avg=d",
        "Avg_Windspeed1=s|Var_Windspeed1=x|Avg_Windspeed2=s2|Avg_Winddirection2=d"
        "|Var_Winddirection2=x|Anemometer1_Avg_Freq=x",
        "Speed 60 m A [m/s]=s|Speed 60 m A WPD [W/m2]=x|Speed 60 m A TI=x|Direction 58 m [°]=d",
        "AI_In_WindSpd=s|AI_In_NacPos=n|AI_In_GridMonRealPowerAct=p|AI_In_TAmb=t",
        "WTUR_WSpd_Ra_F32=s|WTUR_Wdir_Ra_F32=d|WYAW_Posi_Ra_F32=n|WTUR_PwrAt_Ra_F32=p",
        "wnac_avg_WSpd1=s|wnac_sdv_WSpd1=x|wnac_avg_Wdir1=d|wnac_avg_Dir=n",
        "Vitesse du vent=s|Direction du vent=d|Puissance active (kW)=p|Temp. ambiente=t",
        "ws=s|wd=d|Total active power=p|Ambient temp. (converter) (°C)=x|Ambient temp. (°C)=t",
        "ws=s|Nacelle position=n|Forward wind speed=x|Forward wind direction=x",
        "FF=s|DD=d|M=x",
        "M(m/s)=s|D(deg)=d|T(C)=t|RMOL(1/m)=x",
        "ws_10min=s|wd_10min=d|ws_min=x",
    ],
    ids=lambda text: text[:24],
)
def test_names(read, columns):
    names, inputs = zip(*(each.rsplit("=", 1) for each in columns.split("|")), strict=True)
    cells = [str(WORDS[each]) for each in inputs]
    [row] = read("\t".join(["time", *names]) + "\n" + "\t".join([TIME, *cells]) + "\n").rows
    for word, field in FIELDS.items():
        expected = WORDS[word] if word in inputs else math.nan
        assert row[field] == pytest.approx(expected, nan_ok=True), field
    is_direction = "d" in inputs or "v" in inputs
    assert row["direction_deg"] == (200 if is_direction else 195)
    assert row["signal"] == (Signal.DIRECTION if is_direction else Signal.NACELLE)


CHANNELS = "".join(f"Channel:\t{n}\nType:\tAnemometer\nHeight:\t60.00\n\n" for n in range(1, 150))
SHAPES = {
    "a long header": f"Time Zone:\tUTC-5:00\n\n{CHANNELS}Data\nTimestamp\t"
    "Ch1_Anem_60.00m_N_Avg_m/s\tCh13_Vane_58.00m_N_Avg_Deg\tCh13_Vane_58.00m_N_GustDir_Deg\n"
    "2016-01-23 07:10:00\t7.5\t200\t3\n",
    "channels that the header describes": "SDR 7.03\nTime offset (hrs)\t-5\n\nChannel #\t1\n"
    "Height\t40 m\nUnits\tmph\n\nChannel #\t7\nHeight\t38 m\nUnits\tdeg\n\n"
    "Date & Time Stamp\tCH1Avg\tCH1SD\tCH7Avg\tCH7SD\n1/23/2016 07:10:00\t16.777\t1\t200\t4\n",
    "semicolons in names, and a footer": "Date/time,Top60;wind_speed;Avg,Top60;wind_speed;Max,"
    f"Vane58;wind_direction;Avg\n{TIME},7.5,9,200\n\n[Top60;wind_speed]\nsensor_height=60\n",
    "a table of facts above": "latitude,longitude,utc_offset_seconds,timezone\n"
    "48.0,5.0,3600,Europe/Paris\n\ntime,wind_speed_10m (km/h),wind_direction_10m (°)\n"
    "2016-01-23T13:10,27,200\n",
    "facts in one row": "Unit: 100;Time sync: UTC +5,5 hrs\nTime and Date;Timestamp (s);"
    "Wind Direction (deg) at 80m;Horizontal Wind Speed (m/s) at 80m\n"
    "23.01.2016 17:40:00;497484000;200;7,5\n",
    "keys and values": "HeaderSize=2\ntimezone=UTC+1\nTimestamp (end of interval)\t"
    "40m Wind Speed (m/s)\t40m Wind Speed Dispersion (m/s)\t40m Wind Direction (°)\t"
    "40m Z-wind (m/s)\n2016/01/23 13:10\t7.5\t1\t200\t0.1\n",
    "a zone in a sentence": "All times are in UTC+02:00.\ntime,ws,wd\n2016-01-23 14:10,7.5,200\n",
    "an offset in minutes": "UTC offset [minutes]:\t60\ntime\tws\twd\n2016-01-23 13:10\t7.5\t200\n",
    "names and values by turns": "Site Timezone,2,Data Timezone,-7,Latitude,39.9\ntime,ws,wd\n"
    "2016-01-23 05:10,7.5,200\n",
    "facts between spaces": "Lat=52.1  Timezone=01.0  Height(avg. 3km)=68\n\n"
    "YYYYMMDD HHMM M(m/s) D(deg)\n20160123 1310 7.5 200\n",
    "a legend with a scale": f"# FF : Wind (in 0.1 m/s) / mean\n# time,DD,FF\n{TIME},200,75\n",
    "a legend as a table": "long_name,wind_speed,Mean wind speed,knots\ndata\n"
    f"time,wind_speed,wind_dir\n{TIME},14.579,200\n",
    "a unit that a name implies": f"station,valid,drct,sknt\nABC,{TIME},200,14.579\n",
    "a unit that another column implies": f"time,wdir,wspd,wpgt\n{TIME},200,27,40\n",
    "a remark after the unit": f'time,"Wind Speed, km/h (S/N: 1, S/N: 2)",wd\n{TIME},27,200\n',
    "a time of filing": f"ob_end_time,ws,wd,received\n{TIME},7.5,200,2016-01-24 03:00\n",
    "an interval": f"Period,ws,wd\n{TIME} - 2016-01-23 12:20,7.5,200\n",
    "an h in the clock": "Date;Heure;ws;wd\n23/01/2016;12h10;7,5;200\n",
    "points in the clock": "time;ws;wd\n23.1.2016 12.10.00;7,5;200\n",
    "a row for each statistic": f"time,turbine,kind,ws,wd\n{TIME},A,Max,9,350\n"
    f"{TIME},A,Avg,7.5,200\n{TIME},A,Std. dev.,1,4\n",
    "a row for each tag and statistic": f"time,tag,kind,value\n{TIME},ws,Max,9\n"
    f"{TIME},ws,Avg,7.5\n{TIME},wd,Max,350\n{TIME},wd,Avg,200\n",
    "a column for each type of value": f"tagpath,t_stamp,intvalue,floatvalue\nws,{TIME},,7.5\n"
    f"wd,{TIME},200,NULL\n",
    "a date and digits for a clock": "Date,Time,ws,wd\n2016-01-23,121000,7.5,200\n",
    "a date and four digits": "Date,Time,ws,wd\n20160123,1210,7.5,200\n",
    "a column of units": f"time,Wind speed,Wind speed unit,wd\n{TIME},27,km/h,200\n",
    "a row of units above": f",km/h,deg\ntime,ws,wd\n{TIME},27,200\n",
    "names over their statistics": f"time,ws,,wd,\n,Max,Avg,Max,Avg\n{TIME},9,7.5,350,200\n",
    "a mast beside each turbine": "time,turbine,Mast wind direction,ws,Nacelle position\n"
    f"{TIME},A,100,7.5,200\n",
    "a zone below the header": "time,ws,wd\n[UTC+01:00],,\n2016-01-23 13:10,7.5,200\n",
    "a zone in a column": "time,timezone,ws,wd\n2016-01-23 13:10,Europe/Paris,7.5,200\n",
    "a unit above the header": f"Wind speed unit: km/h\ntime,ws,wd\n{TIME},27,200\n",
    "statistics below the header": "TIMESTAMP,WS,WS,WD\nTS,m/s,m/s,Deg\n,Max,Avg,WVc\n"
    f"{TIME},9,7.5,200\n",
    "spaces and a split date": "#YY  MM DD hh mm WDIR WSPD GST\n#yr  mo dy hr mn degT m/s  m/s\n"
    "2016 01 23 12 10 200  7.5 99.0\n",
    "spaces in the time": f"time ws wd\n{TIME} 7.5 200\n",
    "spaces, with a date and a clock": f"Date Time Speed (km/h) Direction\n{TIME} 27 200\n",
    "aligned columns": f"Date and time       Wind speed   Wind direction\n{TIME}    7.5   200\n",
    "a day of the year": "Year,DOY,HHMM,ws,wd\n2016,23,1210,7.5,200\n",
    "a split date and a clock": "Jahr;Monat;Tag;Uhrzeit;ws;wd\n16;1;23;12:10;7,5;200\n",
    "a time of any name": f"id,dtStamp,ws,wd\n1,{TIME},7.5,200\n",
    "Unix time of any name": "id,logged,ws,wd\n1,1453551000,7.5,200\n",
    "a local time beside UTC": f"ts_local,ts_utc,ws,wd\n2016-01-23 13:10,{TIME},7.5,200\n",
    "a start and an end": f"Period end,Period start,ws,wd\n2016-01-23 12:20,{TIME},7.5,200\n",
    "tens of degrees": f"Date/Time,Wind Dir (10s deg),Wind Spd (km/h)\n{TIME},20,27\n",
    "a weather service's codes": "MESS_DATUM;  QN;FF_10;DD_10\n201601231210;   3;  7.5; 200\n",
    "tenths": f"time,Wind speed (0.1 m/s),Wind direction (1/10 deg)\n{TIME},75,2000\n",
    "units in cells": f'sep=,\n"Time","wind_speed","wind_direction"\n{TIME},27 km/h,200°\n',
    "a row for each tag": f"Tag;Time;Value;Unit\nWindSpeed;{TIME};27;km/h\nPitch;{TIME};1;deg\n"
    f"WindDir;{TIME};200;deg\n",
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes(read, name):
    result = read(SHAPES[name])
    assert (result.times, result.skipped) == ([UTC], {})
    [row] = result.rows
    assert (row["speed_mps"], row["direction_deg"]) == pytest.approx((7.5, 200), abs=1e-3)


def test_each_cell_may_have_a_unit_of_its_own(read):
    cells = ["850 W", "-1 kW", "1.25 MW", '"1,200 kW"', "3 kvar"]
    text = "".join(f"{TIME}:0{n},7.5 m/s,200,50 °F,{each}\n" for n, each in enumerate(cells))
    result = read("time,ws,wd,temperature,power\n" + text)
    assert result.column("power_kw") == pytest.approx([0.85, -1, 1250, 1200, math.nan], nan_ok=True)
    assert result.rows["temperature_c"] == pytest.approx([10] * 5)
    assert result.skipped == {"only the power, which is not a number": [6]}


def test_nines_are_missing_only_where_they_are_out_of_range(read):
    text = f"time,ws,wd\n{TIME}:00,99.0,99\n{TIME}:01,7,999\n{TIME}:02,7,99\n"
    assert len(read(text).samples) == 1
    assert len(read(text, speed_unit="km/h").samples) == 2


def test_a_wide_export_with_numbered_columns_keeps_its_power(read):
    kinds = "Ambient WindSpeed", "Ambient WindDir Absolute", "Grid Production Power"
    names = [f"WTG0{n}_{kind} Avg. ({3 * k + n})" for k, kind in enumerate(kinds) for n in (1, 2)]
    result = read(f"PCTimeStamp,{','.join(names)}\n{TIME},7,8,90,91,500,600\n")
    found = [(s.turbine, s.speed_mps, s.direction_deg, s.power_kw) for s in result.samples]
    assert found == [("WTG01", 7, 90, 500), ("WTG02", 8, 91, 600)]


@pytest.mark.parametrize("names", [("A", "B"), ("21", "35"), ("T1", "T2")])
@pytest.mark.parametrize(
    "header",
    [
        "@_Wind speed (80m),@_Wind direction,@_Power",
        "@_Wind speed (80m),@_Wind direction (78m),@_Power",
        "Wind speed (80m)_@,Wind direction_@,Power_@",
        "@_Wind speed (1),@_Wind direction (2),@_Power (3)",
    ],
)
def test_a_note_in_brackets_is_no_part_of_a_turbines_name(read, header, names):
    columns = ",".join(header.replace("@", name) for name in names)
    result = read(f"time,{columns}\n{TIME},7,90,500,8,91,600\n")
    found = [(s.turbine, s.speed_mps, s.direction_deg, s.power_kw) for s in result.samples]
    assert found == [(names[0], 7, 90, 500), (names[1], 8, 91, 600)]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Plant", "N81", ("default", "N81")),
        ("Plant", "Hill", ("Hill", "T1")),
        ("Plant,Turbine", "Hill 2,A", ("Hill 2", "A")),
        ("Turbine name,Turbine ID", "A,17", ("default", "A")),
        ("STATION,NAME", "725,Hill", ("default", "725")),
    ],
)
def test_columns_that_name_a_site_or_turbine(read, header, cells, expected):
    [sample] = read(f"time,{header},ws,wd\n{TIME},{cells},7,90\n").samples
    assert (sample.site, sample.turbine) == expected


def test_a_column_of_unknown_name_is_suggested_by_its_values(read):
    rows = [f"{TIME}:0{n},7,{n},{n % 4},{d}\n" for n, d in enumerate((200, 190, 230, 210, 220))]
    text = "time,ws,id,sensor_0,sensor_1\n" + "".join(rows)
    with pytest.raises(UserError, match=r"could be --direction-column sensor_1$"):
        read(text)
    assert read(text, direction_column="sensor_1").samples[0].direction_deg == 200


def test_less_common_ways_to_write_a_time(read):
    times = [
        "Sat Jan 23 2016 13:10:00 GMT+0100 (Central European Time)",
        "Sat, 23 Jan 2016 12:10:00 GMT",
        "Sat Jan 23 12:10:00 2016",
        "12:10 23/01/2016",
        "20160123T121000Z",
        "20160123:1210",
        "23-JAN-16 12.10.00.000000 PM",
        "2016-01-23 7:10 AM EST",
        "2016-01-23T13:10+01:00[Europe/Paris]",
    ]
    files = {f"T{n}.csv": f"time;ws;wd\n{time};7;90\n" for n, time in enumerate(times)}
    assert read(files).times == [UTC] * len(times)


@pytest.mark.parametrize(
    ("row", "names"), [(",A,B,A,B", ["A", "B"]), ("Height,40,60,40,60", ["40m", "60m"])]
)
def test_a_row_below_the_header_tells_its_names_apart(read, row, names):
    result = read(f"time,ws,ws,wd,wd\n{row}\n,m/s,m/s,deg,deg\n{TIME},7,8,90,91\n")
    found = [(s.turbine, s.speed_mps, s.direction_deg) for s in result.samples]
    assert found == [(names[0], 7, 90), (names[1], 8, 91)]


def test_an_odd_unit_is_not_taken_for_a_label(read):
    text = f"time,Wind speed ft/s,wd\n{TIME},10,90\n"
    with pytest.raises(UserError, match="the unit 'ft/s'"):
        read(text)
    assert read(text, speed_unit="m/s", scale={"speed": 0.3}).column("speed_mps") == [3]


def test_pairs_in_a_cell_name_the_site_and_turbine(read):
    rows = [f'wind,"site=hill,turbine=T{n}",1453551000000000000,7,9{n}\n' for n in (1, 2)]
    result = read("name,tags,time,wind_speed,wind_direction\n" + "".join(rows))
    assert [(s.site, s.turbine) for s in result.samples] == [("hill", "T1"), ("hill", "T2")]

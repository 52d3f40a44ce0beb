import math

import pytest

from monitor.engine.samples import Signal

TIME = "2016-01-23 12:10"


def mast(header):
    """Each cell holds its column's number, so a value tells where it came from."""
    return f"time,{header}\n{TIME},{','.join(str(n + 1) for n in range(header.count(',') + 1))}\n"


def sensors(result, header):
    names = dict(enumerate(header.split(","), 1))
    fields = "speed_mps", "spare_speed_mps", "direction_deg", "direction_std_deg", "temperature_c"
    return {
        sample.turbine: " ".join(names[row[each]] for each in fields if not math.isnan(row[each]))
        for sample, row in zip(result.samples, result.rows, strict=True)
    }


THREE_CUPS = "Spd80mN,Spd80mS,Spd40mN,Spd80mNStd,Spd80mNMax,Dir78mS,Dir78mSStd,Dir38mS,T2m,P2m"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (
            THREE_CUPS,
            {"Dir78mS": "Spd80mN Spd80mS Dir78mS Dir78mSStd T2m", "Dir38mS": "Spd40mN Dir38mS T2m"},
        ),
        (
            "v1_50m_mean,v2_50m_mean,v2_50m_max,v3_30m_mean,dir1_48m_mean",
            {
                "dir1_48m_mean": "v1_50m_mean v2_50m_mean dir1_48m_mean",
                "v3_30m_mean": "v3_30m_mean",
            },
        ),
        (
            "WS80,WS60,WD78,WD58,Temp_75m,Temp_5m",
            {"WD78": "WS80 WD78 Temp_75m", "WD58": "WS60 WD58 Temp_75m"},
        ),
        (
            "ws_80,ws_60,ws_20,wd_78,wd_60",
            {"wd_78": "ws_80 wd_78", "60": "ws_60 wd_60", "ws_20": "ws_20"},
        ),
        (
            "Spd_80m_A,Spd_80m_B,Dir_78m_A,Dir_78m_B",
            {"Dir_78m_A": "Spd_80m_A Dir_78m_A", "Dir_78m_B": "Spd_80m_B Dir_78m_B"},
        ),
        (
            "ws_10m,wd_10m,ws_50m,wd_50m,v_90m,Vertical wind speed 50m",
            {"10m": "ws_10m wd_10m", "50m": "ws_50m wd_50m"},
        ),
        ("speed,Vane 40m,Vane 20m", {"Vane 40m": "speed Vane 40m", "Vane 20m": "speed Vane 20m"}),
        ("Spd80mN,Spd80mS,Dir78m", {"T1": "Spd80mN Spd80mS Dir78m"}),
        (
            "spd80mn,spd80ms,spd80mnmax,spd40mn,dir78ms,dir78msstd,dir38mn,dir38mnstd",
            {
                "dir78ms": "spd80mn spd80ms dir78ms dir78msstd",
                "dir38mn": "spd40mn dir38mn dir38mnstd",
            },
        ),
        ("Spd80M N,Dir78M S,Dir78M Sstd", {"T1": "Spd80M N Dir78M S Dir78M Sstd"}),
        (
            "F1_WS_80_180,F2_WS_60_180,A1_WD_78_0",
            {"A1_WD_78_0": "F1_WS_80_180 A1_WD_78_0", "F2_WS_60_180": "F2_WS_60_180"},
        ),
        (
            "Speed 1 (80m),Speed 2 (80m),Speed 3 (60m),Dir 1 (78m),Dir 2 (58m)",
            {
                "Dir 1 (78m)": "Speed 1 (80m) Speed 2 (80m) Dir 1 (78m)",
                "Dir 2 (58m)": "Speed 3 (60m) Dir 2 (58m)",
            },
        ),
        (
            "M1_ws (80m),M1_wd (80m),M1_ws (60m),M1_wd (60m)",
            {"M1 80m": "M1_ws (80m) M1_wd (80m)", "M1 60m": "M1_ws (60m) M1_wd (60m)"},
        ),
        # Turbines' numbers are no heights.
        ("T11_ws,T11_wd,T12_ws,T13_wd", {"T11": "T11_ws T11_wd"}),
        ("ws_11,wd_11,ws_12,wd_12,ws_13,wd_14", {"11": "ws_11 wd_11", "12": "ws_12 wd_12"}),
    ],
)
def test_a_vane_takes_its_nearest_cup(read, header, expected):
    assert sensors(read(mast(header)), header) == expected


def test_a_cup_without_a_vane_is_watched_and_sensors_keep_their_names(read):
    result = read(mast("Spd80mN,Spd80mS,Spd40m,Dir78m"))
    assert result.column("signal") == [Signal.DIRECTION, Signal.NONE]
    assert result.labels == {
        "Dir78m": {
            "wind_speed": "Spd80mN",
            "wind_direction": "Dir78m",
            "spare_wind_speed": "Spd80mS",
        },
        "Spd40m": {"wind_speed": "Spd40m"},
    }
    assert result.unusable == {}


def test_a_pattern_takes_no_statistic_for_a_sensor(read):
    result = read(mast(THREE_CUPS), direction_column="Dir{turbine}")
    assert result.column("turbine") == ["38mS", "78mS"]


def test_a_statistic_of_an_unknown_name_shows_by_its_size(read):
    result = read(f"time,Spd80m,Dir78m,Dir78m_Abw,Dir78m_Sonic,Dir78mStd\n{TIME},7,200,6,201,5\n")
    assert result.column("turbine") == ["Dir78m", "Dir78m_Sonic"]
    assert result.rows["direction_std_deg"][0] == 5
    assert "not read: 'Dir78m_Abw'" in result.reading


def test_one_vane_can_be_picked(read):
    result = read(mast(THREE_CUPS), direction_column="Dir78mS")
    assert sensors(result, THREE_CUPS) == {"T1": "Spd80mN Spd80mS Dir78mS Dir78mSStd T2m"}


def test_masts_of_one_period_are_sites_of_their_own(read):
    result = read({"north.csv": mast(THREE_CUPS), "south.csv": mast(THREE_CUPS)})
    assert result.column("site") == ["north", "north", "south", "south"]


def test_a_column_beside_heights_names_the_mast(read):
    text = f"time,Mast,ws_10m,wd_10m,ws_50m,wd_50m\n{TIME},M1,1,2,3,4\n"
    assert [(s.site, s.turbine) for s in read(text).samples] == [("M1", "10m"), ("M1", "50m")]


def test_heights_from_a_footer(read):
    header = "A;wind_speed;Avg,B;wind_speed;Avg,C;wind_direction;Avg"
    heights = {"A;wind_speed": 20, "B;wind_speed": 60, "C;wind_direction": 58}
    footer = "".join(f"[{name}]\nsensor_height={each}\n" for name, each in heights.items())
    found = sensors(read(mast(header) + footer), header)
    assert found["C;wind_direction;Avg"] == "B;wind_speed;Avg C;wind_direction;Avg"


@pytest.mark.parametrize(
    ("key", "other", "is_mast"),
    [
        ("Height (m)", "note", True),
        ("mast", "note", True),
        ("Hub height", "note", False),
        ("turbine", "note", False),
        ("height", "power", False),
    ],
)
def test_a_long_file_is_a_mast_only_if_its_key_says_so(read, key, other, is_mast):
    rows = "".join(f"{TIME},{height},7,{height},1\n" for height in (60, 80))
    result = read(f"time,{key},wind_speed,wind_direction,{other}\n{rows}", turbine_column=key)
    assert list(result.labels) == ["60", "80"] * is_mast

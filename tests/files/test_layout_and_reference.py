import math

import pytest

from monitor.engine.places import Place
from monitor.errors import UserError
from monitor.ingest.files.places import read_layout
from monitor.ingest.files.reference import read_reference
from tests.files.workbooks import workbook, zipped

TIME = "2016-01-23 12:10"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "content",
    [
        "turbine,latitude,longitude\nA,60,5\nB,60.01,5.01\n",
        "Park Süd\n\nWEA;Breitengrad;Längengrad\nA;60,0;5,0\nB;60,01;5,01\n;;\n",
        "Title\tIdentity\tLat (°)\tLon (°)\nA\t1\t60°N\t5°E\nB\t2\t60°0'36\"N\t5° 0.6' E\n",
        "turbine,lat,lon\nA,60,179.995\nB,60.01,-179.995\n",
        "turbine,x,y\nA,500000,6651000\nB,500558,6652114",
        'WTG,Easting (m),Northing (m)\nA,"500,000.0","6,651,000"\nB,"500,558.0","6,652,114"\n',
        "name x y\nA 0 0\nB 558 1114\n",
        workbook(
            {
                "Notes": [["WGS 84"]],
                "Farm": [["id", "lat", "lon"], ["A", 60, 5], ["B", 60.01, 5.01]],
            }
        ),
    ],
    ids=range(8),
)
def test_ways_to_write_a_layout(saved, content):
    [(site, places)] = read_layout(saved(content)).items()
    apart_m = places["B"].x_m - places["A"].x_m, places["B"].y_m - places["A"].y_m
    # At 60° north, a degree is 55.80 km east and 111.41 km north.
    assert (site, apart_m) == (None, pytest.approx((558, 1114), abs=0.5))


def test_sites_sizes_and_sensors_that_are_right(saved):
    header = "site,turbine,x,y,rotor_diameter_m,Hub_height_m,elevation_m,true_north\n"
    layout = read_layout(saved(header + "S,007,1,2,82,80,411,no\nS,Mast,,,,,,TRUE\nR,A,5,6,,,,\n"))
    assert layout["S"]["007"] == Place(1, 2, 82, 80, False)
    assert layout["S"]["Mast"].true_north and math.isnan(layout["S"]["Mast"].x_m)
    assert list(layout["R"]) == ["A"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("turbine,a,b\nA,1,2\n", "a layout needs.*'turbine', 'a', 'b'"),
        ("turbine,lat,lon\nA,5400000,5\n", "line 2: '5400000' is no latitude"),
        ("turbine,x,y\nA,1,2\nB,inf,2\n", "line 3: 'inf' is no x"),
        ("turbine,x,y\nA,1,2\nB,9,\n", "line 3: half of the position"),
        ("turbine,x,y\nA,1,2\nA,9,2\n", "line 3: 'A' is listed twice"),
        ("turbine,x,y\nA,5.58,48.45\nB,5.59,48.44\n", "not in metres"),
        ('turbine,x,y\nA,"3,350",2\n', "decimals or thousands"),
        ("turbine,x,y,true_north\nA,1,2,maybe\n", "write true or false"),
    ],
)
def test_a_faulty_layout_names_its_fault(saved, text, message):
    with pytest.raises(UserError, match=message):
        read_layout(saved(text))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("wind_speed,wind_direction", "5,36.87"),
        ("u,v", "-3,-4"),
        ("u_10,v_10,u_50,v_50,u_850,v_850,ws_50m", "1,1,-3,-4,1,1,5"),
        ("U10M,V10M,u100 (km/h),v100 (km/h)", "1,1,-10.8,-14.4"),
        ("WS10m_m/s,WD10m_deg,WS80m_m/s,WD78m_deg,WD78m_std", "1,1,5,36.87,2"),
    ],
)
def test_a_reference_is_the_wind_nearest_to_hub_height(saved, header, cells):
    found = read_reference(saved(f",datetime,{header}\n0,{TIME},{cells}\n"))
    assert found.time_us.tolist() == [1453551000_000_000]
    assert (*found.speed_mps, *found.direction_deg) == pytest.approx((5, 36.87), abs=0.01)


def test_a_reference_is_sorted_and_holds_only_valid_values(saved):
    late = f"time,ws,wd\n{TIME}:02,7,2\n{TIME}:03,7,-9999\n{TIME}:04,,4\n{TIME}:05,7,400\n"
    found = read_reference(saved(zipped({"a": late, "b": f"time,ws,wd\n{TIME}:01,7,1\n"})))
    assert found.direction_deg.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"time,ws\n{TIME},7\n", "a reference needs"),
        (f"time,ws,wd\n{TIME},7,1\n{TIME},8,2\n", "series of one place"),
        (f"time,ws,wd\n{TIME},7,x\n", "no usable rows.*not a number"),
    ],
)
def test_a_faulty_reference_names_its_fault(saved, text, message):
    with pytest.raises(UserError, match=message):
        read_reference(saved(text))

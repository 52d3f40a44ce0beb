import math

import pyproj
import pytest

from monitor.engine.places import Place
from monitor.errors import UserError
from monitor.ingest.files.places import read_layout
from monitor.ingest.files.reference import read_reference
from monitor.ingest.files.settings import FileSettings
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


def on_grid(code, longitude, latitude):
    """A, and B which stands 1 km due north of it."""
    north = pyproj.Geod(ellps="WGS84").fwd(longitude, latitude, 0, 1000)[:2]
    project = pyproj.Transformer.from_crs(4326, code, always_xy=True).transform
    points = project(longitude, latitude), project(*north)
    return [f"{name},{x:.2f},{y:.2f}" for name, (x, y) in zip("AB", points, strict=True)]


def b_from_a(layout):
    a, b = layout[None]["A"], layout[None]["B"]
    return pytest.approx((b.x_m - a.x_m, b.y_m - a.y_m), abs=1)


@pytest.mark.parametrize(
    ("code", "place", "header", "cell", "crs"),
    [
        (25833, (29, 70.5), "turbine,x,y", "", "EPSG:25833"),
        (2154, (-4, 48.3), "turbine,x,y,Zone", ",31N", "2154"),
        (27572, (-4, 48.3), "turbine,x,y", "", "epsg:27572"),
        (31467, (8, 53), "turbine,x,y", "", "EPSG:31467"),
        (27700, (-2, 53.5), "turbine,x,y", "", "EPSG:27700"),
        (2276, (-102, 32.5), "turbine,x,y", "", "EPSG:2276"),
        (2276, (-102, 32.5), "turbine,x (ft),y (ft)", "", "EPSG:2276"),
        (32631, (5.9, 52), "turbine,x,y,Zone", ",31U", None),
        (32755, (144.2, -37), "turbine,x,y,UTM zone", ",55H", None),
        (32755, (144.2, -37), "turbine,x,y,UTM zone", ",55S", None),
        (32631, (5.9, 52), "turbine,easting,northing,zone_number,zone_letter", ",31,U", None),
        (32724, (-36.5, -5), "turbine,POINT_X,POINT_Y,zone,hemisphere", ",24,South", None),
        (2154, (-4, 48.3), "turbine,x,y,EPSG", ",2154", None),
        (2154, (-4, 48.3), "turbine,X (EPSG:2154),Y (EPSG:2154)", "", None),
        (32631, (5.9, 52), "# WGS 84 / UTM zone 31N\nturbine,x,y", "", None),
    ],
)
def test_a_named_grid_is_turned_to_true_north(saved, code, place, header, cell, crs):
    rows = "".join(f"{row}{cell}\n" for row in on_grid(code, *place))
    layout = read_layout(saved(f"{header}\n{rows}"), crs)
    assert b_from_a(layout) == (0, 1000)
    assert layout[None]["A"].true_axes


def northing_first(code, *place):
    return "".join("{0},{2},{1}\n".format(*row.split(",")) for row in on_grid(code, *place))


@pytest.mark.parametrize(
    ("code", "place", "header"),
    [
        (31467, (8, 53), "X,Y"),
        (4527, (116, 41), "X,Y"),
        (2180, (17, 54), "X (northing),Y (easting)"),
        (32631, (5.9, 52), "X (Hochwert),Y (Rechtswert)"),
    ],
)
def test_a_grid_whose_x_is_the_northing_is_not_mirrored(saved, code, place, header):
    path = saved(f"turbine,{header}\n{northing_first(code, *place)}")
    assert b_from_a(read_layout(path, f"EPSG:{code}")) == (0, 1000)
    path = saved("\n".join(["turbine,Easting,Northing", *on_grid(code, *place)]))
    assert b_from_a(read_layout(path, f"EPSG:{code}")) == (0, 1000)


@pytest.mark.parametrize(("code", "place"), [(2180, (17, 54)), (31469, (14, 51)), (21781, (7, 47))])
def test_x_and_y_that_fit_their_grid_either_way_need_flags(saved, code, place):
    path = saved(f"turbine,X,Y\n{northing_first(code, *place)}")
    message = f"northing, which puts it at latitude {place[1]}.00 .* --layout-x-column"
    with pytest.raises(UserError, match=message):
        read_layout(path, f"EPSG:{code}")
    flags = FileSettings(layout_x_column="Y", layout_y_column="X")
    assert b_from_a(read_layout(path, f"EPSG:{code}", flags)) == (0, 1000)


@pytest.mark.parametrize("zone", ["", "14", "14S", "North field"])
def test_a_grid_that_is_not_named_keeps_its_distances_but_not_its_north(saved, zone):
    path, told = saved(f"turbine,x,y,zone\nA,300000,4000000,{zone}\nB,300000,4001000,{zone}\n"), []
    layout = read_layout(path, tell=told.extend)
    assert (b_from_a(layout), layout[None]["A"].true_axes) == ((0, 1000), False)
    assert "give --crs" in told[-1]
    assert read_layout(path, "local")[None]["A"].true_axes


@pytest.mark.parametrize(
    "header",
    ["50 m contours\nturbine,x,y", "2014\nturbine,x,y", "turbine,x UTM 31 m,y UTM 31 m", "id,x,y"],
)
def test_stray_words_and_an_empty_position_settle_no_grid(saved, header):
    rows = "\n".join([header, *on_grid(32631, 5.9, 48), "Planned,0,0\n"])
    assert not read_layout(saved(rows))[None]["A"].true_axes


def test_a_hemisphere_in_a_columns_name_counts_and_zeros_are_no_position(saved):
    layout = read_layout(saved("turbine,Lat (°S),Lon (W)\nC,0,0\nA,60.01,5.01\nB,60,5\n"))
    assert (list(layout[None]), b_from_a(layout)) == (["A", "B"], (558, 1114))


def test_bearings_hold_far_from_the_first_turbine(saved):
    east, north, _ = pyproj.Geod(ellps="WGS84").fwd(20, 68, 45, 1000)
    layout = read_layout(saved(f"turbine,lon,lat\nFar,0,40\nA,20,68\nB,{east},{north}\n"))
    x_m, y_m = b_from_a(layout).expected
    assert math.degrees(math.atan2(x_m, y_m)) == pytest.approx(45, abs=0.05)


@pytest.mark.parametrize(
    ("rows", "crs", "message"),
    [
        ("A,5370300,691100", "EPSG:32631", "far outside WGS 84 / UTM zone 31N.*x is the easting"),
        ("A,691100,5370300", "EPSG:2154", "far outside"),
        ("A,691100,5370300", "EPSG:4326", "far outside"),
        ("A,691100,5370300", "UTM", "'UTM' is no known projection"),
        ("A,691.1,5370.3\nB,691.7,5369.1", None, r"not in metres.*'x \(km\)'"),
    ],
)
def test_a_projection_that_cannot_be_right_is_refused(saved, rows, crs, message):
    with pytest.raises(UserError, match=message):
        read_layout(saved(f"turbine,x,y\n{rows}\n"), crs)


def test_points_that_group_thousands(saved):
    layout = read_layout(saved("WEA;X;Y\nA;691.100;5.370.300\nB;691.400;5.370.900\n"))
    assert b_from_a(layout) == (300, 600)


@pytest.mark.parametrize(
    ("column", "rows", "casting"),
    [
        ("kind", {"A": "", "B": "Turbine", "C": "Met mast", "Mast 2": "turbine"}, "A,B,Mast 2"),
        ("type", {"A": "V90", "C": "tower", "LiDAR1": "ZX"}, "A"),
        ("note", {"Mastholte 1": "", "WindCube_2": "", "MetMast": ""}, "Mastholte 1"),
    ],
)
def test_masts_and_lidars_cast_no_wake(saved, column, rows, casting):
    text = "".join(f"{name},{500 * n},0,{kind}\n" for n, (name, kind) in enumerate(rows.items()))
    places = read_layout(saved(f"turbine,x,y,{column}\n{text}"))[None]
    assert ",".join(name for name, place in places.items() if place.casts_wake) == casting
    assert list(places) == list(rows)


def test_a_kind_that_is_not_known_is_refused(saved):
    with pytest.raises(UserError, match="line 2: the kind is 'tree'"):
        read_layout(saved("turbine,x,y,kind\nA,0,0,tree\n"))


def test_the_names_of_the_us_turbine_database(saved):
    place = read_layout(saved("name,t_hh,t_rd,xlong,ylat\nA,95,127,-99.5,41.2\n"))[None]["A"]
    assert (place.height_m, place.rotor_diameter_m) == (95, 127)


def test_a_layout_has_flags_of_its_own(saved):
    path = saved("Pad,Süd,E,N\n风机A,1,0,0\n风机B,2,30,400\n".encode("gbk"))
    with pytest.raises(UserError, match=r"--layout-turbine-column.*--layout-x-column"):
        read_layout(path, None, FileSettings(encoding="gbk"))
    columns = {"layout_turbine_column": "Pad", "layout_x_column": "E", "layout_y_column": "4"}
    places = read_layout(path, None, FileSettings(encoding="gbk", **columns))[None]
    assert (places["风机B"].x_m, places["风机B"].y_m) == (30, 400)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('<?xml version="1.0"?>\n<kml><Placemark>5.5,48.4,0</Placemark></kml>', "KML"),
        (zipped({"doc.kml": "<kml><Placemark>5.5,48.4,0</Placemark></kml>"}), "KML"),
        ("name: Hill\nfarm:\n  layout_x: [0, 500]\n  layout_y: [0, 0]\n", "YAML"),
        ("- name: A\n  x: 0\n", "YAML"),
        ('{"type": "FeatureCollection", "features": []}', "JSON"),
        (b"CDF\x01" + bytes(range(256)), "NetCDF"),
        (b"\x89HDF\r\n\x1a\n" + bytes(range(256)), "NetCDF"),
        (b"GRIB\0\0\0\x02" + bytes(range(256)), "GRIB"),
    ],
    ids=range(8),
)
def test_other_formats_are_named(saved, content, name):
    with pytest.raises(UserError, match=f"it is {name}.*give a table.*'latitude'"):
        read_layout(saved(content))
    with pytest.raises(UserError, match=f"it is {name}.*give a table.*u and v"):
        read_reference(saved(content))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("time,wind_speed,wind_to_direction", "5,216.87"),
        ("time,wind_speed,wind_to_direction,wind_from_direction", "5,1,36.87"),
        ("time,ws,Wind direction (towards)", "5,216.87"),
        ("# Direction that the wind is blowing to, clockwise from north\ntime,ws,wd", "5,216.87"),
        ("# wd: where it comes from, so 0 is blowing to the south\ntime,ws,wd", "5,36.87"),
        ("time,ws,Direction relative to north", "5,36.87"),
        ("time,WMETR_HorWdSpdU,WMETR_HorWdSpdV,WMETR_HorWdSpd,WMETR_HorWdDir", "1,1,5,36.87"),
        ("time,WMETR_HorWdSpdU,WMETR_HorWdSpdV", "-3,-4"),
        ("time,10u,10v,100u,100v", "1,1,-3,-4"),
        ("time,u,v,wd", "-3,-4,1"),
        ("time,ws10,wd10,u100,v100", "1,1,-3,-4"),
        ("time,ws,WINDTODIRECTION", "5,216.87"),
        ("Direction convention: going to\ntime,ws,wd", "5,216.87"),
        ("Wind direction: to which the wind blows, from geographic north\ntime,ws,wd", "5,216.87"),
        ("time,10_m_hws_mean_mps,100_m_hws_mean_mps,100_m_hwd_mean_deg-n_true", "1,5,36.87"),
    ],
)
def test_a_reference_is_where_the_wind_comes_from(saved, header, cells):
    settings = FileSettings(reference_direction_column="3" if "relative" in header else None)
    found = read_reference(saved(f"{header}\n{TIME},{cells}\n"), settings=settings)
    assert (*found.speed_mps, *found.direction_deg) == pytest.approx((5, 36.87), abs=0.01)


@pytest.mark.parametrize(
    "header",
    [
        "time_cet",
        "Time (+01:00)",
        "time [UTC +1h]",
        "time_utc_plus_1",
        "# All times are in Europe/Paris\ntime",
        "# Time: CET\ntime",
        "Fuseau horaire: UTC+1\ntime",
    ],
)
def test_a_reference_is_in_the_zone_that_it_states(saved, header):
    found = read_reference(saved(f"{header},ws,wd\n2016-01-23 13:10,7,90\n"))
    assert found.time_us.tolist() == [1453551000_000_000]


@pytest.mark.parametrize(
    "header",
    [
        "local_time",
        "Time (Madrid)",
        "time_WAT",
        "Date/Time (LST)",
        "# Dates: 01/01/2016 through 01/31/2016 in LST\ntime",
        "# Times are in Central European Time\ntime",
    ],
)
def test_a_reference_in_local_time_needs_its_zone(saved, header):
    path = saved(f"{header},ws,wd\n2016-01-23 13:10,7,90\n")
    with pytest.raises(UserError, match=r"times are local.*--reference-timezone Europe/Paris"):
        read_reference(path, settings=FileSettings(timezone="Asia/Tokyo"))
    found = read_reference(path, settings=FileSettings(reference_timezone="+01:00"))
    assert found.time_us.tolist() == [1453551000_000_000]


@pytest.mark.parametrize(
    "header",
    [
        "time,ws,Wind direction (deg magnetic)",
        "time,ws,wind_direction_math",
        "Directions are from grid north\ntime,ws,wd",
    ],
)
def test_a_reference_of_another_convention_is_refused(saved, header):
    with pytest.raises(UserError, match="clockwise from true north; convert it"):
        read_reference(saved(f"{header}\n{TIME},7,90\n"))


def test_a_note_on_how_times_are_written_is_no_zone(saved):
    found = read_reference(saved(f"Time (yyyy-mm-dd hh:mm),ws,wd\n{TIME},7,90\n"))
    assert found.time_us.tolist() == [1453551000_000_000]


def test_a_reference_is_advised_its_own_flags(saved):
    rows = "".join(f"05/01/2016 {n}:00,{3 + n % 7},{n * 37 % 360}\n" for n in range(20))
    path, settings = saved(f"time,a,b\n{rows}"), {}
    for advice, setting in (
        ("could be --reference-direction-column b", {"reference_direction_column": "b"}),
        ("could be --reference-speed-column a", {"reference_speed_column": "a"}),
        ("--reference-date-order dmy", {"reference_date_order": "dmy"}),
    ):
        with pytest.raises(UserError, match=advice):
            read_reference(path, settings=FileSettings(**settings))
        settings |= setting
    found = read_reference(path, settings=FileSettings(**settings))
    assert (found.speed_mps[1], found.direction_deg[1]) == (4, 37)
    assert "  direction: column 'b', in degrees" in found.reading


def test_a_row_of_totals_is_no_turbine(saved):
    text = "turbine,lat,lon\nA,48.5,(3.5)\nB,48.51,3.5-\nTotal,97.01,-7\n"
    layout = read_layout(saved(text))
    assert (list(layout[None]), b_from_a(layout)) == (["A", "B"], (0, 1112))

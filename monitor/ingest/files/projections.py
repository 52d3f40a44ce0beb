"""Degrees and map grids, as metres true east and north."""

import math
import re
import statistics
from functools import lru_cache
from typing import TYPE_CHECKING

from monitor.errors import UserError

if TYPE_CHECKING:
    from pyproj import CRS, Transformer

Point = tuple[float, float]
CRS_EXAMPLE = "as in --crs EPSG:32631 for UTM zone 31 north"

# A site's own origin lies within it. A map grid's is nearly always further away than this.
_GRID_SIZE_M = 30_000
# Countries use one zone well past its edge, as Norway does UTM 33.
_BEYOND_EAST_DEG, _BEYOND_NORTH_DEG = 15, 3
_FAR_DEG = 15
# The bands of UTM, each 8° high, from 80° south.
_BANDS = "CDEFGHJKLMNPQRSTUVWX"


def is_of_a_grid(points: list[Point]) -> bool:
    return statistics.median([math.hypot(*point) for point in points] or [0]) > _GRID_SIZE_M


def crs_named_in(text: str, y_m: float) -> str | None:
    """By an EPSG code, or by a UTM zone if that shows its hemisphere.

    >>> [crs_named_in(text, 6e6) for text in ("X (EPSG:2154)", "UTM 31U", "UTM 55S", "UTM 31 m")]
    ['EPSG:2154', 'EPSG:32631', 'EPSG:32755', None]
    """
    text = text.upper().replace("_", " ")
    if code := re.search(r"EPSG\W{0,3}(\d{4,5})(?!\d)", text):
        return f"EPSG:{code[1]}"
    zone = re.search(rf"UTM\W*(?:ZONE\W*)?(\d\d?) ?(NORTH|SOUTH|[{_BANDS}])\b", text)
    if not (zone and 0 < int(zone[1]) <= 60):
        return None
    # The letter is a hemisphere, or a band that has this northing. "S" can be both.
    starts = {"N": {326}, "S": {327}}.get(zone[2][0], set())
    if zone[2] in _BANDS:
        middle_deg = 8 * _BANDS.index(zone[2]) - 76
        if abs(middle_deg * 111e3 % 1e7 - y_m) < 500e3:
            starts.add(326 if middle_deg > 0 else 327)
    return f"EPSG:{starts.pop()}{int(zone[1]):02}" if len(starts) == 1 else None


@lru_cache(maxsize=64)
def _opened(name: str) -> "tuple[CRS, Transformer]":
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        crs = CRS.from_user_input(name)
        if crs.is_projected or crs.is_geographic:
            return crs, Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError:
        pass
    raise UserError(f"{name!r} is no known projection; give its code, {CRS_EXAMPLE}")


def crs_title(name: str) -> str:
    return _opened(name)[0].name


def is_northing_first(name: str, point: Point, is_in_metres: bool) -> bool:
    """For columns that are only called x and y. UserError if that cannot be told.

    On grids such as Gauss-Krüger, surveyors call the northing X, while map programs call it Y.
    """
    crs = _opened(name)[0]
    x_axis = next((a for a in crs.axis_info if a.abbrev.upper() == "X"), crs.axis_info[0])
    if not crs.is_projected or x_axis.direction not in ("north", "south"):
        return False
    # A wrong guess would mirror the site, so only a place that is very far off is ruled out.
    x, y = point
    written, swapped = (_within(name, each, is_in_metres, _FAR_DEG) for each in ((x, y), (y, x)))
    if written and swapped:
        raise UserError(
            f"in {crs.name}, x may be the easting, which puts the site at {in_words(written)}, or "
            f"the northing, which puts it at {in_words(swapped)}; name the column of the easting "
            "with --x-column and that of the northing with --y-column"
        )
    return bool(swapped)


def to_degrees(name: str, point: Point, is_in_metres: bool) -> Point:
    """The longitude and latitude. Unless it is known to be in metres, it is in the grid's unit."""
    if not (degrees := _within(name, point, is_in_metres, _BEYOND_NORTH_DEG)):
        raise UserError(
            f"x {point[0]:.10g} and y {point[1]:.10g} lie far outside {crs_title(name)}; check "
            "--crs, and that x is the easting"
        )
    return degrees


def in_words(degrees: Point) -> str:
    return f"latitude {degrees[1]:.2f} and longitude {degrees[0]:.2f}"


def _within(name: str, point: Point, is_in_metres: bool, beyond_north_deg: float) -> Point | None:
    """The longitude and latitude, or None if they are far from where the grid is used."""
    crs, transformer = _opened(name)
    unit_m = crs.axis_info[0].unit_conversion_factor if is_in_metres and crs.is_projected else 1
    east, north = transformer.transform(point[0] / unit_m, point[1] / unit_m)
    west_end, south_end, east_end, north_end = (
        crs.area_of_use.bounds if crs.area_of_use else (-180, -90, 180, 90)
    )
    width = (east_end - west_end) % 360 or 360
    is_inside = (
        south_end - beyond_north_deg < north < north_end + beyond_north_deg
        and (east - west_end + _BEYOND_EAST_DEG) % 360 < width + 2 * _BEYOND_EAST_DEG
    )
    return (east, north) if is_inside else None


def to_metres(degrees: list[Point]) -> list[Point]:
    """From the first point. In Mercator's projection, bearings are true however far from that."""
    from pyproj import Proj

    longitude, latitude = degrees[0]
    project = Proj(proj="merc", lon_0=longitude, lat_ts=latitude, ellps="WGS84")
    origin_m = project(longitude, latitude)[1]
    return [(x_m, y_m - origin_m) for x_m, y_m in (project(*point) for point in degrees)]

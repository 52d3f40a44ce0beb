"""A layout file: where each turbine stands."""

import math
import re
from collections.abc import Callable
from typing import TypeAlias

from msgspec.structs import replace

from monitor.engine.places import Layout, Place
from monitor.errors import UserError
from monitor.ingest.files import projections
from monitor.ingest.files.columns import Column, NoDataError, flagged, listing, only, with_role
from monitor.ingest.files.database import Database
from monitor.ingest.files.settings import SIDE_KEYS, FileSettings
from monitor.ingest.files.sources import Data, blaming
from monitor.ingest.files.tables import Table, scratch_reader, with_flags_of
from monitor.ingest.vocabulary.columns import USUAL, role_in, says
from monitor.ingest.vocabulary.names import listed, name_problem, normal_name
from monitor.ingest.vocabulary.numbers import NO_VALUE, DecimalMark, mark_shown, read_number

MAX_ROWS = 200_000

# A row's text by role, without its empty cells.
_Row: TypeAlias = dict[str, str]
_Layouts: TypeAlias = dict[str | None, Layout]
_DEGREES, _GRID = ("longitude", "latitude"), ("x", "y")
_SIZES = ("rotor_diameter", "height")
_OTHERS = ("site", "turbine", *_SIZES, "true_north", "kind", "crs", "band")
_WANTED = "the column 'turbine', and 'latitude' and 'longitude' or 'x' and 'y'"
_LARGEST = {"latitude": 89, "longitude": 360, "x": 1e8, "y": 1e8}
_YES, _NO = ("1", "1.0", "true", "yes", "y", "x"), ("0", "0.0", "false", "no", "n")
_METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "feet": 0.3048}
_UNIT_IN_A_NAME = re.compile(r"[(\[_ ](k?m|ft|feet)[)\]]?$")
_PART = r"(\d++(?:\.\d*+)?+)"
_SEXAGESIMAL = re.compile(
    rf"([NSEW-]?) ?{_PART}(?:[°º ]++{_PART})?(?:['\u2032 ]++{_PART})?"
    r"[°º\"\u2032\u2033' ]*+([NSEW]?)"
)
# In place of a projection, for columns of latitude and longitude.
_WGS84 = "latitude and longitude"


def read_layout(
    data: Data,
    crs: str | None = None,
    settings: FileSettings | None = None,
    tell: Callable[[list[str]], None] = lambda _lines: None,
) -> _Layouts:
    """Each site's places, under None for rows that name no site. UserError if any is unreadable.

    `crs` is as `detection.layout_crs`. `tell` is given the lines that say how it was read.
    """
    own = settings or FileSettings()
    given = {own.column(f"layout_{role}") for role in ("turbine", *_DEGREES, *_GRID)}

    def roles_of(names: list[str]) -> set[str]:
        roles = {found[0] for name in names if (found := role_in("places", name))}
        return roles | {name for name in names if name in given}

    encoding = own.layout_encoding or own.encoding
    with scratch_reader(roles_of, encoding, _WANTED) as reader, with_flags_of("layout"):
        layouts, reading = reader.one(data, lambda table: _read(reader.database, table, crs, own))
    tell(reading)
    return layouts


def _read(
    database: Database, table: Table, crs: str | None, settings: FileSettings
) -> tuple[_Layouts, list[str]]:
    columns = _choose(table.columns, settings)
    is_flagged = bool(settings.column("layout_x") or settings.column("layout_y"))
    if not is_flagged and _say_east_and_north(columns.get("y"), columns.get("x")):
        columns["x"], columns["y"] = columns["y"], columns["x"]
    is_x_east = is_flagged or _say_east_and_north(columns.get("x"), columns.get("y"))
    rows = _rows(database, table, columns)
    texts = (row[role] for row in rows.values() for role in (*_GRID, *_SIZES) if role in row)
    mark = settings.layout_decimal or next(filter(None, map(mark_shown, texts)), None)
    sites: dict[str | None, dict[str, Place]] = {}
    # By site and turbine, what may name the projection.
    remarks: dict[tuple[str | None, str], list[str]] = {}
    stated = [*(columns[role].name for role in _GRID if role in columns), *table.stated.lines]
    for line, row in rows.items():
        with blaming(f"line {line}"):
            place = _place(row, columns, mark)
            name, site = normal_name(row["turbine"]), normal_name(row.get("site", "")) or None
            # An empty row, or a remark.
            if math.isnan(place.x_m) and not place.true_north:
                continue
            if problem := name_problem(name):
                raise UserError(f"the turbine's name {problem}")
            if repr(sites.setdefault(site, {}).setdefault(name, place)) != repr(place):
                raise UserError(f"{name!r} is listed twice, with different values")
            # Only in its own column does a bare code or zone name a grid.
            grid = f"{row.get('crs', '')} {row.get('band', '')}"
            remarks[site, name] = [f"EPSG {grid}", f"UTM {grid}", *stated]
    if not sites:
        raise NoDataError("no turbine in it has a position")

    phrases = [f"{r.replace('_', ' ')}: column {column.name!r}" for r, column in columns.items()]
    is_in_metres = "x" in columns and bool(_UNIT_IN_A_NAME.search(columns["x"].name))
    for site, places in sites.items():
        points = {name: (p.x_m, p.y_m) for name, p in places.items() if not math.isnan(p.x_m)}
        grids = dict.fromkeys(points, _WGS84 if "latitude" in columns else crs or "local")
        if "x" in columns and not crs and projections.is_of_a_grid(list(points.values())):
            for name, (_, y_m) in points.items():
                named = (projections.crs_named_in(text, y_m) for text in remarks[site, name])
                grids[name] = next(filter(None, named), "")
        phrases += _to_true_axes(places, grids, is_in_metres, is_x_east)
    if others := [repr(n) for own in sites.values() for n, p in own.items() if not p.casts_wake]:
        phrases.append(f"no turbine, and so no wake: {listed(others, 10)}")
    heading = f"Read the layout {table.source.path} as {table.form}"
    return dict(sites), [heading, *(f"  {text}" for text in dict.fromkeys(phrases))]


def _say_east_and_north(east: Column | None, north: Column | None) -> bool:
    """Both must, since "north" alone may be the hemisphere of a zone."""
    return bool(east and north and says("easting", east.name) and says("northing", north.name))


def _to_true_axes(
    places: dict[str, Place], grids: dict[str, str], is_in_metres: bool, is_x_east: bool
) -> list[str]:
    """Move the places that have a position, given its projection or "". Returns what to say."""
    points = [(places[name].x_m, places[name].y_m) for name in grids]
    if not points:
        return []
    if not all(grids.values()):
        places |= {name: replace(place, true_axes=False) for name, place in places.items()}
        return [
            "x and y are of a map grid whose projection is not named, so they cannot give true "
            f"north; give --crs with its code, {projections.CRS_EXAMPLE}, or --crs local if y "
            "points to true north"
        ]
    if {grid.casefold() for grid in grids.values()} == {"local"}:
        # Turbines stand tens of metres apart at the least.
        span_m = max(max(axis) - min(axis) for axis in zip(*points, strict=True))
        if 0 < span_m < 10 * math.sqrt(len(points) - 1):
            raise UserError(
                f"all turbines stand within {span_m:.2g}, so x and y are not in metres; name them "
                "'longitude' and 'latitude' if they are degrees, or 'x (km)' and 'y (km)'"
            )
        return ["x and y are taken as metres true east and north (--crs)"]
    first = next(iter(grids.values()))
    is_swapped = not (is_x_east or first == _WGS84) and projections.is_northing_first(
        first, points[0], is_in_metres
    )
    points = [(y, x) if is_swapped else (x, y) for x, y in points]
    degrees = [
        point if grid == _WGS84 else projections.to_degrees(grid, point, is_in_metres)
        for grid, point in zip(grids.values(), points, strict=True)
    ]
    for name, (x_m, y_m) in zip(grids, projections.to_metres(degrees), strict=True):
        places[name] = replace(places[name], x_m=x_m, y_m=y_m)
    # A wrong projection often shows by where it puts the site.
    return [
        f"turned to true north from {projections.crs_title(grid)}"
        f"{' with x as the northing' * is_swapped}, at {projections.in_words(place)} (--crs)"
        for grid, place in dict(zip(grids.values(), degrees, strict=True)).items()
        if grid != _WGS84
    ]


def _choose(columns: list[Column], settings: FileSettings) -> dict[str, Column]:
    roles = (*_OTHERS, *_DEGREES, *_GRID)
    settable = [role for role in roles if f"{role}_column" in SIDE_KEYS["layout"]]
    given = {
        r: own for r in settable if (own := flagged(columns, f"layout_{r}", settings)) is not None
    }
    found = {r: own for r in roles if (own := given.get(r, with_role(columns, "places", r)))}
    filled = {role for role, own in found.items() if any(own[0].examples) or not own[0].examples}
    # Degrees come first, since they need no projection.
    pairs = (_GRID, _DEGREES) if given.keys() & _GRID else (_DEGREES, _GRID)
    position = next((pair for pair in pairs if filled.issuperset(pair)), ())
    if "turbine" not in found or not (position or "true_north" in found):
        raise NoDataError(
            f"a layout needs {_WANTED}, with values in them; name them with flags such as "
            f"--turbine-column and --x-column. {listing(columns)}"
        )
    return {
        role: only(own, f"layout_{role}", columns) if role in position else own[0]
        for role, own in found.items()
        if role in (*_OTHERS, *position)
    }


def _rows(database: Database, table: Table, columns: dict[str, Column]) -> dict[int, _Row]:
    cells = ", ".join(f"coalesce(tidy({column.sql}), '')" for column in columns.values())
    sql = f"SELECT line, problem, {cells} FROM ({table.rows_sql()}) LIMIT {MAX_ROWS + 1}"
    found = database.sql(sql).fetchall()
    if len(found) > MAX_ROWS:
        raise UserError(f"a layout may have {MAX_ROWS:,} rows")
    rows = {}
    for line, problem, *texts in found:
        if problem:
            raise UserError(f"line {line}: {problem}")
        rows[line] = {
            role: text
            for role, text in zip(columns, texts, strict=True)
            if text.casefold() not in NO_VALUE or role in ("site", "turbine")
        }
    return {line: row for line, row in rows.items() if not says("total", row["turbine"])}


def _place(row: _Row, columns: dict[str, Column], mark: DecimalMark | None) -> Place:
    """With the position as it is written: in degrees, or on its grid."""
    numbers = {}
    for role in filter(row.get, (*_LARGEST, *_SIZES)):
        text, name = row[role], columns[role].name
        number = _degrees(text, name) if role in _DEGREES else _length(text, name, mark)
        if not (abs(number) <= _LARGEST[role] if role in _LARGEST else 0 <= number < 1000):
            raise UserError(f"{text!r} is no {role.replace('_', ' ')}")
        numbers[role] = number
    x, y = (numbers.get(a, numbers.get(b, math.nan)) for a, b in zip(_DEGREES, _GRID, strict=True))
    if math.isnan(x) != math.isnan(y):
        raise UserError("half of the position is missing")
    if x == y == 0 and "latitude" in row:  # how registers write an unknown position
        x = y = math.nan
    if (is_true := row.get("true_north", "no").casefold()) not in (*_YES, *_NO):
        raise UserError(f"true_north is {is_true!r}; write true or false")
    # A column such as `type` may as well hold the model, and then the name decides.
    kind = row.get("kind", "")
    is_turbine = bool(re.search("(?i)turbine|wtg", kind))
    is_other = says("no_wake", kind) or (not is_turbine and says("no_wake", row["turbine"]))
    if kind and role_in("places", columns["kind"].name) == ("kind", USUAL):
        is_other = says("no_wake", kind)
        if not (is_turbine or is_other):
            raise UserError(f"the kind is {kind!r}; write turbine, mast or lidar")
    diameter_m, height_m = (numbers.get(role) or math.nan for role in _SIZES)
    return Place(x, y, diameter_m, height_m, is_true in _YES, casts_wake=not is_other)


def _length(text: str, name: str, mark: DecimalMark | None) -> float:
    """In metres if it or its column names a unit. NaN if it is no number.

    >>> _length("5 400 100.5 m", "y", None), _length("1,5", "x (km)", None)
    (5400100.5, 1500.0)
    """
    if not (found := read_number(text, mark, is_large=True)):
        if read_number(text, "comma", is_large=True):
            raise UserError(
                f"the comma in {text!r} could be for decimals or thousands; give --decimal comma "
                "or --decimal point"
            )
        return math.nan
    in_name = _UNIT_IN_A_NAME.search(name)
    return found[0] * _METRES.get(found[1] or (in_name[1] if in_name else "m"), math.nan)


def _degrees(text: str, name: str) -> float:
    """NaN if it is no angle.

    >>> _degrees("48,5", "Lat (°S)"), _degrees("5°30'36\\"W", "lon")
    (-48.5, -5.51)
    """
    if match := _SEXAGESIMAL.fullmatch(text.upper().replace(",", ".").replace("−", "-")):
        before, degrees, minutes, seconds, after = match.groups(default="0")
        size = float(degrees) + float(minutes) / 60 + float(seconds) / 3600
        in_name = re.findall(r"[(\[° ]([SW])(?:OUTH|EST)?[)\]]$", name.upper())
        return -size if set(before + after or in_name) & {"S", "W", "-"} else size
    number, rest = read_number(text, None, is_large=False) or (math.nan, "")
    return math.nan if rest else number

"""A layout file: where each turbine stands."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from msgspec.structs import replace

from monitor.engine.places import Layout, Place
from monitor.errors import UserError
from monitor.ingest.files.columns import Column, NoDataError, listing, quoted, with_role
from monitor.ingest.files.database import Database
from monitor.ingest.files.sources import Data
from monitor.ingest.files.tables import Table, scratch_reader
from monitor.ingest.vocabulary.columns import role_in
from monitor.ingest.vocabulary.names import name_problem, normal_name
from monitor.ingest.vocabulary.words import NO_VALUE

MAX_ROWS = 200_000

# A row's text by role.
_Row: TypeAlias = dict[str, str]
_POSITIONS = (("latitude", "longitude"), ("x", "y"))
_OTHERS = ("site", "turbine", "rotor_diameter", "height", "true_north")
_YES, _NO = ("1", "1.0", "true", "yes", "y", "x"), ("0", "0.0", "false", "no", "n")
_METRES = {"km": 1000.0, "ft": 0.3048, "feet": 0.3048}
# WGS 84.
_EQUATOR_RADIUS_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669437999014
_SEXAGESIMAL = re.compile(
    r"([NSEW-]?) ?([\d.]++)[°º ]*+([\d.]++)?['\u2032 ]*+([\d.]++)?[\"\u2033' ]*+([NSEW]?)"
)


def read_layout(data: Data) -> dict[str | None, Layout]:
    """Each site's places, under None for rows that name no site. UserError if any is unreadable."""
    with scratch_reader() as reader:
        return reader.one(data, _roles_of, lambda table: _read(reader.database, table))


def _roles_of(names: list[str]) -> set[str]:
    return {found[0] for name in names if (found := role_in("places", name))}


def _read(database: Database, table: Table) -> dict[str | None, Layout]:
    columns = _choose(table.columns)
    cells = ", ".join(f"coalesce(tidy({column.sql}), '')" for column in columns.values())
    found = database.sql(
        f"SELECT line, problem, {cells} FROM ({table.rows_sql()}) LIMIT {MAX_ROWS + 1}"
    ).fetchall()
    if len(found) > MAX_ROWS:
        raise UserError(f"a layout may have {MAX_ROWS:,} rows")
    sites: dict[str | None, dict[str, Place]] = {}
    for line, problem, *texts in found:
        row = dict(zip(columns, texts, strict=True))
        with _at(line):
            if problem:
                raise UserError(problem)
            place = _place(row, columns)
            name, site = normal_name(row["turbine"]), normal_name(row.get("site", "")) or None
            # An empty row, or a remark.
            if math.isnan(place.x_m) and not place.true_north:
                continue
            if problem := name_problem(name):
                raise UserError(f"the turbine's name {problem}")
            if repr(sites.setdefault(site, {}).setdefault(name, place)) != repr(place):
                raise UserError(f"{name!r} is listed twice, with different values")
    if not sites:
        raise NoDataError("no turbine in it has a position")
    in_degrees = "latitude" in columns
    return {site: _in_metres(own) if in_degrees else _checked(own) for site, own in sites.items()}


@contextmanager
def _at(line: int) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"line {line}: {error}") from None


def _choose(columns: list[Column]) -> dict[str, Column]:
    roles = (*_OTHERS, *_POSITIONS[0], *_POSITIONS[1])
    found = {role: own for role in roles if (own := with_role(columns, "places", role))}
    # Degrees come first, since a map grid's north is not quite true north.
    filled = {role for role, own in found.items() if any(own[0].examples)}
    position = next((pair for pair in _POSITIONS if filled.issuperset(pair)), ())
    if "turbine" not in found or not (position or "true_north" in found):
        raise NoDataError(
            "a layout needs the column 'turbine', with 'latitude' and 'longitude' or with 'x' and "
            f"'y' in metres. {listing(columns)}"
        )
    chosen = {role: own for role, own in found.items() if role in (*_OTHERS, *position)}
    for role, own in chosen.items():
        if len(own) > 1 and role not in ("site", "turbine"):
            raise UserError(f"the {role} could be {quoted(own, ' or ')}; rename or remove one")
    return {role: own[0] for role, own in chosen.items()}


def _place(row: _Row, columns: dict[str, Column]) -> Place:
    """With the longitude and latitude as x and y, if the layout has those."""
    row = {role: text for role, text in row.items() if text.casefold() not in NO_VALUE}
    numbers = {}
    for role in row.keys() - {"site", "turbine", "true_north"}:
        is_angle = role in _POSITIONS[0]
        try:
            number = _degrees(row[role]) if is_angle else _metres(row[role], columns[role].name)
        except ValueError:
            number = math.nan
        most = {"latitude": 90, "longitude": 360, "x": 1e8, "y": 1e8}.get(role)
        if not (abs(number) <= most if most else 0 <= number < 1000):
            raise UserError(f"{row[role]!r} is no {role.replace('_', ' ')}")
        numbers[role] = number
    x, y = numbers.get("longitude", numbers.get("x")), numbers.get("latitude", numbers.get("y"))
    if (x is None) != (y is None):
        raise UserError("half of the position is missing")
    if (mark := row.get("true_north", "no").casefold()) not in (*_YES, *_NO):
        raise UserError(f"true_north is {mark!r}; write true or false")
    return Place(
        math.nan if x is None else x,
        math.nan if y is None else y,
        numbers.get("rotor_diameter") or math.nan,
        numbers.get("height") or math.nan,
        mark in _YES,
    )


def _metres(text: str, name: str) -> float:
    """
    >>> _metres("1.234,5", "x"), _metres("5 400 100.5 m", "y"), _metres("1,5", "x (km)")
    (1234.5, 5400100.5, 1500.0)
    """
    text = re.sub(r"[\s'’]|m$", "", text).replace("−", "-")  # noqa: RUF001
    marks = re.findall("[.,]", text)
    if marks == [","] and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise UserError(f"the comma in {text!r} could be for decimals or thousands; leave it out")
    if len(marks) > 1:
        text = text.replace(marks[0], "")
    unit = re.search(r"[(\[_ ](km|ft|feet)[)\]]?$", name)
    return float(text.replace(",", ".")) * (_METRES[unit[1]] if unit else 1)


def _degrees(text: str) -> float:
    """
    >>> _degrees("48,5"), _degrees("5°30'36\\"W")
    (48.5, -5.51)
    """
    text = text.upper().replace(",", ".").replace("−", "-")
    if not (match := _SEXAGESIMAL.fullmatch(text)):
        return float(text)
    before, degrees, minutes, seconds, after = match.groups(default="0")
    size = float(degrees) + float(minutes) / 60 + float(seconds) / 3600
    return -size if {before, after} & {"S", "W", "-"} else size


def _in_metres(places: dict[str, Place]) -> Layout:
    """Onto the plane that touches the earth at the first turbine."""
    origin = next((place for place in places.values() if not math.isnan(place.x_m)), Place())
    latitude = math.radians(origin.y_m)
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    east_radius_m = _EQUATOR_RADIUS_M / math.sqrt(flattening)
    north_radius_m = east_radius_m * (1 - _ECCENTRICITY_SQUARED) / flattening
    return {
        name: replace(
            place,
            x_m=math.radians((place.x_m - origin.x_m + 180) % 360 - 180)
            * east_radius_m
            * math.cos(latitude),
            y_m=math.radians(place.y_m - origin.y_m) * north_radius_m,
        )
        for name, place in places.items()
    }


def _checked(places: dict[str, Place]) -> Layout:
    """Turbines stand more than a metre apart, so such an x and y are degrees or kilometres."""
    spots = {(place.x_m, place.y_m) for place in places.values() if not math.isnan(place.x_m)}
    if len(spots) > 1 and all(max(axis) - min(axis) < 1 for axis in zip(*spots, strict=True)):
        raise UserError(
            "all turbines stand within a metre, so x and y are not in metres; "
            "if they are degrees, name them 'longitude' and 'latitude'"
        )
    return places

"""Where a site's turbines stand."""

import math
import zlib
from collections.abc import Mapping
from typing import TypeAlias

import msgspec
from msgspec import Struct


class Place(Struct, frozen=True):
    """Metres east and north of any one point of the site. What is not known is NaN."""

    x_m: float = math.nan
    y_m: float = math.nan
    rotor_diameter_m: float = math.nan
    height_m: float = math.nan
    # This sensor is known to be right.
    true_north: bool = False


# By turbine. It may lack some of a site's turbines, and name others.
Layout: TypeAlias = Mapping[str, Place]
# By site. The one under None serves the sites that have none of their own.
Layouts: TypeAlias = Mapping[str | None, Layout]


def layout_of(layouts: Layouts | None, site: str) -> Layout:
    return (layouts.get(site) or layouts.get(None, {})) if layouts else {}


def digest(layout: Layout) -> int:
    """Changes when the layout does, and is 0 only for an empty one."""
    return zlib.crc32(msgspec.json.encode(layout, order="sorted")) + 1 if layout else 0

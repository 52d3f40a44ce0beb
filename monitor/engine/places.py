"""Where a site's turbines stand."""

import math
from collections.abc import Mapping
from typing import TypeAlias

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

"""How history files are read: the `[files]` table. What is left unset comes from the file."""

from datetime import date
from typing import Literal, TypeAlias

from msgspec import Struct

from monitor.ingest.vocabulary.names import name_problem
from monitor.ingest.vocabulary.units import PowerUnit, SpeedUnit
from monitor.ingest.vocabulary.zones import parse_zone

SignalName: TypeAlias = Literal["direction", "nacelle", "vane", "nacelle+vane"]
# "signed_degrees" is a direction from -180 to 180. Compass points are read under any unit.
DirectionUnit: TypeAlias = Literal["degrees", "signed_degrees", "radians", "compass"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
DecimalMark: TypeAlias = Literal["point", "comma"]
# Times that are a count of units.
COUNTS = ("unix_s", "unix_ms", "unix_us", "unix_ns", "excel")


class FileSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Column names, in any letter case. In a wide table, "{turbine}" stands for each turbine's name.
    # "none" means that the file has no such column, whatever its header suggests.
    time_column: str | None = None
    # For files that keep the date, or a day number, apart from the time of day.
    date_column: str | None = None
    site_column: str | None = None
    turbine_column: str | None = None
    speed_column: str | None = None
    direction_column: str | None = None
    nacelle_column: str | None = None
    vane_column: str | None = None
    power_column: str | None = None
    temperature_column: str | None = None
    direction_std_column: str | None = None
    spare_speed_column: str | None = None
    # Rows are skipped unless this column is empty or holds one of `good_quality`.
    quality_column: str | None = None
    good_quality: tuple[float | str, ...] = ()
    # Which angle to watch. Unset: the one whose column is named, else the best that the file has.
    signal: SignalName | None = None
    # Names for files that have no such column.
    site: str | None = None
    turbine: str | None = None
    # Unset: the unit in the header, else m/s, degrees and kW.
    speed_unit: SpeedUnit | None = None
    direction_unit: DirectionUnit | None = None
    power_unit: PowerUnit | None = None
    # The zone of times that carry no offset, such as "Europe/Paris" or "+01:00".
    timezone: str | None = None
    date_order: DateOrder | None = None
    # A strptime pattern, or one of COUNTS.
    time_format: str | None = None
    # The date of day 1, where the date column counts days.
    first_day: date | None = None
    decimal: DecimalMark | None = None
    # Numbers or words that stand for a missing value.
    missing_values: tuple[float | str, ...] = (-9999.0, -999.0, 9999.0)

    def __post_init__(self) -> None:
        if self.timezone is not None:
            parse_zone(self.timezone)
        for key, name in (("site", self.site), ("turbine", self.turbine)):
            if name is not None and (problem := name_problem(name)):
                raise ValueError(f"{key} {problem}")
        if bool(self.quality_column) != bool(self.good_quality):
            raise ValueError("set both quality_column and good_quality, or neither")
        if self.time_format and "%" not in self.time_format and self.time_format not in COUNTS:
            raise ValueError(
                f"time_format must be a strptime pattern or one of {', '.join(COUNTS)}"
            )

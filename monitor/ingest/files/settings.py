"""How history files are read: the `[files]` table. What is left unset comes from the file."""

import math
from datetime import date
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import Struct, defstruct, field

from monitor.engine.inputs import INPUTS
from monitor.ingest.vocabulary.names import name_problem
from monitor.ingest.vocabulary.units import AngleUnit, PowerUnit, SpeedUnit, TemperatureUnit
from monitor.ingest.vocabulary.words import MISSING_CODES
from monitor.ingest.vocabulary.zones import parse_zone

SignalName: TypeAlias = Literal["direction", "nacelle", "vane", "nacelle+vane"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
DecimalMark: TypeAlias = Literal["point", "comma"]
# Times that are a count of units.
COUNTS = ("unix_s", "unix_ms", "unix_us", "unix_ns", "excel")

# What a column can be. Each role has a setting such as `speed_column`.
KEY_ROLES = ("time", "date", "site", "turbine", "tag", "value")
VALUE_ROLES = (*(one.key for one in INPUTS), "quality")

if TYPE_CHECKING:

    class _Columns(Struct, frozen=True): ...

else:
    _fields = [(f"{role}_column", str | None, None) for role in (*KEY_ROLES, *VALUE_ROLES)]
    _Columns = defstruct("_Columns", _fields, frozen=True, kw_only=True)


class FileSettings(_Columns, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Rows are skipped unless `quality_column` is empty or holds one of these.
    good_quality: tuple[float | str, ...] = ()
    # The main angle. Unset: the one whose column is named, else the best that the file has.
    signal: SignalName | None = None
    # Names for files that have no such column.
    site: str | None = None
    turbine: str | None = None
    # Unset: the unit that the file states, else m/s, degrees, kW and °C.
    speed_unit: SpeedUnit | None = None
    direction_unit: AngleUnit | None = None
    power_unit: PowerUnit | None = None
    temperature_unit: TemperatureUnit | None = None
    # By `Input.key`, a factor that turns what is written into that unit.
    scale: dict[str, float] = field(default_factory=dict)
    # The zone of times that carry no offset, such as "Europe/Paris" or "+01:00".
    timezone: str | None = None
    date_order: DateOrder | None = None
    # A strptime pattern, or one of COUNTS.
    time_format: str | None = None
    # The date of day 1, where the date column counts days.
    first_day: date | None = None
    decimal: DecimalMark | None = None
    # Numbers or words that stand for a missing value.
    missing_values: tuple[float | str, ...] = MISSING_CODES

    def column(self, role: str) -> str | None:
        """A column's name or number, a pattern with "{turbine}", or "none"."""
        name: str | None = getattr(self, f"{role}_column")
        # With --signal vane, --direction-column can only mean the vane's column.
        return name or (self.column("direction") if role == self.signal != "direction" else None)

    def __post_init__(self) -> None:
        if self.timezone is not None:
            parse_zone(self.timezone)
        for key, name in (("site", self.site), ("turbine", self.turbine)):
            if name is not None and (problem := name_problem(name)):
                raise ValueError(f"{key} {problem}")
        if bool(self.column("quality")) != bool(self.good_quality):
            raise ValueError("set both quality_column and good_quality, or neither")
        if self.time_format and "%" not in self.time_format and self.time_format not in COUNTS:
            raise ValueError(
                f"time_format must be a strptime pattern or one of {', '.join(COUNTS)}"
            )
        keys = [one.key for one in INPUTS]
        for key, factor in self.scale.items():
            if key not in keys:
                raise ValueError(f"scale names {key!r}, which is none of {', '.join(keys)}")
            if not (factor and math.isfinite(factor)):
                raise ValueError(f"the scale of {key} must be a number other than 0")

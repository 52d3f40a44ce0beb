"""How files are read: the `[files]` table. What is left unset comes from the file."""

from datetime import date
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from msgspec import Struct, defstruct, field

from monitor.engine.inputs import INPUTS
from monitor.ingest.vocabulary.names import check_names
from monitor.ingest.vocabulary.numbers import MISSING_CODES, DecimalMark, check_scale
from monitor.ingest.vocabulary.times import NS_PER_COUNT, DateOrder, parse_zone
from monitor.ingest.vocabulary.units import AngleUnit, PowerUnit, SpeedUnit, TemperatureUnit

SignalName: TypeAlias = Literal["direction", "nacelle", "vane", "nacelle+vane"]
# Times that are a count of units.
COUNTS = (*NS_PER_COUNT, "excel")

# What a column can be. Each role has a setting such as `speed_column`.
KEY_ROLES = ("time", "date", "site", "turbine", "tag", "value")
VALUE_ROLES = (*(one.key for one in INPUTS), "quality")

# The settings of a layout and of a reference, such as `reference_timezone`, with their types.
_LAYOUT_ROLES = ("site", "turbine", "latitude", "longitude", "x", "y")
SIDE_KEYS: dict[str, dict[str, Any]] = {
    "layout": {f"{role}_column": str for role in _LAYOUT_ROLES}
    | {"decimal": DecimalMark, "encoding": str},
    "reference": {f"{role}_column": str for role in ("time", "date", "speed", "direction")}
    | {"speed_unit": SpeedUnit, "direction_unit": AngleUnit, "scale": dict[str, float]}
    | {"timezone": str, "date_order": DateOrder, "time_format": str, "first_day": date}
    | {"decimal": DecimalMark, "missing_values": tuple[float | str, ...], "encoding": str},
}

if TYPE_CHECKING:

    class _Columns(Struct, frozen=True):
        layout_decimal: DecimalMark | None = None
        layout_encoding: str | None = None

else:
    _kinds = {f"{role}_column": str for role in (*KEY_ROLES, *VALUE_ROLES)}
    _kinds |= {f"{side}_{k}": kind for side, own in SIDE_KEYS.items() for k, kind in own.items()}
    _fields = [(key, kind | None, None) for key, kind in _kinds.items()]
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
    # Of text files. Unset: UTF-8, UTF-16 or Windows-1252, whichever fits.
    encoding: str | None = None

    def for_reference(self) -> "FileSettings":
        """Its own settings, under the names that history's have."""
        own = {key: getattr(self, f"reference_{key}") for key in SIDE_KEYS["reference"]}
        own["encoding"] = own["encoding"] or self.encoding
        return FileSettings(**{key: value for key, value in own.items() if value})

    def column(self, role: str) -> str | None:
        """A column's name or number, a pattern with "{turbine}", or "none"."""
        name: str | None = getattr(self, f"{role}_column")
        # With --signal vane, --direction-column can only mean the vane's column.
        return name or (self.column("direction") if role == self.signal != "direction" else None)

    def __post_init__(self) -> None:
        if self.timezone is not None:
            parse_zone(self.timezone)
        check_names(self.site, self.turbine)
        if bool(self.column("quality")) != bool(self.good_quality):
            raise ValueError("set both quality_column and good_quality, or neither")
        if self.time_format and "%" not in self.time_format and self.time_format not in COUNTS:
            raise ValueError(
                f"time_format must be a strptime pattern or one of {', '.join(COUNTS)}"
            )
        check_scale(self.scale)
        for encoding in filter(None, (self.encoding, self.layout_encoding)):
            try:
                "text".encode(encoding)
            except (LookupError, ValueError):
                raise ValueError(f"encoding {encoding!r} is not known; try gbk or cp1250") from None
        if any(getattr(self, f"reference_{key}") for key in SIDE_KEYS["reference"]):
            self.for_reference()

"""How history files are read: the `[files]` table. What is left unset comes from the file."""

from typing import Literal, TypeAlias

from msgspec import Struct

SignalName: TypeAlias = Literal["direction", "nacelle", "vane", "nacelle+vane"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
DecimalMark: TypeAlias = Literal["point", "comma"]


class FileSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Column names, in any letter case. In a wide table, "{turbine}" stands for each turbine's name.
    time_column: str | None = None
    # For files that keep the date, or a day number, apart from the time of day.
    date_column: str | None = None
    site_column: str | None = None
    turbine_column: str | None = None
    speed_column: str | None = None
    direction_column: str | None = None
    nacelle_column: str | None = None
    vane_column: str | None = None
    # "none" reads no power.
    power_column: str | None = None
    # Which angle to watch. Unset: the one whose column is named, else the best that the file has.
    signal: SignalName | None = None
    # Names for files that have no such column.
    site: str | None = None
    turbine: str | None = None
    # Unset: the unit in the header, else m/s, degrees and kW.
    speed_unit: str | None = None
    direction_unit: str | None = None
    power_unit: str | None = None
    # The zone of times that carry no offset, such as "Europe/Paris" or "+01:00".
    timezone: str | None = None
    date_order: DateOrder | None = None
    # A strptime pattern, or "unix_s", "unix_ms", "unix_us", "unix_ns" or "excel".
    time_format: str | None = None
    # The date of day 1, such as "2020-05-01", where the date column counts days.
    first_day: str | None = None
    decimal: DecimalMark | None = None
    # Numbers or words that stand for a missing value.
    missing_values: tuple[float | str, ...] = ()

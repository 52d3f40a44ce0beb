"""The flags that say how a file is read. Each is a key of the `[files]` table."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypeAlias

import typer

FileFlags: TypeAlias = dict[str, Any]
Command: TypeAlias = Callable[..., None]

# For each key: what stands for its value in the help, and the help.
_FLAGS = {
    "time_column": ("NAME", "The time, with or without its date."),
    "date_column": ("NAME", "The date or day number, if it stands apart."),
    "site_column": ("NAME", "The site's name."),
    "turbine_column": ("NAME", "The turbine's name."),
    "speed_column": ("NAME", "Wind speed. In a wide table, a pattern: '{turbine}_ws'."),
    "direction_column": ("NAME", "Wind direction from north."),
    "nacelle_column": ("NAME", "Nacelle position."),
    "vane_column": ("NAME", "Wind direction relative to the nacelle."),
    "power_column": ("NAME", "Active power, or 'none'."),
    "quality_column": ("NAME", "A quality flag; needs --good-quality."),
    "good_quality": ("VALUE", "A flag that marks a good row. Repeatable."),
    "signal": ("KIND", "The angle to watch: direction, nacelle, vane or nacelle+vane."),
    "site": ("NAME", "The site, where no column names it."),
    "turbine": ("NAME", "The turbine, where no column names it."),
    "speed_unit": ("UNIT", "m/s, km/h, mph or knots."),
    "direction_unit": ("UNIT", "degrees, signed_degrees or radians."),
    "power_unit": ("UNIT", "W, kW or MW."),
    "timezone": ("ZONE", "The zone of times without one, such as Europe/Paris or +01:00."),
    "date_order": ("ORDER", "dmy, mdy or ymd."),
    "time_format": ("FORMAT", "A strptime pattern, unix_s, unix_ms, unix_us, unix_ns or excel."),
    "first_day": ("DATE", "The date of day 1, where days are numbered: YYYY-MM-DD."),
    "decimal": ("MARK", "point or comma."),
    "missing_values": ("VALUE", "A code for a missing value. Repeatable."),
}
_REPEATABLE = ("good_quality", "missing_values")

# Those that matter for a sample without times.
DIRECTION_FLAGS = (
    "speed_column",
    "direction_column",
    "quality_column",
    "good_quality",
    "speed_unit",
    "direction_unit",
    "missing_values",
)


def with_file_options(only: Collection[str] = tuple(_FLAGS)) -> Callable[[Command], Command]:
    """Add the flags to a command, which gets those that were given as `file_flags`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**arguments: Any) -> None:
            given = {key: value for key in only if (value := arguments.pop(key)) is not None}
            command(**arguments, file_flags=given)

        own = inspect.signature(command).parameters
        parameters = [each for name, each in own.items() if name != "file_flags"]
        vars(with_flags)["__signature__"] = inspect.Signature([*parameters, *map(_parameter, only)])
        return with_flags

    return decorate


def _parameter(key: str) -> inspect.Parameter:
    metavar, text = _FLAGS[key]
    flag = f"--{key.replace('_', '-')}"
    option = typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading files")
    kind = list[str] | None if key in _REPEATABLE else str | None
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )

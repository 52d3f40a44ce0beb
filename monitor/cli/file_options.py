"""The flags that say how a file is read. Each is a key of the `[files]` table."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypeAlias

import typer

from monitor.engine.inputs import INPUTS
from monitor.errors import UserError
from monitor.ingest.files.settings import SIDE_KEYS

FileFlags: TypeAlias = dict[str, Any]
Command: TypeAlias = Callable[..., None]

# For each key: what stands for its value in the help, and the help.
_FLAGS = {
    "time_column": ("NAME", "The time, with or without its date."),
    "date_column": ("NAME", "The date or day number, if it stands apart."),
    "site_column": ("NAME", "The site's name."),
    "turbine_column": ("NAME", "The turbine's name."),
    "tag_column": ("NAME", "The tag's name, in a table with a row for each tag."),
    "value_column": ("NAME", "The tag's value, in such a table."),
    **{
        f"{one.key}_column": ("NAME", f"The {one.meaning}: a name, '{{turbine}}_x' or 'none'.")
        for one in INPUTS
    },
    "quality_column": ("NAME", "A quality flag; needs --good-quality."),
    "good_quality": ("VALUE", "A flag that marks a good row. Repeatable."),
    "signal": ("KIND", "The main angle: direction, nacelle, vane or nacelle+vane."),
    "site": ("NAME", "The site, where no column names it."),
    "turbine": ("NAME", "The turbine, where no column names it."),
    "speed_unit": ("UNIT", "m/s, km/h, mph or knots."),
    "direction_unit": ("UNIT", "degrees, signed_degrees or radians."),
    "power_unit": ("UNIT", "W, kW or MW."),
    "temperature_unit": ("UNIT", "C, F or K."),
    "scale": ("INPUT=FACTOR", "Multiply what is written, as in direction=0.1. Repeatable."),
    "timezone": ("ZONE", "The zone of times without one, such as Europe/Paris or +01:00."),
    "date_order": ("ORDER", "dmy, mdy or ymd."),
    "time_format": ("FORMAT", "A strptime pattern, unix_s, unix_ms, unix_us, unix_ns or excel."),
    "first_day": ("DATE", "The date of day 1, where days are numbered: YYYY-MM-DD."),
    "decimal": ("MARK", "point or comma."),
    "missing_values": ("VALUE", "A code for a missing value. Repeatable."),
    "encoding": ("NAME", "The encoding of text files, such as gbk or cp1250."),
}
HISTORY_FLAGS = tuple(_FLAGS)
_FLAGS |= {
    f"{side}_{key}": _FLAGS.get(key, ("NAME", f"The {key.removesuffix('_column')}."))
    for side, keys in SIDE_KEYS.items()
    for key in keys
}
_FLAGS |= {f"reference_{key}_column": ("NAME", f"The {key}.") for key in ("speed", "direction")}
_FLAGS["layout_x_column"] = ("NAME", "The easting, whatever the file calls it.")
_FLAGS["layout_y_column"] = ("NAME", "The northing.")
LAYOUT_FLAGS = tuple(f"layout_{key}" for key in SIDE_KEYS["layout"])
ALL_FLAGS = tuple(_FLAGS)
_REPEATABLE = ("good_quality", "missing_values", "scale")

# Those that matter for a sample without times.
DIRECTION_FLAGS = (
    "speed_column",
    "direction_column",
    "quality_column",
    "good_quality",
    "speed_unit",
    "direction_unit",
    "scale",
    "missing_values",
    "decimal",
    "encoding",
)


def with_file_options(only: Collection[str] = HISTORY_FLAGS) -> Callable[[Command], Command]:
    """Add the flags to a command, which gets those that were given as `file_flags`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**arguments: Any) -> None:
            given = {key: value for key in only if (value := arguments.pop(key)) is not None}
            for key in given.keys() & {"scale", "reference_scale"}:
                given[key] = dict(map(_factor, given[key]))
            command(**arguments, file_flags=given)

        own = inspect.signature(command).parameters
        parameters = [each for name, each in own.items() if name != "file_flags"]
        vars(with_flags)["__signature__"] = inspect.Signature([*parameters, *map(_parameter, only)])
        return with_flags

    return decorate


def _factor(text: str) -> tuple[str, float]:
    key, _, factor = text.partition("=")
    try:
        return key.strip().replace("-", "_"), float(factor.replace(",", "."))
    except ValueError:
        raise UserError(f"--scale {text} is not like --scale direction=0.1") from None


def _parameter(key: str) -> inspect.Parameter:
    metavar, text = _FLAGS[key]
    flag = f"--{key.replace('_', '-')}"
    side = key.partition("_")[0]
    panel = f"Reading the {side}" if side in SIDE_KEYS else "Reading files"
    option = typer.Option(flag, metavar=metavar, help=text, rich_help_panel=panel)
    kind = list[str] | None if key.endswith(_REPEATABLE) else str | None
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )
